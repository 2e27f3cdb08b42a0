"""Carry new names of columns down a flow. Each node's new query is checked against its old one."""

import re
from collections.abc import Iterable, Mapping

from cteflow_nb.compiler import variables
from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.compiler.query import Compiled
from cteflow_nb.compiler.reading import Reader
from cteflow_nb.compiler.respelling import Respelling
from cteflow_nb.graph.document import Node
from cteflow_nb.sql.carrying import Renames, Unsafe, check_same
from cteflow_nb.sql.lexer import code
from cteflow_nb.sql.parsing import Unreadable


class Refused(Exception):
    """With the node, the reason and the advice."""


class Renumbered(Exception):
    """With a node and its column, such as `speed_2`, that would take the name that another gives up."""


class Carried(Analysis):
    """An analysis in which each node is first rewritten for the new names of its inputs' columns.

    `given` holds versions of nodes that are only checked. Raises Refused and, if `steady`, Renumbered.
    """

    def __init__(
        self, reader: Reader, given: Mapping[str, Node], targets: Iterable[str], *, steady: bool = False
    ) -> None:
        self.renames: dict[str, dict[str, str]] = {}
        """By CTE."""
        self.checked: dict[str, Node] = {}
        """The nodes that are known to give the rows that they gave."""
        self._reader, self._given, self._steady = reader, given, steady
        super().__init__(reader.analysis.document, reader.catalog, targets, reader.check_cancelled)

    def _compile(self, typed: Node) -> Compiled:
        was = self._reader.analysis.nodes[typed.id]
        if not was.sound:
            return was
        read = {token.name for token in code(was.sql)} if self.renames else set()
        # An input may be read by SQL that is in no query, such as the conditions of a Check.
        read |= {self.nodes[source].cte for source in typed.sources}
        renames = {cte: self.renames[cte] for cte in read if cte in self.renames}
        if not renames and typed.id not in self._given:
            self.checked |= {} if was.passes_through else {typed.id: typed}
            return was
        if was.passes_through:
            self.nodes[typed.id] = super()._compile(typed)
        else:
            try:
                self._rewrite(typed, was, renames)
            except (Unsafe, Unreadable) as error:
                raise Refused(typed, *self._explained(typed, error, renames)) from None
        pairs = self._pairs(was)
        if changed := {old: new for old, new in pairs.items() if old != new}:
            self.renames[was.cte] = changed
        if self._steady and (heirs := [old for old, new in changed.items() if new in pairs]):
            raise Renumbered(typed, heirs[0])
        return self.nodes[typed.id]

    def _rewrite(self, node: Node, was: Compiled, renames: Renames) -> None:
        failures = []
        given = self._given.get(node.id)
        for version in [given] if given else Respelling(self._reader, node).following(renames):
            self._filled[node.id] = variables.filled(version, self.document)
            self.nodes[node.id] = super()._compile(version)
            try:
                self._check(was, renames)
            except Unsafe as error:
                failures.append(error)
            else:
                self.checked[node.id] = version
                return
        raise failures[0]

    def _explained(self, node: Node, error: Exception, renames: Renames) -> tuple[str, str]:
        olds = {old.casefold() for names in renames.values() for old in names}
        for name, variable in self.document.variables.items():
            if f"{{{name}}}" in node.placeholders and str(variable.value).casefold() in olds:
                return f"the variable {name} can hold the old name", "Rename the column after this node."
        if isinstance(error, _Parted):
            return str(error), "Rename the column at this node, which renames it in each input."
        if isinstance(error, _Taken):
            return str(error), "Choose another name."
        return str(error), "Change that, or rename the column after this node."

    def _check(self, was: Compiled, renames: Renames) -> None:
        now = self.nodes[was.node.id]
        if len(now.problems) > len(was.problems) or not now.sound:
            known = [problem.message for problem in was.problems]
            message = next((problem.message for problem in now.problems if problem.message not in known), "an error")
            kind = _Taken if message.startswith("two ") else Unsafe
            raise kind(f"it would fail with: {message.splitlines()[0].split('. ')[0].rstrip('.')}")
        self._check_apart(was, renames)
        check_same(self._reader.bound(was.node.id), self._reader.bound(was.node.id, self))
        if [column.type for column in was.columns or ()] != [column.type for column in now.columns or ()]:
            raise Unsafe("its columns would be of other types")

    def _pairs(self, was: Compiled) -> dict[str, str]:
        pairs = zip(was.columns or (), self.nodes[was.node.id].columns or (), strict=False)
        return {before.name: after.name for before, after in pairs}

    def _check_apart(self, was: Compiled, renames: Renames) -> None:
        """No column may take the name of another, be numbered after it, or become two."""
        pairs, carried = self._pairs(was), {pair for names in renames.values() for pair in names.items()}
        names = [column.name for column in self.nodes[was.node.id].columns or ()]
        taken = {new.casefold() for _, new in carried}
        changed = [new for old, new in pairs.items() if new != old]
        for name in (column.name for column in was.columns or ()):
            if name.casefold() in taken and (name, pairs.get(name)) not in carried:
                lost = len(was.columns or ()) > len(names)
                if lost or any(re.fullmatch(rf"{re.escape(name)}(_\d+)?", new, re.IGNORECASE) for new in changed):
                    raise _Taken(f'it has a column "{name}" already')
        if len(names) > len(pairs) and len(was.node.sources) > 1:
            for old in sorted(old for old, new in carried if old in names and new in names):
                raise _Parted(f'it matches columns by name, and another input has "{old}" too')


class _Taken(Unsafe):
    pass


class _Parted(Unsafe):
    pass
