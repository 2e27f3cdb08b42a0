"""A write on DuckDB: a list of statements, in one transaction."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from cteflow_nb.compiler import write_duckdb
from cteflow_nb.compiler.catalog import Rejected
from cteflow_nb.compiler.write_plan import Target
from cteflow_nb.engines.base import Database, Session
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.writing import Plan, Report
from cteflow_nb.errors import FlowError, Problem


def plan(db: Database, session: Session, targets: Sequence[Target], timezone: str) -> Plan:
    statements = [step for target in targets for step in _writer(session, target).statements()]
    return Plan(targets, timezone, _listed(statements), list(_unpartitioned(targets)))


prepare = plan


def write(db: Database, planned: Plan, job: Job, dry_run: bool) -> tuple[list[Report], str]:
    def attempt(careful: bool) -> tuple[list[Report], str]:
        with db._writing(planned.timezone, job, commit=not dry_run) as session:
            return _run(session, planned, careful)

    try:
        return attempt(careful=False)
    except _KeysRefused:
        return attempt(careful=True)


class _KeysRefused(Exception):
    """DuckDB refused a key, and has ended the transaction. Another must find the samples."""


def _writer(session: Session, target: Target, careful: bool = False) -> write_duckdb.Writer:
    found = write_duckdb.state(target, session, session.execute(write_duckdb.inquiry(target))[0])
    return write_duckdb.Writer(target, found, careful=careful)


def _run(session: Session, planned: Plan, careful: bool) -> tuple[list[Report], str]:
    reports, done = [], []
    for target in planned.targets:
        writer = _writer(session, target, careful)
        report: Report = {"node": target.node, "table": target.name, "mode": target.mode}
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


def _unpartitioned(targets: Sequence[Target]) -> Iterator[Problem]:
    for target in targets:
        if target.partitioning:
            message = "DuckDB has no partitions, so the rows go to one plain table."
            yield Problem(target.node, "partition_by", message, "warning", where=f"{target.where}, partition by")
