import pandas as pd
import pytest

import cteflow_nb as cf
from tests.steps.frames import agree, ordered, sample, seeds
from tests.support.postgres import execute
from tests.support.rows import rows


@seeds
@pytest.mark.parametrize("direction", ["backward", "forward", "nearest"])
def test_an_asof_join_agrees_with_pandas(flow, seed, direction):
    cases = [([], None, 15), (["g"], "30min", 15), (["g", "word"], "24h", 240), (["word"], None, 240)]
    by, tolerance, minutes = cases[seed]
    right, theirs = sample(flow, seed + 4, minutes=minutes)
    left, ours = sample(flow, seed, minutes=minutes)
    # pandas refuses a NULL time, and matches a NULL key with another.
    usable = ours[["device_time", *by]].notna().all(axis=1)
    theirs = ordered(theirs.dropna(subset=["device_time", *by]), ["device_time"])
    theirs = theirs.rename(columns={name: f"{name}_2" for name in theirs if name not in by})
    merged = pd.merge_asof(
        ours[usable].sort_values("device_time"),
        theirs,
        left_on="device_time",
        right_on="device_time_2",
        by=by or None,
        direction=direction,
        tolerance=tolerance and pd.Timedelta(tolerance),
    )
    assert merged["device_time_2"].notna().any()
    node = left.asof_join(right, by=by, direction=direction, tolerance=tolerance and pd.Timedelta(tolerance))
    agree(node, pd.concat([merged, ours[~usable]]))


def test_the_sides_may_differ_in_names_and_types(flow):
    flow.timezone = "Asia/Tokyo"
    left = flow.custom("SELECT 1 AS id, TIMESTAMPTZ '2024-01-01 15:30:00+00' AS _time")
    right = flow.custom(
        "SELECT * FROM (VALUES (1.0, DATE '2024-01-02', 'due'), (1.0, DATE '2024-01-03', 'late')) AS v (k, day, s)"
    )
    joined = left.asof_join(right, on=("_time", "day"), by={"id": "k"}, columns=["s"])
    assert rows(joined) == [(1, "2024-01-01T15:30:00Z", "due")]


def test_no_plan_can_compare_every_pair_of_rows(postgres, postgres_url):
    readings = cf.Flow(db=postgres).telematics("readings")
    sql = readings.asof_join(readings.filter("speed > 0"), by="device_id", direction="nearest").sql
    plan = "\n".join(line for (line,) in execute(postgres_url, f"EXPLAIN {sql}"))
    assert "WindowAgg" in plan
    assert not any(word in plan for word in ("Join", "Nested Loop", "SubPlan"))


@pytest.mark.parametrize("zone", [None, "UTC"])
@pytest.mark.parametrize("unit", ["s", "ns"])
def test_the_nearest_row_is_found_in_frames_of_any_resolution(unit, zone):
    times = pd.to_datetime(["2024-01-01 10:00", "2024-01-01 10:06", "2024-01-01 10:10"]).as_unit(unit).tz_localize(zone)
    with cf.connect() as db:
        db.register("t", pd.DataFrame({"at": times, "n": [1, 2, 3]}))
        table = cf.Flow(db=db, dialect="duckdb").table("t")
        joined = table.filter("n = 2").asof_join(table.filter("n <> 2"), on="at", direction="nearest")
        assert rows(joined.select("n", "n_2")) == [(2, 3)]
