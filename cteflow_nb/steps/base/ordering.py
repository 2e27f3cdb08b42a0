"""Orders that are the same on every engine and in every run: NULL last, text by code point, and no ties."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.columns import Column, Kind
from cteflow_nb.sql.dialects import Dialect
from cteflow_nb.sql.names import quote
from cteflow_nb.steps.base.build import Build, Input
from cteflow_nb.steps.base.fields import Choice, ColumnName
from cteflow_nb.steps.base.lists import Row, Rows

UNSORTABLE = (Kind.JSON, Kind.ARRAY, Kind.OTHER)


class Key(NamedTuple):
    column: Column
    descending: bool = False


def order(dialect: Dialect, keys: Iterable[Key]) -> list[str]:
    """The entries of an ORDER BY."""
    return [
        dialect.by_code_point(quote(column.name), column.kind) + (" DESC NULLS LAST" if descending else "")
        for column, descending in keys
    ]


def order_by(dialect: Dialect, keys: Iterable[Key]) -> str:
    """The clause, or nothing if there are no keys."""
    listed = ", ".join(order(dialect, keys))
    return listed and f"ORDER BY {listed}"


def grouped(dialect: Dialect, groups: Sequence[Column]) -> list[str]:
    """The clauses that give one row for each group, in order."""
    listed = ", ".join(quote(column.name) for column in groups)
    return [f"GROUP BY {listed}", order_by(dialect, map(Key, groups))] if groups else []


def settled(keys: Sequence[Key], columns: Iterable[Column] | None, *, descending: bool = False) -> list[Key]:
    """The keys, each once, and then the other columns from left to right, which settle a tie."""
    others = (Key(column, descending) for column in columns or () if column.kind not in UNSORTABLE)
    found: dict[str, Key] = {}
    for key in (*keys, *others):
        found.setdefault(key.column.name, key)
    return list(found.values())


class SortKeys(Rows):
    """Columns, each with a direction. A name alone stands for ascending."""

    def __init__(self, label: str, *, required: bool = False) -> None:
        spellings = {"asc": "ascending", "desc": "descending"}
        direction = Choice("Direction", ("ascending", "descending"), default="ascending", spellings=spellings)
        super().__init__(
            label, "sort key", required=required, column=ColumnName("Column", required=True), direction=direction
        )

    def items(self, stored: Any) -> list[Any]:
        return [{"column": item} if isinstance(item, str) else item for item in super().items(stored)]


def sort_keys(build: Build, source: Input, rows: Iterable[Row]) -> list[Key]:
    keys = []
    for row in rows:
        keys.append(Key(build.column(source, row["column"]), row["direction"] == "descending"))
        if keys[-1].column.kind in UNSORTABLE:
            build.probe(row["column"], f"SELECT 1 FROM {source.sql} ORDER BY {quote(keys[-1].column.name)}")
    return keys


def one_key(names: str | Sequence[str] | None) -> str | None:
    """The order_by of first and last, which may come in a list, as that of other steps does."""
    if not isinstance(names, list | tuple):
        return None if names is None else str(names)
    if len(names) > 1:
        raise FlowError("first and last go by one column. Number the rows in a Window first, and order by that.")
    return next(iter(names), None)


def key_rows(names: Any, descending: bool | Sequence[bool]) -> list[Any] | None:
    """The stored form of a Python call's sort keys."""
    listed = [] if names is None else [names] if isinstance(names, str | Mapping) else list(names)
    ways = list(descending) if isinstance(descending, list | tuple) else [descending] * len(listed)
    if len(ways) != len(listed) or not all(way in (True, False) for way in ways):
        raise FlowError(f"descending is True, False, or a list of those with one for each of the {len(listed)} keys.")
    rows = [name if isinstance(name, Mapping) else {"column": name} for name in listed]
    return [{**row, "direction": "descending"} if way else row for row, way in zip(rows, ways, strict=True)] or None


def described(rows: Iterable[Row]) -> str:
    return ", ".join(row["column"] + (" ↓" if row["direction"] == "descending" else "") for row in rows)
