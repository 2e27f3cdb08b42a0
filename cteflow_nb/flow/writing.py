"""A flow's Outputs, written to their tables."""

import contextlib
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from cteflow_nb.compiler import write_duckdb, write_plan, write_postgres
from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.catalog import Rejected, Schemas
from cteflow_nb.compiler.write_parts.block import FIELDS
from cteflow_nb.compiler.write_plan import Gate, Target
from cteflow_nb.engines import Database, postgres_frames
from cteflow_nb.engines.base import Session, Unavailable, named_in
from cteflow_nb.engines.jobs import Job, interruptibly
from cteflow_nb.errors import FlowError, Problem, nearest, warn
from cteflow_nb.flow import calls, execution
from cteflow_nb.flow.base import FlowBase, NodeRef
from cteflow_nb.formats import files
from cteflow_nb.formats.files import PathLike
from cteflow_nb.graph.document import Document
from cteflow_nb.sql.columns import MOMENTS
from cteflow_nb.sql.dialects import POSTGRES, Dialect
from cteflow_nb.steps.output import Output
from cteflow_nb.views.written import Written, WrittenTable


@dataclass(frozen=True)
class Plan:
    targets: Sequence[Target]
    """In the order in which they are written."""
    dialect: Dialect
    sql: str
    """What will run."""
    warnings: Sequence[Problem]
    body: str = ""
    """On PostgreSQL, the PL/pgSQL block that `sql` runs. `write_postgres.REPORT` then gives its counts."""
    settings: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The values of registered frames, which the block reads from settings of its transaction."""


def plan(
    document: Document, db: Database | None, job: Job, node_id: str | None = None, *, standalone: bool = False
) -> Plan:
    """What a write would run. It only reads the catalog.

    A `standalone` plan is for PostgreSQL whatever the connection, needs none, and refuses registered frames.
    """
    node_ids = write_plan.outputs(document, node_id)
    if standalone and document.dialect != POSTGRES.name:
        raise FlowError("this flow is written in DuckDB's dialect, so PostgreSQL cannot run it. Use flow.write().")
    db = db if standalone else execution.required(db)
    with db._session(document.timezone, job) if db else contextlib.nullcontext() as session:
        analysis = Analysis(document, session, node_ids, job.check)
        dialect = POSTGRES if standalone else analysis.runs_in
        targets = write_plan.Planner(
            analysis,
            lambda other, target: Analysis(other, session, [target], job.check),
            dialect,
            session.schemas if session else Schemas(),
            session.tables() if session else {},
            lambda names: _views(session, names) if session else (),
        ).targets(node_ids)
        frames = db._registered if db else {}
        if standalone:
            refuse_frames(targets, frames, "an export")
        return _planned(targets, analysis, session if dialect is not POSTGRES else None, frames)


def _planned(targets: Sequence[Target], analysis: Analysis, duckdb: Session | None, frames: Mapping[str, Any]) -> Plan:
    warnings = [*analysis.problems(), *_unindexed(targets, analysis)]
    if duckdb:
        statements = [step for target in targets for step in _writer(duckdb, target).statements()]
        return Plan(targets, duckdb.dialect, _listed(statements), [*warnings, *_unpartitioned(targets)])
    settings: dict[str, str] = {}
    body = write_postgres.program(
        targets, analysis.document.timezone, lambda sql: postgres_frames.by_settings(sql, frames, settings)
    )
    return Plan(targets, POSTGRES, write_postgres.statement(body), warnings, body, settings)


def refuse_frames(targets: Sequence[Target], frames: Collection[str], reader: str) -> None:
    """A Check's rules are in no query but its own."""
    for part in _parts(targets):
        for name in named_in(part.query, frames).values():
            message = (
                f'this reads the registered frame "{name}", which {reader} would not have: it lives only in '
                "this Python session. Write the frame to a table, and read that."
            )
            raise FlowError(problems=[Problem(part.node, None, message, where=part.where)])


def _parts(targets: Sequence[Target]) -> list[Target | Gate]:
    return [*targets, *(gate for target in targets for gate in target.gates)]


def _views(session: Session, names: Collection[str]) -> list[tuple[str, str, str]]:
    """Both engines have pg_views."""
    sql = "SELECT lower(schemaname), lower(viewname), coalesce(definition, '') FROM pg_catalog.pg_views"
    return session.execute(f"{sql} WHERE lower(viewname) = ANY (CAST($1 AS text[]))", list(names))


def write(
    document: Document, db: Database | None, job: Job, node_id: str | None = None, dry_run: bool = False
) -> execution.Outcome[Written]:
    """Write one Output, or all that are enabled, in one transaction. A dry run rolls it back."""
    db, started = execution.required(db), time.perf_counter()
    return _carried_out(plan(document, db, job, node_id), document, db, job, started, dry_run)


def write_step(db: Database, target: Target, analysis: Analysis, job: Job) -> tuple[Written, Sequence[Problem]]:
    """An Output of a run, in a transaction of its own."""
    started = time.perf_counter()
    with db._session(analysis.document.timezone, job) as session:
        planned = _planned([target], analysis, session if session.dialect is not POSTGRES else None, {})
    return _carried_out(planned, analysis.document, db, job, started, dry_run=False).value, planned.warnings


def _carried_out(
    planned: Plan, document: Document, db: Database, job: Job, started: float, dry_run: bool
) -> execution.Outcome[Written]:
    def attempt(careful: bool) -> tuple[list[dict[str, Any]], str]:
        with db._writing(document.timezone, job, commit=not dry_run) as session:
            if planned.dialect is POSTGRES:
                return _on_postgres(session, planned)
            return _on_duckdb(session, planned, careful)

    try:
        reports, sql = attempt(careful=False)
    except _KeysRefused:
        reports, sql = attempt(careful=True)
    if not dry_run:
        db._changed()
    tables = tuple(_table(report, document.timezone) for report in reports)
    seconds = time.perf_counter() - started
    return execution.Outcome(Written(tables, seconds, sql, dry_run), sql, list(planned.warnings), seconds)


