"""The functions and operators of dates, times and intervals on Spark."""

import re
from itertools import pairwise

from cteflow_nb.sql.columns import Kind
from cteflow_nb.sql.translate import literals
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.spark import moments, numbers
from cteflow_nb.sql.translate.spark.casts import SparkCasts
from cteflow_nb.sql.translate.spark.moments import COMPUTED, DAY, HOUR, SECOND, Stretch, made, micros, plus, whole
from cteflow_nb.sql.translate.terms import Term, Type, plainly, refuse, string
from cteflow_nb.sql.translate.times import ZONE, format_codes, unit_of

_SIZES = {"microsecond": 1, "millisecond": 1000, "second": SECOND, "minute": 60 * SECOND, "hour": HOUR}
_OF_DATE = {name: f"{name}({{0}})" for name in ("year", "quarter", "month", "day")}
_OF_DATE |= {"week": "weekofyear({0})", "dow": "dayofweek({0}) - 1", "isodow": "weekday({0}) + 1"}
_OF_DATE |= {"doy": "dayofyear({0})", "isoyear": "extract(YEAROFWEEK FROM {0})", "decade": "year({0}) DIV 10"}
_OF_DATE |= {"century": "(year({0}) + 99) DIV 100"}
_OF_CLOCK = {"hour": f"{{0}} DIV {HOUR}L", "minute": "{0} DIV 60000000L % 60", "microsecond": "{0} % 60000000L"}
# In these, {0} is the date and {1} the microseconds of its day.
_HOUR12 = f"({{1}} DIV {HOUR}L + 11) % 12 + 1"
_NUMERALS = {
    "YYYY": ("year({0})", 4), "YY": ("year({0}) % 100", 2), "MM": ("month({0})", 2), "DD": ("day({0})", 2),
    "DDD": ("dayofyear({0})", 3), "IYYY": (_OF_DATE["isoyear"], 4), "IW": ("weekofyear({0})", 2),
    "ID": ("weekday({0}) + 1", 1), "D": ("dayofweek({0})", 1), "Q": ("quarter({0})", 1), "FMDD": ("day({0})", 1),
    "FMMM": ("month({0})", 1), "HH24": (f"{{1}} DIV {HOUR}L", 2), "HH12": (_HOUR12, 2), "HH": (_HOUR12, 2),
    "FMHH12": (_HOUR12, 1), "MI": ("{1} DIV 60000000L % 60", 2), "SS": ("{1} DIV 1000000L % 60", 2),
    "MS": ("{1} DIV 1000L % 1000", 3), "US": ("{1} % 1000000L", 6),
}  # fmt: skip
_WORDS = {
    "Mon": "date_format({0}, 'MMM')", "MON": "upper(date_format({0}, 'MMM'))", "FMMonth": "date_format({0}, 'MMMM')",
    "Month": "rpad(date_format({0}, 'MMMM'), 9)", "Dy": "date_format({0}, 'E')", "DY": "upper(date_format({0}, 'E'))",
    "FMDay": "date_format({0}, 'EEEE')", "Day": "rpad(date_format({0}, 'EEEE'), 9)",
    **dict.fromkeys(("AM", "PM"), f"CASE WHEN {{1}} < {12 * HOUR}L THEN 'AM' ELSE 'PM' END"),
}  # fmt: skip
_PATTERNS = {"YYYY": "yyyy", "MM": "M", "DD": "d", "HH24": "H", "MI": "m", "SS": "s"}


def _zone(c: SparkCasts, zone: Term) -> Term:
    if zone.value is None:
        error = "raise_error('Spark reads this time zone differently: ' || {0})"
        return c.fill(
            f"CASE WHEN NOT rlike({{0}}, {{1}}) THEN {error} ELSE {{0}} END", t.TEXT, zone, string(f"^(?:{ZONE})$")
        )
    if not re.fullmatch(ZONE, zone.value):
        raise refuse(f"the time zone {zone.sql}, which is not a name like 'Europe/Berlin',")
    return string("UTC", t.TEXT) if zone.value.lower() in ("utc", "gmt") else zone


def at_zone(c: SparkCasts, zone: Term, moment: Term) -> Term:
    if moment.kind == Kind.TIMESTAMP:
        return moments.settled(c.fill, micros(moment), _zone(c, zone))
    return made(t.TIMESTAMP, moments.local(moment, _zone(c, zone)))


