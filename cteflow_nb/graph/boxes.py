"""The room that things take on the canvas. `js/src/canvas/geometry.ts` has the same sizes."""

from collections.abc import Iterable
from typing import NamedTuple

from cteflow_nb.graph.document import Annotation, Position

CARD_WIDTH, CARD_HEIGHT = 180, 88
PADDING, HEADER = 16, 28
"""Of a container, around its members."""
GRID = 20
SMALLEST_ANNOTATION = 40


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    def shifted(self, dx: float, dy: float) -> "Box":
        return self._replace(x=self.x + dx, y=self.y + dy)

    def overlap(self, other: "Box") -> tuple[float, float]:
        """How far the two reach into each other, across and down. A gap is negative."""
        return (
            min(self.right, other.right) - max(self.x, other.x),
            min(self.bottom, other.bottom) - max(self.y, other.y),
        )

    def overlaps(self, other: "Box") -> bool:
        return min(self.overlap(other)) > 0

    def holds_centre_of(self, other: "Box") -> bool:
        return self.x <= other.x + other.width / 2 <= self.right and self.y <= other.y + other.height / 2 <= self.bottom


def around(boxes: Iterable[Box]) -> Box:
    every = list(boxes)
    x, y = min(box.x for box in every), min(box.y for box in every)
    return Box(x, y, max(box.right for box in every) - x, max(box.bottom for box in every) - y)


def of_card(position: Position) -> Box:
    return Box(*position, CARD_WIDTH, CARD_HEIGHT)


def of_annotation(annotation: Annotation) -> Box:
    return Box(annotation.x, annotation.y, annotation.width, annotation.height)


def of_container(members: Iterable[Position], *, collapsed: bool) -> Box:
    x, y, width, height = around(map(of_card, members))
    if collapsed:
        return of_card(Position(x, y))
    return Box(x - PADDING, y - PADDING - HEADER, width + 2 * PADDING, height + 2 * PADDING + HEADER)
