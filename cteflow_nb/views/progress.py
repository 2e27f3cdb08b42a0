"""A line that tells how long work is going, in a notebook or on a terminal, and is gone at its end."""

import shutil
import sys
import threading
import time
import uuid
from abc import ABC, abstractmethod
from typing import Self

QUIET_SECONDS = 2.0
_REDRAW_SECONDS = 0.25


class PassingLine(ABC):
    """The thread that waits calls `show` now and then, inside `with`."""

    def __init__(self, *, keep_end: bool) -> None:
        """`keep_end` says which part of the line a narrow terminal shows."""
        self._keep_end = keep_end
        self._due = time.monotonic()
        self._shown = False
        self._display_id = ""

    @abstractmethod
    def text(self) -> str: ...

    def __enter__(self) -> Self:
        self._due = time.monotonic() + QUIET_SECONDS
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown:
            self._draw("")

    def show(self) -> None:
        now = time.monotonic()
        if now >= self._due and threading.current_thread() is threading.main_thread():
            self._due = now + _REDRAW_SECONDS
            self._draw("".join(char if char.isprintable() else " " for char in self.text()))

    def _draw(self, line: str) -> None:
        self._shown = bool(line)
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        if hasattr(shell, "kernel"):
            from IPython.display import publish_display_data

            # The output begins and ends empty, so neither a saved notebook nor nbval, which skips updates, has text.
            if not self._display_id:
                self._display_id = uuid.uuid4().hex
                publish_display_data({}, transient={"display_id": self._display_id})
            content = {"text/plain": line} if line else {}
            publish_display_data(content, transient={"display_id": self._display_id}, update=True)
        elif sys.stderr and sys.stderr.isatty():
            width = shutil.get_terminal_size().columns - 1  # a line that wraps could not be written over
            print(f"\r{line[-width:] if self._keep_end else line[:width]}\x1b[K", end="", file=sys.stderr, flush=True)


class Progress(PassingLine):
    """Counts the rows of a fetch. Any thread may add to `rows`."""

    def __init__(self, title: str) -> None:
        super().__init__(keep_end=True)
        self.rows = 0
        self._title = title
        self._started = time.monotonic()

    def text(self) -> str:
        state = f"{self.rows:,} rows" if self.rows else "no rows yet"
        return f"Fetching {self._title}: {state}, {time.monotonic() - self._started:.0f} s"
