"""How a command ends."""

import contextlib
from collections.abc import Iterator
from enum import IntEnum

from cteflow_nb.errors import FlowError


class Exit(IntEnum):
    OK = 0
    INVALID = 1
    USAGE = 2
    UNREACHABLE = 3
    FAILED = 4
    BUG = 70
    HUNG_UP = 129
    INTERRUPTED = 130
    CLOSED_PIPE = 141
    TERMINATED = 143


class Failure(Exception):
    """An error with its exit code. `facts` are more keys for the answer of `--json`."""

    def __init__(self, exit: Exit, error: FlowError, **facts: object) -> None:
        self.exit, self.error, self.facts = exit, error, facts


def misuse(message: str) -> Failure:
    return Failure(Exit.USAGE, FlowError(message))


@contextlib.contextmanager
def failing_as(exit: Exit, kind: type[FlowError] = FlowError) -> Iterator[None]:
    try:
        yield
    except kind as error:
        raise Failure(exit, error) from None
