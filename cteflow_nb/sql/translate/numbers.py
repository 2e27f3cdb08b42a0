"""Arithmetic. A numeric stays a DECIMAL while its digits fit, and then becomes a DOUBLE."""

from dataclasses import replace
from decimal import Decimal

from cteflow_nb.sql.columns import Kind
from cteflow_nb.sql.translate import literals
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.casting import common
from cteflow_nb.sql.translate.casts import blend, cast, digits, snapped, widen
from cteflow_nb.sql.translate.terms import Rank, Term, Type, fail, fill, infix, refuse

_MOST_PLACES = 18  # leaves 20 of DECIMAL's 38 digits for before the point


def arithmetic(left: Term, operator: str, right: Term) -> Term:
    result = common([left, right], operator)
    if result.kind == Kind.INTEGER:
        if result not in (left.type, right.type) or (result == t.INTEGER and t.SMALLINT in (left.type, right.type)):
            left, right = (term.to(result) for term in (left, right))  # a literal would not widen the other side
        return _joined(left, "//" if operator == "/" else operator, right, result)
    if result.digits and (exact := _exact(left, operator, right)):
        return exact
    if operator == "%":
        if result.kind == Kind.FLOAT:
            raise refuse("% of a float")
        return _joined(
            cast(left, t.decimal(20, 18)), "%", cast(right, t.decimal(20, 18)), t.decimal(20, 18, faithful=False)
        )
    if result.kind == Kind.NUMERIC:
        whole = _whole(left) and _whole(right)  # then a division rounds only once
        result = t.NEAREST if whole and operator == "/" else t.NUMERIC
    elif left.type != right.type:
        result = t.DOUBLE
    huge = any(term.value and abs(Decimal(term.value).adjusted()) > 100 for term in (left, right))
    safe = (right.value and Decimal(right.value)) or (right.sql.startswith("nullif(") and right.sql.endswith(", 0)"))
    left, right = widen(left, result), widen(right, result)
    if operator != "/" and left.type.digits and right.type.digits:
        left = left.to(result)
    # On doubles `//` is true division too, and it raises at a zero divisor where `/` gives infinity.
    joined = _joined(left, "//" if operator == "/" and not safe else operator, right, result)
    if huge:
        overflow = f"isinf({{0}}) AND isfinite({{1}}) AND isfinite({{2}}) THEN {fail('value out of range: overflow')}"
        return fill(f"CASE WHEN {overflow} ELSE {{0}} END", result, joined, left, right)
    return joined


def _whole(term: Term) -> bool:
    size = term.type.digits
    return size is not None and (not size[1] or bool(term.value and not term.value.partition(".")[2].strip("0")))


def _joined(left: Term, operator: str, right: Term, result: Type) -> Term:
    return infix(left, operator, right, result, Rank.SUM if operator in "+-" else Rank.PRODUCT)


def _exact(left: Term, operator: str, right: Term) -> Term | None:
    faithful = left.type.faithful and right.type.faithful
    if operator == "/":
        divisor = Decimal(right.value or 0)
        if not divisor or len(f"{1 / divisor:f}") > 14:
            return None
        # Where the reciprocal ends, as that of 1e7 does, multiplying by it is exact.
        reciprocal = f"{(1 / divisor).normalize():f}"
        operator, right, faithful = "*", literals.number(reciprocal + ".0" * ("." not in reciprocal)), False
    (before, after), (other_before, other_after) = digits(left) or (0, 0), digits(right) or (0, 0)
    if operator != "*":
        size = max(before, other_before) + 1, max(after, other_after)
        if sum(size) > 38:
            left, right = (term.to(t.decimal(*size)) for term in (left, right))
        elif sum(size) == 19:  # DuckDB is slow to leave 18 digits, and would overflow them
            left = left.to(t.decimal(19 - after, after))
        return _joined(left, operator, right, t.decimal(*size, faithful=faithful))
    size = before + other_before, after + other_after
    if size[1] > _MOST_PLACES:
        return None
    if sum(size) > 18 and all(sum(term.type.digits or ()) < 38 for term in (left, right)):
        left = left.to(t.decimal(38, after))
    return _joined(left, "*", right, t.decimal(*size, faithful=faithful))


def power(base: Term, exponent: Term) -> Term:
    numeric = common([base, exponent], "^").kind == Kind.NUMERIC
    template = "power({0}, {1})"
    if exponent.value not in ("1", "2", "3"):
        error = fail("the power is out of range or undefined")
        bad = f"isfinite({{0}}) AND isfinite({{1}}) AND NOT isfinite({template})"
        template = f"CASE WHEN {bad} THEN {error} ELSE {template} END"
    return fill(template, t.NUMERIC if numeric else t.DOUBLE, widen(base, t.DOUBLE), widen(exponent, t.DOUBLE))


def rounded(name: str, value: Term, places: Term | None = None) -> Term:
    """round, trunc, floor or ceil."""
    if value.kind != Kind.NUMERIC and not places:
        return fill("round_even({0}, 0)" if name == "round" else f"{name}({{0}})", t.DOUBLE, cast(value, t.DOUBLE))
    if value.kind == Kind.FLOAT or (places and name not in ("round", "trunc")):
        raise refuse(f"{name}({value.type}, integer), which PostgreSQL lacks too (cast to numeric first),")
    count = int(places.constant(f"a number of places in {name}()")) if places else 0
    if abs(count) > _MOST_PLACES:
        raise refuse(f"{name}() to {count} places")
    scale, call = max(count, 0), f"{name}({{0}}, {count})" if places else f"{name}({{0}})"
    if value.type.digits:
        before, after = value.type.digits
        result = t.decimal(before + 1, scale)
        if count >= after:
            return replace(value.to(t.decimal(before, scale)), value=None)
        return fill(call, result, value if value.type.carrier.startswith("DECIMAL") else value.to(t.decimal(before, 0)))
    if name == "round" and count >= 0:
        return cast(value, t.decimal(38, count))
    if not count:
        return fill(f"{call}::DECIMAL(38,0)", t.decimal(38, 0), snapped(value))
    return fill(call, t.decimal(38, scale), cast(value, t.decimal(38, _MOST_PLACES)))


def signed(operator: str, value: Term) -> Term:
    if operator == "+":
        return replace(value, value=None, rank=min(value.rank, Rank.SIGN))
    return Term(f"-{value.at(Rank.ATOM)}", value.type, Rank.SIGN)


def quotient(left: Term, right: Term) -> Term:
    """div(), which unlike a division must be exact."""
    terms, shared = blend([left, right], "div()")
    if not shared.digits:
        raise refuse("div() of a float or a computed numeric")
    scale = literals.number("1" + "0" * shared.digits[1])
    whole = (arithmetic(term, "*", scale).to(t.HUGEINT) for term in terms)
    return fill("{0} // {1}", t.HUGEINT, *whole).to(t.decimal(38, 0))
