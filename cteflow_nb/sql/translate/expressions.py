"""Expressions: each node of the tree becomes a typed term."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from cteflow_nb.sql.columns import NUMBERS, Kind
from cteflow_nb.sql.names import quote
from cteflow_nb.sql.translate import casts, functions, literals
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.grammar import COMPARISONS, Node
from cteflow_nb.sql.translate.overloads import Overloads
from cteflow_nb.sql.translate.scopes import Scope
from cteflow_nb.sql.translate.terms import Rank, Term, Type, fill, infix, refuse, string

_SCALARS, _SETS = Overloads(functions.SCALARS), Overloads(functions.SETS)
_AGGREGATES, _WINDOWS = Overloads(functions.AGGREGATES), Overloads(functions.WINDOWS)
_NEGATED = {"!~": "~", "!~*": "~*", "not similar to": "similar to"}
_SPELLED = {"~~": "like", "~~*": "ilike", "!~~": "not like", "!~~*": "not ilike"}


@dataclass(frozen=True)
class Rows:
    """A translated query. `render` writes it, with its columns widened to the given types if there are any."""

    names: Sequence[str]
    terms: Sequence[Term]
    render: Callable[[Sequence[Type] | None], str]

    @property
    def types(self) -> list[Type]:
        return [casts.known(term).type for term in self.terms]


def bracketed(sql: str) -> str:
    """Indent a query, but not the lines of a string or a quoted name within it."""
    return "(\n  " + re.sub(r"""'[^']*'|"[^"]*"|\n""", lambda m: m[0] + "  " * (m[0] == "\n"), sql) + "\n)"


def label(node: Node, *, firm: bool = False) -> str:
    """The name that PostgreSQL gives a column with no alias. That of a type or of CASE yields to any other."""
    node = node.bare()
    if node.op in ("column", "call", "array", "exists", "subquery", "row"):
        return node.text.removesuffix("*") if node.op == "call" else node.text
    if node.op in ("subscript", "collate"):
        return label(node.args[0], firm=firm)
    if node.op in ("cast", "case"):
        inner, own = (node.args[:1], node.args[1].text) if node.op == "cast" else (node["otherwise"], "case")
        return (label(inner[0], firm=True) if inner else "") or ("" if firm else own)
    return ""


def connect(word: str, terms: Sequence[Term]) -> Term:
    rank = Rank[word]
    return Term(f" {word} ".join(term.at(rank) for term in terms), t.BOOLEAN, rank)


def _not(term: Term) -> Term:
    return Term(f"NOT {term.at(Rank.TEST)}", t.BOOLEAN, Rank.NOT)


def operate(operator: str, *args: Term) -> Term:
    if operator in _NEGATED:
        return _not(operate(_NEGATED[operator], *args))
    if len(args) == 2 and (operator in COMPARISONS or operator.startswith("is ")):
        left, right = casts.comparable(args, "a comparison")
        return infix(left, operator.upper(), right, t.BOOLEAN, Rank.TEST)
    return _SCALARS.apply(_SPELLED.get(operator, operator).replace(" ", "_"), args)


