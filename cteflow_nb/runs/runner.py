"""Takes one flow through a run, and through each resume of it."""

import time
from collections.abc import Callable, Collection, Hashable

from cteflow_nb.engines.base import CommitUnknown
from cteflow_nb.engines.jobs import Cancelled
from cteflow_nb.errors import FlowError, Problem, listing
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.graph.handling import End
from cteflow_nb.graph.sequence import Sequence
from cteflow_nb.graph.sequencing import go_to_fault
from cteflow_nb.runs import subflows
from cteflow_nb.runs.control import Control
from cteflow_nb.runs.grouping import Grouping
from cteflow_nb.runs.outcomes import Outcome
from cteflow_nb.runs.products import Product, WrittenTable
from cteflow_nb.runs.reports import Event
from cteflow_nb.runs.scope import Scope
from cteflow_nb.runs.simulation import Simulation
from cteflow_nb.runs.stepping import Halted, Scene
from cteflow_nb.runs.subflows import Home
from cteflow_nb.runs.walking import walk


def check(document: Document) -> Sequence:
    sequence = Sequence(document)
    if cycle := sequence.cycle():
        names = listing(end.id if end.kind == "node" else f"the container {end.id}" for end in cycle)
        advice = "Remove an edge. An execution container counts as one step."
        raise FlowError(
            problems=[Problem(None, None, f"there is a cycle through {names}. {advice}", where="The graph")]
        )
    for node in document.nodes.values():
        if node.handling.conditions and node.id not in document.disabled and (fault := go_to_fault(sequence, node.id)):
            raise FlowError(problems=[Problem(node.id, "go_to", fault, where=f"{node}, go to")])
    return sequence


class Runner(Grouping):
    def __init__(self, work: Simulation, tell: Callable[[Event | None], None]) -> None:
        super().__init__(work, tell)
        self._called: dict[tuple[str, Hashable], Runner] = {}

    def _forget(self, document: Document, node_ids: Collection[str]) -> None:
        """These steps are to run anew; and with all of a container's, its conditions and loop."""
        whole = [one.id for one in document.containers.values() if set(one.members) <= set(node_ids)]
        self._memo.forget({*(End("node", one) for one in node_ids), *(End("container", one) for one in whole)})
        self._loops = {key: known for key, known in self._loops.items() if key not in whole}
        self._called = {key: runner for key, runner in self._called.items() if key[0] not in node_ids}
        self._pausing = {key for key in self._pausing if key[0] not in node_ids}

    def prepare(
        self, document: Document, home: Home, scope: Scope, *, writes: bool, breakpoints: bool, repeat: bool = False
    ) -> None:
        """Find what still holds of the flow as it is now. With `repeat`, nothing does of the steps asked for."""
        if repeat:
            self._forget(document, scope.asked(document))
        self._sequence, self.document, self._home, self._breakpoints = check(document), document, home, breakpoints
        self._needed, self._writing = scope.needed(document), scope.asked(document) if writes else frozenset()
        self.error, self.faults, self.passes, self.outcomes = None, {}, {}, {}
        self._control = Control(1)
        self._control.halt("paused")
        self._walk()

    def keeps(self, document: Document, home: Home, scope: Scope) -> set[str]:
        """The steps that a resume would not write again."""
        other = Runner(self._work, lambda _: None)
        other._memo, other._loops = self._memo, self._loops
        other.prepare(document, home, scope, writes=True, breakpoints=False)
        return {node_id for node_id, outcome in other.outcomes.items() if outcome.is_settled and outcome.final}

    def cancelled(self) -> dict[str, Outcome]:
        """The outcomes, once the steps that wait are given up."""
        waits = ("waiting", "paused")
        return {key: Outcome("cancelled") if one.status in waits else one for key, one in self.outcomes.items()}

    def run(self, control: Control) -> None:
        self._control = control
        if self._suspect:
            self._forget_lost()
        self._walk()

    @property
    def is_complete(self) -> bool:
        outcomes = (self.outcomes.get(node_id) for node_id in self._needed)
        return not self.faults and all(outcome and outcome.is_settled and outcome.final for outcome in outcomes)

    def _forget_lost(self) -> None:
        with self._control.job() as job:
            self._memo.lose(lambda product: self._work.is_whole(product, job))
        self._suspect = False

    def _walk(self) -> None:
        scene = Scene(self.document)

        def visit(unit: End) -> None:
            if unit.kind == "node":
                self._step(unit.id, scene)
            else:
                self._container(self.document.containers[unit.id], scene)

        walk(self._sequence.needs[None], visit, self._control.workers)

    def _call(self, filled: Node, scene: Scene, writes: bool) -> Product:
        """The sub-flow has a runner of its own, so it shares no rows or variables, and resumes as its caller does."""

        def tell(event: Event | None) -> None:
            if event:
                words = " ".join(
                    filter(None, (f"{event.node} {event.status}:" if event.message else "", event.message))
                )
                status = "warning" if event.status == "warning" else "note"
                self._tell(
                    Event(event.at, filled.id, status, words or f"{event.node} {event.status}", loop_pass=scene.number)
                )

        document, home = subflows.called(filled, self._home)
        runner = self._called.setdefault((filled.id, scene.key), Runner(self._work, tell))
        runner.prepare(document, home, Scope(), writes=writes, breakpoints=False)
        runner.run(Control(self._control.workers, self._control))
        if error := runner.error:
            kind = CommitUnknown if isinstance(error, CommitUnknown) else FlowError
            problem = Problem(filled.id, None, f"in {home.callers[-1].name}, {error}", where=str(filled))
            raise kind(problems=[problem], sql=error.sql, details=error.details)
        if not runner.is_complete:
            raise Halted
        for outcome in runner.outcomes.values():
            if outcome.status == "failed":
                self._tell(Event(time.time(), filled.id, "warning", f"in {home.callers[-1].name}, {outcome.message}"))
        with self._control.job() as job:
            try:
                return self._work.reported(runner.written(), job)
            except Cancelled:
                raise Halted from None

    def written(self) -> list[WrittenTable]:
        products = (outcome.product for _, outcome in list(self._memo.outcomes.values()))
        return [table for product in products if product for table in product.written]
