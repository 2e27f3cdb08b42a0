"""The commands that start and steer a run, and read its rows and its history. Each runs in a thread."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from cteflow_nb.designer.commands import Commands
from cteflow_nb.designer.previews import PREVIEW_ROWS
from cteflow_nb.engines.jobs import Job
from cteflow_nb.errors import FlowError
from cteflow_nb.flow import past, running
from cteflow_nb.flow.run import Run
from cteflow_nb.runs.dependencies import Proposal
from cteflow_nb.views import cards
from cteflow_nb.views.cards import Json

WORKERS = 4
PACE_SECONDS = 0.4
SIMULATION_SECONDS = 20
"""A large flow is simulated at a faster pace, so as to take about this long at most."""


class Running(Commands):
    def do_run(
        self, job: Job, scope: Mapping[str, Any], simulate: bool, serial: bool, allowed: Sequence[Json], write: bool
    ) -> list[Json] | None:
        """If it would write a table that is not `allowed`, it does not start, and returns all that it would write."""
        state = self._state
        part = running.group(state, scope["container"], scope["which"]) if "container" in scope else scope
        if write and not simulate and (targets := self._unallowed(allowed, **part)):
            return targets
        pace = min(PACE_SECONDS, SIMULATION_SECONDS / (len(state.document.nodes) or 1)) if simulate else 0
        running.start(state, **part, workers=1 if serial else WORKERS, simulate=simulate, write=write, pace=pace)
        return None

    def do_resume_run(self, job: Job, allowed: Sequence[Json], write: bool) -> list[Json] | None:
        """As `do_run`. A run that was begun without writing stays so."""
        run = self._run
        snapshot = run._snapshot()
        write = write and snapshot.writes
        if write and not snapshot.simulated and (targets := self._unallowed(allowed, resuming=True)):
            return targets
        run.resume(wait=False, write=write)
        return None

    def do_steer_run(self, job: Job, action: Literal["pause", "stop", "cancel", "close"]) -> None:
        run = self._run
        {"pause": run.pause, "stop": run.stop, "cancel": run.cancel, "close": run.close}[action]()

    def do_kept_rows(self, job: Job, node: str) -> Json:
        rows = self._run._rows(job, node, PREVIEW_ROWS)
        return {"columns": cards.columns(rows.columns), "rows": cards.cells(rows.cells())}

    def do_proposals(self, job: Job) -> list[Json]:
        return list(map(_proposal, running.proposals(self._state)))

    def do_sync(self, job: Job, accepted: Sequence[Json]) -> None:
        running.sync(self._state, [one for one in running.proposals(self._state) if _proposal(one) in accepted])

    def do_runs(self, job: Job) -> list[Json]:
        return [
            {
                **{key: getattr(run, key) for key in ("id", "started", "seconds", "status")},
                "steps": {node_id: (step.status, step.seconds) for node_id, step in run.steps.items()},
            }
            for run in past.runs(self._state)
        ]

    def do_run_log(self, job: Job, run: str, most: int, node: str | None = None) -> list[Json]:
        """The open run is asked itself, since the history holds no simulation."""
        if (latest := self._state.run) and latest.id == run:
            events = [event for event in latest._events() if node in (None, event.node)]
        else:
            events = past.log(self._state, run, node)
        keys = ("at", "node", "status", "message", "seconds", "rows")
        return [{**{key: getattr(event, key) for key in keys}, "pass": event.loop_pass} for event in events[-most:]]

    @property
    def _run(self) -> Run:
        if self._state.run is None:
            raise FlowError("the flow has no run. Start one with Run.")
        return self._state.run

    def _unallowed(self, allowed: Sequence[Json], **part: Any) -> list[Json]:
        targets = running.outputs(self._state, **part)
        return targets if any(target not in allowed for target in targets) else []


def _proposal(proposal: Proposal) -> Json:
    return {"first": f"n:{proposal.first}", "later": f"n:{proposal.then}", "table": proposal.table}
