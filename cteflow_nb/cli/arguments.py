"""The commands and their options."""

import argparse
import re
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, NoReturn

from cteflow_nb.cli.exits import misuse
from cteflow_nb.errors import nearest

_EPILOG = """\
examples:
  cteflow validate flows/*.yaml --strict
  cteflow preview speeding.yaml --db demo --limit 5
  PGHOST=db PGDATABASE=fleet cteflow run speeding.yaml --var limit=90

exit codes:
  0 done   1 invalid flow   2 wrong usage   3 database out of reach
  4 failed query, write or schedule   130, 143 interrupted"""
_SCHEDULING = """\
examples:
  cteflow schedule speeding.yaml --cron "30 2 * * *" --timezone Europe/Berlin
  cteflow schedule speeding.yaml --status
  cteflow schedule --remove --name speeding
  cteflow schedule --list"""
_ONTOLOGY = """\
examples:
  cteflow ontology validate people.yaml --strict
  cteflow ontology apply people.yaml --flow crm=tidy_crm.yaml
  cteflow ontology refresh
  cteflow ontology rollback"""
ONTOLOGY_SETTINGS = ("flow", "exclude", "phone_region", "shared_limit")
_DIALECTS = ("postgres", "duckdb")
FORMATS = ("table", "csv", "json", "parquet")


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation in a script would break when a later release adds an option that starts alike.
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options)

    def error(self, message: str) -> NoReturn:
        raise misuse(f"{message}. See {self.prog} --help.")


class _TableOption(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, given: argparse.Namespace, pair: Any, _: Any = None) -> None:
        if not given.tables:
            parser.error("--table-option goes after the --table that it is for")
        given.tables[-1][2][pair[0]] = pair[1]


def _filled(text: str) -> str:
    if not text:  # as from a variable that is not set
        raise argparse.ArgumentTypeError("this is empty")
    return text


def _path(text: str) -> str:
    if "://" in text or "password=" in text:
        raise argparse.ArgumentTypeError("this must be the path of a file. A database's URL goes after --db")
    return _filled(text)


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise argparse.ArgumentTypeError(f'"{text}" is not of the form NAME=VALUE')
    return name.strip(), value


def _table(text: str) -> tuple[str, str, dict[str, str]]:
    name, equals, path = _path(text).partition("=")
    return (name, _path(path), {}) if equals else ("", text, {})


def _whole(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}", text):
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number from 0 up')
    return int(text)


def _port(text: str) -> int:
    if not 0 < _whole(text) < 2**16:
        raise argparse.ArgumentTypeError("a port is from 1 to 65535")
    return int(text)


def _seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", text):
        raise argparse.ArgumentTypeError(f'"{text}" is not a number of seconds from 0 to 999999')
    return float(text)


def _connecting(parser: argparse.ArgumentParser, *, offline: bool = False, tables: bool = True) -> None:
    group = parser.add_argument_group(
        "connection", "With no --db: $CTEFLOW_DB, or else libpq's PGHOST, PGDATABASE and the rest."
    )
    which = group.add_mutually_exclusive_group()
    which.add_argument("-d", "--db", metavar="DB", help="a postgresql:// or sc:// URL, a .duckdb file, or demo")
    if offline:
        which.add_argument("--offline", action="store_true", help="use no database, whatever the environment says")
    group.add_argument(
        "--timeout", type=_seconds, metavar="SECONDS", help="the limit for one query or write (default 300); 0 for none"
    )
    for name, default in (
        ("telematics", "raw_telematics"),
        ("business", "raw_business"),
        ("output", "processed_custom"),
    ):
        group.add_argument(f"--{name}-schema", metavar="NAME", help=f"in place of {default}_data")
    words = "where a run step by step keeps each step's rows, in place of cteflow_scratch"
    group.add_argument("--scratch-schema", metavar="NAME", help=words)
    if tables:
        words = "read a CSV or Parquet file as the table NAME; with no database, in DuckDB"
        group.add_argument("--table", dest="tables", action="append", type=_table, metavar="NAME=FILE", help=words)
        words = "for the CSV file of the --table before it, such as skip=1 or encoding=cp1252"
        group.add_argument("--table-option", action=_TableOption, type=_pair, metavar="KEY=VALUE", help=words)


def _reading(parser: argparse.ArgumentParser, name: str = "file", nargs: Any = None, words: str = "") -> None:
    words = words or "a flow's YAML file, or - for standard input"
    parser.add_argument(name, type=_path, nargs=nargs, metavar="FILE", help=words)
    words = "a value for one of the flow's variables"
    parser.add_argument("--var", dest="variables", action="append", type=_pair, metavar="NAME=VALUE", help=words)
    _steps(parser)


