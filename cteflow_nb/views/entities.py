"""Entities as plain data, their colours, and a resolved graph's summary as text and HTML."""

import colorsys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cteflow_nb.errors import Problem
from cteflow_nb.views.markup import STILL, escape


class Entity(NamedTuple):
    id: str
    label: str
    caption: str


class Tie(NamedTuple):
    type: str
    outward: bool
    other: Entity


class Value(NamedTuple):
    property: str
    text: str
    source: str
    chosen: bool


def colour(label: str, lightness: float = 0.42) -> str:
    """It follows from the label alone, so that it is the same in every ontology and for everyone."""
    hue = zlib.crc32(label.casefold().encode()) % 360 / 360
    return "#" + "".join(f"{round(part * 255):02x}" for part in colorsys.hls_to_rgb(hue, lightness, 0.62))


def dot(label: str) -> str:
    return f'<span aria-hidden="true" style="color:{colour(label, 0.5)}">●</span>'


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


@dataclass(frozen=True)
class Summary:
    version: int | None
    labels: Mapping[str, tuple[int, int]]
    types: Mapping[str, tuple[int, int]]
    problems: Sequence[Problem]

    @property
    def _title(self) -> str:
        return "Graph" if self.version is None else f"Graph of version {self.version}"

    def _lines(self) -> Iterator[tuple[str, str]]:
        for name, (rows, entities) in self.labels.items():
            yield name, f"{counted(entities, 'entity', 'entities')} from {counted(rows, 'row')}"
        for name, (edges, rows) in self.types.items():
            yield name, counted(edges, "edge") + (f", and {counted(rows, 'row')} that gave none" if rows else "")

    def text(self) -> str:
        return "\n".join([self._title, *(f"  {name}: {words}" for name, words in self._lines())])

    def html(self) -> str:
        left = 'style="text-align:left"'
        rows = "".join(
            f"<tr><th {left}>{dot(name) if name in self.labels else '→'} {escape(name)}</th>"
            f"<td {left}>{words}</td></tr>"
            for name, words in self._lines()
        )
        items = "".join(f"<li>{escape(str(problem))}</li>" for problem in self.problems)
        notes = f"<details><summary>{counted(len(self.problems), 'warning')}</summary><ul>{items}</ul></details>"
        table = f'<table style="margin:0"><caption {left}><b>{self._title}</b></caption>{rows}</table>'
        return f'<div class="{STILL}">{table}{notes if items else ""}</div>'
