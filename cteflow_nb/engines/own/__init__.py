"""A user's own frame or file, as an Arrow table that every engine can read."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from cteflow_nb.engines.own import frames
from cteflow_nb.engines.own.csv_file import read_csv
from cteflow_nb.engines.own.csv_options import parsed
from cteflow_nb.errors import FlowError, listing, nearest
from cteflow_nb.formats import files

SizeCheck = Callable[[int, int], None]
"""Raises if that many rows, or bytes, are too many. It is called with what is known before the work is done."""

_OTHER_READERS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "read_excel"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "read_json"),
    **dict.fromkeys((".feather", ".arrow"), "read_feather"),
    **dict.fromkeys((".zip", ".xz"), "read_csv"),
}


def read(source: object, options: Mapping[str, object], check_size: SizeCheck) -> tuple[pa.Table, list[str]]:
    """The table, and what to warn of."""
    given = {name: value for name, value in options.items() if not (value is None or str(value) == "")}
    notes: list[str] = []
    try:
        path = _file(source) if isinstance(source, str | os.PathLike) else None
        if path and not _is_parquet(path):
            table, notes = read_csv(path, parsed(given), check_size)
        elif given:
            raise FlowError(f"options are for CSV files only. Leave out {listing(given)}.")
        elif path:
            with path.open("rb") as file, pq.ParquetFile(file) as parquet:
                check_size(parquet.metadata.num_rows, 0)
                table = parquet.read()
        else:
            table = frames.as_arrow(source, lambda rows: check_size(rows, 0))
        check_size(table.num_rows, 0)
        return frames.plain(table), notes
    except (duckdb.Error, pa.ArrowException, OSError, ValueError, TypeError) as error:
        words = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise FlowError(f"{words.rstrip('.')}.") from None


def _file(source: str | os.PathLike[str]) -> Path:
    if "://" in str(source):  # not repeated: it may hold a password
        raise FlowError("a URL is not read. Download the file, and give its path.")
    path = files.resolved(source)
    if path.is_dir():
        raise FlowError(f"{path} is a folder. Give one file, or a frame that was made from several.")
    if not path.is_file():
        beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
        pattern = " A path names one file, and is not a pattern." if "*" in path.name else ""
        raise FlowError(f"there is no file {path}.{pattern or nearest(path.name, beside)}")
    if reader := _OTHER_READERS.get(path.suffix.lower()):
        raise FlowError(f"{path.name} is neither CSV nor Parquet. Read it with pd.{reader}, and register the frame.")
    return path


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() == ".parquet" or file.read(5) == b"PAR1\x15"
