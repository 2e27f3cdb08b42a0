"""A whole query, read so that each FROM item and each name in it can be looked up."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import exp

from cteflow_nb.sql.binding import Binding
from cteflow_nb.sql.dialects import POSTGRES
from cteflow_nb.sql.names import RESERVED, quote
from cteflow_nb.sql.parsing import Unreadable, span
from cteflow_nb.sql.resolving import clause_of
from cteflow_nb.sql.slicing.reach import EXACT, Reach, bucketed
from cteflow_nb.sql.slots import Find, FromItem, Match, Reference, Scope, Slot
from cteflow_nb.sql.spans import Span

INSTANT = "timestamp with time zone"
MOMENTS = (INSTANT, "timestamp without time zone", "date")
_ALIKE = {"smallint": "bigint", "integer": "bigint", "character varying": "text"}
_KEYS = ("bigint", "numeric", "text", "uuid", *MOMENTS)
_UNSURE = "?column?"


def family(type_: str | None) -> str | None:
    """One name for the types whose values compare alike; none for a type that is not taken as a key."""
    head, _, rest = (type_ or "").partition("(")
    plain = head + rest.partition(")")[2]
    return plain if (plain := _ALIKE.get(plain, plain)) in _KEYS else None


class Term(NamedTuple):
    """A value of a SELECT's rows that can be a key: a column, the two of a full join's match, or a time bucket."""

    slots: frozenset[Slot]
    bucket: str = ""
    reach: Reach = EXACT


@dataclass(eq=False)
class Read:
    """A FROM item that names a table or a CTE."""

    item: exp.Table
    source: str
    """Its name, as SQL."""
    names: list[str]
    """Of its columns, before any alias."""
    cte: exp.CTE | None


class Reading(Binding):
    """Raises Unreadable.

    `resamples` has the CTEs that are Resample steps, whose first column is a bucket of that width in that zone.
    """

    def __init__(self, sql: str, find: Find, zone: str, resamples: Mapping[str, tuple[Span, str]]) -> None:
        self.sql, self.zone, self._resamples = sql, zone, resamples
        self.queries: list[exp.Expr] = []
        """The outermost is the last, and a CTE's comes before those that read it."""
        self.reads: dict[int, Read] = {}
        self.readers: dict[int, list[Read]] = defaultdict(list)
        # sqlglot's nodes are equal if they read alike, so they are looked up by id.
        self._slots: dict[int, list[Slot]] = {}
        self._outputs: dict[int, list[Slot]] = {}
        self._positions: dict[int, int] = {}
        self._contested: set[int] = set()
        self._using: dict[int, list[Match]] = {}
        self._ctes: dict[Slot, exp.CTE] = {}
        super().__init__(sql, find, POSTGRES)

    def tables(self) -> list[str]:
        return list(dict.fromkeys(read.source for read in self.reads.values() if not read.cte))

    def outputs_of(self, query: exp.Expr) -> list[Slot]:
        return self._outputs[id(query)]

    def slots_of(self, item: exp.Expr) -> list[Slot]:
        return self._slots[id(item)]

    def using(self, join: exp.Join) -> list[Match]:
        return self._using.get(id(join), [])

    def spelling(self, name: exp.Expr) -> str:
        return self._name(name)

    def may_call(self, node: exp.Expr) -> bool:
        """`t.count` and `(x).sum` are calls, where there is no such column."""
        if isinstance(node, exp.Column):
            return bool(node.table) and not node.is_star and id(node) not in self._slots
        return isinstance(node, exp.Dot)

    def position(self, entry: exp.Expr) -> int | None:
        """The column of the select list that an entry of ORDER BY, GROUP BY or DISTINCT ON names, if it names one."""
        return self._positions.get(id(entry.unnest() if isinstance(entry, exp.Paren) else entry))

    def output_term(self, select: exp.Select, at: int) -> Term | None:
        slot = self.outputs_of(select)[at]
        if slot.item is None:
            return Term(_sides(slot.reads[0]))
        value = slot.item.unalias()
        if at == 0 and isinstance(select.parent, exp.CTE) and select.parent.parent is not None:
            outermost = select.parent.parent.parent is select.root()
            if outermost and (resample := self._resamples.get(self._name(select.parent.args["alias"].this))):
                return self._bucket(value, resample)
        return self.term(select, value)

    def term(self, select: exp.Select, value: exp.Expr) -> Term | None:
        if (at := self.position(value)) is not None:
            return self.output_term(select, at)
        if id(value) in self._contested:
            return None
        if isinstance(value, exp.Paren):
            return self.term(select, value.this)
        if isinstance(value, exp.Column):
            return Term(_sides(slots[0])) if (slots := self._slots.get(id(value))) else None
        if isinstance(value, exp.Coalesce):
            parts = [self.term(select, part) for part in value.iter_expressions()]
            columns = [part.slots for part in parts if part and not part.bucket and len(part.slots) == 1]
            slots = [slot for column in columns for slot in column]
            return Term(frozenset(slots)) if len(parts) == len({*slots}) == len(slots) == 2 else None
        return self._bucket(value, None)

    def _bucket(self, value: exp.Expr, resample: tuple[Span, str] | None) -> Term | None:
        column = value.find(exp.Column)
        slots = self._slots.get(id(column), ())
        if not slots or family(slots[0].type) not in MOMENTS:
            return None
        in_utc, of_instants = self.zone == "UTC", family(slots[0].type) == INSTANT
        reach = bucketed(value, in_utc=in_utc, of_instants=of_instants)
        if resample and not reach:
            width, zone = resample
            short = of_instants and width.unit in ("millisecond", "second", "minute")
            reach = Reach.of(width, steady=short or (in_utc and zone == "UTC"))
        return Term(_sides(slots[0]), value.sql(comments=False), reach) if reach else None

    def _query(self, query: exp.Expr, around: Scope, started: Callable[[list[Slot]], None] | None = None) -> list[Slot]:
        if started:
            raise Unreadable("a recursive query is not followed")
        outputs = self._outputs[id(query)] = super()._query(query, around)
        if not outputs or any(slot.name is None for slot in outputs):
            raise Unreadable("its columns are not known")
        if isinstance(query, exp.Select):
            self._type_keys(query)
        if isinstance(query.parent, exp.CTE):
            self._ctes[outputs[0]] = query.parent
        self.queries.append(query)
        return outputs

    def _type_keys(self, select: exp.Select) -> None:
        """Let a computed key count as of its columns' type. Outside UTC, a wall clock's buckets may not sort as it."""
        for at, slot in enumerate(self.outputs_of(select)):
            if slot.type is None and (term := self.output_term(select, at)):
                types = {family(source.type) for source in term.slots}
                if len(types) == 1 and (not term.bucket or self.zone == "UTC" or INSTANT in types):
                    slot.type = types.pop()

    def _from(self, item: exp.Expr, scope: Scope) -> list[Slot]:
        known = len(scope.items)
        slots = self._slots[id(item)] = super()._from(item, scope)
        bracketed = isinstance(item, exp.Subquery) and id(item.this) not in self._outputs
        if bracketed or len(scope.items) != known + 1:
            raise Unreadable("joins in brackets are not followed")
        return slots

    def _table(self, item: exp.Table, name: str, scope: Scope) -> tuple[list[Slot], str | None]:
        slots, table = super()._table(item, name, scope)
        cte = None if table else self._ctes[slots[0].reads[0].reads[0]]
        source = quote(*(self._name(part) for part in item.parts))
        read = self.reads[id(item)] = Read(item, source, [slot.name or "" for slot in slots], cte)
        self.readers[id(cte)].append(read)
        return slots, table

    def _item(self, qualifier: exp.Expr, scope: Scope) -> FromItem | None:
        """In a compiled query an item has one name, so the database need not be asked for others."""
        name = self._name(qualifier)
        return next((item for around in scope.outwards() for item in around.items if item.name == name), None)

    def _merged(self, join: exp.Join, left: list[Slot], right: list[Slot]) -> list[Slot]:
        if join.method and any(slot.name == _UNSURE for slot in (*left, *right)):
            raise Unreadable("the columns of a NATURAL join are not known")
        slots = super()._merged(join, left, right)
        self._using[id(join)] = self.joins[-1]
        for slot, match in zip(slots, self.joins[-1], strict=False):
            if slot.number[0] == "merged" and not _merges_alike(match, join):
                slot.number = ("converted", *slot.number[1:])
        return slots

    def _joined(self, slots: list[Slot], holder: exp.Expr, scope: Scope) -> list[Slot]:
        for join in holder.args.get("joins") or ():
            if join.kind not in ("", "INNER", "OUTER", "CROSS") or join.method not in ("", "NATURAL"):
                raise Unreadable("sqlglot has taken an alias for a kind of join")
        return super()._joined(slots, holder, scope)

    def _function(self, item: exp.Expr, call: exp.Expr, scope: Scope) -> tuple[str, list[Slot]]:
        """An array of rows gives more columns than its aliases name."""
        name, slots = super()._function(item, call, scope)
        return name, [*slots, self._slot(None)] if name == "unnest" else slots

    def _default_name(self, slot: Slot, value: exp.Expr, references: Sequence[Reference]) -> None:
        """Only a column's or a plain call's is sure. Else PostgreSQL may take a type's, as for `(t + i)::date`."""
        super()._default_name(slot, value, references)
        while isinstance(value, exp.Paren | exp.Cast | exp.Window | exp.Filter):
            value = value.this
        is_call = isinstance(value, exp.Func) and span(value) and not isinstance(value, exp.Trim)
        if slot.name is not None and not (isinstance(value, exp.Column) or (is_call and slot.name.isidentifier())):
            slot.name = _UNSURE

    def _column(self, column: exp.Column, scope: Scope) -> list[Slot]:
        slots = super()._column(column, scope)
        is_known = len(slots) == 1 and slots[0].number[0] != "unknown" and not self._is_keyword(column)
        if is_known and not column.is_star and slots[0].name == self._name(column):
            self._slots[id(column)] = slots
        return slots

    def _output(self, node: exp.Expr, scope: Scope, outputs: Sequence[Slot]) -> bool:
        if found := not self._is_keyword(node) and super()._output(node, scope, outputs):
            self._positions[id(node)] = self.form[-1][1] - 1
        is_name = isinstance(node, exp.Column) and not node.table
        if is_name and not found and clause_of(node) == "order" and any(slot.name == _UNSURE for slot in outputs):
            self._contested.add(id(node))  # in an order, a column of the select list goes before the input's
        return found

    def _is_keyword(self, node: exp.Expr) -> bool:
        """sqlglot takes `user` and `current_role` for columns."""
        is_bare = isinstance(node, exp.Column) and not node.table and not node.this.args.get("quoted")
        return is_bare and self._name(node) in RESERVED


def _merges_alike(match: Match, join: exp.Join) -> bool:
    """Whether the column that USING makes has its side's values and order.

    As a `real`, two integers may be one value; and of two types of text, an inner join may take either's collation.
    """
    kind = family(match.left.type)
    return kind is not None and kind == family(match.right.type) and (kind != "text" or bool(join.side))


def _sides(slot: Slot) -> frozenset[Slot]:
    """The column that USING makes stands for those that give it its values."""
    return frozenset(slot.reads if slot.number[0] == "merged" else [slot])
