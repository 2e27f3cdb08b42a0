"""A query cut into its CTEs and its main SELECT, each as typed and with the comments that stand by it."""

import bisect
import re
import textwrap
from dataclasses import dataclass, field

from cteflow_nb.errors import FlowError
from cteflow_nb.sql import fragments
from cteflow_nb.sql.dialects import Dialect
from cteflow_nb.sql.lexer import Group, Item, Token, code, tokens, tree, word
from cteflow_nb.sql.names import quote
from cteflow_nb.sql.scopes import Usage


@dataclass(eq=False)
class Part:
    """A CTE, or the main query, which has no name."""

    name: Token | None
    body: str
    comments: list[str] = field(default_factory=list)
    definition: str = ""
    """All that follows a CTE's name, up to the comma or the main query."""
    is_plain: bool = True
    """It has no column list, SEARCH or CYCLE."""
    is_materialized: bool = False

    def enclosed(self, *, recursive: bool) -> str:
        """The CTE as a query of its own, for one that is more than its body."""
        assert self.name
        name = '"recursive"' if self.name.name == "recursive" else self.name.text
        return f"WITH {'RECURSIVE ' if recursive else ''}{name}{self.definition}\nSELECT *\nFROM {name}"


@dataclass
class Parts:
    ctes: list[Part]
    main: Part
    heading: list[str] = field(default_factory=list)
    """The comments before WITH."""
    recursive: bool = False


def whole(text: str, dialect: Dialect) -> Part:
    """The text as one query that only reads, or a FlowError."""
    if "\0" in text:
        raise FlowError("this holds a NUL character, which SQL cannot.")
    tree(text)  # before any trimming, so that a fault is named at its own line
    sql = fragments.statement(text, dialect)
    Usage(tree(sql), is_query=True)
    return Part(None, sql)


def cut(sql: str, dialect: Dialect) -> Parts | None:
    """The parts of one query. It has none if it does not start with WITH."""
    return _Cutter(sql, dialect).parts()


def tables(sql: str) -> list[str]:
    """Each name without a schema that a query reads and does not define, in the order of the text."""
    read = [source.table for source in Usage(tree(sql), is_query=True).sources if source.table and not source.own_cte]
    return list(dict.fromkeys(token.name for token in sorted(read, key=lambda token: token.start) if token.name))


def closers(sql: str) -> dict[int, int]:
    """Where the bracket closes that opens at each place."""
    opened, found = [], {}
    for token in code(sql):
        if token.text in ("(", "[", "{"):
            opened.append(token.start)
        elif token.text in (")", "]", "}"):
            found[opened.pop()] = token.start
    return found


def comment_text(comment: Token) -> str:
    """What a comment says, without its marks, its margin of stars or the rules drawn around it."""
    inside = comment.text[2:] if comment.text.startswith("--") else comment.text[2:-2]
    if comment.text.startswith("/*"):
        inside = re.sub(r"(?m)^[ \t]*\*+(?=\s|$)", "", inside)
    lines = (line.strip() for line in inside.splitlines())
    return "\n".join(line for line in lines if not re.fullmatch(r"[-=*#_~]{3,}", line)).strip()


def dedented(sql: str) -> str:
    """The SQL without the margin that it had in the query, unless that could be a part of a string."""
    if not any("\n" in token.text for token in tokens(sql) if token.kind in ("string", "quoted")):
        first, newline, rest = sql.replace("\r\n", "\n").partition("\n")
        sql = first + newline + textwrap.dedent(rest)
    return sql.strip(" \t\r\n")


def listing_columns(sql: str, name: str, columns: list[str]) -> str:
    """A query that gives the rows of another under these column names."""
    return f"WITH {quote(name)} ({', '.join(map(quote, columns))}) AS (\n{sql}\n)\nSELECT *\nFROM {quote(name)}"


def start(item: Item) -> int:
    return item.opener.start if isinstance(item, Group) else item.start


