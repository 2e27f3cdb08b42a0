"""Times as counts of microseconds.

Spark's own functions of a time read the session's zone, even for one that has no zone. These never do.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from cteflow_nb.sql.columns import Kind
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.spark.spelling import MONTHS
from cteflow_nb.sql.translate.terms import Rank, Term, Type, infix, plainly

SECOND, HOUR, DAY = 10**6, 3600 * 10**6, 86_400 * 10**6
COMPUTED = Type(Kind.INTERVAL, "INTERVAL", faithful=False)
_TICK, _EPOCH = "INTERVAL '0.000001' SECOND", "TIMESTAMP '1970-01-01 00:00:00'"
Fill = Callable[..., Term]


@dataclass(frozen=True)
class Counted(Term):
    """A time or an interval that was made of its microseconds, which saves counting them again."""

    micros: Term = t.NULL


@dataclass(frozen=True)
class Stretch(Counted):
    """An interval whose months, days and microseconds are known apart. Each is None where it is nothing."""

    parts: tuple[Term | None, ...] = field(default=(None, None, None))


def whole(number: int) -> Term:
    return Term(f"{number}L", t.BIGINT, Rank.SIGN if number < 0 else Rank.ATOM, str(number))


def plus(left: Term, sign: str, right: Term | int) -> Term:
    right = whole(right) if isinstance(right, int) else right
    if left.value and right.value:
        return whole(int(left.value) + int(right.value) * (-1 if sign == "-" else 1))
    return left if right.value == "0" else infix(left, sign, right, t.BIGINT, Rank.SUM)


def times(left: Term, right: Term | int) -> Term:
    right = whole(right) if isinstance(right, int) else right
    if left.value and right.value:
        return whole(int(left.value) * int(right.value))
    return infix(left, "*", right, t.BIGINT, Rank.PRODUCT)


def micros(term: Term) -> Term:
    """Since 1970: of a time with no zone, on its own clock."""
    if isinstance(term, Counted):
        return term.micros
    template = {
        Kind.INSTANT: "unix_micros({0})",
        Kind.TIMESTAMP: f"({{0}} - {_EPOCH}) DIV {_TICK}",
        Kind.DATE: f"unix_date({{0}}) * {DAY}L",
    }.get(term.kind or Kind.OTHER, f"{{0}} DIV {_TICK}")
    return plainly(template, t.BIGINT, term)


def made(target: Type, count: Term) -> Term:
    template = {Kind.INSTANT: "timestamp_micros({0})", Kind.TIMESTAMP: f"{_EPOCH} + {{0}} * {_TICK}"}
    term = plainly(template.get(target.kind or Kind.OTHER, f"{{0}} * {_TICK}"), target, count)
    return Counted(term.sql, target, term.rank, micros=count)


def stretch(months: Term | None, days: Term | None, clock: Term | None, text: str | None = None) -> Term:
    months, days, clock = (part if part and part.value != "0" else None for part in (months, days, clock))
    count = plus(times(days, DAY), "+", clock or 0) if days else clock or whole(0)
    rest, size = int(clock.value or DAY) if clock else 0, int(count.value or 0)
    known = t.INTERVAL if not clock or (abs(rest) < DAY and count.value and rest * size >= 0) else COMPUTED
    if months:
        return Stretch(MONTHS, COMPUTED, value=text, micros=Term(MONTHS, t.BIGINT), parts=(months, days, clock))
    term = made(known, count)
    return Stretch(term.sql, known, term.rank, text, count, (None, days, clock))


def floored(fill: Fill, count: Term, size: int, origin: Term | None = None) -> Term:
    since = "{0}" if origin is None or origin.value == "0" else "{0} - {1}"
    return fill(f"{{0}} - pmod({since}, {size}L)", t.BIGINT, count, origin or count)


def local(instant: Term, zone: Term) -> Term:
    """The microseconds that a zone's clocks show."""
    if zone.value == "UTC":
        return micros(instant)
    return plainly("unix_micros(from_utc_timestamp({0}, {1}))", t.BIGINT, instant, zone)


def settled(fill: Fill, wall: Term, zone: Term) -> Term:
    """The instant at which a zone's clocks show that. Of two, Spark would take the first, and PostgreSQL the second."""
    if zone.value == "UTC":
        return made(t.INSTANT, wall)
    later = f"unix_micros(to_utc_timestamp(timestamp_micros({{0}} + {3 * HOUR}L), {{1}})) - {3 * HOUR}L"
    holds = f"unix_micros(from_utc_timestamp(timestamp_micros({later}), {{1}})) = {{0}}"
    template = (
        f"CASE WHEN {holds} THEN timestamp_micros({later}) ELSE to_utc_timestamp(timestamp_micros({{0}}), {{1}}) END"
    )
    return fill(template, t.INSTANT, wall, zone)
