"""The file of past runs: what it holds, who can share it, and what it does to a run when it is unusable."""

import contextlib
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import cteflow_nb as cf
from cteflow_nb.flow import past
from cteflow_nb.runs import history, history_file
from cteflow_nb.runs.history import Recorder
from cteflow_nb.runs.reports import Event
from tests.support.shell import ROOT

KERNEL = """
import sys
from cteflow_nb.runs.history import Recorder
from cteflow_nb.runs.reports import Event

print(flush=True)
input()
recorder = Recorder(sys.argv[1], "nightly", sys.argv[2])
recorder.add(Event(1, None, "running"))
for number in range(1, 201):
    recorder.add(Event(2, "a", "done", seconds=1, loop_pass=number))
recorder.add(Event(3, "b", "running"))
print(recorder.trouble, flush=True)
input()
recorder.add(Event(4, None, "done", seconds=3))
recorder.close()
"""


@pytest.fixture
def flow():
    made = cf.Flow("nightly", timezone="Asia/Tokyo")
    made.custom("SELECT 1 AS n", id="a").filter("n > 0", id="b")
    return made


def recorder_of(flow, run_id):
    return Recorder(past.key(flow._state), flow.name, run_id)


def record(flow, run_id, *events, status="done"):
    recorder = recorder_of(flow, run_id)
    for event in (Event(0, None, "running"), *events, Event(9, None, status, seconds=9)):
        recorder.add(event)
    recorder.close()
    return recorder


def done(seconds, node="a", **more):
    return Event(1, node, "done", seconds=seconds, **more)


def ids(flow):
    return [run.id for run in past.runs(flow._state)]


def sql(path, statement):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def test_a_run_is_read_back_with_its_steps_and_its_log(flow):
    lines = [done(2, rows=7), Event(3, "b", "retrying", "again"), Event(4, "b", "failed", "no such column", 1)]
    assert record(flow, "one", *lines, status="failed").trouble is None
    (run,) = past.runs(flow._state)
    assert (run.id, run.started, run.seconds, run.status) == ("one", 0, 9, "failed")
    assert {node: step[:2] for node, step in run.steps.items()} == {"a": ("done", 2), "b": ("failed", 1)}
    assert past.log(flow._state, "one")[1:-1] == lines
    assert past.log(flow._state, "one", "b") == lines[1:]
    started = pd.Timestamp("1970-01-01 09:00", tz="Asia/Tokyo")
    assert flow.history().to_numpy().tolist() == [["one", started, "failed", 9, 1, 1, 0]]
    assert flow.history()["started"][0].hour == 9


def test_looking_at_an_empty_history_makes_no_file(flow, history_path):
    assert (len(flow.history()), len(flow.run_statistics()), past.log(flow._state, "one")) == (0, 0, [])
    assert not history_path.exists()


def test_statistics_time_the_runs_that_were_done_and_count_those_that_failed(flow):
    record(flow, "first", Event(1, "a", "failed", "older", 500))
    record(flow, "second", Event(1, "a", "failed", "newer", 500))
    for seconds in range(20, 0, -1):
        record(flow, f"run {seconds}", done(seconds, rows=2**60 + seconds), Event(2, "b", "skipped"))
    record(flow, "of a step that is gone", done(1, "c"))
    frame = flow.run_statistics()
    assert list(frame.index) == ["a"]
    names = ["count", "failures", "last_status", "last_seconds", "last_rows", "mean", "p95", "last_error"]
    assert [frame.loc["a", name] for name in names] == [22, 2, "done", 1, 2**60 + 1, 10.5, 19, "newer"]


@pytest.mark.parametrize(
    ("times", "slow"),
    [
        ([1, 1, 50, 2.1], True),
        ([1, 1, 1, 2], False),
        ([1, 1, 9], False),
        ([0.01, 0.01, 0.01, 0.4], False),
        ([1, 1, 1, 9, 1], False),
    ],
)
def test_a_step_is_slow_at_twice_its_median_and_half_a_second_more(flow, times, slow):
    for number, seconds in enumerate(times):
        record(flow, str(number), done(seconds))
    assert past.statistics(flow._state)["a"].slow is slow


