"""Each node type as a Python method. A call adds a node, or finds the one that the same call added before."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from cteflow_nb.errors import FlowError, check_characters, nearest
from cteflow_nb.flow.state import State
from cteflow_nb.formats.python_calls import id_for, keywords, methods, new_id, parameters, plain, same
from cteflow_nb.graph import edits, order
from cteflow_nb.graph.document import Node
from cteflow_nb.steps import Step

if TYPE_CHECKING:
    from cteflow_nb.flow.flow import Flow
    from cteflow_nb.flow.handle import Handle

__all__ = ["add", "flag", "method", "methods", "new_id", "plain", "text"]


def method(flow: "Flow", step: type[Step], *bound: "Handle") -> Callable[..., "Handle"]:
    own, names = keywords(step, len(bound))
    more = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in names]
    signature = inspect.Signature(sorted([*own, *more], key=lambda parameter: parameter.kind))

    def call(*args: Any, **kwargs: Any) -> "Handle":
        inputs = [value for value in (*bound, *args) if isinstance(value, flow._handle_type)]
        if any(source.flow is not flow for source in inputs):
            raise FlowError(f"{step.method}(): its inputs must be nodes of one flow.")
        try:
            params, common = parameters(step, bound, args, kwargs)
        except (TypeError, AttributeError) as error:
            hint = "".join(nearest(name, signature.parameters) for name in kwargs if name not in signature.parameters)
            if len(inputs) < (step.inputs or 0):
                hint = " Its first argument is another node of the flow."
            takes = ", ".join(signature.parameters)
            raise FlowError(f"{step.method}(): {str(error).rpartition('() ')[2]}.{hint}\nIt takes: {takes}.") from None
        return flow[add(flow._state, Node("", step.type, tuple(source.id for source in inputs), params), **common)]

    call.__name__, call.__doc__ = step.method, step.__doc__
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise FlowError(f"{name} must be text, not {type(value).__name__}.")
    return check_characters(str(value))


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise FlowError(f"{name} must be True or False, not {value!r}.")
    return value


def add(state: State, node: Node, *, may_loop: bool = False, **common: Any) -> str:
    """Add a node that has no id yet, or find its equal, or replace the one of the id that is given."""
    common = {name: text(name, value) for name, value in common.items()}
    if not common.get("id", "unset").strip():
        raise FlowError("id cannot be empty.")
    with state.lock:
        document = state.document
        node = replace(node, sources=tuple(document.node(source).id for source in node.sources))
        node_id: str = common.pop("id", None) or id_for(document, node)
        if old := document.nodes.get(node_id):
            if not may_loop and node_id in order.upstream(document, node.sources) and node.sources != old.sources:
                raise FlowError(f'id="{node_id}" would replace a node that feeds this one. Choose another id.')
            if not same(old, node):
                old = replace(old, type=node.type, sources=node.sources, params=node.params, vacancies=())
        state.edit(lambda current: edits.put(current, replace(old or node, id=node_id, **common)))
    return node_id
