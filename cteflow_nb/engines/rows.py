"""Fetched rows. They are held as the database's own text, which is exact, and become values only for a frame."""

import datetime as dt
import json
import re
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

import pandas as pd
import pyarrow as pa

from cteflow_nb.sql.columns import Column, Columns, Kind

Decoder = Callable[[str], Any]

_INTERVAL = re.compile(
    r"(?:([-+]?\d+) years? ?)?(?:([-+]?\d+) mon(?:th)?s? ?)?(?:([-+]?\d+) days? ?)?(?:([-+]?)(\d+):(\d+):([\d.]+))?"
)


@dataclass(frozen=True)
class Rows:
    columns: Columns
    texts: Sequence[pa.Array | pa.ChunkedArray]
    """One array of strings a column. Truth values are `true` and `false`, and bytes are `\\x` and hex digits."""
    count: int
    decoders: Mapping[int, Decoder] = field(default_factory=dict)
    """The engine's own readers, by column, for types such as arrays."""
    items: Mapping[int, tuple[Column, Decoder]] = field(default_factory=dict)
    """For each column of arrays: what an item is, and how an array is split into their texts."""

    @staticmethod
    def joined(batches: Iterable["Rows"]) -> "Rows":
        every = list(batches)
        texts = [pa.chunked_array(parts) for parts in zip(*(batch.texts for batch in every), strict=True)]
        return replace(every[0], texts=texts, count=sum(batch.count for batch in every))

    def cells(self) -> list[tuple[str | None, ...]]:
        return list(zip(*(texts.to_pylist() for texts in self.texts), strict=True))

    def frame(self, timezone: str, *, decimals: bool = False) -> pd.DataFrame:
        series = {
            column.name: _series(column, texts, self.decoders.get(at), timezone, decimals)
            for at, (column, texts) in enumerate(zip(self.columns, self.texts, strict=True))
        }
        return pd.DataFrame(series, index=pd.RangeIndex(self.count), copy=False)


def _series(column: Column, texts: Any, decoder: Decoder | None, timezone: str, decimals: bool) -> Any:
    kind = column.kind
    typed = {
        Kind.INTEGER: pa.int64(),
        Kind.FLOAT: pa.float64(),
        Kind.NUMERIC: None if decimals else pa.float64(),
        Kind.BOOLEAN: pa.bool_(),
        Kind.DATE: pa.date32(),
        Kind.TIMESTAMP: pa.timestamp("ns" if column.type == "TIMESTAMP_NS" else "us"),
        Kind.INSTANT: pa.timestamp("us", timezone),
    }.get(kind or Kind.OTHER)
    if typed is not None:
        try:
            return texts.cast(typed).to_pandas(
                types_mapper={pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}.get
            )
        except ValueError:
            pass  # a value that the type cannot hold, such as infinity: the column becomes one of objects
    if kind is Kind.INSTANT:
        decoder = lambda text: pd.Timestamp(dt.datetime.fromisoformat(text)).tz_convert(timezone)  # noqa: E731
    decode = decoder or _DECODERS.get(kind)
    if decode is None:
        return texts.to_pandas()
    values = [None if text is None else _decoded(decode, text) for text in texts.to_pylist()]
    durations = kind is Kind.INTERVAL and all(value is None or isinstance(value, dt.timedelta) for value in values)
    return pd.Series(values, dtype="timedelta64[us]" if durations else object)


def _decoded(decode: Decoder, text: str) -> Any:
    """A value that Python has no type for, such as `infinity` or a year BC, stays as the database's text."""
    try:
        return decode(text)
    except (ValueError, OverflowError, RecursionError):
        return text


def interval(text: str) -> dt.timedelta | pd.DateOffset:
    """A month has no fixed length, so an interval with months is a DateOffset."""
    parts = _INTERVAL.fullmatch(text)
    if parts is None:
        raise ValueError(text)
    years, months, days, hours, minutes = (int(parts[at] or 0) for at in (1, 2, 3, 5, 6))
    micros = int(((hours * 60 + minutes) * 60 + Decimal(parts[7] or 0)) * 1_000_000) * (-1 if parts[4] == "-" else 1)
    if years or months:
        units: dict[str, Any] = {"months": years * 12 + months, "days": days, "microseconds": micros}
        return pd.DateOffset(**{unit: count for unit, count in units.items() if count})
    if abs(days * 86_400_000_000 + micros) >= 2**63:
        raise OverflowError(text)
    return dt.timedelta(days=days, microseconds=micros)


_DECODERS: dict[Kind | None, Decoder] = {
    Kind.INTEGER: int,
    Kind.NUMERIC: Decimal,
    Kind.DATE: dt.date.fromisoformat,
    Kind.TIME: dt.time.fromisoformat,
    Kind.TIMESTAMP: lambda text: pd.Timestamp(dt.datetime.fromisoformat(text)),
    Kind.INTERVAL: interval,
    Kind.BYTES: lambda text: bytes.fromhex(text[2:]),
    Kind.UUID: uuid.UUID,
    Kind.JSON: json.loads,
}
