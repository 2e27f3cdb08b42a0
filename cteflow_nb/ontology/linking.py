"""Edges: each end of a row is looked up in its label's records, by one field after another."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cteflow_nb.ontology import layout
from cteflow_nb.ontology.layout import Layout
from cteflow_nb.ontology.model import End, Link, Model, position, same, unique
from cteflow_nb.ontology.staging import Staged, in_one_type
from cteflow_nb.ontology.workshop import Made, Workshop, union
from cteflow_nb.sql.columns import Kind
from cteflow_nb.sql.names import literal


class Counts(NamedTuple):
    edges: int
    unresolved: int
    unmatched: int
    """The unresolved rows that are not simply blank."""


def shown_columns(model: Model, link: Link) -> tuple[str, ...]:
    """Those that are kept of an unresolved row: the ones that the edge reads, after any id that a node gives it."""
    return unique([*(source.id_field for source in model.sources if source.table == link.table), *link.columns])


def all_shown_columns(model: Model, type: str) -> tuple[str, ...]:
    return unique(name for link in model.types[type] for name in shown_columns(model, link))


class Linker:
    def __init__(self, shop: Workshop, staged: Mapping[str, Staged], tables: Layout) -> None:
        self._shop, self._staged, self._tables, self._model = shop, staged, tables, tables.model
        self._lookups: dict[str, Made] = {}

    def write(self, type: str) -> Counts:
        links, names = self._model.types[type], self._model.edge_properties(type)
        values = [list(in_one_type([self._holder(link, name, link.properties) for link in links])) for name in names]
        selects = [self._select(link, [every[at] for every in values]) for at, link in enumerate(links)]
        rows = self._shop.make("edges", union(selects))
        ends = ["from_label", "from_id", "to_label", "to_id"]
        kinds = {column.name: column.kind for column in self._shop.session.describe(f"SELECT * FROM {rows}")}
        # Rows are compared, and PostgreSQL has no equality for json, among others.
        as_text = {name for name, kind in kinds.items() if kind in (Kind.JSON, Kind.OTHER)}
        own = {f"p{at}": f"CAST(p{at} AS text)" if f"p{at}" in as_text else f"p{at}" for at in range(len(names))}
        columns = ", ".join([*ends, "count(*) AS row_count", *(f"{sql} AS {name}" for name, sql in own.items())])
        whole = "from_id IS NOT NULL AND to_id IS NOT NULL"
        edges, unresolved = self._tables.edges(type), self._tables.unresolved(type)
        groups = ", ".join([*ends, *own.values()])
        count = self._shop.keep(edges, f"SELECT {columns} FROM {rows} WHERE {whole} GROUP BY {groups}")
        self._shop.sql.index_keys(edges, ["from_id", "to_id"])
        shown = ", ".join(f"c{at}" for at in range(len(all_shown_columns(self._model, type))))
        lost = self._shop.keep(unresolved, f"SELECT source, from_end, to_end, {shown} FROM {rows} WHERE NOT ({whole})")
        self._shop.drop(rows)
        unmatched = " OR ".join(f"{end}_end NOT IN ('resolved', 'blank')" for end in ("from", "to"))
        return Counts(count, lost, self._shop.row(f"SELECT count(*) FROM {unresolved} WHERE {unmatched}")[0])

    def _holder(self, link: Link, name: str, among: tuple[str, ...]) -> tuple[Staged, str] | None:
        return None if (at := position(name, among)) is None else (self._staged[link.table], among[at])

    def _select(self, link: Link, properties: list[str]) -> str:
        table = self._staged[link.table]
        columns, joins = [f"CAST({literal(link.path)} AS text) AS source"], []
        for side, end in zip(("from", "to"), link.ends, strict=True):
            tries = {f"{side}_{at}": attempt for at, attempt in enumerate(self._attempts(link, end))}
            joins += [f"LEFT JOIN {keys} AS {alias} ON {alias}.value = {key}" for alias, (key, keys) in tries.items()]
            entity = f"coalesce({', '.join(f'{alias}.entity' for alias in tries)})"
            found = f"coalesce({', '.join(f'{alias}.value' for alias in tries)})"
            given = f"coalesce({', '.join(table.key(match.column, 'verbatim') for match in end.matches)})"
            label = next(name for name in self._model.labels if same(name, end.label))
            columns += [
                f"CAST({literal(label)} AS text) AS {side}_label, {entity} AS {side}_id",
                f"CASE WHEN {entity} IS NOT NULL THEN 'resolved' WHEN {found} IS NOT NULL THEN 'ambiguous' "
                f"WHEN {given} IS NULL THEN 'blank' ELSE 'no match' END AS {side}_end",
            ]
        columns += [f"{value} AS p{at}" for at, value in enumerate(properties)]
        for at, name in enumerate(all_shown_columns(self._model, link.type)):
            holder = self._holder(link, name, shown_columns(self._model, link))
            columns.append(f"""{table.text(holder[1]) if holder else 'CAST(NULL AS text) COLLATE "C"'} AS c{at}""")
        return f"SELECT {', '.join(columns)} FROM {table.source()} {' '.join(joins)}"

    def _attempts(self, link: Link, end: End) -> Iterator[tuple[str, Made]]:
        """Each key of a row to try, with the table in which to look it up."""
        table, label = self._staged[link.table], self._model.label(end.label)
        assert label
        records = self._tables.records(label)
        for match in end.matches:
            if not match.by_id and position(match.field, label.identifiers) is not None:
                key = layout.key(label, match.field)
                keys = self._lookup(f"SELECT DISTINCT {key} AS value, entity FROM {records} WHERE {key} IS NOT NULL")
                yield from ((table.key(match.column, rule), keys) for rule in label.rules(match.field))
            else:  # an id that two id spaces give to two entities names neither
                sources = ", ".join(map(str, self._model.id_sources(link, end, match)))
                entity = f"CASE WHEN count(*) = 1 THEN {self._shop.sql.least_id('entity')} END AS entity"
                pairs = f"SELECT DISTINCT id, entity FROM {records} WHERE source IN ({sources}) AND id IS NOT NULL"
                keys = self._lookup(f"SELECT id AS value, {entity} FROM ({pairs}) AS pairs GROUP BY id")
                yield table.key(match.column, "verbatim"), keys

    def _lookup(self, select: str) -> Made:
        if select not in self._lookups:
            self._lookups[select] = self._shop.make("lookup", select)
        return self._lookups[select]
