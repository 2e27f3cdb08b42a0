"""Edits that change a node's inputs, and rewrite their names in its SQL to match."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from cteflow_nb.compiler.naming import cte_names, names_of
from cteflow_nb.compiler.renaming import may_read, mentions, renamed, short_name
from cteflow_nb.errors import FlowError
from cteflow_nb.graph import containers, edits, order, sequencing
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.sql.names import quote


def connect(document: Document, source: str, target: str) -> Document:
    """Add an edge. It takes the place of an input that was taken away, or of a node's only input."""
    document.node(source)
    node = document.node(target)
    takes = node.step.inputs if node.step else None
    if source == target:
        raise FlowError(f"{node} cannot be its own input.")
    if source in node.sources:
        return document
    if takes == 0:
        raise FlowError(f"{node} reads a table, and takes no input.")
    if takes == 1 and len(node.sources) == 1:
        return connect(edits.disconnect(document, node.sources[0], target), source, target)
    if takes is not None and len(node.sources) >= takes:
        raise FlowError(f"{node} has its {takes} inputs. Disconnect one first.")
    ctes = cte_names(document.nodes)
    if not node.vacancies:
        starter = node.step.starter(quote(short_name(source, node.sources, ctes))) if node.step else {}
        return edits.update(document, target, sources=(*node.sources, source), params=node.params or starter)
    vacancy = next((vacancy for vacancy in node.vacancies if vacancy.id == source), node.vacancies[0])
    others = tuple(other for other in node.vacancies if other != vacancy)
    at = vacancy.at - sum(other.at < vacancy.at for other in others)
    is_missed = vacancy.id != source and (takes is not None or may_read(node, vacancy.id))
    node = renamed(node, {vacancy.id: source}, ctes, unless_read=True) if is_missed else node
    node = replace(node, sources=(*node.sources[:at], source, *node.sources[at:]), vacancies=others)
    document = edits.put(document, node)
    return _succeed(document, target, vacancy.id, source, ctes) if is_missed else document


def _succeed(document: Document, target: str, old: str, new: str, ctes: Mapping[str, str]) -> Document:
    """Rename the reads of `old` that went past `target`: the name would now stand for a table, or for nothing."""
    still_fed = order.downstream(document, [old]) if old in document.nodes else set()
    for node_id in order.downstream(document, [target]) - still_fed - {target, new}:
        node = document.nodes[node_id]
        if may_read(node, old) and all(vacancy.id != old for vacancy in node.vacancies):
            document = edits.put(document, renamed(node, {old: new}, ctes))
    return document


def insert(document: Document, node_id: str, source: str, target: str) -> Document:
    """Put a node on an edge. It joins the container that holds both ends."""
    reader = document.node(target)
    if source not in reader.sources:
        raise FlowError(f"{source} is not an input of {reader}.")
    if node_id in (source, target, *reader.sources):
        raise FlowError(f"{document.node(node_id)} is already connected there.")
    if _is_other_side(reader, node_id):
        raise FlowError(f"{reader} still names {node_id} as its other side. Connect that side first.")
    document = connect(document, source, node_id)
    document = edits.put(document, _swapped(document.nodes[target], source, node_id, cte_names(document.nodes)))
    home = document.homes.get(source)
    return containers.assign(document, [node_id], home.id) if home and target in home.members else document


def interpose(document: Document, node_id: str, source: str) -> Document:
    """Put a node after another, and before all that read that one."""
    following, ctes = order.downstream(document, [source]) - {source}, cte_names(document.nodes)
    for reader in map(document.node, following):
        if source in reader.sources:
            document = edits.put(document, _swapped(reader, source, node_id, ctes))
        elif may_read(reader, source):
            document = edits.put(document, renamed(reader, {source: node_id}, ctes))
    document = connect(document, source, node_id)
    if home := document.homes.get(source):
        document = containers.assign(document, [node_id], home.id)
    return edits.choose_result(document, node_id) if document.result_id == source else document


def remove_healing(document: Document, node_ids: Iterable[str]) -> Document:
    """Remove nodes. Whatever read one that had a single input reads that input, unless it would then be both sides."""
    gone, ctes = {document.node(node_id).id for node_id in node_ids}, cte_names(document.nodes)
    mentioning = defaultdict(set)
    for node in document.nodes.values():
        for name in () if node.id in gone else mentions(node):
            mentioning[name].add(node.id)
    for node_id in filter(gone.__contains__, order.in_order(document)):  # so that no heir is removed after it inherits
        before = document
        if len(sources := document.nodes[node_id].sources) == 1 and sources[0] not in gone:
            naming = {other for name in names_of(node_id) for other in mentioning[name]}
            document = _bequeath(document, node_id, sources[0], naming, ctes)
        document = sequencing.keeping_order(before, edits.remove(document, node_id), node_id)
    return document


def _bequeath(document: Document, old: str, heir: str, naming: set[str], ctes: Mapping[str, str]) -> Document:
    readers = [node for node in document.nodes.values() if old in node.sources]
    distant = naming - {reader.id for reader in readers}
    for node_id in distant and distant & order.downstream(document, [old]):  # SQL may read past its own inputs
        document = edits.put(document, renamed(document.nodes[node_id], {old: heir}, ctes))
    for reader in readers:
        if reader.id != heir and not _is_other_side(reader, heir):
            document = edits.put(document, _swapped(reader, old, heir, ctes))
    return edits.choose_result(document, heir) if document.result_id == old else document


def _is_other_side(reader: Node, node_id: str) -> bool:
    """Giving the node one more side would leave the reader's SQL with one name for two."""
    sides = (*reader.sources, *(vacancy.id for vacancy in reader.vacancies))
    return reader.step is not None and reader.step.inputs is not None and node_id in sides


def _swapped(node: Node, old: str, new: str, ctes: Mapping[str, str]) -> Node:
    sources = tuple(dict.fromkeys(new if source == old else source for source in node.sources))
    extras = {source: extra for source, extra in node.edge_extra.items() if source != old}
    vacancies = tuple(vacancy for vacancy in node.vacancies if vacancy.id != new)
    return replace(renamed(node, {old: new}, ctes), sources=sources, edge_extra=extras, vacancies=vacancies)
