"""The functions and operators that are translated for Spark, by the kinds of their arguments. Any other is refused."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cteflow_nb.sql.columns import Kind
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.casting import common
from cteflow_nb.sql.translate.functions import inexact, same
from cteflow_nb.sql.translate.numbers import signed
from cteflow_nb.sql.translate.overloads import Rule
from cteflow_nb.sql.translate.spark import moments, numbers, patterns, times
from cteflow_nb.sql.translate.spark.casts import SparkCasts, fail
from cteflow_nb.sql.translate.terms import Rank, Term, Type, infix, plainly, refuse, string

_NO_LOGARITHM = "cannot take logarithm of zero or a negative number"
_NOW = Term("current_timestamp()", t.INSTANT)
_WORDS = r"regexp_extract_all({0}, '[\pL\p{Nd}]+|[^\pL\p{Nd}]+', 0)"
_HAS_ALL = "CASE WHEN {0} IS NOT NULL THEN forall({1}, _item -> coalesce(array_contains({0}, _item), FALSE)) END"


def _unless(bad: str, message: str, call: str) -> str:
    """Spark gives NULL, NaN or some value where PostgreSQL raises."""
    return f"CASE WHEN {bad} THEN {fail(message)} ELSE {call} END"


def _sign(value: Term) -> Term:
    return plainly("sign({0})", t.DOUBLE, value).to(t.decimal(1, 0) if value.kind == Kind.NUMERIC else t.DOUBLE)


def _variadic(c: SparkCasts, name: str, *args: Term) -> Term:
    blended, result = c.blend(args, f"{name}()")
    terms = [term if term.sql == "NULL" else term.to(result) for term in blended]
    return (
        Term(f"{name}({', '.join(term.sql for term in terms)})", result) if terms[1:] else replace(terms[0], value=None)
    )


def _nullif(c: SparkCasts, value: Term, other: Term) -> Term:
    if (
        value.kind != other.kind
        and value.kind != Kind.FLOAT
        and (not value.kind or other.kind in (Kind.FLOAT, Kind.NUMERIC))
    ):
        shared = common([value, other], "nullif()")
        value = c.cast(value, {Kind.NUMERIC: t.NUMERIC, Kind.FLOAT: t.DOUBLE}.get(shared.kind or Kind.OTHER, shared))
    value = c.known(value)
    left, right = c.comparable([value, other], "nullif()")
    if left.sql == value.sql:
        return c.fill("CASE WHEN {0} = {1} THEN NULL ELSE {0} END", value.type, value, right)
    if value.volatile:
        raise refuse("nullif() of a random value of this type")
    return plainly("CASE WHEN {2} = {1} THEN NULL ELSE {0} END", value.type, value, right, left)


def _concat(c: SparkCasts, glue: Term, *args: Term) -> Term:
    texts = [c.cast(arg, t.TEXT) for arg in args]
    shown = [
        plainly("left({0}, 1)", t.TEXT, text) if arg.kind == Kind.BOOLEAN else text
        for arg, text in zip(args, texts, strict=True)
    ]
    return Term(f"concat_ws({', '.join(term.sql for term in (glue, *shown))})", t.TEXT)


def _joined(c: SparkCasts, *args: Term) -> Term:
    """Arrays, or an array and an element, end to end. A NULL array counts as empty, unless both are."""
    shared = next(arg.type for arg in args if arg.kind == Kind.ARRAY)
    lists = [arg if arg.kind in (None, Kind.ARRAY) else c.array([arg], shared.item) for arg in args]
    shared = common(lists, "||")
    return c.fill("coalesce(concat({0}, {1}), {0}, {1})", shared, *(c.cast(one, shared) for one in lists))


def _concatenated(c: SparkCasts, left: Term, right: Term) -> Term:
    if Kind.ARRAY in (left.kind, right.kind):
        return _joined(c, left, right)
    if not {left.kind, right.kind} & {None, Kind.TEXT}:
        raise refuse(f"{left.type} || {right.type}")
    return infix(c.cast(left, t.TEXT), "||", c.cast(right, t.TEXT), t.TEXT, Rank.OTHER)


def _substring(c: SparkCasts, text: Term, start: Term, count: Term | None = None) -> Term:
    """Spark counts a start below 1 from the end."""
    if int(start.value or 0) > 0 and (not count or int(count.value or -1) >= 0):
        return plainly("substr({0}, {1}, {2})" if count else "substr({0}, {1})", t.TEXT, text, start, count or start)
    first = "CASE WHEN {1} < 1 THEN 1 ELSE {1} END"
    if not count:
        return c.fill(f"substr({{0}}, {first})", t.TEXT, text, start)
    call = f"substr({{0}}, {first}, {{2}} + CASE WHEN {{1}} < 1 THEN {{1}} - 1 ELSE 0 END)"
    bad = "{2} < 0 AND {0} IS NOT NULL AND {1} IS NOT NULL"
    return c.fill(_unless(bad, "negative substring length not allowed", call), t.TEXT, text, start, count)


def _end(c: SparkCasts, name: str, text: Term, count: Term) -> Term:
    size = "{1}" if int(count.value or -1) >= 0 else "CASE WHEN {1} < 0 THEN length({0}) + {1} ELSE {1} END"
    return c.fill(f"{name}({{0}}, {size})", t.TEXT, text, count)


def _bucket(c: SparkCasts, value: Term, low: Term, high: Term, count: Term) -> Term:
    bounds = [float(one.constant("a bound or a count in width_bucket()")) for one in (low, high, count)]
    if bounds[0] >= bounds[1] or bounds[2] < 1:
        raise refuse("width_bucket() with no buckets, or with its bounds in descending order")
    of = partial(numbers.arithmetic, c)
    exact = value if value.kind == Kind.FLOAT else c.cast(value, t.NUMERIC)
    share = numbers.rounded(c, "floor", of("/", of("*", of("-", exact, low), count), of("-", high, low)))
    template = "CASE WHEN {0} < {1} THEN 0 WHEN {0} >= {2} THEN {3} + 1 ELSE {4}::INTEGER + 1 END"
    return plainly(template, t.INTEGER, value, low, high, count, share)


def _array_text(c: SparkCasts, items: Term, glue: Term) -> Term:
    if items.type.item.kind == Kind.BOOLEAN:
        raise refuse("array_to_string() of booleans")
    return plainly("array_join({0}, {1})", t.TEXT, c.cast(items, t.TEXT.array), glue)


def _with_item(c: SparkCasts, template: str, result: Type | None = None) -> Callable[[Term, Term], Term]:
    def build(items: Term, item: Term) -> Term:
        if item.kind not in (None, items.type.item.kind) or item.volatile:
            raise refuse(f"looking for this {item.type} in an array of {items.type.item}")
        return plainly(template, result or items.type, items, item if item.kind else c.cast(item, items.type.item))

    return build


def _arrays(c: SparkCasts, template: str, *args: Term) -> Term:
    return c.fill(template, t.BOOLEAN, *(c.cast(arg, common(args, "a comparison")) for arg in args))


def _series(c: SparkCasts, start: Term, stop: Term, step: Term | None = None) -> Term:
    """Spark's would count down by itself, or raise."""
    terms = [start, stop, step or Term("1", t.INTEGER, value="1")]
    shared = common([*terms, Term("0", t.INTEGER)], "generate_series()")
    series = "CASE WHEN {2} > 0 AND {0} <= {1} OR {2} < 0 AND {0} >= {1} THEN sequence({0}, {1}, {2}) END"
    return c.fill(
        _unless("{2} = 0", "step size cannot equal zero", series), shared.array, *(one.to(shared) for one in terms)
    )


