"""The expressions that Spark spells in its own way: windows, aggregates, subscripts and tests against many values."""

from collections.abc import Sequence

from cteflow_nb.sql.columns import MOMENTS, Kind
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.casting import common
from cteflow_nb.sql.translate.expressions import Expressions, bracketed, connect, negated
from cteflow_nb.sql.translate.grammar import Node
from cteflow_nb.sql.translate.spark import aggregates, moments
from cteflow_nb.sql.translate.spark.aggregates import DISTINCT, OVER, SortKey
from cteflow_nb.sql.translate.spark.casts import SparkCasts
from cteflow_nb.sql.translate.terms import Rank, Term, Type, plainly, refuse

_AS_THEY_COME = "monotonically_increasing_id()"


def sortable(term: Term) -> Term:
    if term.kind == Kind.ARRAY:
        raise refuse("the order of arrays, in which Spark puts NULL first,")
    return term


class SparkExpressions(Expressions):
    casts: SparkCasts

    def operate(self, operator: str, *args: Term) -> Term:
        return super().operate(operator, *(map(sortable, args) if operator in ("<", "<=", ">", ">=") else args))

    def condition(self, node: Node, construct: str) -> Term:
        tests = [node] if construct == "WHERE" else []
        while tests:
            test = tests.pop().bare()
            tests += test.args if (test.op, test.text) == ("logic", "and") else []
            if test.op == "member":
                test.args[-1].parts["filters"] = [Node("filters")]
        return super().condition(node.bare(), construct)  # Spark reads `t WHERE (ok)` as an alias with its columns

    def _collate(self, node: Node) -> Term:
        return self.term(node.args[0]) if self.casts.setting.lenient else super()._collate(node)

    def sorted(self, node: Node) -> Term:
        return self.term(node) if self.casts.setting.lenient else super().sorted(node)

    def key(self, node: Node, construct: str) -> Term:
        term = super().key(node, construct)
        return term if construct in ("GROUP BY", "PARTITION BY", "count()") else sortable(term)

    def window(self, node: Node, function: str = "") -> str:
        """The query has put each window's definition in the place of its name."""
        partition = ", ".join(self.key(key, "PARTITION BY").sql for key in node["partition"])
        keys, frame = self._sort_keys(node["order"]), [] if function in aggregates.UNFRAMED else node["frame"]
        words = [part.text.upper() if part.op == "words" else self._reach(part, frame[0].text, keys) for part in frame]
        if unknown := next((word for word in words if word.startswith(("GROUPS", "EXCLUDE"))), None):
            raise refuse(f"{unknown.split()[0]} in a window's frame")
        if frame and frame[0].text.startswith("range") and any(part.op != "words" for part in frame):
            keys = [(moments.micros(key) if key.kind in MOMENTS else key, way) for key, way in keys]
        order = ", ".join(f"{key.sql} {way}" for key, way in keys)
        if not order and function in (*aggregates.UNFRAMED, "nth_value"):
            order = "0" if "rank" in function or function == "cume_dist" else _AS_THEY_COME
            words = words or ["ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"] * (function == "nth_value")
        clauses = partition and f"PARTITION BY {partition}", order and f"ORDER BY {order}", *words
        return f"({' '.join(filter(None, clauses))})"

    def _reach(self, node: Node, mode: str, keys: Sequence[SortKey]) -> str:
        reach, key = self.term(node), keys[0][0] if keys else t.NULL
        if mode.startswith("range") and key.kind in MOMENTS:
            reach = self.casts.cast(reach, t.INTERVAL)
            parts = reach.parts if isinstance(reach, moments.Stretch) else (t.NULL, None, None)
            if parts[0] or (parts[1] and key.kind == Kind.INSTANT and self.casts.zone.value != "UTC"):
                raise refuse("a window's RANGE of months, or of a zone's days,")
            return moments.micros(reach).constant("a window's RANGE") + "L"
        if mode.startswith("range") and key.kind != Kind.INTEGER:  # Spark would round the offset to the key's scale
            room, size = key.type.digits, reach.type.digits
            if room and (not size or size[1] > room[1]):
                raise refuse("a window's RANGE that is finer than its key")
        return reach.constant("the size of a window's frame")

    def _sort_keys(self, keys: Sequence[Node]) -> list[SortKey]:
        return [(self.key(key.args[0], "ORDER BY"), key.text) for key in keys]

    def _test(self, node: Node) -> Term | None:
        return next((self.condition(test, "FILTER") for test in node["filter"]), None)

    def _aggregate(self, node: Node) -> Term:
        name, test = node.text, self._test(node)

        def kept(term: Term) -> Term:
            """Spark has no FILTER over a window, and these functions pass over NULL."""
            term = self.casts.known(term)
            return plainly("CASE WHEN {0} THEN {1} END", term.type, test, term) if test else term

        if node["within"]:
            if len(node["within"]) > 1 or "DESC" in node["within"][0].text:
                raise refuse(f"{name}() WITHIN GROUP in this order")
            value = kept(self.key(node["within"][0].args[0], "WITHIN GROUP"))
            return aggregates.ordered_set(self.casts, name, value, self.terms(node.args))
        args = self._arguments(node)
        if any(arg.volatile for arg in args) and not node["over"]:
            raise refuse(f"random() inside {name}()")
        if name in self.rules.windows:
            term = self.rules.windows.apply(name, args)
        elif name in ("array_agg", "string_agg"):
            term = self._listed(node, args, test)
        else:
            term = self.rules.aggregates.apply(name, list(map(kept, args)))
        over = "".join(f" OVER {self.window(window, name)}" for window in node["over"])
        sql = term.sql.replace(DISTINCT, "DISTINCT " * len(node["distinct"])).replace(OVER, over)
        return Term(sql, term.type, term.rank if term.rank < Rank.ATOM or not over else Rank.SIGN)

    def _arguments(self, node: Node) -> list[Term]:
        if node.text == "count*":
            return [Term("1", t.INTEGER)]
        if node.text == "count" and [arg.op for arg in node.args] == ["row"]:
            fields = ", ".join(f"'v{at}', {self.key(arg, 'count()').sql}" for at, arg in enumerate(node.args[0].args))
            return [Term(f"named_struct({fields})", Type(Kind.OTHER, "STRUCT"))]
        args = [sortable(self.sorted(arg)) if node.text in ("min", "max") else self.term(arg) for arg in node.args]
        if node.text in ("lag", "lead") and len(args) == 3:
            shared = common(args[::2], f"{node.text}()")
            args[::2] = [self.casts.widen(arg, shared).to(shared) for arg in args[::2]]
        return args

    def _listed(self, node: Node, args: Sequence[Term], test: Term | None) -> Term:
        self.rules.aggregates.apply(node.text, args)
        value, keys = self.casts.known(args[0]).native(), self._sort_keys(node["order"])
        if node["distinct"]:  # PostgreSQL sorts to find the distinct values, and users count on it
            if any(key.sql != value.sql for key, _ in keys):
                raise refuse(f"{node.text}(DISTINCT ...) sorted by something else")
            keys = keys or [(value, "NULLS LAST")]
        if node.text == "array_agg":
            return aggregates.listed(value, keys, test)
        args[1].constant("a separator")
        present = Term(f"{value.at(Rank.OTHER)} IS NOT NULL", t.BOOLEAN, Rank.TEST)
        items = aggregates.listed(value, keys, connect("AND", [test, present]) if test else present)
        return plainly("array_join({0}, {1})", t.TEXT, items, args[1])

    def _subscript(self, node: Node) -> Term:
        call, places = node.args[0].bare(), self.terms(node.args[1:])
        if (call.op, call.text, len(call.args)) == ("call", "array_agg", 1) and [p.value for p in places] == ["1"]:
            value, keys = self.casts.known(self.term(call.args[0])), self._sort_keys(call["order"])
            if not (call["over"] or call["distinct"]) and (found := aggregates.first(value, keys, self._test(call))):
                return found
        items = self.term(node.args[0])
        if items.kind != Kind.ARRAY or items.type.item.kind == Kind.ARRAY or {p.kind for p in places} != {Kind.INTEGER}:
            raise refuse(f"this subscript of {items.type}")
        if len(places) == 1:
            return plainly("get({0}, {1}::INTEGER - 1)", items.type.item, items, *places)
        first, last = (int(place.constant("a bound of a slice")) for place in places)
        size = max(min(last, 2**30) - max(first, 1) + 1, 0)
        return plainly(f"slice({{0}}, {max(first, 1)}, {size})", items.type, items)

    def _against_rows(self, subject: Node, operator: str, subquery: Node) -> Term:
        """Outside a WHERE, Spark's IN gives false in the place of NULL, and it has no ANY or ALL."""
        values = self.terms(subject.bare().args if subject.bare().op == "row" else [subject])
        rows = self._query(subquery.args[0], self.scope)
        if len(values) != len(rows.terms) or (len(values) > 1 and not operator.endswith("IN")):
            raise refuse(f"{operator} with a subquery of {len(rows.terms)} columns")
        if any(value.volatile for value in values):
            raise refuse(f"a random value {operator} a subquery")
        alias = f"_rows{len(list(self.scope.outward()))}"
        columns = [Term(f"{alias}._v{at}", known) for at, known in enumerate(rows.types)]
        source = f"{bracketed(rows.render(None))} AS {alias}({', '.join(f'_v{at}' for at in range(len(columns)))})"
        sign, _, quantifier = {"IN": "= ANY", "NOT IN": "= ANY"}.get(operator, operator).partition(" ")
        pairs = list(zip(values, columns, strict=True))
        if subquery["filters"] and len(pairs) == 1:
            value, column = self.casts.comparable(pairs[0], operator)
            return Term(f"{value.at(Rank.OTHER)} {operator} (SELECT {column.sql} FROM {source})", t.BOOLEAN, Rank.TEST)
        test = connect("AND", [self.operate(sign, *pair) for pair in pairs])
        test = negated(test) if quantifier == "ALL" else test
        unknown = f"EXISTS (SELECT 1 FROM {source} WHERE ({test.sql}) IS NULL)"
        if sign == "=" and quantifier == "ANY" and len(pairs) == 1:  # this needs no comparison of every pair
            some = f"EXISTS (SELECT 1 FROM {source}"
            unknown = f"{some} WHERE {columns[0].sql} IS NULL) OR {values[0].at(Rank.ATOM)} IS NULL AND {some})"
        holds = f"EXISTS (SELECT 1 FROM {source} WHERE {test.sql})"
        found = Term(f"CASE WHEN {holds} THEN TRUE WHEN {unknown} THEN NULL ELSE FALSE END", t.BOOLEAN)
        return negated(found) if quantifier == "ALL" or operator == "NOT IN" else found

    def _against_items(self, value: Term, operator: str, quantifier: str, items: Term) -> Term:
        if value.volatile:
            raise refuse(f"a random value {operator} {quantifier} of an array")
        test = self.operate(operator, value, Term("_item", items.type.item))
        return Term(f"{'exists' if quantifier == 'ANY' else 'forall'}({items.sql}, _item -> {test.sql})", t.BOOLEAN)

    def _once(self, subject: Term, name: str, body: str) -> str:
        return f"transform(array({subject.sql}), {name} -> {body})[0]"

    def _each(self, items: Term) -> str:
        return f"explode({items.sql})"

    def _cast(self, node: Node) -> Term:
        source, named = node.args
        if named.text == "bytea" and named.op == "type" and self.term(source).sql == "NULL":
            return t.NULL.to(Type(Kind.BYTES, "BLOB"))
        return super()._cast(node)
