"""A write on PostgreSQL: one block, in one transaction."""

from collections.abc import Sequence

from cteflow_nb.compiler import write_postgres
from cteflow_nb.compiler.catalog import Rejected
from cteflow_nb.compiler.write_parts.block import FIELDS
from cteflow_nb.compiler.write_plan import Target
from cteflow_nb.engines import postgres_frames
from cteflow_nb.engines.base import Database, Session, Unavailable
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.writing import Plan, Report, parts
from cteflow_nb.errors import Problem


def plan(db: Database, session: Session, targets: Sequence[Target], timezone: str) -> Plan:
    settings: dict[str, str] = {}
    body = write_postgres.program(
        targets, timezone, lambda sql: postgres_frames.by_settings(sql, db._registered, settings)
    )
    return Plan(targets, timezone, write_postgres.statement(body), (), body, settings)


def standalone(targets: Sequence[Target], timezone: str) -> Plan:
    """For an export, which has no connection and no frames."""
    body = write_postgres.program(targets, timezone, str)
    return Plan(targets, timezone, write_postgres.statement(body), (), body)


prepare = plan


def write(db: Database, planned: Plan, job: Job, dry_run: bool) -> tuple[list[Report], str]:
    with db._writing(planned.timezone, job, commit=not dry_run) as session:
        return _run(session, planned)


def _run(session: Session, planned: Plan) -> tuple[list[Report], str]:
    try:
        for name, value in planned.settings.items():
            session.execute("SELECT set_config($1, $2, true) IS NULL", name, value)
        session.execute(planned.sql)
        return session.execute(f"SELECT {write_postgres.REPORT}")[0][0], planned.sql
    except (Rejected, Unavailable) as error:
        problem = Problem(None, None, f"{error} Nothing was written.")
        for part in parts(planned.targets):
            if str(error).startswith(f"{part.where}: "):
                parameter = FIELDS.get((error.details or "")[:5])
                problem = Problem(part.node, parameter, str(error).removeprefix(f"{part.where}: "), where=part.where)
        raise type(error)(problems=[problem], sql=planned.sql, details=error.details) from None
