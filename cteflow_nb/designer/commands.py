"""The base of the page's commands. A method `do_x` answers the command "x"."""

from collections.abc import Mapping, Sequence

from cteflow_nb.compiler import copies
from cteflow_nb.compiler.catalog import Schemas
from cteflow_nb.designer.mirror import Mirror
from cteflow_nb.flow import Flow
from cteflow_nb.flow.state import Edit
from cteflow_nb.formats.yaml_read import Reading
from cteflow_nb.graph import edits, layout
from cteflow_nb.graph.document import Document, Picked, Position
from cteflow_nb.views.cards import Json

Ids = Mapping[str, Sequence[str]]
"""What is selected on the page, by the names of `Picked`."""


def picked(ids: Ids) -> Picked:
    return Picked(**{kind: tuple(listed) for kind, listed in ids.items()})


class Commands:
    def __init__(self, flow: Flow) -> None:
        self._flow, self._state = flow, flow._state

    @property
    def _mirror(self) -> Mirror:
        return Mirror.of(self._state)

    @property
    def _schemas(self) -> Schemas:
        return self._state.db._schemas if self._state.db else Schemas()

    def _edit(self, edit: Edit, *, title: str | None = None, merge: str | None = None) -> bool:
        return self._state.edit(edit, title=title, merge=merge, quiet=True)

    def _rearrange(self, edit: Edit, *, title: str | None = None, merge: str | None = None) -> bool:
        """An edit that would shift the cards that were laid out for us, had they not been pinned first."""

        def on_pinned(document: Document) -> Document:
            pinned = layout.pinned(document)
            edited = edit(pinned)
            return document if edited == pinned else edited

        return self._edit(on_pinned, title=title, merge=merge)

    def _paste(self, reading: Reading, at: tuple[float, float], title: str, zone: str | None) -> Json:
        """Add what was read to the flow, and return its new ids. `zone` is the one that it was written for."""
        document, pasted = copies.paste(
            layout.pinned(self._state.document), reading.document, Position(*map(round, at))
        )
        self._edit(lambda old: edits.keeping_result(old, document), title=title)
        self._state.notices += reading.warnings
        if pasted.nodes and zone not in (None, document.timezone):
            self._state.notices.append(f"the pasted steps ran in the time zone {zone}, and now in {document.timezone}.")
        self._state.notify()
        return pasted._asdict()
