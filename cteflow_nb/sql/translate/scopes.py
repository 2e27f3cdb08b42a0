"""Names, resolved by PostgreSQL's rules and written so that DuckDB's wider rules find the same column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.names import quote
from cteflow_nb.sql.translate.terms import Term, Type, refuse


def distinct(names: Sequence[str]) -> list[str]:
    """The names as DuckDB can tell them apart: it ignores letter case."""
    taken, spelled = {name.lower() for name in names}, {}
    for name in names:
        while name.lower() in spelled or (name not in names and name.lower() in taken):
            name += "_"
        spelled[name.lower()] = name
    return list(spelled.values())


@dataclass(frozen=True)
class Field:
    """A column in a FROM clause. `spelled` is its name in DuckDB, and is empty for one that USING merges."""

    name: str
    spelled: str
    qualified: Term


@dataclass(frozen=True)
class Shape:
    names: Sequence[str]
    types: Sequence[Type]


@dataclass
class Scope:
    """`fields` and `tables` are what PostgreSQL sees here.

    DuckDB also sees the rest of the FROM clause, whose column names `taken` holds, and the `aliases` of the select
    list, which it may prefer to a column once the list has been `passed`.
    """

    parent: "Scope | None" = None
    ctes: dict[str, Shape | None] = field(default_factory=dict)
    fields: list[Field] = field(default_factory=list)
    tables: dict[str, list[Field]] = field(default_factory=dict)
    taken: list[str] = field(default_factory=list)
    aliases: set[str] = field(default_factory=set)
    passed: bool = False
    scalars: set[str] = field(default_factory=set)  # functions in FROM, whose alias also names their one column

    def outward(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def table(self, name: str) -> list[Field]:
        for scope in self.outward():
            if name in scope.tables:
                return scope.tables[name]
        raise FlowError(f'there is no table "{name}".')

    def column(self, name: str, table: str | None = None) -> Term:
        if table is not None:
            return only(name, self.table(table)).qualified
        rivals = 0
        for scope in self.outward():
            rivals += scope.taken.count(name.lower())
            here = any(candidate.name == name for candidate in scope.fields)
            rivals += name.lower() in scope.aliases and (scope.passed or scope is not self or not here)
            if here:
                found = only(name, scope.fields)
                plain = rivals == 1 and found.spelled == name
                return Term(quote(name), found.qualified.type) if plain else found.qualified
            rivals += name.lower() in map(str.lower, scope.tables)
        for scope in self.outward():
            if name in scope.tables and name in scope.scalars:
                return scope.tables[name][0].qualified
        if any(name in scope.tables for scope in self.outward()):
            raise refuse(f'the whole row "{name}" as a value')
        return only(name, []).qualified


def only(name: str, fields: Sequence[Field]) -> Field:
    found = [candidate for candidate in fields if candidate.name == name]
    if len(found) > 1:
        raise FlowError(f'there is more than one column "{name}". Put the name of its table before it.')
    if not found:
        raise FlowError(f'there is no column "{name}".')
    return found[0]
