"""The fast path gives the frames, tables and files that the database's text gives."""

import io
import warnings

import pandas as pd
import pytest

import cteflow_nb as cf
from cteflow_nb.engines import arrow
from cteflow_nb.engines.csv import write_csv
from cteflow_nb.engines.rows import Rows
from tests.support.postgres import execute

ZONES = ["UTC", "America/Sao_Paulo", "Australia/Lord_Howe"]
MOMENTS = [
    "2024-10-06 02:15:00.120", "1999-12-31 23:59:59.999999", "1900-01-01", "0001-01-01", "0001-01-03", "0987-06-05",
    "9999-12-31 23:59:59", "9999-12-29", "2500-01-15", "12345-01-15 01:02:03.5", "12345-07-15", "infinity", "-infinity",
]  # fmt: skip
BOTH = {
    "smallint": ["-32768", "32767"],
    "integer": ["-2147483648", "-1"],
    "bigint": ["9007199254740993", "-9223372036854775808"],
    "real": ["0.1", "9e9", "NaN"],
    "float8": ["0.30000000000000004", "-0", "5e-324", "1e308", "NaN", "-Infinity"],
    "numeric(30, 10)": ["-12345678901234567890.0123456789", "0"],
    "boolean": ["true", "false"],
    "text": ["", "NULL", '=é, "{a}\\\r\n\t😀', "\\N"],
    "time": ["23:59:01.5", "24:00:00"],
    "timetz": ["01:02:03+05:45"],
    "interval": ["2 days -00:00:01.5", "1 year 3 days"],
    "json": ['{"a": [9007199254740993, null]}', "null"],
    "bytea": ["", "a=b"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "mood": ["sad"],
    "date": [moment.partition(" ")[0] for moment in MOMENTS],
    "timestamp": MOMENTS,
    "timestamptz": MOMENTS,
}
FAR = ["0044-03-15 12:00 BC", "0001-12-31 23:00 BC", "4713-01-01 BC", "294276-12-30 12:00"]
POSTGRES = {
    "date": ["0044-03-15 BC", "5874897-12-31"],
    "timestamp": FAR,
    "timestamptz": FAR,
    "numeric": ["NaN", "Infinity", "1e80", "1e-20", "1.50"],
    "interval": ["100000000 days"],
    "char(4)": ["a"],
    "varchar(4)": ["a "],
    "name": ["n"],
    '"char"': ["c"],
    "citext": ["Mixed"],
    "jsonb": ['{"b": 1, "a": 1.10}'],
    "xml": ['<?xml version="1.0"?><a/>'],
    "oid": ["4294967295"],
    "regclass": ["pg_class"],
    "inet": ["10.0.0.1", "10.0.0.0/8"],
    "money": ["-1234.5"],
    "bit(3)": ["101"],
    "point": ["(1,2)"],
    "int4range": ["[1,5)", "empty"],
    "tsvector": ["a b"],
    "geometry": ["SRID=4326;POINT(1 2)"],
    "geography": ["POINT(1 2)"],
    "pair": ["(,)", '(1,"x y")'],
    "positive": ["7"],
    "moment": ["2024-01-01", "infinity"],
    "feeling": ["sad"],
    "int[]": ["{}", "{{1},{2}}", "[0:0]={7}"],
    "aclitem": ["postgres=r/postgres"],  # it has no binary form
}
DUCKDB = {
    "DATE": ["0044-03-15 (BC)"],
    "TIMESTAMP": ["0044-03-15 (BC) 12:00:00"],
    "TIMESTAMPTZ": ["0044-03-15 (BC) 12:00:00", "1500-06-01"],
    "TINYINT": ["-128"],
    "UINTEGER": ["4294967295"],
    "UBIGINT": ["18446744073709551615"],
    "HUGEINT": ["1", "-170141183460469231731687303715884105727"],
    "TIMESTAMP_NS": ["2024-01-01 00:00:00.000000001"],
    "TIMESTAMP_S": ["2024-01-01 00:00:01"],
    "STRUCT(a INT)": ["{a: 1}"],
    "MAP(INT, INT)": ["{1=2}"],
}
OWN_TYPES = """
CREATE EXTENSION postgis; CREATE EXTENSION citext; CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE DOMAIN moment AS timestamptz; CREATE DOMAIN feeling AS mood
"""


def assert_same(flow, node, path):
    """The small path is asked directly, so that this holds however a preview comes to choose its rows."""
    texts, zone = flow._run(node, list), flow.timezone
    for decimals in (False, True) if any(column.kind == "numeric" for column in texts[0].columns) else (False,):
        fast, small = node.to_pandas(decimals=decimals), Rows.joined(texts).frame(zone, decimals=decimals)
        assert fast.dtypes.to_dict() == small.dtypes.to_dict()
        for name in small:  # by repr, which tells NaN from None, -0.0 from 0.0 and one zone from another
            if len(small) < 100 or not fast[name].equals(small[name]):
                assert (name, *map(repr, fast[name].array)) == (name, *map(repr, small[name].array))
    notes, file = [], io.BytesIO()
    expected = arrow.table(texts, zone, notes.append)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        table = node.to_arrow()
    assert (table.schema, [str(warning.message) for warning in caught]) == (expected.schema, notes)
    for name in table.column_names:
        assert table[name].equals(expected[name]) or repr(table[name].to_pylist()) == repr(expected[name].to_pylist())
    assert node.to_csv(path) == write_csv(file, texts, raw=False)
    assert path.read_bytes() == file.getvalue()
    return fast


def test_every_type_is_the_same_by_both_paths(scratch, tmp_path):
    is_postgres = "PostgreSQL" in repr(scratch.db)
    scratch.run("CREATE TYPE mood AS ENUM ('sad', 'ok')")
    if is_postgres:
        scratch.run(OWN_TYPES)
    cases = [*BOTH.items(), *(POSTGRES if is_postgres else DUCKDB).items()]
    # Each value has a column, so that an odd one does not take the others off the fast path with it.
    values = [f"'{text}'::{kind}" for kind, texts in cases for text in texts]
    values += [f"ARRAY['{texts[0]}'::{kind}, NULL]" for kind, texts in BOTH.items()]
    fields = ", ".join(f"{value} AS v{at}" for at, value in enumerate(values))
    scratch.run(f"CREATE TABLE t AS SELECT 1 AS n, {fields}; INSERT INTO t (n) VALUES (2)")
    for zone in ZONES:
        flow = cf.Flow(db=scratch.db, timezone=zone)
        assert assert_same(flow, flow.table("t"), tmp_path / "t.csv").shape == (2, len(values) + 1)
    assert assert_same(flow, flow.table("t").filter("false"), tmp_path / "t.csv").shape == (0, len(values) + 1)


def test_an_odd_value_in_a_late_batch_is_the_same_by_both_paths(flow, tmp_path):
    flow.timezone = "America/Sao_Paulo"
    node = flow.custom("""
        SELECT n, repeat('é', n % 400) AS pad, nullif(n % 7, 0) AS gaps, nullif(n % 3, 0) = 1 AS truth, t AS usual,
               CASE WHEN n = 20900 THEN 'infinity' ELSE t END AS endless,
               CASE WHEN n = 20900 THEN '9999-12-31' ELSE t END AS last,
               CASE WHEN n = 5 THEN '-infinity' ELSE t::date END AS early, nullif(n % 5, 0)::text AS word
        FROM (SELECT n, timestamptz '1910-01-01 00:00:00.25+00' + nullif(n, 9) * interval '49 hours' AS t
              FROM generate_series(1, 21000) AS s (n)) AS given
        ORDER BY n""")
    frame = assert_same(flow, node, tmp_path / "t.csv")
    assert frame["n"].tolist() == list(range(1, 21001))
    assert frame["pad"].str.len().tolist() == [n % 400 for n in range(1, 21001)]
    assert (frame["endless"][20899], frame["early"][4]) == ("infinity", "-infinity")
    assert str(frame["last"].dtype) == str(frame["usual"].dtype) == "datetime64[us, America/Sao_Paulo]"
    assert frame["usual"][0] == frame["endless"][0] == pd.Timestamp("1910-01-03 01:00:00.25Z")


def test_columns_of_one_name_are_all_kept(flow, tmp_path):
    node = flow.custom("SELECT 1 AS a, 2.5 AS a, 'x' AS c0")
    assert assert_same(flow, node, tmp_path / "t.csv").to_numpy().tolist() == [[1, 2.5, "x"]]


def test_values_of_no_stored_type_are_the_same_by_both_paths(postgres, tmp_path):
    flow = cf.Flow(db=postgres)
    node = flow.custom(
        "SELECT pg_sleep(0), NULL AS nothing, ROW(NULL::int, NULL::int) AS r, repeat('x', 4000000) AS big"
    )
    assert assert_same(flow, node, tmp_path / "t.csv").iloc[0, [0, 2]].tolist() == ["", "(,)"]


def test_a_value_that_is_fetched_as_text_is_worked_out_once(server):
    with server.database() as url, cf.connect(url) as db:
        execute(url, """
            CREATE FUNCTION counted(n int) RETURNS inet STABLE LANGUAGE plpgsql AS $$ BEGIN RETURN '10.0.0.0'::inet
            + set_config('my.calls', (coalesce(current_setting('my.calls', true), '0')::int + 1)::text, true)::int; END $$
        """)  # fmt: skip
        frame = cf.Flow(db=db).custom("SELECT counted(n) AS v FROM generate_series(1, 2) AS n").to_pandas()
    assert frame["v"].tolist() == ["10.0.0.1", "10.0.0.2"]


@pytest.mark.parametrize("count", [1, 30_000])
def test_a_frame_can_be_changed_in_place(flow, count):
    frame = flow.custom(
        f"SELECT n, n / 2.0::float8 AS f, n > 0 AS b, now() AS t, now()::timestamp AS u FROM generate_series(1, {count}) AS s (n)"
    ).to_pandas()
    for name, value in {"n": 5, "f": 0.25, "b": False, "t": pd.Timestamp(0, tz="UTC"), "u": pd.Timestamp(0)}.items():
        frame.loc[0, name] = value
        assert frame.loc[0, name] == value
