"""The commands that bring a query or a file into a flow, and take the flow or its rows out. Each runs in a thread."""

import codecs
import io
from collections.abc import Callable, Iterator, Mapping
from typing import BinaryIO

from cteflow_nb import engines
from cteflow_nb.designer.commands import Commands
from cteflow_nb.engines.arrow import Tell
from cteflow_nb.engines.csv import write_csv
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.parquet import write_arrow, write_parquet
from cteflow_nb.engines.rows import Rows
from cteflow_nb.errors import FlowError
from cteflow_nb.flow import Flow, converting, execution
from cteflow_nb.flow.streaming import Stream
from cteflow_nb.formats import files
from cteflow_nb.views import page
from cteflow_nb.views.cards import Json

MAX_DOWNLOAD = 200_000_000
_CHUNK = 4_000_000


def _write_for_excel(file: BinaryIO, batches: Iterator[Rows], *_: object) -> int:
    file.write(codecs.BOM_UTF8)  # without it Excel misreads accents
    return write_csv(file, batches, raw=False)


_WRITERS: Mapping[str, Callable[[BinaryIO, Iterator[Rows], str, Tell], int]] = {
    "csv": _write_for_excel,
    "parquet": write_parquet,
    "arrow": write_arrow,
}


class Exchange(Commands):
    def __init__(self, flow: Flow, send: Callable[[Json, list[bytes]], None]) -> None:
        super().__init__(flow)
        self._send = send

    def do_paste_sql(self, job: Job, at: tuple[float, float], content: bytes = b"") -> Json:
        reading = converting.read_sql(files.decoded(content), self._state.db, job, self._state.document.dialect)
        with self._state.lock:
            job.check()
            zone = reading.document.timezone  # a query that names none is read as in UTC
            return self._paste(reading, at, "Paste a query", None if zone == "UTC" else zone)

    def do_register(self, job: Job, path: str, options: Mapping[str, str]) -> str:
        """Make a file a table, of DuckDB in memory if there is no connection. Returns the table's name."""
        if not path:
            raise FlowError("type the path of a file.")
        db, name = self._state.db or engines.connect(), files.resolved(path).stem.strip()
        notes = db._register(name, path, options)
        with self._state.lock:
            others = [notice for notice in self._state.notices if not notice.startswith(f'"{name}": ')]
            self._state.notices = others + notes  # those of an earlier reading no longer hold
            self._state.connect(db)
        return name

    def _notice(self, message: str) -> None:
        with self._state.lock:
            self._state.notices.append(message)
            self._state.notify()

    def do_python(self, job: Job) -> str:
        return self._flow.to_python()

    def do_page(self, job: Job) -> str:
        return page.standalone(*execution.glance(self._state.document, self._state.db, job, page.ROWS))

    def do_rows(self, job: Job, node: str, format: str, download: str) -> int:
        file, document = io.BytesIO(), self._state.document

        def within_limit(batches: Iterator[Rows]) -> Iterator[Rows]:
            for batch in batches:
                yield batch
                if file.tell() > MAX_DOWNLOAD:
                    instead = f"flow.to_{'csv' if format == 'csv' else 'parquet'}(path)"
                    raise FlowError(f"a download can be {MAX_DOWNLOAD // 10**6} MB at most. Use {instead}.")

        def write(batches: Iterator[Rows]) -> int:
            return _WRITERS[format](file, within_limit(batches), document.timezone, self._notice)

        count = Stream(document, self._state.db, node, typed=format != "csv").run(job, write).value
        file.seek(0)
        while chunk := file.read(_CHUNK):
            job.check()
            self._send({"download": download}, [chunk])
        return count
