"""Compile a document against its database and run it, in one transaction and under one cancellable job."""

import contextlib
import re
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from cteflow_nb.compiler import needs_run
from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.catalog import Rejected
from cteflow_nb.compiler.query import Compiled
from cteflow_nb.engines import Database, slices
from cteflow_nb.engines.base import Session, Unavailable
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.rows import Rows
from cteflow_nb.errors import FlowError, Problem
from cteflow_nb.graph import edits
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.sql.columns import Columns
from cteflow_nb.sql.spans import Span
from cteflow_nb.steps.resample import Resample
from cteflow_nb.views.page import Sample

T = TypeVar("T")
Target = str | Sequence[str] | None
Fetch = Callable[[Session, str], Generator[Rows]]
About = Callable[[str, Columns], str]
SEARCH_SECONDS = 2.0  # how long a failed query may spend on finding the node at fault


@dataclass(frozen=True)
class Outcome(Generic[T]):
    value: T
    sql: str
    """What ran: the node's query, or the slices of it that gave the first rows."""
    warnings: list[Problem]
    seconds: float
    compiled: str | None = None
    """The node's plain query, if slices of it ran instead."""


def required(db: Database | None) -> Database:
    if db is None:
        raise FlowError("the flow has no connection. Give it one: flow.db = cf.connect(…) or cf.demo().")
    return db


def analyse(document: Document, db: Database | None, job: Job, target: Target = None) -> Analysis:
    targets = [document.node(target).id] if isinstance(target, str) else target
    if db is None:
        return Analysis(document, None, targets, job.check)
    with db._session(document.timezone, job) as session:
        return Analysis(document, session, targets, job.check)


def analyse_anyhow(
    document: Document, db: Database | None, job: Job, target: Target = None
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
    about: About | None = None,
    seconds: float | None = None,
    fetch: Fetch = lambda session, select: session.fetch(select),
) -> Outcome[T]:
    """Fetch a node's rows, or those of the query that `about` makes of its own. `seconds` shortens the timeout.

    The first `limit` rows are a preview, which of a node that needs a run shows one pass, and warns.
    """
    db = required(db)
    started, node, cautions = time.perf_counter(), document.node(target), []
    if limit is not None and not about and (reason := needs_run.reasons(document).get(target)):
        document, cautions = needs_run.as_one_pass(document), [needs_run.preview_warning(node, reason)]
    with db._session(document.timezone, job) as session:
        analysis = Analysis(document, session, [target], job.check)
        sql, compiled = runnable(analysis, target, limit), None
        session.timeout = min(filter(None, (seconds, session.timeout)), default=None)
        try:
            if limit and not about and (sliced := _sliced(analysis, target, session, limit)):
                value, sql, compiled = consume(iter(sliced.batches)), sliced.sql, analysis.query(target)
            else:
                asked = about(sql, analysis.nodes[target].columns or ()) if about else sql
                with contextlib.closing(fetch(session, asked)) as batches:
                    value = consume(batches)
        except (Rejected, Unavailable) as error:
            culprit = _culprit(analysis, target, session, error) if isinstance(error, Rejected) else None
            where = str(culprit.node) if culprit else f"Running {node}"
            field, item, part, words = culprit.sql_places[0] if culprit and len(culprit.sql_places) == 1 else _NOWHERE
            where += f", {words}" if words else ""
            problem = Problem(
                culprit.node.id if culprit else target, field, str(error), item=item, part=part, where=where
            )
            raise FlowError(problems=[problem], sql=sql, details=error.details) from None
    return Outcome(value, sql, [*cautions, *analysis.problems()], time.perf_counter() - started, compiled)


def _sliced(analysis: Analysis, target: str, session: Session, limit: int) -> slices.Sliced | None:
    zone = analysis.document.timezone
    resamples = {
        link.cte: (Span.read(step.interval), str(step.timezone or zone))
        for link in analysis.chain(target)
        if isinstance(step := link.node.step, Resample) and step.fill in ("", "off") and not link.passes_through
    }
    return slices.first_rows(session, analysis.query(target), limit, zone, resamples)


def failing(document: Document, node_id: str) -> Document:
    """The flow with a Check giving only the rows that fail it."""
    node = document.node(node_id)
    params = node.step.failures() if node.step else None
    if params is None or node_id in document.disabled:
        raise FlowError(f"{node} checks nothing. Ask for the failures of a Check that is enabled.")
    return edits.set_params(document, node_id, params)


def sample(node: Node, rows: Rows, most: int) -> Sample:
    """`rows` must have been fetched with a limit above `most`."""
    return Sample(node.name, [column.name for column in rows.columns], rows.cells()[:most], rows.count <= most)


def glance(document: Document, db: Database | None, job: Job, most: int) -> tuple[Analysis, Sample | None]:
    """All that can be told of a flow, with the first rows of its result if one query can give them."""
    analysis, unreachable = analyse_anyhow(document, db, job)
    result = analysis.nodes.get(document.result_id or document.default_result() or "")
    if not (db and most and result and result.sound) or unreachable or result.node.id in needs_run.reasons(document):
        return analysis, None
    return analysis, sample(result.node, run(document, db, job, result.node.id, Rows.joined, most + 1).value, most)


def runnable(analysis: Analysis, target: str, limit: int | None = None) -> str:
    sql, engine = analysis.query(target, limit=limit), analysis.runs_in
    if len(analysis.nodes) > engine.most_ctes:
        message = f"{engine.title} runs {engine.most_ctes:,} nodes at most in one query. Split the flow."
        raise FlowError(problems=[Problem(target, None, message, where=str(analysis.nodes[target].node))], sql=sql)
    return sql


_NOWHERE = (None, None, None, "")


def _complaint(error: Rejected) -> str:
    """The database's words up to the value that they quote, which depends on the order of the rows."""
    return re.split(r"[:\"'(]", str(error))[0]


def _culprit(analysis: Analysis, target: str, session: Session, error: Rejected) -> Compiled | None:
    """The first node that fails in the same words when it runs alone. A database does not say which CTE failed."""
    deadline = time.monotonic() + SEARCH_SECONDS
    suspects = [node for node in analysis.nodes.values() if node.sql_places or not node.node.sources]
    for node in suspects:
        if node is suspects[-1] and node.node.id == target:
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
