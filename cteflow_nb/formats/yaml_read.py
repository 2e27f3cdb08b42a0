"""Versions 2 and 1 of the workflow format, to a document."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from cteflow_nb.errors import FlowError, listing, nearest
from cteflow_nb.formats import yaml_canvas, yaml_runs, yaml_text, yaml_variables
from cteflow_nb.formats.yaml_text import Bare, Record
from cteflow_nb.graph.document import MAX_NODES, Document, Node, Position
from cteflow_nb.sql import times
from cteflow_nb.sql.dialects import DIALECTS
from cteflow_nb.steps import STEPS
from cteflow_nb.steps.base.fields import as_text
from cteflow_nb.steps.base.lists import Rows
from cteflow_nb.steps.join import Join

OWN_KEY, OWN_VERSION = "x-cteflow", 1
_TOP_KEYS = ("version", "name", "description", "cte_nodes", "nodes", "edges", "output_node_id", "viewport", "schedule")
_NODE_KEYS = ("id", "type", "label", "description", "position", "sources", "depends_on", "params", "config")
_OWN_KEYS = ("version", "timezone", "dialect", "variables", *yaml_canvas.KEYS)
_NEARLY = 0.7  # as "parameters" is to "params"
_JOIN_SPEC = {"type": "join_type", "on_condition": "join_condition"}


@dataclass(frozen=True)
class Reading:
    document: Document
    warnings: tuple[str, ...]
    has_skipped: bool
    """The document lacks something of the file, which a warning names."""
    is_version_1: bool


def read(text: str) -> Reading:
    data = yaml_text.load(text)
    if not isinstance(data, Record):
        found = "empty" if data is None else "not a mapping of keys to values"
        raise FlowError(f"this is not a flow: the YAML is {found}. A flow has version, name and cte_nodes.")
    return _Reader().read(_known_keys(data, (*_TOP_KEYS, OWN_KEY)))


def losses(text: str) -> list[str]:
    """What a file would lose if it were read and saved again."""
    try:
        reading = read(text)
    except FlowError:
        return ["text that is not a flow"] if text.strip() else []
    found = {
        "comments": yaml_text.has_comments(text),
        "the form of version 1": reading.is_version_1,
        "parts that were skipped": reading.has_skipped,
    }
    return [name for name, lost in found.items() if lost]


def _fail(record: object, message: str) -> FlowError:
    return FlowError(f"line {record.line}: {message}" if isinstance(record, Record) else message)


def _known_keys(record: Record, known: Collection[str]) -> Record:
    """The record, with the keys that we know in lower case."""
    result = Record()
    result.line = record.line
    for typed, value in record.items():
        key = typed.strip().lower() if typed.strip().lower() in known else typed
        if key in result:
            raise _fail(record, f'the key "{key}" is repeated, in another letter case.')
        result[key] = value
    return result


def _text(record: Record, key: str) -> str:
    if isinstance(record.get(key), dict | list):
        raise _fail(record, f"{key} must be text. Put quotes around it.")
    return as_text(record.get(key))


def _mapping(record: Record, key: str) -> Record:
    value = record.get(key) or Record()
    if not isinstance(value, Record):
        raise _fail(record, f"{key} must be a mapping of keys to values.")
    return value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def _as_typed(value: Any) -> Any:
    """The value with `NO` and `007` as plain text, to be written in quotes."""
    if isinstance(value, list):
        return list(map(_as_typed, value))
    if isinstance(value, dict):
        return {key: _as_typed(item) for key, item in value.items()}
    return str(value) if isinstance(value, Bare) else value


def _without(record: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in keys}


class _Reader:
    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.misspellings: list[str] = []
        self.nodes: dict[str, Node] = {}
        self.lines: dict[str, int] = {}

    def read(self, top: Record) -> Reading:
        version = _text(top, "version").strip().removesuffix(".0")
        if version.isdigit() and int(version) > 2:
            raise FlowError(f"this file is of version {version}, and only versions 1 and 2 can be read.")
        is_version_1 = version != "2" and "cte_nodes" not in top
        key, other = ("nodes", "cte_nodes") if is_version_1 else ("cte_nodes", "nodes")
        if key not in top and (is_version_1 or other in top):
            hint = nearest("cte_nodes", top).replace("Did you mean", "It has").replace("?", ".")
            raise FlowError(
                f"this is not a flow: version 2 lists its nodes under cte_nodes, version 1 under nodes.{hint}"
            )
        for record in self._records(top, key):
            self._node(record, is_version_1)
        self._edges(top.get("edges"))
        document = Document(
            name=_text(top, "name") if "name" in top else "flow",
            description=_text(top, "description"),
            nodes=self.nodes,
            viewport=yaml_canvas.viewport(top.get("viewport"), self.warnings.append),
            schedule=top.get("schedule") if isinstance(top.get("schedule"), dict) else None,
        )
        read = {key, OWN_KEY, *_TOP_KEYS} - {other} - (set() if document.schedule else {"schedule"})
        document = replace(document, result_id=self._result(top), extra=_without(top, read))
        self._check_spelling(top, {*_TOP_KEYS, OWN_KEY} - {other}, "the flow")
        own = top.get(OWN_KEY) or Record()
        if not isinstance(own, Record):
            yaml_runs.refuse_loss(own, top, f"{OWN_KEY} is not a mapping of keys to values")
            self.warnings.append(f"{OWN_KEY} is not a mapping of keys to values. It was left out.")
            own = Record()
        own = _known_keys(own, _OWN_KEYS)
        self._check_spelling(own, _OWN_KEYS, OWN_KEY)
        document = replace(_with_own_keys(document, own), variables=yaml_variables.read(own, self.misspellings.append))
        document = yaml_canvas.read(document, own, self.warnings.append)
        return Reading(document, (*self.warnings, *self.misspellings), bool(self.warnings), is_version_1)

    def _result(self, top: Record) -> str | None:
        result = _text(top, "output_node_id")
        if result in self.lines and result not in self.nodes:
            self.warnings.append(f"output_node_id names {result}, which was skipped, so another node is the result.")
            return None
        return result or None

    def _check_spelling(self, record: Record, known: Collection[str], whose: str) -> None:
        """An unknown key is kept. One that is nearly a key with no value was probably meant as that."""
        for key in _without(record, known):
            if hint := nearest(key, (name for name in known if not record.get(name)), cutoff=_NEARLY):
                self.misspellings.append(f'"{key}" of {whose} is not a known key, and has no effect.{hint}')

    def _records(self, top: Record, key: str) -> list[Record]:
        listed = top.get(key) or []
        if not isinstance(listed, list | dict):
            raise FlowError(f"{key} must be a list of nodes.")
        if len(listed) > MAX_NODES:
            raise FlowError(f"a flow can have {MAX_NODES:,} nodes at most, and this has {len(listed):,}.")
        records = []
        for name, record in listed.items() if isinstance(listed, dict) else enumerate(listed, 1):
            if not isinstance(record, Record):
                raise FlowError(f"entry {name} of {key} must be a node: a mapping with id, type and params.")
            records.append(_known_keys(record, (*_NODE_KEYS, "join_spec")))
            if isinstance(name, str):
                records[-1].setdefault("id", name)
        return records

    def _node(self, record: Record, is_version_1: bool) -> None:
        node_id, kind = _text(record, "id"), _text(record, "type").strip().lower()
        if not node_id.strip() or not kind:
            raise _fail(record, f"this node has no {'type' if node_id.strip() else 'id'}.")
        if node_id in self.lines:
            raise _fail(record, f'the id "{node_id}" is repeated: it is also on line {self.lines[node_id]}.')
        self.lines[node_id] = record.line
        if kind == "python":
            self.warnings.append(f"{node_id} is a python node, which cannot run in SQL. It was skipped.")
            return
        self._check_spelling(record, (*_NODE_KEYS, "join_spec"), node_id)
        params_key = "params" if record.get("params") or "config" not in record else "config"
        extra = _without(record, {*_NODE_KEYS, params_key} - ({"config"} - {params_key}))
        params = _params(_mapping(record, params_key), kind)
        if kind == Join.type:
            self._join(node_id, params, extra)
        for side in ("inputs", "outputs") if is_version_1 else ():
            if side in extra:
                extra[side] = _ports(extra[side])
        for key in extra:
            if key in (STEPS[kind].fields if kind in STEPS else ()) and key not in params:
                raise _fail(record, f"{key} stands beside params in {node_id}. Indent it, to put it under params.")
        sources = _listed(record.get("sources")) or _listed(record.get("depends_on"))
        if any(isinstance(source, dict | list) for source in sources):
            raise _fail(record, f"the sources of {node_id} must be a list of ids.")
        label, position = _text(record, "label"), self._position(node_id, record.get("position"))
        self.nodes[node_id] = Node(
            node_id,
            kind,
            tuple(map(as_text, sources)),
            params,
            "" if label == node_id else label,
            _text(record, "description"),
            position,
            extra,
        )

    def _position(self, node_id: str, stored: Any) -> Position | None:
        if stored in (None, "", {}):
            return None
        try:
            return Position(yaml_canvas.coordinate(stored["x"]), yaml_canvas.coordinate(stored["y"]))
        except (TypeError, KeyError, ValueError):
            self.warnings.append(f"the position of {node_id} is not two numbers, x and y. It was reset.")
            return None

    def _join(self, node_id: str, params: dict[str, Any], extra: dict[str, Any]) -> None:
        """Take from join_spec what the parameters lack. Export writes it again from the parameters."""
        for holder in (extra, params):
            specs = _listed(holder.get("join_spec"))
            for key, name in _JOIN_SPEC.items() if specs and isinstance(specs[0], dict) else ():
                value, field = as_text(specs[0].get(key)), Join.fields[name]
                if value and not as_text(params.get(name)):
                    # Beside a condition that is the parameters' own, the default type is only what export wrote.
                    adds_condition = specs[0].get("on_condition") and not params.get("join_condition")
                    if adds_condition or field.shown(value) != Join.join_type.default:
                        params[name] = field.shown(value)
                elif value and field.shown(value).split() != field.shown(params[name]).split():
                    self.warnings.append(
                        f'{node_id} has {name} "{params[name]}", so "{value}" in join_spec is skipped.'
                    )

    def _edges(self, stored: Any) -> None:
        listed = {node_id: list(node.sources) for node_id, node in self.nodes.items()}
        extras: dict[str, dict[str, dict[str, Any]]] = {node_id: {} for node_id in self.nodes}
        for edge in _listed(stored):
            edge = _known_keys(edge, ("source", "target", "id")) if isinstance(edge, Record) else edge
            if not isinstance(edge, Record) or not _text(edge, "source") or not _text(edge, "target"):
                raise _fail(edge, "each of edges must be a mapping with a source and a target.")
            source, target = _text(edge, "source"), _text(edge, "target")
            if target not in self.nodes:
                self._skip_edge(source, target, target)
                continue
            if source not in listed[target]:
                listed[target].append(source)
            if extra := _without(edge, ("source", "target", "id")):
                extras[target][source] = extra
                self._add_port(source, "outputs", extra.get("sourceHandle"))
                self._add_port(target, "inputs", extra.get("targetHandle"))
        for target, sources in listed.items():
            for source in sources:
                if source not in self.nodes:
                    self._skip_edge(source, target, source)
            node, kept = self.nodes[target], [source for source in sources if source in self.nodes]
            if not node.sources:
                kept = _by_port(kept, node, extras[target])
            self.nodes[target] = replace(node, sources=tuple(kept), edge_extra=extras[target])

    def _skip_edge(self, source: str, target: str, missing: str) -> None:
        reason = "was skipped" if missing in self.lines else "is not a node"
        hint = "" if missing in self.lines or len(self.warnings) > 20 else nearest(missing, self.nodes)
        self.warnings.append(f'the edge from {source} to {target} was skipped, as "{missing}" {reason}.{hint}')

    def _add_port(self, node_id: str, side: str, handle: Any) -> None:
        if handle and (node := self.nodes.get(node_id)):
            ports = _ports(node.extra.get(side))
            if all(port["name"] != as_text(handle) for port in ports):
                self.nodes[node_id] = replace(node, extra={**node.extra, side: [*ports, *_ports(handle)]})


def _by_port(sources: list[str], node: Node, edges: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Where every edge names a port of the node, the ports' order says which is the left side."""
    ports = [port["name"] for port in _ports(node.extra.get("inputs"))]
    handles = {source: as_text(edges.get(source, {}).get("targetHandle")) for source in sources}
    return sorted(sources, key=lambda source: ports.index(handles[source])) if all(handles.values()) else sources


