"""An entity's properties: for each, the first value that is not blank, by source and then by id."""

from cteflow_nb.compiler.catalog import Rejected
from cteflow_nb.errors import FlowError
from cteflow_nb.ontology import layout
from cteflow_nb.ontology.components import PRIME
from cteflow_nb.ontology.dialects import Sql
from cteflow_nb.ontology.layout import Layout
from cteflow_nb.ontology.model import Label, position
from cteflow_nb.ontology.normalizers import is_filled
from cteflow_nb.ontology.records import Keyed
from cteflow_nb.ontology.workshop import Made, Workshop
from cteflow_nb.sql.columns import Column, Columns, Kind
from cteflow_nb.sql.names import quote


def properties(sql: Sql, label: Label, records: str) -> Columns:
    names = ", ".join(layout.value(label, name) for name in label.properties)
    return sql.session.describe(f"SELECT {names} FROM {records}")


def filled(sql: Sql, column: Column) -> str:
    text = f"CAST({column.name} AS text)"
    return is_filled(sql, text) if column.kind is Kind.TEXT else f"{text} IS NOT NULL"


def precedence(sql: Sql, column: Column) -> str:
    """The row that is least in this gives the value. A blank is given only where there is nothing else."""
    return f"CASE WHEN {filled(sql, column)} THEN n ELSE n + {PRIME} END" if column.kind is Kind.TEXT else "n"


def _merged(sql: Sql, columns: Columns, records: str) -> str:
    """Most entities need nothing but their first row, which saves grouping theirs."""
    enough = f"size = 1 OR coalesce({' AND '.join(filled(sql, column) for column in columns)}, false)"
    firsts = ", ".join(f"{sql.first(column, precedence(sql, column))} AS {column.name}" for column in columns)
    return (
        f"SELECT entity, n, {', '.join(column.name for column in columns)} FROM {records} "
        f"WHERE size > 0 AND ({enough}) "
        f"UNION ALL SELECT entity, min(n), {firsts} FROM {records} "
        f"WHERE entity IN (SELECT entity FROM {records} WHERE size > 1 AND NOT ({enough})) GROUP BY entity"
    )


def write(shop: Workshop, rows: Keyed, named: Made, tables: Layout) -> int:
    """Write a label's records and entities, and give the number of those."""
    label, sql = rows.label, shop.sql
    records, entities = tables.records(label), tables.entities(label)
    columns = ", ".join(["entity", "turn AS n", "given.record", "size", "source", "id", *rows.columns])
    shop.keep(records, f"SELECT {columns} FROM {rows.table} AS given JOIN {named} USING (n)")
    shop.drop(rows.table)
    count = shop.keep(entities, _merged(sql, properties(sql, label, records), records))
    sql.index_keys(records, ["entity", "id", *(layout.key(label, name) for name in label.identifiers)])
    sql.index_keys(entities, ["entity"])
    for name in label.indexed:
        column = layout.value(label, name)
        index = quote(f"{layout.PREFIX}{tables.token}_{position(label.name, tables.model.labels)}_{column}")
        try:
            sql.index(index, entities, column)
        except Rejected as error:
            spot = next(source.spot for source in label.sources if position(name, source.indexed) is not None)
            problem = spot.problem("indexed_fields", f'"{name}" cannot have an index: {error}')
            raise FlowError(problems=[problem], details=error.details) from None
    return count
