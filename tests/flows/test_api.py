import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cteflow_nb as cf
from cteflow_nb.sql.columns import Column, Kind
from cteflow_nb.sql.conditions import condition
from tests.support.postgres import execute
from tests.support.rows import refusal, rows, values


def speeding(flow):
    points = flow.telematics("tracking_data_core", time_window_minutes=720, label="Last 12 hours")
    fast = points.filter("speed > 8000", start="2024-01-01", description="Speed is in km/h times 100")
    named = fast.join(flow.business("objects", columns=["device_id", "object_label"]), on="device_id", how="left")
    hourly = named.resample("1hour", group_by=["object_label"], speed=["max", "last"])
    return hourly.arithmetic(speed_max="speed_max / 100.0").output("speeding", mode="overwrite")


def test_the_query_reads_as_an_analyst_would_write_it(fleet_url):
    with cf.connect(fleet_url) as db:
        sql = speeding(cf.Flow(db=db)).sql
    assert sql + "\n" == (Path(__file__).parents[1] / "snapshots" / "speeding.sql").read_text()


def test_the_compiled_query_gives_the_same_rows_in_a_session_of_another_zone(postgres, postgres_url):
    flow = cf.Flow(db=postgres, timezone="America/Sao_Paulo")
    flow.telematics("readings").filter(end="2024-01-31").resample("1day", speed="sum")
    assert rows(execute(postgres_url, flow.compile().sql)) == rows(flow) == [("2024-01-31T03:00:00Z", 160)]


def test_a_flow_on_duckdb_also_compiles_as_written(duck):
    node = cf.Flow(db=duck).telematics("readings").arithmetic(half="speed / 2")
    assert "speed // 2" in node.sql
    assert "speed / 2" in node.compile(dialect="postgres").sql


def test_a_cell_run_twice_adds_nothing():
    flow = cf.Flow()
    first, text = speeding(flow), flow.to_yaml()
    assert speeding(flow) == first
    assert flow.to_yaml() == text
    assert flow.telematics("tracking_data_core", time_window_minutes="720", time_column="device_time").id in text


def test_an_id_replaces_its_node_or_makes_a_second_one(flow):
    source = flow.telematics("readings")
    after = source.filter("speed > 60", id="fast", label="Fast").custom("SELECT count(*) FROM fast")
    source.filter("speed > 20", id="fast")
    assert (values(after), flow["fast"].label, len(flow)) == ([3], "Fast", 3)
    assert source.filter("speed > 20", id="twin") != flow["fast"]
    assert "feeds this one" in str(refusal(after.filter, id="fast"))


def test_the_result_is_the_chosen_node_or_the_output_or_the_last_end():
    flow = cf.Flow()
    source = flow.table("t")
    end, lone = source.filter("true"), flow.table("u")
    assert flow.result == lone
    assert cf.Flow.from_yaml(flow.to_yaml()).result.id == "u"
    output = end.output("o")
    flow.table("v")
    assert flow.result == output
    flow.result = source
    assert cf.Flow.from_yaml(flow.to_yaml()).result.id == "t"
    flow.remove(source)
    assert flow.result == output


def test_parameters_are_attributes_and_undo_brings_them_back():
    flow = cf.Flow()
    node = flow.table("t").filter("a > 1")
    node.dynamic_conditions = ("a > 2",)
    node.params["dynamic_conditions"].append("never stored")
    assert node.params == {"dynamic_conditions": ["a > 2"]}
    assert flow.undo()
    assert flow.undo()
    assert node.id not in flow
    assert flow.redo()
    assert node.dynamic_conditions == ["a > 1"]


def test_removing_a_node_takes_its_edges_and_one_undo_restores_all():
    flow = cf.Flow()
    speeding(flow)
    before = flow.to_yaml()
    flow.remove("join_1")
    assert "join_1" not in flow.to_yaml()
    flow.undo()
    assert flow.to_yaml() == before


def test_pandas_and_numpy_values_are_taken_as_parameters(flow):
    source = flow.telematics("readings", columns=pd.Index(["speed", "device_time"]))
    assert len(source.filter(start=pd.Timestamp("2024-01-31 15:15", tz="UTC")).preview(np.int64(9))) == 2


