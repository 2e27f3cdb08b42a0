"""An Output's table on Spark: how it compares with the result, the tests of the rows, and the statements that write."""

import re
import secrets
from collections.abc import Iterator

from cteflow_nb.compiler.write_plan import Target
from cteflow_nb.engines.spark import replacing, values
from cteflow_nb.engines.spark.formats import Format
from cteflow_nb.engines.spark.session import SparkSession
from cteflow_nb.errors import FlowError, Problem
from cteflow_nb.sql.columns import MOMENTS, NUMBERS, Column, Kind
from cteflow_nb.sql.names import literal, quote
from cteflow_nb.sql.translate.spark import spelling
from cteflow_nb.sql.translate.terms import refusing

NO_MERGE = (
    "an upsert needs MERGE, which {} lacks. Use a Delta or Iceberg table, or overwrite, or append with skip_existing."
)
_FAMILIES = (NUMBERS, MOMENTS, {Kind.ARRAY})


class Table:
    def __init__(self, session: SparkSession, target: Target) -> None:
        self._session, self.target = session, target
        with refusing("Spark", "Choose another name."):
            self._name, shape = spelling.name(target.schema, target.table), session.shape(target.schema, target.table)
        self.exists = shape is not None
        self._theirs = {one.name.lower(): one for one in values.columns(shape.names, shape.types)} if shape else {}
        self._partition, self.rows = self._partitioned()
        self._ours = {column.name.lower(): column for column in session.describe(self.rows)}
        self.added = [column for name, column in self._ours.items() if self.exists and name not in self._theirs]
        pairs = [(column, self._theirs[name]) for name, column in self._ours.items() if name in self._theirs]
        self._retyped = [(ours, theirs) for ours, theirs in pairs if _stored(ours) != theirs.type]
        self._facts = self._described()
        self._in_files, self.is_text, is_atomic = Format.of(self._facts)
        self._same_key = " AND ".join(f"{self._kept(name)} = new_rows.{quote(name)}" for name in target.key)
        self._folders = [one for one in self._ours.values() if one.kind is Kind.TEXT and self._is_folder(one)]
        self._lengths = {ours: most for ours, _ in pairs if (most := self._facts.get(f"length {ours.name.lower()}"))}
        is_fragile = self.exists and not (self._in_files or is_atomic)
        tests = target.key or self._retyped or self._folders or self._lengths or self.added
        self.is_tested = bool(tests or self.is_text or is_fragile)
        """The rows are then all worked out, and kept by the executors, before the table is touched."""
        self.copy = self.beside("new") if self.exists and self._in_files and target.mode == "overwrite" else ""
        """The table that the rows go to first, as Spark would delete the old files before it has worked them out."""
        self._spare = self.copy
        self._additions: list[str] = []
        self._compare()

    def refusal(self, field: str, message: str) -> FlowError:
        return FlowError(problems=[Problem(self.target.node, field, message, where=self.target.where)])

    def count(self) -> int:
        with self._session.running():
            return int(self._session.spark.table(self._name).count())

    def count_before(self) -> int:
        """Where the report needs it. Rows that were tested have been counted already."""
        return self.count() if self.exists and (self.target.mode == "overwrite" or not self.is_tested) else 0

    def _kept(self, name: str) -> str:
        """The table may spell a column in another case than the result does."""
        return f"kept.{quote(theirs.name if (theirs := self._theirs.get(name.lower())) else name)}"

    def beside(self, word: str) -> str:
        return spelling.name(self.target.schema, f"{self.target.table}_cteflow_{word}_{secrets.token_hex(3)}")

    def _described(self) -> dict[str, str]:
        """The table's properties, `by <name>` for a column that partitions it, and `length <name>` for a varchar."""
        spark = self._session.spark
        with self._session.asking():
            if not self.exists:
                is_builtin = spark.catalog.currentCatalog() == "spark_catalog"
                return {"Provider": spark.conf.get("spark.sql.sources.default") if is_builtin else ""}
            rows = spark.sql(f"DESCRIBE TABLE EXTENDED {self._name}").collect()
        columns, rows = rows[: len(self._theirs)], rows[len(self._theirs) :]
        sized = {row[0].lower(): re.fullmatch(r"(?:var)?char\((\d+)\)", row[1]) for row in columns}
        facts = {f"length {name}": found[1] for name, found in sized.items() if found}
        end = next((at for at, row in enumerate(rows) if row[0].startswith("# Detailed")), len(rows))
        return (
            facts
            | {f"by {row[0].lower()}": "" for row in rows[:end] if row[0]}
            | {row[0]: row[1] for row in rows[end:]}
        )

    def _is_folder(self, column: Column) -> bool:
        by = f"by {column.name.lower()}" in self._facts if self.exists else column.name == self._partition
        return by and self._in_files and column.name in {one.name for one in self.target.columns or ()}

    def _partitioned(self) -> tuple[str, str]:
        """The column to partition by, and the rows' query. Spark partitions by values, so a range gets a column."""
        target = self.target
        if not target.partitioning:
            return "", target.query
        (column, unit), given = target.partitioning, {one.name.lower(): one.kind for one in target.columns or ()}
        if not unit:
            if given[column.lower()] not in (Kind.INTEGER, Kind.TEXT, Kind.DATE, Kind.BOOLEAN):
                message = f"Spark names a folder for each value of {column}, which fits only integers, text and dates."
                raise self.refusal("partition_by", f"{message} For a time, write DATE({quote(column)}).")
            return column, target.query
        if (name := f"{column}_{unit}").lower() in given:
            message = f"the partitions add a column {name}, and the result has one. Leave it out, or rename it."
            raise self.refusal("partition_by", message)
        if self.exists and name.lower() not in self._theirs:
            return "", target.query
        start = f"date_trunc({literal(unit)}, {quote(column)})"
        value = f"to_char({start}, 'YYYY-MM-DD\"T\"HH24')" if unit == "hour" else f"CAST({start} AS date)"
        return name, f"SELECT *, {value} AS {quote(name)} FROM (\n{target.query}\n) AS new_rows"

    def _compare(self) -> None:
        target = self.target
        if target.mode == "incremental":
            message = "Spark cannot replace part of a table in one step. Use overwrite, or append with skip_existing."
            raise self.refusal("write_mode", message)
        if target.mode == "upsert" and self._in_files:
            raise self.refusal("write_mode", NO_MERGE.format(f"a table of {self._facts['Provider']} files"))
        if self._in_files and not re.fullmatch(r"\w+", target.schema + target.table, re.ASCII):
            message = f"Spark's catalog has no place for {target.name}. Use the letters a to z, digits and _."
            raise self.refusal("table_name", message)
        if "VIEW" in self._facts.get("Type", ""):
            raise self.refusal("table_name", f"{target.name} is a view, and only a table can be written.")
        if (
            self.exists
            and self._in_files
            and target.partitioning
            and f"by {self._partition.lower()}" not in self._facts
        ):
            message = f"{target.name} is not partitioned in this way. Leave partition_by out, or drop the table."
            raise self.refusal("partition_by", message)
        new = ", ".join(f"{quote(column.name)} ({column.type})" for column in self.added)
        lacking = ", ".join(quote(column.name) for name, column in self._theirs.items() if name not in self._ours)
        unlike = ", ".join(
            f"{quote(ours.name)} is {ours.type} in the result and {theirs.type} in the table"
            for ours, theirs in self._retyped
            if not any({ours.kind, theirs.kind} <= family for family in _FAMILIES)
        )
        faults = [
            "" if target.add_columns else new and f"The table lacks {new}: leave that out, or set add_columns.",
            lacking and f"The result lacks {lacking}: add that to the flow.",
            unlike and f"{unlike}: cast it in the flow.",
        ]
        if any(faults):
            raise self.refusal(
                "table_name", " ".join([f"the columns differ from those of {target.name}.", *filter(None, faults)])
            )

    def tests(self, stage: str) -> Iterator[tuple[str, str, str]]:
        """A field, a message and a query. If that gives rows, they are samples for the last `{}` of the message."""
        target, rows = self.target, f"{stage} AS new_rows"
        for ours, theirs in self._retyped:
            name = quote(ours.name)
            message = f"{name} is {theirs.type} in {target.name}, which cannot hold these values exactly: {{}}. "
            lost = f"CAST(CAST({name} AS {theirs.type}) AS {ours.type}) IS DISTINCT FROM {name}"
            advice = "Round or cast them in the flow, or widen the column."
            yield "table_name", message + advice, f"SELECT CAST({name} AS text) FROM {rows} WHERE {lost}"
        for column in self._folders:
            name, message = quote(column.name), "Spark would read the partition {} back as NULL. Replace that value."
            found = f"{name} IN ('', '__HIVE_DEFAULT_PARTITION__')"
            yield "partition_by", message, f"""SELECT DISTINCT '"' || {name} || '"' FROM {rows} WHERE {found}"""
        for column, most in self._lengths.items():
            name = quote(column.name)
            message = f"{name} holds {most} characters in {target.name}, and these have more: {{}}. Cut them."
            yield "table_name", message, f"SELECT {name} FROM {rows} WHERE length(rtrim({name})) > {most}"
        if not target.key:
            return
        names = [quote(name) for name in target.key]
        key, nulls = ", ".join(names), " OR ".join(f"{name} IS NULL" for name in names)
        shown = "'(' || " + " || ', ' || ".join(f"coalesce(CAST({name} AS text), 'NULL')" for name in names) + " || ')'"
        message = f"the key ({key}) is NULL in some rows: {{}}. Filter them out, or choose another key."
        yield "primary_key", message, f"SELECT DISTINCT {shown} FROM {rows} WHERE {nulls} ORDER BY 1"
        message = f"the key ({key}) is repeated in the result: {{}}. De-duplicate the rows, or add a column to the key."
        repeats = f"SELECT {shown} || ' ' || count(*) || ' times' FROM {rows} GROUP BY {key} HAVING count(*) > 1"
        yield "primary_key", message, f"{repeats} ORDER BY 1"
        if self.exists and target.mode == "append" and not target.skip_existing:
            message = f"{target.name} already has these values of the key ({key}): {{}}. Append with skip_existing."
            yield "primary_key", message, f"SELECT {shown} FROM {rows} WHERE {self._is_there()} ORDER BY 1"

    def _is_there(self, also: str = "true") -> str:
        return f"EXISTS (SELECT 1 FROM {self.target.name} AS kept WHERE {self._same_key} AND ({also}))"

    def _differs(self, *, before_adding: bool) -> str:
        others = [column for column in self._ours.values() if column.name not in self.target.key]
        tests = (
            f"{'NULL' if before_adding and column in self.added else self._kept(column.name)} "
            f"IS DISTINCT FROM new_rows.{quote(column.name)}"
            for column in others
        )
        return " OR ".join(tests) or "false"

    def merged(self, stage: str) -> dict[str, str]:
        """What to count for the report, where not every row is inserted."""
        if not self.exists or not (self.target.mode == "upsert" or self.target.skip_existing):
            return {}
        counted = {"inserted": f"{stage} AS new_rows WHERE NOT {self._is_there()}"}
        if self.target.mode == "upsert":
            counted["updated"] = f"{stage} AS new_rows WHERE {self._is_there(self._differs(before_adding=True))}"
        return counted

    def selected(self, rows: str) -> str:
        """In Spark's SQL, the rows that go to the table, in its types. `rows` is a query in PostgreSQL's."""
        if not self.exists:
            return self._session.translated(rows).sql
        retyped = {ours.name: theirs.type for ours, theirs in self._retyped}
        items = ", ".join(
            f"CAST({name} AS {retyped[one.name]}) AS {name}" if one.name in retyped else name
            for one in self._ours.values()
            for name in [quote(one.name)]
        )
        select = f"SELECT {items} FROM (\n{rows}\n) AS new_rows"
        skips = self.target.skip_existing and self.target.mode == "append"
        found = self._session.translated(select + f" WHERE NOT {self._is_there()}" * skips)
        kinds = dict(zip(self._ours.values(), found.types, strict=True))
        self._additions = [f"{spelling.name(one.name)} {spelling.spelled(kinds[one].carrier)}" for one in self.added]
        return found.sql

    def statements(self, rows: str, trial: str = "") -> Iterator[str]:
        """Up to the filling of the `copy`, if there is one. With `trial`, they make and fill only that table."""
        target, select, copy = self.target, self.selected(rows), trial or self.copy
        filled = copy or self._name
        if not self.exists:
            yield f"CREATE SCHEMA IF NOT EXISTS {spelling.name(target.schema)}"
            by = f" PARTITIONED BY ({spelling.name(self._partition)})" if self._partition else ""
            yield f"CREATE TABLE {filled}{by} AS\n{select}"
            return
        if copy:
            yield f"CREATE TABLE {copy} LIKE {self._name}"
        yield from (f"ALTER TABLE {filled} ADD COLUMN {column}" for column in self._additions)
        if target.mode == "upsert":
            yield self._merge(select)
        else:
            yield f"INSERT {'OVERWRITE' if target.mode == 'overwrite' else 'INTO'} {filled} BY NAME\n{select}"

    def replacing(self, *, is_filled: bool) -> Iterator[str]:
        """What puts the copy in the table's place."""
        if not self.copy:
            return
        table = replacing.Old(self._session, self._name, self._facts, list(self._theirs))
        if renames := table.renames(self.copy, aside := self.beside("old")):
            self._spare = aside
            yield from renames
            return
        yield from (f"ALTER TABLE {self._name} ADD COLUMN {column}" for column in self._additions)
        yield f"INSERT OVERWRITE {self._name} BY NAME SELECT * FROM {self.copy}"
        if is_filled:
            yield from table.clearing(self.copy)

    def dropping(self) -> list[str]:
        """What `replacing` has left over."""
        return [f"DROP TABLE {self._spare}"] if self._spare else []

    def _merge(self, rows: str) -> str:
        names = [spelling.name(column.name) for column in self._ours.values()]
        given = [f"new_rows.{name}" for name in names]
        return (
            f"MERGE INTO {self._name} AS kept USING (\n{rows}\n) AS new_rows ON {spelling.spelled(self._same_key)}\n"
            f"WHEN MATCHED AND ({spelling.spelled(self._differs(before_adding=False))}) "
            f"THEN UPDATE SET {', '.join(map('{} = {}'.format, names, given))}\n"
            f"WHEN NOT MATCHED THEN INSERT ({', '.join(names)}) VALUES ({', '.join(given)})"
        )


def _stored(column: Column) -> str | None:
    return "double precision" if column.type == "numeric" else column.type
