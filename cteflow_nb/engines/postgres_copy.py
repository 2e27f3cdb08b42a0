"""All the rows of a query by binary COPY, on the session's own connection, decoded into Arrow a column at a time.

The server sends each row as a count of fields, then a length and that many bytes for each; a length of -1 is NULL.
Integers, doubles, truth values, dates and timestamps are read from those bytes. Every other type is asked for as its
text, so that it means what it does in a preview.
"""

import contextlib
import datetime as dt
import selectors
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

import numpy as np
import psycopg
import pyarrow as pa
from numpy.typing import NDArray
from psycopg import pq

from cteflow_nb.engines import moments
from cteflow_nb.engines.rows import arrow_type
from cteflow_nb.sql.columns import Column, Columns, Kind

BATCH_BYTES = 2_000_000  # it is read once for each column, so it should fit in the processor's cache
_BATCH_SECONDS = 0.5  # rows that come slowly are not kept waiting for a full batch
_HEADER = 19
_OIDS = {known.name: known.oid for known in psycopg.postgres.types}
# The layouts of the types whose text can be had exactly from their values, and of the rest that are worth reading.
_EXACT = {_OIDS[name]: layout for name, layout in (("int2", ">i2"), ("int4", ">i4"), ("int8", ">i8"), ("bool", "u1"))}
_TYPED = _EXACT | {
    _OIDS[name]: layout
    for name, layout in (("float8", ">f8"), ("date", ">i4"), ("timestamp", ">i8"), ("timestamptz", ">i8"))
}
_SENT_AS_TEXT = {_OIDS[name] for name in ("text", "varchar", "bpchar", "name", "json")}
_DAYS_TO_2000 = moments.since_1970(dt.date(2000, 1, 1))


class Copy:
    def __init__(self, select: str, columns: Columns, oids: Sequence[int], timezone: str, *, typed: bool) -> None:
        """`select` must have passed Parse by itself. That proves it one query, which cannot close COPY's bracket."""
        self._layouts = [(_TYPED if typed else _EXACT).get(oid) for oid in oids]
        self._types = [arrow_type(column, timezone) for column in columns]
        names = [f"c{at}" for at in range(len(columns))]
        fields = [
            name if layout or oid in _SENT_AS_TEXT else _as_text(column, name)
            for name, column, oid, layout in zip(names, columns, oids, self._layouts, strict=True)
        ]
        if fields != names:
            select = f"SELECT {', '.join(fields)} FROM (\n{select}\n) AS fetched ({', '.join(names)})"
        self.statement = f"COPY (\n{select}\n) TO STDOUT (FORMAT binary)"

    def batches(self, pgconn: pq.abc.PGconn, cancel: Callable[[], None]) -> Generator[tuple[list[pa.Array], int]]:
        """Each batch's columns and its number of rows; at least one. However it ends, the connection is left free."""
        with contextlib.closing(_received(pgconn, self.statement, cancel)) as received:
            for data, starts in received:
                yield list(self._decoded(data, starts)), len(starts)

    def _decoded(self, data: bytearray, starts: NDArray[np.int64]) -> Iterator[pa.Array]:
        data += bytes(8)  # a value is read for a NULL too, and the last field may be one
        at, count = starts + 2, len(starts)
        for layout, kind in zip(self._layouts, self._types, strict=True):
            lengths, values = _read(data, at, layout or "u1")
            at += 4
            present = lengths >= 0
            bitmap = None
            if not present.all():
                bitmap = pa.py_buffer(np.packbits(present, bitorder="little"))
                lengths *= present
            if layout is None:
                yield _texts(data, at, lengths, present)
            elif pa.types.is_temporal(kind):
                yield _moments(values, present, bitmap, kind)
            elif pa.types.is_boolean(kind):
                values = np.packbits(values, bitorder="little")
                yield pa.Array.from_buffers(kind, count, [bitmap, pa.py_buffer(values)])
            else:
                values = values.astype(kind.to_pandas_dtype(), copy=False)
                yield pa.Array.from_buffers(kind, count, [bitmap, pa.py_buffer(values)])
            at += lengths


def _as_text(column: Column, name: str) -> str:
    if column.kind is not Kind.OTHER:
        return f"{name}::pg_catalog.text"
    # A cast may differ from the type's own text, as inet's does. IS NULL would be true of a row of NULLs.
    return f"CASE WHEN pg_catalog.num_nulls({name}) = 0 THEN pg_catalog.concat({name}) END"


