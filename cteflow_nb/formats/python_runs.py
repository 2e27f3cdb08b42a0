"""What a run follows, as the Python that states it once the steps are there."""

from collections.abc import Iterator
from typing import Any

from cteflow_nb.formats.python_text import Call, Code, flat, statement
from cteflow_nb.graph import handling
from cteflow_nb.graph.document import Container, Document
from cteflow_nb.graph.handling import End, Loop


def is_stated(container: Container) -> bool:
    """Any other container is only layout."""
    return bool(container.execution or container.conditions or container.loop)


def statements(document: Document) -> Iterator[str]:
    """A `go_to` is checked against the containers and the order, so the steps' settings come last."""

    def named(end: End) -> object:
        is_hidden = end.kind == "container" and end.id in document.nodes
        return Code(f"flow.container({flat(end.id)})") if is_hidden else end.id

    for container in filter(is_stated, document.containers.values()):
        yield statement("", "flow", [Call("container", [container.id, list(container.members)], _given(container))])
    for edge in document.orderings:
        yield statement("", "flow", [Call("order", [*map(named, edge)])])
    for node in document.nodes.values():
        if settings := handling.plain_handling(node.handling):
            method = "set_handling" if node.step and settings.keys() & node.step.fields.keys() else "set"
            yield statement("", f"flow[{flat(node.id)}]", [Call(method, (), settings)])


def _given(container: Container) -> dict[str, Any]:
    given: dict[str, Any] = {} if container.label == container.id else {"label": container.label}
    given["execution"] = container.execution
    optional = {
        "conditions": [*map(handling.plain_condition, container.conditions)],
        "loop": container.loop and _loop(container.loop),
        "combine": container.loop and container.loop.combine,
        "disabled": container.disabled,
    }
    return given | {name: value for name, value in optional.items() if value}


def _loop(loop: Loop) -> dict[str, Any]:
    plain = {key: value for key, value in handling.plain_loop(loop).items() if key != "combine"}
    variables: dict[str, Any] = handling.with_numbers(plain["variables"])
    is_short = len(plain) == 1 and variables and "variables" not in map(str.lower, variables)
    return variables if is_short else plain | {"variables": variables}
