"""The keys by which a query's result could be sliced, in an order that follows its own."""

from collections.abc import Iterator

from sqlglot import exp

from cteflow_nb.sql.slicing.cuts import Cut, Order
from cteflow_nb.sql.slicing.pushing import Blocked, Push
from cteflow_nb.sql.slicing.reading import Reading, Term, family
from cteflow_nb.sql.slicing.selects import Select, Selects, clauses, uncollated

Level = tuple[Select, exp.Expr]


def cuts(reading: Reading) -> Iterator[Cut]:
    selects = Selects(reading)
    levels, bottom = _spine(selects)
    order, tried = Order(), set()
    if sort := bottom.args.get("order"):
        entry = sort.expressions[0]
        order = Order(bool(entry.args.get("desc")), bool(entry.args.get("nulls_first")), uncollated(entry)[1])
    for start in _starts(selects, levels, bottom):
        if start not in tried:
            tried.add(start)
            try:
                yield Cut(selects, Push(selects, *start), order)
            except Blocked:
                continue


def _spine(selects: Selects) -> tuple[list[Level], exp.Expr]:
    """The SELECTs at the top that only pass rows on, each with the item whose rows they are, and the query below."""
    reading, levels = selects.reading, list[Level]()
    query = reading.queries[-1]
    while True:
        if isinstance(query, exp.Subquery) and clauses(query) <= {"this", "alias"}:
            query = query.this
            continue
        if not isinstance(query, exp.Select) or not selects.is_row_wise(query) or not selects.of(query).preserved:
            return levels, query
        select = selects.of(query)
        item = select.items[select.preserved[0]]
        read = reading.reads.get(id(item))
        if read and read.cte and reading.readers[id(read.cte)] == [read]:
            query = read.cte.this
        elif isinstance(item, exp.Subquery):
            query = item.this
        else:
            return levels, query
        levels.append((select, item))


def _starts(selects: Selects, levels: list[Level], bottom: exp.Expr) -> Iterator[tuple[Select, Term]]:
    """Each possible key, in the highest SELECT that still has it."""
    reading = selects.reading
    sort = bottom.args.get("order")
    first = uncollated(sort.expressions[0])[0] if sort else None
    if not isinstance(bottom, exp.Select):
        positions = [reading.position(first)] if first else range(len(reading.outputs_of(bottom)))
        yield from (_lifted(reading, levels, at) for at in positions if at is not None and levels)
        return
    select = selects.of(bottom)
    columns = [Term(frozenset({slot})) for slot in select.places if family(slot.type)]
    for key in [reading.term(bottom, first)] if first else [*select.outputs, *select.full_matches(), *columns]:
        if key and select.keeps_apart(key):
            at = _position(select, key)
            yield _lifted(reading, levels, at) if at is not None and levels else (select, key)


def _lifted(reading: Reading, levels: list[Level], position: int) -> tuple[Select, Term]:
    for select, item in reversed(levels):
        key = Term(frozenset({reading.slots_of(item)[position]}))
        if (above := _position(select, key)) is None:
            break
        position = above
    return select, key


def _position(select: Select, key: Term) -> int | None:
    return select.outputs.index(key) if key in select.outputs else None
