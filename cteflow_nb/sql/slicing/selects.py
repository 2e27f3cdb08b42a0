"""What one query of a reading does to its rows: which it puts together, and which columns its joins make equal."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from sqlglot import exp

from cteflow_nb.sql.resolving import QUERIES
from cteflow_nb.sql.slicing.reading import Reading, Term, family
from cteflow_nb.sql.slots import Slot

_ROW_WISE = frozenset({"with_", "expressions", "from_", "joins", "where", "this", "expression", "alias"})
_FOLLOWED = _ROW_WISE | {"group", "having", "windows", "distinct", "order"}
_NO_AGGREGATES = (exp.Cast, exp.Case, exp.And, exp.Or, exp.Exists)


def clauses(query: exp.Expr) -> set[str]:
    return {name for name, value in query.args.items() if value}


def is_followed(query: exp.Expr) -> bool:
    """Not, above all, with a LIMIT. An order after brackets belongs to the SELECT in them, and may hold a window."""
    if isinstance(query, exp.Subquery) and (order := query.args.get("order")):
        entries = [entry.this for entry in order.expressions]
        if not all(entry.is_int or (isinstance(entry, exp.Column) and not entry.table) for entry in entries):
            return False
    return isinstance(query, QUERIES) and clauses(query) <= _FOLLOWED


def uncollated(entry: exp.Expr) -> tuple[exp.Expr, bool]:
    """An entry of ORDER BY or the like, and whether it went by code point."""
    value = entry.this if isinstance(entry, exp.Ordered) else entry
    is_c = isinstance(value, exp.Collate) and value.expression.sql() == '"C"'
    return value.this if is_c else value, is_c


class Selects:
    """Each SELECT of a reading, looked at once."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self._seen: dict[int, Select] = {}

    def of(self, select: exp.Select) -> "Select":
        return self._seen.get(id(select)) or self._seen.setdefault(id(select), Select(select, self.reading))

    def is_row_wise(self, query: exp.Expr) -> bool:
        """Whether it makes each row from one row of each input, in no order."""
        if not clauses(query) <= _ROW_WISE or isinstance(query, exp.Except | exp.Intersect):
            return False
        return not isinstance(query, exp.Select) or not (self.of(query).windows or self.of(query).may_be_a_total)

    def is_an_extreme(self, query: exp.Expr) -> bool:
        """As `SELECT max(time) FROM points`, which has one answer, and with an index a quick one."""
        if not isinstance(query, exp.Select) or not clauses(query) <= _ROW_WISE or self.of(query).windows:
            return False
        nodes = (node for item in query.expressions for node in item.walk())
        return all(
            isinstance(node, exp.Min | exp.Max) for node in nodes if _is_call(node) or self.reading.may_call(node)
        )


