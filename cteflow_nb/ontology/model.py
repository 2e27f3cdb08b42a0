"""What an ontology file says. Each entry of `nodes` is a `Source` of a label, and each of `edges` a `Link`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cteflow_nb.errors import Problem, Severity

SCHEMA = "clean"
_NAME_FIELDS = (
    *("name", "nome", "full_name", "nome_completo", "display_name", "{}_name", "nome_{}"),
    *("razao_social", "nome_fantasia", "company_name", "title", "titulo", "first_name"),
)


def same(one: str, other: str) -> bool:
    return one.casefold() == other.casefold()


def unique(names: Iterable[str]) -> tuple[str, ...]:
    """Each name once, whatever its letter case, as it is first spelled."""
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(name.casefold(), name)
    return tuple(first.values())


def position(name: str, names: Iterable[str]) -> int | None:
    return next((at for at, other in enumerate(names) if same(name, other)), None)


@dataclass(frozen=True)
class Spot:
    """A mapping's place in the file."""

    name: str
    title: str
    line: int
    lines: Mapping[str, int]

    def problem(self, key: str | None, message: str, severity: Severity = "error") -> Problem:
        line = self.lines.get(key or "", self.line)
        where = ", ".join(filter(None, (f"line {line}", self.title, key)))
        return Problem(self.name or None, key, message, severity, where=where, line=line)


class Identifier(NamedTuple):
    name: str
    column: str
    rule: str


@dataclass(frozen=True)
class Source:
    label: str
    table: str
    """Its name after `clean/`."""
    connector: str
    instance: str
    id_field: str
    identifiers: tuple[Identifier, ...]
    properties: tuple[str, ...]
    indexed: tuple[str, ...]
    spot: Spot

    @property
    def path(self) -> str:
        return f"{SCHEMA}/{self.table}"

    def identifier(self, name: str) -> Identifier | None:
        return next((one for one in self.identifiers if same(one.name, name)), None)


@dataclass(frozen=True)
class Label:
    name: str
    sources: tuple[Source, ...]

    @cached_property
    def properties(self) -> tuple[str, ...]:
        return unique(name for source in self.sources for name in source.properties)

    @cached_property
    def identifiers(self) -> tuple[str, ...]:
        return unique(one.name for source in self.sources for one in source.identifiers)

    @cached_property
    def indexed(self) -> tuple[str, ...]:
        return unique(name for source in self.sources for name in source.indexed)

    def space(self, source: Source) -> tuple[str, ...]:
        """What a source's ids are unique within. Entity ids are made of this, so it must never change."""
        twice = sum(same(one.table, source.table) and same(one.id_field, source.id_field) for one in self.sources) > 1
        return tuple(part.casefold() for part in (self.name, source.table, source.instance * twice, source.id_field))

    def rules(self, identifier: str) -> tuple[str, ...]:
        return unique(one.rule for source in self.sources if (one := source.identifier(identifier)))

    @cached_property
    def captions(self) -> tuple[str, ...]:
        """The properties that name an entity, best first: a name, a source's first identifier, or its id."""
        names = [form.format(self.name) for form in _NAME_FIELDS]
        firsts = [source.identifiers[0].column for source in self.sources if source.identifiers]
        wanted = [*names, *firsts, *(source.id_field for source in self.sources)]
        return unique(self.properties[at] for name in wanted if (at := position(name, self.properties)) is not None)


class Match(NamedTuple):
    """One way in which a row of an edge's table may name an entity."""

    field: str
    """An identifier or an id_field; empty for any id_field."""
    column: str
    by_id: bool = False


@dataclass(frozen=True)
class End:
    label: str
    matches: tuple[Match, ...]
    instance: str
    spot: Spot


@dataclass(frozen=True)
class Link:
    type: str
    table: str
    ends: tuple[End, End]
    properties: tuple[str, ...]
    instance: str
    spot: Spot

    @property
    def path(self) -> str:
        return f"{SCHEMA}/{self.table}"

    @property
    def columns(self) -> tuple[str, ...]:
        return unique([*(match.column for end in self.ends for match in end.matches), *self.properties])


@dataclass(frozen=True)
class Model:
    sources: tuple[Source, ...] = ()
    links: tuple[Link, ...] = ()

    @property
    def entries(self) -> tuple[Source | Link, ...]:
        return *self.sources, *self.links

    @cached_property
    def labels(self) -> Mapping[str, Label]:
        names = dict.fromkeys(source.label for source in self.sources)
        return {name: Label(name, tuple(one for one in self.sources if one.label == name)) for name in names}

    @cached_property
    def types(self) -> Mapping[str, tuple[Link, ...]]:
        names = dict.fromkeys(link.type for link in self.links)
        return {name: tuple(link for link in self.links if link.type == name) for name in names}

    def edge_properties(self, type: str) -> tuple[str, ...]:
        return unique(name for link in self.types[type] for name in link.properties)

    def label(self, name: str) -> Label | None:
        return self.labels.get(name) or next((one for one in self.labels.values() if same(one.name, name)), None)

    def id_sources(self, link: Link, end: End, match: Match) -> list[int]:
        """The sources of a label among whose ids an edge looks: those nearest to the edge's own table."""
        every = dict(enumerate(label.sources)) if (label := self.label(end.label)) else {}
        fitting = {at: source for at, source in every.items() if same(source.id_field, match.field)}
        if not fitting and match.by_id and match.field.lower() in ("", "id"):
            fitting = every
        if end.instance:
            return [at for at, source in fitting.items() if same(source.instance, end.instance)]
        homes = {one.instance.casefold() for one in self.sources if one.instance and same(one.table, link.table)}
        return (
            [at for at, source in fitting.items() if link.instance and same(source.instance, link.instance)]
            or [at for at, source in fitting.items() if same(source.table, link.table)]
            or [at for at, source in fitting.items() if source.instance.casefold() in homes]
            or list(fitting)
        )
