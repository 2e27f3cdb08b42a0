"""What only a real process shows: signals, pipes and terminals."""

import contextlib
import os
import pty
import signal
import subprocess
import sys

import pytest

from tests.support.designer import eventually
from tests.support.postgres import execute
from tests.support.shell import COMMAND, saved

SLEEPERS = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.mark.parametrize(("command", "stop", "code"), [("preview", signal.SIGINT, 130), ("run", signal.SIGTERM, 143)])
def test_a_signal_cancels_the_query_on_the_server(cteflow, url, command, stop, code):
    cteflow("run", saved(), "--db", url)
    words = [*COMMAND, command, saved("SELECT 9 AS n FROM pg_sleep(200)"), "--db", url]
    with subprocess.Popen(words, **PIPES) as process:
        eventually(lambda: execute(url, SLEEPERS), [(1,)], seconds=60)
        process.send_signal(stop)
        out, err = process.communicate(timeout=60)
    assert (process.returncode, out, err.count("\n")) == (code, "", 1)
    assert err.startswith("error: interrupted")
    assert execute(url, SLEEPERS) == [(0,)]
    assert execute(url, "SELECT sum(n) FROM processed_custom_data.t") == [(6,)]


def test_a_reader_that_leaves_ends_the_command_in_silence(postgres_url):
    words = [*COMMAND, "preview", saved(), "--var", "top=200000", "--all", "--csv", "--db", postgres_url]
    with subprocess.Popen(words, **PIPES) as process:
        assert process.stdout.readline() == "n\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60)) == ("", 141)


def test_closed_streams_change_no_exit_code():
    assert subprocess.run(["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *COMMAND, "validate", saved()]).returncode == 0


def test_a_terminal_gets_progress_and_no_escape_from_the_rows(cteflow, postgres_url):
    words = ["preview", saved("SELECT chr(27) || '[31m' AS e"), "--csv", "--db", postgres_url]
    piped = cteflow(*words)
    assert (piped.out.split(), piped.err) == (["e", "\x1b[31m"], "")
    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen([*COMMAND, *words], stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        with contextlib.suppress(OSError):  # the end of a terminal
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert b"Connecting 0 s" in shown
    assert rb"\x1b[31m" in shown
    assert b"\x1b" not in shown.replace(b"\x1b[K", b"")


def test_help_loads_no_heavy_library():
    script = "import sys; from cteflow_nb.cli import main; main(['--help']); print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run([sys.executable, "-c", script], check=True, **PIPES).stderr.split()
    assert {"argparse", "pandas", "sqlglot", "duckdb"} & set(loaded) == {"argparse"}


def test_a_type_that_is_defined_before_flows_are_loaded_cannot_take_a_methods_name():
    script = "from cteflow_nb.steps import Step, step; step('preview')(type('T', (Step,), {'select': print}))"
    assert "has a meaning for flows" in subprocess.run([sys.executable, "-c", script], **PIPES).stderr
