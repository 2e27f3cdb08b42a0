from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from cteflow_nb.sql import buckets, spans, times
from cteflow_nb.steps.base import Build, Item, Params, Place, Select, Step, Upstream, select, step
from cteflow_nb.steps.base.columns import named
from cteflow_nb.steps.base.fields import Choice, Interval, TimeColumn, Zone
from cteflow_nb.steps.base.gaps import FILLS, Series
from cteflow_nb.steps.base.lists import ColumnNames
from cteflow_nb.steps.base.measures import Aggregations, Measuring, aggregation_rows, described

NAVIXY_INTERVALS = ("1min", "5min", "15min", "1hour", "1day")
NAVIXY_METHODS = ("avg", "sum", "min", "max", "first", "last", "count")
SPELLINGS = {"false": "off", "null": "empty", "0": "zero", "ffill": "previous", "interpolate": "linear"}
ICON = "M12 3a9 9 0 1 0 0 18a9 9 0 1 0 0-18M12 7v5l4 2"


@step("resample", title="Resample", inputs=1, order=6, colour="#d9572b", icon=ICON)
class Resample(Step):
    """Aggregate a time series into buckets of a fixed interval."""

    interval = Interval("Interval", (*NAVIXY_INTERVALS, "1week", "1month"), required=True, hint="Or any other: 6hour")
    aggregations = Aggregations()
    group_by = ColumnNames("Group by")
    fill = Choice("Fill gaps", FILLS, default="off", spellings=SPELLINGS)
    time_column = TimeColumn()
    timezone = Zone("Time zone", hint="Of hours and days. Empty uses the flow's.")

    def __init__(self, params: Mapping[str, Any]) -> None:
        super().__init__(params)
        # An unset parameter asks for nothing that Navixy lacks, so an unfinished node exports as it is.
        self.in_navixy = (
            self.interval in ("", *NAVIXY_INTERVALS)
            and self.fill in ("", "off")
            and all(row["method"] in ("", *NAVIXY_METHODS) for row in self.aggregations)
        )

    @staticmethod
    def arguments(source: Upstream, /, interval: str | timedelta, **methods: str | Sequence[str]) -> Params:
        return {"interval": spans.written(interval), "aggregations": aggregation_rows(methods)}

    def select(self, build: Build) -> Select:
        (source,) = build.inputs
        time = build.time_column(source, self.time_column)
        width, zone = spans.Span.read(self.interval or "1min"), self.timezone or build.timezone
        bucket = buckets.start(build.dialect, times.instant(time, build.timezone), width, zone)
        groups = [column for column in named(build, source, self.group_by) if column != time]
        keys = [Item.computed(bucket, time.name), *map(Item.of, groups)]
        taken = {time.name, *(column.name for column in groups)}
        measures = Measuring(build, source, time).listed(self.aggregations, taken)
        if not measures:
            build.fault(Place("aggregations", words="aggregations"), "there are none, so no value is kept.", "warning")
        numbers = ", ".join(str(at + 1) for at in range(len(keys)))
        items = [*keys, *(measure.item for measure in measures)]
        if self.fill in ("", "off"):
            return select(items, source.sql, rest=[f"GROUP BY {numbers}", f"ORDER BY {numbers}"])
        query = select(items, source.sql, rest=[f"GROUP BY {numbers}"]).sql
        return Series(build.dialect, time.name, groups, measures).filled(query, width, zone, self.fill)

    def summary(self) -> str:
        groups, fill = ", ".join(self.group_by), "" if self.fill in ("", "off") else f"gaps: {self.fill}"
        return " · ".join(filter(None, (self.interval, described(self.aggregations), groups and f"by {groups}", fill)))
