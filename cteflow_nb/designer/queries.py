"""The commands of the page that wait for a database. Each runs in a thread, and cancels its view's last of its kind."""

import codecs
import io
import threading
from collections.abc import Callable, Iterator
from weakref import WeakValueDictionary

import pandas as pd

from cteflow_nb import engines
from cteflow_nb.engines.csv import write_csv
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.rows import Rows
from cteflow_nb.errors import FlowError
from cteflow_nb.flow import Flow, execution
from cteflow_nb.views import cards
from cteflow_nb.views.cards import Json

PREVIEW_ROWS = 100
MAX_DOWNLOAD = 200_000_000
_CHUNK = 4_000_000


class Queries:
    COMMANDS = frozenset({"preview", "sql", "csv", "catalog", "open"})

    def __init__(self, flow: Flow, send: Callable[[Json, list[bytes]], None]) -> None:
        self.result: pd.DataFrame | None = None
        self._state, self._send = flow._state, send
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

    def close(self) -> None:
        for job in list(self._running.values()):
            job.cancel()

    def preview(self, job: Job, node: str) -> Json:
        document = self._state.document
        outcome = execution.run(document, self._state.db, job, node, Rows.joined, PREVIEW_ROWS)
        rows, frame = outcome.value, outcome.value.frame(document.timezone)
        with self._lock:
            job.check()
            self.result = frame if job is self._newest_preview else self.result
        shown = {"columns": cards.columns(rows.columns), "rows": cards.cells(rows.cells())}
        return {**shown, "sql": outcome.sql, "seconds": outcome.seconds, "limited": rows.count == PREVIEW_ROWS}

    def sql(self, job: Job, node: str) -> str:
        return execution.analyse_anyhow(self._state.document, self._state.db, job, node)[0].query(node)

    def csv(self, job: Job, node: str, download: str) -> int:
        file = io.BytesIO()
        file.write(codecs.BOM_UTF8)  # without it Excel misreads accents

        def within_limit(batches: Iterator[Rows]) -> Iterator[Rows]:
            for batch in batches:
                yield batch
                if file.tell() > MAX_DOWNLOAD:
                    raise FlowError(f"a download can be {MAX_DOWNLOAD // 10**6} MB at most. Use flow.to_csv(path).")

        def write(batches: Iterator[Rows]) -> int:
            return write_csv(file, within_limit(batches), raw=False)

        count = execution.run(self._state.document, self._state.db, job, node, write).value
        file.seek(0)
        while chunk := file.read(_CHUNK):
            job.check()
            self._send({"download": download}, [chunk])
        return count

    def catalog(self, job: Job) -> Json | None:
        if (db := self._state.db) is None:
            return None
        with db._session("UTC", job) as session:
            listed = session.tables()
        schemas = [{"name": name, "tables": tables} for name, tables in listed.items() if name is not None]
        return {"schemas": schemas, "visible": listed.get(None, []), "roles": db._schemas._asdict()}

    def open(self, job: Job, url: str | None) -> None:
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
