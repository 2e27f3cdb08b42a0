"""Values reach Arrow and Parquet truly, in the same types from both engines."""

import datetime as dt
import io
import math
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cteflow_nb as cf
from cteflow_nb.engines.parquet import write_arrow
from tests.support.rows import refusal

UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
LONG = Decimal("-12345678901234567890.0123456789")
# A type, a literal of it, and what Arrow must hold.
VALUES = [
    ("smallint", "-5", pa.int64(), -5),
    ("bigint", "9007199254740993", pa.int64(), 2**53 + 1),
    ("numeric(30, 10)", f"'{LONG}'", pa.decimal128(38, 10), LONG),
    ("float8", "'0.30000000000000004'", pa.float64(), 0.1 + 0.2),
    ("float8", "'-Infinity'", pa.float64(), -math.inf),
    ("real", "'0.1'", pa.float64(), 0.1),
    ("boolean", "false", pa.bool_(), False),
    ("text", "''", pa.string(), ""),
    ("text", "'NULL'", pa.string(), "NULL"),
    ("text", "'=é, \"{a}\\'", pa.string(), '=é, "{a}\\'),
    ("date", "'2024-02-29'", pa.date32(), dt.date(2024, 2, 29)),
    ("time", "'23:59:01.5'", pa.time64("us"), dt.time(23, 59, 1, 500000)),
    ("timestamp", "'0001-01-01 00:00:00.000001'", pa.timestamp("us"), dt.datetime(1, 1, 1, 0, 0, 0, 1)),
    ("timestamptz", "'2024-10-27 01:30:00+00'", pa.timestamp("us", "Europe/Berlin"), None),
    ("interval", "'2 days -00:00:01.5'", pa.duration("us"), dt.timedelta(days=2, seconds=-1.5)),
    ("bytea", "'a=b'", pa.binary(), b"a=b"),
    ("uuid", f"'{UUID}'", pa.string(), UUID),
]


def test_values_and_arrays_of_them_are_true_in_a_table_and_in_both_files(scratch, tmp_path):
    fields = ", ".join(
        f"{literal}::{kind} AS v{at}, ARRAY[{literal}::{kind}, NULL]::{kind}[] AS a{at}"
        for at, (kind, literal, _, _) in enumerate(VALUES)
    )
    scratch.run(f"CREATE TABLE t AS SELECT 1 AS n, {fields}; INSERT INTO t (n) VALUES (2)")
    expected = {"n": pa.array([1, 2])}
    for at, (_, _, kind, value) in enumerate(VALUES):
        value = dt.datetime(2024, 10, 27, 1, 30, tzinfo=dt.UTC) if value is None else value
        expected |= {f"v{at}": pa.array([value, None], kind), f"a{at}": pa.array([[value, None], None], pa.list_(kind))}
    flow = cf.Flow(db=scratch.db, timezone="Europe/Berlin")
    whole = flow.table("t")
    assert flow.to_arrow().equals(pa.table(expected))
    assert flow.to_parquet(tmp_path / "t.parquet") == 2
    assert pq.read_table(tmp_path / "t.parquet").equals(pa.table(expected))
    file = io.BytesIO()
    assert flow._run(None, lambda batches: write_arrow(file, batches, "Europe/Berlin")) == 2
    assert pa.ipc.open_file(file).read_all().equals(pa.table(expected))
    assert flow.to_parquet(tmp_path / "t.parquet", whole.filter("false")) == 0
    assert pq.read_table(tmp_path / "t.parquet").equals(pa.table(expected).slice(0, 0))


def test_computed_columns_have_one_type_on_both_engines(flow):
    sql = """SELECT count(*) AS c, sum(n) AS s, sum(n::bigint * 9007199254740993) AS big, round(avg(n), 2) AS mean,
             'NaN'::float8 AS nan, 1 AS c FROM generate_series(1, 2) AS s (n)"""
    table = flow.to_arrow(flow.custom(sql))
    whole, cents = pa.decimal128(38, 0), pa.decimal128(38, 2)
    assert table.schema.types == [pa.int64(), pa.int64(), whole, cents, pa.float64(), pa.int64()]
    *exact, nan, again = table.to_pylist()[0].values()
    assert (exact, math.isnan(nan), again) == ([2, 3, 3 * (2**53 + 1), Decimal("1.50")], True, 1)


@pytest.mark.parametrize(
    ("kind", "usual", "odd"),
    [("timestamp", "2024-01-01 00:00:00", "infinity"), ("interval", "3 days", "1 year"), ("time", "10:00:00", "24:00:00")],
)  # fmt: skip
@pytest.mark.not_on_spark("infinite times")
def test_a_late_value_that_arrow_cannot_hold_makes_its_column_text(flow, tmp_path, kind, usual, odd):
    flow.custom(
        f"SELECT CASE WHEN n = 20500 THEN '{odd}'::{kind} ELSE '{usual}'::{kind} END AS v "
        "FROM generate_series(1, 20501) AS s (n) ORDER BY n"
    )
    with pytest.warns(cf.FlowWarning, match=f"\"v\" is given as text.*'{odd}'") as caught:
        flow.to_parquet(tmp_path / "t.parquet")
    assert pq.read_table(tmp_path / "t.parquet")["v"].to_pylist() == [usual] * 20499 + [odd, usual]
    assert caught[0].filename == __file__


def test_a_numeric_with_no_scale_takes_that_of_its_longest_value(postgres):
    flow = cf.Flow(db=postgres)
    late = flow.custom("SELECT CASE WHEN n > 20000 THEN 1e-20 ELSE 1e30 END AS v FROM generate_series(1, 20001) AS n")
    values = flow.to_arrow(late)["v"]
    assert (values.type, values[0].as_py(), values[-1].as_py()) == (pa.decimal256(76, 20), 10**30, Decimal("1e-20"))
    odd = flow.custom(
        "SELECT 'NaN'::numeric AS a, 1e80 AS b, '{{1},{2}}'::int[] AS c, '[0:0]={7}'::int[] AS d, '1 2'::int2vector AS e"
    )
    with pytest.warns(cf.FlowWarning, match="given as text"):
        assert flow.to_arrow(odd).to_pylist() == [
            {"a": "NaN", "b": "1" + "0" * 80, "c": "{{1},{2}}", "d": [7], "e": "1 2"}
        ]


def test_an_instant_before_standard_time_is_exact(flow):
    flow.timezone = "America/Sao_Paulo"
    flow.custom("SELECT '1900-01-01 00:00:00+00'::timestamptz AS v")
    assert flow.to_arrow()["v"].cast(pa.int64()).to_pylist() == [-2_208_988_800 * 10**6]


def test_a_failure_leaves_the_old_file(flow, tmp_path):
    path = tmp_path / "t.parquet"
    path.write_bytes(b"old")
    flow.custom("SELECT 1 / (n - 29999) AS v FROM generate_series(1, 30000) AS s (n)")
    assert "division by zero" in str(refusal(flow.to_parquet, path)).lower()
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")
    assert "could not be written" in str(refusal(flow.to_parquet, tmp_path / "no" / "t.parquet"))
