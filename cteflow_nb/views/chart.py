"""A time series by group, as SVG. Its letters and lines take the colour of the page's text."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cteflow_nb.views.markup import STILL, escape

COLOURS = ("#2f7de1", "#d9572b", "#1f9464", "#9268e6", "#b58900", "#d1497f", "#12909e", "#7b8390")
_DASHES = ("none", "6 3", "2 3")
_SECONDS = (1, 5, 15, 60, 300, 900, 1800, 3600, 10_800, 21_600, 43_200, 86_400, 172_800, 604_800)
_TOP, _FOOT, _LEGEND, _DIGIT = 24, 22, 130, 7
_SIDE = 40  # half of a time's label


class Point(NamedTuple):
    seconds: float
    mean: float
    least: float
    greatest: float
    rows: int


@dataclass(frozen=True)
class Chart:
    time: str
    value: str
    by: str | None
    lines: Mapping[str | None, Sequence[Point]]
    groups: int
    timezone: str

    def __repr__(self) -> str:
        averaged = any(point.rows > 1 for line in self.lines.values() for point in line)
        largest = f", the {len(self.lines)} largest of {self.groups:,}" if self.groups > len(self.lines) else ""
        words = f"{self.value} by {self.time}" + (f" and {self.by}{largest}" if self.by else "")
        return words + (" · mean and range of close rows" if averaged else "")

    def _repr_html_(self) -> str:
        return f'<div class="{STILL}">{self._svg(760, 300)}</div>'

    def _svg(self, width: int, height: int) -> str:
        parts = [_label(6, 14, repr(self))]
        if self.lines:
            parts += self._plot(width - (_LEGEND if self.by else _SIDE), height - _FOOT)
        else:
            parts.append(_label(width / 2, height / 2, "No row has both a time and a value.", "middle"))
        size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        look = f'font-size="11" fill="currentColor" role="img" aria-label="{escape(repr(self))}"'
        return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {look}>{"".join(parts)}</svg>'

    def _plot(self, right: int, bottom: int) -> list[str]:
        points = [point for line in self.lines.values() for point in line]
        start, end = min(point.seconds for point in points), max(point.seconds for point in points)
        values = _value_ticks(min(p.least for p in points), max(p.greatest for p in points), (bottom - _TOP) // 32)
        labels = {value: f"{value:.12g}" for value in values}
        left = max(_SIDE, 8 + _DIGIT * max(map(len, labels.values())))

        def x(seconds: float) -> float:
            return round(left + _share(seconds, start, end) * (right - left), 1)

        def y(value: float) -> float:
            return round(bottom - _share(value, values[0], values[-1]) * (bottom - _TOP), 1)

        parts = []
        for value, words in labels.items():
            parts.append(f'<path d="M{left} {y(value)}H{right}" stroke="currentColor" opacity=".15"/>')
            parts.append(_label(left - 5, y(value) + 4, words, "end"))
        for seconds, words in _time_ticks(start, end, (right - left) // 90, self.timezone):
            parts.append(f'<path d="M{x(seconds)} {bottom}v4" stroke="currentColor"/>')
            parts.append(_label(x(seconds), bottom + 15, words, "middle"))
        for at, (group, line) in enumerate(self.lines.items()):
            name, colour = "NULL" if group is None else group, COLOURS[at % len(COLOURS)]
            ink = f'fill="none" stroke="{colour}" stroke-width="1.5" stroke-dasharray="{_DASHES[at % len(_DASHES)]}"'
            outline = [(p.seconds, p.least) for p in line] + [(p.seconds, p.greatest) for p in reversed(line)]
            band = " ".join(f"{x(seconds)},{y(value)}" for seconds, value in outline)
            means = " ".join(f"{x(point.seconds)},{y(point.mean)}" for point in line)
            parts.append(f'<polygon points="{band}" fill="{colour}" opacity=".14"/>')
            parts.append(
                f'<polyline points="{means}" {ink}><title>{escape(name if self.by else "")}</title></polyline>'
            )
            for point in line if len(line) <= 60 else ():
                tip = escape(f"{name}: " if self.by else "") + f"{point.mean:.10g}"
                place = f'cx="{x(point.seconds)}" cy="{y(point.mean)}"'
                parts.append(f'<circle {place} r="2.3" fill="{colour}"><title>{tip}</title></circle>')
            if self.by:
                level = _TOP + 4 + at * min(16, (bottom + _FOOT - _TOP) // len(self.lines))
                parts.append(f'<path d="M{right + 12} {level}h18" {ink}/>')
                parts.append(_label(right + 35, level + 4, name if len(name) < 15 else f"{name[:13]}…"))
        return parts


def _share(value: float, low: float, high: float) -> float:
    return (value / 2 - low / 2) / (high / 2 - low / 2) if high / 2 > low / 2 else 0.5


def _label(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'


def _value_ticks(low: float, high: float, most: int) -> list[float]:
    """Round numbers that enclose the values."""
    rough = (high - low) / max(most, 2)
    if not 1e-300 < rough < 1e300 or rough < abs(high) * 1e-10:
        return sorted({low, high})
    step = next(step for times in (1, 2, 5, 10) if (step := times * 10.0 ** math.floor(math.log10(rough))) >= rough)
    return [number * step for number in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _time_ticks(start: float, end: float, most: int, timezone: str) -> list[tuple[float, str]]:
    rough, zone = (end - start) / max(most, 2), ZoneInfo(timezone)
    step = next((step for step in _SECONDS if step >= rough), math.ceil(rough / 86_400) * 86_400)
    form = "%Y-%m-%d" if step >= 86_400 else "%d %b %H:%M" if step >= 60 else "%H:%M:%S"
    try:
        first = (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=start)).astimezone(zone)
        midnight = first.replace(hour=0, minute=0, second=0, microsecond=0)
        passed = int((first - midnight).total_seconds() // step)
        moments = [(midnight + timedelta(seconds=step * (passed + n))).astimezone(UTC) for n in range(most + 4)]
    except OverflowError:  # before the year 1, or after 9999
        return []
    within = [moment.astimezone(zone) for moment in moments if start <= moment.timestamp() <= end]
    return [(moment.timestamp(), moment.strftime(form)) for moment in within or [first]]
