"""Rename a column at a node and in all that follows: find where the new name can start, and carry it from there."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from cteflow_nb.compiler import naming, rewire
from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.carried import Carried, Refused, Renumbered
from cteflow_nb.compiler.catalog import Catalog
from cteflow_nb.compiler.reading import Reader, column_names, column_of, difference, refusal
from cteflow_nb.compiler.renaming import mentions
from cteflow_nb.compiler.respelling import Respelling
from cteflow_nb.errors import FlowError
from cteflow_nb.graph import edits, layout, order
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.sql.names import MAX_NAME_BYTES, matches

_STEP = "select"  # the type of a node that is added to rename
Seeds = dict[str, Node]  # the versions of the nodes in which the new name starts


def rename_column(
    document: Document, catalog: Catalog, node_id: str, old: str, new: str, check_cancelled: Callable[[], None]
) -> tuple[Document, str]:
    """The new document, and the first node that gives the new name: this one, or a step that is put after it."""
    if not new.strip() or "\0" in new or len(new.encode()) > MAX_NAME_BYTES:
        raise FlowError(f"a column's name must be 1 to {MAX_NAME_BYTES} bytes long, with no NUL character.")
    renaming = _Renaming(catalog, check_cancelled, document.node(node_id).id, old, new)
    held: set[tuple[str, str]] = set()
    try:
        while True:
            try:
                return renaming.applied(document)
            except Renumbered as error:
                node, name = error.args
                kept = _Renaming(catalog, check_cancelled, node.id, name, name).held(document)
                if kept is None or (node.id, name) in held:
                    raise Refused(node, f'"{name}" would take the old name', "Give that an alias first.") from None
                document, held = kept, {*held, (node.id, name)}
    except Refused as error:
        node, reason, advice = error.args
        raise refusal(node, f'"{old}" of {node_id} cannot become "{new}" here: {reason}. {advice}') from None


@dataclass
class _Renaming:
    catalog: Catalog
    check_cancelled: Callable[[], None]
    node_id: str
    old: str
    new: str

    def applied(self, document: Document) -> tuple[Document, str]:
        node = document.nodes[self.node_id]
        after = _only_reader(document, node.id)
        added = _added(document, after) if after and not node.sources else None
        if after and added is not None:  # it stands for the source, which cannot rename
            if matches(self.old, added) and self.old not in added.values():
                self.old = added[matches(self.old, added)[0]]
            return replace(self, node_id=after).applied(document)
        reader = self._read(document, [node.id])
        self.old = column_of(reader.analysis, node.id, self.old)
        if self.old == self.new:
            return document, node.id
        for other in column_names(reader.analysis, node.id):
            if other != self.old and other.casefold() == self.new.casefold():
                raise refusal(node, f'it has a column "{other}" already. Choose another name.')
        if start := next(self._starts(reader), None):
            return self._carried(reader, *start), node.id
        if not node.is_output:
            widened, step_id = _with_step(document, node.id, None)
            wider = self._read(widened, [step_id])
            if seed := self._seed(wider, step_id, self.old):
                return self._carried(reader, wider, {step_id: seed}), step_id
        raise refusal(node, f'"{self.old}" cannot become "{self.new}". Choose another name.')

    def held(self, document: Document) -> Document | None:
        """The document with the column named outright, so that its name no longer depends on the others."""
        reader = self._read(document, [self.node_id])
        return next((self._carried(reader, *start) for start in self._starts(reader)), None)

    def _starts(self, reader: Reader) -> Iterator[tuple[Reader, Seeds]]:
        """Ways for the node to give the new name: by a parameter of its own, or by steps before it."""
        if seed := self._seed(reader, self.node_id, self.old):
            yield reader, {self.node_id: seed}
        for spots in _passed_on(reader.analysis, self.node_id, self.old):
            steps, widened = {}, reader.analysis.document
            for source, name in spots.items():
                widened, step_id = _with_step(widened, source, self.node_id)
                steps[step_id] = name
            wider = self._read(widened, steps)
            seeds = {step_id: seed for step_id, name in steps.items() if (seed := self._seed(wider, step_id, name))}
            if seeds and self._gives(wider, seeds, self.node_id, self.old):
                yield wider, seeds

    def _read(self, document: Document, node_ids: Iterable[str]) -> Reader:
        return Reader(document, self.catalog, order.downstream(document, node_ids), self.check_cancelled)

    def _seed(self, reader: Reader, node_id: str, old: str) -> Node | None:
        """The node with the new name in a parameter of its own, if one can hold it."""
        if node_id in reader.analysis.document.disabled or old not in column_names(reader.analysis, node_id):
            return None
        versions = Respelling(reader, reader.analysis.document.nodes[node_id]).naming(old, self.new)
        return next((node for node in versions if self._gives(reader, {node_id: node}, node_id, old)), None)

    def _gives(self, reader: Reader, seeds: Seeds, node_id: str, old: str) -> bool:
        """Whether, with these versions of some nodes, a node gives the same rows with the new name for the old."""
        try:
            after = Carried(reader, seeds, [node_id])
        except Refused:
            return False
        renames = after.renames.get(after.nodes[node_id].cte, {})
        return not renames if old == self.new else renames.get(old) == self.new

    def _carried(self, before: Reader, reader: Reader, seeds: Seeds) -> Document:
        """`reader` has the steps that were added to the flow of `before`."""
        document, following = reader.analysis.document, order.downstream(reader.analysis.document, seeds)
        for node_id in (node_id for node_id in reader.analysis.nodes if node_id in before.analysis.nodes):
            if reason := difference(before.analysis.nodes[node_id], reader.analysis.nodes[node_id]):
                reason = f"a step must be put before it, and {reason}"
                raise Refused(document.nodes[node_id], reason, "Leave the input's name out of it.")
        results = [Carried(reader, seeds, following, steady=True)]
        names = {name for renames in results[0].renames.values() for pair in renames.items() for name in pair}
        others = [self._read(variant, seeds) for variant in _variants(document, following, names)]
        results += [Carried(other, seeds, following) for other in others]
        changed = {
            key: replace(document.nodes[key], params=node.params)
            for result in results
            for key, node in result.checked.items()
            if node.params != document.nodes[key].params
        }
        for other in [reader, *others] if others else ():  # one text must serve them all
            try:
                Carried(other, changed, following)
            except Refused as error:
                reason = "it would need other names once nodes are enabled, or a variable changes"
                raise Refused(error.args[0], reason, "Enable or remove the disabled nodes before it.") from None
        for node in map(document.node, sorted(following.difference(*(result.checked for result in results)))):
            if name := _mentioned(" ".join([repr(node.meaning).replace("\\n", " "), *mentions(node)]), names):
                raise Refused(node, f'it may use "{name}", and has problems', "Mend those first.")
        return replace(document, nodes={**document.nodes, **changed})


def _variants(document: Document, following: set[str], names: Collection[str]) -> Iterator[Document]:
    """The flow as it may soon be: with every node enabled, or with a variable that then names a renamed column."""
    if order.upstream(document, following) & document.disabled:
        enabled = {key: replace(node, disabled=False) for key, node in document.nodes.items()}
        yield replace(document, nodes=enabled, containers={})
    for name, variable in document.variables.items():
        for value in dict.fromkeys([variable.default, *(variable.choices or ())]):
            if value != variable.value and _mentioned(str(value), names):
                yield replace(document, variables={**document.variables, name: variable.holding(value)})


def _passed_on(analysis: Analysis, node_id: str, old: str) -> list[dict[str, str]]:
    """The columns of inputs whose name a node may pass on as `old`: of one input, or of all, as in a union."""
    sources = analysis.document.nodes[node_id].sources
    names = dict.fromkeys([old, re.sub(r"_\d+$", "", old)])
    spots = [(source, name) for name in names for source in sources if name in column_names(analysis, source)]
    together = {source: name for source, name in spots if name == old}
    return [*({source: name} for source, name in spots), *([together] if len(together) > 1 else [])]


def _added(document: Document, node_id: str) -> dict[str, str] | None:
    """The old and new names in a step that an earlier rename added, if it still does nothing else."""
    node = document.nodes[node_id]
    is_added = node.type == _STEP and re.fullmatch(r"rename_\d+", node.id) and {*node.params} <= {"renames"}
    if not is_added or node.id in document.disabled:
        return None
    return {str(row["column"]): str(row["alias"]) for row in vars(node.step)["renames"]}


def _only_reader(document: Document, source: str) -> str | None:
    readers = [node.id for node in document.nodes.values() if source in node.sources]
    return readers[0] if len(readers) == 1 and document.result_id != source else None


def _with_step(document: Document, source: str, target: str | None) -> tuple[Document, str]:
    """The document with a step that changes nothing yet: on an edge, or after a node."""
    if target and _only_reader(document, source) and _added(document, source) is not None:
        return document, source
    words = {word for node in document.nodes.values() for word in mentions(node)}  # its id must hide no table
    step_id = edits.free_id({*words, *naming.index(edits.taken_ids(document))}, "rename", numbered=True)
    nodes = list(edits.put(document, Node(step_id, _STEP)).nodes.values())
    # The order of the nodes decides the default result.
    nodes.insert(list(document.nodes).index(source) + 1, nodes.pop())
    readers = [target] if target else [node.id for node in nodes if source in node.sources]
    document = replace(document, nodes={node.id: node for node in nodes})
    document = (
        rewire.insert(document, step_id, source, target) if target else rewire.interpose(document, step_id, source)
    )
    if readers and document.nodes[readers[0]].position:
        document = layout.make_room(document, step_id, source, readers[0])
    return document, step_id


def _mentioned(text: str, names: Iterable[str]) -> str | None:
    """A name that the text holds, alone or as the start of one such as `speed_max`."""
    return next((n for n in sorted(names) if re.search(rf"(?<!\w){re.escape(n)}(?![^\W_])", text, re.IGNORECASE)), None)
