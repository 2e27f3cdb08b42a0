"""The commands that change only how a flow looks: places, colours, containers, notes and highlights."""

from collections.abc import Mapping
from typing import Any, Literal

from cteflow_nb.designer.commands import Commands, Ids, picked
from cteflow_nb.flow.state import Edit
from cteflow_nb.graph import annotations, containers, edits, sequencing, tidy
from cteflow_nb.graph.document import Annotation, Container, Document, Position

Places = Mapping[str, tuple[float, float]]


class Arranging(Commands):
    def do_move(
        self, nodes: Places, notes: Places, merge: str | None = None, into: tuple[str | None] | None = None
    ) -> None:
        """Move nodes and annotations. `into` holds the container that the nodes then join, or None for none."""

        def move(document: Document) -> Document:
            document = edits.move(document, {key: Position(*map(round, place)) for key, place in nodes.items()})
            for key, (x, y) in notes.items():
                document = annotations.update(document, key, x=round(x), y=round(y))
            return sequencing.move_checked(document, nodes, into[0]) if into else document

        self._rearrange(move, merge=merge)

    def do_tidy(self, action: str, ids: Ids, title: str) -> bool:
        """Returns whether anything moved."""
        chosen = picked(ids)
        actions: dict[str, Edit] = {
            "all": tidy.everything,
            "selection": lambda old: tidy.selection(old, chosen),
            "apart": tidy.apart,
            "grid": tidy.to_grid,
            "across": lambda old: tidy.distribute(old, chosen, across=True),
            "down": lambda old: tidy.distribute(old, chosen, across=False),
            **dict.fromkeys(tidy.SIDES, lambda old: tidy.align(old, chosen, action)),
        }
        return self._rearrange(actions[action], title=title)

    def do_colour(self, ids: Ids, colour: str) -> None:
        def paint(document: Document) -> Document:
            for node_id in document.within(picked(ids)):
                document = edits.update(document, node_id, colour=edits.colour(colour))
            for key in picked(ids).annotations:
                document = annotations.update(document, key, colour=edits.colour(colour))
            return document

        self._edit(paint)

    def do_group(self, ids: Ids, merge: str) -> str:
        document = self._state.document
        key = edits.free_id(document.containers, "container", numbered=True)
        container = Container(key, key.replace("container_", "Group "), tuple(document.within(picked(ids))))
        self._rearrange(lambda old: edits.keeping_disabled(old, sequencing.put_checked(old, container)), merge=merge)
        return key

    def do_ungroup(self, ids: Ids) -> None:
        def ungroup(document: Document) -> Document:
            for key in picked(ids).containers:
                document = containers.ungroup(document, key)
            return document

        self._edit(lambda old: edits.keeping_disabled(old, ungroup(old)))

    def do_assign(self, nodes: list[str], container: str | None) -> None:
        self._rearrange(lambda old: sequencing.move_checked(old, nodes, container))

    def do_set_container(self, id: str, changes: dict[str, Any], merge: str | None = None) -> None:
        self._edit(lambda old: containers.update(old, id, **changes), merge=merge)

    def do_annotate(self, kind: Literal["note", "highlight"], box: list[float], merge: str) -> str:
        key = edits.free_id(self._state.document.annotations, kind, numbered=True)
        x, y, width, height = map(round, box)
        self._rearrange(lambda old: annotations.put(old, Annotation(key, kind, "", x, y, width, height)), merge=merge)
        return key

    def do_set_annotation(self, id: str, changes: dict[str, Any], merge: str | None = None) -> None:
        self._edit(lambda old: annotations.update(old, id, **changes), merge=merge)
