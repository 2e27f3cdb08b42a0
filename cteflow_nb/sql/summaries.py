"""Queries about the rows of another query. They use only SQL that means the same on every engine.

Their tables' names begin with `_`, since a user's "T" or "Points" would differ from a plain one only in letter case.
"""

from collections.abc import Sequence

from cteflow_nb.sql.columns import MOMENTS, NUMBERS, Column, Columns, Kind
from cteflow_nb.sql.names import quote

BINS = 12
COMMONEST = 5
TOTALS, VALUE = -1, -2
"""What a profile's row is, where it is not the bin of that number."""


def _over(query: str, columns: Columns) -> str:
    """The rows as `_t`, worked out once, with their columns numbered."""
    return f"WITH _t ({', '.join(f'c{at}' for at in range(len(columns)))}) AS MATERIALIZED (\n{query}\n)"


def _text(sql: str) -> str:
    return f"CAST({sql} AS text)"


def _number(column: Column, sql: str) -> str:
    """A number as a double, and a time as seconds since 1970."""
    return f"CAST({f'extract(epoch FROM {sql})' if column.kind in MOMENTS else sql} AS double precision)"


def _finite(sql: str) -> str:
    return f"{sql} > CAST('-Infinity' AS double precision) AND {sql} < CAST('Infinity' AS double precision)"


def _bin(value: str, bins: int) -> str:
    """Halves keep the difference of two huge doubles finite."""
    share = f"({value} / 2 - low / 2) / nullif(high / 2 - low / 2, 0)"
    return f"CAST(least(floor(coalesce({share}, 0) * {bins}), {bins - 1}) AS integer)"


def count(query: str, _: Columns) -> str:
    return f"SELECT count(*) FROM (\n{query}\n) AS _every_row"


def values(query: str, column: Column, most: int) -> str:
    """They name a pivot's columns, so their spelling and order are the same on every engine."""
    name = quote(column.name)
    distinct = f"SELECT DISTINCT {name} AS v FROM (\n{query}\n) AS _every_row WHERE {name} IS NOT NULL"
    shown = f"regexp_replace({_text('v')}, '[.]0$', '')" if column.kind is Kind.FLOAT else "v"
    order = 'v COLLATE "C"' if column.kind is Kind.TEXT else "v"
    return f"SELECT {shown} FROM ({distinct}) AS _a ORDER BY {order} LIMIT {most}"


def profile(query: str, columns: Columns) -> str:
    """Rows of a column's number, what the row is, three counts and two texts."""
    parts = []
    for at, column in enumerate(columns):
        ordered = column.kind in (*NUMBERS, *MOMENTS, Kind.TEXT, Kind.TIME, Kind.INTERVAL)
        value = f"c{at}" if ordered else _text(f"c{at}")
        ends = ", ".join(_text(f"{end}({value})" if ordered else "NULL") for end in ("min", "max"))
        parts.append(f"SELECT {at}, {TOTALS}, count(*), count({value}), count(DISTINCT {value}), {ends} FROM _t")
        if column.kind in NUMBERS | MOMENTS:
            every = f"(SELECT {_number(column, value)} AS v FROM _t) AS _a"
            finite = f"SELECT v, min(v) OVER () AS low, max(v) OVER () AS high FROM {every} WHERE {_finite('v')}"
            step = _bin("v", BINS)
            if column.kind is Kind.INTEGER:  # a few whole numbers get a step each, or there would be gaps between them
                step = f"CASE WHEN high - low < {BINS} THEN CAST(v - low AS integer) ELSE {step} END"
            parts.append(f"SELECT {at}, {step}, count(*), 0, 0, NULL, NULL FROM ({finite}) AS _b GROUP BY 2")
        else:
            counts = f"SELECT {at}, {VALUE}, count(*), 0, 0, {_text(value)}, NULL FROM _t WHERE {value} IS NOT NULL"
            parts.append(f"({counts} GROUP BY 6 ORDER BY 3 DESC, 6 LIMIT {COMMONEST})")
    return f"{_over(query, columns)}\n" + "\nUNION ALL ".join(parts)


def series(query: str, columns: Columns, time: Column, value: Column, by: Column | None, most: Sequence[int]) -> str:
    """For the largest groups, each stretch of time as: group, time, mean, least, greatest, rows, number of groups.

    `most` is the number of groups and of stretches. A group of fewer rows than that keeps each of its times.
    """
    groups, bins = most
    x, y = (_number(column, f"c{columns.index(column)}") for column in (time, value))
    group = _text(f"c{columns.index(by)}" if by else "NULL")
    return f"""{_over(query, columns)},
_points AS (
    SELECT *, min(x) OVER () AS low, max(x) OVER () AS high, count(*) OVER (PARTITION BY g) AS n
    FROM (SELECT {group} AS g, {x} AS x, {y} AS y FROM _t) AS _a WHERE {_finite("x")} AND {_finite("y")}
),
_ranked AS (SELECT *, dense_rank() OVER (ORDER BY n DESC, length(g), g) AS place FROM _points)
SELECT g, min(x), avg(y), min(y), max(y), count(*), (SELECT max(place) FROM _ranked)
FROM _ranked WHERE place <= {groups}
GROUP BY place, g, CASE WHEN n <= {bins} THEN x ELSE {_bin("x", bins)} END
ORDER BY length(g), g, 2"""


def matches(query: str, columns: Columns, side: Sequence[int], other_rows: int) -> str:
    """Of an outer join of counted keys: for keys with no, one and several matches, the totals and a few samples.

    `side` has the places of a key's number, of its count of rows, and then of its columns. Each row is: the kind of key
    (0, 1 or 2), all rows of that kind, all their matches, this key's matches, and this key's values.
    """
    number, rows, *keys = side
    names = "".join(f", k{at}" for at in keys)
    texts = "".join(f", min({_text(f'c{at}')}) AS k{at}" for at in keys)
    return f"""{_over(query, columns)},
_keys AS (SELECT min(c{rows}) AS n, coalesce(sum(c{other_rows}), 0) AS m{texts} FROM _t GROUP BY c{number}),
_kinds AS (
    SELECT least(m, 2) AS kind, sum(n) OVER _same AS all_n, sum(n * m) OVER _same AS all_m, m,
        row_number() OVER (PARTITION BY least(m, 2) ORDER BY m DESC, n DESC{names}) AS place{names}
    FROM _keys WINDOW _same AS (PARTITION BY least(m, 2))
)
SELECT kind, all_n, all_m, m{names} FROM _kinds WHERE place <= {COMMONEST} ORDER BY kind, place"""
