"""The commands that change how a run treats a flow: ordering edges, breakpoints, conditions and loops."""

from collections.abc import Mapping, Sequence
from typing import Any

from cteflow_nb.compiler import needs_run
from cteflow_nb.designer.commands import Commands
from cteflow_nb.errors import FlowError
from cteflow_nb.graph import sequence, sequencing
from cteflow_nb.graph.document import Document
from cteflow_nb.graph.handling import Condition, End, Loop, with_numbers
from cteflow_nb.views import cards
from cteflow_nb.views.cards import Json

Row = Mapping[str, str]


class Sequencing(Commands):
    def do_run_after(self, first: str, later: str) -> None:
        self._rearrange(lambda old: sequencing.order(old, cards.end_of(first), cards.end_of(later)))

    def do_toggle_breakpoints(self, nodes: Sequence[str]) -> None:
        """Set them all, unless all are set."""

        def toggle(document: Document) -> Document:
            wanted = not all(document.node(node_id).handling.breakpoint for node_id in nodes)
            for node_id in nodes:
                document = sequencing.set_handling(document, node_id, breakpoint=wanted)
            return document

        self._edit(toggle)

    def do_set_handling(self, node: str, changes: Json) -> None:
        self._edit(lambda old: sequencing.set_handling(old, node, **_read(changes)))

    def do_set_execution(self, id: str, changes: Json) -> None:
        self._edit(lambda old: sequencing.set_container(old, id, **_read(changes, old.container(id).loop)))

    def do_later_steps(self, node: str) -> list[str]:
        """Those to which a step can send the run."""
        document = self._state.document
        waits = sequence.Sequence(document)
        later = waits.beside_after(End("node", document.node(node).id))
        return [other for other in document.nodes if other in later and waits.level(other) == waits.level(node)]

    def do_caveat(self, node: str) -> str | None:
        """Why a run would give other rows than the step's preview."""
        reason = needs_run.reasons(self._state.document).get(node)
        return reason and f"This is one pass, with the present values and no conditions: {reason}. Run it for its rows."


def _read(changes: Json, old: Loop | None = None) -> dict[str, Any]:
    read = dict(changes)
    if "conditions" in changes:
        read["conditions"] = list(map(_condition, changes["conditions"]))
    if loop := changes.get("loop"):
        names = [row["name"].strip() for row in loop["variables"]]
        if twice := [name for name in names if names.count(name) > 1]:
            raise FlowError(f'the loop has a variable "{twice[0]}" already.')
        variables = dict(zip(names, map(_values, loop["variables"]), strict=True))
        read["loop"] = {**(old.extra if old else {}), **loop, "variables": variables}
    return read


def _condition(row: Row) -> Condition:
    condition = Condition(**row)
    if not (condition.value if condition.on == "time" else condition.name).strip():
        lacking = {"time": "value", "file": "path"}.get(condition.on, "name")
        raise FlowError(f"a {condition.on} condition needs a {lacking}.")
    return condition


def _values(row: Row) -> Json:
    """A loop's variable in its plain shape. A list of whole numbers declares an integer."""

    def lines(key: str) -> list[str]:
        return [line.strip() for line in row.get(key, "").splitlines() if line.strip()]

    kind, exclude = row["kind"], {"exclude": lines("exclude")}
    needed = {"list": ("values",), "column": ("column",)}.get(kind, ("start", "end"))
    if not all(map(lines, needed)):
        what = {"list": "some values", "column": "a column"}.get(kind, "a first and a last value")
        raise FlowError(f"the loop's variable needs {what}.")
    if kind == "list":
        return {"values": with_numbers(lines("values")), **exclude}
    if kind == "column":
        return {"column": row["column"], **exclude}
    return {kind: [row["start"].strip(), row["end"].strip()], "step": row.get("step", "").strip(), **exclude}
