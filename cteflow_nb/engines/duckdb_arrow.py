"""The columns that DuckDB can hand to Arrow as they are, with the meaning that their text has."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cteflow_nb.engines import moments
from cteflow_nb.engines.rows import arrow_type, as_text
from cteflow_nb.sql.columns import MOMENTS, Column

# Not the wider integers, which may not fit, nor FLOAT, whose 0.1 would become 0.10000000149.
_NATIVE = {
    *("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER", "DOUBLE", "BOOLEAN"),
    *("DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"),
}


def is_native(column: Column) -> bool:
    return column.type in _NATIVE


def selected(column: Column, value: str) -> str:
    """A moment comes with its text where it is one that Arrow should not hold, such as infinity."""
    if column.kind not in MOMENTS:
        return value
    usual = f"{value} BETWEEN '{moments.FIRST}'::{column.type} AND '{moments.LAST}'::{column.type}"
    return f"{{'usual': CASE WHEN {usual} THEN {value} END, 'odd': CASE WHEN NOT ({usual}) THEN {value}::VARCHAR END}}"


def received(column: Column, array: Any, timezone: str) -> pa.Array:
    """The values of what `selected` gave; or their texts, if one of them is odd."""
    kind = arrow_type(column, timezone)
    if column.kind not in MOMENTS:
        return array.cast(kind)
    usual, odd = array.flatten()
    usual = usual.cast(kind)
    return usual if odd.null_count == len(odd) else pc.coalesce(odd.cast(pa.string()), as_text(usual))
