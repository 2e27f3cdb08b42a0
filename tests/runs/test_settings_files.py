"""A run's settings in YAML and in Python code."""

import json
from dataclasses import replace

import jsonschema
import pytest
import yaml

import cteflow_nb as cf
from cteflow_nb.formats import json_schema
from cteflow_nb.steps import STEPS

HEAD = "cte_nodes:\n  - {id: NO, type: custom}\n  - {id: 007, type: custom}\nx-cteflow:\n"


@pytest.fixture
def flow():
    flow = cf.Flow("all")
    flow.custom("SELECT {n} AS n", id="NO").filter("n > 0", id="007").check("n < 9", id="box")
    flow.custom("SELECT 2", id="x").set(breakpoint=True, on_error="continue", retries=3, retry_seconds=0.25)
    flow.custom("SELECT 3", id="y")
    flow.custom("SELECT 4", id="z")
    loop = {"n": range(1, 9, 2), "c": {"letters": ["A", "F"], "exclude": ["C"]}, "v": ["NO", "007", "1", "1.50", ""]}
    box = flow.container("box", ["NO", "007"], label="Each", loop=loop, combine=True, conditions={"file": "a: b"})
    flow.container(
        "on", "y", loop={"table": "t", "schema": "s", "columns": {"r": "R"}, "where": "a\nOR b"}, disabled=True
    )
    flow.container("resting", "z", conditions={"table": "", "test": "has rows"}, execution=False)
    flow.order("x", box)
    flow.order("box", "on")
    flow["NO"].set(conditions=[{"variable": "v", "test": ">", "value": "007"}], go_to="007")
    flow["box"].conditions = [{"time": "after", "value": "16:00"}, {"time": "weekday", "value": ["mon", "tue"]}]
    return flow


def unplaced(flow):
    document = flow._state.document
    return replace(document, result_id=None, nodes={k: replace(v, position=None) for k, v in document.nodes.items()})


def test_every_setting_survives_yaml_and_is_written_the_same_twice(flow):
    text = flow.to_yaml()
    again = cf.Flow.from_yaml(text)
    assert unplaced(again) == unplaced(flow)
    assert again.to_yaml() == text


def test_the_python_code_builds_an_equal_flow_though_run_twice(flow):
    code, names = flow.to_python(), {}
    exec(code, names)
    exec(code.replace('flow = cf.Flow("all")', ""), names)
    assert unplaced(names["flow"]) == unplaced(flow)


def test_the_json_schema_takes_what_is_written_and_refuses_a_wrong_test(flow):
    validator = jsonschema.Draft7Validator(json.loads(json_schema.text(STEPS)))
    assert list(validator.iter_errors(yaml.safe_load(flow.to_yaml()))) == []
    assert not validator.is_valid(yaml.safe_load(flow.to_yaml().replace("has rows", "full")))


def test_a_file_written_by_hand_declares_its_loops_variables_and_keeps_unknown_keys():
    flow = cf.Flow.from_yaml(
        HEAD
        + "  nodes: {NO: {Breakpoint: yes, Retries: '2', owner: me}}\n"
        + "  containers: [{id: 1, members: 007, Loop: {variables: {n: [1, 2], code: [007, NO]}, note: mine}}]\n"
        + "  orderings: [{First: NO, then: 1}]\n"
    )
    box = flow.containers["1"]
    assert (flow["NO"].breakpoint, flow["NO"].retries, box.execution) == (True, 2, True)
    assert dict(flow.variables) == {"n": 1, "code": "007"}
    assert flow.orderings == [(flow["NO"], box)]
    assert "owner: me" in flow.to_yaml()
    assert "note: mine" in flow.to_yaml()


@pytest.mark.parametrize(
    ("own", "line", "message"),
    [
        ("nodes:\n  NO:\n    conditions:\n      - n > 1", 7, "a condition is a mapping"),
        ("nodes:\n  NO:\n    conditions:\n      - variable: n\n        test: >\n        value: 1", 8, "put quotes"),
        ("nodes:\n  NO: {conditions: [{table: {name}}]}", 6, "put quotes"),
        ("nodes:\n  NO: {condition: {file: x}}", 6, 'Did you mean "conditions"'),
        ("nodes:\n  NO: {loop: {n: [1]}}", 6, "belongs to a container"),
        ("nodes:\n  No: {conditions: {file: x}}", 6, "name no node"),
        ("nodes:\n  - NO: {conditions: {file: x}}", 5, "not a mapping by id"),
        ("nodes:\n  NO: {go_to: 7}", 6, 'no node "7"'),
        ("nodes:\n  NO: {on_error: skip}", 6, '"stop" or "continue"'),
        ("containers:\n  - {members: [NO, 7], loop: {n: [1]}}", 6, 'member "7" is not a node'),
        ("containers:\n  - {loop: {n: [1]}}", 6, "has no members"),
        ("containers:\n  box: {members: [NO], loop: {n: [1]}}", 6, "is not a list"),
        ("containers:\n  - {members: [NO], loops: {n: [1]}}", 6, 'Did you mean "loop"'),
        ("containers:\n  - {members: [NO], loop: {n: [1, null]}}", 6, "is null"),
        ("containers:\n  - {members: [NO], execution: perhaps}", 6, "true or false"),
        ("containers: [{id: c, members: [NO]}]\norderings:\n  - {first: c, then: 007}", 7, "execution: true"),
        ("orderings:\n  - {first: NO, then: 7}", 6, 'no node "7"'),
        ("orderings:\n  - {source: NO, target: 007}", 6, "first and then"),
        ("ordering:\n  - {first: NO, then: 007}", 5, 'Did you mean "orderings"'),
    ],
)
def test_a_setting_that_cannot_be_read_refuses_the_file_with_its_line(own, line, message):
    with pytest.raises(cf.FlowError, match=f"line {line}: .*{message}"):
        cf.Flow.from_yaml(HEAD + "".join(f"  {text}\n" for text in own.split("\n")))


def test_a_cycle_of_ordering_edges_is_read_and_flagged():
    flow = cf.Flow.from_yaml(HEAD + "  orderings: [{first: NO, then: 007}, {first: 007, then: NO}]\n")
    assert any("there is a cycle" in problem.message for problem in flow.validate())
