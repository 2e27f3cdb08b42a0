"""The corpus of the translation for DuckDB gives PostgreSQL's values on Spark too, or is refused as listed."""

import itertools
import random
import re
from pathlib import Path

import pytest

import cteflow_nb as cf
from tests.spark.comparing import TABLES, differences, is_translated, items
from tests.support.postgres import execute
from tests.support.rows import refusal
from tests.support.spark import mirror
from tests.translate.test_random import FORMS, grown
from tests.translate.test_same_rows import lines

HERE = Path(__file__).parent
REFUSED = {line for line in (HERE / "refused.txt").read_text(encoding="utf-8").splitlines() if not line.startswith("#")}
SECTIONS = re.findall(r"# (\w+)\n(.*?)(?=\n\n|\Z)", (HERE.parent / "translate/expressions.txt").read_text(encoding="utf-8"), re.DOTALL)  # fmt: skip


@pytest.fixture(scope="module")
def both(server, spark):
    with server.database() as url, cf.connect(url) as postgres:
        execute(url, TABLES)
        mirror(spark._spark, url)
        yield postgres, spark


def compared(both, text):
    """Lines that read the same rows share a query, as each costs Spark a fifth of a second."""
    batches = {}
    for line in text.splitlines():
        parts, rest = items(line)
        for item in map(str.strip, parts):
            assert is_translated(both[1], f"SELECT {item}{rest}") == (item not in REFUSED), item
            alone = (
                item if re.match("unnest|generate_series|regexp_split_to_table", item) else "SELECT" in item and line
            )
            batches.setdefault((rest, alone), []).extend([item] * (item not in REFUSED))
    for (rest, _), every in batches.items():
        for start in range(0, len(every), 40):
            some = every[start : start + 40]
            assert [(some[at], *rest) for at, *rest in differences(*both, f"SELECT {', '.join(some)}{rest}")] == []


@pytest.mark.parametrize(("name", "text"), SECTIONS, ids=[name for name, _ in SECTIONS])
def test_expressions_give_postgresqls_values(both, name, text):
    compared(both, text)


def test_queries_give_postgresqls_rows(both):
    queries = lines("queries.txt")
    assert {sql for sql in queries if not is_translated(both[1], sql)} == REFUSED & {*queries}
    assert [(sql, found) for sql in queries if sql not in REFUSED and (found := differences(*both, sql))] == []


def test_random_expressions_give_postgresqls_values(both):
    chance, kept = random.Random(5), []
    for kind in itertools.islice(itertools.cycle(FORMS), 100):
        item = grown(chance, kind, 3)
        try:
            cf.Flow(db=both[0]).custom(f"SELECT {item} FROM t").preview()
        except cf.FlowError:
            continue  # out of range
        kept.append(item)
    assert len(kept) > 80
    compared(both, ", ".join(kept))


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin", "Asia/Kathmandu", "America/Sao_Paulo", "Australia/Lord_Howe"])
def test_the_flows_zone_is_followed_through_clock_changes_whatever_the_sessions(both, zone):
    every = """tz, date_trunc('hour', tz), date_trunc('day', tz), date_trunc('month', d), tz::date, ts::timestamptz, tz::text,
        d::timestamptz, tz + INTERVAL '1 day', tz - INTERVAL '1 month 1 day 1 hour', tz + (tz - ts::date), ts - d,
        tz + (extract(day FROM tz)::int % 2) * INTERVAL '1 day', extract(hour FROM tz), date_part('epoch', tz),
        to_char(tz, 'Dy DD HH24:MI'), tz > ts, date_trunc('day', tz, 'America/Havana'), ts + INTERVAL '1 month'"""
    havana = "SELECT x, x AT TIME ZONE 'UTC', x::date FROM generate_series(TIMESTAMP '2024-03-09 23:00', '2024-03-10 02:00', '30 min') AS x"  # fmt: skip
    moments = f"SELECT tz, ts, d FROM side.moments UNION ALL SELECT b, a, c FROM ({havana}) AS h (a, b, c)"
    assert differences(*both, f"SELECT {every} FROM ({moments}) AS m", zone) == []


def test_outside_ansi_mode_the_values_are_the_same_and_what_postgresql_refuses_still_raises(both, setting):
    with setting("spark.sql.ansi.enabled", "false"):
        for name, text in SECTIONS:
            if name in ("Arithmetic", "Casts"):
                compared(both, text)
        assert differences(*both, "SELECT (n * 0.00000001)::text, a[9], cardinality(a) FROM t") == []
        for item in ("i / 0", "f / i", "i % i", "h * h", "b::int", "v::int", "n::numeric(3, 1)", "make_date(2023, 2, 28 + id)"):  # fmt: skip
            for db in both:
                refusal(cf.Flow(db=db).custom(f"SELECT {item} FROM t").to_pandas)


def test_text_stays_text(both):
    texts = r"""'${env:HOME} ${spark.app.name}', 'a\b\''c', '$1\1' AS "we`ird", 1 AS minus, 'TIMESTAMP VARCHAR[]' AS "INTERVAL", 'x' ~ '[a&&b]'"""  # fmt: skip
    floats = (
        "1e-5::float8::text, 123456789.125::float8::text, 1e15::float8::text, regexp_replace('ab', '(a)', '$1\\10')"
    )
    assert differences(*both, f"SELECT {texts}, {floats}") == []
