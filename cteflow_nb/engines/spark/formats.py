"""What a table's format can be trusted with, from what DESCRIBE says of it."""

from collections.abc import Mapping
from typing import NamedTuple

from cteflow_nb.engines.spark.session import SparkSession

_BINARY, _TEXT = {"parquet", "orc", "avro"}, {"csv", "json", "text", "xml"}
_ATOMIC = {"delta", "iceberg", "hudi", "paimon"}


class Format(NamedTuple):
    in_files: bool
    is_text: bool
    """It may give back other values than it was given."""
    is_atomic: bool
    """A write that fails leaves it as it was. That is not known of a format that we have not heard of."""

    @classmethod
    def of(cls, facts: Mapping[str, str]) -> "Format":
        """A provider may be a class or a package, such as org.apache.spark.sql.parquet."""
        words = set(facts.get("Provider", "").lower().split("."))
        if words & _ATOMIC:
            return cls(in_files=False, is_text=False, is_atomic=True)
        is_hive = words == {"hive"}
        is_text = _BINARY.isdisjoint(facts.get("Serde Library", "").split(".")) if is_hive else bool(words & _TEXT)
        return cls(is_hive or bool(words & (_BINARY | _TEXT)), is_text, is_atomic=False)


def changed_rows(session: SparkSession, select: str, table: str, most: int) -> list[str]:
    """Some rows of a query in Spark's SQL that a table, just filled from it, does not give back."""
    with session.running():
        kept = session.spark.table(table)
        given = session.spark.sql(select).to(kept.schema)
        names = [f"c{at}" for at in range(len(kept.columns))]
        texts = [rows.toDF(*names).selectExpr(*(f"CAST({name} AS STRING)" for name in names)) for rows in (given, kept)]
        lost = texts[0].exceptAll(texts[1]).limit(most).collect()
    return [f"({', '.join('NULL' if value is None else repr(value) for value in row)})" for row in lost]
