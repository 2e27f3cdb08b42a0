"""The base of node types, and their registry."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Protocol, TypeVar

from cteflow_nb.steps.base.build import Build
from cteflow_nb.steps.base.fields import Field, misspelled
from cteflow_nb.steps.base.places import Fault, Place
from cteflow_nb.steps.base.select import Select

Params = dict[str, Any]


class Upstream(Protocol):
    """A node that a Python call names as an input."""

    @property
    def cte(self) -> str: ...

    def _column_named(self, name: str) -> str:
        """The node's own spelling of a column's name, where that is known."""


class Step(ABC):
    """A node type. An instance is one node's parameters, read through the fields that its class declares."""

    type: ClassVar[str]
    title: ClassVar[str]
    method: ClassVar[str]
    inputs: ClassVar[int | None]
    order: ClassVar[int]
    folder: ClassVar[str]
    """Of the palette."""
    colour: ClassVar[str]
    icon: ClassVar[str]
    fields: ClassVar[Mapping[str, Field[Any]]]
    input_names: ClassVar[tuple[str, ...]] = ()
    is_output: ClassVar[bool] = False
    in_navixy: ClassVar[bool] = True
    """If not, a portable export writes the node as Custom SQL."""
    needs_columns: ClassVar[bool] = False
    """The node's SQL is only a guess while its input's columns are unknown."""

    def __init__(self, params: Mapping[str, Any]) -> None:
        self.faults: list[Fault] = misspelled(params, self.fields, Place())
        for name, field in self.fields.items():
            vars(self)[name] = field.read(
                params.get(name),
                Place(name, words=field.label if field.label.isupper() else field.label.lower()),
                self.faults,
            )

    @abstractmethod
    def select(self, build: Build) -> Select:
        """The node's query. It is called with unset parameters too, so that every fault is found in one pass."""

    @abstractmethod
    def summary(self) -> str:
        """One line for the node's card."""

    @staticmethod
    def starter(first_input: str) -> Params:
        """The parameters that a blank node gets with its first input, which SQL calls `first_input`."""
        return {}

    def name(self) -> str:
        """What a new node's id is made from, if not from its type."""
        return ""

    def writes(self) -> str:
        """The table that the node writes."""
        return ""

    arguments: ClassVar[Callable[..., Params]]
    """The parameters for a Python call, from its inputs and its arguments. Every field is also a keyword."""


STEPS: dict[str, type[Step]] = {}
S = TypeVar("S", bound=type[Step])


def step(
    type_name: str, *, title: str, inputs: int | None, order: int, colour: str, icon: str, method: str | None = None
) -> Callable[[S], S]:
    """Register a node type. `inputs=None` takes any number; `icon` is an SVG path, stroked in a 24 by 24 box."""

    def register(cls: S) -> S:
        cls.type, cls.title, cls.method = type_name, title, method or type_name
        cls.inputs, cls.order, cls.colour, cls.icon = inputs, order, colour, icon
        cls.folder = "Sources" if inputs == 0 else "Outputs" if cls.is_output else "Transform"
        cls.fields = {name: value for name, value in vars(cls).items() if isinstance(value, Field)}
        STEPS[type_name] = cls
        return cls

    return register
