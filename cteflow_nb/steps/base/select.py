"""A SELECT, laid out as a person would write it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from cteflow_nb.sql.columns import Column, Columns
from cteflow_nb.sql.lexer import indent
from cteflow_nb.sql.names import quote

_ONE_LINE = 72


class Item(NamedTuple):
    """One entry of a select list, and the columns that it gives where they are known."""

    sql: str
    columns: Columns | None

    @classmethod
    def of(cls, column: Column, *, table: str | None = None, alias: str | None = None) -> "Item":
        sql = quote(table, column.name)
        if alias in (None, column.name):
            return cls(sql, (column,))
        return cls(f"{sql} AS {quote(alias)}", (replace(column, name=alias or ""),))

    @classmethod
    def computed(cls, sql: str, alias: str) -> "Item":
        return cls(f"{sql} AS {quote(alias)}", (Column(alias),))

    @classmethod
    def named(cls, sql: str, name: str) -> "Item":
        """Like `computed`, with no alias if the SQL is just that name."""
        return cls(sql, (Column(name),)) if sql == quote(name) else cls.computed(sql, name)


class Select(NamedTuple):
    """A node's query. `columns` is what the node expects; a database, where there is one, has the last word."""

    sql: str
    columns: Columns | None


def select(
    items: Sequence[Item], source: str, *, where: Iterable[str] = (), rest: Iterable[str] = (), distinct: str = ""
) -> Select:
    head = f"SELECT {distinct}".rstrip()
    listed = ", ".join(item.sql for item in items)
    if len(listed) <= _ONE_LINE and "\n" not in listed:
        lines = [f"{head} {listed}"]
    else:
        lines = [head, indent(",\n".join(item.sql for item in items))]
    lines.append(f"FROM {source}")
    lines += [f"{'  AND' if at else 'WHERE'} {condition}" for at, condition in enumerate(filter(None, where))]
    known = all(item.columns is not None for item in items)
    columns = tuple(column for item in items for column in item.columns or ()) if known else None
    return Select("\n".join([*lines, *filter(None, rest)]), columns)


def staged(stages: Mapping[str, str], last: Select) -> Select:
    """A query with CTEs of its own."""
    ctes = ",\n".join(f"{name} AS (\n{indent(sql)}\n)" for name, sql in stages.items())
    return Select(f"WITH {ctes}\n{last.sql}", last.columns)
