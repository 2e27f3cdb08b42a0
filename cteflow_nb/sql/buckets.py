"""The buckets into which a length of time divides the calendar of a zone."""

import math

from cteflow_nb.sql.dialects import Dialect
from cteflow_nb.sql.names import literal
from cteflow_nb.sql.spans import CLOCK_UNITS, Span

_EPOCH = "TIMESTAMPTZ '1970-01-01 00:00:00+00'"
_CALENDAR = ("day", "week", "month")


def start(dialect: Dialect, instant: str, width: Span, zone: str) -> str:
    """The instant at which the bucket of `instant` starts."""
    instant = dialect.as_instant(instant)
    if _is_steady(width, zone):  # also for an hour in UTC, as date_trunc looks its zone up for every row
        return dialect.binned(width.sql, instant, _EPOCH)
    if width.size == 1 and width.unit in ("hour", *_CALENDAR):
        return dialect.truncated(width.unit, instant, zone)
    if width.unit == "minute":
        return dialect.binned(width.sql, instant, dialect.truncated("hour", instant, zone))
    wall = _shifted(instant, zone)
    if width.unit == "month":
        months = f"CAST(date_part('year', {wall}) * 12 + date_part('month', {wall}) - 1 AS integer)"
        floor = f"(date_trunc('month', {wall}) - INTERVAL '1 month' * ({months} % {width.size}))"
    else:
        floor = dialect.binned(width.sql, wall, f"TIMESTAMP '1970-01-{'05' if width.unit == 'week' else '01'}'")
    if width.unit != "hour":
        return _shifted(floor, zone)
    # Where the clocks show the start twice, the bucket starts on the row's own pass.
    back = f"({_shifted(instant, 'UTC')} - ({wall} - {floor})) AT TIME ZONE 'UTC'"
    same = f"isfinite({instant}) THEN {_shifted(f'({back})', zone)} = {floor} END"
    return f"CASE\n  WHEN CASE WHEN {same}\n  THEN {back}\n  ELSE {_shifted(floor, zone)}\nEND"


def between(dialect: Dialect, first: str, last: str, moment: str, width: Span, zone: str) -> tuple[str, str]:
    """A series that falls in every bucket from `first` to `last`, and the start of the bucket of its `moment`."""
    if _is_steady(width, zone):
        return dialect.series(first, last, width.sql), moment
    if width.unit in ("minute", "hour"):  # some clocks change by half an hour
        step = Span(math.gcd(width.size, 30) if width.unit == "minute" else 30, "minute")
        return dialect.series(first, last, step.sql), start(dialect, moment, width, zone)
    midnight = f"date_trunc('day', {_shifted(first, zone)})"
    return dialect.series(midnight, _shifted(last, zone), width.sql), _shifted(moment, zone)


def _is_steady(width: Span, zone: str) -> bool:
    """Whether the buckets follow each other evenly from 1970, whatever the zone's clocks show."""
    if width.unit == "minute" and zone != "UTC":  # zones are whole quarters of an hour apart
        return 15 % width.size == 0 or 60 % width.size != 0
    return width.unit in CLOCK_UNITS and (width.unit != "hour" or zone == "UTC")


def _shifted(moment: str, zone: str) -> str:
    """An instant as the zone's clocks show it, or the other way round."""
    return f"({moment} AT TIME ZONE {literal(zone)})"
