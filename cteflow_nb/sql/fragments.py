"""Checks that users' SQL is what its field asks for, and cannot reach out of its place in the query."""

import textwrap

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.dialects import Dialect
from cteflow_nb.sql.lexer import Group, Item, Token, code, indent, split, tokens, tree, word
from cteflow_nb.sql.scopes import AFTER_FROM, QUERY_STARTS, SET_OPERATIONS


def statement(sql: str, dialect: Dialect) -> str:
    """One query, without its closing semicolon."""
    sql = _trimmed(sql, "one SELECT")
    items = tree(sql)
    while items and isinstance(items[0], Group):
        items = items[0].items
    if word(items, 0) not in dialect.query_starts:
        start = f', not with "{items[0].text}"' if items and isinstance(items[0], Token) else ""
        raise FlowError(f"a flow only reads, so this must be one query that starts with SELECT or WITH{start}.")
    return sql


def expression(sql: str) -> str:
    sql = _trimmed(sql, "one expression")
    items = tree(sql)
    if word(items, 0) in ("where", "on", "and", "or") and len(items) > 1:
        raise FlowError(f"write the condition alone, without {word(items, 0).upper()} before it.")
    if word(items, 0) not in QUERY_STARTS:
        _refuse_clauses(items)
    return sql


def select_item(sql: str) -> str:
    """One expression with an optional alias. It stands in no brackets, so it may hold no clause."""
    sql = _trimmed(sql, "one column")
    items = tree(sql)
    if word(items, 0) in ("distinct", "all", "select", "with"):
        raise FlowError(f"this must be one column or expression. Use a Custom SQL node for {word(items, 0).upper()}.")
    _refuse_clauses(items)
    return closed(sql)


def _refuse_clauses(items: list[Item]) -> None:
    if len(split(items, ",")) > 1:
        raise FlowError("this must be one expression, and a comma makes it several. Put each on a row of its own.")
    for at in range(len(items)):
        found = word(items, at)
        is_clause = found in {"from", "into", *AFTER_FROM, *SET_OPERATIONS}
        if is_clause and word(items, at - 1) not in ("as", "distinct", "within", "collation"):
            raise FlowError(f"this must be one expression. Use a Custom SQL node for {found.upper()}.")


def _trimmed(sql: str, wanted: str) -> str:
    found = code(sql)
    while found and found[-1].text == ";":
        at = found.pop().start
        sql = sql[:at] + sql[at + 1 :]
    if not found:
        raise FlowError(f"there is no SQL here. Write {wanted}.")
    if any(token.text == ";" for token in found):
        raise FlowError(f'a ";" starts a second statement. Write {wanted}.')
    if not any("\n" in token.text for token in tokens(sql) if token.kind in ("string", "quoted")):
        sql = textwrap.dedent(sql)
    return sql.strip(" \t\r\n")


def closed(sql: str) -> str:
    """The SQL, safe to follow with more on the same line."""
    return sql + "\n" if tokens(sql)[-1].text.startswith("--") else sql


def bracketed(sql: str) -> str:
    if "\n" not in closed(sql):
        return f"({sql})"
    return f"(\n{indent(sql)}\n)"


def split_list(text: str) -> list[str]:
    """The parts of `a, f(b, c)`."""
    try:
        commas = [item.start for item in tree(text) if isinstance(item, Token) and item.text == ","]
    except FlowError:
        return [text]
    starts, ends = [0, *(at + 1 for at in commas)], [*commas, len(text)]
    return [text[start:end].strip() for start, end in zip(starts, ends, strict=True)]
