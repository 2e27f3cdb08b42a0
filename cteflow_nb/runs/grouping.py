"""An execution container in a run: its conditions, its passes, and what comes of them."""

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

from cteflow_nb.runs.stepping import Halted, Scene, Stepping


class Grouping(Stepping):
    def __init__(self, work: Simulation, tell: Callable[[Event | None], None]) -> None:
        super().__init__(work, tell)
        self.passes: dict[str, tuple[int, int]] = {}
        self.faults: dict[str, FlowError] = {}
        """Of the containers whose conditions or loop could not be worked out."""
        self._loops: dict[str, tuple[Hashable, list[loops.Pass]]] = {}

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
        except (Halted, FlowError) as error:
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
        if known := self._memo.known(end, "combined", tokens := tuple(product.token for product in products)):
            return known
        try:
            zone = self.document.timezone
            product = self._asking([node.id], lambda job: self._work.combined(node, products, zone, job))
        except Halted:
            return replace(last, final=False)
        except FlowError as error:
            return self._set(node.id, self._failed(node, error), Scene(self.document), told=True)
        return self._memo.keep(end, "combined", tokens, replace(last, product=product, seconds=seconds))


