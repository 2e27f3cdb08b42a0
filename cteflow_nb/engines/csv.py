"""Rows as CSV. NULL is an empty field, and an empty string is two quotes."""

from collections.abc import Iterable
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from cteflow_nb.engines.rows import Rows
from cteflow_nb.sql.columns import MOMENTS, NUMBERS, Kind

_NEVER_TEXT = {*NUMBERS, *MOMENTS, Kind.INTERVAL, Kind.BOOLEAN, Kind.UUID}
"""They need neither quotes nor a guard."""
_FORMULA = r"^(\s*[=+@-]|[\t\r])"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def write_csv(file: BinaryIO, batches: Iterable[Rows], *, raw: bool) -> int:
    """Write a header and the rows, and return their number. Unless `raw`, text that looks like a formula gets a `'`."""
    count = 0
    for at, batch in enumerate(batches):
        if at == 0:
            file.write(_lines([_fields(pa.array([column.name]), guard=not raw) for column in batch.columns]))
        pairs = zip(batch.columns, batch.texts, strict=True)
        fields = [texts if column.kind in _NEVER_TEXT else _fields(texts, guard=not raw) for column, texts in pairs]
        file.write(_lines(fields))
        count += batch.count
    return count


def _fields(texts: Any, *, guard: bool) -> Any:
    if guard:
        runs = pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _NUMBER))
        texts = pc.if_else(runs, pc.binary_join_element_wise("'", texts, ""), texts)
    # Semicolons and tabs are quoted too: a spreadsheet that splits on them would find a formula after one.
    needs_quotes = pc.match_substring_regex(texts, r'^$|[",;\t\r\n]')
    if pc.any(needs_quotes).as_py():
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
        texts = pc.if_else(needs_quotes, quoted, texts)
    return texts


def _lines(fields: list[Any]) -> Any:
    if not fields or not len(fields[0]):
        return b""
    ended = pc.binary_join_element_wise(fields[-1], "\n", "", null_handling="replace")
    lines = pc.binary_join_element_wise(*fields[:-1], ended, ",", null_handling="replace")
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]  # a new array's strings lie end to end
