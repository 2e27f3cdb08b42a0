"""The shortest call that gives a node's parameters. It knows no node type: it guesses, and tries each guess."""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from inspect import Parameter
from typing import Any, NamedTuple

from cteflow_nb.errors import FlowError
from cteflow_nb.formats.python_calls import keywords, parameters
from cteflow_nb.formats.python_text import Call, flat, is_name
from cteflow_nb.sql.lexer import code
from cteflow_nb.steps import Step
from cteflow_nb.steps.base import Params, Upstream

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_SPREAD = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_MOST_TRIES = 400


class Form(NamedTuple):
    """The arguments of a call, after its inputs."""

    args: list[Any]
    kwargs: dict[str, Any]
    params: Params
    """What the call gives. It may add defaults that the node does not store."""
    cost: tuple[int, int, int]
    """The parameters that are wrong, those that are written as they are stored, and the length."""


def shortest(step: type[Step], params: Mapping[str, Any], inputs: Sequence[Upstream]) -> Form | None:
    return _Search(step, params, inputs).best()


def _exactly(value: Any) -> str:
    """Unlike ==, this tells 1 from 1.0 and True."""
    return json.dumps(value, sort_keys=True, default=str)


class _Search:
    def __init__(self, step: type[Step], params: Mapping[str, Any], inputs: Sequence[Upstream]) -> None:
        self.step, self.params, self.bound, self.others = step, params, inputs[:1], inputs[1:]
        self.wanted = {name: _exactly(value) for name, value in params.items()}
        own, self.keywords = keywords(step, len(self.bound))
        filled = [parameter for parameter in own if parameter.kind in _POSITIONAL]
        filled = filled[: len(self.others) if step.inputs else len(inputs)]
        self.own = [parameter for parameter in own if parameter not in filled]
        texts = [value for value in params.values() if isinstance(value, str)]
        pairs = itertools.permutations(texts[:4], 2) if step.inputs == 2 else ()  # of a left and a right name
        guesses = [*(guess for value in params.values() for guess in _guesses(value)), *pairs]
        self.guesses = list({flat(guess): guess for guess in guesses}.values())
        self.rows = [row for value in params.values() if _are_rows(value) for row in value]

    def best(self) -> Form | None:
        """A flag such as `descending` changes what another argument means, so each of its values has a search."""
        flags = [parameter.name for parameter in self.own if parameter.default is False]
        values = [True, *(marks for value in self.params.values() if _are_rows(value) for marks in _marks(value))]
        starts = [{}, *({flag: value} for flag in flags for value in values)]
        forms = [form for start in starts if (form := self._improved(start))]
        return min(forms, key=lambda form: form.cost, default=None)

    def _improved(self, start: dict[str, Any]) -> Form | None:
        required = [p.name for p in self.own if p.default is p.empty and p.kind not in _SPREAD]
        ranked = (sorted(self.guesses, key=lambda guess: guess != self.params.get(name)) for name in required)
        tries = itertools.islice(itertools.product(*ranked), _MOST_TRIES)
        chosen, form = self._cheapest([start | dict(zip(required, values, strict=True)) for values in tries])
        optional = [p for p in self.own if p.name not in required and p.default is not False]
        for parameter in sorted(optional, key=lambda parameter: parameter.kind not in _SPREAD) * 2:
            if form is None or any(form.cost[:2]):
                chosen, form = self._cheapest([chosen, *({**chosen, parameter.name: guess} for guess in self.guesses)])
        return form if form and not form.cost[0] else None

    def _cheapest(self, choices: list[dict[str, Any]]) -> tuple[dict[str, Any], Form | None]:
        tried = [(chosen, form) for chosen in choices if (form := self._tried(chosen))]
        return min(tried, key=lambda found: found[1].cost) if tried else (choices[0] if choices else {}, None)

    def _tried(self, chosen: Mapping[str, Any]) -> Form | None:
        """The call with these values for the type's own arguments, and a keyword for each field that they miss."""
        if not (spelled := self._spelled(chosen)):
            return None
        args, kwargs = spelled
        try:
            short, common = parameters(self.step, self.bound, [*self.others, *args], kwargs)
            rest = {name: self.params[name] for name in self._missed(short) if name in self.keywords and is_name(name)}
            if common or rest.keys() & kwargs.keys():
                return None
            kwargs |= rest
            params, common = parameters(self.step, self.bound, [*self.others, *args], kwargs)
        except Exception:  # a guess may be of any shape, and `arguments` may be a user's
            return None
        added = params.keys() - self.params.keys()
        wrong = len(self._missed(params)) + len(common) + len(added - self.step.fields.keys())
        named = len(added) + len(rest) + sum(name in rest for name in short)
        named += sum(isinstance(item, Mapping) and item in self.rows for item in _items([*args, *kwargs.values()]))
        return Form(args, kwargs, params, (wrong, named, len(flat(Call("", args, kwargs)))))

    def _missed(self, params: Params) -> list[str]:
        return [name for name, wanted in self.wanted.items() if name not in params or _exactly(params[name]) != wanted]

    def _spelled(self, chosen: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]] | None:
        """What is required goes by position, and what is optional by name, where the signature allows."""
        args: list[Any] = []
        kwargs: dict[str, Any] = {}
        spreads = any(parameter.kind is Parameter.VAR_POSITIONAL and parameter.name in chosen for parameter in self.own)
        for parameter in (parameter for parameter in self.own if parameter.name in chosen):
            value = chosen[parameter.name]
            if parameter.kind is Parameter.VAR_POSITIONAL:
                args += value if isinstance(value, list) else [value]
            elif parameter.kind is Parameter.VAR_KEYWORD:
                if not isinstance(value, Mapping) or not all(map(is_name, value)) or value.keys() & kwargs.keys():
                    return None
                kwargs |= value
            elif parameter.kind is Parameter.POSITIONAL_ONLY or (
                parameter.kind in _POSITIONAL and (parameter.default is parameter.empty or spreads)
            ):
                args.append(value)
            else:
                kwargs[parameter.name] = value
        return args, kwargs


