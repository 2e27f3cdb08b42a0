"""The SQL of a query's slices, and that which finds where each should end."""

from typing import NamedTuple

from sqlglot import exp

from cteflow_nb.sql.lexer import Token, code, tree, word
from cteflow_nb.sql.names import literal, quote
from cteflow_nb.sql.parsing import span
from cteflow_nb.sql.scopes import AFTER_FROM, SET_OPERATIONS
from cteflow_nb.sql.slicing.pushing import Blocked, Push
from cteflow_nb.sql.slicing.reach import EXACT, Reach
from cteflow_nb.sql.slicing.reading import INSTANT, family
from cteflow_nb.sql.slicing.selects import Selects

_AFTER_WHERE = (AFTER_FROM | {*SET_OPERATIONS}) - {"where"}


class Order(NamedTuple):
    descending: bool = False
    nulls_first: bool = False
    by_code_point: bool = False


class Range(NamedTuple):
    """The keys past `after` and up to `until`, in the result's order, as PostgreSQL writes them. None is an open end.

    Ranges that meet end to end hold each row once, whatever their bounds: those decide only how long a slice takes.
    """

    after: str | None
    until: str | None


class Cut:
    """One way to slice a query. Raises Blocked."""

    def __init__(self, selects: Selects, push: Push, order: Order) -> None:
        self._selects, self._sql, self._order = selects, selects.reading.sql, order
        self._demands = [*push.on_tables, *push.on_ctes]
        self._driver = next(demand for demand in push.on_tables if demand.needed)
        self.type = family(self._driver.slot.type)
        exact = {demand.reach == EXACT for demand in push.on_tables}
        self._by_bucket = False in exact
        self.has_leftovers = self._by_bucket or push.left_whole
        """Whether a slice may make rows from part of their inputs, and drop them later."""
        if self.type is None or any(family(demand.slot.type) != self.type for demand in push.on_tables):
            raise Blocked
        if len(exact) > 1 and self.type != INSTANT and selects.reading.zone != "UTC":
            raise Blocked  # a time that the clocks skip sorts differently as an instant
        self.key = self._driver.column
        self.columns = [(demand.read.source, quote(demand.column)) for demand in push.on_tables]
        """The key in each table. Text must sort alike in them all, unless `by_code_point`."""
        self.by_code_point = order.by_code_point
        self._source = self._rows_with_keys()

    def sliced(self, keys: Range) -> str:
        sql, parts, at = self._sql, [], 0
        for demand in sorted(self._demands, key=lambda demand: _place(demand.read.item)):
            start, end = _place(demand.read.item)
            alias = "" if demand.read.item.alias else f" AS {sql[slice(*_place(demand.read.item.this))]}"
            condition = self.condition(keys, demand.column, demand.reach)
            parts += [sql[at:start], f"(SELECT * FROM {sql[start:end]} WHERE {condition}){alias}"]
            at = end
        return "".join([*parts, sql[at:]])

    def condition(self, keys: Range, name: str, reach: Reach = EXACT) -> str:
        descending, column = self._order.descending, self._compared(name)
        low, high = reversed(keys) if descending else keys
        bounds = []
        if low is not None:
            sign = ">=" if descending or reach != EXACT else ">"
            bounds.append(f"{column} {sign} {self._value(low)}{_shift('-', reach.slack)}")
        if high is not None:
            sign = "<=" if not descending or reach != EXACT else "<"
            bounds.append(f"{column} {sign} {self._value(high)}{_shift('+', sum(reach))}")
        has_nulls = (keys.after if self._order.nulls_first else keys.until) is None
        return " AND ".join(bounds) + (f" OR {quote(name)} IS NULL" if has_nulls else "")

    def source(self, keys: Range | None) -> str:
        """The query for the source's rows in a range, or for them all."""
        prefix, source, name = self._source
        where = f" WHERE {self.condition(keys, name, self._driver.reach)}" if keys else ""
        return f"{prefix}SELECT 1 FROM (\nSELECT * FROM {source}\n) AS source{where}"

    def bound(self, after: str | None, rows: int) -> str:
        """The query for the end of a range that holds about that many rows of the source, if more are left."""
        prefix, source, name = self._source
        column, reach, descending = self._compared(name), self._driver.reach, self._order.descending
        where = f"{quote(name)} IS NOT NULL"
        if after is not None:  # the bucket that began before it is done with
            where = f"{column} {'<' if descending else '>'} {self._value(after)}"
            where += "" if descending else _shift("+", reach.width)
        value = quote(name) + (_shift("-", sum(reach)) if descending else "")
        if self._by_bucket:  # by way of an instant, so that it is no time that the clocks skip
            value = f"CAST(CAST({value} AS timestamptz) AS {self._moment})"
        found = f"SELECT * FROM {source}\n) AS source WHERE {where} ORDER BY {column}{' DESC' if descending else ''}"
        return f"{prefix}SELECT {value} FROM (SELECT {quote(name)} FROM (\n{found} OFFSET {rows - 1} LIMIT 1) AS last"

    @property
    def _moment(self) -> str:
        return "TIMESTAMPTZ" if self.type == INSTANT else "TIMESTAMP"

    def _compared(self, name: str) -> str:
        return quote(name) + (' COLLATE "C"' if self.by_code_point else "")

    def _value(self, text: str) -> str:
        if self.type == "bigint":
            return str(int(text))
        return f"{self._moment} {literal(text)}" if self._by_bucket else literal(text)

    def _rows_with_keys(self) -> tuple[str, str, str]:
        """The CTEs, the FROM clause and the column that give the keys, after the filters that come first."""
        demand, ends = self._driver, _cte_ends(self._sql)
        while (above := demand.above) and (cte := above.read.cte) and above.reach == demand.reach:
            is_body = cte.this is demand.reader.tree and _place(cte.args["alias"].this)[0] in ends
            if not is_body or cte.args.get("materialized") or demand.reader.joins:
                break
            if not self._selects.is_row_wise(cte.this):
                break
            demand = above
        read, where = demand.read, demand.reader.tree.args.get("where")
        prefix = f"{self._sql[: ends[_place(read.cte.args['alias'].this)[0]]]}\n" if read.cte else ""
        if where is None or demand.reader.joins or where.find(exp.Select):
            return prefix, read.source, demand.column
        return prefix, _through_where(self._sql, _place(read.item)[0]), demand.slot.name or ""


