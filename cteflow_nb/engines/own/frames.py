"""pandas, Polars and Arrow tables as Arrow, in types that mean the same on every engine."""

import datetime as dt
from collections import Counter
from collections.abc import Callable, Sized
from decimal import Decimal
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cteflow_nb.errors import FlowError, listing

# PostgreSQL has no unsigned integers, and on DuckDB a difference of two would fail below zero.
_WIDER = {
    pa.int8(): pa.int16(),
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.float16(): pa.float32(),
    pa.null(): pa.string(),
}


def as_arrow(frame: object, check_rows: Callable[[int], None]) -> pa.Table:
    if not hasattr(frame, "__arrow_c_stream__") or isinstance(frame, pd.Series):
        advice = {"LazyFrame": " Call its collect() first.", "Series": " Call its to_frame() first."}
        kind = type(frame).__name__
        raise FlowError(
            f"give a pandas, Polars or Arrow table, or the path of a CSV or Parquet file, not {kind}."
            + advice.get(kind, "")
        )
    if isinstance(frame, Sized):
        check_rows(len(frame))
    if isinstance(frame, pd.DataFrame):
        return _from_pandas(frame)
    return pa.RecordBatchReader.from_stream(frame).read_all()


def _from_pandas(frame: pd.DataFrame) -> pa.Table:
    """A copy, with any index that is more than row numbers as columns."""
    index = frame.index
    labelled = not pd.api.types.is_integer_dtype(index) and len(index) > 0
    levels = [at for at, name in enumerate(index.names) if (labelled if name is None else name not in frame.columns)]
    frame = frame.reset_index(levels) if levels else frame
    names = ["_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name) for name in frame.columns]
    return pa.Table.from_arrays([_array(name, frame.iloc[:, at].copy()) for at, name in enumerate(names)], names)


def _array(name: str, values: "pd.Series[Any]") -> Any:
    if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.categories.dtype.kind == "O":
        kind = values.dtype.categories.dtype
        values = values.astype(object if isinstance(kind, pd.IntervalDtype) else kind)
    if isinstance(values.dtype, pd.SparseDtype):
        values = pd.Series(values.to_numpy())
    if pd.api.types.infer_dtype(values.dropna()) == "interval":  # its two ends would not say which is included
        values = values.astype(object).map(str, na_action="ignore")
    if isinstance(values.dtype, pd.PeriodDtype):  # Arrow holds its ordinal, such as 648 for 2024-01
        values = values.dt.start_time
    if values.dtype == object:
        sorts = set(map(_sort, values.dropna()))
        if "times of day with a zone" in sorts:
            raise FlowError(f'column "{name}" holds times of day with a zone. Make them timestamps, or text.')
        if len(sorts) > 1:  # Arrow would make them all like the first, and drop a time or assume a zone
            raise FlowError(f'column "{name}" mixes {" and ".join(sorted(sorts))}. Give it one type.')
    try:
        try:
            return pa.array(values, from_pandas=True)
        except OverflowError:
            return pa.array([None if pd.isna(value) else Decimal(value) for value in values], pa.decimal128(38, 0))
    except (pa.ArrowException, ValueError, TypeError, ArithmeticError) as error:
        raise FlowError(f'column "{name}" has no SQL type: {error}. Convert it, as with astype(str).') from None


def _sort(value: object) -> str:
    if isinstance(value, dt.datetime | dt.time):
        noun = "timestamps" if isinstance(value, dt.datetime) else "times of day"
        return f"{noun} with {'a' if value.tzinfo else 'no'} zone"
    sorts = {dt.date: "dates", dt.timedelta: "durations", str: "text", bytes: "bytes", bool: "truth values"}
    return next((noun for kind, noun in sorts.items() if isinstance(value, kind)), "numbers or other values")


def plain(table: pa.Table) -> pa.Table:
    """The same values in the types that engines share, under names that they can tell apart."""
    names = table.column_names
    if not names:
        raise FlowError("it has no columns.")
    if not all(names) or any("\0" in name for name in names):
        raise FlowError("a column's name is empty, or holds a NUL. Rename it.")
    counts = Counter(map(str.lower, names))
    if alike := [name for name in names if counts[name.lower()] > 1]:
        raise FlowError(f"the columns {listing(alike)} have one name, if letter case is ignored. Rename one.")
    table = pa.Table.from_arrays([_plain(column) for column in table.columns], names)
    with duckdb.connect() as connection:
        for name in names:
            try:
                connection.from_arrow(table.select([name]))
            except duckdb.Error:
                kind = table[name].type
                raise FlowError(f'column "{name}" is of type {kind}, which cannot be read. Convert it.') from None
    return table


def _plain(column: Any) -> Any:
    kind = column.type
    if pa.types.is_dictionary(kind):
        if kind.value_type == pa.string_view():  # Arrow cannot decode this one
            column = column.cast(pa.dictionary(kind.index_type, pa.large_string()))
        return _plain(column.cast(column.type.value_type))
    if kind == pa.uint64():
        return column.cast(pa.int64() if (pc.max(column).as_py() or 0) < 2**63 else pa.decimal128(20, 0))
    if pa.types.is_decimal(kind) and (digits := kind.precision - min(kind.scale, 0)) <= 38:
        return column.cast(pa.decimal128(max(digits, kind.scale), max(kind.scale, 0)))
    if isinstance(kind, pa.BaseExtensionType) and kind.extension_name == "pandas.period":
        return pa.array(kind.to_pandas_dtype().__from_arrow__(column).start_time)
    # DuckDB cannot filter the views that Polars gives.
    views = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return column.cast(wider) if (wider := {**_WIDER, **views}.get(kind)) else column
