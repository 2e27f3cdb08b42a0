"""Rename a column at a node and in all that follows. Each node's new query is checked against its old one."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from cteflow_nb.compiler import naming, rewire, variables
from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.catalog import Catalog
from cteflow_nb.compiler.query import Compiled
from cteflow_nb.compiler.reading import Reader, column_names, column_of, refusal
from cteflow_nb.compiler.renaming import mentions
from cteflow_nb.compiler.respelling import Respelling
from cteflow_nb.errors import FlowError
from cteflow_nb.graph import edits, layout, order
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.sql.carrying import Unsafe, check_same
from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import MAX_NAME_BYTES, quote
from cteflow_nb.sql.parsing import Unreadable


def rename_column(
    document: Document, catalog: Catalog, node_id: str, old: str, new: str, check_cancelled: Callable[[], None]
) -> tuple[Document, str]:
    """The new document, and the first node that gives the new name: this one, or a step after it if it has no input."""
    if not new.strip() or "\0" in new or len(new.encode()) > MAX_NAME_BYTES:
        raise FlowError(f"a column's name must be 1 to {MAX_NAME_BYTES} bytes long, with no NUL character.")
    return _Renaming(catalog, new, check_cancelled).at(document, document.node(node_id).id, old)


class _Renaming:
    def __init__(self, catalog: Catalog, new: str, check_cancelled: Callable[[], None]) -> None:
        self.catalog, self.new, self.check_cancelled = catalog, new, check_cancelled

    def at(self, document: Document, node_id: str, old: str) -> tuple[Document, str]:
        reader = self._read(document, [node_id])
        old = column_of(reader.analysis, node_id, old)
        if old == self.new:
            return document, node_id
        for other in column_names(reader.analysis, node_id):
            if other != old and other.casefold() == self.new.casefold():
                raise refusal(document.nodes[node_id], f'it has a column "{other}" already. Choose another name.')
        if seed := self._seed(reader, node_id, old):
            return self._carried(reader, node_id, old, {node_id: seed}), node_id
        for spots in _passed_on(reader, node_id, old):
            steps, widened = {}, document
            for source, name in spots.items():
                widened, step_id = _with_step(widened, reader.analysis, source, node_id)
                steps[step_id] = name
            wider = self._read(widened, steps)
            seeds = {step_id: seed for step_id, name in steps.items() if (seed := self._seed(wider, step_id, name))}
            if self._gives(wider, seeds, node_id, old):
                return self._carried(wider, node_id, old, seeds), node_id
        widened, step_id = _with_step(document, reader.analysis, node_id, None)
        wider = self._read(widened, [step_id])
        if self.new in column_names(wider.analysis, step_id) and old not in column_names(wider.analysis, step_id):
            return document, step_id  # the cell was run again
        if seed := self._seed(wider, step_id, old):
            return self._carried(wider, node_id, old, {step_id: seed}), step_id
        raise refusal(document.nodes[node_id], f'"{old}" cannot become "{self.new}". Choose another name.')

    def _read(self, document: Document, node_ids: Iterable[str]) -> Reader:
        following = order.downstream(document, node_ids)
        return Reader(Analysis(document, self.catalog, following, self.check_cancelled), self.catalog)

    def _seed(self, reader: Reader, node_id: str, old: str) -> Node | None:
        """The node with the new name in a parameter of its own, if one can hold it."""
        if node_id in reader.analysis.document.disabled or old not in column_names(reader.analysis, node_id):
            return None
        versions = Respelling(reader, reader.analysis.document.nodes[node_id]).naming(old, self.new)
        return next((node for node in versions if self._gives(reader, {node_id: node}, node_id, old)), None)

    def _gives(self, reader: Reader, seeds: dict[str, Node], node_id: str, old: str) -> bool:
        """Whether, with these versions of some nodes, a node gives the same rows with the new name for the old."""
        try:
            after = _Carried(reader, self, seeds, [node_id])
        except _Refused:
            return False
        return after.renames.get(after.nodes[node_id].cte, {}).get(old) == self.new

    def _carried(self, reader: Reader, node_id: str, old: str, seeds: dict[str, Node]) -> Document:
        document, following = reader.analysis.document, order.downstream(reader.analysis.document, seeds)
        try:
            after = _Carried(reader, self, seeds, following)
            nodes = after.checked
            if following & {*document.disabled, *order.idle(document)}:  # they must work once they are enabled
                enabled = {key: replace(node, disabled=False) for key, node in document.nodes.items()}
                awake = self._read(replace(document, nodes=enabled, containers={}), seeds)
                nodes = _Carried(awake, self, seeds, following).checked | nodes
            names = {name for renames in after.renames.values() for pair in renames.items() for name in pair}
            for node in document.nodes.values():
                if node.id in following and node.id not in nodes and (name := _mentioned(node, names)):
                    raise _Refused(node, f'it may use "{name}", and has problems', "Mend those first.")
        except _Refused as error:
            node, reason, advice = error.args
            raise refusal(node, f'"{old}" of {node_id} cannot become "{self.new}" here: {reason}. {advice}') from None
        changed = {
            key: replace(document.nodes[key], params=node.params)
            for key, node in nodes.items()
            if node.params != document.nodes[key].params
        }
        return replace(document, nodes={**document.nodes, **changed})


def _passed_on(reader: Reader, node_id: str, old: str) -> list[dict[str, str]]:
    """The columns of inputs whose name a node may pass on as `old`: of one input, or of all, as in a union."""
    sources = reader.analysis.document.nodes[node_id].sources
    names = dict.fromkeys([old, re.sub(r"_\d+$", "", old)])
    spots = [(source, name) for name in names for source in sources if name in column_names(reader.analysis, source)]
    together = {source: name for source, name in spots if name == old}
    return [*({source: name} for source, name in spots), *([together] if len(together) > 1 else [])]


def _with_step(document: Document, analysis: Analysis, source: str, target: str | None) -> tuple[Document, str]:
    """The document with a step that changes nothing yet: on an edge, or after a node. One that is there is used."""
    step_id = source if target else next((node.id for node in document.nodes.values() if source in node.sources), "")
    is_select = step_id and document.nodes[step_id].type == "select" and step_id not in document.disabled
    if is_select and sum(source in node.sources for node in document.nodes.values()) == 1:
        return document, step_id
    words = {word for node in document.nodes.values() for word in mentions(node)}  # its id must hide no table
    step_id = edits.free_id({*words, *naming.index(edits.taken_ids(document))}, "rename", numbered=True)
    listed = ", ".join(map(quote, column_names(analysis, source)))
    step = Node(step_id, "custom", params={"custom_sql": f"SELECT {listed} FROM {analysis.nodes[source].cte}"})
    nodes = list(edits.put(document, step).nodes.values())[:-1]
    nodes.insert(list(document.nodes).index(source) + 1, step)  # the order of the nodes decides the default result
    readers = [target] if target else [node.id for node in nodes if source in node.sources]
    document = replace(document, nodes={node.id: node for node in nodes})
    document = (
        rewire.insert(document, step_id, source, target) if target else rewire.interpose(document, step_id, source)
    )
    if readers and document.nodes[readers[0]].position:
        document = layout.make_room(document, step_id, source, readers[0])
    return document, step_id


def _mentioned(node: Node, names: Iterable[str]) -> str | None:
    """A name that a parameter holds, alone or as the start of one such as `speed_max`."""
    text = " ".join([repr(node.meaning).replace("\\n", " "), *mentions(node)])
    return next((n for n in sorted(names) if re.search(rf"(?<!\w){re.escape(n)}(?![^\W_])", text, re.IGNORECASE)), None)


class _Refused(Exception):
    """With the node, the reason and the advice."""


class _Carried(Analysis):
    """An analysis in which each node is first rewritten for the new names of its inputs' columns."""

    def __init__(self, reader: Reader, renaming: _Renaming, seeds: dict[str, Node], targets: Iterable[str]) -> None:
        self.renames: dict[str, dict[str, str]] = {}
        self.checked: dict[str, Node] = {}
        """The nodes that are known to give the rows that they gave."""
        self._reader, self._seeds = reader, seeds
        super().__init__(reader.analysis.document, renaming.catalog, targets, renaming.check_cancelled)

    def _compile(self, node: Node) -> Compiled:
        was, stored = self._reader.analysis.nodes[node.id], self._reader.analysis.document.nodes[node.id]
        if not was.sound:
            return was
        read = {token.name for token in code(was.sql)} if self.renames else set()
        renames = {cte: self.renames[cte] for cte in read if cte in self.renames}
        if not renames and node.id not in self._seeds:
            self.checked |= {} if was.passes_through else {node.id: stored}
            return was
        if was.passes_through:
            self.nodes[node.id] = super()._compile(node)
            self._note(was)
            return self.nodes[node.id]
        failures = []
        try:
            versions = Respelling(self._reader, stored).following(renames)
            for version in [self._seeds[node.id]] if node.id in self._seeds else versions:
                self._filled[node.id] = variables.filled(version, self.document)
                self.nodes[node.id] = super()._compile(version)
                try:
                    self._check(was, renames)
                except Unsafe as error:
                    failures.append(error)
                else:
                    self.checked[node.id] = version
                    return self.nodes[node.id]
            raise failures[0]
        except (Unsafe, Unreadable) as error:
            raise _Refused(stored, str(error), "Choose another name, or rename the column after this node.") from None

    def _check(self, was: Compiled, renames: dict[str, dict[str, str]]) -> None:
        now = self.nodes[was.node.id]
        if errors := [problem for problem in now.problems if problem.severity == "error"]:
            raise Unsafe(f"it would fail with: {errors[0].message.splitlines()[0].rstrip('.')}")
        self._check_apart(was, renames)
        check_same(self._reader.bound(was.node.id), self._reader.bound(was.node.id, self))
        if [column.type for column in was.columns or ()] != [column.type for column in now.columns or ()]:
            raise Unsafe("it would then give other columns")
        self._note(was)

    def _pairs(self, was: Compiled) -> dict[str, str]:
        pairs = zip(was.columns or (), self.nodes[was.node.id].columns or (), strict=False)
        return {before.name: after.name for before, after in pairs}

    def _check_apart(self, was: Compiled, renames: dict[str, dict[str, str]]) -> None:
        """No column may take the name of another, or be numbered after it."""
        pairs, carried = self._pairs(was), {pair for names in renames.values() for pair in names.items()}
        taken = {new.casefold() for _, new in carried}
        changed = [new for old, new in pairs.items() if new != old]
        for name, becomes in pairs.items():
            if name.casefold() in taken and (name, becomes) not in carried:
                lost = len(was.columns or ()) > len(self.nodes[was.node.id].columns or ())
                if lost or any(re.fullmatch(rf"{re.escape(name)}(_\d+)?", new, re.IGNORECASE) for new in changed):
                    raise Unsafe(f'it has a column "{name}" already')

    def _note(self, was: Compiled) -> None:
        if changed := {old: new for old, new in self._pairs(was).items() if old != new}:
            self.renames[was.cte] = changed
