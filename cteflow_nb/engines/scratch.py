"""The tables in which one run keeps its steps' rows."""

import contextlib
import itertools
import re
import secrets
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager

from cteflow_nb.compiler.catalog import Rejected
from cteflow_nb.engines.base import SCRATCH_TABLE, Database, Session
from cteflow_nb.engines.jobs import Job
from cteflow_nb.errors import FlowError
from cteflow_nb.sql.names import quote, shortened

_LIVE: set[str] = set()
"""The runs of this process that are open."""
_ONE_OPENING = threading.Lock()
_DROPS_AT_ONCE = 100  # each table takes a few of PostgreSQL's locks, which are limited


class Scratch(ABC):
    def __init__(self, db: Database) -> None:
        self.db, self.id = db, secrets.token_hex(8)[:15]
        self.schema: str | None = db._schemas.scratch
        self._numbers = itertools.count(1)
        self.closed, self._closing = threading.Event(), threading.Lock()
        self.close_run: Callable[[], Callable[[], None] | None] = lambda: None
        """A weak reference to what ends the run that these tables are of."""

    @abstractmethod
    def session(self, timezone: str, job: Job) -> AbstractContextManager[Session]:
        """One that may `store`, beside others."""

    @abstractmethod
    def _listed(self, session: Session) -> list[str]:
        """The tables of the schema that this role may drop."""

    def _is_dead(self, session: Session, run_id: str) -> bool:
        return True

    def open(self, job: Job) -> str:
        """Make sure that tables can be made, drop those of dead runs, and give the database's present time."""
        _LIVE.add(self.id)
        self.db._scratches.add(self)
        with _ONE_OPENING:
            try:
                self._try(job)
            except Rejected:  # another process may have made the schema at the same moment
                try:
                    self._try(job)
                except Rejected as error:
                    raise FlowError(self._refusal(error), details=error.details) from None
            self._sweep(job)
        with self.db._session("UTC", job) as session:
            return str(session.execute("SELECT CAST(now() AS text)")[0][0])

    def _try(self, job: Job) -> None:
        with self.session("UTC", job) as session:
            known = "SELECT 1 FROM pg_catalog.pg_namespace WHERE nspname = $1"
            if self.db._embedded or not session.execute(known, self.schema):  # IF NOT EXISTS needs the right to create
                session.execute(f"CREATE SCHEMA IF NOT EXISTS {quote(self.schema)}")
            session.store(table := self.name("trial"), "SELECT 1 AS n", trusted=True)
            session.execute(f"DROP TABLE {table}")

    def _refusal(self, error: Rejected) -> str:
        return (
            f"a run keeps each step's rows in a table of the schema {quote(self.schema)}, and this connection cannot "
            f"create one there: {error} Have that schema made with the right to create in it, or choose another with "
            "cf.connect(…, scratch_schema=). Previews and to_pandas() need no such right."
        )

    def _sweep(self, job: Job) -> None:
        with self.db._session("UTC", job) as session:
            runs = self._runs(session)
            dead = [run_id for run_id in runs if run_id not in _LIVE and self._is_dead(session, run_id)]
        for run_id in dead:
            self.drop(runs[run_id])

    def _runs(self, session: Session) -> dict[str, list[str]]:
        runs: dict[str, list[str]] = {}
        for name in self._listed(session):
            if found := re.match(SCRATCH_TABLE, name):
                runs.setdefault(found[1], []).append(quote(self.schema, name))
        return runs

    def name(self, hint: str) -> str:
        """Of a new table, as SQL."""
        return quote(self.schema, shortened(f"cteflow1_{self.id}_{next(self._numbers)}_{hint}"))

    def drop(self, tables: Iterable[str]) -> None:
        """What cannot be dropped now is left to a later sweep."""
        waiting = iter(tables)
        while some := list(itertools.islice(waiting, _DROPS_AT_ONCE)):
            with contextlib.suppress(FlowError), self.session("UTC", Job()) as session:
                self._impatient(session)
                session.execute("; ".join(f"DROP TABLE IF EXISTS {table}" for table in some))

    def _impatient(self, session: Session) -> None:  # noqa: B027
        """Give up soon on a table that someone else is reading."""

    def close(self) -> None:
        with self._closing:
            try:
                if not self.closed.is_set():
                    with self.db._session("UTC", Job()) as session:
                        tables = self._runs(session).get(self.id, [])
                    self.drop(tables)
            except FlowError:
                pass  # the database is out of reach, and a later run sweeps it
            finally:
                self.closed.set()
                _LIVE.discard(self.id)
                self.db._scratches.discard(self)
