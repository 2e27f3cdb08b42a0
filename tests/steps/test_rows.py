"""Select, Aggregate, Union, Sort and De-duplicate, against pandas."""

import pandas as pd
import pytest

from tests.steps.frames import METHODS, agree, measured, ordered, sample, seeds
from tests.support.rows import rows


def test_select_keeps_orders_renames_and_drops(flow):
    source, frame = sample(flow, 0)
    swap = {"n": "x", "x": "n"}
    agree(
        source.select("x", "G", rename={"word": "The word"}),
        frame[["x", "g", "word"]].rename(columns={"word": "The word"}),
    )
    agree(source.select(rename=swap, drop="word"), frame.drop(columns="word").rename(columns=swap))
    agree(source.select("x", "*", "g"), frame[["x", "word", "device_time", "n", "g"]])


@seeds
def test_aggregate_agrees_with_pandas(flow, seed):
    source, frame = sample(flow, seed)
    groups = [["word"], ["g", "word"], ["g"], []][seed]
    texts = ["min", "max", "first", "last"] if "word" not in groups else []
    node = source.aggregate(groups, n=list(METHODS), word=texts, rows=("*", "count"), order_by="device_time")
    parts = frame.groupby(groups, dropna=False) if groups else [((), frame)]
    expected = [
        dict(zip(groups, key, strict=True))
        | {f"n_{method}": measured(part, "n", method) for method in METHODS}
        | {f"word_{method}": measured(part, "word", method) for method in texts}
        | {"rows": len(part)}
        for key, part in parts
    ]
    agree(node, pd.DataFrame(expected), in_order=True)


def test_aggregates_of_decimals_and_booleans_lose_nothing(flow):
    source = flow.custom("SELECT * FROM (VALUES (0.1, true, 'é'), (0.2, false, 'ü')) AS v (price, ok, word)")
    result = source.aggregate(price="median", ok=["sum", "avg", "max"], word="min").arithmetic(
        word_min="upper(word_min)"
    )
    assert rows(result) == [(0.15, 1, 0.5, True, "É")]


@seeds
def test_union_matches_columns_by_name(flow, seed):
    source, frame = sample(flow, seed)
    parts = [["g", "word"], ["word", "n", "g"], ["x", "device_time", "g"]]
    first, *others = (source.select(part) for part in parts)
    expected = pd.concat([frame[part] for part in parts])
    agree(first.union(*others), expected)
    agree(flow.union(first, *others, duplicates="drop"), expected.drop_duplicates())


def test_union_matches_names_in_any_case_and_keeps_a_numbers_digits(flow):
    one, other = flow.custom("SELECT CAST(0.5 AS real) AS v"), flow.custom('SELECT 123456789 AS "V"')
    assert one.union(other).sort("v").to_pandas().to_dict("list") == {"v": [0.5, 123456789]}


@seeds
def test_sort_puts_null_last_and_settles_ties(flow, seed):
    source, frame = sample(flow, seed)
    keys, descending = [(["word"], [False]), (["g", "x"], [True, False]), (["word"], [True]), ([], [])][seed]
    expected = ordered(frame, keys, [not way for way in descending])
    agree(source.sort(keys, descending=descending, limit=40), expected.head(40), in_order=True)
    assert source.sort(order_by=keys, descending=descending, limit=40) == source.sort(
        *keys, descending=descending, limit=40
    )


@seeds
@pytest.mark.parametrize("keep", ["first", "last"])
def test_deduplicate_agrees_with_pandas(flow, seed, keep):
    source, frame = sample(flow, seed, steps=2)
    key = [["g"], ["word"], ["word", "g"], []][seed]
    by = ["device_time", "g", "word", "n", "x"]
    expected = frame.sort_values(by, ascending=keep == "first").drop_duplicates(key or None)
    agree(source.deduplicate(key, keep=keep, order_by="device_time"), expected)


def test_a_sorts_order_holds_in_previews_frames_and_files(flow, tmp_path):
    size = 150_001  # more than one of DuckDB's row groups
    source = flow.custom(f"SELECT n * 7919 % {size} AS n FROM generate_series(1, {size}) AS s (n)")
    node, expected = source.sort("n", descending=True), list(range(size))[::-1]
    assert node.preview(5)["n"].tolist() == expected[:5]
    assert node.to_pandas()["n"].tolist() == expected
    node.to_csv(tmp_path / "sorted.csv")
    assert pd.read_csv(tmp_path / "sorted.csv")["n"].tolist() == expected
