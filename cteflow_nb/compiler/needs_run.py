"""Which steps have rows that only a run can give. One query would give others, so it is refused."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import NamedTuple

from cteflow_nb.errors import FlowError, Problem
from cteflow_nb.graph import order
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.graph.handling import End
from cteflow_nb.graph.sequence import Sequence
from cteflow_nb.graph.sequencing import named
from cteflow_nb.steps import STEPS

ONE_PASS = "Only a run gives this step's rows. This is one pass, with the present values and no conditions."
_ADVICE = "Use flow.run(), or `cteflow run`."


class _Cause(NamedTuple):
    step: str
    words: str

    def seen_from(self, node_id: str) -> str:
        return f"it {self.words}" if node_id == self.step else f"it is fed by {self.step}, which {self.words}"


@dataclass(frozen=True)
class _OnePass(Document):
    """It is a type, so that `replace` keeps the mark, and nothing else about the document need change."""


def as_one_pass(document: Document) -> Document:
    """The document, for a query that may take each loop once, with the present values, and ignore conditions.

    It equals no other document, so never store it as a flow's.
    """
    if not _has_settings(document):
        return document
    return _OnePass(**{one.name: getattr(document, one.name) for one in fields(Document)})


def reasons(document: Document) -> dict[str, str]:
    """Each step that needs a run, with a clause that says why, such as "it has conditions"."""
    if isinstance(document, _OnePass) or not _has_settings(document):
        return {}
    idle, own = order.idle(document), dict[str, _Cause]()
    for node_ids, words in _causes(document, idle.keys() | document.disabled):
        own |= {node_id: _Cause(node_id, words) for node_id in node_ids if node_id not in own}
    found: dict[str, _Cause] = {}
    for node_id in order.in_order(document):
        inherited = (found[source] for source in document.nodes[node_id].sources if source in found)
        if node_id not in idle and (cause := own.get(node_id) or next(inherited, None)):
            found[node_id] = cause
    return {node_id: cause.seen_from(node_id) for node_id, cause in found.items()}


def is_needed(document: Document) -> bool:
    return bool(reasons(document))


def problem(node: Node, reason: str) -> Problem:
    return Problem(node.id, None, f"{reason}, so one query cannot give its rows. {_ADVICE}", where=str(node))


def preview_warning(node: Node, reason: str) -> Problem:
    shown = "This preview shows one pass, with the variables' present values, and ignores conditions and sub-flows."
    return Problem(node.id, None, f"{reason}. {shown} For its real rows, use flow.run().", "warning", where=str(node))


def check(document: Document) -> None:
    """Refuse a flow in which any step needs a run, by the name of the first."""
    for node_id, reason in reasons(document).items():
        raise FlowError(problems=[problem(document.nodes[node_id], reason)])


def check_whole(document: Document, doing: str) -> None:
    """For what stands for the whole flow, and would leave out a sub-flow though no Output reads it."""
    for node in _callers(document):
        if node.id not in document.disabled and node.id not in order.idle(document):
            message = f"only a run carries this step out, so {doing} would leave it out. {_ADVICE}"
            raise FlowError(problems=[Problem(node.id, None, message, where=str(node))])


def _causes(document: Document, off: set[str]) -> Iterator[tuple[Iterable[str], str]]:
    """A step's own cause comes before those that others give it."""
    sequence = Sequence(document)
    callers = [node for node in _callers(document) if node.id not in off]
    guarded = [node.id for node in document.nodes.values() if node.handling.conditions and node.id not in off]
    yield guarded, "has conditions"
    yield (node.id for node in callers), "is carried out only by a run"
    for container in document.containers.values():
        if container.execution and not container.disabled:
            name = named(document, end := End("container", container.id))
            if container.loop:
                yield {*container.members} - off, f"is in {name}, which loops"
            if container.conditions:
                yield container.members, f"is in {name}, which has conditions"
                yield sequence.after(end), f"comes after {name}, which has conditions"
    for node_id in guarded:
        yield sequence.jumped(node_id), f"is jumped over when the conditions of {node_id} are not met"
    for node in callers:
        yield sequence.after(End("node", node.id)), f"comes after {node}, which only a run carries out"


def _callers(document: Document) -> list[Node]:
    types = {name for name, step in STEPS.items() if step.needs_run}
    return [node for node in document.nodes.values() if node.type in types]


def _has_settings(document: Document) -> bool:
    return (
        any(one.execution and (one.conditions or one.loop) for one in document.containers.values())
        or any(node.handling.conditions for node in document.nodes.values())
        or bool(_callers(document))
    )
