"""`schedule`: make, show, list and remove jobs."""

from argparse import Namespace
from dataclasses import asdict

from cteflow_nb.cli import commands, inputs
from cteflow_nb.cli.console import Console
from cteflow_nb.cli.exits import Exit, Failure, failing_as, misuse
from cteflow_nb.compiler import schedules, write_plan
from cteflow_nb.engines.schedules import NoScheduler


def schedule(given: Namespace, console: Console) -> None:
    only_looks = given.status or given.remove or given.list
    if only_looks and (given.cron, given.timezone) != (None, None):
        raise misuse("--cron and --timezone are for making a job. Leave them out.")
    if given.list == (given.file is not None):
        raise misuse("name one flow's FILE, or ask for every job with --list.")
    if given.list:
        _list(given, console)
    elif given.status:
        _status(given, console)
    elif given.remove:
        _remove(given, console)
    else:
        _install(given, console)


def _install(given: Namespace, console: Console) -> None:
    if given.cron is not None and not given.cron.strip():  # as from a variable that is not set
        raise misuse('--cron is empty. Give it a line such as "30 2 * * *".')
    with failing_as(Exit.USAGE):
        schedules.calendar(given.cron, given.timezone)
    flow = inputs.flow(given)
    write_plan.outputs(flow._state.document, None)
    saved = flow._state.document.schedule
    schedules.of(
        schedules.put(flow._state.document, given.cron, given.timezone) if given.cron else flow._state.document
    )
    flow.locked = False  # the file is not changed
    with inputs.database(given, console, needed=True) as flow.db:
        commands.planned(flow, console)
        with console.doing("Scheduling"), failing_as(Exit.FAILED):
            try:
                job = flow.schedule(given.cron, given.timezone, replace=given.replace)
            except NoScheduler as error:
                raise Failure(Exit.FAILED, error, crontab=error.crontab) from None
    console.answer("" if given.quiet else repr(job), schedule=asdict(job))
    if flow._state.document.schedule != saved:
        console.note("The file was not changed. To keep these times, put them under its key schedule.")


def _status(given: Namespace, console: Console) -> None:
    flow = inputs.flow(given)
    with inputs.database(given, console, needed=True) as flow.db, console.doing("Looking"), failing_as(Exit.FAILED):
        job = flow.schedule_status()
    console.answer(repr(job) if job else f"{flow.name} is not scheduled.", schedule=job and asdict(job))


def _remove(given: Namespace, console: Console) -> None:
    flow = inputs.flow(given)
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
