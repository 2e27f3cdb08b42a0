"""Run controls, breakpoints, errors and resuming."""

import pytest

import cteflow_nb as cf
from tests.runs.running import HELD, TEN, column, holding, started, statuses

OUT = "SELECT n FROM processed_custom_data.t ORDER BY n"


def chain(flow):
    return flow.custom(TEN, id="a").filter("n > 5", id="b").filter("n < 9", id="c").output("t", id="out")


def test_a_run_keeps_every_steps_rows_and_writes(on):
    chain(on.flow)
    run = on.flow.run()
    assert (run.status, run.error) == ("done", None)
    assert {key: step.rows for key, step in run.steps.items()} == {"a": 10, "b": 5, "c": 3, "out": 3}
    assert (column(run, "b"), column(run)) == ([6, 7, 8, 9, 10], [6, 7, 8])
    assert on.run(OUT) == [(6,), (7,), (8,)]
    assert [table.rows for table in run.written] == [3]
    assert run.log("b")["status"].tolist() == ["running", "done"]


def test_a_run_without_writing_writes_when_it_is_resumed_to(on):
    chain(on.flow)
    run = on.flow.run(write=False)
    assert (run.status, column(run), "processed_custom_data" in on.db.tables()) == ("done", [6, 7, 8], False)
    seen = len(run._events())
    assert started(run.resume(write=True), seen) == ["out"]
    run.resume()
    assert on.run(OUT) == [(6,), (7,), (8,)]


def test_a_breakpoint_pauses_before_its_step_and_is_saved(on):
    chain(on.flow)
    on.flow["c"].breakpoint = True
    flow = cf.Flow.from_yaml(on.flow.to_yaml(), on.db)
    with flow.run() as run:
        assert (run.status, statuses(run)) == ("paused", {"a": "done", "b": "done", "c": "paused", "out": "waiting"})
        assert column(run, "b") == [6, 7, 8, 9, 10]
        with pytest.raises(cf.FlowError, match=r"c \(Filter\).*paused"):
            run.to_pandas("c")
        assert (run.resume() is run, run.status, started(run)) == (True, "done", ["a", "b", "c", "out"])
    assert flow.run(breakpoints=False, write=False).status == "done"


def test_resume_repeats_what_failed_what_waited_and_what_was_edited(on):
    flow = on.flow
    flow.custom("SELECT 1 AS n", id="apart").filter("n > 0", id="edited")
    flow.custom(TEN, id="a").filter("10 / (n - 3) > 0", id="b").output("t", id="out")
    run = flow.run(workers=1)
    assert (run.status, run.steps["b"].status, run.steps["out"].status) == ("failed", "failed", "waiting")
    assert (run.error.problems[0].node, run.error.problems[0].field) == ("b", "dynamic_conditions")
    with pytest.raises(cf.FlowError, match="zero"):
        run.to_pandas("b")
    flow["b"].dynamic_conditions = ["n > 8"]
    flow["edited"].dynamic_conditions = ["n > 1"]
    flow["a"].label = "A new label is no edit of its rows"
    with pytest.warns(cf.FlowWarning, match="rows from before"):
        assert column(run, "edited") == [1]
    seen = len(run._events())
    assert (run.resume().status, started(run, seen)) == ("done", ["edited", "b", "out"])
    assert (column(run, "edited"), on.run(OUT)) == ([], [(9,), (10,)])


def test_a_changed_variable_repeats_its_step_and_a_second_append_is_told(duck_alone):
    flow = duck_alone.flow
    flow.variable("least", 9)
    flow.custom(TEN, id="a").filter("n > {least}", id="b").output("t", id="out")
    run = flow.run()
    flow.variables["least"] = 8
    with pytest.warns(cf.FlowWarning, match=r"appended to processed_custom_data.t before, and those rows \(1\)"):
        run.resume()
    assert started(run) == ["a", "b", "out", "b", "out"]


