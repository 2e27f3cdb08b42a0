"""The node type that says exactly what a query says, where there is one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from cteflow_nb.compiler import naming, retype
from cteflow_nb.compiler.catalog import Schemas
from cteflow_nb.formats.sql_parts import closers, comment_text, dedented, start
from cteflow_nb.graph.document import Node
from cteflow_nb.sql.columns import Columns
from cteflow_nb.sql.lexer import Group, Item, Token, code, split, tokens, tree, word
from cteflow_nb.sql.names import MAX_NAME_BYTES, RESERVED, quote
from cteflow_nb.sql.scopes import AFTER_FROM, QUERY_STARTS, SET_OPERATIONS, Usage

_OTHER_CLAUSES = {*AFTER_FROM, *SET_OPERATIONS, "qualify", "using", "into"} - {"where"}
_SYSTEM_COLUMNS = {"ctid", "xmin", "xmax", "cmin", "cmax", "tableoid", "rowid"}
_JOINS = {(): "INNER", ("inner",): "INNER"} | {
    (side, *outer): side.upper() for side in ("left", "right", "full") for outer in ((), ("outer",))
}


class Typed(NamedTuple):
    node: Node
    needs_columns: bool = False
    """Only the columns that it gives on the database can show that it is the same."""
    needs_same_sql: bool = False
    """The type has rules of its own for order and letters, so it is the same only where it writes the very query."""


def typed(custom: Node, inputs: Sequence[Columns | None], schemas: Schemas) -> Typed | None:
    """A Custom SQL node as another type. Comments before its SELECT join the description; any other keeps it SQL."""
    sql = custom.params["custom_sql"]
    first = code(sql)[0].start
    comments = [token for token in tokens(sql) if token.kind == "comment"]
    if any(token.start > first for token in comments):
        return None
    if any(len(token.name.encode()) > MAX_NAME_BYTES or token.name != token.name.strip() for token in code(sql)):
        return None
    description = "\n".join(filter(None, (custom.description, *map(comment_text, comments))))
    node = replace(custom, description=description)
    if any(token.name in QUERY_STARTS for token in code(sql)[1:]):
        return _union(node, tree(sql), inputs)
    return _Select(node, sql, schemas).typed()


def _union(node: Node, items: list[Item], inputs: Sequence[Columns | None]) -> Typed | None:
    """Whole inputs, stacked. A Union goes by name and SQL by position, which is one thing where the columns are."""
    branches = split(items, "union")
    keeps = all(word(branch, 0) == "all" for branch in branches[1:])
    read = []
    for branch in [branches[0], *(branch[keeps:] for branch in branches[1:])]:
        words, table = [word(branch, at) for at in range(len(branch) - 1)], _path(branch[-1:])
        if not table or words not in (["select", "*", "from"], ["table"]):
            return None
        read.append(naming.named(table[0], node.sources))
    if len(read) < 2 or tuple(read) != node.sources or any(columns != inputs[0] for columns in inputs):
        return None
    return Typed(replace(node, type="union", params={} if keeps else {"duplicates": "drop"}), needs_columns=True)


class _Named(NamedTuple):
    """An item of FROM."""

    path: list[str]
    known_as: str


def _path(items: Sequence[Item]) -> list[str] | None:
    """The parts of `a.b.c`, of which the last may be a star."""
    found = [item for item in items if isinstance(item, Token)]
    if len(found) != len(items) or len(found) % 2 == 0 or any(dot.text != "." for dot in found[1::2]):
        return None
    if (found[0].kind == "word" and found[0].name in RESERVED) or any(token.name == "*" for token in found):
        return None
    path = [token.name or ("*" if token is found[-1] and token.text == "*" else "") for token in found[::2]]
    return path if all(path) else None


def _aliased(items: list[Item]) -> tuple[list[Item], str]:
    """Something, and the name after its AS."""
    if len(items) > 2 and word(items, len(items) - 2) == "as" and isinstance(items[-1], Token):
        return items[:-2], items[-1].name
    return items, ""


def _named(items: list[Item]) -> _Named | None:
    table, alias = _aliased(items)
    if not alias and len(items) > 1 and not _path(items) and (last := _path(items[-1:])):
        table, alias = items[:-1], last[0]
    path = _path(table)
    return _Named(path, alias or path[-1]) if path and len(path) <= 2 and "*" not in (path[-1], alias) else None


class _Select:
    """`SELECT … FROM … [WHERE … | GROUP BY …]` with no subquery."""

    def __init__(self, node: Node, sql: str, schemas: Schemas) -> None:
        self.node, self.sql, self.schemas = node, sql, schemas
        self.closers = closers(sql)
        self.names: dict[str, str] = {}
        """For each FROM item, by the name that the query knows it by, the name that the node's SQL will."""

    def typed(self) -> Typed | None:
        items = tree(self.sql)
        words = [word(items, at) for at in range(len(items))]
        if words[0] != "select" or words.count("from") != 1 or words[1] == "all":
            return None
        at = words.index("from")
        if len(self.node.sources) == 1 and (found := self._summarising(items[1:at])):
            return found
        if words[1] == "distinct":
            return None
        end = words.index("where") if "where" in words else len(items)
        if _OTHER_CLAUSES & {*words[1:]} or end <= at or end == len(items) - 1:
            return None
        columns, source, where = split(items[1:at], ","), items[at + 1 : end], items[end + 1 :]
        if "join" in words[at:end]:
            return None if where else self._join(columns, source)
        if not (named := _named(source)) or not self._knows(named):
            return None
        if not self.node.sources:
            return self._table(columns, named, where)
        if _path(columns[0]) not in (["*"], [named.known_as, "*"]):
            return None if where else self._select(columns, named)
        if len(columns) > 1:
            return None if where else self._arithmetic(columns[1:])
        return self._as("filter", dynamic_conditions=list(self._conditions(where))) if where else None

    def _as(self, type_name: str, *, needs_columns: bool = False, **params: Any) -> Typed:
        params = {name: value for name, value in params.items() if value}
        return Typed(replace(self.node, type=type_name, params=params), needs_columns)

    def _knows(self, *read: _Named) -> bool:
        """Take note of the FROM items. False if the name of one also stands alone, where it may mean the whole row."""
        self.names = {named.known_as: named.path[-1] for named in read}
        found = code(self.sql)
        alone = [
            token.name
            for token, after in zip(found, [*found[1:], found[0]], strict=True)
            if token.name in self.names and after.text != "."
        ]
        declared = [name for named in read for name in dict.fromkeys((named.path[-1], named.known_as))]
        return len(self.names) == len(read) and sorted(alone) == sorted(filter(self.names.__contains__, declared))

    def _text(self, items: list[Item]) -> str:
        """Some of the query as typed, but for the aliases of its FROM items."""
        while len(items) == 1 and isinstance(items[0], Group) and items[0].opener.text == "(":
            if len(split(items[0].items, ",")) > 1 or not items[0].items:
                break
            items = items[0].items
        last = items[-1]
        end = self.closers[last.opener.start] + 1 if isinstance(last, Group) else last.start + len(last.text)
        edits = {
            token: quote(self.names[token.name])
            for token, _ in Usage(items, is_query=False).qualifiers
            if self.names.get(token.name, token.name) != token.name
        }
        within = (token for token in tokens(self.sql) if start(items[0]) <= token.start < end)
        return dedented("".join(edits.get(token, token.text) for token in within))

    def _conditions(self, where: list[Item]) -> Iterator[str]:
        parts = split(where, "and")
        is_tangled = {"or", "between", "case"} & {word(where, at) for at in range(len(where))} or not all(parts)
        return map(self._text, [where] if is_tangled else parts)

    def _table(self, columns: list[list[Item]], table: _Named, where: list[Item]) -> Typed | None:
        paths = [_path(column) or [] for column in columns]
        if not all(path and path[:-1] in ([], [table.known_as]) for path in paths):
            return None
        names = [path[-1] for path in paths]
        if len(set(names)) < len(names) or _SYSTEM_COLUMNS & {*names} or ("*" in names and len(names) > 1):
            return None
        node = retype.reading(self.schemas, table.path[0] if len(table.path) > 1 else "", table.path[-1])
        if where and node.type != "telematics":
            return None
        condition = self._text(where) if where else None
        return self._as(node.type, **node.params, columns=None if names == ["*"] else names, filter_condition=condition)

    def _select(self, columns: list[list[Item]], source: _Named) -> Typed | None:
        picks = [(_path(sql) or [], alias) for sql, alias in map(_aliased, columns)]
        if not all(path and path[:-1] in ([], [source.known_as]) and path[-1] != "*" for path, _ in picks):
            return None
        names = {path[-1]: alias or path[-1] for path, alias in picks}
        if len({alias.lower() for alias in names.values()}) < len(picks):
            return None
        renames = [{"column": name, "alias": alias} for name, alias in names.items() if alias != name]
        return self._as("select", columns=list(names), renames=renames)

    def _summarising(self, selected: list[Item]) -> Typed | None:
        """A guess from the select list alone, which the SQL that it gives must bear out."""
        if [word(selected, at) for at in range(len(selected))] == ["distinct", "*"]:
            return self._as("deduplicate")._replace(needs_same_sql=True)
        groups, rows = [], []
        for sql, alias in map(_aliased, split(selected, ",")):
            match sql:
                case [Token(name=name)] if name:
                    groups.append(name)
                case [Token(name=method), Group(items=[*distinct, Token(name=name)])] if alias:
                    method += "_distinct" if distinct else ""
                    rows.append({**({"column": name} if name else {}), "method": method, "alias": alias})
                case _:
                    return None
        guess = self._as("aggregate", group_by=groups, aggregations=rows, needs_columns=True)
        return guess._replace(needs_same_sql=True) if rows else None

    def _arithmetic(self, columns: list[list[Item]]) -> Typed | None:
        named = [_aliased(column) for column in columns]
        if not all(alias and word(sql, len(sql) - 1) != "*" for sql, alias in named):
            return None
        rows = [{"expression": self._text(sql), "expression_alias": alias} for sql, alias in named]
        return self._as("arithmetic", expressions=rows, needs_columns=True)  # an alias that exists would be replaced

    def _join(self, columns: list[list[Item]], source: list[Item]) -> Typed | None:
        words = [word(source, at) for at in range(len(source))]
        if words.count("join") != 1 or words.count("on") != 1 or "," in words or words[-1] == "on":
            return None
        at, on = words.index("join"), words.index("on")
        kind = max((kind for kind in _JOINS if tuple(words[at - len(kind) : at]) == kind), key=len)
        left, right = _named(source[: at - len(kind)]), _named(source[at + 1 : on])
        if not left or not right or len(left.path + right.path) > 2 or not self._knows(left, right):
            return None
        sides = tuple(naming.named(side.path[0], self.node.sources) for side in (left, right))
        if sides != self.node.sources:
            return None
        picks, needs_columns = [], False
        for column in columns:
            sql, alias = _aliased(column)
            path = _path(sql)
            if not path or path[:-1] not in ([], [left.known_as], [right.known_as]) or (alias and path[-1] == "*"):
                return None
            needs_columns |= len(path) == 1 and path != ["*"]
            name = "*" if path[-1] == "*" else quote(path[-1])
            pick = ".".join([*(quote(self.names[side]) for side in path[:-1]), name])
            picks.append(f"{pick} AS {quote(alias)}" if alias else pick)
        return self._as(
            "sql",
            join_type=_JOINS[kind],
            join_condition=self._text(source[on + 1 :]),
            select_columns=None if picks == ["*"] else picks,
            needs_columns=needs_columns,
        )
