"""`cteflow run`, step by step."""

import os
import shlex
import signal
import threading
from pathlib import Path

import duckdb
import pytest

import cteflow_nb as cf
from tests.support.designer import eventually
from tests.support.postgres import execute
from tests.support.shell import saved

TABLES = "SELECT table_name FROM information_schema.tables WHERE table_schema = '{}' ORDER BY 1"
SLEEPERS = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"


def looping():
    """A table for each n from 1 to {top}, which holds ten times n."""
    flow = cf.Flow("nightly")
    flow.variable("top", 2)
    flow.variable("n", 1)
    out = flow.custom("SELECT {n} * 10 AS v", id="q").output("t{n}", mode="overwrite", id="out")
    flow.container("each", ["q", out], loop={"n": {"integers": [1, "{top}"]}})
    out.breakpoint = True
    flow.to_yaml("flow.yaml")
    return "flow.yaml"


def two_writes(second, **handling):
    flow = cf.Flow("nightly")
    first = flow.custom("SELECT 1 AS n", id="a").output("first", id="first")
    flow.custom(second, id="b").set(**handling).output("second", id="second")
    flow.order(first, "b")
    flow.to_yaml("flow.yaml")
    return "flow.yaml"


def statuses(answer):
    return {step["id"]: step["status"] for step in answer["steps"]}


def duck(sql):
    with duckdb.connect("f.duckdb") as connection:
        return connection.execute(sql).fetchall()


def test_a_flow_that_needs_a_run_gets_one_past_its_breakpoints(cteflow, url):
    answer = cteflow("run", looping(), "--db", url, "--var", "top=3", "--scratch-schema", "mine", "--json").json
    assert (answer["ok"], answer["status"], answer["rows"]) == (True, "done", 3)
    assert [table["table"].partition(".")[2] for table in answer["tables"]] == ["t1", "t2", "t3"]
    assert execute(url, "SELECT v FROM processed_custom_data.t3") == [(30,)]
    assert execute(url, "SELECT nspname FROM pg_namespace WHERE nspname ~ 'mine|scratch'") == [("mine",)]
    assert execute(url, TABLES.format("mine")) == []
    assert cf.load("flow.yaml").history()[["run", "status"]].to_numpy().tolist() == [[answer["run"], "done"]]


def test_any_flow_runs_step_by_step_when_asked_and_only_then(cteflow):
    assert "steps" not in cteflow("run", saved(), "--db", "f.duckdb", "--json").json
    ran = cteflow("run", saved(), "--db", "f.duckdb", "--stepwise", "--workers", "1", "--var", "top=4")
    assert (ran.code, ran.err) == (0, "")
    assert ran.out.startswith("Run of nightly: done. 2 of 2 steps done")
    assert "Wrote 4 rows" in ran.out
    assert duck("SELECT sum(n) FROM processed_custom_data.t") == [(10,)]
    assert cteflow("run", saved(), "--db", "f.duckdb", "--stepwise", "-q").out == ""


def test_a_simulation_needs_no_database_and_no_write_leaves_no_table(cteflow):
    answer = cteflow("run", looping(), "--simulate", "--json").json
    assert (answer["simulated"], answer["writes"], statuses(answer)) == (True, False, {"q": "done", "out": "done"})
    assert cteflow("run", looping(), "--no-write", "--db", "f.duckdb").code == 0
    assert not Path("f.duckdb").exists()
    duck("SELECT 1")
    answer = cteflow("run", saved(), "--no-write", "--db", "f.duckdb", "--json").json
    assert ([step["rows"] for step in answer["steps"]], answer["tables"]) == ([3, 3], [])
    assert duck("SELECT count(*) FROM information_schema.tables") == [(0,)]


