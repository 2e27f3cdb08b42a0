"""The order of a document's nodes, its cycles, and what feeds what."""

import graphlib
import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache

from cteflow_nb.graph import sequence
from cteflow_nb.graph.document import Document
from cteflow_nb.graph.handling import End

_Shape = tuple[tuple[str, tuple[str, ...], bool], ...]
_Rank = tuple[bool, bool, int]


def in_order(document: Document) -> Sequence[str]:
    """Sources first, each step after its inputs, Output nodes last; ties, and a cycle's nodes, as they are listed."""
    return _sorted(document.shape)[0]


def cycles(document: Document) -> Sequence[Sequence[str]]:
    """Each set of nodes that feed one another."""
    return _sorted(document.shape)[1]


@lru_cache(maxsize=8)  # most edits leave the shape as it was
def _sorted(shape: _Shape) -> tuple[Sequence[str], Sequence[Sequence[str]]]:
    rank = {node_id: (bool(sources), is_output, at) for at, (node_id, sources, is_output) in enumerate(shape)}
    sorter = graphlib.TopologicalSorter({node_id: sources for node_id, sources, _ in shape})
    try:
        sorter.prepare()
    except graphlib.CycleError:
        return _knotted(shape, rank)
    ready: list[tuple[_Rank, str]] = []
    found = []
    while sorter.is_active():
        for node_id in sorter.get_ready():
            heapq.heappush(ready, (rank[node_id], node_id))
        found.append(heapq.heappop(ready)[1])
        sorter.done(found[-1])
    return tuple(found), ()


def _knotted(shape: _Shape, rank: Mapping[str, _Rank]) -> tuple[Sequence[str], Sequence[Sequence[str]]]:
    import networkx as nx  # it is slow to import, and few flows have a cycle

    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(rank)
    graph.add_edges_from((source, node_id) for node_id, sources, _ in shape for source in sources)
    knots = nx.condensation(graph)
    members = {knot: sorted(data["members"], key=rank.__getitem__) for knot, data in knots.nodes(data=True)}
    ordered = nx.lexicographical_topological_sort(knots, key=lambda knot: rank[members[knot][0]])
    found = [knot for knot in members.values() if len(knot) > 1 or graph.has_edge(knot[0], knot[0])]
    return (
        tuple(node_id for knot in ordered for node_id in members[knot]),
        tuple(tuple(nx.dfs_preorder_nodes(graph.subgraph(knot), min(knot))) for knot in found),
    )


def upstream(document: Document, node_ids: Iterable[str]) -> set[str]:
    """These nodes, and all that feed them."""
    return _reached(node_ids, lambda node_id: document.nodes[node_id].sources)


def downstream(document: Document, node_ids: Iterable[str]) -> set[str]:
    """These nodes, and all that they feed."""
    readers = defaultdict(list)
    for node in document.nodes.values():
        for source in node.sources:
            readers[source].append(node.id)
    return _reached(node_ids, readers.__getitem__)


def _reached(node_ids: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    found, waiting = set(), list(node_ids)
    while waiting:
        if (node_id := waiting.pop()) not in found:
            found.add(node_id)
            waiting += neighbours(node_id)
    return found


def idle(document: Document) -> dict[str, str]:
    """The nodes that have no rows, each with the disabled node that is the cause.

    A disabled node with one input passes its rows through. Any other has none to give; nor has a member of a
    disabled execution container, or anything that comes after one.
    """
    found: dict[str, str] = {}
    sealed_off = _sealed_off(document)
    for node_id in in_order(document) if document.disabled else ():
        sources = document.nodes[node_id].sources
        if node_id in sealed_off:
            found[node_id] = sealed_off[node_id]
        elif node_id in document.disabled and len(sources) != 1:
            found[node_id] = node_id
        elif causes := [found[source] for source in sources if source in found]:
            found[node_id] = causes[0]
    return found


def _sealed_off(document: Document) -> dict[str, str]:
    off = [container for container in document.containers.values() if container.execution and container.disabled]
    if not off:
        return {}
    waits = sequence.Sequence(document)
    later = {node_id: one.members[0] for one in off for node_id in waits.after(End("container", one.id))}
    return later | {member: member for container in off for member in container.members}
