"""Widgets for a flow's variables, over a preview that follows them."""

import functools
from collections.abc import Iterable
from concurrent import futures
from html import escape
from typing import Any, Self

import ipywidgets
import pandas as pd

from cteflow_nb.engines import Database, jobs
from cteflow_nb.engines.rows import Rows
from cteflow_nb.errors import FlowError
from cteflow_nb.flow import execution
from cteflow_nb.flow.state import State
from cteflow_nb.flow.variables import set_value
from cteflow_nb.graph import order
from cteflow_nb.graph.document import Document
from cteflow_nb.views import controls

ROWS = 20


class Controls(ipywidgets.VBox):  # type: ignore[misc]
    """`widgets` holds each variable's widget by name, and `result` is the preview as a DataFrame."""

    def __init__(self, state: State, node_id: str | None) -> None:
        self._state: State | None = state
        self._node_id = node_id
        self.widgets: dict[str, Any] = {}
        self._forms: dict[str, object] = {}
        self._previewed: object = None
        self._job = jobs.Job()
        self._frame: pd.DataFrame | None = None
        self._running: futures.Future[None] | None = None
        self._table_html = ""
        self._bar = ipywidgets.Box(layout={"flex_flow": "row wrap", "grid_gap": "2px 16px"})
        self._refusal, self._table = ipywidgets.HTML(), ipywidgets.HTML()
        super().__init__([self._bar, self._refusal, self._table])
        with state.lock:
            state.observers.append(self._follow)
            self._follow()

    @classmethod
    def of(cls, state: State, node_id: str | None) -> Self:
        """A cell that is run again shows the same controls, so that no forgotten ones go on querying."""
        with state.lock:
            for observer in state.observers:
                if isinstance(found := getattr(observer, "__self__", None), cls) and found._node_id == node_id:
                    found._previewed = None
                    found._follow()
                    return found
            return cls(state, node_id)

    @property
    def result(self) -> pd.DataFrame | None:
        """The rows that are shown, once the preview has run; None if it failed."""
        while (running := self._running) and not running.done():
            futures.wait([running], timeout=0.1)
        return self._frame

    def close(self) -> None:
        if state := getattr(self, "_state", None):
            with state.lock:
                state.observers.remove(self._follow)
                self._job.cancel()
                self._state = self._previewed = None
            _close([*self.widgets.values(), *self.children, self.layout])
        super().close()

    def _follow(self) -> None:
        if (state := self._state) is None:
            return
        document = state.document
        self._show_variables(document)
        if (subject := (state.db, self._subject(document))) != self._previewed:
            self._previewed = subject
            self._job.cancel()
            self._job = jobs.Job()
            self._table.value = controls.running(self._table_html)
            self._running = jobs.start(functools.partial(self._preview, state, document, state.db), self._job)

    def _show_variables(self, document: Document) -> None:
        forms = {name: controls.form(variable) for name, variable in document.variables.items()}
        kept = {name: widget for name, widget in self.widgets.items() if forms.get(name) == self._forms[name]}
        gone = [widget for name, widget in self.widgets.items() if name not in kept]
        self.widgets, self._forms = {}, dict(forms)
        for name, variable in document.variables.items():
            widget = self.widgets[name] = kept.get(name) or controls.widget(variable)
            widget.value = controls.held(variable)
            if name not in kept:
                widget.observe(functools.partial(self._moved, name), "value")
        self._bar.children = list(self.widgets.values())
        self._refusal.value = "" if forms else controls.NO_VARIABLES
        _close(gone)

    def _moved(self, name: str, change: Any) -> None:
        if (state := self._state) is None:
            return
        with state.lock:
            if (variable := state.document.variables.get(name)) is None or change.new == controls.held(variable):
                return  # the widget only followed the flow
            refusal = ""
            try:
                set_value(state, name, "" if change.new is None else change.new)
            except FlowError as error:
                refusal = controls.message(str(error))
            self._show_variables(state.document)
            self._refusal.value = refusal

    def _subject(self, document: Document) -> object:
        """All of a document that the preview depends on."""
        try:
            target = document.node(self._node_id or document.result()).id
        except FlowError as error:
            return str(error)
        nodes = map(document.node, sorted(order.upstream(document, [target])))
        own = [(node.id, node.name, node.fingerprint, node.id in document.disabled) for node in nodes]
        return target, own, document.timezone, [variable.shown() for variable in document.variables.values()]

    def _preview(self, state: State, document: Document, db: Database | None, job: jobs.Job) -> None:
        frame = None
        try:
            node = document.node(self._node_id or document.result())
            outcome = execution.run(document, db, job, node.id, Rows.joined, ROWS + 1)
            rows = outcome.value.frame(document.timezone)
            frame = rows.head(ROWS)
            html = controls.table(node.name, frame, outcome.warnings, has_more=len(rows) > ROWS)
        except Exception as error:  # nothing else would show what goes wrong in a thread
            html = controls.message(str(error) if isinstance(error, FlowError) else f"cteflow-nb failed: {error!r}")
        with state.lock:
            if not job.cancelled:
                self._frame = frame
                self._table.value = self._table_html = html

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        """With no kernel, a saved notebook shows the values and the rows that they gave when the cell ran."""
        bundle = super()._repr_mimebundle_(**kwargs)
        if bundle and self._running and self._state:
            futures.wait([self._running], timeout=2)
            rows = self._table_html if self._running.done() else ""
            bundle["text/html"] = f'<p class="tex2jax_ignore mathjax_ignore">{escape(repr(self))}</p>{rows}'
        return bundle

    def __repr__(self) -> str:
        declared = self._state.document.variables.values() if self._state else ()
        values = ", ".join(f"{variable.name}={variable.value}" for variable in declared)
        return f"Controls({values})"


def _close(widgets: Iterable[Any]) -> None:
    for widget in widgets:
        for part in filter(None, (widget, getattr(widget, "layout", None), getattr(widget, "style", None))):
            part.close()  # each has a comm of its own
