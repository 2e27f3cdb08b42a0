"""What pg_cron's tables hold of a flow's job, and of its runs."""

import contextlib
import json
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Literal, NamedTuple

from cteflow_nb.engines.pg_cron_access import Link, Place
from cteflow_nb.engines.schedules import HEADER, SHARED, VERSION, Schedule, Work, if_renamed
from cteflow_nb.errors import FlowError, listing
from cteflow_nb.sql import cron_ticks
from cteflow_nb.sql.cron import Cron
from cteflow_nb.sql.names import quote

ANY_NAME = "cteflow_.*[0-9a-f]{12}"
_JOBS = f"""
SELECT jobid, jobname, username, active, schedule, split_part(command, chr(10), 1) FROM cron.job
WHERE database = %s AND jobname ~ '^{ANY_NAME}$' ORDER BY jobid
"""
# The last run of each outcome. A tick that was no run selects no row. A background worker logs each statement's end.
_RUNS = """
SELECT DISTINCT ON (outcome) runid, outcome, coalesce(return_message, ''), start_time, end_time
FROM cron.job_run_details, LATERAL (
  SELECT CASE WHEN status = 'failed' OR status = 'succeeded' AND return_message <> 'SET' THEN status ELSE 'running' END
) AS told (outcome)
WHERE jobid = %s AND NOT (status = 'succeeded' AND return_message ~ '^(SELECT )?0')
ORDER BY outcome, runid DESC
"""
# From 1.5 on, pg_cron can be given a zone, which an ordinary role cannot read.
_IN_GMT = """
SELECT coalesce(
  (SELECT upper(setting) IN ('GMT', 'UTC') FROM pg_settings WHERE name = 'cron.timezone'), extversion ~ '^1[.]4')
FROM pg_extension WHERE extname = 'pg_cron'
"""


class Entry(NamedTuple):
    """A row of `cron.job`, and what its header says. Where that cannot be read, `flow` is the job's name."""

    id: int
    name: str
    role: str
    active: bool
    ticks: str
    version: int
    flow: str
    cron: Cron | None = None
    schema: str = ""
    tables: tuple[str, ...] = ()
    digest: str = ""

    def may_write(self, tables: Iterable[str]) -> bool:
        """Whether it writes any of those. A flow's names match a table in any letter case."""
        own, others = ({name.replace('"', "").lower() for name in names} for names in (self.tables, tables))
        return not own.isdisjoint(others)


class _Run(NamedTuple):
    id: int
    outcome: Literal["running", "succeeded", "failed"]
    message: str
    start: datetime | None
    end: datetime | None


def entries(place: Place, home: Link) -> dict[str, Entry]:
    """The jobs of flows in the place's database, by name."""
    return {
        name: _read(Entry(number, name, role, active, ticks, version=0, flow=name), header)
        for number, name, role, active, ticks, header in home.execute(_JOBS, [place.database])
    }


def _read(entry: Entry, header: str) -> Entry:
    """Anyone may have altered a command, and a later release may have written what this one cannot read."""
    with contextlib.suppress(ValueError, LookupError, OSError, FlowError):
        said = json.loads(header.removeprefix(HEADER))
        match said:
            case {"version": int(version)}:
                entry = entry._replace(version=version)
        match said:
            case {"flow": str(flow), "schema": str(schema), "tables": list(tables), "digest": str(digest)}:
                entry = entry._replace(flow=flow, schema=schema, tables=tuple(map(str, tables)), digest=digest)
                entry = entry._replace(cron=Cron(str(said["cron"]), str(said["timezone"])))
    return entry


def in_gmt(home: Link) -> bool:
    return bool(next(home.execute(_IN_GMT))[0])


def described(home: Link, entry: Entry, every: Collection[Entry], has_function: bool, work: Work | None) -> Schedule:
    cron, now = entry.cron, datetime.now(UTC)
    zone = cron.zone if cron else UTC
    ahead = islice(cron.runs(now), 5) if cron and entry.active else ()
    runs = {run.outcome: run for run in map(_Run._make, home.execute(_RUNS, [entry.id]))}
    last, failed = max(runs.values(), default=None), runs.get("failed")
    outdated = None if work is None or entry.version > VERSION else work.digest != entry.digest

    def began(run: _Run | None) -> datetime | None:
        """pg_cron gives no time to a run that it could not start."""
        return moment.astimezone(zone) if run and (moment := run.start or run.end) else None

    def notes() -> Iterator[str]:
        settings = dict(home.execute("SELECT name, setting FROM pg_settings WHERE name ~ '^cron[.]'").fetchall())
        if entry.version > VERSION:
            yield "A later release of cteflow-nb made this job. Upgrade to read all of it, or to replace it."
        elif cron is None:
            yield "The job's command has been altered, so its schedule is not known. Schedule the flow again."
        elif work and not entry.may_write(work.tables):
            yield "The job writes none of this flow's tables, so it may be that of another flow of the same name."
        elif outdated:
            yield "The flow or its schedule has changed since it was scheduled. Schedule it again."
        if not has_function and entry.version <= VERSION:
            yield "The job's function has been dropped. Schedule the flow again."
        expected = (cron_ticks.ticks(cron, now, gmt=gmt) for gmt in (in_gmt(home), False)) if cron else ()
        if cron and entry.version <= VERSION and entry.ticks not in expected:
            yield "The job's ticks no longer match its schedule and the rules of its zone. Schedule the flow again."
        if settings.get("cron.log_run") == "off":
            yield "cron.log_run is off, so runs and their errors are only in the server's log."
        if last.message == "connection failed" if last else settings.get("cron.use_background_workers") != "on":
            yield (
                f"Unless cron.use_background_workers is on, pg_cron logs in as {quote(entry.role)} to run the job. "
                "That needs a password in the .pgpass of the server's system user, or trust in pg_hba.conf."
            )
        for other in every:
            if other is not entry and (shared := [table for table in entry.tables if table in other.tables]):
                said = f'{SHARED}: "{other.flow}", of the role {quote(other.role)}, writes {listing(shared)}.'
                yield f"{said} {if_renamed(other.flow)}" if other.role == entry.role else said

    ended = last and last.outcome != "running"
    return Schedule(
        flow=entry.flow,
        cron=cron.text if cron else entry.ticks,
        timezone=str(zone),
        words=cron.words if cron else f"pg_cron starts it at {entry.ticks}",
        tables=entry.tables,
        state="paused" if not entry.active else last.outcome if last else "waiting",
        next_runs=tuple(run.astimezone(zone) for run in ahead),
        last_run=began(last),
        last_seconds=(last.end - last.start).total_seconds() if last and ended and last.start and last.end else None,
        last_success=began(runs.get("succeeded")),
        last_error=failed.message.removeprefix("ERROR:").partition("\nCONTEXT:")[0].strip() if failed else None,
        last_error_at=began(failed),
        function=f"{quote(entry.schema, entry.name) if entry.schema else entry.name}()",
        role=entry.role,
        job_id=entry.id,
        notes=tuple(notes()),
        outdated=outdated,
    )
