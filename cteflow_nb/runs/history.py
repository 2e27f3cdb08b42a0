"""Recording runs, and reading them back."""

import re
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, get_args

from cteflow_nb.runs import history_file
from cteflow_nb.runs.history_file import Pulse
from cteflow_nb.runs.reports import Event, RunStatus, StepStatus

RUNS_A_FLOW = 100
RUNS_IN_ALL = 10_000
INTERRUPTED = "interrupted"
_LONGEST_MESSAGE = 4_000
_URL = re.compile(r"\b[a-z][\w+]{0,40}://[^\s\"']+", re.IGNORECASE)
_PASSWORD = re.compile(r"(password\s*=\s*)('[^']*'|[^\s\"']+)", re.IGNORECASE)


class PastStep(NamedTuple):
    status: str
    seconds: float | None
    """Summed over a loop's passes."""
    rows: int | None
    error: str | None
    """A step in a loop may have failed in one pass, and be done in the last."""
    warning: str | None


@dataclass(frozen=True)
class PastRun:
    id: str
    started: float
    """In seconds since 1970."""
    seconds: float | None
    status: str
    """A run's status; or "interrupted", if its process ended while it was running."""
    steps: Mapping[str, PastStep]
    """Each as it was the last time that it was run."""


class _Turn:
    """One time that a step is run, with all its passes. A run has several if the step is run again in it."""

    def __init__(self) -> None:
        self.number = 1
        self._passes: list[tuple[int, float]] = []
        """Those that have ended, with the seconds up to and including each."""

    def take(self, event: Event) -> float | None:
        """The seconds so far."""
        passes = self._passes
        if passes and passes[0][0] >= event.loop_pass:
            self.number += 1
        while passes and passes[-1][0] >= event.loop_pass:  # a pass that is resumed takes the place of the old
            passes.pop()
        if event.seconds is not None:
            passes.append((event.loop_pass, event.seconds + (passes[-1][1] if passes else 0)))
        return passes[-1][1] if passes else None


class Recorder:
    """Writes one run's events as they come. If it cannot, it says why in `trouble`, and writes no more."""

    def __init__(self, flow_key: str, flow_name: str, run_id: str) -> None:
        self.trouble: str | None = None
        self._flow, self._name, self._id = _storable(flow_key), _harmless(flow_name), run_id
        self._path = history_file.location()
        self._pulse = Pulse(self._path, run_id)
        self._lock = threading.Lock()
        self._connection: sqlite3.Connection | None = None
        self._turns: dict[str, _Turn] = defaultdict(_Turn)

    def add(self, event: Event) -> None:
        with self._lock:
            if self.trouble:
                return
            try:
                self._connection = self._connection or history_file.for_writing(self._path)
                if event.node is None and event.status == "running":
                    self._pulse.start()
                with history_file.transaction(self._connection):
                    self._write(self._connection, event)
            except history_file.FAULTS as error:
                self.trouble = history_file.complaint(self._path, "written", error)
            if self.trouble or _is_rest(event):
                self._release()

    def close(self) -> None:
        """Let go of the file, until the next event."""
        with self._lock:
            self._release()

    def _release(self) -> None:
        self._pulse.end()
        if self._connection:
            self._connection.close()
            self._connection = None

    def _write(self, connection: sqlite3.Connection, event: Event) -> None:
        found = connection.execute("SELECT number FROM runs WHERE id = ?", (self._id,)).fetchone()
        run, message = found[0] if found else self._begin(connection, event.at), _harmless(event.message)
        line = (run, event.at, event.node, event.status, message, event.seconds, event.rows, event.loop_pass)
        connection.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)", line)
        if event.node is None:
            if event.status in get_args(RunStatus):
                change = "UPDATE runs SET status = ?, changed = ?, seconds = ? WHERE number = ?"
                connection.execute(change, (event.status, event.at, event.seconds, run))
            if _is_rest(event):  # a sub-flow that is halted between its own steps has no line of its end
                halted = "cancelled" if event.status == "stopped" else "waiting"
                connection.execute("UPDATE steps SET status = ? WHERE run = ? AND status = 'running'", (halted, run))
        elif event.status in get_args(StepStatus):
            turn, error = self._turns[event.node], message if event.status == "failed" else None
            seconds = turn.take(event)
            connection.execute(
                """INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, NULL) ON CONFLICT (run, node, turn) DO UPDATE
                SET status = excluded.status, seconds = excluded.seconds, rows = excluded.rows,
                    error = coalesce(excluded.error, error)""",
                (run, event.node, turn.number, event.status, seconds, event.rows, error),
            )
        elif event.status == "warning":
            change = "UPDATE steps SET warning = ? WHERE run = ? AND node = ? AND turn = ?"
            connection.execute(change, (message, run, event.node, self._turns[event.node].number))

    def _begin(self, connection: sqlite3.Connection, at: float) -> int:
        row = (self._id, self._flow, self._name, at, at)
        number = connection.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, NULL, 'running')", row).lastrowid
        assert number is not None
        old = connection.execute(
            """SELECT id, status FROM runs WHERE number <= :number - :all OR number IN
            (SELECT number FROM runs WHERE flow = :flow ORDER BY number DESC LIMIT -1 OFFSET :most)""",
            {"number": number, "all": RUNS_IN_ALL, "flow": self._flow, "most": RUNS_A_FLOW},
        )
        for run_id, status in old.fetchall():
            if not (pulse := Pulse(self._path, run_id)).beats() or status != "running":
                pulse.end()
                connection.execute("DELETE FROM runs WHERE id = ?", (run_id,))
        return number


