"""What each node type means. The expected rows are worked out by hand from data/tables.sql."""

import datetime as dt

import pytest

import cteflow_nb as cf
from tests.support.rows import places, refusal, rows, values


def speeds(flow, node):
    return values(flow.custom(f"SELECT speed FROM {node}", node))


def instants(flow, *texts, kind="timestamptz"):
    listed = ", ".join(f"({kind} '{text}', {2**at})" for at, text in enumerate(texts))
    return flow.custom(f"SELECT * FROM (VALUES {listed}) AS v (device_time, n)")


def test_a_time_window_counts_back_from_now(scratch):
    scratch.run("CREATE SCHEMA raw_telematics_data")
    scratch.run(
        "CREATE TABLE raw_telematics_data.t AS "
        "SELECT now() - INTERVAL '1 minute' * n AS seen, n FROM (VALUES (5), (59), (61)) v (n)"
    )
    flow = cf.Flow(db=scratch.db)
    assert values(flow.telematics("t", columns=["n"], time_column="seen", time_window_minutes=60)) == [5, 59]
    assert values(flow.telematics("t", columns=["n"])) == [5, 59, 61]


def test_names_match_exactly_and_then_in_any_case(flow):
    frame = flow.business("order", columns=["USERID", "Select"], key_column="userid").to_pandas()
    assert list(frame.columns) == ["userId", "select"]


def test_a_name_that_differs_only_in_case_must_be_exact(postgres):
    source = cf.Flow(db=postgres).custom('SELECT 1 AS "Ab", 2 AS "aB"')
    assert rows(source.arithmetic(aB="5")) == [(1, 5)]
    assert "could be Ab or aB" in str(refusal(source.arithmetic(ab="5").preview))


@pytest.mark.parametrize("name", ['x"; DROP TABLE t; --', "a b", "a.b", "%s", "Ünï", "order", "1st", "$$"])
def test_any_name_stays_a_name(scratch, name):
    quoted = '"' + name.replace('"', '""') + '"'
    scratch.run(f"CREATE SCHEMA {quoted}")
    scratch.run(f"CREATE TABLE {quoted}.{quoted} AS SELECT 7 AS {quoted}, now() AS device_time")
    flow = cf.Flow(db=scratch.db)
    source = flow.table(name, schema=name)
    joined = source.join(source.filter("true"), on=[name], columns=[f"{source}.{name}", f"{source}.device_time"])
    frame = joined.resample("1day", aggregations=[{"column": name, "method": "last", "alias": name}]).to_pandas()
    assert frame[name].tolist() == [7]


def test_the_three_schemas_are_settings_of_the_connection(postgres_url):
    with cf.connect(postgres_url, business_schema="raw_telematics_data") as db:
        assert len(cf.Flow(db=db).business("readings").to_pandas()) == 5


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("inner", [(10, "Caminhão")]),
        ("left", [(10, "Caminhão"), (70, None)]),
        ("right", [(10, "Caminhão"), (None, "Van")]),
        ("full outer", [(10, "Caminhão"), (70, None), (None, "Van")]),
    ],
)
def test_the_first_input_is_the_left_side(flow, how, expected):
    left = flow.telematics("readings", filter_condition="speed IN (10, 70)")
    assert set(rows(left.join(flow.business("labels"), on="DEVICE_ID", how=how, columns=["speed", "name"]))) == {
        *expected
    }


def test_a_join_numbers_repeats_around_names_that_are_taken(flow):
    left, right = flow.custom("SELECT 1 AS k, 2 AS k_2"), flow.custom("SELECT 1 AS k, 3 AS j")
    frame = left.join(right, on={"k": "k"}).to_pandas()
    assert frame.to_dict("records") == [{"k": 1, "k_2": 2, "k_3": 1, "j": 3}]


def test_a_join_selects_expressions_too(flow):
    left, right = flow.custom("SELECT 1 AS k", id="l"), flow.custom("SELECT 1 AS k, 3 AS j", id="r")
    joined = left.join(right, on="l.k = r.k", columns=["l.k + r.j AS total -- why", "r.k", "coalesce(l.k, 0) k"])
    assert joined.to_pandas().to_dict("records") == [{"total": 4, "k": 1, "k_2": 1}]
    assert "both inputs have" in str(refusal(left.join(right, on="k", columns=["k"]).preview))