class Expressions:
    def __init__(self, scope: Scope, query: Callable[[Node, Scope], Rows]) -> None:
        self.scope, self._query = scope, query

    def term(self, node: Node) -> Term:
        if node.op in ("row", "star"):
            raise refuse("a row as a value")
        translate: Callable[[Node], Term] = getattr(self, f"_{node.op}")
        return translate(node)

    def terms(self, nodes: Sequence[Node]) -> list[Term]:
        return [self.term(node) for node in nodes]

    def condition(self, node: Node, construct: str) -> Term:
        return casts.condition(self.term(node), construct)

    def key(self, node: Node, construct: str) -> Term:
        """What to sort or group by. A literal is cast, since DuckDB would refuse it or read it as a position."""
        term = casts.ordered(casts.known(self.sorted(node)), construct)
        return term if term.value is None else Term(f"{term.at(Rank.ATOM)}::{term.type.duck}", term.type)

    def order(self, keys: Sequence[Node]) -> str:
        return ", ".join(f"{self.key(key.args[0], 'ORDER BY').sql} {key.text}".rstrip() for key in keys)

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

    def rows_of(self, call: Node) -> Term:
        """The rows of a function that returns a set, as an array."""
        return _SETS.apply(call.text, self.terms(call.args))

    def _string(self, node: Node) -> Term:
        return string(node.text)

    def _number(self, node: Node) -> Term:
        return literals.number(node.text)

    def _constant(self, node: Node) -> Term:
        return t.NULL if node.text == "null" else Term(node.text.upper(), t.BOOLEAN)

    def _column(self, node: Node) -> Term:
        return self.scope.column(node.text, node.args[-1].text if node.args else None)

    def _brackets(self, node: Node) -> Term:
        term = self.term(node.args[0])
        return term if term.kind is None else replace(term, sql=f"({term.sql})", rank=Rank.ATOM)

    def _collate(self, node: Node) -> Term:
        if node.text != "default":
            raise refuse(f'COLLATE "{node.text}" here')
        return self.term(node.args[0])

    def sorted(self, node: Node) -> Term:
        """A value that is only sorted or compared, which DuckDB does by code point, as COLLATE "C" asks."""
        if node.op != "collate" or node.text != "C":
            return self.term(node)
        term = casts.known(self.term(node.args[0]))
        if term.kind != Kind.TEXT:
            raise refuse(f"COLLATE of {term.type}")
        return term.native()

    def _logic(self, node: Node) -> Term:
        return connect(node.text.upper(), [self.condition(arg, node.text.upper()) for arg in node.args])

    def _negation(self, node: Node) -> Term:
        return _not(self.condition(node.args[0], "NOT"))

    def _is(self, node: Node) -> Term:
        test = node.text.replace("unknown", "null").upper()
        term = self.term(node.args[0]) if node.text.endswith("null") else self.condition(node.args[0], f"IS {test}")
        return Term(f"{term.at(Rank.OTHER)} IS {test}", t.BOOLEAN, Rank.TEST)

    def _operator(self, node: Node) -> Term:
        left, right = node.args[0].bare(), node.args[-1].bare()
        if left.op == right.op == "row" and node.text in ("=", "<>") and len(left.args) == len(right.args):
            pairs = zip(self.terms(left.args), self.terms(right.args), strict=True)
            return connect("AND" if node.text == "=" else "OR", [operate(node.text, *pair) for pair in pairs])
        return operate(node.text, *map(self.sorted if node.text in COMPARISONS else self.term, node.args))

    def _between(self, node: Node) -> Term:
        value, low, high = self.terms(node.args)
        left, low = casts.comparable([value, low], "BETWEEN")
        again, high = casts.comparable([value, high], "BETWEEN")
        if left == again and (left.kind == low.kind == high.kind or all(x.type.digits for x in (left, low, high))):
            ends = f"{low.at(Rank.OTHER)} AND {high.at(Rank.OTHER)}"
            return Term(f"{left.at(Rank.OTHER)} {node.text.upper()}BETWEEN {ends}", t.BOOLEAN, Rank.TEST)
        both = connect("AND", [operate(">=", left, low), operate("<=", again, high)])
        return _not(both) if node.text else both

    def _member(self, node: Node) -> Term:
        subject, *options = node.args
        if len(options) == 1 and options[0].op == "subquery":
            return self._against_rows(subject, f"{node.text.upper()}IN", options[0])
        if subject.bare().op == "row":
            either = connect("OR", [self._operator(Node("operator", "=", [subject, option])) for option in options])
            return _not(either) if node.text else either
        terms = self.terms(node.args)
        if len(options) > 1 and any(term.type == t.REAL for term in terms):
            if any(term.value is None for term in terms[1:]):
                raise refuse("IN with a real and a list that is not of constants")
            terms = [casts.cast(term, casts.common(terms, "IN")) for term in terms]
        left, *rest = casts.comparable(terms, "IN")
        listed = ", ".join(term.sql for term in rest)
        return Term(f"{left.at(Rank.OTHER)} {node.text.upper()}IN ({listed})", t.BOOLEAN, Rank.TEST)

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

    def _any(self, node: Node) -> Term:
        quantifier, source = node.op.upper(), node.args[-1].bare()
        if source.op == "subquery" and node.text in COMPARISONS:
            return self._against_rows(node.args[0], f"{node.text} {quantifier}", source)
        value, items = self.terms(node.args[:: len(node.args) - 1])
        listed = literals.elements(items.value) if items.kind is None and items.value else []
        if source.op == "array" and source.args:
            listed, shared = casts.blend(self.terms(source.args), "ARRAY")
            listed = [casts.widen(item, shared) for item in listed]
        if listed and not value.volatile:
            return connect("OR" if node.op == "any" else "AND", [operate(node.text, value, item) for item in listed])
        items = casts.cast(items, casts.known(value).type.array) if items.kind is None else items
        if items.kind == Kind.ARRAY and node.text in COMPARISONS and not items.volatile and len(node.args) == 2:
            value, item = casts.comparable([value, Term("_item", items.type.item)], quantifier)
            each = "{1}" if item.sql == "_item" else f"list_transform({{1}}, lambda _item: {item.sql})"
            template = f"CASE WHEN {{1}} IS NOT NULL THEN {{0}} {node.text} {quantifier}({each}) END"
            return fill(template, t.BOOLEAN, value, items)
        raise refuse(f"{node.text.upper()} {quantifier} of this {items.type}")

    _all = _any

    def _exists(self, node: Node) -> Term:
        return Term(f"EXISTS {bracketed(self._query(node.args[0], self.scope).render(None))}", t.BOOLEAN)

    def _subquery(self, node: Node) -> Term:
        rows = self._query(node.args[0], self.scope)
        if len(rows.names) != 1:
            raise refuse(f"a subquery of {len(rows.names)} columns as a value")
        node.text = rows.names[0]
        return Term(bracketed(rows.render(None)), rows.types[0])

    def _case(self, node: Node) -> Term:
        results, shared = casts.blend(self.terms(node.args + node["otherwise"]), "CASE")
        if node["subject"]:
            given = casts.known(self.term(node["subject"][0]))
            subject, *tests = casts.comparable([given, *self.terms(node["tests"])], "CASE")
        else:
            subject, tests = None, [self.condition(test, "WHEN") for test in node["tests"]]
        arms = [f"WHEN {test.sql} THEN {result.sql}" for test, result in zip(tests, results, strict=False)]
        body = " ".join([*arms, *(f"ELSE {result.sql}" for result in results[len(tests) :]), "END"])
        if subject and subject.volatile:  # DuckDB would evaluate it again for each WHEN
            return Term(f"list_transform([{subject.sql}], lambda _case: CASE _case {body})[1]", shared)
        return Term(f"CASE {subject.sql} {body}" if subject else f"CASE {body}", shared)

    def _array(self, node: Node) -> Term:
        return casts.array(self.terms(node.args), t.TEXT)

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

    def _cast(self, node: Node) -> Term:
        source, named = node.args
        sizes = [int(size.text) for size in named.args if size.op == "number" and re.fullmatch(r"\d{1,8}", size.text)]
        if len(sizes) < len(named.args) or len(sizes) > 2:
            raise refuse(f"the type {named.text}(...)")
        target, scale = t.NAMED.get(named.text), sum(sizes[1:])
        if named.text == "numeric" and sizes and scale <= sizes[0] <= 38:
            target = t.decimal(sizes[0] - scale, scale)
        elif not target or (sizes and (named.text, named.op) != ("varchar", "type")):
            raise refuse(f"the type {named.text}{'(...)' * bool(sizes)}")
        if named.op == "array" and source.op == "array":
            return casts.array([casts.cast(item, target) for item in self.terms(source.args)], target)
        term = self.term(source)
        result = casts.cast(term, target.array if named.op == "array" else target)
        if named.text == "varchar" and sizes:
            return fill(f"left({{0}}, {sizes[0]})", t.TEXT, result)
        if node.text == "cast" and result.sql == f"{term.at(Rank.ATOM)}::{result.type.duck}":
            result = replace(result, sql=f"CAST({term.sql} AS {result.type.duck})")
        return replace(result, type=target) if sizes and named.op == "type" else result

    def _call(self, node: Node) -> Term:
        name = node.text
        if name in _AGGREGATES or name in _WINDOWS or node["within"]:
            return self._aggregate(node)
        if any(node.parts.values()) or not (name in _SCALARS or name in _SETS):
            raise refuse(f"{name.removesuffix('*')}()")
        if name in _SETS:
            items = self.rows_of(node)
            return Term(f"unnest({items.sql})", items.type.item)
        return _SCALARS.apply(name, self.terms(node.args))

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
            shared = casts.common(args[::2], f"{node.text}()")
            args[::2] = [casts.widen(arg, shared).to(shared) for arg in args[::2]]
        order = self.order(node["order"])
        if node["distinct"] and args:
            casts.ordered(args[0], "DISTINCT")
            if args[0].kind == Kind.INTERVAL and node.text in ("sum", "avg"):
                raise refuse(f"{node.text}(DISTINCT interval)")
            # PostgreSQL sorts to find the distinct values, and users count on it.
            if node.text in ("array_agg", "string_agg") and args[0].kind and not node["over"]:
                return self._distinct_list(node, args, tail)
        if node.text == "string_agg" and len(args) == 2:
            args[1].constant("a separator")
        # The arguments join last, so that nothing in the user's text is mistaken for part of a template.
        slots = [replace(arg, sql=f"\0{index}\0") if arg.kind else arg for index, arg in enumerate(args)]
        call = (_WINDOWS if node.text in _WINDOWS else _AGGREGATES).apply(node.text, slots)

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
        _AGGREGATES.apply(node.text, args)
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
