"""Give a node another id, everywhere, and change no row."""

from collections.abc import Callable
from dataclasses import replace

from cteflow_nb.compiler import naming
from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.catalog import Catalog
from cteflow_nb.compiler.reading import difference, node_named, refusal
from cteflow_nb.compiler.renaming import may_read, renamed, tables_read
from cteflow_nb.errors import FlowError
from cteflow_nb.graph import edits, order
from cteflow_nb.graph.document import Document, Node, Vacancy
from cteflow_nb.graph.handling import End, Ordering


def rename_node(
    document: Document, catalog: Catalog | None, old: str, new: str, check_cancelled: Callable[[], None]
) -> Document:
    if document.node(old).id == new:
        return document
    _check_free(document, old, new)
    result = _with_id(document, old, new)
    pairs = zip(document.nodes.values(), result.nodes.values(), strict=True)
    touched = {was.id: now.id for was, now in pairs if may_read(was, old) or may_read(was, new)}
    for was, now in touched.items():
        _check_reads(document, result, was, now, {old: new})
    before = Analysis(document, catalog, touched, check_cancelled)
    after = Analysis(result, catalog, touched.values(), check_cancelled)
    for was, now in touched.items():
        if reason := difference(before.nodes[was], after.nodes[now]):
            raise refusal(document.nodes[was], f'{old} cannot become "{new}" here: {reason}.')
    return result


def _check_free(document: Document, old: str, new: str) -> None:
    if not new.strip() or "\0" in new:
        raise FlowError("an id cannot be empty, or hold a NUL character.")
    for other in sorted(edits.taken_ids(document) - {old}):
        if other == new and other in document.nodes:
            raise FlowError(f'there is a node "{new}" already. Choose another id.')
        if not naming.names_of(new).isdisjoint(naming.names_of(other)):
            whose = "the node" if other in document.nodes else "the removed input"
            raise FlowError(f'SQL could not tell "{new}" from {whose} {other}. Choose another id.')


def _with_id(document: Document, old: str, new: str) -> Document:
    def swap(node_id: str) -> str:
        return new if node_id == old else node_id

    ctes = naming.cte_names(map(swap, edits.taken_ids(document)))
    following = order.downstream(document, [old]) - {old}
    waiting = [node.id for node in document.nodes.values() if old in (vacancy.id for vacancy in node.vacancies)]
    following |= order.downstream(document, waiting)

    def moved_end(end: End) -> End:
        return End("node", swap(end.id)) if end.kind == "node" else end

    def moved(node: Node) -> Node:
        if node.handling.go_to == old:
            node = replace(node, handling=replace(node.handling, go_to=new))
        if node.id not in following:
            return replace(node, id=new) if node.id == old else node
        return replace(
            renamed(node, {old: new}, ctes),
            id=swap(node.id),
            sources=tuple(map(swap, node.sources)),
            edge_extra={swap(source): extra for source, extra in node.edge_extra.items()},
            vacancies=tuple(Vacancy(at, swap(lost)) for at, lost in node.vacancies),
        )

    return replace(
        document,
        nodes={swap(node.id): moved(node) for node in document.nodes.values()},
        result_id=document.result_id and swap(document.result_id),
        containers={k: replace(c, members=tuple(map(swap, c.members))) for k, c in document.containers.items()},
        orderings=tuple(Ordering(moved_end(first), moved_end(then)) for first, then in document.orderings),
    )


def _check_reads(before: Document, after: Document, was: str, now: str, swaps: dict[str, str]) -> None:
    """Each FROM item must be the table or the node that it was. This holds for disabled and unfinished nodes too."""

    def meant(document: Document, node_id: str) -> list[tuple[str, str | None]]:
        node = document.nodes[node_id]
        lost = [vacancy.id for vacancy in node.vacancies]
        return [(name, node_named(document, node, name) or naming.named(name, lost)) for name in tables_read(node)]

    ((old, new),) = swaps.items()
    for (name, one), (other_name, other) in zip(meant(before, was), meant(after, now), strict=True):
        if one is None and other is not None:
            advice = "Choose another id, or write the table with its schema."
            raise refusal(
                before.nodes[was], f'its SQL reads a table "{name}", which the id "{new}" would hide. {advice}'
            )
        if swaps.get(one or "", one) != other or (one is None and name != other_name):
            raise refusal(before.nodes[was], f'{old} cannot become "{new}" in its SQL: "{name}" would read other rows.')
