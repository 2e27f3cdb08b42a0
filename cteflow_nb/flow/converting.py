"""A flow to and from text."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, cast

from cteflow_nb.compiler import needs_run, retype
from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.catalog import Schemas
from cteflow_nb.engines import Database
from cteflow_nb.engines.jobs import Job, interruptibly
from cteflow_nb.errors import FlowError, listing, warn
from cteflow_nb.flow import calls, execution
from cteflow_nb.flow.base import FlowBase, NodeRef
from cteflow_nb.flow.handle import Handle
from cteflow_nb.formats import files, python_write, sql_read, yaml_read, yaml_write
from cteflow_nb.formats.files import PathLike
from cteflow_nb.graph.document import Document, Node

if TYPE_CHECKING:
    from cteflow_nb.flow.flow import Flow


def read_sql(text: str, db: Database | None, job: Job, dialect: str | None = None) -> yaml_read.Reading:
    """A query as a document. The database, if it is in reach, is asked for columns only."""
    reachable = db

    def analyse(document: Document) -> Analysis:
        nonlocal reachable
        analysis, unreachable = execution.analyse_anyhow(document, reachable, job)
        reachable = None if unreachable else reachable
        return analysis

    return sql_read.read(calls.text("the SQL", text), analyse, db._schemas if db else Schemas(), dialect)


class Converting(FlowBase):
    @classmethod
    def from_yaml(cls, text: str, db: Database | None = None) -> Self:
        """Read a flow from the text of a version 2 or version 1 file."""
        return cls._from(yaml_read.read(calls.text("the YAML", text)), db)

    @classmethod
    def from_sql(cls, text: str, db: Database | None = None, *, dialect: str | None = None) -> Self:
        """Read one SELECT as a flow with a node for each CTE. It is in PostgreSQL's dialect, unless `dialect` says."""
        cls().db = db  # refuses what is no connection
        return cls._from(interruptibly(lambda job: read_sql(text, db, job, dialect)), db)

    @classmethod
    def _from(cls, reading: yaml_read.Reading, db: Database | None) -> Self:
        flow = cls()
        flow.db, flow._state.document, flow._state.notices = db, reading.document, list(reading.warnings)
        for message in reading.warnings:
            warn(message)
        return flow

    def to_yaml(self, path: PathLike | None = None, portable: bool = False) -> str:
        """The flow as version 2 YAML, also saved to `path` if given. `portable` uses only Navixy's node types."""
        text = yaml_write.write(self._portable() if portable else self._state.document)
        if path is not None and (notice := self._state.file(files.resolved(path)).save(text)):
            warn(notice)
        return text

    def to_python(self) -> str:
        """Code that builds an equal flow in the variable `flow`. It holds no connection and no layout."""
        return python_write.write(self._state.document, shadowed={*dir(type(self)), *dir(Handle)})

    def add(
        self,
        type: str,
        inputs: Sequence[NodeRef] = (),
        params: Mapping[str, Any] | None = None,
        *,
        id: str | None = None,
        label: str | None = None,
        description: str | None = None,
    ) -> Handle:
        """Add a node as YAML would state it. Unlike its type's own method, this takes an unfinished or unknown one."""
        if not calls.text("type", type).strip():
            raise FlowError("type cannot be empty.")
        if not isinstance(inputs, list | tuple) or not all(isinstance(source, Handle | str) for source in inputs):
            raise FlowError("inputs must be a list of nodes or ids.")
        if not isinstance(params, Mapping | None):
            raise FlowError("params must be a dict of the node's parameters.")
        node = Node("", type, tuple(map(self._id, inputs)), calls.plain(params or {}))
        given = {"id": id, "label": label, "description": description}
        common = {name: value for name, value in given.items() if value is not None}
        return Handle(cast("Flow", self), calls.add(self._state, node, may_loop=True, **common))

    def _portable(self) -> Document:
        needs_run.check_whole(self._state.document, "a portable file")
        needs_run.check(self._state.document)
        document = retype.without_disabled(self._state.document)
        analysis = interruptibly(lambda job: execution.analyse_anyhow(document, self.db, job))[0]
        if document.timezone != "UTC":
            advice = f"Run the file in {document.timezone} to get the same rows."
            warn(f"Navixy's format has no time zone for a flow. {advice}")
        if crowded := [node.id for node in document.nodes.values() if len(node.sources) > 2]:
            warn(f"Navixy's Custom SQL takes two inputs at most, and these have more: {listing(crowded)}. Split them.")
        return yaml_write.lowered(analysis, self.db._frames() if self.db else frozenset())
