"""A flow's variables."""

from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from cteflow_nb.compiler import variables
from cteflow_nb.errors import FlowError
from cteflow_nb.flow.base import FlowBase, NodeRef
from cteflow_nb.flow.state import State
from cteflow_nb.graph.document import Document
from cteflow_nb.steps.base.variables import Variable

if TYPE_CHECKING:
    from cteflow_nb.flow.controls import Controls


class Varying(FlowBase):
    def variable(
        self,
        name: str,
        default: object,
        *,
        type: str | None = None,
        choices: Iterable[object] | None = None,
        min: float | None = None,
        max: float | None = None,
    ) -> None:
        """Declare a variable, or declare it anew. Any parameter can then hold `{name}`.

        `type` is "text", "integer", "number", "boolean", "date" or "timestamp"; if not given, that of the default.
        """
        _declare(self._state, Variable.declared(name, default, type, choices, min, max))

    @property
    def variables(self) -> MutableMapping[str, Any]:
        """The present value of each variable. Setting one is no edit: it is not saved, undone or locked."""
        return _Values(self._state)

    def controls(self, node: NodeRef | None = None) -> "Controls":
        """A widget for each variable, over a preview of the node that follows them."""
        from cteflow_nb.flow.controls import Controls

        return Controls.of(self._state, None if node is None else self._id(node))


def declare(
    state: State, name: str, type: str, default_text: str, choices: Sequence[str], *, replacing: str | None = None
) -> None:
    """Declare a variable from a form, which has no min or max: those that it had stay while they fit."""
    with state.lock:
        variable = Variable.declared(name.strip(), default_text, type, choices)
        if old := state.document.variables.get(variable.name if replacing is None else replacing):
            with suppress(FlowError):
                variable = Variable.declared(variable.name, default_text, type, choices, old.min, old.max)
        _declare(state, variable, replacing)


def _declare(state: State, variable: Variable, replacing: str | None = None) -> None:
    renames = replacing not in (None, variable.name)
    title = f"Rename the variable {replacing}" if renames else f"Declare the variable {variable.name}"
    state.edit(lambda old: variables.declare(old, variable, replacing), title=title)


def remove(state: State, name: str) -> None:
    state.edit(lambda old: variables.remove(old, name), title=f"Delete the variable {name}")


def set_value(state: State, name: str, text: object) -> None:
    """Give a variable a present value, or the text of one."""
    with state.lock:
        old = _named(state, name)
        new = old.holding(text)
        if new.shown() == old.shown():
            return

        def holding(document: Document) -> Document:
            if (then := document.variables.get(name)) and then.type == new.type:
                with suppress(FlowError):
                    return replace(document, variables={**document.variables, name: then.holding(new.value)})
            return document

        state.document = holding(state.document)
        for changes in (state.history.past, state.history.future):  # so that undoing an edit leaves the value alone
            for at, change in enumerate(list(changes)):
                changes[at] = change._replace(before=holding(change.before), after=holding(change.after))
        state.notify()


class _Undeclared(FlowError, KeyError):
    __str__ = Exception.__str__


def _named(state: State, name: str) -> Variable:
    if name not in (declared := state.document.variables):
        raise _Undeclared(variables.unknown(str(name), declared))
    return declared[name]


class _Values(MutableMapping[str, Any]):
    def __init__(self, state: State) -> None:
        self._state = state

    def __getitem__(self, name: str) -> Any:
        return _named(self._state, name).value

    def __setitem__(self, name: str, value: object) -> None:
        set_value(self._state, name, value)

    def __delitem__(self, name: str) -> None:
        remove(self._state, _named(self._state, name).name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._state.document.variables)

    def __len__(self) -> int:
        return len(self._state.document.variables)

    def __repr__(self) -> str:
        return repr(dict(self))

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)
