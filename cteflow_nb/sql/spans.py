"""Lengths of time, as people write them."""

import re
from datetime import timedelta
from typing import NamedTuple

from cteflow_nb.errors import FlowError

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_SPELLINGS = {
    "s|secs?|seconds?": (1, "second"),
    "t|mins?|minutes?": (1, "minute"),
    "h|hrs?|hours?": (1, "hour"),
    "d|days?": (1, "day"),
    "w|weeks?": (1, "week"),
    "mo|mons?|months?": (1, "month"),
    "q|quarters?": (3, "month"),
    "y|yrs?|years?": (12, "month"),
}
_LONGEST = timedelta(days=366_000)


class Span(NamedTuple):
    """A count of one unit, from a second to a month."""

    size: int
    unit: str

    @classmethod
    def read(cls, text: str) -> "Span":
        found = re.fullmatch(r"([0-9]{1,12})?[\s_]*([a-z]+)", text.strip().lower())
        units = [unit for names, unit in _SPELLINGS.items() if found and re.fullmatch(names, found[2])]
        if not found or not units or not int(found[1] or 1):
            raise FlowError(
                f'"{text}" is not a length of time. Write a whole number above 0 and one unit: '
                "30sec, 15min, 6hour, 1day, 2week, 3month or 1year."
            )
        size, unit = int(found[1] or 1) * units[0][0], units[0][1]
        if size * _SECONDS.get(unit, 30 * 86_400) > _LONGEST.total_seconds():
            raise FlowError(f'"{text}" is more than 1,000 years. Shorten it.')
        for smaller, larger in (("second", "minute"), ("minute", "hour")):
            if unit == smaller and size % 60 == 0:
                size, unit = size // 60, larger
        return cls(size, unit)

    def __str__(self) -> str:
        if self.unit == "month" and self.size % 12 == 0:
            return f"{self.size // 12}year"
        return f"{self.size}{self.unit[:3] if self.unit in ('second', 'minute') else self.unit}"

    @property
    def sql(self) -> str:
        return f"INTERVAL '{self.size} {self.unit}{'' if self.size == 1 else 's'}'"

    def elapsed(self) -> "Span":
        """In units that no clock change stretches: a day is 24 hours."""
        if self.unit == "month":
            raise FlowError("months and years differ in length. Write it in days, such as 30day.")
        return Span(self.size * _SECONDS[self.unit] // 3600, "hour") if self.unit in ("day", "week") else self


def written(length: object) -> object:
    """A timedelta as the text of a span. Anything else is left as it is."""
    if not isinstance(length, timedelta):
        return length
    if length <= timedelta() or length % timedelta(seconds=1):
        raise FlowError(f"a length of time is a whole number of seconds above 0, and {length} is not.")
    unit = "sec" if length % timedelta(days=1) else "day"
    return str(Span.read(f"{length // timedelta(seconds=1) if unit == 'sec' else length.days}{unit}"))
