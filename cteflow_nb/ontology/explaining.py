"""The shortest chain of identifiers between two records of one entity."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import networkx as nx

from cteflow_nb.errors import FlowError
from cteflow_nb.ontology import lookup
from cteflow_nb.ontology.dialects import Sql
from cteflow_nb.ontology.lookup import Hit, among
from cteflow_nb.ontology.model import SCHEMA, Label, position, same, unique
from cteflow_nb.ontology.normalizers import keys_of
from cteflow_nb.ontology.reader import Reader, chosen
from cteflow_nb.ontology.settings import typed

COLUMNS = ["from_source", "from_record", "from_value", "identifier", "key", "to_value", "to_source", "to_record"]


class _Row(NamedTuple):
    n: int
    record: str
    source: int
    id: str | None
    keys: tuple[str | None, ...]
    stored: tuple[str | None, ...]


def chain(sql: Sql, reader: Reader, one: object, other: object, label: object) -> list[tuple[Any, ...]]:
    starts, ends = _located(sql, reader, one, label), _located(sql, reader, other, label)
    pairs = [(start, end) for start in starts for end in ends if start.entity == end.entity]
    if not pairs:
        raise FlowError(f"{one!r} and {other!r} are of different entities: no chain of identifiers joins them.")
    if len({start.entity for start, _ in pairs}) > 1:
        raise FlowError(f"{one!r} and {other!r} fit several entities. Give a label, or each as (source, id).")
    start, end = pairs[0]
    rows = {row.n: row for row in _rows(sql, reader, start.label, start.entity)}
    graph: nx.Graph[Any] = nx.Graph()
    for row in rows.values():
        graph.add_node(row.record)
        for way, value in _ways(start.label, row):
            graph.add_edge(row.record, way, row=row, value=value)
    path = nx.shortest_path(graph, rows[start.n].record, rows[end.n].record)
    steps = []
    for (first, second), way in zip(pairwise(path[::2]), path[1::2], strict=True):
        here, there = graph.edges[first, way], graph.edges[second, way]
        paths = [start.label.sources[side["row"].source].path for side in (here, there)]
        steps.append((paths[0], here["row"].id, here["value"], *way, there["value"], paths[1], there["row"].id))
    return steps


def _ways(label: Label, row: _Row) -> Iterator[tuple[tuple[str, str], str | None]]:
    """Each identifier of a row and its key, with the value as it is stored."""
    source = label.sources[row.source]
    for name, key in zip(label.identifiers, row.keys, strict=True):
        if key is not None and (identifier := source.identifier(name)):
            yield (name, key), row.stored[position(identifier.column, label.properties) or 0]


def _rows(sql: Sql, reader: Reader, label: Label, entity: str) -> Iterator[_Row]:
    keys = [f"k{at}" for at in range(len(label.identifiers))]
    used = {one.column.casefold() for source in label.sources for one in source.identifiers}
    stored = [f"CAST(p{at} AS text)" if name.casefold() in used else "NULL" for at, name in enumerate(label.properties)]
    columns = ", ".join(["n", "CAST(record AS text)", "source", "id", *keys, *stored])
    select = f"SELECT {columns} FROM {reader.tables.records(label)} WHERE {among('entity', [entity])} ORDER BY n"
    for n, record, source, id, *rest in sql.session.execute(select):
        yield _Row(n, record, source, id, tuple(rest[: len(keys)]), tuple(rest[len(keys) :]))


def _located(sql: Sql, reader: Reader, given: object, label: object) -> list[Hit]:
    """A record as `(source, id)`, or else the first that has an identifier."""
    if not isinstance(given, tuple | list):
        if hits := lookup.find(sql, reader, given, label, None):
            return hits
        raise FlowError(f"no record has the identifier {given!r}. A record can also be given as (source, id).")
    if len(given) != 2:
        raise FlowError(f'a record is given as (source, id), such as ("{SCHEMA}/crm", 17), not as {given!r}.')
    labels = reader.labels(label)
    tables = list(unique(source.table for one in labels for source in one.sources))
    table = chosen("source", str(given[0]).removeprefix(f"{SCHEMA}/"), tables)
    ids, hits = keys_of(sql, "verbatim", [typed(given[1])], ""), []
    for one in labels:
        for at, source in enumerate(one.sources):
            if same(source.table, table):
                hits += lookup.hits(sql, reader, one, source.id_field, f"source = {at} AND {among('id', ids)}")
    if not hits:
        raise FlowError(f"{SCHEMA}/{table} has no record of the id {given[1]!r}.")
    return hits
