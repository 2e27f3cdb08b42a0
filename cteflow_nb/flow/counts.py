"""The sizes of many nodes, one after another, at a bounded cost to the database unless they must be exact."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from cteflow_nb.compiler import matching, needs_run
from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.engines import Database, plans
from cteflow_nb.engines.jobs import Cancelled, Job
from cteflow_nb.engines.rows import Rows
from cteflow_nb.errors import FlowError
from cteflow_nb.flow import execution
from cteflow_nb.flow.measuring import Measuring
from cteflow_nb.graph.document import Document
from cteflow_nb.sql import summaries
from cteflow_nb.views.joins import JoinReport

QUICK_SECONDS = 1.0
LEAST_ESTIMATE = 10  # a planner that knows nothing of a query says one row, or two
QUICK_COST = 50_000  # in the units of PostgreSQL's planner: about a scan of a million narrow rows


class Count(NamedTuple):
    rows: int
    columns: int
    estimated: bool = False
    join: JoinReport | None = None
    failing: int | None = None


def measure(
    document: Document, db: Database, job: Job, node_ids: Collection[str], *, exact: bool, priced: bool = True
) -> Iterator[tuple[str, Count | None]]:
    """Each node that has no errors, with None if it could not be counted. What follows a slow node is not run.

    Unless `exact`, each count has a second; and if `priced`, it is not begun where the planner expects it to be slow.
    """
    seconds, slow = None if exact else QUICK_SECONDS, set[str]()
    document = needs_run.as_one_pass(document)
    analysis = execution.analyse(document, db, job, list(node_ids))
    for node_id, compiled in analysis.nodes.items():
        if node_id not in node_ids or not compiled.sound:
            continue
        found = None
        try:
            if priced and not exact and (guess := _estimate(analysis, db, job, node_id)):
                if guess.rows >= LEAST_ESTIMATE:
                    found = Count(guess.rows, len(compiled.columns or ()), estimated=True)
                slow |= {node_id} if guess.cost > QUICK_COST else set()
            if slow.isdisjoint([node_id, *compiled.node.sources]):
                found = Count(_count(analysis, db, job, node_id, seconds), len(compiled.columns or ()))
                found = _with_findings(found, Measuring(document, db, job, seconds), node_id)
        except Cancelled:
            raise
        except FlowError:
            job.check()
        slow |= {node_id} if not found or found.estimated else set()
        yield node_id, found


def _estimate(analysis: Analysis, db: Database, job: Job, node_id: str) -> plans.Estimate | None:
    with db._session(analysis.document.timezone, job) as session:
        session.timeout = QUICK_SECONDS
        return plans.estimate(session, execution.runnable(analysis, node_id))


def _count(analysis: Analysis, db: Database, job: Job, node_id: str, seconds: float | None) -> int:
    with db._session(analysis.document.timezone, job) as session:
        session.timeout = min(filter(None, (seconds, session.timeout)), default=None)
        return int(
            Rows.joined(session.fetch(summaries.count(execution.runnable(analysis, node_id), ()))).cells()[0][0] or 0
        )


def _with_findings(count: Count, measuring: Measuring, node_id: str) -> Count:
    document, node = measuring.document, measuring.document.nodes[node_id]
    if node_id in document.disabled:
        return count
    if matching.is_join(node):
        return count._replace(join=measuring.join(node_id))
    if node.step and node.step.failures() is not None:
        failing = Measuring(execution.failing(document, node_id), measuring.db, measuring.job, measuring.seconds)
        return count._replace(failing=failing.count(node_id))
    return count
