"""Random expressions, built by type, and random damage to real queries."""

import contextlib
import re
from pathlib import Path

import psycopg
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.columns import Column, Kind
from cteflow_nb.sql.translate import to_duckdb

# A letter in braces is an expression of that type. The divisors keep results exact, so that any difference is a fault.
FORMS = {
    "i": ["i", "h", "id", "3", "-2", "({i} + {i})", "{i} * {i}", "{i} / 2", "{i} % 3", "({n})::int", "({f})::int",
          "length({s})", "coalesce({i}, {i})", "nullif({i}, {i})", "CASE WHEN {b} THEN {i} END", "abs({i})"],
    "n": ["n", "2.5", "-0.125", "1e2", "({n} - {i})", "{n} * {n}", "{n} / 4", "round({n})", "round({n}, 1)",
          "floor({n})", "({i})::numeric", "greatest({n}, {i})", "CASE WHEN {b} THEN {n} ELSE {i} END", "trunc({n}, 1)"],
    "f": ["f", "({f} + {i})", "{f} * {n}", "{f} / 2", "round({f})", "({i})::float8", "least({f}, {n})", "- {f}"],
    "s": ["s", "g", "'lo'", "({s} || {i})", "left({s}, {i})", "substr({s}, {i}, 2)", "upper({s})", "trim({s})",
          "concat({s}, {b})", "replace({s}, {s}, {s})", "split_part({s}, {s}, 1)"],
    "b": ["ok", "({i} < {n})", "({f} >= {i})", "({s} = {s})", "({b} AND {b} OR NOT {b})", "({n} IS NULL)",
          "({i} IN ({i}, {n}))", "({n} BETWEEN {i} AND {f})", "({i} IS DISTINCT FROM {n})"],
}  # fmt: skip
TEXTS = [Path(__file__).with_name(name).read_text(encoding="utf-8") for name in ("expressions.txt", "queries.txt")]
QUERIES = [f"SELECT {line} FROM t" for line in TEXTS[0].splitlines()] + TEXTS[1].splitlines()
WORDS = [re.findall(r"'[^']*'|\w+|::|[-<>=|#~]+|\S", sql) for sql in QUERIES if len(sql) > 40]


def grown(random, kind, depth):
    form = random.choice([form for form in FORMS[kind] if depth or "{" not in form])
    return re.sub(r"\{(\w)\}", lambda slot: grown(random, slot[1], depth - 1), form)


@settings(max_examples=150)
@given(random=st.randoms(use_true_random=True))
def test_a_random_expression_gives_postgresqls_values(engines, random):
    sql = f"SELECT id, {', '.join(f'{grown(random, kind, 3)} AS {kind}_' for kind in FORMS)} FROM t"
    try:
        engines.postgres.execute(sql)
    except psycopg.errors.NumericValueOutOfRange:
        reject()
    engines.compare(sql)


@settings(max_examples=600)
@given(random=st.randoms(use_true_random=True))
def test_damaged_sql_raises_nothing_but_flow_errors(random):
    words = list(random.choice(WORDS))
    words[random.randrange(len(words))] = random.choice(["", "NULL", *random.choice(WORDS)])
    types = {"i id h b": "INTEGER", "n": "DECIMAL(10,2)", "f r": "DOUBLE", "g s v w": "VARCHAR", "ok": "BOOLEAN"}
    types |= {"d": "DATE", "ts": "TIMESTAMP", "tz": "TIMESTAMPTZ", "span": "INTERVAL", "j": "JSON", "a": "INTEGER[]"}
    columns = tuple(Column(name, duck) for names, duck in types.items() for name in names.split())
    with contextlib.suppress(FlowError):
        assert set(to_duckdb(" ".join(words), lambda *_: columns).kinds) <= set(Kind)
