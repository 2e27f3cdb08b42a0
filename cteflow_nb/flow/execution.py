"""Compile a document against its database and run it, in one transaction and under one cancellable job."""

import contextlib
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.catalog import Rejected
from cteflow_nb.compiler.query import Compiled
from cteflow_nb.engines import Database
from cteflow_nb.engines.base import Session, Unavailable
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.rows import Rows
from cteflow_nb.errors import FlowError, Problem
from cteflow_nb.graph.document import Document

T = TypeVar("T")
SEARCH_SECONDS = 2.0  # how long a failed query may spend on finding the node at fault


@dataclass(frozen=True)
class Outcome(Generic[T]):
    value: T
    sql: str
    warnings: list[Problem]
    seconds: float


def analyse(document: Document, db: Database | None, job: Job, target: str | None = None) -> Analysis:
    targets = None if target is None else [document.node(target).id]
    if db is None:
        return Analysis(document, None, targets, job.check)
    with db._session(document.timezone, job) as session:
        return Analysis(document, session, targets, job.check)


def analyse_anyhow(
    document: Document, db: Database | None, job: Job, target: str | None = None
) -> tuple[Analysis, Unavailable | None]:
    """As `analyse`; but where the database is out of reach, without it, and with the reason."""
    try:
        return analyse(document, db, job, target), None
    except Unavailable as error:
        return analyse(document, None, job, target), error


def run(
    document: Document,
    db: Database | None,
    job: Job,
    target: str,
    consume: Callable[[Iterator[Rows]], T],
    limit: int | None = None,
) -> Outcome[T]:
    if db is None:
        raise FlowError("the flow has no connection. Give it one: flow.db = cf.connect(…) or cf.demo().")
    started, node = time.perf_counter(), document.node(target)
    with db._session(document.timezone, job) as session:
        analysis = Analysis(document, session, [target], job.check)
        sql = _runnable(analysis, target, limit)
        try:
            with contextlib.closing(session.fetch(sql)) as batches:
                value = consume(batches)
        except (Rejected, Unavailable) as error:
            culprit = _culprit(analysis, session, error) if isinstance(error, Rejected) else None
            where = str(culprit.node) if culprit else f"Running {node}"
            field, item, part, words = culprit.sql_places[0] if culprit and len(culprit.sql_places) == 1 else _NOWHERE
            where += f", {words}" if words else ""
            problem = Problem(
                culprit.node.id if culprit else target, field, str(error), item=item, part=part, where=where
            )
            raise FlowError(problems=[problem], sql=sql, details=error.details) from None
    return Outcome(value, sql, analysis.problems(), time.perf_counter() - started)


def size(document: Document, db: Database, job: Job, target: str, seconds: float | None = None) -> tuple[int, int]:
    """The numbers of a node's rows and columns. `seconds` shortens the connection's timeout."""
    with db._session(document.timezone, job) as session:
        analysis = Analysis(document, session, [target], job.check)
        sql = _runnable(analysis, target)
        session.timeout = min(filter(None, (seconds, session.timeout)), default=None)
        with contextlib.closing(session.fetch(f"SELECT count(*) FROM (\n{sql}\n) AS every_row")) as batches:
            return int(Rows.joined(batches).cells()[0][0] or 0), len(analysis.nodes[target].columns or ())


def _runnable(analysis: Analysis, target: str, limit: int | None = None) -> str:
    sql, engine = analysis.query(target, limit=limit), analysis.runs_in
    if len(analysis.nodes) > engine.most_ctes:
        message = f"{engine.title} runs {engine.most_ctes:,} nodes at most in one query. Split the flow."
        raise FlowError(problems=[Problem(target, None, message, where=str(analysis.nodes[target].node))], sql=sql)
    return sql


_NOWHERE = (None, None, None, "")


def _complaint(error: Rejected) -> str:
    """The database's words up to the value that they quote, which depends on the order of the rows."""
    return re.split(r"[:\"'(]", str(error))[0]


def _culprit(analysis: Analysis, session: Session, error: Rejected) -> Compiled | None:
    """The first node that fails in the same words when it runs alone. A database does not say which CTE failed."""
    deadline = time.monotonic() + SEARCH_SECONDS
    suspects = [node for node in analysis.nodes.values() if node.sql_places or not node.node.sources]
    for node in suspects:
        if node is suspects[-1]:
            return node
        session.timeout = deadline - time.monotonic()
        if session.timeout <= 0:
            break
        try:
            session.evaluate(analysis.query(node.node.id))
        except Rejected as other:
            if _complaint(other) == _complaint(error):
                return node
        except Unavailable:
            break
    return None
