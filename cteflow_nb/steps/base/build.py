"""What a node type is given to write its SQL with, and where it leaves its faults."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from cteflow_nb.errors import FlowError, Severity, listing, nearest
from cteflow_nb.sql import fragments
from cteflow_nb.sql.columns import MOMENTS, Column, Columns
from cteflow_nb.sql.dialects import Dialect
from cteflow_nb.sql.names import matches
from cteflow_nb.sql.splice import Rename, rename_tables
from cteflow_nb.steps.base.places import Fault, Given, Place
from cteflow_nb.steps.base.select import Item


class Schemas(NamedTuple):
    telematics: str = "raw_telematics_data"
    business: str = "raw_business_data"
    output: str = "processed_custom_data"
    scratch: str = "cteflow_scratch"


@dataclass(frozen=True)
class Input:
    """Rows that a node reads: another node's CTE, or a table. `sql` names it in a FROM clause."""

    name: str
    sql: str
    columns: Columns | None
    noun: str = "input"

    @property
    def star(self) -> Item:
        return Item("*", self.columns)

    def has(self) -> str:
        return f"\nThe {self.noun} has: {listing(column.name for column in self.columns or ())}."


class Probe(NamedTuple):
    """A query with just one parameter's SQL in it. If the node fails, its probes tell which parameter is at fault."""

    place: Place
    sql: str
    advisory: bool = False
    """The node's query does not hold this SQL, so the probe is always tried, and only warns."""


@dataclass
class Build:
    inputs: tuple[Input, ...]
    dialect: Dialect
    timezone: str
    schemas: Schemas
    cte_named: Rename
    """The CTE that a table name in this node's SQL stands for."""
    find_table: Callable[[str | None, str], Input]
    connected: bool
    faults: list[Fault] = field(default_factory=list)
    probes: list[Probe] = field(default_factory=list)
    tables: list[Input] = field(default_factory=list)

    def fault(self, place: Place, message: str, severity: Severity = "error") -> None:
        self.faults.append(Fault(place, message, severity))

    def probe(self, given: Given, sql: str, *, advisory: bool = False) -> None:
        self.probes.append(Probe(given.place, sql, advisory))

    def column_names(self) -> dict[str, list[str] | None]:
        return {
            source.name: None if source.columns is None else [column.name for column in source.columns]
            for source in self.inputs
        }

    def table(self, schema: str | None, name: Given) -> Input:
        try:
            if name:
                self.tables.append(self.find_table(schema, name))
                return self.tables[-1]
        except FlowError as error:
            self.fault(name.place, str(error))
        return Input("", "", None, "table")

    def column(self, source: Input, name: Given) -> Column:
        """The column of that name, exactly or else ignoring case."""
        if source.columns is None or not name:
            return Column(str(name))
        known = {column.name: column for column in source.columns}
        found = matches(name, known) or matches(name.strip(), known)
        if len(found) == 1:
            return known[found[0]]
        if found:
            self.fault(name.place, f'"{name}" could be {" or ".join(found)}. Write it in its own letter case.')
        else:
            self.fault(name.place, f'there is no column "{name}".{nearest(name, known)}{source.has()}')
        return Column(str(name))

    def time_column(self, source: Input, name: Given) -> Column:
        column = self.column(source, name)
        if column.kind is not None and column.kind not in MOMENTS:
            self.fault(name.place, f"{column.name} is of type {column.type}. Choose a date or timestamp column.")
        return column

    def picked(self, source: Input, names: Iterable[Given]) -> list[Item]:
        """The columns of a list of names, each once. `*` or no name at all gives every column."""
        wanted = list(names)
        if not wanted or wanted == ["*"]:
            return [source.star]
        items = []
        for name in wanted:
            if name != "*":
                items.append(Item.of(self.column(source, name)))
            else:
                items += [source.star] if source.columns is None else map(Item.of, source.columns)
        return list(dict.fromkeys(items))

    def condition(self, text: Given, source: str) -> str:
        """A user's condition over the FROM clause `source`, in its own brackets; empty if unset or at fault."""
        if sql := self._spliced(text, fragments.expression):
            sql = fragments.bracketed(sql)
            self.probe(text, f"SELECT 1 FROM {source} WHERE {sql}")
        return sql

    def expression(self, text: Given, source: str, *, advisory: bool = False) -> str:
        if sql := self._spliced(text, fragments.expression):
            sql = fragments.bracketed(sql)
            self.probe(text, f"SELECT *, {sql} FROM {source}", advisory=advisory)
        return sql

    def select_item(self, text: Given, source: str) -> str:
        if sql := self._spliced(text, fragments.select_item):
            self.probe(text, f"SELECT {sql} FROM {source}")
        return sql

    def query(self, text: Given) -> str:
        if sql := self._spliced(text, lambda typed: fragments.statement(typed, self.dialect), is_query=True):
            self.probe(text, sql)
        return sql

    def _spliced(self, text: Given, check: Callable[[str], str], *, is_query: bool = False) -> str:
        if not text:
            return ""
        around = () if is_query else [source.name for source in self.inputs]
        try:
            return rename_tables(check(text), self.cte_named, is_query=is_query, around=around)
        except FlowError as error:
            self.fault(text.place, str(error))
            return ""
