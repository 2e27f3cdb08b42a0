"""Seeded rows with NULLs, ties and clock changes, held both by a node and by pandas."""

import random

import pandas as pd
import pytest

from tests.support.rows import rows

CHANGES = [
    ("Europe/Berlin", "2024-10-27 01:00Z"),
    ("America/New_York", "2024-03-10 07:00Z"),
    ("Europe/Berlin", "2024-03-31 01:00Z"),
    ("America/New_York", "2024-11-03 06:00Z"),
]
COLUMNS = {"g": "integer", "word": "text", "device_time": "timestamptz", "n": "integer", "x": "double precision"}
# ICU's English order, as most servers have it, is not that of code points.
WORDS = ["a", "B", "b", "Á", "it's", ""]


def sample(flow, seed, *, size=40, minutes=15, steps=12):
    """A node and a frame of the same rows, around a change of the clocks in the flow's zone."""
    draw = random.Random(seed)
    flow.timezone, change = CHANGES[seed % len(CHANGES)]
    pools = {
        "g": [1, 2, 3],
        "word": WORDS,
        "device_time": [pd.Timestamp(change) + pd.Timedelta(minutes=minutes * k) for k in range(-steps, steps)],
        "n": range(-3, 6),
        "x": [k / 4 for k in range(-8, 9)],
    }
    listed = [[None if draw.random() < 0.15 else draw.choice(pool) for pool in pools.values()] for _ in range(size)]
    listed += draw.sample(listed, 3)
    frame = pd.DataFrame(listed, columns=list(COLUMNS))
    frame = frame.astype({"g": "Int64", "n": "Int64", "x": "float64", "device_time": "datetime64[us, UTC]"})
    values = ", ".join("(" + ", ".join(map(_literal, row)) + ")" for row in listed)
    collation = ' COLLATE "en-x-icu"' if type(flow.db).__name__ == "Postgres" else ""
    casts = ", ".join(
        f"CAST({name} AS {kind}){collation * (kind == 'text')} AS {name}" for name, kind in COLUMNS.items()
    )
    return flow.custom(f"SELECT {casts} FROM (VALUES {values}) AS v ({', '.join(COLUMNS)})"), frame


def _literal(value):
    return "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"


def ordered(frame, keys, ascending=True):
    """Sorted by the keys with NULL last, and then by the other columns."""
    ways = ascending if isinstance(ascending, list) else [ascending] * len(keys)
    rest = [name for name in frame if name not in keys]
    return frame.sort_values([*keys, *rest], ascending=[*ways, *[True] * len(rest)], ignore_index=True)


def agree(node, expected, *, in_order=False):
    actual = node.to_pandas()
    assert list(actual.columns) == list(expected.columns)
    arranged = list if in_order else _sorted
    assert arranged(rows(actual)) == arranged(rows(expected))


def _sorted(listed):
    return sorted(listed, key=lambda row: [(value is None, value) for value in row])


seeds = pytest.mark.parametrize("seed", range(len(CHANGES)))
METHODS = {"avg": "mean", "count_distinct": "nunique", "stddev": "std"}
METHODS |= {name: name for name in ("sum", "min", "max", "first", "last", "count", "median")}


def measured(part, column, method):
    """One aggregate of a group, by pandas. As in SQL, only the counts of no values have a value."""
    known = part.dropna(subset=column).sort_values(["device_time", column], ascending=method != "last")[column]
    if known.empty and "count" not in method:
        return None
    return known.iloc[0] if method in ("first", "last") else known.agg(METHODS[method])
