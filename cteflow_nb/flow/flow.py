"""The flow."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from cteflow_nb.compiler import rewire, run_settings, schedules
from cteflow_nb.engines import Database
from cteflow_nb.engines.jobs import interruptibly
from cteflow_nb.errors import FlowError, Problem, listing, nearest, warn
from cteflow_nb.flow import calls
from cteflow_nb.flow.base import NodeRef
from cteflow_nb.flow.columns import Tracing
from cteflow_nb.flow.converting import Converting
from cteflow_nb.flow.exporting import Exporting
from cteflow_nb.flow.fetching import Fetching
from cteflow_nb.flow.handle import Handle
from cteflow_nb.flow.insights import Insights
from cteflow_nb.flow.running import Running
from cteflow_nb.flow.scheduling import Scheduling
from cteflow_nb.flow.sequencing import Sequencing
from cteflow_nb.flow.state import State
from cteflow_nb.flow.variables import Varying
from cteflow_nb.flow.writing import Writing
from cteflow_nb.formats import files
from cteflow_nb.formats.files import PathLike
from cteflow_nb.graph import edits
from cteflow_nb.graph.document import Document
from cteflow_nb.sql import times
from cteflow_nb.sql.dialects import DIALECTS
from cteflow_nb.views import outline
from cteflow_nb.views.query import Query


class Flow(Fetching, Converting, Exporting, Insights, Tracing, Varying, Writing, Scheduling, Sequencing, Running):
    """A graph of SQL steps. Start it with `telematics`, `business`, `table` or `custom`, and go on from the handle.

    Queries run in `timezone`. `dialect` is the one in which the flow's SQL is written: "postgres" or "duckdb".
    `schedule` is kept as a file's is, and installs nothing: the method `schedule` does that.
    """

    _handle_type = Handle

    def __init__(
        self,
        name: str = "flow",
        db: Database | None = None,
        *,
        description: str = "",
        timezone: str = "UTC",
        dialect: str = "postgres",
        schedule: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(schedule, Mapping | None):
            raise FlowError('schedule must be a mapping, such as {"cron": "30 2 * * *", "timezone": "Europe/Berlin"}.')
        if dialect not in DIALECTS:
            raise FlowError(f'"{dialect}" is not a dialect. The dialects are: {listing(DIALECTS)}.')
        name, description = calls.text("name", name), calls.text("description", description)
        zone, saved = times.zone(str(timezone)), calls.plain(schedule) or None
        self._state = State(Document(name, description, timezone=zone, dialect=dialect, schedule=saved))
        self.db = db

    @property
    def name(self) -> str:
        return self._state.document.name

    @name.setter
    def name(self, name: str) -> None:
        self._state.edit(lambda old: replace(old, name=calls.text("name", name)))

    @property
    def description(self) -> str:
        return self._state.document.description

    @description.setter
    def description(self, description: str) -> None:
        self._state.edit(lambda old: replace(old, description=calls.text("description", description)))

    @property
    def timezone(self) -> str:
        return self._state.document.timezone

    @timezone.setter
    def timezone(self, timezone: str) -> None:
        self._state.edit(lambda old: replace(old, timezone=times.zone(str(timezone))))

    @property
    def locked(self) -> bool:
        """A locked flow refuses every edit, here and on the canvas."""
        return self._state.document.locked

    @locked.setter
    def locked(self, locked: bool) -> None:
        self._state.set_locked(calls.flag("locked", locked))

    @property
    def result(self) -> Handle:
        """The node that is meant where none is named: the one set here, the Output, or the last that feeds nothing."""
        return self[self._state.document.result()]

    @result.setter
    def result(self, node: NodeRef) -> None:
        self._state.edit(lambda old: edits.choose_result(old, self._id(node)))

    def connect(self, source: NodeRef, target: NodeRef) -> None:
        """Make `source` an input of `target`. Where it takes another's place, the target's SQL is renamed to match."""
        self._state.edit(lambda old: rewire.connect(old, self._id(source), self._id(target)))

    def disconnect(self, source: NodeRef, target: NodeRef) -> None:
        self._state.edit(lambda old: edits.disconnect(old, self._id(source), self._id(target)))

    def remove(self, node: NodeRef, *, heal: bool = False) -> None:
        """Remove a node and its edges. With `heal`, what read it then reads its one input, as on the canvas."""
        node_id = self._id(node)
        self._state.edit(lambda old: rewire.remove_healing(old, [node_id]) if heal else edits.remove(old, node_id))

    def undo(self) -> bool:
        """Take back the last edit, made here or on the canvas. Returns whether there was one."""
        return self._state.travel(-1)

    def redo(self) -> bool:
        return self._state.travel(1)

    def validate(self) -> list[Problem]:
        """Every problem of every node. It raises none."""
        analysis, unreachable = self._analysis()
        problems = analysis.problems() + schedules.problems(analysis.document)
        problems += run_settings.problems(analysis.document) + self._run_problems()
        try:
            problems += analysis.stopped(analysis.document.result())
        except FlowError as error:
            problems += error.problems
        return [*unreachable.problems, *problems] if unreachable else problems

    def compile(self, node: NodeRef | None = None, *, dialect: str | None = None) -> Query:
        """The query for a node, in the connection's dialect or, with `dialect`, in the one the flow is written in."""
        target = self._id(node)
        analysis, unreachable = self._analysis(target)
        dialects = {known.name: known for known in (analysis.written_in, analysis.runs_in)}
        if dialect is not None and dialect not in dialects:
            raise FlowError(f'this flow compiles to {" or ".join(dialects)}. For "{dialect}", connect to that engine.')
        sql = analysis.query(target, dialect=dialects.get(dialect or ""))
        if self.db and not unreachable and dialect in (None, analysis.runs_in.name):
            sql = interruptibly(partial(self.db._native, self.db._with_needs(sql), analysis.document.timezone))
        elif self.db:
            sql = self.db._with_needs(sql)
        for message in filter(None, (unreachable, *analysis.problems())):
            warn(message)
        return Query(sql, dialect or analysis.runs_in.name)

    def __getattr__(self, name: str) -> Callable[..., Handle]:
        if step := calls.methods(on_node=False).get(name):
            return calls.method(self, step)
        follows = f" It follows a node: flow.table(…).{name}(…)." if name in calls.methods(on_node=True) else ""
        raise AttributeError(f'a flow has no "{name}".{follows or nearest(name, dir(self))}')

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *calls.methods(on_node=False)]

    def __getitem__(self, node_id: str) -> Handle:
        return Handle(self, self._state.document.node(node_id).id)

    def __contains__(self, node_id: object) -> bool:
        return node_id in self._state.document.nodes

    def __iter__(self) -> Iterator[Handle]:
        return (Handle(self, node_id) for node_id in self._state.document.nodes)

    def __len__(self) -> int:
        return len(self._state.document.nodes)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return outline.as_text(self._state.document)

    def _repr_html_(self) -> str:
        return outline.as_html(self._analysis()[0])

    def _ipython_key_completions_(self) -> Any:
        return list(self._state.document.nodes)


def load(path: PathLike, db: Database | None = None) -> Flow:
    """Read a flow from a YAML file. Edits are not saved to it until `to_yaml(path)`."""
    file = files.FlowFile(files.resolved(path))
    reading = file.read()
    if reading is None:
        raise FlowError(f"{file.path.name} is empty, so it is not a flow.")
    flow = Flow._from(reading, db)
    flow._state.files[file.path] = file
    return flow
