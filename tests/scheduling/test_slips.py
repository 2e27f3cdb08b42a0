"""Jobs among broken and renamed flows, altered commands, runs in progress and changed settings."""

import pandas as pd
import psycopg
import pytest

import cteflow_nb as cf
from cteflow_nb.engines.schedules import NoScheduler
from tests.scheduling.conftest import IN_DATABASE
from tests.scheduling.test_jobs import INSTALLED, RARELY, rows, statements, writing
from tests.support.postgres import execute


def test_a_broken_flow_does_not_remove_the_job_of_another_of_its_name(site):
    writing(site.db).schedule(RARELY)
    assert "may be that of another flow" in repr(writing(site.db, table="other").schedule_status())
    with pytest.raises(cf.FlowError, match="may be another flow's"):
        writing(site.db, table="other", sql="SELECT nonsense").unschedule()
    assert writing(site.db, table="T", sql="SELECT nonsense").unschedule()


def test_a_renamed_flow_is_not_told_in_silence_that_it_has_no_job(site):
    flow = writing(site.db)
    flow.schedule(RARELY)
    flow.name = "renamed"
    for call in (flow.unschedule, flow.schedule_status):
        with pytest.warns(cf.FlowWarning, match=r"""has no job, but "nightly" writes .*cf.Flow\('nightly', db=db\)"""):
            assert not call()
    assert cf.Flow("nightly", db=site.db).unschedule()
    assert flow.schedule_status() is None


def test_a_command_that_cannot_be_read_hides_no_job_and_harms_no_other(site):
    flow, neighbour = writing(site.db), writing(site.db, "neighbour", "u")
    neighbour.schedule(RARELY)
    later = """replace(command, '"version": 1', '"version": 2')"""
    for command, says in [
        ("left(command, 40)", "has been altered"),
        ("'SELECT 1'", "has been altered"),
        ("replace(command, 'UTC', 'Mars/Olympus')", "has been altered"),
        ("""'-- cteflow-nb {"version": 2}'""", "A later release"),
        (f"replace({later}, '{RARELY}', '0 0 L 2 *')", "A later release"),
    ]:
        alter = f"UPDATE cron.job SET command = {command} WHERE jobid = {flow.schedule(RARELY).job_id}"
        execute(site.home, alter)
        assert says in flow.schedule_status().notes[0]
        assert (len(site.db.schedules()), neighbour.schedule_status().cron) == (2, RARELY)
        if says == "has been altered":
            assert flow.schedule().outdated is False
            execute(site.home, alter)
        assert (flow.unschedule(), len(site.jobs("jobid"))) == (True, 1)


def test_a_frame_that_only_a_check_reads_is_refused(site):
    site.db.register("allowed", pd.DataFrame({"n": [1]}))
    flow = cf.Flow(db=site.db)
    flow.custom("SELECT 1 AS n").check("n IN (SELECT n FROM allowed)", id="known").output("t")
    with pytest.raises(cf.FlowError, match=r'known \(Check\): this reads the registered frame "allowed"'):
        flow.schedule(RARELY)


def test_a_role_that_pg_cron_could_not_log_in_as_is_refused(site):
    group = f"{site.role}_group"
    execute(
        site.home,
        f"""CREATE ROLE {group} ROLE {site.role}; GRANT CREATE ON DATABASE {site.name} TO {group};
        GRANT USAGE ON SCHEMA cron TO {group}; GRANT EXECUTE ON FUNCTION {IN_DATABASE} TO {group}""",
    )
    with cf.connect(f"{site.url}?options=-crole%3D{group}") as db:
        with pytest.raises(NoScheduler, match="may not log in") as caught:
            writing(db).schedule(RARELY)
        execute(site.admin, statements(caught.value))
        assert writing(db).schedule(RARELY).role == group


def test_a_job_outlasts_a_stricter_default_and_its_window_moves_with_each_run(site):
    site.run("CREATE SCHEMA raw_telematics_data; CREATE TABLE raw_telematics_data.p (n int, device_time timestamptz)")
    flow = cf.Flow(db=site.db)
    flow.telematics("p", time_window_minutes=5).output("t", "overwrite")
    flow.schedule(RARELY)
    execute(site.admin, f"ALTER DATABASE {site.name} SET default_transaction_isolation = 'repeatable read'")
    # The first row is within five minutes of the scheduling, and not of the run.
    site.run("INSERT INTO raw_telematics_data.p VALUES (1, now() - interval '5 minutes'), (2, now())")
    site.run(site.jobs("command")[0][0])
    assert rows(site) == [2]


def test_a_run_in_progress_keeps_no_change_of_its_job_waiting(server, new_site):
    site = new_site(server, timeout=20)
    flow = writing(site.db)
    function = flow.schedule(RARELY, "Asia/Tokyo").function
    with psycopg.connect(site.url) as run:
        run.execute(f"SELECT {function[:-2]}_claim(now()), {function}")
        assert flow.schedule(RARELY, "UTC").timezone == "UTC"
        assert (flow.unschedule(), site.jobs("jobid")) == (True, [])
    assert (rows(site), flow.unschedule(), site.run(INSTALLED)) == ([1], False, [])


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({"output_schema": "my out", "timeout": None}, "'--output-schema=my out' --timeout=0"),
        ({"telematics_schema": "-t", "business_schema": "b", "timeout": 900}, "--telematics-schema=-t --business-schema=b --timeout=900"),
    ],
)  # fmt: skip
def test_the_crontab_line_has_the_settings_of_the_connection(settings, options):
    with cf.connect(**settings) as db, pytest.raises(NoScheduler) as caught:
        writing(db).schedule()
    assert caught.value.crontab.endswith(f".duckdb {options}")
