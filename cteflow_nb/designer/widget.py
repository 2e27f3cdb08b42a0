"""The widget, which passes requests from its views to the flow, and answers and updates back."""

import functools
import json
import logging
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import pandas as pd
import traitlets
from IPython.display import display

from cteflow_nb.designer.arranging import Arranging
from cteflow_nb.designer.edits import Edits
from cteflow_nb.designer.exchange import Exchange
from cteflow_nb.designer.inquiries import Inquiries
from cteflow_nb.designer.keeping import Keeping
from cteflow_nb.designer.mirror import Mirror
from cteflow_nb.designer.naming import Naming
from cteflow_nb.designer.production import Production
from cteflow_nb.designer.queries import Queries
from cteflow_nb.designer.running import Running
from cteflow_nb.designer.sequencing import Sequencing
from cteflow_nb.designer.stills import Stills
from cteflow_nb.engines import Database, jobs
from cteflow_nb.errors import FlowError
from cteflow_nb.flow import Flow, homes
from cteflow_nb.formats.files import PathLike
from cteflow_nb.views import cards
from cteflow_nb.views.cards import Json

_STATIC = Path(__file__).parent / "static"
_BUNDLE = (_STATIC / "designer.js").read_bytes()  # now, so that an upgrade cannot part it from the running code


def _well_formed(message: Json) -> Any:
    """JavaScript's text can hold half a character, which no file or query can. It becomes the replacement mark."""
    text = json.dumps(message, ensure_ascii=False)
    return json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


class Designer(anywidget.AnyWidget):
    """A canvas on which to build a flow. Given a path, it opens or creates that file and saves each edit to it.

    `flow` is the flow, and `result` the last preview as a DataFrame. `db` becomes the flow's connection.
    """

    # Given paths, anywidget holds on to every widget for good, and so to its flow and that flow's connections.
    _esm = (_STATIC / "widget.js").read_text(encoding="utf-8")
    _css = (_STATIC / "widget.css").read_text(encoding="utf-8")
    _line = traitlets.Unicode().tag(sync=True)  # the comm's id, by which the page knows this widget's messages

    def __init__(self, flow: Flow | PathLike | None = None, db: Database | None = None) -> None:
        self._flow = Flow() if flow is None else flow if isinstance(flow, Flow) else homes.open_home(flow)
        if db is not None:
            self._flow.db = db
        line = uuid.uuid4().hex
        super().__init__(model_id=line, _line=line)
        self._commands = [commands(self._flow) for commands in (Edits, Arranging, Sequencing, Keeping)]
        self._stills = Stills(self._flow._state)
        self._queries = Queries(self._flow, self._stills)
        self._threaded = [self._queries, Exchange(self._flow, self.send)]
        self._threaded += [commands(self._flow) for commands in (Inquiries, Naming, Production, Running)]
        # The flow goes by messages and is never widget state, which a notebook may save and so would go stale.
        self.on_msg(self._receive)

    @property
    def flow(self) -> Flow:
        return self._flow

    @property
    def result(self) -> pd.DataFrame | None:
        """The rows of the last preview. It runs nothing, so it warns unless they have just been fetched."""
        return self._queries.result()

    def close(self) -> None:
        if hasattr(self, "_queries") and self.comm:
            with self._flow._state.lock:
                Mirror.of(self._flow._state).leave(lambda _, send: send == self.send)
            self._queries.close()
            self._stills.close()
            self.layout.close()  # it has a comm of its own
        super().close()

    def _receive(self, _: object, message: Json, buffers: list[Any]) -> None:
        message = _well_formed(message)
        request, view, command, arguments = (message[key] for key in ("request", "view", "command", "arguments"))
        if buffers:
            arguments["content"] = bytes(buffers[0])
        if query := next(filter(None, (getattr(some, f"do_{command}", None) for some in self._threaded)), None):
            job = self._queries.begin(view, command)
            jobs.start(lambda _: self._answer(request, lambda: query(job, **arguments)), job)
        else:
            with self._flow._state.lock:  # no update may slip between a snapshot and its sending
                self._answer(request, lambda: self._handler(view, command)(**arguments))

    def _handler(self, view: str, command: str) -> Callable[..., Any]:
        mirror = Mirror.of(self._flow._state)

        def leave() -> None:
            self._queries.close(view)
            mirror.leave(lambda other, _: other == view)

        own: dict[str, Callable[..., Any]] = {
            "join": lambda person: {**mirror.join(view, person, self.send), "still": self._stills.name},
            "here": functools.partial(mirror.hear, view),
            "leave": leave,
            "recall": self._queries.recall,
            "bundle": lambda download: self.send({"download": download}, [_BUNDLE]),
            "cancel": functools.partial(self._queries.cancel, view),
        }
        name = f"do_{command}"
        return own.get(command) or next(getattr(some, name) for some in self._commands if hasattr(some, name))

    def _answer(self, request: str, work: Callable[[], Any]) -> None:
        try:
            answer = {"result": work()}
        except jobs.Cancelled as error:
            answer = {"error": {**cards.failure(error), "cancelled": True, "remains": error.remains}}
        except FlowError as error:
            answer = {"error": cards.failure(error)}
        except Exception as error:  # a fault of ours must not leave the page waiting
            logging.getLogger(__name__).exception("The designer failed")
            answer = {"error": {"message": f"cteflow-nb failed: {type(error).__name__}: {error}", "problems": []}}
        Mirror.of(self._flow._state).flush()  # the page acts on an answer as if it had seen the edit
        self.send({"request": request, **answer})

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        return self._bundle(self._stills.first(), **kwargs)

    def _ipython_display_(self) -> None:
        """Two outputs: the canvas, and what stands for it where there is no kernel."""
        data, metadata = self._bundle("<div></div>")
        display(data, metadata=metadata, raw=True)
        self._stills.show()

    def _bundle(self, html: str, **kwargs: Any) -> Any:
        bundle = super()._repr_mimebundle_(**kwargs)
        if bundle:
            bundle[0].update({"text/plain": repr(self), "text/html": html})
        return bundle

    def __repr__(self) -> str:
        return f"Designer of {self._flow!r}"
