"""What is refused, what is a mistake, and what fails at run time on both engines."""

import re

import duckdb
import psycopg
import pytest

from cteflow_nb.errors import FlowError

REFUSED = {
    "s SIMILAR TO 'a' ESCAPE '!'": "SIMILAR TO with ESCAPE",
    "s ~ '(a)\\1'": "the regular expression",
    "s ~ g": "a regular expression that is not a constant",
    "substring(s FROM 'H|He')": "the first match and not the longest",
    "regexp_replace(s, 'l*', '-', 'g')": "which can be empty",
    "tz AT TIME ZONE '+03'": "the time zone '+03'",
    "tz AT TIME ZONE 'CET'": "the time zone 'CET'",
    "(n / 3)::text": "a cast of a computed numeric to text",
    "span::text": "a cast of interval to text",
    "j::text": "a cast of json to text",
    "j = j": "a comparison of json",
    "to_char(n, '999')": "to_char(numeric, unknown)",
    "to_char(d, 'DDth')": "the format 'DDth'",
    "'01/02/2024'::date": "'01/02/2024' as a value of type date",
    "INTERVAL '1.5 months'": "the interval '1.5 months'",
    'upper(s COLLATE "C")': "COLLATE",
    "g::char(3)": "the type char(...)",
    "array_agg(ARRAY[i])": "an array of arrays",
    "pg_backend_pid()": "pg_backend_pid()",
    "t": 'the whole row "t"',
    "(i, h) < (1, 2)": "a row as a value",
}
MISTAKES = {
    "SELECT sped FROM t": 'there is no column "sped".',
    "SELECT t.Sped FROM t": 'there is no column "sped".',
    "SELECT mixed FROM u": 'there is no column "mixed".',
    "SELECT 1 AS k, k + 1 FROM t": 'there is no column "k".',
    "SELECT 1 AS k FROM t WHERE k > 0": 'there is no column "k".',
    "SELECT count(*) AS k FROM t HAVING k > 0": 'there is no column "k".',
    "SELECT * FROM t, (SELECT h) AS q": 'there is no column "h".',
    "SELECT * FROM nope": 'there is no table "nope".',
    "SELECT * FROM side.nope": 'there is no table "side.nope".',
    "SELECT id FROM t, u": 'there is more than one column "id". Put the name of its table before it.',
    "SELECT 1,\n FROM t": 'the SQL does not parse at line 2, column 2: unexpected "FROM".',
    "SELECT 'a": "the ' at character 8 is never closed.",
    "": "the SQL does not parse at line 1, column 1: it ends too soon.",
    "DELETE FROM t": "DELETE is not allowed here: a step is one SELECT.",
}
ZERO_DIVISORS = ["1 / 0", "1 / i", "1 % i", "n / i", "n % 0", "1 / f", "r / 0", "1.0 / 0.0", "n / 3 % 0", "span / i"]
FAILING = [
    "i + 2147483647", "h * h", "b * b", "b::int", "n::numeric(3, 1)", "1e308::float8 * 10", "exp(i * 1000)", "sqrt(f)",
    "ln(i)", "0 ^ i", "f ^ 0.5", "acos(f)", "v::int", "s::numeric", "s::boolean", "s::date", "substr(s, 1, i)",
    "split_part(s, ',', i)", "chr(abs(i))", "DATE 'infinity' - d", "(j -> 'k')::int", "jsonb_array_length(j)",
    "(SELECT id FROM u)", "generate_series(1, 2, i)",
]  # fmt: skip


@pytest.mark.parametrize(("item", "construct"), REFUSED.items())
def test_a_refusal_names_the_construct_and_what_to_do(engines, item, construct):
    engines.postgres.execute(f"SELECT {item} FROM t")
    with pytest.raises(FlowError, match=f"{re.escape(construct)}.*cannot be translated.*Run the flow on PostgreSQL"):
        engines.translate(f"SELECT {item} FROM t")


@pytest.mark.parametrize(("sql", "message"), MISTAKES.items())
def test_a_mistake_is_named(engines, sql, message):
    with pytest.raises(FlowError) as raised:
        engines.translate(sql)
    assert str(raised.value) == message


@pytest.mark.parametrize("item", ZERO_DIVISORS + FAILING)
def test_what_fails_on_postgresql_fails_on_duckdb(engines, item):
    sql = f"SELECT {item} FROM t"
    with pytest.raises(psycopg.Error):
        engines.postgres.execute(sql)
    relation = engines.duck.sql(engines.translate(sql).sql)
    with pytest.raises(duckdb.Error, match="(?i)division by zero" if item in ZERO_DIVISORS else "Error"):
        relation.fetchall()


@pytest.mark.parametrize("item", ["j ->> 'o'", "extract(year FROM d + INTERVAL '1 day') FROM side.moments --"])
def test_a_value_that_duckdb_cannot_match_raises(engines, item):
    with pytest.raises(duckdb.InvalidInputException, match="DuckDB"):
        engines.duck.execute(engines.translate(f"SELECT {item} FROM t").sql).fetchall()


def test_deep_nesting_is_refused(engines):
    with pytest.raises(FlowError, match="nested so deeply"):
        engines.translate(f"SELECT {'(' * 5000}1{')' * 5000}")
