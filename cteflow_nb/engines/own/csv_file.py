"""A CSV file through DuckDB's reader: every field as text first, so that no type is guessed from a sample."""

import io
import re
import tempfile
from collections.abc import Callable
from itertools import chain, islice
from pathlib import Path

import duckdb
import pyarrow as pa

from cteflow_nb.engines.own import csv_layout
from cteflow_nb.engines.own.csv_layout import Layout, shown
from cteflow_nb.engines.own.csv_options import Options
from cteflow_nb.engines.own.csv_types import typed
from cteflow_nb.errors import FlowError
from cteflow_nb.sql.names import distinct

_HEAD_LINES = 200
_ENCODINGS = 'Pass its encoding: Excel on Windows writes encoding="cp1252", or encoding="utf-16" as Unicode text.'


class _BadRows(FlowError):
    pass


def read_csv(path: Path, options: Options, check_size: Callable[[int, int], None]) -> tuple[pa.Table, list[str]]:
    """The table, and what to warn of."""
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={"temp_directory": folder}) as connection:
        connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        # DuckDB reads a copy in UTF-8: it would take * or [ in the path as a pattern, and lacks most encodings.
        body = Path(folder, "body.csv")
        try:
            layout = _copy(path, body, options, check_size, newline="")
            _load(connection, body, layout, options, lenient=False)
        except (duckdb.InvalidInputException, _BadRows):  # it takes one kind of line ending in a file
            layout = _copy(path, body, options, check_size, newline=None)
            _load(connection, body, layout, options, lenient=options.ignore_errors)
        check_size(_count(connection, "true"), 0)
        columns = _columns(connection, layout)
        if len(columns) > 1 and (empty := _count(connection, f"concat({', '.join(columns.values())}) = ''")):
            layout.notes.append(f"rows with no values are kept: {empty:,}. If they only space the table, filter them.")
        return typed(connection, columns, layout.delim, options, layout.notes), layout.notes


def _copy(
    path: Path, body: Path, options: Options, check_size: Callable[[int, int], None], *, newline: str | None
) -> Layout:
    """Write the lines below the header to `body`."""
    try:
        with (
            io.TextIOWrapper(pa.input_stream(path), options.encoding, newline=newline) as text,
            body.open("wb") as copy,
        ):
            head = list(islice(text, (options.skip or 0) + _HEAD_LINES))
            head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
            if any("\0" in line for line in head):
                raise FlowError(f"the file holds NULs, so it is not {options.encoding} text. {_ENCODINGS}")
            layout = csv_layout.find(head, options)
            # DuckDB takes the line ending from the first line, where a quoted line break would mislead it.
            copy.write(f"header{layout.newline}".encode())
            for chunk in chain(["".join(head[layout.skip :])], iter(lambda: text.read(2**20), "")):
                copy.write(chunk.encode())
                check_size(0, copy.tell())
    except UnicodeError as error:
        near = error.object[max(error.start - 20, 0) : error.end] if isinstance(error, UnicodeDecodeError) else b""
        where = f", at {near.splitlines()[-1]!r}" if near else ""
        raise FlowError(f"the file is not {options.encoding} text{where}. {_ENCODINGS}") from None
    return layout


def _load(
    connection: duckdb.DuckDBPyConnection, body: Path, layout: Layout, options: Options, *, lenient: bool
) -> None:
    """Make the table `raw`, of the texts c0, c1 and so on."""
    settings = {
        "columns": {f"c{at}": "VARCHAR" for at in range(len(layout.names))},
        "delim": layout.delim,
        "quote": options.quote,
        "escape": options.escape or options.quote,
        "comment": options.comment or "",
        "null_padding": options.null_padding,
        "parallel": not options.null_padding,  # which could not pad a row that has a quoted line break
        "allow_quoted_nulls": options.allow_quoted_nulls,
        "max_line_size": options.max_line_size,
    }
    connection.execute("DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans")
    connection.execute(
        "CREATE OR REPLACE TABLE raw AS FROM read_csv($path, auto_detect = false, header = true, "
        f"hive_partitioning = false, store_rejects = true, {', '.join(f'{name} = ${name}' for name in settings)})",
        {"path": re.sub(r"[*?[]", r"[\g<0>]", str(body)), **settings},
    )
    rejects = connection.execute(
        "SELECT line, any_value(error_type), any_value(csv_line), count(*) OVER () FROM reject_errors "
        r"WHERE NOT regexp_full_match(csv_line, '\s+') GROUP BY line ORDER BY line LIMIT 1"
    ).fetchall()
    for line, fault, text, count in rejects:
        width, other = len(layout.names), f"Pass delim if it is not {layout.delim!r}, or skip if there is a title."
        what, advice = {
            "MISSING COLUMNS": (f"has fewer than {width} fields", f"null_padding=True fills short rows. {other}"),
            "TOO MANY COLUMNS": (f"has more than {width} fields", f"Put a value with a delimiter in quotes. {other}"),
            "LINE SIZE OVER MAXIMUM": ("is too long", "Pass a larger max_line_size."),
        }.get(fault, ("has a quote out of place", 'If quotes are written as \\", pass escape="\\\\".'))
        message = f"line {line - 1 + layout.skip} {what}: {shown((text or '').strip())}."
        if not lenient:
            raise _BadRows(f"{message} {advice} ignore_errors=True leaves such rows out.")
        layout.notes.append(f"ignore_errors left out {count:,} of the rows. The first, {message}")


def _count(connection: duckdb.DuckDBPyConnection, condition: str) -> int:
    return int(connection.execute(f"SELECT count(*) FROM raw WHERE {condition}").fetchall()[0][0])


def _columns(connection: duckdb.DuckDBPyConnection, layout: Layout) -> dict[str, str]:
    """The column of `raw` for each name. One with neither name nor values comes of a spare delimiter."""
    kept = {at: name for at, name in enumerate(layout.names) if name or _count(connection, f"c{at} <> ''")}
    given = [name or f"column{at}" for at, name in kept.items()]
    names = distinct(given, ignore_case=True)
    if unnamed := [new for at, new in zip(kept, names, strict=True) if at and not kept[at]]:
        layout.notes.append(
            f"the header has no name for {', '.join(unnamed)}. If it is a title, pass skip with the number of lines "
            "above the real header. Else pass names."
        )
    if repeated := [f'"{old}" became "{new}"' for old, new in zip(given, names, strict=True) if old != new]:
        layout.notes.append(f"the header repeats a name, so {', '.join(repeated)}. Pass names for others.")
    return {name: f"c{at}" for at, name in zip(kept, names, strict=True)}
