"""PostgreSQL's SELECT as DuckDB's."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.columns import Columns, Kind

Lookup = Callable[[str | None, str], Columns | None]

_KINDS = {"INT": Kind.INTEGER, "BIGINT": Kind.INTEGER, "SMALLINT": Kind.INTEGER, "DOUBLE": Kind.FLOAT}
_KINDS |= {"DECIMAL": Kind.NUMERIC, "TEXT": Kind.TEXT, "VARCHAR": Kind.TEXT, "BOOLEAN": Kind.BOOLEAN}
_KINDS |= {"DATE": Kind.DATE, "TIMESTAMPNTZ": Kind.TIMESTAMP, "TIMESTAMPTZ": Kind.INSTANT}


@dataclass(frozen=True)
class Translation:
    sql: str
    names: tuple[str, ...]
    kinds: tuple[Kind | None, ...]


def to_duckdb(select: str, lookup: Lookup) -> Translation:
    try:
        tree = sqlglot.parse_one(select, "postgres")
        sql = tree.sql("duckdb", pretty=True)
        schema: dict[str, object] = {}
        own = {cte.alias for cte in tree.find_all(exp.CTE)}
        for table in list(tree.find_all(exp.Table)):
            if table.name and table.name not in own:
                columns = lookup(table.db or None, table.name)
                if columns is None:
                    raise FlowError(f'there is no table "{".".join(filter(None, (table.db, table.name)))}".')
                schema[f'"{table.name}"'] = {f'"{c.name}"': exp.DataType.build(c.type or "UNKNOWN", "duckdb") for c in columns}
                table.set("db", None)
        typed = annotate_types(qualify(tree, dialect="postgres", schema=schema), schema=schema, dialect="postgres")
    except sqlglot.errors.SqlglotError as error:
        column = re.search(r"Column '\"?(.*?)\"?' could not|Unknown column: (\w+)", str(error))
        raise FlowError(f'there is no column "{column[1] or column[2]}".' if column else str(error)) from None
    assert isinstance(typed, exp.Query)
    kinds = tuple(_KINDS.get(item.type.this.name) if item.type else None for item in typed.selects)
    return Translation(sql, tuple(typed.named_selects), kinds)
