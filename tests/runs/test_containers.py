"""Execution containers, their loops and their conditions."""

import pytest

import cteflow_nb as cf
from cteflow_nb.flow import running
from tests.runs.running import TEN, column, started, statuses

NEVER = {"table": "nope", "test": "exists"}
SALES = "CREATE TABLE sales AS SELECT * FROM (VALUES ('West', 1), ('East', 2), ('O''Hare', 3), ('East', 4)) AS v (region, n)"


def sealed(flow, **settings):
    """`free` has no input and `slow` feeds nothing, so only the seals hold them in their places."""
    flow.custom(TEN, id="free").filter("true", id="slow")
    flow.custom(TEN, id="first").filter("n > 8", id="fed").filter("true", id="after")
    flow.custom(TEN, id="ordered")
    box = flow.container("box", ["free", "fed", "slow"], execution=True, **settings)
    flow.order(box, "ordered")
    return box


def test_a_container_is_sealed_at_both_ends(duck_alone):
    sealed(duck_alone.flow)
    run = duck_alone.flow.run(workers=1)
    assert started(run) == ["first", "free", "slow", "fed", "after", "ordered"]
    group = run.groups["box"]
    assert (group.status, group.done, group.total) == ("done", 3, 3)
    assert group.seconds == sum(run.steps[member].seconds for member in ("free", "fed", "slow")) > 0


def test_a_failed_member_holds_what_follows_unless_it_continues(duck_alone):
    flow = duck_alone.flow
    sealed(flow)
    flow["slow"].dynamic_conditions = ["nope"]
    run = flow.run(workers=1)
    assert (run.status, run.steps["ordered"].status, run.groups["box"].failed) == ("failed", "waiting", ("slow",))
    flow["slow"].on_error = "continue"
    with pytest.warns(cf.FlowWarning, match="nope"):
        run = flow.run()
    assert (run.status, column(run, "after"), run.groups["box"].status) == ("done", [9, 10], "failed")


def test_a_group_runs_alone_or_onward_or_from_its_failure(duck_alone):
    flow = duck_alone.flow
    sealed(flow)
    flow["fed"].dynamic_conditions = ["nope"]
    run = flow.run(workers=1)
    flow["fed"].dynamic_conditions = ["n > 9"]
    members = ["free", "slow", "fed"]
    for which, expected in (("failed", ["fed"]), ("group", members), ("onward", [*members, "after", "ordered"])):
        seen = len(run._events())
        running.start(flow._state, workers=1, **running.group(flow._state, "box", which)).wait()
        assert (run.status, started(run, seen)) == ("done" if which == "onward" else "paused", expected)


@pytest.mark.parametrize(
    "settings", [{"disabled": True}, {"conditions": NEVER}, {"conditions": NEVER, "loop": {"i": [1]}}]
)
def test_a_skipped_container_skips_all_that_follows_it(duck_alone, settings):
    sealed(duck_alone.flow, **settings)
    run = duck_alone.flow.run()
    assert (run.status, started(run), run.groups["box"].status) == ("done", ["first"], "skipped")
    assert (run.steps["after"].status, run.steps["ordered"].status) == ("skipped", "skipped")


def test_a_disabled_plain_container_skips_only_its_members(duck_alone):
    flow = duck_alone.flow
    flow.order(flow.custom(TEN, id="a"), flow.custom("SELECT 1", id="b"))
    flow.container("box", ["a"], disabled=True)
    assert statuses(flow.run()) == {"a": "disabled", "b": "done"}


def test_a_faulty_condition_fails_the_run_unless_the_container_is_disabled(duck_alone):
    box = sealed(duck_alone.flow, conditions={"table": "nope", "test": "has rows"})
    run = duck_alone.flow.run()
    assert (run.status, run.groups["box"].status, started(run)) == ("failed", "failed", ["first"])
    assert 'The container "box": the condition "table nope has rows" cannot be tested' in str(run.error)
    box.disabled = True
    assert run.resume().status == "done"


def test_a_resume_keeps_a_containers_decision(duck_alone):
    sealed(duck_alone.flow, conditions=NEVER)
    run = duck_alone.flow.run()
    duck_alone.run("CREATE TABLE nope (n int)")
    assert run.resume().groups["box"].status == "skipped"
    assert duck_alone.flow.run().groups["box"].status == "done"


def test_a_loops_condition_is_tested_once(on):
    on.flow.custom("SELECT {i} AS n", id="a").output("t", id="out")
    on.flow.container(
        "box", ["a", "out"], loop={"i": [1, 2, 3]}, conditions={"table": "processed_custom_data.t", "test": "missing"}
    )
    assert on.flow.run().groups["box"].passes == 3
    assert on.run("SELECT n FROM processed_custom_data.t ORDER BY n") == [(1,), (2,), (3,)]


