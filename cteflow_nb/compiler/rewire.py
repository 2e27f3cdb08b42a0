"""Edits that change a node's inputs, and rewrite their names in its SQL to match."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from cteflow_nb.compiler.naming import cte_names, is_prefixed, named, sanitised
from cteflow_nb.errors import FlowError
from cteflow_nb.graph import edits
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import quote
from cteflow_nb.sql.splice import rename_tables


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
    if not node.vacancies:
        starter = node.step.starter(quote(short_name(source, node.sources, document))) if node.step else {}
        return edits.update(document, target, sources=(*node.sources, source), params=node.params or starter)
    vacancy = next((vacancy for vacancy in node.vacancies if vacancy.id == source), node.vacancies[0])
    others = tuple(other for other in node.vacancies if other != vacancy)
    at = vacancy.at - sum(other.at < vacancy.at for other in others)
    node = node if vacancy.id == source else _renamed(document, node, vacancy.id, source)
    return edits.put(
        document, replace(node, sources=(*node.sources[:at], source, *node.sources[at:]), vacancies=others)
    )


def short_name(node_id: str, beside: Collection[str], document: Document) -> str:
    """The node's bare id where SQL can use that beside these other inputs, and else its CTE's name."""
    bare = sanitised(node_id)
    usable = quote(bare) == bare and not any(named(bare, [other]) for other in beside)
    return bare if usable else cte_names(document.nodes)[node_id]


def _renamed(document: Document, node: Node, old: str, new: str) -> Node:
    if node.step is None:
        return node
    inputs = {*node.sources, old}
    cte, bare = cte_names(document.nodes)[new], short_name(new, node.sources, document)

    def rewrite(sql: str, is_query: bool) -> str:
        with suppress(FlowError):  # SQL that cannot be read is reported by validation
            # A query that already reads the new input was rewritten by hand, and may mean the old name as it stands.
            if not (is_query and _reads(sql, new, {*inputs, new})):
                name = cte if any(is_prefixed(token.name, old) for token in code(sql)) else bare
                return rename_tables(
                    sql,
                    lambda typed: name if named(typed, inputs) == old else None,
                    is_query=is_query,
                    around=() if is_query else (name,),
                )
        return sql

    fields = node.step.fields
    params = {
        name: fields[name].rewritten(value, rewrite) if name in fields else value for name, value in node.params.items()
    }
    return replace(node, params=params)


def _reads(sql: str, node_id: str, among: Collection[str]) -> bool:
    read: list[str] = []
    rename_tables(sql, read.append, is_query=True)
    return any(named(name, among) == node_id for name in read)
