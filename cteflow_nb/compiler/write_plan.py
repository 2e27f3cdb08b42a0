"""What each Output of a flow is to write, and in which order."""

import graphlib
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from cteflow_nb.compiler import needs_run, write_increments
from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.catalog import Schemas, TableList, no_column
from cteflow_nb.compiler.query import Compiled, assemble, ctes
from cteflow_nb.compiler.write_increments import Increment
from cteflow_nb.errors import FlowError, Problem, listing
from cteflow_nb.graph import edits, order
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.sql.columns import MOMENTS, Columns
from cteflow_nb.sql.dialects import POSTGRES, Dialect
from cteflow_nb.sql.lexer import tree
from cteflow_nb.sql.names import matches, quote
from cteflow_nb.sql.partitions import Partitioning
from cteflow_nb.sql.scopes import Usage
from cteflow_nb.steps.output import Output

SAMPLES = 5


@dataclass(frozen=True)
class Gate:
    """A Check that feeds an Output. `cte` and `query` give the rows that fail it."""

    node: str
    where: str
    cte: str
    query: str


@dataclass(frozen=True)
class Target:
    """One Output. Names are spelled as the database and the result spell them, where those are known."""

    node: str
    where: str
    """The node, in words."""
    schema: str
    table: str
    mode: str
    key: tuple[str, ...]
    time_column: str | None
    partitioning: Partitioning | None
    skip_existing: bool
    add_columns: bool
    increment: Increment | None
    query: str
    """The plain query for the Output's rows."""
    columns: Columns | None
    gates: tuple[Gate, ...]
    ctes: str
    """A WITH clause that defines `cte` and those of the gates, and reads no more than an increment needs."""
    cte: str

    @property
    def name(self) -> str:
        return quote(self.schema, self.table)


def outputs(document: Document, node_id: str | None) -> list[str]:
    """The one Output that is asked for, or all that are enabled."""
    every = [node.id for node in document.nodes.values() if isinstance(node.step, Output)]
    if node_id is None:
        needs_run.check_whole(document, "a write, a schedule or an export of the Outputs")
        idle = {*document.disabled, *order.idle(document)}
        if enabled := [output for output in every if output not in idle]:
            return enabled
        if every:
            raise FlowError("every Output is disabled, or depends on a disabled node. Enable one to write it.")
        raise FlowError('the flow has no Output, so there is no table to write. Add one: node.output("table_name").')
    node = document.node(node_id)
    if node.id not in every:
        advice = f"The Outputs are: {listing(every)}." if every else 'Add one: node.output("table_name").'
        raise FlowError(problems=[Problem(node.id, None, f"only an Output can be written. {advice}", where=str(node))])
    if node.id in document.disabled:
        raise FlowError(problems=[Problem(node.id, None, "this is disabled. Enable it to write it.", where=str(node))])
    return [node.id]


