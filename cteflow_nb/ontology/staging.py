"""Each source is read once, so that its nodes and its edges see the same rows."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from cteflow_nb.compiler.catalog import Rejected
from cteflow_nb.errors import FlowError
from cteflow_nb.ontology import phones
from cteflow_nb.ontology.model import Model, unique
from cteflow_nb.ontology.normalizers import as_text, is_filled, normalized
from cteflow_nb.ontology.settings import Settings
from cteflow_nb.ontology.sources import Found, needs
from cteflow_nb.ontology.workshop import Made, Workshop
from cteflow_nb.sql.columns import NUMBERS, Column, Kind
from cteflow_nb.sql.names import quote

_MOST_DIGITS = 38


class Staged:
    """The columns of one source that the model reads, with a number for each row, in a table whose alias is `raw`."""

    def __init__(self, shop: Workshop, found: Found, names: Sequence[str], settings: Settings) -> None:
        self._shop, self._found, self._settings = shop, found, settings
        self._names = list(dict.fromkeys(found.column(name).name for name in names))
        columns = ", ".join(f"{quote(name)} AS c{at}" for at, name in enumerate(self._names))
        shop.sql.set_zone(found.timezone)
        self.table = Made(name := shop.name("source"), shop.sql.numbered(name, columns, found.sql))
        shop.sql.set_zone("UTC")
        self._phones: dict[str, Made] = {}
        self.not_phones: dict[str, list[str]] = {}
        """By column, the values that are neither blank nor a telephone number."""

    def column(self, name: str) -> Column:
        """Its `name` is the SQL for it."""
        found = self._found.column(name)
        return Column(f"raw.c{self._names.index(found.name)}", found.type, found.kind)

    def text(self, name: str) -> str:
        column = self.column(name)
        return as_text(column.name, column.kind)

    def key(self, name: str, rule: str) -> str:
        """A column's values as a rule makes them. Ask for every key before `source()`."""
        column = self.column(name)
        if rule != "phone":
            return normalized(self._shop.sql, rule, column.name, column.kind)
        if name not in self._phones:
            self._phones[name] = self._parsed(name)
        return f'{self._phones[name]}.number COLLATE "C"'

    def source(self) -> str:
        joins = [f"LEFT JOIN {table} ON {table}.typed = {self.text(name)}" for name, table in self._phones.items()]
        return " ".join([f"{self.table} AS raw", *joins])

    def _parsed(self, name: str) -> Made:
        shop, text = self._shop, self.text(name)
        asked = f"SELECT DISTINCT {text} FROM {self.table} AS raw WHERE {is_filled(shop.sql, text)}"
        values = [value for (value,) in shop.session.execute(asked)]
        numbers = [phones.e164(value, self._settings.phone_region) for value in values]
        self.not_phones[name] = [value for value, number in zip(values, numbers, strict=True) if number is None]
        shop.sql.pairs(table := shop.name("phones"), values, numbers)
        return Made(table, len(values))

    def extent(self, name: str) -> tuple[bool, bool]:
        """Whether a column has any value, and any past those whole numbers that a float holds exactly."""
        column = self.column(name)
        most = 2**24 if column.type in ("real", "FLOAT") else 2**53
        large = f"{column.name} NOT BETWEEN -{most} AND {most}" if column.kind in NUMBERS else "false"
        counts = f"count({column.name}), count(CASE WHEN {large} THEN 1 END)"
        filled, inexact = self._shop.row(f"SELECT {counts} FROM {self.table} AS raw")
        return bool(filled), bool(inexact)


def stage(shop: Workshop, model: Model, found: Mapping[str, Found], settings: Settings) -> dict[str, Staged]:
    staged = {}
    wanted = list(needs(model))
    for table, source in found.items():
        uses = [(spot, name) for other, spot, _, name in wanted if other == table]
        try:
            staged[table] = Staged(shop, source, unique(name for _, name in uses), settings)
        except Rejected as error:
            problem = uses[0][0].problem("source", f"it could not be read: {error}")
            raise FlowError(problems=[problem], details=error.details) from None
    return staged


def _digits(columns: Collection[Column]) -> int:
    """Those of a decimal that holds each of these types."""
    sizes = [(38 if "HUGE" in (one.type or "") else 20, 0) for one in columns if one.kind is Kind.INTEGER]
    found = [re.search(r"(\d+), ?(\d+)", one.type or "") for one in columns]
    sizes += [(int(size[1]) - int(size[2]), int(size[2])) for size in found if size]
    return sum(map(max, zip(*sizes, strict=True)))


def in_one_type(holders: Sequence[tuple[Staged, str] | None]) -> Iterator[str]:
    """One property as each source's SQL for a union, NULL where it has none. No value is rounded: text holds any."""
    columns = {at: holder[0].column(holder[1]) for at, holder in enumerate(holders) if holder}
    cast, extents = "", {}
    if len({column.type for column in columns.values()}) > 1:
        extents = {at: holder[0].extent(holder[1]) for at, holder in enumerate(holders) if holder}
        columns = {at: column for at, column in columns.items() if extents[at][0]} or dict([*columns.items()][:1])
    kinds = {column.kind for column in columns.values()}
    is_exact = kinds <= NUMBERS - {Kind.FLOAT} and _digits(columns.values()) <= _MOST_DIGITS
    if len({column.type for column in columns.values()}) > 1 and not is_exact:
        fit = not any(extents[at][1] for at, column in columns.items() if column.kind is Kind.INTEGER)
        as_doubles = kinds <= NUMBERS - {Kind.NUMERIC} and fit
        cast = "double precision" if as_doubles else "text"
    for at in range(len(holders)):
        if at not in columns:
            yield f"CAST(NULL AS {cast or next(iter(columns.values())).type})"
        else:
            yield f"CAST(CAST({columns[at].name} AS text) AS {cast})" if cast else columns[at].name
