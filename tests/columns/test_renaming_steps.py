"""A renamed column in the parameters of each type of node."""

from collections import Counter

import pytest

import cteflow_nb as cf
from tests.support.rows import refusal, rows


@pytest.fixture
def points(flow):
    return flow.telematics("readings", id="points")


def kinds(flow):
    return [node.type for node in flow]


def test_a_source_gets_one_select_after_it_however_many_columns_are_renamed(flow, points):
    points.filter("speed > 20", end="2024-01-31", id="fast")
    step = flow.rename_column(points, "SPEED", "v")
    assert flow.rename_column(points, "device_time", "at") == flow.rename_column(points, "speed", "v") == step
    assert kinds(flow) == ["telematics", "select", "filter"]
    assert (flow["fast"].params["dynamic_conditions"], flow["fast"].time_column) == (["v > 20"], "at")
    assert list(flow.preview()) == ["device_id", "at", "v", "note"]
    assert sorted(flow.to_pandas()["v"]) == [30, 50]


def test_a_name_can_be_changed_again_and_back(flow, points):
    step = flow.rename_column(points, "speed", "v")
    flow.rename_column(points, "v", "w")
    assert list(step.params["renames"]) == [{"column": "speed", "alias": "w"}]
    flow.rename_column(step, "w", "speed")
    assert (flow.result, dict(step.params)) == (step, {})


def test_a_node_that_passes_the_column_on_gets_a_select_before_it_and_its_siblings_stay(flow, points):
    slow, fast = points.filter("speed < 20"), points.filter("points.speed > 60")
    assert flow.rename_column(fast, "speed", "v") == fast == flow.result
    assert (fast.inputs[0].type, slow.inputs) == ("select", [points])
    assert (list(fast.to_pandas()["v"]), list(slow.to_pandas()["speed"])) == ([70], [10])


@pytest.mark.parametrize(
    ("add", "old"),
    [
        (lambda node: node.arithmetic(double="speed * 2"), "double"),
        (lambda node: node.aggregate("device_id", speed=["min", "max"]), "speed_max"),
        (lambda node: node.resample("1hour", speed="max"), "speed_max"),
        (lambda node: node.window("device_time", before=("speed", "lag")), "before"),
        (lambda node: node.unpivot("speed"), "value"),
        (lambda node: node.select("note", "speed"), "speed"),
    ],
)
def test_a_node_that_can_name_the_column_does_so_itself(flow, points, add, old):
    node = add(points)
    before = node.to_pandas()
    flow.rename_column(node, old, "v")
    assert len(flow) == 2
    assert list(node.preview()) == ["v" if name == old else name for name in before]
    assert Counter(rows(node)) == Counter(rows(before))


def test_a_name_that_is_made_from_the_column_follows_it(flow, points):
    points.aggregate("device_id", speed="max").filter("speed_max > 60").output("top", primary_key=["speed_max"])
    flow.rename_column(points, "speed", "v")
    assert flow.to_pandas().to_dict("records") == [{"device_id": 2, "v_max": 70}]
    assert list(flow.result.primary_key) == ["v_max"]


@pytest.mark.parametrize("how", ["join", "asof_join"])
def test_a_numbered_column_does_not_take_the_name_that_is_given_up(flow, points, how):
    other = points.arithmetic(speed="-speed", id="other")
    left = points.filter("speed > 60", id="ours")
    both = left.join(other, on="device_id") if how == "join" else left.asof_join(other, by="device_id")
    both.filter("speed_2 < 0").select("speed", "speed_2")
    before = flow.to_yaml()
    flow.rename_column(left, "speed", "v")
    assert flow.to_pandas().to_dict("records") == [{"v": 70, "speed_2": -70}]
    flow.undo()
    assert flow.to_yaml() == before


def test_a_union_is_renamed_at_the_union_and_not_in_one_input(flow, points):
    slow, fast = points.filter("speed < 20"), points.filter("speed > 60")
    both = slow.union(fast)
    assert "Rename the column at this node" in str(refusal(flow.rename_column, slow, "speed", "v"))
    flow.rename_column(both, "speed", "v")
    assert sorted(both.to_pandas()["v"]) == [10, 70]


@pytest.mark.parametrize(
    ("add", "reason"),
    [
        (lambda node: node.unpivot("speed"), "is a value in its rows"),
        (lambda node: node.check(not_null="speed", keep="failing"), "is a value in its rows"),
        (lambda node: node.arithmetic(v="1"), 'has a column "v" already'),
        (lambda node: node.aggregate("speed", v=("note", "count")), 'two columns would be named "v"'),
        (lambda node: node.filter("speed > sped"), 'it may use "speed", and has problems'),
    ],
)
def test_a_refusal_names_the_node_and_the_reason(flow, points, add, reason):
    node = add(points)
    before = flow.to_yaml()
    error = refusal(flow.rename_column, points, "speed", "v")
    assert (error.problems[0].node, flow.to_yaml()) == (node.id, before)
    assert reason in str(error)


def test_the_rules_of_a_check_follow(flow, points):
    check = points.check("speed < 60", not_null="speed", between={"speed": (20, None)})
    flow.rename_column(points, "speed", "v")
    assert (flow.validate(), len(check.failures())) == ([], 3)


def test_a_disabled_node_works_once_it_is_enabled(flow, points):
    top = points.aggregate("device_id", speed="max")
    last = top.filter("speed_max > 60")
    top.disabled = True
    flow.rename_column(points, "speed", "v")
    top.disabled = False
    assert last.to_pandas().to_dict("records") == [{"device_id": 2, "v_max": 70}]


def test_a_name_whose_meaning_depends_on_a_disabled_node_is_refused(flow, points):
    top = points.aggregate(speed=("speed", "max"))
    last = top.filter("speed > 60")
    top.disabled = True
    assert refusal(flow.rename_column, points, "speed", "v").problems[0].node == last.id


@pytest.mark.parametrize("present", ["speed", "device_id"])
def test_a_variable_that_can_name_the_column_is_refused(flow, points, present):
    flow.variable("by", "device_id", choices=["device_id", "speed"])
    flow.variables["by"] = present
    points.sort("{by}", limit=1)
    assert "the variable by can hold the old name" in str(refusal(flow.rename_column, points, "speed", "v"))
    flow.rename_column(points, "note", "text")
    assert list(flow.preview())[-1] == "text"


def test_variables_that_stand_for_names_stay(flow, points):
    flow.variable("unit", "kmh")
    flow.variable("table", "labels")
    sql = "SELECT speed AS speed_{unit} FROM points JOIN raw_business_data.{table} l ON l.device_id = speed / 10"
    node = flow.custom(sql, points)
    flow.rename_column(points, "speed", "v")
    assert "SELECT v AS speed_{unit} FROM" in node.custom_sql
    assert sorted(node.to_pandas()["speed_kmh"]) == [10, 30]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sped", "v", 'Did you mean "speed"'),
        ("speed", "NOTE", 'a column "note" already'),
        ("speed", " ", "1 to 63 bytes"),
        ("speed", "é" * 32, "1 to 63 bytes"),
        ("speed", None, "the new name"),
    ],
)
def test_bad_names_are_refused(flow, points, old, new, message):
    assert message in str(refusal(flow.rename_column, points, old, new))
    assert len(flow) == 1


def test_a_flow_with_no_database_says_so():
    flow = cf.Flow()
    assert "flow.db" in str(refusal(flow.rename_column, flow.telematics("readings"), "speed", "v"))
