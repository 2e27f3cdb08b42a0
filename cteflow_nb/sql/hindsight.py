"""Whether later rows can change what a query gives for earlier times."""

from collections.abc import Collection

from sqlglot import exp

from cteflow_nb.sql.dialects import Dialect
from cteflow_nb.sql.parsing import Unreadable, parsed

_RANKS = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.PercentRank, exp.CumeDist, exp.Ntile)
_OF_WINDOWS = (exp.Window, exp.Filter, exp.IgnoreNulls, exp.RespectNulls)
_CLOCKS = (exp.CurrentTimestamp, exp.CurrentDate, exp.Localtimestamp)
_LOWER_BOUNDS = (
    ((exp.GT, exp.GTE), ("expression",)),
    ((exp.LT, exp.LTE), ("this",)),
    ((exp.EQ,), ("this", "expression")),
    ((exp.Between,), ("low",)),
)


def reach(sql: str, dialect: Dialect, times: Collection[str]) -> tuple[str | None, set[str]]:
    """What in the query reaches across time, in words, and the names that the result's time has in its inputs.

    `times` are the names that it has in the query's result, in lower case, and the expressions that it is made by.
    """
    try:
        query = parsed(sql, dialect)
    except Unreadable:
        return "SQL that cannot be followed", set(times)
    names = set(times)
    for alias in query.find_all(exp.Alias):  # outer queries come first
        if alias.alias.lower() in names and not alias.find(exp.AggFunc, exp.Window):
            names |= {_spelling(alias.this), *(column.name.lower() for column in alias.find_all(exp.Column))}
    found = (
        _of_window(node, names) if isinstance(node, exp.Window) else _of_query(node, names) for node in query.walk()
    )
    return next(filter(None, found), None), names


def _spelling(value: exp.Expr) -> str:
    """The same with or without the names of tables."""
    return (
        value.unnest()
        .transform(lambda part: exp.var(part.name) if isinstance(part, exp.Column) else part)
        .sql()
        .lower()
    )


def _is_time(key: exp.Expr, times: Collection[str]) -> bool:
    """Whether the rows that share the key share the result's time, so that a write replaces all of them or none.

    Those of one day do not, unless the result is dated by that day.
    """
    if isinstance(key, exp.Literal) and key.is_int and (select := key.parent_select):
        key = next(iter(select.expressions[int(key.name) - 1 :]), key)
    return bool(key.find(exp.Column)) and (key.alias.lower() in times or _spelling(key.unalias()) in times)


def _rises(key: exp.Expr, times: Collection[str]) -> bool:
    """An hour of the day, or a day of the week, comes round again."""
    of_time = any(column.name.lower() in times for column in key.find_all(exp.Column))
    return of_time and not key.find(exp.Extract, exp.TimeToStr)


def _leaves_out_the_old(test: exp.Expr) -> bool:
    """Whether a comparison has a lower bound that moves with the clock. An upper one only lets later rows in."""
    sides = next((sides for kinds, sides in _LOWER_BOUNDS if isinstance(test, kinds)), ())
    return any(test.args[side].find(*_CLOCKS) for side in sides) and bool(test.find_ancestor(exp.Where, exp.Join))


def _of_query(query: exp.Expr, times: Collection[str]) -> str | None:
    if isinstance(query, exp.Limit | exp.Fetch | exp.Offset):
        return "a limit"
    if _leaves_out_the_old(query):
        return "a condition that counts back from now"
    if not isinstance(query, exp.Select):
        return None
    on = query.args["distinct"].args.get("on") if query.args.get("distinct") else None
    if on and not any(_is_time(key, times) for key in on.expressions):
        return "a choice of one row among those of all times"
    group = query.args.get("group")
    if group and group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
        return "a grand total"
    if group:
        keys = query.expressions if group.args.get("all") else group.expressions
        by_time = any(_is_time(key, times) for key in keys if not key.find(exp.AggFunc))
        return None if by_time else "an aggregate that is not grouped by the result's time"
    own = (call for call in query.find_all(exp.AggFunc) if call.parent_select is query)
    return "a grand total" if any(not _is_windowed(call) for call in own) else None


def _is_windowed(call: exp.Expr) -> bool:
    while isinstance(call.parent, _OF_WINDOWS) and call.parent.this is call:
        call = call.parent
    return isinstance(call, exp.Window)


def _of_window(window: exp.Window, times: Collection[str]) -> str | None:
    select, sorts = window.parent_select, window.find_ancestor(exp.Order, exp.Select)
    if window.arg_key == "windows" or isinstance(sorts, exp.Order):  # a definition, or only the order of the rows
        return None
    defined = {other.name: other for other in (select.args.get("windows") or () if select else ())}
    parts, named = dict(window.args), window
    while named.alias in defined:
        named = defined.pop(named.alias)
        parts = {**named.args, **{key: value for key, value in parts.items() if value}}
    if any(_is_time(key, times) for key in parts.get("partition_by") or ()):
        return None
    if isinstance(window.this, _RANKS):
        return "a rank"
    if not parts.get("order"):
        by_period = any(_rises(key, times) for key in parts.get("partition_by") or ())
        return "a total over a longer period than its row's time" if by_period else "a grand total"
    first, frame = parts["order"].expressions[0], parts.get("spec")
    if first.args.get("desc") or not _rises(first.this, times):
        return "a window that does not go forward in time"
    if window.this.find(exp.Lead) or (frame and "FOLLOWING" in frame.sql().upper()):
        return "a window that looks ahead"
    bounded = window.this.find(exp.Lag) or (frame and "UNBOUNDED" not in frame.sql().upper())
    return None if bounded else "a running total"
