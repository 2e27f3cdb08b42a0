"""A run on PostgreSQL shows that it is alive by an advisory lock, which the server lets go of when the kernel dies."""

import contextlib
import selectors
import threading
from collections.abc import Callable, Iterator
from typing import Any, cast

import psycopg
import sqlalchemy

from cteflow_nb.engines.base import Database, Session, Unavailable
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.scratch import Scratch

_POLL_SECONDS = 0.2
_OURS = """
SELECT CAST(relname AS text) FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
WHERE nspname = $1 AND relkind = 'r' AND pg_has_role(relowner, 'USAGE')
"""
_NEVER_IDLE = "SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout'"


class PostgresScratch(Scratch):
    def __init__(self, db: Database, checkout: Callable[[], sqlalchemy.PoolProxiedConnection]) -> None:
        super().__init__(db)
        self._checkout = checkout

    @contextlib.contextmanager
    def session(self, timezone: str, job: Job) -> Iterator[Session]:
        with self.db._writing(timezone, job) as session:
            session.execute("SET LOCAL synchronous_commit = off")
            yield session

    def open(self, job: Job) -> str:
        threading.Thread(target=self._keep, args=[self._locked()], name="cteflow-lock", daemon=True).start()
        return super().open(job)

    def _locked(self) -> psycopg.Connection[Any]:
        """A connection of its own, out of the pool, that holds the lock."""
        for _ in range(2):  # the first from the pool may be dead
            pooled = self._checkout()
            connection = cast("psycopg.Connection[Any]", pooled.driver_connection)
            try:
                connection.rollback()
                connection.execute(f"{_NEVER_IDLE}; SELECT pg_advisory_lock_shared({int(self.id, 16)})", prepare=False)
                connection.commit()
            except psycopg.Error as error:
                pooled.invalidate()
                words = str(error).strip()
                self.db._disconnect()  # after a restart, so are all the others
            else:
                pooled.detach()
                self._pooled = pooled  # which would close the connection if it were let go of
                return connection
        raise Unavailable(f"the run could not take its advisory lock: {words}.", details=words)

    def _keep(self, connection: psycopg.Connection[Any] | None) -> None:
        """Take the lock again as soon as its connection is lost, before a sweep can think the run dead."""
        while not self.closed.is_set():
            try:
                connection = connection or self._locked()
                with selectors.DefaultSelector() as selector:
                    selector.register(connection.fileno(), selectors.EVENT_READ)
                    if selector.select(_POLL_SECONDS) and not self.closed.is_set():
                        connection.pgconn.consume_input()
            except psycopg.Error:
                if connection:
                    connection.close()
                connection = None
            except Unavailable:
                self.closed.wait(1)
        if connection:
            connection.close()

    def _listed(self, session: Session) -> list[str]:
        return [name for (name,) in session.execute(_OURS, self.schema)]

    def _is_dead(self, session: Session, run_id: str) -> bool:
        return bool(session.execute(f"SELECT pg_try_advisory_xact_lock({int(run_id, 16)})")[0][0])

    def _impatient(self, session: Session) -> None:
        session.execute("SET LOCAL lock_timeout = '2s'")
