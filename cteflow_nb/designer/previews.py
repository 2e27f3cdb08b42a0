"""The rows of a flow's latest previews, by the hash of each step and all that feeds it."""

import time
from collections.abc import Hashable
from dataclasses import dataclass, field

from cteflow_nb.compiler.memory import Store
from cteflow_nb.engines.rows import Rows
from cteflow_nb.flow.state import State
from cteflow_nb.graph.document import Document
from cteflow_nb.steps import STEPS
from cteflow_nb.views import cards
from cteflow_nb.views.cards import Json

PREVIEW_ROWS = 100
MOST_BYTES = 50_000_000
FRESH_SECONDS = 60
_ENTRY = 250_000  # at least, so that there are 200 at most: each holds its document


@dataclass(frozen=True)
class Question:
    """The rows of a step, as the flow and its connection stand."""

    node: str
    failing: bool
    stamp: int | None
    epoch: int
    document: Document = field(compare=False)
    types: Hashable = field(compare=False)
    """A stamp holds the addresses of these classes, which must not pass to new ones."""

    @classmethod
    def of(cls, state: State, node: str, failing: bool, epoch: int) -> "Question":
        stamp = cards.stamps(state.document, state.db and state.db._version).get(node)
        return cls(node, failing, stamp, epoch, state.document, tuple(STEPS.values()))


@dataclass(frozen=True)
class Preview:
    question: Question
    rows: Rows
    sql: str
    seconds: float
    at: float
    """When its query began. A monotonic clock would leave out the time that a laptop slept."""
    compiled: str | None = None
    """The plain query, if `sql` is slices of it."""

    @property
    def age(self) -> float:
        return max(0.0, time.time() - self.at)

    def shown(self) -> Json:
        table = {"columns": cards.columns(self.rows.columns), "rows": cards.cells(self.rows.cells())}
        facts = {"sql": self.sql, "compiled": self.compiled, "seconds": self.seconds, "at": self.at, "age": self.age}
        return {**table, **facts, "limited": self.rows.count == PREVIEW_ROWS}

    def doubt(self, state: State, *, recalled: bool) -> str | None:
        """Why these rows should not be taken for those that the step gives now."""
        asked = self.question
        if Question.of(state, asked.node, asked.failing, asked.epoch) != asked:
            cause = "from before a change to the flow, its connection or its tables"
        elif recalled or self.age > FRESH_SECONDS:
            cause = f"from {self.age:.0f} s ago" if self.age < 120 else f"from {self.age / 60:,.0f} minutes ago"
        else:
            return None
        call = f"flow[{asked.node!r}].{'failures' if asked.failing else 'preview'}()"
        return f"these rows of {asked.node} are {cause}. For current ones, click Refresh or call {call}."


class Previews:
    def __init__(self) -> None:
        self._store = Store(MOST_BYTES)
        self.drop, self.clear = self._store.drop, self._store.clear

    def get(self, question: Question) -> Preview | None:
        found: Preview | None = self._store.get(question)
        return found

    def keep(self, preview: Preview) -> None:
        size = len(preview.sql) + len(preview.compiled or "") + sum(texts.nbytes for texts in preview.rows.texts)
        self._store.put(preview.question, preview, max(_ENTRY, size))
