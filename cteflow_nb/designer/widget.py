"""The widget, which passes requests from its views to the flow, and answers and updates back."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import pandas as pd

from cteflow_nb.designer.edits import Edits
from cteflow_nb.designer.mirror import Mirror
from cteflow_nb.designer.queries import Queries
from cteflow_nb.engines import Database, jobs
from cteflow_nb.errors import FlowError
from cteflow_nb.flow import Flow, homes
from cteflow_nb.formats.files import PathLike
from cteflow_nb.views import cards
from cteflow_nb.views.cards import Json

_STATIC = Path(__file__).parent / "static"


class Designer(anywidget.AnyWidget):
    """A canvas on which to build a flow. Given a path, it opens or creates that file and saves each edit to it.

    `flow` is the flow, and `result` the last preview as a DataFrame. `db` becomes the flow's connection.
    """

    _esm = _STATIC / "widget.js"
    _css = _STATIC / "widget.css"

    def __init__(self, flow: Flow | PathLike | None = None, db: Database | None = None) -> None:
        self._mirror: Mirror | None = None
        self._flow = Flow() if flow is None else flow if isinstance(flow, Flow) else homes.open_home(flow)
        if db is not None:
            self._flow.db = db
        super().__init__()
        # The flow goes by messages and is never widget state, which a notebook may save and so would go stale.
        self._mirror = Mirror(self._flow._state, lambda update: self.send({"update": update}))
        self._edits = Edits(self._flow, self._mirror)
        self._queries = Queries(self._flow, self.send)
        self.on_msg(self._receive)

    @property
    def flow(self) -> Flow:
        return self._flow

    @property
    def result(self) -> pd.DataFrame | None:
        return self._queries.result

    def close(self) -> None:
        if mirror := getattr(self, "_mirror", None):
            mirror.close()
            self._queries.close()
        super().close()

    def _receive(self, _: object, message: Json, buffers: list[Any]) -> None:
        request, command, arguments = message["request"], message["command"], message["arguments"]
        if buffers:
            arguments["content"] = bytes(buffers[0])
        if command in Queries.COMMANDS:
            job = self._queries.begin(message["view"], command)
            work = getattr(self._queries, command)
            jobs.start(lambda _: self._answer(request, lambda: work(job, **arguments)), job)
        elif command == "cancel":
            self._answer(request, lambda: self._queries.cancel(message["view"], **arguments))
        else:
            with self._flow._state.lock:  # no update may slip between a snapshot and its sending
                self._answer(request, lambda: self._edits.do(command, arguments))

    def _answer(self, request: str, work: Callable[[], Any]) -> None:
        try:
            answer = {"result": work()}
        except FlowError as error:
            problems = [cards.problem(problem) for problem in error.problems]
            failure = {"message": str(error), "sql": error.sql, "details": error.details, "problems": problems}
            answer = {"error": {**failure, "cancelled": isinstance(error, jobs.Cancelled)}}
        except Exception as error:  # a fault of ours must not leave the page waiting
            logging.getLogger(__name__).exception("The designer failed")
            answer = {"error": {"message": f"cteflow-nb failed: {type(error).__name__}: {error}", "problems": []}}
        self.send({"request": request, **answer})

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        bundle = super()._repr_mimebundle_(**kwargs)
        if bundle:
            bundle[0].update({"text/plain": repr(self), "text/html": self._flow._repr_html_()})
        return bundle

    def __repr__(self) -> str:
        return f"Designer of {self._flow!r}"
