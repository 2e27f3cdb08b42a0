"""A scratch PostgreSQL server on loopback, for root and for ordinary users."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

PASSWORD = "scratch-secret"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def programs():
    """The folder of PostgreSQL's programs, which Debian keeps off the PATH."""
    packaged = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    found = packaged[-1] if packaged else shutil.which("initdb")
    assert found, "PostgreSQL is not installed: run `make test`, which installs it or names the packages"
    return Path(found).resolve().parent


class Server:
    """Its time zone is an odd one on purpose: no result may depend on it.

    It loads pg_cron, whose jobs run in background workers: as clients they would have no password to log in with.
    `settings` are more lines for postgresql.conf, and `hba` lines that come first in pg_hba.conf.
    """

    def __init__(self, settings="", hba=""):
        self.folder = Path(tempfile.mkdtemp(prefix="cteflow-pg-"))
        self.port = free_port()
        self.owner = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        (self.folder / "password").write_text(PASSWORD)
        if self.owner:
            for path in (self.folder, self.folder / "password"):
                shutil.chown(path, self.owner)
        self._run("initdb", "-U", "postgres", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-sync",
                  "--lc-collate=C", "--lc-ctype=C.UTF-8", "--lc-messages=C")  # fmt: skip
        with (self.folder / "data" / "postgresql.conf").open("a") as file:
            file.write(
                f"listen_addresses = '127.0.0.1'\nport = {self.port}\nunix_socket_directories = ''\n"
                "fsync = off\ntimezone = 'Asia/Kathmandu'\nmax_connections = 200\n"
                "shared_preload_libraries = 'pg_cron'\ncron.use_background_workers = on\nmax_worker_processes = 24\n"
                f"{settings}\n"
            )
        rules = self.folder / "data" / "pg_hba.conf"
        rules.write_text(f"{hba}\n{rules.read_text()}")
        self.control("start")

    def _run(self, program, *arguments):
        command = [programs() / program, "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self.owner, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def control(self, action):
        self._run("pg_ctl", "-w", "-l", "log", "-m", "fast", action)

    def url(self, database="postgres", login=f"postgres:{PASSWORD}"):
        return f"postgresql://{login}@127.0.0.1:{self.port}/{database}"

    @contextlib.contextmanager
    def database(self):
        """The URL of a new, empty database."""
        name = f"test_{uuid.uuid4().hex[:8]}"
        execute(self.url(), f"CREATE DATABASE {name}")
        try:
            yield self.url(name)
        finally:
            execute(self.url(), f"DROP DATABASE {name} WITH (FORCE)")

    def close(self):
        self.control("stop")
        shutil.rmtree(self.folder)


def execute(url, sql):
    """Run SQL in UTC with none of the product in between, and return its rows if it has any."""
    with psycopg.connect(url, autocommit=True, options="-c timezone=UTC") as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else None


def load_fleet(url, devices=8, hours=24):
    script = Path(__file__).parents[1] / "data" / "fleet.sql"
    settings = ["-v", f"devices={devices}", "-v", f"hours={hours}"]
    environment = os.environ | {"PGTZ": "UTC"}
    subprocess.run([programs() / "psql", "-Xq", *settings, "-f", script, url], check=True, env=environment)
