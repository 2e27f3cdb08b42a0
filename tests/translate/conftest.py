"""The same small tables in PostgreSQL and in DuckDB, and the means to ask both."""

import datetime
import json
import math
import uuid
from decimal import Decimal

import duckdb
import psycopg
import pytest

from cteflow_nb.sql.columns import Column, Kind
from cteflow_nb.sql.translate import to_duckdb

TABLES = """
CREATE TABLE t (
    id integer, g text, i integer, h smallint, b bigint, n numeric(10,2), f double precision, r real, s text,
    ok boolean, d date, ts timestamp, tz timestamptz, span interval, v text, j json, a integer[]
);
INSERT INTO t VALUES
(1, 'a', 5, 30000, 9007199254740993, 2.50, 2.5, 0.1, 'Hello, World', true, '2024-03-31', '2024-03-31 02:30:00',
 '2024-10-27 00:30:00+00', '1 day 02:00:00', '1.23456',
 '{"k": 1, "o": {"x": "y", "l": [1, "2", null]}}', ARRAY[1, 2, 3]),
(2, 'a', -7, -3, -10, -2.50, -3.5, 2.5, ' a_b%c\\d ', false, '2024-02-29', '2024-10-27 02:30:15.25',
 '2024-10-27 01:30:45.5+00', '-90 minutes', '-0.5', '{"k": "two", "n": null, "a.b": true}', ARRAY[2, NULL]),
(3, 'b', 0, 0, 0, 0.30, 0, -1.5, '', NULL, '1969-12-31', '1969-12-31 23:59:59.999',
 '2024-03-30 01:30:00+00', '14 months 3 days', '12', '[10, 2.5, "k"]', CAST(ARRAY[] AS integer[])),
(4, 'b', 2, 7, 3, 1234.56, 1e-7, 16, 'Straße é 12.5
x', true, '2021-01-03', '2024-01-31 12:00:00', '2018-11-04 03:10:00+00', '36 hours', '1e3', '"k"', ARRAY[5]),
(5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
CREATE TABLE u (w text, id bigint, i integer, "Mixed" integer, "order" integer, "qualify" integer);
INSERT INTO u VALUES ('x', 1, 5, 1, 2, 3), ('y', 1, NULL, 4, 5, 6), ('z', 3, 2, 7, 8, 9), (NULL, 9, 9, 0, 0, 0);
CREATE SCHEMA side;
CREATE TABLE side.moments (tz timestamptz, ts timestamp, d date);
INSERT INTO side.moments
SELECT tz, tz AT TIME ZONE 'UTC', CAST(tz AT TIME ZONE 'UTC' AS date) FROM (
    SELECT CAST(start AS timestamptz) + step * INTERVAL '1723 seconds' AS tz
    FROM (VALUES ('2024-03-30 00:00:00+00'), ('2024-10-25 23:00:00+00'), ('2018-02-16 23:00:00+00'),
        ('2018-11-02 23:00:00+00'), ('2024-04-05 12:00:00+00'), ('2024-10-04 12:00:00+00'),
        ('1969-12-30 12:00:00+00')) AS starts(start), generate_series(0, 119) AS steps(step)
) AS every;
INSERT INTO side.moments VALUES ('infinity', 'infinity', 'infinity'), ('-infinity', '-infinity', '-infinity'),
    (NULL, NULL, NULL);
"""
KINDS = {
    Kind.INTEGER: "int2 int4 int8 SMALLINT INTEGER BIGINT HUGEINT UTINYINT UBIGINT",
    Kind.FLOAT: "float4 float8 FLOAT DOUBLE",
    Kind.NUMERIC: "numeric DECIMAL",
    Kind.BOOLEAN: "bool BOOLEAN",
    Kind.TEXT: "text varchar VARCHAR",
    Kind.DATE: "date DATE",
    Kind.TIME: "time TIME",
    Kind.TIMESTAMP: "timestamp TIMESTAMP",
    Kind.INSTANT: "timestamptz TIMESTAMP_WITH_TIME_ZONE",
    Kind.INTERVAL: "interval INTERVAL",
    Kind.UUID: "uuid UUID",
    Kind.JSON: "json jsonb JSON",
}
WIDTHS = {"int2": "SMALLINT", "int4": "INTEGER", "int8": "BIGINT", "float4": "FLOAT", "float8": "DOUBLE"}


def kind_of(name):
    if name.endswith("]"):
        return Kind.ARRAY
    word = name.partition("(")[0].replace(" ", "_")
    return next((kind for kind, names in KINDS.items() if word in names.split()), Kind.OTHER)


