"""The rows of a label's sources in one table, with their keys, and the links that equal keys make between them."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from cteflow_nb.ontology import layout
from cteflow_nb.ontology.model import Identifier, Label, Source, position
from cteflow_nb.ontology.normalizers import keys_of, padded
from cteflow_nb.ontology.settings import Settings
from cteflow_nb.ontology.staging import Staged, in_one_type
from cteflow_nb.ontology.workshop import Made, Workshop, union
from cteflow_nb.sql.columns import NUMBERS
from cteflow_nb.sql.names import literal

_NO_TEXT = 'CAST(NULL AS text) COLLATE "C"'


@dataclass(frozen=True)
class Keyed:
    """`table` has `n`, `record`, `source`, `id`, `content`, and `columns`: the keys and the properties.

    `n` numbers the rows of all labels, in no order. `record` is a hash of the id and its space.
    """

    label: Label
    table: Made
    columns: list[str]
    repeats: bool
    """Whether a record may have several rows."""
    blanks: list[int]
    """How many rows of each source have no id."""


def keyed(shop: Workshop, label: Label, staged: Mapping[str, Staged], settings: Settings, offset: int) -> Keyed:
    tables = [staged[source.table] for source in label.sources]
    ids = [
        _kept(shop, staged[one.table], Identifier(one.id_field, one.id_field, "verbatim"), settings)
        for one in label.sources
    ]
    counts = [_counts(shop, table, id) for table, id in zip(tables, ids, strict=True)]
    repeats = any(count < table.table.rows for (_, count), table in zip(counts, tables, strict=True))
    properties = [
        list(in_one_type([_holder(source, staged, name) for source in label.sources])) for name in label.properties
    ]
    selects = []
    for at, (source, table) in enumerate(zip(label.sources, tables, strict=True)):
        columns = [f"{offset} + raw.n AS n", f"{at} AS source", f"{ids[at]} AS id"]
        columns += [f"{_content(source, table) if repeats else _NO_TEXT} AS content"]
        columns += [
            f"{_key(shop, source, table, name, settings)} AS {layout.key(label, name)}" for name in label.identifiers
        ]
        columns += [f"{values[at]} AS p{number}" for number, values in enumerate(properties)]
        offset += table.table.rows
        selects.append(f"SELECT {', '.join(columns)} FROM {table.source()}")
    spaces = " ".join(f"WHEN {at} THEN {literal(json.dumps(label.space(one)))}" for at, one in enumerate(label.sources))
    kept = [*(f"k{at}" for at in range(len(label.identifiers))), *(f"p{at}" for at in range(len(properties)))]
    record = shop.sql.hashed(f"CASE source {spaces} END || coalesce('=' || id, '#' || content)")
    made = shop.make(
        "keyed",
        f"SELECT n, "
        f"{record} AS record, "
        f"source, id, content, {', '.join(kept)} FROM (\n{union(selects)}\n) AS every_source",
    )
    return Keyed(label, made, kept, repeats, [blanks for blanks, _ in counts])


def _holder(source: Source, staged: Mapping[str, Staged], name: str) -> tuple[Staged, str] | None:
    at = position(name, source.properties)
    return None if at is None else (staged[source.table], source.properties[at])


def _counts(shop: Workshop, table: Staged, id: str) -> tuple[int, int]:
    ids = f"SELECT {id} AS id FROM {table.table} AS raw"
    blanks, distinct = shop.row(f"SELECT count(*) - count(id), count(DISTINCT id) FROM ({ids}) AS ids")
    return blanks, distinct


def _content(source: Source, table: Staged) -> str:
    """Orders the rows of one record, and stands for the id of a row that has none."""
    texts = [f"coalesce(md5({table.text(name)}), '')" for name in sorted(source.properties, key=str.casefold)]
    return f"""md5(array_to_string(ARRAY[{", ".join(texts)}], ',')) COLLATE "C\""""


def _key(shop: Workshop, source: Source, table: Staged, name: str, settings: Settings) -> str:
    return _kept(shop, table, identifier, settings) if (identifier := source.identifier(name)) else _NO_TEXT


def _kept(shop: Workshop, table: Staged, identifier: Identifier, settings: Settings) -> str:
    """Its key, or NULL if that is excluded."""
    name, column, rule = identifier
    values, key = settings.exclude.get(name.casefold(), []), table.key(column, rule)
    values = [*values, *(padded(rule, value) for value in values if table.column(column).kind in NUMBERS)]
    excluded = keys_of(shop.sql, rule, values, settings.phone_region)
    return f"CASE WHEN {key} NOT IN ({', '.join(map(literal, excluded))}) THEN {key} END" if excluded else key


def repeated(shop: Workshop, rows: Keyed) -> Iterator[tuple[str | None, str, Made]]:
    """For each way in which rows are joined: its identifier, its SQL, and `(value, first, size)` of its repeats."""
    ways: list[tuple[str | None, str]] = [(name, layout.key(rows.label, name)) for name in rows.label.identifiers]
    ways += [(None, "record")] * rows.repeats
    for name, value in ways:
        groups = f"SELECT {value} AS value, min(n) AS first, count(*) AS size FROM {rows.table} "
        yield name, value, shop.make("repeats", f"{groups} WHERE {value} IS NOT NULL GROUP BY 1 HAVING count(*) > 1")


def links(rows: Keyed, value: str, groups: Made) -> str:
    """Each row is linked to the first of its value, so a value that m rows share costs m links, not m²."""
    return f"SELECT n AS a, first AS b FROM {rows.table} JOIN {groups} ON value = {value} WHERE n <> first"
