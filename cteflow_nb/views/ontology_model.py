"""An ontology's labels, their sources and its edges: as text, and as a graph in a notebook."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from cteflow_nb.views import network
from cteflow_nb.views.entities import colour, counted
from cteflow_nb.views.markup import STILL, escape

_LETTERS = 30
_LAYOUT = {"name": "dagre", "rankDir": "TB", "nodeSep": 48, "rankSep": 90, "padding": 16}
_STYLE = [
    {"selector": "node", "style": {**network.CARD, "width": "data(width)", "height": 44}},
    {"selector": "node[kind = 'source']", "style": {"shape": "barrel", "font-size": 11, "border-width": 1}},
    {"selector": "node[kind = 'label']", "style": {"background-color": "data(fill)", "font-size": 15}},
    {"selector": "edge", "style": network.EDGE},
    {"selector": "edge[label]", "style": {**network.EDGE_WORDS, "font-size": 11, "control-point-step-size": 64}},
    {"selector": "edge[^label]", "style": {"line-style": "dashed", "width": 1.5, "target-arrow-shape": "none"}},
    {
        "selector": "edge:loop",
        "style": {"loop-direction": "90deg", "loop-sweep": "-24deg", "control-point-step-size": 90},
    },
]


class SourceCard(NamedTuple):
    path: str
    instance: str
    identifiers: Sequence[str]

    @property
    def known_by(self) -> str:
        return ", ".join(self.identifiers) or "its id alone"


class LabelCard(NamedTuple):
    name: str
    sources: Sequence[SourceCard]


class Verb(NamedTuple):
    type: str
    path: str
    start: str
    start_by: str
    finish: str
    finish_by: str


class ModelView:
    def __init__(self, labels: Sequence[LabelCard], verbs: Sequence[Verb]) -> None:
        self._labels, self._verbs = labels, verbs

    def _lines(self) -> Iterator[str]:
        yield f"Ontology of {counted(len(self._labels), 'label')} and {counted(len(self._verbs), 'edge')}"
        for name, sources in self._labels:
            yield f"  {name}"
            for source in sources:
                yield f"    {source.path}{source.instance and f' ({source.instance})'}, by {source.known_by}"
        for type, path, start, start_by, finish, finish_by in self._verbs:
            yield f"  {start} ({start_by}) —{type}→ {finish} ({finish_by}), from {path}"

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        heading, _, lines = repr(self).partition("\n")
        return f'<details class="{STILL}"><summary>{escape(heading)}</summary><pre>{escape(lines)}</pre></details>'

    def _ipython_display_(self) -> None:
        network.show(repr(self), self._repr_html_(), self.widget)

    @cached_property
    def widget(self) -> Any:
        """The graph, as an `ipycytoscape.CytoscapeWidget`."""
        import ipycytoscape

        ids = {label.name: str(at) for at, label in enumerate(self._labels)}
        nodes, edges = [], []
        for name, sources in self._labels:
            look = {"colour": colour(name), "fill": colour(name, 0.86)}
            nodes.append({"id": ids[name], "kind": "label", **_words([name], 9.5), **look})
            for at, source in enumerate(sources):
                id = f"{ids[name]}.{at}"
                nodes.append({"id": id, "kind": "source", **_words([source.path, source.known_by], 6.4), **look})
                edges.append({"source": id, "target": ids[name]})
        for type, start, finish in dict.fromkeys((verb.type, verb.start, verb.finish) for verb in self._verbs):
            edges.append({"source": ids[start], "target": ids[finish], "label": network.short(type, _LETTERS)})
        widget = network.canvas(_STYLE, _LAYOUT)
        widget.max_zoom = 1.1
        widget.graph.nodes.extend(ipycytoscape.Node(data=data) for data in nodes)
        widget.graph.edges.extend(ipycytoscape.Edge(data=data) for data in edges)
        return widget


def _words(lines: Sequence[str], letter_width: float) -> dict[str, Any]:
    shown = [network.short(line, _LETTERS) for line in lines]
    return {"label": "\n".join(shown), "width": max(100, round(28 + letter_width * max(map(len, shown))))}