def test_numpy_times_are_bounds_and_a_day_is_whole(flow):
    kept = flow.telematics("readings").filter(
        start=np.datetime64("2024-01-31T15:15", "ns"), end=np.datetime64("2024-01-31")
    )
    assert values(kept.to_pandas()[["speed"]]) == [50]


def test_a_join_takes_pairs_of_names_among_its_keys(flow):
    wanted = flow.custom("SELECT 1 AS device_id, 30 AS cap")
    assert values(flow.telematics("readings").join(wanted, on=["device_id", ("speed", "cap")], columns=["note"])) == [
        "b"
    ]


def test_a_mapping_makes_columns_that_are_named_as_keywords(flow):
    node = flow.custom("SELECT 1 AS n").arithmetic({"id": "n + 1", "label": "n + 2", "description": "n + 3"}, id="x")
    assert (node.id, node.to_pandas().to_dict("records")) == ("x", [{"n": 1, "id": 2, "label": 3, "description": 4}])


@pytest.mark.parametrize(
    "use",
    [
        lambda flow, text: flow.custom(f"SELECT '{text}'"),
        lambda flow, text: flow.table("t", id=text),
        lambda flow, text: flow.table("t").arithmetic({text: "1"}),
        lambda flow, text: flow.table("t").set(label=text),
        lambda flow, text: cf.Flow(text),
        lambda flow, text: flow.to_yaml(f"{text}.yaml"),
        lambda flow, text: cf.Flow.from_yaml(f"name: {text}\ncte_nodes: []"),
        lambda flow, text: flow.db.columns(text),
        lambda flow, text: cf.connect().register(text, pd.DataFrame({"n": [1]})),
        lambda flow, text: cf.connect(business_schema=text),
    ],
)
def test_a_lone_surrogate_is_refused_in_words_that_can_be_shown(duck, use):
    assert b"lone surrogate" in str(refusal(use, cf.Flow(db=duck), "a\ud83d")).encode()


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda flow: flow["readings"].join(flow.table("t"), on=[("a", "b", "c")]), "a pair of a left and a right"),
        (lambda flow: flow["readings"].join(flow.table("t"), on=1), "a pair of a left and a right"),
        (lambda flow: flow["readings"].set(time_window_minutes=np.timedelta64(2, "h")), "not a timedelta64"),
        (lambda flow: flow["readings"].set(colour="mauve"), "The colours are"),
        (lambda flow: flow["readings"].set(disabled="no"), "True or False"),
        (lambda flow: flow["raedings"], 'Did you mean "readings"?'),
        (lambda flow: flow.telematics("t", colums=["a"]), 'Did you mean "columns"?'),
        (lambda flow: flow["readings"].join("labels", on="x"), "another node"),
        (lambda flow: flow["readings"].join(cf.Flow().table("t"), on="x"), "one flow"),
        (lambda flow: flow["readings"].set(tabel_name="x"), 'Did you mean "table_name"?'),
        (lambda flow: flow["readings"].filter(object()), "not a object"),
        (lambda flow: flow.preview(limit="1; DROP"), "whole number"),
        (lambda flow: flow.preview(limit=-1), "whole number"),
        (lambda flow: cf.Flow(timezone="CET"), "not a time zone"),
        (lambda flow: cf.Flow(db="postgresql://u:secret@h/d"), "cf.connect"),
        (lambda flow: cf.Flow().compile(), "no nodes"),
    ],
)
def test_a_wrong_call_is_a_flow_error(duck, mistake, words):
    flow = cf.Flow(db=duck)
    flow.telematics("readings")
    assert words in str(refusal(mistake, flow))


def test_methods_can_be_discovered():
    node = cf.Flow().table("t")
    assert {"filter", "join", "resample", "arithmetic", "custom", "output", "table_name"} <= set(dir(node))
    assert list(inspect.signature(node.output).parameters)[:4] == ["table_name", "mode", "lookback", "write_mode"]


def test_what_a_cell_shows_holds_users_text_as_text():
    hostile = "<img src=x onerror=alert(1)>"
    flow = cf.Flow(hostile, description=hostile)
    node = flow.custom(f"SELECT '{hostile}' AS \"{hostile}\"", id=hostile, label=hostile)
    node.resample(hostile)
    for shown in (flow, node, node.compile(), cf.Designer(flow)):
        html = shown._repr_mimebundle_()[0]["text/html"] if isinstance(shown, cf.Designer) else shown._repr_html_()
        assert "<img" not in html
        assert "&lt;img src=x" in html
    assert repr(node.compile()) == node.sql


