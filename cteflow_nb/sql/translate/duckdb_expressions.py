"""The expressions that DuckDB spells in its own way: windows, aggregates, subscripts and tests against many values."""

import re
from collections.abc import Sequence
from dataclasses import replace

from cteflow_nb.sql.columns import NUMBERS, Kind
from cteflow_nb.sql.names import quote
from cteflow_nb.sql.translate import casts, functions
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.casting import common, ordered
from cteflow_nb.sql.translate.expressions import Expressions, Rules, bracketed
from cteflow_nb.sql.translate.grammar import Node
from cteflow_nb.sql.translate.overloads import Overloads
from cteflow_nb.sql.translate.terms import Rank, Term, Type, fill, refuse, string

RULES = Rules(
    casts.CASTS,
    *(
        Overloads(casts.CASTS, rules)
        for rules in (functions.SCALARS, functions.SETS, functions.AGGREGATES, functions.WINDOWS)
    ),
)


class DuckDBExpressions(Expressions):
    def window(self, node: Node) -> str:
        if node.op == "name":
            return quote(node.text)
        partition = ", ".join(self.key(key, "PARTITION BY").sql for key in node["partition"])
        parts = [node.text and quote(node.text), partition and f"PARTITION BY {partition}"]
        parts += [f"ORDER BY {self.order(node['order'])}"] if node["order"] else []
        for part in node["frame"]:
            offset = Term(part.text.upper(), t.TEXT) if part.op == "words" else self.term(part)
            if offset.kind is None:
                offset = casts.cast(offset, t.INTEGER if (offset.value or "").isdigit() else t.INTERVAL)
            parts.append(offset.sql)
        return f"({' '.join(filter(None, parts))})"

    def _against_rows(self, subject: Node, operator: str, subquery: Node) -> Term:
        values = self.terms(subject.bare().args if subject.bare().op == "row" else [subject])
        rows = self._query(subquery.args[0], self.scope)
        if len(values) != len(rows.terms) or (len(values) > 1 and not operator.endswith("IN")):
            raise refuse(f"{operator} with a subquery of {len(rows.terms)} columns")
        columns = [Term(f"_rows.v{index}", known) for index, known in enumerate(rows.types)]
        pairs = [casts.comparable(pair, operator) for pair in zip(values, columns, strict=True)]
        sql = bracketed(rows.render(None))
        if [pair[1].sql for pair in pairs] != [column.sql for column in columns]:
            names = ", ".join(f"v{index}" for index in range(len(columns)))
            sql = bracketed(f"SELECT {', '.join(pair[1].sql for pair in pairs)}\nFROM {sql} AS _rows({names})")
        left = pairs[0][0].at(Rank.OTHER) if len(pairs) == 1 else f"({', '.join(pair[0].sql for pair in pairs)})"
        return Term(f"{left} {operator} {sql}", t.BOOLEAN, Rank.TEST)

    def _subscript(self, node: Node) -> Term:
        items, *places = self.terms(node.args)
        if items.kind != Kind.ARRAY or items.type.item.kind == Kind.ARRAY or {p.kind for p in places} != {Kind.INTEGER}:
            raise refuse(f"this subscript of {items.type}")
        # DuckDB counts a place below 1 from the end.
        if len(places) == 1:
            return fill("{0}[{1}]" if int(places[0].value or 0) > 0 else "{0}[greatest({1}, 0)]", items.type.item,
                        items, *places)  # fmt: skip
        first, last = (int(place.constant("a bound of a slice")) for place in places)
        return fill(f"{{0}}[{max(first, 1)}:{max(last, 0)}]", items.type, items)

    def _aggregate(self, node: Node) -> Term:
        tail = "".join(f" FILTER (WHERE {self.condition(test, 'FILTER').sql})" for test in node["filter"])
        tail += "".join(f" OVER {self.window(window)}" for window in node["over"])
        if node["within"]:
            return self._ordered_set(node, tail)
        if node.text == "count" and [arg.op for arg in node.args] == ["row"]:
            columns = ", ".join(self.key(arg, "count()").sql for arg in node.args[0].args)
            args = [Term(f"({columns})", Type(Kind.OTHER, "STRUCT"))]
        else:
            args = list(map(self.sorted if node.text in ("min", "max") else self.term, node.args))
        if node.text in ("lag", "lead") and len(args) == 3:
            shared = common(args[::2], f"{node.text}()")
            args[::2] = [casts.widen(arg, shared).to(shared) for arg in args[::2]]
        order = self.order(node["order"])
        if node["distinct"] and args:
            ordered(args[0], "DISTINCT")
            if args[0].kind == Kind.INTERVAL and node.text in ("sum", "avg"):
                raise refuse(f"{node.text}(DISTINCT interval)")
            # PostgreSQL sorts to find the distinct values, and users count on it.
            if node.text in ("array_agg", "string_agg") and args[0].kind and not node["over"]:
                return self._distinct_list(node, args, tail)
        if node.text == "string_agg" and len(args) == 2:
            args[1].constant("a separator")
        # The arguments join last, so that nothing in the user's text is mistaken for part of a template.
        slots = [replace(arg, sql=f"\0{index}\0") if arg.kind else arg for index, arg in enumerate(args)]
        call = (RULES.windows if node.text in RULES.windows else RULES.aggregates).apply(node.text, slots)

        def written(match: re.Match[str]) -> str:
            if not match[1]:
                return match[0]
            inner = re.sub(r"\0(\d)\0", lambda slot: args[int(slot[1])].sql, match[2])
            text = f"{match[1]}({'DISTINCT ' * len(node['distinct'])}{inner}{order and ' ORDER BY ' + order}){tail}"
            return f"({text})" if tail and call.sql.startswith("::", match.end()) else text

        sql = re.sub(r"@(\w+)\[((?:'[^']*'|[^]])*)\]", written, call.sql)
        return Term(sql, call.type, min(call.rank, Rank.SIGN) if tail else call.rank)

    def _distinct_list(self, node: Node, args: Sequence[Term], tail: str) -> Term:
        """DuckDB cannot match a sort key to a DISTINCT argument that holds a guard, so the list is sorted after."""
        RULES.aggregates.apply(node.text, args)
        keys = node["order"]
        if len(keys) > 1 or (keys and self.term(keys[0].args[0].bare()) != self.term(node.args[0].bare())):
            raise refuse(f"{node.text}(DISTINCT ...) sorted by something else")
        way = keys[0].text if keys else ""
        options = f"'{'DESC' if 'DESC' in way else 'ASC'}', 'NULLS {'FIRST' if 'FIRST' in way else 'LAST'}'"
        items = f"list_sort(array_agg(DISTINCT {args[0].sql}){tail}, {options})"
        if node.text == "array_agg":
            return Term(items, args[0].type.array)
        return Term(f"list_aggregate({items}, 'string_agg', {string(args[1].constant('a separator')).sql})", t.TEXT)

    def _ordered_set(self, node: Node, tail: str) -> Term:
        key, fractions = node["within"][0], self.terms(node.args)
        value, rank = self.key(key.args[0], "WITHIN GROUP"), Rank.SIGN
        if len(node["within"]) == 1 and not key.text.startswith("DESC"):
            if node.text == "mode" and not fractions:  # of values that tie, PostgreSQL takes the least
                return Term(f"list_mode(list_sort(array_agg({value.sql}){tail}))", value.type)
            if node.text in ("percentile_cont", "percentile_disc") and len(fractions) == 1:
                smooth, fraction = node.text == "percentile_cont", fractions[0]
                several = fraction.kind == Kind.ARRAY
                # DuckDB reads a negative fraction as counting from the end.
                if "-" not in fraction.sql and (value.kind in NUMBERS or not smooth):
                    value = casts.cast(value, t.DOUBLE) if smooth else value
                    share = casts.cast(fraction, t.DOUBLE.array if several else t.DOUBLE)
                    if smooth:
                        sql = f"percentile_cont({share.sql}) WITHIN GROUP (ORDER BY {value.sql}){tail}"
                        return Term(sql, value.type.array if several else value.type, rank)
                    if fraction.value and float(fraction.value) <= 1:  # DuckDB's own can land one row away
                        place = f"greatest(ceil({share.sql} * count({value.sql}){tail})::BIGINT, 1)"
                        return Term(f"list_sort(array_agg({value.sql}){tail})[{place}]", value.type)
        raise refuse(f"{node.text}() WITHIN GROUP (ORDER BY {value.type} {key.text}".rstrip() + ")")

    def _against_items(self, value: Term, operator: str, quantifier: str, items: Term) -> Term:
        value, item = casts.comparable([value, Term("_item", items.type.item)], quantifier)
        each = "{1}" if item.sql == "_item" else f"list_transform({{1}}, lambda _item: {item.sql})"
        template = f"CASE WHEN {{1}} IS NOT NULL THEN {{0}} {operator} {quantifier}({each}) END"
        return fill(template, t.BOOLEAN, value, items)

    def _once(self, subject: Term, name: str, body: str) -> str:
        return f"list_transform([{subject.sql}], lambda {name}: {body})[1]"

    def _each(self, items: Term) -> str:
        return f"unnest({items.sql})"
