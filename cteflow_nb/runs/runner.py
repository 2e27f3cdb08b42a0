"""Takes one flow through a run, and through each resume of it."""

import copy
import time
from collections.abc import Callable, Collection, Hashable, Mapping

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
from cteflow_nb.runs.ledger import Ledger
from cteflow_nb.runs.outcomes import Outcome
from cteflow_nb.runs.products import Effect, Product, WrittenTable
from cteflow_nb.runs.reports import Event
from cteflow_nb.runs.scope import Request, Scope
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
        self._appended: dict[int, Effect] = {}
        self._around: tuple[Mapping[str, int], tuple[int, ...]] = {}, ()
        """For a sub-flow: the writes that its caller has seen, and the rounds of the loops around it."""

    def _forget(self, document: Document, node_ids: Collection[str]) -> None:
        """These steps are to run anew; and with all of a container's, its conditions and loop."""
        whole = [one.id for one in document.containers.values() if set(one.members) <= set(node_ids)]
        self._memo.forget({*(End("node", one) for one in node_ids), *(End("container", one) for one in whole)})
        self._loops = {key: known for key, known in self._loops.items() if key not in whole}
        for key in [key for key in self._called if key[0] in node_ids]:
            (called := self._called.pop(key))._forget(called.document, called.document.nodes)
        self._pausing = {key for key in self._pausing if key[0] not in node_ids}

    def prepare(self, document: Document, home: Home, request: Request, *, repeat: bool = False) -> None:
        """Find what still holds of the flow as it is now. With `repeat`, nothing does of the steps asked for."""
        scope, writes, breakpoints = request.scope, request.writes, request.breakpoints
        if repeat:
            self._forget(document, scope.asked(document))
        self._sequence, self.document, self._home, self._breakpoints = check(document), document, home, breakpoints
        self._needed, self._writing = scope.needed(document), scope.asked(document) if writes else frozenset()
        self.error, self.faults, self.passes, self.outcomes = None, {}, {}, {}
        self._continuing, self._ordered = set(), {}
        self._control = Control(1)
        self._control.halt("paused")
        self._walk()

    def keeps(self, document: Document, home: Home, scope: Scope) -> set[str]:
        """The steps that a resume would not write again."""
        other = copy.copy(self)
        other._tell = lambda _: None
        other.prepare(document, home, Request(scope, 1, writes=True, breakpoints=False))
        rewound = (self._reached.keys() & document.containers.keys()) - other._continuing
        again = {member for container_id in rewound for member in document.containers[container_id].members}
        return {node_id for node_id, outcome in other.outcomes.items() if outcome.is_settled and outcome.final} - again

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
        scene = Scene(self.document, rounds=self._around[1])
        self._ledger, self._spelled = Ledger(self._around[0]), {}

        def visit(unit: End) -> None:
            if unit.kind == "node":
                self._step(unit.id, scene)
            else:
                self._container(self.document.containers[unit.id], scene)

        walk(self._sequence.needs[None], visit, self._control.workers)

    def _prepared(self, filled: Node, scene: Scene, writes: bool) -> "Runner":
        """A sub-flow has a runner of its own, so it shares no rows or variables, and resumes as its caller does."""
        node_id, number, tell_caller = filled.id, scene.number, self._tell

        def tell(event: Event | None) -> None:
            if event:
                words = f"{event.node} {event.status}" + f": {event.message}" * bool(event.message)
                status = "warning" if event.status == "warning" else "note"
                tell_caller(Event(event.at, node_id, status, words, loop_pass=number))

        document, home = subflows.called(filled, self._home)
        check(document)
        runner = self._called.setdefault((node_id, scene.key), Runner(self._work, tell))
        runner._tell, runner._around = tell, (self._seen(End("node", node_id), self._ledger.tables), scene.rounds)
        runner.prepare(document, home, Request(Scope(), 1, writes, breakpoints=False))
        return runner

    def _call_holds(self, filled: Node, scene: Scene, writes: bool) -> bool:
        try:
            return self._prepared(filled, scene, writes).is_complete
        except FlowError:
            return False

    def _call(self, filled: Node, scene: Scene, writes: bool) -> Product:
        runner = self._prepared(filled, scene, writes)
        home = runner._home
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
                return self._work.reported([effect for _, effect in runner._ledger.effects], job)
            except Cancelled:
                raise Halted from None

    def written(self) -> list[WrittenTable]:
        return [effect.table for _, effect in list(self._ledger.effects)]

    def warn_of_second_appends(self) -> None:
        """Where a step was repeated, the rows of its earlier append are still in the table."""
        present = {one.number: (writer, one) for writer, one in self._ledger.effects if one.table.mode == "append"}
        fresh = {effect.name: writer for number, (writer, effect) in present.items() if number not in self._appended}
        left = [effect for number, effect in self._appended.items() if number not in present and effect.name in fresh]
        for name, writer in fresh.items():
            earlier = [self._appended.pop(effect.number).table for effect in left if effect.name == name]
            if rows := sum(table.rows for table in earlier):
                message = f"this run had appended to {earlier[0].table} before, and those rows ({rows:,}) stay."
                self._tell(Event(time.time(), writer, "warning", f"{self.document.nodes[writer]}: {message}"))
        self._appended |= {number: effect for number, (_, effect) in present.items()}
