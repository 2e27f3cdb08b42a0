"""A cron line in a time zone: read, put in words, and turned into instants."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from cteflow_nb.errors import FlowError, listing

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_TERM = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>\d{1,9}))?", re.ASCII)


@dataclass(frozen=True)
class _Field:
    title: str
    least: int
    most: int
    names: str = ""

    def plain(self, term: str) -> str:
        """One item of a list, in numbers, and in the syntax that every cron reads."""
        if not (parts := _TERM.fullmatch(term)):
            raise self._fault(term)
        span, step = "*", f"/{int(parts['step'])}" if parts["step"] else ""
        if step and not 0 < int(parts["step"]) <= self.most + 1 - self.least:
            most = self.most + 1 - self.least
            raise FlowError(f'"{term}": a step counts within the {self.title} field, so it is from 1 to {most}.')
        if parts["first"]:
            first = self._number(parts["first"])
            last = self._number(parts["last"]) if parts["last"] else self.most if step else first
            if first > last == 0 and self.most == 7:  # mon-sun
                last = 7
            if first > last:
                raise FlowError(f'"{term}" runs backwards. Write {first}-{self.most},{self.least}-{last}.')
            span = f"{first}-{last}" if step or first != last else str(first)
        return span + step

    def _number(self, word: str) -> int:
        if word.lower() in self.names.split():
            return self.least + self.names.split().index(word.lower())
        if not re.fullmatch(r"\d{1,9}", word) or not self.least <= int(word) <= self.most:
            raise self._fault(word)
        return int(word)

    def _fault(self, text: str) -> FlowError:
        names = f" or {self.names[:3]} to {self.names[-3:]}" if self.names else ""
        return FlowError(
            f'"{text}" cannot be the {self.title}. Write {self.least} to {self.most}{names}, '
            "* for all, a list (1,3), a range (1-5) or a step (*/2)."
        )


_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day of the month", 1, 31),
    _Field("month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    _Field("day of the week", 0, 7, "sun mon tue wed thu fri sat"),
)


def _plain(text: str) -> str:
    """cronsim reads more than cron does (seconds, L, #), and names only the field at fault. So this comes first."""
    if text.strip().startswith("@") and text.strip().lower() not in _NICKNAMES:
        raise FlowError(f'"{text}" is not a schedule. Write five fields, or one of: {listing(_NICKNAMES)}.')
    parts = _NICKNAMES.get(text.strip().lower(), text).split()
    if len(parts) != len(_FIELDS):
        raise FlowError(
            f'"{text}" is not a cron line, which has five fields: {listing(field.title for field in _FIELDS)}. '
            'For 02:30 each day, write "30 2 * * *".'
        )
    lists = zip(_FIELDS, (part.split(",") for part in parts), strict=True)
    return " ".join(",".join(dict.fromkeys(map(field.plain, terms))) for field, terms in lists)


class Cron:
    """The times of a cron line on the clocks of a zone.

    A time that the clocks skip runs at the first minute after it, and one that they repeat runs the first time.
    A line that runs in every hour is `hourly`: it keeps its pace, and runs whenever the clock shows one of its times.
    """

    def __init__(self, text: str, zone: str = "UTC") -> None:
        self.text, self.zone = " ".join(text.split()), ZoneInfo(zone)
        self.line = _plain(text)
        try:
            self._read = CronSim(self.line, datetime(2000, 1, 1))
        except CronSimError:
            raise FlowError(f'"{text}" would never run: none of its months has such a day.') from None
        self.minutes, self.hours = sorted(self._read.minutes), sorted(self._read.hours)
        self.days, self.months = sorted(self._read.days), sorted(self._read.months)
        self.weekdays = sorted({day % 7 for day in self._read.weekdays if isinstance(day, int)})
        self.either_day = not self._read.day_and
        """Where neither field of days starts with *, a day need only match one of them."""
        self.hourly = len(self.hours) == 24

    @property
    def words(self) -> str:
        minute, hour, day, month, weekday = self.line.split()
        if self.either_day and (len(self.days) == 31 or len(self.weekdays) == 7):  # cronsim would name the other
            day = weekday = "*"
        words = CronSim(f"{minute} {hour} {day} {month} {weekday}", datetime(2000, 1, 1)).explain()
        words = re.sub(r"(?<=[2-5])([123])th", lambda end: ("1st", "2nd", "3rd")[int(end[1]) - 1], words)
        return f"{words} ({self.zone.key})"

    def on(self, day: date) -> bool:
        return day.month in self.months and self._read.match_day(day)

    def runs(self, after: datetime) -> Iterator[datetime]:
        """Each run later than an instant, in UTC."""
        # Around a change of the clocks, the order of wall times is not that of instants. A day's margin covers it.
        start = after.astimezone(self.zone).replace(tzinfo=None, second=0, microsecond=0) - DAY
        waiting: set[datetime] = set()
        for wall in CronSim(self.line, start):
            settled = self._first_showing(wall)
            waiting.update(self._showings(wall) if self.hourly else [settled])
            for run in sorted(run for run in waiting if run < settled):
                waiting.remove(run)
                if run > after:
                    yield run

    def _showings(self, wall: datetime) -> list[datetime]:
        """When the clocks show a time: never, once or twice."""
        instants = (wall.replace(tzinfo=self.zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        return [instant for instant in instants if instant.astimezone(self.zone).replace(tzinfo=None) == wall]

    def _first_showing(self, wall: datetime) -> datetime:
        while not (instants := self._showings(wall)):
            wall += MINUTE
        return instants[0]
