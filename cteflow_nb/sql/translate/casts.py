"""PostgreSQL's casts on DuckDB."""

from collections.abc import Sequence
from dataclasses import replace

from cteflow_nb.sql.columns import MOMENTS, NUMBERS, Kind
from cteflow_nb.sql.translate import literals
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.casting import Casting
from cteflow_nb.sql.translate.terms import Term, Type, fail, fill, refuse


def _checked(pattern: str, what: str, value: str = "{0}") -> str:
    """DuckDB reads text that PostgreSQL refuses ('1.5' as an integer) or reads otherwise ('01-02-03' as a date)."""
    error = f"error('not {what}: ' || {{0}})"
    return f"CASE WHEN NOT regexp_full_match({{0}}, '\\s*(?:{pattern})\\s*') THEN {error} ELSE {value} END"


_MOMENT = f"(?:{literals.LOCAL})(?:{literals.OFFSET})?"
_WALL = _checked(_MOMENT, "an ISO date or time", f"regexp_extract({{0}}, '{literals.LOCAL}')")
_FROM_TEXT = {
    Kind.INTEGER: _checked(r"[-+]?\d+", "an integer"),
    Kind.DATE: _WALL,
    Kind.TIMESTAMP: _WALL,
    Kind.INSTANT: _checked(_MOMENT, "an ISO date or time"),
    Kind.TIME: _checked(literals.CLOCK, "a time"),
    Kind.INTERVAL: _checked(r"-?\d+ (?:year|month|week|day|hour|minute|second)s?", "a count and a unit"),
    Kind.BOOLEAN: f"CASE WHEN lower(trim({{0}})) IN {literals.TRUE} THEN TRUE WHEN lower(trim({{0}})) IN "
    f"{literals.FALSE} THEN FALSE WHEN {{0}} IS NOT NULL THEN error('not a boolean: ' || {{0}}) END",
}
_DOUBLE_TEXT = (
    "CASE WHEN isnan({0}) THEN 'NaN' WHEN isinf({0}) THEN replace({0}::VARCHAR, 'inf', 'Infinity') "
    f"WHEN abs({{0}}) >= 1e15 AND abs({{0}}) < 1e16 THEN {fail('DuckDB prints a float of 16 digits differently')} "
    r"ELSE regexp_replace({0}::VARCHAR, '\.0$', '') END"
)
_PRINT_ALIKE = {Kind.INTEGER, Kind.BOOLEAN, Kind.TIME, Kind.UUID, *MOMENTS}
_ALIKE = {(Kind.BOOLEAN, Kind.INTEGER), (Kind.INTEGER, Kind.BOOLEAN), (Kind.TIMESTAMP, Kind.TIME)}
_ALIKE |= {(Kind.TEXT, kind) for kind in (Kind.FLOAT, Kind.UUID, Kind.JSON)}
_ALIKE |= {(source, target) for source in MOMENTS for target in MOMENTS}


def snapped(term: Term) -> Term:
    return fill("printf('%.15g', {0})::DOUBLE", t.NEAREST, term) if term.type == t.NUMERIC else term


def digits(term: Term) -> tuple[int, int] | None:
    if term.kind == Kind.INTEGER and term.value:
        return len(term.value.lstrip("-")), 0
    return term.type.digits


