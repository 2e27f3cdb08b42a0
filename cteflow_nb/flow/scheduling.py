"""A flow's write, run on a schedule by the database."""

import inspect
import sysconfig
import time
from collections.abc import Iterator
from pathlib import Path

from cteflow_nb.compiler import schedules
from cteflow_nb.engines import Database, connect
from cteflow_nb.engines.base import Unavailable
from cteflow_nb.engines.jobs import Cancelled, Job, interruptibly
from cteflow_nb.engines.schedules import SHARED, NameTaken, NoScheduler, Schedule, Work, if_renamed
from cteflow_nb.engines.writing import Plan
from cteflow_nb.errors import FlowError, Problem, listing, warn
from cteflow_nb.flow import calls, execution, writing
from cteflow_nb.flow.base import FlowBase
from cteflow_nb.flow.state import State
from cteflow_nb.formats import crontab
from cteflow_nb.graph.document import Document
from cteflow_nb.sql.cron import Cron
from cteflow_nb.sql.names import quote
from cteflow_nb.sql.values import spelled


def install(
    document: Document, db: Database | None, job: Job, *, replace: bool = False, path: Path | None = None
) -> execution.Outcome[Schedule]:
    """Make or replace the flow's job. `path` is the flow's file, for the crontab line that a `NoScheduler` carries.

    Unless `replace`, a job of the same name that writes none of the flow's tables raises `NameTaken`.
    """
    db, started, cron = execution.required(db), time.perf_counter(), schedules.of(document)
    planned = writing.plan(document, db, job)
    writing.refuse_frames(planned.targets, db._registered, "a scheduled run")
    try:
        installed = db._schedule(job, _work(document, cron, planned), replace=replace)
    except NoScheduler as error:
        raise _with_crontab(error, document, db, cron, path) from None
    shared = [Problem(None, "schedule", note, "warning") for note in installed.notes if note.startswith(SHARED)]
    return execution.Outcome(installed, planned.sql, [*planned.warnings, *shared], time.perf_counter() - started)


def remove(document: Document, db: Database | None, job: Job) -> bool:
    """Remove the flow's job and its functions. Returns whether there was a job."""
    db = execution.required(db)
    return db._unschedule(job, document.name, _tables(document, db, job))


def status(document: Document, db: Database | None, job: Job) -> Schedule | None:
    db = execution.required(db)
    sound = all(problem.severity != "error" for problem in schedules.problems(document))
    planned = _planned(document, db, job) if sound else None
    work = _work(document, schedules.of(document), planned) if planned else None
    return next(iter(db._schedules(job, document.name, work)), None)


def file_of(state: State) -> Path | None:
    """The file to which the flow is saved, or else the last from which it was read or to which it was written."""
    return state.home.path if state.home else next(reversed(state.files), None)


def _planned(document: Document, db: Database, job: Job) -> Plan | None:
    """A job can be read and removed though its flow can no longer be written."""
    try:
        return writing.plan(document, db, job)
    except (Cancelled, Unavailable):
        raise
    except FlowError:
        return None


def _tables(document: Document, db: Database, job: Job) -> list[str]:
    """Those that the flow writes, or else those that its Outputs name, so that a broken flow is still told apart."""
    if planned := _planned(document, db, job):
        return [target.name for target in planned.targets]
    named = (node.step.writes() if node.step else "" for node in document.nodes.values())
    return [quote(db._schemas.output, str(table)) for table in named if table]


def _left(document: Document, db: Database, job: Job) -> list[str]:
    """A warning for each job of another name that writes the flow's tables, as after the flow was renamed."""
    try:
        others = db._schedules(job)
    except NoScheduler:
        return []
    tables = _tables(document, db, job) if others else []
    return [
        f'this flow has no job, but "{other.flow}" writes {listing(shared)} on a schedule. {if_renamed(other.flow)}'
        for other in others
        if (shared := [table for table in other.tables if table in tables])
    ]


