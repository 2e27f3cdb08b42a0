"""A document and its results as the data that the designer's page draws. `js/src/types.ts` has the same shapes."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from cteflow_nb.compiler.naming import cte_names, sanitised
from cteflow_nb.compiler.query import Compiled
from cteflow_nb.errors import Problem
from cteflow_nb.graph import layout, order
from cteflow_nb.graph.document import Document
from cteflow_nb.sql.columns import MOMENTS, NUMBERS, Columns
from cteflow_nb.sql.names import quote
from cteflow_nb.sql.times import zones
from cteflow_nb.steps import STEPS

Json = dict[str, Any]
LONGEST_CELL = 2_000


def fixed() -> Json:
    """What is the same for every flow."""
    return {"palette": _palette(), "zones": zones()}


def _palette() -> list[Json]:
    return [
        {
            **{key: getattr(step, key) for key in ("type", "title", "inputs", "colour", "icon")},
            "about": inspect.getdoc(step),
            "inputNames": step.input_names,
            "fields": [field.form() for field in step.fields.values()],
        }
        for step in sorted(STEPS.values(), key=lambda step: step.order)
    ]


def stamps(document: Document, salt: object) -> dict[str, str]:
    """For each node, a text that changes whenever its rows may."""
    found: dict[str, str] = {}
    for node_id in order.in_order(document):
        node = document.nodes[node_id]
        inputs = tuple((source, found.get(source)) for source in node.sources)
        found[node_id] = f"{hash((node.type, repr(node.params), inputs, document.timezone, document.dialect, salt)):x}"
    return found


def cards(document: Document, compiled: Mapping[str, Compiled], stamp: Mapping[str, str]) -> dict[str, Json]:
    """`compiled` may be of an earlier document: it is replaced when the database has answered."""
    positions, ctes = layout.positions(document), cte_names(document.nodes)
    knots = {node_id: at for at, cycle in enumerate(order.cycles(document)) for node_id in cycle}
    result = {}
    for node in document.nodes.values():
        known, bare = compiled.get(node.id), sanitised(node.id)
        fields = node.step.fields if node.step else {}
        result[node.id] = {
            **{key: getattr(node, key) for key in ("id", "type", "label", "description", "summary", "sources")},
            **positions[node.id]._asdict(),
            "sqlNames": [
                *([bare] if quote(bare) == bare and ctes[node.id] == f"a_{bare}" else []),
                quote(ctes[node.id]),
            ],
            "values": {name: field.shown(node.params.get(name)) for name, field in fields.items()},
            "stamp": stamp[node.id],
            "cycle": knots.get(node.id),
            "problems": [problem(found) for found in known.problems] if known else [],
            "columns": columns(known.columns) if known else None,
            "tableColumns": columns(known.tables[0].columns) if known and known.tables else None,
        }
    return result


def problem(found: Problem) -> Json:
    return {key: getattr(found, key) for key in ("node", "field", "item", "part", "message", "severity", "where")}


def columns(listed: Columns | None) -> list[Json] | None:
    if listed is None:
        return None
    return [
        {
            "name": column.name,
            "sql": quote(column.name),
            "type": (column.type or "").lower().replace(" with time zone", "tz").replace(" without time zone", ""),
            "kind": "number" if column.kind in NUMBERS else "time" if column.kind in MOMENTS else column.kind,
        }
        for column in listed
    ]


def cells(rows: Sequence[Sequence[str | None]]) -> list[list[str | None]]:
    return [[cell if cell is None or len(cell) <= LONGEST_CELL else _cut(cell) for cell in row] for row in rows]


def _cut(cell: str) -> str:
    return f"{cell[:LONGEST_CELL]}… ({len(cell):,} characters)"
