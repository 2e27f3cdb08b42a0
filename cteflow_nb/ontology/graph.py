"""A resolved ontology, as users hold it."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, Self

import networkx as nx

from cteflow_nb.engines import Database
from cteflow_nb.errors import FlowError, Problem
from cteflow_nb.ontology import explaining, lookup, provenance
from cteflow_nb.ontology.dialects import Sql
from cteflow_nb.ontology.linking import all_shown_columns
from cteflow_nb.ontology.reader import Reader, frame
from cteflow_nb.ontology.store import Stored
from cteflow_nb.sql.names import distinct, quote
from cteflow_nb.views.entities import Summary

if TYPE_CHECKING:
    import pandas as pd

    from cteflow_nb.views.explorer import Explorer


class Graph:
    """The entities and edges of one resolution. They stay in the database, and do not change."""

    _reader: Reader

    def __init__(self, *_: object, **__: object) -> None:
        raise FlowError("a graph comes from an ontology: cf.Ontology.from_yaml(text, db=db).resolve().")

    @classmethod
    def _of(cls, db: Database, schema: str, stored: Stored) -> Self:
        self = cls.__new__(cls)
        self._reader = Reader(db, schema, stored)
        return self

    @property
    def version(self) -> int | None:
        """None for a graph from `resolve()`."""
        return self._reader.stored.version

    @property
    def resolved_at(self) -> datetime:
        return datetime.fromisoformat(self._reader.stored.built_at)

    @property
    def labels(self) -> dict[str, int]:
        """The number of entities of each."""
        return {name: entities for name, (_, entities) in self._reader.stored.built.labels.items()}

    @property
    def edge_types(self) -> dict[str, int]:
        """The number of edges of each."""
        return {name: edges for name, (edges, _) in self._reader.stored.built.types.items()}

    @property
    def unresolved_counts(self) -> dict[str, int]:
        """For each type of edge, the number of rows that gave none."""
        return {name: rows for name, (_, rows) in self._reader.stored.built.types.items()}

    @property
    def problems(self) -> list[Problem]:
        """The warnings about the file and the data."""
        return list(self._reader.stored.built.problems)

    def entities(
        self, label: str, *, where: Mapping[str, object] | None = None, limit: int | None = None
    ) -> pd.DataFrame:
        """A row for each entity: `entity_id`, and each property as one source stores it."""
        reader, found, most = self._reader, self._reader.label(label), _limit(limit)

        def work(sql: Sql) -> pd.DataFrame:
            condition = "true" if where is None else lookup.equal(sql, reader, found, where)
            inner = f"(SELECT * FROM {reader.tables.entities(found)} WHERE {condition})"
            return frame(
                sql, f"{reader.tables.select_entities(found, rows=inner)} ORDER BY stored.n, stored.entity{most}"
            )

        return reader.ask(work)

    def edges(self, type: str, *, limit: int | None = None) -> pd.DataFrame:
        """A row for each edge: the label and id at each end, the number of rows that state it, and its properties."""
        name = self._reader.type(type)
        count = len(self._reader.model.edge_properties(name))
        order = ", ".join(["stored.from_id", "stored.to_id", *(f"stored.p{at}" for at in range(count))])
        return self._reader.frame(f"{self._reader.tables.select_edges(name)} ORDER BY {order}{_limit(limit)}")

    def to_networkx(self) -> nx.MultiDiGraph[str]:
        """Nodes are entity ids, with `label` and the properties that are not NULL. Edges have `type`."""
        graph: nx.MultiDiGraph[str] = nx.MultiDiGraph()
        for label in self.labels:
            for row in _as_attributes(self.entities(label), "label"):
                graph.add_nodes_from([(row.pop("entity_id"), {"label": label, **row})])
        for type in self.edge_types:
            for row in _as_attributes(self.edges(type).drop(columns=["from_label", "to_label"]), "type"):
                graph.add_edges_from([(row.pop("from_id"), row.pop("to_id"), {"type": type, **row})])
        return graph

    def find(self, value: object, label: str | None = None, *, identifier: str | None = None) -> pd.DataFrame:
        """The entities that have an identifier, however it is typed, with their `label` and `matched_by`."""
        import pandas as pd

        reader = self._reader

        def work(sql: Sql) -> pd.DataFrame:
            hits, frames = lookup.find(sql, reader, value, label, identifier), []
            for name in dict.fromkeys(hit.label.name for hit in hits) or [reader.labels(label)[0].name]:
                by = {hit.entity: hit.by for hit in reversed(hits) if hit.label.name == name}
                rows = (
                    f"(SELECT * FROM {reader.tables.entities(reader.label(name))} WHERE {lookup.among('entity', by)})"
                )
                found = frame(
                    sql,
                    f"{reader.tables.select_entities(reader.label(name), rows=rows)} ORDER BY stored.n, stored.entity",
                )
                found.columns = pd.Index(distinct(["label", "matched_by", *found.columns])[2:])
                found.insert(0, "label", name)
                found.insert(2, "matched_by", [by[entity] for entity in found["entity_id"]])
                frames.append(found)
            return pd.concat(frames, ignore_index=True)

        return reader.ask(work)

    def explain(self, one: object, other: object, *, label: str | None = None) -> pd.DataFrame:
        """The shortest chain of identifiers between two records. Give each as `(source, id)`, or by an identifier."""
        import pandas as pd

        steps = self._reader.ask(lambda sql: explaining.chain(sql, self._reader, one, other, label))
        return pd.DataFrame(steps, columns=explaining.COLUMNS)

    def records(self, label: str, entity_id: str | None = None) -> pd.DataFrame:
        """A row for each row of a label's sources, or of one entity's, with its `entity_id`."""
        reader, found = self._reader, self._reader.label(label)

        def work(sql: Sql) -> pd.DataFrame:
            rows = f"(SELECT * FROM {reader.tables.records(found)} WHERE {self._only(sql, entity_id)})"
            return frame(sql, f"{reader.tables.select_records(found, rows=rows)} ORDER BY stored.n, stored.entity")

        return reader.ask(work)

    def values(self, label: str, entity_id: str | None = None) -> pd.DataFrame:
        """A row for each value that a record gives, as text: its source, and whether it was chosen or conflicts."""
        return self._values(label, entity_id, only_conflicts=False)

    def conflicts(self, label: str, entity_id: str | None = None) -> pd.DataFrame:
        """The rows of `values` for each property on which an entity's records disagree."""
        return self._values(label, entity_id, only_conflicts=True)

    def _values(self, label: str, entity_id: str | None, *, only_conflicts: bool) -> pd.DataFrame:
        reader, found = self._reader, self._reader.label(label)

        def work(sql: Sql) -> pd.DataFrame:
            only = self._only(sql, entity_id)
            return frame(sql, provenance.values(sql, reader, found, only, only_conflicts=only_conflicts))

        return reader.ask(work)

    def _only(self, sql: Sql, entity_id: str | None) -> str:
        return "true" if entity_id is None else lookup.of_entity(sql, self._reader, entity_id)

    def unresolved(self, type: str, *, limit: int | None = None) -> pd.DataFrame:
        """The rows that gave no edge, as text. Each end is `resolved`, `blank`, `no match` or `ambiguous`."""
        name = self._reader.type(type)
        ours, theirs = ["source", "from_end", "to_end"], all_shown_columns(self._reader.model, name)
        stored = [f"stored.{column}" for column in (*ours, *(f"c{at}" for at in range(len(theirs))))]
        names = map(quote, distinct([*ours, *theirs], ignore_case=True))
        columns, table = ", ".join(map("{} AS {}".format, stored, names)), self._reader.tables.unresolved(name)
        return self._reader.frame(
            f"SELECT {columns} FROM {table} AS stored ORDER BY {', '.join(stored)}{_limit(limit)}"
        )

    def shared(self) -> pd.DataFrame:
        """The identifiers' values that suspiciously many records have, or that look like a placeholder."""
        return self._reader.frame(f"SELECT * FROM {self._reader.tables.table('shared')} ORDER BY records DESC, 1, 2, 3")

    def merges(self) -> pd.DataFrame:
        """A row for each time that an entity went into another. It is `undone` if that id is in use again."""
        merges, lives = map(self._reader.tables.table, ("merges", "lives"))
        ids = "CAST(entity AS text) AS entity_id, CAST(merged_into AS text) AS merged_into"
        select = (
            f"SELECT label, {ids}, merged_at, went_into IS NULL AS undone FROM {merges} JOIN {lives} USING (entity)"
        )
        return self._reader.frame(f"{select} ORDER BY 4, 1, 2")

    def explore(self, start: object = None) -> Explorer:
        """A widget with an entity's neighbourhood, a search box and its properties. `start` is searched for."""
        from cteflow_nb.ontology.walking import Walk
        from cteflow_nb.views.explorer import Explorer

        return Explorer(Walk(self._reader), None if start is None else str(start))

    def _summary(self) -> Summary:
        built = self._reader.stored.built
        return Summary(self.version, built.labels, built.types, built.problems)

    def __repr__(self) -> str:
        return self._summary().text()

    def _repr_html_(self) -> str:
        return self._summary().html()


def _limit(limit: object) -> str:
    if limit is not None and (isinstance(limit, bool) or not str(limit).isdecimal() or int(str(limit)) >= 2**63):
        raise FlowError(f"limit must be a whole number, 0 or more, not {limit!r}.")
    return "" if limit is None else f" LIMIT {int(str(limit))}"


def _as_attributes(rows: pd.DataFrame, ours: str) -> list[dict[str, Any]]:
    """A property that has the name of our own attribute gets `_2`."""
    names = distinct([ours, *rows.columns])[1:]
    return [
        {name: value for name, value, there in zip(names, values, present, strict=True) if there}
        for values, present in zip(rows.astype(object).to_numpy(), rows.notna().to_numpy(), strict=True)
    ]
