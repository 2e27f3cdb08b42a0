"""A flow's Outputs, written to their tables."""

import contextlib
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from cteflow_nb.compiler import write_plan, write_postgres
from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.catalog import Schemas
from cteflow_nb.compiler.write_plan import Target
from cteflow_nb.engines import Database, postgres_writing
from cteflow_nb.engines.base import named_in
from cteflow_nb.engines.jobs import Job, interruptibly
from cteflow_nb.engines.writing import Plan, parts
from cteflow_nb.errors import FlowError, Problem, nearest, warn
from cteflow_nb.flow import calls, execution
from cteflow_nb.flow.base import FlowBase, NodeRef
from cteflow_nb.formats import files
from cteflow_nb.formats.files import PathLike
from cteflow_nb.graph.document import Document
from cteflow_nb.sql.columns import MOMENTS
from cteflow_nb.sql.dialects import POSTGRES
from cteflow_nb.steps.output import Output
from cteflow_nb.views.written import Written, WrittenTable


def plan(
    document: Document,
    db: Database | None,
    job: Job,
    node_id: str | None = None,
    *,
    standalone: bool = False,
    shown: bool = True,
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
            session.spellings() if session else {},
            session.views if session else lambda _: (),
        ).targets(node_ids)
        if db and session and not standalone:
            make = db._writer.plan if shown else db._writer.prepare
            return _with_warnings(make(db, session, targets, document.timezone), analysis)
        refuse_frames(targets, db._registered if db else (), "an export")
        return _with_warnings(postgres_writing.standalone(targets, document.timezone), analysis)


def _with_warnings(planned: Plan, analysis: Analysis) -> Plan:
    return replace(planned, warnings=[*analysis.problems(), *_unindexed(planned.targets, analysis), *planned.warnings])


def refuse_frames(targets: Sequence[Target], frames: Collection[str], reader: str) -> None:
    """A Check's rules are in no query but its own."""
    for part in parts(targets):
        for name in named_in(part.query, frames).values():
            message = (
                f'this reads the registered frame "{name}", which {reader} would not have: it lives only in '
                "this Python session. Write the frame to a table, and read that."
            )
            raise FlowError(problems=[Problem(part.node, None, message, where=part.where)])


def write(
    document: Document, db: Database | None, job: Job, node_id: str | None = None, dry_run: bool = False
) -> execution.Outcome[Written]:
    """Write one Output, or all that are enabled, in one transaction. A dry run rolls it back."""
    db, started = execution.required(db), time.perf_counter()
    return _carried_out(plan(document, db, job, node_id, shown=False), document, db, job, started, dry_run)


def write_step(db: Database, target: Target, analysis: Analysis, job: Job) -> tuple[Written, Sequence[Problem]]:
    """An Output of a run, in a transaction of its own."""
    started = time.perf_counter()
    with db._session(analysis.document.timezone, job) as session:
        planned = _with_warnings(db._writer.prepare(db, session, [target], analysis.document.timezone), analysis)
    return _carried_out(planned, analysis.document, db, job, started, dry_run=False).value, planned.warnings


def _carried_out(
    planned: Plan, document: Document, db: Database, job: Job, started: float, dry_run: bool
) -> execution.Outcome[Written]:
    reports, sql = db._writer.write(db, planned, job, dry_run)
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


def _unindexed(targets: Sequence[Target], analysis: Analysis) -> Iterator[Problem]:
    """A result need have no time, but a column that was chosen for it is meant to get the index."""
    for target in targets:
        step = analysis.nodes[target.node].node.step
        if isinstance(step, Output) and target.time_column is None and step.time_column != Output.time_column.default:
            times = [column.name for column in target.columns or () if column.kind in MOMENTS]
            message = f'the result has no date or timestamp "{step.time_column}", so no index is made.'
            message += nearest(step.time_column, times)
            yield Problem(target.node, "time_column", message, "warning", where=f"{target.where}, time column")


class Writing(FlowBase):
    def write(self, node: NodeRef | None = None, *, dry_run: bool = False) -> Written:
        """Write one Output's table, or those of all that are enabled, inside the database and in one transaction.

        A dry run does all the same and takes it back, so it tells the true counts and raises the same errors.
        Spark has no transactions: it writes one table at a time, and its dry run only tests and counts the rows.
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
