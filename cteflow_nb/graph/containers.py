"""Edits of containers. A node is in one at most, and a container that loses its last node goes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from cteflow_nb.errors import FlowError
from cteflow_nb.graph.document import Container, Document


def put(document: Document, container: Container) -> Document:
    """Add a container, or replace the one of its id. It takes its members from any other."""
    members = tuple(dict.fromkeys(container.members))
    if not members:
        raise FlowError("select some steps to put in the container.")
    kept = {**assign(document, members, None).containers, container.id: replace(container, members=members)}
    return _having(document, {key: kept[key] for key in {**document.containers, **kept} if key in kept})


def update(document: Document, container_id: str, **changes: Any) -> Document:
    return put(document, replace(document.container(container_id), **changes))


def assign(document: Document, node_ids: Iterable[str], container_id: str | None) -> Document:
    """Move nodes into a container, or with None out of any."""
    moving = {document.node(node_id).id: None for node_id in node_ids}
    if container_id is not None:
        return update(document, container_id, members=(*document.container(container_id).members, *moving))
    left = {
        container.id: replace(container, members=members)
        for container in document.containers.values()
        if (members := tuple(member for member in container.members if member not in moving))
    }
    return _having(document, left)


def ungroup(document: Document, container_id: str) -> Document:
    return assign(document, document.container(container_id).members, None)


def _having(document: Document, containers: Mapping[str, Container]) -> Document:
    """Only an execution container has ports, so the ordering edges of any other go."""
    sealed = {container.id for container in containers.values() if container.execution}
    kept = tuple(edge for edge in document.orderings if all(end.kind == "node" or end.id in sealed for end in edge))
    return replace(document, containers=containers, orderings=kept)
