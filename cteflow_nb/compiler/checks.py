"""Try one node's SQL on the database, learn its columns, and lay any refusal at the right parameter."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from cteflow_nb.compiler import naming
from cteflow_nb.compiler.catalog import Catalog, Rejected, Tables, no_column
from cteflow_nb.compiler.query import Compiled, ctes
from cteflow_nb.errors import FlowError, listing, nearest
from cteflow_nb.graph.document import Document
from cteflow_nb.sql.columns import Columns, Kind
from cteflow_nb.sql.dialects import Dialect
from cteflow_nb.sql.inspection import unknown_columns
from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import distinct, literal, matches, quote
from cteflow_nb.steps.base import Build, Input, Place

_MISSING = re.compile(r'there is no (column|table) "(.*?)"\.(?= |$)', re.DOTALL)


@dataclass
class Checker:
    catalog: Catalog | None
    tables: Tables
    document: Document
    build: Build
    reads: Sequence[Compiled]
    chain: Callable[[str], list[Compiled]]

    def check(self, node: Compiled) -> Compiled:
        """The node with what the database says of it. Faults go to the build."""
        sources: list[Input | Compiled] = [*self.build.inputs, *self.build.tables, *self.reads]
        typed = all(source.columns is not None and all(column.type for column in source.columns) for source in sources)
        if self.catalog is None or not typed or (not self.reads and not self.build.tables and not node.sql):
            self._check_names(node)
            return self._named_apart(node, self.build.dialect) if node.columns is not None else node
        refusal = None
        if node.sql:
            try:
                node = self._described(node)
            except Rejected as error:
                refusal, node = error, replace(node, details=error.details or "")
        located = self._try_probes(node, every=refusal is not None or not node.sql)
        if refusal and not located:
            self.build.fault(Place(), self._explained(str(refusal), node))
        return node

    def _try_probes(self, node: Compiled, *, every: bool) -> bool:
        located = False
        for probe in self.build.probes:
            if probe.advisory or (every and probe.place not in {fault.place for fault in self.build.faults}):
                try:
                    self._describe(self._native(probe.sql)[0])
                except Rejected as error:
                    message = self._explained(str(error), node)
                    self.build.fault(probe.place, message, "warning" if probe.advisory else "error")
                    located = located or not probe.advisory
        return located

    def _check_names(self, node: Compiled) -> None:
        known = self.build.column_names()
        if any(columns is not None for columns in known.values()):
            for probe in self.build.probes:
                if probe.place not in {fault.place for fault in self.build.faults}:
                    for name in unknown_columns(probe.sql, known, self.build.dialect):
                        message = self._explained(no_column(name), node)
                        self.build.fault(probe.place, message, "warning" if probe.advisory else "error")

    def _described(self, node: Compiled) -> Compiled:
        assert self.catalog
        native, names, kinds = self._native(node.sql)
        described = self._describe(native)
        columns = described
        if len(names) == len(kinds) == len(described):
            columns = tuple(
                replace(column, name=name, kind=Kind.NUMERIC if (kind, column.kind) == _AS_DOUBLE else column.kind)
                for column, name, kind in zip(described, names, kinds, strict=True)
            )
        renamed = [column.name for column in columns] != [column.name for column in described]
        node = replace(node, translated=native, columns=columns, lists_columns=renamed)
        return self._named_apart(node, self.catalog.dialect)

    def _named_apart(self, node: Compiled, dialect: Dialect) -> Compiled:
        """Number any repeated column name, so that the nodes downstream can tell the two apart."""
        columns = node.columns or ()
        given = [column.name for column in columns]
        names = distinct(given, ignore_case=dialect.ignores_case)
        if names == given:
            return node
        for at, (old, new) in enumerate(zip(given, names, strict=True)):
            if old != new and old not in given[:at]:
                other = matches(old, given[:at])[0]
                message = f'"{old}" and "{other}" are one name on {dialect.title}, so "{old}" becomes "{new}".'
                self.build.fault(Place(), f"{message} Use that name downstream, or give it an alias.", "warning")
        apart = tuple(replace(column, name=name) for column, name in zip(columns, names, strict=True))
        return replace(node, columns=apart, lists_columns=True)

    def _native(self, select: str) -> tuple[str, Sequence[str], Sequence[Kind | None]]:
        """The SQL for the engine; if that is a translation, also the names and kinds that the original would give."""
        assert self.catalog
        if self.catalog.dialect is self.build.dialect:
            return select, (), ()
        inputs = {source.cte: source.columns for source in self.reads}

        def lookup(schema: str | None, name: str) -> Columns | None:
            return inputs[name] if schema is None and name in inputs else self.tables.columns(schema, name)

        try:
            translation = self.catalog.dialect.translate(select, self.build.dialect, lookup)
        except FlowError as error:
            if type(error) is not FlowError:  # cancelled, or the connection is gone
                raise
            raise Rejected(str(error)) from None
        return translation.sql, translation.names, translation.kinds

    def _describe(self, select: str) -> Columns:
        """Each input stands in as a row of typed NULLs, so that the cost does not grow with the length of the flow."""
        assert self.catalog
        stand_ins = [
            f"{quote(source.cte)} AS (SELECT "
            + ", ".join(f"CAST(NULL AS {column.type}) AS {quote(column.name)}" for column in source.columns or ())
            + ")"
            for source in self.reads
        ]
        try:
            return self.catalog.describe(_over(stand_ins, select))
        except Rejected:
            # No cast makes an anonymous record's fields, or a type of a schema that the role may not use.
            kinds = {column.kind for source in self.reads for column in source.columns or ()}
            if kinds.isdisjoint({Kind.OTHER, Kind.ARRAY}) or not all(source.sound for source in self.reads):
                raise
            real = {node.cte: node for source in self.reads for node in self.chain(source.node.id)}
            return self.catalog.describe(_over(ctes(list(real.values()), self.document, self.catalog.dialect), select))

    def _explained(self, message: str, node: Compiled) -> str:
        """A missing column or table, with what could be meant."""
        missing = _MISSING.match(message)
        if not missing:
            return message
        name = missing[2]
        sources: list[Input | Compiled] = [*self.build.tables, *self.reads]
        if missing[1] == "table":
            inputs = [source.node.id for source in self.reads]
            if any(naming.named(name, [other]) for other in self.document.nodes if other not in inputs):
                return f"{missing[0]} A node has that name: connect it to this one."
            tables = [
                ".".join(filter(None, (s, table))) for s, listed in self.tables.listed().items() for table in listed
            ]
            homes = [table for table in tables if table.lower().endswith(f".{name.lower()}")]
            known = f"\nThe inputs are: {listing(inputs)}." if inputs else ""
            return missing[0] + (nearest(name, inputs) or nearest(homes[0] if homes else name, tables)) + known
        columns = list(dict.fromkeys(column.name for source in sources for column in source.columns or ()))
        if not columns or name in columns:
            return message
        if same := matches(name, columns):
            return f"{missing[0]} In SQL, write it as {quote(same[0])}."
        has = "table has" if self.build.tables else "input has" if len(sources) == 1 else "inputs have"
        hint = nearest(name.rpartition(".")[2], columns) or message[missing.end() :]
        hint += _mistaken(name, node.sql)
        return f"{missing[0]}{hint}\nThe {has}: {listing(columns)}."


_BEFORE_A_VALUE = ("= ", "> ", "< ", "| ", " like ", " ilike ", "in ( ", " then ", " else ")
_AS_DOUBLE = (Kind.NUMERIC, Kind.FLOAT)  # DuckDB carries some of PostgreSQL's numerics as doubles


def _mistaken(name: str, sql: str) -> str:
    """Two habits from Python and other databases: text in double quotes, and an alias read beside its making."""
    tokens = code(sql)
    for at, token in enumerate(tokens):
        if token.name != name:
            continue
        before = "".join(one.text.lower() + " " for one in tokens[max(at - 2, 0) : at])
        if before.endswith(" as ") and [one.text for one in tokens[at + 1 : at + 2]] != [")"]:  # else it is a type
            return " It is made in this same step, so read it in a later one."
        if token.kind == "quoted" and before.endswith(_BEFORE_A_VALUE):
            return f" If it is text, write it in single quotes: {literal(name)}."
    return ""


def _over(definitions: Sequence[str], select: str) -> str:
    """The query as a CTE, which is where it will stand."""
    return "WITH " + ",\n".join([*definitions, f'"the node" AS (\n{select}\n)']) + '\nSELECT * FROM "the node"'
