"""Whether later rows can change what a query gives for earlier times."""

from collections.abc import Collection

from sqlglot import exp

from cteflow_nb.sql.dialects import Dialect
from cteflow_nb.sql.parsing import Unreadable, parsed

_RANKS = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.PercentRank, exp.CumeDist, exp.Ntile)
_OF_WINDOWS = (exp.Window, exp.Filter, exp.IgnoreNulls, exp.RespectNulls)


def reach(sql: str, dialect: Dialect, times: Collection[str]) -> tuple[str | None, set[str]]:
    """What in the query reaches across time, in words, and the names that the result's time has in its inputs.

    `times` are the names that it has in the query's result, in lower case.
    """
    try:
        query = parsed(sql, dialect)
    except Unreadable:
        return "SQL that cannot be followed", set(times)
    names = set(times)
    for alias in query.find_all(exp.Alias):  # outer queries come first
        if alias.alias.lower() in names and not alias.find(exp.AggFunc, exp.Window):
            names |= {column.name.lower() for column in alias.find_all(exp.Column)}
    found = (
        _of_window(node, names) if isinstance(node, exp.Window) else _of_query(node, names) for node in query.walk()
    )
    return next(filter(None, found), None), names


def _is_time(key: exp.Expr, times: Collection[str]) -> bool:
    """An hour of the day, or a day of the week, comes round again."""
    if isinstance(key, exp.Literal) and key.is_int and (select := key.parent_select):
        key = next(iter(select.expressions[int(key.name) - 1 :]), key)
    names = [column.name for column in key.find_all(exp.Column)]
    if key.alias.lower() in times and names:
        return True
    return any(name.lower() in times for name in names) and not key.find(exp.Extract, exp.TimeToStr)


def _of_query(query: exp.Expr, times: Collection[str]) -> str | None:
    if isinstance(query, exp.Limit | exp.Fetch | exp.Offset):
        return "a limit"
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
        return None if by_time else "an aggregate that is not grouped by time"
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
        return "a grand total"
    first, frame = parts["order"].expressions[0], parts.get("spec")
    if first.args.get("desc") or not _is_time(first.this, times):
        return "a window that does not go forward in time"
    if window.this.find(exp.Lead) or (frame and "FOLLOWING" in frame.sql().upper()):
        return "a window that looks ahead"
    bounded = window.this.find(exp.Lag) or (frame and "UNBOUNDED" not in frame.sql().upper())
    return None if bounded else "a running total"
