"""What every engine offers."""

import itertools
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from cteflow_nb.compiler.catalog import Catalog, Schemas, TableList, Tables
from cteflow_nb.engines.jobs import Job, interruptibly
from cteflow_nb.engines.rows import Rows
from cteflow_nb.engines.schedules import NoScheduler, Reach, Schedule, Work
from cteflow_nb.errors import FlowError, check_characters, warn
from cteflow_nb.sql.lexer import tree
from cteflow_nb.sql.names import MAX_NAME_BYTES, comment, quote, shortened
from cteflow_nb.sql.scopes import Usage

if TYPE_CHECKING:
    from cteflow_nb.engines.scratch import Scratch
    from cteflow_nb.engines.writing import Writer

BATCH_ROWS = 20_000
SCRATCH_TABLE = "^cteflow1_([0-9a-f]{15})_[0-9]+_"
"""How a run's tables are named: the version of this form, the run's id and a number."""
HIDDEN_TABLE = f"{SCRATCH_TABLE}|^cteflow1_ontology_"
"""Tables of our own, which no catalog lists."""
_NUMBERS = itertools.count(1)


class Unavailable(FlowError):
    """The database cannot be reached, or took too long. The SQL may be fine."""


class CommitUnknown(Unavailable):
    """The connection was lost during a commit, which may have taken effect."""


def timed_out(seconds: float | None, details: str | None = None) -> Unavailable:
    advice = "Narrow the query, or allow more with cf.connect(…, timeout=seconds)."
    return Unavailable(f"the query was stopped at the timeout of {seconds:g} s. {advice}", details=details)


def named_in(select: str, tables: Iterable[str]) -> dict[str, str]:
    """Those of the tables that a query reads, in any letter case and with no schema, by the name that it uses."""
    text = select.lower()
    known = {name.lower(): name for name in tables if name.lower().replace('"', '""') in text}
    sources = Usage(tree(select), is_query=True).sources if known else ()
    used = [source.table.name for source in sources if source.table and not source.own_cte]
    return {name: known[name.lower()] for name in used if name.lower() in known}


class Session(Catalog, ABC):
    """One transaction, in one time zone. It can only read, unless it comes from `Database._writing`."""

    timeout: float | None
    database: int
    """The number of its `Database`."""

    @abstractmethod
    def fetch(self, select: str) -> Generator[Rows]:
        """A query's rows in batches; at least one, which may be empty."""

    @abstractmethod
    def stream(self, select: str, *, typed: bool) -> Generator[Rows]:
        """As `fetch`, by the fastest way for many rows. With `typed`, the frames are the same but not every text."""

    @abstractmethod
    def evaluate(self, select: str) -> None:
        """Work out every value of a query, and fetch none."""

    @abstractmethod
    def execute(self, sql: str, *parameters: object) -> list[Any]:
        """Run a statement of ours, with `$1`, `$2` for the parameters, and give its few rows as tuples."""

    @abstractmethod
    def store(self, table: str, select: str, *, trusted: bool) -> int:
        """Make a scratch table of a query's rows, and give their number. Unless `trusted`, it might try to write."""

    @abstractmethod
    def create(self, table: str, select: str, *, temporary: bool) -> int:
        """Make a table of a query's rows in a session that writes, and give their number."""

    def is_table(self, name: str) -> bool:
        return True

    def spellings(self) -> TableList:
        """The tables whose letter case a write must follow."""
        return self.tables()

    def views(self, names: Collection[str]) -> list[tuple[str, str, str]]:
        """The schema, the name and the SQL of each view that has one of those names. All names are in lower case."""
        sql = "SELECT lower(schemaname), lower(viewname), coalesce(definition, '') FROM pg_catalog.pg_views"
        return self.execute(f"{sql} WHERE lower(viewname) = ANY (CAST($1 AS text[]))", list(names))

    def sent_with(self, select: str) -> int:
        """The bytes of registered frames that must travel with a query."""
        return 0

    def one_snapshot(self, tables: Sequence[str]) -> AbstractContextManager[bool]:
        """Let every statement within see the tables as they are at one moment. It gives whether that could be done."""
        return nullcontext(False)


