"""Pivot and Unpivot, against pandas."""

import pandas as pd
import pytest

from tests.steps.frames import agree, measured, sample, seeds
from tests.support.rows import rows


@seeds
def test_pivot_agrees_with_pandas(flow, seed):
    source, frame = sample(flow, seed, size=60)
    method = ["avg", "last", "count_distinct", "median"][seed]
    names = {"a": "a", "B": "B", "b": "b_2", "it's": "it's", "": "(empty)", "absent": "absent"}
    expected = [
        {"g": g} | {name: measured(part[part["word"] == word], "x", method) for word, name in names.items()}
        for g, part in frame.groupby("g", dropna=False)
    ]
    node = source.pivot("word", "x", method, values=list(names), group_by="g", order_by="device_time")
    agree(node, pd.DataFrame(expected), in_order=True)


@pytest.mark.parametrize(
    "value",
    ["-1", "CAST(0.1 AS real)", "1.50", "true", "DATE '2024-01-31'", "TIMESTAMPTZ '2024-10-27 00:30:00+00'", "repeat('é', 40)"],
)  # fmt: skip
def test_pivot_finds_the_values_of_any_type(flow, value):
    flow.timezone = "Europe/Berlin"
    assert rows(flow.custom(f"SELECT {value} AS v UNION ALL SELECT NULL").pivot("v")) == [(1,)]


@seeds
def test_unpivot_agrees_with_pandas(flow, seed):
    source, frame = sample(flow, seed)
    expected = frame.melt(["g", "word", "device_time"], ["x", "n"])
    agree(source.unpivot("x", "n"), expected)
    renamed = expected.dropna(subset="value").rename(columns={"variable": "n", "value": "x"})
    agree(source.unpivot("x", "n", name_column="n", value_column="x", nulls="drop"), renamed)
