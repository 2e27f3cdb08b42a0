"""The commands that change what a flow does: its nodes, their settings and their edges."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cteflow_nb.compiler import copies, retype, rewire, schedules
from cteflow_nb.designer.commands import Commands, Ids, picked
from cteflow_nb.errors import FlowError
from cteflow_nb.flow import Flow, calls, variables
from cteflow_nb.formats import files, yaml_read, yaml_write
from cteflow_nb.graph import annotations, containers, edits, layout, sequencing
from cteflow_nb.graph.document import Document, Node, Position
from cteflow_nb.steps import STEPS
from cteflow_nb.steps.base import Input
from cteflow_nb.views import cards
from cteflow_nb.views.cards import Json


class Edits(Commands):
    def do_add(
        self,
        at: tuple[float, float],
        type: str | None = None,
        table: tuple[str | None, str] | None = None,
        after: str | None = None,
        before: str | None = None,
        exact: bool = False,
    ) -> str:
        """Add a node of a type, or one that reads a table. With both `after` and `before`, it goes on their edge."""
        document, wanted = self._state.document, Position(*map(round, at))
        node = retype.reading(self._schemas, *table) if table else Node("", type or "")
        if STEPS[node.type].inputs == 0:
            after, before = None, None if after else before
        if not exact and (beside := after or before):
            x, y = layout.positions(document)[document.node(beside).id]
            wanted = Position(x + (layout.COLUMN if after else -layout.COLUMN), y)
        place = wanted if exact else layout.free_place(document, wanted)
        node = replace(node, id=calls.new_id(document, node), position=place)
        if after and (source := self._mirror.checking.compiled.get(after)):
            node = retype.with_time_column(node, source)

        def add(old: Document) -> Document:
            new = edits.put(old, node)
            if after and before:
                return _inserted(new, node.id, after, before)
            if after or before:
                return rewire.connect(new, after or node.id, before or node.id)
            return new if node.is_output else edits.keeping_result(old, new)

        self._rearrange(add)
        return node.id

    def do_connect(self, source: str, target: str) -> None:
        self._rearrange(lambda old: rewire.connect(old, source, target))

    def do_insert(self, node: str, source: str, target: str) -> None:
        title = f"Insert {self._state.document.node(node).name}"
        self._rearrange(lambda old: _inserted(old, node, source, target), title=title)

    def do_disconnect(self, edges: list[tuple[str, str]], orderings: Sequence[tuple[str, str]] = ()) -> None:
        def disconnect(document: Document) -> Document:
            for source, target in edges:
                document = edits.disconnect(document, source, target)
            for first, later in orderings:
                document = sequencing.unorder(document, cards.end_of(first), cards.end_of(later))
            return document

        self._rearrange(disconnect)

    def do_remove(self, ids: Ids, heal: bool = True) -> None:
        def remove(document: Document) -> Document:
            nodes = document.within(picked(ids))
            document = annotations.remove(document, picked(ids).annotations)
            for node_id in () if heal else nodes:
                document = edits.remove(document, node_id)
            return rewire.remove_healing(document, nodes) if heal else document

        self._rearrange(remove)

    def do_swap(self, node: str) -> None:
        self._rearrange(lambda old: edits.update(old, node, sources=old.node(node).sources[::-1]))

    def do_switch(self, ids: Ids, disabled: bool) -> None:
        def switch(document: Document) -> Document:
            for container_id in picked(ids).containers:
                document = containers.update(document, container_id, disabled=disabled)
            for node_id in picked(ids).nodes:
                document = edits.switch(document, node_id, disabled=disabled)
            return document

        self._edit(switch)

    def do_set(self, node: str, field: str, value: Any, merge: str | None = None) -> None:
        if field in ("label", "description"):
            self._edit(lambda old: edits.update(old, node, **{field: value}), merge=merge)
        else:
            stored = STEPS[self._state.document.node(node).type].fields[field].stored(value)
            self._edit(lambda old: edits.set_params(old, node, {field: stored}), merge=merge)

    def do_build(self, node: str, field: str, answers: dict[str, str]) -> str:
        found = self._state.document.node(node)
        known = [self._mirror.checking.compiled.get(source) for source in found.sources]
        if not all(known) or len(known) != STEPS[found.type].inputs:
            raise FlowError("connect the node's inputs first.")
        inputs = [Input(source.cte, source.cte, source.columns) for source in known if source]
        return STEPS[found.type].fields[field].built(inputs, answers)

    def do_set_flow(self, field: str, value: Any, merge: str) -> None:
        value = Flow(timezone=value or "UTC").timezone if field == "timezone" else value
        self._edit(lambda old: replace(old, **{field: value}), merge=merge)

    def do_set_schedule(self, name: str, value: str) -> None:
        """With no cron line, the flow has no schedule."""
        if name == "cron" and not value.strip():
            self._edit(schedules.clear, title="Remove the schedule")
        else:
            self._edit(lambda old: schedules.put(old, **{name: value}), title="Set the schedule")

    def do_declare(self, name: str, type: str, default: str, choices: list[str], replacing: str | None = None) -> None:
        variables.declare(self._state, name, type, default, choices, replacing=replacing)

    def do_undeclare(self, name: str) -> None:
        variables.remove(self._state, name)

    def do_set_variable(self, name: str, text: str) -> None:
        variables.set_value(self._state, name, text)

    def do_choose_result(self, node: str) -> None:
        self._edit(lambda old: edits.choose_result(old, node))

    def do_copy(self, ids: Ids) -> str:
        return yaml_write.write(copies.extract(self._state.document, picked(ids)))

    def do_paste(self, at: tuple[float, float], content: bytes = b"") -> Json:
        reading = yaml_read.read(files.decoded(content))
        return self._paste(reading, at, "Paste", reading.document.timezone)

    def do_duplicate(self, ids: Ids) -> Json:
        document, pasted = copies.duplicate(layout.pinned(self._state.document), picked(ids))
        self._edit(lambda old: edits.keeping_result(old, document), title="Duplicate")
        return pasted._asdict()

    def do_versions(self, node: str) -> list[Json]:
        return [cards.version(version, number, at) for number, (at, version) in self._versions(node).items()]

    def do_revert(self, node: str, number: int) -> None:
        if number not in (versions := self._versions(node)):
            raise FlowError("that configuration is no longer in the history.")
        version = versions[number][1]
        self._edit(lambda old: edits.put(old, version), title=f"Revert {version.name}")

    def _versions(self, node_id: str) -> dict[int, tuple[float, Node]]:
        """Earlier configurations, by the number of the change that ended each, and with its time."""
        past = list(self._state.history.versions(node_id))
        found = retype.earlier(self._state.document, node_id, (node for _, node in past))
        return {past[at][0].number: (past[at][0].at, node) for at, node in found.items()}


def _inserted(document: Document, node_id: str, source: str, target: str) -> Document:
    return layout.make_room(rewire.insert(document, node_id, source, target), node_id, source, target)
