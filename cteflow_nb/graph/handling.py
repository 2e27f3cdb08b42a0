"""What a document says of running it step by step. One query knows nothing of this."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from itertools import islice
from os import PathLike
from typing import Any, Literal, NamedTuple

from cteflow_nb.errors import FlowError, check_characters, listing, nearest
from cteflow_nb.steps.base.variables import Variable

MOST_PASSES = 1_000
MOST_RETRIES = 100
TESTS = {
    "variable": ("=", "!=", "<", "<=", ">", ">="),
    "table": ("exists", "missing", "has rows", "empty"),
    "file": ("exists", "missing"),
    "time": ("after", "before", "weekday"),
}
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_SPELLINGS = {"==": "=", "<>": "!="}
_LOOP_KEYS = ("variables", "table", "schema", "columns", "where", "combine")


@dataclass(frozen=True)
class Condition:
    """Every part is text as it was typed, and may hold `{variables}`. One that makes no sense fails the run."""

    on: str
    """A key of `TESTS`."""
    test: str
    name: str = ""
    """Of the variable, the table or the file."""
    value: str = ""
    """What a variable is compared with. For the time: "06:30", "2027-01-31", "2027-01-31 06:30", or "mon, tue"."""
    schema: str = ""

    def __str__(self) -> str:
        name = ".".join(filter(None, (self.schema, self.name)))
        return " ".join(filter(None, (self.on, name, self.test, self.value)))


@dataclass(frozen=True)
class Handling:
    """How a run treats one step."""

    breakpoint: bool = False
    on_error: Literal["stop", "continue"] = "stop"
    retries: int = 0
    retry_seconds: float = 1
    conditions: tuple[Condition, ...] = ()
    """All must be met, or the step is skipped."""
    go_to: str = ""
    """The later step at which the run goes on if they are not."""


@dataclass(frozen=True)
class LoopVariable:
    """It takes each of `values`, or each from `start` to `end`, or each that the loop's table has in `column`."""

    name: str
    kind: Literal["list", "integers", "letters", "column"] = "list"
    values: tuple[str, ...] = ()
    """As text, which is read by the type of the flow's variable of that name."""
    start: str = ""
    end: str = ""
    """It is included. Letters are all capitals or all small."""
    step: str = ""
    exclude: tuple[str, ...] = ()
    column: str = ""


@dataclass(frozen=True)
class Loop:
    """A pass for each combination of the variables' values; with a table, for each that its rows have."""

    variables: tuple[LoopVariable, ...]
    table: str = ""
    schema: str = ""
    where: str = ""
    combine: bool = False
    """The steps after the container read the rows of every pass, and not those of the last."""
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)


class End(NamedTuple):
    """A step, or an execution container."""

    kind: Literal["node", "container"]
    id: str


class Ordering(NamedTuple):
    """An edge that carries no rows: `then` starts when `first` has ended."""

    first: End
    then: End


HANDLING = tuple(one.name for one in fields(Handling))


def condition_from(mapping: object) -> Condition:
    """From a shape such as `{"table": "sales", "test": "has rows"}`. Its name and its value may still be empty."""
    if isinstance(mapping, Condition):
        return mapping
    given = _lowered(mapping) if isinstance(mapping, Mapping) else {}
    if len(kinds := [kind for kind in TESTS if kind in given]) != 1:
        example = '{"variable": "region", "test": "=", "value": "East"}'
        raise FlowError(f"a condition is a mapping with one of the keys {listing(TESTS)}, such as {example}.")
    on = kinds[0]
    more = {"variable": ("test", "value"), "table": ("schema", "test"), "file": ("test",), "time": ("value",)}[on]
    _check_keys(given, (on, *more), f"a {on} condition")
    if on == "time" and isinstance(given.get("value"), list | tuple):
        given["value"] = ", ".join(_texts(given["value"], "value"))
    parts = {key: _text(value, key) for key, value in given.items()}
    typed = parts.get("time" if on == "time" else "test", TESTS[on][0])
    test = " ".join(typed.lower().replace("_", " ").split())
    if (test := _SPELLINGS.get(test, test)) not in TESTS[on]:
        quotes = " In YAML, put quotes around a sign." * (on == "variable" and not test)  # a bare > is empty text
        raise FlowError(f'"{typed}" is not a test of a {on}. Its tests are: {listing(TESTS[on])}.{quotes}')
    return Condition(on, test, "" if on == "time" else parts[on], parts.get("value", ""), parts.get("schema", ""))


def conditions_from(listed: object) -> tuple[Condition, ...]:
    """From a list of conditions, one, or None."""
    every = listed if isinstance(listed, list | tuple) else [] if listed is None else [listed]
    return tuple(map(condition_from, every))


