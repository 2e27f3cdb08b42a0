"""A resume leaves the tables as a new run would, where steps meet in tables and not by edges."""

import pandas as pd
import pytest

import cteflow_nb as cf
from tests.runs.running import HELD, SCRATCH, TEN, column, holding, started

P = "processed_custom_data"
NEVER = {"table": "nope", "test": "exists"}


def staged(flow, sql):
    flow.custom(sql, id="a").output("stage", mode="overwrite", id="out")
    flow.order("out", reader := flow.table("stage", P, id="reader"))
    return reader


def test_a_step_is_repeated_when_a_table_that_it_reads_is_written_anew(on):
    on.run(f"CREATE SCHEMA {P}; CREATE TABLE {P}.stage AS SELECT 0 AS n")
    flow = on.flow
    staged(flow, "SELECT 1 AS n")
    flow.order("out", flow.custom(TEN, id="unconcerned"))
    flow.custom("SELECT {i} AS n", id="looped")
    flow.order("out", flow.container("box", ["looped"], loop={"table": "stage", "schema": P, "columns": {"i": "n"}}))
    run = flow.run(write=False)
    for sql, n in (("SELECT 1 AS n", 1), ("SELECT 2 AS n", 2)):
        flow["a"].custom_sql = sql
        run.resume(write=True)
        assert (column(run, "reader"), column(run, "looped")) == ([n], [n])
    assert started(run).count("unconcerned") == 1


def test_a_condition_is_tested_again_after_a_write_to_its_table_or_a_new_value(duck_alone):
    flow = duck_alone.flow
    flow.variable("publish", True)
    tests = [{"table": "stage", "schema": P, "test": "exists"}, {"variable": "publish", "test": "=", "value": True}]
    staged(flow, TEN).set(conditions=tests, breakpoint=True)
    run = flow.run(write=False)
    assert (run.steps["reader"].status, run.resume(write=True).steps["reader"].status) == ("skipped", "paused")
    flow.variables["publish"] = False
    assert run.resume().steps["reader"].status == "skipped"


def test_a_loop_that_is_edited_goes_through_its_tables_again(on):
    flow = on.flow
    staged(flow, "SELECT {i} AS n").custom("SELECT n + 0 / (3 - n) AS n FROM reader", id="last")
    box = flow.container("box", [node.id for node in flow], loop={"i": [1, 2, 3]}, combine=True)
    run = flow.run()
    assert run.status == "failed"
    flow["reader"].columns = ["n"]
    flow["last"].custom_sql = "TABLE reader"
    assert column(run.resume(), "last") == [1, 2, 3]
    seen = len(run._events())
    assert started(run.resume(), seen) == []
    box.loop = {"i": [1, 2]}
    assert (column(run.resume(), "last"), on.run(f"TABLE {P}.stage")) == ([1, 2], [(2,)])


@pytest.mark.parametrize("guard", ["container", "go_to"])
def test_a_part_of_a_flow_keeps_to_the_guards_before_it(duck_alone, guard):
    flow = duck_alone.flow
    flow.custom(TEN, id="a").output("t", id="out")
    flow.custom("SELECT 1 AS n").filter("true", id="gate")
    flow.order("gate", "out")
    flow.order("out", flow.custom("SELECT 2 AS n", id="end"))
    if guard == "container":
        flow.container("box", ["gate"], conditions=NEVER)
    else:
        flow["gate"].set(conditions=NEVER, go_to="end")
    assert flow.run(start="a").steps["out"].status == "skipped"


def test_a_part_leaves_a_paused_run_paused(duck_alone):
    flow = duck_alone.flow
    flow.custom(TEN, id="a").output("t", id="out").set(breakpoint=True)
    run = flow.run(write=False)
    assert (flow.run(only="a").status, run.steps["out"].status) == ("paused", "waiting")
    assert (run.resume().status, run.written) == ("done", [])
    assert len(run.resume(write=True, wait=False).wait().resume().written) == 1


