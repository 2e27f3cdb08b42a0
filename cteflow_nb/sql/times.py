"""Time zones, and moments as SQL that means the same in every session."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cteflow_nb.errors import FlowError, nearest
from cteflow_nb.sql.columns import Column, Kind
from cteflow_nb.sql.names import literal, matches, quote

# Python alone would read 2024-01-31-03:00 as three o'clock, and the week 2024-W05 as its Monday.
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d(?P<time>[T ]\d.*)?")


@cache
def zones() -> tuple[str, ...]:
    # PostgreSQL reads names such as CET as abbreviations, with no summer time.
    return ("UTC", *sorted(name for name in available_timezones() if "/" in name))


def zone(name: str) -> str:
    if found := matches(name.strip(), zones()):
        return found[0]
    cities = {known.rpartition("/")[2].lower(): known for known in zones()}
    hint = nearest(cities.get(name.lower().replace(" ", "_"), name), zones())
    raise FlowError(f'"{name}" is not a time zone. Use UTC or a name such as Europe/Berlin.{hint}')


def instant(column: Column, flow_zone: str) -> str:
    """A time column as an instant: one with no zone is in the flow's."""
    name = quote(column.name)
    if column.kind in (Kind.TIMESTAMP, Kind.DATE):
        local = f"CAST({name} AS timestamp)" if column.kind is Kind.DATE else name
        return f"({local} AT TIME ZONE {literal(flow_zone)})"
    return name


def timeline(column: Column, flow_zone: str) -> str:
    """A time column as points between which time can be measured. Dates are whole days apart."""
    return f"CAST({quote(column.name)} AS timestamp)" if column.kind is Kind.DATE else instant(column, flow_zone)


def is_day(text: str) -> bool:
    return re.fullmatch(r"\d{4}-\d\d-\d\d", text.strip()) is not None


@dataclass(frozen=True)
class Moment:
    """A day, or a day and a time of day with or without a zone."""

    value: datetime
    whole_day: bool

    @classmethod
    def read(cls, text: str) -> "Moment":
        text = text.strip().upper()
        try:
            if not (form := _ISO.fullmatch(text)):
                raise ValueError(text)
            if not form["time"]:
                return cls(datetime.combine(date.fromisoformat(text), time()), whole_day=True)
            return cls(datetime.fromisoformat(text.replace(" UTC", "Z")), whole_day=False)
        except ValueError:
            raise FlowError(
                f'"{text}" is not a date or a time. Write 2024-01-31, 2024-01-31 15:00 or 2024-01-31 15:00-03:00.'
            ) from None

    def next_day(self) -> "Moment | None":
        return Moment(self.value + timedelta(days=1), whole_day=True) if self.value.date() < date.max else None

    def aware(self, flow_zone: str) -> datetime:
        if self.value.tzinfo:
            return self.value
        offsets = [self.value.replace(tzinfo=ZoneInfo(flow_zone), fold=fold).utcoffset() for fold in (0, 1)]
        # A day starts at its first midnight. Any other repeated or skipped time is read as PostgreSQL reads it.
        offset = offsets[0] if self.whole_day else min(offset or timedelta() for offset in offsets)
        return self.value.replace(tzinfo=timezone(offset) if offset else UTC)

    def sql(self, column: Column, flow_zone: str) -> str:
        """A literal to compare `column` with."""
        if column.kind in (Kind.TIMESTAMP, Kind.DATE):
            with suppress(OverflowError):  # in the flow's zone it is outside Python's years, though not SQL's
                local = self.value.astimezone(ZoneInfo(flow_zone)) if self.value.tzinfo else self.value
                return f"TIMESTAMP '{local.replace(tzinfo=None)}'"
        return f"TIMESTAMPTZ '{self.aware(flow_zone)}'"
