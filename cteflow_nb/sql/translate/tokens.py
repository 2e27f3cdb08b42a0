"""PostgreSQL's tokens, and a cursor over them."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from cteflow_nb.errors import FlowError
from cteflow_nb.sql import lexer
from cteflow_nb.sql.names import RESERVED
from cteflow_nb.sql.translate.terms import refuse

T = TypeVar("T")

_MARK = re.compile(r"::|[(),.;:\[\]]")
_OPERATOR = re.compile(r"(?:(?!--|/\*)[-+*/<>=~!@#%^&|`?])+")
_PREFIXED = re.compile(r"[uU]&['\"]|[bBxXnN]'")
_NUMBER = re.compile(r"[0-9.]+(?:[eE][-+]?[0-9]{1,4})?(?![\w.])")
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


def _string(raw: str) -> str:
    if raw[0] == "$":
        tag = raw.index("$", 1) + 1
        return raw[tag:-tag]
    if raw[0] == "'":
        return raw[1:-1].replace("''", "'")
    if "'" in _ESCAPE.sub("", raw[2:-1]):
        raise refuse("an E string that goes on in another line")
    return _ESCAPE.sub(_unescape, raw[2:-1])


def tokens(sql: str) -> Iterator[Token]:
    """The lexer's tokens, with strings read and the characters of each operator put together."""
    end = 0
    for token in lexer.code(sql):
        kind, raw, at = token
        if at < end:
            continue
        if prefix := _PREFIXED.match(sql, at):
            raise refuse(f"a string that starts with {prefix[0]}")
        if kind == "word":
            yield Token(kind, token.name, token.name, at, raw)
        elif kind == "quoted" and token.name:
            yield Token("name", "", token.name, at, raw)
        elif kind == "string":
            yield Token(kind, "", _string(raw), at, raw)
        elif kind == "number" and (number := _NUMBER.match(sql, at)) and number[0] == raw:
            yield Token(kind, "", raw, at, raw)
        elif kind == "symbol" and (symbol := _MARK.match(sql, at) or _OPERATOR.match(sql, at)):
            raw = symbol[0]
            if not set(raw) & set("~!@#%^&|`?"):
                raw = raw.rstrip("+-") or raw[0]  # `a<-1` is `a < -1`
            key = "<>" if raw == "!=" else raw
            yield Token("mark" if symbol.re is _MARK else "operator", key, key, at, raw)
        else:
            raise unparsable(sql, at, f'unexpected "{raw}"')
        end = at + len(raw)


class Cursor:
    def __init__(self, sql: str) -> None:
        if "\0" in sql:
            raise FlowError("the SQL does not parse: it holds a NUL character.")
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
