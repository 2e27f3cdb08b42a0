"""Parameters that hold a list: of single values, or of rows of them."""

from collections.abc import Mapping, Sequence
from typing import Any

from cteflow_nb.errors import nearest
from cteflow_nb.sql import conditions
from cteflow_nb.sql.columns import Column
from cteflow_nb.sql.fragments import split_list
from cteflow_nb.steps.base.build import Input
from cteflow_nb.steps.base.fields import ColumnName, Expression, Field, Rewrite, SelectItem, Text, as_text
from cteflow_nb.steps.base.places import Fault, Given, Place

Row = Mapping[str, Given]


class Many(Field[tuple[Given, ...]]):
    """A list. One value stands for a list of one; one string of names may hold several, with commas."""

    control = "list"

    def __init__(self, label: str, each: Text, *, required: bool = False, hint: str = "") -> None:
        super().__init__(label, required=required, hint=hint)
        self.each = each

    def items(self, stored: Any) -> list[Any]:
        if isinstance(stored, list | tuple):
            return list(stored)
        if isinstance(stored, str) and isinstance(self.each, ColumnName | SelectItem):
            return split_list(stored) if stored.strip() else []
        return [stored] if as_text(stored) else []

    def read(self, stored: object, place: Place, faults: list[Fault]) -> tuple[Given, ...]:
        if self.required and not any(as_text(item).strip() for item in self.items(stored)):
            faults.append(Fault(place, f"at least one {self.each.label.lower()} is required."))
        values = (
            self.each.read(item, Place(place.field, at, None, f"{self.each.label.lower()} {at + 1}"), faults)
            for at, item in enumerate(self.items(stored))
        )
        return tuple(filter(None, values))

    def shown(self, stored: object) -> list[str]:
        return [self.each.shown(item) for item in self.items(stored)]

    def rewritten(self, stored: Any, rewrite: Rewrite) -> Any:
        items = self.items(stored)
        changed = [self.each.rewritten(item, rewrite) for item in items]
        return stored if changed == items else changed

    def form(self) -> dict[str, Any]:
        return {**super().form(), "each": self.each.form()}


class ColumnNames(Many):
    control = "columns"

    def __init__(self, label: str, *, required: bool = False, hint: str = "", side: int | None = None) -> None:
        super().__init__(label, ColumnName("column", side=side), required=required, hint=hint)
        self.side = side


class Conditions(Many):
    control = "conditions"

    def __init__(self, label: str, *, hint: str = "") -> None:
        super().__init__(label, Expression("condition"), hint=hint)

    def built(self, inputs: Sequence[Input], answers: Mapping[str, str]) -> str:
        known = {column.name: column for source in inputs for column in source.columns or ()}
        column = known.get(answers["column"], Column(answers["column"]))
        return conditions.condition(column, answers["test"], answers["value"])

    def form(self) -> dict[str, Any]:
        tests = [{"name": name, "takesValue": "null" not in name} for name in conditions.TESTS]
        return {**super().form(), "tests": tests}


class Rows(Field[tuple[Row, ...]]):
    """A list of rows with the same fields. A row with nothing in it is left out."""

    control = "rows"

    def __init__(self, label: str, noun: str, *, required: bool = False, **parts: Text) -> None:
        super().__init__(label, required=required)
        self.noun, self.parts = noun, parts
        for name, part in parts.items():
            part.name = name

    def items(self, stored: Any) -> list[Any]:
        return list(stored) if isinstance(stored, list | tuple) else [stored] if stored else []

    def read(self, stored: object, place: Place, faults: list[Fault]) -> tuple[Row, ...]:
        rows, before = [], len(faults)
        for at, item in enumerate(self.items(stored)):
            here = Place(place.field, at, None, f"{self.noun} {at + 1}")
            if not isinstance(item, Mapping):
                faults.append(Fault(here, f"this must be a mapping with the keys {', '.join(self.parts)}."))
            elif any(as_text(value) for value in item.values()):
                faults += misspelled(item, self.parts, here)
                rows.append({name: self._part(name, item.get(name), here, faults) for name in self.parts})
        if self.required and not rows and len(faults) == before:
            faults.append(Fault(place, f"at least one {self.noun} is required."))
        return tuple(rows)

    def _part(self, name: str, stored: object, row: Place, faults: list[Fault]) -> Given:
        part = self.parts[name]
        words = row.words if part.label.lower() == self.noun else f"{part.label.lower()} of {row.words}"
        return part.read(stored, row._replace(part=name, words=words), faults)

    def shown(self, stored: object) -> list[dict[str, Any]]:
        rows = [item if isinstance(item, Mapping) else {} for item in self.items(stored)]
        return [{**row, **{name: part.shown(row.get(name)) for name, part in self.parts.items()}} for row in rows]

    def stored(self, shown: Any) -> Any:
        return [{name: value for name, value in row.items() if value != ""} for row in shown] or None

    def rewritten(self, stored: Any, rewrite: Rewrite) -> Any:
        def row(item: Mapping[str, Any]) -> dict[str, Any]:
            return {k: self.parts[k].rewritten(v, rewrite) if k in self.parts else v for k, v in item.items()}

        items = self.items(stored)
        changed = [row(item) if isinstance(item, Mapping) else item for item in items]
        return stored if changed == items else changed

    def form(self) -> dict[str, Any]:
        return {**super().form(), "noun": self.noun, "parts": [part.form() for part in self.parts.values()]}


def misspelled(stored: Mapping[str, Any], known: Mapping[str, object], place: Place) -> list[Fault]:
    """A warning for each unknown key that looks like an unset one: a misspelled filter would filter nothing."""
    unset = [name for name in known if name not in stored]
    return [
        Fault(place, f'"{key}" is not a parameter, and has no effect.{hint}', "warning")
        for key in stored
        if key not in known and (hint := nearest(str(key), unset))
    ]
