"""Jobs from the command line, and the crontab line where there can be none."""

import shlex
import subprocess
import sysconfig
import uuid
from pathlib import Path

import duckdb
import pytest
import sqlalchemy

import cteflow_nb as cf
from tests.support.postgres import execute
from tests.support.shell import COMMAND, ROOT, saved

RARELY = "30 2 29 2 *"


@pytest.fixture(autouse=True)
def _pg_cron(server):
    execute(server.url(), "CREATE EXTENSION IF NOT EXISTS pg_cron")


@pytest.fixture
def as_cron(tmp_path, monkeypatch):
    """Runs a crontab line as cron does: in sh, in the home folder, with next to no environment."""
    home, scripts, real = tmp_path / "home", tmp_path / "bin", sysconfig.get_path
    home.mkdir()
    scripts.mkdir()
    # In place of the installed script, which test_install.py runs: the checkout need not be installed.
    (scripts / "cteflow").write_text(f'#!/bin/sh\nPYTHONPATH={shlex.quote(str(ROOT))} exec {shlex.join(COMMAND)} "$@"')
    (scripts / "cteflow").chmod(0o755)
    monkeypatch.setattr(sysconfig, "get_path", lambda name, *rest: scripts if name == "scripts" else real(name, *rest))

    def run(crontab, password=""):
        (home / ".pgpass").write_text(f"127.0.0.1:*:*:*:{password}\n")
        (home / ".pgpass").chmod(0o600)
        command = crontab.splitlines()[1].split(" ", 5)[5].replace("\\%", "%")
        subprocess.run(["/bin/sh", "-c", command], cwd=home, env={"HOME": home, "PATH": "/usr/bin:/bin"}, check=True)

    return run


def test_a_job_is_made_shown_replaced_and_removed(cteflow, url):
    def schedule(*words):
        return cteflow("schedule", *words, "--db", url)

    before = Path(saved()).read_text()
    job = schedule("flow.yaml", "--cron", RARELY, "--timezone", "Europe/Berlin", "--json").json["schedule"]
    assert job["next_runs"][0].endswith("-02-29T02:30:00+01:00")
    assert Path("flow.yaml").read_text() == before
    assert schedule("flow.yaml", "--status", "--json").json["schedule"]["outdated"] is False
    assert "has changed" in schedule(saved("SELECT {top} AS n"), "--status").out

    assert schedule("flow.yaml", "--var", "top=8").code == 0
    (job,) = schedule("--list", "--json").json["schedules"]
    assert (job["flow"], job["cron"], job["timezone"]) == ("nightly", RARELY, "Europe/Berlin")
    execute(url, f"SELECT {job['function']}")
    assert execute(url, "SELECT n FROM processed_custom_data.t") == [(8,)]

    assert "At 04:00" in schedule(saved(schedule={"cron": "0 4 29 2 *"})).out
    assert "nightly: waiting" in schedule("--status", "--name", "nightly").out
    assert [schedule("flow.yaml", "--remove", "--json").json["removed"] for _ in range(2)] == [True, False]
    assert schedule("flow.yaml", "--status").out == "nightly is not scheduled.\n"


def test_the_advice_on_another_flows_job_can_be_followed(cteflow, url, monkeypatch):
    monkeypatch.setenv("CTEFLOW_DB", url)
    cteflow("schedule", saved(), "--cron", RARELY)
    refused = cteflow("schedule", saved(table="other"))
    assert (refused.code, refused.err.endswith("replace the job with --replace.\n")) == (4, True)
    assert cteflow("schedule", "flow.yaml", "--replace").code == 0
    advice = cteflow("schedule", saved(), "--remove").err.rpartition("cteflow ")[2].rstrip(".\n")
    assert "Removed" in cteflow(*shlex.split(advice)).out
    assert cteflow("schedule", "--list", "--json").json["schedules"] == []


@pytest.mark.parametrize("bare", [False, True], ids=["url", "url that names nothing"])
def test_the_crontab_line_of_a_role_without_rights_writes_the_table(server, url, as_cron, bare):
    role, database = f"role_{uuid.uuid4().hex[:8]}", url.rpartition("/")[2]
    execute(url, f"CREATE ROLE {role} LOGIN PASSWORD 'hunter2'; GRANT CREATE ON DATABASE {database} TO {role}")
    login = {"host": "127.0.0.1", "port": server.port, "user": role, "password": "hunter2", "dbname": database}
    engine = sqlalchemy.create_engine("postgresql+psycopg://", connect_args=login, poolclass=sqlalchemy.NullPool)
    with cf.connect(engine if bare else server.url(database, f"{role}:hunter2")) as db:
        flow = cf.load(saved(file="it's 100%.yaml"), db)
        flow.variables["top"] = 2
        with pytest.raises(cf.FlowError, match="crontab -e") as caught:
            flow.schedule(RARELY)
    assert f"PGHOST=127.0.0.1 PGPORT={server.port} PGUSER={role} PGDATABASE={database} " in caught.value.crontab
    as_cron(caught.value.crontab, "hunter2")
    assert execute(url, "SELECT n FROM processed_custom_data.t ORDER BY 1") == [(1,), (2,)]


def test_the_crontab_line_keeps_the_commands_options(cteflow, as_cron, own_step):
    Path("flow.yaml").write_text(
        "cte_nodes: [{id: a, type: seven}, {id: b, type: output, sources: a, params: {table_name: t}}]"
    )
    duckdb.connect("data.duckdb").close()
    options = ["--db", "data.duckdb", "--steps", own_step, "--output-schema", "my reports", "--timeout", "0"]
    ran = cteflow("schedule", "flow.yaml", "--cron", RARELY, "--json", *options)
    assert (ran.code, ran.json["crontab"].splitlines()[1] in ran.err) == (4, True)
    as_cron(ran.json["crontab"])
    with duckdb.connect("data.duckdb") as connection:
        assert connection.execute('SELECT n FROM "my reports".t').fetchall() == [(7,)]
