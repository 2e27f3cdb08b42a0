"""A compiled query, which a notebook shows highlighted."""

from dataclasses import dataclass
from html import escape

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.lexer import Token, tokens
from cteflow_nb.sql.names import RESERVED

_KEYWORDS = RESERVED | {"by", "between", "filter", "interval", "materialized", "over", "partition", "recursive"}
_COLOURS = {"keyword": "#087a08", "string": "#ba2121", "number": "#087a08", "comment": "#3d7b7b"}


@dataclass(frozen=True)
class Query:
    sql: str
    dialect: str

    def __repr__(self) -> str:
        return self.sql

    def _repr_html_(self) -> str:
        return highlighted(self.sql)


def highlighted(sql: str) -> str:
    try:
        body = "".join(map(_span, tokens(sql)))
    except FlowError:
        body = escape(sql)
    return f'<pre style="line-height:1.4;white-space:pre-wrap;word-break:normal">{body}</pre>'


def _span(token: Token) -> str:
    kind = "keyword" if token.kind == "word" and token.name in _KEYWORDS else token.kind
    if kind not in _COLOURS:
        return escape(token.text)
    weight = ";font-weight:600" if kind == "keyword" else ""
    colour = f"var(--jp-mirror-editor-{kind}-color,{_COLOURS[kind]})"
    return f'<span style="color:{colour}{weight}">{escape(token.text)}</span>'
