"""Rename a flow's columns and nodes, and trace a column to where it came from."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cteflow_nb.compiler import column_names, lineage, node_ids
from cteflow_nb.compiler.catalog import Catalog
from cteflow_nb.engines import Database
from cteflow_nb.engines.base import Unavailable
from cteflow_nb.engines.jobs import Job, interruptibly
from cteflow_nb.errors import FlowError
from cteflow_nb.flow import calls
from cteflow_nb.flow.base import FlowBase, NodeRef
from cteflow_nb.flow.handle import Handle
from cteflow_nb.graph.document import Document
from cteflow_nb.views.lineage import Lineage


class Tracing(FlowBase):
    def rename_node(self, node: NodeRef, new_id: str) -> Handle:
        """Change a node's id everywhere, SQL included, as one undo step. Returns its handle under the new id."""
        node_id, db = self._id(node), self.db
        self._rename(lambda old, job: with_node_renamed(old, db, job, node_id, new_id), f"Rename {node_id} to {new_id}")
        return self._handle(new_id)

    def rename_column(self, node: NodeRef, old: str, new: str) -> Handle:
        """Rename a column of a node, there and in all that follows, as one undo step; or say why that is not safe.

        Returns the node; or, where it cannot give the new name itself, as a table cannot, the step put after it.
        """
        giver = node_id = self._id(node)

        def rename(document: Document, job: Job) -> Document:
            nonlocal giver
            document, giver = _column_renamed(document, self.db, job, node_id, old, new)
            return document

        self._rename(rename, f"Rename the column {old} to {new}")
        return self._handle(giver)

    def lineage(self, column: str, node: NodeRef | None = None) -> Lineage:
        """Where a column of a node, or of the result, comes from. A notebook shows it as a graph."""
        document, node_id = self._state.document, self._id(node)
        return interruptibly(lambda job: traced(document, self.db, job, node_id, column))

    def _rename(self, rename: Callable[[Document, Job], Document], title: str) -> None:
        self._state.edit(lambda old: interruptibly(lambda job: rename(old, job)), title=title)

    def _handle(self, node_id: str) -> Handle:
        return Handle(self, node_id)  # type: ignore[arg-type]


def with_column_renamed(
    document: Document, db: Database | None, job: Job, node_id: str, old: str, new: str
) -> Document:
    return _column_renamed(document, db, job, node_id, old, new)[0]


def with_node_renamed(document: Document, db: Database | None, job: Job, node_id: str, new_id: str) -> Document:
    new_id = calls.text("the new id", new_id)
    try:
        with _catalog(document, db, job) as catalog:
            return node_ids.rename_node(document, catalog, node_id, new_id, job.check)
    except Unavailable:  # what each name reads can be checked with no database
        return node_ids.rename_node(document, None, node_id, new_id, job.check)


def traced(document: Document, db: Database | None, job: Job, node_id: str, column: str) -> Lineage:
    with _catalog(document, db, job) as catalog:
        return Lineage(document, lineage.trace(document, catalog, node_id, calls.text("column", column), job.check))


def _column_renamed(
    document: Document, db: Database | None, job: Job, node_id: str, old: str, new: str
) -> tuple[Document, str]:
    old, new = calls.text("the old name", old), calls.text("the new name", new)
    with _catalog(document, db, job) as catalog:
        if catalog is None:
            raise FlowError("a rename is checked on the database, and the flow has none. Give it one: flow.db = ….")
        return column_names.rename_column(document, catalog, node_id, old, new, job.check)


@contextmanager
def _catalog(document: Document, db: Database | None, job: Job) -> Iterator[Catalog | None]:
    if db is None:
        yield None
    else:
        with db._session(document.timezone, job) as session:
            yield session
