"""PostgreSQL's lexical rules: where strings, quoted names and comments start and end.

sqlglot's tokenizer rejects some text that PostgreSQL accepts. Users' SQL has to be fenced in and spliced even then,
so the few rules that decide this are kept here.
"""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from cteflow_nb.errors import FlowError

MAX_BRACKETS = 200

_LETTER = r"A-Za-z_\x80-\U0010ffff"
_ESCAPED = r"'(?:[^'\\]|\\.|'')*+'"
_LINE_BREAK = r"(?:[ \t\f]|--[^\n\r]*+)*+[\n\r](?:[ \t\f\n\r]|--[^\n\r]*+)*+"
_TOKEN = re.compile(
    rf"""(?P<space>[ \t\n\r\f\v]+)
    | (?P<comment>--[^\n\r]*|/\*)
    | (?P<string>[eE]{_ESCAPED}(?:{_LINE_BREAK}{_ESCAPED})*+ | '(?:[^']|'')*+'
        | (?P<tag>\$(?:[{_LETTER}][{_LETTER}0-9]*)?\$).*?(?P=tag))
    | (?P<quoted>"(?:[^"]|"")*+")
    | (?P<unclosed>[eE]?' | " | \$(?:[{_LETTER}][{_LETTER}0-9]*)?\$)
    | (?P<word>[{_LETTER}][{_LETTER}0-9$]*)
    | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<symbol>.)""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_FOLD = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Token(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def name(self) -> str:
        """The identifier that this token spells, as PostgreSQL folds it; empty if it is none."""
        if self.kind == "quoted":
            return self.text[1:-1].replace('""', '"')
        return self.text.translate(_FOLD) if self.kind == "word" else ""


@dataclass
class Group:
    """What stands between a pair of brackets."""

    opener: Token
    items: list["Token | Group"] = field(default_factory=list)


Item = Token | Group


# The nodes of a flow are much alike. Shared tokens spare a long one several full runs of the garbage collector.
_token = lru_cache(maxsize=4096)(Token)


@lru_cache(maxsize=8192)
def tokens(sql: str) -> tuple[Token, ...]:
    """Every token, spaces and comments too, so that their texts add up to `sql`."""
    return tuple(_scan(sql))


def _scan(sql: str) -> Iterator[Token]:
    at = 0
    while found := _TOKEN.match(sql, at):
        kind, end = found.lastgroup or "", found.end()
        if kind == "unclosed":
            raise FlowError(f"the {found[0]} {_place(sql, at)} is never closed.")
        if found[0] == "/*":
            end = _comment_end(sql, at)
        yield _token(kind, sql[at:end], at)
        at = end


def _comment_end(sql: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    raise FlowError(f"the comment {_place(sql, start)} is never closed.")


def _place(sql: str, at: int) -> str:
    line, column = sql.count("\n", 0, at) + 1, at - sql.rfind("\n", 0, at)
    return f"at line {line}, character {column}" if "\n" in sql else f"at character {column}"


def code(sql: str) -> list[Token]:
    """The tokens that are neither space nor comment."""
    return [token for token in tokens(sql) if token.kind not in ("space", "comment")]


def tree(sql: str) -> list[Item]:
    """The code, nested by its brackets, which must pair up."""
    top: list[Item] = []
    opened: list[Group] = []
    for token in code(sql):
        items = opened[-1].items if opened else top
        if token.text in _CLOSERS:
            opened.append(Group(token))
            items.append(opened[-1])
            if len(opened) > MAX_BRACKETS:
                raise FlowError(f"brackets nest more than {MAX_BRACKETS} deep. Split the SQL over several nodes.")
        elif token.text in _CLOSERS.values():
            if not opened or _CLOSERS[opened.pop().opener.text] != token.text:
                raise FlowError(f'the "{token.text}" {_place(sql, token.start)} closes no bracket of its kind.')
        else:
            items.append(token)
    if opened:
        opener = opened[-1].opener
        raise FlowError(f'the "{opener.text}" {_place(sql, opener.start)} is never closed.')
    return top


def word(items: list[Item], at: int) -> str:
    """The keyword or symbol at a place, in lower case. A word beside a dot is a name, and gives nothing."""
    item = items[at] if 0 <= at < len(items) else None
    if not isinstance(item, Token):
        return ""
    if item.kind == "symbol":
        return item.text
    beside = [other.text for other in items[max(at - 1, 0) : at + 2] if isinstance(other, Token)]
    return item.name if item.kind == "word" and "." not in beside else ""


def split(items: list[Item], *separators: str) -> list[list[Item]]:
    parts: list[list[Item]] = [[]]
    for at, item in enumerate(items):
        if word(items, at) in separators and word(items, at - 1) != "as":
            parts.append([])
        else:
            parts[-1].append(item)
    return parts


def indent(sql: str, by: str = "    ") -> str:
    """Indent each line, but for those that start inside a string, a quoted name or a comment."""
    return by + "".join(
        re.sub(r"\n(?![\r\n])", "\n" + by, token.text) if token.kind == "space" else token.text for token in tokens(sql)
    )
