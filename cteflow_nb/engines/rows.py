"""Fetched rows, and what each type means in a frame.

A column is the database's own text, which is exact, unless an engine could give the very values that its text means.
"""

from __future__ import annotations

import datetime as dt
import json
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from cteflow_nb.engines import moments
from cteflow_nb.sql.columns import MOMENTS, NUMBERS, Column, Columns, Kind

if TYPE_CHECKING:  # pandas takes as long to import as all the rest, and only a frame needs it
    import pandas as pd

Decoder = Callable[[str], Any]

_INTERVAL = re.compile(
    r"(?:([-+]?\d+) years? ?)?(?:([-+]?\d+) mon(?:th)?s? ?)?(?:([-+]?\d+) days? ?)?(?:([-+]?)(\d+):(\d+):([\d.]+))?"
)
_TYPES = {
    Kind.INTEGER: pa.int64(),
    Kind.FLOAT: pa.float64(),
    Kind.BOOLEAN: pa.bool_(),
    Kind.DATE: pa.date32(),
    Kind.TIME: pa.time64("us"),
    Kind.INTERVAL: pa.duration("us"),
    Kind.BYTES: pa.binary(),
}


@dataclass(frozen=True)
class Rows:
    columns: Columns
    arrays: Sequence[pa.Array | pa.ChunkedArray]
    """One a column: its `texts`, or from `Session.stream` perhaps its values, in its `arrow_type`."""
    count: int
    decoders: Mapping[int, Decoder] = field(default_factory=dict)
    """The engine's own readers, by column, for types such as arrays."""
    items: Mapping[int, tuple[Column, Decoder]] = field(default_factory=dict)
    """For each column of arrays: what an item is, and how an array is split into their texts."""

    @property
    def texts(self) -> list[pa.Array | pa.ChunkedArray]:
        """One array of strings a column. Truth values are `true` and `false`, and bytes are `\\x` and hex digits."""
        return list(map(as_text, self.arrays))

    @staticmethod
    def joined(batches: Iterable[Rows]) -> Rows:
        every = list(batches)
        arrays = list(map(_joined, zip(*(batch.arrays for batch in every), strict=True)))
        return replace(every[0], arrays=arrays, count=sum(batch.count for batch in every))

    def part(self, start: int, most: int) -> Rows:
        count = min(most, self.count - start)
        return replace(self, arrays=[array.slice(start, count) for array in self.arrays], count=count)

    def cells(self) -> list[tuple[str | None, ...]]:
        return list(zip(*(texts.to_pylist() for texts in self.texts), strict=True))

    def frame(self, timezone: str, *, decimals: bool = False) -> pd.DataFrame:
        import pandas as pd

        series = {
            column.name: _series(column, array, self.decoders.get(at), timezone, decimals)
            for at, (column, array) in enumerate(zip(self.columns, self.arrays, strict=True))
        }
        return pd.DataFrame(series, index=pd.RangeIndex(self.count), copy=False)


def regrouped(batches: Iterable[Rows], size: int) -> Iterator[Rows]:
    """The same rows in batches of `size`, but for the last; one empty batch if there are no rows."""
    held: list[Rows] = []
    count = total = 0
    for batch in batches:
        held.append(batch)
        count, total = count + batch.count, total + batch.count
        if count >= size:
            rows = Rows.joined(held)
            for start in range(0, count - size + 1, size):
                yield rows.part(start, size)
            held, count = [rows.part(count - count % size, size)], count % size
    if count or not total:
        yield Rows.joined(held)


def json_items(text: str) -> list[str | None]:
    items = json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
    return [json.dumps(item) if isinstance(item, bool) else item for item in items]


def arrow_type(column: Column, timezone: str) -> pa.DataType:
    """It is the same from every engine. That of a `numeric` depends on its values, so here it is text."""
    if column.kind in (Kind.TIMESTAMP, Kind.INSTANT):
        unit = "ns" if (column.type or "").endswith("_NS") else "us"
        return pa.timestamp(unit, timezone if column.kind is Kind.INSTANT else None)
    return _TYPES.get(column.kind or Kind.OTHER, pa.string())


def as_text(array: Any) -> Any:
    if pa.types.is_timestamp(array.type):
        return moments.spelled(array.cast(pa.int64()).to_pylist(), array.type)
    return array.cast(pa.string())


def as_values(array: Any, kind: pa.DataType) -> Any:
    """A ValueError if a text stands for a value that the type cannot hold, such as infinity."""
    try:
        return array.cast(kind)
    except pa.ArrowInvalid:
        if getattr(kind, "tz", None) is None or kind.unit != "us":
            raise
    # Before standard time an offset had seconds, which Arrow cannot parse.
    return pa.array([text and dt.datetime.fromisoformat(text) for text in array.to_pylist()], kind)


def _joined(parts: Iterable[Any]) -> pa.ChunkedArray:
    chunks = [chunk for part in parts for chunk in getattr(part, "chunks", [part])]
    kinds = {chunk.type for chunk in chunks}
    if len(kinds) > 1:  # an engine gives a batch as text if it has doubts about a value
        (kind,) = kinds - {pa.string()}
        try:
            chunks = [as_values(chunk, kind) for chunk in chunks]
        except ValueError:
            chunks = list(map(as_text, chunks))
    return pa.chunked_array(chunks)


def _in_pandas(values: Any) -> Any:
    import pandas as pd

    if values.type != pa.int64():
        series = values.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
        return series if getattr(values, "num_chunks", 1) > 1 else series.copy()  # else it shares read-only memory
    # pandas' own way copies the values twice.
    if not values.null_count:
        return pd.arrays.IntegerArray(np.require(values.to_numpy(), requirements="W"), np.zeros(len(values), bool))
    missing = values.is_null().to_numpy(zero_copy_only=False)
    return pd.arrays.IntegerArray(np.require(values.fill_null(0).to_numpy(), requirements="W"), missing)


def _series(column: Column, texts: Any, decoder: Decoder | None, timezone: str, decimals: bool) -> Any:
    import pandas as pd

    kind = column.kind
    if kind in (*NUMBERS, *MOMENTS, Kind.BOOLEAN) and not (decimals and kind is Kind.NUMERIC):
        try:
            return _in_pandas(as_values(texts, pa.float64() if kind is Kind.NUMERIC else arrow_type(column, timezone)))
        except ValueError:
            pass  # a value that the type cannot hold, such as infinity: the column becomes one of objects
    if kind is Kind.INSTANT:
        decoder = lambda text: _timestamp(text).tz_convert(timezone)  # noqa: E731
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


def _timestamp(text: str) -> pd.Timestamp:
    import pandas as pd

    return pd.Timestamp(dt.datetime.fromisoformat(text))


def interval(text: str) -> dt.timedelta | pd.DateOffset:
    """A month has no fixed length, so an interval with months is a DateOffset."""
    parts = _INTERVAL.fullmatch(text)
    if parts is None:
        raise ValueError(text)
    years, months, days, hours, minutes = (int(parts[at] or 0) for at in (1, 2, 3, 5, 6))
    micros = int(((hours * 60 + minutes) * 60 + Decimal(parts[7] or 0)) * 1_000_000) * (-1 if parts[4] == "-" else 1)
    if years or months:
        import pandas as pd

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
    Kind.TIMESTAMP: _timestamp,
    Kind.INTERVAL: interval,
    Kind.BYTES: lambda text: bytes.fromhex(text[2:]),
    Kind.UUID: uuid.UUID,
    Kind.JSON: json.loads,
}
