"""Follows a flow's open run, whoever started it, and reads the statistics of its steps when a run comes to rest."""

import contextlib
import functools
from collections.abc import Callable, Mapping

from cteflow_nb.engines import jobs
from cteflow_nb.errors import FlowError
from cteflow_nb.flow import past
from cteflow_nb.flow.state import State
from cteflow_nb.runs.reports import SETTLED, GroupReport, Snapshot, StepReport
from cteflow_nb.views import cards
from cteflow_nb.views.cards import Json


class Watching:
    """Call it with the flow's lock held."""

    def __init__(self, state: State, changed: Callable[[], None]) -> None:
        self.run: Json | None = None
        self.recorded = 0
        """How often the history has been read."""
        self._state, self._changed = state, changed
        self._steps: dict[str, tuple[StepReport, Json]] = {}
        self._ran: Mapping[str, int] = {}
        self._statistics: dict[str, Json] = {}
        self._read_at: object = None
        self._job: jobs.Job | None = None

    def look(self, shown: Mapping[str, Json]) -> dict[str, Mapping[str, Json]]:
        """The reports as they are now, of the steps that have these cards."""
        run = self._state.run
        snapshot = run._snapshot() if run else None
        if not snapshot or snapshot.status != "running":
            self._read((snapshot and (snapshot.id, snapshot.status, snapshot.seconds), past.key(self._state)))
        statistics = {node_id: one for node_id, one in self._statistics.items() if node_id in shown}
        if not run or not snapshot or snapshot.closed:
            self.run, self._steps = None, {}
            return {"steps": {}, "groups": {}, "statistics": statistics}
        if self._ran is not run._stamps:  # it was started or resumed
            self._steps, self._ran = {}, run._stamps
        self.run, now = _run(snapshot), functools.cache(lambda: cards.stamps(self._state.document, 0))
        self._steps = {key: self._step(one, shown[key], now) for key, one in snapshot.steps.items() if key in shown}
        groups = {key: _group(group) for key, group in snapshot.groups.items()}
        return {"steps": {key: one[1] for key, one in self._steps.items()}, "groups": groups, "statistics": statistics}

    def forget(self) -> None:
        """Another kernel may have run the flow."""
        self._read_at = None

    def _step(self, report: StepReport, card: Json, now: Callable[[], Mapping[str, int]]) -> tuple[StepReport, Json]:
        """A report is made once, and says which settings ran. So an edit sends none anew, however many it outdates."""
        if (known := self._steps.get(report.id)) and known[0] == report:
            return known
        stamp = None
        if report.status in SETTLED:
            stamp = card["stamp"] if self._ran.get(report.id) == now()[report.id] else ""
        facts = {key: getattr(report, key) for key in ("id", "status", "rows", "seconds", "attempts", "message")}
        return report, {**facts, "error": report.error and cards.failure(report.error), "stamp": stamp}

    def _read(self, moment: object) -> None:
        def read(job: jobs.Job) -> None:
            found: dict[str, past.StepStats] = {}
            with contextlib.suppress(FlowError):  # the Runs tab tells why the history cannot be read
                found = past.statistics(self._state)
            with self._state.lock:
                if job is self._job:
                    self._statistics = {node_id: _statistics(node_id, one) for node_id, one in found.items()}
                    self.recorded += bool(found or self.recorded or self.run)
                    self._changed()

        if moment != self._read_at:
            self._read_at, self._job = moment, jobs.Job()
            jobs.start(read, self._job)


def _run(snapshot: Snapshot) -> Json:
    facts = {key: getattr(snapshot, key) for key in ("id", "status", "simulated", "writes", "stopping")}
    seconds = None if snapshot.status == "running" else snapshot.seconds
    return {**facts, "seconds": seconds, "error": snapshot.error and str(snapshot.error)}


def _group(group: GroupReport) -> Json:
    facts = {key: getattr(group, key) for key in ("id", "status", "done", "total", "seconds", "failed", "passes")}
    return {**facts, "pass": group.current_pass}


def _statistics(node_id: str, found: past.StepStats) -> Json:
    last = {key: getattr(found, f"last_{key}") for key in ("status", "seconds", "rows", "error", "warning")}
    return {"id": node_id, **last, **{key: getattr(found, key) for key in ("count", "failures", "mean", "p95", "slow")}}
