"""All the rows of a node: fetched in a thread by the engine's fast path, while the caller's shows the progress."""

import queue
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from dataclasses import dataclass
from typing import TypeVar, cast

from cteflow_nb.engines import Database, jobs
from cteflow_nb.engines.base import Session
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.rows import Rows
from cteflow_nb.errors import warn
from cteflow_nb.flow import execution
from cteflow_nb.graph.document import Document
from cteflow_nb.views.progress import Progress

T = TypeVar("T")
_POLL_SECONDS = 0.1
_END = object()


@dataclass(frozen=True)
class Stream:
    """`typed` is as in `Session.stream`."""

    document: Document
    db: Database | None
    target: str
    typed: bool = True

    def run(self, job: Job, consume: Callable[[Iterator[Rows]], T]) -> execution.Outcome[T]:
        def fetch(session: Session, select: str) -> Generator[Rows]:
            return session.stream(select, typed=self.typed)

        return execution.run(self.document, self.db, job, self.target, consume, fetch=fetch)

    def into(self, consume: Callable[[Iterator[Rows]], T], *, quiet: bool = False) -> T:
        """`quiet` is for a caller that shows the progress itself."""
        progress = Progress(self.document.node(self.target).name)
        with progress:
            outcome = jobs.interruptibly(
                lambda job: self.run(job, lambda batches: consume(_counted(batches, progress))),
                (lambda: None) if quiet else progress.show,
            )
        return _told(outcome)

    def through(self, convert: Callable[[Iterator[Rows]], Iterable[T]]) -> Generator[T]:
        """What `convert` makes of the rows, a piece at a time. The fetch keeps two pieces ahead at most."""
        progress, job = Progress(self.document.node(self.target).name), Job()
        ready: queue.Queue[object] = queue.Queue(1)
        started: list[futures.Future[execution.Outcome[None]]] = []

        def offer(piece: object) -> None:
            while not job.cancelled:
                try:
                    return ready.put(piece, timeout=_POLL_SECONDS)
                except queue.Full:
                    pass
            return job.check()

        def produce(batches: Iterator[Rows]) -> None:
            for piece in convert(_counted(batches, progress)):
                offer(piece)

        def work(job: Job) -> execution.Outcome[None]:
            try:
                return self.run(job, produce)
            finally:
                offer(_END)

        def take() -> object:
            with progress:
                while True:
                    try:
                        return ready.get(timeout=_POLL_SECONDS)
                    except queue.Empty:
                        progress.show()

        def stop() -> None:
            job.cancel()
            if ready.full():
                ready.get()
            futures.wait(started, timeout=jobs.STOP_SECONDS)

        def pieces() -> Generator[T]:
            started.append(jobs.start(work, job))
            try:
                while (piece := take()) is not _END:
                    yield cast(T, piece)
                _told(started[0].result())
            finally:
                stopped()

        generator = pieces()
        # This also runs at exit, while the thread still can: a process must not end in the middle of a driver's call.
        stopped = weakref.finalize(generator, stop)
        return generator


def _counted(batches: Iterator[Rows], progress: Progress) -> Iterator[Rows]:
    for batch in batches:
        progress.rows += batch.count
        yield batch


def _told(outcome: execution.Outcome[T]) -> T:
    for problem in outcome.warnings:
        warn(problem)
    return outcome.value