def truncated(c: SparkCasts, unit: Term, moment: Term, zone: Term | None = None) -> Term:
    name, zone = unit_of(unit), _zone(c, zone) if zone else c.zone
    wall = moments.local(moment, zone) if moment.kind == Kind.INSTANT else micros(moment)
    if name in _SIZES:  # going back by the time since it began keeps the two passes of a repeated hour apart
        if moment.volatile:
            raise refuse(f"date_trunc({unit.sql}, ...) of a random time")
        return made(moment.type, plainly(f"{{0}} - pmod({{1}}, {_SIZES[name]}L)", t.BIGINT, micros(moment), wall))
    day = made(t.TIMESTAMP, wall).to(t.DATE)
    if name in ("day", "week"):
        start = moments.floored(c.fill, wall, DAY * (7 if name == "week" else 1), whole(4 * DAY * (name == "week")))
    elif name in ("month", "quarter", "year"):
        start = micros(plainly(f"trunc({{0}}, '{name}')", t.DATE, day))
    elif name == "decade":
        start = micros(plainly("make_date((year({0}) DIV 10 * 10)::INTEGER, 1, 1)", t.DATE, day))
    else:
        raise refuse(f"date_trunc({unit.sql}, ...)")
    return moments.settled(c.fill, start, zone) if moment.kind == Kind.INSTANT else made(t.TIMESTAMP, start)


def binned(c: SparkCasts, stride: Term, moment: Term, origin: Term) -> Term:
    months, days, clock = literals.span(stride.constant("a stride in date_bin()"))
    if months or days < 0 or clock < 0 or not days + clock:
        raise refuse(f"date_bin() by the interval '{stride.value}'")
    return made(moment.type, moments.floored(c.fill, micros(moment), days * DAY + clock, micros(origin)))


def _parts(c: SparkCasts, span: Term, *, steady: bool) -> tuple[Term | None, ...]:
    """An interval's months, days and microseconds. Where the clock is `steady`, a day is any 24 hours."""
    if isinstance(span, Stretch) and (span.parts[0] or not steady):
        return span.parts
    if steady:
        return None, None, micros(span)
    if not span.type.faithful or span.volatile:
        raise refuse("adding a computed interval to a timestamptz, where its days cannot be told from its hours,")
    return (
        None,
        plainly(f"{{0}} DIV {DAY}L", t.BIGINT, micros(span)),
        plainly(f"{{0}} % {DAY}L", t.BIGINT, micros(span)),
    )


def shifted(c: SparkCasts, sign: str, moment: Term, span: Term) -> Term:
    """Months, then days, on the wall clock, and then the rest."""
    is_instant = moment.kind == Kind.INSTANT
    months, days, clock = _parts(c, span, steady=not is_instant or c.zone.value == "UTC")
    for part in filter(None, (months, days)):
        wall = c.wall(moment)
        if part is months:
            step = f"{{0}} {sign} make_ym_interval(0, {{1}}::INTEGER)"
            wall = micros(plainly(step, t.TIMESTAMP, made(t.TIMESTAMP, wall), part))
        else:
            wall = plus(wall, sign, moments.times(part, DAY))
        moved = moments.settled(c.fill, wall, c.zone) if is_instant else made(t.TIMESTAMP, wall)
        stays = is_instant and part.value is None  # else it could change its pass of a repeated hour
        moment = (
            plainly("CASE WHEN {0} = 0 THEN {1} ELSE {2} END", moment.type, part, moment, moved) if stays else moved
        )
    return made(moment.type, plus(micros(moment), sign, clock)) if clock else moment


def between(later: Term, earlier: Term) -> Term:
    return made(t.INTERVAL, plus(micros(later), "-", micros(earlier)))


def summed(sign: str, left: Term, right: Term) -> Term:
    if isinstance(left, Stretch) and isinstance(right, Stretch):
        pairs = zip(left.parts, right.parts, strict=True)
        months, days, clock = (plus(one or whole(0), sign, other or 0) for one, other in pairs)
        return moments.stretch(months, days, clock)
    return made(COMPUTED, plus(micros(left), sign, micros(right)))


def scaled(c: SparkCasts, sign: str, span: Term, factor: Term) -> Term:
    if isinstance(span, Stretch) and sign == "*" and factor.kind == Kind.INTEGER and not factor.volatile:
        months, days, clock = (part and moments.times(part, factor) for part in span.parts)
        return moments.stretch(months, days, clock)
    count = c.cast(numbers.arithmetic(c, sign, micros(span).to(t.DOUBLE), factor), t.BIGINT)
    only_clock = isinstance(span, Stretch) and not any(span.parts[:2])
    return moments.stretch(None, None, count) if only_clock else made(COMPUTED, count)