class Database(ABC):
    """A connection, from `cf.connect` or `cf.demo`. It may be shared by flows and threads."""

    _embedded = False
    """Whether a query burdens no one but this process."""
    _has_transactions = True
    _writer: "Writer"

    def __init__(self, title: str, schemas: Schemas, timeout: float | None) -> None:
        self._title = title
        self._schemas = schemas
        self.timeout = timeout
        self._lock = threading.Lock()
        self._registered: Mapping[str, Any] = {}
        """It is replaced and never changed, so that a session keeps the tables that it began with."""
        self._number = self._version = next(_NUMBERS)
        """No other connection has either. The version changes when we change a table."""
        self._watchers: weakref.WeakSet[Callable[[], None]] = weakref.WeakSet()
        self._scratches: set[Scratch] = set()

    def _changed(self) -> None:
        """A table was written or registered, so the rows that were fetched before are out of date."""
        with self._lock:
            self._version, watchers = next(_NUMBERS), list(self._watchers)
        for watcher in watchers:
            watcher()

    def _watch(self, watcher: Callable[[], None]) -> None:
        """Call it after each change, for as long as something else holds it."""
        with self._lock:
            self._watchers.add(watcher)

    @abstractmethod
    def _session(self, timezone: str, job: Job) -> AbstractContextManager[Session]: ...

    @abstractmethod
    def _writing(self, timezone: str, job: Job, *, commit: bool = True) -> AbstractContextManager[Session]:
        """A session that may write. It commits at the end, unless there was an error or the job was cancelled."""

    @abstractmethod
    def _scratch(self) -> "Scratch":
        """The place for a new run's tables, yet to be opened."""

    def close(self) -> None:
        """Close the runs that are open, and let go of the connections that `cf.connect` opened."""
        for scratch in list(self._scratches):
            (scratch.close_run() or scratch.close)()
        self._disconnect()

    @abstractmethod
    def _disconnect(self) -> None: ...

    def register(self, name: str, frame_or_path: object, **csv_options: object) -> None:
        """Make a pandas, Polars or Arrow table, or a CSV or Parquet file, readable as the table `name`.

        A copy is taken now, and replaces any other of that name. Nothing is written to the database. The options are
        those of DuckDB's CSV reader: `delim`, `decimal_separator`, `thousands`, `skip`, `encoding`, `dateformat`,
        `header`, `types`, `nullstr` and more.
        """
        for note in self._register(name, frame_or_path, csv_options):
            warn(note)

    def _register(self, name: str, source: object, options: Mapping[str, object]) -> list[str]:
        """As `register`, but it returns the warnings."""
        from cteflow_nb.engines import own

        name = self._checked(name)
        try:
            table, notes = own.read(source, options, self._check_size)
            held = self._held(table, notes)
        except FlowError as error:
            raise FlowError(f'"{name}" cannot be registered: {error}') from None
        self._keep(name, held)
        return [f'"{name}": {note}' for note in notes]

    def _checked(self, name: str) -> str:
        if not isinstance(name, str) or not check_characters(name).strip() or "\0" in name:
            raise FlowError('a table needs a name first: db.register("trips", frame_or_path).')
        if len(name := name.strip()) != len(shortened(name)):
            raise FlowError(f'"{name}" is longer than the {MAX_NAME_BYTES} bytes that a name may have. Shorten it.')
        return name

    def _keep(self, name: str, held: Any) -> None:
        with self._lock:
            others = {other: kept for other, kept in self._registered.items() if other.lower() != name.lower()}
            self._registered = {**others, name: held}
        self._changed()

    def _check_size(self, rows: int, size: int) -> None:  # noqa: B027
        """Refuse a table of that many rows or bytes, if the engine has a limit."""

    def _held(self, table: pa.Table, notes: list[str]) -> Any:
        """What sessions need of a registered table. What to warn of is added to `notes`."""
        return table

    def registered(self) -> list[str]:
        """The names given to `register`."""
        return sorted(self._registered)

    def _frames(self) -> frozenset[str]:
        """The names of the registered tables, in lower case."""
        return frozenset(map(str.lower, self._registered))

    def _native(self, select: str, timezone: str, job: Job) -> str:
        """A compiled query as the engine is sent it."""
        return select

    def _lazily(self, select: str, timezone: str, job: Job) -> Any:
        """A compiled query as a DataFrame of Spark's."""
        raise FlowError(f"to_spark() needs a connection to Spark, and this is {self._title}. Use cf.connect(spark).")

    def _with_needs(self, sql: str) -> str:
        """A query, under a comment for each registered table that it reads."""
        names = dict.fromkeys(named_in(sql, self._registered).values())
        needs = "Needs {}, which db.register supplies. To run this elsewhere, make a table of that name."
        return "\n".join([*(comment(needs.format(quote(name))) for name in names), sql])

    def tables(self) -> dict[str, list[str]]:
        """The tables and views of each schema."""

        def listed(job: Job) -> dict[str, list[str]]:
            with self._session("UTC", job) as session:
                return {schema: list(names) for schema, names in session.tables().items() if schema is not None}

        return interruptibly(listed)

    def columns(self, table_name: str, schema: str | None = None) -> dict[str, str]:
        """The type of each column of a table."""
        if not isinstance(table_name, str) or not isinstance(schema, str | None):
            raise FlowError('a table and its schema are named by text: db.columns("objects", "raw_business_data").')

        def described(job: Job) -> dict[str, str]:
            with self._session("UTC", job) as session:
                table = Tables(session).find(check_characters(schema) if schema else None, check_characters(table_name))
                return {column.name: column.type or "" for column in table.columns or ()}

        return interruptibly(described)

    def schedules(self) -> list[Schedule]:
        """The flows that this role has scheduled in this database; for a superuser, those of every role."""
        return interruptibly(self._schedules)

    def _schedules(self, job: Job, flow: str | None = None, work: Work | None = None) -> list[Schedule]:
        return []

    def _schedule(self, job: Job, work: Work, *, replace: bool) -> Schedule:
        raise NoScheduler(f"{self._title.partition(':')[0]} has no scheduler, so it cannot run a flow by itself.")

    def _unschedule(self, job: Job, flow: str, tables: Sequence[str]) -> bool:
        return False

    @abstractmethod
    def _from_a_shell(self) -> Reach: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{self._title}>"
