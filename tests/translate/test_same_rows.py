"""Each query gives on DuckDB what it gives on PostgreSQL."""

import re
from pathlib import Path

import pytest

ZONES = ["UTC", "Europe/Berlin", "Asia/Kolkata", "Asia/Kathmandu", "America/Sao_Paulo", "Australia/Lord_Howe"]
INSTANTS = ["tz", "(ts AT TIME ZONE 'UTC')", "(CAST(d AS timestamp) AT TIME ZONE 'UTC')"]


def lines(name):
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


@pytest.mark.parametrize("items", lines("expressions.txt"), ids=lambda items: items[:60])
def test_expressions_give_postgresqls_values(engines, items):
    engines.compare(f"SELECT {items}" if re.search(r" FROM t W[^)]*(\)$|$)", items) else f"SELECT {items} FROM t")


@pytest.mark.parametrize("sql", lines("queries.txt"), ids=lambda sql: sql[:90])
def test_queries_give_postgresqls_rows(engines, sql):
    engines.compare(sql)


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("instant", INSTANTS)
def test_buckets_follow_their_own_zone_whatever_the_sessions(engines, zone, instant):
    bins = [f"date_bin(INTERVAL '{n} minutes', {instant}, TIMESTAMPTZ '1970-01-01 00:00:00+00')" for n in (1, 5, 15)]
    buckets = [f"date_trunc('{unit}', {instant}, '{zone}')" for unit in ("hour", "day")]
    engines.compare(f"SELECT tz, {', '.join(bins + buckets)} FROM side.moments", zone="America/New_York")
    engines.compare(
        f"SELECT {buckets[0]}, d, count(*) FROM side.moments GROUP BY 1, 2 ORDER BY 1, 2", zone="Asia/Tokyo"
    )


@pytest.mark.parametrize("zone", ZONES)
def test_the_sessions_zone_is_followed_through_clock_changes(engines, zone):
    items = """tz, date_trunc('hour', tz), date_trunc('day', tz), date_trunc('day', d), tz::date, ts::timestamptz,
        d::timestamptz, tz + INTERVAL '1 day', tz - INTERVAL '1 month 1 day 1 hour', tz - INTERVAL '720 minutes',
        tz + (extract(day FROM tz)::int % 2) * INTERVAL '1 day', extract(hour FROM tz), date_part('year', tz),
        date_part('epoch', tz), to_char(tz, 'DD HH24:MI'), tz > ts, tz >= d, ts::time,
        tz >= TIMESTAMPTZ '2024-01-01 00:00:00+00:00', ts < TIMESTAMP '2024-02-01 00:00:00'"""
    engines.compare(f"SELECT {items} FROM side.moments", zone=zone)


def test_comments_and_lines_within_strings_survive(engines):
    engines.compare("SELECT 'a\nb', (SELECT 'c\nd'), i / 2 /* a /* b */ */ FROM t WHERE (i > 0 -- up\n) AND (id > 1)")