class _Cutter:
    def __init__(self, sql: str, dialect: Dialect) -> None:
        self.sql, self.dialect, self.closers = sql, dialect, closers(sql)
        self.comments = [token for token in tokens(sql) if token.kind == "comment"]

    def parts(self) -> Parts | None:
        items, end = tree(self.sql), len(self.sql)
        while len(items) == 1 and isinstance(around := items[0], Group):
            items, end = around.items, self.closers[around.opener.start]
        if word(items, 0) != "with":
            return None
        recursive = word(items, 1) == "recursive" and any(isinstance(item, Token) for item in items[2:3])
        recursive &= word(items, 2) != "as"  # a CTE may be named so
        ctes: list[Part] = []
        at, last = 1 + recursive, start(items[0])
        while True:
            if not (found := self._cte(items, at)):
                raise self._malformed(ctes, items[at:])
            cte, after = found
            self._hand_out(last, start(items[at]), ctes[-1] if ctes else None, cte)
            ctes.append(cte)
            last = self._end(items[after - 1])
            if word(items, after) != ",":
                break
            at = after + 1
        if after == len(items) or not (
            isinstance(items[after], Group) or word(items, after) in self.dialect.query_starts
        ):
            raise self._malformed(ctes, items[after:])
        main = Part(None, dedented(self._with_margin(start(items[after]), end)))
        self._hand_out(last, start(items[after]), ctes[-1], main)
        main.comments += self._said(end, len(self.sql))
        return Parts(ctes, main, self._said(0, start(items[0])), recursive)

    def _malformed(self, ctes: list[Part], rest: list[Item]) -> FlowError:
        place = f"the CTE {ctes[-1].name.text}" if ctes and ctes[-1].name else "WITH"
        place += f', at "{self.sql[start(rest[0]) :][:40].splitlines()[0]}"' if rest else ""
        return FlowError(f"the query cannot be read after {place}. Write WITH a AS (…), b AS (…) SELECT ….")

    def _cte(self, items: list[Item], first: int) -> tuple[Part, int] | None:
        """The CTE whose name is at `first`, and the place of what follows it. None if it is not well formed."""
        name = items[first] if first < len(items) else None
        if not isinstance(name, Token) or not name.name:
            return None
        lists_columns = first + 1 < len(items) and isinstance(items[first + 1], Group)
        at = first + 1 + lists_columns
        at += 3 * (word(items, at) == "using")  # DuckDB's USING KEY (…)
        is_bare = at == first + 1
        if word(items, at) != "as":
            return None
        materialized = word(items, at + 1) == "materialized"
        at += 3 if (word(items, at + 1), word(items, at + 2)) == ("not", "materialized") else 1 + materialized
        body = items[at] if at < len(items) else None
        if not isinstance(body, Group):
            return None
        after = _after_clauses(items, at + 1)
        if after > len(items):
            return None
        part = Part(
            name,
            dedented(self.sql[body.opener.start + 1 : self.closers[body.opener.start]]),
            self._said(name.start, body.opener.start),
            self.sql[self._end(name) : self._end(items[after - 1])],
            is_plain=is_bare and after == at + 1,
            is_materialized=materialized,
        )
        try:
            fragments.statement(part.body, self.dialect)
        except FlowError as error:
            raise FlowError(f"the CTE {name.text}: {error}") from None
        return part, after

    def _end(self, item: Item) -> int:
        return self.closers[item.opener.start] + 1 if isinstance(item, Group) else item.start + len(item.text)

    def _with_margin(self, first: int, end: int) -> str:
        """Some text, with the indent of its first line where it starts one."""
        margin = self.sql[self.sql.rfind("\n", 0, first) + 1 : first]
        return ("" if margin.strip() else "\n" + margin) + self.sql[first:end]

    def _said(self, first: int, end: int) -> list[str]:
        low, high = (bisect.bisect_left(self.comments, at, key=lambda token: token.start) for at in (first, end))
        return list(filter(None, map(comment_text, self.comments[low:high])))

    def _hand_out(self, first: int, end: int, before: Part | None, after: Part) -> None:
        """A comment between two parts is of the second, unless it ends the line on which the first ends."""
        line_end = self.sql.find("\n", first, end)
        if before and line_end >= 0:
            before.comments += self._said(first, line_end)
            first = line_end
        after.comments[:0] = self._said(first, end)


def _after_clauses(items: list[Item], at: int) -> int:
    """Past `SEARCH DEPTH FIRST BY a, b SET c` and `CYCLE a, b SET c … USING d`."""
    if word(items, at) == "search":
        at += 5
        while word(items, at) == ",":
            at += 2
        at += 2
    if word(items, at) == "cycle":
        at = next((end for end in range(at, len(items)) if word(items, end) == "using"), len(items)) + 2
    return at
