"""Checks a flow against its database in the background, whenever its rows or its problems may have changed."""

import time
from collections.abc import Callable, Mapping

from cteflow_nb.compiler.query import Compiled
from cteflow_nb.engines import jobs
from cteflow_nb.flow import execution
from cteflow_nb.flow.state import State

_HEAD_START = 0.15  # for the edit's own answer and its painting, with which a check would compete


class Checking:
    def __init__(self, state: State, done: Callable[[], None]) -> None:
        self.compiled: Mapping[str, Compiled] = {}
        """It may be of an earlier document, while a check is running."""
        self.unreachable: str | None = None
        self.finished = 0
        self._state, self._done = state, done
        self._job: jobs.Job | None = None

    @property
    def running(self) -> bool:
        return self._job is not None

    def start(self) -> None:
        document, db = self._state.document, self._state.db

        def check(job: jobs.Job) -> None:
            time.sleep(_HEAD_START)
            compiled: Mapping[str, Compiled] = {}
            try:
                job.check()
                analysis, error = execution.analyse_anyhow(document, db, job)
                compiled, unreachable = analysis.nodes, str(error) if error else None
            except Exception as error:  # the page must not show "checking" for good
                unreachable = f"the flow could not be checked: {error}"
            with self._state.lock:
                if not job.cancelled:
                    self.compiled, self.unreachable, self._job = compiled, unreachable, None
                    self.finished += 1
                    self._done()

        self.stop()
        self._job = jobs.Job()
        jobs.start(check, self._job)

    def stop(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = None
