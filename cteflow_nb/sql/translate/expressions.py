"""Expressions: each node of the tree becomes a typed term."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from cteflow_nb.sql.columns import Kind
from cteflow_nb.sql.translate import literals
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.casting import Casting, common, ordered
from cteflow_nb.sql.translate.grammar import COMPARISONS, Node
from cteflow_nb.sql.translate.overloads import Overloads
from cteflow_nb.sql.translate.scopes import Scope
from cteflow_nb.sql.translate.terms import Rank, Term, Type, infix, refuse, string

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
        return [t.TEXT if term.type == t.UNKNOWN else term.type for term in self.terms]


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


def negated(term: Term) -> Term:
    return Term(f"NOT {term.at(Rank.TEST)}", t.BOOLEAN, Rank.NOT)


class Rules(NamedTuple):
    """An engine's functions. Each of `sets` gives its rows as one array."""

    casts: Casting
    scalars: Overloads
    sets: Overloads
    aggregates: Overloads
    windows: Overloads


class Expressions(ABC):
    def __init__(self, rules: Rules, scope: Scope, query: Callable[[Node, Scope], Rows]) -> None:
        self.rules, self.casts, self.scope, self._query = rules, rules.casts, scope, query

    @abstractmethod
    def window(self, node: Node) -> str: ...

    @abstractmethod
    def _aggregate(self, node: Node) -> Term: ...

    @abstractmethod
    def _subscript(self, node: Node) -> Term: ...

    @abstractmethod
    def _against_rows(self, subject: Node, operator: str, subquery: Node) -> Term:
        """The operator is IN, NOT IN, or a comparison with ANY or ALL."""

    @abstractmethod
    def _against_items(self, value: Term, operator: str, quantifier: str, items: Term) -> Term: ...

    @abstractmethod
    def _once(self, subject: Term, name: str, body: str) -> str:
        """The body, in which the name stands for one evaluation of the subject."""

    @abstractmethod
    def _each(self, items: Term) -> str:
        """An entry of a select list that gives a row for each item of an array."""

    def operate(self, operator: str, *args: Term) -> Term:
        if operator in _NEGATED:
            return negated(self.operate(_NEGATED[operator], *args))
        if len(args) == 2 and (operator in COMPARISONS or operator.startswith("is ")):
            left, right = self.casts.comparable(args, "a comparison")
            return infix(left, operator.upper(), right, t.BOOLEAN, Rank.TEST)
        return self.rules.scalars.apply(_SPELLED.get(operator, operator).replace(" ", "_"), args)

    def term(self, node: Node) -> Term:
        if node.op in ("row", "star"):
            raise refuse("a row as a value")
        translate: Callable[[Node], Term] = getattr(self, f"_{node.op}")
        return translate(node)

    def terms(self, nodes: Sequence[Node]) -> list[Term]:
        return [self.term(node) for node in nodes]

    def condition(self, node: Node, construct: str) -> Term:
        return self.casts.condition(self.term(node), construct)

    def key(self, node: Node, construct: str) -> Term:
        """What to sort or group by. A literal is cast, since an engine would refuse it or read it as a position."""
        term = ordered(self.casts.known(self.sorted(node)), construct)
        return term if term.value is None else Term(f"{term.at(Rank.ATOM)}::{term.type.carrier}", term.type)

    def order(self, keys: Sequence[Node]) -> str:
        return ", ".join(f"{self.key(key.args[0], 'ORDER BY').sql} {key.text}".rstrip() for key in keys)

    def rows_of(self, call: Node) -> Term:
        """The rows of a function that returns a set, as an array."""
        return self.rules.sets.apply(call.text, self.terms(call.args))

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
        """A value that is only sorted or compared, which the engines do by code point, as COLLATE "C" asks."""
        if node.op != "collate" or node.text != "C":
            return self.term(node)
        term = self.casts.known(self.term(node.args[0]))
        if term.kind != Kind.TEXT:
            raise refuse(f"COLLATE of {term.type}")
        return term.native()

    def _logic(self, node: Node) -> Term:
        return connect(node.text.upper(), [self.condition(arg, node.text.upper()) for arg in node.args])

    def _negation(self, node: Node) -> Term:
        return negated(self.condition(node.args[0], "NOT"))

    def _is(self, node: Node) -> Term:
        test = node.text.replace("unknown", "null").upper()
        term = self.term(node.args[0]) if node.text.endswith("null") else self.condition(node.args[0], f"IS {test}")
        return Term(f"{term.at(Rank.OTHER)} IS {test}", t.BOOLEAN, Rank.TEST)

    def _operator(self, node: Node) -> Term:
        left, right = node.args[0].bare(), node.args[-1].bare()
        if left.op == right.op == "row" and node.text in ("=", "<>") and len(left.args) == len(right.args):
            pairs = zip(self.terms(left.args), self.terms(right.args), strict=True)
            return connect("AND" if node.text == "=" else "OR", [self.operate(node.text, *pair) for pair in pairs])
        return self.operate(node.text, *map(self.sorted if node.text in COMPARISONS else self.term, node.args))

    def _between(self, node: Node) -> Term:
        value, low, high = self.terms(node.args)
        left, low = self.casts.comparable([value, low], "BETWEEN")
        again, high = self.casts.comparable([value, high], "BETWEEN")
        if left == again and (left.kind == low.kind == high.kind or all(x.type.digits for x in (left, low, high))):
            ends = f"{low.at(Rank.OTHER)} AND {high.at(Rank.OTHER)}"
            return Term(f"{left.at(Rank.OTHER)} {node.text.upper()}BETWEEN {ends}", t.BOOLEAN, Rank.TEST)
        both = connect("AND", [self.operate(">=", left, low), self.operate("<=", again, high)])
        return negated(both) if node.text else both

    def _member(self, node: Node) -> Term:
        subject, *options = node.args
        if len(options) == 1 and options[0].op == "subquery":
            return self._against_rows(subject, f"{node.text.upper()}IN", options[0])
        if subject.bare().op == "row":
            either = connect("OR", [self._operator(Node("operator", "=", [subject, option])) for option in options])
            return negated(either) if node.text else either
        terms = self.terms(node.args)
        if len(options) > 1 and any(term.type == t.REAL for term in terms):
            if any(term.value is None for term in terms[1:]):
                raise refuse("IN with a real and a list that is not of constants")
            terms = [self.casts.cast(term, common(terms, "IN")) for term in terms]
        left, *rest = self.casts.comparable(terms, "IN")
        listed = ", ".join(term.sql for term in rest)
        return Term(f"{left.at(Rank.OTHER)} {node.text.upper()}IN ({listed})", t.BOOLEAN, Rank.TEST)

    def _any(self, node: Node) -> Term:
        quantifier, source = node.op.upper(), node.args[-1].bare()
        if source.op == "subquery" and node.text in COMPARISONS:
            return self._against_rows(node.args[0], f"{node.text} {quantifier}", source)
        value, items = self.terms(node.args[:: len(node.args) - 1])
        listed = literals.elements(items.value) if items.kind is None and items.value else []
        if source.op == "array" and source.args:
            listed, shared = self.casts.blend(self.terms(source.args), "ARRAY")
            listed = [self.casts.widen(item, shared) for item in listed]
        if listed and not value.volatile:
            return connect(
                "OR" if node.op == "any" else "AND", [self.operate(node.text, value, item) for item in listed]
            )
        items = self.casts.cast(items, self.casts.known(value).type.array) if items.kind is None else items
        if items.kind != Kind.ARRAY or node.text not in COMPARISONS or items.volatile or len(node.args) != 2:
            raise refuse(f"{node.text.upper()} {quantifier} of this {items.type}")
        return self._against_items(value, node.text, quantifier, items)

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
        results, shared = self.casts.blend(self.terms(node.args + node["otherwise"]), "CASE")
        if node["subject"]:
            given = self.casts.known(self.term(node["subject"][0]))
            subject, *tests = self.casts.comparable([given, *self.terms(node["tests"])], "CASE")
        else:
            subject, tests = None, [self.condition(test, "WHEN") for test in node["tests"]]
        arms = [f"WHEN {test.sql} THEN {result.sql}" for test, result in zip(tests, results, strict=False)]
        body = " ".join([*arms, *(f"ELSE {result.sql}" for result in results[len(tests) :]), "END"])
        if subject and subject.volatile:  # an engine would evaluate it again for each WHEN
            return Term(self._once(subject, "_case", f"CASE _case {body}"), shared)
        return Term(f"CASE {subject.sql} {body}" if subject else f"CASE {body}", shared)

    def _array(self, node: Node) -> Term:
        return self.casts.array(self.terms(node.args), t.TEXT)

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
            return self.casts.array([self.casts.cast(item, target) for item in self.terms(source.args)], target)
        term = self.term(source)
        result = self.casts.cast(term, target.array if named.op == "array" else target)
        if named.text == "varchar" and sizes:
            return self.casts.fill(f"left({{0}}, {sizes[0]})", t.TEXT, result)
        if node.text == "cast" and result.sql == f"{term.at(Rank.ATOM)}::{result.type.carrier}":
            result = replace(result, sql=f"CAST({term.sql} AS {result.type.carrier})")
        return replace(result, type=target) if sizes and named.op == "type" else result

    def _call(self, node: Node) -> Term:
        name = node.text
        if name in self.rules.aggregates or name in self.rules.windows or node["within"]:
            return self._aggregate(node)
        if any(node.parts.values()) or not (name in self.rules.scalars or name in self.rules.sets):
            raise refuse(f"{name.removesuffix('*')}()")
        if name in self.rules.sets:
            items = self.rows_of(node)
            return Term(self._each(items), items.type.item)
        return self.rules.scalars.apply(name, self.terms(node.args))
