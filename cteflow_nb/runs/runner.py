"""Takes one flow through a run: which step goes when, and what its end means for the others."""

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from cteflow_nb.compiler.stepwise import Stepwise
from cteflow_nb.engines.base import CommitUnknown
from cteflow_nb.engines.jobs import Cancelled, Job
from cteflow_nb.errors import FlowError, Problem, listing
from cteflow_nb.graph.document import Container, Document, Node
from cteflow_nb.graph.handling import Condition, End
from cteflow_nb.graph.sequence import Sequence
from cteflow_nb.runs import conditions, loops, subflows
from cteflow_nb.runs.control import Control
from cteflow_nb.runs.outcomes import Memo, Outcome, Products
from cteflow_nb.runs.reports import Event
from cteflow_nb.runs.scope import Scope
from cteflow_nb.runs.subflows import Home
from cteflow_nb.runs.walking import walk
from cteflow_nb.runs.work import Lost, Product, Simulation, WrittenTable
from cteflow_nb.sql.values import spelled
from cteflow_nb.steps.subflow import Subflow

T = TypeVar("T")


@dataclass
class Scene:
    """The flow outside any loop, or in one pass of a loop."""

    document: Document
    key: Hashable = None
    number: int = 0
    skips: dict[str, str] = field(default_factory=dict)
    """The steps that are skipped whatever their inputs, and why."""

    @cached_property
    def stepwise(self) -> Stepwise:
        return Stepwise(self.document)


class _Halted(Exception):
    """The run was halted before a step could end."""


def check(document: Document) -> Sequence:
    sequence = Sequence(document)
    if cycle := sequence.cycle():
        names = listing(end.id if end.kind == "node" else f"the container {end.id}" for end in cycle)
        advice = "Remove an edge. An execution container counts as one step."
        raise FlowError(
            problems=[Problem(None, None, f"there is a cycle through {names}. {advice}", where="The graph")]
        )
    return sequence


