"""Where a piece of SQL names a table, and what each `table.column` can see, by PostgreSQL's scope rules.

Only the skeleton of a query is read (WITH, set operations, FROM items and brackets), so this works on any SQL that
PostgreSQL accepts, whatever its functions, operators and types.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.lexer import Group, Item, Token, split, word
from cteflow_nb.sql.names import RESERVED

QUERY_STARTS = frozenset({"select", "with", "values", "table"})
WRITES = frozenset({"insert", "update", "delete", "merge"})
AFTER_FROM = frozenset({"where", "group", "having", "window", "order", "limit", "offset", "fetch", "for", "select"})
SET_OPERATIONS = ("union", "intersect", "except")

Ctes = Mapping[str, Token]


@dataclass(eq=False)
class Source:
    """An item of a FROM clause, known in its query as `name`. `table` is set where it is an unqualified table name."""

    name: str
    table: Token | None = None
    aliased: bool = False
    takes_alias: bool = True
    ctes: Ctes = field(default_factory=dict)
    path: tuple[Token, ...] = ()
    """The parts of a table's name, qualified or not."""

    @property
    def own_cte(self) -> Token | None:
        """The CTE of the same SQL that this item reads."""
        return self.ctes.get(self.table.name) if self.table else None


Scopes = tuple[list[Source], ...]  # innermost first


class Usage:
    """The FROM items of some SQL, and its qualifiers, each with the items that it can see."""

    def __init__(self, items: list[Item], *, is_query: bool) -> None:
        self.sources: list[Source] = []
        self.qualifiers: list[tuple[Token, Scopes]] = []
        (self._query if is_query else self._brackets)(items, {}, ())

    def _brackets(self, items: list[Item], ctes: Ctes, scopes: Scopes) -> None:
        (self._query if _is_query(items) else self._expression)(items, ctes, scopes)

    def _expression(self, items: list[Item], ctes: Ctes, scopes: Scopes) -> None:
        for at, item in enumerate(items):
            if isinstance(item, Group):
                self._brackets(item.items, ctes, scopes)
            elif item.name and _is_qualifier(items, at):
                self.qualifiers.append((item, scopes))

    def _query(self, items: list[Item], ctes: Ctes, scopes: Scopes) -> None:
        if word(items, 0) == "with":
            items, ctes = self._with(items, ctes, scopes)
        if word(items, 0) in WRITES:
            raise FlowError(f"a flow only reads, and this SQL holds {word(items, 0).upper()}. Write one SELECT.")
        for branch in split(items, *SET_OPERATIONS):
            self._branch(branch[1:] if word(branch, 0) in ("all", "distinct") else branch, ctes, scopes)

    def _with(self, items: list[Item], ctes: Ctes, scopes: Scopes) -> tuple[list[Item], Ctes]:
        recursive = word(items, 1) == "recursive"
        definitions, rest = _definitions(items, 2 if recursive else 1)
        visible = dict(ctes)
        if recursive:
            visible.update((name.name, name) for name, _ in definitions)
        for name, body in definitions:
            self._query(body.items, visible, scopes)
            visible = {**visible, name.name: name}
        return rest, visible

    def _branch(self, items: list[Item], ctes: Ctes, outer: Scopes) -> None:
        scopes: Scopes = ([], *outer)
        if items and isinstance(items[0], Group):
            self._query(items[0].items, ctes, outer)
            items = items[1:]
        start = next((at for at in range(len(items)) if _starts_from(items, at)), len(items))
        if any(_clause(items, at) == "into" for at in range(start)):
            raise FlowError("a flow only reads, and SELECT INTO makes a table. Leave INTO out.")
        end = next((at for at in range(start, len(items)) if _clause(items, at) in AFTER_FROM), len(items))
        self._from(items[start + 1 : end], ctes, scopes, takes_alias=word(items, start) != "table")
        self._expression(items[:start], ctes, scopes)
        self._expression(items[end:], ctes, scopes)
        if "for" in (_clause(items, at) for at in range(end, len(items))):
            raise FlowError("a flow only reads, and FOR UPDATE or FOR SHARE locks rows. Leave it out.")

    def _from(self, items: list[Item], ctes: Ctes, scopes: Scopes, *, takes_alias: bool = True) -> None:
        for part in split(items, ",", "join"):
            lateral = word(part, 0) == "lateral"
            part = part[1:] if word(part, 0) in ("lateral", "only") else part
            if not part:
                continue
            if isinstance(part[0], Group):
                source, end = Source(""), 1
                if not _is_query(part[0].items):
                    self._from(part[0].items, ctes, scopes)
                else:
                    self._query(part[0].items, ctes, scopes if lateral else scopes[1:])
            else:
                source, end = self._named(part, ctes, scopes)
            end += {"*": 1, "with": 2}.get(word(part, end), 0)  # `parent *`, WITH ORDINALITY
            explicit = word(part, end) == "as"
            alias = part[end + explicit] if end + explicit < len(part) else None
            if isinstance(alias, Token) and alias.name and (explicit or _may_be_alias(part, end)):
                source.name, source.aliased = alias.name, True
                end += explicit + 1
            source.takes_alias = takes_alias
            scopes[0].append(source)
            self.sources.append(source)
            self._expression(part[end:], ctes, scopes)

    def _named(self, part: list[Item], ctes: Ctes, scopes: Scopes) -> tuple[Source, int]:
        """A table or a function call, and where it ends."""
        end = 2 if (word(part, 0), word(part, 1)) == ("rows", "from") else 1
        while word(part, end) == "." and end + 1 < len(part):
            end += 2
        last = part[end - 1]
        name = last.name if isinstance(last, Token) else ""
        if end < len(part) and isinstance(arguments := part[end], Group):
            self._expression([arguments], ctes, scopes)
            return Source(name), end + 1
        path = tuple(item for item in part[:end:2] if isinstance(item, Token))
        return Source(name, last if end == 1 and isinstance(last, Token) else None, ctes=ctes, path=path), end


