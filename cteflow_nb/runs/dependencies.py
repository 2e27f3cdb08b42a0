"""Steps that touch one table and have no order between them."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from cteflow_nb.compiler.catalog import Schemas
from cteflow_nb.errors import FlowError, Problem
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.graph.handling import End, Ordering
from cteflow_nb.graph.sequence import Sequence
from cteflow_nb.runs import subflows
from cteflow_nb.runs.subflows import Home
from cteflow_nb.sql.dialects import DIALECTS
from cteflow_nb.sql.lexer import tree
from cteflow_nb.sql.names import quote
from cteflow_nb.sql.scopes import Usage
from cteflow_nb.steps.base import Build, Input


@dataclass(frozen=True)
class Proposal:
    """`then` reads the table that `first` writes, so it should wait for it."""

    first: str
    then: str
    table: str


class Dependencies:
    """It goes by the names in the flow, so it needs no database, and does not see through views."""

    def __init__(self, document: Document, home: Home, schemas: Schemas) -> None:
        self._document, self._schemas = document, schemas
        self._steps = {node.id: list(subflows.within(node, home)) for node in subflows.enabled(document)}
        self._writers: dict[str, list[str]] = defaultdict(list)
        for node_id, steps in self._steps.items():
            for table in dict.fromkeys(node.step.writes().lower() for node in steps if node.step):
                if table:
                    self._writers[table].append(node_id)

    def proposals(self) -> list[Proposal]:
        """Each holds with those before it accepted: none closes a cycle, or says what another has said."""
        document, found = self._document, []
        for reader, steps in self._steps.items() if self._writers else ():
            for table in dict.fromkeys(table for node in steps for table in tables_read(node, document, self._schemas)):
                for writer in self._writers.get(table, ()):
                    if _are_unordered(Sequence(document), writer, reader):
                        edge = Ordering(End("node", writer), End("node", reader))
                        document = replace(document, orderings=(*document.orderings, edge))
                        found.append(Proposal(writer, reader, f"{self._schemas.output}.{table}"))
        return found

    def problems(self) -> Iterator[Problem]:
        nodes, sequence = self._document.nodes, Sequence(self._document)
        for table, writers in self._writers.items():
            for one, other in itertools.combinations(writers, 2):
                if not (nodes[one].is_output and nodes[other].is_output) and _are_unordered(sequence, one, other):
                    message = (
                        f'this and {one} both write "{table}", in no set order. Put an ordering edge between them.'
                    )
                    yield Problem(other, None, message, "warning", where=str(nodes[other]))


def tables_read(node: Node, document: Document, schemas: Schemas) -> Iterator[str]:
    """The tables of the output schema that a step's SQL names, or may name by the search path."""
    if node.step is None:
        return
    inputs = tuple(Input("cteflow_input", "cteflow_input", None) for _ in range(node.step.inputs or 0))
    build = Build(
        inputs,
        DIALECTS[document.dialect],
        document.timezone,
        schemas,
        lambda name: "cteflow_input" if name.lower().removeprefix("a_") in map(str.lower, node.sources) else None,
        lambda schema, name: Input(name, quote(schema, name), None, "table"),
        connected=True,
    )
    with suppress(FlowError):
        for source in Usage(tree(node.step.select(build).sql), is_query=True).sources:
            path = [part.name.lower() for part in source.path or ()] if not source.own_cte else []
            if path and path[-2:-1] in ([], [schemas.output.lower()]):
                yield path[-1]


def _are_unordered(sequence: Sequence, one: str, other: str) -> bool:
    end = End("node", one)
    return one != other and other not in sequence.after(end) | sequence.before(end)
