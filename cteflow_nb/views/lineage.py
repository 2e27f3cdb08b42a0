"""Where a column came from: as plain data, as text, and as a graph in a notebook."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any

from cteflow_nb.compiler.lineage import Feed, Spot
from cteflow_nb.graph.document import Document
from cteflow_nb.views import network
from cteflow_nb.views.markup import STILL, escape

MOST_LINES = 200
_WIDTH, _HEIGHT, _ACROSS, _DOWN, _LETTERS = 180, 42, 200, 72, 26
_ROOM, _LEAST_ZOOM = 800, 0.6
_STYLE = [
    {"selector": "node", "style": {**network.CARD, "width": _WIDTH, "height": _HEIGHT}},
    {"selector": "node[kind = 'table']", "style": {"shape": "barrel", "background-color": "#d9ebff"}},
    {"selector": "node[kind = 'unknown']", "style": {"border-style": "dashed", "background-color": "#ffe9b8"}},
    {"selector": "node[kind = 'asked']", "style": {"font-weight": "bold", "border-width": 4}},
    {"selector": "edge", "style": network.EDGE},
]


class Lineage:
    """The columns whose values make up one column of a node, back to the tables. Use `flow.lineage` to get one."""

    def __init__(self, document: Document, feeds: Mapping[Spot, Feed]) -> None:
        self._document, self._feeds = document, feeds
        self.node, self.column = next(reversed(list(feeds)))

    @property
    def origins(self) -> Sequence[str]:
        """Columns of tables, as `schema.table.column`."""
        return list(dict.fromkeys(str(origin) for feed in self._feeds.values() for origin in feed.origins))

    @property
    def links(self) -> Sequence[tuple[tuple[str, str], tuple[str, str]]]:
        """Each `(node, column)` on the way, paired with one that is made from it."""
        return [((a.node, a.column), (b.node, b.column)) for b, feed in self._feeds.items() for a in feed.spots]

    @property
    def columns(self) -> Mapping[str, Sequence[str]]:
        """The columns on the way, by node."""
        found: dict[str, list[str]] = {}
        for node_id, column in self._feeds:
            found.setdefault(node_id, []).append(column)
        return found

    @property
    def edges(self) -> Sequence[tuple[str, str]]:
        """The flow's edges on the way, as `(source, target)`."""
        pairs = dict.fromkeys((source[0], target[0]) for source, target in self.links)
        return [(source, target) for source, target in pairs if source in self._document.nodes[target].sources]

    @property
    def unknown(self) -> Mapping[str, str]:
        """The nodes past which the column could not be followed, each with the reason."""
        return {spot.node: feed.unknown for spot, feed in self._feeds.items() if feed.unknown}

    def __repr__(self) -> str:
        lines = list(self._lines())
        rest = [f"… and {len(lines) - MOST_LINES:,} more"] if len(lines) > MOST_LINES else []
        return "\n".join([self._heading(), *lines[:MOST_LINES], *rest])

    def _heading(self) -> str:
        origins = [*self.origins, *(f"what cannot be told at {node_id}" for node_id in self.unknown)]
        return f"{self.column} of {self.node} comes from {', '.join(origins) or 'no column of a table'}"

    def _lines(self) -> Iterator[str]:
        for spot, feed in reversed(list(self._feeds.items())):
            made_from = [*(f"{node}.{column}" for node, column in feed.spots), *map(str, feed.origins)]
            made_from += [f"unknown, as {feed.unknown}"] if feed.unknown else []
            yield f"  {spot.node}.{spot.column} ← {', '.join(made_from) or 'no column'}"

    def _repr_html_(self) -> str:
        heading, _, lines = repr(self).partition("\n  ")
        body = f"<summary>{escape(heading)}</summary><pre>  {escape(lines)}</pre>"
        return f'<details class="{STILL}">{body}</details>'

    def _ipython_display_(self) -> None:
        network.show(repr(self), self._repr_html_(), self.widget)

    @cached_property
    def widget(self) -> Any:
        """The graph, as an `ipycytoscape.CytoscapeWidget`."""
        import ipycytoscape

        cards, arrows = self._graph()
        places = _placed(list(cards), arrows)
        across, down = ([place[axis] for place in places.values()] for axis in "xy")
        # ipycytoscape would fit the graph before the widget has its height.
        zoom = max(min(1, _ROOM / (max(across) - min(across) + _ACROSS)), _LEAST_ZOOM)
        pan = {"x": (_ACROSS / 2 - min(across)) * zoom, "y": (_DOWN / 2 - min(down)) * zoom}
        widget = network.canvas(_STYLE, {"name": "preset", "fit": False, "zoom": zoom, "pan": pan})
        widget.layout.height = f"{(_DOWN - min(down)) * zoom:.0f}px"
        widget.graph.nodes.extend(
            ipycytoscape.Node(data={"id": key, **card}, position=places[key]) for key, card in cards.items()
        )
        widget.graph.edges.extend(ipycytoscape.Edge(data={"source": a, "target": b}) for a, b in arrows)
        return widget

    def _graph(self) -> tuple[dict[str, dict[str, str]], list[tuple[str, str]]]:
        """The cards, each after those that feed it, and the arrows. A node that only passes a column on has none."""
        cards: dict[str, dict[str, str]] = {}
        keys: dict[object, str] = {}

        def card(thing: object, column: str, home: str, kind: str, colour: str = network.GREY) -> str:
            key = keys.setdefault(thing, str(len(keys)))
            words = "\n".join(network.short(text, _LETTERS) for text in (column, home))
            cards[key] = {"label": words, "kind": kind, "colour": colour}
            return key

        arrows = []
        for spot, feed in self._feeds.items():
            sources = list(dict.fromkeys(keys[source] for source in feed.spots))
            sources += [
                card(str(origin), origin.column, origin.table.rpartition(".")[2], "table") for origin in feed.origins
            ]
            names = [source.column for source in feed.spots] + [origin.column for origin in feed.origins]
            if feed.is_copy and names == [spot.column] and not feed.unknown and spot != (self.node, self.column):
                keys[spot] = sources[0]
                continue
            sources += [card((spot.node,), "?", "cannot be followed", "unknown")] if feed.unknown else []
            step, kind = self._document.nodes[spot.node].step, "asked" if spot == (self.node, self.column) else "step"
            target = card(spot, spot.column, spot.node, kind, step.colour if step else network.GREY)
            arrows += [(source, target) for source in sources]
        return cards, arrows


def _placed(keys: Sequence[str], arrows: Sequence[tuple[str, str]]) -> dict[str, dict[str, float]]:
    """From the bottom up: each card stands above all that it feeds, and as near their middle as there is room."""
    fed: dict[str, list[str]] = {key: [] for key in keys}
    for source, target in arrows:
        fed[source].append(target)
    depth: dict[str, int] = {}
    for key in reversed(keys):
        depth[key] = max((depth[target] + 1 for target in fed[key]), default=0)
    lanes: dict[str, float] = {}
    for level in range(max(depth.values()) + 1):
        wanted = {key: fmean([lanes[target] for target in fed[key]] or [0]) for key in keys if depth[key] == level}
        lane = -float("inf")
        for key in sorted(wanted, key=wanted.__getitem__):
            lanes[key] = lane = max(wanted[key], lane + 1)
        drift = fmean(lanes[key] - wanted[key] for key in wanted)
        lanes |= {key: lanes[key] - drift for key in wanted}
    return {key: {"x": lanes[key] * _ACROSS, "y": -depth[key] * _DOWN} for key in keys}
