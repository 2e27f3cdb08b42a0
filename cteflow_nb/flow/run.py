"""A run, as Python holds it."""

from __future__ import annotations

import contextlib
import secrets
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Self

from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.write_plan import Target
from cteflow_nb.engines import jobs
from cteflow_nb.engines.rows import Rows
from cteflow_nb.engines.scratch import Scratch
from cteflow_nb.errors import FlowError, Problem, warn
from cteflow_nb.flow import calls, execution, past, writing
from cteflow_nb.flow.handle import Handle
from cteflow_nb.flow.journal import Journal
from cteflow_nb.flow.state import State
from cteflow_nb.runs.control import Control
from cteflow_nb.runs.history import Recorder
from cteflow_nb.runs.reports import Event, GroupReport, RunStatus, Snapshot, StepReport
from cteflow_nb.runs.runner import Runner
from cteflow_nb.runs.scope import Request, Scope
from cteflow_nb.runs.simulation import Simulation
from cteflow_nb.runs.subflows import Home
from cteflow_nb.runs.work import Work
from cteflow_nb.views import cards
from cteflow_nb.views import run as view
from cteflow_nb.views.written import WrittenTable

if TYPE_CHECKING:
    import pandas as pd


def home_of(state: State) -> Home:
    path = state.home.path if state.home else next(iter(state.files), None)
    return Home(path.parent, (path,)) if path else Home(Path.cwd())


def _release(scratch: Scratch) -> None:
    """The collector may call this in the middle of any code, even with a lock held that the database's work needs."""
    if threading.main_thread().is_alive():
        threading.Thread(target=scratch.close, name="cteflow-drop").start()
    else:
        scratch.close()


