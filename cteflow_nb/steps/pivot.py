from collections.abc import Sequence
from typing import Any

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.columns import NUMBERS, Column, Kind
from cteflow_nb.sql.conditions import NUMBER
from cteflow_nb.sql.names import distinct, literal, quote, shortened
from cteflow_nb.steps.base import Build, Fault, Given, Item, Params, Place, Select, Step, Upstream, select, step
from cteflow_nb.steps.base.columns import named
from cteflow_nb.steps.base.fields import Choice, ColumnName, Text
from cteflow_nb.steps.base.lists import ColumnNames, Many
from cteflow_nb.steps.base.measures import METHODS, SPELLINGS, Measuring
from cteflow_nb.steps.base.ordering import grouped, one_key

MOST_FOUND = 200
MOST_VALUES = 1_500  # PostgreSQL gives 1,664 columns at most
ICON = "M3 3h5v18H3zM12 3h9v5h-9zM12 18h2a4 4 0 0 0 4-4v-2M15.5 14l2.5-2.5 2.5 2.5"


class Values(Many):
    """Values of the column that the field `of` names. Blank text is a value too."""

    control = "values"

    def __init__(self, label: str, *, of: str, hint: str = "") -> None:
        super().__init__(label, Text("value"), required=True, hint=hint)
        self.of = of

    def read(self, stored: object, place: Place, faults: list[Fault]) -> tuple[Given, ...]:
        values = []
        for at, item in enumerate(self.items(stored)):
            here = Place(place.field, at, None, f"value {at + 1}")
            if item is None:
                faults.append(Fault(here, "NULL cannot name a column. Replace it in an Arithmetic node first."))
            is_blank = isinstance(item, str) and not item.strip()
            values.append(Given(item, here) if is_blank else self.each.read(item, here, faults))
        if not values or len(values) > MOST_VALUES:
            faults.append(Fault(place, f"list the values that become columns: from 1 to {MOST_VALUES:,} of them."))
        return tuple(dict.fromkeys(values))

    def form(self) -> dict[str, Any]:
        return {**super().form(), "of": self.of}


@step("pivot", title="Pivot", inputs=1, order=22, colour="#7e22ce", icon=ICON, folder="Columns")
class Pivot(Step):
    """Turn the values of one column into columns of their own: from long to wide."""

    in_navixy = False

    group_by = ColumnNames("A row for each")
    column = ColumnName("A column for each", required=True)
    values = Values("Values", of="column", hint="Rows with any other value are not counted.")
    value_column = ColumnName("Cells from", hint="Empty, with count, counts rows.")
    aggregation = Choice("Aggregation", METHODS, default="avg", spellings=SPELLINGS)
    order_by = ColumnName("Order by", hint="For first and last")

    @staticmethod
    def arguments(
        source: Upstream,
        /,
        column: str,
        value_column: str | None = None,
        aggregation: str | None = None,
        *,
        values: Sequence[object] | None = None,
        order_by: str | Sequence[str] | None = None,
    ) -> Params:
        if values is None and not (values := source._values_of(column, MOST_FOUND)):
            raise FlowError(f"pivot(): {column} has no values to make columns of. List them with values=[…].")
        aggregation = aggregation or (None if value_column else "count")
        cells = {"value_column": value_column, "aggregation": aggregation, "order_by": one_key(order_by)}
        return {"column": column, "values": values, **cells}

    def select(self, build: Build) -> Select:
        (source,) = build.inputs
        groups, column = named(build, source, self.group_by), build.column(source, self.column)
        measuring = Measuring(build, source, build.column(source, self.order_by) if self.order_by else None)
        measured = measuring.column(self.aggregation, self.value_column)
        wanted = [*(group.name for group in groups), *(shortened(value or "(empty)") for value in self.values)]
        names = distinct(wanted, ignore_case=True)[len(groups) :]
        cells = [
            Item.computed(measuring.sql(self.aggregation, measured, where=self._test(build, column, value)), name)
            for value, name in zip(self.values, names, strict=True)
        ]
        return select([*map(Item.of, groups), *cells], source.sql, rest=grouped(build.dialect, groups))

    @staticmethod
    def _test(build: Build, column: Column, value: Given) -> str:
        # In quotes, a number is read as the column's own type: bare, 0.1 would not equal a real's 0.1.
        is_bare = column.kind in NUMBERS and column.kind is not Kind.FLOAT and NUMBER.fullmatch(value)
        test = f"{quote(column.name)} = {value if is_bare else literal(value)}"
        if column.kind not in (None, Kind.TEXT) and not is_bare:
            build.probe(value, f"SELECT {test} FROM {build.inputs[0].sql}")
        return test

    def summary(self) -> str:
        if not self.column:
            return ""
        cells, groups = f"{self.aggregation} {self.value_column}".strip(), ", ".join(self.group_by)
        return " · ".join(filter(None, (f"{cells} for each {self.column}", groups and f"by {groups}")))