@pytest.mark.parametrize(
    ("loop", "expected"),
    [
        ({"v": ["b", "a'; --", "b"]}, ["b", "a'; --", "b"]),
        ({"v": {"integers": [1, 9], "step": 3, "exclude": [4]}}, ["1", "7"]),
        ({"v": range(3, 0, -1)}, ["3", "2", "1"]),
        ({"v": {"letters": ["x", "z"], "exclude": ["y"]}}, ["x", "z"]),
        ({"v": {"letters": ["A", "B"]}, "w": [1, 2]}, ["A", "A", "B", "B"]),
        ({"table": "sales", "columns": {"v": "REGION"}, "where": "n > 1"}, ["East", "O'Hare"]),
    ],
)
def test_a_loop_gives_its_last_pass_or_all_combined(on, loop, expected):
    on.run(SALES)
    on.flow.custom("SELECT CAST('{v}' AS text) AS v", id="a").filter("true", id="after")
    box = on.flow.container("box", ["a"], loop=loop)
    run = on.flow.run()
    assert column(run) == expected[-1:]
    box.combine = True
    assert (column(run.resume()), started(run).count("a")) == (expected, len(expected))


def test_a_variable_names_a_table_in_each_pass(on):
    on.run(SALES)
    flow = on.flow
    flow.table("sales").filter("region = '{region}'", id="a").output("sales_{region}", id="out")
    flow.container("box", ["a", "out"], loop={"table": "sales", "columns": ["region"]})
    assert flow.run().status == "done"
    assert on.db.tables()["processed_custom_data"] == ["sales_East", "sales_O'Hare", "sales_West"]
    assert on.run('SELECT sum(n) FROM processed_custom_data."sales_East"') == [(6,)]


def test_many_passes_combine_in_order(duck_alone):
    duck_alone.flow.custom("SELECT {i} AS n", id="a")
    duck_alone.flow.container("box", ["a"], loop={"i": range(105)}, combine=True)
    assert column(duck_alone.flow.run()) == [*range(105)]


def test_a_resumed_loop_goes_on_at_its_pass_and_appends_nothing_twice(on):
    flow = on.flow
    on.run("CREATE TABLE t1 AS SELECT 1 AS n; CREATE TABLE t3 AS SELECT 3 AS n")
    flow.table("t{i}", id="a").output("t", id="out")
    flow["a"].filter("true", id="after")
    flow.container("box", ["a", "out"], loop={"i": [1, 2, 3]}, combine=True)
    run = flow.run()
    assert (run.status, run.groups["box"].current_pass, run.steps["after"].status) == ("failed", 2, "waiting")
    on.run("CREATE TABLE t2 AS SELECT 2 AS n")
    assert column(run.resume(), "after") == [1, 2, 3]
    assert on.run("SELECT n FROM processed_custom_data.t ORDER BY n") == [(1,), (2,), (3,)]


def test_a_breakpoint_in_a_loop_pauses_each_pass(duck_alone):
    flow = duck_alone.flow
    flow.custom("SELECT {i} AS n", id="a").filter("true", id="b").set(breakpoint=True)
    flow.container("box", ["a", "b"], loop={"i": [5, 6]})
    run = flow.run()
    with pytest.warns(cf.FlowWarning, match="one pass"):
        assert (run.status, column(run, "a")) == ("paused", [5])
    assert (run.resume().status, column(run, "a")) == ("paused", [6])
    assert run.resume().status == "done"


def test_combined_rows_never_lack_a_failed_pass_but_may_a_skipped_one(duck_alone):
    flow = duck_alone.flow
    flow.custom("SELECT 6 / {i} AS n", id="a").set(on_error="continue").filter("true", id="b").filter(
        "true", id="after"
    )
    flow.container("box", ["a", "b"], loop={"i": [1, 0, 2]}, combine=True)
    with pytest.warns(cf.FlowWarning, match="zero"):
        assert statuses(flow.run()) == {"a": "failed", "b": "skipped", "after": "skipped"}
    flow["a"].conditions = {"variable": "i", "test": "!=", "value": 0}
    assert column(flow.run()) == [6, 3]


def test_passes_with_other_columns_are_not_combined(duck_alone):
    duck_alone.flow.custom("SELECT 1 AS {name}", id="a")
    duck_alone.flow.container("box", ["a"], loop={"name": ["x", "y"]}, combine=True)
    assert "cannot be combined: one has x, and one y" in str(duck_alone.flow.run().error)


def test_a_loop_has_a_thousand_passes_at_most_and_no_null(duck_alone):
    flow = duck_alone.flow
    flow.custom("SELECT 1 AS n", id="a")
    box = flow.container("box", ["a"], loop={"i": {"integers": [1, 10**15]}})
    with pytest.raises(cf.FlowError, match="1,000 passes at most"):
        flow.run()
    duck_alone.run("CREATE TABLE many AS SELECT nullif(range, 7) AS i FROM range(1001)")
    box.loop = {"table": "many", "columns": ["i"]}
    assert "1,000 passes at most" in str(flow.run().error)
    box.loop = {"table": "many", "columns": ["i"], "where": "i IS NULL"}
    assert "i IS NOT NULL" in str(flow.run().error)
    box.loop = {"table": "many", "columns": ["i"], "where": "false"}
    assert statuses(flow.run()) == {"a": "skipped"}
