"""Scratch tables: what they hold, who may make them, and when they go."""

import gc
import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cteflow_nb as cf
from tests.flows import test_random_flows as random_flows
from tests.flows.test_random_flows import engines  # noqa: F401
from tests.runs.running import HELD, SCRATCH, TEN, column, holding, started
from tests.support.designer import eventually
from tests.support.rows import rows

KILL = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'cteflow-nb' AND datname = current_database()"
LOCKS = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
ELSEWHERE = f"""
import sys, cteflow_nb as cf
flow = cf.Flow(db=cf.connect(sys.argv[1]))
flow.custom({TEN!r}).output("written", id="out")
flow.order("out", flow.custom(sys.argv[2], id="held"))
flow.run()
print("ran", flush=True)
sys.stdin.read()
"""


def another_run(db):
    flow = cf.Flow(db=db)
    flow.custom(TEN)
    flow.run().close()


@settings(max_examples=25)
@given(st.data())
def test_a_run_gives_the_rows_of_the_single_query(engines, data):  # noqa: F811
    flow = cf.Flow(timezone=data.draw(st.sampled_from(random_flows.ZONES)))
    built = [random_flows.source(data.draw, flow)]
    steps = [
        random_flows.filtered,
        random_flows.computed,
        random_flows.joined,
        random_flows.resampled,
        random_flows.custom,
    ]
    for step in data.draw(st.lists(st.sampled_from(steps), min_size=2, max_size=5)):
        built.append(step(data.draw, *built[-1], built))
    node, expected = built[-1]
    last = node.sort(*expected.columns, descending=data.draw(st.booleans())).filter("true", id="last")
    for flow.db in engines:
        with flow.run(workers=data.draw(st.sampled_from([1, 4]))) as run:
            pd.testing.assert_frame_equal(run.to_pandas(last), last.to_pandas())


def test_odd_names_frames_and_reads_past_an_input_come_through(on):
    on.db.register("mine", pd.DataFrame({"xmin": [2, 1], "cteflow_row": ["a", None], 'A "b" %s': [[1], []]}))
    flow = on.flow
    flow.table("mine", id="é" * 40).sort("xmin", id="sorted").filter("true", id="between")
    flow["between"].custom("SELECT *, xmin FROM sorted", id="past")
    with pytest.warns(cf.FlowWarning, match="not an input"):
        expected, run = flow.to_pandas(), flow.run()
    pd.testing.assert_frame_equal(run.to_pandas(), expected)
    assert expected["xmin_2"].tolist() == [1, 2]


def test_a_run_has_one_instant_even_when_it_is_resumed(on):
    flow = on.flow
    flow.timezone = "Pacific/Kiritimati"
    flow.custom("SELECT now FROM (SELECT now()) AS inside", id="a")
    asked = "SELECT now, current_timestamp AS b, current_date AS c, extract(year FROM now()) AS d, 'now()' AS e FROM a"
    flow["a"].custom(asked, id="b").set(breakpoint=True)
    run = flow.run().resume()
    local = pd.Timestamp(run.instant).tz_convert(flow.timezone)
    now, later, day, year, text = run.to_pandas().iloc[0]
    assert (now, later, str(day)[:10], year, text) == (local, local, str(local.date()), local.year, "now()")


def test_a_steps_sql_cannot_write(pg):
    pg.run(
        "CREATE TABLE t AS SELECT 1 AS n; CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM t RETURNING n'"
    )
    pg.run("CREATE VIEW sly AS SELECT wipe()")
    step = pg.flow.table("sly", id="a")
    assert "read-only" in str(pg.flow.run().error)
    for sql in (
        "SELECT wipe()",
        "SELECT 1 WHERE (SELECT wipe()) = 1",
        "WITH w AS MATERIALIZED (SELECT wipe()) TABLE w",
    ):
        step = pg.flow.custom(sql, id=step.id)
        assert "read-only" in str(pg.flow.run().error)
    assert pg.run("TABLE t") == [(1,)]


