"""Rewrite the names by which a node's SQL reads other nodes."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from cteflow_nb.compiler.naming import is_prefixed, named, names_of, sanitised
from cteflow_nb.errors import FlowError
from cteflow_nb.graph.document import Node
from cteflow_nb.sql.lexer import code, tree
from cteflow_nb.sql.names import quote
from cteflow_nb.sql.scopes import Usage
from cteflow_nb.sql.splice import rename_tables


def short_name(node_id: str, beside: Collection[str], ctes: Mapping[str, str]) -> str:
    """The node's bare id where SQL can use that beside these other inputs, and else its CTE's name."""
    bare = sanitised(node_id)
    return bare if quote(bare) == bare and _is_only(node_id, beside) else ctes[node_id]


def _is_only(node_id: str, beside: Collection[str]) -> bool:
    """None of the others answers to the node's bare id."""
    return not any(named(sanitised(node_id), [other]) for other in beside if other != node_id)


def mentions(node: Node) -> set[str]:
    """Every name in the node's SQL, in lower case, whatever it stands for."""
    found: set[str] = set()

    def collect(sql: str, _: bool) -> str:
        found.update(token.name.lower() for token in code(sql))
        return sql

    _rewritten(node, collect)
    return found


def tables_read(node: Node) -> list[str]:
    """The unqualified name of each table that the node's SQL reads, in order. Its own CTEs are left out."""
    found: list[str] = []

    def collect(sql: str, is_query: bool) -> str:
        sources = Usage(tree(sql), is_query=is_query).sources
        found.extend(source.table.name for source in sources if source.table and not source.own_cte)
        return sql

    _rewritten(node, collect)
    return found


def may_read(node: Node, other: str) -> bool:
    return not names_of(other).isdisjoint(mentions(node))


def renamed(node: Node, swaps: Mapping[str, str], ctes: Mapping[str, str], *, unless_read: bool = False) -> Node:
    """The node with its SQL reading each new id in place of the old, all at once. Its `sources` are left as they are.

    With `unless_read`, a query that already reads a new one is left alone: it was rewritten by hand, and may mean
    the old name as it stands.
    """
    before = {*node.sources, *swaps}
    after = {swaps.get(node_id, node_id) for node_id in before}

    def meant(typed: str) -> str:
        return named(typed, node.sources) or named(typed, swaps) or ""

    def rewrite(sql: str, is_query: bool) -> str:
        if unless_read and is_query and _reads(sql, {*before, *after}) & {*swaps.values()}:
            return sql
        names = {
            old: ctes[new] if any(is_prefixed(token.name, old) for token in code(sql)) else short_name(new, after, ctes)
            for old, new in swaps.items()
        }
        # Where a subquery reads the new node too, it takes the short name, so that the row around it has its own.
        if not is_query and (inner := _reads(sql, {*before, *after}, is_query=False) & (after - before)):
            short = {new: sanitised(new) for new in swaps.values() if new in inner and _is_only(new, after)}
            sql = rename_tables(sql, lambda typed: short.get(named(typed, short) or ""), is_query=False)
            names |= {old: ctes[new] for old, new in swaps.items() if new in inner}
        around = () if is_query else tuple(names.values())
        return rename_tables(sql, lambda typed: names.get(meant(typed)), is_query=is_query, around=around)

    return _rewritten(node, rewrite) if swaps else node


def _rewritten(node: Node, rewrite: Callable[[str, bool], str]) -> Node:
    def attempt(sql: str, is_query: bool) -> str:
        with suppress(FlowError):  # SQL that cannot be read is reported by validation
            return rewrite(sql, is_query)
        return sql

    fields = node.step.fields if node.step else {}
    params = {
        key: fields[key].rewritten(value, attempt) if key in fields else value for key, value in node.params.items()
    }
    return node if params == node.params else replace(node, params=params)


def _reads(sql: str, among: Collection[str], *, is_query: bool = True) -> set[str | None]:
    tables = (source.table for source in Usage(tree(sql), is_query=is_query).sources if not source.own_cte)
    return {named(table.name, among) for table in tables if table}
