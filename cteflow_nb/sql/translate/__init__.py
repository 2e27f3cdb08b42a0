"""PostgreSQL's SELECT as DuckDB's, and in `spark` as Spark's: the same rows, or a refusal that names the construct.

The query is parsed, each name is resolved and each expression is typed as PostgreSQL would. Only the constructs
that this package lists are written out, each in a form that the tests compare with PostgreSQL.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from cteflow_nb.sql.columns import Columns, Kind
from cteflow_nb.sql.translate.duckdb_expressions import RULES, DuckDBExpressions
from cteflow_nb.sql.translate.parser import Parser
from cteflow_nb.sql.translate.queries import Queries
from cteflow_nb.sql.translate.scopes import Scope, Shape
from cteflow_nb.sql.translate.terms import described, refusing
from cteflow_nb.sql.translate.tokens import Token, tokens

__all__ = ["Lookup", "Translation", "to_duckdb"]

Lookup = Callable[[str | None, str], Columns | None]
_ADVICE = 'Run the flow on PostgreSQL, or write it in DuckDB\'s dialect with cf.Flow(dialect="duckdb").'
_SYNONYMS = {"int": "integer", "text": "varchar", "float8": "double"}


@dataclass(frozen=True)
class Translation:
    """One DuckDB SELECT, with PostgreSQL's name and kind for each of its columns."""

    sql: str
    names: tuple[str, ...]
    kinds: tuple[Kind | None, ...]


def to_duckdb(select: str, lookup: Lookup) -> Translation:
    """`lookup` gives the columns of a table by its schema and name, or None if there is no such table."""

    def shape(schema: str | None, name: str) -> Shape | None:
        if (columns := lookup(schema, name)) is None:
            return None
        return Shape([one.name for one in columns], [described(one.type or "", one.kind) for one in columns])

    with refusing("DuckDB", _ADVICE):
        parser = Parser(select)
        rows = Queries(RULES, DuckDBExpressions, shape).query(parser.statement(), Scope())
        sql = rows.render(None)
    if _unchanged(parser.tokens[:-1], tokens(sql)):
        sql = select
    return Translation(sql, tuple(rows.names), tuple(known.kind for known in rows.types))


def _unchanged(typed: Iterable[Token], written: Iterable[Token]) -> bool:
    """Whether the two differ only in layout, comments, optional words and the letter case of keywords."""
    old, new = ([token for token in side if token.key != "as"] for side in (typed, written))
    return len(old) == len(new) and all(
        a.raw == b.raw
        or (b.raw.isupper() and b.key == _SYNONYMS.get(a.key, a.key) != "")
        or (a.key == b.key != "" and (a.kind != "word" or following == "("))
        or (a.kind == "name" and b.raw == a.text)
        for a, b, following in zip(old, new, [*(token.key for token in new[1:]), ""], strict=True)
    )
