"""Pivot and Unpivot, against pandas."""

import numpy as np
import pandas as pd
import pytest

import cteflow_nb as cf
from tests.steps.frames import agree, measured, sample, seeds
from tests.support.rows import refusal, rows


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


def test_a_pivot_names_its_columns_alike_on_every_engine(flow):
    source = flow.custom("SELECT CAST(v AS float8) AS v, v > 5 AS big FROM (VALUES (10.0), (2.5), (2.0)) AS t (v)")
    assert source.pivot("v").to_pandas().to_dict("records") == [{"2": 1, "2.5": 1, "10": 1}]
    assert rows(source.pivot("big", values=np.array([True, False]))) == [(1, 2)]


def test_a_pivots_columns_go_by_code_point_in_any_locale(postgres):
    source = cf.Flow(db=postgres).custom("""SELECT v COLLATE "und-x-icu" AS v FROM (VALUES ('a'), ('B')) AS t (v)""")
    assert list(source.pivot("v").to_pandas()) == ["B", "a"]


def test_first_and_last_take_their_order_in_a_list_too(flow):
    source = flow.custom("SELECT * FROM (VALUES ('a', 2, 10), ('a', 1, 20)) AS t (k, n, v)")
    assert rows(source.aggregate(v="last", order_by=["n"])) == [(10,)]
    assert rows(source.pivot("k", "v", "first", order_by=["n"])) == [(20,)]
    assert "one column" in str(refusal(source.aggregate, v="last", order_by=["n", "k"]))
