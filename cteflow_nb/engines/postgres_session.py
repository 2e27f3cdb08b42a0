"""One transaction on PostgreSQL."""

import contextlib
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import psycopg
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy
from psycopg import pq
from psycopg.adapt import AdaptersMap, Buffer, Loader, Transformer
from psycopg.types.string import TextLoader

from cteflow_nb.compiler.catalog import Rejected, Revision, Schemas, TableList, no_column, no_table
from cteflow_nb.engines import postgres_frames, revisions
from cteflow_nb.engines.base import (
    BATCH_ROWS,
    HIDDEN_TABLE,
    CommitUnknown,
    Session,
    Unavailable,
    named_in,
    timed_out,
)
from cteflow_nb.engines.jobs import Cancelled, Job
from cteflow_nb.engines.postgres_copy import Copy
from cteflow_nb.engines.rows import Decoder, Rows, interval
from cteflow_nb.errors import FlowError
from cteflow_nb.sql.columns import Column, Columns, Kind
from cteflow_nb.sql.dialects import POSTGRES
from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import literal

_KINDS = {
    **dict.fromkeys(("int2", "int4", "int8", "oid"), Kind.INTEGER),
    **dict.fromkeys(("float4", "float8"), Kind.FLOAT),
    **dict.fromkeys(("text", "varchar", "bpchar", "name", "citext"), Kind.TEXT),
    **dict.fromkeys(("json", "jsonb"), Kind.JSON),
    **dict.fromkeys(("time", "timetz"), Kind.TIME),
    **{kind.value: kind for kind in (Kind.NUMERIC, Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT, Kind.INTERVAL, Kind.UUID)},
    "bool": Kind.BOOLEAN,
    "bytea": Kind.BYTES,
}
# The text of values, and the reading of strings, must not depend on the server's or the role's settings.
_SETTINGS = {
    "client_encoding": "UTF8",
    "standard_conforming_strings": "on",
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "extra_float_digits": "1",
    "bytea_output": "hex",
}
_ROWS_WORTH_ANALYSING = 1_000
_TABLES = f"""
SELECT n.nspname, c.relname, pg_table_is_visible(c.oid)
FROM pg_namespace n
LEFT JOIN pg_class c ON c.relnamespace = n.oid AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
  AND c.relname !~ '{HIDDEN_TABLE}'
WHERE n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
ORDER BY 1, 2
"""


