"""PostgreSQL's casts on Spark."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cteflow_nb.sql.columns import MOMENTS, NUMBERS, Kind
from cteflow_nb.sql.translate import literals
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.casting import Casting
from cteflow_nb.sql.translate.spark import moments
from cteflow_nb.sql.translate.spark.moments import Counted, whole
from cteflow_nb.sql.translate.terms import Term, Type, plainly, refuse, string

_LONG = 1_500  # characters of SQL that are worth a lambda, for which Spark generates no code
_WALL = r"\d\d\d\d-\d\d?-\d\d?(?:[ T]" + literals.CLOCK + ")?"
_BOOLEAN = (
    f"CASE WHEN lower(trim({{0}})) IN {literals.TRUE} THEN TRUE WHEN lower(trim({{0}})) IN {literals.FALSE} THEN FALSE "
    "WHEN {0} IS NOT NULL THEN raise_error('not a boolean: ' || {0}) END"
)
# Java prints 1.0E7 and 1.0E-5 where PostgreSQL prints 10000000 and 1e-05.
_FLOAT_TEXT = (
    r"CASE WHEN abs({0}) >= 1e-4 AND abs({0}) < 1e%d "
    r"THEN regexp_replace({0}::VARCHAR::DECIMAL(38,22)::VARCHAR, '\.?0*\z', '') "
    r"ELSE regexp_replace(regexp_replace(regexp_replace(regexp_replace({0}::VARCHAR, '\.0(?=E|\z)', ''), "
    r"'E(?=\d)', 'E+'), 'E([-+])(\d)\z', 'E$10$2'), 'E', 'e') END"
)


class Setting(NamedTuple):
    zone: str
    ansi: bool
    """Whether Spark itself raises on an overflow, a bad cast or a division by zero."""
    lenient: bool = False
    """For SQL of our own, or that has been checked: any value may be cast to text, and COLLATE is passed over."""


def fail(message: str) -> str:
    return f"raise_error({string(message).sql})"


class SparkCasts(Casting):
    def __init__(self, setting: Setting) -> None:
        self.setting, self.zone = setting, string(setting.zone, t.TEXT)

    def fill(self, template: str, result: Type, *args: Term) -> Term:
        repeated = [arg for at, arg in enumerate(args) if template.count(f"{{{at}}}") > 1]
        if not any(arg.volatile or len(arg.sql) > _LONG for arg in repeated) or "\0" in template:
            return plainly(template, result, *args)
        fields = ", ".join(f"'v{at}', {arg.sql}" for at, arg in enumerate(args) if arg.value is None)
        inner = (Term(f"_once.v{at}", arg.type) if arg.value is None else arg for at, arg in enumerate(args))
        return Term(
            f"transform(array(named_struct({fields})), _once -> {plainly(template, result, *inner).sql})[0]", result
        )

    def checked(self, usual: Term, attempt: str, message: str, *args: Term) -> Term:
        """Outside ANSI mode the usual form gives NULL or a wrong value where it should raise."""
        if self.setting.ansi:
            return usual
        given = " AND ".join(f"{{{at}}} IS NOT NULL" for at in range(len(args)))
        return self.fill(f"coalesce({attempt}, CASE WHEN {given} THEN {fail(message)} END)", usual.type, *args)

    def narrowed(self, term: Term, target: Type) -> Term:
        """Spark's own cast, where it may fail."""
        message = f"a value is not valid, or is out of range, for the type {target}"
        return self.checked(term.to(target), f"try_cast({{0}} AS {target.carrier})", message, term)

    def snapped(self, term: Term) -> Term:
        return self._printed(term).to(t.NEAREST) if term.type == t.NUMERIC else term

    def _printed(self, term: Term) -> Term:
        """PostgreSQL makes a numeric of a float's first 15 digits, or a real's first 6."""
        form = f"format_string('%.{5 if term.type == t.REAL else 14}e', {{0}}::DOUBLE)"
        return self.fill(f"CASE WHEN {{0}} IS NOT NULL THEN {form} END", t.TEXT, term)

    def array(self, items: Sequence[Term], item: Type) -> Term:
        if not items:
            return Term("array()", t.UNKNOWN).to(item.array)
        blended, item = self.blend(items, "ARRAY")
        return Term(f"array({', '.join(term.to(item).sql for term in blended)})", item.array)

    def cast(self, term: Term, target: Type) -> Term:
        if (target.item if target.kind == Kind.ARRAY else target).kind in (Kind.JSON, Kind.UUID, Kind.TIME):
            raise refuse(f"the type {target.carrier.lower()}")
        if term.type == t.UNKNOWN:
            if term.value is None:
                return term.to(target)
            if target.kind == Kind.ARRAY:
                return self.array([self.cast(item, target.item) for item in literals.elements(term.value)], target.item)
            term = self._literal(term.value, target)
        if term.type == target or (term := term.native()).type == target:
            return term
        source, kind = term.kind, target.kind
        if source in NUMBERS and kind in NUMBERS:
            return replace(self._number(term, target), value=term.value if kind == Kind.FLOAT else None)
        if source in MOMENTS and kind in MOMENTS:
            return self._moment(term, target)
        if source == kind == Kind.ARRAY:
            each = self.cast(Term("_item", term.type.item), target.item)
            return Term(f"transform({term.sql}, _item -> {each.sql})", each.type.array)
        if (
            converted := self._text(term)
            if kind == Kind.TEXT
            else self._read(term, target)
            if source == Kind.TEXT
            else None
        ):
            return converted
        if {source, kind} == {Kind.BOOLEAN, Kind.INTEGER}:
            return term.to(target)
        raise refuse(f"a cast of {'a computed ' * (source == Kind.NUMERIC)}{term.type} to {target}")

    def _literal(self, text: str, target: Type) -> Term:
        if target.kind == Kind.INTERVAL:
            months, days, clock = map(whole, literals.span(text))
            return moments.stretch(months, days, clock, text)
        term = literals.read(text, target)
        if target.kind not in MOMENTS:
            return term
        if not (found := re.fullmatch(f"({_WALL})({literals.OFFSET})?", term.value or "")):
            raise refuse(f"the time {string(text).sql}")
        try:
            numbers = re.findall(r"\d+", found[1])
            fraction = int(numbers[6].ljust(6, "0")) if len(numbers) > 6 else 0
            year, month, day, hour, minute, second = map(int, [*numbers, "0", "0", "0"][:6])
            value = datetime(year, month, day, hour, minute, second, fraction)
            if target.kind == Kind.INSTANT:
                value -= self._offset(value, found[2])
        except (ValueError, OverflowError):
            raise refuse(f"the time {string(text).sql}") from None
        shown = str(value.date()) if target.kind == Kind.DATE else str(value) + "Z" * (target.kind == Kind.INSTANT)
        count = whole((value - datetime(1970, 1, 1)) // timedelta(microseconds=1))
        return Counted(f"{target.carrier} '{shown}'", target, value=text, micros=count)

    def _offset(self, wall: datetime, given: str | None) -> timedelta:
        if given:
            return datetime.fromisoformat(f"2000-01-01T00:00{given.strip()}").utcoffset() or timedelta()
        zone = ZoneInfo(self.setting.zone) if self.setting.zone != "UTC" else UTC
        return min(wall.replace(tzinfo=zone, fold=fold).utcoffset() or timedelta() for fold in (0, 1))

    def wall(self, term: Term) -> Term:
        """The microseconds that the flow's clocks show."""
        return moments.local(term, self.zone) if term.kind == Kind.INSTANT else moments.micros(term)

    def _moment(self, term: Term, target: Type) -> Term:
        if target.kind == Kind.INSTANT:
            return moments.settled(self.fill, moments.micros(term), self.zone)
        if term.kind == Kind.INSTANT:
            term = moments.made(t.TIMESTAMP, self.wall(term))
        return term.to(target)

    def _number(self, term: Term, target: Type) -> Term:
        size, room = term.type.digits, target.digits
        if target == t.NUMERIC:
            if size:
                return term if term.kind == Kind.NUMERIC else term.to(t.decimal(*size))
            return self._printed(term).to(t.NEAREST)
        if not room:
            return term.to(target)
        if not size:
            if (term.kind, target.kind) == (Kind.FLOAT, Kind.INTEGER):
                return self.narrowed(plainly("rint({0})", t.DOUBLE, term), target)
            term = self.narrowed(self._printed(term), t.decimal(38 - room[1], room[1]))
        elif target.kind == Kind.INTEGER and size[1]:  # Spark would cut the fraction off
            term = plainly("round({0})", t.decimal(size[0] + 1, 0), term)
        return term.to(target) if size and size[0] < room[0] else self.narrowed(term, target)

    def _text(self, term: Term) -> Term | None:
        exact = term.kind == Kind.NUMERIC and term.type.digits and (term.type.faithful or self.setting.lenient)
        if term.type == t.DOUBLE or (term.type in (t.NUMERIC, t.REAL) and self.setting.lenient):
            return self.fill(_FLOAT_TEXT % (6 if term.type == t.REAL else 15), t.TEXT, term)
        if exact and not self.setting.ansi and (scale := (term.type.digits or (0, 0))[1]) > 6:  # it would print 1E-7
            return self._plain_decimal(term, scale)
        if term.kind == Kind.INSTANT:
            offset = moments.plus(self.wall(term), "-", moments.micros(term))
            parts = f"abs({{1}}) DIV {moments.HOUR}L, abs({{1}}) DIV 60000000L % 60, abs({{1}}) DIV 1000000L % 60"
            zone = rf"regexp_replace(format_string('%02d:%02d:%02d', {parts}), '(:00)+\z', '')"
            template = f"{{0}}::VARCHAR || CASE WHEN {{1}} < 0 THEN '-' ELSE '+' END || {zone}"
            return self.fill(template, t.TEXT, self.cast(term, t.TIMESTAMP), offset)
        if term.kind == Kind.BYTES:
            return plainly(r"'\x' || lower(hex({0}))", t.TEXT, term)
        alike = exact or term.kind in (Kind.INTEGER, Kind.BOOLEAN, Kind.DATE, Kind.TIMESTAMP)
        return term.to(t.TEXT) if alike or self.setting.lenient else None

    def _plain_decimal(self, term: Term, scale: int) -> Term:
        small = "CASE WHEN {0} < 0 THEN '-0' ELSE '0' END || "
        small += f"substr((abs({{0}})::DECIMAL({scale},{scale}) + 1BD)::VARCHAR, 2)"
        return self.fill(f"CASE WHEN abs({{0}}) < 1 THEN {small} ELSE {{0}}::VARCHAR END", t.TEXT, term)

    def _read(self, term: Term, target: Type) -> Term | None:
        """Spark reads text that PostgreSQL refuses, such as '1d' as a double and '2024' as a date."""

        def shaped(pattern: str, what: str) -> Term:
            error = f"raise_error('not {what}: ' || {{0}})"
            matching = string(rf"\A\s*(?:{pattern})\s*\z")
            return self.fill(f"CASE WHEN NOT rlike({{0}}, {{1}}) THEN {error} ELSE {{0}} END", t.TEXT, term, matching)

        if target.kind == Kind.BOOLEAN:
            return self.fill(_BOOLEAN, t.BOOLEAN, term)
        if target.kind == Kind.INTEGER:
            return self.narrowed(term, target)
        if target.kind in NUMBERS:
            number = shaped(r"(?i)[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity)|nan", "a number")
            return self.narrowed(number, t.NEAREST if target == t.NUMERIC else target)
        if target.kind not in MOMENTS:
            return None
        text = shaped(f"{_WALL}(?:{literals.OFFSET})?", "an ISO date or time")
        wall = self.narrowed(plainly("regexp_extract({0}, {1}, 0)", t.TEXT, text, string(_WALL)), t.TIMESTAMP)
        if target.kind != Kind.INSTANT:
            return wall.to(target)
        zoned, plain = string(rf":\d\d(?:\.\d+)?(?:{literals.OFFSET})\s*\z"), self.cast(wall, target)
        return plainly(
            "CASE WHEN rlike({0}, {1}) THEN {2} ELSE {3} END", target, text, zoned, self.narrowed(term, target), plain
        )
