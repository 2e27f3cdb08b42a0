"""Dates, times and intervals.

DuckDB's own functions of a timestamptz resolve a clock change differently, so the work is done on wall-clock
timestamps, and only the conversion to and from a zone is left to it.
"""

import re
from dataclasses import replace
from functools import reduce

from cteflow_nb.sql.columns import MOMENTS, Kind
from cteflow_nb.sql.translate import literals
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.casts import cast
from cteflow_nb.sql.translate.terms import Rank, Term, Type, fail, fill, infix, refuse, string

# PostgreSQL reads CET as a fixed offset and +03 as west of Greenwich. The engines agree on the names of places.
ZONE = r"(?i:utc|gmt)|[A-Za-z]+/[-+/\w]+|[A-Z][a-z]{3,}"
_CLOCK_UNITS = ("microsecond", "millisecond", "second", "minute", "hour")
_CALENDAR_UNITS = ("day", "week", "month", "quarter", "year", "decade")
_OF_CLOCK = {"hour": "hour", "minute": "minute", "microsecond": "microsecond"}
_OF_CALENDAR = {"day": "day", "month": "month", "year": "year"}
_OF_DATE = {"quarter": "quarter", "week": "week", "dow": "dayofweek", "isodow": "isodow", "doy": "dayofyear"}
_OF_DATE |= {"isoyear": "isoyear", "decade": "decade", "century": "century", **_OF_CALENDAR}
_FIELDS = dict.fromkeys((Kind.TIMESTAMP, Kind.INSTANT), _OF_DATE | _OF_CLOCK)
_FIELDS |= {Kind.DATE: _OF_DATE, Kind.TIME: _OF_CLOCK, Kind.INTERVAL: _OF_CALENDAR | _OF_CLOCK}
_NUMERALS = {"YYYY": "%Y", "MM": "%m", "DD": "%d", "HH24": "%H", "MI": "%M", "SS": "%S"}
_CODES = _NUMERALS | {"YY": "%y", "HH12": "%I", "HH": "%I", "MS": "%g", "US": "%f", "DDD": "%j", "IYYY": "%G"}
_CODES |= {"IW": "%V", "ID": "%u"}
_CODES |= {code.lower(): directive for code, directive in _CODES.items()} | {"Mon": "%b", "Dy": "%a"}
_CODES |= {"AM": "%p", "PM": "%p", "FMMonth": "%B", "FMDay": "%A", "FMDD": "%-d", "FMMM": "%-m", "FMHH12": "%-I"}
_PIECES = {"Month": "rpad(strftime({0}, '%B'), 9, ' ')", "Day": "rpad(strftime({0}, '%A'), 9, ' ')"}
_PIECES |= {"MON": "upper(strftime({0}, '%b'))", "DY": "upper(strftime({0}, '%a'))", "Q": "quarter({0})"}
_PIECES |= {"D": "dayofweek({0}) + 1"}
_FORMAT = re.compile("|".join(sorted(_CODES | _PIECES, key=len, reverse=True)) + r'|"[^"\\{]*"|[-/:.,_ T()\d]')
_MICROS = "hour({0}) * 3600000000 + minute({0}) * 60000000 + microsecond({0})"
INTERVAL_SUM = (
    "to_months(@sum[year({0}) * 12 + month({0})]::INTEGER) + to_days(@sum[day({0})]::INTEGER)"
    f" + to_microseconds(@sum[{_MICROS}]::BIGINT)"
)


def _zone(zone: Term) -> Term:
    if zone.value is None:
        error = "error('DuckDB reads this time zone differently: ' || {0})"
        return fill(f"CASE WHEN NOT regexp_full_match({{0}}, '{ZONE}') THEN {error} ELSE {{0}} END", t.TEXT, zone)
    if not re.fullmatch(ZONE, zone.value):
        raise refuse(f"the time zone {zone.sql}, which is not a name like 'Europe/Berlin',")
    return zone


def at_zone(zone: Term, moment: Term) -> Term:
    result = t.INSTANT if moment.kind == Kind.TIMESTAMP else t.TIMESTAMP
    return Term(f"{moment.at(Rank.ATOM)} AT TIME ZONE {_zone(zone).at(Rank.ATOM)}", result, Rank.OTHER)


def unit_of(unit: Term) -> str:
    return unit.constant("a unit of time").lower().removesuffix("s")


def truncated(unit: Term, moment: Term, zone: Term | None = None) -> Term:
    name = unit_of(unit)
    if name not in _CLOCK_UNITS + _CALENDAR_UNITS:
        raise refuse(f"date_trunc({unit.sql}, ...)")
    call = f"date_trunc('{name}', {{0}})"
    if moment.kind == Kind.TIMESTAMP:
        return fill(call, t.TIMESTAMP, moment)
    wall = at_zone(zone, moment) if zone else moment.to(t.TIMESTAMP)
    if name in _CALENDAR_UNITS or (zone and zone.value == "UTC"):
        start = fill(call, t.TIMESTAMP, wall)
        return at_zone(zone, start) if zone else start.to(t.INSTANT)
    # Going back by the time since the hour began keeps the offset, and so the two passes of a repeated hour apart.
    local = "({0} AT TIME ZONE {1})" if zone else "{0}::TIMESTAMP"
    back = f"{{0}} - ({local} - date_trunc('{name}', {local}))"
    return fill(f"CASE WHEN isfinite({{0}}) THEN {back} ELSE {{0}} END", t.INSTANT, moment, *filter(None, [zone]))


