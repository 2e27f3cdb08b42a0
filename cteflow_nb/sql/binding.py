"""Which column each name in a query stands for, by PostgreSQL's scope rules.

A query is also reduced to its form: its tree with each column as a position, each star spelled out, and no alias.
Two queries of one form give the same rows, whatever their columns are called.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Literal, NamedTuple

from sqlglot import exp

from cteflow_nb.sql.columns import Columns
from cteflow_nb.sql.dialects import DUCKDB, Dialect
from cteflow_nb.sql.lexer import Token
from cteflow_nb.sql.parsing import Unreadable, parsed, span

Span = tuple[int, int]
Entry = tuple[Any, ...]
_ONE_COLUMN = frozenset({"generate_series", "generate_subscripts", "regexp_split_to_table", "string_to_table"})
_QUERIES = (exp.Select, exp.SetOperation, exp.Subquery)
_KEEP_NAME = (exp.Paren, exp.Cast, exp.Collate, exp.Bracket)


class Table(NamedTuple):
    """An input or a table. `columns` is None where they are not known."""

    id: str
    columns: Columns | None


Find = Callable[[str | None, str], Table | None]


@dataclass(eq=False)
class Slot:
    """A column of a FROM item or of a query. One with no name stands for any number of unknown columns."""

    name: str | None
    number: Entry
    reads: list["Slot"] = field(default_factory=list)
    """What its values are made from."""
    named_after: "Slot | None" = None
    origin: tuple[str, str | None] | None = None
    """The id of its table and its name there."""
    type: str | None = None
    qualifier: str = ""
    item: exp.Expr | None = None
    """The entry of a select list, or of a list of aliases, that names it."""

    def namesakes(self) -> Iterator["Slot"]:
        """Itself, and in turn each column from which it has its name."""
        slot: Slot | None = self
        while slot:
            yield slot
            slot = slot.named_after

    def origins(self) -> list[tuple[str, str | None]]:
        seen, waiting = {self}, [self]
        for slot in waiting:
            waiting += [other for other in dict.fromkeys(slot.reads) if other not in seen]
            seen.update(slot.reads)
        return list(dict.fromkeys(slot.origin for slot in waiting if slot.origin))


class Reference(NamedTuple):
    """A name in the text. `position` is set where it names a column of the select list, counting from 1."""

    span: Span
    slot: Slot
    qualified: bool
    position: int = 0
    contested: bool = False
    """Another column in reach has the name too."""


class Match(NamedTuple):
    """A name of a USING list, or one that NATURAL implies, and the column of each side."""

    span: Span | None
    left: Slot
    right: Slot


@dataclass
class _Item:
    name: str
    slots: list[Slot]
    table: str | None = None
    """The id of the table, if it has no alias and so answers to all its names."""


@dataclass
class _Scope:
    outer: "_Scope | None"
    ctes: Mapping[str, list[Slot]]
    items: list[_Item] = field(default_factory=list)
    slots: list[Slot] = field(default_factory=list)
    aliases: Sequence[Slot] = ()
    """The select list, where DuckDB lets an expression name it."""

    def outwards(self) -> Iterator["_Scope"]:
        scope: _Scope | None = self
        while scope:
            yield scope
            scope = scope.outer


class Binding:
    """One query, read. Raises Unreadable."""

    def __init__(self, sql: str, find: Find, dialect: Dialect) -> None:
        self.form: list[Entry] = []
        self.references: list[Reference] = []
        self.joins: list[list[Match]] = []
        self._sql, self._find, self._dialect, self._numbers = sql, find, dialect, count()
        try:
            self.outputs = self._query(parsed(sql, dialect), _Scope(None, {}))
        except RecursionError:
            raise Unreadable("its SQL nests too deeply") from None

    def _name(self, node: exp.Expr) -> str:
        identifier = node.this if isinstance(node, exp.ColumnDef | exp.Column) else node
        return identifier.name if identifier.args.get("quoted") else Token("word", identifier.name, 0).name

    def _same(self, one: str | None, other: str) -> bool:
        return one is not None and (one.lower() == other.lower() if self._dialect.ignores_case else one == other)

    def _called(self, name: str, slots: Iterable[Slot]) -> list[Slot]:
        return [slot for slot in slots if self._same(slot.name, name)]

    def _slot(self, name: str | None, reads: Iterable[Slot] = (), **more: Any) -> Slot:
        return Slot(name, ("column", next(self._numbers)), list(reads), **more)

    def _copy(self, slot: Slot) -> Slot:
        return self._slot(slot.name, [slot], named_after=slot, type=slot.type)

    def _query(
        self, query: exp.Expr, around: _Scope, started: Callable[[list[Slot]], None] | None = None
    ) -> list[Slot]:
        """A query's columns. `started` is told them before a recursive query reads itself."""
        scope = _Scope(around, self._with(query.args.get("with_"), around))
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

    def _with(self, clause: exp.With | None, around: _Scope) -> Mapping[str, list[Slot]]:
        ctes = dict(around.ctes)
        if clause is None:
            return ctes
        if clause.args.get("search"):
            raise Unreadable("SEARCH and CYCLE are not followed")
        for cte in clause.expressions:
            alias = cte.args["alias"]

            def define(slots: list[Slot], alias: exp.TableAlias = alias) -> None:
                ctes[self._name(alias.this)] = self._aliased([self._copy(slot) for slot in slots], alias.columns)

            self.form.append(("cte", clause.args.get("recursive"), cte.args.get("materialized")))
            define(self._query(cte.this, _Scope(around, ctes), define if clause.args.get("recursive") else None))
        return ctes

    def _aliased(self, slots: list[Slot], aliases: Sequence[exp.Expr]) -> list[Slot]:
        for at, alias in enumerate(aliases):
            if at >= len(slots) or slots[at].name is None:
                slots.insert(at, self._slot("", slots[at:]))
            slots[at].name, slots[at].named_after, slots[at].item = self._name(alias), None, alias
        return slots

    def _select(self, select: exp.Select, scope: _Scope) -> list[Slot]:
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

    def _starred(self, item: exp.Expr, scope: _Scope) -> list[Slot]:
        star = item if isinstance(item, exp.Star) else item.this
        if any(value for key, value in star.args.items() if key != "except_"):
            raise Unreadable("a star's REPLACE, RENAME or pattern is not followed")
        source = scope if isinstance(item, exp.Star) else self._item(item.args["table"], scope)
        if source is None:
            raise Unreadable(f"{item.sql()} is not followed")
        left_out = self._expression(star.args.get("except_"), replace(scope, slots=source.slots, aliases=()))
        return [slot for slot in source.slots if slot not in left_out]

    def _joined(self, slots: list[Slot], holder: exp.Expr, scope: _Scope) -> list[Slot]:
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

    def _condition(self, on: exp.Expr | None, scope: _Scope) -> None:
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
            ours, theirs = (self._resolve(name, _Scope(None, {}, slots=side)) for side in (left, right))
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

    def _from(self, item: exp.Expr, scope: _Scope) -> list[Slot]:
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
        elif isinstance(item, exp.Subquery | exp.Values) or isinstance(body, _QUERIES):
            sees = (
                scope if isinstance(item, exp.Lateral) or self._dialect is DUCKDB else _Scope(scope.outer, scope.ctes)
            )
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
        scope.items.append(_Item(name, slots, table))
        return self._joined(slots, item, scope)

    def _table(self, item: exp.Table, name: str, scope: _Scope) -> tuple[list[Slot], str | None]:
        schema = self._name(item.args["db"]) if item.args.get("db") else None
        if schema is None and (own := [slots for cte, slots in scope.ctes.items() if self._same(cte, name)]):
            self.form += [slot.number for slot in own[-1]]
            return [self._copy(slot) for slot in own[-1]], None
        table = self._find(schema, name) or Table(".".join(filter(None, (schema, name))), None)
        self.form.append(("table", table.id))
        if table.columns is None:
            return [self._slot(None, origin=(table.id, None))], table.id
        return [self._slot(c.name, origin=(table.id, c.name), type=c.type) for c in table.columns], table.id

    def _function(self, item: exp.Expr, call: exp.Expr, scope: _Scope) -> tuple[str, list[Slot]]:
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

    def _item(self, qualifier: exp.Expr, scope: _Scope) -> _Item | None:
        name, items = self._name(qualifier), [item for around in scope.outwards() for item in around.items]
        if exact := next((item for item in items if self._same(item.name, name)), None):
            return exact
        table = self._find(None, name)
        return next((item for item in items if table and item.table == table.id), None)

    def _resolve(self, name: str, scope: _Scope) -> Slot | None:
        unknown: list[Slot] = []
        for around in scope.outwards():
            if found := self._called(name, around.slots) or self._called(name, around.aliases):
                self.form += [("unsure", name)] if unknown else []
                self.form += [slot.number for slot in found]
                return found[0]
            unknown += [slot for slot in around.slots if slot.name is None]
        if not unknown:
            return None
        self.form.append(("unknown", name))
        return Slot(name, ("unknown", name), unknown)

    def _column(self, column: exp.Column, scope: _Scope) -> list[Slot]:
        qualifier = column.args.get("table")
        item = self._item(qualifier, scope) if qualifier else None
        if qualifier and item is None:  # on DuckDB, a field of a struct
            self.form.append(("field", column.name))
            return self._column(exp.Column(this=qualifier.copy(), table=column.args.get("db")), scope)
        if not column.is_star:
            name, known = self._name(column), len(self.form)
            slot = self._resolve(name, _Scope(None, {}, slots=item.slots) if item else scope)
            if slot and (where := span(column.this)):
                if not item and self._is_contested(column, slot, scope):
                    self.form.append(("unsure", name))
                self.references.append(Reference(where, slot, item is not None, contested=len(self.form) > known + 1))
            item = item or self._item(column.this, scope)
            if slot and (slot.number[0] != "unknown" or qualifier or not item):
                return [slot]
        if item is None:
            self.form.append(("word", column.name))
            return []
        counted = isinstance(column.parent, exp.Count)
        self.form.append(("row", *((slot.number, None if counted else slot.name) for slot in item.slots)))
        return item.slots

    def _is_contested(self, column: exp.Column, slot: Slot, scope: _Scope) -> bool:
        """Whether DuckDB might take an alias of the select list, where PostgreSQL would take the input's column."""
        rivals = [other for other in self._called(slot.name or "", scope.aliases) if slot not in other.namesakes()]
        clause = column.find_ancestor(exp.Having, exp.Qualify, exp.Order, exp.AggFunc, exp.Select)
        return bool(rivals) and isinstance(clause, exp.Having | exp.Qualify | exp.Order)

    def _output(self, node: exp.Expr, scope: _Scope, outputs: Sequence[Slot]) -> bool:
        """Read an entry of ORDER BY, GROUP BY or DISTINCT ON that names a column of the select list."""
        clause = _clause(node)
        if clause and isinstance(node, exp.Literal) and node.is_int:
            self.form.append(("output", int(node.name)))
            return True
        if not clause or not isinstance(node, exp.Column) or node.table:
            return False
        found = self._called(self._name(node), outputs)
        if not found or (clause == "group" and self._called(self._name(node), scope.slots)):
            return False
        position = outputs.index(found[0]) + 1
        self.form.append(("output", position))
        if where := span(node.this):
            self.references.append(Reference(where, found[0], qualified=False, position=position))
        return True

    def _expression(self, root: Any, scope: _Scope, outputs: Sequence[Slot] = ()) -> list[Slot]:
        """The columns that an expression, or a list of them, reads."""
        reads: list[Slot] = []
        waiting = [root]
        while waiting:
            node = waiting.pop()
            if isinstance(node, list):
                waiting += reversed(node)
            elif not isinstance(node, exp.Expr):
                self.form += [] if node is None else [("value", node)]
            elif outputs and self._output(node, scope, outputs):
                pass
            elif isinstance(node, exp.Column):
                reads += self._column(node, scope)
            elif isinstance(node, _QUERIES):
                known = len(self.references)
                reads += self._query(node, scope)
                if isinstance(node.parent, exp.Exists):
                    reads += [reference.slot for reference in self.references[known:]]
            elif isinstance(node, exp.Columns | exp.Pivot | exp.PositionalColumn):
                raise Unreadable(f"{node.key.upper()} is not followed")
            else:
                parts = {key: value for key, value in sorted(node.args.items()) if value not in (None, False, [])}
                self.form.append((node.key, *((k, len(v)) if isinstance(v, list) else k for k, v in parts.items())))
                waiting += reversed(parts.values())
                if isinstance(node, exp.Window) and not outputs and (named := _window(node)):
                    waiting.append(named)
        return reads


def _is_join(node: object) -> bool:
    """Whether what stands in a FROM item's brackets is a join, and not a query."""
    if isinstance(node, exp.Subquery):
        return bool(node.args.get("joins") or node.args.get("alias")) or _is_join(node.this)
    return isinstance(node, exp.Table | exp.Unnest | exp.Lateral)


def _clause(node: exp.Expr) -> Literal["order", "group"] | None:
    """The clause of a query of which this is a whole entry. DISTINCT ON goes by the rules of ORDER BY."""
    parent = node.parent
    while isinstance(parent, exp.Paren | exp.Tuple | exp.Ordered | exp.Rollup | exp.Cube | exp.GroupingSets):
        parent = parent.parent
    if parent is None or not isinstance(parent.parent, _QUERIES):
        return None
    return "group" if isinstance(parent, exp.Group) else "order" if parent.arg_key in ("order", "distinct") else None


def _window(call: exp.Window) -> exp.Expr | None:
    """The entry of the WINDOW clause that `OVER w` names."""
    select, name = call.parent_select, call.alias.lower()
    windows = (select.args.get("windows") or ()) if select and name else ()
    return next((window for window in windows if window.name.lower() == name and window is not call), None)
