"""Finding entities and records: by an identifier as it is typed, by an id, or by part of a caption."""

import re
import uuid
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cteflow_nb.errors import FlowError
from cteflow_nb.ontology import layout, merging
from cteflow_nb.ontology.dialects import Sql
from cteflow_nb.ontology.model import Label, position, same
from cteflow_nb.ontology.normalizers import as_text, keys_of, normalized, padded
from cteflow_nb.ontology.reader import Reader, chosen
from cteflow_nb.ontology.settings import typed
from cteflow_nb.sql.columns import Kind
from cteflow_nb.sql.names import literal

_KEEP_DIGITS_ONLY = ("cpf", "cnpj", "digits", "phone")
_LEAST_DIGITS = 7


class Hit(NamedTuple):
    label: Label
    by: str
    entity: str
    n: int
    """Its first row that matched."""


def among(column: str, values: Iterable[str]) -> str:
    return f"{column} IN ({listed})" if (listed := ", ".join(map(literal, values))) else "false"


def present_id(sql: Sql, reader: Reader, text: str) -> str | None:
    """The entity that has that id, or that the one which had it went into."""
    try:
        given = str(uuid.UUID(text.strip()))
    except ValueError:
        return None
    present = "CAST(coalesce(went_into, entity) AS text)"
    rows = sql.session.execute(f"SELECT {present} FROM {reader.tables.table('lives')} WHERE entity = '{given}'")
    return rows[0][0] if rows else None


def of_entity(sql: Sql, reader: Reader, entity_id: object) -> str:
    """A condition on the column `entity`."""
    if (found := present_id(sql, reader, str(entity_id))) is None:
        raise FlowError(f"no entity has the id {entity_id!r}. To look one up by an identifier, use graph.find().")
    return among("entity", [found])


def find(sql: Sql, reader: Reader, value: object, label: object, identifier: object) -> list[Hit]:
    """By an identifier; and only if none matches, by a record's id or an entity's."""
    labels, text = reader.labels(label), "" if value is None else typed(value)
    if identifier is not None:
        ids = [source.id_field for one in labels for source in one.sources]
        identifier = chosen("identifier", identifier, [*(name for one in labels for name in one.identifiers), *ids])
    wanted = [(one, name) for one in labels for name in one.identifiers if identifier is None or same(name, identifier)]
    # The digits of an address or of a plate are no number, and those of "CPF 529.982.247-25" are.
    is_word = identifier is None and any(map(str.isalpha, text))

    def by_identifiers(*, digits_too: bool) -> list[Hit]:
        tests = [(one, name, _has_key(sql, reader, one, name, value, digits_too=digits_too)) for one, name in wanted]
        return [hit for test in tests if test[2] != "false" for hit in hits(sql, reader, *test)]

    found = by_identifiers(digits_too=not is_word)
    for one in [] if found else labels:
        for at, source in enumerate(one.sources):
            if identifier is None or same(source.id_field, identifier):
                condition = f"source = {at} AND {among('id', keys_of(sql, 'verbatim', [text], ''))}"
                found += hits(sql, reader, one, source.id_field, condition)
    if not found and identifier is None and (entity := present_id(sql, reader, text)):
        found = [hit for one in labels for hit in hits(sql, reader, one, "entity_id", among("entity", [entity]))]
    if not found and is_word and "@" not in text and len(re.findall(r"\d", text)) >= _LEAST_DIGITS:
        found = by_identifiers(digits_too=True)
    return found


def _has_key(sql: Sql, reader: Reader, label: Label, name: str, value: object, *, digits_too: bool) -> str:
    text, keys = "" if value is None else typed(value), []
    for rule in label.rules(name):
        if digits_too or rule not in _KEEP_DIGITS_ONLY or (rule == "cnpj" and len(re.sub(r"\W", "", text)) == 14):
            spelled = text if isinstance(value, str) else padded(rule, text)
            keys += keys_of(sql, rule, [spelled], reader.stored.settings.phone_region)
    return among(layout.key(label, name), keys)


def hits(sql: Sql, reader: Reader, label: Label, by: str, condition: str) -> list[Hit]:
    select = (
        f"SELECT CAST(entity AS text), min(n) FROM {reader.tables.records(label)} WHERE {condition} GROUP BY entity"
    )
    return [Hit(label, by, entity, n) for entity, n in sql.session.execute(f"{select} ORDER BY 2")]


def equal(sql: Sql, reader: Reader, label: Label, where: Mapping[str, object]) -> str:
    """A condition on a label's entities: each of those properties has that value, or one of that list."""
    if not isinstance(where, Mapping):
        raise FlowError('where must map properties to values, such as {"colour": "silver"}.')
    columns, conditions = merging.properties(sql, label, reader.tables.entities(label)), ["true"]
    for name, wanted in where.items():
        column = columns[label.properties.index(chosen("property", name, list(label.properties)))]
        if column.kind in (Kind.JSON, Kind.ARRAY, Kind.BYTES, Kind.INTERVAL):
            raise FlowError(f'where cannot compare "{name}", which is of type {column.type}. Filter the frame instead.')
        values = list(wanted) if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
        texts = [typed(value) for value in values if value is not None]
        if column.kind is Kind.INTEGER:  # DuckDB would round '1.5'
            texts = [text for text in texts if not re.fullmatch(r"-?\d*\.\d*[1-9]\d*", text)]
        null = f" OR {column.name} IS NULL" if any(value is None for value in values) else ""
        conditions.append(f"({among(column.name, texts)}{null})")
    return " AND ".join(conditions)


def caption(sql: Sql, reader: Reader, label: Label) -> str:
    """SQL on a label's entities."""
    columns = merging.properties(sql, label, reader.tables.entities(label))
    named = [columns[label.properties.index(name)] for name in label.captions]
    texts = [normalized(sql, "verbatim", column.name, column.kind) for column in named]
    return f"coalesce({', '.join(texts)}, left(CAST(entity AS text), 8))"


def containing(sql: Sql, reader: Reader, label: Label, text: str, most: int) -> list[str]:
    """The first entities whose caption, or one of whose indexed fields, holds a text in any letter case."""
    columns = merging.properties(sql, label, reader.tables.entities(label))
    indexed = [
        column
        for name, column in zip(label.properties, columns, strict=True)
        if position(name, label.indexed) is not None
    ]
    places = [caption(sql, reader, label), *(as_text(one.name, one.kind) for one in indexed)]
    part = f"lower({sql.composed(f'CAST({literal(typed(text).strip())} AS text)')})"
    found = " OR ".join(f"strpos(lower({sql.composed(f'({place})')}), {part}) > 0" for place in places)
    select = f"SELECT CAST(entity AS text) FROM {reader.tables.entities(label)} WHERE {found} ORDER BY n LIMIT {most}"
    return [entity for (entity,) in sql.session.execute(select)]