def test_parts_of_a_flow_follow_the_graph_and_read_the_kept_rows(duck_alone):
    flow = duck_alone.flow
    chain(flow)
    flow["a"].filter("n = 1", id="side")
    flow.custom("SELECT 1 AS n", id="later")
    flow.order("c", "later")
    run = flow.run(only="b")
    assert (run.status, statuses(run)) == ("done", {"a": "done", "b": "done"})
    for part, expected in [
        ({"only": "b"}, ["b"]),
        ({"start": "b", "write": False}, ["b", "c", "out", "later"]),
        ({"only": ["side", "c"]}, ["c", "side"]),
        ({"section": ["a", "c"]}, ["a", "b", "c"]),
    ]:
        seen = len(run._events())
        assert flow.run(workers=1, **part) is run
        assert started(run, seen) == expected
    assert "processed_custom_data" not in duck_alone.db.tables()
    flow["a"].custom_sql = "SELECT 7 AS n"
    assert column(flow.run(only="c"), "c") == [7]


def test_a_simulation_touches_no_data_and_needs_no_connection():
    flow = cf.Flow()
    flow.variable("go", False)
    flow.table("missing", id="a").output("t", id="out")
    flow.custom("SELECT 1 / 0", id="never").set(conditions={"variable": "go", "test": "=", "value": True})
    run = flow.run(simulate=True)
    assert (run.status, statuses(run)) == ("done", {"a": "done", "out": "done", "never": "skipped"})
    with pytest.raises(cf.FlowError, match="simulation"):
        run.to_pandas("a")
    assert flow.history().empty


@pytest.mark.parametrize(("workers", "at_once"), [(4, 3), (2, 2), (1, 1)])
def test_branches_run_side_by_side_on_their_own_connections(pg, workers, at_once):
    for name in "abc":
        pg.flow.custom(HELD, id=name)
    with holding(pg.url) as wait_for:
        run = pg.flow.run(workers=workers, wait=False)
        wait_for(at_once)
        assert sorted(started(run)) == [*"abc"[:at_once]]
    assert run.wait().status == "done"


@pytest.mark.parametrize(("how", "status", "rest"), [("pause", "paused", "waiting"), ("stop", "stopped", "cancelled")])
def test_pause_and_stop_let_the_step_under_way_end(pg, how, status, rest):
    pg.flow.custom(HELD, id="a").filter("true", id="b")
    with holding(pg.url) as wait_for:
        run = pg.flow.run(wait=False)
        wait_for(1)
        getattr(run, how)()
        for again in (run.resume, pg.flow.run):
            with pytest.raises(cf.FlowError, match="under way"):
                again()
    assert (run.wait().status, statuses(run)) == (status, {"a": "done", "b": rest})
    assert (run.resume().status, started(run)) == ("done", ["a", "b"])


def test_a_hard_cancel_stops_the_query_on_the_server(pg):
    pg.flow.custom(HELD, id="a").output("t", id="out")
    with holding(pg.url) as wait_for:
        run = pg.flow.run(wait=False)
        wait_for(1)
        run.cancel()
        assert (run.wait().status, statuses(run)) == ("stopped", {"a": "cancelled", "out": "cancelled"})
        wait_for(0)
    assert (run.resume().status, pg.run(OUT)) == ("done", [(1,)])


def test_after_continue_on_error_only_the_successors_by_order_go_on(on):
    flow = on.flow
    flow.table("missing", id="bad").set(on_error="continue").filter("true", id="fed").output("t", id="out")
    flow.custom("SELECT 1 AS n", id="next")
    flow.order("fed", "next")
    with pytest.warns(cf.FlowWarning, match='no table "missing"'):
        run = flow.run()
    assert (run.status, statuses(run)) == (
        "done",
        {"bad": "failed", "fed": "skipped", "out": "skipped", "next": "done"},
    )
    on.run("CREATE TABLE missing AS SELECT 4 AS n")
    assert (started(run.resume()), on.run(OUT)) == (["bad", "next", "bad", "fed", "out"], [(4,)])


def test_a_step_is_tried_again(duck_alone):
    flow = duck_alone.flow
    flow.table("late", id="a").set(retries=2, retry_seconds=0)
    run = flow.run()
    assert (run.status, run.steps["a"].attempts) == ("failed", 3)

    def mend():
        if run._events()[-1].status == "retrying":
            duck_alone.run("CREATE TABLE IF NOT EXISTS late AS SELECT 1 AS n")

    flow._state.observers.append(mend)
    assert (run.resume().status, run.steps["a"].attempts) == ("done", 2)


