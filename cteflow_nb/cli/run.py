"""`run`: a flow's writes as one transaction, or its steps one by one."""

import contextlib
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from cteflow_nb.cli import commands, inputs
from cteflow_nb.cli.console import Console
from cteflow_nb.cli.exits import Exit, Failure, failing_as, misuse
from cteflow_nb.compiler import needs_run, write_plan
from cteflow_nb.engines.base import Unavailable
from cteflow_nb.engines.jobs import interruptibly
from cteflow_nb.errors import FlowError, listing
from cteflow_nb.flow import Flow, execution, running, writing
from cteflow_nb.flow.run import Run
from cteflow_nb.views import run as view
from cteflow_nb.views.written import Written, WrittenTable


def run(given: Namespace, console: Console) -> None:
    flow = inputs.flow(given)
    stepwise = given.stepwise or given.simulate or given.no_write or needs_run.is_needed(flow._state.document)
    if given.workers is not None and not stepwise:
        raise misuse("this flow is not run step by step, so it has no use for --workers. Add --stepwise.")
    if given.workers is not None and not 1 <= given.workers <= running.MOST_WORKERS:
        raise misuse(f"--workers must be from 1 to {running.MOST_WORKERS}.")
    if given.dry_run and stepwise:
        raise misuse(
            "in a run step by step, each Output commits by itself, so --dry-run could not take it back. "
            "--no-write runs every step and writes no table, and --simulate touches no data."
        )
    if given.simulate:
        return _step_by_step(flow, given, console)
    if not stepwise:
        write_plan.outputs(flow._state.document, given.node)
    place, writes = inputs.target(given) or "", not (given.dry_run or given.no_write)
    if not writes and inputs.is_file(place) and not Path(place).expanduser().exists():
        given.db = inputs.MEMORY  # which is as empty, and leaves no file
    with inputs.database(given, console, needed=True, creates=True) as flow.db:
        (_step_by_step if stepwise else _at_once)(flow, given, console)
    if place in (inputs.DEMO, inputs.MEMORY) and writes:
        console.note("That database was in memory, so the rows are gone. To keep them, give --db a file or a URL.")
    return None


def _counts(tables: Sequence[WrittenTable], seconds: float) -> dict[str, object]:
    listed = [asdict(table) | {"rows": table.rows} for table in tables]
    return {"rows": sum(table.rows for table in tables), "seconds": round(seconds, 3), "tables": listed}


def _at_once(flow: Flow, given: Namespace, console: Console) -> None:
    document, plan = flow._state.document, commands.planned(flow, console, given.node)
    for problem in plan.warnings:
        console.warn(str(problem))
    done: list[execution.Outcome[Written]] = []
    words = f"{'Trying' if given.dry_run else 'Writing'} {listing((table.name for table in plan.targets), 3)}"
    with console.doing(words), failing_as(Exit.FAILED), contextlib.suppress(KeyboardInterrupt):
        interruptibly(lambda job: done.append(writing.write(document, flow.db, job, given.node, given.dry_run)))
    if not done:  # an interrupt that comes after the commit must not be told as a rollback
        raise KeyboardInterrupt
    written = done[0].value
    counts = _counts(written.tables, written.seconds)
    console.answer("" if given.quiet else repr(written), dry_run=written.dry_run, **counts, sql=written.sql)


def _step_by_step(flow: Flow, given: Namespace, console: Console) -> None:
    try:
        with console.doing("Running"), contextlib.suppress(KeyboardInterrupt):
            _follow(_started(flow, given), console)
    finally:
        console.progress = ""
        if run := flow.last_run:
            with console.doing("Closing the run"):
                run.close()
    if run is None:
        raise KeyboardInterrupt
    text, facts = _report(run.wait(), console)
    if run.status == "done":  # even if an interrupt came after its last step
        console.answer("" if given.quiet else text, **facts)
        return
    if not console.json:  # with -q too: it says which tables were written all the same
        console.answer(text)
    if run.status == "stopped" or run.error is None:
        raise Failure(Exit.INTERRUPTED, FlowError("interrupted."), **facts)
    raise Failure(Exit.INVALID if _is_invalid(flow, run.error, console) else Exit.FAILED, run.error, **facts)


def _started(flow: Flow, given: Namespace) -> Run:
    workers = {} if given.workers is None else {"workers": given.workers}
    try:
        return flow.run(
            only=given.node, simulate=given.simulate, write=not given.no_write, breakpoints=False, wait=False, **workers
        )
    except FlowError as error:
        if error.details and not isinstance(error, Unavailable):  # the database refused the scratch tables
            raise Failure(Exit.FAILED, error) from None
        raise


def _follow(run: Run, console: Console) -> None:
    """`run.wait` would draw a bar of its own, whatever -q says."""
    bar = view.Bar(run._snapshot)
    while not run._resting.wait(0.15):
        console.progress = f" {bar.text(timed=False)}"


def _report(run: Run, console: Console) -> tuple[str, dict[str, object]]:
    snapshot, tables = run._snapshot(), run.written
    steps = [
        {name: getattr(step, name) for name in ("id", "status", "rows", "seconds", "attempts")}
        | {"message": console.worded(step.message)}
        for step in snapshot.steps.values()
    ]
    facts = {"run": run.id, "status": run.status, "simulated": snapshot.simulated, "writes": snapshot.writes}
    # A failure's words go to standard error, and that the run is closed goes without saying.
    lines = [view.as_text(replace(snapshot, closed=False, error=None), most=len(steps))]
    lines += [repr(Written(tuple(tables), snapshot.seconds, ""))] if tables else []
    return console.worded("\n".join(lines)), {**facts, **_counts(tables, snapshot.seconds), "steps": steps}


def _is_invalid(flow: Flow, error: FlowError, console: Console) -> bool:
    """It cannot be known beforehand: a step may read a table that an earlier one makes."""
    with console.doing("Checking"):
        found = {(one.node, one.message) for one in flow.validate() if one.severity == "error"}
    return any((problem.node, problem.message) in found for problem in error.problems)
