"""A document and its results as the data that the designer's page draws. `js/src/types.ts` has the same shapes."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from cteflow_nb.compiler import matching
from cteflow_nb.compiler.naming import cte_names, sanitised
from cteflow_nb.compiler.query import Compiled
from cteflow_nb.errors import FlowError, Problem
from cteflow_nb.graph import layout, order
from cteflow_nb.graph.document import COLOURS, Document, Node, Position
from cteflow_nb.graph.handling import TESTS, End, Handling, Loop
from cteflow_nb.sql.columns import MOMENTS, NUMBERS, Columns
from cteflow_nb.sql.names import quote
from cteflow_nb.sql.times import zones
from cteflow_nb.steps import STEPS, Step
from cteflow_nb.views.joins import JoinReport

Json = dict[str, Any]
LONGEST_CELL = 2_000
_USUAL = Handling()


def fixed() -> Json:
    """What is the same for every flow."""
    return {"palette": _palette(), "zones": zones(), "colours": COLOURS, "tests": TESTS}


def _palette() -> list[Json]:
    return [
        {
            **{key: getattr(step, key) for key in ("type", "title", "inputs", "colour", "icon", "folder")},
            "about": inspect.getdoc(step),
            "writes": step.is_output,
            "counts": _finds(step),
            "inputNames": step.input_names,
            "fields": [field.form() for field in step.fields.values()],
        }
        for step in sorted(STEPS.values(), key=lambda step: step.order)
    ]


def _finds(step: type[Step]) -> str | None:
    """What counting finds out about a node of this type, besides its size."""
    if matching.is_join(Node("", step.type)):
        return "matches"
    return None if step.failures is Step.failures else "failures"


def _stamp(node: Node, document: Document) -> int:
    """It changes with the node's own settings, the variables that they hold, and its conditions and loop."""
    own, home = node.fingerprint, document.homes.get(node.id)
    if node.handling.conditions:
        own = hash((own, node.handling.conditions, node.handling.go_to))
    if home and home.execution and (home.conditions or home.loop):
        own = hash((own, home.conditions, home.loop))
    if not document.variables:
        return own
    held = {word[1:-1].lower() for word in node.placeholders}
    values = [(one.name, one.value) for one in document.variables.values() if one.name.lower() in held]
    return hash((own, repr(values))) if values else own


def _surroundings(document: Document) -> object:
    """All but the node and its container that its stamp follows from."""
    return repr(document.variables), tuple(STEPS.values())


