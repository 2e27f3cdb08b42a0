"""A registered frame is a table, with the same values and types on both engines."""

import datetime as dt
import math
import uuid
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cteflow_nb as cf
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.rows import Rows
from tests.support.postgres import execute
from tests.support.rows import refusal, rows

TEXTS = ["it's", 'a "b"', "c:\\new\\", "NULL", "", " {x,y} ", "%s $1 :a ?", "é\n\U0001f69a"]


@pytest.fixture(params=["postgres", "duck"])
def db(request, postgres_url, duck):
    """A connection of its own, so that no other test sees what is registered."""
    with cf.connect(postgres_url if request.param == "postgres" else duck._connection) as fresh:
        yield fresh


@pytest.mark.parametrize(
    ("kind", "values", "spelled"),
    [
        (pa.int64(), [2**63 - 1, -(2**63), 2**53 + 1], "bigint"),
        (pa.uint32(), [2**32 - 1], "bigint"),
        (pa.uint64(), [2**64 - 1], "numeric(20,0)"),
        (pa.float64(), [0.1 + 0.2, 5e-324, 1.7976931348623157e308, -math.inf], "double precision"),
        (pa.decimal128(38, 18), [Decimal("-12345678901234567890.000000000000000001"), Decimal("1e-18")], "numeric(38,18)"),
        (pa.bool_(), [True, False], "boolean"),
        (pa.string(), TEXTS, "text"),
        (pa.dictionary(pa.int8(), pa.string()), ["b", "a", "b"], "text"),
        (pa.binary(), [b"\x00\\'\xff", b""], "bytea"),
        (pa.date32(), [dt.date(1, 1, 1), dt.date(2024, 2, 29)], "date"),
        (pa.time64("us"), [dt.time(23, 59, 59, 999999)], "time without time zone"),
        (pa.timestamp("s"), [dt.datetime(2024, 3, 31, 2, 30)], "timestamp without time zone"),
        (pa.timestamp("ns", "Europe/Berlin"), [dt.datetime(2024, 10, 27, hour, 30, 0, 1, dt.UTC) for hour in (0, 1)], "timestamp with time zone"),
        (pa.duration("us"), [dt.timedelta(days=-400, microseconds=1)], "interval"),
        (pa.list_(pa.string()), [[*TEXTS, None], []], "text[]"),
        (pa.list_(pa.int64()), [[2**53 + 1], [1, None]], "bigint[]"),
        (pa.struct({"a": pa.string()}), [{"a": 'x"\\'}], "jsonb"),
        (pa.uuid(), [uuid.UUID(int=7)], "uuid"),
    ],
)  # fmt: skip
def test_values_are_exact(db, kind, values, spelled):
    given = [value.bytes if isinstance(value, uuid.UUID) else value for value in values]
    db.register("t", pa.table({"v": pa.array([*given, None], kind)}))
    *found, null = cf.Flow(db=db, timezone="Asia/Tokyo").table("t").flow.to_pandas(decimals=True)["v"]
    assert found == values
    assert pd.isna(null)
    assert "DuckDB" in repr(db) or db.columns("t") == {"v": spelled}


def test_nan_is_null_from_pandas_and_a_number_from_arrow_and_polars(db):
    values = {"v": [math.nan, None, 1.0]}
    for frame, nulls in ((pd.DataFrame(values), 2), (pa.table(values), 1), (pl.DataFrame(values), 1)):
        db.register("t", frame)
        assert rows(cf.Flow(db=db).custom("SELECT count(*) FROM t WHERE v IS NULL")) == [(nulls,)]


def test_polars_types_can_be_filtered_and_subtracted(db):
    schema = {"s": pl.String, "c": pl.Categorical, "e": pl.Enum(["y", "x"]), "n": pl.UInt32}
    db.register("t", pl.DataFrame([("a", "x", "x", 1), ("b", "y", "y", 2)], schema, orient="row"))
    assert rows(cf.Flow(db=db).custom("SELECT s, c, n - 5 FROM t WHERE s = 'a' AND e < 'y'")) == [("a", "x", -4)]
    assert "collect()" in str(refusal(db.register, "t", pl.LazyFrame({"n": [1]})))


def test_python_integers_of_any_size_and_periods_in_parquet(db, tmp_path):
    db.register("t", pd.DataFrame({"n": [2**70, None]}))
    assert cf.Flow(db=db).table("t").flow.to_pandas(decimals=True)["n"].tolist() == [2**70, None]
    pd.DataFrame({"month": pd.period_range("2024-01", periods=1, freq="M")}).to_parquet(tmp_path / "m[1].parquet")
    db.register("t", tmp_path / "m[1].parquet")
    assert rows(cf.Flow(db=db).table("t")) == [(pd.Timestamp("2024-01-01"),)]


def test_a_role_that_only_reads_joins_a_frame_to_a_table(server):
    role = f"reader_{uuid.uuid4().hex[:8]}"
    with server.database() as url:
        name = url.rpartition("/")[2]
        execute(
            url,
            f"CREATE TABLE t AS SELECT generate_series(1, 5) AS id; CREATE ROLE {role} LOGIN PASSWORD 'x';"
            f"REVOKE TEMP ON DATABASE {name} FROM PUBLIC; GRANT SELECT ON t TO {role};"
            f"ALTER ROLE {role} SET default_transaction_read_only = on",
        )
        with cf.connect(server.url(name, f"{role}:x")) as db:
            db.register("mine", pd.DataFrame({"id": range(4, 30_000), "Label": "x"}))
            flow = cf.Flow(db=db)
            assert len(flow.table("t").join(flow.table("mine"), on="id", how="inner").to_pandas()) == 2
            joined = flow.custom('SELECT id, "Label" FROM t JOIN mine USING (id) ORDER BY id DESC')
            assert rows(joined) == [(5, "x"), (4, "x")]
            with db._session("UTC", Job()) as session:
                assert "rows=29996" in Rows.joined(session.fetch("EXPLAIN SELECT * FROM mine")).cells()[0][0]


