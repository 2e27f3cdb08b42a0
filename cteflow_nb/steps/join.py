import re
from collections.abc import Mapping, Sequence

from cteflow_nb.errors import FlowError, listing, nearest
from cteflow_nb.sql.columns import Column
from cteflow_nb.sql.fragments import bracketed
from cteflow_nb.sql.lexer import tokens
from cteflow_nb.sql.names import RESERVED, distinct, matches, quote
from cteflow_nb.steps.base import Build, Given, Input, Item, Params, Place, Select, Step, Upstream, select, step
from cteflow_nb.steps.base.columns import key_pairs
from cteflow_nb.steps.base.fields import Choice, Expression, SelectItem
from cteflow_nb.steps.base.lists import Many

TYPES = ("INNER", "LEFT", "RIGHT", "FULL")
SPELLINGS = {f"{name.lower()}{rest}": name for name in TYPES for rest in ("join", "outer", "outerjoin")}
ICON = "M9 6a6 6 0 1 0 0 12a6 6 0 1 0 0-12M15 6a6 6 0 1 0 0 12a6 6 0 1 0 0-12"
_NAME = r'\w+|"(?:[^"]|"")+"'
_QUALIFIED = re.compile(rf"({_NAME})\.(.+)", re.DOTALL)
_CONDITION = re.compile(r"[=<>(~]|&&|\s(between|i?like|similar|is)\s|^\s*true\s*$", re.IGNORECASE)


class JoinCondition(Expression):
    control = "join-condition"

    def built(self, inputs: Sequence[Input], answers: Mapping[str, str]) -> str:
        left, right = inputs
        match = f"{quote(left.name, answers['left'])} = {quote(right.name, answers['right'])}"
        before = answers["before"].strip()
        if any(token.name == "or" or token.kind == "comment" for token in tokens(before)):
            before = bracketed(before)
        return f"{before}\nAND {match}" if before else match


@step("sql", title="Join", method="join", inputs=2, order=4, colour="#8458d8", icon=ICON)
class Join(Step):
    """Join two inputs. The first is the left side."""

    input_names = ("Left", "Right")

    join_type = Choice("Join type", TYPES, default="INNER", spellings=SPELLINGS | {"outer": "FULL"})
    join_condition = JoinCondition("Join condition", required=True)
    select_columns = Many("Columns", SelectItem("column"), hint="With none, all columns of both sides are kept.")

    @staticmethod
    def arguments(
        left: Upstream,
        right: Upstream,
        /,
        on: str | Sequence[str | tuple[str, str]] | Mapping[str, str] | None = None,
        how: str = "inner",
        columns: Sequence[str] | None = None,
    ) -> Params:
        if on is None or (isinstance(on, str) and _CONDITION.search(on)):
            condition = on
        else:
            condition = " AND ".join(
                f"{quote(left.cte, left._column_named(ours))} = {quote(right.cte, right._column_named(theirs))}"
                for ours, theirs in key_pairs(on, "join(): each key of on")
            )
        return {"join_type": str(how).upper(), "join_condition": condition, "select_columns": columns}

    def select(self, build: Build) -> Select:
        left, right = build.inputs
        both = f"{left.sql} CROSS JOIN {right.sql}"
        condition = build.condition(self.join_condition, both)
        wanted = self.select_columns or [Given("*", Place("select_columns"))]
        picks = [pick for text in wanted for pick in self._picks(build, text, both)]
        return select(_items(picks), f"{left.sql}\n{self.join_type} JOIN {right.sql} ON {condition}")

    def _picks(self, build: Build, text: Given, both: str) -> list[tuple[Input | None, Item]]:
        """What an entry selects. It is read as a name where it can be one, and else as SQL."""
        sides, name = _sides(build, text.strip())
        if name == "*":
            return [(side, Item(f"{side.sql}.*", side.columns)) for side in sides]
        holders = [side for side in sides if matches(name, (column.name for column in side.columns or ()))]
        exact = [side for side in holders if any(column.name == name for column in side.columns or ())]
        holders = exact or holders
        if len(holders) > 1:
            choices = " or ".join(quote(side.name, name) for side in holders)
            build.fault(text.place, f'both inputs have "{name}". Write {choices}.')
        if holders:
            return [(holders[0], Item.of(build.column(holders[0], Given(name, text.place)), table=holders[0].name))]
        if not re.fullmatch(r"\w+", name) or (len(sides) > 1 and (name.lower() in RESERVED or name.isdigit())):
            return [(None, Item(build.select_item(text, both), None))]
        if all(side.columns is not None for side in sides):
            known = [column.name for side in sides for column in side.columns or ()]
            has = "input has" if len(sides) == 1 else "inputs have"
            build.fault(text.place, f'there is no column "{name}".{nearest(name, known)}\nThe {has}: {listing(known)}.')
        side = sides[0] if len(sides) == 1 else None
        return [(side, Item.of(Column(name), table=side.name if side else None))]

    def summary(self) -> str:
        keys = re.sub(r"\w+\.(\w+)\s*=\s*\w+\.\1\b", r"\1", self.join_condition)
        return f"{self.join_type.lower()} on {keys}" if keys else ""


def _sides(build: Build, text: str) -> tuple[Sequence[Input], str]:
    """The inputs that an entry may take its column from, and the entry without its input's name."""
    if found := _QUALIFIED.fullmatch(text):
        try:
            cte = build.cte_named(found[1].strip('"'))
        except FlowError:
            cte = None  # reported when the entry is read as SQL
        if sides := [side for side in build.inputs if side.name == cte]:
            return sides, found[2]
    return build.inputs, text


def _items(picks: Sequence[tuple[Input | None, Item]]) -> list[Item]:
    """The select list, with a number after each repeated name. A star is spelled out only if it holds one."""
    names = iter(distinct(column.name for _, item in picks for column in item.columns or ()))
    items = []
    for side, item in picks:
        renamed = [(column, next(names)) for column in item.columns or ()]
        if all(column.name == name for column, name in renamed):
            items.append(item)
        else:
            items += [Item.of(column, table=side.name if side else None, alias=name) for column, name in renamed]
    return items
