"""A document to the fluent Python that builds it."""

import builtins
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from cteflow_nb.compiler import naming
from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.errors import FlowError
from cteflow_nb.formats import python_calls, python_forms, python_runs
from cteflow_nb.formats.python_text import Call, Code, flat, is_name, laid_out, statement
from cteflow_nb.graph import edits, order
from cteflow_nb.graph.document import Document, Node
from cteflow_nb.sql.names import matches
from cteflow_nb.sql.values import Value, spelled
from cteflow_nb.steps.base.variables import Variable

LONGEST_CHAIN = 8
_TAKEN = frozenset({"cf", "db", "flow", "pd", "np", "dt", "display", *dir(builtins)})


def write(document: Document, shadowed: Collection[str] = ()) -> str:
    """`shadowed` holds the attributes of flows and handles, which hide a node type's method of the same name."""
    return _Writer(document, shadowed).script()


@dataclass
class _Input:
    """Answers a node type's `arguments` as a handle will when the code runs."""

    writer: "_Writer"
    id: str

    @cached_property
    def cte(self) -> str:
        return naming.cte_names(self.writer.built.nodes)[self.id]

    def _column_named(self, name: str) -> str:
        found = matches(name, (column.name for column in self.writer.analysis.nodes[self.id].columns or ()))
        return found[0] if len(found) == 1 else name

    def _values_of(self, column: str, most: int) -> list[str]:
        raise FlowError("the code must run with no connection.")


