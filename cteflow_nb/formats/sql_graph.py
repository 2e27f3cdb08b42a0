"""The parts of a query as Custom SQL nodes, named and wired so that each name reads what it read in the query."""

import re
from contextlib import suppress
from dataclasses import replace

from cteflow_nb.compiler import naming
from cteflow_nb.errors import FlowError, listing
from cteflow_nb.formats.sql_parts import Part, Parts, tables
from cteflow_nb.graph import edits, order
from cteflow_nb.graph.document import MAX_NODES, Document, Node
from cteflow_nb.sql.dialects import Dialect
from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import shortened
from cteflow_nb.sql.splice import rename_tables
from cteflow_nb.steps import STEPS
from cteflow_nb.steps.custom import Custom

RESULT = "result"
_PASSES = " (disabled, so its rows pass through)"


def graph(parts: Parts, dialect: Dialect, blank: Document) -> Document:
    if len(parts.ctes) >= MAX_NODES:
        raise FlowError(f"a flow can have {MAX_NODES:,} nodes at most, and this query has {len(parts.ctes):,} CTEs.")
    return _Graph(parts, dialect).document(blank)


def _only_reads(sql: str) -> bool:
    """The query is `SELECT * FROM name` or `TABLE name`."""
    return [token.text.lower() for token in code(sql)[:-1]] in (["select", "*", "from"], ["table"])


class _Graph:
    def __init__(self, parts: Parts, dialect: Dialect) -> None:
        self.parts, self.dialect = parts, dialect
        self.reads: dict[Part, dict[str, Part]] = {}
        """The CTE that each name in a part stands for."""
        self.tables: dict[Part, list[str]] = {}
        self._resolve()
        main = parts.main
        # The compiler writes a comment before each CTE, and ends on the last, with a LIMIT for a preview.
        self.is_compiled = (
            all(cte.comments and cte.name and re.fullmatch(r"a_\w+", cte.name.name) for cte in parts.ctes)
            and _only_reads(re.sub(r"\nLIMIT \d+$", "", main.body))
            and list(self.reads[main].values()) == parts.ctes[-1:]
        )
        is_bare = _only_reads(main.body) and self.reads[main] and not re.search(r"--|/\*", main.body)
        self.result = next(iter(self.reads[main].values())) if is_bare and not main.comments else main
        self.kept = [*parts.ctes, main] if self.result is main else parts.ctes
        self.ids = self._ids()

    def _key(self, name: str) -> str:
        return shortened(name.lower() if self.dialect.ignores_case else name)

    def _resolve(self) -> None:
        every: dict[str, Part] = {}
        for cte in self.parts.ctes:
            assert cte.name
            if every.setdefault(self._key(cte.name.name), cte) is not cte:
                raise FlowError(f'two CTEs are named "{cte.name.name}". Rename one.')
        visible = dict(every) if self.parts.recursive else {}
        for key, part in [*every.items(), ("", self.parts.main)]:
            names = tables(part.body)
            self.reads[part] = {name: visible[self._key(name)] for name in names if self._key(name) in visible}
            self.tables[part] = [name for name in names if name not in self.reads[part]]
            visible[key] = part

    def _sources(self, part: Part) -> list[Part]:
        return [source for source in dict.fromkeys(self.reads[part].values()) if source is not part]

    def _ids(self) -> dict[Part, str]:
        """Each CTE's name, but for one that a node would take for the name of a table that it reads."""
        wanted = {part: part.name.name if part.name else RESULT for part in self.kept}
        if self.is_compiled:
            wanted = {part: name.removeprefix(naming.PREFIX) for part, name in wanted.items()}
        readers: dict[str, list[Part]] = {}
        for part, names in self.tables.items():
            for name in names:
                readers.setdefault(name.lower(), []).append(part)
        ids: dict[Part, str] = {}
        taken, used = set(wanted.values()), set()
        for part, node_id in wanted.items():
            clashes = naming.names_of(node_id) & readers.keys()
            hides_a_table = any(
                naming.is_prefixed(name, node_id) or part in self._upstream(readers[name]) for name in clashes
            )
            if hides_a_table or node_id in used or not node_id.strip():
                stem = naming.sanitised(node_id) if node_id.strip() else "cte"
                while node_id in taken or naming.names_of(node_id) & readers.keys():
                    taken.add(node_id)
                    node_id = edits.free_id(taken, stem, numbered=False)
            ids[part] = node_id
            taken.add(node_id)
            used.add(node_id)
        return ids

    def _upstream(self, parts: list[Part]) -> set[Part]:
        found: set[Part] = set()
        waiting = list(parts)
        while waiting:
            new = set(self._sources(waiting.pop())) - found
            found |= new
            waiting += new
        return found

    def document(self, blank: Document) -> Document:
        document = replace(blank, nodes={self.ids[part]: self._node(part) for part in self.kept})
        for cycle in order.cycles(document):
            raise FlowError(f"the CTEs {listing(cycle)} read one another. A recursive CTE may read only itself.")
        result = self.ids[self.result]
        return document if document.default_result() == result else edits.choose_result(document, result)

    def _node(self, part: Part) -> Node:
        sources = tuple(self.ids[source] for source in self._sources(part))
        recursive = part in self.reads[part].values()
        is_fenced = part.is_materialized and not self.is_compiled  # the compiler will set its own fences again
        sql = part.enclosed(recursive=recursive) if recursive or is_fenced or not part.is_plain else part.body
        names = {
            name: spelling
            for name, source in self.reads[part].items()
            if source is not part and (spelling := _spelling(name, self.ids[source], sources)) != name
        }
        if names:
            sql = rename_tables(sql, names.get, is_query=True)
        node = Node(self.ids[part], Custom.type, sources, {"custom_sql": sql}, description="\n".join(part.comments))
        if not part.name:
            return node
        if not self.is_compiled:
            typed = part.name.text if part.name.kind == "word" else part.name.name
            return replace(node, label=typed if typed != node.id and typed.strip() else "")
        heading, *notes = part.comments
        label = heading.removesuffix(_PASSES)
        return replace(
            node,
            label="" if label in (step.title for step in STEPS.values()) else label,
            description="\n".join(notes),
            disabled=label != heading and len(sources) == 1 and _only_reads(sql),
        )


def _spelling(name: str, node_id: str, sources: tuple[str, ...]) -> str:
    """The name as typed if it stands for that one of these inputs, and else the shortest that does."""
    for spelling in (name, *sorted(naming.names_of(node_id), key=lambda other: (len(other), other))):
        with suppress(FlowError):
            if naming.named(spelling, sources) == node_id:
                return spelling
    raise FlowError(f'"{name}" cannot be told from the names of the other CTEs that are read with it. Rename it.')
