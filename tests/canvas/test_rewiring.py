"""Healing, inserting and reconnecting, where users' SQL names the inputs."""

import json

import pytest

import cteflow_nb as cf
from tests.canvas.flows import EVERY_SPEED, speeds
from tests.canvas.page import Refused, ids
from tests.support.rows import refusal, rows, values

pytestmark = pytest.mark.filterwarnings("ignore:.*passes over")

READERS = [
    "SELECT speed FROM fast",
    "SELECT a_fast.speed FROM A_FAST",
    "SELECT src.speed FROM fast AS src WHERE 'fast' = 'fa' || 'st'",
    "SELECT fast FROM (SELECT fast.speed AS fast FROM fast) AS fast",
    "WITH src AS (SELECT 1 AS k), filter_1 AS (SELECT 1 AS k) SELECT speed FROM fast, src, filter_1",
    "WITH fast AS (SELECT speed FROM fast) SELECT * FROM fast",
]


@pytest.mark.parametrize("sql", READERS)
def test_a_query_reads_what_takes_its_inputs_place(flow, show, sql):
    end = speeds(flow)[1].custom(sql, id="end")
    page = show(flow)
    added = page.add(type="filter", at=[0, 0], after="fast", before="end")
    page.set(node=added, field="dynamic_conditions", value=["speed < 60"])
    assert values(end) == [30, 50]
    page.remove(ids=ids("fast", added))
    assert values(end) == EVERY_SPEED
    assert flow.validate() == []
    page.travel(steps=-3)
    assert end.custom_sql == sql


def test_every_kind_of_expression_follows_a_healed_input(flow):
    _, fast = speeds(flow)
    labels = flow.business("labels")
    kept = fast.filter("fast.speed < (SELECT avg(speed) FROM fast)")
    worked = fast.arithmetic(speed="a_fast.speed + 1").filter("speed < 20")
    joined = labels.join(fast, on="fast.device_id = labels.device_id AND fast.speed < 20", columns=["name", "fast.*"])
    flow.remove(fast, heal=True)
    assert (sorted(rows(kept)), rows(worked), rows(joined)) == ([(1, 10), (1, 30)], [(1, 11)], [("Caminhão", 1, 10)])


def test_a_query_over_a_step_and_its_input_keeps_them_apart_when_healed(flow):
    source, fast = speeds(flow)
    end = flow.custom("SELECT src.speed FROM src JOIN fast ON src.speed = fast.speed + 20", source, fast)
    flow.remove(fast, heal=True)
    assert (values(end), end.inputs) == ([30, 50, 70], [source])


def test_a_join_is_not_healed_into_reading_one_node_twice(flow):
    source, fast = speeds(flow)
    joined = fast.join(source, on="src.speed = fast.speed + 20", how="left", columns=["fast.speed"])
    flow.remove(fast, heal=True)
    assert "Connect 1" in str(refusal(joined.to_pandas))
    flow.connect(source.filter("speed < 20"), joined)
    assert values(joined) == [10]


def test_one_side_of_a_join_never_takes_the_name_of_the_side_that_is_missing(flow, show):
    source, fast = speeds(flow)
    joined = fast.join(source, on="src.speed = fast.speed + 20", columns=["fast.speed"], id="j")
    flow.disconnect(source, joined)
    page = show(flow)
    with pytest.raises(Refused, match="other side"):
        page.insert(node="src", source="fast", target="j")
    page.remove(ids=ids("fast"))
    for condition in ("speed < 20", "true"):
        flow.connect(source.filter(condition), joined)
    assert values(joined) == [10]


def test_sql_that_reads_past_its_input_is_healed_too(flow):
    _, fast = speeds(flow)
    end = fast.filter("false").custom("SELECT speed FROM fast")
    flow.remove(fast, heal=True)
    assert values(end) == EVERY_SPEED


@pytest.mark.parametrize(("heir", "name"), [("src", "src"), ("order", "a_order")])
def test_a_subquery_that_reads_the_heir_stays_apart_from_the_row_around_it(flow, heir, name):
    fast = flow.telematics("readings", columns=["device_id", "speed"], id=heir).filter("speed > 20", id="fast")
    end = fast.filter(f"fast.speed = (SELECT min(speed) FROM {name} WHERE {name}.device_id = fast.device_id)")
    flow.remove(fast, heal=True)
    assert sorted(rows(end)) == [(1, 10), (2, 70)]


