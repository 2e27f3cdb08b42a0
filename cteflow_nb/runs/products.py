"""What a step that is done hands on."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.query import Compiled
from cteflow_nb.compiler.stepwise import Stored
from cteflow_nb.compiler.write_plan import Target
from cteflow_nb.engines.jobs import Job
from cteflow_nb.errors import FlowError, Problem


class WrittenTable(Protocol):
    @property
    def node(self) -> str: ...
    @property
    def table(self) -> str: ...
    @property
    def mode(self) -> str: ...
    @property
    def rows(self) -> int: ...


Write = Callable[[Target, Analysis, Job], tuple[Sequence[WrittenTable], Sequence[Problem]]]


_NUMBERS = itertools.count()


@dataclass(frozen=True)
class Effect:
    """One write."""

    name: str
    """The table's, with no schema and in lower case."""
    table: WrittenTable
    number: int = field(default_factory=_NUMBERS.__next__)


class Gate(NamedTuple):
    """A Check on the way to a step: the query for the rows that fail it, or why there is none."""

    node: str
    where: str
    query: str | FlowError


@dataclass(frozen=True, eq=False)
class Product:
    """In a simulation it is empty."""

    stored: Stored | None = None
    compiled: Compiled | None = None
    gates: tuple[Gate, ...] = ()
    effects: tuple[Effect, ...] = ()
    warnings: tuple[Problem, ...] = ()
    owns_table: bool = False
    token: object = field(default_factory=object)
    """The steps that it feeds are repeated when this changes."""


class Lost(FlowError):
    """A scratch table is gone or empty, as after a crash of the server."""

    def __init__(self, node_id: str) -> None:
        super().__init__(
            f"the kept rows of {node_id} are gone from the database. Resume the run to work them out again."
        )
        self.node_id = node_id
