"""Looking into a flow's rows: counts, profiles, charts, and what joins and checks find."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from cteflow_nb.compiler import matching
from cteflow_nb.engines.jobs import interruptibly
from cteflow_nb.engines.rows import Rows
from cteflow_nb.errors import FlowError
from cteflow_nb.flow import calls, execution
from cteflow_nb.flow.base import FlowBase, NodeRef
from cteflow_nb.flow.measuring import Measuring
from cteflow_nb.formats import files
from cteflow_nb.formats.files import PathLike
from cteflow_nb.views import page
from cteflow_nb.views.chart import Chart
from cteflow_nb.views.joins import JoinReport

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")


class Insights(FlowBase):
    def count(self, node: NodeRef | None = None) -> int:
        """The number of a node's rows."""
        return self._measure(node, Measuring.count)

    def profile(self, node: NodeRef | None = None, limit: int | None = None) -> pd.DataFrame:
        """A row for each column: NULLs, distinct values, range and histogram. Of all rows, or the first `limit`."""
        most = None if limit is None else _row_limit(limit)
        return self._measure(node, lambda measuring, target: measuring.profile(target, most)).frame()

    def chart(
        self, node: NodeRef | None = None, *, value: str | None = None, by: str | None = None, time: str | None = None
    ) -> Chart:
        """A line of `value` over `time` for each group of `by`. The first columns that fit are the defaults."""
        return self._measure(node, lambda measuring, target: measuring.chart(target, value, by, time))

    def join_report(self, node: NodeRef | None = None) -> JoinReport:
        """The rows of each side of a join that find no match or several, with sample keys."""
        return self._measure(node, Measuring.join)

    def suggest_keys(self, left: NodeRef, right: NodeRef) -> list[tuple[str, str]]:
        """Pairs of columns on which two nodes may join, the likeliest first, by their names and types."""
        sides = self._id(left), self._id(right)
        one, other = (self._measure(side, Measuring.columns) for side in sides)
        return matching.likely_keys(one, other, sides)

    def failures(self, node: NodeRef | None = None) -> pd.DataFrame:
        """The rows that fail a Check."""
        document, target = execution.failing(self._state.document, self._id(node)), self._id(node)
        rows = interruptibly(lambda job: execution.run(document, self.db, job, target, Rows.joined)).value
        return rows.frame(document.timezone)

    def to_html(self, path: PathLike | None = None, *, rows: int = page.ROWS) -> str:
        """One page that needs nothing else: the diagram, the steps, the SQL and the first `rows` of the result."""
        document, most = self._state.document, _row_limit(rows)
        text = page.standalone(*interruptibly(lambda job: execution.glance(document, self.db, job, most)))
        if path is not None:
            with files.replacing(files.resolved(path)) as file:
                file.write(text.encode())
        return text

    def _measure(self, node: NodeRef | None, question: Callable[[Measuring, str], T]) -> T:
        document, target = self._state.document, self._id(node)
        return interruptibly(lambda job: question(Measuring(document, self.db, job), target))


def _row_limit(limit: object) -> int:
    if type(number := calls.plain(limit)) is not int or not 0 <= number < 2**62:
        raise FlowError(f"a number of rows must be a whole number, 0 or more, not {limit!r}.")
    return number
