"""DuckDB, in this process."""

import contextlib
import json
import re
import threading
from collections import defaultdict
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from cteflow_nb.compiler.catalog import Rejected, Revision, Schemas, TableList, no_column, no_table
from cteflow_nb.engines import duckdb_arrow, duckdb_writing, revisions
from cteflow_nb.engines.base import BATCH_ROWS, HIDDEN_TABLE, Database, Session, Unavailable, timed_out
from cteflow_nb.engines.jobs import Cancelled, Job
from cteflow_nb.engines.rows import Rows, json_items
from cteflow_nb.engines.schedules import Reach
from cteflow_nb.engines.scratch import Scratch
from cteflow_nb.sql.columns import Column, Columns, Kind
from cteflow_nb.sql.dialects import DUCKDB
from cteflow_nb.sql.names import literal

_KINDS = {
    r".*\[\d*\]": Kind.ARRAY,
    r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)": Kind.INTEGER,
    r"FLOAT|DOUBLE": Kind.FLOAT,
    r"DECIMAL.*": Kind.NUMERIC,
    r"VARCHAR|ENUM.*": Kind.TEXT,
    r"TIMESTAMP WITH TIME ZONE|TIMESTAMPTZ_NS": Kind.INSTANT,
    r"TIMESTAMP(_\w+)?": Kind.TIMESTAMP,
    r"TIME( WITH TIME ZONE)?": Kind.TIME,
    r"JSON|STRUCT.*|MAP.*": Kind.JSON,
    r"BLOB": Kind.BYTES,
    **{kind.upper(): kind for kind in (Kind.BOOLEAN, Kind.DATE, Kind.INTERVAL, Kind.UUID)},
}
# to_json would round the first, lengthen the second, and spell the third in a way of its own.
_EXACT_ITEMS: dict[str | None, str] = {
    "HUGEINT": "item::DECIMAL(38, 0)",
    "FLOAT": "item::VARCHAR::DOUBLE",
    "BLOB": r"'\x' || lower(hex(item))",
}
_TABLES = f"""
SELECT if(table_catalog = 'temp', NULL, table_schema), table_name, table_schema = current_schema()
FROM information_schema.tables WHERE table_catalog IN (current_database(), 'temp')
  AND NOT regexp_matches(table_name, '{HIDDEN_TABLE}') ORDER BY 1, 2
"""
# Of two writers, DuckDB fails one or mixes their rows. Only this process can write to a file that it has open.
_ONE_WRITER = threading.Lock()


class DuckDB(Database):
    _embedded = True
    _writer = duckdb_writing

    def __init__(self, target: Any, schemas: Schemas, timeout: float | None, title: str = "") -> None:
        self._owns_connection = not isinstance(target, duckdb.DuckDBPyConnection)
        in_file = self._owns_connection and target not in (None, ":memory:")
        try:
            path = Path(target).expanduser() if in_file else ":memory:"
            self._connection = duckdb.connect(path) if self._owns_connection else target
            # A cursor is a new connection, which starts from the default database and schema.
            self._search_path = self._connection.execute("SELECT current_setting('search_path')").fetchall()[0][0]
        except duckdb.Error as error:
            raise Unavailable(f"{target} could not be opened: {error}", details=str(error)) from None
        self._file = Path(path).resolve() if in_file else None
        place = Path(target).name if in_file else "in memory" if self._owns_connection else "your connection"
        super().__init__(f"DuckDB: {title or place}", schemas, timeout)

    def _disconnect(self) -> None:
        if self._owns_connection:
            with self._lock:  # it refuses to close while another thread is taking a cursor
                self._connection.close()

    def _scratch(self) -> Scratch:
        return _Scratch(self)

    def _from_a_shell(self) -> Reach:
        note = "" if self._file else "Put the path of a DuckDB file that holds the data in place of DATA.duckdb. "
        note += "No other process may have the DuckDB file open at those times."
        return Reach(["--db", str(self._file or "DATA.duckdb")], {}, note)

    @contextlib.contextmanager
    def _writing(self, timezone: str, job: Job, *, commit: bool = True) -> Iterator[Session]:
        while not _ONE_WRITER.acquire(timeout=0.05):
            job.check()
        try:
            with self._session(timezone, job, "") as session:
                yield session
                session.execute("COMMIT" if commit else "ROLLBACK")
        finally:
            _ONE_WRITER.release()

    @contextlib.contextmanager
    def _session(self, timezone: str, job: Job, mode: str = "READ ONLY") -> Iterator[Session]:
        try:
            with self._lock:
                cursor = self._connection.cursor()
        except duckdb.Error:
            raise Unavailable("this DuckDB connection is closed. Connect again.") from None
        with cursor, job.stopped_by(cursor.interrupt):
            session = _Session(cursor, self._schemas, self.timeout, timezone, job)
            session.database = self._number
            with session.errors():
                if self._search_path:
                    cursor.execute(f"SET search_path = {literal(self._search_path)}")
                for name, table in self._registered.items():
                    cursor.register(name, table)
                # Else a missing table would be looked for among the variables of our own code.
                cursor.execute("SET python_enable_replacements = false; SET enable_progress_bar = false")
                cursor.execute(f"SET TimeZone = {literal(timezone)}; BEGIN TRANSACTION {mode}")
            yield session


class _Scratch(Scratch):
    """Only this process can have the database open for writing, so a run that is not of this process is dead."""

    db: DuckDB

    @contextlib.contextmanager
    def session(self, timezone: str, job: Job) -> Iterator[Session]:
        with self.db._session(timezone, job, "") as session:  # no two make one table, so they need not take turns
            yield session
            session.execute("COMMIT")

    def _listed(self, session: Session) -> list[str]:
        sql = "SELECT table_name FROM duckdb_tables() WHERE database_name = current_database() AND schema_name = $1"
        return [name for (name,) in session.execute(sql, self.schema)]


