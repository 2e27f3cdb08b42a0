"""Keeps every view's picture of one flow up to date, by sending what has changed."""

import functools
import threading
import time
from collections.abc import Callable, Mapping

from cteflow_nb.compiler import needs_run
from cteflow_nb.designer.checking import Checking
from cteflow_nb.designer.counting import Counting
from cteflow_nb.designer.presence import Presence
from cteflow_nb.designer.previews import Previews, Question
from cteflow_nb.designer.watching import Watching
from cteflow_nb.errors import FlowError
from cteflow_nb.flow.state import State
from cteflow_nb.formats.files import EditedElsewhere
from cteflow_nb.graph.document import Document
from cteflow_nb.views import cards
from cteflow_nb.views.cards import Json

Send = Callable[[Json], None]
PAUSE_SECONDS = 0.05  # between updates: Jupyter drops messages that come too fast
RUN_SHARE = 0.1  # of a run's time that telling of it may take, since its steps wait meanwhile
MOST_NOTICES = 50


class Mirror:
    """A flow has one while it has a view, however many designers show it. Call it with the flow's lock held."""

    def __init__(self, state: State) -> None:
        self.checking, self.counting = Checking(state, self._checked), Counting(state, self)
        self.previews, self._watching = Previews(), Watching(state, self)
        self._state, self._presence, self._cards = state, Presence(), cards.Cards()
        self._stamps = cards.Stamps()
        self._views: dict[str, Send] = {}
        self._sent: dict[str, Mapping[str, Json]] = {}
        self._needs_run: tuple[Document | None, bool] = None, False
        self._status_sent: Json = {}
        self._epoch, self._checked_epoch, self._db = 0, -1, state.db
        self._version, self._watcher = state.db and state.db._version, self._tables_changed
        if state.db:
            state.db._watch(self._watcher)
        self._number, self._last, self._cost = 0, 0.0, 0.0
        self._timer: threading.Timer | None = None

    @classmethod
    def of(cls, state: State) -> "Mirror":
        return next((observer for observer in state.observers if isinstance(observer, cls)), None) or cls(state)

    def join(self, view: str, person: Json, send: Send) -> Json:
        """All that a view needs. It asks again if it has missed an update."""
        if not self._views:
            self._state.observers.append(self)
        self._presence.hear(view, person)
        self._checked_epoch = -1  # the tables may have changed since the last view opened
        self._watching.forget()
        self._views.pop(view, None)
        self._publish()
        self._views[view] = send
        whole = {kind: {"changed": list(items.values()), "removed": []} for kind, items in self._sent.items()}
        update = {**whole, "status": self._status_sent, "number": self._number}
        return {**cards.fixed(), "viewport": self._state.document.viewport, "update": update}

    def hear(self, view: str, person: Json) -> None:
        if view in self._views:
            self._presence.hear(view, person)
            self()

    def leave(self, gone: Callable[[str, Send], bool]) -> None:
        for view in [view for view, send in self._views.items() if gone(view, send)]:
            del self._views[view]
            self._presence.leave(view)
        if self._views:
            self._publish()
        elif self in self._state.observers:
            self._state.observers.remove(self)
            self.checking.stop()
            self.counting.stop()

    def refresh(self) -> None:
        """Ask the database again, and mark every preview and count as out of date."""
        self._next_epoch()
        self()

    def question(self, node_id: str, failing: bool) -> Question:
        self.flush()
        return Question.of(self._state, node_id, failing, self._epoch)

    def _next_epoch(self) -> None:
        self._epoch += 1
        self.previews.clear()

    def _tables_changed(self) -> None:
        with self._state.lock:
            self()

    def sizer(self, node_id: str) -> Callable[..., None]:
        """`Counting.previewed`, for the node as it is now."""
        self.flush()
        return functools.partial(self.counting.previewed, node_id, self.counting.stamps.get(node_id, 0))

    def __call__(self) -> None:
        """The flow has changed."""
        running = self._state.run and self._state.run.status == "running"
        pause = max(PAUSE_SECONDS, min(self._cost / RUN_SHARE, 1)) if running else PAUSE_SECONDS
        wait = self._last + pause - time.monotonic()
        if wait <= 0:
            self._publish()
        elif self._timer is None:
            self._timer = threading.Timer(wait, self.flush)
            self._timer.daemon = True
            self._timer.start()

    def flush(self) -> None:
        """Send now what is waiting for the pause to end."""
        with self._state.lock:
            if self._timer:
                self._publish()

    def _publish(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self not in self._state.observers:
            return
        document, started = self._state.document, time.thread_time()
        self._check(document)
        shown = self._cards.of(document, self.checking.compiled)
        current: dict[str, Mapping[str, Json]] = {
            "cards": shown,
            "containers": cards.containers(document),
            "annotations": cards.annotations(document),
            "orderings": cards.orderings(document),
            "sizes": self.counting.sizes(),
            **self._watching.look(shown),
        }
        update = {kind: _difference(self._sent.get(kind, {}), items) for kind, items in current.items()}
        update["sizes"]["removed"] = []  # a page sees for itself which are out of date, so no message lists them all
        status, self._sent = self._status(), current
        if status != self._status_sent or any(any(part.values()) for part in update.values()):
            self._number, self._status_sent = self._number + 1, status
            for send in set(self._views.values()):
                send({"update": {**update, "status": status, "number": self._number}})
        self._last, self._cost = time.monotonic(), time.thread_time() - started

    def _check(self, document: Document) -> None:
        db = self._state.db
        if db is not self._db:
            self._db, self.checking.unreachable = db, None
            if db:
                db._watch(self._watcher)
        if self._version != (version := db and db._version):
            self._version = version
            self._next_epoch()
        stamps = self._stamps.of(document, self._epoch)
        if (stamps, self._epoch) != (self.counting.stamps, self._checked_epoch):
            self._checked_epoch = self._epoch
            self.counting.renew(stamps)
            self.checking.start()

    def _checked(self) -> None:
        if not self.checking.unreachable:
            self.counting.start(exact=False)
        self()

    def _status(self) -> Json:
        state, document = self._state, self._state.document
        try:
            result, problem = document.result(), None
        except FlowError as error:
            result, problem = None, str(error) if document.nodes else None
        if self._needs_run[0] is not document:
            self._needs_run = document, needs_run.is_needed(document)
        origin, past, future = next(iter(state.files), None), state.history.past, state.history.future
        return {
            **{key: getattr(document, key) for key in ("name", "description", "timezone", "dialect", "locked")},
            "schedule": {key: str((document.schedule or {}).get(key) or "") for key in ("cron", "timezone")},
            "result": result,
            "problem": self.checking.unreachable or problem,
            "undo": past[-1].title if past else None,
            "redo": future[-1].title if future else None,
            "revision": past[-1].number if past else 0,
            "checking": self.checking.running,
            "counting": self.counting.mode,
            "variables": [variable.shown() for variable in document.variables.values()],
            "checks": self.checking.finished,
            "file": state.home and state.home.path.name,
            "suggestedPath": str(origin) if origin and not state.home else None,
            "saveError": state.save_error and str(state.save_error),
            "conflict": isinstance(state.save_error, EditedElsewhere),
            "notices": state.notices[:MOST_NOTICES],
            "noticeCount": len(state.notices),
            "connection": state.db and {"title": state.db._title, "embedded": state.db._embedded},
            "epoch": self._epoch,
            "run": self._watching.run,
            "recorded": self._watching.recorded,
            "needsRun": self._needs_run[1],
            "people": self._presence.people(),
        }


def _difference(sent: Mapping[str, Json], current: Mapping[str, Json]) -> Json:
    changed = [item for key, item in current.items() if (old := sent.get(key)) is not item and old != item]
    return {"changed": changed, "removed": list(sent.keys() - current.keys())}
