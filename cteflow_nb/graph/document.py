"""A flow as a value. Nothing here is changed in place: an edit makes a new document that shares the other nodes."""

import copy
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Literal, NamedTuple, Self, TypeVar, cast

from cteflow_nb.errors import FlowError, Problem, nearest
from cteflow_nb.graph.handling import Condition, Handling, Loop, Ordering
from cteflow_nb.steps import STEPS, Step
from cteflow_nb.steps.base.variables import Variable

T = TypeVar("T")
MAX_NODES = 10_000
COLOURS = ("red", "orange", "yellow", "green", "blue", "purple")


class Position(NamedTuple):
    x: float
    y: float


class Vacancy(NamedTuple):
    """An input that was taken away: its place among the inputs, and the id by which the node's SQL still names it."""

    at: int
    id: str


class _OfType(Generic[T]):
    """A cached property that is worked out again once a user has defined the node's type, or defined it anew."""

    def __init__(self, compute: Callable[["Node"], T]) -> None:
        self._compute, self._key = compute, f"_{compute.__name__}"

    def __get__(self, node: "Node", owner: type) -> T:
        kind, known = STEPS.get(node.type), vars(node).get(self._key)
        if known is None or known[0] is not kind:
            known = vars(node)[self._key] = kind, self._compute(node)
        return cast(T, known[1])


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
    disabled: bool = False
    colour: str = ""
    own_extra: Mapping[str, Any] = field(default_factory=dict)
    """Unknown keys of the node's entry under `x-cteflow`."""
    handling: Handling = field(default_factory=Handling)

    def at(self, position: Position) -> Self:
        """The node in another place. Unlike `replace`, this keeps all that has been worked out about it."""
        if position == self.position:
            return self
        moved = copy.copy(self)
        vars(moved)["position"] = position
        return moved

    @_OfType
    def step(self) -> Step | None:
        """The parameters as their type reads them; None for a type that we do not know."""
        return STEPS[self.type](self.params) if self.type in STEPS else None

    @_OfType
    def meaning(self) -> object:
        """The parameters, equal for two nodes that differ only in defaults and spellings."""
        if self.step is None or self.step.faults:
            return self.params
        return [getattr(self.step, name) for name in self.step.fields]

    @_OfType
    def fingerprint(self) -> int:
        """Changes with anything of the node's own that its rows or its problems depend on."""
        return hash((self.type, STEPS.get(self.type), repr(self.params), self.sources, self.vacancies))

    @cached_property
    def placeholders(self) -> tuple[str, ...]:
        """Each `{word}` in the parameters, whether or not it stands for a variable."""
        return tuple(dict.fromkeys(re.findall(r"\{\w+\}", repr(self.params))))

    @property
    def name(self) -> str:
        return self.label or self.id

    @property
    def title(self) -> str:
        return STEPS[self.type].title if self.type in STEPS else self.type

    @property
    def is_output(self) -> bool:
        return self.type in STEPS and STEPS[self.type].is_output

    @_OfType
    def summary(self) -> str:
        if self.step is None:
            return ""
        text = " ".join(self.step.summary().split())
        unread = [word for word in self.placeholders if word not in text] if self.step.faults else []
        return " · ".join(filter(None, (*unread, text)))

    def __str__(self) -> str:
        return f"{self.id} ({self.title})"


@dataclass(frozen=True)
class Container:
    """Nodes in one box. It has no place of its own: it is drawn around them."""

    id: str
    label: str
    members: tuple[str, ...]
    collapsed: bool = False
    disabled: bool = False
    extra: Mapping[str, Any] = field(default_factory=dict)
    execution: bool = False
    """A run takes it as one sealed unit. Only then do its conditions and its loop count."""
    conditions: tuple[Condition, ...] = ()
    loop: Loop | None = None


@dataclass(frozen=True)
class Annotation:
    id: str
    kind: Literal["note", "highlight"]
    text: str
    x: float
    y: float
    width: float
    height: float
    colour: str = ""
    extra: Mapping[str, Any] = field(default_factory=dict)


class Picked(NamedTuple):
    """The ids of some things on the canvas."""

    nodes: tuple[str, ...] = ()
    containers: tuple[str, ...] = ()
    annotations: tuple[str, ...] = ()


@dataclass(frozen=True)
class Document:
    name: str = "flow"
    description: str = ""
    nodes: Mapping[str, Node] = field(default_factory=dict)
    result_id: str | None = None
    """The node chosen as the result, in place of the one that `default_result` gives."""
    timezone: str = "UTC"
    dialect: str = "postgres"
    containers: Mapping[str, Container] = field(default_factory=dict)
    annotations: Mapping[str, Annotation] = field(default_factory=dict)
    variables: Mapping[str, Variable] = field(default_factory=dict)
    orderings: tuple[Ordering, ...] = ()
    locked: bool = False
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

    def container(self, container_id: str) -> Container:
        if container_id not in self.containers:
            raise FlowError("that container is no longer in the flow.")
        return self.containers[container_id]

    def annotation(self, annotation_id: str) -> Annotation:
        if annotation_id not in self.annotations:
            raise FlowError("that note or highlight is no longer in the flow.")
        return self.annotations[annotation_id]

    @cached_property
    def shape(self) -> tuple[tuple[str, tuple[str, ...], bool], ...]:
        """All that the order of the nodes follows from."""
        return tuple((node.id, node.sources, node.is_output) for node in self.nodes.values())

    @cached_property
    def homes(self) -> Mapping[str, Container]:
        """The container of each node that is in one."""
        return {member: container for container in self.containers.values() for member in container.members}

    @cached_property
    def disabled(self) -> frozenset[str]:
        """The nodes that are disabled, by themselves or with their container."""
        inside = (node_id for node_id, home in self.homes.items() if home.disabled)
        return frozenset([*inside, *(node.id for node in self.nodes.values() if node.disabled)])

    def within(self, picked: Picked) -> list[str]:
        """The picked nodes, and the members of the picked containers."""
        members = [member for container_id in picked.containers for member in self.container(container_id).members]
        return list(dict.fromkeys([*(self.node(node_id).id for node_id in picked.nodes), *members]))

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
