"""What the arguments name: the database, the flow, and the file to write."""

import contextlib
import json
import os
import re
import runpy
import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from cteflow_nb.cli.console import DB_VARIABLE, Console
from cteflow_nb.cli.exits import Exit, Failure, failing_as, misuse
from cteflow_nb.compiler.catalog import Schemas
from cteflow_nb.engines import Database, connect, demo
from cteflow_nb.engines.base import Unavailable
from cteflow_nb.errors import FlowError, listing, nearest
from cteflow_nb.flow import Flow, load
from cteflow_nb.formats import files, yaml_text

DEMO, MEMORY, LIBPQ = "demo", ":memory:", "postgresql://"
# Those that say where to connect. Others, such as PGTZ or PGPASSWORD, would leave that to a default socket.
_LIBPQ_VARIABLES = ("PGHOST", "PGHOSTADDR", "PGPORT", "PGDATABASE", "PGUSER", "PGSERVICE")
_WAYS = f"Give --db a postgresql:// URL, a .duckdb file or demo; or set {DB_VARIABLE}, or PGHOST and PGDATABASE."


def target(given: Namespace) -> str | None:
    """What to connect to, if anything says."""
    if given.db is not None and not given.db.strip():  # as from a variable that is not set
        raise misuse(f"--db is empty. {_WAYS}")
    named = None if given.offline else given.db or os.environ.get(DB_VARIABLE)
    if not (named or given.offline) and any(map(os.environ.get, _LIBPQ_VARIABLES)):
        return LIBPQ
    writes = given.command == "run" or getattr(given, "action", "validate") != "validate"
    return named.strip() if named else MEMORY if given.tables and not writes else None


def is_file(place: str) -> bool:
    return "://" not in place and Path(place).suffix.lower() in (".duckdb", ".ddb", ".db")


def settings(given: Namespace) -> dict[str, Any]:
    """The keywords of `connect` that differ from its defaults."""
    names = ("telematics_schema", "business_schema", "output_schema", "scratch_schema", "timeout")
    return {name: value or None for name in names if (value := getattr(given, name)) not in (None, "")}


@contextlib.contextmanager
def database(given: Namespace, console: Console, *, needed: bool, creates: bool = False) -> Iterator[Database | None]:
    """The connection, with the files of --table. A missing DuckDB file is a mistake, unless the command `creates`."""
    place, options = target(given), settings(given)
    if place is None and needed:
        raise misuse(f"{given.command} needs a database. {_WAYS}")
    if place is None:
        if names := [f"--{name.replace('_', '-')}" for name in options if name != "timeout"]:
            raise misuse(f"{listing(names)} needs a database. {_WAYS}")
        yield None
        return
    if is_file(place) and not creates and not Path(place).expanduser().exists():
        raise Failure(Exit.UNREACHABLE, FlowError(_missing(place)))
    if not (is_file(place) or "://" in place or place in (DEMO, MEMORY)):
        raise misuse(f"that names no database. {_WAYS}")  # it is not repeated: it may hold a password
    with console.doing("Connecting"), failing_as(Exit.USAGE), failing_as(Exit.UNREACHABLE, Unavailable):
        db = _demo(**options) if place == DEMO else connect(place, **options)
    with db, failing_as(Exit.UNREACHABLE, Unavailable):
        for name, path, csv_options in tables(given):
            with console.doing(f"Reading {path}"), _as_file(path) as file:
                try:
                    notes = db._register(name, file, csv_options)
                except Unavailable:
                    raise
                except FlowError as error:
                    hint = " Give each option as --table-option KEY=VALUE." if re.search(r"\w=", str(error)) else ""
                    raise misuse(f"{error}{hint}") from None
            for note in notes:
                console.warn(note)
        yield db


def _demo(timeout: float | None = 300, **schemas: str) -> Database:
    db = demo()
    db.timeout, db._schemas = timeout, Schemas(**{key.removesuffix("_schema"): name for key, name in schemas.items()})
    return db


