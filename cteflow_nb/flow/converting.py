"""A flow to and from text."""

from typing import Self

from cteflow_nb.compiler import retype
from cteflow_nb.engines import Database
from cteflow_nb.engines.jobs import interruptibly
from cteflow_nb.errors import warn
from cteflow_nb.flow import calls, execution
from cteflow_nb.flow.base import FlowBase
from cteflow_nb.formats import files, yaml_read, yaml_write
from cteflow_nb.formats.files import PathLike
from cteflow_nb.graph.document import Document


class Converting(FlowBase):
    @classmethod
    def from_yaml(cls, text: str, db: Database | None = None) -> Self:
        """Read a flow from the text of a version 2 or version 1 file."""
        return cls._from(yaml_read.read(calls.text("the YAML", text)), db)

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

    def _portable(self) -> Document:
        document = retype.without_disabled(self._state.document)
        analysis = interruptibly(lambda job: execution.analyse_anyhow(document, self.db, job))[0]
        if document.timezone != "UTC":
            warn(
                f"Navixy's format has no time zone for a flow. Run the file in {document.timezone} to get the same rows."
            )
        return yaml_write.lowered(analysis, self.db._frames() if self.db else frozenset())
