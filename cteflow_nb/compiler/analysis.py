"""Compile each node, in order, to its SQL, its columns and its problems."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cached_property

from cteflow_nb.compiler import fences, naming, needs_run, sharing, variables, write_drift
from cteflow_nb.compiler.catalog import Catalog, Schemas, Tables
from cteflow_nb.compiler.checks import Checker
from cteflow_nb.compiler.memory import Known, Memory
from cteflow_nb.compiler.query import Compiled, assemble
from cteflow_nb.errors import FlowError, Problem, listing, nearest
from cteflow_nb.graph import order
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.sql.dialects import DIALECTS, Dialect
from cteflow_nb.sql.names import comment, quote
from cteflow_nb.steps import STEPS
from cteflow_nb.steps.base import Build, Fault, Input, Place
from cteflow_nb.steps.base.own import is_built_in


class Analysis:
    """A document compiled up to `targets`, or whole. With no catalog, only what needs no database is checked."""

    def __init__(
        self,
        document: Document,
        catalog: Catalog | None,
        targets: Iterable[str] | None = None,
        check_cancelled: Callable[[], None] = lambda: None,
    ) -> None:
        self.document = document
        self.written_in = DIALECTS[document.dialect]
        self.runs_in = catalog.dialect if catalog else self.written_in
        self.nodes: dict[str, Compiled] = {}
        wanted = document.nodes.keys() if targets is None else order.upstream(document, targets)
        self._memory = Memory(document, catalog, len(wanted))
        self._catalog = self._memory.catalog
        self._tables = Tables(self._catalog)
        self._outside: set[str] = set()
        self._ctes = naming.cte_names(document.nodes)
        self._idle = order.idle(document)
        self._filled = {node.id: self._memory.filled(node) for node in document.nodes.values()}
        filled = replace(document, nodes={node_id: node for node_id, (node, _) in self._filled.items()})
        self._structure = _structural_faults(filled, {*document.disabled, *self._idle})
        self._size = len(wanted)
        for node_id in order.in_order(document):
            if node_id in wanted:
                check_cancelled()
                self.nodes[node_id] = self._compile(document.nodes[node_id])
        for node_id in list(sharing.unstored(self.nodes, catalog.is_table if catalog else bool)):
            self.nodes[node_id] = replace(self.nodes[node_id], unstored=True)

    @cached_property
    def _answering(self) -> dict[str, list[str]]:
        return naming.index(self.document.nodes)

    @cached_property
    def _needing_a_run(self) -> dict[str, str]:
        return needs_run.reasons(self.document)

    def problems(self, target: str | None = None) -> list[Problem]:
        """Those of one node and all that feeds it, or of every node."""
        nodes = self.nodes.values() if target is None else self.chain(target)
        return list(dict.fromkeys(problem for node in nodes for problem in node.problems))

    def stopped(self, target: str) -> list[Problem]:
        """Why a node has no rows, if that is because of a disabled one."""
        if (cause := self._idle.get(target)) is None:
            return []
        whose = "it" if cause == target else f"{target}, which depends on it,"
        message = f"this node is disabled, so {whose} has no rows. Enable it, or ask for another node."
        if (home := self.document.homes.get(cause)) and home.execution and home.disabled:
            whose = "it" if cause == target else f"{target}, which comes after that,"
            message = f'its execution container "{home.label}" is disabled, so {whose} has no rows. Enable that.'
        return [Problem(cause, None, message, where=str(self.document.nodes[cause]))]

    def chain(self, target: str) -> list[Compiled]:
        wanted = order.upstream(self.document, [target])
        return [node for node_id, node in self.nodes.items() if node_id in wanted]

    def query(self, target: str, *, limit: int | None = None, dialect: Dialect | None = None) -> str:
        """The query for a node, or a FlowError with every error and as much SQL as there is."""
        sql = self.one_pass(target, limit=limit, dialect=dialect)
        if reason := self._needing_a_run.get(target):
            problem = needs_run.problem(self.document.nodes[target], reason)
            raise FlowError(problems=[problem], sql=f"{comment(needs_run.ONE_PASS)}\n{sql}")
        return sql

    def one_pass(self, target: str, *, limit: int | None = None, dialect: Dialect | None = None) -> str:
        """As `query`, but also for a node whose true rows only a run gives."""
        chain, dialect = self.chain(target), dialect or self.runs_in
        errors = self.stopped(target) + [problem for problem in self.problems(target) if problem.severity == "error"]
        if not errors:
            return assemble(chain, self.document, dialect, limit=limit)
        partial = [node for node in chain if node.sql and all(self.nodes[source].sound for source in node.node.sources)]
        details = "\n".join(node.details for node in chain if node.details)
        sql = assemble(partial, self.document, dialect) if partial else ""
        raise FlowError("\n".join(dict.fromkeys(map(str, errors))), problems=errors, sql=sql, details=details or None)

    def _compile(self, typed: Node) -> Compiled:
        """From memory, where nothing that the node follows from has changed."""
        node, unfilled = self._filled[typed.id]
        if unfilled or not self._stands_alone(node):
            return self._compile_anew(typed)
        inputs = [self.nodes[source] for source in node.sources]
        key = self._memory.key(node, self._ctes[node.id], inputs)
        loads = [source.load for source in inputs]
        loaded_with = loads, fences.most_folded(self._size)
        known = self._memory.known(key)
        if known is None or any(name in self._answering for name in known.outside):
            doubts, self._outside = self._memory.doubts, set()
            result = self._compile_anew(typed)
            alone = not any(name in self._answering for name in self._outside)
            if alone and result.sql and not result.problems and doubts == self._memory.doubts:
                self._memory.keep(key, Known(result, frozenset(self._outside), loaded_with))
            return result
        result, sound = known.compiled, all(source.sound for source in inputs)
        if result.node is not node or result.sound != sound or known.loaded_with != loaded_with:
            load = result.load if known.loaded_with == loaded_with else fences.load(result.sql, loads, self._size)
            result = replace(result, node=node, sound=sound, load=load)
            self._memory.keep(key, Known(result, known.outside, loaded_with))
        if node is typed:
            return result
        build = self._build(node, dict(zip(node.sources, inputs, strict=True)), [])
        return replace(result, template=_template(typed, replace(build, tables=list(result.tables))))

    def _stands_alone(self, node: Node) -> bool:
        """Whether a node is compiled from its parameters and its inputs' columns. A user's class may read anything."""
        if node.id in self._structure or node.id in self._idle or node.id in self.document.disabled:
            return False
        return is_built_in(type(node.step)) and not write_drift.is_incremental(node.step)

    def _compile_anew(self, typed: Node) -> Compiled:
        node, unfilled = self._filled[typed.id]
        structure = self._structure.get(node.id, [])
        if node.id in self._idle or node.id in self.document.disabled:
            return self._bypassed(node, structure)
        faults = [*structure, *unfilled, *(node.step.faults if node.step else [])]
        result = Compiled(node, self._ctes[node.id])
        if node.step:
            reads = {source: self.nodes.get(source) for source in node.sources}
            build = self._build(node, reads, faults)
            select = node.step.select(build)
            read = [source for source in reads.values() if source]
            places = tuple(probe.place for probe in build.probes if not probe.advisory)
            result = replace(result, columns=select.columns, tables=tuple(build.tables), sql_places=places)
            if node is not typed:
                result = replace(result, template=_template(typed, build))
            complete = not _has_errors(faults)
            checker = Checker(self._catalog, self._tables, self.document, build, read, self.chain)
            if len(node.sources) == len(build.inputs):
                result = checker.check(replace(result, sql=select.sql if complete else ""))
            if result.sql:
                result = replace(result, load=fences.load(result.sql, (source.load for source in read), self._size))
            if write_drift.is_incremental(node.step):
                above = order.upstream(self.document, node.sources)
                feeding = [other for node_id, other in self.nodes.items() if node_id in above]
                faults += write_drift.faults(node.step, feeding, self.written_in)
        sound = not _has_errors(faults) and all(self.nodes[source].sound for source in node.sources)
        faults = variables.explained(faults, typed, self.document.variables)
        return replace(result, problems=tuple(_problem(node, fault) for fault in faults), sound=sound)

    def _bypassed(self, node: Node, cycles: list[Fault]) -> Compiled:
        """A node whose parameters count for nothing: it gives its input's rows, or none."""
        result = Compiled(node, self._ctes[node.id], problems=tuple(_problem(node, fault) for fault in cycles))
        if cycles or node.id in self._idle:
            return result
        source = self.nodes[node.sources[0]]
        sql = f"SELECT *\nFROM {quote(source.cte)}"
        load = fences.load(sql, [source.load], self._size)
        return replace(result, sql=sql, columns=source.columns, load=load, sound=source.sound, passes_through=True)

    def _build(self, node: Node, reads: dict[str, Compiled | None], faults: list[Fault]) -> Build:
        def cte_named(name: str) -> str | None:
            node_id = naming.named(name, dict.fromkeys(node.sources)) or self._beyond_inputs(node, name)
            if node_id and node_id not in reads:
                reads[node_id] = self.nodes.get(node_id)
                message = f"the SQL reads {node_id}, which is not an input, and so passes over the nodes between."
                faults.append(Fault(Place(), f"{message} Connect it, or name an input.", "warning"))
            return self._ctes[node_id] if node_id else None

        inputs = [
            Input(
                self._ctes[source], quote(self._ctes[source]), compiled.columns if (compiled := reads[source]) else None
            )
            for source in node.sources
        ]
        if (takes := STEPS[node.type].inputs) is not None:  # stand-ins let a node's other faults be found
            inputs = [*inputs, *[Input("", "", None)] * takes][:takes]
        schemas = self._catalog.schemas if self._catalog else Schemas()
        connected = self._catalog is not None
        return Build(
            tuple(inputs), self.written_in, self.document.timezone, schemas, cte_named, self._table, connected, faults
        )

    def _table(self, schema: str | None, name: str) -> Input:
        if schema is None and name.startswith(naming.PREFIX):
            self._outside.add(name.lower())
            if name in self._ctes.values():
                raise FlowError(f'"{name}" is also the name of a node\'s CTE. Give the table its schema.')
        return self._tables.find(schema, name)

    def _beyond_inputs(self, node: Node, name: str) -> str | None:
        """The ancestor that a name stands for. Another node's bare id is left alone: it may be a table's name."""
        self._outside.add(name.lower())
        lost = naming.named(name, [vacancy.id for vacancy in node.vacancies])
        candidates = self._answering.get(name.lower(), [])
        ancestors = order.upstream(self.document, node.sources) & {*candidates} if candidates else ()
        # A copy of part of the flow may hold only one of two such nodes, and would then read that.
        if found := naming.named(name, sorted(ancestors), strict=True):
            return found
        if apart := lost or next((other for other in candidates if naming.is_prefixed(name, other)), None):
            raise FlowError(f'the SQL reads "{name}", but {apart} is not an input. Connect it, or name an input.')
        return None