@dataclass
class Planner:
    analysis: Analysis
    analyse: Callable[[Document, str], Analysis]
    dialect: Dialect
    schemas: Schemas
    tables: TableList
    views: Callable[[Collection[str]], Iterable[tuple[str, str, str]]]
    """The schema, the name and the SQL of the views that have those names. All names are in lower case."""

    def targets(self, node_ids: Sequence[str]) -> list[Target]:
        """An Output that reads another's table, itself or through views, comes after it."""
        found = {node_id: self._target(self.analysis.nodes[node_id]) for node_id in node_ids}
        needs = {}
        for reader in found.values():
            others = [other for other in found.values() if other is not reader]
            read = self._read(reader.query) if others else set()
            needs[reader.node] = [other.node for other in others if _is_among(other, read)]
        try:
            return [found[node_id] for node_id in graphlib.TopologicalSorter(needs).static_order()]
        except graphlib.CycleError as error:
            circle = " and ".join(error.args[1][1:])
            raise FlowError(
                f"{circle} read each other's tables, so none can go first. Write them one by one."
            ) from None

    def _read(self, query: str) -> set[tuple[str, ...]]:
        read, new = set[tuple[str, ...]](), _tables(query)
        while new:
            read |= new
            views = self.views({path[-1] for path in new})
            behind = [_tables(sql) for schema, name, sql in views if not new.isdisjoint({(schema, name), (name,)})]
            new = set().union(*behind) - read
        return read

    def _target(self, compiled: Compiled) -> Target:
        node, step, columns = compiled.node, compiled.node.step, compiled.columns
        assert isinstance(step, Output)
        query, document = self._query(node.id), self.analysis.document
        kinds = {column.name: column.kind for column in columns or ()}

        def spelled(name: str) -> str:
            return str(next(iter(matches(name, kinds) or matches(name.strip(), kinds)), name))

        try:
            partitioning = step.partitioning(columns)
            if partitioning and columns is not None and partitioning.column not in kinds:
                raise FlowError(f"{no_column(partitioning.column)}\nThe input has: {listing(kinds)}.")
        except FlowError as error:
            problem = Problem(node.id, "partition_by", str(error), where=f"{node}, partition by")
            raise FlowError(problems=[problem]) from None
        time = spelled(step.time_column)
        chain = self.analysis.chain(node.id)
        increment = write_increments.increment(chain, document.timezone) if step.write_mode == "incremental" else None
        failing = [other for other in (self._failing(link.node) for link in chain) if other]
        failing = [replace(other, cte=f"failing_{at}") for at, other in enumerate(failing, 1)]
        read = write_increments.narrowed(chain, document.timezone) if increment and self.dialect is POSTGRES else chain
        gates = [
            Gate(
                other.node.id,
                str(other.node),
                other.cte,
                assemble([*self.analysis.chain(other.node.id)[:-1], other], document, self.dialect),
            )
            for other in failing
        ]
        schema, table = self._spelled(self.schemas.output, str(step.table_name))
        return Target(
            node=node.id,
            where=str(node),
            schema=schema,
            table=table,
            mode=str(step.write_mode),
            key=tuple(dict.fromkeys(map(spelled, step.primary_key))),
            time_column=time if columns is None or (time in kinds and kinds[time] in (None, *MOMENTS)) else None,
            partitioning=partitioning,
            skip_existing=step.skips,
            add_columns=step.add_columns == "yes",
            increment=increment,
            query=query,
            columns=columns,
            gates=tuple(gates),
            ctes="WITH\n\n" + ",\n\n".join(ctes([*read, *failing], document, self.dialect)),
            cte=compiled.cte,
        )

    def _query(self, node_id: str) -> str:
        try:
            query = self.analysis.query(node_id, dialect=self.dialect)
        except FlowError as error:
            problems = [self._explained(problem, node_id) for problem in error.problems]
            raise FlowError(problems=problems, sql=error.sql, details=error.details) from None
        if len(self.analysis.chain(node_id)) > self.dialect.most_ctes:
            raise FlowError(f"{self.dialect.title} runs {self.dialect.most_ctes:,} nodes at most. Split the flow.")
        return query

    def _explained(self, problem: Problem, reader: str) -> Problem:
        """Where the table that is missing is one that the flow writes, how to come by it."""
        missing = problem.message.partition("\n")[0].lower()
        for node in self.analysis.document.nodes.values():
            table = node.step.writes().lower() if node.step else ""
            if table and re.match(rf'there is no (table |schema .* for )"(.*\.)?{re.escape(table)}"', missing):
                advice = f'{node.id} makes that table, so write it first: flow.write("{node.id}").'
                if node.id == reader:
                    advice = f"{node.id} reads the table that it writes, so that must exist before the first write."
                return replace(problem, message=f"{problem.message}\n{advice}")
        return problem

    def _failing(self, node: Node) -> Compiled | None:
        """A Check as the node that gives its failing rows. One that is set to give them stops no write."""
        params = node.step.failures() if node.step and node.id not in self.analysis.document.disabled else None
        if params is None or all(getattr(node.step, name, None) == value for name, value in params.items()):
            return None
        analysis = self.analyse(
            edits.set_params(replace(self.analysis.document, locked=False), node.id, params), node.id
        )
        analysis.query(node.id)  # a rule that cannot be tested only warns in a preview
        return analysis.nodes[node.id]

    def _spelled(self, schema: str, table: str) -> tuple[str, str]:
        schema = next(iter(matches(schema, filter(None, self.tables))), schema)
        if len(found := matches(table, self.tables.get(schema, ()))) > 1:
            raise FlowError(f'"{table}" could be {" or ".join(found)}. Write it in its own letter case.')
        return schema, next(iter(found), table)


def _tables(query: str) -> set[tuple[str, ...]]:
    """The tables that a query names, in lower case, each with its schema if that is given."""
    try:
        sources = Usage(tree(query), is_query=True).sources
    except FlowError:  # a view may hold what a node may not, such as FOR SHARE
        return set()
    paths = [source.path for source in sources if source.path and not source.own_cte]
    return {tuple(part.name.lower() for part in path[-2:]) for path in paths}


def _is_among(target: Target, tables: set[tuple[str, ...]]) -> bool:
    return not tables.isdisjoint({(target.schema.lower(), target.table.lower()), (target.table.lower(),)})
