"""What the explorer asks of a graph."""

from collections.abc import Iterable

from cteflow_nb.ontology import lookup, provenance
from cteflow_nb.ontology.dialects import Sql
from cteflow_nb.ontology.lookup import among
from cteflow_nb.ontology.model import Label
from cteflow_nb.ontology.reader import Reader
from cteflow_nb.ontology.workshop import union
from cteflow_nb.sql.names import literal
from cteflow_nb.views.entities import Entity, Tie, Value


class Walk:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._tables = reader, reader.tables

    def _entities(self, sql: Sql, label: Label, ids: Iterable[str]) -> list[Entity]:
        select = f"SELECT CAST(entity AS text), {lookup.caption(sql, self._reader, label)} "
        select += f"FROM {self._tables.entities(label)} WHERE {among('entity', ids)} ORDER BY n"
        return [Entity(id, label.name, caption) for id, caption in sql.session.execute(select)]

    def search(self, text: str, most: int) -> list[Entity]:
        """Those that have it as an identifier or an id, and then those whose caption or indexed fields hold it."""

        def work(sql: Sql) -> list[Entity]:
            hits, labels = lookup.find(sql, self._reader, text, None, None)[:most], self._reader.labels(None)
            exact = [(label, [hit.entity for hit in hits if hit.label is label]) for label in labels]
            partly = [(label, lookup.containing(sql, self._reader, label, text, most)) for label in labels]
            found = [entity for label, ids in exact + partly if ids for entity in self._entities(sql, label, ids)]
            return list(dict.fromkeys(found))[:most]

        return self._reader.ask(work)

    def ties(self, entity: Entity, skip: int, most: int) -> tuple[list[Tie], int]:
        """Some of an entity's edges, with each type and direction taking turns, and the number of them all."""
        selects = [
            f"SELECT DISTINCT CAST({literal(type)} AS text) AS type, {outward} AS outward, {far}_label AS label, "
            f"{far}_id AS other FROM {self._tables.edges(type)} WHERE {among(f'{near}_id', [entity.id])}"
            + ("" if outward == "true" else " AND from_id <> to_id")
            for type in self._reader.model.types
            for outward, near, far in (("true", "from", "to"), ("false", "to", "from"))
        ]
        select = (
            "SELECT type, outward, label, CAST(other AS text), count(*) OVER (), "
            f"row_number() OVER (PARTITION BY type, outward ORDER BY other) AS turn FROM ({union(selects)}) AS ties "
            f"ORDER BY turn, type, outward LIMIT {most} OFFSET {skip}"
        )

        def work(sql: Sql) -> tuple[list[Tie], int]:
            rows = sql.session.execute(select)
            others = {
                other.id: other
                for name in {row[2] for row in rows}
                for other in self._entities(sql, self._reader.label(name), [row[3] for row in rows if row[2] == name])
            }
            return [Tie(type, outward, others[id]) for type, outward, _, id, *_ in rows], rows[0][4] if rows else skip

        return self._reader.ask(work) if selects else ([], 0)

    def values(self, entity: Entity, most: int) -> list[Value]:
        """For each property its chosen value, and up to `most` others that conflict with it."""

        def work(sql: Sql) -> list[Value]:
            label = self._reader.label(entity.label)
            every = provenance.values(sql, self._reader, label, among("entity", [entity.id]))
            turn = "row_number() OVER (PARTITION BY property ORDER BY bool_or(chosen) DESC, value) AS turn"
            each = (
                f"SELECT property, value, coalesce(min(CASE WHEN chosen THEN source END), min(source)) AS source, "
                f"{turn} FROM ({every}) AS every_value WHERE chosen OR conflict GROUP BY property, value"
            )
            rows = sql.session.execute(f"SELECT * FROM ({each}) AS each_value WHERE turn <= {most + 1} ORDER BY turn")
            values = [Value(name, text, source, place == 1) for name, text, source, place in rows]
            return sorted(values, key=lambda value: label.properties.index(value.property))

        return self._reader.ask(work)