class _Session(Session):
    dialect = DUCKDB

    def __init__(
        self, cursor: duckdb.DuckDBPyConnection, schemas: Schemas, timeout: float | None, timezone: str, job: Job
    ) -> None:
        self.schemas, self.timeout = schemas, timeout
        self._cursor, self._timezone, self._job = cursor, timezone, job
        self._late = False

    def tables(self) -> TableList:
        listed: dict[str | None, list[str]] = defaultdict(list)
        with self.errors():
            for schema, name, visible in self._cursor.execute(_TABLES).fetchall():
                listed[schema].append(name)
                listed[None] += [name] if visible and schema else []
        return {**listed, None: sorted(set(listed.get(None, ())))}

    def _relation(self, select: str) -> duckdb.DuckDBPyRelation:
        statements = self._cursor.extract_statements(select)
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            raise Rejected("this is not one plain SELECT. A PIVOT must list its values, with IN.")
        return self._cursor.sql(select)

    def revision(self, nodes: int) -> Revision | None:
        return revisions.of_duckdb(self, nodes)

    def describe(self, select: str) -> Columns:
        with self.errors():
            return _columns(self._relation(select))

    def fetch(self, select: str) -> Generator[Rows]:
        return self.stream(select, typed=False)

    def stream(self, select: str, *, typed: bool) -> Generator[Rows]:
        with self.errors(), self._deadline():
            relation = self._relation(select)
            columns = _columns(relation)
            native = {column for column in columns if typed and duckdb_arrow.is_native(column)}
            decoders = {at: json.loads for at, column in enumerate(columns) if column.kind is Kind.ARRAY}
            fields = ", ".join(
                f"{(duckdb_arrow.selected if column in native else _as_text)(column, f'#{at}')} AS c{at}"
                for at, column in enumerate(columns, 1)
            )
            items = {at: (item, json_items) for at, column in enumerate(columns) if (item := _item(column))}
            yield Rows(columns, [pa.array([], pa.string())] * len(columns), 0, decoders, items)
            for batch in relation.project(fields).to_arrow_reader(BATCH_ROWS):
                self._job.check()
                arrays = [
                    duckdb_arrow.received(column, array, self._timezone)
                    if column in native
                    else array.cast(pa.string())
                    for column, array in zip(columns, batch.columns, strict=True)
                ]
                yield Rows(columns, arrays, batch.num_rows, decoders, items)

    def evaluate(self, select: str) -> None:
        with self.errors(), self._deadline():
            self._relation(select).aggregate("max(hash(COLUMNS(*)))").fetchall()

    def execute(self, sql: str, *parameters: object) -> list[Any]:
        with self.errors(), self._deadline():
            return self._cursor.execute(sql, parameters).fetchall()

    def store(self, table: str, select: str, *, trusted: bool) -> int:
        return self.create(table, select, temporary=False)

    def create(self, table: str, select: str, *, temporary: bool) -> int:
        return int(self.execute(f"CREATE {'TEMPORARY ' * temporary}TABLE {table} AS\n{select}")[0][0])

    @contextlib.contextmanager
    def _deadline(self) -> Iterator[None]:
        done = threading.Event()

        def watch() -> None:
            wait = self.timeout
            while not done.wait(wait):
                self._late, wait = True, 0.1
                self._cursor.interrupt()

        watcher = threading.Thread(target=watch, name="cteflow-timeout", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()

    @contextlib.contextmanager
    def errors(self) -> Iterator[None]:
        self._job.check()
        try:
            yield
        except (duckdb.Error, pa.ArrowException, OSError) as error:  # an error late in the rows comes through Arrow
            if self._job.cancelled:
                raise Cancelled from None
            if self._late:
                raise timed_out(self.timeout, str(error)) from None
            with contextlib.suppress(duckdb.Error):
                self._cursor.execute("ROLLBACK")
            with contextlib.suppress(duckdb.Error):
                self._cursor.execute("BEGIN TRANSACTION READ ONLY")
            raise Rejected(_in_words(str(error)), details=str(error).partition("\n\nLINE ")[0]) from None


def _columns(relation: duckdb.DuckDBPyRelation) -> Columns:
    return tuple(map(_column, relation.columns, map(str, relation.types)))


def _column(name: str, spelled: str) -> Column:
    kind = next((kind for form, kind in _KINDS.items() if re.fullmatch(form, spelled)), Kind.OTHER)
    return Column(name, spelled, kind)


def _item(column: Column) -> Column | None:
    """What a list holds, unless that is nested too."""
    item = _column("", (column.type or "").rpartition("[")[0])
    return item if column.kind is Kind.ARRAY and item.kind not in (Kind.ARRAY, Kind.JSON) else None


def _as_text(column: Column, value: str) -> str:
    if column.kind is Kind.BYTES:
        return f"'\\x' || lower(hex({value}))"
    if (item := _item(column)) and item.type in _EXACT_ITEMS:
        value = f"list_transform({value}, lambda item: {_EXACT_ITEMS[item.type]})"
    is_nested = column.kind in (Kind.ARRAY, Kind.JSON) and column.type != "JSON"
    return f"CAST({f'to_json({value})' if is_nested else value} AS VARCHAR)"


def _in_words(message: str) -> str:
    if found := re.search(
        r'Referenced column "(.*?)" (?:was )?not found|does not have a column named "(.*?)"', message
    ):
        return no_column(found[1] or found[2])
    if found := re.search(r'Table with name "?(.*?)"? does not exist|Referenced table "(.*?)" not found', message):
        return no_table(found[1] or found[2])
    return re.sub(r"^[\w ]+ Error: ", "", message.partition("\n")[0]).rstrip(".!") + "."
