"""The edits of ordering edges, containers, loops and a step's handling."""

import datetime as dt

import pytest

import cteflow_nb as cf
from cteflow_nb.compiler import copies, variables
from cteflow_nb.graph import sequencing
from cteflow_nb.graph.document import Picked
from cteflow_nb.views import changes

EAST = {"variable": "region", "test": "=", "value": "East"}


@pytest.fixture
def flow():
    """a feeds b, which feeds c. x, y and z stand alone."""
    flow = cf.Flow()
    flow.custom("SELECT 1 AS n", id="a").filter("n > 0", id="b").filter("n > -1", id="c")
    for name in "xyz":
        flow.custom(f"SELECT '{name}' AS name", id=name)
    return flow


def edges(flow):
    return [(first.id, then.id) for first, then in flow.orderings]


def document(flow):
    return flow._state.document


def errors(flow):
    return [str(problem) for problem in flow.validate() if problem.severity == "error"]


def test_an_ordering_edge_is_no_input_and_is_added_once(flow):
    flow.order("x", flow["b"])
    flow.order("x", "b")
    assert flow.orderings == [(flow["x"], flow["b"])]
    assert flow["b"].inputs == [flow["a"]]
    flow.unorder("x", "b")
    assert flow.orderings == []
    with pytest.raises(cf.FlowError, match="no ordering edge from x to b"):
        flow.unorder("x", "b")


@pytest.mark.parametrize(
    ("first", "then", "message"),
    [
        ("x", "x", "cannot wait for itself"),
        ("c", "a", "cycle through"),
        ("c", "y", 'cycle through .*the container "box"'),
        ("plain", "x", "only groups steps"),
        ("box", "y", 'y is in the container "box"'),
        ("x", "nope", 'no node "nope"'),
    ],
)
def test_an_ordering_edge_that_could_never_be_kept_is_refused(flow, first, then, message):
    flow.container("box", ["b", "y"], execution=True)
    flow.container("plain", "z")
    with pytest.raises(cf.FlowError, match=message):
        flow.order(first, then)


def test_a_container_that_a_path_leaves_and_enters_again_cannot_be_sealed(flow):
    box = flow.container("box", ["a", "c"])
    with pytest.raises(cf.FlowError, match=r"cannot run as one unit: .*cycle"):
        box.execution = True


@pytest.mark.parametrize(
    ("moved", "into", "message"),
    [
        ("x", "box", "x is wired to the input port"),
        ("y", "box", "y is wired to the output port"),
        ("c", "box", "c cannot move there: .*cycle"),
        ("a", None, "last step .* Ungroup it"),
    ],
)
def test_a_move_that_would_break_an_execution_container_is_refused(flow, moved, into, message):
    box = flow.container("box", "a", execution=True)
    flow.order("x", box)
    flow.order(box, "y")
    with pytest.raises(cf.FlowError, match=message):
        sequencing.move_checked(document(flow), [moved], into)
    assert sequencing.move_checked(document(flow), ["b"], "box").containers["box"].members == ("a", "b")


@pytest.mark.parametrize(
    "undo", [lambda box: box.ungroup(), lambda box: box.set(execution=False), lambda box: box.flow.remove("y")]
)
def test_the_edges_of_a_container_go_with_its_ports(flow, undo):
    box = flow.container("box", "y", execution=True)
    flow.order("x", box)
    flow.order("x", "z")
    undo(box)
    assert edges(flow) == [("x", "z")]


def test_removing_a_step_drops_its_edges_and_the_jumps_to_it(flow):
    flow.order("x", "c")
    flow["a"].go_to = flow["c"]
    flow.remove("c")
    assert (edges(flow), flow["a"].go_to) == ([], None)


def test_healing_keeps_the_order_of_what_is_left(flow):
    flow.order("x", "b")
    flow.order("b", "y")
    flow.remove("b", heal=True)
    assert sorted(edges(flow)) == [("a", "y"), ("x", "c"), ("x", "y")]


def test_healing_keeps_a_container_waiting_for_what_its_member_waited_for(flow):
    flow.container("box", ["y", "z"], execution=True)
    flow.order("x", "y")
    flow.remove("y", heal=True)
    assert edges(flow) == [("x", "box")]


