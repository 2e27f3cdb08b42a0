"""The order of a document's nodes, its cycles, and what feeds what."""

from collections.abc import Iterable

import networkx as nx

from cteflow_nb.graph.document import Document


def _graph(document: Document) -> "nx.DiGraph[str]":
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(document.nodes)
    graph.add_edges_from((source, node.id) for node in document.nodes.values() for source in node.sources)
    return graph


def in_order(document: Document) -> list[str]:
    """Sources first, each step after its inputs, Output nodes last; ties, and a cycle's nodes, as they are listed."""
    rank = {node.id: (bool(node.sources), node.is_output, at) for at, node in enumerate(document.nodes.values())}
    knots = nx.condensation(_graph(document))
    members = {knot: sorted(data["members"], key=rank.__getitem__) for knot, data in knots.nodes(data=True)}
    ordered = nx.lexicographical_topological_sort(knots, key=lambda knot: rank[members[knot][0]])
    return [node_id for knot in ordered for node_id in members[knot]]


def cycles(document: Document) -> list[list[str]]:
    """Each set of nodes that feed one another."""
    graph = _graph(document)
    found = []
    for members in nx.strongly_connected_components(graph):
        first = min(members)
        if len(members) > 1 or graph.has_edge(first, first):
            found.append(list(nx.dfs_preorder_nodes(graph.subgraph(members), first)))
    return found


def upstream(document: Document, node_ids: Iterable[str]) -> set[str]:
    """These nodes, and all that feed them."""
    found, waiting = set(), list(node_ids)
    while waiting:
        if (node_id := waiting.pop()) not in found:
            found.add(node_id)
            waiting += document.nodes[node_id].sources
    return found
