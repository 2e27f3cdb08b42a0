"""Questions about a node's rows, which the database answers, so that the rows stay where they are."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

from cteflow_nb.compiler import matching, variables
from cteflow_nb.engines import Database
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.rows import Rows
from cteflow_nb.errors import FlowError, listing, nearest
from cteflow_nb.flow import execution
from cteflow_nb.graph.document import Document
from cteflow_nb.sql import summaries
from cteflow_nb.sql.columns import MOMENTS, NUMBERS, Column, Columns, Kind
from cteflow_nb.sql.names import matches, quote
from cteflow_nb.steps.base.variables import Variable
from cteflow_nb.views.chart import COLOURS, Chart, Point
from cteflow_nb.views.joins import JoinReport, JoinSide
from cteflow_nb.views.profile import ColumnProfile, Profile

CHART_STRETCHES = 300
_VARIABLE_TYPES: dict[Kind | None, str] = {
    Kind.INTEGER: "integer",
    Kind.BOOLEAN: "boolean",
    Kind.DATE: "date",
    **dict.fromkeys((Kind.FLOAT, Kind.NUMERIC), "number"),
    **dict.fromkeys((Kind.TIMESTAMP, Kind.INSTANT), "timestamp"),
}


@dataclass(frozen=True)
class Measuring:
    document: Document
    db: Database | None
    job: Job
    seconds: float | None = None
    """Shortens the connection's timeout."""

    def columns(self, node_id: str) -> Columns:
        """Raises the node's errors, if it has any."""
        analysis = execution.analyse(self.document, execution.required(self.db), self.job, node_id)
        analysis.one_pass(node_id)
        return analysis.nodes[node_id].columns or ()

    def _ask(
        self, node_id: str, about: execution.About, limit: int | None = None, document: Document | None = None
    ) -> list[tuple[str | None, ...]]:
        document = document or self.document
        return execution.run(
            document, self.db, self.job, node_id, Rows.joined, limit, about, self.seconds
        ).value.cells()

    def count(self, node_id: str) -> int:
        return _int(self._ask(node_id, summaries.count)[0][0])

    def values(self, node_id: str, name: str, most: int) -> list[str]:
        """The distinct values of a column, as text."""

        def about(query: str, columns: Columns) -> str:
            return summaries.values(query, _column(columns, name, "the column"), most + 1)

        found = [str(value) for value, *_ in self._ask(node_id, about)]
        if len(found) > most:
            raise FlowError(f'"{name}" has more than {most:,} values. Filter first, or list those that you want.')
        return found

    def first(self, node_id: str, column: str, name: str) -> Variable:
        """A variable of a column's type, whose default is the column's least value."""
        found = _column(self.columns(node_id), column, "the column")

        def about(query: str, _: Columns) -> str:
            return f"SELECT {quote(found.name)} FROM (\n{query}\n) AS _q ORDER BY 1 NULLS LAST LIMIT 1"

        least = next((row[0] for row in self._ask(node_id, about)), None) or ""
        try:
            return Variable.declared(name, least, _VARIABLE_TYPES.get(found.kind, "text"))
        except FlowError:
            return Variable.declared(name, least)

    def profile(self, node_id: str, limit: int | None = None) -> Profile:
        columns = self.columns(node_id)
        rows = self._ask(node_id, summaries.profile, limit) if columns else []
        total = next((_int(row[2]) for row in rows if _int(row[1]) == summaries.TOTALS), 0)
        found = [
            _profiled(column, [row[1:] for row in rows if _int(row[0]) == at]) for at, column in enumerate(columns)
        ]
        return Profile(total, limit is None or total < limit, found)

    def chart(self, node_id: str, value: str | None, by: str | None, time: str | None) -> Chart:
        columns = self.columns(node_id)
        across = _column(columns, time, "time", MOMENTS)
        group = _column(columns, by, "by") if by else None
        measures = sorted((c for c in columns if c != group), key=lambda column: matching.is_key(column.name))
        up = _column(measures, value, "value", NUMBERS)
        most = len(COLOURS), CHART_STRETCHES
        rows = self._ask(node_id, functools.partial(summaries.series, time=across, value=up, by=group, most=most))
        lines: dict[str | None, list[Point]] = {}
        for name, *numbers in rows:
            seconds, mean, least, greatest, count, _ = (float(number or 0) for number in numbers)
            lines.setdefault(name, []).append(Point(seconds, mean, least, greatest, int(count)))
        zone = self.document.timezone if across.kind is Kind.INSTANT else "UTC"  # the others are clock readings
        return Chart(across.name, up.name, group.name if group else None, lines, _int(rows[0][-1]) if rows else 0, zone)

    def join(self, node_id: str) -> JoinReport:
        node = variables.filled(self.document.node(node_id), self.document)[0]
        if not matching.is_join(node) or node_id in self.document.disabled:
            raise FlowError(f"{node} has no report. Ask for that of a Join that is enabled.")
        self.columns(node_id)
        sides = self.columns(node.sources[0]), self.columns(node.sources[1])
        (left, pairs), (right, _) = (self._side(node_id, sides, side) for side in (0, 1))
        return JoinReport(str(vars(node.step)["join_type"]), left, right, pairs)

    def _side(self, node_id: str, sides: tuple[Columns, Columns], side: int) -> tuple[JoinSide, int]:
        node = variables.filled(self.document.node(node_id), self.document)[0]
        keys = [column.name for column in matching.keys_of(node, side, sides[side])]
        document = matching.counted(self.document, node, sides, side)
        rows = self._ask(node_id, functools.partial(matching.summary, side=side, keys=keys), document=document)
        none, one, several = ([row for row in rows if _int(row[0]) == kind] for kind in range(3))
        counts = [_int(kind[0][1]) if kind else 0 for kind in (none, one, several)]
        samples = [[dict(zip(keys, row[4:], strict=True)) for row in kind] for kind in (none, several)]
        most = max((_int(row[3]) for row in rows), default=0)
        pairs = sum(_int(kind[0][2]) for kind in (one, several) if kind)
        return JoinSide(node.sources[side], sum(counts), counts[0], samples[0], counts[2], samples[1], most), pairs


