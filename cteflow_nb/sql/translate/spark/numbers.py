"""Arithmetic on Spark. A numeric stays a DECIMAL while Spark keeps all its digits, and then becomes a DOUBLE."""

from dataclasses import replace
from decimal import Decimal

from cteflow_nb.sql.columns import Kind
from cteflow_nb.sql.translate import literals
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.casting import common
from cteflow_nb.sql.translate.casts import digits
from cteflow_nb.sql.translate.spark.casts import SparkCasts, fail
from cteflow_nb.sql.translate.terms import Rank, Term, Type, infix, plainly, refuse

_SURE_PLACES = 6  # past 38 digits, Spark rounds a result to as few as these
_MOST_PLACES = 18
_ATTEMPTS = {"+": "try_add", "-": "try_subtract", "*": "try_multiply", "/": "try_divide", "%": "try_mod"}


def arithmetic(c: SparkCasts, operator: str, left: Term, right: Term) -> Term:
    result = common([left, right], operator)
    if result.kind == Kind.INTEGER:
        if operator != "/":
            return _joined(
                c, left.to(result) if result not in (left.type, right.type) else left, operator, right, result
            )
        return (
            c.narrowed(_divided(c, left.to(t.BIGINT), right), result)
            if result != t.BIGINT
            else _divided(c, left.to(result), right)
        )
    if result.digits and (exact := _exact(c, left, operator, right)):
        return exact
    if operator == "%":
        if result.kind == Kind.FLOAT:
            raise refuse("% of a float")
        fine = t.decimal(20, _MOST_PLACES, faithful=False)
        return _joined(c, c.cast(left, fine), "%", c.cast(right, fine), fine)
    if result.kind == Kind.NUMERIC:
        whole = all(term.type.digits and not term.type.digits[1] for term in (left, right))
        result = t.NEAREST if whole and operator == "/" else t.NUMERIC
    carrier = result if left.type == right.type == t.REAL and operator != "/" else t.DOUBLE
    found = _joined(c, left.to(carrier), operator, right.to(carrier), carrier)
    return found.to(result if result != t.REAL or left.type == right.type else t.DOUBLE)


def _joined(c: SparkCasts, left: Term, operator: str, right: Term, result: Type) -> Term:
    usual = infix(left, operator, right, result, Rank.SUM if operator in "+-" else Rank.PRODUCT)
    if operator in "/%":
        sure = bool(right.value and Decimal(right.value))
    else:
        sure = not result.digits or (result.kind == Kind.NUMERIC and sum(result.digits) < 38)
    message = "division by zero" if operator in "/%" else f"{result} out of range"
    return usual if sure else c.checked(usual, f"{_ATTEMPTS[operator]}({{0}}, {{1}})", message, left, right)


def _divided(c: SparkCasts, left: Term, right: Term) -> Term:
    usual = infix(left, "DIV", right, t.BIGINT, Rank.PRODUCT)
    return (
        usual if right.value and int(right.value) else c.checked(usual, "{0} DIV {1}", "division by zero", left, right)
    )


def _exact(c: SparkCasts, left: Term, operator: str, right: Term) -> Term | None:
    faithful = left.type.faithful and right.type.faithful
    if operator == "/":
        divisor = Decimal(right.value or 0)
        if not divisor or len(f"{1 / divisor:f}") > 14:
            return None
        reciprocal = f"{(1 / divisor).normalize():f}"  # it ends, so multiplying by it is exact
        operator, right, faithful = "*", literals.number(reciprocal + ".0" * ("." not in reciprocal)), False
    (before, after), (other_before, other_after) = digits(left) or (0, 0), digits(right) or (0, 0)
    if operator == "*":
        size = before + other_before + 1, after + other_after
    else:
        size = max(before, other_before) + 1, max(after, other_after)
    if size[1] > _MOST_PLACES:
        return None
    terms = [left, right]
    if sum(size) > 37 and size[1] > _SURE_PLACES:  # the wider side gives up digits before the point, or raises
        at = int(other_before > before)
        wide = (before, after) if not at else (other_before, other_after)
        if (room := wide[0] - (sum(size) - 37)) < 12:
            return None
        terms[at] = c.narrowed(terms[at], t.decimal(room, wide[1]))
    # Spark would count more digits for an integer than it has.
    left, right = (
        one.to(t.decimal(*digits(one) or (0, 0))) if one.kind == Kind.INTEGER and not one.value else one
        for one in terms
    )
    return _joined(c, left, operator, right, t.decimal(*size, faithful=faithful))


def power(c: SparkCasts, base: Term, exponent: Term) -> Term:
    numeric = common([base, exponent], "^").kind == Kind.NUMERIC
    template = "power({0}, {1})"
    if exponent.value not in ("1", "2", "3"):
        finite = "abs(%s) < 'Infinity'::DOUBLE"
        bad = f"{finite % '{0}'} AND {finite % '{1}'} AND NOT {finite % template}"
        template = f"CASE WHEN {bad} THEN {fail('the power is out of range or undefined')} ELSE {template} END"
    return c.fill(template, t.NUMERIC if numeric else t.DOUBLE, base.to(t.DOUBLE), exponent.to(t.DOUBLE))


def rounded(c: SparkCasts, name: str, value: Term, places: Term | None = None) -> Term:
    """round, trunc, floor or ceil."""
    if value.kind != Kind.NUMERIC and not places:
        return _of_double(c, name, value.to(t.DOUBLE))
    if value.kind == Kind.FLOAT or (places and name not in ("round", "trunc")):
        raise refuse(f"{name}({value.type}, integer), which PostgreSQL lacks too (cast to numeric first),")
    count = int(places.constant(f"a number of places in {name}()")) if places else 0
    if abs(count) > _MOST_PLACES:
        raise refuse(f"{name}() to {count} places")
    scale = max(count, 0)
    if not value.type.digits:
        if name == "round" and count >= 0:
            return c.cast(value, t.decimal(38 - count, count))
        if not count:
            return c.narrowed(_of_double(c, name, c.snapped(value)), t.decimal(38, 0))
        value = c.cast(value, t.decimal(20, _MOST_PLACES))
    before, after = value.type.digits or (0, 0)
    if count >= after:
        return replace(c.cast(value, t.decimal(before, scale)).to(t.decimal(before, scale)), value=None)
    call = f"{name}({{0}}, {count})"
    if name == "trunc":
        call = f"CASE WHEN {{0}} < 0 THEN ceil({{0}}, {count}) ELSE floor({{0}}, {count}) END"
    return c.fill(call, t.decimal(before + 1, scale), value.to(t.decimal(before, after)))


def _of_double(c: SparkCasts, name: str, value: Term) -> Term:
    """Spark's floor and ceil give a bigint, which holds no NaN and no large value."""
    if name == "round":
        return plainly("rint({0})", t.DOUBLE, value)
    call = "{0}::BIGINT" if name == "trunc" else f"{name}({{0}})"
    return c.fill(f"CASE WHEN abs({{0}}) < 1e18 THEN {call}::DOUBLE ELSE {{0}} END", t.DOUBLE, value)


def quotient(c: SparkCasts, left: Term, right: Term) -> Term:
    """div(), which unlike a division must be exact."""
    if not common([left, right], "div()").digits:
        raise refuse("div() of a float or a computed numeric")
    left, right = (c.cast(term, t.NUMERIC) for term in (left, right))
    whole = arithmetic(c, "-", left, arithmetic(c, "%", left, right))
    return plainly("({0} / {1})::DECIMAL(38,0)", t.decimal(38, 0), whole, right)
