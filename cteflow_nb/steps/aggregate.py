from collections.abc import Sequence

from cteflow_nb.steps.base import Build, Item, Params, Place, Select, Step, Upstream, listed, select, step
from cteflow_nb.steps.base.columns import named
from cteflow_nb.steps.base.fields import ColumnName
from cteflow_nb.steps.base.lists import ColumnNames
from cteflow_nb.steps.base.measures import Aggregations, Measuring, aggregation_rows, described
from cteflow_nb.steps.base.ordering import grouped, one_key


@step(
    "aggregate", title="Aggregate", inputs=1, order=10, colour="#b91c1c", icon="M18 8V4H6l7 8-7 8h12v-4", folder="Rows"
)
class Aggregate(Step):
    """Give one row for each group, with counts, sums and other aggregates."""

    in_navixy = False

    group_by = ColumnNames("Group by", hint="With none, all rows are one group.")
    aggregations = Aggregations()
    order_by = ColumnName("Order by", hint="For first and last")

    @staticmethod
    def arguments(
        source: Upstream, /, *groups: str, order_by: str | Sequence[str] | None = None, **methods: str | Sequence[str]
    ) -> Params:
        return {"group_by": listed(groups), "aggregations": aggregation_rows(methods), "order_by": one_key(order_by)}

    def select(self, build: Build) -> Select:
        (source,) = build.inputs
        groups = named(build, source, self.group_by)
        measuring = Measuring(build, source, build.column(source, self.order_by) if self.order_by else None)
        measures = measuring.listed(self.aggregations, {column.name for column in groups})
        if not groups and not measures:
            build.fault(Place("aggregations", words="aggregations"), "add an aggregation, or a column to group by.")
        items = [*map(Item.of, groups), *(measure.item for measure in measures)]
        return select(items, source.sql, rest=grouped(build.dialect, groups))

    def summary(self) -> str:
        groups = ", ".join(self.group_by)
        return " · ".join(filter(None, (described(self.aggregations), groups and f"by {groups}")))
