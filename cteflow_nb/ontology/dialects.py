"""The SQL of a resolution that differs between engines."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from cteflow_nb.engines.base import Session
from cteflow_nb.sql.columns import Column
from cteflow_nb.sql.names import literal, quote


class Sql(ABC):
    not_alnum: str
    """A pattern for a character that is no letter or digit, in any script."""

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


def sql_for(session: Session) -> Sql:
    return {"postgres": Postgres, "duckdb": DuckDB}[session.dialect.name](session)
