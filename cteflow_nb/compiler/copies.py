"""Copy part of a flow, and paste it into the same flow or another. The copies' SQL reads the copies."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import count

from cteflow_nb.compiler import naming, rewire, variables
from cteflow_nb.compiler.renaming import mentions, renamed
from cteflow_nb.errors import FlowError
from cteflow_nb.graph import boxes, edits, layout, order, sequencing
from cteflow_nb.graph.document import MAX_NODES, Document, Picked, Position, Vacancy
from cteflow_nb.graph.handling import End, Ordering


def extract(document: Document, picked: Picked) -> Document:
    """The picked things as a flow of their own. Each node remembers the inputs that stay behind."""
    document, wanted = layout.pinned(document), set(document.within(picked))
    piece = Document(
        document.name,
        nodes={node_id: node for node_id, node in document.nodes.items() if node_id in wanted},
        timezone=document.timezone,
        dialect=document.dialect,
        variables=document.variables,
        containers={key: document.container(key) for key in picked.containers},
        annotations={key: document.annotation(key) for key in picked.annotations},
    )
    ends = set(_ends(piece.nodes, piece.containers))
    piece = replace(piece, orderings=tuple(edge for edge in document.orderings if {*edge} <= ends))
    for node in piece.nodes.values():
        if node.handling.go_to and node.handling.go_to not in wanted:
            piece = sequencing.set_handling(piece, node.id, go_to=None)
        if (home := document.homes.get(node.id)) and home.disabled and home.id not in piece.containers:
            piece = edits.update(piece, node.id, disabled=True)
        for source in dict.fromkeys(node.sources).keys() - wanted:
            piece = edits.disconnect(piece, source, node.id)
    return replace(piece, variables=variables.used(piece))


def paste(document: Document, piece: Document, at: Position | None = None) -> tuple[Document, Picked]:
    """Add a piece with its top left corner at a place, or its own; and lower, if it would cover a card there."""
    if piece.nodes and piece.dialect != document.dialect:
        raise FlowError(f"the copied SQL is in the {piece.dialect} dialect, and this flow is in {document.dialect}.")
    if len(document.nodes) + len(piece.nodes) > MAX_NODES:
        raise FlowError(f"a flow can have {MAX_NODES:,} nodes at most.")
    if not piece.nodes and not piece.annotations:
        raise FlowError("there is nothing to paste. Copy some steps first.")
    piece = variables.fitted(piece, document)
    document = replace(document, variables={**document.variables, **piece.variables})
    words = {word for node in piece.nodes.values() for word in mentions(node)}  # a new id must hide no table
    ids = _fresh(piece.nodes, edits.taken_ids(document), {*edits.taken_ids(piece), *words})
    container_ids = _fresh(piece.containers, document.containers, piece.containers)
    annotation_ids = _fresh(piece.annotations, document.annotations, piece.annotations)
    places, ctes = layout.positions(piece), naming.cte_names([*document.nodes, *ids.values()])
    (dx, dy), answering = _offset(document, piece, at), naming.index(piece.nodes)
    nodes = dict(document.nodes)
    for node in piece.nodes.values():
        distant = {other for name in mentions(node) for other in answering.get(name, ())} - {*node.sources}
        lost = {vacancy.id for vacancy in node.vacancies if vacancy.id in ids}
        read = {*node.sources, *lost, *(distant and distant & order.upstream(piece, node.sources))}
        nodes[ids[node.id]] = replace(
            renamed(node, {old: ids[old] for old in read if ids[old] != old}, ctes),
            id=ids[node.id],
            sources=tuple(ids[source] for source in node.sources),
            edge_extra={ids[source]: extra for source, extra in node.edge_extra.items()},
            vacancies=tuple(Vacancy(at, ids.get(other, other)) for at, other in node.vacancies),
            position=Position(places[node.id].x + dx, places[node.id].y + dy),
            handling=replace(node.handling, go_to=ids.get(node.handling.go_to, "")),
        )
    containers, annotations = dict(document.containers), dict(document.annotations)
    for old, new in container_ids.items():
        members = tuple(ids[member] for member in piece.containers[old].members)
        containers[new] = replace(piece.containers[old], id=new, members=members)
    for old, new in annotation_ids.items():
        note = piece.annotations[old]
        annotations[new] = replace(note, id=new, x=note.x + dx, y=note.y + dy)
    pasted = Picked(*(tuple(fresh.values()) for fresh in (ids, container_ids, annotation_ids)))
    copies = _copies(piece, pasted)
    orderings = (*document.orderings, *(Ordering(copies[first], copies[then]) for first, then in piece.orderings))
    return replace(document, nodes=nodes, containers=containers, annotations=annotations, orderings=orderings), pasted


def duplicate(document: Document, picked: Picked) -> tuple[Document, Picked]:
    """As a paste just below, but the copies keep the inputs of their originals, and wait for what those wait for."""
    piece = extract(document, picked)
    result, pasted = paste(document, piece)
    for old, new in zip(piece.nodes, pasted.nodes, strict=True):
        original = document.nodes[old]
        for source in dict.fromkeys(original.sources).keys() - piece.nodes.keys():
            result = rewire.connect(result, source, new)
        result = edits.update(result, new, label=original.label and f"{original.label} copy")
    copies = _copies(piece, pasted)
    waits = (
        Ordering(first, copies[then]) for first, then in document.orderings if then in copies and first not in copies
    )
    return replace(result, orderings=(*result.orderings, *waits)), pasted


def _ends(nodes: Iterable[str], containers: Iterable[str]) -> list[End]:
    return [*(End("node", key) for key in nodes), *(End("container", key) for key in containers)]


def _copies(piece: Document, pasted: Picked) -> dict[End, End]:
    return dict(zip(_ends(piece.nodes, piece.containers), _ends(pasted.nodes, pasted.containers), strict=True))


def _fresh(ids: Iterable[str], taken: Iterable[str], own: Iterable[str]) -> dict[str, str]:
    """Each id as it is where it is free, and else with another number."""
    theirs, fresh = set(taken), {}
    used = {*theirs, *own}
    for old in ids:
        stem = re.sub(r"(?<=.)_\d+$", "", old)
        numbered = (f"{stem}_{number}" for number in count(2))
        fresh[old] = old
        if old in theirs:
            fresh[old] = next(new for new in numbered if new not in used and naming.sanitised(new) not in used)
        used.add(fresh[old])
    return fresh


def _offset(document: Document, piece: Document, at: Position | None) -> tuple[float, float]:
    def rooms(of: Document) -> list[boxes.Box]:
        places = layout.positions(of)
        notes = [boxes.of_annotation(note) for note in of.annotations.values() if of is piece or note.kind == "note"]
        frames = [
            boxes.of_container(map(places.__getitem__, c.members), collapsed=False) for c in of.containers.values()
        ]
        return [*map(boxes.of_card, places.values()), *notes, *frames]

    start = boxes.around(rooms(piece))
    box = start._replace(x=at.x, y=at.y) if at else start
    for other in sorted(rooms(document), key=lambda room: room.y):
        if other.overlaps(box):
            box = box._replace(y=other.bottom + layout.ROW - boxes.CARD_HEIGHT)
    return box.x - start.x, box.y - start.y
