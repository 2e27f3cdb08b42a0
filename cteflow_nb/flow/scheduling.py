"""A flow's write, run on a schedule by the database."""

import sysconfig
import time
from pathlib import Path

from cteflow_nb.compiler import schedules
from cteflow_nb.engines import Database
from cteflow_nb.engines.base import Unavailable, named_in
from cteflow_nb.engines.jobs import Cancelled, Job, interruptibly
from cteflow_nb.engines.schedules import SHARED, NameTaken, NoScheduler, Schedule, Work
from cteflow_nb.errors import FlowError, Problem, warn
from cteflow_nb.flow import calls, execution, writing
from cteflow_nb.flow.base import FlowBase
from cteflow_nb.flow.state import State
from cteflow_nb.formats import crontab
from cteflow_nb.graph.document import Document
from cteflow_nb.sql.cron import Cron
from cteflow_nb.sql.values import spelled


def install(
    document: Document, db: Database | None, job: Job, *, replace: bool = False, path: Path | None = None
) -> execution.Outcome[Schedule]:
    """Make or replace the flow's job. `path` is the flow's file, for the crontab line that a `NoScheduler` carries.

    Unless `replace`, a job of the same name that writes none of the flow's tables raises `NameTaken`.
    """
    db, started, cron = execution.required(db), time.perf_counter(), schedules.of(document)
    planned = writing.plan(document, db, job)
    for target in planned.targets:
        for name in named_in(target.query, db._registered).values():
            message = (
                f'this reads the registered frame "{name}", which a scheduled run would not have: it lives only in '
                "this Python session. Write the frame to a table, and read that."
            )
            raise FlowError(problems=[Problem(target.node, None, message, where=target.where)])
    try:
        installed = db._schedule(job, _work(document, cron, planned), replace=replace)
    except NoScheduler as error:
        raise _with_crontab(error, document, db, cron, path) from None
    shared = [Problem(None, "schedule", note, "warning") for note in installed.notes if note.startswith(SHARED)]
    return execution.Outcome(installed, planned.sql, [*planned.warnings, *shared], time.perf_counter() - started)


def remove(document: Document, db: Database | None, job: Job) -> bool:
    """Remove the flow's job and its functions. Returns whether there was a job."""
    db = execution.required(db)
    planned = _planned(document, db, job)
    return db._unschedule(job, document.name, [target.name for target in planned.targets] if planned else [])


def status(document: Document, db: Database | None, job: Job) -> Schedule | None:
    db = execution.required(db)
    sound = all(problem.severity != "error" for problem in schedules.problems(document))
    planned = _planned(document, db, job) if sound else None
    work = _work(document, schedules.of(document), planned) if planned else None
    return next(iter(db._schedules(job, document.name, work)), None)


def file_of(state: State) -> Path | None:
    """The file to which the flow is saved, or else the last from which it was read or to which it was written."""
    return state.home.path if state.home else next(reversed(state.files), None)


def _planned(document: Document, db: Database, job: Job) -> writing.Plan | None:
    """A job can be read and removed though its flow can no longer be written."""
    try:
        return writing.plan(document, db, job)
    except (Cancelled, Unavailable):
        raise
    except FlowError:
        return None


def _work(document: Document, cron: Cron, planned: writing.Plan) -> Work:
    tables = tuple(target.name for target in planned.targets)
    return Work(document.name, cron, planned.body, planned.targets[0].schema, tables)


def _with_crontab(cause: NoScheduler, document: Document, db: Database, cron: Cron, path: Path | None) -> NoScheduler:
    shell = db._from_a_shell()
    changed = [variable for variable in document.variables.values() if variable.value != variable.default]
    command = [
        str(Path(sysconfig.get_path("scripts"), "cteflow")),  # cron's PATH holds no virtual environment
        "run",
        str(path or Path("flow.yaml").resolve()),
        *shell.arguments,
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
    _scheduled_tables: tuple[str, ...] = ()
    """Those of the job that this object last made, which is its own though its Outputs have changed since."""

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
                if taken.tables != self._scheduled_tables:
                    raise
                return install(document, self.db, job, replace=True)

        outcome = interruptibly(work)
        self._scheduled_tables = outcome.value.tables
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
                if taken.tables != self._scheduled_tables:
                    raise
                return remove(Document(document.name), self.db, job)

        return interruptibly(work)

    def schedule_status(self) -> Schedule | None:
        """The flow's job, with its next runs, its last run and its last error; None if it has no job."""
        document = self._state.document
        return interruptibly(lambda job: status(document, self.db, job))