class PostgresSession(Session):
    dialect = POSTGRES

    def __init__(
        self,
        pooled: sqlalchemy.PoolProxiedConnection,
        schemas: Schemas,
        timeout: float | None,
        timezone: str,
        job: Job,
        frames: Mapping[str, postgres_frames.Frame],
    ) -> None:
        self.schemas, self.timeout = schemas, timeout
        self._pooled, self._timezone, self._job, self._frames = pooled, timezone, job, frames
        self.connection: psycopg.Connection[Any] = pooled.driver_connection  # type: ignore[assignment]
        self._autocommit = self.connection.autocommit
        # A user's Engine may hand over a transaction in which it has set a role.
        self._is_ours = self.connection.info.transaction_status == pq.TransactionStatus.IDLE
        self._types: dict[tuple[int, int], tuple[str, Kind]] = {}
        self._item_kinds: dict[int, Kind] = {}

    def begin(self, mode: str) -> None:
        settings = {**_SETTINGS, "TimeZone": self._timezone}
        with self._errors():
            if self.connection.info.transaction_status == pq.TransactionStatus.IDLE:
                self.connection.autocommit = False
            sets = "".join(f"SET LOCAL {name} = {literal(value)}; " for name, value in settings.items())
            self.connection.execute(f"SET TRANSACTION {mode}; {sets}SAVEPOINT sound", prepare=False)
        self._limit()

    @contextlib.contextmanager
    def one_snapshot(self, tables: Sequence[str]) -> Iterator[bool]:
        if not self._is_ours:
            yield False
            return
        self._begin_again("ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        try:
            # A snapshot from before a TRUNCATE shows none of the old rows and none of the new, so the locks come first.
            self.execute(f"LOCK {', '.join(tables)} IN ACCESS SHARE MODE" if tables else "")
            locked = True
        except Rejected:
            locked = False
        yield locked
        self._begin_again("READ ONLY")

    def _begin_again(self, mode: str) -> None:
        with self._errors():
            self.connection.rollback()
        self.begin(mode)

    def is_table(self, name: str) -> bool:
        stored = "SELECT 1 FROM pg_class WHERE oid = to_regclass($1) AND relkind IN ('r', 'p', 'm')"
        return not self.sent_with(f"TABLE {name}") and bool(self.execute(stored, name))

    def sent_with(self, select: str) -> int:
        return sum(
            len(array) for name in named_in(select, self._frames).values() for array in self._frames[name].arrays
        )

    def _limit(self) -> None:
        if self.timeout:
            with self._errors():
                milliseconds = max(1, round(self.timeout * 1000))
                self.connection.execute(f"SET LOCAL statement_timeout = {milliseconds}", prepare=False)

    def execute(self, sql: str, *parameters: object) -> list[Any]:
        with self._errors(), psycopg.RawCursor(self.connection, row_factory=psycopg.rows.tuple_row) as cursor:
            cursor.execute(sql.encode(), parameters or None, prepare=False)
            return cursor.fetchall() if cursor.description else []

    def store(self, table: str, select: str, *, trusted: bool) -> int:
        select, arrays = postgres_frames.supplied(select, self._frames)
        if not trusted:  # the table is made before the first row is asked for, and from then on nothing may write
            guard = "(SELECT set_config('transaction_read_only', 'on', true)) = 'on'"
            select = f"SELECT * FROM (SELECT * FROM (\n{select}\n) AS step OFFSET 0) AS unfolded WHERE {guard}"
        return self._create("UNLOGGED", table, select, arrays)

    def create(self, table: str, select: str, *, temporary: bool) -> int:
        return self._create("TEMPORARY" * temporary, table, *postgres_frames.supplied(select, self._frames))

    def _create(self, kind: str, table: str, select: str, arrays: list[str]) -> int:
        statement = f"CREATE {kind} TABLE {table} AS\n{select}"
        with self._errors(statement), psycopg.RawCursor(self.connection) as cursor:
            cursor.execute(statement.encode(), arrays or None, prepare=False, binary=True)  # binary: one statement
            rows = cursor.rowcount
        if rows > _ROWS_WORTH_ANALYSING:
            self.execute(f"ANALYZE {table}")
        return rows

    def commit(self) -> None:
        self._job.check()
        try:
            self.connection.commit()
        except psycopg.Error as error:
            unsure = " Look at the table before you try again: the rows may be there." if self.connection.closed else ""
            kind = CommitUnknown if self.connection.closed else Unavailable
            raise kind(f"the commit failed: {str(error).strip()}.{unsure}", details=str(error)) from None

    def end(self) -> None:
        try:
            self.connection.rollback()
            self.connection.autocommit = self._autocommit
        except psycopg.Error:
            self._pooled.invalidate()
        self._pooled.close()

    def cancel(self) -> None:
        with contextlib.suppress(psycopg.Error):
            self.connection.cancel_safe(timeout=5)

    def tables(self) -> TableList:
        listed: dict[str | None, list[str]] = defaultdict(list)
        with self._errors():
            for schema, name, visible in self.connection.execute(_TABLES, prepare=False):
                listed[schema] += [name] if name else []
                listed[None] += [name] if visible else []
        if not listed.get(self.schemas.scratch, True) and self.schemas.scratch == Schemas().scratch:
            del listed[self.schemas.scratch]
        return {**listed, None: sorted({*listed.get(None, ()), *self._frames})}

    def revision(self, nodes: int) -> Revision | None:
        return revisions.of_postgres(self, self._frames, nodes)

    def describe(self, select: str) -> Columns:
        return self._describe(postgres_frames.supplied(select, self._frames)[0])[0]

    def _describe(self, select: str) -> tuple[Columns, list[int]]:
        """Parse and Describe. Parse refuses a second statement, and plans nothing."""
        with self._errors(select):
            result = self.connection.pgconn.prepare(b"", select.encode())
            if result.status == pq.ExecStatus.COMMAND_OK:
                result = self.connection.pgconn.describe_prepared(b"")
            if result.status != pq.ExecStatus.COMMAND_OK:
                raise psycopg.errors.error_from_result(result)
            types = [(result.ftype(at), result.fmod(at)) for at in range(result.nfields)]
            self._learn(set(types) - self._types.keys())
        names = [(result.fname(at) or b"").decode() for at in range(result.nfields)]
        columns = tuple(Column(name, *self._types[key]) for name, key in zip(names, types, strict=True))
        return columns, [oid for oid, _ in types]

    def _learn(self, types: set[tuple[int, int]]) -> None:
        if types:
            rows = self.connection.execute(
                "SELECT t.oid::int8, m, format_type(t.oid, m), typname, typcategory = 'A' "
                "FROM unnest(%s::oid[], %s::int[]) AS wanted (o, m) JOIN pg_type t ON t.oid = o",
                [list(part) for part in zip(*types, strict=True)],
                prepare=False,
            )
            for oid, modifier, spelled, name, is_array in rows:
                self._types[oid, modifier] = spelled, Kind.ARRAY if is_array else _KINDS.get(name, Kind.OTHER)
                if is_array and name.startswith("_") and name != "_box":  # the others are not parted by commas
                    self._item_kinds[oid] = _KINDS.get(name.removeprefix("_"), Kind.OTHER)

    def fetch(self, select: str) -> Generator[Rows]:
        select, arrays = postgres_frames.supplied(select, self._frames)
        columns, oids = self._describe(select)
        self._limit()
        decoders, items = self._array_readers(columns, oids)
        with self._errors(select), psycopg.RawCursor(self.connection, row_factory=psycopg.rows.tuple_row) as cursor:
            for oid in oids:
                cursor.adapters.register_loader(oid, TextLoader)
            size = 1000 if psycopg.capabilities.has_stream_chunked() else 1
            with contextlib.closing(cursor.stream(select.encode(), arrays, size=size)) as stream:  # type: ignore[type-var]
                while True:
                    self._job.check()
                    rows = list(islice(stream, BATCH_ROWS))
                    values = zip(*rows, strict=True) if rows else [()] * len(columns)
                    yield Rows(columns, list(map(_texts, columns, values)), len(rows), decoders, items)
                    if len(rows) < BATCH_ROWS:
                        return

    def stream(self, select: str, *, typed: bool) -> Generator[Rows]:
        settings: dict[str, str] = {}
        select = postgres_frames.by_settings(select, self._frames, settings)  # COPY takes no parameters
        columns, oids = self._describe(select)
        for name, value in settings.items():
            self.execute("SELECT set_config($1, $2, true) IS NULL", name, value)
        self._limit()
        decoders, items = self._array_readers(columns, oids)
        copy = Copy(select, columns, oids, self._timezone, typed=typed)
        with (
            self._errors(copy.statement),
            contextlib.closing(copy.batches(self.connection.pgconn, self.cancel)) as batches,
        ):
            for arrays, count in batches:
                self._job.check()
                yield Rows(columns, arrays, count, decoders, items)

    def _array_readers(
        self, columns: Columns, oids: list[int]
    ) -> tuple[dict[int, Decoder], dict[int, tuple[Column, Decoder]]]:
        decoders = {at: _array_reader(oid) for at, oid in enumerate(oids) if columns[at].kind is Kind.ARRAY}
        items = {
            at: (Column("", columns[at].type, kind), _splitter(kind))
            for at, oid in enumerate(oids)
            if (kind := self._item_kinds.get(oid))
        }
        return decoders, items

    def evaluate(self, select: str) -> None:
        list(self.fetch(f"SELECT max(pg_column_size(every_row.*)) FROM (\n{select}\n) AS every_row"))

    @contextlib.contextmanager
    def _errors(self, select: str = "") -> Iterator[None]:
        self._job.check()
        try:
            yield
        except psycopg.Error as error:
            raise self._refusal(error, select) from None

    def _refusal(self, error: psycopg.Error, select: str) -> FlowError:
        said = error.diag
        words = said.message_primary or str(error).strip()
        notes = {"DETAIL": said.message_detail, "HINT": said.message_hint, "CONTEXT": said.context}
        lines = [f"{error.sqlstate or 'ERROR'}: {words}", *(f"{key}: {text}" for key, text in notes.items() if text)]
        details = "\n".join(lines)
        if self._job.cancelled:
            return Cancelled()
        try:
            self.connection.execute("ROLLBACK TO sound", prepare=False)
        except psycopg.Error:
            if self.connection.closed:
                return Unavailable(f"the connection to PostgreSQL was lost: {words}. Try again.", details=details)
            return Unavailable(f"PostgreSQL refused the session's settings: {words}.", details=details)
        self._limit()
        if isinstance(error, psycopg.errors.QueryCanceled):
            timeout = self.timeout and "user request" not in words
            return timed_out(self.timeout, details) if timeout else Unavailable(f"{words}.", details=details)
        hint = f" {said.message_hint}" if said.message_hint else ""
        return Rejected((_missing(error, select) or f"{words}.") + hint, details=details)


def _missing(error: psycopg.Error, select: str) -> str | None:
    """The column or table that is not there. It is read from the query: the server may speak another language."""
    position = int(error.diag.statement_position or 0)
    if not position or error.sqlstate not in ("42703", "42P01"):
        return None
    rest = [token for token in code(select) if token.start >= position - 1]
    end = 1
    while [token.text for token in rest[end : end + 1]] == ["."]:
        end += 2
    parts = [token.name for token in rest[:end:2]]
    if error.sqlstate == "42703":
        return no_column(".".join(parts)) if all(parts) and parts else None
    is_qualifier = error.diag.source_function == "errorMissingRTE"
    return (
        None if is_qualifier and error.diag.message_hint else no_table(".".join(parts[:-1] if is_qualifier else parts))
    )


def _texts(column: Column, values: Any) -> pa.Array:
    texts = pa.array(values, pa.string())
    return pc.equal(texts, "t").cast(pa.string()) if column.kind is Kind.BOOLEAN else texts


class _IntervalLoader(Loader):
    """psycopg's own makes a month 30 days."""

    def load(self, data: Buffer) -> object:
        return interval(bytes(data).decode())


def _splitter(kind: Kind) -> Decoder:
    split = _array_reader(psycopg.postgres.types["text"].array_oid)
    truths = {"t": "true", "f": "false", None: None}
    return (lambda text: [truths[item] for item in split(text)]) if kind is Kind.BOOLEAN else split


def _array_reader(oid: int) -> Decoder:
    adapters = AdaptersMap(psycopg.adapters)
    adapters.register_loader("interval", _IntervalLoader)
    loader = Transformer(adapters).get_loader(oid, pq.Format.TEXT)

    def read(text: str) -> Any:
        try:
            return loader.load(text.encode())
        except (psycopg.Error, NotImplementedError):
            return text

    return read
