"""Queries: WITH, set operations, the clauses of a SELECT and what it reads."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.columns import Kind
from cteflow_nb.sql.names import quote
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.casting import common, ordered
from cteflow_nb.sql.translate.expressions import Expressions, Rows, Rules, bracketed, connect, label
from cteflow_nb.sql.translate.grammar import Node
from cteflow_nb.sql.translate.scopes import Field, Scope, Shape, distinct, only
from cteflow_nb.sql.translate.terms import Term, Type, refuse

Tables = Callable[[str | None, str], Shape | None]
"""Gives a table by its schema and name, or None if there is no such table."""


def listed_names(names: Sequence[str]) -> str:
    return f"({', '.join(map(quote, names))})"


def _renamed(names: Sequence[str], given: Sequence[Node]) -> list[str]:
    if len(given) > len(names):
        raise FlowError(f"{len(given)} names are given for {len(names)} columns.")
    return [*(name.text for name in given), *names[len(given) :]]


def position(node: Node, names: Sequence[str], terms: Sequence[Term]) -> int | None:
    """The result column that a key names, counted from 0."""
    node = node.bare()
    if node.op == "number":
        if not (node.text.isdigit() and 1 <= int(node.text) <= len(names)):
            raise FlowError(f"there is no column at position {node.text} of the select list.")
        return int(node.text) - 1
    found = [index for index, name in enumerate(names) if node.op == "column" and not node.args and name == node.text]
    if len({terms[index].sql.rpartition(".")[2] for index in found}) > 1:
        raise FlowError(f'there is more than one result column "{node.text}". Give its position instead.')
    return found[0] if found else None


class Queries:
    """It writes DuckDB's SQL, which is mostly the standard's. Another engine's class replaces what differs."""

    def __init__(self, rules: Rules, expressions: type[Expressions], tables: Tables) -> None:
        self.rules, self.casts, self._kind, self._tables = rules, rules.casts, expressions, tables
        self._spellings: dict[str, str] = {}

    def _expressions(self, scope: Scope) -> Expressions:
        return self._kind(self.rules, scope, self.query)

    def _typed(self, terms: Sequence[Term], types: Sequence[Type] | None) -> list[Term]:
        if types is None:
            return [self.casts.known(term) for term in terms]
        return [self.casts.widen(term, known).to(known) for term, known in zip(terms, types, strict=True)]

    def _count(self, clause: str, count: Term) -> str:
        return f"{clause} {(count if count.type == t.INTEGER else self.casts.cast(count, t.BIGINT)).sql}"

    def query(self, node: Node, outer: Scope) -> Rows:
        if node.op != "query":
            node = Node("query", "", [node])
        scope = Scope(outer, dict.fromkeys(cte.text for cte in node["ctes"] if "recursive" in node.text))
        ctes = ",\n".join(self._cte(cte, scope) for cte in node["ctes"])
        body = node.args[0]
        if body.op == "select":
            rows, order = self._select(body, node["order"], scope)
        else:
            rows = self._set(body, scope) if body.op == "set" else self._values(body, scope, named=True)
            order = ", ".join(self._result_key(key, rows) for key in node["order"])
        tail = [order and f"ORDER BY {order}"]
        for clause in ("limit", "offset"):
            counts = self._expressions(scope).terms(node[clause])
            tail += [self._count(clause.upper(), count) for count in counts]
        head = ctes and f"{node.text.upper()} {ctes}"
        return replace(rows, render=lambda types: "\n".join(filter(None, (head, rows.render(types), *tail))))

    def _name(self, name: str) -> str:
        if self._spellings.setdefault(name.lower(), name) != name:
            raise refuse(f'the names "{self._spellings[name.lower()]}" and "{name}", which differ only in case,')
        return quote(name)

    def _cte(self, cte: Node, scope: Scope) -> str:
        recursive = cte.text in scope.ctes and _reads(cte.args[0], cte.text)
        rows, types = self._recursion(cte, scope) if recursive else (self.query(cte.args[0], scope), None)
        names = _renamed(rows.names, cte["columns"])
        spelled = distinct(names)
        scope.ctes[cte.text] = Shape(names, types or rows.types)
        columns = listed_names(spelled) if cte["columns"] or spelled != names else ""
        return f"{self._name(cte.text)}{columns} {cte.op[:-1].upper()}{bracketed(rows.render(types))}"

    def _recursion(self, cte: Node, scope: Scope) -> tuple[Rows, list[Type]]:
        """DuckDB casts every round to the types of the first, so those are widened until they hold all the rest."""
        query = cte.args[0]
        if not query.args[0].text.startswith("union") or query.args[0].op != "set" or any(query.parts.values()):
            raise refuse("a recursive query that is not a plain UNION")
        first = self.query(query.args[0].args[0], scope)
        types = [t.decimal(38, known.digits[1], faithful=False) if known.kind == Kind.NUMERIC and known.digits
                 else known for known in first.types]  # fmt: skip
        while True:
            scope.ctes[cte.text] = Shape(_renamed(first.names, cte["columns"]), types)
            rows = self.query(query, scope)
            wider = [t.NUMERIC if known.kind == found.kind == Kind.NUMERIC and (known != found or not known.digits)
                     else known for known, found in zip(types, rows.types, strict=True)]  # fmt: skip
            if wider == types == rows.types:
                return rows, wider
            if wider == types:
                raise refuse("a recursive query whose two parts differ in type")
            types = wider

    def _set(self, node: Node, scope: Scope) -> Rows:
        left, right = (self._branch(arg, node, scope) for arg in node.args)
        construct = node.text.upper()
        if len(left.terms) != len(right.terms):
            raise FlowError(f"the two sides of {construct} must have the same number of columns.")
        shared = [common(pair, construct) for pair in zip(left.terms, right.terms, strict=True)]
        terms = [Term(str(index), known) for index, known in enumerate(shared)]
        terms = terms if node.text == "union all" else [ordered(term, construct) for term in terms]
        return Rows(
            left.names,
            terms,
            lambda types: f"\n{construct}\n".join(side.render(types or shared) for side in (left, right)),
        )

    def _branch(self, node: Node, parent: Node, scope: Scope) -> Rows:
        rows = self.query(node, scope)
        if node.op == "query":  # a bracketed query has settled its own literals if it sorts them
            rows = replace(rows, terms=self._typed(rows.terms, None)) if node["order"] else rows
        if node.op == "query" or (node.op == "set" and (node.text != parent.text or node is parent.args[1])):
            return replace(rows, render=lambda types: bracketed(rows.render(types)))
        return rows

    def _values(self, node: Node, scope: Scope, *, named: bool) -> Rows:
        rows = [self._expressions(scope).terms(row.args) for row in node.args]
        if len({len(row) for row in rows}) > 1:
            raise FlowError("the rows of VALUES must all have the same length.")
        columns = [self.casts.blend(column, "VALUES") for column in zip(*rows, strict=True)]
        names = [f"column{index + 1}" for index in range(len(columns))]

        def render(types: Sequence[Type] | None) -> str:
            blended = zip(*(terms for terms, _ in columns), strict=True)
            lines = (", ".join(term.sql for term in (self._typed(row, types) if types else row)) for row in blended)
            sql = "VALUES " + ",\n  ".join(f"({line})" for line in lines)
            return f"SELECT *\nFROM {bracketed(sql)} AS _values{listed_names(names)}" if named else sql

        return Rows(names, [Term(name, known) for name, (_, known) in zip(names, columns, strict=True)], render)

    def _result_key(self, key: Node, rows: Rows) -> str:
        index = position(key.args[0], rows.names, rows.terms)
        if index is None and key.args[0].op == "column":
            only(key.args[0].text, [])
        if index is None:
            raise refuse("ORDER BY an expression after a set operation or VALUES")
        ordered(rows.terms[index], "ORDER BY")
        return f"{index + 1} {key.text}".rstrip()

    def _select(self, node: Node, order: Sequence[Node], outer: Scope) -> tuple[Rows, str]:
        scope, sources = Scope(outer), []
        for source in node["sources"]:
            sql, fields = self._source(source, scope, scope.fields)
            sources.append(sql)
            scope.fields = [*scope.fields, *fields]
        scope.aliases = {(item.text or label(item.args[0])).lower() for item in node.args
                         if item.text or item.args[0].op != "column"}  # fmt: skip
        expressions = self._expressions(scope)
        items = [(item, self._item(item, expressions)) for item in node.args]
        names = [name for _, columns in items for name, _ in columns]
        terms = [term for _, columns in items for _, term in columns]
        clauses = [f"FROM {', '.join(sources)}"] if sources else []
        clauses += [f"WHERE {expressions.condition(test, 'WHERE').sql}" for test in node["where"]]
        scope.passed = True

        def key(given: Node, construct: str) -> str:
            if given.op in ("sets", "row"):
                return f"{given.text.upper() or '('}{', '.join(key(arg, construct) for arg in given.args)})"
            name = given.bare().text
            is_input = given.bare().op == "column" and any(field.name == name for field in scope.fields)
            index = None if is_input and construct == "GROUP BY" else position(given, names, terms)
            if index is None:
                return expressions.key(given, construct).sql
            ordered(terms[index], construct)
            clear = [other.lower() for other in names].count(name.lower()) == 1
            clear = clear and (name.lower() not in scope.taken or terms[index].sql == quote(name))
            return quote(name) if given.bare().op == "column" and clear else str(index + 1)

        groups = [
            part for group in node["group"] for part in (group.args if group.op == "row" and group.args else [group])
        ]
        clauses += [f"GROUP BY {', '.join(key(group, 'GROUP BY') for group in groups)}"] if groups else []
        clauses += [f"HAVING {expressions.condition(test, 'HAVING').sql}" for test in node["having"]]
        windows = [f"{self._name(window.text)} AS {expressions.window(window.args[0])}" for window in node["windows"]]
        clauses += [f"WINDOW {', '.join(windows)}"] if windows else []
        head = "SELECT"
        if node.text == "distinct":
            head, terms = "SELECT DISTINCT", [ordered(self.casts.known(term), "DISTINCT") for term in terms]
        elif node["on"]:
            head = f"SELECT DISTINCT ON ({', '.join(key(given, 'DISTINCT ON') for given in node['on'])})"

        def render(types: Sequence[Type] | None) -> str:
            typed = iter(self._typed(terms, types))
            written = [
                sql for item, columns in items for sql in _written(item, columns, [next(typed) for _ in columns])
            ]
            line = " " + ", ".join(written)
            return "\n".join([head + (line if len(line) < 72 and "\n" not in line else _stacked(written)), *clauses])

        keys = ", ".join(f"{key(given.args[0], 'ORDER BY')} {given.text}".rstrip() for given in order)
        return Rows(names, terms, render), keys

    def _item(self, item: Node, expressions: Expressions) -> list[tuple[str, Term]]:
        value, scope = item.args[0], expressions.scope
        if value.op != "star":
            term = expressions.term(value)
            return [(item.text or label(value) or "?column?", term)]
        fields = scope.table(value.args[-1].text) if value.args else scope.fields
        if not fields:
            raise FlowError("SELECT * needs a table to read.")
        if any(not field.spelled for field in fields):
            item.parts["expanded"] = [value]
        return [(field.name, field.qualified) for field in fields]

    def _source(self, node: Node, scope: Scope, before: list[Field]) -> tuple[str, list[Field]]:
        """One item of FROM. `before` holds the columns to its left, which it may read if it is lateral."""
        if node.op == "nested":
            sql, fields = self._source(node.args[0], scope, before)
            return f"({sql})", fields
        if node.op in ("join", "natural"):
            return self._join(node, scope, before)
        lateral = node.op == "function" or node.text == "lateral"
        inner = replace(scope, fields=before) if lateral else replace(scope, fields=[], tables={})
        alias = node["alias"][0].text if node["alias"] else ""
        sql, shape, listed = self._table(node, inner) if node.op == "table" else self._computed(node, inner, alias)
        name = alias or (node.text if node.op == "table" else node.args[0].text if node.op == "function" else "")
        name = name or f"_query{len(scope.tables) + 1}"
        if name in scope.tables:
            raise FlowError(f'the table name "{name}" is used twice. Give one of them an alias.')
        names = _renamed(shape.names, node["columns"])
        spelled = distinct(names)
        if listed or node["columns"] or spelled != list(shape.names):
            sql += f" AS {self._name(name)}{listed_names(spelled)}"
        elif alias or node.op != "table":
            sql += f" AS {self._name(name)}"
        scope.tables[name] = [
            Field(column, carrier, Term(f"{quote(name)}.{quote(carrier)}", known))
            for column, carrier, known in zip(names, spelled, shape.types, strict=True)
        ]
        if node.op == "function" and len(names) == 1:
            scope.scalars.add(name)
        scope.taken += map(str.lower, spelled)
        return sql, scope.tables[name]

    def _table(self, node: Node, scope: Scope) -> tuple[str, Shape, bool]:
        schema = node.args[0].text if node.args else None
        for outer in scope.outward() if schema is None else ():
            if node.text in outer.ctes:
                if not (shape := outer.ctes[node.text]):
                    raise refuse(f'reading "{node.text}" before WITH RECURSIVE defines it')
                return self._name(node.text), shape, False
        if (shape := self._tables(schema, node.text)) is None:
            raise FlowError(f'there is no table "{".".join(filter(None, (schema, node.text)))}".')
        sql = f"{quote(schema)}.{self._name(node.text)}" if schema else self._name(node.text)
        return sql, shape, False

    def _computed(self, node: Node, scope: Scope, alias: str) -> tuple[str, Shape, bool]:
        source, lateral = node.args[0], "LATERAL " * (node.text == "lateral")
        if node.op == "function":
            if source.op != "call":
                raise refuse("this expression in FROM")
            items = self._expressions(scope).rows_of(source)
            counted = len(node["ordinality"])
            name = "value" if source.text.startswith("json") else alias or source.text
            shape = Shape([name, *["ordinality"] * counted], [items.type.item, *[t.BIGINT] * counted])
            return f"{lateral}unnest({items.sql}){' WITH ORDINALITY' * counted}", shape, True
        plain = source.args[0].op == "values" and not any(source.parts.values())
        rows = self._values(source.args[0], scope, named=False) if plain else self.query(source, scope)
        return lateral + bracketed(rows.render(None)), Shape(rows.names, rows.types), plain

    def _join(self, node: Node, scope: Scope, before: list[Field]) -> tuple[str, list[Field]]:
        """USING becomes ON, since DuckDB orders, types and matches the merged columns differently."""
        left_sql, left = self._source(node.args[0], scope, before)
        right_sql, right = self._source(node.args[1], scope, before + left)
        shared = [name.text for name in node["using"]]
        if node.op == "natural":
            shared = [field.name for field in left if any(field.name == other.name for other in right)]
        pairs = [(only(name, left).qualified, only(name, right).qualified) for name in shared]
        visible = self._expressions(replace(scope, fields=left + right))
        tests = [visible.operate("=", *pair) for pair in pairs] or [
            visible.condition(test, "ON") for test in node["on"]
        ]
        sql = f"{left_sql}\n{node.text.upper()} {right_sql}"
        if node.text != "cross join":
            sql += f" ON {connect('AND', tests).sql if pairs else tests[0].sql if tests else 'TRUE'}"
        merged = []
        for name, pair in zip(shared, pairs, strict=True):
            known = common(pair, "USING")
            term = visible.operate("coalesce", *pair) if "full" in node.text else pair["right" in node.text]
            merged.append(Field(name, "", self._typed([term], [known])[0]))
        return sql, merged + [field for field in left + right if field.name not in shared]


def _reads(node: Node, name: str) -> bool:
    if node.op == "table":
        return node.text == name and not node.args
    return any(_reads(child, name) for children in (node.args, *node.parts.values()) for child in children)


def _written(item: Node, columns: Sequence[tuple[str, Term]], typed: Sequence[Term]) -> list[str]:
    value = item.args[0]
    if (
        value.op == "star"
        and not item["expanded"]
        and [term.sql for _, term in columns] == [term.sql for term in typed]
    ):
        return [f"{quote(value.args[-1].text)}.*" if value.args else "*"]
    written = []
    for (name, _), term in zip(columns, typed, strict=True):
        table, _, column = term.sql.rpartition(".")
        named = column == quote(name) and (not table or table.isidentifier()) and not item.text
        written.append(term.sql if named else f"{term.sql} AS {quote(name)}")
    return written


def _stacked(items: Sequence[str]) -> str:
    return bracketed(",\n".join(items))[1:-2]