def test_a_disabled_step_passes_its_rows_through_or_has_none(on):
    chain(on.flow)
    on.flow["b"].disabled = True
    on.flow.custom(TEN, id="off").set(disabled=True).filter("true", id="idle")
    run = on.flow.run()
    assert (run.status, run.steps["idle"].status, column(run, "c")) == ("done", "skipped", [*range(1, 9)])


@pytest.mark.parametrize(
    ("condition", "met"),
    [
        ({"variable": "n", "test": "<", "value": 10}, True),
        ({"variable": "n", "test": "!=", "value": "9"}, False),
        ({"table": "FULL_{n}", "test": "has rows"}, True),
        ({"table": "hollow", "test": "has rows"}, False),
        ({"table": "hollow", "test": "empty"}, True),
        ({"table": "nowhere.hollow", "test": "exists"}, False),
        ({"table": "nope", "test": "missing"}, True),
        ({"file": "here_{n}.csv", "test": "exists"}, True),
        ({"file": "here_{n}.csv", "test": "missing"}, False),
        ({"time": "after", "value": "0:00"}, True),
        ({"time": "before", "value": "2020-01-01 06:00"}, False),
        ({"time": "weekday", "value": "mon, tue, wed, thu, fri, Saturday, sun"}, True),
    ],
)
def test_a_condition_skips_its_step(on, condition, met, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "here_9.csv").touch()
    on.run("CREATE TABLE full_9 AS SELECT 1 AS n; CREATE TABLE hollow (n int)")
    on.flow.variable("n", 9)
    on.flow.custom(TEN, id="a").set(conditions=condition).filter("true", id="b")
    assert statuses(on.flow.run()) == dict.fromkeys("ab", "done" if met else "skipped")


def test_an_unmet_condition_goes_to_a_named_later_step(duck_alone):
    flow = duck_alone.flow
    for name in "abcde":
        flow.custom(TEN, id=name)
    for first, then in ("ab", "bc", "cd"):
        flow.order(first, then)
    flow["a"].conditions = {"table": "nope", "test": "exists"}
    assert started(flow.run(workers=1)) == [*"bcde"]
    flow["a"].go_to = "c"
    assert started(flow.run(workers=1)) == [*"cde"]
    flow.unorder("b", "c")
    with pytest.raises(cf.FlowError, match="c does not come after a"):
        flow.run()


def test_a_failing_check_stops_the_write_that_it_feeds(on):
    on.flow.custom(TEN).check("n < 9", id="sane").filter("n < 3").output("t", id="out")
    run = on.flow.run()
    assert (run.status, run.steps["sane"].status, run.steps["out"].status) == ("failed", "done", "failed")
    assert str(run.error).startswith("sane (Check): 2 of the rows failed")
    assert "processed_custom_data" not in on.db.tables()


def test_an_incremental_write_starts_at_a_whole_bucket(on):
    on.run("CREATE TABLE points AS SELECT TIMESTAMPTZ '2024-01-01 10:20Z' AS device_time, 1 AS v")
    on.flow.table("points").resample("1hour", v="sum").output("t", mode="incremental", lookback="15min")
    on.flow.run()
    on.run("INSERT INTO points VALUES ('2024-01-01 09:05Z', 2), ('2024-01-01 10:40Z', 4)")
    assert on.flow.run().status == "done"
    assert on.run("SELECT CAST(v_sum AS int) FROM processed_custom_data.t ORDER BY device_time") == [(2,), (5,)]


def test_a_cycle_is_refused_before_anything_runs(duck_alone):
    flow = duck_alone.flow
    flow.custom(TEN, id="a").custom("TABLE a", id="b")
    flow.connect("b", "a")
    with pytest.raises(cf.FlowError, match="cycle through"):
        flow.run()


def test_a_simulation_fails_at_a_step_that_is_not_finished():
    flow = cf.Flow()
    flow.add("filter", id="loose")
    assert "takes one input" in str(flow.run(simulate=True).error)


def test_a_jump_to_a_step_that_would_lack_its_input_gets_a_warning():
    flow = cf.Flow()
    flow.custom(TEN, id="a").filter("true", id="b")
    flow["a"].set(conditions={"file": "x", "test": "exists"}, go_to="b")
    assert [(one.severity, "b is fed by" in one.message) for one in flow.validate()] == [("warning", True)]
