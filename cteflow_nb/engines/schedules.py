"""A scheduled flow: what its job is to do, and what is known of it."""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from cteflow_nb.errors import FlowError, listing
from cteflow_nb.sql.cron import Cron

VERSION = 1
"""Of what is installed. Later versions add keys to a command's first line, and take none away."""
SHARED = "Another job writes the same table"
HEADER = "-- cteflow-nb "

State = Literal["waiting", "running", "succeeded", "failed", "paused"]


class NoScheduler(FlowError):
    """The database cannot run a schedule for this role. `crontab` holds the lines with which cron could."""

    crontab = ""


class NameTaken(FlowError):
    """The job of this flow's name writes none of this flow's tables, but `tables`."""

    tables: tuple[str, ...] = ()


class Reach(NamedTuple):
    """How the `cteflow` command gets to a database, with no password."""

    arguments: list[str]
    environment: dict[str, str]
    note: str


def if_renamed(flow: str) -> str:
    return f"If that is an old name of this flow, remove its job: cf.Flow({flow!r}, db=db).unschedule()."


def digest(*texts: str) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Work:
    """What a job is to do, and when."""

    flow: str
    cron: Cron
    body: str
    """A PL/pgSQL block."""
    schema: str
    """Where the job's functions go."""
    tables: tuple[str, ...]

    @property
    def digest(self) -> str:
        return digest(self.body, self.cron.line, self.cron.zone.key)

    @property
    def header(self) -> str:
        """A comment of one line, since JSON escapes line breaks."""
        said = {"version": VERSION, "flow": self.flow, "cron": self.cron.text, "timezone": self.cron.zone.key}
        return HEADER + json.dumps(said | {"schema": self.schema, "tables": self.tables, "digest": self.digest})


@dataclass(frozen=True, repr=False)
class Schedule:
    """A flow's job under pg_cron. Times are in the schedule's zone."""

    flow: str
    cron: str
    timezone: str
    words: str
    tables: tuple[str, ...]
    state: State
    """That of the last run; "waiting" before the first."""
    next_runs: tuple[datetime, ...]
    last_run: datetime | None
    last_seconds: float | None
    last_success: datetime | None
    last_error: str | None
    """That of the last run that failed, at `last_error_at`, though later ones may have succeeded."""
    last_error_at: datetime | None
    function: str
    role: str
    job_id: int
    notes: tuple[str, ...]
    outdated: bool | None = None
    """Whether the flow has changed since it was scheduled. None in a listing, or if it cannot be written now."""

    def __repr__(self) -> str:
        took = "" if self.last_seconds is None else f", in {self.last_seconds:,.1f} s"
        when = f"{_shown(self.last_error_at)}: " if self.last_error_at else ""
        rows = [
            ("Writes", listing(self.tables)),
            ("Next runs", ", ".join(map(_shown, self.next_runs[:3]))),
            ("Last run", f"{_shown(self.last_run)}{took}" if self.last_run else ""),
            ("Last error", f"{when}{self.last_error}" if self.last_error else ""),
            *(("Note", note) for note in self.notes),
        ]
        lines = [f"  {title:<11} " + text.replace("\n", "\n" + " " * 14) for title, text in rows if text]
        return "\n".join([f"{self.flow}: {self.state}. {self.words}", *lines])


def _shown(moment: datetime) -> str:
    return f"{moment:%a %Y-%m-%d %H:%M %Z}"
