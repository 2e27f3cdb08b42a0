from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from cteflow_nb.sql import spans, times
from cteflow_nb.sql.columns import Column, Columns, Kind
from cteflow_nb.sql.dialects import Dialect
from cteflow_nb.sql.names import distinct, quote, shortened
from cteflow_nb.steps.base import Build, Item, Params, Select, Step, Upstream, select, staged, step
from cteflow_nb.steps.base.columns import beside, clash, every, key_pairs, named, spare
from cteflow_nb.steps.base.fields import Choice, ColumnName, Interval, TimeColumn
from cteflow_nb.steps.base.lists import ColumnNames, Rows
from cteflow_nb.steps.base.ordering import Key, order, order_by, settled

ICON = "M3 6h18M3 18h18M16 3.5v5M7 15.5v5M14 10l-5 4M9 11v3h3"
WAYS = {"backward": ("before",), "forward": ("after",), "nearest": ("before", "after")}


class Tolerance(Interval):
    def clean(self, text: str) -> str:
        spans.Span.read(text).elapsed()
        return super().clean(text)


@step("asof_join", title="As-of join", inputs=2, order=24, colour="#1d4ed8", icon=ICON, folder="Columns")
class AsofJoin(Step):
    """Give each left row the columns of the right row that is closest before it, or after it, in time."""

    in_navixy = False
    needs_columns = True
    input_names = ("Left", "Right")

    keys = Rows(
        "Matching keys",
        "key",
        left=ColumnName("Left", required=True, side=0),
        right=ColumnName("Right", required=True, side=1),
    )
    left_time = TimeColumn("Left time", side=0)
    right_time = TimeColumn("Right time", side=1)
    direction = Choice("Direction", tuple(WAYS), default="backward")
    tolerance = Tolerance("Tolerance", ("30sec", "5min", "1hour", "1day"), hint="Empty matches at any distance.")
    columns = ColumnNames("Right columns", hint="With none chosen, all but the keys.", side=1)

    @staticmethod
    def arguments(
        left: Upstream,
        right: Upstream,
        /,
        on: str | tuple[str, str] | None = None,
        by: str | Sequence[str | tuple[str, str]] | Mapping[str, str] | None = None,
        *,
        tolerance: str | timedelta | None = None,
    ) -> Params:
        if not hasattr(right, "cte"):
            raise TypeError("takes two nodes")
        ours, theirs = (None, None) if on is None else key_pairs([on], "asof_join(): on")[0]
        pairs = key_pairs(() if by is None else by, "asof_join(): each key of by")
        keys = [{"left": one, "right": other} for one, other in pairs]
        return {"keys": keys or None, "left_time": ours, "right_time": theirs, "tolerance": spans.written(tolerance)}

    def select(self, build: Build) -> Select:
        """Both sides are sorted into one timeline, along which the right side's values are carried.

        A join would leave the planner free to compare every pair of rows.
        """
        left, right = build.inputs
        ours, theirs = every(build, left), every(build, right)
        pairs = [(build.column(left, row["left"]), build.column(right, row["right"])) for row in self.keys]
        for row, pair in zip(self.keys, pairs, strict=True):
            if clash(pair):
                types = " and ".join(f"{column.name} is of type {column.type}" for column in pair)
                build.fault(row["right"].place, f"{types}. Convert one in an Arithmetic node first.")
        moments = build.time_column(left, self.left_time), build.time_column(right, self.right_time)
        wanted = named(build, right, (name for name in self.columns if name != "*"))
        if not self.columns or "*" in self.columns:
            wanted += [column for column in theirs if column not in (*wanted, *(key for _, key in pairs))]
        if left.columns is None or right.columns is None:
            return Select("", None)

        # Columns that are not wanted settle ties too, so that which row matches does not depend on those that are.
        ties = [key.column for key in settled([], theirs) if key.column not in (moments[1], *(k for _, k in pairs))]
        read = list(dict.fromkeys([*wanted, *ties]))
        names = distinct((column.name for column in (*ours, *read)), ignore_case=True)
        alias = {column: replace(column, name=name) for column, name in zip(read, names[len(ours) :], strict=True)}
        line = _Timeline(
            build.dialect,
            ours,
            keys=[Column(spare(f"_key_{at}", names), kind=key.kind) for at, (key, _) in enumerate(pairs, 1)],
            brought=[alias[column] for column in wanted],
            ties=[alias[column] for column in ties],
            taken=names,
        )
        days = all(column.kind is Kind.DATE for column in moments)
        when = [(times.timeline if days else times.instant)(column, build.timezone) for column in moments]
        heads = [
            [Item.computed(beside(pair[side], pair), key.name) for pair, key in zip(pairs, line.keys, strict=True)]
            + [Item.computed(when[side], line.time), Item.computed(when[1] if side else "NULL", line.found)]
            for side in (0, 1)
        ]
        lefts = [*heads[0], *map(Item.of, ours), *(Item.computed("NULL", new.name) for new in alias.values())]
        rights = [*heads[1], *(Item("NULL", None) for _ in ours), *map(Item.of, read)]
        present = [f"{quote(column.name)} IS NOT NULL" for column in (*(key for _, key in pairs), moments[1])]
        both = f"{select(lefts, left.sql).sql}\nUNION ALL\n{select(rights, right.sql, where=present).sql}"
        reach = spans.Span.read(self.tolerance).elapsed().sql if self.tolerance else ""
        return line.matched(both, WAYS.get(self.direction, WAYS["backward"]), reach)

    def summary(self) -> str:
        keys = ", ".join(row["left"] for row in self.keys)
        within = self.tolerance and f" within {self.tolerance}"
        return " · ".join(filter(None, (f"{self.direction}{within} on {self.left_time}", keys and f"by {keys}")))


