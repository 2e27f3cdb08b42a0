"""The writes that a walk has come by. A step that reads a written table follows from those, as from its inputs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from cteflow_nb.runs.products import Effect


class Ledger:
    def __init__(self, callers: Mapping[str, int]) -> None:
        """`callers` is what the step that called this flow has `seen`."""
        self.effects: list[tuple[str, Effect]] = []
        self._callers = callers
        self._states: dict[str, dict[str, int]] = defaultdict(dict)

    @property
    def tables(self) -> set[str]:
        return {*self._callers, *list(self._states)}

    def note(self, writer: str, effects: Iterable[Effect]) -> None:
        for effect in effects:
            self.effects.append((writer, effect))
            states = self._states[effect.name]
            states[writer] = hash((states.get(writer), effect.number))

    def seen(self, tables: Iterable[str], is_ordered: Callable[[str], bool]) -> dict[str, int]:
        """A number for each of the tables that has been written, which changes with those writes.

        A writer in no order with the reader is left out, or the number would depend on which of them went first.
        """
        found = {}
        for table in sorted({*tables} & self.tables):
            own = sorted(state for writer, state in dict(self._states.get(table, {})).items() if is_ordered(writer))
            if own or table in self._callers:
                found[table] = hash((self._callers.get(table), *own))
        return found
