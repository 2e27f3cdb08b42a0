"""Lengths of time, as people write them."""

import re
from datetime import timedelta
from fractions import Fraction
from typing import NamedTuple

from cteflow_nb.errors import FlowError

_MILLISECONDS = {"millisecond": 1, "second": 1000, "minute": 60_000, "hour": 3_600_000}
_MILLISECONDS |= {"day": 86_400_000, "week": 604_800_000}
CLOCK_UNITS = ("hour", "minute", "second", "millisecond")
_SHORT = {"millisecond": "ms", "second": "sec", "minute": "min"}
_SPELLINGS = {
    "(?-i:ms)|msecs?|milliseconds?": (1, "millisecond"),  # to pandas, MS is a month
    "s|secs?|seconds?": (1, "second"),
    "t|mins?|minutes?": (1, "minute"),
    "h|hrs?|hours?": (1, "hour"),
    "d|days?": (1, "day"),
    "w|weeks?": (1, "week"),
    "(?-i:MS)|mo|mons?|months?": (1, "month"),
    "q|quarters?": (3, "month"),
    "y|yrs?|years?": (12, "month"),
}
_PART = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,9})?)?[\s_]*([A-Za-z]+)\s*")
_LONGEST = 366_000 * _MILLISECONDS["day"]


class Span(NamedTuple):
    """A count of one unit, from a millisecond to a month."""

    size: int
    unit: str

    @classmethod
    def read(cls, text: str) -> "Span":
        """Hours and less may be mixed, or have a fraction: 1h30min and 1.5h are 90min."""
        parts = _parts(text)
        if all(unit in CLOCK_UNITS for _, unit in parts):
            total = sum((size * _MILLISECONDS[unit] for size, unit in parts), Fraction())
            parts = [(total / _MILLISECONDS[unit], unit) for unit in CLOCK_UNITS if not total % _MILLISECONDS[unit]][:1]
        if len(parts) != 1 or not parts[0][0] or parts[0][0] % 1:
            raise FlowError(
                f'"{text}" is not a length of time. Write a whole number above 0 and one unit: '
                "30sec, 15min, 6hour, 1day, 2week, 3month or 1year."
            )
        size, unit = parts[0]
        if size * _MILLISECONDS.get(unit, 30 * _MILLISECONDS["day"]) > _LONGEST:
            raise FlowError(f'"{text}" is more than 1,000 years. Shorten it.')
        return cls(int(size), unit)

    def __str__(self) -> str:
        if self.unit == "month" and self.size % 12 == 0:
            return f"{self.size // 12}year"
        return f"{self.size}{_SHORT.get(self.unit, self.unit)}"

    @property
    def sql(self) -> str:
        return f"INTERVAL '{self.size} {self.unit}{'' if self.size == 1 else 's'}'"

    def elapsed(self) -> "Span":
        """In units that no clock change stretches: a day is 24 hours."""
        if self.unit == "month":
            raise FlowError("months and years differ in length. Write it in days, such as 30day.")
        return Span(self.milliseconds // _MILLISECONDS["hour"], "hour") if self.unit in ("day", "week") else self

    @property
    def milliseconds(self) -> int:
        return self.size * _MILLISECONDS[self.unit]


def _parts(text: str) -> list[tuple[Fraction, str]]:
    """Each number with its unit; none if anything else is in the text."""
    parts: list[tuple[Fraction, str]] = []
    at, text = 0, text.strip()
    while at < len(text):
        found = _PART.match(text, at)
        units = [unit for names, unit in _SPELLINGS.items() if found and re.fullmatch(names, found[2], re.IGNORECASE)]
        if not found or not units or (parts and not found[1]):
            return []
        parts.append((Fraction(found[1] or 1) * units[0][0], units[0][1]))
        at = found.end()
    return parts


def written(length: object) -> object:
    """A timedelta as the text of a span. Anything else is left as it is."""
    if not isinstance(length, timedelta):
        return length
    count, rest = divmod(length, timedelta(milliseconds=1))
    if count <= 0 or rest:
        raise FlowError(f"a length of time is a whole number of milliseconds above 0, and {length} is not.")
    return str(Span.read(f"{count}ms" if length % timedelta(days=1) else f"{length.days}day"))
