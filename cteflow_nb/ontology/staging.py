"""Each source is read once, so that its nodes and its edges see the same rows."""

from collections.abc import Iterator, Mapping, Sequence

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

_PHONES_AT_ONCE = 50_000


class Staged:
    """The columns of one source that the model reads, with a number for each row, in a table whose alias is `raw`."""

    def __init__(self, shop: Workshop, found: Found, names: Sequence[str], settings: Settings) -> None:
        self._shop, self._found, self._settings = shop, found, settings
        self._names = list(dict.fromkeys(found.column(name).name for name in names))
        columns = ", ".join(f"{quote(name)} AS c{at}" for at, name in enumerate(self._names))
        shop.sql.set_zone(found.timezone)
        self.table = shop.make("source", f"SELECT row_number() OVER () AS n, {columns} FROM {found.sql}")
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
        table = shop.make("phones", "SELECT CAST('' AS text) AS typed, CAST('' AS text) AS number WHERE false")
        refused = self.not_phones[name] = []
        for start in range(0, len(values), _PHONES_AT_ONCE):
            some = values[start : start + _PHONES_AT_ONCE]
            numbers = [phones.e164(value, self._settings.phone_region) for value in some]
            refused += [value for value, number in zip(some, numbers, strict=True) if number is None]
            arrays = "unnest(CAST($1 AS text[])), unnest(CAST($2 AS text[]))"
            shop.session.execute(f"INSERT INTO {table} SELECT {arrays}", some, numbers)
        shop.session.execute(f"ANALYZE {table}")
        return table

    def extent(self, name: str) -> tuple[bool, bool]:
        """Whether a column has any value, and whether a double could not hold one of them."""
        column = self.column(name)
        large = f"{column.name} NOT BETWEEN -{2**53} AND {2**53}" if column.kind is Kind.INTEGER else "false"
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


def in_one_type(holders: Sequence[tuple[Staged, str] | None]) -> Iterator[str]:
    """One property as each source's SQL for a union, NULL where it has none. No value is rounded: text holds any."""
    columns = {at: holder[0].column(holder[1]) for at, holder in enumerate(holders) if holder}
    cast, extents = "", {}
    if len({column.type for column in columns.values()}) > 1:
        extents = {at: holder[0].extent(holder[1]) for at, holder in enumerate(holders) if holder}
        columns = {at: column for at, column in columns.items() if extents[at][0]} or dict([*columns.items()][:1])
    kinds = {column.kind for column in columns.values()}
    if len({column.type for column in columns.values()}) > 1 and not kinds <= NUMBERS - {Kind.FLOAT}:
        as_doubles = kinds <= NUMBERS - {Kind.NUMERIC} and not any(inexact for _, inexact in extents.values())
        cast = "double precision" if as_doubles else "text"
    for at in range(len(holders)):
        if at not in columns:
            yield f"CAST(NULL AS {cast or next(iter(columns.values())).type})"
        else:
            yield f"CAST(CAST({columns[at].name} AS text) AS {cast})" if cast else columns[at].name
