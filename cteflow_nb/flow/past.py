"""A flow's past runs, and what they say of each step."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from statistics import fmean, median
from typing import TYPE_CHECKING

from cteflow_nb.flow.base import FlowBase
from cteflow_nb.flow.state import State
from cteflow_nb.runs import history
from cteflow_nb.runs.history import PastRun, PastStep
from cteflow_nb.runs.reports import Event

if TYPE_CHECKING:
    import pandas as pd

SLOW_TIMES, SLOW_SECONDS, SLOW_AFTER = 2, 0.5, 3


@dataclass(frozen=True)
class StepStats:
    count: int
    """How often the step was run to its end, as done or failed. All the passes of a loop are one time."""
    failures: int
    """The times that it failed, if only in one pass."""
    last_status: str
    last_seconds: float | None
    last_rows: int | None
    mean: float | None
    """This and `p95` are of the times that it was done."""
    p95: float | None
    last_error: str | None
    slow: bool
    """Its last time was over twice the median of at least three before it, and over half a second more."""
    last_warning: str | None = None


def key(state: State) -> str:
    """What a flow's runs are filed under."""
    with state.lock:
        path = state.home.path if state.home else next(iter(state.files), None)
    try:
        return str(path) if path else f"{state.document.name} in {Path.cwd()}"
    except FileNotFoundError:  # the working folder was deleted
        return state.document.name


def runs(state: State, most: int = 30) -> list[PastRun]:
    """The newest first. This, `log` and `statistics` raise FlowError if the history cannot be read."""
    return history.runs(key(state), most)


def log(state: State, run_id: str, node: str | None = None) -> list[Event]:
    return history.events(key(state), run_id, node)


def statistics(state: State) -> dict[str, StepStats]:
    """For each step of the flow that has ended in some run."""
    ended = history.endings(key(state))
    return {node_id: _summary(ended[node_id]) for node_id in state.document.nodes if node_id in ended}


def _summary(newest_first: Sequence[PastStep]) -> StepStats:
    last = newest_first[0]
    times = [step.seconds or 0 for step in newest_first if step.status == "done"]
    errors = [step.error for step in newest_first if step.error is not None]
    usual = median(times[1:]) if last.status == "done" and len(times) > SLOW_AFTER else math.inf
    return StepStats(
        count=len(newest_first),
        failures=len(errors),
        last_status=last.status,
        last_seconds=last.seconds,
        last_rows=last.rows,
        mean=fmean(times) if times else None,
        p95=sorted(times)[math.ceil(len(times) * 95 / 100) - 1] if times else None,
        last_error=errors[0] if errors else None,
        slow=bool(times) and times[0] > max(usual * SLOW_TIMES, usual + SLOW_SECONDS),
        last_warning=last.warning,
    )


class Past(FlowBase):
    def history(self) -> "pd.DataFrame":
        """The flow's runs, from any kernel, the newest first, with how many steps were done, failed and skipped."""
        import pandas as pd

        counted, rows = ("done", "failed", "skipped"), []
        for run in runs(self._state, history.RUNS_A_FLOW):
            statuses = [step.status for step in run.steps.values()]
            rows.append((run.id, round(run.started * 1000), run.status, run.seconds, *map(statuses.count, counted)))
        frame = pd.DataFrame(rows, columns=["run", "started", "status", "seconds", *counted])
        started = pd.to_datetime(frame["started"].astype("int64"), unit="ms", utc=True)
        frame["started"] = started.dt.tz_convert(self._state.document.timezone)
        return frame.astype({"seconds": "float64"} | dict.fromkeys(counted, "int64"))

    def run_statistics(self) -> "pd.DataFrame":
        """For each step that has run: how often, how often it failed, its last, mean and p95 time, and last error."""
        import pandas as pd

        found = statistics(self._state)
        names, index = [field.name for field in fields(StepStats)], pd.Index(list(found), name="step")
        frame = pd.DataFrame(list(map(astuple, found.values())), index, names, dtype=object)
        kinds = {"count": "int64", "failures": "int64", "last_rows": "Int64", "slow": "bool"}
        return frame.astype(kinds | dict.fromkeys(("last_seconds", "mean", "p95"), "float64"))