def _steps(parser: argparse.ArgumentParser) -> None:
    words = "run a Python file that defines node types of your own"
    parser.add_argument("--steps", action="append", type=_path, metavar="FILE.py", help=words)


def _output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=_path, metavar="FILE", help="write there, not to standard output")


def _command(commands: Any, name: str, words: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=words, description=f"{words[0].upper()}{words[1:]}."
    )
    if name != "design":
        words = "answer with one JSON object, on failure too"
        parser.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help=words)
    parser.add_argument("-q", "--quiet", action="store_true", help="no progress, and no report of success")
    return parser


def _ontology(actions: Any) -> None:
    for name, words in {
        "validate": "list every problem of an ontology's file, and save nothing",
        "save": "store a file as a version, without making it active",
        "apply": "resolve a file or a saved version, and make it the active graph",
        "rollback": "apply the version that was active before",
        "refresh": "read every source again, for the active version",
        "versions": "list the saved versions",
    }.items():
        parser = _command(actions, name, words)
        parser.set_defaults(file=None, number=None, **dict.fromkeys(ONTOLOGY_SETTINGS))
        if name in ("validate", "save", "apply"):
            words = "an ontology's YAML file, or - for standard input"
            parser.add_argument("file", type=_path, nargs="?" if name == "apply" else None, metavar="FILE", help=words)
            words = "read the result of a flow's file as clean/NAME"
            parser.add_argument("--flow", action="append", type=_table, metavar="NAME=FILE", help=words)
            words = "a value of an identifier that is to match nothing"
            parser.add_argument("--exclude", action="append", type=_pair, metavar="NAME=VALUE", help=words)
            parser.add_argument("--phone-region", metavar="CODE", help="of numbers with no country code (default BR)")
            words = "report a value that more than N records share (default 20)"
            parser.add_argument("--shared-limit", type=_whole, metavar="N", help=words)
        if name in ("apply", "rollback"):
            parser.add_argument("--version", dest="number", type=_whole, metavar="N", help="this saved version")
        if name == "validate":
            parser.add_argument("--strict", action="store_true", help="fail on warnings too")
        if name == "save":
            parser.add_argument("--note", default="", help="words to keep with the version")
        if name == "apply":
            parser.add_argument("--reset", action="store_true", help="forget the entity ids and merges so far")
        words = "where the versions and the graph are kept (default ontology)"
        parser.add_argument("--schema", type=_filled, default="ontology", metavar="NAME", help=words)
        _steps(parser)
        _connecting(parser, offline=name == "validate")