def test_a_renamed_step_keeps_its_edges_and_the_jumps_to_it(flow):
    flow.order("x", "c")
    flow["a"].go_to = "c"
    flow.rename_node("c", "last")
    assert (edges(flow), flow["a"].go_to) == ([("x", "last")], "last")


def test_settings_are_attributes_and_one_set_is_one_undo_step(flow):
    step = flow["b"].set(
        breakpoint=True, on_error="Continue", retries=2, retry_seconds=0.5, memo="why", conditions=EAST
    )
    assert (step.breakpoint, step.on_error, step.retries, step.retry_seconds) == (True, "continue", 2, 0.5)
    assert (step.conditions, step.description, step.memo) == ([EAST], "why", "why")
    flow.undo()
    assert (step.breakpoint, step.retries, step.conditions, step.memo) == (False, 0, [], "")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"retries": 101}, "from 0 to 100"),
        ({"retries": True}, "whole number"),
        ({"retry_seconds": float("nan")}, "number of seconds"),
        ({"on_error": "ignore"}, '"stop" or "continue"'),
        ({"breakpoint": "maybe"}, "true or false"),
        ({"brekpoint": True}, 'Did you mean "breakpoint"'),
        ({"conditions": ["n > 0"]}, "a condition is a mapping"),
        ({"conditions": {"table": "t", "test": "="}}, "Its tests are: exists"),
        ({"conditions": {"variable": "v", "vlaue": 1}}, 'Did you mean "value"'),
        ({"go_to": "a"}, "a does not come after b"),
        ({"go_to": "y"}, "cannot cross the edge"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_cause(flow, setting, message):
    flow.order("b", flow.container("box", "y", execution=True))
    with pytest.raises(cf.FlowError, match=message):
        flow["b"].set(**setting)


def test_a_check_keeps_its_own_conditions_beside_those_of_a_run(flow):
    check = flow["a"].check("n > 0")
    check.conditions = [{"file": "x.csv"}]
    assert check.conditions == ["n > 0"]
    assert check.handling["conditions"] == [{"file": "x.csv", "test": "exists"}]
    check.set_handling(conditions=None)
    assert (check.conditions, check.handling["conditions"]) == (["n > 0"], [])


def test_unfinished_settings_are_stored_and_flagged(flow):
    flow.variable("top", 3)
    flow["x"].conditions = [{"table": ""}, {"variable": "tpo"}, {"variable": "top", "value": "many"}, {"time": "after"}]
    flow["a"].set(go_to="c", conditions={"file": "x.csv"})
    flow.disconnect("b", "c")
    found = "\n".join(errors(flow))
    for words in (
        "1: it names no table",
        'Did you mean "top"',
        "not a whole number",
        "4: it has no value",
        "later step",
    ):
        assert words in found
    flow["x"].disabled = True
    assert not any("run condition" in error for error in errors(flow))


def test_a_cycle_that_an_input_makes_through_a_seal_is_flagged(flow):
    flow.container("box", ["a", "x"], execution=True)
    flow.connect("b", "x")
    assert [error for error in errors(flow) if error.startswith("The graph: there is a cycle") and '"box"' in error]


@pytest.mark.parametrize(
    ("values", "kind", "default"),
    [
        (["East", "West"], "text", "East"),
        (["1", "2"], "text", "1"),
        ([3, 4], "integer", 3),
        (iter([3, 4]), "integer", 3),
        ([1, 2.5], "number", 1.0),
        ([1, "b"], "text", "1"),
        ([dt.date(2027, 1, 31)], "date", dt.date(2027, 1, 31)),
        (range(5, 0, -2), "integer", 5),
        ({"integers": [1, 9], "step": 2, "exclude": [1, 3]}, "integer", 5),
        ({"letters": ["A", "F"], "exclude": ["A"]}, "text", "B"),
        ({"column": "region"}, "text", ""),
    ],
)
def test_a_loop_declares_its_variable_from_its_values(flow, values, kind, default):
    assert flow.container("box", "x", loop={"v": values}).execution
    declared = document(flow).variables["v"]
    assert (declared.type, declared.default) == (kind, default)


def test_a_loop_over_a_table_takes_its_first_value_from_the_table(scratch):
    scratch.run("CREATE TABLE sales AS SELECT * FROM (VALUES ('West', 7), ('East', 9), ('All', 0)) v (region, n)")
    flow = cf.Flow(db=scratch.db)
    step = flow.custom("SELECT {region} AS region, {n} + 1 AS n")
    flow.container("box", step, loop={"table": "sales", "columns": ["region", "n"], "where": "n > 0"})
    assert dict(flow.variables) == {"region": "East", "n": 7}


def test_a_container_stated_twice_is_one_edit_and_keeps_what_is_not_given(flow):
    for _ in range(2):
        box = flow.container("box", ["x", "y"], loop={"n": range(1, 4)}, combine=True)
    assert box.loop == {"variables": {"n": {"integers": ["1", "3"]}}, "combine": True}
    assert flow.container("box", loop={"n": [1]}).combine
    assert box.members == [flow["x"], flow["y"]]
    flow.undo()
    flow.undo()
    assert (flow.containers, dict(flow.variables)) == ({}, {})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"loop": ["East"]}, "a loop is a mapping"),
        ({"loop": {"region": "East"}}, "Put it in a list"),
        ({"loop": {"two words": [1]}}, "cannot name"),
        ({"loop": {"n": range(0)}}, "is empty"),
        ({"loop": {"n": {"integers": [1]}}}, "the first and the last"),
        ({"loop": {"table": "t", "columns": ["c"], "wher": "x"}}, 'Did you mean "where"'),
        ({"combine": True}, "has no loop"),
    ],
)
def test_a_wrong_loop_is_refused_and_leaves_no_container(flow, given, message):
    with pytest.raises(cf.FlowError, match=message):
        flow.container("box", "x", **given)
    assert flow.containers == {}


