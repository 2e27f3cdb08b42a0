"""An execution container in a run: its conditions, its passes, and what comes of them."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import replace

from cteflow_nb.errors import FlowError, Problem, listing
from cteflow_nb.graph.document import Container, Node
from cteflow_nb.graph.handling import End
from cteflow_nb.runs import loops
from cteflow_nb.runs.outcomes import Outcome
from cteflow_nb.runs.reports import Event
from cteflow_nb.runs.simulation import Simulation
from cteflow_nb.runs.stepping import Halted, Scene, Stepping
from cteflow_nb.runs.walking import walk
from cteflow_nb.sql.placeholders import fill_text
from cteflow_nb.sql.values import spelled


class Grouping(Stepping):
    def __init__(self, work: Simulation, tell: Callable[[Event | None], None]) -> None:
        super().__init__(work, tell)
        self.passes: dict[str, tuple[int, int]] = {}
        self.faults: dict[str, FlowError] = {}
        """Of the containers whose conditions or loop could not be worked out."""
        self._loops: dict[str, tuple[Hashable, list[loops.Pass]]] = {}
        self._reached: dict[str, list[Hashable]] = {}
        """The passes that each loop has been through in its present round."""
        self._rounds: Counter[str] = Counter()
        self._continuing: set[str] = set()
        """The loops that can go on where they were. Any other begins again, as its tables are a later pass's."""

    def _container(self, container: Container, outer: Scene) -> None:
        end, members, name = End("container", container.id), container.members, container.label or container.id
        try:
            reason = outer.skips.get(members[0]) or (container.disabled and f'the container "{name}" is disabled.')
            affected = {*members, *self._sequence.after(end)} if container.conditions else ()
            if not reason and (unmet := self._unmet(end, container.conditions, outer, affected)):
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
        table = fill_text(loop.table, {name: variable.value for name, variable in document.variables.items()})
        state = self._state_of(End("container", container.id), [table])
        basis = (
            replace(loop, combine=False),
            state,
            [one for one in document.variables.values() if f"{{{one.name}}}" in held],
        )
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
        goes, before, keys = self._may_start(container.members), self._reached.get(container.id, []), []
        if goes and before and container.id not in self._continuing:
            self._rounds[container.id] += 1
        rounds = *outer.rounds, self._rounds[container.id]
        every: dict[str, list[Outcome]] = {member: [] for member in container.members}
        for number, values in enumerate(passes, 1):
            named = tuple((variable.name, spelled(variable.value)) for variable in values)
            seen[named] += 1
            declared = {**self.document.variables, **{variable.name: variable for variable in values}}
            scene = Scene(replace(self.document, variables=declared), (named, seen[named]), number, rounds)
            keys.append(scene.key)
            self.passes[container.id] = number, len(passes)
            for member in container.members:
                self._set(member, Outcome(), scene)
            self._members(container, scene)
            for member, outcomes in every.items():
                outcomes.append(self.outcomes.get(member, Outcome()))
            if any(member in self._needed and not outcomes[-1].is_settled for member, outcomes in every.items()):
                break
        if goes:
            self._reached[container.id] = keys
        elif keys[: len(before)] == before:
            self._continuing.add(container.id)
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
            failed = [str(number) for number, outcome in enumerate(passes[:-1], 1) if outcome.status == "failed"]
            message = f"{passes[-1].message} (It failed in pass {listing(failed)}.)" if failed else passes[-1].message
            return replace(passes[-1], seconds=seconds, message=message.strip())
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
