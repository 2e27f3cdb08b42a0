"""`preview`: a node's rows as a table, CSV, JSON or Parquet. Each value is the database's own text."""

import codecs
import contextlib
import io
import json
import re
import shutil
import sys
import unicodedata
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, cast

from cteflow_nb.cli import inputs
from cteflow_nb.cli.arguments import FORMATS
from cteflow_nb.cli.console import Console, Digits, as_json, visible
from cteflow_nb.cli.exits import Exit, failing_as, misuse
from cteflow_nb.engines.csv import write_csv
from cteflow_nb.engines.parquet import write_parquet
from cteflow_nb.engines.rows import Rows
from cteflow_nb.sql.columns import NUMBERS, Columns, Kind

_FIRST = 100
_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_NO_NUMBERS = {"nan": "NaN", "-nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}  # DuckDB's, as PostgreSQL's


class _Head:
    """Passes on the first rows of a query that was asked for one more."""

    def __init__(self, most: int | None, console: Console) -> None:
        self.most, self.console = most, console
        self.count, self.more = 0, False
        self.columns: Columns = ()

    def of(self, batches: Iterable[Rows]) -> Iterator[Rows]:
        for batch in batches:
            taken = batch.count if self.most is None else min(batch.count, self.most - self.count)
            self.columns, self.count, self.more = batch.columns, self.count + taken, self.more or taken < batch.count
            self.console.progress = f", {self.count:,} rows"
            yield batch.part(0, taken)

    def facts(self) -> dict[str, object]:
        columns = [{"name": column.name, "type": column.type} for column in self.columns]
        return {"columns": columns, "count": self.count, "more": self.more}


class _Stdout(io.RawIOBase):
    """Standard output as a file, for whole lines of UTF-8."""

    def __init__(self, console: Console) -> None:
        self.console = console

    def write(self, content: Any) -> int:
        self.console.data(codecs.decode(content))
        return len(content)


def preview(given: Namespace, console: Console) -> None:
    path = inputs.output(given)
    form = _form(given, path)
    console.json = console.json or (form == "json" and path is None)
    head = _Head(None if given.all else _FIRST if given.limit is None else given.limit, console)
    flow = inputs.flow(given)
    rows: list[dict[str, object]] = []

    def consume(batches: Iterable[Rows], file: BinaryIO) -> None:
        if form == "csv":
            write_csv(file, batches, raw=given.raw)
        elif form == "parquet":
            write_parquet(file, batches, flow.timezone, console.warn)
        elif form == "table":
            width = shutil.get_terminal_size().columns if not path and sys.stdout.isatty() else None
            file.write(_table(Rows.joined(batches), width).encode())
        else:  # held to the end, since an error late in the rows must leave valid JSON
            rows.extend(row for batch in batches for row in _records(batch))
            if path:
                file.write(as_json({"ok": True, **head.facts(), "rows": rows}).encode() + b"\n")

    stdout = sys.stdout.buffer if form == "parquet" else cast(BinaryIO, _Stdout(console))
    with inputs.database(given, console, needed=True) as flow.db:
        with console.doing("Checking"):
            flow.compile(given.node)
        with (
            console.doing("Running"),
            failing_as(Exit.FAILED),
            inputs.writing(path) if path else contextlib.nullcontext(stdout) as file,
        ):
            if head.most is None:
                stream = flow._stream(given.node, typed=form == "parquet")
                stream.into(lambda batches: consume(head.of(batches), file), quiet=True)
            else:
                flow._run(given.node, lambda batches: consume(head.of(batches), file), head.most + 1)
    console.answer(**head.facts(), **({"output": str(path)} if path else {"rows": rows}))
    counted = f"{head.count:,} row{'s' * (head.count != 1)}{f' in {path}' if path else ''}."
    if head.more and given.limit is None and form != "table" and not console.json:
        console.warn(f"only the first {_FIRST} rows were given. Ask for --all, or for a --limit.")
    elif path or form == "table":
        console.note(f"{counted} There are more: --all gives them." if head.more else counted)


def _form(given: Namespace, path: Path | None) -> str:
    suffix = path.suffix.lower().removeprefix(".") if path else ""
    if path and not given.format and suffix not in (*FORMATS, "txt", ""):
        raise misuse(f"-o cannot tell a format from .{suffix}. Use .csv, .json, .parquet or .txt, or give --format.")
    form: str = given.format or (suffix if suffix in FORMATS else "json" if given.json and not path else "table")
    if given.json and form != "json" and not path:
        raise misuse(f"--json and the format {form} cannot share standard output. Send the rows to a file with -o.")
    if form == "parquet" and not path and sys.stdout.isatty():
        raise misuse("Parquet is not for a terminal. Send it to a file with -o.")
    return form


def _records(batch: Rows) -> Iterator[dict[str, object]]:
    def read(at: int, text: str | None) -> object:
        if text is None or at not in batch.items:
            return _value(batch.columns[at].kind, text)
        item, split = batch.items[at]
        with contextlib.suppress(KeyError, TypeError):  # an array of truths with several dimensions stays text
            return _value(item.kind, split(text))
        return text

    for row in batch.cells():
        yield {column.name: read(at, text) for at, (column, text) in enumerate(zip(batch.columns, row, strict=True))}


def _value(kind: Kind | None, text: Any) -> object:
    if isinstance(text, list):
        return [_value(kind, item) for item in text]
    if text is None:
        return None
    if kind in NUMBERS:
        return Digits(text) if _JSON_NUMBER.fullmatch(text) else _NO_NUMBERS.get(text, text)
    if kind is Kind.BOOLEAN:
        return text == "true"
    if kind in (Kind.JSON, Kind.ARRAY):
        with contextlib.suppress(ValueError, RecursionError):
            return Digits(as_json(json.loads(text, parse_int=Digits, parse_float=Digits, parse_constant=str)))
    return text


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(one) else 1 + (unicodedata.east_asian_width(one) in "WF") for one in text)


def _cell(text: str | None) -> str:
    """NULL looks unlike every text."""
    return "NULL" if text is None else f'"{text}"' if text in ("", "NULL") else visible(text, "")


def _table(rows: Rows, most_width: int | None) -> str:
    """Columns side by side; or, where a terminal is too narrow for that, each row as a block."""
    names = [visible(column.name, "") for column in rows.columns]
    cells = [list(map(_cell, row)) for row in rows.cells()]
    widths = [max(map(_width, column)) for column in zip(names, *cells, strict=True)]
    if cells and most_width and sum(widths) + 2 * (len(widths) - 1) > most_width:
        widest = max(map(_width, names))
        labels = [name + " " * (widest - _width(name) + 2) for name in names]
        return "\n".join("".join(f"{a}{b}\n" for a, b in zip(labels, row, strict=True)) for row in cells)

    def line(texts: list[str]) -> str:
        gaps = (" " * (width - _width(text)) for text, width in zip(texts, widths, strict=True))
        parts = zip(rows.columns, texts, gaps, strict=True)
        return "  ".join(gap + text if column.kind in NUMBERS else text + gap for column, text, gap in parts).rstrip()

    return "".join(f"{line(texts)}\n" for texts in (names, ["-" * width for width in widths], *cells))