def test_ids_that_differ_only_in_case_are_never_taken_for_each_other(flow):
    lower = flow.custom("SELECT 1 AS n", id="step")
    upper = lower.arithmetic(n="n + 1", id="Step")
    assert values(upper.custom(f"SELECT n FROM {lower}")) == [1]
    assert "could be any of" in str(refusal(upper.filter("true").custom("SELECT n FROM step").to_pandas))


def test_a_deleted_join_heals_nothing_and_a_deleted_result_passes_to_its_input(flow):
    _, fast = speeds(flow)
    joined = fast.join(flow.business("labels"), on="device_id")
    end = joined.filter("true")
    flow.result = fast
    flow.remove(joined, heal=True)
    flow.remove(fast, heal=True)
    assert (end.inputs, flow.result.id) == ([], "src")


def test_inserting_on_one_side_of_a_join_keeps_the_sides(flow, show):
    source, _ = speeds(flow)
    joined = source.join(flow.business("labels"), on="device_id", how="left", columns=["src.speed"], id="j")
    page = show(flow)
    page.insert(node="fast", source="src", target="j")
    assert (values(joined), page.cards["j"]["sources"]) == ([30, 50, 70], ["fast", "labels"])


@pytest.mark.parametrize(
    ("columns", "params"),
    [
        ("now() AS placed_at", {"time_column": "placed_at"}),
        ("now() AS device_time", {}),
        ("now() AS placed_at, current_date AS due", {}),
        ("2 AS m", {}),
    ],
)
def test_an_added_step_takes_the_only_time_column_of_its_input(flow, show, columns, params):
    flow.custom(f"SELECT 1 AS n, {columns}", id="orders")
    page = show(flow).checked()
    added = [page.add(type=kind, at=[0, 0], after="orders") for kind in ("sort", "resample")]
    assert [dict(flow[node].params) for node in added] == [{}, params]


def test_a_file_that_is_read_again_loses_its_old_warnings(show, tmp_path):
    path = tmp_path / "stores.csv"
    path.write_text("id,opened\n1,01/03/2020\n")
    page = show(cf.Flow())
    for options, warnings in (({}, 1), ({}, 1), ({"dateformat": "%d/%m/%Y"}, 0)):
        page.register(path=str(path), options=options)
        assert page.checked().status["noticeCount"] == warnings


def test_an_inserted_step_gets_room_and_joins_the_container_of_its_edge(show):
    flow = cf.Flow()
    speeds(flow)[1].filter("true", id="end")
    page = show(flow)
    box = page.group(ids=ids("src", "fast"), merge="g")
    added = page.add(type="filter", at=[5, 5], after="src", before="fast")
    assert page.places() == {"src": (0, 0), added: (220, 0), "fast": (440, 0), "end": (660, 0)}
    assert page.cards[added]["container"] == box


@pytest.mark.parametrize("between", [False, True])
def test_a_replaced_input_never_falls_back_to_the_table_of_its_name(scratch, between):
    scratch.run("CREATE TABLE trips AS SELECT 1 AS n")
    flow = cf.Flow(db=scratch.db)
    first = flow.custom("SELECT 2 AS n", id="trips").custom("SELECT n FROM trips", id="first")
    end = first.custom("SELECT n FROM trips") if between else first
    flow.remove("trips", heal=True)
    flow = cf.Flow.from_yaml(flow.to_yaml(), scratch.db)
    assert "trips is not an input" in str(refusal(flow.to_pandas, end.id))
    flow.connect(flow.custom("SELECT 3 AS n"), "first")
    assert values(flow[end.id]) == [3]


def test_a_step_put_on_an_edge_takes_the_free_place_in_its_sources_row(show):
    places = {"src": (0, 0), "side": (220, 120), "j": (440, 60)}
    nodes = [{"id": name, "type": "custom", "position": {"x": x, "y": y}} for name, (x, y) in places.items()]
    nodes[2]["sources"] = ["src", "side"]
    flow = cf.Flow.from_yaml(json.dumps({"version": 2, "cte_nodes": nodes}))
    added = show(flow).add(type="filter", after="src", before="j", at=[220, 30], exact=True)
    assert flow._state.document.node(added).position == (220, 0)
