"""How a table of plain files gives way to the copy that has its new rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cteflow_nb.engines.spark.session import SparkSession
from cteflow_nb.sql.translate.spark import spelling


class Old(NamedTuple):
    session: SparkSession
    name: str
    facts: Mapping[str, str]
    columns: Sequence[str]

    @property
    def _partitions(self) -> list[str]:
        return [spelling.name(column) for column in self.columns if f"by {column}" in self.facts]

    def renames(self, copy: str, aside: str) -> list[str]:
        """Two renames, or no statement where they would lose something.

        The built-in catalog leaves a renamed table's partitions pointing to their old folders. A cache goes with the
        old table. And Spark hides the value of a property that looks like a secret, so that cannot be copied.
        """
        spark, facts = self.session.spark, self.facts
        if facts.get("Type") != "MANAGED" or facts["Provider"].lower() == "hive" or self._partitions:
            return []
        with self.session.asking():
            properties = spark.sql(f"SHOW TBLPROPERTIES {self.name}").collect() if "Table Properties" in facts else []
            if spark.catalog.isCached(self.name) or any("(redacted)" in value for _, value in properties):
                return []
        properties += [("comment", facts["Comment"])] if "Comment" in facts else []
        listed = ", ".join(" = ".join(map(spelling.text, pair)) for pair in properties)
        return [
            *([f"ALTER TABLE {copy} SET TBLPROPERTIES ({listed})"] if listed else []),
            f"ALTER TABLE {self.name} RENAME TO {aside}",
            f"ALTER TABLE {copy} RENAME TO {self.name}",
            f"REFRESH {spelling.text(facts['Location'])}",  # or a cached query of the table would keep its old rows
        ]

    def clearing(self, copy: str) -> Iterator[str]:
        """INSERT OVERWRITE leaves a Hive table, or any in dynamic mode, the partitions that got no rows."""
        if not (partitions := self._partitions):
            return
        keys = ", ".join(f"CAST({name} AS STRING)" for name in partitions)
        with self.session.running():
            left = self.session.spark.sql(f"SELECT {keys} FROM {self.name} EXCEPT SELECT {keys} FROM {copy}").collect()
        for row in left:
            values = ("NULL" if value is None else spelling.text(value) for value in row)
            partition = f"PARTITION ({', '.join(map('{} = {}'.format, partitions, values))})"
            if self.facts["Type"] != "MANAGED":  # its files would stay, and come back with the next append
                nothing = f"SELECT * EXCEPT ({', '.join(partitions)}) FROM {copy} WHERE false"
                yield f"INSERT OVERWRITE {self.name} {partition} BY NAME {nothing}"
            yield f"ALTER TABLE {self.name} DROP IF EXISTS {partition}"