class Stamps:
    """For each node of one document after another, a number that changes whenever its rows may."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[Node, object, int]] = {}
        self._common: object = None

    def of(self, document: Document, salt: object) -> dict[str, int]:
        common, idle = hash((document.timezone, document.dialect, salt)), order.idle(document)
        known = self._known if self._common == (key := (common, _surroundings(document))) else {}
        found: dict[str, int] = {}
        changed, made, homes = set[str](), {}, document.homes
        for node_id in order.in_order(document):
            node, old, place = document.nodes[node_id], known.get(node_id), (node_id in idle, homes.get(node_id))
            if not (old and old[0] is node and old[1] == place and changed.isdisjoint(node.sources)):
                own = _stamp(node, document), node_id in document.disabled, place[0], common
                old = node, place, hash((*own, *map(found.get, node.sources)))
                changed.add(node_id)
            made[node_id], found[node_id] = old, old[2]
        self._known, self._common = made, key
        return found


def stamps(document: Document, salt: object) -> dict[str, int]:
    return Stamps().of(document, salt)


class Cards:
    """Makes the cards of one document after another. A card that has not changed stays the same object.

    A card holds nothing that follows from the nodes before it, but its problems, so that an edit changes few.
    """

    def __init__(self) -> None:
        self._made: dict[str, tuple[Node, object, Json]] = {}
        self._surroundings: object = None
        self._placed: tuple[Document, Mapping[str, Position]] | None = None

    def of(self, document: Document, compiled: Mapping[str, Compiled]) -> dict[str, Json]:
        if not self._placed or self._placed[0] is not document:  # a run asks again and again of one document
            self._placed = document, layout.positions(document)
        positions, made = self._placed[1], {}
        knots = {node_id: min(cycle) for cycle in order.cycles(document) for node_id in cycle}
        before = self._made if self._surroundings == (around := _surroundings(document)) else {}
        for node_id, node in document.nodes.items():
            problems = known.problems if (known := compiled.get(node_id)) else ()
            key = positions[node_id], problems, knots.get(node_id), (container := document.homes.get(node_id))
            if (old := before.get(node_id)) and old[0] is node and old[1] == key:
                made[node_id] = old
            else:
                home = container.id if container else None
                place = {
                    "container": home,
                    "cycle": key[2],
                    "problems": list(map(problem, problems)),
                    **key[0]._asdict(),
                }
                made[node_id] = node, key, {**_card(node, _stamp(node, document)), **place}
        self._surroundings = around
        self._made = made
        return {node_id: card for node_id, (_, _, card) in made.items()}


def _card(node: Node, stamp: int) -> Json:
    keys = ("id", "type", "label", "description", "summary", "sources", "colour", "disabled")
    handling = None if node.handling == _USUAL else asdict(node.handling)
    return {
        **{key: getattr(node, key) for key in keys},
        "values": _values(node),
        "stamp": f"{stamp:x}",
        "handling": handling,
    }


def _values(node: Node) -> Json:
    return {name: field.shown(node.params.get(name)) for name, field in node.step.fields.items()} if node.step else {}


def version(node: Node, number: int, at: float) -> Json:
    """An earlier configuration of a node, which lasted until the time `at`."""
    return {"number": number, "at": at, "type": node.type, "summary": node.summary, "values": _values(node)}


def containers(document: Document) -> dict[str, Json]:
    keys = ("id", "label", "collapsed", "disabled", "execution")
    return {
        found.id: {
            **{key: getattr(found, key) for key in keys},
            "conditions": list(map(asdict, found.conditions)),
            "loop": found.loop and _loop(found.loop),
        }
        for found in document.containers.values()
    }


def _loop(loop: Loop) -> Json:
    variables = [
        {**vars(one), "values": "\n".join(one.values), "exclude": "\n".join(one.exclude)} for one in loop.variables
    ]
    return {"variables": variables, **{key: getattr(loop, key) for key in ("table", "schema", "where", "combine")}}


def key_of(end: End) -> str:
    """A step or a container, as the page names it."""
    return f"{end.kind[0]}:{end.id}"


def end_of(key: str) -> End:
    return End("node" if key.startswith("n") else "container", key[2:])


def orderings(document: Document) -> dict[str, Json]:
    edges = ((key_of(first), key_of(then)) for first, then in document.orderings)
    return {repr(edge): {"id": repr(edge), "first": edge[0], "later": edge[1]} for edge in edges}


def annotations(document: Document) -> dict[str, Json]:
    keys = ("id", "kind", "text", "x", "y", "width", "height", "colour")
    return {found.id: {key: getattr(found, key) for key in keys} for found in document.annotations.values()}


def shapes(document: Document, compiled: Mapping[str, Compiled], node_id: str) -> list[Json]:
    """The columns of a node and of its inputs, and the names by which SQL reads them, shortest first."""
    ctes, result = cte_names(document.nodes), []
    for other in (node_id, *document.nodes[node_id].sources) if node_id in document.nodes else ():
        known, bare = compiled.get(other), sanitised(other)
        result.append(
            {
                "id": other,
                "sqlNames": [
                    *([bare] if quote(bare) == bare and ctes[other] == f"a_{bare}" else []),
                    quote(ctes[other]),
                ],
                "columns": columns(known.columns) if known else None,
                "tableColumns": columns(known.tables[0].columns) if known and known.tables else None,
            }
        )
    return result


def likely_keys(node: Node, compiled: Mapping[str, Compiled]) -> list[tuple[str, str]]:
    sides = [known.columns or () for source in node.sources if (known := compiled.get(source))]
    return matching.likely_keys(sides[0], sides[1], (node.sources[0], node.sources[1])) if len(sides) == 2 else []


def join(report: JoinReport) -> Json:
    findings = [{"message": words, "grave": grave} for words, grave in report._findings()]
    return {"findings": findings, "times": report.fan_out if report.left.repeated else None}


def problem(found: Problem) -> Json:
    return {key: getattr(found, key) for key in ("node", "field", "item", "part", "message", "severity", "where")}


def failure(error: FlowError) -> Json:
    problems = list(map(problem, error.problems))
    return {"message": str(error), "sql": error.sql, "details": error.details, "problems": problems}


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
