"""What the tables that a node's SQL names are, and which columns they have."""

from collections.abc import Callable, Iterable
from functools import partial

from cteflow_nb.compiler import naming
from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.catalog import Catalog, Tables
from cteflow_nb.compiler.query import Compiled
from cteflow_nb.errors import FlowError, Problem, listing, nearest
from cteflow_nb.graph import order
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.sql.binding import Binding
from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import matches
from cteflow_nb.sql.slots import Find, Table


def node_named(document: Document, node: Node, name: str) -> str | None:
    """The input, or else the ancestor, that a table's name in a node's SQL stands for."""
    return naming.named(name, dict.fromkeys(node.sources)) or naming.named(
        name, sorted(order.upstream(document, node.sources))
    )


class Reader:
    """Reads the SQL of an analysis. A node's table has the id of its CTE."""

    def __init__(
        self, document: Document, catalog: Catalog | None, targets: Iterable[str], check_cancelled: Callable[[], None]
    ) -> None:
        self.catalog, self.check_cancelled = catalog, check_cancelled
        self.analysis = Analysis(document, catalog, targets, check_cancelled)
        self.node_ids = {compiled.cte: node_id for node_id, compiled in self.analysis.nodes.items()}
        self._tables = Tables(catalog)

    def typed(self, node: Node) -> Find:
        """For SQL as it is stored, in which a node has several names."""

        def find(schema: str | None, name: str) -> Table | None:
            node_id = None if schema else node_named(self.analysis.document, node, name)
            return self._find(schema, self.analysis.nodes[node_id].cte if node_id else name)

        return find

    def bound(self, node_id: str, within: Analysis | None = None) -> Binding:
        """A node's compiled SQL, here or in another analysis of the same nodes."""
        analysis = within or self.analysis
        return Binding(analysis.nodes[node_id].sql, partial(self._find, analysis=analysis), analysis.written_in)

    def _find(self, schema: str | None, name: str, analysis: Analysis | None = None) -> Table | None:
        if schema is None and name in self.node_ids:
            return Table(name, (analysis or self.analysis).nodes[self.node_ids[name]].columns)
        columns = self._tables.columns(schema, name)
        return None if columns is None else Table(".".join(filter(None, (schema, name))), columns)


def column_names(analysis: Analysis, node_id: str) -> list[str]:
    return [column.name for column in analysis.nodes[node_id].columns or ()]


def column_of(analysis: Analysis, node_id: str, name: str) -> str:
    """A node's own spelling of a column, or a FlowError that says why it has none."""
    analysis.one_pass(node_id)
    names = column_names(analysis, node_id)
    if len(found := matches(name, names)) == 1:
        return found[0]
    if found:
        message = f'"{name}" could be {" or ".join(found)}. Write it in its own letter case.'
    elif analysis.nodes[node_id].columns is None:
        message = "its columns are not known with no connection. Give the flow one: flow.db = cf.connect(…)."
    else:
        message = f'there is no column "{name}".{nearest(name, names)}\nIt has: {listing(names)}.'
    raise refusal(analysis.document.nodes[node_id], message)


def difference(was: Compiled, now: Compiled) -> str | None:
    """How a node's rows would differ, when only the names of the nodes that it reads should have changed."""
    if not was.sound:
        return None
    if errors := [problem.message for problem in now.problems if problem.severity == "error"]:
        return f"it would fail with: {errors[0].splitlines()[0].rstrip('.')}"
    if [column.name for column in was.columns or ()] != [column.name for column in now.columns or ()]:
        return "a column is named after its input"
    before, after = ([token.text for token in code(node.sql) if token.kind == "string"] for node in (was, now))
    return None if before == after else "the name of its input is a value in its rows"


def refusal(node: Node, message: str) -> FlowError:
    return FlowError(problems=[Problem(node.id, None, message, where=str(node))])
