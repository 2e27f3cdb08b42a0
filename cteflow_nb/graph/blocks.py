"""The canvas as blocks that move whole: a container, or a node or note by itself. Notes and highlights go along."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from cteflow_nb.graph import boxes, edits
from cteflow_nb.graph.boxes import Box
from cteflow_nb.graph.document import Document, Position

NEAR = 24  # a note this close belongs to a block; less than any gap that tidying leaves, so it never changes hands


@dataclass(eq=False)
class Block:
    start: Box
    nodes: Sequence[str] = ()
    annotations: list[str] = field(default_factory=list)
    extras: list[Box] = field(default_factory=list)
    """The notes that go along."""
    dx: float = 0
    dy: float = 0

    @property
    def box(self) -> Box:
        return self.start.shifted(self.dx, self.dy)

    @property
    def room(self) -> Box:
        return boxes.around([self.start, *self.extras]).shifted(self.dx, self.dy) if self.extras else self.box

    def carried(self, x: float, y: float) -> Position:
        """Where a point of the block ends: at whole numbers, or where it was if it would move by less than one."""
        return Position(*(at if abs(by) < 1 else math.floor(at + by + 0.5) for at, by in ((x, self.dx), (y, self.dy))))


class Board:
    """A pinned document, cut into blocks. Move them, and then take the `result`.

    The containers in `opened` are no blocks: their members are. Nor do the annotations in `loose` go along.
    """

    def __init__(self, document: Document, *, opened: Collection[str] = (), loose: Collection[str] = ()) -> None:
        self.document = document
        self.places: Mapping[str, Position] = {n.id: n.position for n in document.nodes.values() if n.position}
        self.of_node = {node_id: Block(boxes.of_card(place), [node_id]) for node_id, place in self.places.items()}
        for container in document.containers.values():
            if container.id not in opened:
                box = boxes.of_container(map(self.places.__getitem__, container.members), collapsed=container.collapsed)
                self.of_node |= dict.fromkeys(container.members, Block(box, container.members))
        self.steps = list(dict.fromkeys(self.of_node.values()))
        self.of_annotation: dict[str, Block] = {}
        self._marked: dict[str, list[Block]] = {}
        for annotation in document.annotations.values():
            box = boxes.of_annotation(annotation)
            if annotation.id in loose or not self._attach(annotation.id, annotation.kind, box):
                self.of_annotation[annotation.id] = Block(box, (), [annotation.id])

    @property
    def notes(self) -> list[Block]:
        """Those that stand by themselves."""
        return [block for key, block in self.of_annotation.items() if self.document.annotations[key].kind == "note"]

    def _attach(self, annotation_id: str, kind: str, box: Box) -> bool:
        if kind == "highlight" and (inside := [block for block in self.steps if box.holds_centre_of(block.box)]):
            self._marked[annotation_id] = inside
            return True
        nearest = max(self.steps, key=lambda block: min(box.overlap(block.box)), default=None)
        if nearest is None or min(box.overlap(nearest.box)) < (-NEAR if kind == "note" else 1):
            return False
        nearest.annotations.append(annotation_id)
        nearest.extras += [box] if kind == "note" else []
        return True

    def result(self) -> Document:
        places: dict[str, Position] = {}
        annotations = dict(self.document.annotations)
        for block in [*self.steps, *self.of_annotation.values()]:
            places |= {node: block.carried(*self.places[node]) for node in block.nodes}
            for key in block.annotations:
                x, y = block.carried(annotations[key].x, annotations[key].y)
                annotations[key] = replace(annotations[key], x=x, y=y)
        for key, marked in self._marked.items():  # a highlight keeps its margins around its steps
            old, new = boxes.around(block.start for block in marked), boxes.around(block.box for block in marked)
            own = boxes.of_annotation(annotations[key])
            x, y, width, height = (at + round(after - before) for at, before, after in zip(own, old, new, strict=True))
            width, height = (max(size, boxes.SMALLEST_ANNOTATION) for size in (width, height))
            annotations[key] = replace(annotations[key], x=x, y=y, width=width, height=height)
        return replace(edits.move(self.document, places), annotations=annotations)
