"""What a run asks of the database: one step, one write, one condition at a time."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from cteflow_nb.compiler import write_drift, write_increments
from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.catalog import Rejected, Tables
from cteflow_nb.compiler.query import Compiled
from cteflow_nb.compiler.reading import column_of
from cteflow_nb.compiler.stepwise import ROW, Stepwise, Stored
from cteflow_nb.compiler.write_plan import SAMPLES, Planner, Target
from cteflow_nb.engines.base import CommitUnknown, Session, Unavailable
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.rows import Rows
from cteflow_nb.engines.scratch import Scratch
from cteflow_nb.errors import FlowError, Problem, listing
from cteflow_nb.graph import order
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.graph.handling import MOST_PASSES, Condition, Loop
from cteflow_nb.runs.products import Effect, Gate, Lost, Product, Write
from cteflow_nb.runs.simulation import Simulation
from cteflow_nb.sql import clock
from cteflow_nb.sql.dialects import DUCKDB
from cteflow_nb.sql.names import literal, matches, quote
from cteflow_nb.steps.subflow import COLUMNS

_UNITED_AT_ONCE = 100


class Work(Simulation):
    def __init__(self, scratch: Scratch, instant: str, write: Write) -> None:
        self._scratch, self._db, self._instant, self._write = scratch, scratch.db, instant, write
        self.schemas = scratch.db._schemas

    def frames(self) -> Mapping[str, int]:
        return {name.lower(): id(frame) for name, frame in self._db._registered.items()}

    def step(self, stepwise: Stepwise, node_id: str, done: Mapping[str, Product], job: Job, write: bool) -> Product:
        def stored(other: str) -> Stored:
            if (product := done.get(other)) is None or product.stored is None:
                raise FlowError(f"the SQL reads {other}, which has no rows in this run.")
            return product.stored

        node = stepwise.document.nodes[node_id]
        with self._scratch.session(stepwise.document.timezone, job) as session:
            one = stepwise.step(node_id, session, stored, self._instant)
            compiled, definitions = one.nodes[node_id], one.definitions(node_id)
            for other, rows in one.read.items():
                self.check(session, other, rows)
            gates = [gate for other in one.read for gate in done[other].gates]
            warnings = [problem for problem in compiled.problems if not _is_of_drift(problem, compiled)]
            if node.is_output:
                kept, target = stored(node.sources[0]), self._target(one, node_id, session, done) if write else None
            else:
                kept, target = (
                    Stored(self._scratch.name(compiled.cte), compiled.columns or (), one.keeps_order(node_id)),
                    None,
                )
                gates += self._gate(stepwise, compiled, session, stored)
                sql = f"{definitions}\n\n{kept.filling(quote(compiled.cte), session.dialect.numbering)}"
                with_own_sql = bool(compiled.sql_places or compiled.tables)
                try:
                    kept = replace(kept, rows=session.store(kept.table, sql, trusted=not with_own_sql))
                except (Rejected, Unavailable) as error:
                    raise _at(compiled, error, sql) from None
        product = Product(kept, compiled, tuple(dict.fromkeys(gates)), (), tuple(warnings), not node.is_output)
        return self._written(product, target, one, done, job) if target else product

    def check(self, session: Session, node_id: str, stored: Stored) -> None:
        """PostgreSQL empties an unlogged table after a crash, and no step may take that for its input."""
        try:
            has_rows = bool(session.execute(f"SELECT 1 FROM {stored.table} LIMIT 1"))
        except Rejected:
            raise Lost(node_id) from None
        if has_rows != bool(stored.rows):
            raise Lost(node_id)

    def is_whole(self, product: Product, job: Job) -> bool:
        try:
            with self._db._session("UTC", job) as session:
                if product.stored:
                    self.check(session, "", product.stored)
        except Lost:
            return False
        return True

    def _gate(self, stepwise: Stepwise, of: Compiled, session: Session, stored: Callable[[str], Stored]) -> list[Gate]:
        node, changes = of.node, of.node.step.failures() if of.node.step else None
        if changes is None or all(getattr(node.step, name, None) == value for name, value in changes.items()):
            return []
        try:
            return [
                Gate(node.id, str(node), stepwise.step(node.id, session, stored, self._instant, changes).query(node.id))
            ]
        except Unavailable:
            raise
        except FlowError as error:
            return [Gate(node.id, str(node), error)]

    def _target(self, one: Stepwise, node_id: str, session: Session, done: Mapping[str, Product]) -> Target:
        planner = Planner(one, lambda *_: one, session.dialect, session.schemas, session.spellings(), lambda _: ())
        (target,) = planner.targets([node_id])
        if target.increment is None:
            return target
        chain = [*_feeding(one.document, node_id, done), one.nodes[node_id]]
        return replace(target, increment=write_increments.increment(chain, one.document.timezone))

    def _written(
        self, product: Product, target: Target, one: Stepwise, done: Mapping[str, Product], job: Job
    ) -> Product:
        with self._db._session(one.document.timezone, job) as session:
            for gate in product.gates:
                _pass(gate, session)
        try:
            tables, problems = self._write(target, one, job)
        except CommitUnknown as error:
            raise CommitUnknown(problems=[Problem(target.node, None, str(error), where=target.where)]) from None
        compiled = one.nodes[target.node]
        warnings = [problem for problem in problems if not _is_of_drift(problem, compiled)]
        if target.increment:
            drifts = write_drift.faults(compiled.node.step, _feeding(one.document, target.node, done), one.written_in)
            warnings += [Problem(target.node, "write_mode", f.message, "warning", where=target.where) for f in drifts]
        return replace(
            product, effects=tuple(Effect(target.table.lower(), one) for one in tables), warnings=tuple(warnings)
        )

    def combined(self, node: Node, passes: Sequence[Product], timezone: str, job: Job) -> Product:
        parts = [product.stored for product in passes if product.stored]
        shapes = list(dict.fromkeys(tuple(column.name for column in part.columns) for part in parts))
        if len(shapes) > 1:
            raise FlowError(
                f"its passes cannot be combined: one has {listing(shapes[0])}, and one {listing(shapes[1])}."
            )
        kinds = list(dict.fromkeys(tuple(column.type for column in part.columns) for part in parts))
        for column, types in zip(parts[0].columns, zip(*kinds, strict=True), strict=True):
            if len(found := {str(kind).partition("(")[0] for kind in types}) > 1:
                message = f"its passes cannot be combined: {column.name} is {' and '.join(sorted(found))}."
                raise FlowError(f"{message} Cast it to one type.")
        groups = [parts[at : at + _UNITED_AT_ONCE] for at in range(0, len(parts), _UNITED_AT_ONCE)]
        parts = [self._united(node, group, timezone, job) for group in groups]
        if len(parts) > 1:
            parts, halfway = [self._united(node, parts, timezone, job)], parts
            self._scratch.drop(part.table for part in halfway)
        gates = tuple(dict.fromkeys(gate for product in passes for gate in product.gates))
        return Product(parts[0], passes[-1].compiled, gates, owns_table=True)

    def _united(self, node: Node, parts: Sequence[Stored], timezone: str, job: Job) -> Stored:
        """A table with no numbers of its own is read as it was filled."""
        with self._scratch.session(timezone, job) as session:
            selects = [
                f"SELECT {at} AS cteflow_pass, {ROW if part.ordered else session.dialect.numbering} AS cteflow_place, "
                f"{', '.join(part.items)} FROM {part.table}"
                for at, part in enumerate(parts)
            ]
            source = "(\n" + "\nUNION ALL\n".join(selects) + "\n) AS passes"
            for part in parts:
                self.check(session, node.id, part)
            described = session.describe(f"SELECT * FROM {source}")[2:]  # a length or a scale may differ by pass
            columns = tuple(replace(own, type=of.type) for own, of in zip(parts[0].columns, described, strict=True))
            kept = Stored(self._scratch.name("passes"), columns, ordered=True)
            sql = kept.filling(source, "row_number() OVER (ORDER BY cteflow_pass, cteflow_place)")
            return replace(kept, rows=session.store(kept.table, sql, trusted=True))

    def reported(self, effects: Sequence[Effect], job: Job) -> Product:
        """A sub-flow's rows."""
        written = [effect.table for effect in effects]
        rows = [(*map(literal, (table.node, table.table, table.mode)), str(table.rows)) for table in written]
        selects = [
            "SELECT " + ", ".join(map("CAST({} AS {}) AS {}".format, row, COLUMNS.values(), COLUMNS))
            for row in rows or [("NULL",) * len(COLUMNS)]
        ]
        sql = " UNION ALL ".join(selects) + " WHERE false" * (not rows)
        with self._scratch.session("UTC", job) as session:
            kept = Stored(self._scratch.name("written"), session.describe(sql), ordered=False, rows=len(rows))
            session.store(kept.table, sql, trusted=True)
        return Product(kept, effects=tuple(effects), owns_table=True)

    def of_table(self, condition: Condition, timezone: str, job: Job) -> bool:
        with self._db._session(timezone, job) as session:
            listed = session.tables()
            schema, name = _parted(condition.schema, condition.name, listed.get(None, ()))
            if condition.test in ("exists", "missing"):
                homes: Sequence[str | None] = matches(schema, filter(None, listed)) if schema else [None]
                return any(matches(name, listed.get(home, ())) for home in homes) == (condition.test == "exists")
            table = Tables(session).find(schema, name)
            has_rows = bool(Rows.joined(session.fetch(f"SELECT 1 AS n FROM {table.sql} LIMIT 1")).count)
        return has_rows == (condition.test == "has rows")

    def distinct(self, loop: Loop, columns: Sequence[str], document: Document, job: Job) -> Rows:
        """It is asked as a small flow, so that names, variables and the dialect are treated as in any other."""
        with self._db._session(document.timezone, job) as session:
            schema, name = _parted(loop.schema, loop.table, session.tables().get(None, ()))
            nodes = [
                Node("table", "table", params={"schema": schema, "table_name": name}),
                Node(
                    "filter", "filter", ("table",), {"dynamic_conditions": [loop.where] if loop.where.strip() else []}
                ),
            ]
            asking = Document(timezone=document.timezone, dialect=document.dialect, variables=document.variables)
            analysis = Analysis(replace(asking, nodes={node.id: node for node in nodes}), session, None, job.check)
            names = [quote(column_of(analysis, "filter", column)) for column in columns]
            query = clock.fixed(analysis.query("filter"), self._instant, duckdb=session.dialect is DUCKDB)
            listed = ", ".join(f"{name} AS {name}" for name in names)
            return Rows.joined(
                session.fetch(f"SELECT DISTINCT {listed} FROM (\n{query}\n) AS kept LIMIT {MOST_PASSES + 1}")
            )

    def drop(self, products: Iterable[Product]) -> None:
        self._scratch.drop(product.stored.table for product in products if product.stored and product.owns_table)


