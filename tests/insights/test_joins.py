import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cteflow_nb as cf

KEYS = st.lists(st.tuples(st.none() | st.integers(0, 3), st.integers(0, 1)), max_size=7)
CONDITIONS = {
    "l.k = r.k": lambda a, b: None not in (a[0], b[0]) and a[0] == b[0],
    "a_l.k = r.k AND r.j = l.j -- both": lambda a, b: None not in (a[0], b[0]) and a == b,
    "l.k < r.k": lambda a, b: None not in (a[0], b[0]) and a[0] < b[0],
    "l.j IN (SELECT 1) AND l.k = r.j": lambda a, b: a[1] == 1 and a[0] == b[1],
    "true": lambda a, b: True,
}


def table(flow, name, rows):
    listed = ", ".join(f"({'NULL' if k is None else k}::int, {j}, {n})" for n, (k, j) in enumerate([(0, 0), *rows]))
    return flow.custom(f"SELECT * FROM (VALUES {listed}) AS v (k, j, n) WHERE n > 0", id=name)


@settings(max_examples=15)
@given(KEYS, KEYS, st.sampled_from(list(CONDITIONS)), st.sampled_from(["inner", "left", "right"]))
def test_a_report_agrees_with_nested_loops(db, left, right, condition, how):
    flow = cf.Flow(db=db)
    joined = table(flow, "l", left).join(table(flow, "r", right), on=condition, how=how, columns=["l.n"])
    report, meets = joined.join_report(), CONDITIONS[condition]
    of_left = [sum(meets(a, b) for b in right) for a in left]
    of_right = [sum(meets(a, b) for a in left) for b in right]
    for side, matches in ((report.left, of_left), (report.right, of_right)):
        assert (side.rows, side.unmatched) == (len(matches), matches.count(0))
        assert (side.repeated, side.most_matches) == (sum(n > 1 for n in matches), max(matches, default=0))
    assert report.rows == len(joined.to_pandas())
    if condition == "l.k = r.k":
        lonely = {None if k is None else str(k) for (k, _), n in zip(left, of_left, strict=True) if not n}
        assert {key["k"] for key in report.left.unmatched_keys} == lonely


def test_the_fleets_sensors_nearly_double_its_inputs(fleet_url):
    with cf.connect(fleet_url) as db:
        flow = cf.Flow(db=db)
        inputs, sensors = flow.telematics("inputs"), flow.business("sensor_description")
        assert inputs.suggest_keys(sensors)[0] == ("device_id", "device_id")
        joined = inputs.join(sensors, on="device_id", how="left")
        report = joined.join_report()
        assert report.rows == joined.count() > 1.8 * inputs.count()
    assert "The join multiplies matched rows by 2.00" in repr(report)
    assert "For example, device_id: 1, 2, 3" in repr(report)


def test_keys_are_suggested_by_name_and_type(flow):
    trips = flow.custom("SELECT 1 AS id, 'a' AS name, 2 AS \"VehicleID\", 1.5::float8 AS speed, 3 AS code", id="trips")
    vehicles = flow.custom("SELECT 1 AS id, 'a' AS name, 1.5::float8 AS speed, 'x' AS code", id="vehicles")
    assert trips.suggest_keys(vehicles) == [("VehicleID", "id"), ("id", "id"), ("name", "name")]
    with pytest.raises(cf.FlowError, match="has no report"):
        trips.join_report()


def test_keys_that_are_equal_but_match_differently_are_counted_apart(postgres):
    flow = cf.Flow(db=postgres, timezone="Europe/Berlin")
    left = flow.custom("SELECT * FROM (VALUES (1.0, INTERVAL '1 day'), (1.00, INTERVAL '24 hours')) AS v (n, wait)")
    right = flow.custom("SELECT '1.0' AS code, TIMESTAMPTZ '2024-03-30 12:00' AS since")
    for condition in ("n::text = code", "since + wait = TIMESTAMPTZ '2024-03-31 12:00'"):
        report = left.join(right, on=condition).join_report()
        assert (report.matches, report.left.unmatched) == (1, 1)


@pytest.mark.parametrize("key", ["1.50", "CAST(1.5 AS numeric)", "3.0 / 2", "INTERVAL '1 day'"])
def test_decimals_and_intervals_can_be_keys(flow, key):
    left = flow.custom(f"SELECT {key} AS k FROM (VALUES (1), (2)) AS v (n)")
    report = left.join(left.filter("true"), on="k").join_report()
    assert (report.rows, report.left.repeated) == (4, 2)
