from cteflow_nb.steps.base import Build, Params, Select, Step, Upstream, listed, select, step
from cteflow_nb.steps.base.columns import named
from cteflow_nb.steps.base.fields import Choice
from cteflow_nb.steps.base.lists import ColumnNames
from cteflow_nb.steps.base.ordering import Key, order, order_by, settled

ICON = "M9 9h12v12H9zM5 15H3V3h12v2M12 15h6"


@step("deduplicate", title="De-duplicate", inputs=1, order=12, colour="#a21caf", icon=ICON, folder="Rows")
class Deduplicate(Step):
    """Keep one row of those that have the same key."""

    in_navixy = False

    key = ColumnNames("Key", hint="With none, whole rows are compared.")
    keep = Choice("Keep", ("first", "last"), default="first")
    order_by = ColumnNames("Order by", hint="What makes a row the first or the last")

    @staticmethod
    def arguments(source: Upstream, /, *names: str) -> Params:
        return {"key": listed(names)}

    def select(self, build: Build) -> Select:
        (source,) = build.inputs
        key = [Key(column) for column in named(build, source, self.key)]
        last = self.keep == "last"
        within = [Key(column, last) for column in named(build, source, self.order_by)]
        if not key:
            return select([source.star], source.sql, distinct="DISTINCT")
        keys = settled([*key, *within], source.columns, descending=last)
        distinct = f"DISTINCT ON ({', '.join(order(build.dialect, key))})"
        return select([source.star], source.sql, distinct=distinct, rest=[order_by(build.dialect, keys)])

    def summary(self) -> str:
        if not self.key:
            return "whole rows"
        within = f" by {', '.join(self.order_by)}" if self.order_by else ""
        return f"{self.keep}{within} of each {', '.join(self.key)}"
