"""A widget to walk a graph of entities: search, click to expand, and read the properties."""

import contextlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, Protocol

import ipywidgets

from cteflow_nb.errors import FlowError
from cteflow_nb.views import network
from cteflow_nb.views.entities import Entity, Tie, Value, counted, dot
from cteflow_nb.views.markup import STILL, escape
from cteflow_nb.views.neighbourhood import Neighbourhood

MOST_MATCHES, EDGES_A_CLICK, MOST_ENTITIES, MOST_CONFLICTS = 50, 10, 200, 5
_CSS = """<style>
.cteflow-explorer { border: 1px solid var(--jp-border-color2, #ddd); border-radius: 6px; padding: 6px }
.cteflow-explorer .cteflow-network.custom-widget { height: 440px; margin: 0; outline: none }
.cteflow-stage { height: 440px; flex: 3 1 420px; min-width: 0; overflow: hidden }
.cteflow-side { height: 440px; flex: 1 1 270px; min-width: 0; overflow: hidden }
.cteflow-entity { line-height: 1.35; overflow-wrap: anywhere; padding: 4px }
.cteflow-entity h3 { font-size: 1.15em; margin: 0 }
.cteflow-entity dl { display: grid; grid-template-columns: fit-content(40%) 1fr; gap: 5px 10px; margin: 8px 0 }
.cteflow-explorer .cteflow-entity :is(dt, dd) { float: none; width: auto; margin: 0; font-weight: normal }
.cteflow-entity dt, .cteflow-entity small { color: var(--jp-ui-font-color2, #616161) }
.cteflow-entity small { display: block }
.cteflow-entity .conflict { border-left: 3px solid var(--jp-warn-color1, #e69500); padding-left: 6px; margin-top: 3px }
</style>"""


class Walk(Protocol):
    def search(self, text: str, most: int) -> list[Entity]: ...

    def ties(self, entity: Entity, skip: int, most: int) -> tuple[list[Tie], int]: ...

    def values(self, entity: Entity, most: int) -> list[Value]: ...


class Explorer(ipywidgets.VBox):  # type: ignore[misc]
    """From `graph.explore()`."""

    def __init__(self, walk: Walk, start: str | None) -> None:
        self._walk, self._matches, self._current = walk, list[Entity](), ""
        self._around: Neighbourhood | None = None
        wide = {"width": "auto"}
        self._search = ipywidgets.Text(
            start or "",
            description="Find",
            placeholder="An identifier, or part of a name, then Enter",
            continuous_update=False,
            style={"description_width": "initial"},
            layout={"flex": "1 1 260px"},
        )
        fit = ipywidgets.Button(description="Fit", tooltip="Show every entity", layout=wide)
        self._wheel = ipywidgets.ToggleButton(description="Zoom by wheel", layout=wide)
        self._list = ipywidgets.Select(rows=5, layout={**wide, "flex": "none"})
        self._status, self._panel = ipywidgets.HTML(), ipywidgets.HTML(layout={"overflow": "auto", "flex": "1 1 0"})
        self._stage = ipywidgets.Box().add_class("cteflow-stage")
        side = ipywidgets.VBox([self._list, self._panel]).add_class("cteflow-side")
        styles = ipywidgets.HTML(network.CSS + _CSS, layout={"display": "none"})
        body = ipywidgets.HBox([self._stage, side], layout={"flex_flow": "row wrap"})
        super().__init__([styles, ipywidgets.HBox([self._search, fit, self._wheel]), body, self._status])
        self.add_class("cteflow-explorer")
        self._search.observe(lambda change: self._find(change.new), "value")
        self._list.observe(
            lambda change: None if change.new is None else self._begin(self._matches[change.new]), "index"
        )
        self._wheel.observe(lambda _: self._set_wheel(), "value")
        fit.on_click(lambda _: self._around and self._around.widget.relayout())
        self._find(start or "")

    @property
    def selected(self) -> str | None:
        """The id of the entity whose properties are shown."""
        return self._current or None

    def __repr__(self) -> str:
        return "<Explorer: run this cell in Jupyter to walk the graph>"

    def _tell(self, words: str) -> None:
        self._status.value = f'<div role="status" class="{STILL}" style="line-height:1.4">{escape(words)}</div>'

    @contextlib.contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except FlowError as error:
            self._tell(f"The graph could not be read: {error}")

    def _find(self, text: str) -> None:
        with self._asking():
            if not (found := self._walk.search(text, MOST_MATCHES)):
                self._tell(f'Nothing matches "{text.strip()}".' if text.strip() else "The graph has no entities.")
                return
            self._list.index, self._matches = None, found
            self._list.options = [(f"{one.caption} · {one.label}", at) for at, one in enumerate(found)]
            self._list.index = 0

    def _begin(self, entity: Entity) -> None:
        before, self._around = self._around, Neighbourhood(entity)
        self._around.widget.on("node", "tap", self._tapped)
        self._set_wheel()
        self._open(entity)
        self._stage.children = [self._around.widget]
        if before:
            before.close()

    def _set_wheel(self) -> None:
        if self._around:
            self._around.widget.user_zooming_enabled = self._wheel.value

    def _tapped(self, node: dict[str, Any]) -> None:
        if self._around and (entity := self._around.entities.get(node["data"]["id"])):
            self._open(entity)

    def _open(self, entity: Entity) -> None:
        assert self._around
        around, id = self._around, entity.id
        with self._asking():
            values, is_full = self._walk.values(entity, MOST_CONFLICTS), len(around.entities) >= MOST_ENTITIES
            if not (around.is_whole(id) or is_full):
                around.add(entity, *self._walk.ties(entity, around.shown.get(id, 0), EDGES_A_CLICK))
            self._current, self._panel.value = id, _panel(entity, values)
            around.mark(id)
            name = network.short(entity.caption, 60)
            if around.is_whole(id):
                self._tell(f"{name} has {counted(around.totals[id], 'edge')}. Click a dashed card to expand it.")
            elif is_full:
                self._tell(f"The view holds {MOST_ENTITIES} entities at most. Find one, to begin again from there.")
            else:
                self._tell(
                    f"{name} has {around.totals[id]:,} edges, and {around.shown[id]} are shown. Click it for more."
                )


def _panel(entity: Entity, values: Sequence[Value]) -> str:
    def shown(value: Value) -> str:
        origin = escape(value.source) + ("" if value.chosen else ", in conflict")
        words = f"{escape(network.short(value.text, 400))}<small>{origin}</small>"
        return words if value.chosen else f'<div class="conflict">{words}</div>'

    rows = "".join(
        f"<dt>{escape(name)}</dt><dd>{''.join(map(shown, some))}</dd>"
        for name, some in groupby(values, lambda value: value.property)
    )
    heading = f"<h3>{escape(network.short(entity.caption, 120))}</h3>{dot(entity.label)} {escape(entity.label)}"
    body = f"{heading}<dl>{rows}</dl><small>{entity.id}</small>"
    return f'<section aria-label="Properties" class="cteflow-entity {STILL}">{body}</section>'
