"""Edits that give a node another type or an earlier configuration, and what a portable file needs of them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from cteflow_nb.compiler import rewire, variables
from cteflow_nb.compiler.catalog import Schemas
from cteflow_nb.compiler.naming import cte_names
from cteflow_nb.compiler.query import Compiled
from cteflow_nb.compiler.renaming import may_read, renamed, short_name
from cteflow_nb.errors import FlowError
from cteflow_nb.graph import edits, order
from cteflow_nb.graph.document import Document, Node, Vacancy
from cteflow_nb.graph.handling import Handling
from cteflow_nb.sql.columns import MOMENTS
from cteflow_nb.sql.names import matches, quote
from cteflow_nb.steps import STEPS
from cteflow_nb.steps.base import Params
from cteflow_nb.steps.base.fields import TableName, TimeColumn
from cteflow_nb.steps.custom import Custom
from cteflow_nb.steps.table import Table


def reading(schemas: Schemas, schema: str | None, table: str) -> Node:
    """A node, with no id yet, of the type that is meant for a table of this schema."""
    for step in STEPS.values():
        field = step.fields.get("table_name")
        if isinstance(field, TableName) and field.of and getattr(schemas, field.of) == schema:
            return Node("", step.type, params={"table_name": table})
    return Node("", Table.type, params={**({"schema": schema} if schema else {}), "table_name": table})


def with_time_column(node: Node, source: Compiled) -> Node:
    """A new node takes its input's only date or timestamp, where the input lacks the default one."""
    field = STEPS[node.type].fields.get("time_column")
    times = [column.name for column in source.columns or () if column.kind in MOMENTS]
    if isinstance(field, TimeColumn) and len(times) == 1 and not matches(field.default, times):
        return replace(node, params={"time_column": times[0]})
    return node


def awakened(document: Document, node_id: str) -> Document:
    """The document in which a node has SQL whatever is disabled. The other nodes that pass rows through still do."""
    nodes = dict(document.nodes)
    for other in document.disabled:
        nodes[other] = replace(nodes[other], disabled=other != node_id and len(nodes[other].sources) == 1)
    return replace(document, nodes=nodes, containers={}, orderings=())


def convert(document: Document, compiled: Compiled, type_name: str, schemas: Schemas) -> tuple[Document, list[str]]:
    """Give a node another type. Also returns the names of the settings and inputs that this drops.

    Custom SQL takes the query that the node compiles to. Another type keeps the settings that it has too.
    """
    node, step = document.node(compiled.node.id), STEPS[type_name]
    if node.type == type_name:
        return document, []
    if step is Custom and compiled.sql and compiled.columns is None and node.step and node.step.needs_columns:
        raise FlowError(f"the SQL of {node} depends on its input's columns, which are not known. Connect first.")
    fields = node.step.fields if node.step else {}
    params: Params = {
        k: v for k, v in node.params.items() if k in fields and type(step.fields.get(k)) is type(fields[k])
    }
    dropped = [fields[key].label if key in fields else key for key in node.params if key not in params]
    if step is Custom and compiled.sql:
        params, dropped = {"custom_sql": variables.kept_in_sql(compiled, document)}, []
    elif step is Custom and node.params:
        raise FlowError(f"{node} has no SQL to convert until its problems are mended.")
    elif step is Table and isinstance(table := fields.get("table_name"), TableName) and table.of:
        params["schema"] = getattr(schemas, table.of)
    sources = node.sources[: step.inputs]
    dropped += [f"the input {source}" for source in node.sources[len(sources) :]]
    extra = {key: value for key, value in node.extra.items() if key != "join_spec"}
    edges = {source: kept for source, kept in node.edge_extra.items() if source in sources}
    changed = replace(node, type=type_name, params=params, sources=sources, vacancies=(), extra=extra, edge_extra=edges)
    return edits.put(document, changed), dropped


def earlier(document: Document, node_id: str, versions: Iterable[Node]) -> dict[int, Node]:
    """The node as it would be with each other configuration among these versions, by the first one's number.

    The versions go from the newest back. The node keeps today's inputs, so the SQL of a version that had others is
    renamed to read those that took their places. It misses an input whose place none took.
    """
    node, ctes = document.node(node_id), cte_names(edits.taken_ids(document))
    found: dict[int, Node] = {}
    seen: set[tuple[str, str]] = {(node.type, repr(node.params))}
    last, today = node.fingerprint, _inputs(node)
    heirs: dict[str, str | None] = {source: source for source in today}
    for at, version in enumerate(versions):
        if version.fingerprint == last:
            continue
        last = version.fingerprint
        next_ones = _paired(_inputs(version), list(heirs))
        heirs = {old: heirs[next_ones[old]] if old in next_ones else None for old in _inputs(version)}
        heirs |= _paired([old for old in heirs if not heirs[old]], [new for new in today if new not in heirs.values()])
        params = renamed(version, {old: new for old, new in heirs.items() if new and new != old}, ctes).params
        if params and (version.type, repr(params)) not in seen:
            seen.add((version.type, repr(params)))
            missed = [old for old, new in heirs.items() if not new and old not in today and may_read(version, old)]
            vacancies = (*node.vacancies, *(Vacancy(*entry) for entry in enumerate(missed, len(today))))
            found[at] = replace(node, type=version.type, params=params, extra=version.extra, vacancies=vacancies)
    return found


def _paired(before: Sequence[str], after: Sequence[str]) -> dict[str, str]:
    """Each input that stayed with itself, and those that went with those that came, in order."""
    went, came = [old for old in before if old not in after], [new for new in after if new not in before]
    return {old: old for old in before if old in after} | dict(zip(went, came, strict=False))


def _inputs(node: Node) -> list[str]:
    every = list(node.sources)
    for vacancy in node.vacancies:
        every.insert(vacancy.at, vacancy.id)
    return every


def without_disabled(document: Document) -> Document:
    """The document that gives the same rows with no node disabled."""
    if not document.disabled:
        return document
    idle, result = order.idle(document), document.result()
    if result in idle:
        raise FlowError(f"the result has no rows while {document.nodes[idle[result]]} is disabled. Enable it first.")
    document = edits.choose_result(document, result)
    for node_id in idle:
        document = edits.remove(document, node_id)
    for node_id in [node_id for node_id in order.in_order(document) if node_id in document.disabled]:
        healed, (source,) = rewire.remove_healing(document, [node_id]), document.nodes[node_id].sources
        if all(vacancy.id != node_id for node in healed.nodes.values() for vacancy in node.vacancies):
            document = healed
        else:  # it is one side of a join whose other side is its input, and a join needs two names
            params = Custom.starter(quote(short_name(source, (), cte_names(document.nodes))))
            document = edits.update(
                document, node_id, type=Custom.type, params=params, disabled=False, handling=Handling()
            )
    enabled = {key: replace(container, disabled=False) for key, container in document.containers.items()}
    return replace(document, containers=enabled)
