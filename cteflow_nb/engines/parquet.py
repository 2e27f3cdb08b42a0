"""Rows as a Parquet or an Arrow file."""

from collections.abc import Callable, Iterable
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from cteflow_nb.engines import arrow
from cteflow_nb.engines.rows import Rows
from cteflow_nb.errors import warn


def write_parquet(file: BinaryIO, batches: Iterable[Rows], timezone: str, tell: arrow.Tell = warn) -> int:
    """Write the rows, and return their number."""
    return _write(pq.ParquetWriter, file, batches, timezone, tell)


def write_arrow(file: BinaryIO, batches: Iterable[Rows], timezone: str, tell: arrow.Tell = warn) -> int:
    """Write the rows in Arrow's IPC file format, and return their number."""
    return _write(pa.ipc.new_file, file, batches, timezone, tell)


def _write(opened: Callable[..., Any], file: BinaryIO, batches: Iterable[Rows], timezone: str, tell: arrow.Tell) -> int:
    count = 0
    with arrow.reader(batches, timezone, tell) as typed, opened(file, typed.schema) as writer:
        for batch in typed:
            if batch.num_rows:
                writer.write_batch(batch)
                count += batch.num_rows
    return count
