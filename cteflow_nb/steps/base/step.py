"""The base of node types, and their registry."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Protocol, TypeVar

from cteflow_nb.errors import FlowError
from cteflow_nb.steps.base import own
from cteflow_nb.steps.base.build import Build
from cteflow_nb.steps.base.fields import Field
from cteflow_nb.steps.base.lists import Row, misspelled
from cteflow_nb.steps.base.places import Fault, Place
from cteflow_nb.steps.base.select import Select

Params = dict[str, Any]


class Upstream(Protocol):
    """A node that a Python call names as an input."""

    @property
    def cte(self) -> str: ...

    def _column_named(self, name: str) -> str:
        """The node's own spelling of a column's name, where that is known."""

    def _values_of(self, column: str, most: int) -> list[str]:
        """A column's distinct values but NULL, as text, sorted. A FlowError past `most`, or with no connection."""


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
    needs_run: ClassVar[bool] = False
    """No query can do its work, so its SQL only tells its columns."""
    in_navixy: bool = True
    """If not, a portable export writes the node as Custom SQL. An instance may differ from its class."""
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

    def summary(self) -> str:
        """One line for the node's card."""
        values = (getattr(self, name) for name in self.fields)
        texts = (value if isinstance(value, str) else ", ".join(map(_text, value)) for value in values)
        return " · ".join(filter(None, texts))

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

    def failures(self) -> Params | None:
        """For a node that tests rows: the changes of parameters under which it gives only those that fail, and why."""
        return None

    arguments: ClassVar[Callable[..., Params]]
    """The parameters for a Python call, from its inputs and its arguments. Every field is also a keyword."""


STEPS: dict[str, type[Step]] = {}
S = TypeVar("S", bound=type[Step])


def step(
    type_name: str,
    *,
    title: str | None = None,
    inputs: int | None = 1,
    order: int = 100,
    colour: str = "#475569",
    icon: str = "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
    method: str | None = None,
    folder: str | None = None,
) -> Callable[[S], S]:
    """Register a node type. `inputs=None` takes any number; `icon` is an SVG path, stroked in a 24 by 24 box."""
    if not isinstance(type_name, str):
        raise FlowError('@step takes the name of the node type, as in @step("z_score").')

    def register(cls: S) -> S:
        if not (isinstance(cls, type) and issubclass(cls, Step)):
            raise FlowError(f'@step("{type_name}") goes on a subclass of Step.')
        members = {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
        cls.fields = {name: value for name, value in members.items() if isinstance(value, Field)}
        cls.type, cls.method = type_name, method or type_name
        cls.title = str(title or type_name.replace("_", " ").capitalize())
        cls.inputs, cls.order, cls.colour, cls.icon = inputs, order, colour, icon
        usual = "Sources" if inputs == 0 else "Outputs" if cls.is_output else "Transform"
        cls.folder = str(folder or (usual if own.is_built_in(cls) else "Own steps"))
        if not own.is_built_in(cls):
            _adopt(cls)
        STEPS[type_name] = cls
        return cls

    return register


def _adopt(cls: type[Step]) -> None:
    """Check a user's class, and give it what it leaves out."""
    own.check(cls, Step, STEPS)
    cls.in_navixy = False
    cls.__doc__ = cls.__doc__ or f"{cls.title}."
    cls.select, cls.summary = own.guarded_select(cls.select), own.guarded_summary(cls.summary)  # type: ignore[method-assign, assignment]
    if getattr(getattr(cls, "arguments", None), "is_default", True):
        cls.arguments = staticmethod(_in_field_order(cls))


def _in_field_order(cls: type[Step]) -> Callable[..., Params]:
    """A Python call that takes the inputs, and then the fields as they are declared."""
    new = inspect.Parameter
    nodes = [new(f"_input_{at + 1}", new.POSITIONAL_ONLY) for at in range(cls.inputs or 0)]
    fields = [new(name, new.POSITIONAL_OR_KEYWORD, default=None) for name in cls.fields]
    signature = inspect.Signature([new("_inputs", new.VAR_POSITIONAL)] if cls.inputs is None else nodes + fields)

    def arguments(*args: Any, **kwargs: Any) -> Params:
        given = signature.bind(*args, **kwargs).arguments
        if not all(hasattr(source, "cte") for source in args[: cls.inputs]):
            raise TypeError("takes its inputs first, and they are nodes")
        return {name: value for name, value in given.items() if name in cls.fields}

    vars(arguments).update(__signature__=signature, is_default=True)
    return arguments


def listed(values: tuple[Any, ...]) -> list[Any] | None:
    """A call's positional arguments, which may also come as one list."""
    is_list = len(values) == 1 and isinstance(values[0], Iterable) and not isinstance(values[0], str | Mapping)
    return list(values[0] if is_list else values) or None


def _text(item: str | Row) -> str:
    return item if isinstance(item, str) else " ".join(filter(None, item.values()))
