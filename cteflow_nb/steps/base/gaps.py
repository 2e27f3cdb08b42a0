"""The buckets of a time series that have no rows, and values for them."""

from collections.abc import Sequence
from dataclasses import dataclass

from cteflow_nb.sql import buckets
from cteflow_nb.sql.columns import Column
from cteflow_nb.sql.dialects import Dialect
from cteflow_nb.sql.names import quote, shortened
from cteflow_nb.sql.spans import Span
from cteflow_nb.steps.base.columns import spare
from cteflow_nb.steps.base.measures import COUNTS, Measure
from cteflow_nb.steps.base.ordering import Key, order
from cteflow_nb.steps.base.select import Item, Select, select, staged

FILLS = ("off", "empty", "zero", "previous", "linear")
STAR = Item("*", None)


@dataclass
class Series:
    """The columns of a query that gives one row for each group and bucket."""

    dialect: Dialect
    time: str
    groups: Sequence[Column]
    measures: Sequence[Measure]

    def __post_init__(self) -> None:
        self._taken = [self.time, *(column.name for column in self.groups), *(each.name for each in self.measures)]
        self._time, self._groups = quote(self.time), [quote(column.name) for column in self.groups]

    def _new(self, name: str, suffix: str = "") -> str:
        self._taken.append(spare(shortened(name, suffix), self._taken))
        return quote(self._taken[-1])

    def filled(self, query: str, width: Span, zone: str, fill: str) -> Select:
        """The query's rows and, for each group, the buckets that are missing between its first and its last."""
        stages = {"buckets": query, **self._completed(width, zone)}
        items = [Item.of(column) for column in (Column(self.time), *self.groups)]
        known: list[Item] = []
        for measure in self.measures:
            items.append(Item.named(self._value(measure, fill, known), measure.name))
        if known:
            stages["known"] = select([STAR, *known], "completed").sql
        keys = order(self.dialect, map(Key, (Column(self.time), *self.groups)))
        return staged(stages, select(items, "known" if known else "completed", rest=[f"ORDER BY {', '.join(keys)}"]))

    def _completed(self, width: Span, zone: str) -> dict[str, str]:
        time, following, moment = self._time, self._new("_next"), self._new("_moment")
        groups = list(map(Item.of, self.groups))
        partition = f"PARTITION BY {', '.join(self._groups)} " if groups else ""
        after = Item(f"lead({time}) OVER ({partition}ORDER BY {time}) AS {following}", None)
        ends = [Item(time, None), Item(following, None)]
        series, start = buckets.between(self.dialect, time, following, moment, width, zone)
        blanks = [Item("0" if measure.method in COUNTS else "NULL", None) for measure in self.measures]
        inside = [f"{start} > {time}", f"{start} < {following}"]
        missing = select([Item(f"{start} AS {time}", None), *groups], "moments", where=inside, distinct="DISTINCT")
        return {
            "spans": select([ends[0], *groups, after], "buckets", where=[f"isfinite({time})"]).sql,
            "moments": select([*ends, *groups, Item(f"{series} AS {moment}", None)], "spans").sql,
            "missing": missing.sql,
            "completed": f"SELECT * FROM buckets\nUNION ALL\n{select([STAR, *blanks], 'missing').sql}",
        }

    def _value(self, measure: Measure, fill: str, known: list[Item]) -> str:
        """A measure with its NULLs filled. Adds to `known` the times of the nearest values that this needs."""
        value, time = quote(measure.name), self._time
        if measure.method in COUNTS or fill == "empty" or (fill != "previous" and not measure.is_number):
            return value
        if fill == "zero":
            return f"coalesce({value}, 0)"

        def nearest(side: str, function: str, way: str) -> tuple[str, str]:
            name = self._new(measure.name, f"_{side}")
            series = ", ".join([*self._groups, f"isfinite({time})"])  # rows with no time are no part of it
            window = f"PARTITION BY {series} ORDER BY {time}{way}"
            known.append(Item(f"{function}({time}) FILTER (WHERE {value} IS NOT NULL) OVER ({window}) AS {name}", None))
            return (
                name,
                f"first_value({value}) OVER (PARTITION BY {', '.join([*self._groups, name])} ORDER BY {time}{way})",
            )

        since, before = nearest("since", "max", "")
        if fill == "previous":
            return f"CASE WHEN {since} IS NULL THEN {value} ELSE {before} END"
        until, after = nearest("until", "min", " DESC")
        now, start, end = (f"date_part('epoch', {moment})" for moment in (time, since, until))
        own, before, after = (f"CAST({sql} AS double precision)" for sql in (value, before, after))
        line = f"{before}\n    + ({after}\n      - {before})\n    * ({now} - {start})\n    / ({end} - {start})"
        return f"CASE WHEN {since} < {until}\n  THEN {line}\n  ELSE {own}\nEND"
