"""Structural edits. They leave users' SQL alone: `compiler.rewire` has those that rewrite it."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

from cteflow_nb.errors import FlowError, listing
from cteflow_nb.graph import containers
from cteflow_nb.graph.document import COLOURS, MAX_NODES, Document, Node, Position, Vacancy
from cteflow_nb.graph.handling import End


def put(document: Document, node: Node) -> Document:
    """Add a node, or replace the one of its id. A new Output node becomes the result."""
    is_new = node.id not in document.nodes
    if is_new and len(document.nodes) >= MAX_NODES:
        raise FlowError(f"a flow can have {MAX_NODES:,} nodes at most.")
    result_id = None if is_new and node.is_output else document.result_id
    return replace(document, nodes={**document.nodes, node.id: node}, result_id=result_id)


def update(document: Document, node_id: str, **changes: Any) -> Document:
    return put(document, replace(document.node(node_id), **changes))


def set_params(document: Document, node_id: str, params: Mapping[str, Any]) -> Document:
    """Set some parameters and keep the others. None takes one away."""
    merged = {**document.node(node_id).params, **params}
    kept = {name: value for name, value in merged.items() if value is not None or name not in params}
    return update(document, node_id, params=kept)


def move(document: Document, positions: Mapping[str, Position]) -> Document:
    moved = {node_id: document.node(node_id).at(place) for node_id, place in positions.items()}
    return replace(document, nodes={**document.nodes, **moved})


def disconnect(document: Document, source: str, target: str) -> Document:
    """Remove an edge. The target remembers the place, so that the next input can take it."""
    node = document.node(target)
    if source not in node.sources:
        raise FlowError(f"{source} is not an input of {node}.")
    at = node.sources.index(source)
    for vacancy in node.vacancies:
        at += vacancy.at <= at
    return update(
        document,
        target,
        sources=tuple(other for other in node.sources if other != source),
        edge_extra={other: extra for other, extra in node.edge_extra.items() if other != source},
        vacancies=tuple(sorted((*node.vacancies, Vacancy(at, source)))),
    )


def remove(document: Document, node_id: str) -> Document:
    """Remove a node and its edges."""
    document = containers.assign(document, [node_id], None)
    for reader in [node.id for node in document.nodes.values() if node_id in node.sources]:
        document = disconnect(document, node_id, reader)
    nodes = {other: node for other, node in document.nodes.items() if other != node_id}
    for node in [node for node in nodes.values() if node.handling.go_to == node_id]:
        nodes[node.id] = replace(node, handling=replace(node.handling, go_to=""))
    orderings = tuple(edge for edge in document.orderings if End("node", node_id) not in edge)
    result_id = None if document.result_id == node_id else document.result_id
    return replace(document, nodes=nodes, orderings=orderings, result_id=result_id)


def switch(document: Document, node_id: str, *, disabled: bool) -> Document:
    home = document.homes.get(node_id)
    if home and home.disabled and not disabled:
        raise FlowError(f'{document.node(node_id)} is in the disabled container "{home.label}". Enable that.')
    return update(document, node_id, disabled=disabled)


def colour(name: object) -> str:
    """The name of a colour as it is stored; empty for the usual one."""
    if name is not None and str(name).lower() not in ("", *COLOURS):
        raise FlowError(f'"{name}" is not a colour. The colours are: {listing(COLOURS)}.')
    return str(name or "").lower()


def choose_result(document: Document, node_id: str) -> Document:
    return replace(document, result_id=document.node(node_id).id)


def keeping_result(before: Document, after: Document) -> Document:
    """Loose nodes were added, and the last of them would be the result. The one that was goes last instead."""
    if (kept := before.default_result()) is None or kept == after.default_result():
        return after
    others = {node_id: node for node_id, node in after.nodes.items() if node_id != kept}
    return replace(after, nodes={**others, kept: after.nodes[kept]})


def keeping_disabled(before: Document, after: Document) -> Document:
    """Containers were undone or made, and the nodes that were disabled with one stay so."""
    for node_id in before.disabled - after.disabled:
        after = update(after, node_id, disabled=True)
    return after


def taken_ids(document: Document) -> set[str]:
    """The ids of the nodes, and those that some node's SQL still uses for an input that was taken away."""
    return {*document.nodes, *(vacancy.id for node in document.nodes.values() for vacancy in node.vacancies)}


def free_id(taken: Collection[str], stem: str, *, numbered: bool) -> str:
    if not numbered and stem not in taken:
        return stem
    return next(free for number in count(1 if numbered else 2) if (free := f"{stem}_{number}") not in taken)
