"""Where in a node's parameters a value stands, so that a fault can be shown beside it."""

from typing import NamedTuple, Self

from cteflow_nb.errors import Severity


class Place(NamedTuple):
    field: str | None = None
    item: int | None = None
    part: str | None = None
    words: str = ""


class Fault(NamedTuple):
    place: Place
    message: str
    severity: Severity = "error"


class Given(str):
    """A parameter's text, which knows its place. It is empty where the parameter is unset or was unreadable."""

    place: Place

    def __new__(cls, text: str, place: Place) -> Self:
        given = super().__new__(cls, text)
        given.place = place
        return given
