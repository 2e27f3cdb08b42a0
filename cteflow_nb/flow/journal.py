"""A run's log, which also goes to its history and wakes the flow's observers."""

import time
import weakref

from cteflow_nb.flow.state import State
from cteflow_nb.runs.history import Recorder
from cteflow_nb.runs.reports import Event


class Journal:
    """It is apart from the run, which nothing but its user may hold: a run that is let go of drops its tables."""

    def __init__(self, state: State, recorder: Recorder | None) -> None:
        self.events: list[Event] = []
        self._recorder, self._state = recorder, weakref.ref(state)

    def __call__(self, event: Event | None) -> None:
        if event:
            self.events.append(event)
            if self._recorder:
                self._recorder.add(event)
        if (state := self._state()) and state.observers:
            with state.lock:
                state.notify()

    def rest(self, last: Event) -> None:
        """The run has come to rest, which its observers are yet to be told."""
        self.events.append(last)
        if self._recorder:
            self._recorder.add(last)
            self._recorder.close()
            if self._recorder.trouble:
                self.events.append(Event(time.time(), None, "warning", self._recorder.trouble))
