"""Rows as Arrow, in types that do not depend on the engine. No value is rounded or dropped to fit one."""

import contextlib
import datetime as dt
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cteflow_nb.engines.rows import Decoder, Rows, interval
from cteflow_nb.sql.columns import Column, Kind

Tell = Callable[[str], None]
"""Takes a warning."""

_TYPES = {
    Kind.INTEGER: pa.int64(),
    Kind.FLOAT: pa.float64(),
    Kind.BOOLEAN: pa.bool_(),
    Kind.DATE: pa.date32(),
    Kind.TIME: pa.time64("us"),
    Kind.TIMESTAMP: pa.timestamp("us"),
    Kind.INTERVAL: pa.duration("us"),
    Kind.BYTES: pa.binary(),
}


def _time(text: str) -> dt.time:
    if text.startswith("24") or len(text) > 15 or (time := dt.time.fromisoformat(text)).tzinfo:
        raise ValueError(text)
    return time


def _duration(text: str) -> dt.timedelta:
    if not isinstance(length := interval(text), dt.timedelta):  # it has months, and Parquet no type for them
        raise ValueError(text)
    return length


# For the texts that Arrow cannot parse. Of instants, those are the old ones whose offset has seconds.
_PARSERS: dict[Kind | None, Decoder] = {
    Kind.TIME: _time,
    Kind.INTERVAL: _duration,
    Kind.INSTANT: dt.datetime.fromisoformat,
}


def table(batches: Iterable[Rows], timezone: str, tell: Tell) -> pa.Table:
    with reader(batches, timezone, tell) as typed:
        return typed.read_all()


@contextlib.contextmanager
def reader(batches: Iterable[Rows], timezone: str, tell: Tell) -> Iterator[pa.RecordBatchReader]:
    """The rows wait on the disk until the last is seen, since any of them may be one that its type cannot hold."""
    with tempfile.TemporaryFile() as waiting:
        columns: list[_Column] = []
        with contextlib.ExitStack() as stack:
            for at, batch in enumerate(batches):
                texts = pa.table(list(batch.texts), [column.name for column in batch.columns])
                if at == 0:
                    columns = [_Column(one, batch.items.get(n), timezone) for n, one in enumerate(batch.columns)]
                    options = pa.ipc.IpcWriteOptions(compression="lz4")
                    writer = stack.enter_context(pa.ipc.new_stream(waiting, texts.schema, options=options))
                for column, values in zip(columns, batch.texts, strict=True):
                    column.see(values)
                writer.write_table(texts)
        for column in columns:
            if column.misfit:
                tell(f'column "{column.name}" is given as text: {column.misfit} Change such values in an earlier step.')
        schema = pa.schema((column.name, column.type) for column in columns)
        waiting.seek(0)
        yield pa.RecordBatchReader.from_batches(
            schema,
            (
                pa.record_batch(list(map(_Column.values, columns, texts.columns)), schema)
                for texts in pa.ipc.open_stream(waiting)
            ),
        )


class _Column:
    """The type that holds all the values seen so far."""

    def __init__(self, column: Column, items: tuple[Column, Decoder] | None, timezone: str) -> None:
        self.name, self.misfit = column.name, ""
        scalar = items[0] if items else column
        self._split = items[1] if items else None
        spelled = scalar.type or ""
        self._kind = Kind.NUMERIC if spelled in ("HUGEINT", "UHUGEINT", "UBIGINT") else scalar.kind
        self._scalar = _TYPES.get(self._kind or Kind.OTHER, pa.string())
        if self._kind is Kind.INSTANT:
            self._scalar = pa.timestamp("ns" if spelled.endswith("_NS") else "us", timezone)
        elif spelled == "TIMESTAMP_NS":
            self._scalar = pa.timestamp("ns")
        declared = re.search(r",(\d+)\)", spelled)
        self._whole, self._scale = 0, int(declared[1]) if declared else 0

    @property
    def type(self) -> pa.DataType:
        return pa.string() if self.misfit else pa.list_(self._scalar) if self._split else self._scalar

    def see(self, texts: Any) -> None:
        if self.misfit or self._holds(texts):
            return
        while len(texts) > 1:
            half = texts[: len(texts) // 2]
            texts = texts[len(half) :] if self._holds(half) else half
        self.misfit = f"its type in Arrow cannot hold {texts[0].as_py()[:90]!r}."

    def _holds(self, texts: Any) -> bool:
        try:
            self.values(texts)
        except (ValueError, TypeError, OverflowError):
            return False
        return True

    def values(self, texts: Any) -> Any:
        if self.misfit:
            return texts
        if not self._split:
            return self._scalars(texts)
        lists = [None if text is None else self._split(text) for text in texts.to_pylist()]
        items = pa.array(lists, pa.list_(pa.string()))
        return pa.ListArray.from_arrays(items.offsets, self._scalars(items.values), mask=items.is_null())

    def _scalars(self, texts: Any) -> Any:
        if self._kind is Kind.NUMERIC:
            self._widen(texts)
        if self._kind is Kind.BYTES:
            return self._parsed(texts, lambda text: bytes.fromhex(text[2:]))
        try:
            return texts.cast(self._scalar)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            if self._kind not in _PARSERS:
                raise
            return self._parsed(texts, _PARSERS[self._kind])

    def _parsed(self, texts: Any, parse: Decoder) -> Any:
        return pa.array([None if text is None else parse(text) for text in texts.to_pylist()], self._scalar)

    def _widen(self, texts: Any) -> None:
        """PostgreSQL's computed numerics declare no scale, so it is that of the longest value."""

        def longest(rest: str) -> int:
            return int(pc.max(pc.binary_length(pc.replace_substring_regex(texts, rest, ""))).as_py() or 0)

        whole, scale = max(self._whole, longest(r"^-?0*|\..*")), max(self._scale, longest(r"^[^.]*\.?"))
        if whole + scale > 76:
            raise OverflowError
        self._whole, self._scale = whole, scale
        self._scalar = pa.decimal128(38, scale) if whole + scale <= 38 else pa.decimal256(76, scale)