@pytest.mark.parametrize(
    ("start", "end", "zone", "expected"),
    [
        ("2024-01-31 15:07", "2024-01-31 15:15", "UTC", [None, 30, 50]),
        (None, "2024-01-31", "UTC", [None, 10, 30, 50]),
        (None, dt.date(2024, 1, 31), "America/Sao_Paulo", [None, 10, 30, 50, 70]),
        ("2024-01-31 12:15", None, "America/Sao_Paulo", [50, 70]),
        ("2024-01-31T16:15:00+01:00", "2024-02-01T00:00:00Z", "Asia/Tokyo", [50, 70]),
        ("2024-02-01", "9999-12-31", "UTC", [70]),
    ],
)
def test_both_bounds_are_inclusive_in_the_flows_zone(flow, start, end, zone, expected):
    flow.timezone = zone
    assert speeds(flow, flow.telematics("readings").filter(start=start, end=end)) == expected


def test_a_time_with_no_zone_is_in_the_flows(flow):
    flow.timezone = "Asia/Tokyo"
    local = instants(flow, "2024-01-01 08:59", "2024-01-01 09:00", kind="timestamp")
    assert local.filter(start="2024-01-01T00:00Z").to_pandas()["n"].tolist() == [2]
    assert rows(local.resample("1day", timezone="UTC", n="sum")) == [
        ("2023-12-31T00:00:00Z", 1),
        ("2024-01-01T00:00:00Z", 2),
    ]
    days = instants(flow, "2024-01-01", kind="date")
    assert rows(days.resample("1hour", n="sum")) == [("2023-12-31T15:00:00Z", 1)]
    assert values(flow.custom("SELECT timestamptz '2024-01-01 09:00' AS t")) == ["2024-01-01T00:00:00Z"]


@pytest.mark.parametrize("dialect", ["postgres", "duckdb"])
@pytest.mark.parametrize(
    ("interval", "zone", "expected"),
    [
        ("5min", "Europe/Berlin", [("2024-10-27T00:30:00Z", 1), ("2024-10-27T01:30:00Z", 2), ("2024-10-27T23:10:00Z", 4)]),
        ("1hour", "Europe/Berlin", [("2024-10-27T00:00:00Z", 1), ("2024-10-27T01:00:00Z", 2), ("2024-10-27T23:00:00Z", 4)]),
        ("1hour", "Asia/Kathmandu", [("2024-10-27T00:15:00Z", 1), ("2024-10-27T01:15:00Z", 2), ("2024-10-27T22:15:00Z", 4)]),
        ("1day", "Europe/Berlin", [("2024-10-26T22:00:00Z", 3), ("2024-10-27T23:00:00Z", 4)]),
        ("1day", "UTC", [("2024-10-27T00:00:00Z", 7)]),
    ],
)  # fmt: skip
def test_buckets_follow_the_local_calendar(postgres, duck, dialect, interval, zone, expected):
    for db in (postgres, duck) if dialect == "postgres" else (duck,):
        flow = cf.Flow(db=db, timezone=zone, dialect=dialect)
        source = instants(flow, "2024-10-27 00:33:00+00", "2024-10-27 01:33:00+00", "2024-10-27 23:10:00+00")
        assert rows(source.resample(interval, n="sum")) == expected


def test_every_method_gives_its_value(flow):
    methods = ["avg", "sum", "min", "max", "first", "last", "count"]
    source = flow.telematics("readings", filter_condition="device_id = 1")
    frame = source.resample("1hour", speed=methods, note="last", aggregations=[{"method": "count"}]).to_pandas()
    assert list(frame.columns) == ["device_time", *(f"speed_{method}" for method in methods), "note_last", "count"]
    assert rows(frame) == [("2024-01-31T15:00:00Z", 30, 90, 10, 50, 10, 50, 3, "a", 4)]


