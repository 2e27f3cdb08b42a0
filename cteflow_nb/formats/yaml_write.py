"""A document to version 2 of the workflow format."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from cteflow_nb.compiler import variables
from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.errors import FlowError
from cteflow_nb.formats import yaml_canvas, yaml_text, yaml_variables
from cteflow_nb.formats.yaml_read import OWN_KEY, OWN_VERSION
from cteflow_nb.formats.yaml_text import Flat
from cteflow_nb.graph import edits, layout, order
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.sql.names import quote
from cteflow_nb.steps.base.fields import as_text
from cteflow_nb.steps.custom import Custom
from cteflow_nb.steps.join import Join
from cteflow_nb.steps.output import Output


class Writer:
    """Writes one document after another, and spells out only the nodes that have changed since the last."""

    def __init__(self) -> None:
        self._known: dict[str, _Written] = {}

    def write(self, document: Document) -> str:
        node_ids = list(document.nodes) if order.cycles(document) else order.in_order(document)
        positions = layout.positions(document)
        self._known = {node_id: self._written(document.nodes[node_id].at(positions[node_id])) for node_id in node_ids}
        head = {"version": 2, "name": document.name, "description": document.description}
        nodes = "".join(written.record for written in self._known.values())
        edges = "".join(written.edges for written in self._known.values())
        lists = (
            f"{key}:\n{text}" if text else f"{key}: []\n" for key, text in (("cte_nodes", nodes), ("edges", edges))
        )
        tail = _tail(document, node_ids)
        tail |= {key: value for key, value in document.extra.items() if key not in {*head, "cte_nodes", "edges", *tail}}
        return "".join([yaml_text.dump(head), *lists, yaml_text.dump(tail) if tail else ""])

    def _written(self, node: Node) -> "_Written":
        known = self._known.get(node.id)
        # Equal parameters may be spelled differently, as 1 and 1.0 are.
        if known and (known.node is node or (known.node == node and known.node.params is node.params)):
            return known
        edges = [Flat(source=source, target=node.id, **node.edge_extra.get(source, {})) for source in node.sources]
        return _Written(node, _items([_record(node)]), _items(edges))


class _Written(NamedTuple):
    node: Node
    record: str
    edges: str


def write(document: Document) -> str:
    return Writer().write(document)


def _items(items: list[Any]) -> str:
    """The lines of a list that stands under a key of the top level."""
    return yaml_text.dump({"key": items}).removeprefix("key:\n") if items else ""


def _tail(document: Document, node_ids: Iterable[str]) -> dict[str, Any]:
    written = replace(document, nodes={node_id: document.nodes[node_id] for node_id in node_ids})
    data: dict[str, Any] = {}
    # Sorting can change which node is the last, and with it the result.
    result = document.result_id or document.default_result()
    if result and (result != written.default_result() or written.nodes[result].is_output or document.result_id):
        data["output_node_id"] = result
    for key, value in (("viewport", document.viewport), ("schedule", document.schedule)):
        if value:
            data[key] = Flat(value)
    default = Document()
    own = {key: value for key in ("timezone", "dialect") if (value := getattr(document, key)) != getattr(default, key)}
    if own := {**own, **yaml_variables.write(document.variables), **yaml_canvas.write(written), **document.own_extra}:
        data[OWN_KEY] = {"version": OWN_VERSION, **own}
    return data


def _record(node: Node) -> dict[str, Any]:
    assert node.position
    record: dict[str, Any] = {
        "id": node.id,
        "type": node.type,
        "label": node.label or node.id,
        "description": node.description,
        "position": Flat(node.position._asdict()),
        "sources": node.sources,
        "params": dict(node.params),
        **node.extra,
    }
    if isinstance(node.step, Join):
        for holder in (record, record["params"]):
            if "join_spec" in holder or (holder is record and len(node.sources) >= 2):
                holder["join_spec"] = _join_spec(node, node.step, holder.get("join_spec"))
    return record


def _join_spec(node: Node, join: Join, stored: Any) -> list[Any]:
    first, *rest = stored if isinstance(stored, list) and stored else [stored]
    kind = join.join_type.lower() or as_text(node.params.get("join_type"))
    current = {"type": kind, "on_condition": str(join.join_condition)}
    return [{**(first if isinstance(first, dict) else {}), **current}, *rest]


def lowered(analysis: Analysis, frames: Collection[str]) -> Document:
    """The document with its variables filled in, and each node of a type that Navixy lacks as Custom SQL."""
    filled = {node_id: analysis.nodes[node_id].node for node_id in analysis.document.nodes}
    document = replace(analysis.document, nodes=filled, variables={})
    resting = {key: replace(one, conditions=(), loop=None) for key, one in document.containers.items()}
    document = replace(document, containers=resting)  # a loop that is switched off would declare its variables anew
    if document.dialect != Document().dialect:
        raise FlowError(f"a portable file holds PostgreSQL's SQL, and this flow is in {analysis.written_in.title}'s.")
    for compiled in analysis.nodes.values():
        node = compiled.node
        if any(table.name.lower() in frames and table.sql == quote(table.name) for table in compiled.tables):
            raise FlowError(f"{node} reads a registered frame, which a portable file cannot hold.")
        if isinstance(node.step, Output) and (used := node.step.beyond_navixy()):
            raise FlowError(f"{node} uses {' and '.join(used)}, which a portable file cannot hold.")
        faults = variables.filled(analysis.document.nodes[node.id], analysis.document)[1]
        unfilled = any(fault.severity == "error" for fault in faults)
        if node.step is None or unfilled or (not node.step.in_navixy and not compiled.sql):
            raise FlowError(problems=compiled.problems if unfilled else analysis.problems(node.id))
        if not node.step.in_navixy:
            document = edits.update(document, node.id, type=Custom.type, params={"custom_sql": compiled.sql})
    return document
