"""`validate`, `compile`, `from-sql` and `schema`."""

import warnings
from argparse import Namespace
from pathlib import Path

from cteflow_nb.cli import inputs
from cteflow_nb.cli.console import Console
from cteflow_nb.cli.exits import Exit, Failure, failing_as, misuse
from cteflow_nb.engines.jobs import interruptibly
from cteflow_nb.engines.writing import Plan
from cteflow_nb.errors import FlowError, Problem
from cteflow_nb.flow import Flow, writing
from cteflow_nb.formats import dbt_folder, json_schema
from cteflow_nb.steps import STEPS


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def validate(given: Namespace, console: Console) -> None:
    inputs.own_steps(given)
    flows: dict[str, Flow] = {}
    found: dict[str, list[Problem]] = {path: [] for path in given.files}
    for path, problems in found.items():
        with warnings.catch_warnings(record=True) as notices:
            try:
                flows[path] = inputs.read(path)
            except (FlowError, Failure) as failure:
                error = failure.error if isinstance(failure, Failure) else failure
                problems.append(Problem(None, None, str(error).removeprefix(f"{Path(path).name}: ")))
        problems += [Problem(None, None, str(notice.message), "warning") for notice in notices]
    if len(flows) == len(found):  # else the variable may be of a file that could not be read
        inputs.set_variables(given, flows.values())
    with inputs.database(given, console, needed=False) as db:
        for path, flow in flows.items():
            with console.doing(f"Checking {path}"):
                flow.db = db
                found[path] += flow.validate()
        if db and any(found.values()):
            db.tables()  # a connection that was lost is no fault of a flow
    failed = [path for path, some in found.items() if any(given.strict or one.severity == "error" for one in some)]
    files = [
        {"file": path, "ok": path not in failed, "problems": [*map(console.problem, problems)]}
        for path, problems in found.items()
    ]
    lines = [
        console.worded(f"{path}: {text}".replace("\n", "\n    "))
        for path, problems in found.items()
        for text in [f"{one.severity}: {one}" for one in problems] or ["ok"] * (not given.quiet)
    ]
    if not (failed and console.json):
        console.answer("\n".join(lines), connected=bool(db), files=files)
    if db is None:
        console.note("Checked with no database, so tables and their columns were not looked up. --db does that.")
    if failed:
        errors = sum(one.severity == "error" for problems in found.values() for one in problems)
        counts = f"{_counted(errors, 'error')} and {_counted(sum(map(len, found.values())) - errors, 'warning')}"
        summary = FlowError(f"{len(failed):,} of {_counted(len(found), 'file')} failed, with {counts}.")
        raise Failure(Exit.INVALID, summary, connected=bool(db), files=files)


def _deliver(given: Namespace, console: Console, key: str, text: str, **facts: object) -> None:
    path = inputs.output(given)
    if path:
        with inputs.writing(path) as file:
            file.write(text.encode())
    elif not console.json:
        console.data(text)
    console.answer(**{key: text}, **facts, output=path and str(path))


def compile(given: Namespace, console: Console) -> None:
    if given.dbt and given.output:
        raise misuse("--dbt names the folder to write, so leave out -o.")
    if given.dialect == "duckdb" and (given.dbt or given.script):
        raise misuse("a script and a dbt project are for PostgreSQL, so leave out --dialect.")
    flow = inputs.flow(given)
    with inputs.database(given, console, needed=False) as flow.db, console.doing("Compiling"):
        if given.dbt:
            with failing_as(Exit.FAILED, dbt_folder.NotSaved):
                folder = flow.to_dbt(given.dbt)
        elif given.script:
            sql, dialect = flow.to_script(), "postgres"
        else:
            query = flow.compile(given.node, dialect=given.dialect)
            sql, dialect = query.sql, query.dialect
    if given.dbt:
        console.note(f"Wrote a dbt project to {folder}.")
        console.answer(output=str(folder))
    else:
        _deliver(given, console, "sql", sql.removesuffix("\n") + "\n", dialect=dialect)


def planned(flow: Flow, console: Console, node: str | None = None) -> Plan:
    """What is wrong with the flow itself is found here, and so gets another exit code than a write that fails."""
    with console.doing("Checking"):
        return interruptibly(lambda job: writing.plan(flow._state.document, flow.db, job, node))


def from_sql(given: Namespace, console: Console) -> None:
    if (path := inputs.output(given)) and path.is_file() and path.stat().st_size and not given.force:
        raise misuse(f"{path} is there already. Name another file, or overwrite it with --force.")
    sql = inputs.text(given.file)
    with inputs.database(given, console, needed=False) as db, console.doing("Reading the query"):
        flow = Flow.from_sql(sql, db, dialect=given.dialect)
        named = path or Path(given.file)
        flow.name = given.name or (named.stem if path or named.is_file() else flow.name)
        for problem in flow.validate():
            console.warn(str(problem))
    _deliver(given, console, "yaml", flow.to_yaml(), nodes=[node.id for node in flow])


def schema(given: Namespace, console: Console) -> None:
    inputs.own_steps(given)
    console.json = console.json and inputs.output(given) is not None  # the schema is JSON as it is
    _deliver(given, console, "schema", json_schema.text(STEPS))