def test_first_takes_a_whole_array(postgres):
    source = cf.Flow(db=postgres).custom("SELECT now() AS device_time, ARRAY[1, 2] AS a, '[3]'::json AS j, true AS b")
    assert rows(source.resample("1day", a="first", j="last", b="max"))[0][1:] == ([1, 2], [3], True)


def test_a_resamples_order_survives_the_steps_after_it(scratch):
    scratch.run(
        "CREATE TABLE t AS SELECT timestamptz '2024-01-01 00:00:00+00' + INTERVAL '1 minute' * (n * 7919 % 150000) "
        "AS device_time, n FROM generate_series(1, 150000) AS s (n)"
    )
    result = cf.Flow(db=scratch.db).table("t").resample("1min", n="max").filter("n_max > 0").output("o")
    times = result.to_pandas()["device_time"]
    assert len(times) == 150_000
    assert times.is_monotonic_increasing
    assert result.preview()["device_time"].tolist() == times[:100].tolist()


def test_a_node_read_twice_gives_both_readers_the_same_rows(flow):
    dice = flow.custom("SELECT n, random() AS r FROM generate_series(1, 200) AS s (n)")
    both = dice.filter("n > 0").join(dice.filter("n < 999"), on="n").to_pandas()
    assert len(both) == 200
    assert both["r"].tolist() == both["r_2"].tolist()


def test_two_columns_of_one_name_are_both_kept(flow):
    both = flow.custom("SELECT 1 AS x, 2 AS x, count(*)")
    assert both.filter("x_2 = 2").to_pandas().to_dict("records") == [{"x": 1, "x_2": 2, "count": 1}]


def test_only_upsert_needs_a_key_and_no_output_needs_a_time_column(flow):
    labels = flow.business("labels")
    labels.output("a", id="plain")
    labels.output("b", mode="upsert", id="keyless")
    labels.output("c", mode="upsert", primary_key=["device"], id="wrong")
    assert places(flow) == [("keyless", "primary_key", None), ("wrong", "primary_key", 0)]


def test_a_partition_that_cannot_be_worked_out_warns(flow):
    readings = flow.telematics("readings")
    readings.output("a", partition_by="DATE(device_time)")
    readings.output("b", partition_by="DATE(when_seen)", id="wrong")
    assert [(problem.node, problem.severity) for problem in flow.validate()] == [("wrong", "warning")]


@pytest.mark.parametrize("end", ["2024-01-31-03:00", "2024-01-31+03", "2024-W05"])
def test_a_bound_is_not_read_as_another_time(flow, end):
    assert "is not a date or a time" in str(refusal(flow.telematics("readings").filter(end=end).preview))


@pytest.mark.not_on_spark("the year 0")
def test_bounds_may_stand_at_the_ends_of_the_calendar(flow):
    source = instants(flow, "2024-01-31 15:00", kind="timestamp")
    assert len(rows(source.filter(start="0001-01-01 00:00+05:00", end="9999-12-31 23:59-12:00"))) == 1


@pytest.mark.parametrize(
    ("on", "expected"),
    [
        ("n BETWEEN low AND high", [2]),
        ("n is not distinct from high", [2]),
        ("word LIKE pattern", [1]),
        ("word ~ 'b'", [2]),
        ("TRUE", [1, 2]),
    ],
)
def test_a_join_condition_needs_no_equals_sign(flow, on, expected):
    left = flow.custom("SELECT * FROM (VALUES (1, 'a'), (2, 'b')) AS v (n, word)")
    right = flow.custom("SELECT 2 AS low, 2 AS high, 'a%' AS pattern")
    assert values(left.join(right, on=on, columns=["n"])) == expected


def test_duckdb_warns_when_it_numbers_a_name_for_its_case(duck):
    flow = cf.Flow(db=duck)
    joined = flow.custom("SELECT 1 AS id").join(flow.custom('SELECT 2 AS "ID"'), on="true")
    with pytest.warns(cf.FlowWarning, match='"ID" becomes "ID_2"'):
        assert joined.to_pandas().to_dict("records") == [{"id": 1, "ID_2": 2}]
