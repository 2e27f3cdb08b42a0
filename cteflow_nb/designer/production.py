"""The commands that write a flow's tables, now or on a schedule. Each runs in a thread."""

from collections.abc import Iterator
from datetime import datetime

from cteflow_nb.compiler import schedules, write_plan
from cteflow_nb.designer.commands import Commands
from cteflow_nb.engines import Database
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.schedules import NameTaken, Schedule
from cteflow_nb.errors import FlowError
from cteflow_nb.flow import execution, scheduling, writing
from cteflow_nb.graph.document import Document
from cteflow_nb.views import cards
from cteflow_nb.views.cards import Json

NEXT_RUNS = 3
_MODES = {
    "append": "Adds the rows to those that it has.",
    "overwrite": "Replaces all of its rows.",
    "upsert": "Updates the rows whose key it has, and adds the others.",
    "incremental": "Replaces its latest rows.",
}


class Production(Commands):
    def do_plan(self, job: Job, node: str | None) -> Json:
        document, db = self._state.document, self._state.db
        planned = writing.plan(document, db, job, node)
        return {
            "targets": list(map(_target, planned.targets)),
            "sql": planned.body or planned.sql,
            "warnings": list(map(cards.problem, planned.warnings)),
            "atomic": execution.required(db)._has_transactions,
            "seen": _seal(document, db),
        }

    def do_write(self, job: Job, node: str | None, dry_run: bool, seen: str) -> list[str]:
        document, db = self._state.document, self._state.db
        if seen != _seal(document, db):
            raise FlowError("the flow or its connection has changed, so nothing was written. Look at the SQL again.")
        written = writing.write(document, db, job, node, dry_run).value
        return [written._heading(), *map(repr, written.tables)]

    def do_script(self, job: Job) -> str:
        return writing.script(self._state.document, self._state.db, job).value

    def do_outlook(self, job: Job) -> Json:
        cron = schedules.of(self._state.document)
        ahead = schedules.outlook(cron.text, cron.zone.key, count=NEXT_RUNS)
        return {"words": ahead.words, "runs": list(map(_moment, ahead.next_runs))}

    def do_job(self, job: Job) -> Json | None:
        found = scheduling.status(self._state.document, self._state.db, job)
        return _job(found) if found else None

    def do_schedule(self, job: Job, replace: bool) -> str | None:
        """Returns why it did not, if that is another flow's job of the same name."""
        state = self._state
        try:
            scheduling.install(state.document, state.db, job, replace=replace, path=scheduling.file_of(state))
        except NameTaken as taken:
            return f"a flow of this name is scheduled already, and writes {', '.join(taken.tables)}."
        return None

    def do_unschedule(self, job: Job) -> None:
        scheduling.remove(self._state.document, self._state.db, job)


def _seal(document: Document, db: Database | None) -> str:
    """It ties a write to the plan that the user saw."""
    return f"{hash(tuple(cards.stamps(document, id(db)).items())):x}"


def _target(target: write_plan.Target) -> Json:
    return {"table": target.name, "mode": target.mode, "words": " ".join(_said(target)), "query": target.query}


def _said(target: write_plan.Target) -> Iterator[str]:
    yield _MODES[target.mode]
    if target.increment and target.increment.lookback:
        yield f"Look-back: {target.increment.lookback}."
    if target.key:
        yield f"Key: {', '.join(target.key)}."
    if target.partitioning:
        column, unit = target.partitioning
        yield f"Partitions: by {f'the {unit} of ' if unit else ''}{column}."
    if target.skip_existing:
        yield "Keys that it has are skipped."
    if target.add_columns:
        yield "Columns that it lacks are added."
    if target.gates:
        yield f"Every row must pass {', '.join(gate.node for gate in target.gates)}."


def _moment(moment: datetime) -> str:
    return f"{moment:%A} {moment.day} {moment:%B %Y, %H:%M %Z}"


def _job(found: Schedule) -> Json:
    last = found.last_run and f"Last run: {_moment(found.last_run)}, {found.state}."
    failure = found.last_error_at and f"{_moment(found.last_error_at)}: {found.last_error}"
    facts = {"words": found.words, "last": last or "It has not run yet.", "error": failure}
    return {**facts, "notes": found.notes, "outdated": bool(found.outdated)}
