"""The commands of the page that need no database. Each is answered at once, in the order in which they came."""

from dataclasses import replace
from typing import Any

from cteflow_nb.compiler import rewire
from cteflow_nb.designer.mirror import Mirror
from cteflow_nb.errors import FlowError
from cteflow_nb.flow import Flow, calls, homes
from cteflow_nb.flow.state import Edit
from cteflow_nb.formats import files, yaml_read
from cteflow_nb.graph import edits, layout
from cteflow_nb.graph.document import Document, Node, Position
from cteflow_nb.steps import STEPS
from cteflow_nb.steps.base import Input
from cteflow_nb.views.cards import Json


class Edits:
    def __init__(self, flow: Flow, mirror: Mirror) -> None:
        self._flow, self._state, self._mirror = flow, flow._state, mirror

    def do(self, command: str, arguments: Json) -> Any:
        return getattr(self, f"_do_{command}")(**arguments)

    def _edit(self, edit: Edit, merge: str | None = None) -> None:
        self._state.edit(edit, merge=merge, quiet=True)

    def _rearrange(self, edit: Edit) -> None:
        """An edit that would shift the cards that were laid out for us, had they not been pinned first."""
        self._edit(lambda old: edit(edits.move(old, layout.positions(old))))

    def _do_hello(self) -> Json:
        return self._mirror.snapshot()

    def _do_ping(self) -> None:
        """Its answer tells the page that every earlier edit has been applied and sent."""

    def _do_refresh(self) -> None:
        self._mirror.refresh()

    def _do_add(self, type: str, x: float, y: float, after: str | None = None, exact: bool = False) -> str:
        document, wanted = self._state.document, Position(round(x), round(y))
        after = after if after in document.nodes and STEPS[type].inputs != 0 else None
        if after:
            beside = layout.positions(document)[after]
            wanted = Position(beside.x + layout.COLUMN, beside.y)
        node = Node("", type, position=wanted if exact else layout.free_place(document, wanted))
        node = replace(node, id=calls.new_id(document, node))
        self._rearrange(
            lambda old: rewire.connect(edits.put(old, node), after, node.id) if after else edits.put(old, node)
        )
        return node.id

    def _do_move(self, positions: dict[str, tuple[float, float]]) -> None:
        moved = {node_id: Position(round(x), round(y)) for node_id, (x, y) in positions.items()}
        self._rearrange(lambda old: edits.move(old, moved))

    def _do_connect(self, source: str, target: str) -> None:
        self._rearrange(lambda old: rewire.connect(old, source, target))

    def _do_remove(self, nodes: list[str], edges: list[tuple[str, str]]) -> None:
        def remove(document: Document) -> Document:
            for source, target in edges:
                document = edits.disconnect(document, source, target)
            for node_id in nodes:
                document = edits.remove(document, node_id)
            return document

        self._rearrange(remove)

    def _do_swap(self, node: str) -> None:
        self._rearrange(lambda old: edits.update(old, node, sources=old.node(node).sources[::-1]))

    def _do_set(self, node: str, field: str, value: Any, merge: str) -> None:
        if field in ("label", "description"):
            self._edit(lambda old: edits.update(old, node, **{field: value}), merge)
        else:
            stored = STEPS[self._state.document.node(node).type].fields[field].stored(value)
            self._edit(lambda old: edits.set_params(old, node, {field: stored}), merge)

    def _do_build(self, node: str, field: str, answers: dict[str, str]) -> str:
        found = self._state.document.node(node)
        known = [self._mirror.compiled.get(source) for source in found.sources]
        if not all(known) or len(known) != STEPS[found.type].inputs:
            raise FlowError("connect the node's inputs first.")
        inputs = [Input(source.cte, source.cte, source.columns) for source in known if source]
        return STEPS[found.type].fields[field].built(inputs, answers)

    def _do_set_flow(self, field: str, value: Any, merge: str) -> None:
        value = Flow(timezone=value or "UTC").timezone if field == "timezone" else value
        self._edit(lambda old: replace(old, **{field: value}), merge)

    def _do_choose_result(self, node: str) -> None:
        self._edit(lambda old: edits.choose_result(old, node))

    def _do_undo(self) -> None:
        self._state.undo(quiet=True)

    def _do_redo(self) -> None:
        self._state.redo(quiet=True)

    def _do_look(self, x: float, y: float, zoom: float) -> None:
        self._state.look_at({"x": round(x), "y": round(y), "zoom": round(zoom, 3)})

    def _do_import(self, content: bytes = b"") -> Any:
        reading = yaml_read.read(files.decoded(content))
        self._state.notices += reading.warnings
        self._edit(lambda _: reading.document)
        self._state.notify()
        return reading.document.viewport

    def _do_export(self) -> str:
        return self._flow.to_yaml()

    def _do_save_as(self, path: str) -> None:
        homes.save_as(self._flow, path)

    def _do_save(self, overwrite: bool) -> None:
        self._state.save(overwrite=overwrite)

    def _do_reload(self) -> None:
        self._state.reload()

    def _do_dismiss(self) -> None:
        self._state.notices.clear()
        self._state.notify()

    def _do_disconnect(self) -> None:
        self._flow.db = None
