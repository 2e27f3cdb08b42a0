"""A flow as a value. Nothing here is changed in place: an edit makes a new document that shares the other nodes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from cteflow_nb.errors import FlowError, Problem, nearest
from cteflow_nb.steps import STEPS, Step

MAX_NODES = 10_000


class Position(NamedTuple):
    x: float
    y: float


class Vacancy(NamedTuple):
    """An input that was taken away: its place among the inputs, and the id by which the node's SQL still names it."""

    at: int
    id: str


@dataclass(frozen=True)
class Node:
    id: str
    type: str
    sources: tuple[str, ...] = ()
    params: Mapping[str, Any] = field(default_factory=dict)
    """As stored: with no defaults, and with any keys that the type does not know."""
    label: str = ""
    description: str = ""
    position: Position | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Keys of the node's record that mean nothing to us, kept for export."""
    edge_extra: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The same for the edge from each source."""
    vacancies: tuple[Vacancy, ...] = field(default=(), compare=False)

    @cached_property
    def step(self) -> Step | None:
        """The parameters as their type reads them; None for a type that we do not know."""
        return STEPS[self.type](self.params) if self.type in STEPS else None

    @cached_property
    def meaning(self) -> object:
        """The parameters, equal for two nodes that differ only in defaults and spellings."""
        if self.step is None or self.step.faults:
            return self.params
        return [getattr(self.step, name) for name in self.step.fields]

    @property
    def title(self) -> str:
        return STEPS[self.type].title if self.type in STEPS else self.type

    @property
    def is_output(self) -> bool:
        return self.type in STEPS and STEPS[self.type].is_output

    @property
    def summary(self) -> str:
        return " ".join(self.step.summary().split()) if self.step else ""

    def __str__(self) -> str:
        return f"{self.id} ({self.title})"


@dataclass(frozen=True)
class Document:
    name: str = "flow"
    description: str = ""
    nodes: Mapping[str, Node] = field(default_factory=dict)
    result_id: str | None = None
    """The node chosen as the result, in place of the one that `default_result` gives."""
    timezone: str = "UTC"
    dialect: str = "postgres"
    viewport: Mapping[str, Any] | None = None
    schedule: Mapping[str, Any] | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Unknown keys of the file's top level."""
    own_extra: Mapping[str, Any] = field(default_factory=dict)
    """Unknown keys under `x-cteflow`."""

    def node(self, node_id: str) -> Node:
        if not isinstance(node_id, str) or node_id not in self.nodes:
            raise FlowError(f'there is no node "{node_id}".{nearest(str(node_id), self.nodes)}')
        return self.nodes[node_id]

    def default_result(self) -> str | None:
        """The last Output node, or else the last node that feeds nothing."""
        read = {source for node in self.nodes.values() for source in node.sources}
        outputs = [node.id for node in self.nodes.values() if node.is_output]
        ends = outputs or [node_id for node_id in self.nodes if node_id not in read] or list(self.nodes)
        return ends[-1] if ends else None

    def result(self) -> str:
        if self.result_id is not None and self.result_id not in self.nodes:
            message = f'there is no node "{self.result_id}".{nearest(self.result_id, self.nodes)}'
            raise FlowError(problems=[Problem(None, "output_node_id", message)])
        if found := self.result_id or self.default_result():
            return found
        raise FlowError("the flow has no nodes. Start with a source, such as flow.table(…).")
