"""A small Spark on loopback."""

import os
import subprocess
import sys
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

from tests.support.postgres import execute

SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.session.timeZone": "America/Havana",  # its clocks change at midnight; no result may depend on it
}
# Tiny queries, each run once, are quicker with no compiling.
QUICK = {
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dderby.stream.error.file=/dev/null",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.adaptive.enabled": "false",
}


def with_memory_catalog(folder):
    """The settings that add the catalog `memory`. Spark itself has no table that takes MERGE."""
    jars, source = Path(pyspark.__file__).with_name("jars") / "*", Path(__file__).with_name("MemoryCatalog.java")
    subprocess.run(
        ["javac", "-proc:none", "-nowarn", "-cp", jars, "-d", folder / "classes", source],
        check=True,
        capture_output=True,
    )
    return QUICK | {"spark.driver.extraClassPath": str(folder / "classes"), "spark.sql.catalog.memory": source.stem}


def session(folder, master="local[2]", settings=QUICK):
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    os.environ |= {"SPARK_HOME": str(Path(pyspark.__file__).parent), "SPARK_SCALA_VERSION": "2.13"}  # for executors
    places = {"spark.sql.warehouse.dir": str(folder / "warehouse"), "spark.local.dir": str(folder / "local")}
    return SparkSession.builder.master(master).config(map=SETTINGS | places | settings).getOrCreate()


_TYPES = {"text": "string", "timestamp with time zone": "timestamp_ltz", "timestamp without time zone": "timestamp_ntz"}
_TYPES |= {"double precision": "double", "integer[]": "array<int>", "interval": "interval day to second"}
_COLUMNS = """
SELECT nspname, relname, array_agg(attname ORDER BY attnum)::text[], array_agg(format_type(atttypid, atttypmod) ORDER BY attnum)
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
WHERE relkind = 'r' AND nspname !~ '^pg_|^information_schema' GROUP BY 1, 2
"""


def _value(text, kind):
    quoted = "NULL" if text is None else "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
    if kind == "interval":
        return f"make_dt_interval(0, 0, 0, {quoted})"
    return (
        f"from_json({quoted}, 'array<int>')" if kind == "integer[]" else f"CAST({quoted} AS {_TYPES.get(kind, kind)})"
    )


def mirror(spark, url):
    """Make each table of a PostgreSQL database a view of the same values on Spark, which reads those with no job."""
    for schema, table, names, kinds in execute(url, _COLUMNS):
        forms = {"interval": 'extract(epoch FROM "{}")::text', "integer[]": 'to_json("{}")::text'}
        texts = ", ".join(forms.get(kind, '"{}"::text').format(name) for name, kind in zip(names, kinds, strict=True))
        rows = ", ".join(f"({', '.join(map(_value, row, kinds))})" for row in execute(url, f'SELECT {texts} FROM {schema}."{table}"'))  # fmt: skip
        if schema != "public":
            spark.sql(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        view = f"TEMPORARY VIEW {table}" if schema == "public" else f"VIEW {schema}.`{table}`"
        spark.sql(f"CREATE OR REPLACE {view} AS SELECT * FROM VALUES {rows} AS given({', '.join(f'`{name}`' for name in names)})")  # fmt: skip
