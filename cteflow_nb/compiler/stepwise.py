"""Compile one node at a time, over its inputs' stored rows. A table that an earlier step writes is there by then."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.catalog import Catalog, Tables
from cteflow_nb.compiler.query import Compiled, ctes
from cteflow_nb.errors import FlowError
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.sql import clock
from cteflow_nb.sql.columns import Columns
from cteflow_nb.sql.dialects import DUCKDB, Dialect
from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import distinct, quote
from cteflow_nb.steps.custom import Custom

ROW = "cteflow_row"
_TAKEN = (ROW, "tableoid", "xmin", "cmin", "xmax", "cmax", "ctid", "rowid")  # no table may have a column of these


@dataclass(frozen=True)
class Stored:
    """A step's rows in a scratch table. If their order matters, `ROW` numbers them."""

    table: str
    columns: Columns
    ordered: bool
    rows: int = 0

    @cached_property
    def _names(self) -> list[tuple[str, str]]:
        own = [column.name for column in self.columns]
        kept = distinct([*_TAKEN, *own], ignore_case=True)[len(_TAKEN) :]
        return list(zip(map(quote, own), map(quote, kept), strict=True))

    @property
    def items(self) -> list[str]:
        """What gives the step's columns, from the table."""
        return [own if own == kept else f"{kept} AS {own}" for own, kept in self._names]

    @property
    def select(self) -> str:
        return f"SELECT {', '.join(self.items)}\nFROM {self.table} AS kept" + f"\nORDER BY kept.{ROW}" * self.ordered

    def filling(self, source: str, number: str) -> str:
        """The query that fills the table, from a FROM item with the step's columns."""
        items = [f"{number} AS {ROW}"] * self.ordered + [f"{own} AS {kept}" for own, kept in self._names]
        return f"SELECT {', '.join(items)}\nFROM {source}"


class Stepwise(Analysis):
    """It does once what concerns the whole document. `step` gives an analysis of one node and its stored inputs."""

    def __init__(self, document: Document) -> None:
        super().__init__(document, None, [])
        self._size = 1
        self.read: dict[str, Stored] = {}

    @cached_property
    def offline(self) -> Analysis:
        """All that can be told with no database."""
        return Analysis(self.document, None)

    def filled(self, node_id: str) -> Node:
        return self._filled[node_id][0]

    def step(
        self,
        node_id: str,
        catalog: Catalog,
        stored: Callable[[str], Stored],
        instant: str,
        changes: dict[str, object] | None = None,
    ) -> "Stepwise":
        """With `changes`, of the node as it would be with those parameters."""
        one = copy.copy(self)
        one.nodes, one.read, one._outside, one._stored = {}, {}, set(), stored
        one._catalog, one._tables, one.runs_in = catalog, Tables(catalog), catalog.dialect
        node, faults = self._filled[node_id]
        one._filled = {node_id: (replace(node, params={**node.params, **changes}) if changes else node, faults)}
        for source in node.sources:
            one._stand_in(source)
        compiled = one._compile_anew(self.document.nodes[node_id])
        native = compiled.sql if one.runs_in is one.written_in else compiled.translated
        if (timeless := clock.fixed(native, instant, duckdb=one.runs_in is DUCKDB)) != native:
            typed = timeless if one.runs_in is one.written_in else compiled.sql
            compiled = replace(compiled, sql=typed, translated=timeless, lists_columns=True)
        one.nodes[node_id] = compiled
        return one

    _stored: Callable[[str], Stored]

    def _stand_in(self, node_id: str) -> None:
        self.read[node_id] = rows = self._stored(node_id)
        node, cte = Node(node_id, Custom.type, label=f"The kept rows of {node_id}"), self._ctes[node_id]
        self.nodes[node_id] = Compiled(node, cte, rows.select, columns=rows.columns, sound=True, unstored=True)

    def _beyond_inputs(self, node: Node, name: str) -> str | None:
        if found := super()._beyond_inputs(node, name):
            self._stand_in(found)
        return found

    def chain(self, target: str) -> list[Compiled]:
        return [self.nodes[target]] if target in self.read else list(self.nodes.values())

    def definitions(self, target: str) -> str:
        """The WITH clause that ends in the node, or a FlowError with its errors."""
        if errors := [problem for problem in self.nodes[target].problems if problem.severity == "error"]:
            raise FlowError(problems=errors, details=self.nodes[target].details or None)
        return "WITH\n\n" + ",\n\n".join(ctes(self.chain(target), self.document, self.runs_in))

    def query(self, target: str, *, limit: int | None = None, dialect: Dialect | None = None) -> str:
        return f"{self.definitions(target)}\n\nSELECT *\nFROM {quote(self.nodes[target].cte)}"

    def keeps_order(self, target: str) -> bool:
        sorts = any(token.kind == "word" and token.name == "order" for token in code(self.nodes[target].sql))
        return sorts or any(rows.ordered for rows in self.read.values())
