"""Where a CTE must be MATERIALIZED to keep the query plannable.

PostgreSQL folds a chain of CTEs into one query. Planning that takes time cubic in the chain's length, and each
`x + x` doubles the expression behind `x`. Each fold also walks the whole query, with the copies that earlier folds
left in it, so the larger the flow, the shorter its folds must be. While it plans, the server ignores both timeouts
and cancelling.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import RESERVED

MOST_FOLDED = 50
LARGEST_EXPRESSION = 2_000
_WALKS = 2_000_000  # gives folds of 50 up to 200 nodes, of 8 at 500, and none past 1,000


@dataclass(frozen=True)
class Load:
    """What a node brings into the query that reads it: a number of CTEs, and the size of each computed column."""

    ctes: int = 0
    sizes: Mapping[str, int] = field(default_factory=dict)
    needs_fence: bool = False


def most_folded(nodes_in_query: int) -> int:
    return min(MOST_FOLDED, _WALKS // nodes_in_query**2)


def load(select: str, inputs: Iterable[Load], nodes_in_query: int) -> Load:
    folded = [other for other in inputs if not other.needs_fence]
    inherited: dict[str, int] = {}
    for other in folded:
        inherited |= {name: max(size, inherited.get(name, 0)) for name, size in other.sizes.items()}
    sizes, size, depth = dict(inherited), 0, 0
    for before, token in pairwise(code(select)):
        depth += (before.text == "(") - (before.text == ")")
        if before.text.lower() == "as" and token.name and token.name not in RESERVED:
            sizes[token.name] = size + 1
        elif (token.text == "," and depth == 0) or token.text.lower() == "select":
            size = 0
        elif token.name:
            size += inherited.get(token.name, 1)
    ctes = 1 + max((other.ctes for other in folded), default=0)
    most = most_folded(nodes_in_query)
    return Load(ctes, sizes, ctes >= most or max(sizes.values(), default=0) > LARGEST_EXPRESSION)
