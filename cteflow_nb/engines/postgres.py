"""PostgreSQL, through a SQLAlchemy pool of psycopg connections."""

import contextlib
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, cast

import psycopg
import pyarrow as pa
import sqlalchemy

from cteflow_nb.compiler.catalog import Schemas
from cteflow_nb.engines import pg_cron, postgres_frames, postgres_url, postgres_writing
from cteflow_nb.engines.base import Database, Session, Unavailable
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.pg_cron_access import Place
from cteflow_nb.engines.postgres_scratch import PostgresScratch
from cteflow_nb.engines.postgres_session import PostgresSession
from cteflow_nb.engines.schedules import Reach, Schedule, Work
from cteflow_nb.engines.scratch import Scratch
from cteflow_nb.errors import FlowError

# Else the server would work on for a client that has died, and hold its locks. Not every system can tell.
_WATCH_CLIENT = """
SELECT set_config('client_connection_check_interval', '1000', true)
WHERE current_setting('client_connection_check_interval', true) = '0' AND version() ~* 'linux'
"""


class Postgres(Database):
    _writer = postgres_writing

    def __init__(self, target: Any, schemas: Schemas, timeout: float | None) -> None:
        self._owns_engine = not isinstance(target, sqlalchemy.Engine)
        self._engine = postgres_url.engine(target)
        if self._owns_engine:
            weakref.finalize(self, self._engine.dispose)
        super().__init__(f"PostgreSQL: {self._engine.url.database or 'the default database'}", schemas, timeout)
        self._checkout().close()

    def _disconnect(self) -> None:
        if self._owns_engine:
            self._engine.dispose()

    def _check_size(self, rows: int, size: int) -> None:
        postgres_frames.check_size(rows, size)

    def _held(self, table: pa.Table, notes: list[str]) -> postgres_frames.Frame:
        return postgres_frames.encoded(table, notes)

    def _schedules(self, job: Job, flow: str | None = None, work: Work | None = None) -> list[Schedule]:
        return pg_cron.schedules(self._place(job), flow, work)

    def _schedule(self, job: Job, work: Work, *, replace: bool) -> Schedule:
        return pg_cron.install(self._place(job), work, replace=replace)

    def _unschedule(self, job: Job, flow: str, tables: Sequence[str]) -> bool:
        return pg_cron.remove(self._place(job), flow, tables)

    def _scratch(self) -> Scratch:
        return PostgresScratch(self, self._checkout)

    def _place(self, job: Job) -> Place:
        session = self._begin("UTC", job)
        try:
            with session._errors():
                return Place.of(session.connection, self._engine.url, self.timeout, job)
        finally:
            session.end()

    def _from_a_shell(self) -> Reach:
        with contextlib.closing(self._checkout()) as pooled:
            info = cast("psycopg.Connection[Any]", pooled.driver_connection).info
            reached = {"host": info.host, "port": str(info.port), "user": info.user, "dbname": info.dbname}
        return Reach([], postgres_url.environment(self._engine.url, reached), "The password goes in ~/.pgpass.")

    def _checkout(self) -> sqlalchemy.PoolProxiedConnection:
        try:
            return self._engine.raw_connection()
        except (sqlalchemy.exc.SQLAlchemyError, psycopg.Error) as error:
            words = postgres_url.without_secrets(str(getattr(error, "orig", error)), self._engine.url)
        # Raised out here, so that it does not carry the driver's error, whose frames hold the password.
        raise Unavailable(f"could not connect to PostgreSQL: {words}", details=words)

    @contextlib.contextmanager
    def _session(self, timezone: str, job: Job) -> Iterator[Session]:
        session = self._begin(timezone, job)
        try:
            with job.stopped_by(session.cancel):
                yield session
        finally:
            session.end()

    @contextlib.contextmanager
    def _writing(self, timezone: str, job: Job, *, commit: bool = True) -> Iterator[Session]:
        session = self._begin(timezone, job, "ISOLATION LEVEL READ COMMITTED")
        try:
            with job.stopped_by(session.cancel):
                session.execute(_WATCH_CLIENT)
                yield session
                session.execute("SET CONSTRAINTS ALL IMMEDIATE")
            if commit:
                session.commit()
        finally:
            session.end()

    def _begin(self, timezone: str, job: Job, mode: str = "READ ONLY") -> PostgresSession:
        for last in (False, True):
            session = PostgresSession(self._checkout(), self._schemas, self.timeout, timezone, job, self._registered)
            session.database = self._number
            try:
                session.begin(mode)
                break
            except FlowError:
                session.end()
                if last or not session.connection.closed:
                    raise
                self._engine.dispose()  # the server was restarted, so all the pooled connections are dead
        return session
