"""The work of a run that only shows its order. `Work` does the same for real."""

import time
from collections.abc import Iterable, Mapping, Sequence

from cteflow_nb.compiler.catalog import Schemas
from cteflow_nb.compiler.stepwise import Stepwise
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.rows import Rows
from cteflow_nb.errors import FlowError
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.graph.handling import Condition, Loop
from cteflow_nb.runs.products import Effect, Product


class Simulation:
    """It touches no data: a step only takes its time, a table meets its condition, and has one row to loop over."""

    def __init__(self, pace: float) -> None:
        self._pace, self.schemas = pace, Schemas()

    def frames(self) -> Mapping[str, int]:
        """For each registered table, a number that changes when it is registered anew."""
        return {}

    def step(self, stepwise: Stepwise, node_id: str, done: Mapping[str, Product], job: Job, write: bool) -> Product:
        time.sleep(self._pace)
        job.check()
        if errors := [one for one in stepwise.offline.nodes[node_id].problems if one.severity == "error"]:
            raise FlowError(problems=errors)
        return Product()

    def combined(self, node: Node, passes: Sequence[Product], timezone: str, job: Job) -> Product:
        return Product()

    def reported(self, effects: Sequence[Effect], job: Job) -> Product:
        return Product()

    def of_table(self, condition: Condition, timezone: str, job: Job) -> bool:
        return True

    def distinct(self, loop: Loop, columns: Sequence[str], document: Document, job: Job) -> Rows | None:
        return None

    def is_whole(self, product: Product, job: Job) -> bool:
        return True

    def drop(self, products: Iterable[Product]) -> None:
        pass