def _parted(schema: str, name: str, plain: Iterable[str]) -> tuple[str | None, str]:
    """People type `schema.table` where one box asks for a table."""
    if not schema.strip() and "." in name and not matches(name, plain):
        schema, _, name = name.partition(".")
    return schema.strip() or None, name.strip()


def _feeding(document: Document, node_id: str, done: Mapping[str, Product]) -> list[Compiled]:
    above = order.upstream(document, document.nodes[node_id].sources) - document.disabled
    products = (done.get(other) for other in order.in_order(document) if other in above)
    return [product.compiled for product in products if product and product.compiled]


def _is_of_drift(problem: Problem, compiled: Compiled) -> bool:
    """Over stored inputs, these are about our own SQL."""
    return problem.field == "write_mode" and write_drift.is_incremental(compiled.node.step)


def _at(compiled: Compiled, error: FlowError, sql: str) -> FlowError:
    places = compiled.sql_places if isinstance(error, Rejected) else ()
    field, item, part, words = places[0] if len(places) == 1 else (None, None, None, "")
    where = f"{compiled.node}, {words}" if words else str(compiled.node)
    is_record = (error.details or "").startswith("42P16")
    advice = " A run keeps each step's rows in a table, which cannot hold it. Use to_jsonb(), or list its fields."
    problem = Problem(compiled.node.id, field, str(error) + advice * is_record, item=item, part=part, where=where)
    return FlowError(problems=[problem], sql=sql, details=error.details)


def _pass(gate: Gate, session: Session) -> None:
    if isinstance(gate.query, FlowError):
        raise gate.query
    asked = f"SELECT count(*) OVER () AS cteflow_total, failing.* FROM (\n{gate.query}\n) AS failing LIMIT {SAMPLES}"
    if (rows := Rows.joined(session.fetch(asked))).count:
        names, cells = [column.name for column in rows.columns[1:]], rows.cells()
        samples = "\n".join(json.dumps(dict(zip(names, row[1:], strict=True)), ensure_ascii=False) for row in cells)
        message = f"{cells[0][0]} of the rows failed, such as:\n{samples}\nNothing was written."
        raise FlowError(problems=[Problem(gate.node, None, message, where=gate.where)], sql=gate.query)
