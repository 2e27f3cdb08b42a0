from collections.abc import Mapping, Sequence

from cteflow_nb.steps.base import Build, Params, Place, Select, Step, Upstream, listed, select, step
from cteflow_nb.steps.base.fields import Count
from cteflow_nb.steps.base.ordering import SortKeys, described, key_rows, order_by, settled, sort_keys

ICON = "M4 6h9M4 12h6M4 18h3M18 5v14M15 16l3 3 3-3"


@step("sort", title="Sort", inputs=1, order=11, colour="#0f766e", icon=ICON, folder="Rows")
class Sort(Step):
    """Sort the rows, and keep the first of them."""

    in_navixy = False

    order_by = SortKeys("Sort by")
    limit = Count("Limit", hint="Empty keeps every row.")

    @staticmethod
    def arguments(
        source: Upstream,
        /,
        *names: str,
        descending: bool | Sequence[bool] = False,
        order_by: str | Sequence[str | Mapping[str, str]] | None = None,
    ) -> Params:
        if names and order_by is not None:
            raise TypeError("takes its columns in order or as order_by, not both")
        return {"order_by": key_rows(listed(names) or order_by, descending)}

    def select(self, build: Build) -> Select:
        (source,) = build.inputs
        keys = settled(sort_keys(build, source, self.order_by), source.columns)
        if not self.order_by and not self.limit and not self.faults:
            build.fault(Place("order_by", words="sort by"), "choose a column to sort by, or a limit.")
        rest = [order_by(build.dialect, keys), self.limit and f"LIMIT {self.limit}"]
        return select([source.star], source.sql, rest=rest)

    def summary(self) -> str:
        keys = described(self.order_by)
        return " ".join(filter(None, (self.limit and f"first {self.limit}", keys and f"by {keys}")))
