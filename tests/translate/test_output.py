"""The SQL that users read, and the types that PostgreSQL lacks."""

from decimal import Decimal

import pytest

from cteflow_nb.sql.columns import Column, Kind
from cteflow_nb.sql.translate import to_duckdb

ODD = ["{'a': 1}", "'x'::ENUM('x', 'y')", "1::HUGEINT", "200::UTINYINT", "uuid()", "'a'::BLOB", "MAP {1: 2}"]
ODD += ["TIMESTAMP_NS '2024-01-01 00:00:00'", "[[1]]", "1::UBIGINT", "TIME '10:00'"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM t WHERE (i > 1) -- why\n  AND (g = 'a')",
        'select t.id, "Mixed" from t left join u on t.id = u.id order by w limit 3',
        "SELECT g, max(f) AS top FROM t WHERE tz >= now() - INTERVAL '720 minutes' GROUP BY 1",
    ],
)
def test_sql_that_needs_no_change_stays_as_typed(engines, sql):
    assert engines.translate(sql).sql == sql


@pytest.mark.parametrize(
    ("item", "written"),
    [
        ("i / 2", "i // 2"),
        ("f / 2", "f / 2"),
        ("i / 1e7", "i * 0.0000001"),
        ("date_trunc('day', tz, 'UTC')", "date_trunc('day', tz AT TIME ZONE 'UTC') AT TIME ZONE 'UTC'"),
    ],
)
def test_common_forms_stay_short(engines, item, written):
    assert engines.translate(f"SELECT {item} AS x\nFROM t").sql == f"SELECT {written} AS x\nFROM t"


@pytest.mark.parametrize("value", ODD)
def test_a_column_of_any_type_passes_through(engines, value):
    engines.duck.execute(f"CREATE OR REPLACE TABLE odd AS SELECT {value} AS x, 1 AS k")
    first = "(array_agg(x ORDER BY k, x) FILTER (WHERE x IS NOT NULL))[1]" if value != "[[1]]" else "x"
    sql = engines.translate(f"SELECT x, {first} AS y, k / 2 FROM odd GROUP BY x, k").sql
    assert engines.duck.sql(sql).fetchall() == engines.duck.sql("SELECT x, x, 0 FROM odd").fetchall()


def test_an_unsigned_column_computes_as_a_signed_one(engines):
    engines.duck.execute("CREATE OR REPLACE TABLE odd AS SELECT 200::UTINYINT AS x, 1::UBIGINT AS y")
    sql = engines.translate("SELECT x + x, y - 2, -x FROM odd").sql
    assert engines.duck.sql(sql).fetchall() == [(400, -1, -200)]


@pytest.mark.parametrize(("kind", "expected"), [(Kind.NUMERIC, (Decimal(3), 3)), (Kind.FLOAT, (2.0, 2))])
def test_the_kind_of_a_double_decides_how_it_rounds(engines, kind, expected):
    translation = to_duckdb("SELECT round(x), x::int FROM q", lambda *_: (Column("x", "DOUBLE", kind),))
    assert translation.kinds == (kind, Kind.INTEGER)
    assert engines.duck.sql(f"WITH q AS (SELECT 2.5::DOUBLE AS x) {translation.sql}").fetchall() == [expected]
