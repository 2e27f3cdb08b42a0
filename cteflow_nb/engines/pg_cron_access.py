"""The way to pg_cron, which lives in one database of a server, and what to say where there is none."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import psycopg
import sqlalchemy

from cteflow_nb.engines import postgres_url
from cteflow_nb.engines.base import Unavailable
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.schedules import NoScheduler
from cteflow_nb.errors import FlowError
from cteflow_nb.sql.names import quote

Link = psycopg.Connection[Any]

KEPT_SETTINGS = ("search_path", "standard_conforming_strings", "DateStyle")
_IN_DATABASE = "cron.schedule_in_database(text, text, text, text, text, boolean)"
# Only a superuser may read cron.database_name, but every role sees where the scheduler is connected.
_PLACE = """
SELECT current_user, current_database(),
  (SELECT datname FROM pg_stat_activity WHERE application_name = 'pg_cron scheduler' LIMIT 1),
  current_setting('server_version_num')::int / 10000, (SELECT rolcanlogin FROM pg_roles WHERE rolname = current_user),
  array(SELECT current_setting(unnest(%s::text[])))
"""
_RIGHTS = """
SELECT has_schema_privilege('cron', 'USAGE'), string_to_array(split_part(extversion, '-', 1), '.')::int[], (
  SELECT bool_or(has_function_privilege(oid, 'EXECUTE')) FROM pg_proc
  WHERE pronamespace = to_regnamespace('cron') AND proname = 'schedule_in_database')
FROM pg_extension WHERE extname = 'pg_cron'
"""


@dataclass
class Place:
    """Where a connection is, who it is, and where its server has pg_cron."""

    url: sqlalchemy.URL
    timeout: float | None
    job: Job
    role: str
    database: str
    home: str | None
    server_version: int
    logs_in: bool
    settings: dict[str, str]
    """Those of a write, which decide what the names and texts in its SQL mean."""
    login: dict[str, Any] = field(repr=False)

    @classmethod
    def of(cls, link: Link, url: sqlalchemy.URL, timeout: float | None, job: Job) -> "Place":
        role, database, home, version, logs_in, values = next(
            link.execute(_PLACE, [list(KEPT_SETTINGS)], prepare=False)
        )
        settings = dict(zip(KEPT_SETTINGS, values, strict=True))
        login = {**link.info.get_parameters(), "password": link.info.password or None}
        return cls(url, timeout, job, role, database, home, version, logs_in, settings, login)

    @contextlib.contextmanager
    def here(self) -> Iterator[Link]:
        """A transaction in the flow's database."""
        with self._transaction(self._connect(self.database)) as link:
            yield link

    @contextlib.contextmanager
    def at_home(self, *, adding: bool = False) -> Iterator[Link]:
        """A transaction in pg_cron's database, with the rights to read and remove jobs, or also to add one."""
        grants = [f"GRANT USAGE ON SCHEMA cron TO {quote(self.role)};"]
        if self.home != self.database:
            grants.append(f"GRANT EXECUTE ON FUNCTION {_IN_DATABASE} TO {quote(self.role)};")
        everything = ["CREATE EXTENSION IF NOT EXISTS pg_cron;", *grants]
        if self.home is None:
            raise lacking(
                f"pg_cron is not running on this server. Install it (on Debian, postgresql-{self.server_version}-cron),"
                " add pg_cron to shared_preload_libraries in postgresql.conf, and restart the server.",
                "postgres",
                everything,
            )
        try:
            connection = self._connect(self.home)
        except Unavailable as error:
            raise lacking(
                f"pg_cron is in the database {quote(self.home)}, where {quote(self.role)} {error} "
                "pg_hba.conf must let the role in there.",
                self.home,
                [f"GRANT CONNECT ON DATABASE {quote(self.home)} TO {quote(self.role)};", *everything],
            ) from None
        with self._transaction(connection) as link:
            if not (rights := link.execute(_RIGHTS).fetchone()):
                raise lacking("pg_cron is loaded, but its extension has not been created.", self.home, everything)
            uses, version, reaches = rights
            if version < [1, 4]:
                raise lacking("pg_cron is older than 1.4.", self.home, ["ALTER EXTENSION pg_cron UPDATE;", *grants])
            needs_more = adding and not reaches
            if missing := [grant for grant, needed in zip(grants, (not uses, needs_more), strict=False) if needed]:
                raise lacking(f"the role {quote(self.role)} has no rights to pg_cron.", self.home, missing)
            yield link

    def _connect(self, database: str) -> Link:
        # Behind a pooler, the name by which the flow's database was reached may not be its own.
        login = self.login if database == self.database else {**self.login, "dbname": database}
        try:
            return psycopg.connect(**{**login, "client_encoding": "UTF8"}, prepare_threshold=None)
        except psycopg.Error as error:
            words = postgres_url.without_secrets(str(error), self.url)
        raise Unavailable(f"could not connect to PostgreSQL: {words}", details=words)

    @contextlib.contextmanager
    def _transaction(self, link: Link) -> Iterator[Link]:
        def cancel() -> None:
            with contextlib.suppress(psycopg.Error):
                link.cancel_safe(timeout=5)

        limit = max(1, round(self.timeout * 1000)) if self.timeout else 0
        link.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        try:
            with link, self.job.stopped_by(cancel):
                for setting in {**self.settings, "role": self.role, "statement_timeout": str(limit)}.items():
                    link.execute("SELECT set_config(%s, %s, true)", setting)
                yield link
        except psycopg.Error as error:
            self.job.check()
            words = error.diag.message_primary or str(error).strip()
            raise FlowError(f"PostgreSQL refused a step of scheduling: {words}.", details=str(error)) from None


def lacking(cause: str, database: str, statements: Sequence[str]) -> NoScheduler:
    lines = "".join(f"\n    {statement}" for statement in statements)
    return NoScheduler(f"{cause} A superuser must run, in the database {quote(database)}:{lines}")