def _work(document: Document, cron: Cron, planned: Plan) -> Work:
    tables = tuple(target.name for target in planned.targets)
    return Work(document.name, cron, planned.body, planned.targets[0].schema, tables)


def _options(db: Database) -> Iterator[str]:
    """The command's options for the settings of the connection that are not the defaults."""
    settings = {f"{name}_schema": value for name, value in db._schemas._asdict().items()} | {"timeout": db.timeout}
    for name, value in settings.items():
        if value != inspect.signature(connect).parameters[name].default:
            yield f"--{name.replace('_', '-')}={0 if value is None else value}"


def _with_crontab(cause: NoScheduler, document: Document, db: Database, cron: Cron, path: Path | None) -> NoScheduler:
    shell = db._from_a_shell()
    changed = [variable for variable in document.variables.values() if variable.value != variable.default]
    command = [
        str(Path(sysconfig.get_path("scripts"), "cteflow")),  # cron's PATH holds no virtual environment
        "run",
        str(path or Path("flow.yaml").resolve()),
        *shell.arguments,
        *_options(db),
        *(word for variable in changed for word in ("--var", f"{variable.name}={spelled(variable.value)}")),
    ]
    lines = crontab.lines(cron, command, shell.environment)
    save = "add" if path else 'save the flow with flow.to_yaml("flow.yaml"), and add'
    error = NoScheduler(
        f"{cause}\nTo run it from this machine instead, {save} these lines with crontab -e:\n"
        + "".join(f"    {line}\n" for line in lines.splitlines())
        + f"Debian's and macOS's cron ignore CRON_TZ, and go by the machine's clock. {shell.note}"
    )
    error.crontab = lines
    return error


class Scheduling(FlowBase):
    _scheduled: tuple[str, tuple[str, ...]] | None = None
    """The name and the tables of the job that this object last made: its own, though its Outputs may have changed."""

    def schedule(self, cron: str | None = None, timezone: str | None = None, *, replace: bool = False) -> Schedule:
        """Have pg_cron write the flow's tables, as the flow is now, at the times of a cron line in a time zone.

        What is given is saved as the flow's `schedule`; what is not comes from there, or is "0 0 * * *" and "UTC".
        It replaces the job of the flow's name; one that writes none of this flow's tables, only with `replace`.
        """
        state, replace = self._state, calls.flag("replace", replace)
        timezone = None if timezone is None else str(timezone)

        def edit(old: Document) -> Document:
            return old if cron is None and timezone is None else schedules.put(old, cron, timezone)

        with state.lock:
            if (document := edit(state.document)) != state.document:
                state._check_unlocked()

        def work(job: Job) -> execution.Outcome[Schedule]:
            try:
                return install(document, self.db, job, replace=replace, path=file_of(state))
            except NameTaken as taken:
                if (document.name, taken.tables) != self._scheduled:
                    raise
                return install(document, self.db, job, replace=True)

        outcome = interruptibly(work)
        self._scheduled = document.name, outcome.value.tables
        state.edit(edit, title="Set the schedule")
        for problem in outcome.warnings:
            warn(problem)
        return outcome.value

    def unschedule(self) -> bool:
        """Remove the flow's job, and return whether there was one. Its tables and its saved `schedule` stay."""
        document = self._state.document

        def work(job: Job) -> bool:
            try:
                return remove(document, self.db, job)
            except NameTaken as taken:
                if (document.name, taken.tables) != self._scheduled:
                    raise
                return remove(Document(document.name), self.db, job)

        if not (removed := interruptibly(work)):
            self._warn_of_others(document)
        return removed

    def schedule_status(self) -> Schedule | None:
        """The flow's job, with its next runs, its last run and its last error; None if it has no job."""
        document = self._state.document
        found = interruptibly(lambda job: status(document, self.db, job))
        if found is None:
            self._warn_of_others(document)
        return found

    def _warn_of_others(self, document: Document) -> None:
        for message in interruptibly(lambda job: _left(document, execution.required(self.db), job)):
            warn(message)
