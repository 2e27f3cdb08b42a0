"""pg_cron really runs the jobs. All that needs a real tick shares one, since that is up to a minute away."""

import time

import pytest

import cteflow_nb as cf
from tests.support.postgres import Server, execute

FLOW = "n'ight\"ly $$; DROP TABLE canary; --\n*/ $cteflow$ 100% \\ é"
SCHEMA, TABLE = "out$$'\"\\ %s", "t$$; DROP TABLE canary; --'\"$query$"
COLUMN = "c$$'\" $cteflow$ %I \\"


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.fixture(scope="module")
def client_server():
    """Its pg_cron logs in as a client, which only the role `trusted` can do with no password."""
    running = Server(
        "cron.use_background_workers = off\ncron.host = '127.0.0.1'", "host all trusted 127.0.0.1/32 trust"
    )
    yield running
    running.close()


def ended(flow):
    deadline = time.monotonic() + 150
    while (status := flow.schedule_status()).state not in ("succeeded", "failed"):
        assert time.monotonic() < deadline, status
        time.sleep(1)
    return status


def test_pg_cron_writes_with_no_notebook_as_an_ordinary_role_in_another_database(server, client_server, new_site):
    sites = [
        new_site(server, role='o\'dd "role" $$', output_schema=SCHEMA),
        new_site(client_server, role="trusted", output_schema=SCHEMA),
    ]
    target, flows = f"{quoted(SCHEMA)}.{quoted(TABLE)}", []
    for site in sites:
        execute(site.admin, f"ALTER DATABASE {site.name} SET default_transaction_isolation = 'serializable'")
        if site is sites[0]:
            site.db.close()  # so that its connections take the setting; the other's know nothing of it
        site.run(f"CREATE TABLE canary ({quoted(COLUMN)} int, day date); INSERT INTO canary VALUES (7, '2024-01-02')")
        good = cf.Flow(FLOW, db=site.db, timezone="Asia/Tokyo")
        rows = good.custom(f"SELECT {quoted(COLUMN)}, day::timestamptz AS at, current_user::text AS who FROM canary")
        rows.output(TABLE, mode="upsert", primary_key=[COLUMN])
        assert good.schedule("* * * 1-12 *", "Australia/Lord_Howe").state in ("waiting", "running", "succeeded")

        site.run(f"CREATE TABLE {quoted(SCHEMA)}.kept AS SELECT 1 AS n")
        bad = cf.Flow("bad", db=site.db)
        bad.custom("SELECT 1 / (5000 - n) AS n FROM generate_series(1, 5000) AS n").output("kept", mode="overwrite")
        bad.schedule("* * * * *")

        idle = cf.Flow("idle", db=site.db)
        idle.custom("SELECT 1 AS n").output("never")
        spare = idle.schedule("0 0 29 2 *", "Asia/Tokyo").job_id
        execute(site.home, f"SELECT cron.alter_job({spare}, '* * * * *')")  # ticks that are no runs
        flows.append((good, bad, idle, spare))
    shut_out = cf.Flow("shut out", db=new_site(client_server).db)
    shut_out.custom("SELECT 1 AS n").output("t")
    shut_out.schedule("* * * * *")

    for site, (good, bad, idle, spare) in zip(sites, flows, strict=True):
        status = ended(good)
        assert (status.state, status.last_error, status.notes, status.flow) == ("succeeded", None, (), FLOW)
        assert (status.last_success, status.last_seconds > 0) == (status.last_run, True)
        written = site.run(f"SELECT {quoted(COLUMN)}, at::text, who FROM {target}")
        assert written == [(7, "2024-01-01 15:00:00+00", site.role)]
        assert site.run("SELECT count(*) FROM canary") == [(1,)]

        status = ended(bad)
        assert (status.state, status.last_success) == ("failed", None)
        assert "(Output): division by zero" in status.last_error
        assert "division by zero" in repr(status)
        assert site.run(f"SELECT n FROM {quoted(SCHEMA)}.kept") == [(1,)]

        ticked = f"SELECT FROM cron.job_run_details WHERE jobid = {spare} AND status = 'succeeded' AND return_message <> 'SET'"
        deadline = time.monotonic() + 150
        while not execute(site.home, f"SELECT EXISTS ({ticked})")[0][0]:
            assert time.monotonic() < deadline
            time.sleep(1)
        status = idle.schedule_status()
        assert (status.state, status.last_run) == ("waiting", None)
        assert "ticks no longer match" in status.notes[0]
        assert "never" not in site.db.tables()[SCHEMA]

    status = ended(shut_out)
    assert (status.state, status.last_error) == ("failed", "connection failed")
    assert ".pgpass" in repr(status)
