"""What can be told of users' SQL with no database to ask. Where sqlglot cannot parse it, nothing is told."""

from collections.abc import Mapping, Sequence

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from cteflow_nb.sql.dialects import Dialect
from cteflow_nb.sql.names import RESERVED

Tables = Mapping[str, Sequence[str] | None]  # the columns of each input, where they are known


def _parsed(select: str, dialect: Dialect) -> exp.Select | None:
    try:
        parsed = sqlglot.parse_one(select, dialect=dialect.name)
    except (SqlglotError, RecursionError):
        return None
    if not isinstance(parsed, exp.Select):
        return None
    return parsed if dialect.ignores_case else normalize_identifiers(parsed, dialect=dialect.name)


def _read_by(select: exp.Select, tables: Tables) -> dict[str, Sequence[str]] | None:
    """The columns of each FROM item, if all are inputs whose columns are known."""
    clause = select.args.get("from_")
    items = [part.this for part in (clause, *select.args.get("joins", ())) if part]
    found = {}
    for item in items:
        is_input = isinstance(item, exp.Table) and not item.db and not item.alias_column_names and not select.ctes
        if not is_input or (columns := tables.get(item.name)) is None:
            return None
        found[item.alias_or_name] = columns
    return found


def unknown_columns(select: str, tables: Tables, dialect: Dialect) -> list[str]:
    """The columns that the outer query surely lacks."""
    parsed = _parsed(select, dialect)
    if parsed is None or dialect.ignores_case or not (read := _read_by(parsed, tables)):
        return []
    anywhere = {name for columns in read.values() for name in columns} | read.keys() | RESERVED
    missing = []
    for column in parsed.find_all(exp.Column):
        if column.parent_select is not parsed or column.is_star or column.db:
            continue
        if column.table:
            known = column.table not in read or column.name in read[column.table]
        else:  # in these clauses a name may also be one that the query gives
            known = column.name in anywhere or column.find_ancestor(exp.Order, exp.Group, exp.Distinct) is not None
        if not known and column.name not in missing:
            missing.append(column.name)
    return missing


def result_names(select: str, tables: Tables, dialect: Dialect) -> list[str] | None:
    parsed = _parsed(select, dialect)
    if parsed is None:
        return None
    read = _read_by(parsed, tables)
    merges_columns = any(join.args.get("using") or join.method for join in parsed.args.get("joins", ()))
    names: list[str] = []
    for item in parsed.expressions:
        if not item.is_star and isinstance(item, exp.Alias | exp.Column):
            names.append(item.alias_or_name)
        elif read is None or merges_columns or dialect.ignores_case:
            return None
        elif isinstance(item, exp.Star):
            names += [name for columns in read.values() for name in columns]
        elif isinstance(item, exp.Column) and item.table in read:
            names += read[item.table]
        else:
            return None
    return names