def _parser() -> tuple[_Parser, dict[str, argparse.ArgumentParser]]:
    top = _Parser(prog="cteflow", description="Check, run and schedule flows of SQL steps.", epilog=_EPILOG)
    top.add_argument("-V", "--version", action="store_true", help="show the version and exit")
    top.add_argument("--json", action="store_true", help=argparse.SUPPRESS)
    top.set_defaults(quiet=False, offline=False, tables=None, variables=None, steps=None, output=None, lab=[])
    commands = top.add_subparsers(dest="command", metavar="COMMAND")

    command = partial(_command, commands)

    parser = command("validate", "list every problem of one or more flows")
    _reading(parser, "files", "+")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    _connecting(parser, offline=True)

    parser = command("compile", "print a flow's query, or export its writes")
    _reading(parser)
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--node", metavar="ID", help="the query of this node, not of the result")
    what.add_argument("--script", action="store_true", help="the script with which psql writes the Outputs")
    what.add_argument("--dbt", type=_path, metavar="DIR", help="write a dbt project to this folder")
    parser.add_argument("--dialect", choices=_DIALECTS, help="of the query; by default the connection's")
    _output(parser)
    _connecting(parser, offline=True)

    parser = command("preview", "show a flow's rows, or save them; it never writes a table")
    _reading(parser)
    parser.add_argument("--node", metavar="ID", help="the rows of this node, not of the result")
    many = parser.add_mutually_exclusive_group()
    many.add_argument("-n", "--limit", type=_whole, metavar="N", help="the first N rows (default 100)")
    many.add_argument("--all", action="store_true", help="every row")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--format", choices=FORMATS, help="by default a table, or what the suffix of -o says")
    form.add_argument("--csv", dest="format", action="store_const", const="csv", help="short for --format csv")
    parser.add_argument("--raw", action="store_true", help="in CSV, put no ' before text that looks like a formula")
    _output(parser)
    _connecting(parser)

    parser = command("run", "write a flow's Outputs to their tables, in one go or step by step")
    _reading(parser)
    parser.add_argument("--node", metavar="ID", help="write this Output alone")
    parser.add_argument("--dry-run", action="store_true", help="do it all, tell the counts, and roll it back")
    words = "A flow with loops, conditions or sub-flows always runs so. Each Output then commits by itself."
    steps = parser.add_argument_group("step by step", words)
    steps.add_argument("--stepwise", action="store_true", help="run any flow so")
    steps.add_argument("--workers", type=_whole, metavar="N", help="how many steps may work at once (default 4)")
    less = steps.add_mutually_exclusive_group()
    less.add_argument("--no-write", action="store_true", help="run the steps, and write no Output's table")
    less.add_argument("--simulate", action="store_true", help="show which steps would run; connects to no database")
    _connecting(parser)

    parser = command("schedule", "have pg_cron run a flow, or look at its job")
    _reading(parser, nargs="?")
    parser.add_argument("--cron", metavar="LINE", help="such as \"30 2 * * *\"; else the file's, or the job's")
    parser.add_argument("--timezone", metavar="ZONE", help="such as Europe/Berlin; else the file's, or the job's")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--replace", action="store_true", help="replace a job of this name that writes other tables")
    what.add_argument("--status", action="store_true", help="show the job, its next runs and its last error")
    what.add_argument("--remove", action="store_true", help="remove the job")
    what.add_argument("--list", action="store_true", help="show every job of the database; takes no FILE")
    parser.add_argument("--name", type=_filled, help="with --status or --remove, a flow's name in place of its FILE")
    parser.epilog = _SCHEDULING
    _connecting(parser, tables=False)

    parser = command("from-sql", "make a flow of one SELECT, with a node for each CTE")
    parser.add_argument("file", type=_path, metavar="FILE", help="a file of SQL, or - for standard input")
    parser.add_argument("--name", help="of the flow; by default that of the file")
    parser.add_argument("--dialect", choices=_DIALECTS, help="in which the query is written (default postgres)")
    _output(parser)
    parser.add_argument("--force", action="store_true", help="overwrite the file of -o")
    _connecting(parser, offline=True)

    parser = command("design", "open the designer on a file, in JupyterLab")
    _reading(parser, words="a flow's YAML file, which is made if it is missing")
    parser.add_argument("--port", type=_port, help="for JupyterLab")
    parser.add_argument("--no-browser", action="store_true", help="print the address, and open no browser")
    parser.epilog = "Words after -- go to JupyterLab."
    _connecting(parser, offline=True)

    words = "check, save and apply an ontology, and refresh its graph"
    parser = commands.add_parser("ontology", help=words, description=f"{words.capitalize()}.", epilog=_ONTOLOGY)
    _ontology(parser.add_subparsers(dest="action", metavar="ACTION", required=True))

    parser = command("schema", "print the JSON Schema of a flow's YAML, for editors")
    _steps(parser)
    _output(parser)
    return top, dict(commands.choices)


def parse(words: list[str]) -> argparse.Namespace | None:
    """None if the words ask for help or the version, which has then been printed."""
    top, commands = _parser()
    if words[:1] == ["help"]:
        words = [*words[1:2], "--help"]
    if words and not words[0].startswith("-") and words[0] not in commands:
        top.error(f'there is no command "{words[0]}".{nearest(words[0], commands)} There are: {", ".join(commands)}')
    cut = words.index("--") if "--" in words and words[0] == "design" else len(words)
    try:
        given, rest = top.parse_known_args(words[:cut])
    except SystemExit:
        return None
    if given.version:
        print(f"cteflow {metadata.version('cteflow-nb')}")
        return None
    parser = commands.get(given.command, top)
    if given.command == "validate":  # argparse takes only the files that stand together
        given.files += [word for word in rest if not word.startswith("-") and "://" not in word]
        rest = [word for word in rest if word not in given.files]
    if given.command == "schedule" and given.file in ("list", "status", "remove") and not Path(given.file).exists():
        parser.error(f"write that as --{given.file}")
    if rest and given.command == "schedule" and given.cron and " " not in given.cron and given.cron[0] != "@":
        parser.error('put quotes around the line, as in --cron "30 2 * * *"')
    if rest and given.command == "schedule" and rest[0].startswith("--table"):
        parser.error("a job in the database cannot read a file. Write its rows to a table first")
    if rest:
        hint = nearest(rest[0].partition("=")[0], parser._option_string_actions) if rest[0].startswith("-") else ""
        raise misuse(f'"{rest[0]}" is not expected here.{hint} See {parser.prog} --help.')
    if given.command is None:
        top.error(f"name a command: {', '.join(commands)}")
    given.lab = list(words[cut + 1 :])
    return given
