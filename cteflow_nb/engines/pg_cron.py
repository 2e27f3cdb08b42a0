"""Install, read and remove the jobs of flows.

A job is a row of `cron.job` and a function that writes. Where pg_cron ticks more often than the flow runs, it also has
a gate: two functions and a sequence. All are named after the job. The first line of its command says the rest.
"""

import contextlib
import json
import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import psycopg

from cteflow_nb.engines import pg_cron_jobs
from cteflow_nb.engines.pg_cron_access import KEPT_SETTINGS, Link, Place, lacking
from cteflow_nb.engines.pg_cron_jobs import ANY_NAME, Entry
from cteflow_nb.engines.schedules import VERSION, NameTaken, NoScheduler, Schedule, Work, digest
from cteflow_nb.errors import FlowError, listing
from cteflow_nb.sql import cron_ticks
from cteflow_nb.sql.names import literal, quote

_OBJECTS = """
SELECT 'FUNCTION', oid::regprocedure::text, proname, pronamespace, pg_get_userbyid(proowner) FROM pg_proc
WHERE proname ~ %(name)s
UNION ALL
SELECT 'SEQUENCE', oid::regclass::text, relname, relnamespace, pg_get_userbyid(relowner) FROM pg_class
WHERE relname ~ %(name)s AND relkind = 'S'
"""


def _name(place: Place, flow: str) -> str:
    """It needs no quotes, and leaves room for a suffix. The hash keeps apart the names that shortening would join."""
    words = re.findall("[a-z0-9]+", unicodedata.normalize("NFKD", flow).encode("ascii", "ignore").decode().lower())
    return "_".join(filter(None, ["cteflow", "_".join(words)[:32], digest(place.role, place.database, flow)]))


def _check_same(flow: str, tables: Sequence[str], old: Entry, advice: str) -> None:
    if tables and old.tables and not old.may_write(tables):
        error = NameTaken(
            f'the job "{flow}" writes {listing(old.tables)}, and this flow writes {listing(tables)}, '
            f"so it may be another flow's. {advice}"
        )
        error.tables = old.tables
        raise error


def install(place: Place, work: Work, *, replace: bool) -> Schedule:
    name = _name(place, work.flow)
    with place.at_home(adding=True) as home:
        if not place.logs_in:
            cause = (
                f"a job runs as the role {quote(place.role)}, which may not log in. Connect as another, or allow it."
            )
            raise lacking(cause, place.database, [f"ALTER ROLE {quote(place.role)} LOGIN;"])
        home.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 1))", [name])
        if old := pg_cron_jobs.entries(place, home).get(name):
            if old.version > VERSION:
                raise FlowError(f'a later release of cteflow-nb scheduled "{work.flow}". Upgrade to replace its job.')
            advice = "Give this flow another name, or replace the job with flow.schedule(replace=True)."
            _check_same(work.flow, () if replace else work.tables, old, advice)
            if not old.active:  # it would stay paused
                home.execute("SELECT cron.unschedule(%s::bigint)", [old.id])
        gmt = pg_cron_jobs.in_gmt(home)
        gated = cron_ticks.needs_gate(work.cron, gmt=gmt)
        ticks = cron_ticks.ticks(work.cron, datetime.now(UTC), gmt=gmt)
        arguments = [name, ticks, _command(name, work, gated)]
        if place.home == place.database:  # this one needs no grant of its own
            home.execute("SELECT cron.schedule(%s::text, %s, %s)", arguments)
        else:
            home.execute("SELECT cron.schedule_in_database(%s, %s, %s, %s)", [*arguments, place.database])
        # The job is committed after its functions, and only if they are.
        with place.here() as here:
            _create(place, here, name, work, gated)
    with place.at_home() as home:
        return _schedules(place, home, name, work)[0]


def _command(name: str, work: Work, gated: bool) -> str:
    # Under a stricter level, a run that had waited for another writer would not see its rows. The role's and
    # the database's default may not be that of this connection, and may change.
    level = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;\n"
    gate = f" WHERE {quote(work.schema, name + '_claim')}(now())" if gated else ""
    return f"{work.header}\n{level}SELECT {quote(work.schema, name)}(){gate}"


def _create(place: Place, here: Link, name: str, work: Work, gated: bool) -> None:
    rights = """SELECT oid, coalesce(has_schema_privilege(oid, 'CREATE') AND has_schema_privilege(oid, 'USAGE'),
      has_database_privilege(current_database(), 'CREATE'))
    FROM (SELECT (SELECT oid FROM pg_namespace WHERE nspname = %s)) AS found"""
    schema, may = next(here.execute(rights, [work.schema]))
    if not may:
        grant = f"GRANT USAGE, CREATE ON SCHEMA {quote(work.schema)} TO {quote(place.role)};"
        cause = f"the role {quote(place.role)} may not create the job's function in the schema {quote(work.schema)}."
        raise lacking(cause, place.database, [grant] if schema else [f"CREATE SCHEMA {quote(work.schema)};", grant])
    if not schema:
        here.execute(f"CREATE SCHEMA IF NOT EXISTS {quote(work.schema)}")
    # What stays is replaced in place, so that a run in progress goes on.
    stay = [name + suffix for suffix in (("", "_runs", "_claim", "_tick") if gated else ("",))]
    _drop(here, name, [(kept, schema, place.role) for kept in stay])

    # pg_cron never starts a job that is running, but a person can, and a removed job's last run may not have ended.
    lock = f"pg_catalog.pg_advisory_xact_lock({int(digest(work.flow), 16)})"
    kept = " ".join(f"SET {setting} FROM CURRENT" for setting in KEPT_SETTINGS)
    write = f"{quote(work.schema, name)}()"
    _function(here, write, f"RETURNS void LANGUAGE plpgsql {kept}", f"BEGIN\nPERFORM {lock};\n{work.body};\nEND")
    about = f"cteflow-nb, version {VERSION}: the scheduled write of the flow {json.dumps(work.flow)}"
    here.execute(f"COMMENT ON FUNCTION {write} IS {literal(about)}")
    if gated:
        _create_gate(here, name, work, lock)


