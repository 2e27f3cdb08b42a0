"""The SQL of a resolution that differs between engines."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

import pyarrow as pa

from cteflow_nb.engines.base import Session
from cteflow_nb.sql.columns import Column
from cteflow_nb.sql.names import literal, quote

if TYPE_CHECKING:
    from cteflow_nb.engines.spark.session import SparkSession

_AT_ONCE = 50_000


class Sql(ABC):
    not_alnum: str
    """A pattern for a character that is no letter or digit, in any script."""

    id_type = "uuid"
    has_transactions = True
    spreads_rows = False
    """Whether a window over every row would bring them all to one task."""

    def __init__(self, session: Session) -> None:
        self.session = session

    @abstractmethod
    def composed(self, text: str) -> str:
        """In Unicode's NFC, and ready for a change of case in any script."""

    @abstractmethod
    def title(self, text: str) -> str: ...

    @abstractmethod
    def finds(self, text: str, pattern: str) -> str:
        """Whether a regular expression matches any part."""

    @abstractmethod
    def least_id(self, uuid: str) -> str:
        """An aggregate."""

    @abstractmethod
    def first(self, value: Column, order: str) -> str:
        """The aggregate that takes the first value that is not NULL."""

    @abstractmethod
    def tables(self, schema: str) -> list[str]:
        """Also those that the catalog hides; no views."""

    def begin(self, schema: str) -> None:
        """Wait for any other change to that schema's ontology, and make the schema."""
        self.session.execute(f"CREATE SCHEMA IF NOT EXISTS {quote(schema)}")

    def hashed(self, text: str) -> str:
        return f"CAST(md5({text}) AS uuid)"

    def numbered(self, table: str, columns: str, source: str) -> int:
        """Make a temporary table whose `n` counts its rows from 1, and give their number."""
        return self.session.create(table, f"SELECT row_number() OVER () AS n, {columns} FROM {source}", temporary=True)

    def pairs(self, table: str, typed: list[str], numbers: list[str | None]) -> None:
        """Make a temporary table of `typed` and `number`."""
        self.session.create(
            table, "SELECT CAST('' AS text) AS typed, CAST('' AS text) AS number WHERE false", temporary=True
        )
        insert = f"INSERT INTO {table} SELECT unnest(CAST($1 AS text[])), unnest(CAST($2 AS text[]))"
        for start in range(0, len(typed), _AT_ONCE):
            self.session.execute(insert, typed[start : start + _AT_ONCE], numbers[start : start + _AT_ONCE])
        self.session.execute(f"ANALYZE {table}")

    def index(self, name: str, table: str, column: str) -> None:
        self.session.execute(f"CREATE INDEX {name} ON {table} ({column})")

    def set_zone(self, zone: str) -> None:
        """Until the session ends."""
        self.session.execute(f"SET TimeZone = {literal(zone)}")

    def index_keys(self, table: str, columns: Sequence[str]) -> None:  # noqa: B027
        """Make a look-up of one value quick, unless a scan is."""

    @abstractmethod
    def replace_view(self, view: str, select: str) -> None:
        """Keep its grants, and the views that read it."""


class Postgres(Sql):
    not_alnum = "[^[:alnum:]]"
    _collation = ""

    def composed(self, text: str) -> str:
        if not self._collation:  # the database's own may know the case of ASCII alone
            wanted = "'und-x-icu', 'pg_c_utf8', 'C.utf8', 'default'"
            known = f"SELECT name FROM unnest(ARRAY[{wanted}]) WITH ORDINALITY AS w (name, at) "
            known += "WHERE to_regcollation(quote_ident(name)) IS NOT NULL ORDER BY at"
            self._collation = self.session.execute(known)[0][0]
        return f'normalize({text}) COLLATE "{self._collation}"'

    def title(self, text: str) -> str:
        return f"initcap({text})"

    def finds(self, text: str, pattern: str) -> str:
        return f'{text} COLLATE "C" ~ {literal(pattern)}'

    def least_id(self, uuid: str) -> str:
        return f'CAST(min(CAST({uuid} AS text) COLLATE "C") AS uuid)'

    def first(self, value: Column, order: str) -> str:
        return self.session.dialect.first(value, order, f"num_nonnulls({value.name}) = 1")

    def tables(self, schema: str) -> list[str]:
        listed = "SELECT CAST(tablename AS text) FROM pg_catalog.pg_tables WHERE schemaname = $1"
        return [name for (name,) in self.session.execute(listed, schema)]

    def begin(self, schema: str) -> None:
        self.session.execute("SELECT pg_advisory_xact_lock(hashtext('cteflow ontology'), hashtext($1))", schema)
        self.session.execute("SET LOCAL jit = off")
        # IF NOT EXISTS would need the right to create a schema.
        if not self.session.execute("SELECT 1 FROM pg_catalog.pg_namespace WHERE nspname = $1", schema):
            super().begin(schema)

    def set_zone(self, zone: str) -> None:
        self.session.execute(f"SET LOCAL TimeZone = {literal(zone)}")

    def index_keys(self, table: str, columns: Sequence[str]) -> None:
        for column in columns:  # a B-tree refuses a long value
            self.session.execute(f"CREATE INDEX ON {table} USING hash ({column})")

    def replace_view(self, view: str, select: str) -> None:
        if not self.session.execute("SELECT 1 WHERE to_regclass($1) IS NOT NULL", view):
            self.session.execute(f"CREATE VIEW {view} AS {select}")
            return
        old, new = self.session.describe(f"SELECT * FROM {view}"), self.session.describe(select)
        if new[: len(old)] == old:
            self.session.execute(f"CREATE OR REPLACE VIEW {view} AS {select}")
            return
        grants = self.session.execute(
            "SELECT CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS text) END, is_grantable "
            "FROM pg_catalog.pg_class, aclexplode(relacl) WHERE oid = to_regclass($1) AND privilege_type = 'SELECT'",
            view,
        )
        self.session.execute(f"DROP VIEW {view}; CREATE VIEW {view} AS {select}")
        for role, grantable in grants:
            self.session.execute(f"GRANT SELECT ON {view} TO {role}{' WITH GRANT OPTION' * grantable}")