def alike(expected, found, tolerance):
    if isinstance(expected, list | tuple) and isinstance(found, list | tuple):
        return len(expected) == len(found) and all(alike(a, b, tolerance) for a, b in zip(expected, found, strict=True))
    if isinstance(expected, float | Decimal) and isinstance(found, float | Decimal):
        return math.isclose(expected, found, rel_tol=tolerance) or (math.isnan(expected) and math.isnan(found))
    if isinstance(expected, datetime.datetime | uuid.UUID):
        return expected == found
    return type(expected) is type(found) and expected == found


class Engines:
    def __init__(self, postgres):
        self.postgres, self.duck = postgres, duckdb.connect(config={"threads": 1})
        self.zone = None
        self.use("UTC")
        postgres.execute(TABLES.replace("j json", "j jsonb"))
        self.duck.execute(TABLES)

    def use(self, zone):
        if zone != self.zone:
            self.zone = zone
            self.postgres.execute(f"SET TimeZone = '{zone}'")
            self.duck.execute(f"SET TimeZone = '{zone}'")

    def lookup(self, schema, name):
        try:
            table = self.duck.sql(f'SELECT * FROM "{schema or "main"}"."{name}"')
        except duckdb.CatalogException:
            return None
        return tuple(Column(n, str(t), kind_of(str(t))) for n, t in zip(table.columns, table.types, strict=True))

    def translate(self, sql):
        return to_duckdb(sql, self.lookup)

    def compare(self, sql, zone="Europe/Berlin"):
        """Assert that both give the same names, kinds, widths and rows. Times are compared as exact text."""
        self.use(zone)
        described = self.postgres.execute(f"SELECT * FROM ({sql}\n) AS q LIMIT 0").description
        types = [self.postgres.adapters.types[column.type_code] for column in described]
        names = [t.name + "[]" * (t.oid != c.type_code) for t, c in zip(types, described, strict=True)]
        translation = self.translate(sql)
        assert translation.names == tuple(column.name for column in described)
        assert translation.kinds == tuple(map(kind_of, names)), translation.sql
        relation = self.duck.sql(translation.sql)
        for name, carrier in zip(names, map(str, relation.types), strict=True):
            assert carrier == WIDTHS.get(name, carrier), translation.sql
            assert kind_of(carrier) == kind_of(name) or (name, carrier) == ("numeric", "DOUBLE"), translation.sql
        if len({name.lower() for name in translation.names}) == len(names):
            assert tuple(relation.columns) == translation.names
        aliases = ", ".join(f"c{index}" for index in range(len(names)))
        shown = ", ".join(self.shown(f"c{index}", kind) for index, kind in enumerate(translation.kinds))
        expected = self.postgres.execute(f"SELECT {shown} FROM ({sql}\n) AS q({aliases})").fetchall()
        found = self.duck.execute(f"SELECT {shown} FROM ({translation.sql}\n) AS q({aliases})").fetchall()
        expected, found = ([self.loaded(row, translation.kinds) for row in rows] for rows in (expected, found))
        if "ORDER BY" not in sql.rpartition(")")[2]:
            expected, found = (sorted(rows, key=self.sort_key) for rows in (expected, found))
        tolerance = 1e-6 if "float4" in names else 1e-12
        assert len(found) == len(expected), translation.sql
        cells = [cell for rows in zip(expected, found, strict=True) for cell in enumerate(zip(*rows, strict=True))]
        assert [(column, pair) for column, pair in cells if not alike(*pair, tolerance)][:4] == [], translation.sql

    @staticmethod
    def shown(column, kind):
        if kind == Kind.INTERVAL:
            units = ("year", "month", "day", "hour", "minute", "microseconds")
            return " || ' ' || ".join(f"CAST(CAST(extract({unit} FROM {column}) AS bigint) AS text)" for unit in units)
        return f"CAST({column} AS text)" if kind in (Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT, Kind.JSON) else column

    @staticmethod
    def loaded(row, kinds):
        pairs = zip(row, kinds, strict=True)
        return [{"json": json.loads(value)} if kind == Kind.JSON and value else value for value, kind in pairs]

    @staticmethod
    def sort_key(row):
        return [f"{float(value) + 0:.5e}" if isinstance(value, float | Decimal) else str(value) for value in row]


@pytest.fixture(scope="session")
def engines(server):
    with server.database() as url, psycopg.connect(url, autocommit=True, prepare_threshold=None) as postgres:
        postgres.execute("SET jit = off")
        yield Engines(postgres)
