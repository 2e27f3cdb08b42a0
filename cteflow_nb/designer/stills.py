"""What a saved notebook shows in place of a designer: its steps, its SQL and its last rows.

It is an output of its own, which the canvas hides. JupyterLab shows nothing of a widget's own output without its
kernel, and would draw the canvas anew each time that output was brought up to date.
"""

import contextlib
import threading
import uuid

from IPython.core.getipython import get_ipython
from IPython.display import display, update_display

from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.engines import Database
from cteflow_nb.engines.jobs import Cancelled, Job, interruptibly
from cteflow_nb.engines.rows import Rows
from cteflow_nb.errors import FlowError
from cteflow_nb.flow import execution
from cteflow_nb.flow.state import State
from cteflow_nb.graph import order
from cteflow_nb.graph.document import Document
from cteflow_nb.views import cards, outline, page
from cteflow_nb.views.markup import escape

REST_SECONDS = 1.0
ROWS = 10


class Stills:
    def __init__(self, state: State) -> None:
        self.name = f"cf-still-{uuid.uuid4().hex}"
        self._state, self._shown = state, ""
        self._sample: tuple[Document, str, page.Sample] | None = None
        self._timer: threading.Timer | None = None
        self._job = Job()

    def first(self) -> str:
        """The canvas waits for this, so it asks no database; unless the notebook is being run with no one to wait."""
        if _is_unattended():
            try:
                return self._html(*interruptibly(self._glance))
            except FlowError:
                pass  # the steps and the SQL are still worth showing
        return self._current(None)

    def show(self) -> None:
        self._shown = self.first()
        display({"text/html": self._shown, "text/plain": ""}, raw=True, display_id=self.name)
        if self._changed not in self._state.observers and not _is_unattended():
            self._state.observers.append(self._changed)
            self._changed()

    def saw(self, document: Document, node_id: str, rows: Rows) -> None:
        self._sample = document, node_id, execution.sample(document.nodes[node_id], rows, ROWS)
        self._changed()

    def close(self) -> None:
        if self._changed in self._state.observers:
            self._state.observers.remove(self._changed)
        self._shown = ""
        self._changed()

    def _glance(self, job: Job) -> tuple[Analysis, page.Sample | None]:
        return execution.glance(self._state.document, self._state.db, job, ROWS)

    def _changed(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._job.cancel()
        if self._shown:
            self._job = Job()
            self._timer = threading.Timer(REST_SECONDS, self._update, [self._job])
            self._timer.daemon = True
            self._timer.start()

    def _update(self, job: Job) -> None:
        with contextlib.suppress(Cancelled):
            html = self._current(self._state.db, job)
            job.check()
            if html != self._shown:
                self._shown = html
                update_display({"text/html": html, "text/plain": ""}, raw=True, display_id=self.name)

    def _current(self, db: Database | None, job: Job | None = None) -> str:
        document, sample = self._state.document, None
        if self._sample:
            then, node_id, sample = self._sample
            sample = sample if cards.stamps(then, 0)[node_id] == cards.stamps(document, 0).get(node_id) else None
        first = order.in_order(document)[: outline.MOST_STEPS]
        return self._html(execution.analyse_anyhow(document, db, job or Job(), first)[0], sample)

    def _html(self, analysis: Analysis, sample: page.Sample | None) -> str:
        steps = outline.as_html(analysis, show_sql=lambda sql: f"<pre>{escape(sql)}</pre>")
        return f'<div class="{self.name}">{steps}{page.rows_table(sample) if sample else ""}</div>'


def _is_unattended() -> bool:
    """A program that runs a notebook, as nbconvert does, says that it can take no input."""
    kernel = getattr(get_ipython(), "kernel", None)
    return kernel is not None and not kernel.get_parent().get("content", {}).get("allow_stdin", True)