def _template(typed: Node, build: Build) -> Callable[[], str]:
    """The session may be over by the time of the call, so the tables are those that the filled node found."""

    def sql() -> str:
        tables = iter(build.tables)
        again = replace(build, find_table=lambda *_: next(tables), faults=[], probes=[], tables=[])
        text = typed.step.select(again).sql if typed.step else ""
        return "" if _has_errors(again.faults) else text

    return sql


def _has_errors(faults: Iterable[Fault]) -> bool:
    return any(fault.severity == "error" for fault in faults)


def _problem(node: Node, fault: Fault) -> Problem:
    field, item, part, words = fault.place
    if fault.message.startswith("there is a cycle"):
        return Problem(node.id, None, fault.message, where="The graph")
    where = f"{node}, {words}" if words else str(node)
    return Problem(node.id, field, fault.message, fault.severity, item=item, part=part, where=where)


def _structural_faults(document: Document, bypassed: Collection[str]) -> dict[str, list[Fault]]:
    faults = defaultdict(list)
    for cycle in order.cycles(document):
        message = f"there is a cycle through {listing(cycle)}. Rows flow one way: remove one of its edges."
        for node_id in cycle:
            faults[node_id].append(Fault(Place(), message))
    writers = defaultdict(list)
    for node in document.nodes.values():
        if node.id in bypassed:
            continue
        if wrong := _shape(node):
            faults[node.id].append(wrong)
        if node.step and (table := node.step.writes()):
            writers[table.casefold()].append(node.id)
    for table, node_ids in writers.items():
        for node_id in node_ids if len(node_ids) > 1 else ():
            message = f'{" and ".join(node_ids)} write to one table, "{table}". Remove one, or replace it with id=.'
            faults[node_id].append(Fault(Place("table_name", words="table"), message))
    return faults


def _shape(node: Node) -> Fault | None:
    if node.step is None:
        known = f"{nearest(node.type, STEPS)}\nThe types are: {listing(sorted(STEPS))}."
        return Fault(Place("type"), f'there is no node type "{node.type}".{known}')
    takes, has = node.step.inputs, len(node.sources)
    if takes is not None and takes != has:
        wanted = {0: "no input", 1: "one input"}.get(takes, f"{takes} inputs")
        advice = "Connect" if has < takes else "Disconnect"
        return Fault(Place("sources"), f"this node takes {wanted}, and has {has}. {advice} {abs(takes - has)}.")
    if takes and len(set(node.sources)) < has:
        return Fault(
            Place("sources"), "one node is both inputs. Put a Filter before one side, to give it its own name."
        )
    return None