def binned(stride: Term, moment: Term, origin: Term) -> Term:
    months, days, micros = literals.span(stride.constant("a stride in date_bin()"))
    if months or days < 0 or micros < 0 or not days + micros:
        raise refuse(f"date_bin() by {stride.sql}")
    width = literals.interval(0, 0, days * 86_400_000_000 + micros) if days else stride
    return fill("time_bucket({0}, {1}, {2})", moment.type, width, moment, origin)


def shifted(moment: Term, operator: str, span: Term) -> Term:
    """A timestamptz plus or minus an interval: months, then days, on the wall clock, and then the rest."""
    if span.value is None:
        step = (
            f"CASE WHEN {{1}} = INTERVAL '0 days' THEN {{0}} ELSE ({{0}}::TIMESTAMP {operator} {{1}})::TIMESTAMPTZ END"
        )
        for part in ("to_months(year({0}) * 12 + month({0}))", "to_days(day({0}))"):
            moment = fill(step, t.INSTANT, moment, fill(part, t.INTERVAL, span))
        if span.volatile:
            raise refuse("a random interval added to a timestamptz")
        return infix(moment, operator, fill(f"to_microseconds({_MICROS})", t.INTERVAL, span), t.INSTANT, Rank.SUM)
    months, days, micros = literals.span(span.value)
    for parts in filter(any, ((months, 0, 0), (0, days, 0), (0, 0, micros))):
        piece = span if parts == (months, days, micros) else literals.interval(*parts)
        start = moment if parts[2] else moment.to(t.TIMESTAMP)
        moment = infix(start, operator, piece, start.type, Rank.SUM).to(t.INSTANT)
    return replace(moment, value=None)


def extracted(field: Term, value: Term, *, exact: bool) -> Term:
    """EXTRACT, which gives a numeric, or date_part, which gives a float."""
    name, kind = unit_of(field), value.kind or Kind.OTHER
    value = cast(value, t.TIMESTAMP) if kind == Kind.DATE and not exact else value
    fields = _FIELDS.get(value.kind or kind, {})
    if name == "epoch" and not exact:
        call, result = "epoch({0})", t.DOUBLE
    elif name == "epoch" and kind in (Kind.TIMESTAMP, Kind.INSTANT):
        call, result = "epoch_us({0}) * 0.000001", t.decimal(20, 6)
    elif name == "epoch":
        result = t.decimal(14, 0 if kind == Kind.DATE else 6)
        call = f"epoch({{0}})::{result.carrier}"
    elif name in ("second", "millisecond") and "hour" in fields:
        result = t.decimal(20, 6 if name == "second" else 3)
        call = f"microsecond({{0}}) * {'0.000001' if name == 'second' else '0.001'}"
    elif name in fields:
        call, result = f"{fields[name]}({{0}})::DECIMAL(10,0)", t.decimal(10, 0)
    else:
        raise refuse(f"the field {name} of a value of type {value.type}")
    if not exact and result != t.DOUBLE:
        call, result = f"({call})::DOUBLE" if " " in call else call.replace(result.carrier, "DOUBLE"), t.DOUBLE
    if kind in MOMENTS and name in ("epoch", "year", "isoyear", "decade", "century"):
        infinity = fail(f"DuckDB has no {name} of an infinite time") if exact else "{0}::VARCHAR::DOUBLE"
        call = f"CASE WHEN isinf({{0}}) THEN {infinity} ELSE {call} END"
    return fill(call, result, value.to(t.TIMESTAMP) if kind == Kind.INSTANT and name != "epoch" else value)


def format_codes(layout: Term) -> list[str]:
    codes = _FORMAT.findall(layout.constant("a format in to_char()"))
    # PostgreSQL reads SSSS as one code, and TH after a number as its suffix.
    if not codes or "".join(codes) != layout.value or re.search("ssss|(?<!mon)th|y,y", layout.value.lower()):
        raise refuse(f"to_char() with the format {layout.sql}")
    return codes


def formatted(moment: Term, layout: Term) -> Term:
    def add(pieces: list[str], code: str) -> list[str]:
        if code in _PIECES:
            return [*pieces, _PIECES[code], ""]
        return [*pieces[:-1], pieces[-1] + (_CODES.get(code) or code.strip('"').replace("%", "%%"))]

    pieces = reduce(add, format_codes(layout), [""])
    calls = [
        piece if index % 2 else f"strftime({{0}}, {string(piece).sql})" for index, piece in enumerate(pieces) if piece
    ]
    text = calls[0] if len(pieces) == len(calls) == 1 else f"concat({', '.join(calls)})"
    return fill(f"CASE WHEN isfinite({{0}}) THEN {text} END", t.TEXT, moment.to(t.TIMESTAMP))


def parsed(result: Type, text: Term, layout: Term) -> Term:
    codes = re.findall("|".join(_NUMERALS) + r'|[-/:. ]|"T"', layout.constant("a format").upper())
    if "".join(codes) != (layout.value or "").upper() or codes.count("YYYY") != 1 or "SSSS" in "".join(codes):
        raise refuse(f"reading a time in the format {layout.sql}")
    directives = "".join(_NUMERALS.get(code, code.strip('"')) for code in codes)
    return fill(f"strptime({{0}}, '{directives}')", t.TIMESTAMP, text).to(result)
