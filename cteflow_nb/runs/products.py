"""What a step that is done hands on."""

import json
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from cteflow_nb.compiler import write_drift, write_increments
from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.catalog import Rejected, Tables
from cteflow_nb.compiler.query import Compiled
from cteflow_nb.compiler.reading import column_of
from cteflow_nb.compiler.stepwise import ROW, Stepwise, Stored
from cteflow_nb.compiler.write_plan import SAMPLES, Planner, Target
from cteflow_nb.engines.base import CommitUnknown, Session, Unavailable
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.rows import Rows
from cteflow_nb.engines.scratch import Scratch
from cteflow_nb.errors import FlowError, Problem, listing
from cteflow_nb.graph import order
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.graph.handling import MOST_PASSES, Condition, Loop
from cteflow_nb.sql import clock
from cteflow_nb.sql.dialects import POSTGRES
from cteflow_nb.sql.names import literal, matches, quote
from cteflow_nb.steps.subflow import COLUMNS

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
    written: tuple[WrittenTable, ...] = ()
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


