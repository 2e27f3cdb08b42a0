"""PostgreSQL's tokens, and a cursor over them."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.translate.terms import refuse

T = TypeVar("T")

RESERVED = frozenset(
    re.findall(
        r"\w+",
        """all analyse analyze and any array as asc asymmetric authorization binary both case cast check collate
        collation column concurrently constraint create cross default deferrable desc distinct do else end except false
        fetch for foreign freeze from full grant group having ilike in initially inner intersect into is isnull join
        lateral leading left like limit natural not notnull null offset on only or order outer overlaps placing primary
        references returning right select similar some symmetric table tablesample then to trailing true union unique
        user using variadic verbose when where window with current_catalog current_date current_role current_schema
        current_time current_timestamp current_user localtime localtimestamp session_user""",
    )
)
_TOKEN = re.compile(
    r"""(?P<space>[ \t\n\r\f]+|--[^\n\r]*) | (?P<comment>/\*)
    | (?P<escaped>[eE]'(?:[^'\\]|\\.|'')*') | (?P<prefixed>[uU]&['"]|[bBxXnN]')
    | (?P<string>'(?:[^']|'')*') | (?P<dollar>(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)) | (?P<name>"(?:[^"]|"")+")
    | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?(?![\w.]))
    | (?P<word>[A-Za-z_\x80-\U0010ffff][\w$\x80-\U0010ffff]*)
    | (?P<mark>::|[(),.;:\[\]]) | (?P<operator>(?:(?!--|/\*)[-+*/<>=~!@\#%^&|`?])+)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"''|\\([0-7]{1,3}|x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", re.DOTALL)


class Token(NamedTuple):
    """`key` is what the grammar matches. It is empty for a string, a number or a quoted name."""

    kind: str
    key: str
    text: str
    start: int
    raw: str


def unparsable(sql: str, at: int, found: str) -> FlowError:
    line, column = sql.count("\n", 0, at) + 1, at - sql.rfind("\n", 0, at)
    return FlowError(f"the SQL does not parse at line {line}, column {column}: {found}.")


def _unescape(match: re.Match[str]) -> str:
    code = match[1] or "'"
    if len(code) == 1 and code not in "01234567uU":
        return {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}.get(code, code)
    point = int(code[1:] or "0", 16) if code[0] in "xuU" else int(code, 8)
    if not 0 < point < (0x110000 if code[0] in "uU" else 0x80) or 0xD800 <= point < 0xE000:
        raise refuse(f"the escape {match[0]}")
    return chr(point)


def _comment_end(sql: str, start: int) -> int:
    depth = 0
    for mark in re.finditer(r"/\*|\*/", sql[start:]):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return start + mark.end()
    raise unparsable(sql, start, "the comment is never closed")


def tokens(sql: str) -> Iterator[Token]:
    at = 0
    while at < len(sql):
        match = _TOKEN.match(sql, at)
        if not match:
            raise unparsable(sql, at, "the quote is never closed" if sql[at] in "'\"" else f'unexpected "{sql[at]}"')
        kind, raw = match.lastgroup or "", match[0]
        if kind == "comment":
            raw = sql[at : _comment_end(sql, at)]
        elif kind == "prefixed":
            raise refuse(f"a string that starts with {raw}")
        elif kind == "word":
            folded = raw.encode().lower().decode()  # PostgreSQL folds only ASCII
            yield Token(kind, folded, folded, at, raw)
        elif kind in ("string", "name"):
            yield Token(kind, "", raw[1:-1].replace(raw[0] * 2, raw[0]), at, raw)
        elif kind == "escaped":
            yield Token("string", "", _ESCAPE.sub(_unescape, raw[2:-1]), at, raw)
        elif kind == "dollar":
            yield Token("string", "", raw[len(match["tag"]) : -len(match["tag"])], at, raw)
        elif kind == "number":
            yield Token(kind, "", raw, at, raw)
        elif kind != "space":
            if not set(raw) & set("~!@#%^&|`?"):
                raw = raw.rstrip("+-") or raw[0]  # `a<-1` is `a < -1`
            key = "<>" if raw == "!=" else raw
            yield Token(kind, key, key, at, raw)
        at += len(raw)


class Cursor:
    def __init__(self, sql: str) -> None:
        self.sql = sql
        self.tokens = [*tokens(sql), Token("end", "", "", len(sql), "")]
        self.place = 0

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.place + ahead, len(self.tokens) - 1)]

    def next(self) -> Token:
        self.place += 1
        return self.peek(-1)

    def take(self, *phrases: str) -> str:
        """Pass the first of the phrases that comes next, and return it."""
        key = self.peek().key
        for phrase in phrases:
            if key and phrase.startswith(key):
                words = phrase.split()
                if all(self.peek(ahead).key == word for ahead, word in enumerate(words)):
                    self.place += len(words)
                    return phrase
        return ""

    def need(self, *phrases: str) -> str:
        if taken := self.take(*phrases):
            return taken
        raise self.unexpected()

    def reject(self, *phrases: str) -> None:
        if taken := self.take(*phrases):
            raise refuse(taken.upper())

    def unexpected(self) -> FlowError:
        token = self.peek()
        return unparsable(self.sql, token.start, f'unexpected "{token.raw}"' if token.raw else "it ends too soon")

    def at_name(self) -> bool:
        return self.peek().kind == "name" or (self.peek().kind == "word" and self.peek().key not in RESERVED)

    def name(self, *, reserved_too: bool = False) -> str:
        if self.at_name() or (reserved_too and self.peek().kind == "word"):
            return self.next().text
        raise self.unexpected()

    def several(self, one: Callable[[], T], closer: str = "") -> list[T]:
        if closer and self.take(closer):
            return []
        found = [one()]
        while self.take(","):
            found.append(one())
        return self.closed(found, closer) if closer else found

    def closed(self, found: T, closer: str = ")") -> T:
        self.need(closer)
        return found
