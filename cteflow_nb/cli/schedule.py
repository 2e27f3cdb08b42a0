"""`schedule`: make, show, list and remove jobs."""

import contextlib
from argparse import Namespace
from dataclasses import asdict

from cteflow_nb.cli import commands, inputs
from cteflow_nb.cli.console import Console
from cteflow_nb.cli.exits import Exit, Failure, failing_as, misuse
from cteflow_nb.compiler import needs_run, schedules, write_plan
from cteflow_nb.engines.schedules import NoScheduler
from cteflow_nb.errors import FlowError
from cteflow_nb.flow import Flow, execution, scheduling
from cteflow_nb.formats import crontab, files


def schedule(given: Namespace, console: Console) -> None:
    if (given.status or given.remove or given.list) and (given.cron, given.timezone) != (None, None):
        raise misuse("--cron and --timezone are for making a job. Leave them out.")
    if given.name is not None and not (given.status or given.remove):
        raise misuse("--name goes with --status or --remove. A new job takes its name from the FILE.")
    if given.list + (given.file is not None) + (given.name is not None) != 1:
        raise misuse("give one of a flow's FILE, its --name, and --list for every job.")
    action = _list if given.list else _status if given.status else _remove if given.remove else _install
    action(given, console)


def _flow(given: Namespace) -> Flow:
    flow = Flow(given.name) if given.file is None else inputs.flow(given)
    flow.locked = False  # the file is not changed
    return flow


def _take_times_of_job(flow: Flow) -> None:
    """A file with no schedule must not move to midnight a job that was made with --cron, nor look unlike it."""
    document = flow._state.document
    if not (document.schedule or document.extra.get("schedule")) and (job := flow.schedule_status()):
        flow._state.edit(lambda old: schedules.put(old, job.cron, job.timezone))


def _install(given: Namespace, console: Console) -> None:
    if given.cron is not None and not given.cron.strip():  # as from a variable that is not set
        raise misuse('--cron is empty. Give it a line such as "30 2 * * *".')
    with failing_as(Exit.USAGE):
        schedules.calendar(given.cron, given.timezone)
    flow = _flow(given)
    document, timed = flow._state.document, (given.cron, given.timezone) != (None, None)
    if not (reasons := needs_run.reasons(document)):
        write_plan.outputs(document, None)
    cron = schedules.of(schedules.put(document, given.cron, given.timezone) if timed else document)
    with inputs.database(given, console, needed=True) as flow.db:
        for node_id, reason in reasons.items():
            cause = NoScheduler(f"this flow needs a run, which pg_cron cannot do. {document.nodes[node_id]}: {reason}.")
            db, path = execution.required(flow.db), scheduling.file_of(flow._state)
            raise _with_steps(scheduling._with_crontab(cause, document, db, cron, path), given)
        commands.planned(flow, console)
        with console.doing("Scheduling"), failing_as(Exit.FAILED):
            with contextlib.suppress(NoScheduler):  # which the next call tells, with the crontab line
                _take_times_of_job(flow)
            try:
                job = flow.schedule(given.cron, given.timezone, replace=given.replace)
            except NoScheduler as error:
                raise _with_steps(error, given) from None
    console.answer("" if given.quiet else repr(job), schedule=asdict(job))
    if timed and flow._state.document.schedule != document.schedule:
        line = f'schedule: {{cron: "{job.cron}", timezone: {job.timezone}}}'
        console.note(f"The file was not changed. To have it hold these times, give it the line\n  {line}")


def _with_steps(error: NoScheduler, given: Namespace) -> Failure:
    """The flow knows nothing of the files that define its own node types."""
    words = [f"--steps={files.resolved(path)}" for path in given.steps or ()]
    line = error.crontab.rpartition("\n")[2]
    longer = " ".join([line, *map(crontab._word, words)])
    told = FlowError(str(error).replace(line, longer), details=error.details)
    return Failure(Exit.FAILED, told, crontab=error.crontab.replace(line, longer))


def _status(given: Namespace, console: Console) -> None:
    flow = _flow(given)
    with inputs.database(given, console, needed=True) as flow.db, console.doing("Looking"), failing_as(Exit.FAILED):
        _take_times_of_job(flow)
        job = flow.schedule_status()
    console.answer(repr(job) if job else f"{flow.name} is not scheduled.", schedule=job and asdict(job))


def _remove(given: Namespace, console: Console) -> None:
    flow = _flow(given)
    with inputs.database(given, console, needed=True) as flow.db, console.doing("Removing"), failing_as(Exit.FAILED):
        removed = flow.unschedule()
    words = f"Removed the job of {flow.name}. Its tables stay." if removed else f"{flow.name} was not scheduled."
    console.answer("" if given.quiet else words, removed=removed)


def _list(given: Namespace, console: Console) -> None:
    with inputs.database(given, console, needed=True) as db, console.doing("Looking"), failing_as(Exit.FAILED):
        jobs = db.schedules() if db else []
    console.answer("\n\n".join(map(repr, jobs)), schedules=[*map(asdict, jobs)])
    if not jobs:
        console.note("No flow is scheduled in this database.")
