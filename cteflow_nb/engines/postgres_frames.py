"""Registered tables on PostgreSQL. Each is a CTE over arrays that go with the query, so nothing is written."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cteflow_nb.compiler.catalog import Rejected
from cteflow_nb.engines.base import named_in
from cteflow_nb.errors import FlowError
from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import MAX_NAME_BYTES, distinct, quote, shortened

MOST_ROWS = 500_000
MOST_BYTES = 50_000_000
_MOST_COLUMNS = 1_600

# PostgreSQL's type for each of DuckDB's, which writes the values as text.
_TYPES = {
    **{name: name for name in ("boolean", "smallint", "integer", "bigint", "date", "time", "interval", "uuid")},
    **dict.fromkeys(("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"), "timestamp"),
    **dict.fromkeys(("timestamp with time zone", "timestamptz_ns"), "timestamptz"),
    **dict.fromkeys(("tinyint", "utinyint"), "smallint"),
    "usmallint": "integer",
    "uinteger": "bigint",
    "ubigint": "numeric(20,0)",
    "float": "real",
    "double": "double precision",
    "varchar": "text",
    "time_ns": "time",
    "blob": "bytea",
}
_NESTED = ("list", "array", "struct", "map")
# A string, or a float that JSON has no number for. DuckDB writes that bare, and PostgreSQL as a string.
_NEEDS_QUOTES = r'"((?:[^"\\]|\\.)*)"|(NaN|-?Infinity)'
_EXPLAIN = re.compile(r"\s*EXPLAIN\b\s*(\([\w\s,]*\))?", re.IGNORECASE)


@dataclass(frozen=True)
class Frame:
    names: list[str]
    types: list[str]
    arrays: list[str]
    """The values of each column, as the text of an array."""


def check_size(rows: int, size: int) -> None:
    if rows > MOST_ROWS or size > MOST_BYTES:
        has = f"{rows:,} rows" if rows > MOST_ROWS else "more text than that"
        raise FlowError(
            f"on PostgreSQL it is sent with each query, so it may have {MOST_ROWS:,} rows and "
            f"{MOST_BYTES // 10**6} MB of text at most, and it has {has}. Keep only the rows and columns that you "
            "need, load it into a table, or use DuckDB, which has no limit: cf.connect()."
        )


def encoded(table: pa.Table, notes: list[str]) -> Frame:
    import duckdb

    if table.num_columns > _MOST_COLUMNS:
        raise FlowError(f"PostgreSQL takes {_MOST_COLUMNS:,} columns at most. Keep only those that you need.")
    check_size(0, 3 * table.num_rows * table.num_columns)  # each value takes two quotes and a comma at least
    frame = Frame(distinct(map(shortened, table.column_names)), [], [])
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        for name, short in zip(table.column_names, frame.names, strict=True):
            if name != short:
                notes.append(f'PostgreSQL\'s names have {MAX_NAME_BYTES} bytes at most, so "{name}" became "{short}".')
            try:
                column = connection.from_arrow(pa.table({"v": table[name]}))
                kind, text = _written(column.types[0], "v")
                texts = column.project(text).to_arrow_table().column(0).cast(pa.large_string())
            except (duckdb.Error, pa.ArrowException, OSError) as error:
                raise FlowError(f'column "{name}" cannot be sent: {str(error).splitlines()[0]}') from None
            if _has(texts, r"\x00|(^|[^\\])(\\\\)*\\u0000" if kind == "jsonb" else r"\x00"):
                raise FlowError(f'column "{name}" holds a NUL, which PostgreSQL\'s text cannot. Remove it.')
            if getattr(table[name].type, "unit", "") == "ns" and _has_nanoseconds(table[name]):
                notes.append(f'PostgreSQL keeps microseconds, so column "{name}" loses its nanoseconds.')
            check_size(0, sum(map(len, frame.arrays)) + (pc.sum(pc.binary_length(texts)).as_py() or 0))
            frame.types.append(kind)
            frame.arrays.append(_array(texts))
    return frame


def _has(texts: Any, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())


def _has_nanoseconds(column: Any) -> bool:
    return bool((column.cast(pa.int64()).drop_null().to_numpy() % 1000).any())


def _written(kind: Any, value: str) -> tuple[str, str]:
    """PostgreSQL's type for one of DuckDB's, and DuckDB's SQL for the text that PostgreSQL reads as the value."""
    if kind.id in ("list", "array") and kind.children[0][1].id not in _NESTED:
        item = _written(kind.children[0][1], "item")
        quoted = rf"""'"' || replace(replace({item[1]}, '\', '\\'), '"', '\"') || '"'"""
        items = f"list_transform({value}, lambda item: coalesce({quoted}, 'NULL'))"
        return f"{item[0]}[]", f"'{{' || array_to_string({items}, ',') || '}}'"
    if kind.id in _NESTED or str(kind) == "JSON":
        return "jsonb", rf"""regexp_replace(CAST(to_json({value}) AS VARCHAR), '{_NEEDS_QUOTES}', '"\1\2"', 'g')"""
    if kind.id == "blob":
        return "bytea", rf"'\x' || hex({value})"
    spelled = str(kind).replace("DECIMAL", "numeric") if kind.id == "decimal" else _TYPES.get(str(kind).lower(), "text")
    return spelled, f"CAST({value} AS VARCHAR)"


def _array(texts: Any) -> str:
    escaped = pc.replace_substring(pc.replace_substring(texts, "\\", "\\\\"), '"', '\\"').to_pylist()
    return "{" + ",".join(["NULL" if text is None else f'"{text}"' for text in escaped]) + "}"


def by_settings(select: str, frames: Mapping[str, Frame], settings: dict[str, str]) -> str:
    """As `supplied`, for a DO block, which takes no parameters: the arrays are added to `settings`."""
    first = len(settings)
    query, arrays = supplied(select, frames, lambda number: f"current_setting('cteflow.frame_{first + number}')")
    settings |= {f"cteflow.frame_{first + number}": array for number, array in enumerate(arrays, 1)}
    return query


def supplied(
    select: str, frames: Mapping[str, Frame], parameter: Callable[[int], str] = "${}".format
) -> tuple[str, list[str]]:
    """The query with a CTE for each frame that it reads, and its parameters."""
    explain = found[0] if (found := _EXPLAIN.match(select)) else ""
    query = select[len(explain) :]
    read = {alias: frames[name] for alias, name in named_in(query, frames).items()}
    if not read:
        return select, []
    for sign, number in pairwise(code(query)):
        if sign.text == "$":  # it would be one of our arrays
            raise Rejected(f"there is no parameter ${number.text}.")
    numbers = count(1)
    ctes = []
    for alias, frame in read.items():
        # An array of arrays must be square, and unnest would flatten it, so those go as texts.
        arrays = [
            f"unnest({parameter(next(numbers))}::{'text' if kind.endswith('[]') else kind}[])" for kind in frame.types
        ]
        fields = [f"c{at}" for at in range(len(arrays))]
        values = map("{}::{} AS {}".format, fields, frame.types, map(quote, frame.names))
        source = f"ROWS FROM ({', '.join(arrays)}) AS given ({', '.join(fields)})"
        ctes.append(f"{quote(alias)} AS (SELECT {', '.join(values)} FROM {source})")
    wrapped = f"{explain} WITH {', '.join(ctes)}\nSELECT * FROM (\n{query}\n) AS with_frames"
    return wrapped, [array for frame in read.values() for array in frame.arrays]
