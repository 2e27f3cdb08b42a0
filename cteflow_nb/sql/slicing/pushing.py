"""Move a condition on a key down through a query, until it stands where the tables are read.

A step is taken only if the rows whose key meets the condition come out as they would from the whole tables. Past a
time bucket the condition becomes a wider one on the time, which lets in parts of other buckets; the first reader above
takes those out again.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from sqlglot import exp

from cteflow_nb.sql.slicing.reach import EXACT, Reach
from cteflow_nb.sql.slicing.reading import Read, Term
from cteflow_nb.sql.slicing.selects import Select, Selects, is_followed
from cteflow_nb.sql.slots import Slot


class Blocked(Exception):
    """The query is not known to keep the key's rows apart."""


@dataclass(eq=False)
class Demand:
    """A reader wants only the rows in which the column at `at` meets the condition, or is within `reach` of it."""

    read: Read
    at: int
    slot: Slot
    reach: Reach
    needed: bool
    """Else it only saves work: a join would leave the other rows unused."""
    reader: Select
    above: "Demand | None" = None

    @property
    def column(self) -> str:
        return self.read.names[self.at]


@dataclass
class _Moves:
    demands: list[Demand] = field(default_factory=list)
    passed: list[exp.Expr] = field(default_factory=list)
    widened: bool = False

    def add(self, other: "_Moves") -> None:
        self.demands += other.demands
        self.passed += other.passed
        self.widened |= other.widened


class Push:
    """The condition on a key of one SELECT, moved down. Raises Blocked."""

    def __init__(self, selects: Selects, start: Select, key: Term) -> None:
        self._selects, self._reading = selects, selects.reading
        self.on_tables: list[Demand] = []
        self.on_ctes: list[Demand] = []
        self.left_whole = False
        """Some CTE that a reader wanted only part of is not sliced."""
        self._waiting: dict[int, list[Demand]] = defaultdict(list)
        self._passed: set[int] = set()
        moves = self._select(start, key, EXACT, needed=True)
        if moves.widened:
            raise Blocked
        self._take(moves, None)
        for query in reversed(self._reading.queries):
            if isinstance(query.parent, exp.CTE) and (demands := self._waiting.get(id(query.parent))):
                self._cte(query, demands)
        # What is not sliced runs again for each slice, so it must be cheap, and give the same rows each time.
        whole = (query for query in self._reading.queries if id(query) not in self._passed)
        if not all(selects.is_row_wise(query) or selects.is_an_extreme(query) for query in whole):
            raise Blocked

    def _take(self, moves: _Moves, above: Demand | None) -> None:
        self._passed.update(map(id, moves.passed))
        for demand in moves.demands:
            demand.above = above
            (self._waiting[id(demand.read.cte)] if demand.read.cte else self.on_tables).append(demand)

    def _cte(self, query: exp.Expr, demands: list[Demand]) -> None:
        """A CTE is sliced only if all its readers want the same of it."""
        first = next((demand for demand in demands if demand.needed), demands[0])
        agreed = [demand for demand in demands if demand.at == first.at]
        try:
            if {demand.read for demand in agreed} != set(self._reading.readers[id(query.parent)]):
                raise Blocked
            if any(demand.needed and demand not in agreed for demand in demands):
                raise Blocked
            reach = Reach(*map(max, zip(*(demand.reach for demand in agreed), strict=True)))
            moves = self._query(query, first.at, reach, needed=first.needed)
        except Blocked:
            if first.needed:
                raise
            self.left_whole = True
            return
        self._take(moves, first)
        if moves.widened or reach != EXACT:
            self.on_ctes += [demand for demand in agreed if demand.reach == EXACT]

    def _query(self, query: exp.Expr, at: int, reach: Reach, *, needed: bool) -> _Moves:
        if not is_followed(query):
            raise Blocked
        if isinstance(query, exp.Select):
            select = self._selects.of(query)
            if (key := select.outputs[at]) is None:
                raise Blocked
            return self._select(select, key, reach, needed=needed)
        moves = _Moves(passed=[query])
        for part in filter(None, (query.this, query.args.get("expression"))):
            moves.add(self._query(part, at, reach, needed=needed))
        return moves

    def _select(self, select: Select, key: Term, reach: Reach, *, needed: bool) -> _Moves:
        if not select.keeps_apart(key) or not key.slots <= select.places.keys():
            raise Blocked
        own = sorted(key.slots, key=select.places.__getitem__)
        if not (Term(key.slots) in select.full_matches() if own[1:] else select.places[own[0]][0] in select.preserved):
            raise Blocked
        moves, reach = _Moves(passed=[select.tree], widened=key.reach != EXACT), reach.plus(key.reach)
        done: set[int] = set()
        for slot in select.following(own, strictly=False):
            if (number := select.places[slot][0]) in done:
                continue
            try:
                moves.add(self._item(select, slot, reach, needed=needed and slot in own))
                done.add(number)
            except Blocked:
                if slot in own:
                    raise
        return moves

    def _item(self, select: Select, slot: Slot, reach: Reach, *, needed: bool) -> _Moves:
        number, at = select.places[slot]
        item = select.items[number]
        if isinstance(item, exp.Subquery):
            return self._query(item.this, at, reach, needed=needed)
        read = self._reading.reads.get(id(item))
        if read is None or read.names.count(read.names[at]) > 1:
            raise Blocked
        return _Moves([Demand(read, at, slot, reach, needed, select)])
