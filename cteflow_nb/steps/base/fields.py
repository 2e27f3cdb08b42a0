"""Parameters of one value. Each reads what is stored, however a person typed it, and describes its form control."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar, overload

from cteflow_nb.errors import FlowError, nearest
from cteflow_nb.sql import conditions, times
from cteflow_nb.sql.names import MAX_NAME_BYTES
from cteflow_nb.sql.spans import Span
from cteflow_nb.steps.base.build import Input
from cteflow_nb.steps.base.places import Fault, Given, Place

T = TypeVar("T", covariant=True)
Rewrite = Callable[[str, bool], str]  # some SQL, and whether it is a whole query


def as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def _squeezed(text: str) -> str:
    return re.sub(r"[\s_]", "", text.lower())


class Field(ABC, Generic[T]):
    control: ClassVar[str]
    name = ""

    def __init__(self, label: str, *, required: bool = False, hint: str = "") -> None:
        self.label, self.required, self.hint = label, required, hint

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, step: None, owner: type) -> Self: ...
    @overload
    def __get__(self, step: object, owner: type) -> T: ...
    def __get__(self, step: object, owner: type) -> Self | T:
        return self  # a step holds the values that it read under the same names

    @abstractmethod
    def read(self, stored: object, place: Place, faults: list[Fault]) -> T: ...

    @abstractmethod
    def shown(self, stored: object) -> Any:
        """The value as the form control holds it."""

    def stored(self, shown: Any) -> Any:
        """What to store for the form control's value; None to unset the parameter."""
        return shown or None

    def built(self, inputs: Sequence[Input], answers: Mapping[str, str]) -> str:
        """The SQL for what was picked in the control's builder."""
        raise FlowError(f"{self.label} has no builder.")

    def rewritten(self, stored: Any, rewrite: Rewrite) -> Any:
        """The stored value, with any SQL in it rewritten."""
        return stored

    def form(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("name", "control", "label", "required", "hint")}


class Text(Field[Given]):
    control = "text"

    def __init__(self, label: str, *, required: bool = False, default: str | float = "", hint: str = "") -> None:
        super().__init__(label, required=required, hint=hint)
        self.default = as_text(default)

    def clean(self, text: str) -> str:
        """The text in its one right spelling, or a FlowError."""
        return text

    def read(self, stored: object, place: Place, faults: list[Fault]) -> Given:
        try:
            if isinstance(stored, list | tuple | Mapping):
                raise FlowError("this must be one value, not a list or a mapping. In YAML, put quotes around it.")
            text = as_text(stored) if as_text(stored).strip() else self.default
            if self.required and not text:
                raise FlowError("this is required.")
            if "\0" in text:
                raise FlowError("this holds a NUL character, which SQL cannot.")
            return Given(text and self.clean(text), place)
        except FlowError as error:
            faults.append(Fault(place, str(error)))
            return Given("", place)

    def shown(self, stored: object) -> str:
        return as_text(stored)

    def form(self) -> dict[str, Any]:
        return {**super().form(), "default": self.default}


class NewName(Text):
    """The name of a column or table that the node makes."""

    def clean(self, text: str) -> str:
        if len(text.encode()) > MAX_NAME_BYTES:
            raise FlowError(f"a name can be {MAX_NAME_BYTES} bytes long at most. Shorten it.")
        return text


class ColumnName(Text):
    """A column of the node's input, or of its table. `side` is the one input that has it, counted from 0."""

    control = "column"

    def __init__(
        self, label: str, *, required: bool = False, default: str = "", hint: str = "", side: int | None = None
    ) -> None:
        super().__init__(label, required=required, default=default, hint=hint)
        self.side = side

    def form(self) -> dict[str, Any]:
        return {**super().form(), "side": self.side}


class TimeColumn(ColumnName):
    control = "time-column"

    def __init__(self, label: str = "Time column", *, hint: str = "", side: int | None = None) -> None:
        super().__init__(label, default="device_time", hint=hint, side=side)


class SchemaName(Text):
    control = "schema"


class TableName(Text):
    """A table of one of the connection's three schemas, or of the schema in the node's `schema` parameter."""

    control = "table"

    def __init__(self, of: Literal["telematics", "business"] | None = None) -> None:
        super().__init__("Table", required=True)
        self.of = of

    def form(self) -> dict[str, Any]:
        return {**super().form(), "of": self.of}


class Choice(Text):
    control = "choice"

    def __init__(
        self,
        label: str,
        options: Sequence[str],
        *,
        default: str = "",
        hint: str = "",
        spellings: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(label, required=default == "", default=default, hint=hint)
        self.options = list(map(as_text, options))
        self.spellings = {_squeezed(option): option for option in self.options} | dict(spellings or {})

    def _option(self, text: str) -> str | None:
        return text if text in self.options else self.spellings.get(_squeezed(text))

    def clean(self, text: str) -> str:
        if option := self._option(text):
            return option
        raise FlowError(f'"{text}" is not one of {", ".join(self.options)}.{nearest(text, self.options)}')

    def shown(self, stored: object) -> str:
        return self._option(as_text(stored)) or as_text(stored)

    def form(self) -> dict[str, Any]:
        return {**super().form(), "options": list(self.options)}


class Minutes(Text):
    control = "number"

    def stored(self, shown: Any) -> Any:
        return int(shown) if re.fullmatch(r"[1-9][0-9]{0,8}", shown) else shown or None

    def clean(self, text: str) -> str:
        if found := re.fullmatch(r"0*([1-9][0-9]{0,8})(\.0)?\s*(min|mins|minutes?)?", text.strip().lower()):
            return found[1]
        raise FlowError(f'"{text}" is not a whole number of minutes above 0. Leave it empty for no limit.')


class Number(Text):
    """Its text can stand in SQL as it is: a negative number is in brackets."""

    control = "number"

    def clean(self, text: str) -> str:
        if not conditions.NUMBER.fullmatch(text := text.strip()):
            raise FlowError(f'"{text}" is not a number. Write it as 1234.5.')
        return f"({text})" if text.startswith("-") else text.removeprefix("+")


class Count(Text):
    control = "number"

    def stored(self, shown: Any) -> Any:
        return int(shown) if re.fullmatch(r"[1-9][0-9]{0,14}", shown) else shown or None

    def clean(self, text: str) -> str:
        if found := re.fullmatch(r"0*([0-9]{1,15})(\.0)?", text.strip()):
            return found[1]
        raise FlowError(f'"{text}" is not a whole number from 0 up.')


class Interval(Text):
    """A length of time, such as 15min. Any may be typed, and `options` are offered."""

    control = "suggest"

    def __init__(self, label: str, options: Sequence[str], *, required: bool = False, hint: str = "") -> None:
        super().__init__(label, required=required, hint=hint)
        self.options = options

    def clean(self, text: str) -> str:
        return str(Span.read(text))

    def form(self) -> dict[str, Any]:
        return {**super().form(), "options": list(self.options)}


class Moment(Text):
    control = "moment"

    def clean(self, text: str) -> str:
        times.Moment.read(text)
        return text


class Zone(Text):
    control = "zone"

    def clean(self, text: str) -> str:
        return times.zone(text)


class Expression(Text):
    control = "expression"

    def rewritten(self, stored: Any, rewrite: Rewrite) -> Any:
        return rewrite(stored, self.control == "query") if isinstance(stored, str) else stored


class Query(Expression):
    control = "query"


class SelectItem(Expression):
    """A column of either input, `input.*`, or an expression."""

    control = "select-item"