def _read(data: bytearray, at: NDArray[np.int64], layout: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """The length that starts at each of those bytes, and the number after it. One pass over the rows takes both."""
    field = np.dtype([("length", ">i4"), ("value", layout)])
    everywhere = np.ndarray(len(data) - field.itemsize + 1, f"V{field.itemsize}", data, strides=(1,))
    fields = everywhere[at].view(field)
    return fields["length"].astype(np.int32), fields["value"].astype(field["value"].newbyteorder("="))


def _texts(data: bytearray, at: NDArray[np.int64], lengths: NDArray[Any], present: NDArray[np.bool_]) -> pa.Array:
    """The whole batch is seen as strings that are in turn a value and the bytes up to the next."""
    offsets = np.zeros(2 * len(at) + 1, np.int32)
    offsets[:-1:2], offsets[1::2], offsets[-1] = at, at + lengths, len(data)
    both = pa.Array.from_buffers(pa.binary(), 2 * len(at), [None, pa.py_buffer(offsets), pa.py_buffer(data)])
    return both.take(pa.array(np.arange(0, 2 * len(at), 2), mask=~present)).cast(pa.string())


def _moments(counts: NDArray[Any], present: NDArray[np.bool_], bitmap: Any, kind: pa.DataType) -> pa.Array:
    """PostgreSQL counts days or microseconds from 2000, and its infinities are the ends of the integer's range."""
    unit = 1 if pa.types.is_date(kind) else moments.DAY
    shift = _DAYS_TO_2000 * unit
    low, high = (moments.since_1970(day) * unit - shift for day in (moments.FIRST, moments.LAST))
    if bitmap is not None:
        counts *= present
    if low <= counts.min(initial=0) and counts.max(initial=0) <= high:
        counts += shift
        return pa.Array.from_buffers(kind, len(counts), [bitmap, pa.py_buffer(counts)])
    ends = np.iinfo(counts.dtype)
    endless = {ends.min: "-infinity", ends.max: "infinity"}
    pairs = zip(counts.tolist(), present.tolist(), strict=True)
    return moments.spelled((endless.get(count, count + shift) if there else None for count, there in pairs), kind)


def _received(
    pgconn: pq.abc.PGconn, statement: str, cancel: Callable[[], None]
) -> Generator[tuple[bytearray, NDArray[np.int64]]]:
    """Batches of whole rows, and where each row starts. psycopg's own loop over COPY takes far longer for a row."""
    with selectors.DefaultSelector() as selector:
        socket = pgconn.socket
        selector.register(socket, selectors.EVENT_READ | selectors.EVENT_WRITE)

        def wait() -> None:
            selector.select(0.1)  # TLS may hold bytes that the socket no longer shows
            pgconn.consume_input()

        def result() -> pq.abc.PGresult | None:
            while pgconn.is_busy():
                wait()
            return pgconn.get_result()

        pgconn.send_query_params(statement.encode(), None)  # the extended protocol, which takes one statement
        try:
            while pgconn.flush():
                wait()
            selector.modify(socket, selectors.EVENT_READ)
            data, first, due = bytearray(), _HEADER, time.monotonic() + _BATCH_SECONDS
            sizes: list[int] = []
            if (answer := result()) and answer.status == pq.ExecStatus.COPY_OUT:
                next_row = pgconn.get_copy_data
                while True:
                    size, row = next_row(1)
                    if size > 0:
                        data += row
                        sizes.append(size)
                    elif size < 0:
                        break
                    elif len(data) >= BATCH_BYTES or (sizes and time.monotonic() > due):
                        yield data, _starts(data, sizes, first)
                        data, sizes, first, due = bytearray(), [], 0, time.monotonic() + _BATCH_SECONDS
                    else:
                        wait()
                answer = result()
            if answer is None:
                raise psycopg.OperationalError("the server gave no answer")
            if answer.status != pq.ExecStatus.COMMAND_OK:
                raise psycopg.errors.error_from_result(answer)
            while result():
                pass
        finally:
            if pgconn.transaction_status == pq.TransactionStatus.ACTIVE:
                with contextlib.suppress(psycopg.Error):
                    _abandon(pgconn, cancel, wait, result)
    yield data, _starts(data, sizes, first)


def _abandon(
    pgconn: pq.abc.PGconn,
    cancel: Callable[[], None],
    wait: Callable[[], None],
    result: Callable[[], pq.abc.PGresult | None],
) -> None:
    """Read what is left of the server's answer, having asked it to stop if it is still sending rows."""
    while answer := result():
        if answer.status == pq.ExecStatus.COPY_OUT:
            cancel()
            while (size := pgconn.get_copy_data(1)[0]) >= 0:
                if not size:
                    wait()


def _starts(data: bytearray, sizes: list[int], first: int) -> NDArray[np.int64]:
    """The server sends a row a message, with a header before the first, and at the end a row of -1 fields."""
    lengths = np.fromiter(sizes, np.int64, len(sizes))
    starts = np.cumsum(lengths) - lengths
    starts[:1] = first
    return starts[:-1] if sizes and data[starts[-1]] == 0xFF else starts