def test_tables_are_hidden_and_go_when_the_run_is_closed_or_let_go_of(on):
    on.flow.custom(TEN).filter("n > 1", id="b")
    before, run = on.db.tables(), on.flow.run()
    assert (len(on.run(SCRATCH)), on.db.tables()) == (2, before)
    on.flow["b"].dynamic_conditions = ["n > 2"]
    run.resume()
    assert len(on.run(SCRATCH)) == 2
    run.close()
    assert on.run(SCRATCH) == []
    for late in (run.to_pandas, run.resume):
        with pytest.raises(cf.FlowError, match="closed"):
            late()
    on.flow.run()
    latest = on.flow.run()
    gc.collect()
    eventually(lambda: [latest.id in name for (name,) in on.run(SCRATCH)], [True, True])


def test_a_role_that_cannot_create_is_told_and_may_choose_a_schema(pg, server):
    pg.run("CREATE ROLE runner LOGIN PASSWORD 'p'; CREATE SCHEMA \"Mine\" AUTHORIZATION runner")
    url = server.url(pg.url.rpartition("/")[2], "runner:p")
    try:
        with (
            cf.connect(url) as db,
            pytest.raises(cf.FlowError, match=r"cannot create.*permission denied.*scratch_schema="),
        ):
            another_run(db)
        with cf.connect(url, scratch_schema="Mine") as db:
            another_run(db)
    finally:
        pg.run("DROP OWNED BY runner; DROP ROLE runner")


def test_killed_backends_lose_no_written_table_and_the_run_resumes(pg):
    flow = pg.flow
    flow.order(flow.custom(TEN, id="a").output("t", id="out"), flow.custom(HELD, id="held"))
    with holding(pg.url) as wait_for:
        run = flow.run(wait=False)
        wait_for(1)
        pg.run(KILL)
        assert "connection to PostgreSQL was lost" in str(run.wait().error)
    eventually(lambda: pg.run(LOCKS), [(1,)])
    assert (started(run.resume()), run.status) == (["a", "out", "held", "held"], "done")
    run.close()
    assert (pg.run("SELECT count(*) FROM processed_custom_data.t"), pg.run(SCRATCH)) == ([(10,)], [])


def test_a_dead_kernels_tables_are_swept_and_a_live_ones_are_not(pg):
    with holding(pg.url) as wait_for, subprocess.Popen([sys.executable, "-c", ELSEWHERE, pg.url, HELD]) as kernel:
        wait_for(1)
        another_run(pg.db)
        assert len(pg.run(SCRATCH)) == 1
        kernel.kill()
        wait_for(0)
    eventually(lambda: pg.run(LOCKS), [(0,)])
    another_run(pg.db)
    assert (pg.run("SELECT count(*) FROM processed_custom_data.written"), pg.run(SCRATCH)) == ([(10,)], [])


def test_a_duckdb_file_is_swept_after_a_kill(tmp_path):
    path = str(tmp_path / "x.duckdb")
    command = [sys.executable, "-c", ELSEWHERE, path, TEN]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as kernel:
        assert kernel.stdout.readline() == b"ran\n"
        kernel.kill()
    with cf.connect(path) as db:
        assert len(db._connection.execute(SCRATCH).fetchall()) == 2
        another_run(db)
        assert db._connection.execute(SCRATCH).fetchall() == []
        assert len(rows(cf.Flow(db=db).table("written", "processed_custom_data").to_pandas())) == 10


def test_an_emptied_scratch_table_feeds_no_step_and_nothing_is_written_twice(on):
    first = on.flow.custom(TEN, id="a").output("t", id="first")
    on.flow.order(first, on.flow["a"].output("u", id="second").set(breakpoint=True))
    run = on.flow.run()
    on.run(f"DELETE FROM cteflow_scratch.{on.run(SCRATCH)[0][0]}")
    assert "kept rows of a are gone" in str(run.resume().error)
    assert (run.resume().status, column(run, "first")) == ("done", [*range(1, 11)])
    assert [on.run(f"SELECT count(*) FROM processed_custom_data.{name}") for name in "tu"] == [[(10,)], [(10,)]]


def test_closing_a_connection_closes_its_runs(pg):
    pg.flow.custom(TEN)
    run = pg.flow.run()
    pg.db.close()
    assert pg.run(SCRATCH) == []
    with pytest.raises(cf.FlowError, match="closed"):
        run.resume()
