"""The flow that a sub-flow step calls, and the tables that steps read and write, through such calls too."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cteflow_nb.compiler import variables
from cteflow_nb.errors import FlowError, Problem
from cteflow_nb.formats import files
from cteflow_nb.graph import order
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.steps.subflow import Subflow


class Home(NamedTuple):
    """Where a flow's relative paths start, and the files of the flows that are being run, outermost first."""

    folder: Path
    callers: tuple[Path, ...] = ()


class Recursion(FlowError):
    pass


def path_of(filled: Node, home: Home) -> Path:
    assert isinstance(filled.step, Subflow)
    text = str(filled.step.path).strip()
    return files.resolved(text if text.startswith("~") else home.folder / text)


def called(filled: Node, home: Home) -> tuple[Document, Home]:
    """The flow as it is saved now, with the step's values in its variables and its own defaults in the others."""
    step = filled.step
    assert isinstance(step, Subflow)

    def refusal(field: str | None, message: str, kind: type[FlowError] = FlowError) -> FlowError:
        return kind(problems=[Problem(filled.id, field, message, where=str(filled))])

    for fault in step.faults:
        if fault.severity == "error":
            raise refusal(fault.place.field, f"{fault.place.words}: {fault.message}")
    path = path_of(filled, home)
    if path in home.callers:
        circle = " calls ".join(caller.name for caller in (*home.callers[home.callers.index(path) :], path))
        raise refusal("path", f"a flow cannot call itself, and {circle}. Use a loop.", Recursion)
    try:
        reading = files.FlowFile(path).read()
    except FlowError as error:
        raise refusal("path", str(error)) from None
    if reading is None:
        raise refusal("path", f"{path.name} is empty, so it is not a flow.")
    declared = dict(reading.document.variables)
    for row in step.variables:
        try:
            if (name := row["name"].strip()) not in declared:
                raise FlowError(variables.unknown(name, declared))
            declared[name] = declared[name].holding(str(row["value"]))
        except FlowError as error:
            raise refusal("variables", f"in {path.name}, {error}") from None
    return replace(reading.document, variables=declared), Home(path.parent, (*home.callers, path))


def enabled(document: Document) -> Iterator[Node]:
    """With the variables' present values."""
    off = {*document.disabled, *order.idle(document)}
    return (variables.filled(node, document)[0] for node in document.nodes.values() if node.id not in off)


def within(filled: Node, home: Home) -> Iterator[Node]:
    """A step, or all those of the flows that it calls. A file that cannot be read yet has none: the run will tell."""
    if not isinstance(filled.step, Subflow):
        yield filled
        return
    try:
        document, inner = called(filled, home)
    except Recursion:
        raise
    except FlowError:
        return
    for node in enabled(document):
        yield from within(node, inner)
