"""The commands that rename a column or a node, or trace a column. Each asks the database, and runs in a thread."""

from cteflow_nb.designer.commands import Commands
from cteflow_nb.engines.jobs import Job
from cteflow_nb.flow import columns
from cteflow_nb.flow.state import Edit
from cteflow_nb.graph import layout
from cteflow_nb.views.cards import Json


class Naming(Commands):
    def do_rename_column(self, job: Job, node: str, old: str, new: str) -> None:
        title, db = f"Rename the column {old} to {new}", self._state.db
        self._edit_slowly(job, lambda document: columns.with_column_renamed(document, db, job, node, old, new), title)

    def do_rename_node(self, job: Job, node: str, to: str) -> None:
        title, db = f"Rename {node} to {to}", self._state.db
        self._edit_slowly(job, lambda document: columns.with_node_renamed(document, db, job, node, to), title)

    def do_lineage(self, job: Job, node: str, column: str) -> Json:
        found = columns.traced(self._state.document, self._state.db, job, node, column)
        lost = [f"what cannot be told at {node_id}, as {reason}" for node_id, reason in found.unknown.items()]
        return {"columns": found.columns, "edges": found.edges, "origins": [*found.origins, *lost]}

    def _edit_slowly(self, job: Job, edit: Edit, title: str) -> None:
        """Work an edit out with the flow unlocked, and again if it was edited meanwhile."""
        while True:
            before = self._state.document
            after = edit(layout.pinned(before))
            with self._state.lock:
                job.check()
                if self._state.document is before:
                    self._rearrange(lambda _: after, title=title)  # noqa: B023
                    return
