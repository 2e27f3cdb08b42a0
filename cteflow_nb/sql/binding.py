"""Read a query: its FROM items, its columns, and what each is made from.

A query is also reduced to its form: its tree with each column as a position, each star spelled out, and no alias.
Two queries of one form give the same rows, whatever their columns are called.
"""

from collections import ChainMap
from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import replace

from sqlglot import exp

from cteflow_nb.sql.dialects import DUCKDB, Dialect
from cteflow_nb.sql.parsing import Unreadable, parsed, span
from cteflow_nb.sql.resolving import QUERIES, Resolver
from cteflow_nb.sql.slots import Find, FromItem, Match, Reference, Scope, Slot, Table

_ONE_COLUMN = frozenset({"generate_series", "generate_subscripts", "regexp_split_to_table", "string_to_table"})
_KEEP_NAME = (exp.Paren, exp.Cast, exp.Collate, exp.Bracket)


class Binding(Resolver):
    """One query, read. Raises Unreadable."""

    def __init__(self, sql: str, find: Find, dialect: Dialect) -> None:
        super().__init__(find, dialect)
        self.joins: list[list[Match]] = []
        self._sql = sql
        try:
            self.outputs = self._query(parsed(sql, dialect), Scope(None, {}))
        except RecursionError:
            raise Unreadable("its SQL nests too deeply") from None

    def _query(self, query: exp.Expr, around: Scope, started: Callable[[list[Slot]], None] | None = None) -> list[Slot]:
        """A query's columns. `started` is told them before a recursive query reads itself."""
        scope = Scope(around, self._with(query.args.get("with_"), around))
        self.form.append(("query", query.key))
        if isinstance(query, exp.Select):
            outputs, done = self._select(query, scope), ["expressions", "from_", "joins"]
        elif isinstance(query, exp.SetOperation) and not query.args.get("by_name"):
            outputs, done = [self._copy(slot) for slot in self._query(query.this, scope)], ["this", "expression"]
            if started:
                started(outputs)
            others = self._query(query.expression, scope)
            aligned = len(others) == len(outputs) and all(slot.name is not None for slot in (*outputs, *others))
            for at, slot in enumerate(outputs):
                slot.reads += [] if isinstance(query, exp.Except) else [others[at]] if aligned else others
                slot.type = slot.type if aligned and slot.type == others[at].type else None
        elif isinstance(query, exp.Subquery):
            outputs, done = self._query(query.this, scope, started), ["this"]
        elif isinstance(query, exp.Values):
            rows = [[self._expression(value, scope) for value in row.expressions or [row]] for row in query.expressions]
            columns = enumerate(zip(*rows, strict=False), 1)
            outputs = [
                self._slot(f"column{at}", (slot for reads in column for slot in reads)) for at, column in columns
            ]
            done = ["expressions"]
        else:
            raise Unreadable(f"{'UNION BY NAME' if query.args.get('by_name') else query.key.upper()} is not followed")
        scope.aliases = outputs if self._dialect is DUCKDB else ()
        for clause, value in sorted(query.args.items()):
            if value and clause not in (*done, "with_", "alias"):
                self.form.append(("clause", clause))
                self._expression(value, scope, outputs)
        self.form.append(("end",))
        return outputs

    def _with(self, clause: exp.With | None, around: Scope) -> MutableMapping[str, list[Slot]]:
        if clause is None:
            return around.ctes
        ctes = ChainMap({}, around.ctes)  # a view, since a recursive query around this one is defined meanwhile
        if clause.args.get("search"):
            raise Unreadable("SEARCH and CYCLE are not followed")
        for cte in clause.expressions:
            alias = cte.args["alias"]

            def define(slots: list[Slot], alias: exp.TableAlias = alias) -> None:
                ctes[self._name(alias.this)] = self._aliased([self._copy(slot) for slot in slots], alias.columns)

            self.form.append(("cte", clause.args.get("recursive"), cte.args.get("materialized")))
            define(self._query(cte.this, Scope(around, ctes), define if clause.args.get("recursive") else None))
        return ctes

    def _aliased(self, slots: list[Slot], aliases: Sequence[exp.Expr]) -> list[Slot]:
        for at, alias in enumerate(aliases):
            if at >= len(slots) or slots[at].name is None:
                slots.insert(at, self._slot("", slots[at:]))
            slots[at].name, slots[at].named_after, slots[at].item = self._name(alias), None, alias
        return slots

    def _select(self, select: exp.Select, scope: Scope) -> list[Slot]:
        if clause := select.args.get("from_"):
            scope.slots = self._joined(self._from(clause.this, scope), select, scope)
        outputs: list[Slot] = []
        scope.aliases = outputs if self._dialect is DUCKDB else ()
        for item in select.expressions:
            if isinstance(item, exp.Star) or (isinstance(item, exp.Column) and item.is_star):
                for slot in self._starred(item, scope):
                    self.form += [("item",), slot.number]
                    outputs.append(self._copy(slot))
                continue
            self.form.append(("item",))
            value, known = item.this if isinstance(item, exp.Alias) else item, len(self.references)
            slot = self._slot("?column?", self._expression(value, scope), item=item)
            if isinstance(value, exp.Column) and len(self.references) > known:
                slot.type = slot.reads[0].type
            if isinstance(item, exp.Alias):
                slot.name = self._name(item.args["alias"])
            else:
                self._default_name(slot, value, self.references[known:])
            outputs.append(slot)
        return outputs

    def _default_name(self, slot: Slot, value: exp.Expr, references: Sequence[Reference]) -> None:
        while isinstance(value, (*_KEEP_NAME, exp.Window, exp.Filter)) or (
            isinstance(value, exp.Case) and value.args.get("default")
        ):
            value = value.args["default"] if isinstance(value, exp.Case) else value.this
        if isinstance(value, exp.Column):
            slot.name = self._name(value)
            slot.named_after = next((found.slot for found in references if found.span == span(value.this)), None)
        elif isinstance(value, exp.Subquery) and slot.reads:
            slot.name, slot.named_after = slot.reads[0].name or "", slot.reads[0]
        elif isinstance(value, exp.Dot):
            slot.name = None if value.is_star else value.name
        elif isinstance(value, exp.Func):
            slot.name = self._function_name(value)

    def _function_name(self, call: exp.Expr) -> str:
        if where := span(call):
            return self._sql[slice(*where)].lower()
        return "generate_series" if isinstance(call, exp.GenerateSeries) else call.key

    def _starred(self, item: exp.Expr, scope: Scope) -> list[Slot]:
        star = item if isinstance(item, exp.Star) else item.this
        if any(value for key, value in star.args.items() if key != "except_"):
            raise Unreadable("a star's REPLACE, RENAME or pattern is not followed")
        source = scope if isinstance(item, exp.Star) else self._item(item.args["table"], scope)
        if source is None:
            raise Unreadable(f"{item.sql()} is not followed")
        left_out = self._expression(star.args.get("except_"), replace(scope, slots=source.slots, aliases=()))
        return [slot for slot in source.slots if slot not in left_out]

    def _joined(self, slots: list[Slot], holder: exp.Expr, scope: Scope) -> list[Slot]:
        """The columns of a FROM clause or a bracketed join, given those of its first item."""
        before: list[Slot] = []  # of the items before a comma, which no ON or USING can see
        around = scope.slots
        for join in holder.args.get("joins") or ():
            scope.slots = [*around, *before, *slots]
            self.form.append(("join", join.side, join.kind, join.method))
            right = self._from(join.this, scope)
            if not any(value for key, value in join.args.items() if key != "this"):
                before, slots = [*before, *slots], right
            elif join.args.get("using") or join.method == "NATURAL":
                slots = self._merged(join, slots, right)
            else:
                self._condition(join.args.get("on"), replace(scope, slots=[*slots, *right]))
                slots = slots if join.kind in ("SEMI", "ANTI") else [*slots, *right]
        scope.slots = around
        return [*before, *slots]

    def _condition(self, on: exp.Expr | None, scope: Scope) -> None:
        """Equal columns take the form that USING has."""
        for part in on.flatten(unnest=False) if isinstance(on, exp.And) else [on]:
            if isinstance(part, exp.EQ) and all(isinstance(side, exp.Column) for side in (part.left, part.right)):
                self.form.append(("match",))
                self._expression([part.left, part.right], scope)
            else:
                self.form.append(("on",))
                self._expression(part, scope)

    def _merged(self, join: exp.Join, left: list[Slot], right: list[Slot]) -> list[Slot]:
        names = [(self._name(name), span(name.find(exp.Identifier))) for name in join.args.get("using") or ()]
        if not names:
            if any(slot.name is None for slot in (*left, *right)):
                raise Unreadable("the columns of a NATURAL join are not known")
            names = [(slot.name, None) for slot in left if slot.name and self._called(slot.name, right)]
        matches, merged = [], []
        for name, where in names:
            self.form.append(("match",))
            ours, theirs = (self._resolve(name, Scope(None, {}, slots=side)) for side in (left, right))
            if not ours or not theirs:
                raise Unreadable(f'only one side of USING has "{name}"')
            matches.append(Match(where, ours, theirs))
            if join.side != "FULL" and ours.type and ours.type == theirs.type:
                merged.append(theirs if join.side == "RIGHT" else ours)
            else:  # it is neither side's column: it may be of a wider type
                reads = {"FULL": [ours, theirs], "RIGHT": [theirs]}.get(join.side, [ours])
                merged.append(Slot(name, ("merged", ours.number, theirs.number), reads, ours))
        self.joins.append(matches)
        used = {slot for match in matches for slot in (match.left, match.right) if slot.name is not None}
        sides = left if join.kind in ("SEMI", "ANTI") else [*left, *right]
        return [*merged, *(slot for slot in sides if slot not in used)]

    def _from(self, item: exp.Expr, scope: Scope) -> list[Slot]:
        """Add a FROM item to the scope, and return its columns."""
        if item.args.get("pivots"):
            raise Unreadable("PIVOT is not followed")
        alias, body, table = item.args.get("alias"), item.this, None
        name, first = "", len(scope.items)
        self.form.append(("from", item.key))
        if isinstance(item, exp.Table) and isinstance(body, exp.Identifier):
            name = self._name(body)
            slots, table = self._table(item, name, scope)
        elif isinstance(item, exp.Subquery) and _is_join(body):
            slots = self._from(body, scope)
            if not alias:
                return self._joined(slots, item, scope)
            slots = [self._copy(slot) for slot in slots]
            del scope.items[first:]
        elif isinstance(item, exp.Subquery | exp.Values) or isinstance(body, QUERIES):
            sees = scope if isinstance(item, exp.Lateral) or self._dialect is DUCKDB else Scope(scope.outer, scope.ctes)
            slots = [self._copy(slot) for slot in self._query(item if isinstance(item, exp.Values) else body, sees)]
        else:
            call = item if isinstance(item, exp.Unnest) or body is None else body
            name, slots = self._function(item, call, scope)
        self._expression(item.args.get("sample"), scope)
        if alias:
            name, table = self._name(alias.this) if alias.this else "", None
            slots = self._aliased(slots, alias.columns)
        for slot in slots:
            slot.qualifier = name
        scope.items.append(FromItem(name, slots, table))
        return self._joined(slots, item, scope)

    def _table(self, item: exp.Table, name: str, scope: Scope) -> tuple[list[Slot], str | None]:
        schema = self._name(item.args["db"]) if item.args.get("db") else None
        if schema is None and (own := [slots for cte, slots in scope.ctes.items() if self._same(cte, name)]):
            self.form += [slot.number for slot in own[-1]]
            return [self._copy(slot) for slot in own[-1]], None
        table = self._find(schema, name) or Table(".".join(filter(None, (schema, name))), None)
        self.form.append(("table", table.id))
        if table.columns is None:
            return [self._slot(None, origin=(table.id, None))], table.id
        return [self._slot(c.name, origin=(table.id, c.name), type=c.type) for c in table.columns], table.id

    def _function(self, item: exp.Expr, call: exp.Expr, scope: Scope) -> tuple[str, list[Slot]]:
        """The name and the columns of a function in a FROM clause."""
        name, alias = self._function_name(call), item.args.get("alias")
        counter = call.args.get("offset") if isinstance(call, exp.Unnest) else None
        aliases = [*(alias.columns if alias else ()), *([counter] if isinstance(counter, exp.Identifier) else ())]
        if isinstance(call, exp.Unnest):
            reads = [self._expression(argument, scope) for argument in call.expressions]
        else:
            reads = [self._expression(call.args.get("rows_from") or call, scope)]
        every = [slot for some in reads for slot in some]
        if aliases:
            slots = [self._slot("", reads[at] if at < len(reads) else every) for at in range(len(aliases))]
        else:
            slots = [self._slot(self._name(alias.this) if alias else name, every)] if name in _ONE_COLUMN else []
        counts = bool(counter or item.args.get("ordinality"))
        is_whole = name in (*_ONE_COLUMN, "unnest") and len(slots) >= len(reads) + counts
        is_whole = is_whole or any(isinstance(column, exp.ColumnDef) for column in aliases)
        return name, self._aliased(slots if is_whole else [*slots, self._slot(None, every)], aliases)


def _is_join(node: object) -> bool:
    """Whether what stands in a FROM item's brackets is a join, and not a query."""
    if isinstance(node, exp.Subquery):
        return bool(node.args.get("joins") or node.args.get("alias")) or _is_join(node.this)
    return isinstance(node, exp.Table | exp.Unnest | exp.Lateral)
