"""One step of a run: whether it goes, and its attempts."""

from abc import ABC, abstractmethod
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
from cteflow_nb.runs.products import Lost, Product, WrittenTable
from cteflow_nb.runs.simulation import Simulation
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


class Halted(Exception):
    """The run was halted before a step could end."""


class Stepping(ABC):
    document: Document
    _sequence: Sequence
    _home: Home
    _control: Control
    _breakpoints: bool
    _needed: frozenset[str]
    _writing: frozenset[str]

    def __init__(self, work: Simulation, tell: Callable[[Event | None], None]) -> None:
        """`tell` hears each line of the log, and None for a change that makes no line."""
        self.outcomes: dict[str, Outcome] = {}
        self.error: FlowError | None = None
        self._work, self._tell, self._memo = work, tell, Memo(work.drop)
        self._pausing: set[tuple[str, Hashable]] = set()
        self._suspect = False

    @abstractmethod
    def _call(self, filled: Node, scene: Scene, writes: bool) -> Product:
        """Run a sub-flow."""

    @contextlib.contextmanager
    def suspecting(self) -> Iterator[None]:
        """If a table is lost, the next resume looks at them all."""
        try:
            yield
        except Lost:
            self._suspect = True
            raise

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
        except Halted:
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
        inputs = [Products(self.outcomes)[source] for source in node.sources]
        tokens = tuple(product.token for product in inputs)
        basis = filled.fingerprint, self.document.timezone, self.document.dialect, tokens, self._saved_at(filled)
        known = self._memo.known(end, scene.key, basis)
        if known and known.product and node.is_output:  # its rows are its input's, which may be in a new table
            known = replace(known, product=replace(known.product, stored=inputs[0].stored))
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
                outcome = self._memo.keep(end, scene.key, basis, outcome)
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
            raise Halted
        try:
            with self._control.job() as job, self.suspecting():
                if self._control.halted:
                    raise Halted
                return ask(job)
        except Cancelled:
            raise Halted from None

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
            except Halted:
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

    def _failed(self, node: Node, error: FlowError) -> Outcome:
        if error.problems[0].node is None:
            problem = Problem(node.id, None, str(error), where=str(node))
            error = FlowError(problems=[problem], sql=error.sql, details=error.details)
        holds = node.handling.on_error == "stop"
        if holds:
            self.error = self.error or error
            self._control.halt("failed")
        return Outcome("failed", str(error), error=error, holds=holds)


def _can_write(node: Node) -> bool:
    return node.is_output or isinstance(node.step, Subflow)
