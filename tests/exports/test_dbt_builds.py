"""Real dbt builds one project three times, while `flow.write()` writes to a twin of its database."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import cteflow_nb as cf
from cteflow_nb.sql.names import literal, quote
from tests.support.postgres import PASSWORD, execute

DBT = Path(sys.prefix) / "dbt" / "bin" / "dbt"
OUT = "Out Put"
TEXT = "{{ 1 + 1 }} {% endraw %} {# {{{ 'q' \"q\" \\n %s é {\r\n$$ {% enddocs %} {"
ODD_TABLE = "../o'dd {{ 1 }} {% t"
ODD_SOURCE = "{{ s }} it's"
ODD_KEY = "{{ k }} \"'\\é"
SETUP = f"""
CREATE SCHEMA raw_telematics_data; CREATE SCHEMA "{{# s"; CREATE SCHEMA "{OUT}";
CREATE TABLE raw_telematics_data.points (id int, device_time timestamptz, speed int);
INSERT INTO raw_telematics_data.points VALUES
  (1, '2024-03-01 02:00Z', 10), (2, '2024-03-02 02:00Z', 20), (3, '2024-03-03 02:00Z', 30), (4, '2024-03-04 02:00Z', 40),
  (9, '2999-01-01 02:00Z', 90);
CREATE TABLE names AS SELECT 1 AS id, 'one' AS name;
CREATE TABLE "q""t" AS SELECT 1 AS id, now() - interval '1 day' AS seen UNION ALL SELECT 2, now();
CREATE TABLE guarded AS SELECT 1 AS id, TIMESTAMPTZ '2024-03-01 02:00Z' AS seen;
CREATE TABLE {quote("{# s", ODD_SOURCE)} AS SELECT 1 AS {quote(ODD_KEY)}, 'old' AS v;
CREATE TABLE "{OUT}".counter AS SELECT 0 AS n;
CREATE TABLE "{OUT}".widened AS SELECT 0 AS id;
"""
CHANGES = f"""
UPDATE raw_telematics_data.points SET speed = speed + 1 WHERE id IN (1, 3);
DELETE FROM raw_telematics_data.points WHERE id = 4;
INSERT INTO raw_telematics_data.points VALUES (5, '2024-03-05 02:00Z', 50), (6, '2024-03-02 12:00Z', 60);
UPDATE {quote("{# s", ODD_SOURCE)} SET v = 'new';
"""
FAULTS = """
INSERT INTO raw_telematics_data.points VALUES (5, '2024-03-05 02:00Z', 51);
INSERT INTO guarded VALUES (-1, '2024-03-01 02:00Z');
"""
TABLES = ["overwritten", "appended", "skipped", "upserted", "recent", "Daily", "by_day", "counter", "widened", "checked", ODD_TABLE, "chained", "quoted", "parted"]  # fmt: skip


def flow_of(db):
    flow = cf.Flow(TEXT, db=db, timezone="America/Sao_Paulo", description=TEXT)
    flow.variable("note", TEXT)
    points = flow.telematics("points")
    days = flow.custom("SELECT id, CAST(device_time AS date) AS day, speed, {note} AS note FROM raw_telematics_data.points")  # fmt: skip
    days.output("overwritten", "overwrite", primary_key=["id"], label="Days", description=TEXT)
    points.output("appended", "append")
    points.output("skipped", "append", primary_key=["id"], skip_existing=True)
    points.output("upserted", "upsert", primary_key=["id", "device_time"])
    points.output("recent", "incremental", lookback="1day")
    points.resample("1day", speed="sum").output("Daily", "incremental", lookback="25hour", primary_key=["device_time"])
    grouped = "SELECT CAST(device_time AS date) AS day, sum(speed) AS total FROM raw_telematics_data.points GROUP BY 1"
    flow.custom(grouped).output("by_day", "incremental", time_column="day", lookback="1hour")
    flow.custom(f'SELECT counter.n + 1 AS n FROM "{OUT}".counter').output("counter", "overwrite")
    flow.custom("SELECT id, ARRAY[name] AS names FROM names").output("widened", "append", add_columns=True)
    guard = flow.table("guarded").check("id > 0", "CAST(seen AS date) = DATE '2024-02-29'", id="guard", label=TEXT)
    guard.output("checked", "append")
    odd = flow.custom(
        f"SELECT *, {literal(TEXT)} AS text /* {{% if %}} */ FROM {quote('{# s', ODD_SOURCE)}", label=TEXT
    )
    odd.output(ODD_TABLE, "upsert", primary_key=[ODD_KEY])
    flow.table('q"t').filter("seen > now() - interval '1 hour'").select("id").output("quoted", "overwrite")
    points.output("parted", "incremental", partition_by="DATE(device_time)", primary_key=["id", "device_time"])
    return flow


def contents(url):
    read = "SELECT * FROM {} AS t ORDER BY CAST(t AS text)"
    return {table: execute(url, read.format(quote(OUT, table))) for table in TABLES}


def build(folder, server, url):
    """The status of each model and test."""
    assert DBT.exists(), "dbt is not installed: run `make test`"
    login = {"PGHOST": "127.0.0.1", "PGPORT": str(server.port), "PGUSER": "postgres", "PGPASSWORD": PASSWORD}
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "DO_NOT_TRACK": "1", **login}
    environment |= {"DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DBT_VERSION_CHECK": "false"}
    environment["PGDATABASE"] = url.rpartition("/")[2]
    done = subprocess.run([DBT, "build"], cwd=folder, env=environment, capture_output=True, text=True)
    assert "Done. PASS=" in done.stdout, done.stdout + done.stderr
    results = json.loads((folder / "target" / "run_results.json").read_text())["results"]
    return {result["unique_id"].split(".")[2]: result["status"] for result in results}, done.stdout


@pytest.fixture(scope="module")
def runs(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dbt")
    with server.database() as ours, server.database() as theirs, cf.connect(ours, output_schema=OUT) as db:
        flow, found = flow_of(db), SimpleNamespace(folder=folder, written=[], built=[], status=[])
        for sql in (SETUP, CHANGES, FAULTS):
            for url in (ours, theirs):
                execute(url, sql)
            if sql is not FAULTS:
                flow.write()
            if sql is SETUP:
                chained = flow.custom(f'SELECT sum(speed) AS total FROM "{OUT}".upserted').output("chained", "append")
                flow.write(chained)
                with pytest.warns(cf.FlowWarning, match='no partitions|"q""t" has a double quote') as warned:
                    flow.to_dbt(folder)
                assert len(warned) == 2
            status, log = build(folder, server, theirs)
            found.status.append(status)
            assert sql is FAULTS or {*status.values()} == {"success", "pass"}, log
            found.written.append(contents(ours))
            found.built.append(contents(theirs))
        found.manifest = json.loads((folder / "target" / "manifest.json").read_text())
        yield found


@pytest.mark.parametrize("run", [0, 1])
@pytest.mark.parametrize("table", TABLES)
def test_dbt_builds_the_rows_that_write_does(runs, table, run):
    assert runs.built[run][table] == runs.written[run][table] != []


def test_each_mode_keeps_and_replaces_the_right_rows(runs):
    speeds = {table: sorted(row[2] for row in runs.built[1][table]) for table in TABLES[:5]}
    assert speeds == {
        "overwritten": [11, 20, 31, 50, 60, 90],
        "appended": [10, 11, 20, 20, 30, 31, 40, 50, 60, 90, 90],
        "skipped": [10, 20, 30, 40, 50, 60, 90],
        "upserted": [11, 20, 31, 40, 50, 60, 90],
        "recent": [10, 20, 31, 50, 90],
    }
    assert runs.built[1]["counter"] == runs.built[1]["quoted"] == [(2,)]
    assert runs.built[1]["chained"] == [(190,), (302,)]


def test_models_run_in_the_flows_time_zone(runs):
    assert str(runs.built[0]["overwritten"][0][1]) == "2024-02-29"


def test_users_text_stays_text(runs):
    assert runs.built[1][ODD_TABLE] == [(1, "new", TEXT)]
    assert runs.built[1]["overwritten"][0][3] == TEXT
    nodes = {node["name"]: node for node in [*runs.manifest["nodes"].values(), *runs.manifest["docs"].values()]}
    assert nodes["overwritten"]["description"] == f"Days\n\n{TEXT}"


def test_dbt_knows_what_each_model_reads(runs):
    def parents(model):
        (found,) = (value for key, value in runs.manifest["parent_map"].items() if key.split(".")[::2] == ["model", model])  # fmt: skip
        return [".".join(parent.split(".")[2:]) for parent in found]

    assert parents("appended") == parents("by_day") == ["raw_telematics_data.points"]
    assert parents("widened") == ["public.names"]
    assert parents("chained") == ["upserted"]
    assert parents("counter") == []


def test_keys_are_tested(runs):
    assert {"key_upserted", "unique_skipped_id", "not_null_skipped_id"} <= runs.status[0].keys()


@pytest.mark.parametrize("table", ["overwritten", "upserted"])
def test_a_repeated_key_leaves_the_table_as_it_was(runs, table):
    assert runs.status[2][table] == "error"
    assert runs.built[2][table] == runs.built[1][table]


def test_a_check_that_fails_keeps_its_model_from_running(runs):
    assert (runs.status[2]["check_guard"], runs.status[2]["checked"]) == ("fail", "skipped")
    assert runs.built[2]["checked"] == runs.built[1]["checked"]


def test_no_file_holds_the_password(runs):
    files = [path for path in runs.folder.rglob("*") if path.is_file()]
    assert [path for path in files if PASSWORD.encode() in path.read_bytes()] == []
