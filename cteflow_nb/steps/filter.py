from datetime import date

from cteflow_nb.sql import times
from cteflow_nb.sql.names import quote
from cteflow_nb.steps.base import Build, Input, Params, Select, Step, Upstream, select, step
from cteflow_nb.steps.base.fields import Moment, TimeColumn
from cteflow_nb.steps.base.lists import Conditions


@step("filter", title="Filter", inputs=1, order=5, colour="#c77700", icon="M3 4h18l-7 9v7l-4-2v-5z")
class Filter(Step):
    """Keep the rows in a time range that meet every condition."""

    dynamic_conditions = Conditions("Conditions")
    time_range_start = Moment("From")
    time_range_end = Moment("To", hint="Both ends are included. A date alone includes its whole day.")
    time_column = TimeColumn()

    @staticmethod
    def arguments(
        source: Upstream, /, *conditions: str, start: str | date | None = None, end: str | date | None = None
    ) -> Params:
        listed = conditions[0] if len(conditions) == 1 and isinstance(conditions[0], list | tuple) else conditions
        return {"dynamic_conditions": listed or None, "time_range_start": start, "time_range_end": end}

    def select(self, build: Build) -> Select:
        (source,) = build.inputs
        conditions = [build.condition(text, source.sql) for text in self.dynamic_conditions]
        return select([source.star], source.sql, where=[*self._bounds(build, source), *conditions])

    def _bounds(self, build: Build, source: Input) -> list[str]:
        start, end = (times.Moment.read(at) if at else None for at in (self.time_range_start, self.time_range_end))
        if not start and not end:
            return []
        column, zone = build.time_column(source, self.time_column), build.timezone
        before = end and end.whole_day
        end = end.next_day() if end and before else end
        if start and end and (start.aware(zone) >= end.aware(zone) if before else start.aware(zone) > end.aware(zone)):
            build.fault(self.time_range_end.place, "the range ends before it starts, so no row is kept.", "warning")
        tests = ((">=", start), ("<" if before else "<=", end))
        return [f"{quote(column.name)} {sign} {bound.sql(column, zone)}" for sign, bound in tests if bound]

    def summary(self) -> str:
        start, end = self.time_range_start, self.time_range_end
        period = " ".join(filter(None, (start and f"from {start}", end and f"to {end}")))
        return " · ".join(filter(None, (*self.dynamic_conditions, period))) or "every row"
