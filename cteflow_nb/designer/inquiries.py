"""The commands that ask the database about a node's rows. Each runs in a thread."""

from dataclasses import asdict

from cteflow_nb.designer.commands import Commands
from cteflow_nb.designer.previews import PREVIEW_ROWS
from cteflow_nb.engines.jobs import Job
from cteflow_nb.flow.measuring import Measuring
from cteflow_nb.views.cards import Json

MOST_VALUES = 200


class Inquiries(Commands):
    def _measuring(self, job: Job) -> Measuring:
        return Measuring(self._state.document, self._state.db, job)

    def do_profile(self, job: Job, node: str, whole: bool) -> Json:
        profile = self._measuring(job).profile(node, None if whole else PREVIEW_ROWS)
        return {**asdict(profile), "scope": profile.scope}

    def do_chart(self, job: Job, node: str, value: str, by: str, time: str, size: tuple[int, int]) -> Json:
        chart = self._measuring(job).chart(node, value or None, by or None, time or None)
        return {"svg": chart._svg(*size), "value": chart.value, "time": chart.time, "by": chart.by or ""}

    def do_values(self, job: Job, node: str, column: str) -> list[str]:
        """Of a column of the node's input."""
        return self._measuring(job).values(self._state.document.node(node).sources[0], column, MOST_VALUES)