@dataclass
class _Timeline:
    """The columns of the rows of both sides. `found` is the time of a right row, and NULL in a left one."""

    dialect: Dialect
    ours: Columns
    keys: list[Column]
    brought: list[Column]
    ties: list[Column]
    taken: list[str]

    def __post_init__(self) -> None:
        self.time, self.found = self._new("_time"), self._new("_right_time")

    def _new(self, name: str) -> str:
        self.taken = [*self.taken, spare(name, self.taken)]
        return self.taken[-1]

    def matched(self, both: str, ways: Sequence[str], reach: str) -> Select:
        keys = order(self.dialect, map(Key, self.keys))
        runs, carried, windows = [Item("*", None)], [Item("*", None)], []
        held: dict[tuple[str, str], str] = {}
        for way in ways:
            run = self._new(f"_run_{way}")
            runs.append(Item.computed(f"count({self.found}) OVER ({self._sweep(keys, way)})", run))
            windows.append(f"match_{way} AS (PARTITION BY {', '.join([*keys, run])} ORDER BY {self.found})")
            for name in (self.found, *(column.name for column in self.brought)):
                held[name, way] = self._new(shortened(name, f"_{way}"))
                carried.append(Item.computed(f"first_value({quote(name)}) OVER match_{way}", held[name, way]))
        tests = self._tests({way: held[self.found, way] for way in ways}, reach)
        items = list(map(Item.of, self.ours))
        for column in self.brought:
            arms = " ".join(f"WHEN {test} THEN {quote(held[column.name, way])}" for way, test in tests.items())
            items.append(Item.computed(f"CASE {arms} END" if arms else quote(held[column.name, ways[0]]), column.name))
        ordered = order_by(self.dialect, settled([*map(Key, self.keys), Key(Column(self.time))], self.ours))
        stages = {
            "timeline": both,
            "runs": select(runs, "timeline").sql,
            "carried": select(carried, "runs", rest=["WINDOW " + ",\n  ".join(windows)]).sql,
        }
        return staged(stages, select(items, "carried", where=[f"{self.found} IS NULL"], rest=[ordered]))

    def _sweep(self, keys: Sequence[str], way: str) -> str:
        """The window in which each right row starts a run, of itself and the left rows that it matches."""
        turn = " DESC NULLS FIRST" if way == "after" else ""
        ties = [tie + turn for tie in order(self.dialect, map(Key, self.ties))]
        sequence = ", ".join([self.time + (turn or " NULLS FIRST"), self.found, *ties])
        partition = f"PARTITION BY {', '.join(keys)} " if keys else ""
        return f"{partition}ORDER BY {sequence} ROWS UNBOUNDED PRECEDING"

    def _tests(self, found: Mapping[str, str], reach: str) -> dict[str, str]:
        """For each way, the condition on which its match is taken, if that of no earlier way is."""
        tests: dict[str, list[str]] = {way: [] for way in found}
        for way, sign in (("before", ">= {} -"), ("after", "<= {} +")):
            if reach and way in found:
                tests[way].append(f"{found[way]} {sign.format(self.time)} {reach}")
        if len(found) == 2:
            back, ahead = (
                self.dialect.between(*ends) for ends in ((found["before"], self.time), (self.time, found["after"]))
            )
            tests["before"].append(f"({found['after']} IS NULL OR {back} <= {ahead})")
        return {way: " AND ".join(each) or "true" for way, each in tests.items()} if any(tests.values()) else {}
