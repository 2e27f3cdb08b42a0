"""Each node type as a Python method. A call adds a node, or finds the one that the same call added before."""

import datetime as dt
import inspect
import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cteflow_nb.compiler.naming import sanitised
from cteflow_nb.errors import FlowError, check_characters, nearest
from cteflow_nb.graph import edits, order
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.steps import STEPS, Step
from cteflow_nb.steps.base import Params

if TYPE_CHECKING:
    from cteflow_nb.flow.flow import Flow
    from cteflow_nb.flow.handle import Handle

_COMMON = ("id", "label", "description")


def methods(*, on_node: bool) -> dict[str, type[Step]]:
    """The node types that follow a node, or those that start from the flow."""
    return {step.method: step for step in STEPS.values() if step.inputs is None or (step.inputs > 0) == on_node}


def method(flow: "Flow", step: type[Step], *bound: "Handle") -> Callable[..., "Handle"]:
    own = list(inspect.signature(step.arguments).parameters.values())
    own = own[len(bound) :] if step.inputs else own
    keywords = [name for name in (*step.fields, *_COMMON) if name not in {parameter.name for parameter in own}]
    more = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in keywords]
    signature = inspect.Signature(sorted([*own, *more], key=lambda parameter: parameter.kind))

    def call(*args: Any, **kwargs: Any) -> "Handle":
        given = {name: value for name in keywords if (value := kwargs.pop(name, None)) is not None}
        common = {name: given.pop(name) for name in _COMMON if name in given}
        inputs = [value for value in (*bound, *args) if isinstance(value, flow._handle_type)]
        if any(source.flow is not flow for source in inputs):
            raise FlowError(f"{step.method}(): its inputs must be nodes of one flow.")
        try:
            params = {
                name: value for name, value in step.arguments(*bound, *args, **kwargs).items() if value is not None
            }
        except (TypeError, AttributeError) as error:
            hint = "".join(nearest(name, signature.parameters) for name in kwargs if name not in signature.parameters)
            if len(inputs) < (step.inputs or 0):
                hint = " Its first argument is another node of the flow."
            takes = ", ".join(signature.parameters)
            raise FlowError(f"{step.method}(): {str(error).rpartition('() ')[2]}.{hint}\nIt takes: {takes}.") from None
        for name, value in given.items():  # resample("1hour", speed="max", aggregations=[…]) has both
            both = isinstance(params.get(name), list | tuple) and isinstance(value, list | tuple)
            params[name] = [*params[name], *value] if both else value
        return flow[_add(flow, step, tuple(source.id for source in inputs), plain(params), **common)]

    call.__name__, call.__doc__ = step.method, step.__doc__
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def plain(value: Any) -> Any:
    """A copy of an argument that YAML can hold."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str | dt.date | dt.tzinfo | np.datetime64):
        return check_characters(str(value))
    if isinstance(value, numbers.Real) and not isinstance(value, np.timedelta64):  # whose number has a unit
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if isinstance(value, Mapping):
        return {check_characters(str(key)): plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, set | bytes):
        return [plain(item) for item in value]
    raise FlowError(f"a parameter can be text, a number, a date or a list of those, and not a {type(value).__name__}.")


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise FlowError(f"{name} must be text, not {type(value).__name__}.")
    return check_characters(str(value))


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise FlowError(f"{name} must be True or False, not {value!r}.")
    return value


def _add(flow: "Flow", step: type[Step], sources: tuple[str, ...], params: Params, **common: Any) -> str:
    common = {name: text(name, value) for name, value in common.items()}
    if not common.get("id", "unset").strip():
        raise FlowError("id cannot be empty.")
    with flow._state.lock:
        document = flow._state.document
        node = Node("", step.type, tuple(document.node(source).id for source in sources), params)
        node_id: str = common.pop("id", None) or _equal(document, node) or new_id(document, node)
        if old := document.nodes.get(node_id):
            if node_id in order.upstream(document, sources) and sources != old.sources:
                raise FlowError(f'id="{node_id}" would replace a node that feeds this one. Choose another id.')
            if not _same(old, node):
                old = replace(old, type=node.type, sources=node.sources, params=params, vacancies=())
        flow._state.edit(lambda current: edits.put(current, replace(old or node, id=node_id, **common)))
    return node_id


def _same(one: Node, other: Node) -> bool:
    return one.sources == other.sources and one.type == other.type and one.meaning == other.meaning


def _equal(document: Document, node: Node) -> str | None:
    return next((other.id for other in document.nodes.values() if _same(other, node)), None)


def new_id(document: Document, node: Node) -> str:
    assert node.step
    stem = sanitised(node.step.name())
    return edits.free_id(edits.taken_ids(document), stem or node.step.method, numbered=not stem)
