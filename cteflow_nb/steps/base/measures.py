"""The aggregates that Aggregate, Resample, Pivot and Window offer."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from cteflow_nb.sql.columns import MOMENTS, NUMBERS, Column, Kind
from cteflow_nb.sql.names import quote, shortened
from cteflow_nb.steps.base.build import Build, Input
from cteflow_nb.steps.base.columns import claim
from cteflow_nb.steps.base.fields import Choice, ColumnName, NewName
from cteflow_nb.steps.base.lists import Row, Rows
from cteflow_nb.steps.base.ordering import Key, order, settled
from cteflow_nb.steps.base.places import Given
from cteflow_nb.steps.base.select import Item

METHODS = ("avg", "sum", "min", "max", "first", "last", "count", "count_distinct", "median", "stddev")
SPELLINGS = {"mean": "avg", "average": "avg", "std": "stddev"}
SPELLINGS |= dict.fromkeys(("nunique", "distinct", "distinctcount"), "count_distinct")
COUNTS = ("count", "count_distinct")
_OF_NUMBERS = ("avg", "sum", "median", "stddev")


class Aggregations(Rows):
    def __init__(self) -> None:
        method = Choice("Method", METHODS, spellings=SPELLINGS)
        alias = NewName("Alias", hint="column_method")
        super().__init__("Aggregations", "aggregation", column=ColumnName("Column"), method=method, alias=alias)


def aggregation_rows(keywords: Mapping[str, str | Sequence[str]]) -> list[dict[str, str]] | None:
    """The stored form of `speed="max"`, `speed=["min", "max"]` and `top=("speed", "max")`."""
    rows: list[dict[str, Any]] = []
    for name, value in keywords.items():
        if isinstance(value, tuple) and len(value) == 2 and str(value[0]).lower() not in (*METHODS, *SPELLINGS):
            column = {} if value[0] == "*" else {"column": value[0]}
            rows.append({**column, "method": value[1], "alias": name})
        else:
            methods = value if isinstance(value, list | tuple) else [value]
            rows += [{"column": name, "method": method} for method in methods]
    return rows or None


def described(rows: Iterable[Row]) -> str:
    return ", ".join(f"{row['method']} {row['column']}".strip() for row in rows)


class Measure(NamedTuple):
    name: str
    sql: str
    method: str
    is_number: bool

    @property
    def item(self) -> Item:
        return Item.computed(self.sql, self.name)


@dataclass(frozen=True)
class Measuring:
    """Aggregates of one input. `first` and `last` go by the column `sequence`."""

    build: Build
    source: Input
    sequence: Column | None = None

    def listed(self, rows: Iterable[Row], taken: set[str]) -> list[Measure]:
        measures = []
        for row in rows:
            method, column = row["method"], self.column(row["method"], row["column"])
            name = str(row["alias"]) or (shortened(column.name, f"_{method}") if column else "count")
            kind = column.kind if column else None
            is_number = kind in (None, *NUMBERS) or (kind is Kind.BOOLEAN and method in _OF_NUMBERS)
            claim(self.build, name, row["alias"].place, taken)
            measures.append(Measure(name, self.sql(method, column), method, is_number))
        return measures

    def column(self, method: Given, name: Given) -> Column | None:
        """The column that a method is to be worked out of, checked. None stands for whole rows."""
        build = self.build
        if name in ("", "*"):
            if method != "count":
                build.fault(name.place, "this is required for every method but count.")
            return None
        column = build.column(self.source, name)
        if method in _OF_NUMBERS and column.kind is Kind.TEXT:
            advice = f"Convert it in an Arithmetic node first: {quote(column.name)}::numeric."
            build.fault(name.place, f"{column.name} holds text, which has no {method}. {advice}")
        if method in _OF_NUMBERS and column.kind in MOMENTS:
            advice = f"Make it a number in an Arithmetic node first: extract(epoch FROM {quote(column.name)})."
            build.fault(name.place, f"{column.name} holds times, which have no {method}. {advice}")
        if method in ("first", "last") and self.sequence is None:
            build.fault(method.place, f"{method} needs an order. Choose a column for order_by.")
        build.probe(name, f"SELECT {self.sql(method, column)} FROM {self.source.sql}")
        return column

    def sql(self, method: str, column: Column | None, *, where: str = "", over: str = "") -> str:
        dialect = self.build.dialect
        tail = (where and f" FILTER (WHERE {where})") + (over and f" OVER {over}")
        if column is None:
            return f"count(*){tail}"
        value = quote(column.name)
        if method in ("first", "last"):
            # The value settles a tie, so that every run and every engine takes the same row.
            keys = [Key(self.sequence, method == "last")] if self.sequence else []
            keys = settled(keys, [column], descending=method == "last")
            tests = " AND ".join(filter(None, (where, f"{value} IS NOT NULL")))
            sequence = ", ".join(order(dialect, keys)) or f"{value} IS NULL"
            if keys and keys[-1].column == column:  # which is never NULL here
                sequence = sequence.removesuffix(" NULLS LAST")
            return dialect.first(column, sequence, tests)
        if column.kind is Kind.BOOLEAN:
            value = f"CAST({value} AS integer)" if method in _OF_NUMBERS else value
            method = {"min": "bool_and", "max": "bool_or"}.get(method, method)
        if method == "median":
            exact = column.kind is Kind.NUMERIC  # DuckDB would keep a decimal's scale
            value = f"CAST({value} AS double precision)" if exact else value
            return f"percentile_cont(0.5) WITHIN GROUP (ORDER BY {value}){tail}"
        if method == "count_distinct":
            return f"count(DISTINCT {value}){tail}"
        if method in ("min", "max") and (compared := dialect.by_code_point(value, column.kind)) != value:
            return f'{method}({compared}){tail} COLLATE "default"'  # or upper() of it would pass over accents
        return f"{method or 'count'}({value}){tail}"
