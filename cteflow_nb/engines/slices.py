"""The first rows of a query on PostgreSQL, from as few values of a key as will give them."""

import time
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, pairwise
from typing import NamedTuple

from cteflow_nb.compiler.catalog import Rejected, Tables
from cteflow_nb.engines import plans
from cteflow_nb.engines.base import Session, Unavailable, timed_out
from cteflow_nb.engines.rows import Rows
from cteflow_nb.sql.dialects import POSTGRES
from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import comment, quote
from cteflow_nb.sql.parsing import Unreadable
from cteflow_nb.sql.slicing import Cut, Range, Reading, cuts
from cteflow_nb.sql.slots import Table
from cteflow_nb.sql.spans import Span

LEAST_COST = 1_000
"""A plain query that the planner prices below this, some 10 ms, is run as it is."""
FIRST_ROWS = 1_000
"""The source rows in the first slice, at least."""
MOST_SHARE = 0.9
"""Of the plain query's price, what the first slice may have."""
LIGHT_COST = 1.0
"""The price of a source row in a flow that does little with it."""
_SLOW_SECONDS = 0.3
_MOST_KEYS = 8
_MOST_SENT = 1_000_000  # bytes of registered frames, which go with every statement

_GATHERS = frozenset({"group", "over", "distinct", "order", "union", "intersect", "except", "join"})
_UNREPEATABLE = frozenset({"limit", "offset", "fetch", "over", "distinct", "tablesample"})
_RELATIONS = """
WITH RECURSIVE read (name, id) AS (
  SELECT name, to_regclass(name)::oid FROM unnest($1::text[]) AS name
  UNION
  SELECT NULL, refobjid FROM read
  JOIN pg_class c ON c.oid = id AND relkind = 'v'
  JOIN pg_rewrite r ON ev_class = id
  JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid AND refclassid = 'pg_class'::regclass
)
SELECT name, relkind::text, CASE relkind WHEN 'v' THEN pg_get_viewdef(id) END FROM read JOIN pg_class c ON c.oid = id
"""
# To pg_typeof, a row of a slice is a `record`.
_VOLATILE = """
SELECT 1 FROM pg_proc
WHERE proname = ANY ($1::name[]) AND (provolatile = 'v' OR proname IN ('statement_timestamp', 'pg_typeof'))
"""


class Sliced(NamedTuple):
    batches: list[Rows]
    sql: str
    """Every slice that ran."""


