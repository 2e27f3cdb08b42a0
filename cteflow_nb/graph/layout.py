"""Positions for the nodes that have none, left to right.

They are worked out here and not in the browser, so that every view and every exported file has the same ones.
"""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from cteflow_nb.graph import edits
from cteflow_nb.graph.boxes import CARD_HEIGHT, CARD_WIDTH
from cteflow_nb.graph.document import Document, Position
from cteflow_nb.graph.order import downstream, in_order

COLUMN, ROW = CARD_WIDTH + 40, CARD_HEIGHT + 32
MOST_SHIFTED = 30  # every card that moves is sent to each view, and an edit must stay small in a large flow


def positions(document: Document) -> dict[str, Position]:
    """Every node's top left corner: its own, or a free place to the right of its inputs and level with them."""
    placed = {node.id: node.position for node in document.nodes.values() if node.position}
    if len(placed) == len(document.nodes):
        return placed
    room = _Room(placed.values())
    order = in_order(document)
    depth: dict[str, int] = {}
    readers = defaultdict(list)
    for node_id in order:
        sources = document.nodes[node_id].sources
        depth[node_id] = max((depth.get(source, 0) + 1 for source in sources), default=0)
        for source in sources:
            readers[source].append(node_id)
    left = min((position.x for position in placed.values()), default=0)
    top = min((position.y for position in placed.values()), default=0)
    # A source that is first read far along stands beside its reader, so that its edge crosses no card.
    for node_id in order:
        if not document.nodes[node_id].sources:
            depth[node_id] = min((depth[reader] - 1 for reader in readers[node_id]), default=0)
    for node_id in sorted(order, key=lambda other: (depth[other], not document.nodes[other].sources)):
        if node_id not in placed:
            inputs = [placed[source] for source in document.nodes[node_id].sources if source in placed]
            x = max((position.x + COLUMN for position in inputs), default=left + depth[node_id] * COLUMN)
            y = round(fmean(position.y for position in inputs)) if inputs else top
            placed[node_id] = room.take(room.free(Position(x, y)))
    return placed


def pinned(document: Document) -> Document:
    """The document with each node where it is drawn, so that an edit shifts none of them."""
    return edits.move(document, positions(document))


def make_room(document: Document, node_id: str, source: str, target: str) -> Document:
    """Put a node between two others.

    If it does not fit, the target and all that follows it move to the right; if those are many, it goes below.
    """
    places = positions(document)
    start, end = places[source], places[target]
    following = downstream(document, [target]) - {node_id, source}
    lack = max(0, start.x + 2 * COLUMN - end.x) if end.x > start.x and len(following) <= MOST_SHIFTED else 0
    document = edits.move(document, {other: Position(places[other].x + lack, places[other].y) for other in following})
    room = _Room(place for other, place in positions(document).items() if other != node_id)
    near = [Position(round((start.x + end.x + lack) / 2), round(y)) for y in ((start.y + end.y) / 2, start.y, end.y)]
    return edits.move(document, {node_id: next((one for one in near if room.free(one) == one), room.free(near[0]))})


def free_place(document: Document, wanted: Position) -> Position:
    return _Room(positions(document).values()).free(wanted)


class _Room:
    def __init__(self, taken: Iterable[Position]) -> None:
        self._columns: defaultdict[int, list[Position]] = defaultdict(list)
        for position in taken:
            self.take(position)

    def take(self, position: Position) -> Position:
        self._columns[int(position.x // COLUMN)].append(position)
        return position

    def free(self, wanted: Position) -> Position:
        """The place itself, or the first below it that touches no card."""
        x, y = wanted
        near = [other for step in (-1, 0, 1) for other in self._columns[int(x // COLUMN) + step]]
        for other in sorted(near, key=lambda position: position.y):
            if abs(other.x - x) < CARD_WIDTH + 10 and abs(other.y - y) < CARD_HEIGHT + 10:
                y = other.y + ROW
        return Position(x, y)