def test_variables_in_conditions_and_loops_are_in_use(flow):
    flow.variable("least", 1)
    box = flow.container("box", "x", loop={"table": "t", "columns": ["region"], "where": "n > {least}"})
    flow["y"].conditions = [EAST, {"file": "{region}.csv"}]
    for name, user in (("least", 'the loop of the container "box"'), ("region", "the conditions of y")):
        with pytest.raises(cf.FlowError, match=f"used by {user}"):
            variables.remove(document(flow), name)
    declared = document(flow).variables["region"]
    flow._state.edit(lambda old: variables.declare(old, declared.declared("area", ""), "region"))
    assert box.loop["variables"] == {"area": {"column": "region"}}
    assert flow["y"].conditions == [EAST | {"variable": "area"}, {"file": "{area}.csv", "test": "exists"}]


def test_copies_are_ordered_among_themselves_and_bring_their_variables(flow):
    box = flow.container("box", ["a", "b"], loop={"n": [1, 2]})
    flow.order(box, "y")
    flow.order("x", box)
    flow.order("y", "z")
    flow["a"].go_to, flow["y"].go_to = "b", "z"
    picked = Picked(("y",), ("box",))
    result, _ = copies.duplicate(document(flow), picked)
    assert [(first.id, then.id) for first, then in result.orderings[3:]] == [("box_2", "y_2"), ("x", "box_2")]
    assert [result.nodes[key].handling.go_to for key in ("a_2", "y_2")] == ["b_2", ""]

    other = cf.Flow()
    other.variable("n", "text")
    result, _ = copies.paste(document(other), copies.extract(document(flow), picked))
    assert result.containers["box"].loop.variables[0].name == "n_2"
    assert result.variables["n_2"].type == "integer"


@pytest.mark.parametrize(
    ("edit", "title"),
    [
        (lambda flow: flow["a"].set(breakpoint=True), "Set the breakpoint of a"),
        (lambda flow: flow["a"].set(retries=1), "Change how a run treats a"),
        (lambda flow: flow.order("x", "y"), "Add an ordering edge"),
        (lambda flow: flow.container("box", execution=True), "Make box an execution container"),
        (lambda flow: flow.container("box", loop={"n": [1]}), "Change the loop of box"),
    ],
)
def test_the_history_names_each_edit(flow, edit, title):
    flow.container("box", "z")
    before = document(flow)
    edit(flow)
    assert changes.title(before, document(flow)) == title