def _are_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, Mapping) for row in value)


def _items(values: list[Any]) -> list[Any]:
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _marks(rows: Sequence[Mapping[str, Any]]) -> Iterator[list[bool]]:
    """For each part that only some rows have, which do."""
    for part in list(dict.fromkeys(part for row in rows for part in row))[:5]:
        if not all(marks := [part in row for row in rows]):
            yield marks


def _guesses(value: Any) -> Iterator[Any]:
    """The arguments that a stored value may have been made from."""
    if isinstance(value, str):
        yield from _keys(value)
        if value.isalpha():
            yield value.lower()
    if _are_rows(value):
        yield from _mappings(value)
    elif isinstance(value, list) and len(value) == 1:
        yield value[0]
    if value is not None:
        yield value


def _mappings(rows: Sequence[Mapping[str, Any]]) -> Iterator[Any]:
    """Rows as a list of one of their parts, or as a mapping from one part to one, two or all of the others."""
    parts = list(dict.fromkeys(part for row in rows for part in row))[:5]
    for key in (part for part in parts if all(isinstance(row.get(part), str) for row in rows)):
        yield [row[key] for row in rows]
        if len(rows) == 1:
            yield rows[0][key]
        others = [part for part in parts if part != key]
        for part in others:
            grouped: dict[str, list[Any]] = {}
            for row in rows:
                grouped.setdefault(row[key], []).append(row.get(part))
            yield {name: values[0] if len(values) == 1 else values for name, values in grouped.items()}
        for pair in itertools.permutations([*others, ""], 2):  # no row has that part, so it gives None
            yield {row[key]: tuple(row.get(part) for part in pair) for row in rows}
    for key, star in itertools.product(parts, ((), ("*",))):
        yield _by_name(rows, key, star)


def _by_name(rows: Sequence[Mapping[str, Any]], key: str, star: tuple[str, ...]) -> dict[str, Any]:
    """As in `top=("speed", "max"), n=("*", "count"), speed=["min", "avg"]`: by `key`, or else by the first part."""
    found: dict[str, list[Any]] = {}
    for row in filter(None, rows):
        by = key if key in row else next(iter(row))
        rest = tuple(value for part, value in row.items() if part != by)
        rest = star + rest if by == key and len(rest) == 1 else rest
        found.setdefault(str(row[by]), []).append(rest[0] if len(rest) == 1 else rest)
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}


def _keys(condition: str) -> Iterator[Any]:
    """The column names of `a.x = b.x AND a.y = b.z`."""
    try:
        found = code(condition) if "=" in condition else []
    except FlowError:
        return
    if len(found) % 8 == 7 and all(token.text == "=" for token in found[3::8]):
        pairs = [(left.name, right.name) for left, right in zip(found[2::8], found[6::8], strict=True)]
        if all(left == right for left, right in pairs):
            yield pairs[0][0] if len(pairs) == 1 else [left for left, _ in pairs]
        yield dict(pairs)
