"""A variable: a name that parameters hold as `{name}`, with a type, a default and a present value."""

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Self

import numpy as np

from cteflow_nb.errors import FlowError, listing, nearest
from cteflow_nb.sql.placeholders import NAME
from cteflow_nb.sql.values import TYPES, Value, spelled

_INFERRED: dict[str, Any] = {
    "text": str,
    "boolean": bool | np.bool_,
    "integer": numbers.Integral,
    "number": numbers.Real | Decimal,
    "timestamp": datetime | np.datetime64,
    "date": date,
}


@dataclass(frozen=True)
class Variable:
    name: str
    type: str
    default: Value
    value: Value
    """The present value, which queries use and no file holds."""
    choices: tuple[Value, ...] = ()
    min: float | None = None
    max: float | None = None
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Unknown keys of its entry under `x-cteflow`."""

    @classmethod
    def declared(
        cls,
        name: object,
        default: object,
        type: object = None,
        choices: Iterable[object] | None = None,
        min: object = None,
        max: object = None,
    ) -> Self:
        """Each value is one of Python's, or its text."""
        if not isinstance(name, str) or not NAME.fullmatch(name):
            raise FlowError(f"{name!r} cannot name a variable. Use letters, digits and _, and start with a letter.")
        try:
            if isinstance(choices, str | Mapping) or not isinstance(choices, Iterable | None):
                raise FlowError("choices must be a list of values.")
            listed = [] if choices is None else sorted(choices, key=str) if isinstance(choices, set) else list(choices)
            ends = [end for end in (min, max) if end is not None]
            kind = _inferred(default, [*listed, *ends]) if type is None else _known(type)
            if ends and (listed or kind not in ("integer", "number")):
                raise FlowError("min and max are for an integer or a number that has no choices.")
            limits: list[Any] = [None if end is None else _read(kind, end) for end in (min, max)]
            value, allowed = _read(kind, default), tuple(dict.fromkeys(_read(kind, choice) for choice in listed))
        except FlowError as error:
            raise FlowError(f"variable {name}: {error}") from None
        return cls(str(name), kind, value, value, allowed, *limits).holding(value)

    def holding(self, given: object) -> Self:
        """The variable with another present value."""
        try:
            value: Any = _read(self.type, given)
            if self.choices and value not in self.choices:
                known = [spelled(choice) for choice in self.choices]
                hint = nearest(value, known) if self.type == "text" else ""
                raise FlowError(f'"{spelled(value)}" is not one of its choices: {listing(known)}.{hint}')
            if self.min is not None and value < self.min:
                raise FlowError(f"{value} is below its min, {self.min}.")
            if self.max is not None and value > self.max:
                raise FlowError(f"{value} is above its max, {self.max}.")
        except FlowError as error:
            raise FlowError(f"variable {self.name}: {error}") from None
        return replace(self, value=value)

    def shown(self) -> dict[str, Any]:
        """As a form holds it: every value is text."""
        texts = {"default": spelled(self.default), "value": spelled(self.value)}
        return {"name": self.name, "type": self.type, **texts, "choices": [spelled(one) for one in self.choices]}


def _known(kind: object) -> str:
    if (found := str(kind).strip().lower()) not in TYPES:
        raise FlowError(f"{kind!r} is not a type.{nearest(found, TYPES)} The types are: {listing(TYPES)}.")
    return found


def _type_of(value: object) -> str:
    found = next((kind for kind, classes in _INFERRED.items() if isinstance(value, classes)), None)
    if found is None or isinstance(value, np.timedelta64):  # which counts as an integer
        what = "None" if value is None else f"a {type(value).__name__}"
        raise FlowError(f"a value is text, a number, true or false, a date or a time, and not {what}.")
    return "date" if isinstance(value, np.datetime64) and value.dtype == "datetime64[D]" else found


def _inferred(default: object, others: Iterable[object]) -> str:
    kind = _type_of(default)
    return "number" if kind == "integer" and "number" in map(_type_of, others) else kind


def _read(kind: str, given: Any) -> Value:
    return TYPES[kind](spelled(bool(given) if _type_of(given) == "boolean" else given))