def test_sql_names_a_frame_by_its_own_scope_rules(db):
    db.register("Labels", pd.DataFrame({"device_id": [1, 2]}))
    db.register('my "b"', pd.DataFrame({"k": [2]}))
    flow = cf.Flow(db=db)
    assert rows(flow.custom('SELECT k FROM Labels a, labels b, "my ""b""" WHERE a.device_id + b.device_id = k')) == [
        (2,)
    ]
    assert rows(flow.custom("SELECT max(device_id) FROM raw_business_data.labels")) == [(3,)]
    assert rows(flow.custom("WITH labels AS (SELECT max(device_id) * 10 AS n FROM labels) TABLE labels")) == [(20,)]
    assert 'no column "devce_id"' in str(refusal(flow.custom("SELECT devce_id FROM labels").preview))
    assert 'Did you mean "Labels"' in str(refusal(flow.table("lables").preview))
    refusal(flow.custom("SELECT $1 FROM labels").preview)


def test_registering_again_replaces_and_the_query_says_what_it_needs(db):
    db.register("unused", pd.DataFrame({"n": [0]}))
    db.register("Trips", pd.DataFrame({"n": [1]}))
    node = cf.Flow(db=db).table("trips")
    db.register("trips", pd.DataFrame({"s": ["a private value"]}).iloc[:0])
    assert (node.to_pandas().columns.tolist(), rows(node)) == (["s"], [])
    with db._session("UTC", Job()) as session:
        assert session.tables()[None] == db.registered() == ["trips", "unused"]
    assert "trips" not in str(db.tables())
    sql = node.flow.compile().sql
    assert sql.startswith("-- Needs trips, which db.register supplies.")
    assert "unused" not in sql


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([dt.date(2024, 1, 1), dt.datetime(2024, 1, 1, 12)], "mixes dates and timestamps"),
        ([dt.datetime(2024, 1, 1, tzinfo=dt.UTC), dt.datetime(2024, 1, 1)], "with no zone"),
        ([1, "a"], "mixes numbers"),
        ([1j], "no SQL type"),
        ([10**40], "no SQL type"),
    ],
)
def test_a_column_of_no_one_type_is_named(db, values, words):
    message = str(refusal(db.register, "t", pd.DataFrame({"odd": pd.Series(values, dtype=object)})))
    assert 'column "odd"' in message
    assert words in message


def test_what_postgresql_cannot_hold_is_named(postgres_url, tmp_path):
    with cf.connect(postgres_url) as db:
        long = pa.table({"n": pa.nulls(500_001, pa.int8())})
        pq.write_table(long, tmp_path / "long.parquet")
        for source in (long, tmp_path / "long.parquet"):
            assert "500,000 rows" in str(refusal(db.register, "t", source))
        assert "50 MB" in str(refusal(db.register, "t", pa.table({"s": ["x" * 10**6] * 51})))
        assert "NUL" in str(refusal(db.register, "t", pa.table({"s": ["a\0"]})))
        assert db.registered() == []
        with pytest.warns(cf.FlowWarning, match="nanoseconds"):
            db.register("t", pa.table({"at": pa.array([1], pa.timestamp("ns"))}))
        with pytest.warns(cf.FlowWarning, match="63 bytes"):
            db.register("t", pa.table({"q" * 70 + "a": [1], "q" * 70 + "b": [2]}))
        assert list(db.columns("t")) == ["q" * 63, "q" * 61 + "_2"]


def test_wrong_arguments_are_named(db, tmp_path):
    (tmp_path / "trips.csv").write_text("a\n1\n")
    (tmp_path / "broken.parquet").write_text("a\n1\n")
    (tmp_path / "book.xlsx").write_text("")
    for name, words in {
        "trip.csv": '"trips.csv"',
        "": "folder",
        "broken.parquet": "Parquet",
        "book.xlsx": "read_excel",
    }.items():
        assert words in str(refusal(db.register, "t", tmp_path / name))
    assert "CSV files only" in str(refusal(db.register, "t", pd.DataFrame({"n": [1]}), delim=";"))
    assert "named by text" in str(refusal(db.columns, 5))
    assert "named by text" in str(refusal(db.columns, "t", 5))


def test_binned_and_sparse_columns_are_their_values(db):
    db.register("t", pd.DataFrame({"bin": pd.cut([50, 51, 0], [0, 50, 90]), "flag": pd.arrays.SparseArray([0, 1, 0])}))
    assert rows(cf.Flow(db=db).table("t")) == [("(0, 50]", 0), ("(50, 90]", 1), (None, 0)]


def test_a_struct_may_hold_floats_that_json_lacks(postgres_url):
    text = 'NaN \\" -Infinity \\'
    with cf.connect(postgres_url) as db:
        db.register("t", pa.table({"s": [{"text": text, "NaN": math.nan, "low": -math.inf}]}))
        parts = cf.Flow(db=db).custom("SELECT s->>'text' AS a, s->>'NaN' AS b, s->>'low' AS c FROM t")
        assert rows(parts) == [(text, "NaN", "-Infinity")]


def test_unnamed_levels_of_an_index_are_kept(db):
    db.register("t", pd.DataFrame({"a": [5], "b": [6]}, index=[2024]).stack().to_frame("v"))
    assert cf.Flow(db=db).table("t").to_pandas().to_dict("list") == {
        "level_0": [2024, 2024],
        "level_1": ["a", "b"],
        "v": [5, 6],
    }
