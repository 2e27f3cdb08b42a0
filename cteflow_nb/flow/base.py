"""What all the parts of a flow share. `Flow` is made of those parts, a topic a file."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.engines import Database
from cteflow_nb.engines.jobs import interruptibly
from cteflow_nb.engines.rows import Rows
from cteflow_nb.errors import FlowError, warn
from cteflow_nb.flow import execution
from cteflow_nb.flow.handle import Handle
from cteflow_nb.flow.state import State

T = TypeVar("T")
NodeRef = Handle | str


class FlowBase:
    _state: State

    @property
    def db(self) -> Database | None:
        return self._state.db

    @db.setter
    def db(self, db: Database | None) -> None:
        self._state.connect(db)

    def _id(self, node: NodeRef | None) -> str:
        document = self._state.document
        if isinstance(node, Handle) and node.flow is not self:
            raise FlowError(f"{node.id} is a node of another flow.")
        return document.result() if node is None else document.node(node.id if isinstance(node, Handle) else node).id

    def _analysis(self, target: str | None = None) -> tuple[Analysis, FlowError | None]:
        document = self._state.document
        return interruptibly(lambda job: execution.analyse_anyhow(document, self.db, job, target))

    def _run(self, node: NodeRef | None, consume: Callable[[Iterator[Rows]], T], limit: int | None = None) -> T:
        document, target = self._state.document, self._id(node)
        outcome = interruptibly(lambda job: execution.run(document, self.db, job, target, consume, limit))
        for problem in outcome.warnings:
            warn(problem)
        return outcome.value
