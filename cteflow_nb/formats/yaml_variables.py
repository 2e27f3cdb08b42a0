"""Variables under `x-cteflow`. Rows depend on them, so one that cannot be read is an error."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from cteflow_nb.errors import FlowError, nearest
from cteflow_nb.formats.yaml_text import Bare, Flat, Record
from cteflow_nb.steps.base.variables import Variable

_KEYS = ("type", "default", "choices", "min", "max")


def write(variables: Mapping[str, Variable]) -> dict[str, Any]:
    return {"variables": {name: _entry(variable) for name, variable in variables.items()}} if variables else {}


def _entry(variable: Variable) -> Flat:
    def plain(value: object) -> object:
        return str(value) if isinstance(value, date) else value

    choices = [plain(choice) for choice in variable.choices] or None
    values = variable.type, plain(variable.default), choices, variable.min, variable.max
    return Flat({key: value for key, value in zip(_KEYS, values, strict=True) if value is not None}, **variable.extra)


def read(own: Record, warn: Callable[[str], None]) -> dict[str, Variable]:
    entries = own.get("variables") or Record()
    if not isinstance(entries, Record):
        raise FlowError(f"line {own.line}: variables must be a mapping by name, such as top: {{default: 10}}.")
    variables = {}
    for name, entry in entries.items():
        try:
            variables[name] = _variable(name, entry if isinstance(entry, Record) else {"default": entry}, warn)
        except FlowError as error:
            raise FlowError(f"line {(entry if isinstance(entry, Record) else entries).line}: {error}") from None
    return variables


def _variable(name: str, entry: Mapping[str, Any], warn: Callable[[str], None]) -> Variable:
    known = {key.strip().lower(): value for key, value in entry.items() if key.strip().lower() in _KEYS}
    extra = {key: value for key, value in entry.items() if key.strip().lower() not in _KEYS}
    if len(known) + len(extra) < len(entry):
        raise FlowError(f"variable {name} has a key twice, in another letter case.")
    if known.get("default") is None:
        raise FlowError(f"variable {name} has no default. Give it one; empty text is ''.")
    if isinstance(known["default"], Bare) and known.get("type") is None:
        raise FlowError(f"variable {name}: {known['default']} could be of several types. Give its type.")
    for key in extra:
        if hint := nearest(key, (other for other in _KEYS if other not in known)):
            warn(f'"{key}" of variable {name} is not a known key, and has no effect.{hint}')
    return replace(Variable.declared(name, **known), extra=extra)