def _place(name: exp.Expr) -> tuple[int, int]:
    parts = [span(part) for part in (name.parts if isinstance(name, exp.Table) else [name])]
    if not parts[0] or not parts[-1]:
        raise Blocked
    return parts[0][0], parts[-1][1]


def _shift(sign: str, milliseconds: int) -> str:
    """In seconds, which no change of the clocks stretches."""
    return f" {sign} INTERVAL '{-(-milliseconds // 1000)} seconds'" if milliseconds else ""


def _cte_ends(sql: str) -> dict[int, int]:
    """Where each CTE of the outermost WITH ends, by where its name starts."""
    items, ends, start = tree(sql), {}, None
    for at, item in enumerate(items):
        if isinstance(item, Token) and word(items, at - 1) in ("with", ","):
            start = item.start
        elif isinstance(item, Token) and word(items, at) in (",", "select") and start is not None:
            ends[start] = item.start
            if item.text != ",":
                break
    return ends


def _through_where(sql: str, start: int) -> str:
    """The text from a FROM item to the end of its SELECT's WHERE."""
    depth, end, before = 0, start, ""
    for token in code(sql):
        if token.start >= start:
            depth += (token.text in "([") - (token.text in ")]")
            if depth < 0 or (not depth and token.kind == "word" and token.name in _AFTER_WHERE and before != "."):
                break
            end, before = token.start + len(token.text), token.text
    return sql[start:end]
