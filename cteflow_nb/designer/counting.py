"""Counts each node's rows in the background, with what each join does to them and how many fail each check."""

import contextlib
import time
from collections.abc import Callable, Mapping
from typing import Any, Literal

from cteflow_nb.engines import jobs
from cteflow_nb.errors import FlowError
from cteflow_nb.flow import counts
from cteflow_nb.flow.state import State
from cteflow_nb.views import cards
from cteflow_nb.views.cards import Json

MOST_UNASKED = 200
"""Each count runs all that feeds its node, so a larger flow is counted only when the user asks."""
_HEAD_START = 0.4  # for the preview, and for the next keystroke


class Counting:
    """Call it with the flow's lock held, but for `record` and `previewed`."""

    def __init__(self, state: State, changed: Callable[[], None]) -> None:
        self.stamps: Mapping[str, int] = {}
        self.mode: Literal["quick", "exact"] | None = None
        self._state, self._changed = state, changed
        self._sizes: dict[str, tuple[int, Json]] = {}
        self._job: jobs.Job | None = None
        self._tried: set[tuple[str, int]] = set()

    def sizes(self) -> dict[str, Json]:
        return {node_id: size for node_id, (_, size) in self._sizes.items()}

    def renew(self, stamps: Mapping[str, int]) -> None:
        """The rows of the nodes whose stamps differ may have changed."""
        self.stop()
        self.stamps = stamps
        self._sizes = {node_id: size for node_id, size in self._sizes.items() if size[0] == stamps.get(node_id)}
        self._tried &= set(stamps.items())

    def record(self, node_id: str, stamp: int, **found: Any) -> None:
        with self._state.lock:
            known = self._sizes.get(node_id, (stamp, {}))[1]
            if stamp == self.stamps.get(node_id) and not (found.get("estimated") and known):
                self._sizes[node_id] = stamp, {**known, "orMore": False, **found, "id": node_id, "at": time.time()}
                self._changed()

    def previewed(self, node_id: str, stamp: int, rows: int, columns: int, *, is_all: bool) -> None:
        """A preview is a count, or else overrules a lower estimate; and the user has shown that the node may be run."""
        with self._state.lock:
            known = self._sizes.get(node_id, (stamp, {}))[1]
            if is_all:
                self.record(node_id, stamp, rows=rows, columns=columns, estimated=False)
            elif stamp == self.stamps.get(node_id) and known.get("estimated", True):
                if known.get("rows", 0) < rows:
                    self._sizes.pop(node_id, None)
                    self.record(node_id, stamp, rows=rows, columns=columns, estimated=True, orMore=True)
                if not self._job:
                    self.start(exact=False, only=node_id)

    def start(self, *, exact: bool, only: str | None = None) -> None:
        """Unless `exact`, a node that would take long gets the database's estimate, and is not tried again."""
        document, db, stamps = self._state.document, self._state.db, self.stamps
        wanted = [node_id for node_id, stamp in stamps.items() if exact or (node_id, stamp) not in self._tried]
        wanted = wanted if only is None else [only]
        if db is None or not wanted or (not exact and (self._job or (len(stamps) > MOST_UNASKED and not only))):
            return

        def work(job: jobs.Job) -> None:
            time.sleep(0 if exact else _HEAD_START)
            try:
                with contextlib.suppress(FlowError):  # the check and the preview tell of a database's troubles
                    for node_id, found in counts.measure(document, db, job, wanted, exact=exact, priced=not only):
                        self._take(node_id, stamps[node_id], found)
            finally:
                with self._state.lock:
                    if self._job is job:
                        self._job = self.mode = None
                        self._changed()

        self.stop()
        self._job, self.mode = jobs.Job(), "exact" if exact else "quick"
        jobs.start(work, self._job)

    def stop(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = self.mode = None

    def _take(self, node_id: str, stamp: int, found: counts.Count | None) -> None:
        with self._state.lock:
            self._tried.add((node_id, stamp))
            if found:
                self.record(node_id, stamp, **found._asdict() | {"join": found.join and cards.join(found.join)})
