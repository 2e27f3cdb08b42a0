"""The SQLite file of past runs: where it is, its tables, and how several kernels share it."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from cteflow_nb.errors import FlowError

VARIABLE = "CTEFLOW_HISTORY"
VERSION = 1
APPLICATION = 0x43544546  # "CTEF"
BUSY_SECONDS = 5.0
FAULTS = (sqlite3.Error, OSError, FlowError)
_TABLES = (
    """CREATE TABLE runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, flow TEXT NOT NULL, name TEXT NOT NULL,
        started REAL NOT NULL, changed REAL NOT NULL, seconds REAL, status TEXT NOT NULL)""",
    "CREATE INDEX runs_of_flow ON runs (flow, number)",
    """CREATE TABLE steps (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, node TEXT NOT NULL, turn INTEGER NOT NULL,
        status TEXT NOT NULL, seconds REAL, rows INTEGER, error TEXT, warning TEXT, UNIQUE (run, node, turn))""",
    """CREATE TABLE events (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, at REAL NOT NULL, node TEXT, status TEXT NOT NULL,
        message TEXT NOT NULL, seconds REAL, rows INTEGER, loop_pass INTEGER NOT NULL)""",
    "CREATE INDEX events_of_run ON events (run)",
)


def location() -> Path:
    chosen = os.environ.get(VARIABLE)
    folder = platformdirs.user_data_path("cteflow", appauthor=False)
    return Path(chosen).expanduser().absolute() if chosen else folder / "runs.sqlite"


def complaint(path: Path, verb: str, error: Exception) -> str:
    reason = (error.strerror if isinstance(error, OSError) else None) or str(error).rstrip(".")
    return f"the history of runs, {path}, could not be {verb}: {reason}. Set {VARIABLE} to use another file."


def for_writing(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # an error's text may quote the data
    connection = _connect(path, "rwc")
    try:
        is_made = _is_made(connection)
        _log_ahead(connection)
        if not is_made:
            with transaction(connection):
                if not _is_made(connection):  # another kernel may have come first
                    marks = (f"PRAGMA application_id = {APPLICATION}", f"PRAGMA user_version = {VERSION}")
                    for statement in (*_TABLES, *marks):
                        connection.execute(statement)
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA foreign_keys = ON")
    except BaseException:
        connection.close()
        raise
    return connection


@contextlib.contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection | None]:
    """None if no run has been recorded. It makes no file."""
    try:
        if not path.exists():
            yield None
            return
        with contextlib.closing(_connect(path, "rw")) as connection:
            yield connection if _is_made(connection) else None
    except FAULTS as error:
        raise FlowError(complaint(path, "read", error)) from None


@contextlib.contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    # One that began as a reader would be refused at its first write, without waiting.
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def _connect(path: Path, mode: str, wait: bool = True) -> sqlite3.Connection:
    address, timeout = f"{path.as_uri()}?mode={mode}", BUSY_SECONDS * wait
    return sqlite3.connect(address, timeout, isolation_level=None, check_same_thread=False, uri=True)


def _is_made(connection: sqlite3.Connection) -> bool:
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if version > VERSION:
        raise FlowError(f"it has version {version}, and this cteflow-nb knows up to {VERSION}. Upgrade cteflow-nb")
    if application != APPLICATION and (application or version or tables):
        raise FlowError("it is another program's database")
    return bool(version)


def _log_ahead(connection: sqlite3.Connection) -> None:
    """With a write-ahead log, readers never hold up a run. SQLite does not wait for the lock that the switch takes."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not _is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.005)


def _is_busy(error: sqlite3.Error) -> bool:
    return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY


class Pulse:
    """A lock on an empty file, held while a run is under way. The system lets go of it when the process dies.

    A process id would not do: it is used again, and means nothing in another container. The lock is SQLite's, which
    works on every system and between the threads of one process.
    """

    def __init__(self, history: Path, run_id: str) -> None:
        self._path = history.with_name(f"{history.name}-{run_id.encode().hex()}.live")
        self._held: sqlite3.Connection | None = None

    def start(self) -> None:
        if self._held is None:
            self._held = _connect(self._path, "rwc")
            self._held.execute("PRAGMA journal_mode = OFF")
            self._held.execute("BEGIN EXCLUSIVE")

    def end(self) -> None:
        if self._held:
            self._held.close()
            self._held = None
        with contextlib.suppress(OSError):
            self._path.unlink()

    def beats(self) -> bool:
        try:
            with contextlib.closing(_connect(self._path, "ro", wait=False)) as connection:
                connection.execute("PRAGMA user_version")
        except sqlite3.OperationalError as error:
            return _is_busy(error)
        return False
