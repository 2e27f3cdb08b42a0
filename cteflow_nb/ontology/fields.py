"""The fields of one mapping of an ontology file. A fault is noted with its line, and the reading goes on."""

from collections.abc import Iterator, Sequence
from typing import Any

from cteflow_nb.errors import Problem, Severity, listing, nearest
from cteflow_nb.formats.yaml_text import Record
from cteflow_nb.ontology.model import Spot


def as_text(value: object) -> str | None:
    """A scalar as it was typed; None for a list or a mapping."""
    if isinstance(value, list | dict):
        return None
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value).strip()


class Fields:
    def __init__(self, record: Record, problems: list[Problem], title: str = "") -> None:
        self.problems = problems
        self._values = {key.strip().lower(): value for key, value in record.items()}
        lines = {key.strip().lower(): line for key, line in record.lines.items()}
        self.spot = Spot("", title, record.line, lines)
        self._repeats = [key for key in self._values if sum(key == other.strip().lower() for other in record) > 1]

    def named(self, name: str, title: str) -> None:
        self.spot = Spot(name, title, self.spot.line, self.spot.lines)

    def fault(self, key: str | None, message: str, severity: Severity = "error") -> None:
        self.problems.append(self.spot.problem(key, message, severity))

    def only(self, known: Sequence[str], ignored: Sequence[str] = ()) -> None:
        """A key that is nearly a known one is an error, as to ignore it would give other entities."""
        for key in self._repeats:
            self.fault(key, "this key is given twice, in two letter cases. Keep one.")
        for key in self._values:
            if key not in (*known, *ignored) and not key.startswith("x-"):
                if hint := nearest(key, known, cutoff=0.8):
                    self.fault(key, f"there is no such key.{hint}")
                else:
                    self.fault(key, f"this key is not known, so it is ignored. There are: {listing(known)}.", "warning")

    def raw(self, key: str) -> Any:
        return self._values.get(key)

    def has(self, key: str) -> bool:
        return self.raw(key) not in (None, "", [])

    def _name(self, key: str, value: object) -> str:
        text = as_text(value)
        if text is None:
            self.fault(key, f"this must be a name, not a {'list' if isinstance(value, list) else 'mapping'}.")
        elif "\0" in text:
            self.fault(key, "this holds a NUL, which no name or value can. Remove it.")
            return ""
        return text or ""

    def text(self, key: str, needed: str = "") -> str:
        """`needed` says what the key is for, if it must be there."""
        if needed and as_text(self.raw(key)) == "":
            self.fault(key, f"this is missing. It is {needed}.")
        return self._name(key, self.raw(key))

    def names(self, key: str, needed: str = "") -> list[str]:
        value = self.raw(key)
        if needed and not self.has(key):
            self.fault(key, f"this is missing. It lists {needed}.")
        return [name for item in (value if isinstance(value, list) else [value]) if (name := self._name(key, item))]

    def pairs(self, key: str, example: str) -> dict[str, str]:
        value = self.raw(key)
        if not isinstance(value, dict):
            if self.has(key):
                self.fault(key, f"this must be a mapping, such as {example}.")
            return {}
        for name in value:
            if as_text(value[name]) == "":
                self.fault(key, f'"{name}" has no value. Write it as in {example}.')
        return {name.strip(): text for name, item in value.items() if (text := self._name(key, item))}

    def inner(self, key: str, title: str, example: str) -> "Fields | None":
        if isinstance(value := self.raw(key), Record):
            fields = Fields(value, self.problems)
            fields.named(self.spot.name, title)
            return fields
        self.fault(key, f"this {'must be' if self.has(key) else 'is missing. It is'} a mapping, such as {example}.")
        return None

    def entries(self, key: str, noun: str) -> Iterator["Fields"]:
        value = self.raw(key)
        for at, item in enumerate(value if isinstance(value, list) else [] if value is None else [value], 1):
            if isinstance(item, Record):
                yield Fields(item, self.problems, f"{noun} {at}")
            elif item is not None:
                self.fault(key, f"{noun} {at} must be a mapping of its fields.")
