"""The part of a graph of entities that the explorer shows: it only grows, and no card moves."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import ipycytoscape

from cteflow_nb.views import network
from cteflow_nb.views.entities import Entity, Tie, colour

_WIDTH, _HEIGHT, _LETTERS = 124, 42, 16
_LAYOUT = {"name": "preset", "fit": True, "padding": 20}
_STYLE = [
    {
        "selector": "node",
        "style": {
            **network.CARD,
            "width": _WIDTH,
            "height": _HEIGHT,
            "font-size": 13,
            "background-color": "data(fill)",
        },
    },
    {"selector": "node.unopened", "style": {"border-style": "dashed"}},
    {"selector": "node.current", "style": {"border-width": 5}},
    {
        "selector": "edge",
        "style": {**network.EDGE, **network.EDGE_WORDS, "font-size": 10, "text-rotation": "autorotate"},
    },
    {"selector": "edge:loop", "style": {"control-point-step-size": 64, "text-rotation": "none"}},
]

Point = tuple[float, float]


class Neighbourhood:
    def __init__(self, centre: Entity) -> None:
        self.widget = network.canvas(_STYLE, _LAYOUT)
        self.widget.max_zoom = 1.15
        self.entities: dict[str, Entity] = {}
        self.shown: dict[str, int] = {}
        """How many of each opened entity's edges have been asked for."""
        self.totals: dict[str, int] = {}
        self._nodes: dict[str, Any] = {}
        self._places: dict[str, Point] = {}
        self._edges: set[tuple[str, str, str]] = set()
        self.widget.graph.nodes.append(self._node(centre, (0, 0)))

    def is_whole(self, id: str) -> bool:
        return id in self.totals and self.shown[id] >= self.totals[id]

    def add(self, entity: Entity, ties: Sequence[Tie], total: int) -> None:
        self.shown[entity.id], self.totals[entity.id] = self.shown.get(entity.id, 0) + len(ties), total
        new = [tie.other for tie in sorted(ties) if tie.other.id not in self.entities]
        others = list(dict.fromkeys(new))
        places = self._free_around(self._places[entity.id], len(others))
        nodes = [self._node(other, place) for other, place in zip(others, places, strict=False)]
        arrows = [(type, *((entity.id, other.id)[:: 1 if outward else -1])) for type, outward, other in ties]
        edges = [
            ipycytoscape.Edge(data={"source": start, "target": finish, "label": network.short(type, _LETTERS)})
            for type, start, finish in arrows
            if (type, start, finish) not in self._edges
        ]
        self._edges.update((type, start, finish) for type, start, finish in arrows)
        with self.widget.graph.hold_sync():  # in two messages, the page may meet an edge before its node
            self.widget.graph.nodes.extend(nodes)
            self.widget.graph.edges.extend(edges)

    def mark(self, current: str) -> None:
        for id, node in self._nodes.items():
            node.classes = " ".join(["current"] * (id == current) + ["unopened"] * (not self.is_whole(id)))

    def close(self) -> None:
        graph = self.widget.graph
        for widget in (*graph.edges, *graph.nodes, graph, self.widget.layout, self.widget):
            widget.close()

    def _node(self, entity: Entity, place: Point) -> Any:
        words = "\n".join(network.short(text, _LETTERS) for text in (entity.caption, entity.label))
        data = {"id": entity.id, "label": words, "colour": colour(entity.label), "fill": colour(entity.label, 0.86)}
        self.entities[entity.id], self._places[entity.id] = entity, place
        self._nodes[entity.id] = ipycytoscape.Node(
            data=data, position={"x": place[0], "y": place[1]}, classes="unopened"
        )
        return self._nodes[entity.id]

    def _free_around(self, centre: Point, count: int) -> Iterator[Point]:
        """Places on ever wider ellipses, those that face away from the first entity first."""
        facing = math.atan2(centre[1], centre[0])
        for ring in itertools.count():
            slots = (max(count, 4) if centre == (0, 0) and not ring else 12) + 6 * ring
            for slot in sorted(range(slots), key=lambda slot: min(slot, slots - slot)):
                angle = facing + math.tau * slot / slots
                x = centre[0] + math.cos(angle) * (215 + 135 * ring)
                y = centre[1] + math.sin(angle) * (165 + 90 * ring)
                if all(abs(x - a) > _WIDTH + 8 or abs(y - b) > _HEIGHT + 8 for a, b in self._places.values()):
                    yield round(x), round(y)
