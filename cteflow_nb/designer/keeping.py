"""The commands about a flow as a whole: its history, its lock, its file, and what a page asks to be told."""

from collections.abc import Sequence
from typing import Any

from cteflow_nb.designer.commands import Commands
from cteflow_nb.flow import homes
from cteflow_nb.formats import files, yaml_read
from cteflow_nb.graph import order
from cteflow_nb.views import cards
from cteflow_nb.views.cards import Json


class Keeping(Commands):
    def do_ping(self) -> None:
        """Its answer tells the page that every earlier edit has been applied and sent."""

    def do_refresh(self) -> None:
        self._mirror.refresh()

    def do_count(self, node: str | None = None) -> None:
        self._mirror.flush()
        self._mirror.counting.start(exact=True, only=node)
        self._mirror()

    def do_stop_counting(self) -> None:
        self._mirror.counting.stop()
        self._mirror()

    def do_columns(self, node: str) -> list[Json]:
        return cards.shapes(self._state.document, self._mirror.checking.compiled, node)

    def do_keys(self, node: str) -> list[tuple[str, str]]:
        return cards.likely_keys(self._state.document.node(node), self._mirror.checking.compiled)

    def do_order(self) -> Sequence[str]:
        return order.in_order(self._state.document)

    def do_history(self) -> Json:
        history = self._state.history
        changes = [{"title": change.title, "at": change.at} for change in [*history.past, *reversed(history.future)]]
        return {"changes": changes, "done": len(history.past)}

    def do_travel(self, steps: int) -> None:
        self._state.travel(steps, quiet=True)

    def do_lock(self, locked: bool) -> None:
        self._state.set_locked(locked, quiet=True)

    def do_look(self, x: float, y: float, zoom: float) -> None:
        self._state.look_at({"x": round(x), "y": round(y), "zoom": round(zoom, 3)})

    def do_import(self, content: bytes = b"") -> Any:
        reading = yaml_read.read(files.decoded(content))
        self._edit(lambda _: reading.document, title="Import")
        self._state.notices += reading.warnings
        self._state.notify()
        return reading.document.viewport

    def do_export(self) -> str:
        return self._flow.to_yaml()

    def do_save_as(self, path: str) -> None:
        homes.save_as(self._flow, path)

    def do_save(self, overwrite: bool) -> None:
        self._state.save(overwrite=overwrite)

    def do_reload(self) -> None:
        self._state.reload()

    def do_dismiss(self) -> None:
        self._state.notices.clear()
        self._state.notify()

    def do_close_connection(self) -> None:
        self._flow.db = None