class Select:
    def __init__(self, tree: exp.Select, reading: Reading) -> None:
        self.tree, self._reading = tree, reading
        self.joins: list[exp.Join] = tree.args.get("joins") or []
        first = tree.args.get("from_")
        self.items: list[exp.Expr] = [clause.this for clause in (first, *self.joins)] if first else []
        self.places = {
            slot: (number, at)
            for number, item in enumerate(self.items)
            for at, slot in enumerate(reading.slots_of(item))
        }

    @cached_property
    def outputs(self) -> list[Term | None]:
        return [self._reading.output_term(self.tree, at) for at in range(len(self._reading.outputs_of(self.tree)))]

    def _computed(self) -> list[exp.Expr]:
        return [*self.tree.expressions, *filter(None, [self.tree.args.get("order"), self.tree.args.get("distinct")])]

    @cached_property
    def windows(self) -> list[exp.Window]:
        found = (window for part in self._computed() for window in part.find_all(exp.Window))
        return [window for window in found if window.parent_select is self.tree]

    @cached_property
    def may_be_a_total(self) -> bool:
        """Any function may be an aggregate, unless a bare column is selected beside it with no GROUP BY."""
        if self.tree.args.get("group") or any(term and term.slots <= self.places.keys() for term in self.outputs):
            return False
        nodes = (node for part in self._computed() for node in part.walk())
        return bool(self.tree.args.get("having")) or any(_is_call(n) or self._reading.may_call(n) for n in nodes)

    @cached_property
    def preserved(self) -> list[int]:
        """The items that no outer join fills with NULLs."""
        sides = [join.side for join in self.joins]
        if "RIGHT" in sides or "FULL" in sides:
            return [1] if sides == ["RIGHT"] else []
        return [number for number, side in enumerate(["", *sides][: len(self.items)]) if not side]

    @cached_property
    def matches(self) -> list[tuple[Slot, Slot, bool]]:
        """`(a, b, both)`: a row of b's item is used only where b equals a; and with `both`, the other way round."""
        found = []
        if len(self.joins) > 1 and not self.preserved:
            return []
        for number, join in enumerate(self.joins, 1):
            merged = ((match.left, match.right) for match in self._reading.using(join))
            for pair in self._alike([*merged, *self._equalities(join.args.get("on"))]):
                left, right = sorted(pair, key=self.places.__getitem__)
                if not join.side:
                    found.append((left, right, True))
                elif self.places[left][0] < self.places[right][0] == number:
                    found.append((right, left, False) if join.side == "RIGHT" else (left, right, False))
        where = self.tree.args.get("where")
        if where and self.joins and self.preserved:
            found += [(left, right, True) for left, right in self._alike(self._equalities(where.this))]
        return found

    def _equalities(self, condition: exp.Expr | None) -> Iterator[tuple[Slot, Slot]]:
        waiting = [condition]
        for part in waiting:
            if isinstance(part, exp.And | exp.Paren):
                waiting += part.iter_expressions()
            elif isinstance(part, exp.EQ):
                left, right = (self._reading.term(self.tree, side) for side in (part.left, part.right))
                if left and right and not left.bucket + right.bucket and len(left.slots) == len(right.slots) == 1:
                    yield min(left.slots, key=id), min(right.slots, key=id)

    def _alike(self, pairs: Iterable[tuple[Slot, Slot]]) -> Iterator[tuple[Slot, Slot]]:
        """Two values of one type may both equal one of another: bigints and a float, or texts and a citext."""
        for left, right in pairs:
            if {left, right} <= self.places.keys() and family(left.type) == family(right.type) is not None:
                yield left, right

    def full_matches(self) -> list[Term]:
        is_full = [join.side for join in self.joins] == ["FULL"]
        return [Term(frozenset({left, right})) for left, right, _ in self.matches] if is_full else []

    def following(self, slots: Iterable[Slot], *, strictly: bool) -> list[Slot]:
        """Those columns, and the ones that equal them in every row; or else wherever their item has a row."""
        found = list(slots)
        for slot in found:
            for left, right, both in self.matches:
                if left is slot and (both or not strictly) and right not in found:
                    found.append(right)
                elif right is slot and both and left not in found:
                    found.append(left)
        return found

    def same(self, key: Term) -> list[Term]:
        """The terms of which one value never goes with two of the key."""
        if len(key.slots) > 1:
            return [key]
        columns = [Term(frozenset({slot})) for slot in self.following(key.slots, strictly=True)]
        return [key, *columns]

    def keeps_apart(self, key: Term) -> bool:
        """Whether no group, window or DISTINCT puts together rows with different values of the key."""
        same, tree = self.same(key), self.tree

        def has_key(entries: Iterable[exp.Expr]) -> bool:
            return any(self._reading.term(tree, uncollated(entry)[0]) in same for entry in entries)

        if not is_followed(tree) or self.may_be_a_total:
            return False
        if (group := tree.args.get("group")) and not (_is_simple(group) and has_key(group.expressions)):
            return False
        if distinct := tree.args.get("distinct"):
            on = distinct.args.get("on")
            if not (has_key(on.expressions) if on else any(term in same for term in self.outputs)):
                return False
        return all(has_key(self._partition(window)) for window in self.windows)

    def _partition(self, window: exp.Window) -> list[exp.Expr]:
        spelling = self._reading.spelling
        named = {spelling(other.this): other for other in self.tree.args.get("windows") or ()}
        while (base := window.args.get("alias")) and spelling(base) in named:
            window = named.pop(spelling(base))
        return window.args.get("partition_by") or []


def _is_simple(group: exp.Group) -> bool:
    """With ROLLUP and the like, some rows are totals over the key."""
    return clauses(group) == {"expressions"} and not group.find(exp.Rollup, exp.Cube, exp.GroupingSets)


def _is_call(node: exp.Expr) -> bool:
    """sqlglot reads `nvl(…)` and `if(…)` as syntax, but to PostgreSQL they are a user's functions."""
    if isinstance(node, exp.Coalesce):
        return bool(node.args.get("is_nvl")) or not node.expressions
    if isinstance(node, exp.If):
        return not isinstance(node.parent, exp.Case)
    return isinstance(node, exp.Func) and not isinstance(node, _NO_AGGREGATES)
