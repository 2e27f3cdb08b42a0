"""One step of a run: whether it goes, and its attempts."""

import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from cteflow_nb.compiler.stepwise import Stepwise
from cteflow_nb.engines.base import CommitUnknown
from cteflow_nb.engines.jobs import Cancelled, Job
from cteflow_nb.errors import FlowError, Problem
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.graph.handling import Condition, End
from cteflow_nb.graph.sequence import Sequence
from cteflow_nb.runs import conditions
from cteflow_nb.runs.control import Control
from cteflow_nb.runs.dependencies import tables_read
from cteflow_nb.runs.ledger import Ledger
from cteflow_nb.runs.outcomes import Decision, Memo, Outcome, Products
from cteflow_nb.runs.products import Lost, Product
from cteflow_nb.runs.reports import Event
from cteflow_nb.runs.simulation import Simulation
from cteflow_nb.runs.subflows import Home
from cteflow_nb.sql.placeholders import fill_text
from cteflow_nb.steps.output import Output
from cteflow_nb.steps.subflow import Subflow

T = TypeVar("T")


@dataclass
class Scene:
    """The flow outside any loop, or in one pass of a loop."""

    document: Document
    key: Hashable = None
    number: int = 0
    rounds: tuple[int, ...] = ()
    """How often each loop around it has been begun again. In a new round, what replaces rows is written again."""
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
    _ledger: Ledger
    _ordered: dict[End, set[str]]
    _spelled: dict[tuple[str, str], str]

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

    @abstractmethod
    def _call_holds(self, filled: Node, scene: Scene, writes: bool) -> bool:
        """Whether a sub-flow that was done has nothing to repeat."""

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
        node = self.document.nodes[node_id]
        outcome, tested = (
            self._by_inputs(node, scene),
            () if node_id in self.document.disabled else node.handling.conditions,
        )
        jumped = self._sequence.jumped(node_id) if tested else set()
        # Though it is not asked to run, it may decide whether others do.
        guards = outcome and outcome.status == "waiting" and node_id not in self._needed and jumped & self._needed
        try:
            if (not outcome or guards) and (
                unmet := self._unmet(End("node", node_id), tested, scene, {node_id, *jumped})
            ):
                scene.skips.update(dict.fromkeys(jumped, f"the run goes from {node_id} to {node.handling.go_to}."))
                outcome = Outcome("skipped", f"its condition is not met: {unmet}.")
        except Halted:
            outcome = Outcome()
        except FlowError as error:
            self._set(node_id, self._failed(node, error), scene, told=True)
            return
        outcome = self._set(node_id, outcome, scene) if outcome else self._go(scene.stepwise.filled(node_id), scene)
        if outcome.product and outcome.status == "done":
            self._ledger.note(node_id, outcome.product.effects)

    def _go(self, filled: Node, scene: Scene) -> Outcome:
        node_id, end = filled.id, End("node", filled.id)
        writes, basis = node_id in self._writing and _can_write(filled), self._basis(filled, scene)
        known = self._memo.known(end, scene.key, basis)
        if known and known.product and filled.is_output:  # its rows are its input's, which may be in a new table
            stored = Products(self.outcomes)[filled.sources[0]].stored if filled.sources else None
            known = replace(known, product=replace(known.product, stored=stored))
        if node_id not in self._needed:
            return self._set(node_id, known or self._memo.known(end, ("failed", scene.key), basis) or Outcome(), scene)
        is_call = isinstance(filled.step, Subflow)
        if known and known.writes >= writes and (not is_call or self._call_holds(filled, scene, known.writes)):
            return self._set(node_id, known, scene)
        if self._pauses_at(filled, scene):
            return self._set(node_id, Outcome("paused", "the run is paused at its breakpoint."), scene, told=True)
        if not self._may_start([node_id]):
            return self._set(node_id, Outcome(), scene)
        outcome = replace(self._attempts(filled, scene, writes), writes=writes)
        if outcome.status == "done":
            outcome = self._memo.keep(end, scene.key, basis, outcome)
            self._pausing.discard((node_id, scene.key))
        elif outcome.status == "failed":  # apart, so that undoing the edit that broke it repeats nothing
            self._memo.keep(end, ("failed", scene.key), basis, outcome)
        return self._set(node_id, outcome, scene, told=outcome.status != "waiting")

    def _basis(self, filled: Node, scene: Scene) -> Hashable:
        """All that a step's outcome follows from, but for what others do to the database."""
        document, step = self.document, filled.step
        inputs = tuple(Products(self.outcomes)[source].token for source in filled.sources)
        may_differ = self._ledger.tables or self._work.frames()
        read = list(tables_read(filled, document, self._work.schemas)) if may_differ else []
        tables = self._state_of(End("node", filled.id), read)
        rounds = scene.rounds if isinstance(step, Output) and step.write_mode != "append" else ()
        return filled.fingerprint, document.timezone, document.dialect, inputs, tables, rounds

    def _state_of(self, reader: End, tables: Iterable[str]) -> Hashable:
        names = {name for table in tables for name in (table.strip().lower(), table.strip().lower().partition(".")[2])}
        frames = sorted((name, frame) for name, frame in self._work.frames().items() if name in names)
        return *self._seen(reader, names).items(), *frames

    def _seen(self, reader: End, tables: Iterable[str]) -> dict[str, int]:
        def is_ordered(writer: str) -> bool:
            if reader not in self._ordered:
                self._ordered[reader] = self._sequence.before(reader) | self._sequence.after(reader)
            return writer in self._ordered[reader] or End("node", writer) == reader

        return self._ledger.seen(tables, is_ordered)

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

    def _unmet(self, end: End, tested: tuple[Condition, ...], scene: Scene, affected: Collection[str]) -> str | None:
        """A decision stands until the conditions, their variables or the run's writes to their tables change.

        A container that was skipped stays so whatever becomes of the variables.
        """
        if not tested:
            return None
        values = {name: variable.value for name, variable in scene.document.variables.items()}
        named = {one.name.strip() for one in tested if one.on == "variable"}
        held = [value for name, value in values.items() if name in named or f"{{{name}}}" in repr(tested)]
        basis = tested, self._state_of(end, [fill_text(one.name, values) for one in tested if one.on == "table"])
        known = self._memo.decisions.get((end, scene.key))
        stays = known and (known.values == held or (known.unmet and end.kind == "container"))
        if not (known and stays and known.basis == basis):
            zone = self.document.timezone
            unmet = self._asking(
                affected,
                lambda job: conditions.unmet(
                    tested, scene.document, self._home.folder, lambda one: self._work.of_table(one, zone, job)
                ),
            )
            known = self._memo.decisions[end, scene.key] = Decision(basis, held, unmet)
        return known.unmet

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

    def _pauses_at(self, node: Node, scene: Scene) -> bool:
        """Once each time: a resume goes past it, even if the step then fails and is tried again."""
        key = node.id, scene.key
        if not (self._breakpoints and node.handling.breakpoint and self._may_start([node.id])) or key in self._pausing:
            return False
        self._pausing.add(key)
        self._control.halt("paused")
        return True

    def _check_spelling(self, filled: Node) -> None:
        name = filled.step.writes() if filled.step else ""
        if (first := self._spelled.setdefault((filled.id, name.casefold()), str(name))) != name:
            message = f'two passes would write "{first}" and "{name}", which are one table, as letter case is ignored.'
            raise FlowError(f"{message} Make the names differ.")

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
                    continue
                return replace(self._failed(filled, error), seconds=spent, attempts=attempt)
            for warning in product.warnings:
                self._tell(Event(time.time(), filled.id, "warning", str(warning), loop_pass=scene.number))
            unwritten = "it ran without writing." if _can_write(filled) and not writes else ""
            message = "; ".join(f"wrote {effect.table!r}" for effect in product.effects) or unwritten
            return Outcome("done", message, product, spent + time.perf_counter() - started[0], attempt)

    def _attempt(self, filled: Node, scene: Scene, writes: bool, attempt: int, started: list[float]) -> Product:
        def begin() -> None:
            started[0] = time.perf_counter()
            self._set(filled.id, Outcome("running", attempts=attempt), scene, told=True)

        def step(job: Job) -> Product:
            begin()
            if writes:
                self._check_spelling(filled)
            return self._work.step(scene.stepwise, filled.id, Products(self.outcomes), job, writes)

        if not isinstance(filled.step, Subflow):
            return self._asking([filled.id], step)
        if self._control.halted:
            raise Halted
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
