"""Columns, and the few kinds of type that the product tells apart."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    INTEGER = "integer"
    FLOAT = "float"
    NUMERIC = "numeric"
    BOOLEAN = "boolean"
    TEXT = "text"
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"
    INSTANT = "timestamptz"
    INTERVAL = "interval"
    BYTES = "bytes"
    UUID = "uuid"
    JSON = "json"
    ARRAY = "array"
    OTHER = "other"


NUMBERS = frozenset({Kind.INTEGER, Kind.FLOAT, Kind.NUMERIC})
MOMENTS = frozenset({Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT})


@dataclass(frozen=True)
class Column:
    """`type` is spelled as the engine spells it in a cast. It and `kind` are None where no engine was asked."""

    name: str
    type: str | None = None
    kind: Kind | None = None


Columns = tuple[Column, ...]
