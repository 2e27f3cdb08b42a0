"""How far a time can be from the start of its bucket."""

from typing import NamedTuple

from sqlglot import exp

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.spans import CLOCK_UNITS, Span

_DAY = 86_400_000
_CLOCK_CHANGE = _DAY + 3_600_000  # zones have crossed the date line


class Reach(NamedTuple):
    """A time is between `slack` before the start of its bucket and `width + slack` after it, in milliseconds."""

    width: int = 0
    slack: int = 0

    @classmethod
    def of(cls, span: Span, *, steady: bool) -> "Reach":
        """`steady` is whether no change of the clocks can stretch or move such a bucket."""
        width = span.size * 31 * _DAY if span.unit == "month" else span.milliseconds
        return cls(width, 0 if steady else _CLOCK_CHANGE)

    def plus(self, other: "Reach") -> "Reach":
        return Reach(self.width + other.width, self.slack + other.slack)


EXACT = Reach()


def bucketed(value: exp.Expr, *, in_utc: bool, of_instants: bool) -> Reach | None:
    """The reach of `date_trunc`, `date_bin` or a date, where that is applied straight to a column."""
    name, arguments = _call(value)
    if name == "date" and len(arguments) == 1 and isinstance(arguments[0], exp.Column):
        return Reach.of(Span(1, "day"), steady=in_utc)
    if len(arguments) < 2 or not isinstance(arguments[1], exp.Column) or not (span := _span(arguments[0])):
        return None
    rest = [_text(argument) for argument in arguments[2:]]
    if name == "date_bin" and rest and rest[0]:
        return Reach.of(span, steady=in_utc or of_instants)
    if name == "date_trunc" and None not in rest:
        # Below a day, an instant keeps its offset.
        return Reach.of(span, steady=(in_utc and rest in ([], ["UTC"])) or (of_instants and span.unit in CLOCK_UNITS))
    return None


def _call(value: exp.Expr) -> tuple[str, list[exp.Expr]]:
    if isinstance(value, exp.Cast) and value.to.is_type("date"):
        return "date", [value.this]
    if isinstance(value, exp.Date):
        return "date", list(value.iter_expressions())
    if isinstance(value, exp.Anonymous):  # `parsed` hides the first letter of date_… from sqlglot
        return value.name.lower().replace("_ate_", "date_", 1), value.expressions
    return "", []


def _text(constant: exp.Expr) -> str | None:
    if isinstance(constant, exp.Interval):
        count = _text(constant.this)
        return count and f"{count} {constant.text('unit')}"
    if isinstance(constant, exp.Cast):
        return _text(constant.this)
    return constant.name if constant.is_string else None


def _span(constant: exp.Expr) -> Span | None:
    text = (_text(constant) or "").lower()
    try:
        return Span.read(text)
    except FlowError:
        return None
