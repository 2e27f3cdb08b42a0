from collections.abc import Sequence
from datetime import timedelta

from cteflow_nb.sql import times
from cteflow_nb.sql.columns import Column, Kind
from cteflow_nb.sql.names import quote, shortened
from cteflow_nb.steps.base import Build, Input, Item, Params, Place, Select, Step, Upstream, select, step
from cteflow_nb.steps.base.fields import Choice, ColumnName, ColumnNames, NewName, Row, Rows, TimeColumn, Zone

WIDTHS = {
    "1min": timedelta(minutes=1),
    "5min": timedelta(minutes=5),
    "15min": timedelta(minutes=15),
    "1hour": timedelta(hours=1),
    "1day": timedelta(days=1),
}
SPELLINGS = {f"{n}{unit}": f"{n}min" for n in (1, 5, 15) for unit in ("mins", "minute", "minutes")}
SPELLINGS |= {"1h": "1hour", "1hr": "1hour", "60min": "1hour", "hour": "1hour", "1d": "1day", "day": "1day"}
METHODS = ("avg", "sum", "min", "max", "first", "last", "count")
ICON = "M12 3a9 9 0 1 0 0 18a9 9 0 1 0 0-18M12 7v5l4 2"


@step("resample", title="Resample", inputs=1, order=6, colour="#d9572b", icon=ICON)
class Resample(Step):
    """Aggregate a time series into buckets of a fixed interval."""

    interval = Choice("Interval", tuple(WIDTHS), spellings=SPELLINGS)
    aggregations = Rows(
        "Aggregations",
        "aggregation",
        column=ColumnName("Column"),
        method=Choice("Method", METHODS, spellings={"mean": "avg", "average": "avg"}),
        alias=NewName("Alias", hint="column_method"),
    )
    group_by = ColumnNames("Group by")
    time_column = TimeColumn()
    timezone = Zone("Time zone", hint="Of hours and days. Empty uses the flow's.")

    @staticmethod
    def arguments(source: Upstream, /, interval: str, **methods: str | Sequence[str]) -> Params:
        rows = [
            {"column": column, "method": method}
            for column, listed in methods.items()
            for method in (listed if isinstance(listed, list | tuple) else [listed])
        ]
        return {"interval": interval, "aggregations": rows or None}

    def select(self, build: Build) -> Select:
        (source,) = build.inputs
        time = build.time_column(source, self.time_column)
        width = WIDTHS.get(self.interval, WIDTHS["1min"])
        bucket = build.dialect.bucket(times.instant(time, build.timezone), width, self.timezone or build.timezone)
        groups = dict.fromkeys(build.column(source, name) for name in self.group_by)
        keys = [Item.computed(bucket, time.name), *(Item.of(column) for column in groups if column != time)]
        taken = {time.name, *(column.name for column in groups)}
        measures = [self._measure(build, source, row, time, taken) for row in self.aggregations]
        if not measures:
            build.fault(Place("aggregations", words="aggregations"), "there are none, so no value is kept.", "warning")
        numbers = ", ".join(str(at + 1) for at in range(len(keys)))
        return select([*keys, *measures], source.sql, rest=[f"GROUP BY {numbers}", f"ORDER BY {numbers}"])

    def _measure(self, build: Build, source: Input, row: Row, time: Column, taken: set[str]) -> Item:
        method, given = row["method"], row["column"]
        if given in ("", "*"):
            if method != "count":
                build.fault(given.place, "this is required for every method but count.")
            sql, name = "count(*)", "count"
        else:
            column = build.column(source, given)
            sql, name = self._aggregate(build, method, column, time), shortened(column.name, f"_{method}")
            if method in ("avg", "sum") and column.kind is Kind.TEXT:
                advice = f"Convert it in an Arithmetic node first: {quote(column.name)}::numeric."
                build.fault(given.place, f"{column.name} holds text, which has no {method}. {advice}")
            build.probe(given, f"SELECT {sql} FROM {source.sql}")
        name = str(row["alias"]) or name
        if name in taken:
            build.fault(row["alias"].place, f'two columns would be named "{name}". Give this one another alias.')
        taken.add(name)
        return Item.computed(sql, name)

    @staticmethod
    def _aggregate(build: Build, method: str, column: Column, time: Column) -> str:
        if method in ("first", "last"):
            return build.dialect.first(column, quote(time.name), latest=method == "last")
        if column.kind is Kind.BOOLEAN:
            method = {"min": "bool_and", "max": "bool_or"}.get(method, method)
        return f"{method or 'count'}({quote(column.name)})"

    def summary(self) -> str:
        measures = ", ".join(f"{row['method']} {row['column']}".strip() for row in self.aggregations)
        groups = ", ".join(self.group_by)
        return " · ".join(filter(None, (self.interval, measures, groups and f"by {groups}")))
