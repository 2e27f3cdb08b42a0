"""What the canvas adds to a flow, under `x-cteflow`. An unreadable piece is reset or left out, with a warning."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

from cteflow_nb.compiler.renaming import may_read
from cteflow_nb.errors import FlowError, nearest
from cteflow_nb.formats import yaml_runs
from cteflow_nb.formats.yaml_text import Flat, Record
from cteflow_nb.graph import edits
from cteflow_nb.graph.boxes import SMALLEST_ANNOTATION
from cteflow_nb.graph.document import Annotation, Container, Document, Node, Vacancy
from cteflow_nb.graph.handling import HANDLING, Handling
from cteflow_nb.steps.base.fields import as_text

KEYS = ("locked", "nodes", "containers", "orderings", "notes", "highlights")
FARTHEST = 10**7
_KINDS: tuple[tuple[Literal["note", "highlight"], str, str], ...] = (
    ("note", "notes", "text"),
    ("highlight", "highlights", "label"),
)
_BOX = ("x", "y", "width", "height")
_ENTRY_KEYS = {"id", "label", "text", "members", "collapsed", "disabled", "colour", "color", "lost_inputs", *_BOX}
_ENTRY_KEYS |= {*HANDLING, *yaml_runs.CONTAINER_KEYS}
_USUAL = Handling()


def coordinate(value: Any) -> float:
    """Raises ValueError or TypeError for anything but a number within reach."""
    number = value if type(value) is int else float(value)
    if isinstance(value, bool) or not (abs(number) <= FARTHEST and math.isfinite(number)):
        raise ValueError(value)
    return int(number) if isinstance(value, str) and number == int(number) else number


def write(document: Document) -> dict[str, Any]:
    own: dict[str, Any] = {
        "locked": document.locked,
        "nodes": {node.id: entry for node in document.nodes.values() if (entry := _node_entry(node))},
        "containers": [
            {"id": c.id, "label": c.label, "members": c.members, **_set(collapsed=c.collapsed, disabled=c.disabled)}
            | yaml_runs.container_entry(c)
            | dict(c.extra)
            for c in document.containers.values()
        ],
        "orderings": yaml_runs.orderings_entry(document),
    }
    for kind, key, words in _KINDS:
        own[key] = [
            {"id": a.id, words: a.text, **{side: getattr(a, side) for side in _BOX}, **_set(colour=a.colour), **a.extra}
            for a in document.annotations.values()
            if a.kind == kind
        ]
    return _set(**own)


def _set(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def _node_entry(node: Node) -> dict[str, Any]:
    if not (node.disabled or node.colour or node.vacancies or node.own_extra or node.handling != _USUAL):
        return {}
    has_sides = bool(node.step and (node.step.inputs or 0) > 1 and node.sources)
    lost = {other: at for at, other in node.vacancies if has_sides or may_read(node, other)}
    entry = _set(disabled=node.disabled, colour=node.colour, lost_inputs=lost) | yaml_runs.node_entry(node.handling)
    return (dict if node.handling.conditions else Flat)(entry | dict(node.own_extra))


def read(document: Document, own: Record, warn: Callable[[str], None]) -> Document:
    """The document must have its variables, as a loop declares those that it lacks."""
    reader = _Reader(own, warn)
    yaml_runs.refuse_slips(own, document.own_extra, KEYS, "the flow")
    document = replace(document, locked=reader.flag(own, "locked", "the flow"), nodes=reader.nodes(document))
    document = reader.with_containers(document)
    return replace(document, orderings=yaml_runs.orderings(own, document), annotations=reader.annotations())


def viewport(stored: Any, warn: Callable[[str], None]) -> dict[str, Any] | None:
    if stored in (None, "", {}):
        return None
    with suppress(TypeError, KeyError, ValueError):
        numbers = {key: coordinate(stored[key]) for key in ("x", "y", "zoom")}
        if numbers["zoom"] > 0:
            return {**stored, **numbers}
    warn("the viewport is not three numbers: x, y and a zoom above 0. It was reset.")
    return None


def _in_lower_case(record: Record) -> Record:
    known = {typed: key for typed in record if (key := typed.strip().lower()) in _ENTRY_KEYS and key not in record}
    result = Record((known.get(typed, typed), value) for typed, value in record.items())
    result.line = record.line
    return result


class _Reader:
    def __init__(self, own: Record, warn: Callable[[str], None]) -> None:
        self._own, self._warn = own, warn

    def flag(self, record: Mapping[str, Any], key: str, whose: str) -> bool:
        word = as_text(record.get(key)).strip().lower()
        if word not in ("true", "yes", "on", "1", "false", "no", "off", "0", ""):
            self._warn(f'"{key}" of {whose} is neither true nor false. It was reset to false.')
        return word in ("true", "yes", "on", "1")

    def _text(self, record: Record, key: str, whose: str) -> str:
        if isinstance(record.get(key), dict | list):
            self._warn(f'"{key}" of {whose} is not text. It was reset.')
            return ""
        return str(as_text(record.get(key)))

    def _colour(self, record: Record, whose: str) -> str:
        try:
            return edits.colour(self._text(record, "colour", whose) or self._text(record, "color", whose))
        except FlowError as error:
            self._warn(f"the colour of {whose} was reset: {error}")
            return ""

    def _leave_out(self, stored: object, fault: str, outcome: str = "It was left out.") -> None:
        yaml_runs.refuse_loss(stored, self._own, fault)
        self._warn(f"{fault}. {outcome}")

    def _entries(self, key: str, noun: str, taken: set[str]) -> Iterator[tuple[str, Record, str]]:
        """Each mapping of a list, with an id of its own and the words that name it."""
        listed = self._own.get(key) or []
        if isinstance(listed, dict) and all(isinstance(value, dict) for value in listed.values()):
            self._leave_out(listed, f"{key} under x-cteflow is not a list")
            return
        for at, record in enumerate(listed if isinstance(listed, list) else [listed], 1):
            if not isinstance(record, Record):
                self._leave_out(record, f"entry {at} of {key} is not a mapping")
                continue
            record = _in_lower_case(record)
            whose = f"the {noun} on line {record.line}"
            wanted = self._text(record, "id", whose)
            taken.add(entry_id := edits.free_id(taken, wanted or noun, numbered=not wanted))
            yield entry_id, record, whose

    def nodes(self, document: Document) -> dict[str, Node]:
        nodes = document.nodes
        result, entries = dict(nodes), self._own.get("nodes") or {}
        if not isinstance(entries, dict):
            self._leave_out(entries, "nodes under x-cteflow is not a mapping by id", "No node is disabled or coloured.")
            return result
        for node_id, entry in entries.items():
            if node_id not in nodes or not isinstance(entry, Record):
                fault = "are not a mapping" if node_id in nodes else "name no node"
                self._leave_out(entry, f'the settings of "{node_id}" under x-cteflow {fault}', "They were left out.")
                continue
            entry = _in_lower_case(entry)
            result[node_id] = replace(
                nodes[node_id],
                disabled=self.flag(entry, "disabled", node_id),
                colour=self._colour(entry, node_id),
                vacancies=self._vacancies(nodes[node_id], entry.get("lost_inputs") or {}),
                own_extra=self._rest(entry, node_id, "disabled", "colour", "color", "lost_inputs", *HANDLING),
                handling=yaml_runs.node_handling(entry, node_id, document),
            )
        return result

    def _rest(self, record: Record, whose: str, *known: str) -> dict[str, Any]:
        rest = {key: value for key, value in record.items() if key not in known}
        yaml_runs.refuse_slips(record, rest, known, whose)
        for key in rest:
            if hint := nearest(key, {"disabled"} & {*known}) or nearest(key, {*HANDLING} & {*known}, cutoff=0.75):
                self._warn(f'"{key}" of {whose} has no effect.{hint}')
        return rest

    def _vacancies(self, node: Node, lost: Any) -> tuple[Vacancy, ...]:
        if not isinstance(lost, dict) or not all(type(at) is int and at >= 0 for at in lost.values()):
            self._warn(f"lost_inputs of {node.id} is not a mapping of ids to numbers. It was reset.")
            return ()
        takes = node.step.inputs if node.step else None
        found = sorted(Vacancy(at, other) for other, at in lost.items() if other not in node.sources)
        return tuple(found[: takes and max(0, takes - len(node.sources))])

    def with_containers(self, document: Document) -> Document:
        nodes, housed = document.nodes, set[str]()
        for container_id, record, whose in self._entries("containers", "container", set()):
            listed, members = record.get("members") or [], []
            for member in map(as_text, listed if isinstance(listed, list) else [listed]):
                if member in nodes and member not in housed:
                    housed.add(member)
                    members.append(str(member))
                else:
                    reason = "is in a container already" if member in nodes else "is not a node"
                    yaml_runs.refuse_loss(record, self._own, f'the member "{member}" {reason}')
                    self._warn(f'"{member}" {reason}, so it was left out of {whose}.')
            if not members:
                self._leave_out(record, f"{whose} has no members")
                continue
            collapsed, disabled = (self.flag(record, key, whose) for key in ("collapsed", "disabled"))
            extra = self._rest(
                record, whose, "id", "label", "members", "collapsed", "disabled", *yaml_runs.CONTAINER_KEYS
            )
            label = self._text(record, "label", whose)
            container = Container(container_id, label, tuple(members), collapsed, disabled, extra)
            document = yaml_runs.with_container(document, container, record)
        return document

    def annotations(self) -> dict[str, Annotation]:
        result: dict[str, Annotation] = {}
        taken: set[str] = set()
        for kind, key, words in _KINDS:
            for annotation_id, record, whose in self._entries(key, kind, taken):
                text, colour = self._text(record, words, whose), self._colour(record, whose)
                x, y, width, height = self._box(record, whose, len(result))
                extra = self._rest(record, whose, "id", words, "colour", "color", *_BOX)
                result[annotation_id] = Annotation(annotation_id, kind, text, x, y, width, height, colour, extra)
        return result

    def _box(self, record: Record, whose: str, number: int) -> list[float]:
        box: list[float] = [number * 220, -140, 200, 100]  # above where a flow is laid out
        reset = []
        for at, side in enumerate(_BOX):
            try:
                value = coordinate(record.get(side, box[at]))
                box[at] = max(value, SMALLEST_ANNOTATION) if at > 1 else value
            except (TypeError, ValueError):
                reset.append(side)
        if reset:
            self._warn(f"{' and '.join(reset)} of {whose} could not be read as a number, and was reset.")
        return box