def test_node_runs_that_step_and_those_that_feed_it(cteflow):
    answer = cteflow("run", two_writes("SELECT 2 AS n"), "--stepwise", "--node", "second", "--db", "f.duckdb", "--json")
    assert statuses(answer.json) == {"b": "done", "second": "done"}
    assert duck(TABLES.format("processed_custom_data")) == [("second",)]


@pytest.mark.parametrize(
    ("sql", "code"), [("SELECT 1 / (n - 1) AS n FROM processed_custom_data.first", 4), ("SELECT nope", 1)]
)
def test_a_failure_tells_what_was_written_before_it(cteflow, sql, code):
    words = ["run", two_writes(sql), "--stepwise", "--db", "f.duckdb"]
    ran = cteflow(*words, "--json")
    assert (ran.code, ran.json["error"]["code"], ran.json["problems"][0]["node"]) == (code, code, "b")
    assert statuses(ran.json) == {"a": "done", "first": "done", "b": "failed", "second": "waiting"}
    assert [table["node"] for table in ran.json["tables"]] == ["first"]
    assert "processed_custom_data.first (append): 1 inserted" in cteflow(*words, "-q").out
    assert duck("SELECT table_name FROM information_schema.tables") == [("first",)]


def test_a_step_that_may_fail_is_a_warning(cteflow):
    ran = cteflow("run", two_writes("SELECT nope", on_error="continue"), "--stepwise", "--db", "f.duckdb", "-q")
    assert (ran.code, ran.out) == (0, "")
    assert ran.err.startswith("warning: b (Custom SQL)")


@pytest.mark.parametrize(
    ("flow", "words", "advice"),
    [
        (looping, ["--dry-run"], "--no-write"),
        (saved, ["--dry-run", "--stepwise"], "--no-write"),
        (saved, ["--workers", "2"], "--stepwise"),
        (looping, ["--workers", "0"], "from 1 to"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(cteflow, flow, words, advice):
    ran = cteflow("run", flow(), "--db", "f.duckdb", *words)
    assert (ran.code, advice in ran.err, Path("f.duckdb").exists()) == (2, True, False)


def test_a_schema_that_cannot_hold_scratch_tables_is_a_failure_with_advice_for_a_shell(cteflow, url):
    ran = cteflow("run", looping(), "--db", url, "--scratch-schema", "pg_catalog")
    assert (ran.code, "--scratch-schema" in ran.err, "cf." in ran.err) == (4, True, False)


def test_a_signal_cancels_the_step_keeps_the_writes_and_drops_the_scratch_tables(cteflow, url):
    def terminate():
        eventually(lambda: execute(url, SLEEPERS), [(1,)], seconds=60)
        os.kill(os.getpid(), signal.SIGTERM)

    (sender := threading.Thread(target=terminate)).start()
    ran = cteflow("run", two_writes("SELECT 9 AS n FROM pg_sleep(100)"), "--stepwise", "--db", url, "--json")
    sender.join()
    assert (ran.code, ran.json["error"]["kind"], ran.json["status"]) == (143, "terminated", "stopped")
    assert statuses(ran.json) == {"a": "done", "first": "done", "b": "cancelled", "second": "cancelled"}
    assert execute(url, SLEEPERS) == [(0,)]
    assert execute(url, TABLES.format("processed_custom_data")) == [("first",)]
    assert execute(url, TABLES.format("cteflow_scratch")) == []


def test_schedule_offers_a_crontab_line_that_runs_the_flow(cteflow, url):
    options = ["--db", url, "--var", "top=1", "--scratch-schema", "mine", "--json"]
    ran = cteflow("schedule", looping(), "--cron", "30 2 * * *", *options)
    assert (ran.code, "needs a run" in ran.err) == (4, True)
    words = shlex.split(ran.json["crontab"].splitlines()[1])
    assert words[:5] == ["30", "2", "*", "*", "*"]
    assert words[words.index("run") :][1] == str(Path("flow.yaml").resolve())
    assert {"--scratch-schema=mine", "top=1"} <= {*words}
