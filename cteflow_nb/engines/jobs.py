"""Work on a database that another thread can cancel."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from typing import TypeVar

from cteflow_nb.errors import FlowError

T = TypeVar("T")
STOP_SECONDS = 5  # how long to wait for a cancelled job to end


class Cancelled(FlowError):
    def __init__(self, remains: str = "") -> None:
        """`remains` tells of work that could not be taken back."""
        super().__init__(f"the query was cancelled.{remains}")
        self.remains = remains.strip()


class Job:
    def __init__(self) -> None:
        self.cancelled = False
        self._stop: Callable[[], object] | None = None
        self._lock = threading.Lock()

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    @contextlib.contextmanager
    def stopped_by(self, stop: Callable[[], object]) -> Iterator[None]:
        self.check()
        self._stop = stop
        try:
            yield
        finally:
            with self._lock:  # a late cancel must not reach the next user of the connection
                self._stop = None

    def cancel(self) -> None:
        """Return at once, and keep stopping the query until it ends: a cancel just before it starts has no effect."""

        def insist() -> None:
            while True:
                with self._lock:
                    if self._stop is None:
                        return
                    self._stop()
                time.sleep(0.1)

        if not self.cancelled:
            self.cancelled = True
            threading.Thread(target=insist, name="cteflow-cancel", daemon=True).start()


def start(work: Callable[[Job], T], job: Job) -> futures.Future[T]:
    future: futures.Future[T] = futures.Future()

    def run() -> None:
        try:
            future.set_result(work(job))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="cteflow-job", daemon=True).start()
    return future


def interruptibly(work: Callable[[Job], T], waiting: Callable[[], None] = lambda: None) -> T:
    """Do the work in a thread, and cancel it on a kernel interrupt, which a driver waiting in C would not see."""
    job = Job()
    future = start(work, job)
    try:
        while not futures.wait([future], timeout=0.1).done:
            waiting()
    except KeyboardInterrupt as interrupt:
        job.cancel()
        error = futures.wait([future], timeout=STOP_SECONDS).done and future.exception()
        if isinstance(error, Cancelled) and error.remains:
            interrupt.add_note(error.remains)
        raise
    return future.result()
