"""A whole result streams, stops and fails as a preview does, and leaves its connection free."""

import gc
import os
import pty
import signal
import subprocess
import sys
import threading

import nbformat
import pandas as pd
import pytest
import sqlalchemy
from nbclient import NotebookClient

import cteflow_nb as cf
from cteflow_nb.compiler.catalog import Rejected
from cteflow_nb.engines.jobs import Job
from cteflow_nb.views import progress
from tests.support.lab import eventually
from tests.support.postgres import PASSWORD, execute
from tests.support.rows import refusal, rows

SLOW = "SELECT count(*) FROM generate_series(1, 999999) a (x), generate_series(1, 999999) b (y) WHERE x + y < 0"
ENDLESS = "SELECT x, y FROM generate_series(1, 99999) a (x), generate_series(1, 99999) b (y)"
OURS = "FROM pg_stat_activity WHERE application_name = 'cteflow-nb' AND state <> 'idle'"


def assert_at_rest(flow, url):
    assert execute(url, f"SELECT count(*) {OURS}") == [(0,)]
    eventually(lambda: [thread for thread in threading.enumerate() if thread.name.startswith("cteflow")], [])
    assert rows(flow.custom("SELECT 1")) == [(1,)]


@pytest.mark.parametrize(("size", "lengths"), [(20_000, [20_000, 20_000, 5_000]), (9_000, [9_000] * 5), (10**6, [45_000])])  # fmt: skip
def test_batches_make_up_the_frame(flow, size, lengths):
    node = flow.custom("SELECT n, repeat('x', 99) || n AS pad, n * 1.5 AS half FROM generate_series(1, 45000) AS s (n)")
    frames = list(node.to_batches(size))
    assert list(map(len, frames)) == lengths
    assert pd.concat(frames)["n"].tolist() == list(range(1, 45_001))
    pd.testing.assert_frame_equal(pd.concat(frames), node.to_pandas())


def test_no_rows_are_one_empty_batch_with_the_columns(flow):
    readings = flow.telematics("readings")
    (frame,) = readings.filter("false").to_batches()
    assert (len(frame), frame.dtypes.to_dict()) == (0, readings.preview().dtypes.to_dict())


def test_mistakes_are_refused_at_the_call(flow):
    node = flow.custom("SELECT 1")
    for size in (0, 1.5, True, "10"):
        assert "rows must be a whole number" in str(refusal(node.to_batches, size))
    assert "nothing" in str(refusal(flow.to_batches, "nothing"))
    flow.db = None
    assert "no connection" in str(refusal(flow.to_batches))


@pytest.mark.parametrize("how", ["closed", "dropped"])
def test_batches_that_are_left_early_free_the_connection(flow, postgres_url, how):
    batches = flow.custom(ENDLESS).to_batches(10)
    assert len(next(batches)) == 10
    assert rows(flow.custom("SELECT 2")) == [(2,)]
    if how == "closed":
        batches.close()
    else:
        del batches
        gc.collect()
    assert_at_rest(flow, postgres_url)


def test_a_script_ends_with_batches_unread():
    script = f"import cteflow_nb as cf; kept = cf.Flow(db=cf.connect()).custom({ENDLESS!r}).to_batches(); next(kept)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("sql", [SLOW, ENDLESS])
def test_an_interrupt_stops_batches(flow, postgres_url, sql):
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        for _ in flow.custom(sql).to_batches():
            pass
    assert_at_rest(flow, postgres_url)


def test_the_timeout_stops_rows_that_are_coming(flow, postgres_url, monkeypatch, tmp_path):
    node = flow.custom(ENDLESS, id="many")
    monkeypatch.setattr(flow.db, "timeout", 0.3)
    for error in (refusal(node.to_csv, tmp_path / "t.csv"), refusal(sum, map(len, node.to_batches()))):
        assert (error.problems[0].node, "timeout of 0.3 s" in str(error)) == ("many", True)
    monkeypatch.undo()
    assert_at_rest(flow, postgres_url)


def test_an_error_late_in_the_rows_names_its_node(flow, postgres_url):
    numbers = flow.custom("SELECT n, repeat('x', 99) AS pad FROM generate_series(1, 60000) AS s (n)")
    last = numbers.arithmetic(x="1 / (n - 59999)", id="dividing").filter("n > 0")
    for error in (refusal(last.to_pandas), refusal(list, last.to_batches(1000))):
        assert (error.problems[0].node, "division by zero" in str(error).lower()) == ("dividing", True)
    assert_at_rest(flow, postgres_url)


def test_a_connection_that_is_lost_among_the_rows_is_an_error(postgres, postgres_url):
    flow = cf.Flow(db=postgres)
    batches = flow.custom(ENDLESS).to_batches()
    next(batches)
    execute(postgres_url, f"SELECT pg_terminate_backend(pid, 5000) {OURS}")
    error = refusal(sum, map(len, batches))
    assert "connection to PostgreSQL was lost" in str(error)
    assert PASSWORD not in f"{error} {error.details} {error.sql}"
    assert_at_rest(flow, postgres_url)


