"""Ordering edges and containers, as Python holds them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, cast

from cteflow_nb.engines import Database
from cteflow_nb.engines.jobs import Job, interruptibly
from cteflow_nb.errors import FlowError, listing, nearest
from cteflow_nb.flow import calls
from cteflow_nb.flow.base import FlowBase, NodeRef
from cteflow_nb.flow.handle import Handle
from cteflow_nb.flow.measuring import Measuring
from cteflow_nb.graph import containers, edits, handling, loop_variables, sequencing
from cteflow_nb.graph.document import Container, Document, Node
from cteflow_nb.graph.handling import End, Loop

if TYPE_CHECKING:
    from cteflow_nb.flow.flow import Flow

LOOK_UP_SECONDS = 5.0
_SETTINGS = ("nodes", "label", "execution", "conditions", "loop", "combine", "disabled")


class ContainerHandle:
    """A container. Its settings are attributes to read and set."""

    flow: Flow
    id: str

    def __init__(self, flow: Flow, container_id: str) -> None:
        vars(self).update(flow=flow, id=container_id)

    @property
    def _container(self) -> Container:
        return self.flow._state.document.container(self.id)

    @property
    def members(self) -> list[Handle]:
        return [self.flow[member] for member in self._container.members]

    @property
    def label(self) -> str:
        return self._container.label

    @property
    def execution(self) -> bool:
        return self._container.execution

    @property
    def disabled(self) -> bool:
        return self._container.disabled

    @property
    def conditions(self) -> list[dict[str, str]]:
        return [*map(handling.plain_condition, self._container.conditions)]

    @property
    def loop(self) -> dict[str, Any] | None:
        return handling.plain_loop(loop) if (loop := self._container.loop) else None

    @property
    def combine(self) -> bool:
        return bool((loop := self._container.loop) and loop.combine)

    def set(self, **changes: Any) -> Self:
        """Change what `flow.container` takes, as one undo step. None takes the conditions or the loop away."""
        if "members" in changes:
            changes["nodes"] = changes.pop("members")
        for name in changes.keys() - {*_SETTINGS}:
            raise FlowError(f'a container has no "{name}".{nearest(name, _SETTINGS)}\nIt has: {listing(_SETTINGS)}.')
        self.flow._set_container(self._container.id, changes)
        return self

    def ungroup(self) -> None:
        """Remove the container, with its loop, its conditions and its ordering edges. Its steps stay."""
        self.flow._state.edit(lambda old: edits.keeping_disabled(old, containers.ungroup(old, self.id)))

    def __setattr__(self, name: str, value: Any) -> None:
        self.set(**{name: value})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ContainerHandle) and (other.flow, other.id) == (self.flow, self.id)

    def __hash__(self) -> int:
        return hash((self.flow, self.id))

    def __repr__(self) -> str:
        if (found := self.flow._state.document.containers.get(self.id)) is None:
            return f"<{self.id}, which was ungrouped>"
        return f"<{self.id} ({'Execution container' if found.execution else 'Container'}): {listing(found.members)}>"


EndRef = NodeRef | ContainerHandle


class Sequencing(FlowBase):
    def order(self, first: EndRef, then: EndRef) -> None:
        """In a run, start `then` only when `first` has ended. Each is a step or an execution container."""
        self._state.edit(lambda old: sequencing.order(old, self._end(first), self._end(then)))

    def unorder(self, first: EndRef, then: EndRef) -> None:
        self._state.edit(lambda old: sequencing.unorder(old, self._end(first), self._end(then)))

    @property
    def orderings(self) -> list[tuple[Handle | ContainerHandle, Handle | ContainerHandle]]:
        """Each ordering edge, as what comes first and what waits for it."""

        def held(end: End) -> Handle | ContainerHandle:
            return (Handle if end.kind == "node" else ContainerHandle)(cast("Flow", self), end.id)

        return [(held(first), held(then)) for first, then in self._state.document.orderings]

    @property
    def containers(self) -> dict[str, ContainerHandle]:
        return {key: ContainerHandle(cast("Flow", self), key) for key in self._state.document.containers}

    def container(
        self,
        id: str,
        nodes: Iterable[NodeRef] | NodeRef | None = None,
        *,
        label: str | None = None,
        execution: bool | None = None,
        conditions: Iterable[Mapping[str, Any]] | Mapping[str, Any] | None = None,
        loop: Mapping[str, Any] | None = None,
        combine: bool | None = None,
        disabled: bool | None = None,
    ) -> ContainerHandle:
        """Put steps in a container, or find the one of this id. What is not given stays as it is.

        With `execution`, `conditions` or a `loop`, a run takes it as one sealed unit. A loop is such as
        `{"region": ["East", "West"], "n": range(1, 4), "c": {"letters": ["A", "F"], "exclude": ["C"]}}`, or
        `{"table": "sales", "columns": ["region"], "where": "amount > 0"}`. With `combine`, the steps after the
        container read the rows of every pass, and not those of the last.
        """
        if not calls.text("id", id).strip():
            raise FlowError("id cannot be empty.")
        given = zip(_SETTINGS, (nodes, label, execution, conditions, loop, combine, disabled), strict=True)
        self._set_container(id, {name: value for name, value in given if value is not None})
        return ContainerHandle(cast("Flow", self), id)

    def _set_container(self, container_id: str, changes: Mapping[str, Any]) -> None:
        for name in changes.keys() & {"execution", "combine", "disabled"}:
            calls.flag(name, changes[name])
        own = {key: changes[key] for key in ("label", "disabled") if key in changes}
        calls.text("label", own.get("label", ""))
        if "nodes" in changes:
            nodes = changes["nodes"]
            own["members"] = tuple(map(self._id, nodes)) if _is_several(nodes) else (self._id(nodes or ""),)

        def edit(old: Document) -> Document:
            if container_id not in old.containers and not own.get("members"):
                hint = nearest(container_id, old.containers) or " To make it, give its steps: nodes=[…]."
                raise FlowError(f'there is no container "{container_id}".{hint}')
            container = old.containers.get(container_id) or Container(container_id, container_id, ())
            document = sequencing.put_checked(old, replace(container, **own))
            settings = {key: changes[key] for key in ("execution", "conditions") if key in changes}
            if changes.get("loop") is not None:
                document, settings["loop"] = self._looping(document, changes["loop"], container.loop)
            elif "loop" in changes:
                settings["loop"] = None
            if "combine" in changes and (loop := settings.get("loop", container.loop)):
                settings["loop"] = replace(loop, combine=changes["combine"])
            elif changes.get("combine"):
                raise FlowError(f'the container "{container_id}" has no loop, so no passes to combine. Give it one.')
            return sequencing.set_container(document, container_id, **settings)

        self._state.edit(edit)

    def _looping(self, document: Document, given: object, was: Loop | None) -> tuple[Document, Loop]:
        whole = {"combine": bool(was and was.combine), **handling.whole_loop(given)}
        declared, loop = loop_variables.declaring(document, whole)
        return interruptibly(lambda job: with_samples(document, declared, loop, self.db, job)), loop

    def _end(self, end: EndRef) -> End:
        """An id alone is a step's, or else a container's."""
        document = self._state.document
        if isinstance(end, ContainerHandle):
            if end.flow is not self:
                raise FlowError(f"{end.id} is a container of another flow.")
            return End("container", end.id)
        if isinstance(end, str) and end in document.containers and end not in document.nodes:
            return End("container", end)
        return End("node", self._id(end or ""))


def _is_several(nodes: object) -> bool:
    return isinstance(nodes, Iterable) and not isinstance(nodes, str)


def with_samples(before: Document, after: Document, loop: Loop, db: Database | None, job: Job) -> Document:
    """Each variable that a loop has just declared for a column gets the column's type and first value.

    The table may be one that the run itself makes, so where it cannot be read they stay empty text.
    """
    new = [one for one in loop.variables if one.kind == "column" and one.name not in before.variables]
    nodes = [Node("rows", "table", params={"table_name": loop.table, "schema": loop.schema})]
    nodes += [Node("kept", "filter", ("rows",), {"dynamic_conditions": [loop.where]})] if loop.where.strip() else []
    reading = Document(
        nodes={node.id: node for node in nodes},
        timezone=before.timezone,
        dialect=before.dialect,
        variables=before.variables,
    )
    variables = dict(after.variables)
    for one in new if db and loop.table else ():
        with suppress(FlowError):
            variables[one.name] = Measuring(reading, db, job, LOOK_UP_SECONDS).first(nodes[-1].id, one.column, one.name)
        job.check()
    return replace(after, variables=variables)
