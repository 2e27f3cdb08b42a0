"""What a document says of running it step by step. One query knows nothing of this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

MOST_PASSES = 1_000
MOST_RETRIES = 100
TESTS = {
    "variable": ("=", "!=", "<", "<=", ">", ">="),
    "table": ("exists", "missing", "has rows", "empty"),
    "file": ("exists", "missing"),
    "time": ("after", "before", "weekday"),
}
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


@dataclass(frozen=True)
class Condition:
    """Every part is text as it was typed, and may hold `{variables}`. One that makes no sense fails the run."""

    on: str
    """A key of `TESTS`."""
    test: str
    name: str = ""
    """Of the variable, the table or the file."""
    value: str = ""
    """What a variable is compared with. For the time: "06:30", "2027-01-31", "2027-01-31 06:30", or "mon, tue"."""
    schema: str = ""

    def __str__(self) -> str:
        name = ".".join(filter(None, (self.schema, self.name)))
        return " ".join(filter(None, (self.on, name, self.test, self.value)))


@dataclass(frozen=True)
class Handling:
    """How a run treats one step."""

    breakpoint: bool = False
    on_error: Literal["stop", "continue"] = "stop"
    retries: int = 0
    retry_seconds: float = 1
    conditions: tuple[Condition, ...] = ()
    """All must be met, or the step is skipped."""
    go_to: str = ""
    """The later step at which the run goes on if they are not."""


@dataclass(frozen=True)
class LoopVariable:
    """It takes each of `values`, or each from `start` to `end`, or each that the loop's table has in `column`."""

    name: str
    kind: Literal["list", "integers", "letters", "column"] = "list"
    values: tuple[str, ...] = ()
    """As text, which is read by the type of the flow's variable of that name."""
    start: str = ""
    end: str = ""
    """It is included. Letters are all capitals or all small."""
    step: str = ""
    exclude: tuple[str, ...] = ()
    column: str = ""


@dataclass(frozen=True)
class Loop:
    """A pass for each combination of the variables' values; with a table, for each that its rows have."""

    variables: tuple[LoopVariable, ...]
    table: str = ""
    schema: str = ""
    where: str = ""
    combine: bool = False
    """The steps after the container read the rows of every pass, and not those of the last."""
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)


class End(NamedTuple):
    """A step, or an execution container."""

    kind: Literal["node", "container"]
    id: str


class Ordering(NamedTuple):
    """An edge that carries no rows: `then` starts when `first` has ended."""

    first: End
    then: End
