"""The steps that undo and redo go through."""

import time
from collections import deque
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from cteflow_nb.graph.document import Document, Node
from cteflow_nb.views import changes

UNDO_STEPS = 500
_NUMBERS = count(1)


class Change(NamedTuple):
    number: int
    title: str
    at: float
    before: Document
    after: Document


class History:
    def __init__(self) -> None:
        self.past: deque[Change] = deque(maxlen=UNDO_STEPS)
        self.future: list[Change] = []
        self._merge: str | None = None

    def record(self, before: Document, after: Document, title: str | None = None, merge: str | None = None) -> None:
        """Add a step; or extend the last, if that had the same `merge`. One that ends where it began is dropped."""
        if merge is not None and merge == self._merge and self.past:
            before = self.past.pop().before
            if before == after:
                self._merge = None
                return
        self.past.append(Change(next(_NUMBERS), title or changes.title(before, after), time.time(), before, after))
        self.future.clear()
        self._merge = merge

    def travel(self, steps: int) -> Document | None:
        """The document that is some steps ahead, or back if negative; None if there is no step to take."""
        document, self._merge = None, None
        for _ in range(min(steps, len(self.future))):
            self.past.append(self.future.pop())
            document = self.past[-1].after
        for _ in range(min(-steps, len(self.past))):
            self.future.append(self.past.pop())
            document = self.future[-1].before
        return document

    def versions(self, node_id: str) -> Iterator[tuple[Change, Node]]:
        """A node as it was before each step, from the newest back to when it was added."""
        for change in reversed(self.past):
            if node_id not in change.before.nodes:
                return
            yield change, change.before.nodes[node_id]