def _profiled(column: Column, rows: list[tuple[str | None, ...]]) -> ColumnProfile:
    _, total, filled, distinct, least, greatest = next(row for row in rows if _int(row[0]) == summaries.TOTALS)
    bins = {_int(kind): _int(count) for kind, count, *_ in rows if _int(kind) >= 0}
    histogram = [bins.get(number, 0) for number in range(max(bins, default=-1) + 1)]
    common = [(str(row[4]), _int(row[1])) for row in rows if _int(row[0]) == summaries.VALUE]
    common.sort(key=lambda pair: (-pair[1], pair[0]))
    counts = _int(total) - _int(filled), _int(distinct)
    return ColumnProfile(column.name, (column.type or "").lower(), *counts, least, greatest, histogram, common)


def _int(text: object) -> int:
    return int(str(text))


def _column(among: Iterable[Column], name: str | None, role: str, kinds: frozenset[Kind] | None = None) -> Column:
    """The column of a name; or with none, the first of those kinds."""
    fitting = {column.name: column for column in among if kinds is None or column.kind in kinds}
    if found := matches(name, fitting) if isinstance(name, str) else list(fitting) if name is None else []:
        return fitting[found[0]]
    noun = "column" if kinds is None else "column of times" if kinds == MOMENTS else "column of numbers"
    known = f"{nearest(str(name), fitting)}\nThere are: {listing(fitting)}." if fitting else ""
    known = known or " Choose a step that has one, or cast a column in an Arithmetic step."
    raise FlowError(f"{role}: there is no {noun}{f' named {name!r}' if name else ''}.{known}")
