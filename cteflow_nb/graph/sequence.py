"""What must end before what in a run: by rows, by ordering edges, and by the seals of execution containers."""

import graphlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set

from cteflow_nb.graph.document import Document
from cteflow_nb.graph.handling import End


class Sequence:
    """An execution container is one unit of the flow, and an edge of a member to the outside is the container's."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._sealed = {node_id: home.id for node_id, home in document.homes.items() if home.execution}
        self.needs: dict[str | None, dict[End, set[End]]] = defaultdict(dict)
        """What each unit waits for: under None those of the flow, and under a container's id its members."""
        for node_id in document.nodes:
            self.needs[self.level(node_id)][End("node", node_id)] = set()
            self.needs[None].setdefault(self.unit(End("node", node_id)), set())
        self._followers: dict[End, set[End]] = defaultdict(set)
        for first, then in self._edges():
            level = self.level(first.id) if first.kind == "node" else None
            if level is None or then.kind != "node" or level != self.level(then.id):
                level, first, then = None, self.unit(first), self.unit(then)
            self.needs[level][then].add(first)
            self._followers[first].add(then)

    def _edges(self) -> Iterator[tuple[End, End]]:
        for node in self.document.nodes.values():
            yield from ((End("node", source), End("node", node.id)) for source in node.sources)
        yield from self.document.orderings

    def level(self, node_id: str) -> str | None:
        """The execution container that a step is in."""
        return self._sealed.get(node_id)

    def unit(self, end: End) -> End:
        return End("container", self._sealed[end.id]) if end.kind == "node" and end.id in self._sealed else end

    def steps(self, ends: Iterable[End]) -> set[str]:
        containers = self.document.containers
        return {one for end in ends for one in (containers[end.id].members if end.kind == "container" else [end.id])}

    def beside_after(self, end: End) -> set[str]:
        """The steps that come after one, without leaving its execution container."""
        return self.steps(_reached(self._followers, end))

    def after(self, end: End) -> set[str]:
        """Every step that starts only once this has ended."""
        return self.beside_after(end) | (self.beside_after(unit) if (unit := self.unit(end)) != end else set())

    def before(self, end: End) -> set[str]:
        inner = _reached(self.needs[self.level(end.id)], end) if self.unit(end) != end else set()
        return self.steps(inner | _reached(self.needs[None], self.unit(end)))

    def cycle(self) -> list[End]:
        """Some units that wait for one another, if there are any."""
        for needs in self.needs.values():
            try:
                graphlib.TopologicalSorter(needs).prepare()
            except graphlib.CycleError as error:
                return list(error.args[1][1:])
        return []

    def jumped(self, node_id: str) -> set[str]:
        """The other steps that are skipped when a step's conditions are not met."""
        target = self.document.nodes[node_id].handling.go_to
        passed = self.beside_after(End("node", node_id)) if target else set()
        return passed - {target, *self.beside_after(End("node", target))}


def _reached(neighbours: Mapping[End, Set[End]], start: End) -> set[End]:
    found, waiting = set(), list(neighbours.get(start, ()))
    while waiting:
        if (end := waiting.pop()) not in found:
            found.add(end)
            waiting += neighbours.get(end, ())
    return found