def _may_be_alias(part: list[Item], at: int) -> bool:
    """DuckDB's QUALIFY is a name in PostgreSQL, where no other name can follow it."""
    following = part[at + 1] if word(part, at) == "qualify" and at + 1 < len(part) else None
    is_clause = isinstance(following, Token) and following.name not in RESERVED
    return not is_clause and word(part, at) not in RESERVED


def _is_query(items: list[Item]) -> bool:
    if items and isinstance(items[0], Group):  # (SELECT …) UNION …, and not (SELECT …) + 1 or (SELECT …) x JOIN …
        return _is_query(items[0].items) and (len(items) == 1 or word(items, 1) in {*SET_OPERATIONS, *AFTER_FROM})
    if word(items, 0) == "values":  # also the name of a column
        return len(items) > 1 and isinstance(items[1], Group) and items[1].opener.text == "("
    return word(items, 0) in QUERY_STARTS


def _is_qualifier(items: list[Item], at: int) -> bool:
    """The `t` of `t.c`, and not a part of `s.t.c`, `s.f()`, `x::s.type` or `CAST(x AS s.type)`."""
    if word(items, at + 1) != "." or word(items, at + 3) == ".":
        return False
    after = items[at + 3] if at + 3 < len(items) else None
    if isinstance(after, Group) and after.opener.text == "(":
        return False
    before = word(items, at - 1)
    return before not in (".", "as", "collate") and (before, word(items, at - 2)) != (":", ":")


def _clause(items: list[Item], at: int) -> str:
    """The keyword at a place, unless it is an alias or a part of WITHIN GROUP or COLLATION FOR."""
    return "" if word(items, at - 1) in ("as", "within", "collation") else word(items, at)


def _starts_from(items: list[Item], at: int) -> bool:
    if _clause(items, at) == "from":
        return not (word(items, at - 1) == "distinct" and word(items, at - 2) in ("is", "not"))
    return at == 0 and word(items, at) == "table"


def _definitions(items: list[Item], at: int) -> tuple[list[tuple[Token, Group]], list[Item]]:
    """The CTEs of a WITH clause whose first name is at `at`, and the query after them."""
    found = []
    while at < len(items) and isinstance(name := items[at], Token):
        at += 1
        while at < len(items) and not (isinstance(items[at], Group) and word(items, at - 1) in ("as", "materialized")):
            at += 1
        if at == len(items) or not isinstance(body := items[at], Group):
            break
        found.append((name, body))
        at += 1
        for clause, last_word in (("search", "set"), ("cycle", "using")):
            if word(items, at) == clause:
                at = next((end for end in range(at, len(items)) if word(items, end) == last_word), len(items)) + 2
        if word(items, at) != ",":
            break
        at += 1
    return found, items[at:]
