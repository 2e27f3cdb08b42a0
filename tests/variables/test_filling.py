"""A value stays a value, wherever its placeholder stands."""

from datetime import UTC, date, datetime

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import cteflow_nb as cf

AWKWARD = st.lists(
    st.sampled_from(["'", '"', "\\", "$$", "$", "$q$", "--", "/*", "*/", ";", "\n", " ", "{v}", "{w}", "%", "é", "a"]),
    max_size=6,
).map("".join)


def row(flow, sql):
    return flow.custom(sql, id="q").to_pandas().iloc[0].tolist()


@settings(max_examples=30)
@given(AWKWARD)
@example("\\'; DROP TABLE x; --")
def test_text_comes_back_as_it_was_from_every_kind_of_string(db, text):
    flow = cf.Flow(db=db)
    flow.variable("v", text)
    flow.variable("w", "other")
    found = flow.custom(
        """SELECT {v} AS a, '<{v}>' AS b, E'\\t{v}\\\\' AS c, $${v}$$ AS d, $q${v}$q$ AS e, -- {v} {nothing}
        1 AS "x{v}" /* {v} */"""
    ).to_pandas()
    assert found.iloc[0].tolist() == [text, f"<{text}>", f"\t{text}\\", text, text, 1]
    assert found.columns[-1] == f"x{text}"


@pytest.mark.parametrize(
    ("sql", "start"),
    [("U&'\\0061{v}'", "a"), ("U&'!0061{v}' UESCAPE '!'", "a"), ("U&'a'\n'{v}'", "a"), ("E'a' -- {v}\n'{v}'", "a"), ("N'{v}'", "")],
)  # fmt: skip
def test_postgres_own_strings_keep_the_text(postgres, sql, start):
    flow = cf.Flow(db=postgres)
    flow.variable("v", text := "\\0062!0063\n' x")
    assert row(flow, f"SELECT {sql}") == [start + text]


@pytest.mark.parametrize("sql", ["E'\\{v}'", "E'\\1{v}'", "E'a'\n{v}", "'a'{v}", "{v}'a'"])
def test_a_value_never_joins_an_escape_or_another_string(flow, sql):
    flow.variable("v", "1")
    with pytest.raises(cf.FlowError):
        row(flow, f"SELECT {sql}")


def test_a_bare_placeholder_is_a_literal_of_its_type(db):
    flow = cf.Flow(db=db, timezone="Europe/Berlin")
    values = {"i": -3, "n": 2.0, "tiny": 1e-7, "b": True, "d": date(2024, 2, 28), "t": datetime(2024, 7, 1, 12)}
    for name, value in values.items():
        flow.variable(name, value)
    found = row(flow, "SELECT 10-{i}, {i}::text, 7 / {i}, 7 / {n}, {tiny}, NOT {b}, ({d} + 1)::text, {t}, '{b} {d}'")
    assert found == [13, "-3", -2, 3.5, 1e-7, False, "2024-02-29", datetime(2024, 7, 1, 10, tzinfo=UTC), "true 2024-02-28"]  # fmt: skip


def test_a_placeholder_in_a_name_or_where_only_a_name_can_stand_is_a_name(flow):
    for name, value in {"unit": "Km h", "col": "select", "src": "t", "n": 2, "day": date(2024, 5, 1)}.items():
        flow.variable(name, value)
    found = flow.custom(
        """WITH t AS (SELECT 1 AS "speed_Km h", 2 AS "select", 3 AS c2)
        SELECT Speed_{unit}, {src}.{col}, c{n} AS {unit}, extract(year FROM {day}) AS y, 't' IS DISTINCT FROM {src} AS o
        FROM {src}"""
    ).to_pandas()
    assert found.to_dict("records") == [{"speed_Km h": 1, "select": 2, "Km h": 3, "y": 2024, "o": False}]


def test_undeclared_braces_in_strings_are_left_alone(flow):
    flow.variable("limit", 1)
    assert row(flow, """SELECT '{1,2}', '{"a": {limit}}', '{abc}', '{ limit }'""") == ["{1,2}", '{"a": 1}', "{abc}", "{ limit }"]  # fmt: skip
    assert flow.validate() == []


@pytest.mark.parametrize(
    ("params", "field", "item", "severity"),
    [
        ({"dynamic_conditions": ["true", "x > {limt}"]}, "dynamic_conditions", 1, "error"),
        ({"dynamic_conditions": ["x::text = '{limt}'"]}, "dynamic_conditions", 0, "warning"),
        ({"time_range_start": "{limt}"}, "time_range_start", None, "error"),
        ({"time_range_start": "2024-01-01", "time_column": "{limt}"}, "time_column", None, "error"),
    ],
)
def test_a_misspelled_variable_is_one_problem_with_the_nearest_name(flow, params, field, item, severity):
    flow.variable("limit", 1)
    flow.custom("SELECT 1 AS x").filter(**params)
    (problem,) = flow.validate()
    assert (problem.field, problem.item, problem.severity) == (field, item, severity)
    assert 'no variable "limt"' in problem.message
    assert 'Did you mean "limit"?' in problem.message


def test_settings_and_names_take_variables(scratch):
    scratch.run("""CREATE TABLE "My log" (k int, "at" timestamp, "a, b" int); CREATE TABLE names (k int, name text)""")
    scratch.run("""INSERT INTO "My log" VALUES (1, '2024-01-01 10:00', 1), (1, '2024-01-02 10:10', 2),
        (1, '2024-01-02 23:00', 4), (2, '2024-01-02 10:00', 8), (1, '2024-01-03 00:00', 16); INSERT INTO names VALUES (1, 'x')""")  # fmt: skip
    flow = cf.Flow(db=scratch.db)
    values = {"t": "My log", "c": "a, b", "day": date(2024, 1, 2), "every": "1day", "m": "sum", "how": "inner", "key": "k"}  # fmt: skip
    for name, value in values.items():
        flow.variable(name, value)
    log = flow.table("{t}", columns="k, at, {c}").filter(start="{day}", end="{day}", time_column="at")
    both = log.join(flow.table("names"), on="{key}", how="{how}", columns=["at", "{c}"])
    last = both.resample(
        "{every}", time_column="at", aggregations=[{"column": "{c}", "method": "{m}", "alias": "{m}_"}]
    )
    assert last.to_pandas()["sum_"].tolist() == [6]
    assert "{every}" in repr(last)
    flow.variables.update(how="left", every="1hour", m="max")
    assert last.to_pandas()["max_"].tolist() == [8, 4]
    portable = flow.to_yaml(portable=True)
    assert not any(f"{{{name}}}" in portable.lower() for name in values)
    assert "variables" not in portable
    pd.testing.assert_frame_equal(cf.Flow.from_yaml(portable, scratch.db).to_pandas(), last.to_pandas())
    assert cf.Flow.from_yaml(flow.to_yaml(), scratch.db).to_pandas()["sum_"].tolist() == [6]
