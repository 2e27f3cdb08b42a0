"""Which column each name in an expression stands for, by PostgreSQL's scope rules."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any, Literal

from sqlglot import exp

from cteflow_nb.sql.dialects import Dialect
from cteflow_nb.sql.lexer import Token
from cteflow_nb.sql.parsing import Unreadable, span
from cteflow_nb.sql.slots import Entry, Find, FromItem, Reference, Scope, Slot

QUERIES = (exp.Select, exp.SetOperation, exp.Subquery)


class Resolver(ABC):
    def __init__(self, find: Find, dialect: Dialect) -> None:
        self.form: list[Entry] = []
        self.references: list[Reference] = []
        self._find, self._dialect, self._numbers = find, dialect, count()

    @abstractmethod
    def _query(self, query: exp.Expr, around: Scope) -> list[Slot]: ...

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

    def _item(self, qualifier: exp.Expr, scope: Scope) -> FromItem | None:
        name, items = self._name(qualifier), [item for around in scope.outwards() for item in around.items]
        if exact := next((item for item in items if self._same(item.name, name)), None):
            return exact
        table = self._find(None, name)
        return next((item for item in items if table and item.table == table.id), None)

    def _resolve(self, name: str, scope: Scope) -> Slot | None:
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

    def _column(self, column: exp.Column, scope: Scope) -> list[Slot]:
        qualifier = column.args.get("table")
        item = self._item(qualifier, scope) if qualifier else None
        if qualifier and item is None:  # on DuckDB, a field of a struct
            self.form.append(("field", column.name))
            return self._column(exp.Column(this=qualifier.copy(), table=column.args.get("db")), scope)
        if not column.is_star:
            name, known = self._name(column), len(self.form)
            slot = self._resolve(name, Scope(None, {}, slots=item.slots) if item else scope)
            if slot and (where := span(column.this)):
                if not item and self._is_contested(column, slot, scope):
                    self.form.append(("unsure", name))
                self.references.append(Reference(where, slot, item is not None, contested=len(self.form) > known + 1))
            if slot and _names_a_value(column.parent):
                self.form.append(("value", slot.name))
            item = item or self._item(column.this, scope)
            if slot and (slot.number[0] != "unknown" or qualifier or not item):
                return [slot]
        if item is None:
            self.form.append(("word", column.name))
            return []
        counted = isinstance(column.parent, exp.Count)
        self.form.append(("row", *((slot.number, None if counted else slot.name) for slot in item.slots)))
        return item.slots

    def _is_contested(self, column: exp.Column, slot: Slot, scope: Scope) -> bool:
        """Whether DuckDB might take an alias of the select list, where PostgreSQL would take the input's column."""
        rivals = [other for other in self._called(slot.name or "", scope.aliases) if slot not in other.namesakes()]
        clause = column.find_ancestor(exp.Having, exp.Qualify, exp.Order, exp.AggFunc, exp.Select)
        return bool(rivals) and isinstance(clause, exp.Having | exp.Qualify | exp.Order)

    def _output(self, node: exp.Expr, scope: Scope, outputs: Sequence[Slot]) -> bool:
        """Read an entry of ORDER BY, GROUP BY or DISTINCT ON that names a column of the select list."""
        clause = clause_of(node)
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

    def _expression(self, root: Any, scope: Scope, outputs: Sequence[Slot] = ()) -> list[Slot]:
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
            elif isinstance(node, QUERIES):
                known = len(self.references)
                reads += self._query(node, scope)
                if isinstance(node.parent, exp.Exists):
                    reads += [reference.slot for reference in self.references[known:]]
            elif isinstance(node, exp.Columns | exp.Pivot | exp.PositionalColumn):
                raise Unreadable(f"{node.key.upper()} is not followed")
            elif isinstance(node, exp.Window | exp.Filter | exp.Order) and node.this and not outputs:
                reads += self._arranged(node, scope)
            else:
                parts = {key: value for key, value in sorted(node.args.items()) if value not in (None, False, [])}
                self.form.append((node.key, *((k, len(v)) if isinstance(v, list) else k for k, v in parts.items())))
                waiting += reversed(parts.values())
        return reads

    def _arranged(self, call: exp.Expr, scope: Scope) -> list[Slot]:
        """OVER, FILTER and an aggregate's ORDER BY only pick and order rows. They count if no other column is read."""
        self.form.append((call.key,))
        values, others = self._expression(call.this, scope), []
        for key, part in sorted(call.args.items()):
            if part and key != "this":
                self.form.append(("clause", key))
                others += self._expression(part, scope)
        self.form.append(("end",))
        if not values and isinstance(call, exp.Window) and (named := _window(call)):
            others += self._expression(named, scope)
        return values or others


def _names_a_value(call: exp.Expr | None) -> bool:
    """Whether a function puts the names of the columns that it is given into its result."""
    named = isinstance(call, exp.Anonymous) and call.name.lower() in ("alias", "xmlattributes", "xmlforest")
    return named or isinstance(call, exp.Struct)


def clause_of(node: exp.Expr) -> Literal["order", "group"] | None:
    """The clause of a query of which this is a whole entry. DISTINCT ON goes by the rules of ORDER BY."""
    parent = node.parent
    while isinstance(parent, exp.Paren | exp.Tuple | exp.Ordered | exp.Rollup | exp.Cube | exp.GroupingSets):
        parent = parent.parent
    if parent is None or not isinstance(parent.parent, QUERIES):
        return None
    return "group" if isinstance(parent, exp.Group) else "order" if parent.arg_key in ("order", "distinct") else None


def _window(call: exp.Window) -> exp.Expr | None:
    """The entry of the WINDOW clause that `OVER w` names."""
    select, name = call.parent_select, call.alias.lower()
    windows = (select.args.get("windows") or ()) if select and name else ()
    return next((window for window in windows if window.name.lower() == name and window is not call), None)
