"""A document to version 2 of the workflow format."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.errors import FlowError
from cteflow_nb.formats import yaml_text
from cteflow_nb.formats.yaml_read import OWN_KEY, OWN_VERSION
from cteflow_nb.formats.yaml_text import Flat
from cteflow_nb.graph import edits, layout, order
from cteflow_nb.graph.document import Document, Node, Position
from cteflow_nb.sql.names import quote
from cteflow_nb.steps.base.fields import as_text
from cteflow_nb.steps.custom import Custom
from cteflow_nb.steps.join import Join


def write(document: Document) -> str:
    node_ids = list(document.nodes) if order.cycles(document) else order.in_order(document)
    written = replace(document, nodes={node_id: document.nodes[node_id] for node_id in node_ids})
    positions = layout.positions(document)
    data: dict[str, Any] = {"version": 2, "name": document.name, "description": document.description}
    data["cte_nodes"] = [_record(node, positions[node.id]) for node in written.nodes.values()]
    data["edges"] = [
        Flat(source=source, target=node.id, **node.edge_extra.get(source, {}))
        for node in written.nodes.values()
        for source in node.sources
    ]
    # Sorting can change which node is the last, and with it the result.
    result = document.result_id or document.default_result()
    if result and (result != written.default_result() or written.nodes[result].is_output or document.result_id):
        data["output_node_id"] = result
    for key, value in (("viewport", document.viewport), ("schedule", document.schedule)):
        if value:
            data[key] = Flat(value)
    default = Document()
    own = {key: value for key in ("timezone", "dialect") if (value := getattr(document, key)) != getattr(default, key)}
    if own or document.own_extra:
        data[OWN_KEY] = {"version": OWN_VERSION, **own, **document.own_extra}
    return yaml_text.dump(data | {key: value for key, value in document.extra.items() if key not in data})


def _record(node: Node, position: Position) -> dict[str, Any]:
    record: dict[str, Any] = {
        "id": node.id,
        "type": node.type,
        "label": node.label or node.id,
        "description": node.description,
        "position": Flat(position._asdict()),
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
    kind = join.join_type or as_text(node.params.get("join_type"))
    current = {"type": kind.lower(), "on_condition": str(join.join_condition)}
    return [{**(first if isinstance(first, dict) else {}), **current}, *rest]


def lowered(analysis: Analysis, frames: Collection[str]) -> Document:
    """The document with each node of a type that Navixy lacks as the Custom SQL that it compiles to."""
    document = analysis.document
    if document.dialect != Document().dialect:
        raise FlowError(f"a portable file holds PostgreSQL's SQL, and this flow is in {analysis.written_in.title}'s.")
    for compiled in analysis.nodes.values():
        node = compiled.node
        if any(table.name.lower() in frames and table.sql == quote(table.name) for table in compiled.tables):
            raise FlowError(f"{node} reads a registered frame, which a portable file cannot hold.")
        if node.step is None or (not node.step.in_navixy and not compiled.sql):
            raise FlowError(problems=compiled.problems)
        if not node.step.in_navixy:
            document = edits.update(document, node.id, type=Custom.type, params={"custom_sql": compiled.sql})
    return document