class _Writer:
    def __init__(self, document: Document, shadowed: Collection[str]) -> None:
        self.document, self.shadowed = document, shadowed
        self.built = Document()
        """The nodes of the code so far, on which the next call's id depends."""
        self.variables: dict[str, str] = {}
        self.names = set(_TAKEN)
        self.readers = Counter(source for node in document.nodes.values() for source in node.sources)
        cycles = order.cycles(document)
        self.tangled = order.downstream(document, (node_id for cycle in cycles for node_id in cycle))

    @cached_property
    def analysis(self) -> Analysis:
        return Analysis(self.document, None)

    @cached_property
    def in_sql(self) -> set[str]:
        """The words of Custom SQL. An id among them is written out, so that it outlasts edits of the code."""
        texts = (repr(node.params) for node in self.document.nodes.values() if node.type == "custom")
        return {word for text in texts for word in re.findall(r"\w+", text.lower().replace("\\n", " "))}

    def script(self) -> str:
        document, chains = self.document, self._chains()
        result = document.result_id or document.default_result()
        emitted = replace(document, nodes={node.id: node for chain in chains for node in chain})
        is_chosen = result in document.nodes and (document.result_id or emitted.default_result() != result)
        statements = [text for chain in chains for text in self._statements(chain, result if is_chosen else None)]
        ending = [f"flow.result = {self._reference(result)}"] if result and is_chosen else []
        ending += ["flow.locked = True"] if document.locked else []
        sections = ["import cteflow_nb as cf", _spaced(self._opening()), _spaced(statements)]
        sections += [_spaced(list(python_runs.statements(document))), "\n".join(ending)]
        return "\n\n".join(filter(None, sections)) + "\n"

    def _opening(self) -> list[str]:
        document, default = self.document, Document()
        names = ("description", "timezone", "dialect")
        settings = {name: value for name in names if (value := getattr(document, name)) != getattr(default, name)}
        settings |= {"schedule": document.schedule} if document.schedule else {}
        opening = "flow = " + laid_out(Call("cf.Flow", [document.name], settings), used=7)
        return [opening, *(line for variable in document.variables.values() for line in _declared(variable))]

    def _chains(self) -> list[list[Node]]:
        """Runs of nodes of which each is the only reader of the one before. The order is kept: the CTEs follow it."""
        chains: list[list[Node]] = []
        last = ""
        for node in map(self.document.node, self._order()):
            follows = node.sources[:1] == (last,) and self.readers[node.sources[0]] == 1
            if not follows or node.id in self.tangled or last == self.document.result_id:
                chains.append([])
            chains[-1].append(node)
            last = node.id
        return chains

    def _order(self) -> list[str]:
        """As the nodes were added, where that has each after its inputs."""
        place = {node_id: at for at, node_id in enumerate(self.document.nodes)}
        if all(place[source] < place[node.id] for node in self.document.nodes.values() for source in node.sources):
            return list(place)
        return list(order.in_order(self.document))

    def _statements(self, chain: list[Node], result: str | None) -> Iterator[str]:
        """A chain is cut where it grows long, and around a call that is not a link or that takes many lines."""
        start, last = "", ""
        links: list[Call] = []
        for node in chain:
            yield from self._placeholders(node)
            calls, on_flow = self._calls(node)
            is_tall = any("\n" in flat(call) for call in calls)
            if links and (on_flow or is_tall or len(links) >= LONGEST_CHAIN or "\n" in "".join(map(flat, links))):
                yield statement(self._variable(last), start, links)
                links = []
            if not links:
                start = "flow" if on_flow else self._reference(node.sources[0])
            links += calls
            last = node.id
        yield statement(self._variable(last) if self.readers[last] or last == result else "", start, links)

    def _placeholders(self, node: Node) -> Iterator[str]:
        """In a cycle, some node is read before it can be built."""
        for source in map(self.document.node, node.sources):
            if source.id not in self.built.nodes:
                self._record(Node(source.id, source.type))
                yield statement(self._variable(source.id), "flow", [Call("add", [source.type], {"id": source.id})])

    def _record(self, node: Node) -> None:
        self.built = replace(self.built, nodes={**self.built.nodes, node.id: node})

    def _calls(self, node: Node) -> tuple[list[Call], bool]:
        """The call that adds a node and any that sets the rest, and whether the first is a method of the flow."""
        form = self._form(node)
        made = replace(node, params=form.params) if form else node
        common = {name: value for name in ("label", "description") if (value := getattr(node, name))}
        is_read_by_name = not (node.step and node.step.name()) and self.in_sql & naming.names_of(node.id)
        if is_read_by_name or node.id in self.tangled or python_calls.id_for(self.built, made) != node.id:
            common = {"id": node.id, **common}
        self._record(node)
        if form and node.step:
            inputs = [Code(self._reference(source)) for source in node.sources[1:]]
            call = Call(node.step.method, [*inputs, *form.args], {**form.kwargs, **common})
        else:
            inputs = [Code(self._variable(source)) for source in node.sources]
            stated = {name: value for name, value in (("inputs", inputs), ("params", node.params)) if value}
            call = Call("add", [node.type], {**stated, **common})
        # A default that the call fills in, as join() does its type, changes nothing.
        unasked = () if made.meaning == node.meaning else made.params
        settings: dict[str, object] = {name: None for name in unasked if name not in node.params}
        settings |= {"colour": node.colour} if node.colour else {}
        home = self.document.homes.get(node.id)
        is_off = node.disabled if home and python_runs.is_stated(home) else node.id in self.document.disabled
        settings |= {"disabled": True} if is_off else {}
        return [call, *([Call("set", (), settings)] if settings else [])], not (form and node.sources)

    def _form(self, node: Node) -> python_forms.Form | None:
        """None where the method of the node's type cannot state it."""
        step = type(node.step) if node.step else None
        if step is None or node.id in self.tangled or step.inputs not in (None, len(node.sources)):
            return None
        if python_calls.methods(on_node=bool(node.sources)).get(step.method) is not step:
            return None
        if not is_name(step.method) or step.method.startswith("_") or step.method in self.shadowed:
            return None
        if not {*python_calls.COMMON} <= {*python_calls.keywords(step, len(node.sources[:1]))[1]}:
            return None
        form = python_forms.shortest(step, node.params, [_Input(self, source) for source in node.sources])
        unset = form.params.keys() - node.params.keys() if form else ()
        return form if all(is_name(name) and name not in ("colour", "disabled") for name in unset) else None

    def _reference(self, node_id: str) -> str:
        return self.variables.get(node_id) or f"flow[{flat(node_id)}]"

    def _variable(self, node_id: str) -> str:
        """A name from the node's id, or from its label where the id is only a number."""
        if node_id not in self.variables:
            node = self.document.nodes[node_id]
            text = node.label if node.label and re.fullmatch(r"[a-z_-]*[\d_-]+", node_id) else node_id
            words = re.findall(
                r"[a-z0-9]+", unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
            )
            stem = "_".join(words[:4])[:32].strip("_") or "node"
            if not is_name(stem) or stem in _TAKEN:
                stem = f"node_{stem}" if stem[0].isdigit() else f"{stem}_node"
            self.variables[node_id] = edits.free_id(self.names, stem, numbered=False)
            self.names.add(self.variables[node_id])
        return self.variables[node_id]


def _declared(variable: Variable) -> Iterator[str]:
    """A date or a time is written as text, which needs no import."""

    def plain(value: Value | None) -> object:
        return spelled(value) if isinstance(value, date) else value

    kind = variable.type if isinstance(variable.default, date) else None
    limits = {"choices": list(map(plain, variable.choices)) or None, "min": variable.min, "max": variable.max}
    given = {name: value for name, value in {"type": kind, **limits}.items() if value is not None}
    yield statement("", "flow", [Call("variable", [variable.name, plain(variable.default)], given)])
    if spelled(variable.value) != spelled(variable.default):
        yield f"flow.variables[{flat(variable.name)}] = {flat(plain(variable.value))}"


def _spaced(statements: list[str]) -> str:
    """With an empty line around each statement of several lines."""
    text = "\n".join(f"\0{one}\0" if "\n" in one else one for one in statements)
    return re.sub(r"\0?\n\0|\0\n", "\n\n", text).strip("\0")
