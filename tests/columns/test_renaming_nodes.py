"""A node under another id."""

import pytest

import cteflow_nb as cf
from tests.support.rows import refusal, rows, values


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT p.speed FROM p -- p", "SELECT trips.speed FROM trips -- p"),
        ("SELECT A_P.speed FROM a_p WHERE 'p' = 'p'", "SELECT a_trips.speed FROM a_trips WHERE 'p' = 'p'"),
        ("SELECT p.speed AS p FROM p AS p", "SELECT p.speed AS p FROM trips AS p"),
        ("WITH p AS (SELECT speed FROM a_p) SELECT * FROM p", "WITH p AS (SELECT speed FROM a_trips) SELECT * FROM p"),
    ],
)
def test_only_the_names_of_that_node_are_spliced(flow, sql, expected):
    reader = flow.custom(sql, flow.telematics("readings", id="p"))
    assert flow.rename_node("p", "trips") == flow["trips"] == reader.inputs[0]
    assert (reader.custom_sql, values(reader)) == (expected, [None, 10, 30, 50, 70])


@pytest.mark.parametrize(
    "sql",
    [
        "WITH trips AS (SELECT 10 AS least) SELECT p.speed FROM p, trips WHERE p.speed = trips.least",
        "SELECT p.speed FROM p, (SELECT 10 AS speed) trips WHERE p.speed = trips.speed",
        "SELECT speed FROM p WHERE EXISTS (SELECT 1 FROM (SELECT 10 AS speed) trips WHERE p.speed = trips.speed)",
    ],
)
def test_a_name_that_the_sql_uses_already_captures_nothing(flow, sql):
    reader = flow.custom(sql, flow.telematics("readings", id="p"))
    flow.rename_node("p", "trips")
    assert rows(reader) == [(10,)]


def test_a_join_the_result_and_a_disabled_node_follow_in_one_undo_step(flow):
    points, labels = flow.telematics("readings", id="p"), flow.business("labels", id="l")
    both = points.join(labels, on="device_id", columns=["p.speed", "l.name"])
    fast = points.filter("p.speed > 60")
    fast.disabled, flow.result = True, points
    before = flow.to_yaml()
    flow.rename_node(points, 'Trip "points"')
    assert (flow.result.id, len(rows(both))) == ('Trip "points"', 4)
    again = cf.Flow.from_yaml(flow.to_yaml(), db=flow.db)
    again[fast.id].disabled = False
    assert len(rows(again[fast.id])) == 1
    flow.undo()
    assert flow.to_yaml() == before


def test_an_id_that_would_hide_a_table_is_refused(scratch):
    scratch.run("CREATE TABLE trips AS SELECT 1 AS n")
    flow = cf.Flow(db=scratch.db)
    flow.custom("SELECT n FROM p UNION SELECT n FROM trips", flow.custom("SELECT 2 AS n", id="p"))
    assert 'a table "trips"' in str(refusal(flow.rename_node, "p", "trips"))
    assert values(flow) == [1, 2]


def test_an_id_that_is_a_value_in_rows_is_refused(flow):
    flow.telematics("readings", id="p").check("p.speed < 60", keep="failing")
    assert "is a value in its rows" in str(refusal(flow.rename_node, "p", "trips"))
    assert "is a value in its rows" in str(refusal(flow.rename_column, "p", "note", "text"))


@pytest.mark.parametrize(
    ("new", "message"), [("q", "already"), ("Q", "could not tell"), ("a_q", "could not tell"), ("", "cannot be empty")]
)
def test_bad_ids_are_refused_with_no_database_too(new, message):
    flow = cf.Flow()
    flow.telematics("readings", id="p").filter("p.speed > 0", id="q")
    assert message in str(refusal(flow.rename_node, "p", new))
    flow.rename_node("p", "trips")
    assert list(flow["q"].dynamic_conditions) == ["trips.speed > 0"]
