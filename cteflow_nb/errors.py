"""What can go wrong, as data: problems, and the error and warning that carry them."""

import difflib
import re
import sys
import warnings
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Literal

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Problem:
    """One fault of a flow. An error stops the node and all that it feeds; a warning does not.

    `field` is the name of a parameter. In a list, `item` counts from 0, and `part` is the key within a row.
    `where` is the same place in words. In an ontology, `node` is a label or an edge's type, and `line` counts from 1.
    """

    node: str | None
    field: str | None
    message: str
    severity: Severity = "error"
    _: KW_ONLY
    item: int | None = None
    part: str | None = None
    where: str = ""
    line: int | None = None

    def __str__(self) -> str:
        where = self.where or ", ".join(filter(None, (self.node, self.field)))
        return f"{where}: {self.message}" if where else self.message


class FlowError(Exception):
    """Anything that a user can get wrong, a database's refusal included.

    `problems` holds each fault, `sql` as much of the query as could be compiled, and `details` the database's words.
    """

    def __init__(
        self, message: str = "", *, problems: Iterable[Problem] = (), sql: str | None = None, details: str | None = None
    ) -> None:
        self.problems = tuple(problems) or (Problem(None, None, message),)
        self.sql = sql
        self.details = details
        super().__init__(message or "\n".join(map(str, self.problems)))

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, whose frames would all be ours."""
        return [f"\x1b[31mFlowError\x1b[0m: {self}"]


class FlowWarning(UserWarning):
    """Something was skipped or assumed, and the work went on."""


def warn(message: object) -> None:
    """Warn at the line of the user's code that called into this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("cteflow_nb", "contextlib")):
        level, frame = level + 1, frame.f_back
    warnings.warn(str(message), FlowWarning, stacklevel=level)


def nearest(name: str, known: Iterable[str], *, cutoff: float = 0.6) -> str:
    """The sentence that offers the closest known name, with a space before it, or nothing."""
    folded = {candidate.lower(): candidate for candidate in known}
    close = difflib.get_close_matches(name.lower(), folded, n=1, cutoff=cutoff)
    return f' Did you mean "{folded[close[0]]}"?' if close else ""


def check_characters(text: str) -> str:
    """The text, unless it holds a lone surrogate, which UTF-8 cannot: no file, query or message could carry it."""
    if found := re.search("[\ud800-\udfff]", text):
        around = ascii(text[max(0, found.start() - 20) : found.end()])
        raise FlowError(f"the text {around} ends in a lone surrogate, which is half a character. Remove it.")
    return text


def listing(names: Iterable[str], most: int = 30) -> str:
    every = list(names)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest
