"""The clauses that Spark lacks or reads in its own way."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.columns import Kind
from cteflow_nb.sql.names import quote
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.casting import common
from cteflow_nb.sql.translate.expressions import Rows, bracketed
from cteflow_nb.sql.translate.grammar import Node
from cteflow_nb.sql.translate.parser import Parser
from cteflow_nb.sql.translate.queries import Queries, listed_names, position
from cteflow_nb.sql.translate.scopes import Scope, Shape
from cteflow_nb.sql.translate.spark.expressions import sortable
from cteflow_nb.sql.translate.terms import Term, Type, Untranslatable, refuse

_MOST_ROWS = 2**31 - 1


class SparkParser(Parser):
    def _cte(self) -> Node:
        cte = super()._cte()
        cte.op = "as ("
        return cte

    def _simple(self) -> Node:
        select = super()._simple()
        # To Spark, a comma binds as tightly as JOIN.
        select["sources"][1:] = [
            Node("nested", "", [one]) if one.op in ("join", "natural") else one for one in select["sources"][1:]
        ]
        return select

    def _sort_key(self) -> Node:
        key = super()._sort_key()
        key.text = key.text if "NULLS" in key.text else f"{key.text} NULLS LAST".strip()
        return key


def _own(node: Node) -> Iterator[Node]:
    """A node and all within it, but for its subqueries."""
    yield node
    for child in (*node.args, *(part for parts in node.parts.values() for part in parts)):
        if child.op != "query":
            yield from _own(child)


def _spell_out_windows(select: Node, order: Sequence[Node]) -> None:
    """Spark cannot add a frame to a window that has a name."""
    named = {window.text: window.args[0] for window in select.parts.pop("windows", [])}

    def whole(window: Node) -> Node:
        if not window.text:
            return window
        if window.text not in named:
            raise FlowError(f'there is no window "{window.text}".')
        base = whole(named[window.text])
        return Node("window", "", (), **{part: window[part] or base[part] for part in ("partition", "order", "frame")})

    for node in [inner for part in (*select.args, *select["on"], *order) for inner in _own(part)]:
        if node["over"]:
            node.parts["over"] = [whole(node["over"][0])]


def _without_rows(scope: Scope) -> Scope:
    return Scope(scope.parent and _without_rows(scope.parent), scope.ctes)


class SparkQueries(Queries):
    views: Mapping[str, str] = {}

    def query(self, node: Node, outer: Scope) -> Rows:
        rows = super().query(node, outer)
        picks = (
            node["limit"]
            or node["offset"]
            or any(inner["on"] or inner["over"] for inner in _own(node) if inner.op != "join")
        )
        if picks and any(scope.tables for scope in outer.outward()):
            try:
                super().query(node, _without_rows(outer))
            except Untranslatable:
                raise
            except FlowError:  # Spark 4.3 can take the first rows of them all, in the place of each outer row's
                raise refuse("LIMIT, DISTINCT ON or a window in a subquery that reads the outer row") from None
        return rows

    def _count(self, clause: str, count: Term) -> str:
        if count.sql == "NULL":
            return ""
        return f"{clause} {min(int(count.value), _MOST_ROWS) if count.value else self.casts.cast(count, t.INTEGER).sql}"

    def _recursion(self, cte: Node, scope: Scope) -> tuple[Rows, list[Type]]:
        if cte.args[0].args[0].text == "union":
            raise refuse("a recursive UNION without ALL")
        return super()._recursion(cte, scope)

    def _values(self, node: Node, scope: Scope, *, named: bool) -> Rows:
        """Spark's VALUES takes only constants."""
        rows = super()._values(node, scope, named=named)
        if (
            all(
                re.fullmatch(r"[^(]*", term.sql)
                for row in node.args
                for term in self._expressions(scope).terms(row.args)
            )
            and not scope.fields
        ):
            return replace(rows, render=lambda types: rows.render(types or rows.types))

        def render(types: Sequence[Type] | None) -> str:
            typed = (self._typed(self._expressions(scope).terms(row.args), types or rows.types) for row in node.args)
            items = (
                ", ".join(f"{term.sql} AS {name}" for term, name in zip(row, rows.names, strict=True)) for row in typed
            )
            sql = "\nUNION ALL ".join(f"SELECT {listed}" for listed in items)
            return f"SELECT *\nFROM {bracketed(sql)} AS _values"

        return replace(rows, render=render)

    def _select(self, node: Node, order: Sequence[Node], outer: Scope) -> tuple[Rows, str]:
        _spell_out_windows(node, order)
        groups = [inner for group in node["group"] for inner in _own(group)]
        if any(
            one.text in ("rollup (", "cube (") if one.op == "sets" else one.op == "row" and not one.args
            for one in groups
        ):
            raise refuse("ROLLUP, CUBE or GROUP BY (), whose grand total Spark leaves out when there are no rows,")
        calls = [(item, inner) for item in node.args for inner in _own(item) if inner.op == "call"]
        sets = [inner is item.args[0] for item, inner in calls if inner.text in self.rules.sets]
        if sets not in ([], [True]):
            raise refuse("a function that returns a set, beside another or inside an expression,")
        is_plain = (
            not node["group"]
            and node.text != "distinct"
            and not any(inner["over"] for key in order for inner in _own(key))
        )
        if not node["on"] and (is_plain or all(key.args[0].bare().op in ("column", "number") for key in order)):
            rows, keys = super()._select(node, order, outer)
        else:
            rows, keys = self._sorted_outside(node, order, outer)
        for key in order:
            if (at := position(key.args[0], rows.names, rows.terms)) is not None:
                sortable(rows.terms[at])
        return rows, keys

    def _sorted_outside(self, node: Node, order: Sequence[Node], outer: Scope) -> tuple[Rows, str]:
        """Each key is a column of an inner query. DISTINCT ON then keeps the first row of each group."""
        inner = Node("select", "distinct" * (node.text == "distinct"), node.args, **{**node.parts, "on": []})
        shown = super()._select(inner, (), outer)[0]

        def column(key: Node) -> str:
            if (at := position(key, shown.names, shown.terms)) is None:
                at = len(shown.names) + len(inner.args) - len(node.args)
                inner.args.append(
                    Node("item", f"_key{at}", [key.args[0] if key.op == "collate" and key.text == "C" else key])
                )
            return f"_sorted._c{at}"

        groups = ", ".join(map(column, node["on"]))
        keys = ", ".join(f"{column(key.args[0])} {key.text}" for key in order)
        rows = super()._select(inner, (), outer)[0]
        if inner.text and not {term.sql for term in rows.terms} <= {term.sql for term in shown.terms}:
            raise FlowError("with DISTINCT, each key of ORDER BY must be in the select list.")
        numbered = listed_names([f"_c{at}" for at in range(len(rows.names))])

        def render(types: Sequence[Type] | None) -> str:
            every = types and [*types, *rows.types[len(types) :]]
            source, first = f"{bracketed(rows.render(every))} AS _sorted{numbered}", ""
            if groups:
                place = f"row_number() OVER (PARTITION BY {groups} ORDER BY {keys or groups}) AS _place"
                source, first = bracketed(f"SELECT *, {place}\nFROM {source}") + " AS _sorted", "\nWHERE _place = 1"
            items = ", ".join(f"_sorted._c{at} AS {quote(name)}" for at, name in enumerate(shown.names))
            return f"SELECT {items}\nFROM {source}{first}"

        return Rows(shown.names, shown.terms, render), keys

    def _table(self, node: Node, scope: Scope) -> tuple[str, Shape, bool]:
        sql, shape, listed = super()._table(node, scope)
        is_cte = any(node.text in outer.ctes for outer in scope.outward())
        view = None if node.args or is_cte else self.views.get(node.text.lower())
        return (quote(view), shape, True) if view else (sql, shape, listed)

    def _computed(self, node: Node, scope: Scope, alias: str) -> tuple[str, Shape, bool]:
        source = node.args[0]
        if node.op != "function":
            return super()._computed(node, scope, alias)
        if source.op != "call":
            raise refuse("this expression in FROM")
        expressions, counted = self._expressions(scope), len(node["ordinality"])
        items, args = expressions.rows_of(source), expressions.terms(source.args)
        shape = Shape([alias or source.text, *["ordinality"] * counted], [items.type.item, *[t.BIGINT] * counted])
        ends = [int(arg.value) for arg in args if arg.kind == Kind.INTEGER and arg.value]
        if source.text == "generate_series" and len(ends) == len(args) and not counted and (step := [*ends, 1][2]):
            # An array would have to fit in one task's memory.
            series = f"range({ends[0]}, {ends[1] + (1 if step > 0 else -1)}, {step})"
            return f"(SELECT {Term('id', t.BIGINT).to(common(args, 'a series')).sql} FROM {series})", shape, True
        lateral = "LATERAL " * bool(scope.fields)
        if counted:
            return f"{lateral}(SELECT col, pos + 1L FROM posexplode({items.sql}))", shape, True
        return f"{lateral}explode({items.sql})", shape, True
