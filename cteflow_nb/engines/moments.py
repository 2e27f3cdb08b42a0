"""Dates and timestamps that were fetched as numbers, and the text that the database would have given for them."""

import datetime as dt
from collections.abc import Iterable
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

DAY = 86_400_000_000
"""In microseconds."""
# Between these days, a moment has a year from 1 to 9999 in every zone, so Arrow, pandas and Python all hold it.
FIRST, LAST = dt.date(1, 1, 3), dt.date(9999, 12, 29)

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_CYCLE = 146_097 * DAY  # the calendar repeats after 400 years, weekdays too


def since_1970(day: dt.date) -> int:
    return (day - _EPOCH.date()).days


def spelled(counts: Iterable[int | str | None], kind: pa.DataType) -> pa.Array:
    """PostgreSQL's text for days or microseconds since 1970, of any year. What is no number is left as it is."""
    is_date = pa.types.is_date(kind)
    zone = ZoneInfo(kind.tz) if not is_date and kind.tz else None
    low, high = since_1970(FIRST) * DAY, since_1970(LAST) * DAY

    def text(micros: int) -> str:
        # A zone has one offset before its first rule and one rule after its last, so whole cycles change neither.
        cycles = (micros - low) // _CYCLE if micros < low else (micros - high) // _CYCLE + 1 if micros > high else 0
        moment = _EPOCH + dt.timedelta(microseconds=micros - cycles * _CYCLE)
        moment = moment.astimezone(zone) if zone else moment.replace(tzinfo=None)
        year, rest = moment.year + 400 * cycles, moment.isoformat(" ")[4 : 10 if is_date else None]
        return f"{year:04}{rest}" if year > 0 else f"{1 - year:04}{rest} BC"

    unit = DAY if is_date else 1
    texts = pa.array([text(count * unit) if isinstance(count, int) else count for count in counts], pa.string())
    texts = pc.replace_substring_regex(texts, r"(\.\d*[1-9])0*", r"\1")
    return pc.replace_substring_regex(texts, r"([-+]\d\d):00( BC)?$", r"\1\2")