def test_nothing_gets_out_of_the_copy_or_writes(server, tmp_path):
    with server.database() as url, cf.connect(url) as db:
        execute(url, "CREATE TABLE t AS SELECT 1 AS n; CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM t RETURNING n'")  # fmt: skip
        for sql in (
            "SELECT 1; COMMIT; DELETE FROM t",
            "SELECT 1) TO STDOUT; COMMIT; DELETE FROM t; COPY (SELECT 1",
            f"SELECT 1) TO '{server.folder}/leak' WITH (FORMAT csv) /*",
            f"SELECT 1) TO '{server.folder}/leak' (FORMAT csv) --",
            "DELETE FROM t RETURNING n",
            "WITH gone AS (DELETE FROM t RETURNING n) SELECT * FROM gone",
            "SELECT wipe()",
            "SELECT set_config('transaction_read_only', 'off', true), wipe()",
        ):
            refusal(cf.Flow(db=db).custom(sql).to_pandas)
            with db._session("UTC", Job()) as session, pytest.raises(Rejected):  # without the compiler's checks
                list(session.stream(sql, typed=True))
        assert (execute(url, "SELECT n FROM t"), (server.folder / "leak").exists()) == ([(1,)], False)


def test_a_users_engine_is_fetched_with_its_role_and_its_temporary_tables(postgres_url):
    engine = sqlalchemy.create_engine(postgres_url.replace("postgresql:", "postgresql+psycopg:"), pool_size=1)
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TEMP TABLE mine AS SELECT 7 AS n; SET ROLE pg_read_all_data")
    flow = cf.Flow(db=cf.connect(engine))
    node = flow.custom("SELECT n, current_user AS who FROM mine")
    batches = flow.custom(ENDLESS).to_batches()
    next(batches)
    batches.close()
    assert (engine.pool.checkedout(), rows(node)) == (0, [(7, "pg_read_all_data")])
    engine.dispose()


def test_a_urls_options_and_libpqs_variables_hold(postgres_url, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    options = "options=-csearch_path%3Draw_business_data%20-cclient_encoding%3DLATIN1&sslmode=disable"
    with cf.connect(f"{postgres_url.replace(f':{PASSWORD}', '')}?{options}") as db:
        assert rows(cf.Flow(db=db).custom("SELECT name FROM labels LIMIT 1")) == [("Caminhão",)]


def test_a_registered_frame_is_not_left_on_the_connection(postgres_url):
    with cf.connect(postgres_url) as db:
        db.register("mine", pd.DataFrame({"n": [1, 2], "word": ["it's", None]}))
        flow = cf.Flow(db=db)
        assert rows(next(flow.table("mine").to_batches())) == [(1, "it's"), (2, None)]
        assert rows(flow.custom("SELECT current_setting('cteflow.frame_1', true) AS v")) == [("",)]


def test_a_terminal_shows_a_long_fetch_and_a_pipe_does_not(postgres, monkeypatch, capsys):
    flow = cf.Flow(db=postgres)
    sql = (
        "SELECT n, pg_sleep(CASE WHEN n = 50000 THEN 0.7 ELSE 0 END), repeat('x', 99) FROM generate_series(1, 50000) n"
    )
    slow = flow.custom(sql, id="slow")
    reader, writer = pty.openpty()
    with open(writer, "w") as terminal, open(reader, "rb", buffering=0) as screen, monkeypatch.context() as patch:  # noqa: PTH123
        patch.setattr(sys, "stderr", terminal)
        patch.setattr(progress, "QUIET_SECONDS", 3600)
        slow.to_pandas()
        print("|", end="", file=terminal, flush=True)
        patch.setattr(progress, "QUIET_SECONDS", 0)
        slow.to_pandas()
        print("|", end="", file=terminal, flush=True)
        shown = b""
        while shown.count(b"|") < 2:
            shown += screen.read(4096)
    assert shown.startswith(b"|\rFetching slow: ")
    assert b" rows, " in shown
    assert shown.endswith(b"\r\x1b[K|")
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    slow.to_pandas()
    assert capsys.readouterr() == ("", "")


def test_a_notebook_shows_a_long_fetch_and_saves_none_of_it(postgres_url):
    code = f"""
import cteflow_nb as cf
from cteflow_nb.views import progress
progress.QUIET_SECONDS = 0
print("before")
len(cf.Flow(db=cf.connect({postgres_url!r})).custom("SELECT pg_sleep(0.5)", id="slow").to_pandas())"""
    messages = []

    class Client(NotebookClient):
        def process_message(self, message, *rest):
            messages.append((message["msg_type"], message["content"].get("data")))
            return super().process_message(message, *rest)

    (cell,) = Client(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])).execute().cells
    assert [output.get("text") or output["data"] for output in cell.outputs] == ["before\n", {}, {"text/plain": "1"}]
    assert [data for kind, data in messages if kind == "display_data"] == [{}]
    first = next(data for kind, data in messages if kind == "update_display_data")
    assert first["text/plain"].startswith("Fetching slow: no rows yet")
