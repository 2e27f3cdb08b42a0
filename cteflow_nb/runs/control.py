"""What pauses, stops and cancels the steps of a run, and limits how many work at once."""

import contextlib
import threading
import time
from collections.abc import Iterator
from typing import Literal

from cteflow_nb.engines.jobs import Job

Halt = Literal["paused", "stopped", "failed"]
_RANK: tuple[Halt, ...] = ("paused", "stopped", "failed")


class Control:
    """One for each start or resume. A sub-flow has its own, which halts with its caller's, but not the reverse."""

    def __init__(self, workers: int, caller: "Control | None" = None) -> None:
        self.workers, self._caller = workers, caller
        self._root: Control = caller._root if caller else self
        self._slots, self._lock = threading.Semaphore(workers), threading.Lock()
        self._jobs: set[Job] = set()
        self._cancelled = False
        self.own: Halt | None = None

    @property
    def halted(self) -> Halt | None:
        """No step starts any more."""
        return self.own or (self._caller.halted if self._caller else None)

    def halt(self, how: Halt) -> None:
        with self._lock:
            self.own = max(how, self.own or how, key=_RANK.index)

    def cancel(self) -> None:
        self.halt("stopped")
        with self._lock:
            self._cancelled = True
            for job in self._jobs:
                job.cancel()

    def rest(self, seconds: float) -> None:
        """Until then, or until the run is halted."""
        end = time.monotonic() + seconds
        while not self.halted and (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 0.05))

    @contextlib.contextmanager
    def job(self) -> Iterator[Job]:
        """Wait for a turn at the database."""
        root, job = self._root, Job()
        with root._slots:
            with root._lock:
                root._jobs.add(job)
                job.cancelled = root._cancelled
            try:
                yield job
            finally:
                with root._lock:
                    root._jobs.discard(job)
