"""The one place where a flow changes. A drag on the canvas and a call in Python both come through here."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from cteflow_nb.engines import Database
from cteflow_nb.errors import FlowError, warn
from cteflow_nb.formats import yaml_write
from cteflow_nb.formats.files import FlowFile
from cteflow_nb.graph.document import Document

UNDO_STEPS = 500

Edit = Callable[[Document], Document]


class State:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.db: Database | None = None
        self.lock = threading.RLock()
        self.observers: list[Callable[[], None]] = []
        self.past: deque[Document] = deque(maxlen=UNDO_STEPS)
        self.future: list[Document] = []
        self.files: dict[Path, FlowFile] = {}
        """Each file that the flow was read from or written to."""
        self.home: FlowFile | None = None
        """The file to which each edit is saved."""
        self.save_error: FlowError | None = None
        self.notices: list[str] = []
        """What was skipped on reading, and which copies were kept on saving."""
        self._merge: str | None = None

    def edit(self, edit: Edit, *, merge: str | None = None, quiet: bool = False) -> None:
        """Apply an edit as one undo step; or as part of the last, if that had the same `merge`.

        Unless `quiet`, what saving has to say is also a warning.
        """
        with self.lock:
            edited = edit(self.document)
            if edited != self.document:
                if merge is None or merge != self._merge:
                    self.past.append(self.document)
                self.future.clear()
                self._become(edited, merge, quiet)

    def undo(self, *, quiet: bool = False) -> bool:
        return self._travel(self.past, self.future, quiet)

    def redo(self, *, quiet: bool = False) -> bool:
        return self._travel(self.future, self.past, quiet)

    def _travel(
        self, origin: deque[Document] | list[Document], to: deque[Document] | list[Document], quiet: bool
    ) -> bool:
        with self.lock:
            if not origin:
                return False
            to.append(self.document)
            self._become(origin.pop(), None, quiet)
            return True

    def _become(self, document: Document, merge: str | None, quiet: bool) -> None:
        self.document, self._merge = document, merge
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
            notice = None
            try:
                if self.home:
                    notice = self.home.save(yaml_write.write(self.document), overwrite=overwrite)
                self.save_error = None
            except FlowError as error:
                self.save_error = error
            self.notices += filter(None, [notice])
            self.notify()
            return notice

    def reload(self) -> tuple[str, ...]:
        """Take what the home file now holds, as one undo step. Returns what was skipped."""
        with self.lock:
            reading = self.home.read() if self.home else None
            if reading and reading.document != self.document:
                self.past.append(self.document)
                self.future.clear()
                self.document, self._merge = reading.document, None
            self.save_error = None
            self.notices += reading.warnings if reading else ()
            self.notify()
            return reading.warnings if reading else ()

    def notify(self) -> None:
        for observer in list(self.observers):
            observer()