class Runner:
    def __init__(self, work: Simulation, tell: Callable[[Event | None], None]) -> None:
        """`tell` hears each line of the log, and None for a change that makes no line."""
        self.outcomes: dict[str, Outcome] = {}
        self.passes: dict[str, tuple[int, int]] = {}
        self.faults: dict[str, FlowError] = {}
        """Of the containers whose conditions or loop could not be worked out."""
        self.error: FlowError | None = None
        self._work, self._tell, self._memo = work, tell, Memo(work.drop)
        self._loops: dict[str, tuple[Hashable, list[loops.Pass]]] = {}
        self._called: dict[tuple[str, Hashable], Runner] = {}
        self._pausing: set[tuple[str, Hashable]] = set()
        self._suspect = False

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

    @contextlib.contextmanager
    def suspecting(self) -> Iterator[None]:
        """If a table is lost, the next resume looks at them all."""
        try:
            yield
        except Lost:
            self._suspect = True
            raise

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
            for key, (_, outcome) in list(self._memo.outcomes.items()):
                if outcome.product and outcome.product.owns_table and not self._work.is_whole(outcome.product, job):
                    del self._memo.outcomes[key]
        self._suspect = False

    def _walk(self) -> None:
        scene = Scene(self.document)

        def visit(unit: End) -> None:
            if unit.kind == "node":
                self._step(unit.id, scene)
            else:
                self._container(self.document.containers[unit.id], scene)

        walk(self._sequence.needs[None], visit, self._control.workers)

    def _set(self, node_id: str, outcome: Outcome, scene: Scene, *, told: bool = False) -> Outcome:
        if outcome.status == "waiting" and self._control.halted == "stopped":
            outcome = replace(outcome, status="cancelled")
        if outcome.status in ("waiting", "cancelled") and node_id not in self._needed:
            self.outcomes.pop(node_id, None)
            return outcome
        was, self.outcomes[node_id] = self.outcomes.get(node_id), outcome
        if told or (outcome.status == "skipped" and was != outcome and not self._control.halted):
            rows = outcome.report(node_id).rows
            self._tell(
                Event(time.time(), node_id, outcome.status, outcome.message, outcome.seconds, rows, scene.number)
            )
        elif was != outcome:
            self._tell(None)
        return outcome

    def _may_start(self, node_ids: Collection[str]) -> bool:
        return not self._control.halted and not self._needed.isdisjoint(node_ids)

    def _step(self, node_id: str, scene: Scene) -> None:
        node, end = self.document.nodes[node_id], End("node", node_id)
        if outcome := self._by_inputs(node, scene):
            self._set(node_id, outcome, scene)
            return
        try:
            unmet = self._unmet(end, node.handling.conditions, scene, [node_id])
        except _Halted:
            self._set(node_id, Outcome(), scene)
            return
        except FlowError as error:
            self._set(node_id, self._failed(node, error), scene, told=True)
            return
        if unmet:
            jump = f"the run goes from {node_id} to {node.handling.go_to}."
            scene.skips.update(dict.fromkeys(self._sequence.jumped(node_id), jump))
            self._set(node_id, Outcome("skipped", f"its condition is not met: {unmet}."), scene)
            return
        filled, writes = scene.stepwise.filled(node_id), node_id in self._writing and _can_write(node)
        inputs = tuple(self.outcomes[source].product for source in node.sources)
        basis = filled.fingerprint, self.document.timezone, self.document.dialect, inputs, self._saved_at(filled)
        known = self._memo.known(end, scene.key, basis)
        if known and (node_id not in self._needed or (known.status == "done" and known.writes >= writes)):
            self._set(node_id, known, scene)
        elif self._pauses_at(node, scene):
            self._set(node_id, Outcome("paused", "the run is paused at its breakpoint."), scene, told=True)
        elif not self._may_start([node_id]):
            self._set(node_id, Outcome(), scene)
        else:
            self._warn_of_second_append(filled, scene, writes)
            outcome = replace(self._attempts(filled, scene, writes), writes=writes)
            if outcome.status in ("done", "failed"):
                self._memo.keep(end, scene.key, basis, outcome)
            if outcome.status == "done":
                self._pausing.discard((node_id, scene.key))
            self._set(node_id, outcome, scene, told=outcome.status != "waiting")

    def _by_inputs(self, node: Node, scene: Scene) -> Outcome | None:
        """The step's outcome, unless it is free to run."""
        if node.id in scene.skips:
            return Outcome("skipped", scene.skips[node.id])
        level, inputs = self._sequence.level(node.id), []
        for source in node.sources:
            known = self.outcomes.get(source)
            if source not in self._needed and known is None and node.id in self._needed and not self._control.halted:
                return Outcome("skipped", f"its input {source} is a sub-flow that was not asked to run.")
            if not (known and known.is_settled and (known.final or self._sequence.level(source) == level)):
                return Outcome()
            inputs.append(known)
        for source, known in zip(node.sources, inputs, strict=True):
            if known.product is None:
                how = {"failed": "failed", "disabled": "is disabled"}.get(known.status, "was skipped")
                for_failure = any(one.status == "failed" or one.for_failure for one in inputs)
                return Outcome("skipped", f"its input {source} {how}.", for_failure=for_failure)
        if node.id not in self.document.disabled:
            return None
        if len(inputs) == 1:
            return Outcome("disabled", "its input's rows pass through.", inputs[0].product)
        return Outcome("disabled")

    def _unmet(self, end: End, tested: tuple[Condition, ...], scene: Scene, node_ids: Collection[str]) -> str | None:
        """A decision stands until the conditions are edited."""
        if not tested:
            return None
        known = self._memo.decisions.get((end, scene.key))
        if known is None or known[0] != tested:
            zone = self.document.timezone
            found = self._asking(
                node_ids,
                lambda job: conditions.unmet(
                    tested, scene.document, self._home.folder, lambda one: self._work.of_table(one, zone, job)
                ),
            )
            known = self._memo.decisions[end, scene.key] = tested, found
        return known[1]

    def _asking(self, node_ids: Collection[str], ask: Callable[[Job], T]) -> T:
        if not self._may_start(node_ids):
            raise _Halted
        try:
            with self._control.job() as job, self.suspecting():
                if self._control.halted:
                    raise _Halted
                return ask(job)
        except Cancelled:
            raise _Halted from None

    def _saved_at(self, filled: Node) -> int | None:
        """A sub-flow is edited when its file is."""
        try:
            return subflows.path_of(filled, self._home).stat().st_mtime_ns if isinstance(filled.step, Subflow) else None
        except (OSError, FlowError):
            return None

    def _pauses_at(self, node: Node, scene: Scene) -> bool:
        """Once each time: a resume goes past it, even if the step then fails and is tried again."""
        key = node.id, scene.key
        if not (self._breakpoints and node.handling.breakpoint and self._may_start([node.id])) or key in self._pausing:
            return False
        self._pausing.add(key)
        self._control.halt("paused")
        return True

    def _warn_of_second_append(self, filled: Node, scene: Scene, writes: bool) -> None:
        earlier = self._memo.outcomes.get((End("node", filled.id), scene.key))
        tables = earlier[1].product.written if writes and filled.is_output and earlier and earlier[1].product else ()
        for table in tables:
            if table.mode == "append":
                message = (
                    f"{filled}: this run has appended {table.rows:,} rows to {table.table} already, and they stay."
                )
                self._tell(Event(time.time(), filled.id, "warning", message, loop_pass=scene.number))

    def _attempts(self, filled: Node, scene: Scene, writes: bool) -> Outcome:
        handling, attempt, spent = filled.handling, 0, 0.0
        while True:
            attempt += 1
            started = [time.perf_counter()]
            try:
                product = self._attempt(filled, scene, writes, attempt, started)
            except _Halted:
                return Outcome()
            except FlowError as error:
                spent += time.perf_counter() - started[0]
                if attempt <= handling.retries and not isinstance(error, CommitUnknown | Lost):
                    self._tell(Event(time.time(), filled.id, "retrying", str(error), loop_pass=scene.number))
                    self._control.rest(handling.retry_seconds)
                    if not self._control.halted:
                        continue
                return replace(self._failed(filled, error), seconds=spent, attempts=attempt)
            for warning in product.warnings:
                self._tell(Event(time.time(), filled.id, "warning", str(warning), loop_pass=scene.number))
            unwritten = "it ran without writing." if _can_write(filled) and not writes else ""
            message = "; ".join(f"wrote {table!r}" for table in product.written) or unwritten
            return Outcome("done", message, product, spent + time.perf_counter() - started[0], attempt)

    def _attempt(self, filled: Node, scene: Scene, writes: bool, attempt: int, started: list[float]) -> Product:
        def begin() -> None:
            started[0] = time.perf_counter()
            self._set(filled.id, Outcome("running", attempts=attempt), scene, told=True)

        def step(job: Job) -> Product:
            begin()
            return self._work.step(scene.stepwise, filled.id, Products(self.outcomes), job, writes)

        if not isinstance(filled.step, Subflow):
            return self._asking([filled.id], step)
        begin()
        return self._call(filled, scene, writes)

    def _call(self, filled: Node, scene: Scene, writes: bool) -> Product:
        """The sub-flow has a runner of its own, so it shares no rows or variables, and resumes as its caller does."""

        def tell(event: Event | None) -> None:
            if event:
                words = " ".join(
                    filter(None, (f"{event.node} {event.status}:" if event.message else "", event.message))
                )
                status = "warning" if event.status in ("warning", "failed") else "note"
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
            raise _Halted
        with self._control.job() as job:
            try:
                return self._work.reported(runner.written(), job)
            except Cancelled:
                raise _Halted from None

    def written(self) -> list[WrittenTable]:
        products = (outcome.product for _, outcome in list(self._memo.outcomes.values()))
        return [table for product in products if product for table in product.written]

    def _failed(self, node: Node, error: FlowError) -> Outcome:
        if error.problems[0].node is None:
            problem = Problem(node.id, None, str(error), where=str(node))
            error = FlowError(problems=[problem], sql=error.sql, details=error.details)
        holds = node.handling.on_error == "stop"
        if holds:
            self.error = self.error or error
            self._control.halt("failed")
        return Outcome("failed", str(error), error=error, holds=holds)

    def _container(self, container: Container, outer: Scene) -> None:
        end, members, name = End("container", container.id), container.members, container.label or container.id
        try:
            reason = outer.skips.get(members[0]) or (container.disabled and f'the container "{name}" is disabled.')
            if not reason and (unmet := self._unmet(end, container.conditions, outer, members)):
                reason = f'the condition of the container "{name}" is not met: {unmet}.'
            if reason:
                barred = self._sequence.after(end) if members[0] not in outer.skips or container.disabled else ()
                outer.skips.update(dict.fromkeys((*members, *barred), reason))
            passes = self._passes(container) if container.loop and not reason else None
        except (_Halted, FlowError) as error:
            for member in members:
                self._set(member, Outcome(), outer)
            if isinstance(error, FlowError):
                problem = Problem(None, None, str(error), where=f'The container "{name}"')
                self.faults[container.id] = fault = FlowError(problems=[problem], details=error.details)
                self.error = self.error or fault
                self._control.halt("failed")
            return
        if passes is None:
            self._members(container, outer)
        else:
            self._loop(container, passes, outer)

    def _members(self, container: Container, scene: Scene) -> None:
        walk(self._sequence.needs[container.id], lambda unit: self._step(unit.id, scene), self._control.workers)

    def _passes(self, container: Container) -> list[loops.Pass]:
        """They are found once, so that a loop that writes its own table does not change them."""
        loop, document = container.loop, self.document
        assert loop
        held = repr(loop)
        basis = replace(loop, combine=False), [one for one in document.variables.values() if f"{{{one.name}}}" in held]
        types = [document.variables[one.name].type for one in loop.variables if one.name in document.variables]
        known = self._loops.get(container.id)
        if known is None or known[0] != repr((basis, types)):
            found = self._asking(
                container.members,
                lambda job: loops.passes(loop, document, lambda names: self._work.distinct(loop, names, document, job)),
            )
            known = self._loops[container.id] = repr((basis, types)), found
        return known[1]

    def _loop(self, container: Container, passes: list[loops.Pass], outer: Scene) -> None:
        seen: Counter[Hashable] = Counter()
        every: dict[str, list[Outcome]] = {member: [] for member in container.members}
        for number, values in enumerate(passes, 1):
            named = tuple((variable.name, spelled(variable.value)) for variable in values)
            seen[named] += 1
            declared = {**self.document.variables, **{variable.name: variable for variable in values}}
            scene = Scene(replace(self.document, variables=declared), (named, seen[named]), number)
            self.passes[container.id] = number, len(passes)
            for member in container.members:
                self._set(member, Outcome(), scene)
            self._members(container, scene)
            for member, outcomes in every.items():
                outcomes.append(self.outcomes.get(member, Outcome()))
            if any(member in self._needed and not outcomes[-1].is_settled for member, outcomes in every.items()):
                break
        for member, outcomes in every.items():
            if not outcomes:
                self._set(member, Outcome("skipped", "the loop has no passes."), outer)
            elif len(outcomes) < len(passes) or not all(outcome.is_settled for outcome in outcomes):
                self._set(member, replace(outcomes[-1], final=False), outer)
            else:
                self._set(member, self._after_loop(container, self.document.nodes[member], outcomes), outer)

    def _after_loop(self, container: Container, node: Node, passes: list[Outcome]) -> Outcome:
        """Rows that lack a failed pass would be wrong. A pass that was skipped only adds none."""
        assert container.loop
        seconds = sum(outcome.seconds or 0 for outcome in passes) or None
        products = tuple(outcome.product for outcome in passes if outcome.product)
        if not container.loop.combine or not products:
            return replace(passes[-1], seconds=seconds)
        for number, outcome in enumerate(passes, 1):
            if outcome.status == "failed" or outcome.for_failure:
                return replace(outcome, message=f"in pass {number}, {outcome.message}", seconds=seconds)
        end, last = End("node", node.id), next(outcome for outcome in reversed(passes) if outcome.product)
        if known := self._memo.known(end, "combined", products):
            return known
        try:
            zone = self.document.timezone
            product = self._asking([node.id], lambda job: self._work.combined(node, products, zone, job))
        except _Halted:
            return replace(last, final=False)
        except FlowError as error:
            return self._set(node.id, self._failed(node, error), Scene(self.document), told=True)
        outcome = replace(last, product=product, seconds=seconds)
        self._memo.keep(end, "combined", products, outcome)
        return outcome


def _can_write(node: Node) -> bool:
    return node.is_output or isinstance(node.step, Subflow)