def test_passes_are_summed_and_a_resumed_one_takes_the_place_of_its_failure(flow):
    recorder = record(flow, "one", done(1, loop_pass=1), Event(1, "a", "failed", "no", 50, None, 2), status="failed")
    for event in (Event(20, None, "running"), done(2, loop_pass=2), done(4, loop_pass=3)):
        recorder.add(event)
    assert [run.status for run in past.runs(flow._state)] == ["running"]
    recorder.add(Event(21, "a", "warning", "mind"))
    recorder.add(Event(22, None, "done", seconds=12))
    recorder.close()
    assert [(run.started, run.seconds, run.status) for run in past.runs(flow._state)] == [(0, 12, "done")]
    assert past.statistics(flow._state)["a"] == past.StepStats(1, 1, "done", 7, None, 7, 7, "no", False, "mind")


def test_each_time_that_a_step_is_run_in_one_run_counts(flow):
    flow.db = cf.connect()
    flow["b"].dynamic_conditions = ["nope"]
    with flow.run() as run:
        flow["b"].dynamic_conditions = ["n > 0"]
        run.resume()
        flow.run(only="b")
    assert flow.run_statistics()[["count", "failures", "last_status"]].to_numpy().tolist() == [
        [1, 0, "done"],
        [3, 1, "done"],
    ]
    assert flow.history()[["status", "done", "failed"]].to_numpy().tolist() == [["done", 2, 0]]


def test_a_loop_that_is_run_again_starts_a_new_sum(flow):
    record(flow, "one", *(done(seconds, loop_pass=number) for seconds in (1, 5) for number in (1, 2)))
    found = past.statistics(flow._state)["a"]
    assert (found.count, found.last_seconds, found.mean) == (2, 10, 6)


@pytest.mark.parametrize(("status", "step"), [("stopped", "cancelled"), ("paused", "waiting")])
def test_no_step_is_running_in_a_run_at_rest(flow, status, step):
    record(flow, "one", Event(1, "a", "running"), status=status)
    assert past.runs(flow._state)[0].steps["a"].status == step


def test_a_flow_is_known_by_its_file_or_else_by_its_name_and_folder(flow, tmp_path, monkeypatch):
    record(flow, "unsaved")
    assert (ids(cf.Flow("nightly")), ids(cf.Flow("other"))) == (["unsaved"], [])
    monkeypatch.chdir(tmp_path)
    assert ids(flow) == []
    flow.to_yaml("flow.yaml")
    record(flow, "saved")
    monkeypatch.chdir(tmp_path.parent)
    loaded = cf.load(tmp_path / "flow.yaml")
    loaded.name = "renamed"
    assert ids(loaded) == ["saved"]
    assert past.log(loaded._state, "unsaved") == []


def test_old_runs_go_with_their_logs_but_not_while_they_run(flow, history_path, monkeypatch):
    monkeypatch.setattr(history, "RUNS_A_FLOW", 2)
    monkeypatch.setattr(history, "RUNS_IN_ALL", 7)
    record(other := cf.Flow("other"), "kept")
    long = recorder_of(flow, "long")
    long.add(Event(0, None, "running"))
    for run_id in "1234":
        record(flow, run_id, done(1))
    assert (ids(flow), ids(other)) == (["4", "3", "long"], ["kept"])
    long.close()
    for run_id in "56":
        record(flow, run_id, done(1))
    assert (ids(flow), ids(other)) == (["6", "5"], [])
    assert sql(history_path, "SELECT (SELECT count(*) FROM events), count(*) FROM steps") == [(6, 2)]


