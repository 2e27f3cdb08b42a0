"""A loop's variables are the flow's, so that the steps in the loop compile before it has run."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from cteflow_nb.errors import FlowError
from cteflow_nb.graph.document import Document
from cteflow_nb.graph.handling import Loop, LoopVariable, few, loop_from, spelling, whole_loop
from cteflow_nb.steps.base.variables import Variable


def declaring(document: Document, given: object) -> tuple[Document, Loop]:
    """The loop that is given, and the document with each of its variables that it lacked, typed by its values."""
    typed: dict[str, Any] = {}
    if not isinstance(given, Loop):
        given = whole_loop(given)
        typed = {name: few(one) if isinstance(one, Iterator) else one for name, one in given["variables"].items()}
        given = {**given, "variables": typed}
    loop = loop_from(given)
    lacking = [one for one in loop.variables if one.name not in document.variables]
    new = {one.name: _variable(one, typed.get(one.name)) for one in lacking}
    return (replace(document, variables={**document.variables, **new}) if new else document), loop


def _variable(variable: LoopVariable, typed: Any) -> Variable:
    name = variable.name
    if variable.kind in ("integers", "letters"):
        return Variable.declared(name, _first_of_range(variable))
    with suppress(FlowError):  # values of no one type are text
        listed: Any = typed.get("values") if isinstance(typed, Mapping) else typed
        values = [one for one in few(listed) if spelling(one) not in variable.exclude] if _is_list(listed) else []
        kinds = {Variable.declared(name, one).type for one in values}
        if len(kinds) == 1 or kinds == {"integer", "number"}:
            return Variable.declared(name, values[0], max(kinds))
    return Variable.declared(name, next((one for one in variable.values if one not in variable.exclude), ""))


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _first_of_range(variable: LoopVariable) -> int | str:
    """A range that is unfinished, or holds variables, still has a value of its type."""
    is_letters = variable.kind == "letters"
    with suppress(ValueError, TypeError, OverflowError):
        at, step = ord(variable.start) if is_letters else int(variable.start), int(variable.step or 1)
        for number in range(at, at + step * (len(variable.exclude) + 1), step):
            if str(value := chr(number) if is_letters else number) not in variable.exclude:
                return chr(number) if is_letters else int(value)
    return "A" if is_letters else 0
