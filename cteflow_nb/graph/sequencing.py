"""Edits of what a run follows: ordering edges, the handling of a step, and execution containers."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

from cteflow_nb.errors import FlowError, listing, nearest
from cteflow_nb.graph import containers, edits, loop_variables
from cteflow_nb.graph.document import Container, Document
from cteflow_nb.graph.handling import End, Ordering, conditions_from, handled, truth
from cteflow_nb.graph.sequence import Sequence

_CONTAINER_KEYS = ("execution", "conditions", "loop")


def named(document: Document, end: End) -> str:
    if end.kind == "node":
        return document.node(end.id).id
    return f'the container "{document.container(end.id).label or end.id}"'


def order(document: Document, first: End, then: End) -> Document:
    """Add an ordering edge."""
    if (edge := Ordering(first, then)) in document.orderings:
        return document
    check_ends(document, edge)
    result = replace(document, orderings=(*document.orderings, edge))
    return _acyclic(document, result, f"{named(document, then)} cannot wait for {named(document, first)}")


def check_ends(document: Document, edge: Ordering) -> None:
    names = {end: named(document, end) for end in edge}
    if edge.first == edge.then:
        raise FlowError(f"{names[edge.first]} cannot wait for itself.")
    for end, other in (edge, edge[::-1]):
        if end.kind == "container" and not document.containers[end.id].execution:
            raise FlowError(f"{names[end]} only groups steps, and has no ports. Make it an execution container first.")
        if end.kind == "container" and other.kind == "node" and other.id in document.containers[end.id].members:
            raise FlowError(f"{other.id} is in {names[end]}, so it can come neither before nor after it.")


def unorder(document: Document, first: End, then: End) -> Document:
    if (edge := Ordering(first, then)) not in document.orderings:
        raise FlowError(f"there is no ordering edge from {named(document, first)} to {named(document, then)}.")
    return replace(document, orderings=tuple(other for other in document.orderings if other != edge))


def set_handling(document: Document, node_id: str, **changes: Any) -> Document:
    """Each change is a value, its text or its plain shape. None sets one back."""
    node = document.node(node_id)
    try:
        handling = handled(node.handling, changes)
        result = edits.update(document, node_id, handling=handling)
        if handling.go_to != node.handling.go_to and (fault := go_to_fault(Sequence(result), node_id)):
            raise FlowError(fault)
    except FlowError as error:
        raise FlowError(f"{node}: {error}") from None
    return result


def go_to_fault(sequence: Sequence, node_id: str) -> str:
    nodes = sequence.document.nodes
    if not (target := nodes[node_id].handling.go_to):
        return ""
    if target not in nodes:
        return f'go_to names "{target}", and there is no such step.{nearest(target, nodes)}'
    if sequence.level(target) != sequence.level(node_id):
        return f"go_to cannot cross the edge of an execution container to reach {target}. Name a step on this side."
    if target not in sequence.beside_after(End("node", node_id)):
        return f"go_to must name a later step, and {target} does not come after {node_id}. Connect or order them first."
    return ""


def set_container(document: Document, container_id: str, **changes: Any) -> Document:
    """Change `execution`, `conditions` or `loop`; the last two also in their plain shapes.

    Giving it conditions or a loop makes it an execution container, unless `execution` says otherwise.
    """
    container, name = document.container(container_id), named(document, End("container", container_id))
    result, read = document, dict[str, Any]()
    try:
        for key in changes.keys() - {*_CONTAINER_KEYS}:
            raise FlowError(f'it has no "{key}".{nearest(key, _CONTAINER_KEYS)}')
        if "conditions" in changes:
            read["conditions"] = conditions_from(changes["conditions"])
        if changes.get("loop") is not None:
            result, read["loop"] = loop_variables.declaring(document, changes["loop"])
        elif "loop" in changes:
            read["loop"] = None
        is_sealed = truth(changes.get("execution", container.execution or any(read.values())), "execution")
    except FlowError as error:
        raise FlowError(f"{name}: {error}") from None
    result = containers.update(result, container_id, **read, execution=is_sealed)
    return _acyclic(document, result, f"{name} cannot run as one unit") if is_sealed > container.execution else result


def move_checked(document: Document, node_ids: Iterable[str], container_id: str | None) -> Document:
    """Move steps into a container, or with None out of any, unless an execution container would break."""
    return _checked(document, containers.assign(document, node_ids, container_id))


def put_checked(document: Document, container: Container) -> Document:
    """Add a container or replace the one of its id, with the refusals of a move."""
    return _checked(document, containers.put(document, container))


def _checked(before: Document, after: Document) -> Document:
    def home(document: Document, node_id: str) -> str | None:
        return document.homes[node_id].id if node_id in document.homes else None

    moved = [node_id for node_id in before.nodes if home(before, node_id) != home(after, node_id)]
    for edge in before.orderings:
        for end, other in (edge, edge[::-1]):
            if end.kind == "node" and end.id in moved and other == ("container", home(after, end.id)):
                port = f"the {'input' if end == edge.first else 'output'} port of {named(before, other)}"
                raise FlowError(f"{end.id} is wired to {port}, so it cannot move in. Remove that ordering edge first.")
    for container in before.containers.values():
        if container.execution and container.id not in after.containers:
            name = named(before, End("container", container.id))
            raise FlowError(f"that would take the last step out of {name}. Ungroup it instead.")
    return _acyclic(before, after, f"{listing(moved)} cannot move there") if moved else after


def _acyclic(before: Document, after: Document, refusal: str) -> Document:
    """A flow that has a cycle already can still be edited, or it could not be mended."""
    if (cycle := Sequence(after).cycle()) and not Sequence(before).cycle():
        raise FlowError(f"{refusal}: that would make {cycle_words(after, cycle)}")
    return after


def cycle_words(document: Document, cycle: Iterable[End]) -> str:
    ends = list(cycle)
    sealed = " Nothing leaves an execution container before all its inputs have come in."
    advice = sealed * any(end.kind == "container" for end in ends)
    return f"a cycle through {listing(named(document, end) for end in ends)}, each waiting for another.{advice}"


def keeping_order(before: Document, after: Document, removed: str) -> Document:
    """A step was removed. What was ordered through it gets an ordering edge, where nothing else keeps the order."""
    step, home = End("node", removed), before.homes.get(removed)
    box = End("container", home.id) if home and home.execution else None
    gone = {step, *([box] if box and box.id not in after.containers else [])}
    firsts = [first for first, then in before.orderings if then in gone]
    thens = [then for first, then in before.orderings if first in gone]
    if not firsts and not thens:
        return after
    sources = [End("node", source) for source in before.nodes[removed].sources]
    readers = [End("node", node.id) for node in before.nodes.values() if removed in node.sources]
    sealed = [box] if box and box not in gone else []
    for first, then in (*product(firsts, [*sealed, *thens, *readers]), *product([*sealed, *sources], thens)):
        sequence = Sequence(after)
        if not {first, then} & gone and not sequence.steps([then]) <= sequence.after(first):
            with suppress(FlowError):  # a container and its own member have no order to keep
                after = order(after, first, then)
    return after
