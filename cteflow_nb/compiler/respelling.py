"""A node's parameters with new names for columns. It goes by the kinds of field, and knows no node types."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

from cteflow_nb.compiler import naming
from cteflow_nb.compiler.reading import Reader, column_names
from cteflow_nb.compiler.renaming import short_name
from cteflow_nb.graph.document import Node
from cteflow_nb.sql.carrying import Renames, aliased, carried
from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.names import matches, quote
from cteflow_nb.sql.parsing import Unreadable
from cteflow_nb.steps.base.fields import ColumnName, Expression, Field, NewName, Query, SelectItem, Text, as_text
from cteflow_nb.steps.base.lists import Many, Rows

Change = Callable[[Text, str], str]  # a field, and its text or else its default


def _mapped(node: Node, change: Change) -> Node:
    """The node with each text of its parameters changed. Those that stay are stored as they were."""

    def value(field: Field[Any], stored: Any) -> Any:
        if isinstance(field, Many | Rows):
            items = field.items(stored)
            changed = [value(field.each, i) if isinstance(field, Many) else each(field.parts, i) for i in items]
            return stored if changed == items else changed
        if not isinstance(field, Text) or isinstance(stored, list | tuple | Mapping):
            return stored
        text = as_text(stored) if as_text(stored).strip() else field.default
        return stored if (new := change(field, text)) == text else new

    def each(fields: Mapping[str, Field[Any]], stored: Any) -> Any:
        if not isinstance(stored, Mapping):
            return stored
        changed = {name: value(field, stored.get(name)) for name, field in fields.items()}
        return {**stored, **{name: new for name, new in changed.items() if new is not stored.get(name)}}

    params = each(node.step.fields if node.step else {}, node.params)
    return node if params == node.params else replace(node, params=params)


def _with_text(node: Node, number: int, new: str) -> Node:
    seen = count()
    return _mapped(node, lambda _, text: new if next(seen) == number else text)


class Respelling:
    def __init__(self, reader: Reader, node: Node) -> None:
        self.node, self.analysis, self.find = node, reader.analysis, reader.typed(node)
        self.dialect = self.analysis.written_in
        self.ctes = {source: self.analysis.nodes[source].cte for source in node.sources}

    def following(self, renames: Renames) -> Iterator[Node]:
        """Versions of the node over inputs with renamed columns, the least changed first. Raises Unsafe."""

        def change(field: Text, text: str) -> str:
            if isinstance(field, ColumnName):
                return self._name(field, text, renames)
            if not isinstance(field, Expression) or not code(text):
                return text
            before, sql, after = self._as_query(field, text)
            result = carried(before + sql + after, self.find, renames, self.dialect)[len(before) : -len(after)]
            return text if result == sql else result

        def replacing(field: Text, text: str) -> str:
            return self._name(field, text, renames) if isinstance(field, NewName) else text

        yield (node := _mapped(self.node, change))
        if (other := _mapped(node, replacing)) is not node:  # a node may replace a column by making one of its name
            yield other

    def naming(self, old: str, new: str) -> Iterator[Node]:
        """Versions of the node that may give a column under a new name, by a parameter of its own."""
        texts: list[tuple[Text, str]] = []

        def collect(field: Text, text: str) -> str:
            texts.append((field, text))
            return text

        yield from self._listing(old, new)
        _mapped(self.node, collect)
        for number, (field, text) in sorted(enumerate(texts), key=lambda entry: not entry[1][1]):
            for changed in self._named(field, text, old, new):
                yield _with_text(self.node, number, changed)

    def _listing(self, old: str, new: str) -> Iterator[Node]:
        """A field whose rows are a column and a new name may rename: by one row more, or one fewer."""
        for key, field in (self.node.step.fields if self.node.step else {}).items():
            parts = field.parts if isinstance(field, Rows) else {}
            found = [[name for name in parts if isinstance(parts[name], kind)] for kind in (ColumnName, NewName)]
            if isinstance(field, Rows) and len(parts) == 2 and all(found):
                (column,), (alias,) = found
                rows, back = field.items(self.node.params.get(key)), {column: new, alias: old}
                rows = [row for row in rows if row != back] if back in rows else [*rows, {column: old, alias: new}]
                others = {name: value for name, value in self.node.params.items() if name != key}
                yield replace(self.node, params={**self.node.params, key: rows} if rows else others)

    def _named(self, field: Text, text: str, old: str, new: str) -> Iterator[str]:
        if isinstance(field, NewName) and (not text or matches(old, [text, text.strip()])):
            yield new
        elif isinstance(field, Query | SelectItem) and text:
            before, sql, after = self._as_query(field, text)
            position = column_names(self.analysis, self.node.id).index(old) if isinstance(field, Query) else 0
            try:
                for version in aliased(before + sql + after, self.find, position, new, self.dialect):
                    yield version[len(before) : -len(after)]
            except Unreadable:
                return

    def _name(self, field: Text, text: str, renames: Renames) -> str:
        side = getattr(field, "side", None)
        for source in self.node.sources if side is None else self.node.sources[side : side + 1]:
            known = column_names(self.analysis, source)
            found = matches(text, known) or matches(text.strip(), known)
            if len(found) == 1 and (new := renames.get(self.ctes[source], {}).get(found[0])):
                return new
        return text

    def _as_query(self, field: Expression, text: str) -> tuple[str, str, str]:
        """A parameter's SQL, between what makes a query of it."""
        if isinstance(field, Query):
            return "", text, "\n"
        tables = ", ".join(quote(short_name(source, self.ctes, self.ctes)) for source in self.ctes)
        rest = f" FROM {tables}" if tables else ""
        if isinstance(field, SelectItem):
            return "SELECT ", self._entry(text), f"\n{rest}"
        return "SELECT (", text, f"\n){rest}"

    def _entry(self, text: str) -> str:
        """An entry of a list of columns as SQL. It is a name, in any letter case, wherever it can be one."""
        sources, prefix, name = list(self.ctes), "", text.strip()
        qualified = re.fullmatch(r'((\w+|"[^"]+")\.)(.+)', name, re.DOTALL)
        if qualified and (source := naming.named(qualified[2].strip('"'), sources)):
            sources, prefix, name = [source], qualified[1], qualified[3]
        found = matches(name, (known for source in sources for known in column_names(self.analysis, source)))
        return prefix + quote(found[0]) if found else text