def first_rows(
    session: Session, sql: str, limit: int, zone: str, resamples: Mapping[str, tuple[Span, str]]
) -> Sliced | None:
    """Or None, where slices are not sure to give the same rows, or promise no gain."""
    if session.dialect is not POSTGRES or not limit or _GATHERS.isdisjoint(token.name for token in code(sql)):
        return None
    if session.sent_with(sql) > _MOST_SENT:
        return None
    first = max(FIRST_ROWS, min(limit, 10**12) * FIRST_ROWS // 100)
    try:
        if (plain := _estimate(session, f"{sql}\nLIMIT {limit}").cost) < LEAST_COST:
            return None
        reading = _read(session, sql, zone, resamples)
        found = [cut for cut in islice(cuts(reading), _MOST_KEYS) if _sorts_alike(session, cut)]
        if not found or (tables := _lockable(session, reading)) is None:
            return None
        searches = {cut: _estimate(session, cut.bound(None, first)).cost for cut in found}
    except (Unreadable, Rejected):
        return None
    cut = min(searches, key=searches.__getitem__)
    if 2 * searches[cut] > plain * MOST_SHARE:  # a slice reads at least what the search for its end does
        return None
    with session.one_snapshot(tables) as taken:
        return _Widening(session, cut, limit).rows(first, plain) if taken else None


def _estimate(session: Session, select: str) -> plans.Estimate:
    return plans.estimate(session, select) or plans.Estimate(0, 0)


def _read(session: Session, sql: str, zone: str, resamples: Mapping[str, tuple[Span, str]]) -> Reading:
    tables = Tables(session)
    return Reading(sql, lambda schema, name: Table(quote(schema, name), tables.columns(schema, name)), zone, resamples)


def _lockable(session: Session, reading: Reading) -> list[str] | None:
    """The tables and views to lock; or None, if a function, a view or a foreign table may answer twice differently."""
    relations = session.execute(_RELATIONS, reading.tables())
    views = [definition for _, _, definition in relations if definition]
    if any(kind not in "rpmv" for _, kind, _ in relations):
        return None
    if any(token.kind == "word" and token.name in _UNREPEATABLE for view in views for token in code(view)):
        return None
    if session.execute(_VOLATILE, sorted({name for text in (reading.sql, *views) for name in _calls(text)})):
        return None
    return [name for name, kind, _ in relations if name and kind != "m"]


def _calls(sql: str) -> Iterator[str]:
    """`row.f` calls a function too."""
    for token, after in pairwise(code(sql)):
        if after.text == "(" or token.text == ".":
            yield token.name or after.name


def _sorts_alike(session: Session, cut: Cut) -> bool:
    """Whether texts that are equal are the same bytes, and a range of them is one range in every table."""
    if cut.type != "text":
        return True
    collations = ", ".join(f"pg_collation_for((SELECT {key} FROM {table} LIMIT 0))" for table, key in cut.columns)
    exact, *names = _first_row(session, f"SELECT bool_and(collisdeterministic), {collations} FROM pg_collation")
    return exact == "true" and (cut.by_code_point or len(set(names)) == 1)


def _first_row(session: Session, select: str) -> Iterable[str | None]:
    return next(iter(Rows.joined(session.fetch(select)).cells()), [None])


class _Widening:
    """Runs one range of keys after another, each sized by the rows that the last one gave."""

    def __init__(self, session: Session, cut: Cut, limit: int) -> None:
        self._session, self._cut, self._missing = session, cut, limit
        self._batches: list[Rows] = []
        self._ran: list[str] = []
        self._timeout, self._started = session.timeout, time.monotonic()

    def rows(self, size: int, plain: float) -> Sliced | None:
        try:
            self._session.execute("SET LOCAL jit = off")  # compiling takes longer than a slice does
            return self._rows(size, plain)
        except Unavailable as error:
            raise (timed_out(self._timeout, error.details) if self._left() == 0 else error) from None
        finally:
            self._session.timeout = self._timeout

    def _rows(self, size: int, plain: float) -> Sliced | None:
        keys, growth, is_last = Range(None, None), 0, False
        while self._missing and (keys.until is not None or not self._ran):
            try:
                keys = Range(keys.until, None) if is_last else self._after(keys.until, size)
                growth = growth or self._growth(keys, plain)
            except Rejected:
                return None
            if not growth:
                return None
            started = time.monotonic()
            try:
                found = self._run(keys)
            except Rejected:
                if self._cut.has_leftovers:
                    return None  # the fault may be of a row that the whole query never makes
                raise
            is_slow = growth == 2 and time.monotonic() - started > _SLOW_SECONDS
            is_last = not is_slow and self._needs_much_more(keys, found, plain)
            most = size if is_slow else size * max(growth, min(len(self._ran), 8))
            wanted = size * self._missing * 1.25 / found if found else most
            size = max(FIRST_ROWS // 4, 1, min(most, round(wanted)))
        return Sliced(self._batches, ";\n\n".join(self._ran))

    def _after(self, last: str | None, size: int) -> Range:
        self._wind()
        (until,) = _first_row(self._session, self._cut.bound(last, size))
        return Range(last, until)

    def _growth(self, keys: Range, plain: float) -> int:
        """How many times larger the second slice may be than the first, or 0 if slices will not pay.

        Small steps guard against flows whose time grows faster than their rows. But with no index for the key, each
        slice reads all of a table, so there should be few.
        """
        if keys.until is None or (cost := _estimate(self._session, self._query(keys)).cost) > plain * MOST_SHARE:
            return 0
        return 2 if cost < plain / 20 else 32

    def _needs_much_more(self, keys: Range, found: int, plain: float) -> bool:
        """Whether a light flow will read so much of its source that one scan of the rest is quicker than the index."""
        if not found or not self._missing or keys.until is None:
            return False
        held, every = (_estimate(self._session, self._cut.source(part)).rows for part in (keys, None))
        return plain < every * LIGHT_COST and held * self._missing / found > every / 3

    def _query(self, keys: Range) -> str:
        return f"{self._cut.sliced(keys)}\nLIMIT {self._missing}"

    def _run(self, keys: Range) -> int:
        self._wind()
        batches = list(self._session.fetch(query := self._query(keys)))
        found = sum(batch.count for batch in batches)
        self._batches += batches
        self._missing -= found
        title = f"Slice {len(self._ran) + 1}, {found:,} row{'' if found == 1 else 's'}"
        self._ran.append(f"{comment(f'{title}: {self._cut.condition(keys, self._cut.key)}')}\n{query}")
        return found

    def _left(self) -> float | None:
        return max(0, self._started + self._timeout - time.monotonic()) if self._timeout else None

    def _wind(self) -> None:
        """The timeout is for all the slices together."""
        if (left := self._left()) == 0:
            raise timed_out(self._timeout)
        self._session.timeout = left
