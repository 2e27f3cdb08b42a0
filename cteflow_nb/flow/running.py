"""Starting a flow's runs, from Python and from the canvas."""

import time
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal

from cteflow_nb.compiler.catalog import Schemas
from cteflow_nb.engines.jobs import Job, interruptibly
from cteflow_nb.errors import FlowError, Problem
from cteflow_nb.flow import calls
from cteflow_nb.flow.base import NodeRef
from cteflow_nb.flow.handle import Handle
from cteflow_nb.flow.past import Past
from cteflow_nb.flow.run import Run, home_of
from cteflow_nb.flow.state import State
from cteflow_nb.graph import sequencing
from cteflow_nb.graph.document import Document
from cteflow_nb.graph.handling import End
from cteflow_nb.graph.sequence import Sequence as Graph
from cteflow_nb.runs import loops, runner, subflows
from cteflow_nb.runs.dependencies import Dependencies, Proposal
from cteflow_nb.runs.reports import Event
from cteflow_nb.runs.scope import Request, Scope
from cteflow_nb.steps.output import Output
from cteflow_nb.steps.subflow import Subflow

MOST_WORKERS = 32
Nodes = NodeRef | Iterable[NodeRef] | None


def start(
    state: State,
    *,
    only: Collection[str] = (),
    start: Collection[str] = (),
    section: Collection[str] = (),
    workers: int = 4,
    simulate: bool = False,
    write: bool = True,
    pace: float = 0.0,
    breakpoints: bool = True,
    repeat: bool = True,
    job: Job | None = None,
) -> Run:
    """A part of the flow goes on in the latest run, if that is open. Unless `repeat`, it keeps what is done."""
    document, run = state.document, state.run
    if isinstance(workers, bool) or not isinstance(workers, int) or not 1 <= workers <= MOST_WORKERS:
        raise FlowError(f"workers must be a whole number from 1 to {MOST_WORKERS}, not {workers!r}.")
    if run and run.status == "running":
        raise FlowError("a run of this flow is under way. Wait for it, or stop it: flow.last_run.stop().")
    if not document.nodes:
        document.result()
    runner.check(document)
    scope = Scope.of(document, only, start, section)
    if errors := _loop_problems(document, scope.needed(document)):
        raise FlowError(problems=errors)
    dependencies = _dependencies(state)
    warnings = [*dependencies.problems(), *(_unsynced(document, one) for one in dependencies.proposals())]
    if not run or scope.chosen is None or run._closed or run._simulated or simulate or run._db is not state.db:
        run = Run(state, job or Job(), simulate=simulate, pace=pace)
    for problem in warnings if write else ():
        if problem.node in scope.asked(document):
            run._journal.events.append(Event(time.time(), problem.node, "warning", str(problem)))
    if job:
        job.check()
    run._go(Request(scope, workers, write, breakpoints), is_part=run is state.run, repeat=repeat and run is state.run)
    return run


def outputs(
    state: State,
    only: Collection[str] = (),
    start: Collection[str] = (),
    section: Collection[str] = (),
    resuming: bool = False,
    repeat: bool = True,
) -> list[dict[str, str]]:
    """The writes that such a run may reach. In a loop, a table's name is given with its placeholders."""
    document, run, home = state.document, state.run, home_of(state)
    scope = run._next.scope if resuming and run else Scope.of(document, only, start, section)
    asked = scope.asked(document)
    if run and (resuming or not repeat):
        asked -= run._runner.keeps(document, home, scope)
    found = []
    for filled in subflows.enabled(document):
        container = document.homes.get(filled.id)
        shown = document.nodes[filled.id] if container and container.execution and container.loop else filled
        steps = [node.step for node in subflows.within(shown, home)] if filled.id in asked else []
        if filled.id in asked and isinstance(shown.step, Subflow) and not steps:
            found.append({"node": filled.id, "table": f"whatever {shown.step.path} writes", "mode": ""})
        for step in steps:
            if isinstance(step, Output):
                table = f"{_schemas(state).output}.{step.table_name}"
                found.append({"node": filled.id, "table": table, "mode": str(step.write_mode)})
    return found


