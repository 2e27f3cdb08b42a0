"""Connections: catalog, describe, fetch and cancel, in one module an engine."""

import importlib.util
import os
import re
import sys

from cteflow_nb.compiler.catalog import Schemas
from cteflow_nb.engines.base import Database
from cteflow_nb.errors import FlowError, check_characters

__all__ = ["Database", "connect", "demo"]

_DEFAULTS = Schemas()


def connect(
    target: object = None,
    *,
    timeout: float | None = 300,
    telematics_schema: str = _DEFAULTS.telematics,
    business_schema: str = _DEFAULTS.business,
    output_schema: str = _DEFAULTS.output,
    scratch_schema: str = _DEFAULTS.scratch,
) -> Database:
    """Connect to PostgreSQL, DuckDB or Spark; with no target, to DuckDB in memory.

    The target is a PostgreSQL URL or SQLAlchemy Engine, a DuckDB file or connection, or a SparkSession or sc:// URL.
    `timeout` is the seconds that one query may take, or None for no limit. A run keeps its steps' rows in
    `scratch_schema`.
    """
    schemas = Schemas(*map(check_characters, (telematics_schema, business_schema, output_schema, scratch_schema)))
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < 2_000_000):
        raise FlowError(f"timeout must be a number of seconds above 0, or None, not {timeout!r}.")
    if isinstance(target, str | os.PathLike):
        target = os.fspath(target).strip()
    if _is_spark(target):
        from cteflow_nb.engines.spark import Spark

        return Spark(target, schemas, timeout)
    if _is(target, "sqlalchemy", "Engine", "URL") or (isinstance(target, str) and "://" in target):
        from cteflow_nb.engines.postgres import Postgres

        return Postgres(target, schemas, timeout)
    is_file = isinstance(target, str) and re.search(r"\.(duckdb|ddb|db)$|^:memory:$", target, re.IGNORECASE)
    if target is None or is_file or _is(target, "duckdb", "DuckDBPyConnection"):
        from cteflow_nb.engines.duckdb import DuckDB

        return DuckDB(target, schemas, timeout)
    # The text is not repeated: it may hold a password.
    raise FlowError(
        "connect to a URL such as postgresql://user:password@host:5432/database, a SQLAlchemy Engine, "
        "a SparkSession, or a file that ends in .duckdb."
    )


def _is_spark(target: object) -> bool:
    if not isinstance(target, str):
        return any(_is(target, f"pyspark.sql.{module}", "SparkSession") for module in ("session", "connect.session"))
    if not re.match(r"(?i)(sc|spark)://|spark$|local(\[.*\])?$", target):
        return False
    if importlib.util.find_spec("pyspark") is None:
        raise FlowError("Spark needs PySpark 4 and Java 17. Install the first with: pip install 'cteflow-nb[spark]'.")
    if not target.startswith("sc://"):
        raise FlowError("for Spark, give a session, cf.connect(SparkSession.builder.getOrCreate()), or an sc:// URL.")
    return True


def _is(target: object, module: str, *classes: str) -> bool:
    """A test of type that does not import the driver of an engine that is not in use."""
    return module in sys.modules and isinstance(target, tuple(getattr(sys.modules[module], name) for name in classes))


def demo(*, devices: int = 8, hours: int = 24) -> Database:
    """DuckDB in memory, with a generated fleet that reports once a minute up to the current hour."""
    from cteflow_nb.engines.fleet import fleet

    return fleet(devices, hours)