def plain_condition(condition: Condition) -> dict[str, str]:
    if condition.on == "time":
        return {"time": condition.test, "value": condition.value}
    schema = {"schema": condition.schema} if condition.schema and condition.on == "table" else {}
    value = {"value": condition.value} if condition.on == "variable" else {}
    return {condition.on: condition.name, **schema, "test": condition.test, **value}


def handled(handling: Handling, changes: Mapping[str, Any]) -> Handling:
    """With some settings changed, each given as a value or as its text. None sets one back."""
    _check_keys(changes, HANDLING, "a step's handling")
    read: dict[str, Any] = {}
    for key, value in changes.items():
        if value is None or (isinstance(value, str) and not value):
            read[key] = getattr(Handling(), key)
        elif key == "conditions":
            read[key] = conditions_from(value)
        elif key == "breakpoint":
            read[key] = truth(value, key)
        elif key == "go_to":
            read[key] = _text(value, key)
        elif key == "on_error":
            read[key] = _text(value, key).strip().lower()
            if read[key] not in ("stop", "continue"):
                raise FlowError(f'on_error must be "stop" or "continue", not "{value}".')
        else:
            read[key] = _amount(value, key)
    return replace(handling, **read)


def plain_handling(handling: Handling) -> dict[str, Any]:
    """The settings that are not the default."""
    default = Handling()
    plain = {key: value for key in HANDLING if (value := getattr(handling, key)) != getattr(default, key)}
    return plain | ({"conditions": [*map(plain_condition, handling.conditions)]} if handling.conditions else {})


def loop_from(mapping: object) -> Loop:
    """From `{"variables": {"region": ["East", "West"]}, "combine": True}`, or from those variables alone.

    A variable is a list, a `range`, `{"integers": [1, 9], "step": 2}`, `{"letters": ["A", "F"], "exclude": ["C"]}`,
    or `{"column": "region"}` of the loop's `table`. `"columns": ["region"]` is short for the last.
    """
    if isinstance(mapping, Loop):
        return mapping
    given = whole_loop(mapping)
    extra = {key: value for key, value in given.items() if key not in _LOOP_KEYS}
    for key in extra:
        if hint := nearest(key, (known for known in _LOOP_KEYS if known not in given), cutoff=0.75):
            raise FlowError(f'a loop has no "{key}".{hint}')
    variables = tuple(_loop_variable(name, values) for name, values in given["variables"].items())
    table, schema, where = (_text(given.get(key), key) for key in ("table", "schema", "where"))
    return Loop(variables, table, schema, where, truth(given.get("combine"), "combine"), extra)


def whole_loop(mapping: object) -> dict[str, Any]:
    """A loop in any of its short forms, as the form that has all its variables under `variables`."""
    if not isinstance(mapping, Mapping):
        raise FlowError('a loop is a mapping of variables to their values, such as {"region": ["East", "West"]}.')
    given = _lowered(mapping, _LOOP_KEYS)
    if "variables" not in given and not isinstance(given.get("table"), str):
        combine = {"combine": given["combine"]} if isinstance(given.get("combine"), bool) else {}
        return {"variables": {k: v for k, v in mapping.items() if str(k).strip().lower() not in combine}, **combine}
    variables, columns = given.get("variables") or {}, given.pop("columns", None) or {}
    if not isinstance(variables, Mapping):
        raise FlowError('the variables of a loop are a mapping by name, such as {"region": ["East", "West"]}.')
    if not isinstance(columns, Mapping):
        columns = {column: column for column in _texts(columns, "columns")}
    if twice := [name for name in columns if name in variables]:
        raise FlowError(f"the loop has the variable {twice[0]} twice: under variables, and under columns.")
    return {**given, "variables": {**variables, **{name: {"column": column} for name, column in columns.items()}}}


def plain_loop(loop: Loop) -> dict[str, Any]:
    source = {key: value for key in ("table", "schema", "where", "combine") if (value := getattr(loop, key))}
    return {"variables": {one.name: _plain_variable(one) for one in loop.variables}, **source, **loop.extra}


def with_numbers(plain: Any) -> Any:
    """A plain shape as a person would write it: text that is a whole number, spelled the usual way, is that number."""
    if isinstance(plain, dict):
        return {key: with_numbers(value) for key, value in plain.items()}
    if isinstance(plain, list):
        return [*map(with_numbers, plain)]
    return int(plain) if re.fullmatch(r"0|-?[1-9][0-9]{0,14}", plain) else plain


