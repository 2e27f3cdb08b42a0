"""Installing, replacing, listing and removing jobs. Their commands are run by hand here, at given instants."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pandas as pd
import psycopg
import pytest

import cteflow_nb as cf
from cteflow_nb.engines.schedules import NoScheduler
from cteflow_nb.formats import crontab
from cteflow_nb.sql.cron import Cron
from tests.support.postgres import Server, execute

RARELY = "0 0 29 2 *"
INSTALLED = """SELECT proname FROM pg_proc WHERE proname ~ '^cteflow'
UNION ALL SELECT relname FROM pg_class WHERE relname ~ '^cteflow'"""


def writing(db, name="nightly", table="t", sql="SELECT 1 AS n"):
    flow = cf.Flow(name, db=db)
    flow.custom(sql, id="rows").output(table, id="out")
    return flow


def rows(site, table="t"):
    return [n for (n,) in site.run(f"SELECT n FROM processed_custom_data.{table} ORDER BY 1")]


def statements(error):
    """What an error says that a superuser must run."""
    return "".join(line for line in str(error).splitlines() if line.endswith(";"))


def test_half_past_two_runs_once_a_day_and_a_failed_run_is_not_repeated_at_a_spare_tick(site):
    site.run("CREATE TABLE source AS SELECT 1 AS n")
    status = writing(site.db, sql="SELECT 1 / n AS n FROM source").schedule("30 2 * * *", "Europe/Berlin")
    ((ticks, command),) = site.jobs("schedule, command")
    execute(site.home, f"SELECT cron.alter_job({status.job_id}, active => false)")
    assert ticks == "0,30 0-1 * * *"

    def runs_among(*days):
        site.run(f"SELECT setval('{status.function[:-2]}_tick', extract(epoch FROM date '{days[0]}')::bigint - 1)")
        every = [f"{day} {tick}" for day in days for tick in ("00:00", "00:30", "01:00", "01:30")]
        return [tick for tick in every if site.run(command.replace("now()", f"'{tick}:00.02Z'"))]

    assert runs_among("2024-03-30", "2024-03-31", "2024-04-01") == ["2024-03-30 01:30", "2024-03-31 01:00", "2024-04-01 00:30"]  # fmt: skip
    assert runs_among("2024-10-26", "2024-10-27", "2024-10-28") == ["2024-10-26 00:30", "2024-10-27 00:30", "2024-10-28 01:30"]  # fmt: skip
    assert rows(site) == [1] * 6
    # Two days' ticks come late, and all at once.
    assert [len(site.run(command.replace("now()", "'2024-10-30 09:41Z'"))) for _ in range(3)] == [1, 0, 0]
    site.run("UPDATE source SET n = 0")
    with pytest.raises(psycopg.errors.DivisionByZero):
        site.run(command.replace("now()", "'2024-10-31 01:30Z'"))
    assert site.run(command.replace("now()", "'2024-11-01 00:00Z'")) == []


def test_the_function_is_the_write_with_its_search_path_and_the_present_variables(site):
    site.run("CREATE SCHEMA mine; CREATE TABLE mine.source AS SELECT 10 AS n; CREATE TABLE source AS SELECT 0 AS n")
    with cf.connect(f"{site.url}?options=-csearch_path%3Dmine") as db:
        flow = cf.Flow("nightly", db=db)
        flow.variable("more", 1)
        flow.custom("SELECT n + {more} AS n FROM source").output("t")
        flow.variables["more"] = 5
        status = flow.schedule(RARELY)
        body = flow.write(dry_run=True).sql.split("$cteflow$")[1].strip()
        assert (status.outdated, flow.schedule_status().outdated) == (False, False)
        flow.variables["more"] = 6
        assert flow.schedule_status().outdated
    site.run(site.jobs("command")[0][0])
    assert rows(site) == [15]
    assert body in site.run(f"SELECT prosrc FROM pg_proc WHERE oid = '{status.function}'::regprocedure")[0][0]


def test_no_other_role_may_call_the_functions_and_they_have_only_their_callers_rights(site):
    writing(site.db).schedule(RARELY, "Asia/Tokyo")
    rights = (
        "SELECT prosecdef, has_function_privilege('public', oid, 'EXECUTE') FROM pg_proc WHERE proname ~ '^cteflow'"
    )
    assert site.run(rights) == [(False, False)] * 3


def test_runs_never_overlap_even_across_a_replacement_that_writes_elsewhere(site):
    flow = writing(site.db)
    function = flow.schedule(RARELY).function
    with psycopg.connect(site.url) as first, ThreadPoolExecutor() as pool:
        first.execute(f"SELECT {function}")
        flow["rows"].output("other", id="out")
        assert flow.schedule().function == function
        second = pool.submit(site.run, f"SELECT {function}")
        waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"
        while site.run(waiting) != [(1,)]:
            assert not second.done()
            time.sleep(0.05)
        first.commit()
        second.result()
    assert (rows(site), rows(site, "other")) == ([1], [1])


def test_arguments_are_saved_as_one_undo_step_and_scheduling_again_replaces_the_job(site):
    flow = writing(site.db)
    assert (flow.schedule_status(), flow.unschedule(), site.db.schedules()) == (None, False, [])
    first = flow.schedule()
    assert (first.cron, first.timezone, "schedule" in flow.to_yaml()) == ("0 0 * * *", "UTC", False)
    flow.schedule(RARELY, "asia/tokyo")
    assert f"schedule: {{cron: {RARELY}, timezone: Asia/Tokyo}}" in flow.to_yaml()
    assert (site.jobs("jobid, schedule"), len(site.run(INSTALLED))) == ([(first.job_id, "0 15 28 2 *")], 4)

    again = cf.Flow.from_yaml(flow.to_yaml().replace("SELECT 1", "SELECT 2"), db=site.db)
    assert again.schedule_status().outdated
    status = again.schedule(timezone="UTC")
    assert (site.jobs("jobid, schedule"), len(site.run(INSTALLED))) == ([(first.job_id, RARELY)], 1)
    assert status.next_runs[0] > datetime.now(UTC)
    assert {(run.month, run.day, run.hour) for run in status.next_runs} == {(2, 29, 0)}
    site.run(site.jobs("command")[0][0])
    assert rows(site) == [2]

    flow.undo()
    assert ("schedule" in flow.to_yaml(), len(flow)) == (False, 2)


def test_unscheduling_removes_all_but_the_table_even_of_a_broken_flow(site):
    flow = writing(site.db)
    flow.write()
    flow.schedule(RARELY, "Asia/Tokyo")
    flow.custom("SELECT nonsense", id="rows")
    assert flow.schedule_status().outdated is None
    assert flow.unschedule()
    assert (site.jobs("jobid"), site.run(INSTALLED), rows(site), flow.schedule_status()) == ([], [], [1], None)
    assert RARELY in flow.to_yaml()


def test_a_paused_job_and_a_dropped_function_are_told_and_scheduling_mends_both(site):
    flow = writing(site.db)
    execute(site.home, f"SELECT cron.alter_job({flow.schedule(RARELY).job_id}, active => false)")
    site.run("DROP SCHEMA processed_custom_data CASCADE")
    status = flow.schedule_status()
    assert (status.state, status.next_runs) == ("paused", ())
    assert "function has been dropped" in repr(status)
    assert (flow.schedule().state, site.jobs("active")) == ("waiting", [(True,)])


def test_another_flow_of_the_same_name_neither_replaces_nor_removes_the_job(site):
    writing(site.db).schedule(RARELY)
    other = writing(site.db, table="other")
    for call in (lambda: other.schedule(RARELY), other.unschedule):
        with pytest.raises(cf.FlowError, match=r"writes processed_custom_data.t, and this flow writes .*other"):
            call()
    assert [found.tables for found in site.db.schedules()] == [("processed_custom_data.t",)]
    assert other.schedule(RARELY, replace=True).tables == ("processed_custom_data.other",)
    assert cf.Flow("nightly", db=site.db).unschedule()
    assert site.db.schedules() == []


def test_names_that_shorten_alike_have_jobs_of_their_own_as_have_databases(server, site):
    names = ["x" * 80 + "1", "x" * 80 + "2", "a b", "a-b", "A_b", "поток", "流", ""]
    for number, name in enumerate(names):
        writing(site.db, name, f"t{number}").schedule(RARELY, "Asia/Tokyo")
    assert [found.flow for found in site.db.schedules()] == names
    with server.database() as one, server.database() as two, cf.connect(one) as first, cf.connect(two) as second:
        flows = [writing(first), writing(second)]
        assert len({flow.schedule(RARELY).job_id for flow in flows}) == 2
        assert [(flow.unschedule(), len(second.schedules())) for flow in flows] == [(True, 1), (True, 0)]


def test_a_renamed_flow_is_warned_that_its_old_job_still_writes(site):
    flow = writing(site.db)
    flow.schedule(RARELY)
    flow.name = "renamed"
    with pytest.warns(cf.FlowWarning, match='Another job writes the same table: "nightly"'):
        flow.schedule()
    with cf.connect(site.admin) as db:
        assert [(found.flow, found.role) for found in db.schedules()] == [
            ("nightly", site.role),
            ("renamed", site.role),
        ]


def test_what_is_refused_changes_nothing(site):
    site.db.register("trips", pd.DataFrame({"n": [1]}))
    locked = writing(site.db)
    locked.locked = True
    for flow, arguments, says in [
        (writing(site.db, sql="SELECT n FROM trips"), [RARELY], 'registered frame "trips"'),
        (writing(site.db, sql="SELECT nonsense"), [RARELY], 'no column "nonsense"'),
        (writing(site.db), ["61 * * * *"], "cannot be the minute"),
        (writing(site.db), [RARELY, "CET"], "not a time zone"),
        (writing(None), [RARELY], "no connection"),
        (cf.Flow(db=site.db), [RARELY], "no Output"),
        (locked, [RARELY], "locked"),
    ]:
        with pytest.raises(cf.FlowError, match=says):
            flow.schedule(*arguments)
        assert "schedule" not in flow.to_yaml()
    assert (site.jobs("jobid"), site.run(INSTALLED)) == ([], [])


def test_a_job_of_version_1_is_read_and_one_of_a_later_version_is_not_replaced(site):
    flow = writing(site.db)
    job = flow.schedule(RARELY).job_id
    said = json.loads(site.jobs("command")[0][0].splitlines()[0].removeprefix("-- cteflow-nb "))
    assert list(said) == ["version", "flow", "cron", "timezone", "schema", "tables", "digest"]
    later = """replace(command, '"version": 1', '"version": 2, "more": true')"""
    execute(site.home, f"UPDATE cron.job SET command = {later} WHERE jobid = {job}")
    with pytest.raises(cf.FlowError, match="a later release"):
        flow.schedule()
    assert (flow.schedule_status().cron, flow.unschedule()) == (RARELY, True)


def test_a_role_without_rights_is_told_the_grants_and_they_are_enough(server, new_site):
    site = new_site(server, granted=False)
    execute(site.admin, f"REVOKE CREATE ON DATABASE {site.name} FROM {site.role}")
    flow = writing(site.db)
    assert (flow.schedule_status(), flow.unschedule(), site.db.schedules()) == (None, False, [])
    for says, url in (("has no rights to pg_cron", site.home), ("may not create the job's function", site.admin)):
        with pytest.raises(NoScheduler, match=says) as caught:
            flow.schedule(RARELY)
        assert f"PGUSER={site.role} PGDATABASE={site.name} " in str(caught.value)
        assert "p@ss" not in str(caught.value)
        assert site.jobs("jobid") == []
        execute(url, statements(caught.value))
    assert flow.schedule(RARELY).state == "waiting"
    execute(site.home, f"REVOKE USAGE ON SCHEMA cron FROM {site.role}")
    for call in (flow.unschedule, flow.schedule_status, site.db.schedules):  # the job goes on, so silence would mislead
        with pytest.raises(cf.FlowError, match="GRANT USAGE"):
            call()


def test_each_step_from_a_server_without_pg_cron_is_named():
    server = Server("shared_preload_libraries = ''\ncron.database_name = 'jobs'")
    try:
        execute(server.url(), "CREATE DATABASE jobs")
        execute(
            server.url("jobs"), "CREATE ROLE ann LOGIN PASSWORD 'secret'; REVOKE CONNECT ON DATABASE jobs FROM PUBLIC"
        )
        execute(server.url(), "GRANT CREATE ON DATABASE postgres TO ann; GRANT CREATE ON DATABASE jobs TO ann")
        with cf.connect(server.url(login="ann:secret")) as db:
            flow = writing(db)
            with pytest.raises(NoScheduler, match=r"(?s)pg_cron is not running.*shared_preload_libraries.*crontab -e"):
                flow.schedule()
            assert (flow.schedule_status(), flow.unschedule()) == (None, False)
            execute(server.url(), "ALTER SYSTEM SET shared_preload_libraries = 'pg_cron'")
            server.control("restart")
            while not execute(server.url(), "SELECT 1 FROM pg_stat_activity WHERE application_name ~ 'pg_cron'"):
                time.sleep(0.05)
            with pytest.raises(NoScheduler, match="GRANT CONNECT ON DATABASE jobs TO ann") as caught:
                flow.schedule()
            assert "secret" not in str(caught.value)
        execute(server.url(), "GRANT CONNECT ON DATABASE jobs TO ann")
        with cf.connect(server.url("jobs", "ann:secret")) as db:  # in pg_cron's own database, one grant is enough
            flow = writing(db)
            with pytest.raises(NoScheduler, match="extension has not been created") as caught:
                flow.schedule()
            assert statements(caught.value).count("GRANT") == 1
            execute(server.url("jobs"), statements(caught.value))
            assert (flow.schedule(RARELY).state, flow.unschedule()) == ("waiting", True)
    finally:
        server.close()


def test_duckdb_gives_the_crontab_line(tmp_path):
    with cf.connect(tmp_path / "data.duckdb") as db:
        flow = writing(db)
        flow.variable("least", 1)
        flow.variables["least"] = 5
        flow.to_yaml(tmp_path / "100% mine.yaml")
        with pytest.raises(cf.FlowError, match="DuckDB has no scheduler") as caught:
            flow.schedule("30 2 * * mon", "Europe/Berlin")
        assert (flow.schedule_status(), flow.unschedule(), db.schedules()) == (None, False, [])
    assert "    CRON_TZ=Europe/Berlin\n    30 2 * * 1 /" in str(caught.value)
    assert f"/cteflow run '{tmp_path}/100\\% mine.yaml' --db {tmp_path}/data.duckdb --var least=5\n" in str(
        caught.value
    )


def test_a_crontab_line_gives_the_command_its_arguments_as_they_are():
    words = ["it's", "50%", "$(exit 1) `x` *", "a\\%b\\\\", "two\nlines é"]
    _, line = crontab.lines(Cron("@daily"), ["sh", "-c", 'printf "%s|" "$X" "$@"', "sh", *words], {"X": "a %"}).split(
        "\n"
    )
    assert "%" not in line.replace("\\%", "")
    command = line.removeprefix("0 0 * * * ").replace("\\%", "%")  # as cron does
    assert subprocess.check_output(["sh", "-c", command], text=True).split("|") == ["a %", *words, ""]
