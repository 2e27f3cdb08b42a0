"""What every engine offers."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import AbstractContextManager
from typing import Self

from cteflow_nb.compiler.catalog import Catalog, Schemas, Tables
from cteflow_nb.engines.jobs import Job, interruptibly
from cteflow_nb.engines.rows import Rows
from cteflow_nb.errors import FlowError, check_characters

BATCH_ROWS = 20_000


class Unavailable(FlowError):
    """The database cannot be reached, or took too long. The SQL may be fine."""


def timed_out(seconds: float | None, details: str | None = None) -> Unavailable:
    advice = "Narrow the query, or allow more with cf.connect(…, timeout=seconds)."
    return Unavailable(f"the query was stopped at the timeout of {seconds:g} s. {advice}", details=details)


class Session(Catalog, ABC):
    """One read-only transaction, in one time zone."""

    timeout: float | None

    @abstractmethod
    def fetch(self, select: str) -> Generator[Rows]:
        """A query's rows in batches; at least one, which may be empty."""

    @abstractmethod
    def evaluate(self, select: str) -> None:
        """Work out every value of a query, and fetch none."""


class Database(ABC):
    """A connection, from `cf.connect` or `cf.demo`. It may be shared by flows and threads."""

    _embedded = False
    """Whether a query burdens no one but this process."""

    def __init__(self, title: str, schemas: Schemas, timeout: float | None) -> None:
        self._title = title
        self._schemas = schemas
        self.timeout = timeout

    @abstractmethod
    def _session(self, timezone: str, job: Job) -> AbstractContextManager[Session]: ...

    @abstractmethod
    def close(self) -> None:
        """Let go of the connections that `cf.connect` opened."""

    def register(self, name: str, frame: object) -> None:
        """Make a pandas or Arrow table readable by a `table` node. It needs DuckDB."""
        raise FlowError("a frame can be registered on DuckDB only: db = cf.connect().")

    def _frames(self) -> frozenset[str]:
        """The names of the registered frames, in lower case."""
        return frozenset()

    def tables(self) -> dict[str, list[str]]:
        """The tables and views of each schema."""

        def listed(job: Job) -> dict[str, list[str]]:
            with self._session("UTC", job) as session:
                return {schema: list(names) for schema, names in session.tables().items() if schema is not None}

        return interruptibly(listed)

    def columns(self, table_name: str, schema: str | None = None) -> dict[str, str]:
        """The type of each column of a table."""

        def described(job: Job) -> dict[str, str]:
            with self._session("UTC", job) as session:
                table = Tables(session).find(schema and check_characters(schema), check_characters(table_name))
                return {column.name: column.type or "" for column in table.columns or ()}

        return interruptibly(described)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{self._title}>"