def _made_date(c: SparkCasts, *args: Term) -> Term:
    call = _unless("{0} < 1", "Spark counts years before 1 differently", "make_date({0}, {1}, {2})")
    return c.checked(c.fill(call, t.DATE, *args), call, "date field value out of range", *args)


def _from_seconds(c: SparkCasts, seconds: Term) -> Term:
    return moments.made(t.INSTANT, c.cast(plainly("{0} * 1e6", t.DOUBLE, seconds.to(t.DOUBLE)), t.BIGINT))


def scalars(c: SparkCasts) -> dict[str, Rule]:
    return {
        **{f"{symbol}(number, number)": partial(numbers.arithmetic, c, symbol) for symbol in "+-*/%"},
        "mod(number, number)": partial(numbers.arithmetic, c, "%"),
        "div(number, number)": partial(numbers.quotient, c),
        "^ power pow(number, number)": partial(numbers.power, c),
        **{f"{symbol}(number)": partial(signed, symbol) for symbol in "+-"},
        **{f"{symbol}(whole, whole)": lambda a, b, symbol=symbol: plainly(
            f"{{0}} {symbol} {{1}}", common([a, b], symbol), a, b) for symbol in "&|"},
        **{f"{name}(number, int?)": partial(numbers.rounded, c, name) for name in ("round", "trunc", "floor", "ceil")},
        "ceiling(number)": partial(numbers.rounded, c, "ceil"),
        "abs @(number)": (same, "abs({0})"),
        "sign(number)": _sign,
        "sqrt |/(real)": (inexact, _unless("{0} < 0", "cannot take square root of a negative number", "sqrt({0})")),
        "exp(real)": (inexact, _unless("{0} BETWEEN 7.09782712893385e2 AND 1e308", "value out of range", "exp({0})")),
        "ln(real)": (inexact, _unless("{0} <= 0", _NO_LOGARITHM, "ln({0})")),
        "log log10(real)": (inexact, _unless("{0} <= 0", _NO_LOGARITHM, "log10({0})")),
        "log(numeric, numeric)": (t.NUMERIC, _unless("{0} <= 0 OR {0} = 1 OR {1} <= 0", _NO_LOGARITHM,
                                                     "log({0}, {1})")),
        **{f"{name}(float)": (t.DOUBLE, f"{name}({{0}})")
           for name in ("sin", "cos", "tan", "atan", "cbrt", "degrees", "radians", "tanh")},
        **{f"{name}(float)": (t.DOUBLE, _unless("abs({0}) > 1 AND NOT isnan({0})", "input out of range",
                                                f"{name}({{0}})")) for name in ("asin", "acos")},
        "atan2(float, float)": (t.DOUBLE, "atan2({0}, {1})"),
        "pi()": (t.DOUBLE, "pi()"),
        "random()": (t.DOUBLE, "random()"),
        "width_bucket(number, number, number, int)": partial(_bucket, c),
        "monotonically_increasing_id()": (t.BIGINT, "monotonically_increasing_id()"),

        **{f"{name}(any...)": partial(_variadic, c, name) for name in ("coalesce", "greatest", "least")},
        "nullif(any, any)": partial(_nullif, c),
        "grouping(any...)": lambda *args: Term(
            f"({' + '.join(f'grouping({arg.sql}) * {2**at}' for at, arg in enumerate(reversed(args)))})", t.INTEGER),

        "||(any, any)": partial(_concatenated, c),
        "concat(any...)": partial(_concat, c, string("")),
        "concat_ws(text, any...)": partial(_concat, c),
        "length char_length character_length(text)": (t.INTEGER, "length({0})"),
        **{f"{name}(text)": (t.INTEGER, f"{name}({{0}})") for name in ("octet_length", "ascii")},
        **{f"{name}(text)": (t.TEXT, f"{name}({{0}})")
           for name in ("lower", "md5", "reverse", "ltrim", "rtrim", "btrim")},
        "upper(text)": (t.TEXT, "replace(upper(replace({0}, 'ß', 'ẞ')), 'ẞ', 'ß')"),
        "initcap(text)": (t.TEXT, f"array_join(transform({_WORDS}, _word -> initcap(_word)), '')"),
        "chr(int)": (t.TEXT, _unless("{0} NOT BETWEEN 1 AND 1114111", "no such character",
                                     "decode(unhex(lpad(hex({0}), 8, '0')), 'UTF-32')")),
        **{f"{name}(text, text)": (t.TEXT, f"trim({side} {{1}} FROM {{0}})")
           for name, side in (("btrim", "BOTH"), ("ltrim", "LEADING"), ("rtrim", "TRAILING"))},
        **{f"{name}(text, int)": partial(_end, c, name) for name in ("left", "right")},
        **{f"{name}(text, int)": (t.TEXT, f"{name}({{0}}, {{1}})") for name in ("repeat", "lpad", "rpad")},
        **{f"{name}(text, int, text)": (t.TEXT, f"{name}({{0}}, {{1}}, {{2}})") for name in ("lpad", "rpad")},
        **{f"{name}(text, text, text)": (t.TEXT, f"{name}({{0}}, {{1}}, {{2}})") for name in ("replace", "translate")},
        "strpos(text, text)": (t.INTEGER, "instr({0}, {1})"),
        "position(text, text)": (t.INTEGER, "instr({1}, {0})"),
        "starts_with(text, text)": (t.BOOLEAN, "startswith({0}, {1})"),
        "substring(text, text)": partial(patterns.found, c, "group"),
        "substring substr(text, int, int?)": partial(_substring, c),
        "split_part(text, text, int)": (t.TEXT, "split_part({0}, {1}, {2})"),
        "string_to_array(text, text)": (t.TEXT.array, (
            r"CASE WHEN {0} = '' THEN array() WHEN {1} = '' AND {0} <> '' THEN array({0}) WHEN {1} IS NULL "
            r"THEN regexp_extract_all({0}, '(?s).', 0) "
            r"ELSE split({0}, regexp_replace({1}, '([^\p{Alnum}])', '\\$1')) END")),
        **{f"{name}(text, text, text?)": partial(patterns.like, name)
           for name in ("like", "ilike", "not_like", "not_ilike")},
        "similar_to(text, text, text?)": patterns.similar,
        "~ regexp_like(text, text, text?)": patterns.matches,
        "~*(text, text)": lambda text, pattern: patterns.matches(text, pattern, string("i")),
        "regexp_replace(text, text, text, text?)": patterns.replaced,
        "regexp_match(text, text, text?)": partial(patterns.found, c, "groups"),
        "regexp_substr(text, text)": partial(patterns.found, c, "whole"),
        "regexp_split_to_array(text, text, text?)": patterns.split,

        "now current_timestamp transaction_timestamp()": lambda: _NOW,
        "current_date()": lambda: c.cast(_NOW, t.DATE),
        "localtimestamp()": lambda: c.cast(_NOW, t.TIMESTAMP),
        "date(date|timestamp|instant|text)": lambda value: c.cast(value, t.DATE),
        "isfinite(date|timestamp|instant)": (t.BOOLEAN, "CASE WHEN {0} IS NOT NULL THEN TRUE END"),
        "+(date, int)": (t.DATE, "date_add({0}, {1})"),
        "-(date, int)": (t.DATE, "date_sub({0}, {1})"),
        "-(date, date)": (t.INTEGER, "datediff({0}, {1})"),
        **{f"{symbol}(timestamp|instant, interval)": partial(times.shifted, c, symbol) for symbol in "+-"},
        **{f"{symbol}(interval, interval)": partial(times.summed, symbol) for symbol in "+-"},
        **dict.fromkeys(("-(timestamp, timestamp)", "-(instant, instant)"), times.between),
        "-(interval)": lambda span: replace(times.scaled(c, "*", span, moments.whole(-1)), type=span.type),
        **{f"{symbol}(interval, float)": partial(times.scaled, c, symbol) for symbol in "*/"},
        "timezone(text, instant|timestamp)": partial(times.at_zone, c),
        "date_trunc(text, instant|timestamp)": partial(times.truncated, c),
        "date_trunc(text, instant, text)": partial(times.truncated, c),
        **{f"date_bin(interval, {kind}, {kind})": partial(times.binned, c) for kind in ("instant", "timestamp")},
        "extract(text, date|timestamp|instant|interval)": partial(times.extracted, c, exact=True),
        "date_part(text, date|timestamp|instant|interval)": partial(times.extracted, c, exact=False),
        "to_char(instant|timestamp, text)": partial(times.formatted, c),
        "to_timestamp(float)": partial(_from_seconds, c),
        "to_timestamp(text, text)": partial(times.parsed, c, t.INSTANT),
        "to_date(text, text)": partial(times.parsed, c, t.DATE),
        "make_date(int, int, int)": partial(_made_date, c),

        "cardinality(array)": (t.INTEGER, "array_size({0})"),
        "array_length array_upper(array, int)": (t.INTEGER, "CASE WHEN {1} = 1 THEN nullif(array_size({0}), 0) END"),
        "array_to_string(array, text)": partial(_array_text, c),
        "array_cat(array, array)": partial(_joined, c),
        "array_append(array, any)": lambda items, item: _joined(
            c, items, item if item.kind else c.cast(item, items.type.item)),
        "array_position(array, any)": _with_item(
            c, "nullif(array_position(transform({0}, _item -> _item <=> {1}), TRUE), 0)::INTEGER", t.INTEGER),
        "array_remove(array, any)": _with_item(c, "filter({0}, _item -> NOT _item <=> {1})"),
        "@>(array, array)": partial(_arrays, c, _HAS_ALL),
        "<@(array, array)": lambda a, b: _arrays(c, _HAS_ALL, b, a),
        "&&(array, array)": partial(_arrays, c, "arrays_overlap(array_compact({0}), array_compact({1}))"),
    }  # fmt: skip


def sets(c: SparkCasts) -> dict[str, Rule]:
    return {
        "unnest(array)": lambda items: items,
        "generate_series(whole, whole, whole?)": partial(_series, c),
        **{
            f"generate_series({kind}, {kind}, interval)": partial(times.stepped, c) for kind in ("instant", "timestamp")
        },
        "regexp_split_to_table(text, text, text?)": patterns.split,
    }