def test_rows_are_appended_twice_only_after_an_edit_and_with_a_warning(duck_alone):
    flow = duck_alone.flow
    flow.custom("SELECT 1 AS n", id="a").output("t", id="out")
    run = flow.run()
    flow["a"].custom_sql = "SELECT nope"
    assert run.resume().status == "failed"
    flow.undo()
    assert (run.resume().status, duck_alone.run(f"TABLE {P}.t")) == ("done", [(1,)])
    flow.container("box", ["out"], loop={"i": [1]})
    with pytest.warns(cf.FlowWarning, match="had appended to"):
        run.resume()


def test_a_frame_that_is_registered_anew_is_read_again(duck_alone):
    duck_alone.db.register("mine", pd.DataFrame({"n": [1]}))
    duck_alone.flow.table("mine")
    run = duck_alone.flow.run()
    duck_alone.db.register("mine", pd.DataFrame({"n": [2]}))
    assert column(run.resume()) == [2]


def test_an_edit_deep_in_sub_flows_is_found_and_leaves_no_tables_behind(duck_alone, tmp_path):
    inner, middle = cf.Flow(), cf.Flow()
    inner.custom("SELECT 1 AS n", id="a").output("t", mode="overwrite")
    inner.to_yaml(tmp_path / "inner.yaml")
    middle.subflow("inner.yaml")
    middle.to_yaml(tmp_path / "middle.yaml")
    call = duck_alone.flow.subflow(tmp_path / "middle.yaml")
    run = duck_alone.flow.run()
    inner["a"].custom_sql = "SELECT 2 AS n"
    inner.to_yaml(tmp_path / "inner.yaml")
    assert (run.resume().status, duck_alone.run(f"TABLE {P}.t")) == ("done", [(2,)])
    duck_alone.flow.run(only=call)
    assert len(duck_alone.run(SCRATCH)) == 3


def test_a_pause_between_attempts_is_no_failure(duck_alone):
    flow = duck_alone.flow
    flow.table("late").set(retries=5, retry_seconds=30)
    flow._state.observers.append(
        lambda: (
            (run := flow.last_run)
            and run._events()[-1].status == "retrying"
            and not run._control.halted
            and run.pause()
        )
    )
    assert flow.run().status == "paused"


def test_closing_the_connection_cancels_a_run(pg):
    pg.flow.custom(HELD).output("t")
    with holding(pg.url) as wait_for:
        run = pg.flow.run(wait=False)
        wait_for(1)
        pg.db.close()
    assert (run.status, pg.run(SCRATCH), pg.run(f"SELECT to_regclass('{P}.t')")) == ("stopped", [], [(None,)])


def test_a_loops_values_lose_no_rows(on):
    on.run("CREATE TABLE v AS SELECT CAST(0.1 AS real) AS x")
    flow = on.flow
    flow.table("v").filter("x = {x}", id="a").output("t_{name}", mode="overwrite", id="out")
    flow.container("box", ["a", "out"], loop={"table": "v", "columns": ["x"], "variables": {"name": ["East", "east"]}})
    assert '"t_East" and "t_east", which are one table' in str(flow.run().error)
    assert on.run(f'SELECT count(*) FROM {P}."t_East"') == [(1,)]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT current_date - d AS age, count(*) FROM src GROUP BY current_date - d",
        "SELECT DISTINCT d, current_date - d AS age FROM src ORDER BY d, current_date - d",
        'SELECT now IS NULL AS a, "current_date" - greatest(d, current_date) AS b FROM (SELECT d, now()::date, current_date FROM src) t',
    ],
)
def test_the_fixed_instant_leaves_sql_valid(pg, sql):
    pg.flow.custom("SELECT current_date - 3 AS d", id="src").custom(sql)
    pd.testing.assert_frame_equal(pg.flow.run().to_pandas(), pg.flow.to_pandas())