def extracted(c: SparkCasts, field: Term, value: Term, *, exact: bool) -> Term:
    """EXTRACT, which gives a numeric, or date_part, which gives a float."""
    name, is_span = unit_of(field), value.kind == Kind.INTERVAL
    if name == "epoch":
        if not exact:
            return plainly("{0} / 1e6", t.DOUBLE, micros(value))
        if value.kind == Kind.DATE:
            return plainly("unix_date({0}) * 86400L", t.BIGINT, value).to(t.decimal(14, 0))
        return plainly("{0}::DECIMAL(19,0) * 0.000001", t.decimal(21, 6), micros(value))
    if is_span and name in ("day", "hour") and not value.type.faithful:
        raise refuse(f"the {name} of a computed interval, whose days cannot be told from its hours,")
    clock = plainly(f"{{0}} % {DAY}L" if is_span else f"pmod({{0}}, {DAY}L)", t.BIGINT, c.wall(value))
    if name in ("second", "millisecond"):
        scale = 6 if name == "second" else 3
        found = plainly(f"({{0}} % 60000000L)::DECIMAL(8,0) * {10**-scale:.{scale}f}", t.decimal(10, scale), clock)
        return found if exact else found.to(t.DOUBLE)
    if name in _OF_CLOCK:
        found = plainly(_OF_CLOCK[name], t.BIGINT, clock)
    elif is_span and name == "day":
        found = plainly(f"{{0}} DIV {DAY}L", t.BIGINT, micros(value))
    elif not is_span and name in _OF_DATE:
        found = plainly(_OF_DATE[name], t.BIGINT, c.cast(value, t.DATE))
    else:
        raise refuse(f"the field {name} of a value of type {value.type}")
    return found.to(t.decimal(10, 0) if exact else t.DOUBLE)


def formatted(c: SparkCasts, moment: Term, layout: Term) -> Term:
    def piece(code: str) -> str:
        if code in _WORDS or code.upper() not in _NUMERALS:
            return _WORDS.get(code) or string(code.strip('"')).sql  # the format has no braces
        number, width = _NUMERALS[code.upper()]
        return f"lpad(({number})::VARCHAR, {width}, '0')" if width > 1 else f"({number})::VARCHAR"

    template = f"CASE WHEN {{0}} IS NOT NULL THEN concat({', '.join(map(piece, format_codes(layout)))}) END"
    if moment.volatile:
        raise refuse("to_char() of a random time")
    return c.fill(template, t.TEXT, c.cast(moment, t.DATE), plainly(f"pmod({{0}}, {DAY}L)", t.BIGINT, c.wall(moment)))


def parsed(c: SparkCasts, result: Type, text: Term, layout: Term) -> Term:
    codes = re.findall("|".join(_PATTERNS) + r'|[-/:. ]|"T"', layout.constant("a format").upper())
    if "".join(codes) != (layout.value or "").upper() or codes.count("YYYY") != 1 or "SSSS" in "".join(codes):
        raise refuse(f"reading a time in the format {layout.sql}")
    joined = any(one in _PATTERNS and other in _PATTERNS for one, other in pairwise(codes))
    letters = (
        _PATTERNS[code] * (2 if joined and code != "YYYY" else 1) if code in _PATTERNS else code for code in codes
    )
    pattern, call = string("".join(letters).replace('"', "'")), "to_timestamp_ntz({0}, {1})"
    wall = c.checked(plainly(call, t.TIMESTAMP, text, pattern), call, "a text is not in the format", text, pattern)
    return c.cast(wall, result)


def stepped(c: SparkCasts, start: Term, stop: Term, step: Term) -> Term:
    """A series of times, as an array."""
    months, days, clock = literals.span(step.constant("a step of generate_series()"))
    least = months * 28 * DAY + days * 22 * HOUR + clock
    if not least or any(part * least < 0 for part in (months, days, clock)) or start.volatile or stop.volatile:
        raise refuse(f"generate_series() by the interval '{step.value}'")
    within, kind = "<=" if least > 0 else ">=", start.type
    if not months and (not days or start.kind == Kind.TIMESTAMP or c.zone.value == "UTC"):
        each = made(kind, Term("_step", t.BIGINT)).sql
        series = f"transform(sequence({{0}}, {{1}}, {days * DAY + clock}L), _step -> {each})"
        return plainly(f"CASE WHEN {{0}} {within} {{1}} THEN {series} END", kind.array, micros(start), micros(stop))
    # Each step starts from the last: a month from the 31st of January leads to the 28th or 29th of March.
    following = shifted(c, "+", Term("element_at(_steps, -1)", kind), step)
    steps, first = f"sequence(0L, abs({{2}} DIV {least}L))", f"array({{0}})::{kind.array.carrier}"
    every = f"aggregate({steps}, {first}, (_steps, _n) -> array_append(_steps, {{3}}))"
    span = plus(micros(stop), "-", micros(start))
    return plainly(f"filter({every}, _step -> _step {within} {{1}})", kind.array, start, stop, span, following)
