"""A cron line of any zone under a scheduler that knows only GMT.

The scheduler ticks at every time of day in GMT that could be a run, in summer or in winter. At each tick, SQL tells
whether a run has fallen due since the tick before.
"""

from collections.abc import Collection, Iterator
from datetime import UTC, date, datetime, timedelta
from itertools import groupby, product
from zoneinfo import ZoneInfo

from cteflow_nb.sql.cron import DAY, MINUTE, Cron
from cteflow_nb.sql.names import literal

_DAYS_AHEAD = 3653  # how far the zone's rules are read
_EVERY_CALENDAR = [date(2000, 1, 1) + DAY * day for day in range(28 * 366)]  # weekdays and leap years repeat in 28


def needs_gate(cron: Cron, *, gmt: bool = True) -> bool:
    """Whether the scheduler cannot be given the line as it is."""
    return cron.line != "* * * * *" and not (gmt and cron.zone.key == "UTC")


def ticks(cron: Cron, now: datetime, *, gmt: bool = True) -> str:
    """A cron line that fires at each run from now on. Unless `gmt`, it does so whatever the scheduler's zone."""
    if not needs_gate(cron, gmt=gmt):
        return cron.line
    times = set(_times(cron, now))
    minutes = {time // MINUTE % 60 for time in times}
    if not gmt:  # any two zones are a whole number of quarters of an hour apart
        return f"{_field({(minute + shift) % 60 for minute in minutes for shift in (0, 15, 30, 45)}, 60)} * * * *"
    shifts = {DAY * time.days for time in times}
    dates = {day + shift for day in _EVERY_CALENDAR if cron.on(day) for shift in shifts}
    days, weekdays = {day.day for day in dates}, {day.isoweekday() % 7 for day in dates}
    by_week = len(weekdays) / 7 < len(days) / 31  # either field covers every date, so the narrower will do
    fields = (
        _field(minutes, 60),
        _field({time.seconds // 3600 for time in times}, 24),
        "*" if by_week else _field(days, 31),
        _field({day.month for day in dates}, 12),
        _field(weekdays, 7) if by_week else "*",
    )
    return " ".join(fields)


def _times(cron: Cron, now: datetime) -> Iterator[timedelta]:
    """How long after midnight in GMT, of its local date, a run can be."""
    start = now.astimezone(UTC).replace(second=0, microsecond=0) - DAY
    changes = list(_changes(cron.zone, start))
    offsets = {_offset(cron.zone, instant) for instant in (start, *changes)}
    for hour, minute, offset in product(cron.hours, cron.minutes, offsets):
        yield timedelta(hours=hour, minutes=minute) - offset
    for change in () if cron.hourly else changes:
        before, after = _offset(cron.zone, change - MINUTE), _offset(cron.zone, change)
        for skipped in (change + before + MINUTE * step for step in range((after - before) // MINUTE)):
            if skipped.hour in cron.hours and skipped.minute in cron.minutes:
                yield change - skipped.replace(hour=0, minute=0)


def _offset(zone: ZoneInfo, instant: datetime) -> timedelta:
    return instant.astimezone(zone).utcoffset() or timedelta()


def _changes(zone: ZoneInfo, start: datetime) -> Iterator[datetime]:
    """The first minute of each new offset."""
    for day in (start + DAY * ahead for ahead in range(_DAYS_AHEAD)):
        if (offset := _offset(zone, day)) != _offset(zone, day + DAY):
            yield next(at for step in range(1441) if _offset(zone, at := day + MINUTE * step) != offset)


def _field(values: Collection[int], count: int) -> str:
    runs = [[value for _, value in run] for _, run in groupby(enumerate(sorted(values)), lambda at: at[1] - at[0])]
    return "*" if len(values) == count else ",".join(f"{run[0]}-{run[-1]}" if run[1:] else f"{run[0]}" for run in runs)


def runs_between(cron: Cron) -> str:
    """A query for the runs later than the instant $1, up to and at the instant $2.

    A minute is a run if it takes the clock to, or past, a time of the line that it had not reached before.
    """

    def among(part: str, values: list[int]) -> str:
        return f"date_part('{part}', passed) IN ({', '.join(map(str, values))})"

    reached = "max(wall) OVER (ORDER BY instant ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) + interval '1 minute'"
    return f"""SELECT instant
FROM (
  SELECT instant, wall, {"wall" if cron.hourly else reached} AS unreached
  FROM generate_series(date_trunc('minute', $1) - interval '24 hours', $2, interval '1 minute') AS instant,
    timezone({literal(cron.zone.key)}, instant) AS wall
) AS clock
WHERE instant > $1 AND EXISTS (
  SELECT FROM generate_series(unreached, wall, interval '1 minute') AS passed
  WHERE {among("minute", cron.minutes)}
    AND {among("hour", cron.hours)}
    AND {among("month", cron.months)}
    AND ({among("day", cron.days)}
      {"OR" if cron.either_day else "AND"} {among("dow", cron.weekdays)})
)
ORDER BY instant"""
