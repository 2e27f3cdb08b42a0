"""The grammar of expressions, with PostgreSQL's precedence.

sqlglot's parser rewrites calls, drops clauses and binds some operators differently, so its tree cannot show that
a query is one whose meaning is known. This one reads only what is translated.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from cteflow_nb.sql.names import RESERVED
from cteflow_nb.sql.translate.terms import refuse
from cteflow_nb.sql.translate.tokens import Cursor

COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
_BINDING = {"or": 1, "and": 2, "is": 4, "isnull": 4, "notnull": 4, **dict.fromkeys(COMPARISONS, 5)}
_BINDING |= dict.fromkeys(("not", "between", "in", "like", "ilike", "similar"), 6)
_BINDING |= {"+": 8, "-": 8, "*": 9, "/": 9, "%": 9, "^": 10, "at": 11, "collate": 12, "[": 14, "::": 14}
_TYPES = {"double precision": "float8", "character varying": "varchar", "smallint": "int2", "integer": "int4"}
_TYPES |= {"int": "int4", "bigint": "int8", "real": "float4", "decimal": "numeric", "boolean": "bool"}
_UNITS = ("year", "month", "day", "hour", "minute", "second")


class Node:
    def __init__(self, op: str, text: str = "", args: Iterable["Node"] = (), **parts: list["Node"]) -> None:
        self.op, self.text, self.args, self.parts = op, text, list(args), parts

    def __getitem__(self, part: str) -> list["Node"]:
        return self.parts.get(part, [])

    def bare(self) -> "Node":
        return self.args[0].bare() if self.op == "brackets" else self


class Grammar(Cursor, ABC):
    @abstractmethod
    def query(self, first: Node | None = None) -> Node: ...

    def at_query(self) -> bool:
        key = self.peek().key
        return key in ("select", "with", "table") or (key == "values" and self.peek(1).key == "(")

    def expression(self, above: int = 0) -> Node:
        left = self._operand()
        while (binding := self._binding()) > above:
            left = self._infix(left, binding)
        return left

    def _binding(self) -> int:
        token, following = self.peek(), self.peek(1).key
        if (token.key == "not" and _BINDING.get(following) != 6) or (token.key == "at" and following != "time"):
            return 0
        self.reject("overlaps")
        return _BINDING.get(token.key, 7 if token.kind == "operator" else 0)

    def _infix(self, left: Node, binding: int) -> Node:
        key = self.next().key
        if key in ("and", "or"):
            return Node("logic", key, [*(left.args if left.text == key and left.op == "logic" else [left]),
                                       self.expression(binding)])  # fmt: skip
        if key == "::":
            return Node("cast", "::", [left, self._type()])
        if key == "collate":
            return Node("collate", self.next().text, [left])
        if key == "[":
            index = None if self.peek().key == ":" else self.expression()
            if index and self.take("]"):
                return Node("subscript", "", [left, index])
            self.need(":")
            end = Node("number", "2147483647") if self.peek().key == "]" else self.expression()
            return self.closed(Node("subscript", "", [left, index or Node("number", "1"), end]), "]")
        if key == "at":
            self.need("time zone")
            return Node("call", "timezone", [self.expression(binding), left])
        if key in ("isnull", "notnull"):
            return Node("is", "null" if key == "isnull" else "not null", [left])
        if key == "is":
            no = "not " * bool(self.take("not"))
            if self.take("distinct from"):
                return Node("operator", f"is {no}distinct from", [left, self.expression(binding)])
            return Node("is", no + self.need("null", "true", "false", "unknown"), [left])
        no = "not " * (key == "not")
        key = self.next().key if no else key
        if key == "between":
            self.reject("symmetric")
            low = self.closed(self.expression(binding), "and")
            return Node("between", no, [left, low, self.expression(binding)])
        if key == "in":
            self.need("(")
            return Node("member", no, [left, *self._bracketed()])
        key = no + (f"similar {self.need('to')}" if key == "similar" else key)
        if quantifier := self.take("any (", "some (", "all ("):
            return Node("all" if quantifier == "all (" else "any", key, [left, *self._bracketed()])
        right = self.expression(binding)
        if binding == 5 == self._binding():
            raise self.unexpected()
        escape = [self.expression(binding)] if binding == 6 and self.take("escape") else []
        return Node("operator", key, [left, right, *escape])

    def _bracketed(self) -> list[Node]:
        """What follows an opening bracket: a query, or expressions."""
        if self.at_query():
            return [self.closed(Node("subquery", "", [self.query()]))]
        found = self.several(self.expression)
        if len(found) == 1 and found[0].bare().op == "subquery":
            found = [Node("subquery", "", [self.query(found[0].bare().args[0])])]
        return self.closed(found)

    def _operand(self) -> Node:
        token = self.peek()
        if token.kind in ("string", "number"):
            return Node(token.kind, self.next().text)
        if token.kind == "operator" and _BINDING.get(token.key, 8) == 8:
            operand = self.expression(13 if self.next().key in ("+", "-") else 7)
            if token.key == "-" and (number := operand.bare()).op == "number":
                return Node("number", number.text[1:] if number.text[0] == "-" else f"-{number.text}")
            return Node("operator", token.key, [operand])
        if self.take("("):
            found = self._bracketed()
            if len(found) > 1:
                return Node("row", "", found)
            if self.peek().key == ".":
                raise refuse("a field of a composite value")
            return found[0] if found[0].op == "subquery" else Node("brackets", "", found)
        if self.take("not"):
            return Node("negation", "", [self.expression(3)])
        if self.take("null", "true", "false"):
            return Node("constant", token.key)
        if self.take("case"):
            return self._case()
        if self.take("cast ("):
            return self.closed(Node("cast", "cast", [self.closed(self.expression(), "as"), self._type()]))
        if self.take("array ["):
            return Node("array", "array", self.several(self.expression, "]"))
        if self.take("exists ("):
            return Node("exists", "exists", [self.closed(self.query())])
        if self.take("array ("):
            raise refuse("ARRAY(SELECT ...)")
        if token.key in RESERVED and token.key.startswith(("current_", "local", "session_", "user")):
            return Node("call", self.next().key, self.several(self.expression, ")") if self.take("(") else [])
        if self.peek(1).kind == "string" or self.peek(1).key in ("precision", "with", "without"):
            start, named = self.place, self._type() if self.at_name() else None
            if named and self.peek().kind == "string":
                text = self.next().text
                if named.text == "interval" and text.lstrip("-").isdigit():
                    text = f"{text} {self.take(*_UNITS)}".strip()
                return Node("cast", "", [Node("string", text), self._no_fields(named)])
            self.place = start
        path = [self.name(reserved_too=token.key in ("left", "right") and self.peek(1).key == "(")]
        while self.take("."):
            if self.take("*"):
                return Node("star", "*", [Node("name", part) for part in path])
            path.append(self.name(reserved_too=True))
        if self.take("("):
            return self._call(".".join(path).removeprefix("pg_catalog."))
        return Node("column", path[-1], [Node("name", part) for part in path[:-1]])

    def _type(self) -> Node:
        name = _TYPES.get(self.take(*_TYPES)) or self.name()
        sizes = self.several(self.expression, ")") if self.take("(") else []
        if name in ("time", "timestamp") and self.take("with time zone", "without time zone") == "with time zone":
            name += "tz"
        name = "float8" if name == "float" and not sizes else name
        return self._no_fields(Node("array" if self.take("[ ]") else "type", name, sizes))

    def _no_fields(self, named: Node) -> Node:
        if named.text == "interval" and self.peek().key in _UNITS:
            raise refuse(f"INTERVAL ... {self.peek().key.upper()}")
        return named

    def _case(self) -> Node:
        subject = [] if self.peek().key == "when" else [self.expression()]
        tests: list[Node] = []
        results: list[Node] = []
        while self.take("when") or (not tests and self.need("when")):
            tests.append(self.closed(self.expression(), "then"))
            results.append(self.expression())
        otherwise = [self.expression()] if self.take("else") else []
        return self.closed(Node("case", "case", results, subject=subject, tests=tests, otherwise=otherwise), "end")

    def _call(self, name: str) -> Node:
        call = Node("call", name)
        if name == "extract":
            call.args = [Node("string", self.closed(self.next().text, "from")), self.expression()]
        elif name == "position":
            call.args = [self.closed(self.expression(6), "in"), self.expression()]
        elif name == "trim":
            call.text = {"leading": "ltrim", "trailing": "rtrim"}.get(self.take("leading", "trailing", "both"), "btrim")
            first = [] if self.peek().key == "from" else self.several(self.expression)
            call.args = [self.expression(), *first] if self.take("from") else first
        elif self.take("*"):
            call.text += "*"
        elif self.peek().key != ")":
            self.reject("variadic")
            call.parts["distinct"] = [Node("distinct")] * (self.take("distinct", "all") == "distinct")
            call.args = self.several(self.expression)
            if name == "substring":
                call.args += [self.expression()] if self.take("from") else []
                if self.take("for"):
                    call.args += [Node("number", "1")] * (len(call.args) == 1) + [self.expression()]
            if self.take("placing"):
                raise refuse(f"{name}()")
            call.parts["order"] = self.order()
        self.need(")")
        if self.take("within group ("):
            call.parts["within"] = self.closed(self.order())
        if self.take("filter ( where"):
            call.parts["filter"] = [self.closed(self.expression())]
        if self.take("over"):
            call.parts["over"] = [self.window() if self.peek().key == "(" else Node("name", self.name())]
        return call

    def order(self) -> list[Node]:
        return self.several(self._sort_key) if self.take("order by") else []

    def _sort_key(self) -> Node:
        key = self.expression()
        if self.take("using"):
            raise refuse("ORDER BY ... USING")
        direction, nulls = self.take("asc", "desc"), self.take("nulls first", "nulls last")
        return Node("key", f"{direction} {nulls or 'nulls first' * (direction == 'desc')}".strip().upper(), [key])

    def window(self) -> Node:
        self.need("(")
        base = self.name() if self.at_name() and self.peek().key not in ("partition", "rows", "range", "groups") else ""
        partition = self.several(self.expression) if self.take("partition by") else []
        order, frame = self.order(), []
        if mode := self.take("rows between", "range between", "groups between", "rows", "range", "groups"):
            frame = [Node("words", mode), *self._bound()]
            frame += [Node("words", self.need("and")), *self._bound()] if "between" in mode else []
            if self.take("exclude"):
                frame.append(Node("words", f"exclude {self.need('current row', 'group', 'ties', 'no others')}"))
        return self.closed(Node("window", base, partition=partition, order=order, frame=frame))

    def _bound(self) -> list[Node]:
        if fixed := self.take("unbounded preceding", "unbounded following", "current row"):
            return [Node("words", fixed)]
        return [self.expression(2), Node("words", self.need("preceding", "following"))]
