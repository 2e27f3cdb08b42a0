"""What the Python call of a node type means: the flow runs calls by these rules, and the writer tries its own."""

import datetime as dt
import inspect
import numbers
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np

from cteflow_nb.compiler.naming import sanitised
from cteflow_nb.errors import FlowError, check_characters
from cteflow_nb.graph import edits
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.steps import STEPS, Step
from cteflow_nb.steps.base import Params
from cteflow_nb.steps.base.fields import Field
from cteflow_nb.steps.base.lists import Many, Rows

COMMON = ("id", "label", "description")


def methods(*, on_node: bool) -> dict[str, type[Step]]:
    """The node types that follow a node, or those that start from the flow."""
    return {step.method: step for step in STEPS.values() if step.inputs is None or (step.inputs > 0) == on_node}


@lru_cache(maxsize=256)
def keywords(step: type[Step], bound: int) -> tuple[Sequence[inspect.Parameter], Sequence[str]]:
    """The parameters of the type's own `arguments` after `bound` inputs, and the keywords that every call adds."""
    own = list(inspect.signature(step.arguments).parameters.values())
    own = own[bound:] if step.inputs else own
    return own, [name for name in (*step.fields, *COMMON) if name not in {parameter.name for parameter in own}]


def parameters(
    step: type[Step], bound: Sequence[Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[Params, dict[str, Any]]:
    """A call's parameters, and its id, label and description."""
    rest = dict(kwargs)
    given = {name: value for name in keywords(step, len(bound))[1] if (value := rest.pop(name, None)) is not None}
    common = {name: given.pop(name) for name in COMMON if name in given}
    params = {name: value for name, value in step.arguments(*bound, *args, **rest).items() if value is not None}
    params = plain(params)
    for name, value in plain(given).items():
        params[name] = _together(step.fields[name], params[name], value) if name in params else value
    return params, common


def _together(field: Field[Any], short: Any, named: Any) -> Any:
    """A parameter that a call gives both in its short form and by its YAML name."""
    if isinstance(field, Many | Rows):
        return field.items(short) + field.items(named)
    if short not in (named, getattr(field, "default", None)):  # a short form may fill in the default unasked
        raise TypeError(f"{field.name} is given twice, as {short!r} and as {named!r}. Keep one")
    return named


def plain(value: Any) -> Any:
    """A copy of an argument that YAML can hold."""
    if value is None or isinstance(value, bool | np.bool_):
        return None if value is None else bool(value)
    if isinstance(value, str | Decimal | dt.date | dt.tzinfo | np.datetime64):
        return check_characters(str(value))
    if isinstance(value, numbers.Real) and not isinstance(value, np.timedelta64):  # whose number has a unit
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if isinstance(value, Mapping):
        return {check_characters(str(key)): plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, set | bytes):
        return [plain(item) for item in value]
    raise FlowError(f"a parameter can be text, a number, a date or a list of those, and not a {type(value).__name__}.")


def same(one: Node, other: Node) -> bool:
    return one.sources == other.sources and one.type == other.type and one.meaning == other.meaning


def id_for(document: Document, node: Node) -> str:
    """The id of a call that gives none: that of an equal node, or a new one."""
    return next((other.id for other in document.nodes.values() if same(other, node)), None) or new_id(document, node)


def new_id(document: Document, node: Node) -> str:
    stem = sanitised(node.step.name()) if node.step else ""
    fallback = node.step.method if node.step else sanitised(node.type)
    return edits.free_id(edits.taken_ids(document), stem or fallback, numbered=not stem)
