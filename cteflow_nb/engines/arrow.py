"""Rows as Arrow, in types that do not depend on the engine. No value is rounded or dropped to fit one."""

import contextlib
import datetime as dt
import re
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cteflow_nb.engines.rows import Decoder, Rows, arrow_type, as_text, as_values, interval
from cteflow_nb.sql.columns import Column, Kind

Tell = Callable[[str], None]
"""Takes a warning."""


def _time(text: str) -> dt.time:
    if text.startswith("24") or len(text) > 15 or (time := dt.time.fromisoformat(text)).tzinfo:
        raise ValueError(text)
    return time


def _duration(text: str) -> dt.timedelta:
    if not isinstance(length := interval(text), dt.timedelta):  # it has months, and Parquet no type for them
        raise ValueError(text)
    return length


# For the texts that Arrow cannot parse.
_PARSERS: dict[Kind | None, Decoder] = {
    Kind.TIME: _time,
    Kind.INTERVAL: _duration,
    Kind.BYTES: lambda text: bytes.fromhex(text[2:]),
}


def table(batches: Iterable[Rows], timezone: str, tell: Tell) -> pa.Table:
    waiting: deque[pa.RecordBatch] = deque()
    columns = _survey(batches, timezone, tell, waiting.append)
    return _typed(columns, (waiting.popleft() for _ in range(len(waiting)))).read_all()


@contextlib.contextmanager
def reader(batches: Iterable[Rows], timezone: str, tell: Tell) -> Iterator[pa.RecordBatchReader]:
    """The rows wait on the disk until the last is seen, since any of them may be one that its type cannot hold."""
    with tempfile.TemporaryFile() as waiting:
        starts: list[int] = []

        def keep(batch: pa.RecordBatch) -> None:
            """Each is a stream of its own, because a column may be values in one batch and text in another."""
            starts.append(waiting.tell())
            with pa.ipc.new_stream(waiting, batch.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
                writer.write_batch(batch)

        def kept(start: int) -> pa.RecordBatch:
            waiting.seek(start)
            return pa.ipc.open_stream(waiting).read_next_batch()

        yield _typed(_survey(batches, timezone, tell, keep), map(kept, starts))


def _survey(
    batches: Iterable[Rows], timezone: str, tell: Tell, keep: Callable[[pa.RecordBatch], None]
) -> list["_Column"]:
    columns: list[_Column] = []
    for batch in batches:
        columns = columns or [_Column(one, batch.items.get(at), timezone) for at, one in enumerate(batch.columns)]
        for column, array in zip(columns, batch.arrays, strict=True):
            column.see(array)
        keep(pa.record_batch(list(batch.arrays), [column.name for column in columns]))
    for column in columns:
        if column.misfit:
            tell(f'column "{column.name}" is given as text: {column.misfit} Change such values in an earlier step.')
    return columns


def _typed(columns: list["_Column"], batches: Iterable[pa.RecordBatch]) -> pa.RecordBatchReader:
    schema = pa.schema((column.name, column.type) for column in columns)
    return pa.RecordBatchReader.from_batches(
        schema, (pa.record_batch(list(map(_Column.values, columns, batch.columns)), schema) for batch in batches)
    )


class _Column:
    """The type that holds all the values seen so far."""

    def __init__(self, column: Column, items: tuple[Column, Decoder] | None, timezone: str) -> None:
        self.name, self.misfit = column.name, ""
        scalar = items[0] if items else column
        self._split = items[1] if items else None
        spelled = scalar.type or ""
        self._kind = Kind.NUMERIC if spelled in ("HUGEINT", "UHUGEINT", "UBIGINT") else scalar.kind
        self._scalar = arrow_type(scalar, timezone)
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
            self.values(texts, widen=True)
        except (ValueError, TypeError, OverflowError):
            return False
        return True

    def values(self, texts: Any, *, widen: bool = False) -> Any:
        if self.misfit:
            return as_text(texts)
        if not self._split:
            return self._scalars(texts, widen)
        lists = [None if text is None else self._split(text) for text in texts.to_pylist()]
        items = pa.array(lists, pa.list_(pa.string()))
        return pa.ListArray.from_arrays(items.offsets, self._scalars(items.values, widen), mask=items.is_null())

    def _scalars(self, texts: Any, widen: bool) -> Any:
        if widen and self._kind is Kind.NUMERIC:
            self._widen(texts)
        if parse := _PARSERS.get(self._kind):
            return pa.array([None if text is None else parse(text) for text in texts.to_pylist()], self._scalar)
        return as_values(texts, self._scalar)

    def _widen(self, texts: Any) -> None:
        """PostgreSQL's computed numerics declare no scale, so it is that of the longest value."""

        def longest(rest: str) -> int:
            return int(pc.max(pc.binary_length(pc.replace_substring_regex(texts, rest, ""))).as_py() or 0)

        whole, scale = max(self._whole, longest(r"^-?0*|\..*")), max(self._scale, longest(r"^[^.]*\.?"))
        if whole + scale > 76:
            raise OverflowError
        self._whole, self._scale = whole, scale
        self._scalar = pa.decimal128(38, scale) if whole + scale <= 38 else pa.decimal256(76, scale)