def _create_gate(here: Link, name: str, work: Work, lock: str) -> None:
    runs, claim, tick = (quote(work.schema, name + suffix) for suffix in ("_runs", "_claim", "_tick"))
    own = "SET search_path = pg_catalog SET TimeZone = 'UTC' SET jit = off"
    _function(
        here,
        f"{runs}(after timestamptz, until timestamptz)",
        f"RETURNS SETOF timestamptz LANGUAGE sql STABLE {own}",
        cron_ticks.runs_between(work.cron),
    )
    # A sequence, since it is not rolled back: a run that fails is not tried again at a tick that is no run.
    here.execute(f"CREATE SEQUENCE IF NOT EXISTS {tick}")
    here.execute(f"SELECT setval({literal(tick)}, floor(date_part('epoch', now()))::bigint)")
    here.execute(f"SELECT {runs}(now(), now())")  # the server may not know the zone
    source = f"""DECLARE previous bigint;
BEGIN
  PERFORM {lock};
  SELECT last_value INTO previous FROM {tick};
  PERFORM setval({literal(tick)}, greatest(previous, floor(date_part('epoch', tick))::bigint));
  RETURN EXISTS (SELECT FROM {runs}(to_timestamp(previous), tick));
END"""
    scanned = f"{own} SET standard_conforming_strings = on"
    _function(here, f"{claim}(tick timestamptz)", f"RETURNS boolean LANGUAGE plpgsql {scanned}", source)


def _function(here: Link, signature: str, traits: str, source: str) -> None:
    here.execute(f"CREATE OR REPLACE FUNCTION {signature} {traits} AS {literal(source)}")
    here.execute(f"REVOKE ALL ON FUNCTION {signature} FROM PUBLIC")


def _objects(here: Link, pattern: str) -> list[Any]:
    return here.execute(_OBJECTS, {"name": f"^{pattern}(_runs|_claim|_tick)?$"}).fetchall()


def _drop(here: Link, name: str, but: Sequence[tuple[object, ...]] = ()) -> None:
    for kind, spelled, *identity in _objects(here, name):
        if tuple(identity) in but:
            continue
        if kind == "FUNCTION":
            here.execute(f"DROP FUNCTION {spelled}")
            continue
        # A run holds its sequence to the end. One that is left does nothing, and goes the next time.
        with contextlib.suppress(psycopg.errors.LockNotAvailable), here.transaction():
            here.execute(f"SET LOCAL lock_timeout = '1s'; DROP SEQUENCE {spelled}; RESET lock_timeout")


def _never_scheduled(place: Place, flow: str | None) -> bool:
    """Where pg_cron is out of reach, whether that can hide no job."""
    with place.here() as here:
        found = _objects(here, ANY_NAME if flow is None else _name(place, flow))
    return all(owner != place.role for kind, *_, owner in found if kind == "FUNCTION")


def remove(place: Place, flow: str, tables: Sequence[str]) -> bool:
    """Returns whether there was a job. `tables` are those that the flow now writes."""
    name = _name(place, flow)
    try:
        with place.at_home() as home:
            if old := pg_cron_jobs.entries(place, home).get(name):
                _check_same(flow, tables, old, f"To remove it all the same: cf.Flow({flow!r}, db=db).unschedule().")
                home.execute("SELECT cron.unschedule(%s::bigint)", [old.id])
    except NoScheduler:
        if _never_scheduled(place, flow):
            return False
        raise
    with place.here() as here:
        _drop(here, name)
    return old is not None


def schedules(place: Place, flow: str | None = None, work: Work | None = None) -> list[Schedule]:
    """All that the role can see in this database, or its own of one flow, whose `work` may have changed."""
    try:
        with place.at_home() as home:
            return _schedules(place, home, None if flow is None else _name(place, flow), work)
    except NoScheduler:
        if _never_scheduled(place, flow):
            return []
        raise


def _schedules(place: Place, home: Link, name: str | None, work: Work | None) -> list[Schedule]:
    with place.here() as here:
        functions = {found[2] for found in _objects(here, ANY_NAME)}
    entries = pg_cron_jobs.entries(place, home)
    chosen = [entry for entry in entries.values() if name in (None, entry.name)]
    return [pg_cron_jobs.described(home, entry, entries.values(), entry.name in functions, work) for entry in chosen]
