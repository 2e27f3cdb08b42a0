"""Who has a view of a flow open."""

import time

from cteflow_nb.views.cards import Json

SILENCE_SECONDS = 90  # a browser lets the timers of a hidden tab run only once a minute


class Presence:
    """Views say that they are still there only in company, so that a lone designer lets its kernel stay idle."""

    def __init__(self) -> None:
        self._views: dict[str, tuple[Json, float]] = {}

    def hear(self, view: str, person: Json) -> None:
        now, was_quiet = time.monotonic(), len(self.people()) < 2
        self._views = {
            other: (who, now if was_quiet else heard)
            for other, (who, heard) in self._views.items()
            if was_quiet or other == view or now - heard < SILENCE_SECONDS
        }
        self._views[view] = {key: str(person[key])[:100] for key in ("id", "name", "initials")}, now

    def leave(self, view: str) -> None:
        self._views.pop(view, None)

    def people(self) -> list[Json]:
        """Each person once, in the order in which they came."""
        return list({person["id"]: person for person, _ in self._views.values()}.values())
