import math
from collections.abc import Iterator, Mapping, Sequence

from cteflow_nb.errors import FlowError
from cteflow_nb.sql import times
from cteflow_nb.sql.columns import MOMENTS, Column
from cteflow_nb.sql.conditions import NUMBER, value_of
from cteflow_nb.sql.lexer import indent
from cteflow_nb.sql.names import literal, quote
from cteflow_nb.steps.base import Build, Given, Input, Item, Params, Place, Select, Step, Upstream, listed, select, step
from cteflow_nb.steps.base.columns import named, spare
from cteflow_nb.steps.base.fields import Choice, ColumnName, Text
from cteflow_nb.steps.base.lists import ColumnNames, Conditions, Rows

ICON = "M12 3l8 3v6c0 4.5-3.5 7.5-8 9c-4.5-1.5-8-4.5-8-9V6zM8.5 12l2.5 2.5 4.5-5"


@step("check", title="Check", inputs=1, order=14, colour="#15803d", icon=ICON, folder="Rows")
class Check(Step):
    """Test the rows against rules. All pass through, and those that fail can be shown."""

    in_navixy = False

    not_null = ColumnNames("Not null")
    unique = ColumnNames("Unique", hint="No two rows have the same values in all of these.")
    ranges = Rows(
        "Ranges",
        "range",
        column=ColumnName("Column", required=True),
        min=Text("From", hint="Included"),
        max=Text("To", hint="Included"),
    )
    conditions = Conditions("Conditions", hint="A row fails where one is false. NULL fails only Not null.")
    keep = Choice("Rows to give", ("all", "failing"), default="all")

    @staticmethod
    def arguments(
        source: Upstream, /, *conditions: str, between: Mapping[str, Sequence[object]] | None = None
    ) -> Params:
        if not isinstance(between, Mapping | None):
            raise TypeError('takes between as a dict, as in between={"speed": (0, 200)}')
        ranges = []
        for column, ends in (between or {}).items():
            if not isinstance(ends, list | tuple) or len(ends) != 2:
                raise FlowError(f'check(): between gives each column its two ends, as in {{"{column}": (0, None)}}.')
            sides = zip(("min", "max"), ends, (-math.inf, math.inf), strict=True)
            bounds = {key: end for key, end, endless in sides if end is not None and str(end) != str(endless)}
            ranges.append({"column": column, **bounds})
        return {"conditions": listed(conditions), "ranges": ranges or None}

    def failures(self) -> Params:
        return {"keep": "failing"}

    def select(self, build: Build) -> Select:
        (source,) = build.inputs
        before = len(build.probes)
        rules = list(self._rules(build, source))
        if not self.summary():
            build.fault(Place(), "there are no rules, so nothing is checked.", "warning")
        if self.keep != "failing":
            build.probes[before:] = [probe._replace(advisory=True) for probe in build.probes[before:]]
            return select([source.star], source.sql)
        name = spare("failed_rules", (column.name for column in source.columns or ()))
        cases = [f"CASE WHEN {fails} THEN {literal(words)} END" for fails, words in rules] or ["''"]
        parts = indent(",\n".join(["'; '", *cases]))
        checked = select([source.star, Item.computed(f"concat_ws(\n{parts}\n)", name)], source.sql)
        everything = Item("*", checked.columns)
        return select([everything], f"(\n{indent(checked.sql)}\n) AS checked", where=[f"{quote(name)} <> ''"])

    def _rules(self, build: Build, source: Input) -> Iterator[tuple[str, str]]:
        """For each rule, the condition on which a row fails it, and the words for that."""
        for column in named(build, source, self.not_null):
            yield f"{quote(column.name)} IS NULL", f"{column.name} is null"
        if columns := named(build, source, self.unique):
            key = [column.name for column in columns]
            repeated = f"count(*) OVER (PARTITION BY {', '.join(map(quote, key))}) > 1"
            if all(column.kind for column in columns):
                build.probe(self.unique[0], f"SELECT {repeated} FROM {source.sql}")
            tests = [*(f"{quote(name)} IS NOT NULL" for name in key), repeated]
            yield " AND ".join(tests), f"{', '.join(key)} is not unique"
        for row in self.ranges:
            column = build.column(source, row["column"])
            if not row["min"] and not row["max"]:
                build.fault(row["min"].place, "a range needs at least one end.")
            for end, sign, word in ((row["min"], "<", "below"), (row["max"], ">", "above")):
                if end and row["column"] and (fails := self._beyond(build, column, sign, end)):
                    if column.kind:
                        build.probe(end, f"SELECT {fails} FROM {source.sql}")
                    yield fails, f"{column.name} is {word} {end}"
        for text in self.conditions:
            yield f"NOT {build.condition(text, source.sql)}", f"not {' '.join(text.split())}"

    @staticmethod
    def _beyond(build: Build, column: Column, sign: str, end: Given) -> str:
        name = build.dialect.by_code_point(quote(column.name), column.kind)
        try:
            if column.kind is None and NUMBER.fullmatch(end):
                return f"{name} {sign} {end}"
            if column.kind not in MOMENTS and (column.kind or not times.is_day(end)):
                return f"{name} {sign} {value_of(column, end)}"
            moment = times.Moment.read(end)
        except FlowError as error:
            build.fault(end.place, str(error))
            return ""
        if sign == ">" and moment.whole_day and (after := moment.next_day()):
            return f"{name} >= {after.sql(column, build.timezone)}"
        return f"{name} {sign} {moment.sql(column, build.timezone)}"

    def summary(self) -> str:
        parts = [
            self.not_null and f"{', '.join(self.not_null)} not null",
            self.unique and f"{', '.join(self.unique)} unique",
            *(" ≤ ".join(filter(None, (row["min"], row["column"], row["max"]))) for row in self.ranges),
            *self.conditions,
        ]
        rules = " · ".join(part for part in parts if isinstance(part, str))
        return f"rows that fail: {rules}" if rules and self.keep == "failing" else rules