class Run:
    """A flow, run step by step. Each step's rows are kept in the database until the run is closed or let go of."""

    def __init__(self, state: State, job: jobs.Job, *, simulate: bool, pace: float) -> None:
        self._state, self._db, self._simulated = state, state.db, simulate
        self._status: RunStatus = "paused"
        self._resting, self._lock, self._control = threading.Event(), state.lock, Control(1)
        self._resting.set()
        self._closing, self._seconds, self._started, self._warned = False, 0.0, 0.0, 0
        self._error: FlowError | None = None
        self._scratch = None if simulate else execution.required(state.db)._scratch()
        self.id = self._scratch.id if self._scratch else secrets.token_hex(8)[:15]
        self._work, self.instant = Simulation(pace), datetime.now(UTC)
        if self._scratch:
            try:
                instant = self._scratch.open(job)
            except BaseException:
                self._scratch.close()
                raise
            self._scratch.close_run = weakref.WeakMethod(self.close)
            self._finalizer = weakref.finalize(self, _release, self._scratch)
            self._work, self.instant = (
                Work(self._scratch, instant, _writer(self._scratch)),
                datetime.fromisoformat(instant),
            )
        self._journal = Journal(state, None if simulate else Recorder(past.key(state), state.document.name, self.id))
        self._runner = Runner(self._work, self._journal)
        self._whole = self._request = Request(Scope(frozenset()), 1, writes=False, breakpoints=False)
        self._part: Request | None = None
        self._unfinished = False

    @property
    def _closed(self) -> bool:
        return self._closing or bool(self._scratch and self._scratch.closed.is_set())

    @property
    def _next(self) -> Request:
        """What a resume goes on with: a part that has not ended, or else all that the run was asked for."""
        return self._part or self._whole

    @property
    def status(self) -> RunStatus:
        """It is "running", or has come to rest as "done", "paused", "failed" or "stopped"."""
        return self._status

    @property
    def error(self) -> FlowError | None:
        """What failed the run. A step that continues on error has its own in `steps`."""
        return self._error

    @property
    def steps(self) -> Mapping[str, StepReport]:
        outcomes = dict(self._runner.outcomes)
        return {one: outcomes[one].report(one) for one in self._runner.document.nodes if one in outcomes}

    @property
    def groups(self) -> Mapping[str, GroupReport]:
        """The execution containers."""
        runner, steps, found = self._runner, self.steps, {}
        for container in runner.document.containers.values():
            if container.execution and any(member in steps for member in container.members):
                members = [steps[member] for member in container.members if member in steps]
                group = GroupReport.of(container.id, members, *runner.passes.get(container.id, (0, 0)))
                found[container.id] = replace(group, status="failed") if container.id in runner.faults else group
        return found

    @property
    def written(self) -> Sequence[WrittenTable]:
        """The last write of each Output, in each pass and each sub-flow."""
        return [table for table in self._runner.written() if isinstance(table, WrittenTable)]

    def _snapshot(self) -> Snapshot:
        status = self._status
        seconds = self._seconds + (time.perf_counter() - self._started if status == "running" else 0)
        stopping = self._control.halted if status == "running" else None
        name, simulated, writes = (
            self._runner.document.name,
            self._simulated,
            self._request.writes and not self._simulated,
        )
        steps, groups = self.steps, self.groups
        return Snapshot(
            self.id, name, status, simulated, writes, seconds, steps, groups, self._error, stopping, self._closed
        )

    def _events(self) -> list[Event]:
        return list(self._journal.events)

    def log(self, node: Handle | str | None = None) -> pd.DataFrame:
        """What has happened, in order; to one step, if that is given."""
        import pandas as pd

        node_id = None if node is None else self._id(node)
        lines = [vars(event) for event in self._events() if node_id in (None, event.node)]
        frame = pd.DataFrame(lines, columns=["at", "node", "loop_pass", "status", "seconds", "rows", "message"])
        frame["at"] = (
            pd.to_datetime(frame["at"], unit="s", utc=True).dt.round("ms").dt.tz_convert(self._runner.document.timezone)
        )
        return frame.astype({"rows": "Int64", "seconds": "float64"})

    def to_pandas(self, node: Handle | str | None = None, *, decimals: bool = False) -> pd.DataFrame:
        """The kept rows of a step, or of the flow's result."""
        return self._frame(node, None, decimals)

    def preview(self, node: Handle | str | None = None, limit: int = 100, *, decimals: bool = False) -> pd.DataFrame:
        if isinstance(limit, bool) or type(limit := calls.plain(limit)) is not int or not 0 <= limit < 2**63:
            raise FlowError(f"limit must be a whole number, 0 or more, not {limit!r}. For all rows, use to_pandas().")
        return self._frame(node, limit, decimals)

    def resume(self, *, wait: bool = True, write: bool | None = None) -> Self:
        """Go on with the flow as it is now. Only what failed, waited or was edited runs, and what that feeds."""
        request = self._next if write is None else replace(self._next, writes=calls.flag("write", write))
        self._go(request, is_part=self._part is not None)
        return self.wait() if wait else self

    def pause(self) -> None:
        """Let the steps under way end, and start no other until `resume`."""
        self._halt(lambda: self._control.halt("paused"))

    def stop(self) -> None:
        """Let the steps under way end, and cancel those that wait."""
        self._halt(lambda: self._control.halt("stopped"), stops=True)

    def cancel(self) -> None:
        """Stop, and cancel the queries under way too. A write that is cancelled leaves its table as it was."""
        self._halt(self._control.cancel, stops=True)

    def wait(self) -> Self:
        """Until the run comes to rest. An interrupt cancels it."""
        try:
            with (bar := view.Bar(self._snapshot)):
                while not self._resting.wait(0.1):
                    bar.show()
        except KeyboardInterrupt:
            self.cancel()
            self._resting.wait(jobs.STOP_SECONDS)
            raise
        events, self._warned = self._events()[self._warned :], len(self._journal.events)
        passed_over = [event for event in events if event.status == "failed" and event.node and not self._error]
        for message in dict.fromkeys(one.message for one in events if one.status == "warning" or one in passed_over):
            warn(message)
        return self

    def close(self) -> None:
        """Cancel the run if it is under way, and drop its scratch tables."""
        with self._lock:
            was, self._closing = self._closing, True
        self.cancel()
        self._resting.wait()
        if not was:
            if self._scratch and self._finalizer.detach():
                self._scratch.close()
            self._journal(None)

    def _halt(self, halt: Callable[[], None], *, stops: bool = False) -> None:
        with self._lock:
            if self._status == "running":
                halt()
            elif self._status == "paused" and stops:
                self._status, self._runner.outcomes = "stopped", self._runner.cancelled()
                self._journal(Event(time.time(), None, "stopped", seconds=self._seconds))
        self._journal(None)

    def _go(self, request: Request, *, is_part: bool, repeat: bool = False) -> None:
        document = self._state.document
        with self._lock:
            if self._closed:
                raise FlowError("this run is closed, and its rows are gone. Start another: flow.run().")
            if self._status == "running":
                raise FlowError("this run is under way. Wait for it with run.wait(), or pause it.")
            if not self._simulated and self._state.db is not self._db:
                raise FlowError("the flow has another connection than when this run began. Start another: flow.run().")
            self._runner.prepare(document, home_of(self._state), request, repeat=repeat)
            if is_part and not self._part:
                self._unfinished = self._status != "done"
            self._whole, self._part = (self._whole.beside(request), request) if is_part else (request, None)
            self._request, self._stamps = request, cards.stamps(document, 0)
            self._control, self._error, self._started = Control(request.workers), None, time.perf_counter()
            self._status = "running"
            self._resting.clear()
        self._state.run = self
        self._journal(Event(time.time(), None, "running"))
        jobs.start(lambda _: self._drive(), jobs.Job())

    def _drive(self) -> None:
        try:
            self._runner.run(self._control)
            self._runner.warn_of_second_appends()
            error = self._runner.error
        except jobs.Cancelled:
            error = None
        except FlowError as failure:
            error = failure
        except Exception as failure:  # a fault of ours must not leave its user waiting
            error = FlowError(f"cteflow-nb failed: {type(failure).__name__}: {failure}")
            error.__cause__ = failure
        status: RunStatus = (
            "failed" if error else "done" if self._runner.is_complete else self._control.own or "stopped"
        )
        if status == "done" and self._part:
            self._part = None
            if self._unfinished:  # the rest of the run still waits
                self._runner.prepare(self._runner.document, home_of(self._state), self._whole)
                status = "done" if self._runner.is_complete else "paused"
        self._seconds += time.perf_counter() - self._started
        self._error = error
        try:
            self._journal.rest(Event(time.time(), None, status, str(error or ""), self._seconds))
        finally:
            with self._lock:
                self._status = status
                self._resting.set()
            self._journal(None)

    def _id(self, node: Handle | str | None) -> str:
        document = self._runner.document
        if isinstance(node, Handle) and node.flow._state is not self._state:
            raise FlowError(f"{node.id} is a node of another flow.")
        return document.result() if node is None else document.node(node.id if isinstance(node, Handle) else node).id

    def _is_current(self, node_id: str) -> bool:
        return self._stamps.get(node_id) == cards.stamps(self._state.document, 0).get(node_id)

    def _frame(self, node: Handle | str | None, limit: int | None, decimals: bool) -> pd.DataFrame:
        node_id = self._id(node)
        rows = jobs.interruptibly(lambda job: self._rows(job, node_id, limit))
        if not self._is_current(node_id):
            warn(f"{node_id} or a step that feeds it was edited, and these are the rows from before. Resume the run.")
        if not self._runner.outcomes[node_id].final:
            warn(f"the loop has not ended, so these are the rows of {node_id} in one pass.")
        return rows.frame(self._runner.document.timezone, decimals=decimals)

    def _rows(self, job: jobs.Job, node_id: str, limit: int | None) -> Rows:
        document, outcome = self._runner.document, self._runner.outcomes.get(node_id)
        stored = outcome and outcome.product and outcome.product.stored
        if outcome and outcome.error:
            raise outcome.error
        if not (stored and self._db and isinstance(self._work, Work)) or self._closed:
            state = f"it is {outcome.status}" if outcome else "it was not asked to run"
            why = "the run is closed" if self._closed else "it is a simulation" if self._simulated else state
            more = f": {outcome.message}" if outcome and outcome.message and why is state else "."
            message = f"this run has no rows of the step, since {why}{more}"
            raise FlowError(problems=[Problem(node_id, None, message, where=str(document.node(node_id)))])
        with self._db._session(document.timezone, job) as session:
            with self._runner.suspecting():
                self._work.check(session, node_id, stored)
            batches = (
                session.stream(stored.select, typed=True)
                if limit is None
                else session.fetch(f"{stored.select}\nLIMIT {limit}")
            )
            with contextlib.closing(batches):
                return Rows.joined(batches)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return view.as_text(self._snapshot())

    def _repr_html_(self) -> str:
        return view.as_html(self._snapshot())


def _writer(
    scratch: Scratch,
) -> Callable[[Target, Analysis, jobs.Job], tuple[Sequence[WrittenTable], Sequence[Problem]]]:
    def write(target: Target, analysis: Analysis, job: jobs.Job) -> tuple[Sequence[WrittenTable], Sequence[Problem]]:
        written, warnings = writing.write_step(scratch.db, target, analysis, job)
        return written.tables, warnings

    return write
