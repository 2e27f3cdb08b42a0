from collections.abc import Sequence
from datetime import timedelta

from cteflow_nb.errors import FlowError
from cteflow_nb.sql import spans, times
from cteflow_nb.sql.columns import MOMENTS, Column
from cteflow_nb.sql.names import quote, shortened
from cteflow_nb.steps.base import Build, Given, Item, Params, Select, Step, Upstream, select, step
from cteflow_nb.steps.base.columns import claim, named
from cteflow_nb.steps.base.fields import Choice, ColumnName, Count, Interval, NewName
from cteflow_nb.steps.base.lists import ColumnNames, Row, Rows
from cteflow_nb.steps.base.measures import SPELLINGS, Measuring
from cteflow_nb.steps.base.ordering import Key, SortKeys, described, key_rows, order, settled, sort_keys

RANKS = ("row_number", "rank", "dense_rank", "percent_rank", "cume_dist")
METHODS = ("avg", "sum", "min", "max", "count", "stddev")
FRAMES = ("rolling", "running")
FUNCTIONS = ("lag", "lead", *(f"{frame}_{method}" for frame in FRAMES for method in METHODS), *RANKS)
OTHER_NAMES = {
    frame + typed: f"{frame}_{meant}" for frame in FRAMES for typed, meant in SPELLINGS.items() if meant in METHODS
}
ICON = "M2 17l4-5 4 3 4-7 4 4 4-3M8 3h8v18H8z"


class Size(Interval):
    """A number of rows, or a length of time."""

    def clean(self, text: str) -> str:
        if any(character.isalpha() for character in text):
            spans.Span.read(text).elapsed()
            return super().clean(text)
        if not 0 < int(rows := Count(self.label).clean(text)) < 2**31:
            raise FlowError("a number of rows is from 1 to 2,147,483,647.")
        return rows


@step("window", title="Window", inputs=1, order=21, colour="#b45309", icon=ICON, folder="Columns")
class Window(Step):
    """Add columns from each row's neighbours: the previous value, a rolling average, a running total or a rank."""

    in_navixy = False

    calculations = Rows(
        "Calculations",
        "calculation",
        required=True,
        function=Choice("Function", FUNCTIONS, spellings=OTHER_NAMES),
        column=ColumnName("Column"),
        size=Size("Size", ("1", "3", "10", "5min", "1hour", "7day"), hint="Rows, or a time"),
        alias=NewName("Alias", hint="column_function"),
    )
    order_by = SortKeys("Order by", required=True)
    group_by = ColumnNames("For each", hint="With none, all rows are one series.")

    @staticmethod
    def arguments(
        source: Upstream,
        /,
        order_by: str | Sequence[str] | None = None,
        *,
        descending: bool | Sequence[bool] = False,
        **columns: str | tuple[str, str] | tuple[str, str, int | str | timedelta],
    ) -> Params:
        rows = []
        for alias, given in columns.items():
            parts = ("*", given) if isinstance(given, str) else given
            if not isinstance(parts, list | tuple) or len(parts) not in (2, 3):
                example = f'{alias}=("speed", "lag"), {alias}=("speed", "rolling_avg", 5) or {alias}="rank"'
                raise TypeError(f"takes each new column as {example}")
            row = dict(zip(("column", "function", "size"), map(spans.written, parts), strict=False))
            rows.append({key: value for key, value in row.items() if value != "*"} | {"alias": alias})
        return {"calculations": rows or None, "order_by": key_rows(order_by, descending)}

    def select(self, build: Build) -> Select:
        (source,) = build.inputs
        groups, keys = named(build, source, self.group_by), sort_keys(build, source, self.order_by)
        within = settled([*map(Key, groups), *keys], source.columns)[len(groups) :] or keys
        orders = {"in_order": order(build.dialect, within), "with_ties": order(build.dialect, keys)}
        if keys:
            elapsed = times.timeline(keys[0].column, build.timezone)
            orders["in_time"] = [elapsed + (" DESC NULLS LAST" if keys[0].descending else "")]
        taken = {column.name for column in source.columns or ()}
        items, used = [source.star], []
        for row in self.calculations:
            sql, window, column = self._calculation(build, row, keys[0].column if keys else Column(""))
            name = row["alias"] or (shortened(column.name, f"_{row['function']}") if column else row["function"])
            items.append(Item.computed(sql, claim(build, str(name), row["alias"].place, taken)))
            used.append(window)
        series = order(build.dialect, map(Key, groups))
        partition = f"PARTITION BY {', '.join(series)} " if series else ""
        specs = {name: f"({partition}ORDER BY {', '.join(entries)})" for name, entries in orders.items()}
        windows = [f"{name} AS {spec}" for name, spec in specs.items() if name in used]
        # Rows that are equal in every column come in the order in which the window took them.
        # DuckDB knows no window by name in ORDER BY.
        ordered = "ORDER BY " + ", ".join([*series, f"row_number() OVER {specs['in_order']}"])
        return select(items, source.sql, rest=["WINDOW " + ",\n  ".join(windows), ordered])

    @staticmethod
    def _calculation(build: Build, row: Row, time: Column) -> tuple[str, str, Column | None]:
        """The SQL, the window that it names, and the column that it reads."""
        (source,) = build.inputs
        function, given, size = row["function"], row["column"], row["size"]
        frame, _, method = function.partition("_")
        if size and (function in RANKS or frame == "running"):
            build.fault(size.place, f"{function} takes no size. Leave it empty.")
        if function in RANKS or not function:
            if given and function:
                build.fault(given.place, f"{function} goes by the order, and takes no column. Leave it empty.")
            window = "in_order" if function == "row_number" else "with_ties"
            return f"{function}() OVER {window}", window, None
        if function in ("lag", "lead"):
            if not given:
                build.fault(given.place, f"this is required for {function}.")
            if size and not size.isdigit():
                build.fault(size.place, f"{function} goes by a number of rows. For a time, use an As-of join.")
            column = build.column(source, given)
            return f"{function}({quote(column.name)}{size and f', {size}'}) OVER in_order", "in_order", column
        measuring = Measuring(build, source)
        measured = measuring.column(Given(method, function.place), given)
        if frame == "rolling" and not size and size.place not in {fault.place for fault in build.faults}:
            build.fault(size.place, "this is required: a number of rows, such as 5, or a time, such as 15min.")
        if frame == "running" or not size or size.isdigit():
            back = int(size) - 1 if size.isdigit() else "UNBOUNDED"
            return measuring.sql(method, measured, over=f"(in_order ROWS {back} PRECEDING)"), "in_order", measured
        if time.kind not in (None, *MOMENTS):
            build.fault(size.place, f"a time needs a date or timestamp as the first sort key, and {time.name} is not.")
        # A row that is exactly one size back belongs to the window before.
        reach = f"{spans.Span.read(size).elapsed().sql} - INTERVAL '1 microsecond'"
        sql = measuring.sql(method, measured, over=f"(in_time RANGE {reach} PRECEDING)")
        return f"CASE WHEN {quote(time.name)} IS NOT NULL THEN {sql} END", "in_time", measured

    def summary(self) -> str:
        made = (" ".join(filter(None, (row["function"], row["column"], row["size"]))) for row in self.calculations)
        keys, groups = described(self.order_by), ", ".join(self.group_by)
        return " · ".join(filter(None, (", ".join(made), keys and f"by {keys}", groups and f"for each {groups}")))
