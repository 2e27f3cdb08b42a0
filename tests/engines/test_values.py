"""Values reach a frame and a CSV file truly, and the same from both engines."""

import csv
import datetime as dt
import math
import uuid
from decimal import Decimal

import pandas as pd
import pytest

import cteflow_nb as cf
from tests.support.rows import refusal

UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"


def stored(scratch, kind, *literals, zone="UTC"):
    scratch.run(f"CREATE TABLE t (n int, v {kind})")
    for at, literal in enumerate([*literals, "NULL"]):
        scratch.run(f"INSERT INTO t VALUES ({at}, {literal})")
    return cf.Flow(db=scratch.db, timezone=zone).table("t")


def fields(node, path, **options):
    node.to_csv(path, **options)
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize(
    ("kind", "literal", "dtype", "value", "text"),
    [
        ("bigint", "9007199254740993", "Int64", 2**53 + 1, "9007199254740993"),
        ("numeric(30, 10)", "'-12345678901234567890.0123456789'", "float64", -12345678901234567890.0, "-12345678901234567890.0123456789"),
        ("float8", "0.1::float8 + 0.2::float8", "float64", 0.1 + 0.2, "0.30000000000000004"),
        ("boolean", "false", "boolean", False, "false"),
        ("date", "'2024-02-29'", "object", dt.date(2024, 2, 29), "2024-02-29"),
        ("time", "'23:59:01.5'", "object", dt.time(23, 59, 1, 500000), "23:59:01.5"),
        ("timestamp", "'0001-01-01 00:00:00.000001'", "datetime64[us]", dt.datetime(1, 1, 1, 0, 0, 0, 1), "0001-01-01 00:00:00.000001"),
        ("timestamptz", "'2024-01-01 00:00:00-03'", "datetime64[us, UTC]", pd.Timestamp("2024-01-01 03:00Z"), "2024-01-01 03:00:00+00"),
        ("timestamptz", "'-infinity'", "object", "-infinity", "-infinity"),
        ("date", "'infinity'", "object", "infinity", "infinity"),
        ("interval", "'2 days -00:00:01.5'", "timedelta64[us]", dt.timedelta(days=2, seconds=-1.5), "2 days -00:00:01.5"),
        ("interval", "'1 year 3 days'", "object", pd.DateOffset(months=12, days=3), "1 year 3 days"),
        ("json", """'{"a": [9007199254740993, null]}'""", "object", {"a": [2**53 + 1, None]}, '{"a": [9007199254740993, null]}'),
        ("bytea", "'a=b'", "object", b"a=b", "\\x613d62"),
        ("uuid", f"'{UUID}'", "object", uuid.UUID(UUID), UUID),
    ],
)  # fmt: skip
def test_a_value_is_true_in_the_frame_and_the_file(scratch, tmp_path, kind, literal, dtype, value, text):
    node = stored(scratch, kind, literal)
    column = node.to_pandas()["v"]
    assert (str(column.dtype), column[0], pd.isna(column[1])) == (dtype, value, True)
    assert fields(node, tmp_path / "out.csv") == [["n", "v"], ["0", text], ["1", ""]]


def test_arrays_are_lists(scratch):
    assert stored(scratch, "text[]", "ARRAY['a,\"b', NULL]").to_pandas()["v"].tolist() == [['a,"b', None], None]


def test_nan_and_infinity_are_not_null_in_a_file(scratch, tmp_path):
    node = stored(scratch, "float8", "'NaN'", "'-Infinity'")
    nan, low, null = (value for _, value in fields(node, tmp_path / "out.csv")[1:])
    assert (math.isnan(float(nan)), float(low), null) == (True, -math.inf, "")
    assert node.to_pandas()["v"][1] == -math.inf


def test_finite_times_stay_times_beside_infinity_in_the_flows_zone(scratch):
    node = stored(scratch, "timestamptz", "'infinity'", "'2024-01-01 00:00:00+00'", zone="Asia/Kathmandu")
    assert [str(value) for value in node.to_pandas()["v"]] == ["infinity", "2024-01-01 05:45:00+05:45", "None"]


def test_numerics_are_exact_on_request(scratch):
    node = stored(scratch, "numeric(30, 20)", "'0.10000000000000000001'")
    assert node.to_pandas(decimals=True)["v"].tolist() == [Decimal("0.10000000000000000001"), None]


def test_geometry_is_postgis_own_text(fleet_url):
    with cf.connect(fleet_url) as db:
        frame = cf.Flow(db=db).custom("SELECT ST_Point(1, 2) AS g").filter("ST_X(g) = 1").to_pandas()
    assert frame["g"].tolist() == ["0101000000000000000000F03F0000000000000040"]


def test_no_rows_keep_their_columns_and_types(flow, tmp_path):
    readings = flow.telematics("readings")
    nothing = readings.filter("false")
    assert nothing.to_pandas().dtypes.to_dict() == readings.to_pandas().dtypes.to_dict()
    assert fields(nothing, tmp_path / "out.csv") == [["device_id", "device_time", "speed", "note"]]


def test_a_file_guards_formulas_and_leaves_numbers_alone(scratch, tmp_path):
    texts = ["=1+1", "@x", " +cmd", "-5", "-x", 'Caminhão, "big"\r\nvan', "a;=1", ""]
    node = stored(scratch, "text", *(f"'{text}'" for text in texts)).arithmetic({"=n": "n - 5"})
    path = tmp_path / "out.csv"
    header, *body = fields(node, path)
    assert header == ["n", "v", "'=n"]
    assert [row[1] for row in body] == ["'=1+1", "'@x", "' +cmd", "-5", "'-x", *texts[5:], ""]
    assert path.read_bytes().endswith(b'6,"a;=1",1\n7,"",2\n8,,3\n')
    assert body[0][2] == "-5"
    assert [row[1] for row in fields(node, path, raw=True)[1:]] == [*texts, ""]


def test_a_file_of_many_batches_is_whole_or_is_not_written(flow, tmp_path):
    path = tmp_path / "out.csv"
    numbers = flow.custom("SELECT n FROM generate_series(1, 60000) AS s (n)")
    assert numbers.to_csv(path) == 60_000
    assert "division by zero" in str(refusal(numbers.arithmetic(x="1 / (n - 59999)").to_csv, path)).lower()
    assert pd.read_csv(path)["n"].tolist() == list(range(1, 60_001))
    assert list(tmp_path.iterdir()) == [path]


def test_a_month_in_an_array_stays_a_month(postgres):
    frame = cf.Flow(db=postgres).custom("SELECT ARRAY[INTERVAL '1 month', INTERVAL '2 hours', NULL] AS v").to_pandas()
    assert frame.v[0] == [pd.DateOffset(months=1), pd.Timedelta(hours=2), None]


@pytest.mark.not_on_spark("JSON")
def test_json_too_deep_for_python_is_still_fetched(flow):
    assert len(flow.custom("SELECT (repeat('[', 3000) || repeat(']', 3000))::jsonb AS v").to_pandas()) == 1