def runs(flow_key: str, most: int = RUNS_A_FLOW) -> list[PastRun]:
    """The newest first."""
    path, found = history_file.location(), []
    with history_file.reading(path) as connection:
        if connection is None:
            return []
        newest = "SELECT number, id, started, changed, seconds, status FROM runs WHERE flow = ? ORDER BY 1 DESC LIMIT ?"
        for number, run_id, started, changed, seconds, status in connection.execute(
            newest, (_storable(flow_key), most)
        ).fetchall():
            dead = status == "running" and _has_died(connection, path, run_id, changed)
            rows = "SELECT node, status, seconds, rows, error, warning FROM steps WHERE run = ? ORDER BY rowid"
            steps = {
                node: PastStep(INTERRUPTED if dead and state == "running" else state, *rest)
                for node, state, *rest in connection.execute(rows, (number,))
            }
            found.append(PastRun(run_id, started, seconds, INTERRUPTED if dead else status, steps))
    return found


def endings(flow_key: str) -> dict[str, list[PastStep]]:
    """For each step, every time that it was done or failed, the newest first."""
    found: dict[str, list[PastStep]] = {}
    with history_file.reading(history_file.location()) as connection:
        ended = """SELECT node, steps.status, steps.seconds, rows, error, warning FROM runs JOIN steps ON run = number
            WHERE flow = ? AND steps.status IN ('done', 'failed') ORDER BY steps.rowid DESC"""
        for node, *step in connection.execute(ended, (_storable(flow_key),)) if connection else ():
            found.setdefault(node, []).append(PastStep(*step))
    return found


def events(flow_key: str, run_id: str, node: str | None = None) -> list[Event]:
    with history_file.reading(history_file.location()) as connection:
        if connection is None:
            return []
        lines = connection.execute(
            """SELECT at, node, status, message, seconds, rows, loop_pass FROM events
            WHERE run = (SELECT number FROM runs WHERE id = :id AND flow = :flow) AND (:node IS NULL OR node = :node)
            ORDER BY rowid""",
            {"id": _storable(run_id), "flow": _storable(flow_key), "node": node and _storable(node)},
        )
        return [Event(*line) for line in lines]


def _is_rest(event: Event) -> bool:
    return event.node is None and event.status in ("done", "paused", "failed", "stopped")


def _has_died(connection: sqlite3.Connection, path: Path, run_id: str, changed: float) -> bool:
    if Pulse(path, run_id).beats():
        return False
    # It may have ended in good order since its status was read.
    unchanged = "SELECT 1 FROM runs WHERE id = ? AND changed = ? AND status = 'running'"
    return connection.execute(unchanged, (run_id, changed)).fetchone() is not None


def _storable(text: str) -> str:
    """A path's name need not be UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def _harmless(text: str) -> str:
    """The database's errors quote users' SQL, which may hold the address of another server."""
    return _storable(_PASSWORD.sub(r"\1***", _URL.sub("<URL>", text))[:_LONGEST_MESSAGE])
