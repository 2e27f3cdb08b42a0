"""PostgreSQL's SELECT as Spark's, in a form that does not depend on the session's time zone or ANSI mode.

Names, types and clauses are worked out as for DuckDB. The SQL is first written with the standard's quotes and DuckDB's
names of types, and `spelling` then makes those Spark's.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from cteflow_nb.sql.translate.expressions import Rules
from cteflow_nb.sql.translate.overloads import Overloads
from cteflow_nb.sql.translate.queries import Tables
from cteflow_nb.sql.translate.scopes import Scope, Shape
from cteflow_nb.sql.translate.spark import aggregates, functions, spelling
from cteflow_nb.sql.translate.spark.casts import Setting, SparkCasts
from cteflow_nb.sql.translate.spark.expressions import SparkExpressions
from cteflow_nb.sql.translate.spark.queries import SparkParser, SparkQueries
from cteflow_nb.sql.translate.terms import Type, refusing

__all__ = ["ForSpark", "Setting", "Shape", "to_spark"]

_ADVICE = "Write it in another way, or work it out in a temporary view of Spark's and read that as a table."


class ForSpark(NamedTuple):
    """`names` are PostgreSQL's for the columns, and may repeat."""

    sql: str
    names: Sequence[str]
    types: Sequence[Type]


@lru_cache(maxsize=16)
def _rules(setting: Setting) -> Rules:
    casts = SparkCasts(setting)
    tables = functions.scalars(casts), functions.sets(casts), aggregates.aggregates(casts), aggregates.WINDOWS
    return Rules(casts, *(Overloads(casts, rules) for rules in tables))


def to_spark(select: str, tables: Tables, setting: Setting, views: Mapping[str, str]) -> ForSpark:
    """`views` has the name under which Spark holds a table that has no schema, by its name in lower case."""
    with refusing("Spark", _ADVICE):
        queries = SparkQueries(_rules(setting), SparkExpressions, tables)
        queries.views = views
        rows = queries.query(SparkParser(select).statement(), Scope())
        return ForSpark(spelling.spelled(rows.render(None)), rows.names, rows.types)
