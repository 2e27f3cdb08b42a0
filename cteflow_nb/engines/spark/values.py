"""Spark's types as PostgreSQL's, and its rows as ours, through Arrow."""

import json
import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from cteflow_nb.engines.rows import Rows, arrow_type, json_items
from cteflow_nb.sql.columns import MOMENTS, Column, Columns, Kind
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.spark import Shape, spelling
from cteflow_nb.sql.translate.terms import Type

_TYPES = {
    "tinyint": Type(Kind.INTEGER, "TINYINT"), "smallint": t.SMALLINT, "int": t.INTEGER, "bigint": t.BIGINT,
    "float": t.REAL, "double": t.DOUBLE, "boolean": t.BOOLEAN, "string": t.TEXT, "void": t.TEXT, "date": t.DATE,
    "timestamp": t.INSTANT, "timestamp_ntz": t.TIMESTAMP, "binary": Type(Kind.BYTES, "BLOB"),
}  # fmt: skip
_SPELLED = {"TINYINT": "smallint", "FLOAT": "real", "DOUBLE": "double precision", "VARCHAR": "text", "BLOB": "bytea"}
_NESTED = ("struct<", "map<", "array<")


def _type(given: Any) -> Type:
    name = given.simpleString()
    if found := re.fullmatch(r"decimal\((\d+),(\d+)\)", name):
        return t.decimal(int(found[1]) - int(found[2]), int(found[2]))
    if name.startswith("array<") and (item := _type(given.elementType)).kind not in (Kind.ARRAY, Kind.OTHER):
        return item.array
    if re.match("interval (day|hour|minute|second)", name):
        return t.INTERVAL
    return _TYPES.get(re.sub(r"(var)?char\(\d+\)", "string", name)) or Type(Kind.OTHER, name)


def shape(schema: Any) -> Shape:
    return Shape([field.name for field in schema], [_type(field.dataType) for field in schema])


def _spelled(known: Type) -> str:
    if known.kind == Kind.ARRAY:
        return f"{_spelled(known.item)}[]"
    if known.kind == Kind.NUMERIC:
        return known.carrier.replace("DECIMAL", "numeric") if known.digits else "numeric"
    return known.carrier if known.kind == Kind.OTHER else _SPELLED.get(known.carrier, known.carrier.lower())


def columns(names: Sequence[str], types: Sequence[Type]) -> Columns:
    return tuple(Column(name, _spelled(known), known.kind) for name, known in zip(names, types, strict=True))


def _is_nested(known: Type) -> bool:
    return known.kind == Kind.ARRAY or known.carrier.startswith(_NESTED)


def selected(at: int, known: Type, timezone: str) -> str:
    """Spark's SQL for the column `c<at>`, as Arrow is to carry it."""
    if _is_nested(known):
        options = f"'timeZone', {spelling.text(timezone)}, 'ignoreNullFields', 'false'"
        moments = (
            "'timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSSXXX', 'timestampNTZFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS'"
        )
        return f"to_json(c{at}, map({options}, {moments}))"
    if known.kind == Kind.BYTES:
        return rf"'\\x' || lower(hex(c{at}))"
    if known.kind == Kind.INTERVAL:
        return f"c{at} DIV INTERVAL '0.000001' SECOND"
    return (
        f"CAST(c{at} AS STRING)"
        if known.kind in (Kind.OTHER, Kind.TEXT) or known.carrier.startswith("DECIMAL")
        else f"c{at}"
    )


def _span(micros: int | None) -> str | None:
    if micros is None:
        return None
    days, rest = divmod(abs(micros), 86_400_000_000)
    seconds, fraction = divmod(rest, 1_000_000)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}" + f".{fraction:06}".rstrip("0").rstrip(
        "."
    )
    sign = "-" * (micros < 0)
    whole = f"{sign}{days} day{'s' * (days != 1 or micros < 0)}" if days else ""
    return " ".join(filter(None, (whole, sign + clock if rest or not days else "")))


def rows(batch: pa.RecordBatch, names: Sequence[str], types: Sequence[Type], timezone: str) -> Rows:
    described, arrays = columns(names, types), []
    for column, known, array in zip(described, types, batch.columns, strict=True):
        if column.kind is Kind.INTERVAL:
            array = pa.array(map(_span, array.to_pylist()), pa.string())
        elif column.kind in (Kind.INTEGER, Kind.BOOLEAN, *MOMENTS) or known == t.DOUBLE:
            array = array.cast(arrow_type(column, timezone))
        else:
            array = array.cast(pa.string())
        arrays.append(array)
    decoders = {at: json.loads for at, known in enumerate(types) if _is_nested(known)}
    items = {
        at: (columns([""], [known.item])[0], json_items) for at, known in enumerate(types) if known.kind == Kind.ARRAY
    }
    return Rows(described, arrays, batch.num_rows, decoders, items)
