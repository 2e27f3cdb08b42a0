"""The grammar of a SELECT."""

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.translate.grammar import Grammar, Node
from cteflow_nb.sql.translate.terms import refuse

_JOINS = ("join", "inner join", "cross join")
_JOINS_OUTER = tuple(f"{side}{outer} join" for side in ("left", "right", "full") for outer in ("", " outer"))


class Parser(Grammar):
    def statement(self) -> Node:
        found = self.query()
        while self.take(";"):
            pass
        if self.peek().kind != "end":
            raise self.unexpected()
        return found

    def query(self, first: Node | None = None) -> Node:
        """`first` is a bracketed query that was read before it was known to begin a longer one."""
        opening = "" if first else self.take("with recursive", "with")
        ctes = self.several(self._cte) if opening else []
        body = self._intersection(first)
        while operator := self.take("union", "except"):
            body = Node("set", self._quantified(operator), [body, self._intersection()])
        query = Node("query", opening, [body], ctes=ctes, order=self.order())
        while (clause := self.take("limit", "offset", "fetch first", "fetch next")) and not self.take("all"):
            count = Node("number", "1") if self.peek().key in ("row", "rows") else self.expression()
            query.parts["offset" if clause == "offset" else "limit"] = [count]
            self.take("row", "rows")
            self.reject("with ties")
            if clause.startswith("fetch"):
                self.need("only")
        if clause and self.take("offset"):
            query.parts["offset"] = [self.expression()]
        self.reject("for update", "for share", "for no key update", "for key share")
        if body.op != "query":
            return query
        # To PostgreSQL, `(SELECT ...) ORDER BY x` is one query.
        if any(query[part] and body[part] for part in query.parts):
            raise refuse("the same clause inside and outside a query's brackets")
        body.text = body.text or opening
        body.parts |= {part: nodes for part, nodes in query.parts.items() if nodes}
        return body

    def _quantified(self, operator: str) -> str:
        return operator + " all" * (self.take("all", "distinct") == "all")

    def _intersection(self, first: Node | None = None) -> Node:
        body = first or self._simple()
        while self.take("intersect"):
            body = Node("set", self._quantified("intersect"), [body, self._simple()])
        return body

    def _cte(self) -> Node:
        name, columns = self.name(), self._names()
        opening = self.need("as materialized (", "as not materialized (", "as (")
        cte = Node(opening, name, [self.closed(self.query())], columns=columns)
        self.reject("search", "cycle")
        return cte

    def _names(self) -> list[Node]:
        return [Node("name", name) for name in self.several(self.name, ")")] if self.take("(") else []

    def _simple(self) -> Node:
        if self.take("("):
            return self.closed(self.query())
        if self.take("values"):
            return Node("values", "", self.several(self._row))
        if self.take("table"):
            return Node("select", "", [Node("item", "", [Node("star", "*")])], sources=[self._source()])
        if verb := self.take("insert", "update", "delete", "merge"):
            raise FlowError(f"{verb.upper()} is not allowed here: a step is one SELECT.")
        self.need("select")
        select = Node("select", self.take("distinct on (", "distinct", "all"))
        select.parts["on"] = self.several(self.expression, ")") if select.text.endswith("(") else []
        if self.peek().key == "from":
            raise refuse("a SELECT of no columns")
        select.args = self.several(self._item)
        select.parts["sources"] = self.several(self._joined) if self.take("from") else []
        select.parts["where"] = [self.expression()] if self.take("where") else []
        self.reject("group by distinct")
        select.parts["group"] = self.several(self._grouping) if self.take("group by") else []
        select.parts["having"] = [self.expression()] if self.take("having") else []
        select.parts["windows"] = self.several(self._named_window) if self.take("window") else []
        return select

    def _row(self) -> Node:
        self.need("(")
        return self.closed(Node("row", "", self.several(self.expression)))

    def _item(self) -> Node:
        if self.take("*"):
            return Node("item", "", [Node("star", "*")])
        value = self.expression()
        return Node("item", self.name(reserved_too=True) if self.take("as") or self.at_name() else "", [value])

    def _grouping(self) -> Node:
        if opening := self.take("rollup (", "cube (", "grouping sets ("):
            return Node("sets", opening, self.several(self._grouping, ")"))
        return Node("row") if self.take("( )") else self.expression()

    def _named_window(self) -> Node:
        return Node("named", self.closed(self.name(), "as"), [self.window()])

    def _joined(self) -> Node:
        left = self._source()
        while True:
            natural = self.take("natural")
            how = (self.need if natural else self.take)(*_JOINS, *_JOINS_OUTER)
            if not how:
                return left
            left = Node("natural" if natural else "join", how, [left, self._source()])
            if not natural and how != "cross join":
                clause = self.need("on", "using")
                left.parts[clause] = [self.expression()] if clause == "on" else self._names()
                if not left[clause]:
                    raise self.unexpected()

    def _source(self) -> Node:
        self.reject("only", "rows from")
        lateral = "lateral" * bool(self.take("lateral"))
        if self.take("("):
            if not self._holds_query():
                source = self.closed(Node("nested", "", [self._joined()]))
                if self.peek().key == "as" or self.at_name():
                    raise refuse("an alias for a bracketed join")
                return source
            source = Node("derived", lateral, [self.closed(self.query())])
        elif self.peek(1).key == "(":
            source = Node("function", lateral, [self.expression(14)])
            source.parts["ordinality"] = [Node("ordinality")] * bool(self.take("with ordinality"))
        else:
            source = Node("table", self.name())
            if self.take("."):
                source = Node("table", self.name(reserved_too=True), [source])
        if self.take("as") or self.at_name():
            source.parts |= {"alias": [Node("name", self.name())], "columns": self._names()}
        self.reject("tablesample")
        return source

    def _holds_query(self) -> bool:
        """Whether the open bracket holds a query, and not a join that begins with one."""
        if self.peek().key != "(":
            return self.at_query()
        depth = ahead = 1
        while depth and self.peek(ahead).kind != "end":
            depth += {"(": 1, ")": -1}.get(self.peek(ahead).key, 0)
            ahead += 1
        return self.peek(ahead).key in (")", "union", "intersect", "except", "order", "limit", "offset", "fetch")
