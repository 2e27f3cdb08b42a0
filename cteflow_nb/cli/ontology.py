"""`ontology`, with an action for each step of its life cycle."""

from argparse import Namespace
from pathlib import Path

from cteflow_nb.cli import inputs
from cteflow_nb.cli.arguments import ONTOLOGY_SETTINGS
from cteflow_nb.cli.console import Console
from cteflow_nb.cli.exits import Exit, Failure, failing_as, misuse
from cteflow_nb.errors import FlowError
from cteflow_nb.ontology import Graph, Ontology
from cteflow_nb.views.entities import counted


def ontology(given: Namespace, console: Console) -> None:
    if given.action == "apply" and (given.file is None) == (given.number is None):
        raise misuse("apply takes a FILE or --version N, and not both.")
    if given.file is None and any(getattr(given, name) is not None for name in ONTOLOGY_SETTINGS):
        raise misuse("a saved version has its own flows and settings. To change them, apply a FILE.")
    inputs.own_steps(given)
    found = _read(given)
    with inputs.database(given, console, needed=given.action != "validate", creates=bool(given.tables)) as found.db:
        if given.file is not None:
            _check(given, console, found)
        if given.action == "save":
            with console.doing("Saving"), failing_as(Exit.FAILED):
                number = found.save(given.note)
            console.note(f"Saved as version {number}. To make it active: cteflow ontology apply --version {number}")
            console.answer(version=number)
        elif given.action == "versions":
            _versions(console, found)
        elif given.action != "validate":
            with console.doing("Resolving"), failing_as(Exit.FAILED):
                graph = _resolved(given, found)
            console.note(repr(graph))
            console.answer(
                version=graph.version, entities=graph.labels, edges=graph.edge_types, unresolved=graph.unresolved_counts
            )


def _read(given: Namespace) -> Ontology:
    """With no file, an empty one: the action is on what is stored."""
    text = "nodes: []" if given.file is None else inputs.text(given.file)
    Ontology.from_yaml(text)  # a fault of the file is no misuse
    flows = {name or Path(path).stem: inputs.read(path) for name, path, _ in given.flow or ()}
    with failing_as(Exit.USAGE):
        settings = {"phone_region": given.phone_region, "shared_limit": given.shared_limit}
        found = Ontology.from_yaml(text, schema=given.schema, flows=flows, **settings)
        for name, value in given.exclude or ():
            found.exclude(name, value)
    return found


def _check(given: Namespace, console: Console, found: Ontology) -> None:
    with console.doing("Checking"):
        problems = found.validate()
        if found.db and problems:
            found.db.tables()  # a connection that was lost is no fault of the file
    errors = [problem for problem in problems if problem.severity == "error"]
    if given.action != "validate":
        if errors:
            raise FlowError(problems=errors)
        return
    listed = [console.problem(problem) | {"line": problem.line} for problem in problems]
    lines = [f"{one.severity}: {one}".replace("\n", "\n    ") for one in problems] or ["ok"] * (not given.quiet)
    failed = bool(problems if given.strict else errors)
    if not (failed and console.json):
        console.answer("\n".join(console.worded(f"{given.file}: {line}") for line in lines), found=listed)
    if found.db is None:
        console.note("Checked with no database, so tables and their columns were not looked up. --db does that.")
    if failed:
        counts = f"{counted(len(errors), 'error')} and {counted(len(problems) - len(errors), 'warning')}"
        raise Failure(Exit.INVALID, FlowError(f"{given.file} has {counts}."), found=listed)


def _resolved(given: Namespace, found: Ontology) -> Graph:
    if given.action == "apply":
        return found.apply(given.number, reset=given.reset)
    return found.refresh() if given.action == "refresh" else found.rollback(given.number)


def _versions(console: Console, found: Ontology) -> None:
    with failing_as(Exit.FAILED):
        versions = found._versions()
    lines = [
        f"{one['version']:>3}  {one['state']:<10}  saved {one['saved_at'][:16].replace('T', ' ')} UTC  {one['note']}"
        for one in versions
    ]
    console.answer("\n".join(line.rstrip() for line in lines), versions=versions)
    if not versions:
        console.note(f"No ontology is saved in the schema {found.schema}.")
