"""binder/ gives a command a seeded PostgreSQL, as an unprivileged user too, and leaves nothing behind."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

import cteflow_nb as cf
from tests.support.rows import refusal, rows

ROOT = Path(__file__).parents[2]


def test_start_serves_the_fleet_while_its_command_runs():
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(suffix=" with a space") as folder:
        for part in ("binder", "tests/data"):
            shutil.copytree(ROOT / part, Path(folder, part))
        if user:
            shutil.chown(folder, user)
        environment = {"PATH": os.defpath + os.pathsep + os.environ["PATH"], "TMPDIR": folder, "PGSERVICE": "theirs"}
        command = [f"{folder}/binder/start", "sh", "-c", 'echo "$CTEFLOW_DEMO_URL $PGSERVICE"; read -r _; exit 7']
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=folder, env=environment, user=user, **pipes) as started:
            url, service = started.stdout.readline().split()
            with cf.connect(url) as db:
                points = cf.Flow(db=db).custom("SELECT count(*) FROM raw_telematics_data.tracking_data_core")
                assert rows(points) == [(8 * 24 * 60,)]
                assert rows(cf.Flow(db=db).business("objects"))[0][2] == "Caminhão 1"
        assert (started.returncode, service) == (7, "theirs")
        for _ in range(300):
            if not list(Path(folder).glob("cteflow-demo.*")):
                break
            time.sleep(0.1)
        else:
            pytest.fail("the server's files were left")
        assert "could not connect" in str(refusal(cf.connect, url))


def test_post_build_reads_the_fleet():
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([ROOT / "binder/postBuild"], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, f"The fleet has {8 * 24 * 60:,} points.\n", "")
