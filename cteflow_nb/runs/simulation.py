"""The work of a run that only shows its order. `Work` does the same for real."""

import json
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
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

from cteflow_nb.runs.products import Gate, Lost, Product, Write, WrittenTable


class Simulation:
    """It touches no data: a step only takes its time, a table meets its condition, and has one row to loop over."""

    def __init__(self, pace: float) -> None:
        self._pace = pace

    def step(self, stepwise: Stepwise, node_id: str, done: Mapping[str, Product], job: Job, write: bool) -> Product:
        time.sleep(self._pace)
        job.check()
        return Product()

    def combined(self, node: Node, passes: Sequence[Product], timezone: str, job: Job) -> Product:
        return Product()

    def reported(self, written: Sequence[WrittenTable], job: Job) -> Product:
        return Product()

    def of_table(self, condition: Condition, timezone: str, job: Job) -> bool:
        return True

    def distinct(self, loop: Loop, columns: Sequence[str], document: Document, job: Job) -> Rows | None:
        return None

    def is_whole(self, product: Product, job: Job) -> bool:
        return True

    def drop(self, products: Iterable[Product]) -> None:
        pass