def test_two_kernels_write_at_once_and_the_run_of_one_that_dies_is_interrupted(flow):
    def statuses():
        return {run.id: (run.status, run.steps["a"].seconds, run.steps["b"].status) for run in past.runs(flow._state)}

    command = [sys.executable, "-c", KERNEL, past.key(flow._state)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
    with subprocess.Popen([*command, "lives"], **pipes) as lives, subprocess.Popen([*command, "dies"], **pipes) as dies:
        assert [kernel.stdout.readline() for kernel in (lives, dies)] == ["\n"] * 2
        for kernel in (lives, dies):
            print(file=kernel.stdin, flush=True)
        assert [kernel.stdout.readline() for kernel in (lives, dies)] == ["None\n"] * 2
        dies.kill()
        dies.wait()
        assert statuses() == {"lives": ("running", 200, "running"), "dies": ("interrupted", 200, "interrupted")}
        lives.communicate("\n")
    assert statuses()["lives"][0] == "done"


def test_recorders_that_race_to_make_the_file_all_succeed(flow, tmp_path, monkeypatch):
    def race(run_id):
        barrier.wait()
        return record(flow, run_id, done(1)).trouble

    barrier = threading.Barrier(6)
    with ThreadPoolExecutor(6) as pool:
        for turn in range(5):
            monkeypatch.setenv("CTEFLOW_HISTORY", str(tmp_path / str(turn) / "what? #1%20.sqlite"))
            assert list(pool.map(race, "abcdef")) == [None] * 6
            assert sorted(ids(flow)) == list("abcdef")
    assert list(tmp_path.glob("*/*.live")) == []


def test_one_recorder_takes_the_events_of_many_threads(flow):
    recorder = recorder_of(flow, "one")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(recorder.add, [done(1, str(number)) for number in range(200)]))
    recorder.close()
    assert (recorder.trouble, len(past.log(flow._state, "one"))) == (None, 200)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda path: sql(path, "PRAGMA user_version = 2"), "has version 2.*Upgrade"),
        (lambda path: sql(path, "CREATE TABLE accounts (id)"), "another program's"),
        (lambda path: path.write_bytes(b"no database" * 100), "not a database"),
    ],
)
def test_a_file_that_is_not_ours_to_write_is_refused_and_left_as_it_is(flow, history_path, spoil, reason):
    spoil(history_path)
    before = history_path.read_bytes()
    assert str(history_path) in record(flow, "one").trouble
    with pytest.raises(cf.FlowError, match=f"{reason}.*CTEFLOW_HISTORY"):
        flow.history()
    assert history_path.read_bytes() == before


def test_a_history_that_is_locked_full_or_misplaced_is_only_a_trouble(flow, history_path, monkeypatch):
    monkeypatch.setattr(history_file, "BUSY_SECONDS", 0)
    record(flow, "first")
    with contextlib.closing(sqlite3.connect(history_path)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "locked" in record(flow, "second").trouble
    recorder = recorder_of(flow, "third")
    recorder.add(Event(0, None, "running"))
    recorder._connection.execute("PRAGMA max_page_count = 1")
    for _ in range(5):
        recorder.add(Event(1, "a", "note", "long " * 800))
    assert "full" in recorder.trouble
    assert [(run.id, run.status) for run in past.runs(flow._state)] == [("third", "interrupted"), ("first", "done")]
    monkeypatch.setenv("CTEFLOW_HISTORY", str(history_path / "below a file"))
    assert "could not be written" in record(flow, "fourth").trouble


def test_no_address_or_password_is_kept(flow, history_path):
    words = "bad \"postgresql://me:hunter2@host/db\" or host=h password='hunter2 b' in \udcff"
    assert record(flow, "one", Event(1, "a", "failed", words, 1)).trouble is None
    assert past.statistics(flow._state)["a"].last_error == 'bad "<URL>" or host=h password=*** in \\udcff'
    assert b"hunter2" not in history_path.read_bytes()


def test_with_no_variable_the_file_is_in_the_users_data_folder(flow, tmp_path, monkeypatch):
    monkeypatch.setenv("CTEFLOW_HISTORY", "")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    record(flow, "one")
    assert sql(tmp_path / "cteflow" / "runs.sqlite", "PRAGMA user_version") == [(1,)]
