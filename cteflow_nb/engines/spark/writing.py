"""A write on Spark. With no transactions, an Output's rows are worked out and tested before its table changes."""

import contextlib
import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import cast

from cteflow_nb.compiler.catalog import Rejected
from cteflow_nb.compiler.write_plan import SAMPLES, Gate, Target
from cteflow_nb.engines.base import Database, Session
from cteflow_nb.engines.jobs import Cancelled, Job
from cteflow_nb.engines.rows import Rows
from cteflow_nb.engines.spark import formats
from cteflow_nb.engines.spark.session import SparkSession
from cteflow_nb.engines.spark.target import NO_MERGE, Table
from cteflow_nb.engines.writing import Plan, Report
from cteflow_nb.errors import FlowError, Problem, listing


def plan(db: Database, session: Session, targets: Sequence[Target], timezone: str) -> Plan:
    spark = cast("SparkSession", session)
    tables = [Table(spark, target) for target in targets]
    statements = [
        sql
        for table in tables
        for sql in (*table.statements(table.rows), *table.replacing(is_filled=False), *table.dropping())
    ]
    return Plan(targets, timezone, _listed(statements))


def prepare(db: Database, session: Session, targets: Sequence[Target], timezone: str) -> Plan:
    """The first table is compared as it is written. The others must be found fit before that."""
    plan(db, session, targets[1:], timezone)
    return Plan(targets, timezone, "")


def write(db: Database, planned: Plan, job: Job, dry_run: bool) -> tuple[list[Report], str]:
    reports: list[Report] = []
    ran: list[str] = []
    with db._writing(planned.timezone, job) as session:
        for target in planned.targets:
            try:
                reports.append(_written(cast("SparkSession", session), target, ran, dry_run))
            except FlowError as error:
                stays = [] if dry_run else [report["table"] for report in reports]
                if stays:
                    db._changed()
                raise _placed(error, target, stays, ran) from None
    return reports, _listed(ran)


def _listed(statements: Sequence[str]) -> str:
    return "\n\n".join(f"{statement};" for statement in statements)


def _placed(error: FlowError, target: Target, stays: Sequence[str], ran: Sequence[str]) -> FlowError:
    more = f"\nThese were written before, and stay: {listing(stays)}." if stays else ""
    if isinstance(error, Cancelled):
        return Cancelled(more)
    problem, *_ = error.problems
    problem = replace(problem, node=problem.node or target.node, where=problem.where or target.where)
    return type(error)(
        problems=[replace(problem, message=problem.message + more)], sql=_listed(ran), details=error.details
    )


def _written(session: SparkSession, target: Target, ran: list[str], dry_run: bool) -> Report:
    session.refresh(target.schema, target.table)
    for gate in target.gates:
        _pass(session, gate)
    table, stage = Table(session, target), f"cteflow_rows_{secrets.token_hex(6)}"
    report: Report = {"node": target.node, "table": target.name, "mode": target.mode, "created": not table.exists}
    report["added_columns"] = [column.name for column in table.added]
    is_staged = dry_run or table.is_tested
    try:
        if is_staged:
            report["inserted"] = session.create(stage, table.rows, temporary=True)
            report |= _tested(session, table, stage)
        if table.is_text and (table.exists or not dry_run):
            _try_as_text(session, table, f"SELECT * FROM {stage}")
        rows = f"SELECT * FROM {stage}" if is_staged else table.rows
        before = table.count_before() if dry_run else _fill(session, table, rows, ran)
        report["deleted"] = before if target.mode == "overwrite" else 0
        if not dry_run and (after := _finish(session, table, ran, count=not is_staged)) is not None:
            report["inserted"] = after - before + report["deleted"]
    finally:
        session.drop(stage)
    return report


def _count(session: SparkSession, rows: str) -> int:
    return int(session.execute(f"SELECT count(*) FROM {rows}")[0][0])


def _pass(session: SparkSession, gate: Gate) -> None:
    failing = f"(\n{gate.query}\n) AS failing"
    if (rows := Rows.joined(session.fetch(f"SELECT * FROM {failing} LIMIT {SAMPLES}"))).count:
        names = [column.name for column in rows.columns]
        samples = "\n".join(json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False) for row in rows.cells())
        message = f"{_count(session, failing)} of the rows failed, such as:\n{samples}"
        raise FlowError(problems=[Problem(gate.node, None, message, where=gate.where)])


def _tested(session: SparkSession, table: Table, stage: str) -> Iterator[tuple[str, int]]:
    """Refuse bad rows, and give the counts that a merge will have."""
    for field, message, select in table.tests(stage):
        try:
            samples = [row[0] for row in session.execute(f"{select} LIMIT {SAMPLES}")]
        except Rejected as error:  # a value is too large even to be tried
            samples = [str(error).strip(" .")]
        if samples:
            raise table.refusal(field, ", ".join(samples).join(message.rsplit("{}", 1)))
    for name, rows in table.merged(stage).items():
        yield name, _count(session, rows)


def _try_as_text(session: SparkSession, table: Table, rows: str) -> None:
    """What text files lose depends on their options, so the rows are written to a table like it, and read back."""
    trial = table.beside("trial")
    try:
        _run(session, table.statements(rows, trial), [])
        lost = formats.changed_rows(session, table.selected(rows), trial, SAMPLES)
    finally:
        with contextlib.suppress(FlowError), session.uncancelled():
            session.run(f"DROP TABLE IF EXISTS {trial}")
    if lost:
        message = f"the text files of {table.target.name} would not give these rows back: {', '.join(lost)}."
        raise table.refusal("table_name", f"{message} Clean them in the flow, or write a table of Parquet.")


def _run(session: SparkSession, statements: Iterable[str], ran: list[str]) -> None:
    for statement in statements:
        ran.append(statement)
        session.run(statement)


def _fill(session: SparkSession, table: Table, rows: str, ran: list[str]) -> int:
    """Gives how many rows the table had. While a copy is being filled, they can be counted beside it."""
    try:
        with ThreadPoolExecutor(1, "cteflow-count") as beside:
            counting = beside.submit(table.count_before)
            if not table.copy:
                counting.result()
            _run(session, table.statements(rows), ran)
            return counting.result()
    except FlowError as error:
        if table.copy:
            with contextlib.suppress(FlowError), session.uncancelled():
                session.run(f"DROP TABLE IF EXISTS {table.copy}")
        if ran and ran[-1].startswith("MERGE") and "UNSUPPORTED" in (error.details or ""):
            raise table.refusal("write_mode", NO_MERGE.format("this table's format")) from None
        raise


def _finish(session: SparkSession, table: Table, ran: list[str], *, count: bool) -> int | None:
    """Put a copy in place, and count the table while what is left over is dropped. It is too late to stop."""
    with session.uncancelled(), ThreadPoolExecutor(1, "cteflow-count") as beside:
        try:
            _run(session, table.replacing(is_filled=True), ran)
        except Rejected as error:
            left = f"{table.target.name} may now be empty or renamed. Its new rows were written whole to {table.copy}."
            raise Rejected(f"{error} {left}", details=error.details) from None
        counting = beside.submit(table.count) if count else None
        try:
            _run(session, table.dropping(), ran)
        except Rejected as error:
            left = f"{table.target.name} has its new rows, and this is left to do: {ran[-1]}."
            raise Rejected(f"{error} {left}", details=error.details) from None
        return counting.result() if counting else None
