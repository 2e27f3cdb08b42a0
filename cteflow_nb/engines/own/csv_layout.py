"""Where a CSV file's table starts, and what parts its fields.

DuckDB's sniffer is not asked. It splits `1,5;2,5` at the commas and drops the header `a;b` above it. Given a ragged
row, it skips every line above it or reads whole lines as one column.
"""

import contextlib
import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cteflow_nb.engines.own.csv_options import Options
from cteflow_nb.errors import FlowError

_DELIMITERS = ("\t", ",", ";", "|")
_VALUE = re.compile(r"[-+]?\d[\d.,:/ TZ+-]*")


class _Record(NamedTuple):
    """`start` and `end` count the lines before it, and up to its end."""

    cells: list[str]
    start: int
    end: int


@dataclass
class Layout:
    delim: str
    newline: str
    names: list[str]
    """As the file or the options give them, so one may be empty or repeated."""
    skip: int
    """The lines before the first row of values."""
    notes: list[str] = field(default_factory=list)


def shown(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:60] + "…")


def find(lines: Sequence[str], options: Options) -> Layout:
    """The layout of a file that starts with these lines."""
    start, delim = options.skip or 0, options.delim
    if lines and (hint := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):  # Excel's
        start, delim = max(start, 1), delim or hint[1]
    delim = delim or _delimiter(lines, start, options)
    records = _records(lines, start, delim, options)
    if not records:
        raise FlowError(f"the file has nothing after skip={options.skip} lines." if start else "the file is empty.")
    at = _header(records, options) or 0
    first = records[at]
    names, line = [cell.strip() for cell in first.cells], first.start + 1
    if options.null_padding:
        names += [""] * (max(len(record.cells) for record in records[at:]) - len(names))
    last = lines[first.end - 1]
    layout = Layout(delim, last[len(last.rstrip("\r\n")) :] or "\n", names, first.end)
    values = [name for name in names if _VALUE.fullmatch(name)]
    if at and len(values) == len(names) and not options.header:
        raise FlowError(
            f"line {line} has more fields than the lines above it, and is no header: {shown(lines[first.start])}. If "
            f'the file is one column, pass delim="\\t". If it has a title and no header, pass skip={first.start} and '
            "header=False."
        )
    if at:
        layout.notes.append(
            f"the header is taken to be line {line}, and {shown(lines[records[0].start].strip())} above it a title. "
            f"Pass skip={first.start} to confirm that, or skip=0 to read from the first line."
        )
    if len(names) == 1 and delim != "\t" and re.search("[,;|\t]", names[0]):
        layout.notes.append(f"{delim!r} is not in {shown(names[0])}, so the file is read as one column. Check delim.")
    if options.header is False:
        layout.names, layout.skip = [f"column{number}" for number in range(len(names))], first.start
    elif options.header is None and (values or options.names):
        layout.notes.append(
            f"line {line} is taken to be the header: {shown(lines[first.start].strip())}. "
            "Pass header=False if it is a row of values, or header=True if not."
        )
    if len(options.names) > len(names):
        raise FlowError(f"names has {len(options.names)} names, and line {line} has {len(names)} fields.")
    layout.names[: len(options.names)] = options.names
    return layout


def _records(lines: Sequence[str], start: int, delim: str, options: Options) -> list[_Record]:
    """Those that are not blank."""
    escape = None if options.escape == options.quote else options.escape
    reader = csv.reader(lines[start:], delimiter=delim, quotechar=options.quote, escapechar=escape)
    records, before = [], start
    with contextlib.suppress(csv.Error):  # a very long field: the records above it will do
        for cells in reader:
            if "".join(cells).strip() and not (options.comment and lines[before].startswith(options.comment)):
                records.append(_Record(cells, before, start + reader.line_num))
            before = start + reader.line_num
    return records


def _header(records: Sequence[_Record], options: Options) -> int | None:
    """The first record that is no title, which has one cell filled. None if the table is not several columns wide."""
    if options.skip is not None or options.header is False:
        return 0 if records and len(records[0].cells) > 1 else None
    for at, (cells, _, _) in enumerate(records):
        filled = [bool(cell.strip()) for cell in cells]
        if sum(filled) > 1 or filled == [False, True]:  # pandas leaves its index unnamed
            return at
    return 0 if records and len(records[0].cells) > 1 else None


def _delimiter(lines: Sequence[str], start: int, options: Options) -> str:
    """The one that gives the most rows as wide as the header, and of those the one with the earliest header."""
    scores = {}
    for delim in (delim for delim in _DELIMITERS if delim != options.quote):
        records = _records(lines, start, delim, options)
        if (at := _header(records, options)) is not None:
            header, *rows = records[at:]
            width = len(header.cells)
            fitting = sum(len(row.cells) >= width and not any(row.cells[width:]) for row in rows)
            even = fitting / len(rows) if rows else float(at == 0)
            scores[delim] = (even > 0.5, not any(map(_VALUE.fullmatch, header.cells)), even, -header.start)
    best = [delim for delim, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and options.decimal_separator in best:
        best.remove(options.decimal_separator)
    if len(best) > 1 and "\t" not in best:
        choices = " or ".join(f'delim="{delim}"' for delim in best)
        raise FlowError(f"the fields could be parted in more than one way. Pass {choices}.")
    return best[0] if best else "\t"