def _ports(stored: Any) -> list[dict[str, Any]]:
    if isinstance(stored, dict) and "name" not in stored:
        stored = [
            {"name": name, **(kind if isinstance(kind, dict) else {"type": kind})} for name, kind in stored.items()
        ]
    ports = [port if isinstance(port, dict) else {"name": port} for port in _listed(stored)]
    return [{**port, "name": as_text(port.get("name")), "type": port.get("type") or "table"} for port in ports]


def _params(stored: Record, kind: str) -> dict[str, Any]:
    fields = STEPS[kind].fields if kind in STEPS else {}
    params = _without(_known_keys(stored, fields), ("available_tables", "available_columns"))
    for name, field in fields.items():
        if isinstance(field, Rows) and isinstance(params.get(name), list):
            params[name] = [_known_keys(row, field.parts) if isinstance(row, Record) else row for row in params[name]]
    return {name: _as_typed(value) if name in fields else value for name, value in params.items()}


def _with_own_keys(document: Document, own: Record) -> Document:
    version = _text(own, "version") or str(OWN_VERSION)
    if version != str(OWN_VERSION):
        raise _fail(
            own, f"{OWN_KEY} is of version {version}, and this release reads {OWN_VERSION}. Upgrade cteflow-nb."
        )
    dialect = _text(own, "dialect").lower() or document.dialect
    if dialect not in DIALECTS:
        raise _fail(own, f'"{dialect}" is not a dialect. The dialects are: {listing(DIALECTS)}.')
    try:
        timezone = times.zone(_text(own, "timezone") or document.timezone)
    except FlowError as error:
        raise _fail(own, str(error)) from None
    return replace(document, timezone=timezone, dialect=dialect, own_extra=_without(own, _OWN_KEYS))
