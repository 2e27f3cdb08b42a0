"""How the two sides of a join meet: which keys are likely, and a flow that counts the matches."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from cteflow_nb.compiler import naming, rewire
from cteflow_nb.graph import edits
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.sql import summaries
from cteflow_nb.sql.columns import MOMENTS, NUMBERS, Column, Columns, Kind
from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import quote

NUMBER, ROWS = "key number, {}", "rows with the key, {}"
"""The columns that `counted` adds to side 0 and to side 1."""
_KEY = re.compile(r"(^|[\W_])(id|key|code|number|no|uuid|imei|vin)$|(?-i:[a-z]I[dD])$", re.IGNORECASE)


def is_join(node: Node) -> bool:
    return node.type == "sql"


def is_key(name: str) -> bool:
    """Whether a column's name is that of an identifier."""
    return bool(_KEY.search(name))


def _family(column: Column) -> object:
    return next((kinds for kinds in (NUMBERS, MOMENTS) if column.kind in kinds), column.kind)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def likely_keys(left: Columns, right: Columns, names: tuple[str, str]) -> list[tuple[str, str]]:
    """Pairs of columns of one name, or such as `id` of `vehicles` and `vehicle_id`. Identifiers come first."""

    def spellings(column: Column, table: str) -> set[str]:
        stems = ("", table, table.removesuffix("s"), table.removesuffix("es"))
        return {_plain(stem + column.name) for stem in (stems if is_key(column.name) else stems[:1])}

    def rank(one: Column, other: Column) -> int:
        if is_key(one.name):
            return int(_plain(one.name) == _plain(other.name) == "id")  # each table's own id seldom means the same
        return 2 if one.kind in MOMENTS else 3

    lefts = {column: spellings(column, names[0]) for column in left}
    rights = {column: spellings(column, names[1]) for column in right}
    pairs = [
        (one, other)
        for one, other in product(left, right)
        if (_plain(one.name) in rights[other] or _plain(other.name) in lefts[one])
        and (_family(one) == _family(other) or None in (one.kind, other.kind))
        and one.kind not in (Kind.FLOAT, Kind.BOOLEAN, Kind.JSON, Kind.OTHER)
    ]
    return [(one.name, other.name) for one, other in sorted(pairs, key=lambda pair: rank(*pair))]


def keys_of(join: Node, side: int, columns: Columns) -> list[Column]:
    """The columns of one side that the condition names."""
    found, named = code(str(join.params.get("join_condition", ""))), set()
    for at, token in enumerate(found):
        owner = naming.named(found[at - 2].name, join.sources) if at > 1 and found[at - 1].text == "." else None
        if owner in (None, join.sources[side]):
            named.add(token.name.lower())
    return [column for column in columns if column.name.lower() in named]


def counted(document: Document, join: Node, sides: tuple[Columns, Columns], kept: int) -> Document:
    """The flow with the join made an outer one that keeps a side, over each side's distinct keys and their counts.

    So a join that would multiply its rows a thousandfold is measured without being run.
    """
    words = {token.text.lower() for token in code(str(join.params.get("join_condition", "")))}
    for side, (source, columns) in enumerate(zip(join.sources, sides, strict=True)):
        keys, cte = keys_of(join, side, columns), quote(naming.cte_names(document.nodes)[source])
        # A subquery or a whole row may need more than the keys, and some types cannot be grouped.
        groups = keys and words.isdisjoint({"select", "*"}) and all(_can_group(key) for key in keys)
        added = f"row_number() OVER () AS {quote(NUMBER.format(side))}, {'count(*)' if groups else 1} AS "
        listed = ", ".join(quote(column.name) for column in (keys if groups else dict.fromkeys([*keys, *columns])))
        sql = f"SELECT {listed}, {added}{quote(ROWS.format(side))} FROM {cte}"
        # With no declared scale, 1.0 equals 1.00, yet a condition can tell them apart.
        forms = "".join(f", CAST({quote(key.name)} AS text)" for key in keys if key.type == "numeric")
        params = {"custom_sql": f"{sql} GROUP BY {listed}{forms}" if groups else sql}
        node = Node(edits.free_id(edits.taken_ids(document), f"keys_of_side_{side}", numbered=False), "custom")
        document = rewire.insert(edits.put(document, replace(node, params=params)), node.id, source, join.id)
    return edits.set_params(document, join.id, {"join_type": ("LEFT", "RIGHT")[kept], "select_columns": None})


def summary(query: str, columns: Columns, side: int, keys: Sequence[str]) -> str:
    """The query about the join of `counted`. Each side has its keys first, and the two added columns last."""
    names = [column.name for column in columns]
    ends = [names.index(ROWS.format(at)) for at in (0, 1)]
    own = range(ends[0] + 1, ends[1]) if side else range(ends[0])
    return summaries.matches(query, columns, [ends[side] - 1, ends[side], *own[: len(keys)]], ends[1 - side])


def _can_group(column: Column) -> bool:
    """A day and 24 hours would form one group, though they lead to different times."""
    return column.kind not in (Kind.JSON, Kind.OTHER, Kind.ARRAY, Kind.INTERVAL)