def script(document: Document, db: Database | None, job: Job) -> execution.Outcome[str]:
    started = time.perf_counter()
    planned = plan(document, db, job, standalone=True)
    text = write_postgres.script(document.name, planned.body)
    return execution.Outcome(text, planned.sql, list(planned.warnings), time.perf_counter() - started)


def _table(report: Mapping[str, Any], timezone: str) -> WrittenTable:
    start = datetime.fromisoformat(report["start"]).astimezone(ZoneInfo(timezone)) if report.get("start") else None
    given = {name: value for name, value in report.items() if name != "rows"}
    return replace(WrittenTable(**given), start=start, added_columns=tuple(report["added_columns"]))


def _on_postgres(session: Session, planned: Plan) -> tuple[list[dict[str, Any]], str]:
    try:
        for name, value in planned.settings.items():
            session.execute("SELECT set_config($1, $2, true) IS NULL", name, value)
        session.execute(planned.sql)
        return session.execute(f"SELECT {write_postgres.REPORT}")[0][0], planned.sql
    except (Rejected, Unavailable) as error:
        problem = Problem(None, None, f"{error} Nothing was written.")
        for part in _parts(planned.targets):
            if str(error).startswith(f"{part.where}: "):
                parameter = FIELDS.get((error.details or "")[:5])
                problem = Problem(part.node, parameter, str(error).removeprefix(f"{part.where}: "), where=part.where)
        raise type(error)(problems=[problem], sql=planned.sql, details=error.details) from None


class _KeysRefused(Exception):
    """DuckDB refused a key, and has ended the transaction. Another must find the samples."""


def _writer(session: Session, target: Target, careful: bool = False) -> write_duckdb.Writer:
    found = write_duckdb.state(target, session, session.execute(write_duckdb.inquiry(target))[0])
    return write_duckdb.Writer(target, found, careful=careful)


def _on_duckdb(session: Session, planned: Plan, careful: bool) -> tuple[list[dict[str, Any]], str]:
    reports, done = [], []
    for target in planned.targets:
        writer = _writer(session, target, careful)
        report: dict[str, Any] = {"node": target.node, "table": target.name, "mode": target.mode}
        report |= {"created": not writer.exists, "added_columns": [column.name for column in writer.added]}
        for statement in writer.statements():
            done.append(statement)
            try:
                rows = session.execute(statement.sql)
            except Rejected as error:
                if target.key and not writer.tests_keys and (error.details or "").startswith("Constraint Error"):
                    raise _KeysRefused from None
                problem = Problem(target.node, None, str(error), where=target.where)
                raise FlowError(problems=[problem], sql=_listed(done), details=error.details) from None
            if statement.fault and rows:
                raise FlowError(problems=[_with_samples(statement.fault, rows)], sql=_listed(done))
            if statement.gives:
                report[statement.gives] = rows[0][0]
        reports.append(report)
    return reports, _listed(done)


def _with_samples(problem: Problem, rows: Sequence[tuple[Any, ...]]) -> Problem:
    """A Check's samples are whole rows, and each comes with the number that fail."""
    samples = [row[0] for row in rows]
    if problem.field is None:
        return replace(problem, message=problem.message.format(rows[0][1], "\n".join(samples)))
    return replace(problem, message=", ".join(samples).join(problem.message.rsplit("{}", 1)))


def _listed(statements: Sequence[write_duckdb.Statement]) -> str:
    return "\n\n".join(f"{statement.sql};" for statement in statements)


def _unindexed(targets: Sequence[Target], analysis: Analysis) -> Iterator[Problem]:
    """A result need have no time, but a column that was chosen for it is meant to get the index."""
    for target in targets:
        step = analysis.nodes[target.node].node.step
        if isinstance(step, Output) and target.time_column is None and step.time_column != Output.time_column.default:
            times = [column.name for column in target.columns or () if column.kind in MOMENTS]
            message = f'the result has no date or timestamp "{step.time_column}", so no index is made.'
            message += nearest(step.time_column, times)
            yield Problem(target.node, "time_column", message, "warning", where=f"{target.where}, time column")


def _unpartitioned(targets: Sequence[Target]) -> Iterator[Problem]:
    for target in targets:
        if target.partitioning:
            message = "DuckDB has no partitions, so the rows go to one plain table."
            yield Problem(target.node, "partition_by", message, "warning", where=f"{target.where}, partition by")


class Writing(FlowBase):
    def write(self, node: NodeRef | None = None, *, dry_run: bool = False) -> Written:
        """Write one Output's table, or those of all that are enabled, inside the database and in one transaction.

        A dry run does all the same and takes it back, so it tells the true counts and raises the same errors.
        """
        document, node_id = self._state.document, None if node is None else self._id(node)
        dry_run = calls.flag("dry_run", dry_run)
        outcome = interruptibly(lambda job: write(document, self.db, job, node_id, dry_run))
        for problem in outcome.warnings:
            warn(problem)
        return outcome.value

    def to_script(self, path: PathLike | None = None) -> str:
        """The SQL with which psql writes the same tables as `write`, also saved to `path` if given."""
        document = self._state.document
        outcome = interruptibly(lambda job: script(document, self.db, job))
        for problem in outcome.warnings:
            warn(problem)
        if path is not None:
            with files.replacing(files.resolved(path)) as file:
                file.write(outcome.value.encode())
        return outcome.value
