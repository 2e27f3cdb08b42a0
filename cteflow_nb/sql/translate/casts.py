"""Casts, and the one type that several values take together."""

from collections.abc import Sequence
from dataclasses import replace

from cteflow_nb.sql.columns import MOMENTS, NUMBERS, Kind
from cteflow_nb.sql.translate import literals
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.terms import Term, Type, fail, fill, refuse

_LADDER = (t.SMALLINT, t.INTEGER, t.BIGINT, t.HUGEINT, t.REAL, t.DOUBLE, t.DATE, t.TIMESTAMP, t.INSTANT)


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
    """A numeric that is carried as a double, less the noise that would tip 0.3 / 0.1 below 3."""
    return fill("printf('%.15g', {0})::DOUBLE", t.NEAREST, term) if term.type == t.NUMERIC else term


def digits(term: Term) -> tuple[int, int] | None:
    if term.kind == Kind.INTEGER and term.value:
        return len(term.value.lstrip("-")), 0
    return term.type.digits


def cast(term: Term, target: Type) -> Term:
    """PostgreSQL's cast. The target NUMERIC stands for `numeric` with no precision."""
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
        if each.sql in ("_item", f"_item::{each.type.duck}"):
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
        template = f"CASE WHEN json_type({{0}}) NOT IN ({wanted}) THEN {error} ELSE {{0}}::{carrier.duck} END"
        return cast(fill(template, carrier, term), target)
    if (source, kind) == (Kind.INSTANT, Kind.TIME):
        return cast(term.to(t.TIMESTAMP), target)
    if (source, kind) == (Kind.TIMESTAMP, Kind.TIME):
        return fill("CASE WHEN isfinite({0}) THEN {0}::TIME END", target, term)
    if (source, kind) in _ALIKE or (term.type.duck.startswith("ENUM") and kind == Kind.TEXT):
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


def common(terms: Sequence[Term], construct: str) -> Type:
    known = [term for term in terms if term.type != t.UNKNOWN]
    kinds = {term.kind for term in known}
    if Kind.NUMERIC in kinds:
        known += [literals.read(term.value, t.NUMERIC) for term in terms if term.type == t.UNKNOWN and term.value]
    if len({term.type for term in known}) < 2:
        faithful = all(term.type.faithful for term in known)
        return replace(known[0].type, faithful=faithful) if known else t.TEXT
    known = [term.native() for term in known]
    if kinds == {Kind.ARRAY}:
        return common([Term("", term.type.item) for term in known], construct).array
    if Kind.NUMERIC in kinds and kinds <= {Kind.INTEGER, Kind.NUMERIC}:
        sizes = [size for term in known if (size := term.type.digits)]
        if len(sizes) < len(known):
            return t.NEAREST if all(term.type.faithful or term.type.digits for term in known) else t.NUMERIC
        faithful = len({after for _, after in sizes}) == 1 and all(term.type.faithful for term in known)
        return t.decimal(max(size[0] for size in sizes), max(size[1] for size in sizes), faithful=faithful)
    if kinds <= NUMBERS or kinds <= MOMENTS:
        return max((term.type for term in known if term.type in _LADDER), key=_LADDER.index)
    if kinds == {Kind.TEXT}:
        return t.TEXT
    raise refuse(f"{construct} of {' and '.join(dict.fromkeys(str(term.type) for term in known))}")


def widen(term: Term, target: Type) -> Term:
    """A value as the type that it shares with others. There is no cast where DuckDB makes the same one itself."""
    if term.type == t.UNKNOWN and term.value is not None and target.kind == Kind.NUMERIC:
        term = literals.read(term.value, target)
    if term.type == t.UNKNOWN:
        return cast(term, target)
    if term.type == target:
        return term
    term, size = term.native(), term.type.digits
    full = target.digits and sum(target.digits) == 38  # where digits run out, DuckDB drops decimal places
    if size and target != t.REAL and term.type != t.SMALLINT and not full and len(term.value or "") <= 16:
        return term
    return term.to(target) if target.kind == Kind.NUMERIC else cast(term, target)


def blend(terms: Sequence[Term], construct: str) -> tuple[list[Term], Type]:
    target = common(terms, construct)
    typed = any(term.sql != "NULL" for term in terms)
    return [term if typed and term.sql == "NULL" else widen(term, target) for term in terms], target


def comparable(terms: Sequence[Term], construct: str) -> list[Term]:
    """The values as PostgreSQL compares them."""
    terms = [term.native() if term.kind == Kind.TEXT else term for term in terms]
    if any(term.type == t.REAL for term in terms) and len({term.type for term in terms} - {t.UNKNOWN}) > 1:
        terms = [term.to(t.DOUBLE) if term.type == t.REAL else term for term in terms]
    target = ordered(Term("", common(terms, construct)), construct).type
    if target == t.NUMERIC and not target.faithful:
        short = [term.value is not None and len(term.value) <= 15 for term in terms]
        return [widen(term, target) if keep else snapped(widen(term, target).to(target))
                for term, keep in zip(terms, short, strict=True)]  # fmt: skip
    if target.kind == Kind.INTEGER:
        return [literals.read(term.value, target) if term.kind is None and term.value is not None else term
                for term in terms]  # fmt: skip
    return blend(terms, construct)[0]


def ordered(term: Term, construct: str) -> Term:
    """DuckDB compares JSON as text, and jsonb compares by value."""
    if term.type.duck.startswith("JSON"):
        raise refuse(f"{construct} of json")
    return term


def known(term: Term) -> Term:
    return cast(term, t.TEXT) if term.type == t.UNKNOWN else term


def condition(term: Term, construct: str) -> Term:
    if term.kind not in (None, Kind.BOOLEAN):
        raise refuse(f"{construct} with {term.type} in place of a boolean")
    return cast(term, t.BOOLEAN)
