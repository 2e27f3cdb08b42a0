"""sqlglot's tree of some SQL, in which each name keeps its place in the text."""

import re

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.dialects import POSTGRES, Dialect
from cteflow_nb.sql.lexer import code

_BEFORE_STRINGS = frozenset({"date", "escape", "interval", "time", "timestamp", "timestamptz", "zone"})


class Unreadable(FlowError):
    """The SQL may be right, but its columns cannot be followed."""


def parsed(sql: str, dialect: Dialect) -> exp.Expr:
    try:
        return sqlglot.parse_one(_masked(sql, dialect), dialect=dialect.name)
    except (SqlglotError, FlowError):
        raise Unreadable("sqlglot cannot parse its SQL") from None


def _masked(sql: str, dialect: Dialect) -> str:
    """The SQL with stand-ins of the same length for what sqlglot would refuse, or would not read as columns."""
    letters, found = list(sql), code(sql)
    for at, token in enumerate(found):
        rest, mask = sql[token.start : token.start + 100], ""
        before = found[at - 1].text.lower() if at else ""
        if token.text == "{" and (variable := re.match(r"\{\w+\}", rest)):
            mark = "'" if before in _BEFORE_STRINGS else "_"  # else it may be a name, or part of one
            mask = mark + variable[0][1:-1] + mark
        elif token.kind == "word" and token.name == "table" and before not in ("as", ".", "{"):
            mask = "FROM "  # sqlglot reads `FROM x` as `SELECT * FROM x`
        elif token.text == ";":
            mask = " "
        elif token.text == "-" and re.match(r"->(?!>)" if dialect is POSTGRES else r"->\s*['\d]", rest):
            mask = "||" if before not in ("", "<") else ""  # in a call, it would start a lambda
        elif token.kind == "word" and re.match(r"date_\w+\s*\(", rest, re.IGNORECASE):
            mask = "_"  # a column that holds the unit would be read as the unit
        letters[token.start : token.start + len(mask)] = mask
    return "".join(letters)


def span(node: exp.Expr | None) -> tuple[int, int] | None:
    meta = node.meta if node else {}
    return (meta["start"], meta["end"] + 1) if "start" in meta else None
