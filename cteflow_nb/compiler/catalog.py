"""What the compiler asks of a database. Engines implement it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple, Protocol

from cteflow_nb.errors import FlowError, listing, nearest
from cteflow_nb.sql.columns import Columns
from cteflow_nb.sql.dialects import Dialect
from cteflow_nb.sql.names import matches, quote
from cteflow_nb.steps.base import Input, Schemas

__all__ = ["Catalog", "Rejected", "Revision", "Schemas", "TableList", "Tables", "no_column", "no_table"]

TableList = Mapping[str | None, Sequence[str]]


class Rejected(FlowError):
    """The database is there and answered, and the fault is the SQL's."""


def no_column(name: str) -> str:
    return f'there is no column "{name}".'


def no_table(name: str) -> str:
    return f'there is no table "{name}".'


class Revision(NamedTuple):
    """While `value` stays the same, so do the columns of each query that it `covers`."""

    value: Hashable
    covers: Callable[[str], bool]


class Catalog(Protocol):
    dialect: Dialect
    schemas: Schemas

    def tables(self) -> TableList:
        """The tables and views of each schema; under None, those that need no schema."""

    def describe(self, select: str) -> Columns:
        """A query's columns, without planning or running it. Raises Rejected."""

    def is_table(self, name: str) -> bool:
        """Whether a name, as SQL, is of stored rows: not of a view, a foreign table or a registered frame."""

    def revision(self, nodes: int) -> Revision | None:
        """None where it cannot be told, or where it is cheaper to describe that many nodes again."""


class Tables:
    """Finds tables for one compilation, and lists the whole catalog only when a name is not found as typed."""

    def __init__(self, catalog: Catalog | None) -> None:
        self._catalog = catalog
        self._columns: dict[str, Columns | None] = {}
        self._refusals: dict[str, Rejected] = {}
        self._listed: TableList | None = None

    def columns(self, schema: str | None, name: str) -> Columns | None:
        sql = quote(schema, name)
        if self._catalog and sql not in self._columns:
            try:
                self._columns[sql] = self._catalog.describe(f"SELECT * FROM {sql}")
            except Rejected as error:
                self._columns[sql], self._refusals[sql] = None, error
        return self._columns.get(sql)

    def listed(self) -> TableList:
        if self._listed is None:
            self._listed = self._catalog.tables() if self._catalog else {}
        return self._listed

    def find(self, schema: str | None, name: str) -> Input:
        """The table of that name, exactly or else ignoring case."""
        if self._catalog and self.columns(schema, name) is None:
            schema, name = self._spelled(schema, name)
            if self.columns(schema, name) is None:
                raise self._refusals[quote(schema, name)]
        return Input(name, quote(schema, name), self.columns(schema, name), "table")

    def _spelled(self, schema: str | None, name: str) -> tuple[str | None, str]:
        listed = self.listed()
        schemas = [known for known in listed if known is not None]
        if schema is not None:
            if len(found := matches(schema, schemas)) != 1:
                known = f"\nThe database has: {listing(schemas)}." if schemas else ""
                raise FlowError(f'there is no schema "{schema}" for "{name}".{nearest(schema, schemas)}{known}')
            schema = found[0]
        tables = listed.get(schema, ())
        found = matches(name, tables) or matches(name.strip(), tables)
        if len(found) == 1:
            return schema, found[0]
        if found:
            raise FlowError(f'"{name}" could be {" or ".join(found)}. Write it in its own letter case.')
        short = name.rpartition(".")[2]
        homes = [other for other in schemas if matches(short, listed[other])]
        hint = f' "{short}" is a table of the schema {homes[0]}.' if homes else nearest(name, tables)
        if homes and short != name:
            hint += " Give the schema apart from the name."
        elif schema is None and not homes:
            hint += " If it is a frame or a file, register it first."
        known = f"\n{schema or 'The search path'} has: {listing(tables)}." if tables else ""
        raise FlowError(no_table(f"{schema}.{name}" if schema else name) + hint + known)