class DuckDB(Sql):
    not_alnum = r"[^\pL\p{Nd}]"

    def composed(self, text: str) -> str:
        return f"nfc_normalize({text})"

    def title(self, text: str) -> str:
        words = rf"regexp_extract_all({text}, '[\pL\p{{Nd}}]+|[^\pL\p{{Nd}}]+')"
        return f"array_to_string(list_transform({words}, lambda word: upper(word[1]) || lower(word[2:])), '')"

    def finds(self, text: str, pattern: str) -> str:
        return f"regexp_matches({text}, {literal(pattern)})"

    def least_id(self, uuid: str) -> str:
        return f"min({uuid})"

    def first(self, value: Column, order: str) -> str:
        return f"arg_min({value.name}, {order})"

    def tables(self, schema: str) -> list[str]:
        listed = "SELECT table_name FROM duckdb_tables() WHERE database_name = current_database() "
        return [name for (name,) in self.session.execute(f"{listed} AND lower(schema_name) = lower($1)", schema)]

    def replace_view(self, view: str, select: str) -> None:
        self.session.execute(f"CREATE OR REPLACE VIEW {view} AS {select}")


class Spark(Sql):
    """Its session translates PostgreSQL's SQL. It has no uuid, no index and no Unicode normal forms."""

    not_alnum = "[^[:alnum:]]"
    id_type = "text"
    has_transactions = False
    spreads_rows = True
    session: "SparkSession"

    def composed(self, text: str) -> str:
        return text

    def title(self, text: str) -> str:
        return f"initcap({text})"

    def finds(self, text: str, pattern: str) -> str:
        return f"({text}) ~ {literal(pattern)}"

    def least_id(self, uuid: str) -> str:
        return f"min({uuid})"

    def first(self, value: Column, order: str) -> str:
        return f"(array_agg({value.name} ORDER BY {order}) FILTER (WHERE {value.name} IS NOT NULL))[1]"

    def hashed(self, text: str) -> str:
        return rf"regexp_replace(md5({text}), '^(.{{8}})(.{{4}})(.{{4}})(.{{4}})', '\1-\2-\3-\4-')"

    def numbered(self, table: str, columns: str, source: str) -> int:
        """Spark's own numbers have the partition in their upper bits."""
        select = f"SELECT {self.session.dialect.numbering} AS n, {columns} FROM {source}"
        self.session.create(sparse := f"{table}_sparse", select, temporary=True)
        sizes = dict(self.session.execute(f"SELECT n / {2**33}, count(*) FROM {sparse} GROUP BY 1"))
        starts = accumulate((sizes.get(part, 0) for part in range(max(sizes, default=0))), initial=1)
        dense = f"n % {2**33} + (ARRAY[{', '.join(map(str, starts))}])[n / {2**33} + 1]"
        names = [column.name for column in self.session.describe(f"SELECT * FROM {sparse}")[1:]]
        rows = self.session.create(table, f"SELECT {dense} AS n, {', '.join(names)} FROM {sparse}", temporary=True)
        self.session.drop(sparse)
        return rows

    def pairs(self, table: str, typed: list[str], numbers: list[str | None]) -> None:
        self.session.give(
            table, pa.table({"typed": pa.array(typed, pa.string()), "number": pa.array(numbers, pa.string())})
        )

    def index(self, name: str, table: str, column: str) -> None:
        pass

    def set_zone(self, zone: str) -> None:
        self.session.timezone = zone

    def tables(self, schema: str) -> list[str]:
        return [name for name, is_temporary in self.session.listed(schema) if not is_temporary]

    def replace_view(self, view: str, select: str) -> None:
        self.session.define_view(view, select)


def sql_for(session: Session) -> Sql:
    kinds: dict[str, type[Sql]] = {"postgres": Postgres, "duckdb": DuckDB, "spark": Spark}
    return kinds[session.dialect.name](session)