def cast(term: Term, target: Type) -> Term:
    if term.type == t.UNKNOWN:
        if term.value is None:
            return term.to(target)
        if target.kind == Kind.ARRAY:
            return array([cast(item, target.item) for item in literals.elements(term.value)], target.item)
        term = literals.read(term.value, target)
    if term.type == target:
        return term
    term = term.native()
    if term.type == target:
        return term
    source, kind = term.kind, target.kind
    if source in NUMBERS and kind in NUMBERS:
        return replace(_number(term, target), value=term.value if kind == Kind.FLOAT else None)
    if source == kind == Kind.ARRAY:
        each = cast(Term("_item", term.type.item), target.item)
        if each.sql in ("_item", f"_item::{each.type.carrier}"):
            return term.to(each.type.array)
        return Term(f"list_transform({term.sql}, lambda _item: {each.sql})", each.type.array)
    if kind == Kind.TEXT and (text := _text(term)):
        return text
    if source == Kind.TEXT and kind == Kind.NUMERIC:
        return term.to(t.NEAREST if target == t.NUMERIC else target)
    if source == Kind.TEXT and kind in _FROM_TEXT:
        checked = fill(_FROM_TEXT[kind], t.BOOLEAN if kind == Kind.BOOLEAN else t.TEXT, term)
        return (checked.to(t.TIMESTAMP) if kind == Kind.DATE else checked).to(target)
    if source == Kind.JSON and (kind in NUMBERS or kind == Kind.BOOLEAN):
        wanted, carrier = (
            ("'BOOLEAN'", target) if kind == Kind.BOOLEAN else ("'BIGINT', 'UBIGINT', 'DOUBLE'", t.NEAREST)
        )
        error = fail(f"cannot cast this JSON value to {target}")
        template = f"CASE WHEN json_type({{0}}) NOT IN ({wanted}) THEN {error} ELSE {{0}}::{carrier.carrier} END"
        return cast(fill(template, carrier, term), target)
    if (source, kind) == (Kind.INSTANT, Kind.TIME):
        return cast(term.to(t.TIMESTAMP), target)
    if (source, kind) == (Kind.TIMESTAMP, Kind.TIME):
        return fill("CASE WHEN isfinite({0}) THEN {0}::TIME END", target, term)
    if (source, kind) in _ALIKE or (term.type.carrier.startswith("ENUM") and kind == Kind.TEXT):
        return term.to(target)
    raise refuse(f"a cast of {'a computed ' * (source == Kind.NUMERIC)}{term.type} to {target}")


def _number(term: Term, target: Type) -> Term:
    size = term.type.digits
    if target == t.NUMERIC and size:
        return term if term.kind == Kind.NUMERIC else term.to(t.decimal(*size))
    if size and target.kind == Kind.FLOAT and term.value and len(term.value) > 16:
        return t.string(term.value).to(target)  # DuckDB's cast of a long DECIMAL can miss the nearest float
    if size or target.kind == Kind.FLOAT or (term.kind, target.kind) == (Kind.FLOAT, Kind.INTEGER):
        return term.to(target)
    # PostgreSQL makes a numeric of a float's first 15 digits, or a real's first 6.
    printed = fill(f"printf('%.{6 if term.type == t.REAL else 15}g', {{0}})", t.TEXT, term)
    if target == t.NUMERIC:
        return printed.to(t.NEAREST)
    scale = target.digits[1] if target.digits else 0
    return (printed.to(t.decimal(38, scale)) if target.kind == Kind.INTEGER else printed).to(target)


def _text(term: Term) -> Term | None:
    if term.type == t.DOUBLE:
        return fill(_DOUBLE_TEXT, t.TEXT, term)
    if term.kind == Kind.NUMERIC and term.type.digits and term.type.faithful:
        before, after = term.type.digits
        return (term if before else term.to(t.decimal(1, after))).to(t.TEXT)  # else DuckDB prints .5
    return term.to(t.TEXT) if term.kind in _PRINT_ALIKE else None


def array(items: Sequence[Term], item: Type) -> Term:
    if not items:
        return Term("[]", t.UNKNOWN).to(item.array)
    blended, item = blend(items, "ARRAY")
    return Term(f"[{', '.join(term.sql for term in blended)}]", item.array)


class _OnDuckDB(Casting):
    cast = staticmethod(cast)
    snapped = staticmethod(snapped)
    array = staticmethod(array)
    fill = staticmethod(fill)


CASTS = _OnDuckDB()
widen, blend, comparable = CASTS.widen, CASTS.blend, CASTS.comparable
