import io
import json
import os
import sys
from dataclasses import dataclass

import pytest

from cteflow_nb.cli import main
from cteflow_nb.steps import STEPS
from tests.support.shell import ROOT

OWN_STEP = """
from cteflow_nb.steps import Step, step

@step("seven", inputs=0)
class Seven(Step):
    def select(self, build):
        return "SELECT 7 AS n"
"""


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(word):
            raise AssertionError(f"{word} is not JSON")

        return json.loads(self.out, parse_constant=refuse)


@pytest.fixture(autouse=True)
def _clean_shell(tmp_path, monkeypatch):
    """An empty folder, and no variable that names a database."""
    for name in [name for name in os.environ if name.startswith(("PG", "CTEFLOW_D"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cteflow(capsys, monkeypatch):
    """Runs the command in this process. Whatever it is given, it must show no traceback."""

    def run(*words, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        ran = Ran(main([*map(str, words)]), *capsys.readouterr())
        assert "Traceback" not in ran.out + ran.err, ran.err
        return ran

    return run


@pytest.fixture
def own_step(tmp_path):
    """A file that defines the node type `seven`."""
    (tmp_path / "own.py").write_text(OWN_STEP)
    yield "own.py"
    STEPS.pop("seven", None)


@pytest.fixture
def url(server):
    with server.database() as made:
        yield made
