"""The one place where a flow changes. A drag on the canvas and a call in Python both come through here."""

import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cteflow_nb.engines import Database
from cteflow_nb.errors import FlowError, warn
from cteflow_nb.flow.history import History
from cteflow_nb.formats import yaml_write
from cteflow_nb.formats.files import FlowFile
from cteflow_nb.graph.document import Document

if TYPE_CHECKING:
    from cteflow_nb.flow.run import Run

Edit = Callable[[Document], Document]


class State:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.db: Database | None = None
        self.lock = threading.RLock()
        self.observers: list[Callable[[], None]] = []
        self.history = History()
        self.files: dict[Path, FlowFile] = {}
        """Each file that the flow was read from or written to."""
        self.home: FlowFile | None = None
        """The file to which each edit is saved."""
        self.save_error: FlowError | None = None
        self.notices: list[str] = []
        """What was skipped on reading, and which copies were kept on saving."""
        self.writer = yaml_write.Writer()
        self.run: Run | None = None
        """The latest."""

    def edit(self, edit: Edit, *, title: str | None = None, merge: str | None = None, quiet: bool = False) -> bool:
        """Apply an edit as one undo step; or as part of the last, if that had the same `merge`.

        Returns whether it changed anything. Unless `quiet`, what saving has to say is also a warning.
        """
        with self.lock:
            edited = edit(self.document)
            if edited == self.document:
                return False
            self._check_unlocked()
            self.history.record(self.document, edited, title, merge)
            self._become(edited, quiet)
            return True

    def travel(self, steps: int, *, quiet: bool = False) -> bool:
        """Redo some steps, or undo them if negative. Returns whether there was one."""
        with self.lock:
            self._check_unlocked()
            if document := self.history.travel(steps):
                self._become(replace(document, locked=False), quiet)
            return document is not None

    def set_locked(self, locked: bool, *, quiet: bool = False) -> None:
        """Locking is saved, but is no undo step."""
        with self.lock:
            if locked != self.document.locked:
                self._become(replace(self.document, locked=locked), quiet)

    def _check_unlocked(self) -> None:
        if self.document.locked:
            raise FlowError("the flow is locked. Unlock it with the padlock in the designer, or flow.locked = False.")

    def _become(self, document: Document, quiet: bool) -> None:
        self.document = document
        self.notify()  # the canvas need not wait for the disk
        notice = self.save()
        for message in filter(None, () if quiet else (notice, self.save_error)):
            warn(message)

    def look_at(self, viewport: dict[str, Any]) -> None:
        """Looking around is no edit. It is saved with the next one."""
        with self.lock:
            self.document = replace(self.document, viewport=viewport)

    def connect(self, db: Database | None) -> None:
        if db is not None and not isinstance(db, Database):
            raise FlowError(f"db must come from cf.connect(…) or cf.demo(), and this is a {type(db).__name__}.")
        with self.lock:
            self.db = db
            self.notify()

    def file(self, path: Path) -> FlowFile:
        return self.files.setdefault(path, FlowFile(path))

    def save(self, *, overwrite: bool = False) -> str | None:
        with self.lock:
            notice, failed = None, self.save_error
            try:
                if self.home:
                    notice = self.home.save(self.writer.write(self.document), overwrite=overwrite)
                self.save_error = None
            except FlowError as error:
                self.save_error = error
            self.notices += filter(None, [notice])
            if notice or failed or self.save_error:
                self.notify()
            return notice

    def reload(self) -> tuple[str, ...]:
        """Take what the home file now holds, as one undo step. Returns what was skipped."""
        with self.lock:
            reading = self.home.read() if self.home else None
            if reading and reading.document != self.document:
                self.history.record(self.document, reading.document, "Load the file")
                self.document = reading.document
            self.save_error = None
            self.notices += reading.warnings if reading else ()
            self.notify()
            return reading.warnings if reading else ()

    def notify(self) -> None:
        for observer in list(self.observers):
            observer()