@pytest.mark.parametrize(
    ("column", "test", "value", "expected"),
    [
        (Column("note", kind=Kind.TEXT), "is not", "a", [None, 30, 70]),
        (Column("note", kind=Kind.TEXT), "not in", 'a, "it\'s, odd"', [None, 30, 70]),
        (Column("note", kind=Kind.TEXT), "does not contain", "%", [None, 10, 30, 50, 70]),
        (Column("speed", kind=Kind.INTEGER), "in", "10, 70", [10, 70]),
        (Column("speed", kind=Kind.INTEGER), "contains", "3", [30]),
        (Column("speed", kind=Kind.INTEGER), "is null", "", [None]),
        (Column("device_time", kind=Kind.INSTANT), "≥", "2024-02-01", [70]),
    ],
)
def test_a_built_condition_means_what_a_person_means(flow, column, test, value, expected):
    kept = flow.telematics("readings").filter(condition(column, test, value), "device_id > 0")
    assert values(kept.to_pandas()[["speed"]]) == expected


def test_typed_sql_keeps_sqls_meaning_for_null(flow):
    assert values(flow.telematics("readings").filter("note <> 'a'").to_pandas()[["speed"]]) == [30, 70]


def chain(db, length):
    nodes = ["- {id: n0, type: telematics, params: {table_name: readings}}"]
    step = "- {{id: n{0}, type: filter, sources: [n{1}], params: {{dynamic_conditions: [speed > -{0}]}}}}"
    return cf.Flow.from_yaml("\n".join(["cte_nodes:", *nodes, *(step.format(n, n - 1) for n in range(1, length))]), db)


def test_a_chain_of_2000_nodes_compiles_and_runs(postgres):
    assert chain(None, 2000).compile().sql.count("\n    FROM ") == 2000
    assert len(chain(postgres, 2000).preview()) == 4


@pytest.mark.parametrize(("length", "fences"), [(50, 0), (200, 3), (500, 62), (1200, 1199)])
def test_a_longer_chain_is_fenced_more_often(length, fences):
    assert chain(None, length).compile().sql.count(" AS MATERIALIZED (") == fences


def test_duckdb_runs_up_to_its_limit_and_then_says_so(duck):
    flow = chain(duck, 501)
    assert len(flow.preview("n499")) == 4
    assert "500 nodes at most" in str(refusal(flow.preview))


def test_expressions_that_double_at_each_step_are_fenced(flow):
    node = flow.custom("SELECT 1::bigint AS x")
    for _ in range(45):
        node = node.arithmetic(x="x + x")
    assert "MATERIALIZED" in node.sql
    assert values(node) == [2**45]


def test_a_list_that_is_given_in_two_ways_holds_both():
    flow = cf.Flow()
    t, u = flow.table("t"), flow.table("u")
    assert t.aggregate("a", group_by="b").params["group_by"] == ["a", "b"]
    assert t.select("a", columns=pd.Index(["b", "c"])).params["columns"] == ["a", "b", "c"]
    assert t.filter("a > 0", dynamic_conditions="b IN (1, 2)").params["dynamic_conditions"] == ["a > 0", "b IN (1, 2)"]
    assert t.join(u, on="k", columns="a", select_columns="b, c").params["select_columns"] == ["a", "b", "c"]
    both = t.aggregate(a="max", aggregations={"method": "count"})
    assert both.params["aggregations"] == [{"column": "a", "method": "max"}, {"method": "count"}]


def test_one_value_that_is_given_in_two_ways_is_refused():
    flow = cf.Flow()
    t, u = flow.table("t"), flow.table("u")
    assert "join_type is given twice" in str(refusal(lambda: t.join(u, on="k", how="left", join_type="FULL")))
    assert "given twice" in str(refusal(lambda: t.filter(start="2024-01-01", time_range_start="2023-01-01")))
    assert len(flow) == 2
    assert t.join(u, on="k", join_type="FULL").params["join_type"] == "FULL"
