"""The steps that a run is asked for."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from cteflow_nb.graph import order
from cteflow_nb.graph.document import Document
from cteflow_nb.graph.handling import End
from cteflow_nb.graph.sequence import Sequence


@dataclass(frozen=True)
class Scope:
    chosen: frozenset[str] | None = None
    """None for the whole flow, with any step that is added to it."""

    @classmethod
    def of(cls, document: Document, only: Collection[str], start: Collection[str], section: Collection[str]) -> "Scope":
        if not (only or start or section):
            return cls()
        sequence = Sequence(document)
        chosen = {document.node(node_id).id for node_id in (*only, *start, *section)}
        chosen = chosen.union(*(sequence.after(End("node", node_id)) for node_id in start))
        later = set[str]().union(*(sequence.after(End("node", node_id)) for node_id in section))
        earlier = set[str]().union(*(sequence.before(End("node", node_id)) for node_id in section))
        return cls(frozenset(chosen | (later & earlier)))

    def asked(self, document: Document) -> frozenset[str]:
        """The steps that may write."""
        return frozenset(document.nodes if self.chosen is None else self.chosen & document.nodes.keys())

    def needed(self, document: Document) -> frozenset[str]:
        """Those, and the steps that feed them: one runs only if its rows are not kept, or are out of date."""
        asked = self.asked(document)
        feeding = (document.nodes[node_id] for node_id in order.upstream(document, asked))
        return asked | {node.id for node in feeding if not (node.step and node.step.needs_run)}


@dataclass(frozen=True)
class Request:
    scope: Scope
    workers: int
    writes: bool
    breakpoints: bool

    def beside(self, part: "Request") -> "Request":
        """What a resume takes up, once a part has been run too. It writes nothing that was not asked for."""
        ours, theirs = self.scope.chosen, part.scope.chosen
        if ours is None or theirs is None or theirs <= ours:
            return self
        return replace(self, scope=Scope(ours | theirs), writes=self.writes and part.writes)
