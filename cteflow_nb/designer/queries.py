"""The commands of the page that wait for a database. Each runs in a thread, and cancels its view's last of its kind."""

import threading
import time
from weakref import WeakValueDictionary

import pandas as pd

from cteflow_nb import engines
from cteflow_nb.compiler import needs_run, retype
from cteflow_nb.designer.commands import Commands
from cteflow_nb.designer.previews import PREVIEW_ROWS, Preview
from cteflow_nb.designer.stills import Stills
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.rows import Rows
from cteflow_nb.errors import FlowError, warn
from cteflow_nb.flow import Flow, execution
from cteflow_nb.graph import layout
from cteflow_nb.views.cards import Json


class Queries(Commands):
    def __init__(self, flow: Flow, stills: Stills) -> None:
        super().__init__(flow)
        self._shown: tuple[Preview, bool] | None = None
        """The rows last sent to a page, and whether they had been kept from an earlier time."""
        self._stills = stills
        self._running: WeakValueDictionary[tuple[str, str], Job] = WeakValueDictionary()
        self._newest_preview: Job | None = None
        self._lock = threading.Lock()

    def begin(self, view: str, command: str) -> Job:
        self.cancel(view, [command])
        job = self._running[view, command] = Job()
        with self._lock:
            self._newest_preview = job if command == "preview" else self._newest_preview
        return job

    def cancel(self, view: str, commands: list[str]) -> None:
        for command in commands:
            if job := self._running.pop((view, command), None):
                job.cancel()

    def close(self, view: str | None = None) -> None:
        for (owner, _), job in list(self._running.items()):
            if view in (None, owner):
                job.cancel()

    def result(self) -> pd.DataFrame | None:
        if self._shown is None:
            return None
        preview, recalled = self._shown
        if doubt := preview.doubt(self._state, recalled=recalled):
            warn(doubt)
        return preview.rows.frame(preview.question.document.timezone)

    def recall(self, node: str, failing: bool = False) -> Json | None:
        """The step's rows if they were fetched before, with no query. It needs no thread, but the flow's lock."""
        preview = self._mirror.previews.get(self._mirror.question(node, failing))
        if preview and not (self._shown and self._shown[0] is preview):
            self._shown = preview, True
            if not failing and node not in needs_run.reasons(self._state.document):
                self._stills.saw(self._state.document, node, preview.rows)
        return preview.shown() if preview else None

    def do_preview(self, job: Job, node: str, failing: bool = False) -> Json:
        """It always runs."""
        with self._state.lock:
            mirror, db, at = self._mirror, self._state.db, time.time()
            question, measured = mirror.question(node, failing), mirror.sizer(node)
        document = question.document
        mirror.previews.drop(question)  # if this fails, the rows from before must not come back
        shown = execution.failing(document, node) if failing else document
        outcome = execution.run(shown, db, job, node, Rows.joined, PREVIEW_ROWS)
        rows = outcome.value
        preview = Preview(question, rows, outcome.sql, outcome.seconds, at, outcome.compiled)
        with self._lock:
            job.check()
            mirror.previews.keep(preview)
            self._shown = (preview, False) if job is self._newest_preview else self._shown
        if not failing and node not in needs_run.reasons(document):  # one pass is not the step's rows
            self._stills.saw(document, node, rows)
            measured(rows.count, len(rows.columns), is_all=rows.count < PREVIEW_ROWS)
        return preview.shown()

    def do_convert(self, job: Job, node: str, type: str) -> list[str]:
        """Returns the names of what was dropped."""
        before = self._state.document
        compiled = execution.analyse_anyhow(retype.awakened(before, node), self._state.db, job, node)[0].nodes[node]
        with self._state.lock:
            if self._state.document.node(node).fingerprint != before.nodes[node].fingerprint:
                raise FlowError(f"{before.nodes[node]} was edited meanwhile, so it was not converted.")
            document, dropped = retype.convert(layout.pinned(self._state.document), compiled, type, self._schemas)
            self._rearrange(lambda _: document)
        return dropped

    def do_sql(self, job: Job, node: str) -> str:
        return execution.analyse_anyhow(self._state.document, self._state.db, job, node)[0].query(node)

    def do_catalog(self, job: Job) -> Json | None:
        if (db := self._state.db) is None:
            return None
        with db._session("UTC", job) as session:
            listed = session.tables()
        schemas = [{"name": name, "tables": tables} for name, tables in listed.items() if name is not None]
        own = {"visible": listed.get(None, []), "registered": db.registered()}
        return {"schemas": schemas, **own, "roles": self._schemas._asdict()}

    def do_open(self, job: Job, url: str | None) -> None:
        """Connect to a URL, with the settings of the connection before it; or with none, to the demo."""
        old = self._state.db
        if url is None:
            db = engines.demo()
        elif old is None:
            db = engines.connect(url)
        else:
            db = engines.connect(
                url, timeout=old.timeout, **{f"{k}_schema": v for k, v in old._schemas._asdict().items()}
            )
        job.check()
        self._state.connect(db)
