"""What a run tells of itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from cteflow_nb.errors import FlowError

RunStatus = Literal["running", "done", "paused", "failed", "stopped"]
StepStatus = Literal["waiting", "running", "paused", "done", "failed", "skipped", "disabled", "cancelled"]
SETTLED = ("done", "failed", "skipped", "disabled")


@dataclass(frozen=True)
class StepReport:
    """In a loop, it is of the pass that is under way; after the loop, `seconds` is the sum over the passes."""

    id: str
    status: StepStatus = "waiting"
    """It is "paused" at its breakpoint, and "cancelled" if the run was stopped before the step had ended."""
    rows: int | None = None
    """Their number, if the run keeps its rows."""
    columns: int | None = None
    seconds: float | None = None
    attempts: int = 0
    message: str = ""
    """Why it was skipped, what it wrote, or its error."""
    error: FlowError | None = None


@dataclass(frozen=True)
class GroupReport:
    """An execution container's steps, taken together."""

    id: str
    status: StepStatus
    done: int
    total: int
    seconds: float
    failed: tuple[str, ...]
    current_pass: int
    """From 1; 0 if it has no loop, or has not begun."""
    passes: int

    @classmethod
    def of(cls, container_id: str, members: Sequence[StepReport], current_pass: int, passes: int) -> "GroupReport":
        statuses = {member.status for member in members}
        ranked: tuple[StepStatus, ...] = ("failed", "running", "paused", "cancelled", "waiting", "done")
        status: StepStatus = next((one for one in ranked if one in statuses), "skipped")
        failed = tuple(member.id for member in members if member.status == "failed")
        done, seconds = sum(one.status == "done" for one in members), sum(one.seconds or 0 for one in members)
        return cls(container_id, status, done, len(members), seconds, failed, current_pass, passes)


@dataclass(frozen=True)
class Event:
    """One line of a run's log."""

    at: float
    """In seconds since 1970."""
    node: str | None
    """None for a line of the run itself. A sub-flow's lines are those of the step that called it."""
    status: str
    """A step's or the run's new status; or "retrying", "warning" or "note". Only work that was done has a line."""
    message: str = ""
    seconds: float | None = None
    """Given when a step has ended as "done" or "failed", and when the run has come to rest."""
    rows: int | None = None
    loop_pass: int = 0


@dataclass(frozen=True)
class Snapshot:
    """A run at one moment. `steps` has those that it was asked to run, and those whose results it holds."""

    id: str
    flow: str
    status: RunStatus
    simulated: bool
    writes: bool
    seconds: float
    steps: Mapping[str, StepReport]
    groups: Mapping[str, GroupReport]
    error: FlowError | None
    stopping: Literal["paused", "failed", "stopped"] | None
    """While it is "running": the status that it will have once the steps under way have ended."""
    closed: bool