def group(state: State, container_id: str, which: Literal["group", "onward", "failed"]) -> dict[str, Any]:
    """The arguments of `start` that run an execution container, with what follows it, or from its failures on."""
    document = state.document
    members, graph = document.container(container_id).members, Graph(document)
    if which != "failed":
        return {"only" if which == "group" else "start": list(members)}
    report = state.run.groups.get(container_id) if state.run else None
    if not report or report.status != "failed":
        raise FlowError("no step of this container has failed in the latest run.")
    after = set[str]().union(*(graph.beside_after(End("node", member)) for member in report.failed))
    unfinished = {member for member in members if report.passes or not report.failed}  # a loop goes on as a whole
    return {"only": [one for one in members if one in {*report.failed, *after, *unfinished}], "repeat": False}


def proposals(state: State) -> list[Proposal]:
    return _dependencies(state).proposals()


def sync(state: State, accepted: Sequence[Proposal]) -> None:
    def edit(document: Document) -> Document:
        for proposal in accepted:
            document = sequencing.order(document, End("node", proposal.first), End("node", proposal.then))
        return document

    state.edit(edit, title="Sync dependencies")


def _schemas(state: State) -> Schemas:
    return state.db._schemas if state.db else Schemas()


def _dependencies(state: State) -> Dependencies:
    return Dependencies(state.document, home_of(state), _schemas(state))


def _unsynced(document: Document, proposal: Proposal) -> Problem:
    message = (
        f"this reads {proposal.table}, which {proposal.first} writes, and a run may take them in either order. "
        "To make it wait, sync the dependencies: flow.sync_dependencies(apply=True)."
    )
    return Problem(proposal.then, None, message, "warning", where=str(document.nodes[proposal.then]))


def _loop_problems(document: Document, node_ids: Collection[str]) -> list[Problem]:
    found = []
    for container in document.containers.values():
        if container.loop and container.execution and not container.disabled and {*container.members} & {*node_ids}:
            try:
                loops.passes(container.loop, document, lambda _: None)
            except FlowError as error:
                found.append(
                    Problem(None, "loop", str(error), where=f'The container "{container.label or container.id}"')
                )
    return found


class Running(Past):
    def run(
        self,
        *,
        only: Nodes = None,
        start: Nodes = None,
        section: Nodes = None,
        workers: int = 4,
        simulate: bool = False,
        write: bool = True,
        breakpoints: bool = True,
        wait: bool = True,
    ) -> Run:
        """Run the flow step by step, with each step's rows kept in a scratch table. Outputs write, unless told not to.

        `only` runs just those steps, `start` also all that come after them, and `section` all between them. These go
        on in the latest run, and read the rows that it keeps. With `workers=1`, the steps go one at a time.
        """
        parts = {"only": only, "start": start, "section": section}
        flags = {"simulate": simulate, "write": write, "breakpoints": breakpoints}
        arguments: dict[str, Any] = {name: self._ids(name, nodes) for name, nodes in parts.items()}
        arguments |= {name: calls.flag(name, value) for name, value in flags.items()}
        run = interruptibly(lambda job: _start(self._state, workers=calls.plain(workers), job=job, **arguments))
        return run.wait() if calls.flag("wait", wait) else run

    @property
    def last_run(self) -> Run | None:
        """The latest run, started here or on the canvas."""
        return self._state.run

    def sync_dependencies(self, *, apply: bool = False) -> list[Proposal]:
        """The ordering edges that would make each step wait for those that write its tables. `apply` adds them."""
        found = proposals(self._state)
        if calls.flag("apply", apply):
            sync(self._state, found)
        return found

    def _ids(self, name: str, nodes: Nodes) -> list[str]:
        if nodes is None:
            return []
        listed = [nodes] if isinstance(nodes, str | Handle) or not isinstance(nodes, Iterable) else list(nodes)
        if not listed:
            raise FlowError(f"{name} names no step. Leave it out to run the whole flow.")
        return [self._id(node) for node in listed]

    def _run_problems(self) -> list[Problem]:
        document, home = self._state.document, home_of(self._state)
        found = _loop_problems(document, document.nodes)
        if not any(isinstance(node.step, Subflow) for node in document.nodes.values()):
            return found
        try:
            found += _dependencies(self._state).problems()
        except FlowError as error:
            return [*found, *error.problems]
        for node in subflows.enabled(document):
            try:
                if isinstance(node.step, Subflow) and not node.step.faults:
                    subflows.called(node, home)
            except FlowError as error:
                found += error.problems
        return found


_start = start
