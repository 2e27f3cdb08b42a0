"""The CTEs that are better worked out for each of their readers than stored.

PostgreSQL stores a CTE that is read twice. Its readers then have no index and no statistics, and a LIMIT or a
condition of theirs does not reach the table.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise

from cteflow_nb.compiler.query import Compiled, names_read
from cteflow_nb.sql.lexer import code, tree
from cteflow_nb.sql.names import RESERVED
from cteflow_nb.sql.scopes import Usage

_COSTLY = frozenset(
    {"distinct", "group", "having", "over", "order", "limit", "offset", "fetch", "tablesample"}
    | {"union", "intersect", "except", "values"}
)
# Any other function may be slow, volatile or an aggregate.
_CHEAP_CALLS = frozenset(
    {"coalesce", "nullif", "greatest", "least", "between", "now", "date", "date_trunc", "date_bin", "date_part"}
    | {"extract", "abs", "round", "floor", "ceil", "trunc", "lower", "upper", "trim", "length", "numeric", "varchar"}
)


def unstored(nodes: Mapping[str, Compiled], is_table: Callable[[str], bool]) -> Iterator[str]:
    """The nodes that are read twice, and only filter and compute the rows of one table. A view may hide anything."""
    reads = Counter(name for node in nodes.values() for name in names_read(node.sql))
    if not (shared := [node_id for node_id, node in nodes.items() if reads[node.cte] > 1]):
        return
    tables: dict[str, str] = {}  # of each cheap CTE
    for node in nodes.values():
        source = _only_source(node.sql) if node.sound and not node.load.needs_fence else None
        if source is not None and (table := node.tables[0].sql if node.tables else tables.get(source)):
            tables[node.cte] = table
    yield from (node_id for node_id in shared if (table := tables.get(nodes[node_id].cte)) and is_table(table))


def _only_source(sql: str) -> str | None:
    found = code(sql)
    words = [token.name for token in found if token.kind == "word"]
    calls = {token.name for token, after in pairwise(found) if token.name and after.text == "("}
    if words.count("select") != 1 or _COSTLY.intersection(words) or calls - RESERVED - _CHEAP_CALLS:
        return None
    sources = Usage(tree(sql), is_query=True).sources
    return (sources[0].table.name if sources[0].table else "") if len(sources) == 1 else None
