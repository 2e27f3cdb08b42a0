"""Find each `{name}` in users' SQL, and fill it in so that the value stays a value wherever it stands."""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import NamedTuple

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.lexer import Token, code
from cteflow_nb.sql.names import quote
from cteflow_nb.sql.values import Value, spelled, typed_literal

NAME = re.compile(r"[^\W\d]\w*")
PLACEHOLDER = re.compile(rf"\{{({NAME.pattern})\}}")
_ESCAPED_PART = re.compile(r"--[^\n\r]*|'(?:[^'\\]|\\.|'')*+'", re.DOTALL)
_OPEN_ESCAPE = re.compile(r"(?<!\\)(\\\\)*\\([0-7]{1,2}|x[0-9a-fA-F]?|u[0-9a-fA-F]{0,3}|U[0-9a-fA-F]{0,7})?\Z")
_QUOTED = ("string", "quoted")
_NAME_PARTS = ("word", "number", "placeholder")


class Placeholder(NamedTuple):
    name: str
    bare: bool
    """It stands outside quotes, where it can be nothing but a variable."""


def in_text(text: str) -> list[Placeholder]:
    return [Placeholder(name, bare=False) for name in PLACEHOLDER.findall(text)]


def in_sql(sql: str) -> list[Placeholder]:
    """Those outside comments. SQL that cannot be read is taken as plain text."""
    try:
        found = [token for token in _code(sql) if token.kind in (*_QUOTED, "placeholder")]
    except FlowError:
        return in_text(sql)
    return [
        Placeholder(name, token.kind == "placeholder") for token in found for name in PLACEHOLDER.findall(token.text)
    ]


def fill_text(text: str, values: Mapping[str, Value], escape: Callable[[str], str] = str) -> str:
    return PLACEHOLDER.sub(lambda found: escape(spelled(values[found[1]])) if found[1] in values else found[0], text)


def fill_sql(sql: str, values: Mapping[str, Value], zone: str) -> str:
    found, pieces, done = _joined_names(_code(sql)), [], 0
    for at, token in enumerate(found):
        if values.keys().isdisjoint(PLACEHOLDER.findall(token.text)):
            continue
        if token.kind in _QUOTED:
            text = _in_quotes(found, at, values)
        elif token.kind == "name" or _wants_name(found, at):
            text = _as_name(token.text, values)
        else:
            text = typed_literal(values[token.text[1:-1]], zone)
            before, after = _beside(found, at - 1), _beside(found, at + 1)
            # Two strings side by side are one, read by the rules of the first.
            if "string" in (before.kind, after.kind) or before.text == "&" or after.text == "[":
                text = f"({text})"
        pieces += [sql[done : token.start], text]
        done = _end(token)
    return "".join([*pieces, sql[done:]])


def _end(token: Token) -> int:
    return token.start + len(token.text)


def _beside(found: list[Token], at: int) -> Token:
    return found[at] if 0 <= at < len(found) else Token("", "", -1)


def _code(sql: str) -> Iterator[Token]:
    """The code, with each bare placeholder as one token."""
    done = 0
    for token in code(sql):
        if token.start >= done:
            found = PLACEHOLDER.match(sql, token.start)
            yield (whole := Token("placeholder", found[0], token.start) if found else token)
            done = _end(whole)


def _joined_names(tokens: Iterator[Token]) -> list[Token]:
    """The tokens, with each run such as `speed_{unit}` as one."""
    found: list[Token] = []
    for token in tokens:
        last = _beside(found, len(found) - 1)
        touches = _end(last) == token.start and token.kind in _NAME_PARTS and last.kind in (*_NAME_PARTS, "name")
        if touches and "{" in last.text + token.text:
            found[-1] = Token("name", last.text + token.text, last.start)
        else:
            found.append(token)
    return found


def _wants_name(found: list[Token], at: int) -> bool:
    """Whether a literal could not stand here, and a name could."""
    before = _beside(found, at - 1)
    keyword = before.name if before.kind == "word" and _beside(found, at - 2).text != "." else ""
    if "." in (before.text, _beside(found, at + 1).text) or keyword in ("as", "join"):
        return True
    if keyword != "from" or _beside(found, at - 2).name == "distinct":
        return False
    depth = 0
    for opener in range(at - 2, -1, -1):
        depth += (found[opener].text == ")") - (found[opener].text == "(")
        if depth < 0:
            return _beside(found, opener - 1).name not in ("extract", "substring", "trim", "overlay")
    return True


def _as_name(text: str, values: Mapping[str, Value]) -> str:
    """What was typed around the placeholders is folded, as in any bare name. A value keeps its letter case."""
    parts = PLACEHOLDER.split(text)
    if not values.keys() >= {*parts[1::2]}:
        return text
    folded = (spelled(values[part]) if at % 2 else Token("word", part, 0).name for at, part in enumerate(parts))
    return quote("".join(folded))


def _in_quotes(found: list[Token], at: int, values: Mapping[str, Value]) -> str:
    text = found[at].text
    if text[0] == "$":
        tag = text[: text.index("$", 1) + 1]
        body = fill_text(text[len(tag) : -len(tag)], values)
        tags = (f"$v{number}$" if number else tag for number in count())
        return next(f"{free}{body}{free}" for free in tags if (body + free).index(free) == len(body))
    if text[0] in "eE":
        return _ESCAPED_PART.sub(lambda part: _with_escapes(part[0], values), text)
    mark, escape = text[0], _unicode_escape(found, at)
    return fill_text(text, values, lambda value: value.replace(mark, mark * 2).replace(escape, escape * 2))


def _with_escapes(part: str, values: Mapping[str, Value]) -> str:
    if part.startswith("--"):  # a comment between the lines of one string
        return part
    for found in PLACEHOLDER.finditer(part):
        if found[1] in values and _OPEN_ESCAPE.search(part[: found.start()]):
            raise FlowError(f"{found[0]} would become part of the backslash escape before it. Join it on with ||.")
    return fill_text(part, values, lambda value: value.replace("\\", "\\\\").replace("'", "''"))


def _unicode_escape(found: list[Token], at: int) -> str:
    """The escape character of a U&'…' string or name, which may go on over several lines; else nothing."""
    first = last = at
    while found[at].kind == _beside(found, first - 1).kind == "string":
        first -= 1
    while found[at].kind == _beside(found, last + 1).kind == "string":
        last += 1
    prefix = _beside(found, first - 2)
    if (prefix.text.lower(), _beside(found, first - 1).text, prefix.start + 2) != ("u", "&", found[first].start):
        return ""
    return _beside(found, last + 2).text[1:2] if _beside(found, last + 1).name == "uescape" else "\\"
