"""Where each value of an entity came from, and where its sources disagree."""

from cteflow_nb.ontology import layout, merging
from cteflow_nb.ontology.dialects import Sql
from cteflow_nb.ontology.model import Label, same
from cteflow_nb.ontology.normalizers import normalized
from cteflow_nb.ontology.reader import Reader
from cteflow_nb.ontology.workshop import union
from cteflow_nb.sql.columns import Column
from cteflow_nb.sql.names import literal


def values(sql: Sql, reader: Reader, label: Label, condition: str, *, only_conflicts: bool = False) -> str:
    """The query for a row for each value that a record gives."""
    records = reader.tables.records(label)
    selects = [
        f"SELECT entity, {at} AS place, n, CAST({literal(name)} AS text) AS property, "
        f'CAST({column.name} AS text) COLLATE "C" AS value, source, id, '
        f"{_compared(sql, label, name, column)} AS compared, {merging.precedence(sql, column)} AS turn "
        f"FROM {records} WHERE {condition} AND CAST({column.name} AS text) IS NOT NULL"
        for at, (name, column) in enumerate(zip(label.properties, merging.properties(sql, label, records), strict=True))
    ]
    judged = (
        "SELECT *, turn = min(turn) OVER w AS chosen, coalesce(min(compared) OVER w <> max(compared) OVER w, false) "
        f"AND compared IS NOT NULL AS conflict FROM (\n{union(selects)}\n) AS every_value "
        "WINDOW w AS (PARTITION BY entity, place)"
    )
    flags, kept = ("chosen", "WHERE conflict") if only_conflicts else ("chosen, conflict", "")
    return (
        f"SELECT CAST(entity AS text) AS entity_id, property, value, {layout.by_source(label, 'path')} AS source, "
        f"id AS record_id, {flags} FROM ({judged}) AS judged {kept} ORDER BY entity, place, turn"
    )


def _compared(sql: Sql, label: Label, name: str, column: Column) -> str:
    """Spellings of one identifier do not conflict, nor do the ids of different sources, nor does a blank."""
    text = f'({sql.composed(normalized(sql, "verbatim", column.name, column.kind))}) COLLATE "C"'
    cases = []
    for at, source in enumerate(label.sources):
        if identifier := next((one for one in source.identifiers if same(one.column, name)), None):
            cases.append(f"WHEN {at} THEN coalesce({layout.key(label, identifier.name)}, {text})")
        elif same(source.id_field, name):
            cases.append(f"WHEN {at} THEN NULL")
    return f'(CASE source {" ".join(cases)} ELSE {text} END) COLLATE "C"' if cases else text