def tables(given: Namespace) -> Iterator[tuple[str, str, dict[str, object]]]:
    """The name, path and options of each --table. An option that is a list or a mapping is given as JSON."""
    for name, path, options in given.tables or ():
        if path == "-" and not name:
            raise misuse("a table from standard input needs a name: --table NAME=-.")
        try:
            read = {key: json.loads(text) if text[:1] in ("[", "{") else text for key, text in options.items()}
        except json.JSONDecodeError as error:
            raise misuse(
                f'{error.doc} is not JSON. Write a list as ["a", "b"], and types as {{"a": "DATE"}}.'
            ) from None
        yield name or Path(path).name.partition(".")[0], path, read


@contextlib.contextmanager
def _as_file(path: str) -> Iterator[Path]:
    """A file that can be read twice, which a pipe cannot."""
    if _is_regular(path):
        yield Path(path)
        return
    with _opened(path) as stream, tempfile.TemporaryDirectory() as folder:
        with (copy := Path(folder, "input")).open("wb") as file:
            shutil.copyfileobj(stream, file)
        yield copy


def _is_regular(path: str) -> bool:
    return path != "-" and os.path.isfile(os.path.expanduser(path))  # noqa: PTH111, PTH113  # these raise nothing


def _missing(path: str) -> str:
    folder = Path(path).expanduser().parent
    beside = [other.name for other in folder.iterdir()] if os.access(folder, os.R_OK) and folder.is_dir() else []
    return f"there is no file {path}.{nearest(Path(path).name, beside)}"


def _opened(path: str) -> contextlib.AbstractContextManager[BinaryIO]:
    try:
        return contextlib.nullcontext(sys.stdin.buffer) if path == "-" else Path(path).expanduser().open("rb")
    except FileNotFoundError:
        raise misuse(_missing(path)) from None
    except OSError as error:
        raise misuse(f"{path} could not be read: {error.strerror}.") from None


def text(path: str) -> str:
    with _opened(path) as stream:
        content = stream.read(yaml_text.MAX_BYTES + 1)
    if len(content) > yaml_text.MAX_BYTES:
        raise FlowError(f"the input can be {yaml_text.MAX_BYTES // 1_000_000} MB at most.")
    return files.decoded(content)


def own_steps(given: Namespace) -> None:
    for path in given.steps or ():
        with _as_file(path) as file, contextlib.redirect_stdout(sys.stderr):
            try:
                runpy.run_path(str(file.expanduser()))
            except Exception as error:
                raise misuse(f"{path} failed with {type(error).__name__}: {error}") from None


def read(path: str) -> Flow:
    return load(path) if _is_regular(path) else Flow.from_yaml(text(path))


def set_variables(given: Namespace, flows: Iterable[Flow]) -> None:
    """Each --var goes to those of the flows that declare it, and there must be one."""
    every = list(flows)
    known = list(dict.fromkeys(name for one in every for name in one.variables))
    for name, value in given.variables or ():
        if name not in known:
            there = f"There are: {listing(known)}." if known else "The flow declares none."
            raise misuse(f'there is no variable "{name}".{nearest(name, known)} {there}')
        with failing_as(Exit.USAGE):
            for one in every:
                if name in one.variables:
                    one.variables[name] = value


def flow(given: Namespace) -> Flow:
    """The flow of FILE, with its variables set, and no connection yet."""
    own_steps(given)
    found = read(given.file)
    set_variables(given, [found])
    if getattr(given, "node", None) is not None:
        with failing_as(Exit.USAGE):
            found[given.node]
    return found


def output(given: Namespace) -> Path | None:
    """The file of -o, or None for standard output."""
    if given.output in (None, "-", "/dev/stdout"):
        return None
    path = Path(given.output).expanduser()
    sources = [getattr(given, "file", None), *(table[1] for table in given.tables or ()), *(given.steps or ())]
    for source in filter(None, [*sources, target(given) if hasattr(given, "db") else None]):
        if _is_regular(source) and path.exists() and path.samefile(Path(source).expanduser()):
            raise misuse(f"-o would overwrite {source}, which this command reads. Name another file.")
    return path


@contextlib.contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """A file is replaced only when all is written. A pipe or a device must stay what it is."""
    is_stream = path.exists() and not path.is_file()
    with failing_as(Exit.FAILED), path.open("wb") if is_stream else files.replacing(path.resolve()) as file:
        yield file
