"""Compiled nodes, and the one query that they make."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from cteflow_nb.compiler.fences import Load
from cteflow_nb.errors import Problem
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.sql.columns import Columns
from cteflow_nb.sql.dialects import Dialect
from cteflow_nb.sql.lexer import code, indent
from cteflow_nb.sql.names import comment, quote
from cteflow_nb.steps.base import Input, Place


@dataclass(frozen=True)
class Compiled:
    node: Node
    """With the variables' values in its parameters. To edit a node, take it from the document."""
    cte: str
    sql: str = ""
    """In the flow's dialect. It is empty where the parameters make no query."""
    translated: str = ""
    """In the engine's dialect."""
    columns: Columns | None = None
    lists_columns: bool = False
    """The CTE names its columns, as they are not the ones that its query gives."""
    tables: tuple[Input, ...] = ()
    sql_places: tuple[Place, ...] = ()
    """The parameters whose SQL is in the query."""
    load: Load = field(default_factory=Load)
    problems: tuple[Problem, ...] = ()
    details: str = ""
    """The database's words, if it refused the SQL."""
    sound: bool = False
    """Neither this node nor any that feeds it has an error."""
    passes_through: bool = False
    unstored: bool = False
    """It is so cheap that each of several readers should work it out anew."""
    template: Callable[[], str] = field(default=str, compare=False)
    """Gives `sql` with the placeholders still in it, or nothing where they leave no query."""


def assemble(chain: Sequence[Compiled], document: Document, dialect: Dialect, *, limit: int | None = None) -> str:
    """The query for the last node of a chain."""
    lines = [] if document.timezone == "UTC" else [comment(f"Runs in the time zone {document.timezone}.")]
    lines += ["WITH", "", ",\n\n".join(ctes(chain, document, dialect)), "", "SELECT *", f"FROM {quote(chain[-1].cte)}"]
    return "\n".join(lines if limit is None else [*lines, f"LIMIT {limit}"])


def ctes(chain: Sequence[Compiled], document: Document, dialect: Dialect) -> list[str]:
    bodies = [node.sql if dialect.name == document.dialect else node.translated or node.sql for node in chain]
    counts = not dialect.shares_ctes or any(node.unstored for node in chain)
    reads = Counter(name for body in bodies for name in names_read(body)) if counts else Counter()

    def storage(node: Compiled) -> str:
        if (node.load.needs_fence and node is not chain[-1]) or (reads[node.cte] > 1 and not dialect.shares_ctes):
            return "MATERIALIZED "
        return "NOT MATERIALIZED " if reads[node.cte] > 1 and node.unstored else ""

    return [_cte(node, body, storage(node)) for node, body in zip(chain, bodies, strict=True)]


@lru_cache(maxsize=4096)  # each call asks it of every node
def names_read(sql: str) -> tuple[str, ...]:
    """Every name that is not a qualifier: each read of a CTE is among them."""
    found = code(sql)
    return tuple(token.name for token, after in zip(found, [*found[1:], *found[:1]], strict=True) if after.text != ".")


def _cte(compiled: Compiled, body: str, storage: str) -> str:
    node = compiled.node
    heading = node.label if node.label and node.label != node.id else node.title
    heading += " (disabled, so its rows pass through)" if compiled.passes_through else ""
    notes = [comment(text) for text in (heading, node.description) if text.strip()]
    names = ", ".join(quote(column.name) for column in compiled.columns or ()) if compiled.lists_columns else ""
    opening = f"{quote(compiled.cte)}{names and f' ({names})'} AS {storage}("
    return "\n".join([*notes, opening, indent(body), ")"])
