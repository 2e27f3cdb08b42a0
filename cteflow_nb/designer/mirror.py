"""Keeps the pages' picture of a flow up to date: its shape at once, and its problems when the database has answered."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from cteflow_nb.compiler.query import Compiled
from cteflow_nb.engines import jobs
from cteflow_nb.errors import FlowError
from cteflow_nb.flow import execution
from cteflow_nb.flow.state import State
from cteflow_nb.formats.files import EditedElsewhere
from cteflow_nb.views import cards
from cteflow_nb.views.cards import Json


class Mirror:
    def __init__(self, state: State, send: Callable[[Json], None]) -> None:
        self.compiled: Mapping[str, Compiled] = {}
        self._state, self._send = state, send
        self._sent: dict[str, Json] = {}
        self._asked: object = None
        self._checking: jobs.Job | None = None
        self._unreachable: str | None = None
        self._epoch, self._db = 0, state.db

    def snapshot(self) -> Json:
        """All that a new view needs. Until the first one asks, nothing is worked out or sent."""
        with self._state.lock:
            if self._changed not in self._state.observers:
                self._state.observers.append(self._changed)
            self._asked = None  # the tables may have changed since the last view opened
            self._changed()
            viewport = self._state.document.viewport
            update = {"cards": list(self._sent.values()), "removed": [], "status": self._status()}
            return {**cards.fixed(), "viewport": viewport, "update": update}

    def refresh(self) -> None:
        """Ask the database again, and mark every preview as out of date."""
        with self._state.lock:
            self._epoch += 1
            self._changed()

    def close(self) -> None:
        with self._state.lock, suppress(ValueError):
            if self._checking:
                self._checking.cancel()
            self._state.observers.remove(self._changed)

    def _changed(self) -> None:
        if self._db is not self._state.db:
            self._epoch, self._db, self._unreachable = self._epoch + 1, self._state.db, None
        stamps = cards.stamps(self._state.document, self._epoch)
        if (stamps, self._epoch) != self._asked:
            self._asked = stamps, self._epoch
            self._check()
        current = cards.cards(self._state.document, self.compiled, stamps)
        changed = [card for node_id, card in current.items() if self._sent.get(node_id) != card]
        removed, self._sent = list(self._sent.keys() - current.keys()), current
        self._send({"cards": changed, "removed": removed, "status": self._status()})

    def _check(self) -> None:
        document, db = self._state.document, self._state.db

        def check(job: jobs.Job) -> None:
            compiled: Mapping[str, Compiled] = {}
            try:
                analysis, error = execution.analyse_anyhow(document, db, job)
                compiled, unreachable = analysis.nodes, str(error) if error else None
            except Exception as error:  # the page must not show "checking" for good
                unreachable = f"the flow could not be checked: {error}"
            with self._state.lock:
                if not job.cancelled:
                    self.compiled, self._unreachable, self._checking = compiled, unreachable, None
                    self._changed()

        if self._checking:
            self._checking.cancel()
        self._checking = jobs.Job()
        jobs.start(check, self._checking)

    def _status(self) -> Json:
        state, document = self._state, self._state.document
        try:
            result, problem = document.result(), None
        except FlowError as error:
            result, problem = None, str(error) if document.nodes else None
        origin = next(iter(state.files), None)
        return {
            **{key: getattr(document, key) for key in ("name", "description", "timezone")},
            "result": result,
            "problem": self._unreachable or problem,
            "canUndo": bool(state.past),
            "canRedo": bool(state.future),
            "checking": self._checking is not None,
            "file": state.home and state.home.path.name,
            "suggestedPath": str(origin) if origin and not state.home else None,
            "saveError": state.save_error and str(state.save_error),
            "conflict": isinstance(state.save_error, EditedElsewhere),
            "notices": list(state.notices),
            "connection": state.db and {"title": state.db._title, "embedded": state.db._embedded},
            "epoch": self._epoch,
        }
