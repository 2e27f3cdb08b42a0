"""All that a command says: data on standard output, messages and progress on standard error."""

import contextlib
import itertools
import json
import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import TextIO

from cteflow_nb.cli.exits import Failure
from cteflow_nb.errors import Problem

DB_VARIABLE = "CTEFLOW_DB"
# What a terminal would obey, and the marks that reorder a line.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PASSWORD = re.compile(r"(://[^:/]*:).*(?=@)|(password=|token=).*", re.DOTALL)
# The library's advice is for Python.
_FOR_A_SHELL = {
    r"cf\.connect\(…, timeout=seconds\)": "--timeout SECONDS",
    r'Add one: node\.output\("table_name"\)\.': "Add a node of type output; or, to see the rows, use cteflow preview.",
    r'flow\.write\("(.*?)"\)': r"cteflow run --node \1",
    r"flow\.write\(\)": "cteflow run",
    r"flow\.run\(\)(, or `cteflow run`)?": "cteflow run",
    r"cf\.connect\(…, scratch_schema=\)\. Previews and to_pandas\(\)": "--scratch-schema. Previews",
    r"sync the dependencies: flow\.sync_dependencies\(apply=True\)": "sync the dependencies in cteflow design",
    r"Declare it: flow\.variable\(.*?, …\)": "Declare it under variables, in x-cteflow",
    r"flow\.db = cf\.connect\(…\)( or cf\.demo\(\))?": "--db",
    r"has no limit: cf\.connect\(\)": "has no limit: --db :memory:",
    r"flow\.table\(…\)": "a node of type table",
    r"flow\.schedule\(replace=True\)": "--replace",
    r"cf\.Flow\((.*), db=db\)\.unschedule\(\)": r"cteflow schedule --remove --name \1",
    r'cf\.Flow\(dialect="duckdb"\)': "dialect: duckdb, under x-cteflow",
    r'save the flow with flow\.to_yaml\("flow\.yaml"\)': "save the flow as flow.yaml",
    r"If it is a frame or a file, register it first": "If it is a file, give it with --table",
    r"with schema=": "with --schema",
    r"exclude=\{'(.*?)': \[(.*?)\]\}": r"--exclude \1=\2",
    r"set phone_region": "set --phone-region",
    r'a frame, with db\.register\("(.*?)", …\), or a flow': r"a file, with --table \1=FILE, or a flow, with --flow",
    r"Open it with cf\.load\(path\)": "Check it with cteflow validate",
    r"Read it with pd\.\w+, and register the frame": "Save it as one of those",
}


class Digits(str):
    """A JSON number that keeps every digit."""


def as_json(value: object) -> str:
    """In ASCII, so that no locale or terminal can change it."""
    if isinstance(value, Digits):
        return value
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{as_json(str(key))}: {as_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_json, value)) + "]"
    return json.dumps(value.isoformat() if isinstance(value, datetime) else value, allow_nan=False)


def visible(text: str, keep: str = "\n\t") -> str:
    return _CONTROLS.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


class Console:
    def __init__(self, words: Sequence[str]) -> None:
        self.json, self.quiet = "--json" in words, False
        self.warnings: list[Problem] = []
        self.progress = ""
        self._secrets = [word for word in (*words, os.environ.get(DB_VARIABLE, "")) if _PASSWORD.search(word)]
        self._lock = threading.RLock()
        self._drawn = False

    def worded(self, message: str) -> str:
        """A message with no password, and with advice that fits a shell."""
        for word in self._secrets:
            for found in _PASSWORD.finditer(word):
                for spelled in (found[0], repr(found[0])[1:-1]):
                    message = message.replace(spelled, f"{found[1] or found[2]}***")
        for python, shell in _FOR_A_SHELL.items():
            message = re.sub(python, shell, message)
        return message

    def problem(self, problem: Problem) -> dict[str, object]:
        keys = ("severity", "node", "field", "item", "part", "where")
        return {key: getattr(problem, key) for key in keys} | {"message": self.worded(problem.message)}

    def data(self, text: str) -> None:
        """Exactly, in UTF-8, unless a terminal is to show it."""
        if sys.stdout.isatty():
            self._show(sys.stdout, text)
        else:
            sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
            sys.stdout.buffer.flush()

    def answer(self, text: str = "", /, **facts: object) -> None:
        """What a command has to show: the facts with --json, and else the text."""
        if self.json:
            self.data(as_json({"ok": True, **facts, "problems": [*map(self.problem, self.warnings)]}) + "\n")
        elif text:
            self._show(sys.stdout, f"{text}\n")

    def note(self, message: str) -> None:
        if not (self.quiet or self.json):
            self._tell(message)

    def warn(self, message: str) -> None:
        if (problem := Problem(None, None, message, "warning")) not in self.warnings:
            self.warnings.append(problem)
            if not self.json:
                self._tell(f"warning: {message}")

    def fail(self, failure: Failure) -> None:
        """Standard error has it with --json too: in a pipe, nobody may read the answer."""
        error = failure.error
        self._tell(f"error: {error}")
        if self.json:
            said: dict[str, object] = {
                "kind": failure.exit.name.lower(),
                "code": failure.exit.value,
                "message": self.worded(str(error)),
            }
            said["details"] = error.details and self.worded(error.details)
            problems = [self.problem(one) for one in (*error.problems, *self.warnings)]
            self.data(as_json({"ok": False, "error": said, **failure.facts, "problems": problems}) + "\n")

    def _tell(self, message: str) -> None:
        self._show(sys.stderr, f"{self.worded(message)}\n")

    def _show(self, stream: TextIO, text: str) -> None:
        with self._lock:
            self._erase()
            stream.write(visible(text).encode(stream.encoding, "backslashreplace").decode(stream.encoding))
            stream.flush()

    @contextlib.contextmanager
    def doing(self, words: str) -> Iterator[None]:
        """On a terminal, a line with the words, the seconds and `progress`, which is erased at the end."""
        done, started = threading.Event(), time.monotonic()

        def draw() -> None:
            for mark in itertools.cycle("|/-\\"):
                line = visible(f"{mark} {words} {time.monotonic() - started:.0f} s{self.progress}", "")
                with self._lock, contextlib.suppress(OSError):
                    sys.stderr.write(f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K")
                    sys.stderr.flush()
                    self._drawn = True
                if done.wait(0.15):
                    return

        if self.quiet or not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
            yield
            return
        drawer = threading.Thread(target=draw, name="cteflow-progress", daemon=True)
        drawer.start()
        try:
            yield
        finally:
            done.set()
            drawer.join()
            self._erase()

    def _erase(self) -> None:
        if self._drawn:
            self._drawn = False
            sys.stderr.write("\r\x1b[K")
            sys.stderr.flush()
