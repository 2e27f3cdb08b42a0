"""What a run follows, under `x-cteflow`. Rows depend on it, so a piece that cannot be read is an error."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from cteflow_nb.errors import FlowError, nearest
from cteflow_nb.formats.yaml_text import Flat, Record
from cteflow_nb.graph import handling, loop_variables
from cteflow_nb.graph.document import Container, Document
from cteflow_nb.graph.handling import HANDLING, Condition, End, Handling, Ordering
from cteflow_nb.steps.base.fields import as_text

CONTAINER_KEYS = ("execution", "conditions", "loop")
_WEIGHTY = (*CONTAINER_KEYS, "go_to", "orderings")
_NEARLY = 0.8


def node_entry(settings: Handling) -> dict[str, Any]:
    return handling.plain_handling(settings) | _conditions_entry(settings.conditions)


def container_entry(container: Container) -> dict[str, Any]:
    entry = _conditions_entry(container.conditions)
    if container.loop:
        loop = handling.plain_loop(container.loop)
        variables = handling.with_numbers(loop["variables"])
        entry["loop"] = loop | {"variables": {k: Flat(v) if isinstance(v, dict) else v for k, v in variables.items()}}
    return {"execution": container.execution, **entry} if entry or container.execution else {}


def _conditions_entry(conditions: tuple[Condition, ...]) -> dict[str, Any]:
    return {"conditions": [Flat(handling.plain_condition(one)) for one in conditions]} if conditions else {}


def orderings_entry(document: Document) -> list[Flat]:
    def plain(end: End) -> object:
        return end.id if end.kind == "node" else {"container": end.id}

    return [Flat(first=plain(first), then=plain(then)) for first, then in document.orderings]


@contextmanager
def _at(record: object, within: Record, whose: str) -> Iterator[None]:
    try:
        yield
    except FlowError as error:
        raise FlowError(f"line {(record if isinstance(record, Record) else within).line}: {whose}: {error}") from None


def refuse_loss(stored: object, within: Record, fault: str) -> None:
    """Where a faulty part of the file would be left out, and holds something that a run follows."""
    if key := next(_weighty(stored), None):
        line = (stored if isinstance(stored, Record) else within).line
        raise FlowError(f'line {line}: {fault}, so "{key}" there cannot be followed. Mend that, or remove "{key}".')


def _weighty(stored: object) -> Iterator[str]:
    if isinstance(stored, dict):
        yield from (key for key, value in stored.items() if key.strip().lower() in _WEIGHTY and value)
    for item in stored.values() if isinstance(stored, dict) else stored if isinstance(stored, list) else ():
        yield from _weighty(item)


def refuse_slips(record: Record, rest: Mapping[str, Any], known: tuple[str, ...], whose: str) -> None:
    """An unknown key is kept; but not one that was surely meant to change the rows."""
    for key in rest:
        if hint := nearest(key.strip(), {*known} & {*_WEIGHTY}, cutoff=_NEARLY):
            raise FlowError(f'line {record.line}: "{key}" of {whose} is not a known key.{hint}')
        if key.strip().lower() in ("conditions", "loop") and rest[key]:
            owner = "a container" if key.strip().lower() == "loop" else "a step's entry under nodes, or a container"
            raise FlowError(f'line {record.line}: "{key}" has no effect on {whose}. It belongs to {owner}.')


def _conditions(record: Record, whose: str) -> tuple[Condition, ...]:
    found = []
    for one in _listed(record.get("conditions")):
        with _at(one, record, whose):
            found.append(handling.condition_from(one))
    return tuple(found)


def _listed(stored: Any) -> list[Any]:
    return stored if isinstance(stored, list) else [] if stored in (None, "") else [stored]


def node_handling(entry: Record, node_id: str, document: Document) -> Handling:
    conditions = _conditions(entry, node_id)
    with _at(entry, entry, node_id):
        read = handling.handled(Handling(), {key: entry.get(key) for key in HANDLING} | {"conditions": conditions})
        if read.go_to:
            document.node(read.go_to)
    return read


def with_container(document: Document, container: Container, record: Record) -> Document:
    """One that has conditions or a loop is an execution container, unless it says that it is not."""
    whose = f"the container {container.id}"
    conditions, loop = _conditions(record, whose), None
    if record.get("loop") not in (None, ""):
        with _at(record["loop"], record, whose):
            document, loop = loop_variables.declaring(document, record["loop"])
    with _at(record, record, whose):
        stated = record.get("execution")
        execution = bool(conditions or loop) if stated in (None, "") else handling.truth(stated, "execution")
    container = replace(container, execution=execution, conditions=conditions, loop=loop)
    return replace(document, containers={**document.containers, container.id: container})


def orderings(own: Record, document: Document) -> tuple[Ordering, ...]:
    """A cycle is read as it is, as one of rows is: `validate` reports it."""
    found = []
    for record in _listed(own.get("orderings")):
        with _at(record, own, "an ordering edge"):
            ends = {key.strip().lower(): end for key, end in record.items()} if isinstance(record, Record) else {}
            if ends.keys() != {"first", "then"} or len(record) != 2:
                raise FlowError("it must have first and then, and no other key, as in {first: load, then: report}.")
            found.append(Ordering(_end(ends["first"], document), _end(ends["then"], document)))
    return tuple(dict.fromkeys(found))


def _end(stored: Any, document: Document) -> End:
    """An id alone is a step's, or else a container's."""
    is_container = isinstance(stored, dict) and [key.strip().lower() for key in stored] == ["container"]
    named = next(iter(stored.values())) if is_container else stored
    if isinstance(named, dict | list):
        raise FlowError("each end is a step's id, or {container: its id}.")
    key = str(as_text(named))
    if not is_container and (key in document.nodes or key not in document.containers):
        return End("node", document.node(key).id)
    if key not in document.containers:
        raise FlowError(f'there is no container "{key}".{nearest(key, document.containers)}')
    if not document.containers[key].execution:
        raise FlowError(f"the container {key} only groups steps, and has no ports. Give it execution: true.")
    return End("container", key)