def truth(value: object, name: str) -> bool:
    try:
        return bool(Variable.declared(name, _text(value, name) or "false", "boolean").value)
    except FlowError:
        raise FlowError(f"{name} must be true or false, not {value!r}.") from None


def _loop_variable(name: object, given: object) -> LoopVariable:
    name, whose = Variable.declared(name, "").name, f"the loop's variable {name}"
    if isinstance(given, range):
        if not given:
            raise FlowError(f"{whose} has no values: {given} is empty.")
        return LoopVariable(name, "integers", (), str(given[0]), str(given[-1]), str(given.step) * (given.step != 1))
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise FlowError(f"{whose} needs a list of values, a range or a column, and has {given!r}. Put it in a list.")
    parts = _lowered(given) if isinstance(given, Mapping) else {"values": given}
    kinds = [kind for kind in ("values", "integers", "letters", "column") if kind in parts]
    if len(kinds) != 1:
        raise FlowError(f"{whose} must be a list, or a mapping with one of: values, integers, letters, column.")
    kind = kinds[0]
    _check_keys(parts, (kind, *{"column": (), "values": ("exclude",)}.get(kind, ("step", "exclude"))), whose)
    exclude = _texts(parts.get("exclude"), f"exclude of {whose}")
    if kind == "column":
        return LoopVariable(name, "column", column=_text(parts[kind], f"the column of {whose}"))
    values = _texts(parts[kind], f"each value of {whose}")
    if kind == "values":
        return LoopVariable(name, values=values, exclude=exclude)
    if len(values) != 2:
        example = "[1, 9]" if kind == "integers" else '["A", "F"]'
        raise FlowError(f"{kind} of {whose} must be the first and the last, such as {example}.")
    step = _text(parts.get("step"), f"step of {whose}")
    return LoopVariable(name, "integers" if kind == "integers" else "letters", (), values[0], values[1], step, exclude)


def _plain_variable(variable: LoopVariable) -> list[str] | dict[str, Any]:
    exclude = {"exclude": list(variable.exclude)} if variable.exclude else {}
    if variable.kind == "list":
        return {"values": list(variable.values), **exclude} if exclude else list(variable.values)
    if variable.kind == "column":
        return {"column": variable.column}
    step = {"step": variable.step} if variable.step else {}
    return {variable.kind: [variable.start, variable.end], **step, **exclude}


def _amount(value: object, name: str) -> float:
    try:
        number = float(_text(value, name))
    except ValueError:
        number = math.nan
    if name == "retries" and not (0 <= number <= MOST_RETRIES and number.is_integer()):
        raise FlowError(f"retries must be a whole number from 0 to {MOST_RETRIES}, not {value!r}.")
    if not 0 <= number <= 86_400:
        raise FlowError(f"{name} must be a number of seconds from 0 to 86,400, not {value!r}.")
    return int(number) if number.is_integer() else number


def _lowered(mapping: Mapping[Any, Any], known: Collection[str] | None = None) -> dict[str, Any]:
    """With its keys, or those of them that are known, in lower case."""
    result: dict[str, Any] = {}
    for typed, value in mapping.items():
        key = str(typed).strip().lower()
        key = key if known is None or key in known else str(typed)
        if key in result:
            raise FlowError(f'the key "{key}" is repeated, in another letter case.')
        result[key] = value
    return result


def _check_keys(given: Iterable[str], known: Collection[str], whose: str) -> None:
    for key in given:
        if key not in known:
            raise FlowError(f'{whose} has no "{key}".{nearest(key, known)} It has: {listing(known)}.')


def _text(value: Any, name: str) -> str:
    if isinstance(value, Iterable) and not isinstance(value, str | PathLike):
        raise FlowError(f"{name} must be one value. If it is text that starts with [ or {{, put quotes around it.")
    return "" if value is None else check_characters(spelling(value))


def spelling(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _texts(values: Any, name: str) -> tuple[str, ...]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        values = [] if values is None else [values]
    listed = few(values)
    if any(value is None for value in listed):
        raise FlowError(f"{name} must be text, a number or a date, and one is null. If it is text, put it in quotes.")
    return tuple(_text(value, name) for value in listed)


def few(values: Iterable[Any]) -> list[Any]:
    """As a list in a fixed order. Python may give an iterator that has no end."""
    listed = (
        sorted(values, key=str) if isinstance(values, set | frozenset) else [*islice(values, 100 * MOST_PASSES + 1)]
    )
    if len(listed) > 100 * MOST_PASSES:
        raise FlowError(f"that is over {100 * MOST_PASSES:,} values, and a loop makes {MOST_PASSES:,} passes at most.")
    return listed
