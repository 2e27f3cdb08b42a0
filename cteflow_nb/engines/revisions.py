"""The revision of a database's definitions: one query that tells whether the columns of any other may have changed."""

import json
from collections.abc import Mapping
from typing import Any

from cteflow_nb.compiler.catalog import Rejected, Revision
from cteflow_nb.engines.base import Session
from cteflow_nb.engines.postgres_frames import Frame
from cteflow_nb.sql.lexer import code

# Reading a revision must not cost much more than to describe every node again.
COLUMNS_FOR_FREE, COLUMNS_A_NODE = 20_000, 1_000
LEAST_DUCKDB_NODES = 30

# A row of a catalog has a new xmin after any change. What PostgreSQL itself defines has an oid under 16384.
_PLAIN = ("pg_proc", "pg_operator", "pg_cast", "pg_enum", "pg_collation", "pg_opclass", "pg_ts_config")
_POSTGRES = f"""
WITH spaces AS (
    SELECT oid, xmin FROM pg_catalog.pg_namespace WHERE nspname !~ '^pg_(toast|temp)' OR oid = pg_my_temp_schema()
), relations AS (
    SELECT oid, xmin FROM pg_catalog.pg_class WHERE oid >= 16384 AND relnamespace IN (SELECT oid FROM spaces)
), definitions (id, version) AS (
    SELECT oid, xmin FROM relations
    UNION ALL SELECT oid, xmin FROM spaces WHERE oid <> pg_my_temp_schema() AND has_schema_privilege(oid, 'USAGE')
    UNION ALL SELECT attrelid, xmin FROM pg_catalog.pg_attribute
        WHERE attrelid >= 16384 AND attnum > 0 AND attrelid IN (SELECT oid FROM relations)
    UNION ALL SELECT oid, xmin FROM pg_catalog.pg_type WHERE oid >= 16384 AND typnamespace IN (SELECT oid FROM spaces)
    UNION ALL SELECT oid, xmin FROM pg_catalog.pg_constraint
        WHERE contype = 'p' AND conrelid IN (SELECT oid FROM relations)
    {" ".join(f"UNION ALL SELECT oid, xmin FROM pg_catalog.{name} WHERE oid >= 16384" for name in _PLAIN)}
)
SELECT concat_ws(' ', pg_postmaster_start_time(), current_database(), current_user, current_schemas(false), (
    SELECT sum(hashint8extended(version::text::int8, id::int8)) FROM definitions
))
FROM pg_catalog.pg_class WHERE oid = 'pg_catalog.pg_attribute'::regclass AND reltuples < $1
"""
_DUCKDB = """
SELECT
    concat_ws(' ', sum(hash(schema_name, function_name, parameter_types, return_type, macro_definition)), (
        SELECT sum(hash(name, value)) FROM duckdb_settings()
    )),
    list(DISTINCT function_name) FILTER (NOT internal OR function_type LIKE 'table%') || (
        SELECT coalesce(list(name), []) FROM (
            SELECT table_name AS name FROM duckdb_tables()
            UNION SELECT view_name FROM duckdb_views()
            UNION SELECT type_name FROM duckdb_types() WHERE NOT internal
        )
    )
FROM duckdb_functions()
"""
_READ_NOTHING = {"generate_series", "range", "unnest"}


def of_postgres(session: Session, frames: Mapping[str, Frame], nodes: int) -> Revision | None:
    """Every column's type follows from the catalog, so this covers every query."""
    try:
        found = session.execute(_POSTGRES, COLUMNS_FOR_FREE + COLUMNS_A_NODE * nodes)
    except Rejected:  # the role may not read the catalog
        return None
    registered = hash(tuple((name, *frame.names, *frame.types) for name, frame in frames.items()))
    return Revision((session.database, found[0][0], registered), lambda _: True) if found else None


def of_duckdb(session: Session, nodes: int) -> Revision | None:
    """A view, a macro or a query may read a file, of which the catalog knows nothing.

    So this covers only the queries that read no file, and name nothing that a user has defined.
    """
    if nodes < LEAST_DUCKDB_NODES:
        return None
    try:
        ((functions, listed),) = session.execute(_DUCKDB)
    except Rejected:  # an attached database is out of reach
        return None
    names = frozenset(map(str.lower, listed)) - _READ_NOTHING

    def covers(select: str) -> bool:
        if any(token.name.lower() in names for token in code(select)):
            return False
        return "." not in select or not _may_name_a_file(session, select)

    return Revision((session.database, functions, hash(names)), covers)


def _may_name_a_file(session: Session, select: str) -> bool:
    """As in `FROM 'trips.csv'`, and in `FROM trips.csv`."""
    found = []

    def look(part: dict[str, Any]) -> None:
        if part.get("error") or ("table_name" in part and (part.get("schema_name") or "." in part["table_name"])):
            found.append(part)

    try:
        json.loads(session.execute("SELECT json_serialize_sql($1::VARCHAR)", select)[0][0], object_hook=look)
    except (Rejected, RecursionError):
        return True
    return bool(found)
