"""The columns of a query that has been read, and the scopes in which its names are looked up."""

from collections.abc import Callable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlglot import exp

from cteflow_nb.sql.columns import Columns

Span = tuple[int, int]
Entry = tuple[Any, ...]


class Table(NamedTuple):
    """An input or a table. `columns` is None where they are not known."""

    id: str
    columns: Columns | None


Find = Callable[[str | None, str], Table | None]


@dataclass(eq=False)
class Slot:
    """A column of a FROM item or of a query. One with no name stands for any number of unknown columns."""

    name: str | None
    number: Entry
    reads: list["Slot"] = field(default_factory=list)
    """What its values are made from."""
    named_after: "Slot | None" = None
    origin: tuple[str, str | None] | None = None
    """The id of its table and its name there."""
    type: str | None = None
    qualifier: str = ""
    item: exp.Expr | None = None
    """The entry of a select list, or of a list of aliases, that names it."""

    def namesakes(self) -> Iterator["Slot"]:
        """Itself, and in turn each column from which it has its name."""
        slot: Slot | None = self
        while slot:
            yield slot
            slot = slot.named_after

    def origins(self) -> list[tuple[str, str | None]]:
        return list(dict.fromkeys(slot.origin for slot in self._behind() if slot.origin))

    def is_copy(self) -> bool:
        """Whether it is one column of a table, with nothing done to its values."""
        items = (slot.item.unalias() for slot in self._behind() if slot.item)
        return len(self.origins()) == 1 and all(isinstance(item, exp.Column | exp.Null) for item in items)

    def _behind(self) -> list["Slot"]:
        seen, waiting = {self}, [self]
        for slot in waiting:
            waiting += [other for other in dict.fromkeys(slot.reads) if other not in seen]
            seen.update(slot.reads)
        return waiting


class Reference(NamedTuple):
    """A name in the text. `position` is set where it names a column of the select list, counting from 1."""

    span: Span
    slot: Slot
    qualified: bool
    position: int = 0
    contested: bool = False
    """Another column in reach has the name too."""


class Match(NamedTuple):
    """A name of a USING list, or one that NATURAL implies, and the column of each side."""

    span: Span | None
    left: Slot
    right: Slot


@dataclass
class FromItem:
    name: str
    slots: list[Slot]
    table: str | None = None
    """The id of the table, if it has no alias and so answers to all its names."""


@dataclass
class Scope:
    outer: "Scope | None"
    ctes: MutableMapping[str, list[Slot]]
    items: list[FromItem] = field(default_factory=list)
    slots: list[Slot] = field(default_factory=list)
    aliases: Sequence[Slot] = ()
    """The select list, where DuckDB lets an expression name it."""

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer
