"""A write on DuckDB, as a list of statements for one transaction."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from cteflow_nb.compiler.catalog import Catalog
from cteflow_nb.compiler.write_plan import SAMPLES, Target
from cteflow_nb.errors import FlowError, Problem
from cteflow_nb.sql.columns import MOMENTS, NUMBERS, Column, Kind
from cteflow_nb.sql.dialects import DUCKDB
from cteflow_nb.sql.names import distinct, literal, quote

STAGE = "temp.main.cteflow_rows"
START = "getvariable('cteflow_start')"
_FAMILIES = (NUMBERS, MOMENTS, {Kind.TEXT}, {Kind.ARRAY})
_HERE = "database_name = current_database() AND lower(schema_name) = lower({})"


class Statement(NamedTuple):
    sql: str
    gives: str = ""
    """The entry of the report that its one value is."""
    fault: Problem | None = None
    """If it gives rows, they are samples of this, to stand in place of the last `{}` of the message."""


@dataclass(frozen=True)
class State:
    """What the database has under a target's name."""

    columns: tuple[Column, ...] | None
    defaults: frozenset[str]
    generated: frozenset[str]
    keys: tuple[frozenset[str], ...]
    indexes: tuple[str, ...]
    is_view: bool


def inquiry(target: Target) -> str:
    """A query for one row: is it a view, is it a table, its defaulted and generated columns, keys and indexes."""
    here, table = _HERE.format(literal(target.schema)), f"lower({literal(target.table)})"
    its = f"WHERE {here} AND lower(table_name) = {table}"
    return f"""SELECT
        EXISTS (FROM duckdb_views() WHERE {here} AND lower(view_name) = {table}),
        EXISTS (FROM duckdb_tables() {its}),
        ARRAY(SELECT lower(column_name) FROM duckdb_columns() {its} AND column_default IS NOT NULL),
        ARRAY(SELECT lower(column_name) FROM duckdb_columns() {its} AND is_generated),
        ARRAY(SELECT constraint_column_names FROM duckdb_constraints() {its} AND constraint_type = 'PRIMARY KEY'),
        ARRAY(SELECT index_name FROM duckdb_indexes() WHERE {here})"""


def state(target: Target, catalog: Catalog, answer: tuple[Any, ...]) -> State:
    is_view, exists, defaults, generated, keys, indexes = answer
    columns = catalog.describe(f"SELECT * FROM {target.name}") if exists else None
    lowered = tuple(frozenset(map(str.lower, key)) for key in keys)
    return State(columns, frozenset(defaults), frozenset(generated), lowered, tuple(indexes), is_view)


def _differs(column: Column) -> str:
    """Texts are compared as bytes, since a collation may equate two of them."""
    form = "encode(CAST({} AS text))" if column.kind is Kind.TEXT else "{}"
    return " IS DISTINCT FROM ".join(form.format(f"{rows}.{quote(column.name)}") for rows in ("kept", "new_rows"))


class Writer:
    """With `careful`, the rows are staged and their keys tested even where the table would refuse bad ones."""

    def __init__(self, target: Target, found: State, *, careful: bool) -> None:
        self.target, self.found = target, found
        self.ours = {column.name.lower(): column for column in target.columns or ()}
        self.theirs = {column.name.lower(): column for column in found.columns or ()}
        self.exists = found.columns is not None
        self.added = [column for name, column in self.ours.items() if self.exists and name not in self.theirs]
        pairs = [(column, self.theirs[name]) for name, column in self.ours.items() if name in self.theirs]
        self.retyped = [(ours, theirs) for ours, theirs in pairs if ours.type != theirs.type]
        self.merges = self.exists and (target.mode == "upsert" or target.skip_existing)
        self.replaces = self.exists and target.mode in ("overwrite", "incremental")
        enforced = frozenset(map(str.lower, target.key)) in found.keys
        self.tests_keys = bool(target.key) and (careful or self.merges or not enforced)
        self.staged = self.exists and (self.tests_keys or self.replaces or bool(self.retyped))
        self.time = quote(target.time_column or "")
        recent = f"(CAST({self.time} AS timestamptz) >= {START} OR {self.time} IS NULL)"
        self.replaced = recent if target.increment and self.exists else "true" if self.replaces else "false"
        self.same_key = " AND ".join(f"kept.{quote(name)} = new_rows.{quote(name)}" for name in target.key)

    def statements(self) -> Iterator[Statement]:
        target = self.target
        self._compare()
        for gate in target.gates:
            problem = Problem(gate.node, None, "{} of the rows failed, such as:\n{}", where=gate.where)
            shown = "SELECT CAST(to_json(struct_pack(*COLUMNS(*))) AS text), count(*) OVER ()"
            yield Statement(f"{shown} FROM (\n{gate.query}\n) LIMIT {SAMPLES}", fault=problem)
        rows = f"(\n{target.query}\n) AS new_rows"
        if target.increment and self.exists:
            yield from self._start()
            rows += f" WHERE {self.replaced}"
        if self.staged:
            yield Statement(f"CREATE TEMP TABLE {STAGE} AS SELECT * FROM {rows}")
            rows = f"{STAGE} AS new_rows"
        for column in self.added:
            yield Statement(f"ALTER TABLE {target.name} ADD COLUMN {quote(column.name)} {column.type}")
        yield from self._change(rows) if self.exists else self._create(rows)
        if self.staged:
            yield Statement(f"DROP TABLE {STAGE}")

    def _problem(self, field: str, message: str) -> Problem:
        return Problem(self.target.node, field, message, where=self.target.where)

    def _compare(self) -> None:
        name = self.target.name
        if self.found.is_view:
            message = f"{name} is a view, and only a table can be written. Choose another name."
            raise FlowError(problems=[self._problem("table_name", message)])
        new = ", ".join(f"{quote(column.name)} ({column.type})" for column in self.added)
        optional = self.ours.keys() | self.found.defaults
        lacking = ", ".join(quote(column.name) for key, column in self.theirs.items() if key not in optional)
        generated = ", ".join(quote(column.name) for key, column in self.ours.items() if key in self.found.generated)
        unlike = ", ".join(
            f"{quote(ours.name)} is {ours.type} in the result and {theirs.type} in the table"
            for ours, theirs in self.retyped
            if not any({ours.kind, theirs.kind} <= family for family in _FAMILIES)
        )
        faults = [
            "" if self.target.add_columns else new and f"The table lacks {new}: leave that out, or set add_columns.",
            lacking and f"The result lacks {lacking}: add that to the flow, or give it a default in the table.",
            generated and f"The table always generates {generated}: leave that out.",
            unlike and f"{unlike}: cast it in the flow.",
        ]
        message = " ".join([f"the columns differ from those of {name}.", *filter(None, faults)]) if any(faults) else ""
        if self.target.increment and self.exists and (time := self.target.time_column or "").lower() not in self.theirs:
            message = f"{name} has no date or timestamp column {time} to go on from."
        if message:
            raise FlowError(problems=[self._problem("table_name", message)])

    def _start(self) -> Iterator[Statement]:
        name, increment, time = self.target.name, self.target.increment, self.time
        assert increment
        latest = f"coalesce(max({time}) FILTER (CAST({time} AS timestamptz) <= now()), max({time}))"
        newest = f"SELECT CAST({latest} AS timestamptz) AS latest FROM {name} WHERE isfinite({time})"
        start = f"(SELECT {increment.start(DUCKDB, 'latest')} FROM ({newest}))"
        if increment.grouped:
            instant = f"CAST({time} AS timestamptz)"
            start = f"coalesce((SELECT max({instant}) FROM {name} WHERE {instant} <= {start}), {start})"
        start = f"CAST(CAST({start} AS {self.theirs[str(self.target.time_column).lower()].type}) AS timestamptz)"
        yield Statement(f"SET VARIABLE cteflow_start = coalesce({start}, TIMESTAMPTZ '-infinity')")
        yield Statement(f"SELECT CASE WHEN isfinite({START}) THEN CAST({START} AS text) END", "start")

    def _tests(self, rows: str) -> Iterator[Statement]:
        target = self.target
        for ours, theirs in self.retyped:
            name = quote(ours.name)
            lost = f"TRY_CAST(TRY_CAST({name} AS {theirs.type}) AS {ours.type}) IS DISTINCT FROM {name}"
            message = (
                f"{name} is {theirs.type} in {target.name}, which cannot hold these values exactly: {{}}. "
                "Round or cast them in the flow, or widen the column."
            )
            sql = f"SELECT left(CAST({name} AS text), 80) FROM {rows} WHERE {lost} LIMIT {SAMPLES}"
            yield Statement(sql, fault=self._problem("table_name", message))
        if not self.tests_keys:
            return
        names = [quote(name) for name in target.key]
        key, nulls = ", ".join(names), " OR ".join(f"{name} IS NULL" for name in names)
        shown = "'(' || " + " || ', ' || ".join(f"coalesce(CAST({name} AS text), 'NULL')" for name in names) + " || ')'"
        tests = {
            f"the key ({key}) is NULL in some rows: {{}}. Filter them out, or choose another key.": (
                f"SELECT DISTINCT {shown} FROM {rows} WHERE {nulls} ORDER BY 1"
            ),
            f"the key ({key}) is repeated in the result: {{}}. De-duplicate the rows, or add a column to the key.": (
                f"SELECT {shown} || ' ' || count(*) || ' times' FROM {rows} GROUP BY {key} HAVING count(*) > 1 "
                "ORDER BY count(*) DESC, 1"
            ),
        }
        if self.exists and not self.merges and target.mode != "overwrite":
            taken = f"{target.name} already has these values of the key ({key}): {{}}."
            tests[f"{taken} Use upsert, or append with skip_existing."] = (
                f"SELECT {shown} FROM {rows} WHERE EXISTS "
                f"(FROM {target.name} AS kept WHERE {self.same_key} AND NOT {self.replaced}) ORDER BY 1"
            )
        for message, sql in tests.items():
            yield Statement(f"{sql} LIMIT {SAMPLES}", fault=self._problem("primary_key", message))

    def _create(self, rows: str) -> Iterator[Statement]:
        target = self.target
        yield Statement(f"CREATE SCHEMA IF NOT EXISTS {quote(target.schema)}")
        yield Statement(f"CREATE TABLE {target.name} AS SELECT * FROM {rows}", "inserted")
        if target.key:  # DuckDB would test the rows against it only at the commit, which a dry run never reaches
            yield from self._tests(f"{target.name} AS new_rows")
            yield Statement(f"ALTER TABLE {target.name} ADD PRIMARY KEY ({', '.join(map(quote, target.key))})")
        if target.time_column and target.key[:1] != (target.time_column,):
            index = distinct([*self.found.indexes, f"{target.table}_{target.time_column}_idx"], ignore_case=True)[-1]
            yield Statement(f"CREATE INDEX {quote(index)} ON {target.name} ({self.time})")

    def _change(self, rows: str) -> Iterator[Statement]:
        target = self.target
        yield from self._tests(rows)
        if self.retyped:
            casts = ", ".join(f"CAST({quote(a.name)} AS {b.type}) AS {quote(a.name)}" for a, b in self.retyped)
            rows = f"(SELECT * REPLACE ({casts}) FROM {STAGE}) AS new_rows"
        if self.replaces:
            yield Statement(f"DELETE FROM {target.name} WHERE {self.replaced}", "deleted")
        others = [column for column in self.ours.values() if column.name not in target.key]
        if target.mode == "upsert" and others:
            sets = ", ".join(f"{quote(column.name)} = new_rows.{quote(column.name)}" for column in others)
            differs = " OR ".join(map(_differs, others))
            where = f"{self.same_key} AND ({differs})"
            yield Statement(f"UPDATE {target.name} AS kept SET {sets} FROM {rows} WHERE {where}", "updated")
        if self.merges:
            rows += f" WHERE NOT EXISTS (FROM {target.name} AS kept WHERE {self.same_key})"
        yield Statement(f"INSERT INTO {target.name} BY NAME SELECT * FROM {rows}", "inserted")
