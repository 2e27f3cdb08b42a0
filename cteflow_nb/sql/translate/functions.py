"""The functions and operators that are translated, by the kinds of their arguments. Any other is refused."""

from collections.abc import Callable
from functools import partial

from cteflow_nb.sql.columns import Kind
from cteflow_nb.sql.translate import casts, documents, literals, numbers, patterns, times
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.casting import common, ordered
from cteflow_nb.sql.translate.overloads import Rule
from cteflow_nb.sql.translate.terms import Rank, Term, Type, fail, fill, infix, refuse, string


def same(given: Type) -> Type:
    return given


def inexact(given: Type) -> Type:
    return t.NUMERIC if given.kind == Kind.NUMERIC else t.DOUBLE


def unless(bad: str, message: str, call: str) -> str:
    """DuckDB gives NaN, infinity or some value where PostgreSQL raises."""
    return f"CASE WHEN {bad} THEN {fail(message)} ELSE {call} END"


def _sign(value: Term) -> Term:
    return fill("sign({0})", t.SMALLINT, value).to(t.decimal(1, 0) if value.kind == Kind.NUMERIC else t.DOUBLE)


def _mean(given: Type) -> Type:
    return t.DOUBLE if given.kind == Kind.FLOAT else t.NEAREST if given.kind == Kind.INTEGER else t.NUMERIC


def _appended(items: Term, item: Term) -> Term:
    return _joined(items, casts.cast(item, items.type.item) if item.kind is None else item)


def _operator(symbol: str, result: Type, rank: Rank = Rank.SUM) -> Callable[[Term, Term], Term]:
    return lambda left, right: infix(left, symbol, right, result, rank)


def _printed(term: Term) -> Term:
    if term.kind == Kind.BOOLEAN:
        return fill("left({0}::VARCHAR, 1)", t.TEXT, term)
    return casts.cast(term, t.TEXT)


def _variadic(name: str, *args: Term) -> Term:
    blended, result = casts.blend(args, f"{name}()")
    if name != "coalesce":
        ordered(Term("", result), f"{name}()")
        if result == t.INTERVAL:  # DuckDB's greatest puts 1 day above 36 hours
            return Term(f"list_{'max' if name == 'greatest' else 'min'}([{', '.join(a.sql for a in blended)}])", result)
    return Term(f"{name}({', '.join(arg.sql for arg in blended)})", result)


def _nullif(value: Term, other: Term) -> Term:
    if value.kind != other.kind and (value.kind is None or other.kind in (Kind.FLOAT, Kind.NUMERIC)):
        shared = common([value, other], "nullif()")
        target = {Kind.NUMERIC: t.NUMERIC, Kind.FLOAT: t.DOUBLE}.get(shared.kind or Kind.OTHER, shared)
        value = casts.cast(value, target) if value.kind != Kind.FLOAT else value
    left, right = casts.comparable([value, other], "nullif()")
    if left.sql == value.sql and not value.volatile:
        return fill("nullif({0}, {1})", value.type, value, right)
    if value.volatile and left.sql != value.sql:
        raise refuse("nullif() of a random value of this type")
    test = "{0} = {1}" if left.sql == value.sql else "{2} = {1}"
    return fill(f"CASE WHEN {test} THEN NULL ELSE {{0}} END", value.type, value, right, left)


def _joined(*args: Term) -> Term:
    """Arrays, or an array and an element, end to end. A NULL array counts as empty, unless both are."""
    shared = next(arg.type for arg in args if arg.kind == Kind.ARRAY)
    lists = [arg if arg.kind in (None, Kind.ARRAY) else casts.array([arg], shared.item) for arg in args]
    lists, shared = casts.blend(lists, "||")
    return fill("CASE WHEN {0} IS NOT NULL OR {1} IS NOT NULL THEN list_concat({0}, {1}) END", shared, *lists)


def _concatenated(left: Term, right: Term) -> Term:
    if Kind.ARRAY in (left.kind, right.kind):
        return _joined(left, right)
    if not {left.kind, right.kind} & {None, Kind.TEXT} or Kind.JSON in (left.kind, right.kind):
        raise refuse(f"{left.type} || {right.type}")
    return infix(casts.cast(left, t.TEXT), "||", casts.cast(right, t.TEXT), t.TEXT, Rank.OTHER)


def _arrays(template: str) -> Callable[[Term, Term], Term]:
    return lambda *args: fill(template, t.BOOLEAN, *casts.blend(args, "a comparison")[0])


def _with_item(template: str, result: Type | None = None) -> Callable[[Term, Term], Term]:
    def build(items: Term, item: Term) -> Term:
        if item.kind not in (None, items.type.item.kind):
            raise refuse(f"looking for {item.type} in an array of {items.type.item}")
        item = ordered(casts.cast(item, items.type.item) if item.kind is None else item, "a search")
        if result is None and item.value is None and item.sql != f"NULL::{item.type.carrier}":
            raise refuse("array_remove() of a value that is not a constant")
        return fill(template, result or items.type, items, item)

    return build


def _total(given: Type) -> Type:
    if given in (t.SMALLINT, t.INTEGER):
        return t.BIGINT
    return t.decimal(38, given.digits[1], faithful=given.faithful) if given.digits else inexact(given)


def _series(start: Term, stop: Term, step: Term | None = None) -> Term:
    (start, stop, *rest), shared = casts.blend([start, stop, *filter(None, [step])], "generate_series()")
    series = f"generate_series({{0}}, {{1}}{', {2}' * len(rest)})"
    if step and not int(step.value or 0):
        series = unless("{2} = 0", "step size cannot equal zero", series)
    return fill(series, t.BIGINT.array, start, stop, *rest).to((t.INTEGER if shared == t.SMALLINT else shared).array)


def _sum(value: Term) -> Term:
    result = t.REAL if value.type == t.REAL else _total(value.type)
    natural = result.carrier == "DOUBLE" or value.type.carrier.startswith("DECIMAL")
    return fill("@sum[{0}]" if natural else f"@sum[{{0}}]::{result.carrier}", result, value)


def _substring(text: Term, start: Term, count: Term | None = None) -> Term:
    """DuckDB counts a start below 1 from the end."""
    if int(start.value or 0) > 0 and (not count or int(count.value or -1) >= 0):
        return fill("substr({0}, {1}, {2})" if count else "substr({0}, {1})", t.TEXT, text, start, count or start)
    first = "CASE WHEN {1} < 1 THEN 1 ELSE {1} END"
    if not count:
        return fill(f"substr({{0}}, {first})", t.TEXT, text, start)
    call = (
        f"substr({{0}}, {first}, CASE WHEN {{2}} IS NOT NULL THEN greatest({{2}}::BIGINT + least({{1}}, 1) - 1, 0) END)"
    )
    bad = "{2} < 0 AND {0} IS NOT NULL AND {1} IS NOT NULL"
    return fill(unless(bad, "negative substring length not allowed", call), t.TEXT, text, start, count)


def _split_part(text: Term, mark: Term, place: Term) -> Term:
    call = "split_part({0}, {1}, {2})"
    if not mark.value:
        call = f"CASE WHEN {{1}} = '' THEN repeat({{0}}, (abs({{2}}) = 1)::INTEGER) ELSE {call} END"
    if not int(place.value or 0):
        call = unless("{2} = 0 AND {0} || {1} IS NOT NULL", "field position must not be zero", call)
    return fill(call, t.TEXT, text, mark, place)


def _bucket(*args: Term) -> Term:
    value, low, high, count = (casts.cast(arg, t.DOUBLE) if args[0].kind == Kind.FLOAT else arg for arg in args)
    if not float(low.constant("a bound of width_bucket()")) < float(high.constant("a bound of width_bucket()")):
        raise refuse("width_bucket() with its bounds in descending order")
    if float(count.constant("a count in width_bucket()")) < 1:
        raise refuse("width_bucket() with no buckets")
    share = fill("floor(({0} - {1}) * {3} / ({2} - {1}))::INTEGER + 1", t.INTEGER, value, low, high, count)
    template = "CASE WHEN {0} < {1} THEN 0 WHEN {0} >= {2} THEN {3} + 1 ELSE {4} END"
    return fill(template, t.INTEGER, value, low, high, args[3], share)


def _array_text(items: Term, glue: Term) -> Term:
    if items.type.item.kind == Kind.BOOLEAN:
        raise refuse("array_to_string() of booleans")
    texts = casts.cast(items, t.TEXT.array)
    glue.constant("a separator")
    return fill("CASE WHEN {0} IS NOT NULL THEN coalesce(array_to_string({0}, {1}), '') END", t.TEXT, texts, glue)


def _stepped(start: Term, stop: Term, step: Term) -> Term:
    """A series of times. Days and months are steps on the wall clock."""
    months, days, micros = literals.span(step.constant("a step of generate_series()"))
    if not (months or days or micros) or (start.kind == Kind.INSTANT and sum(map(bool, (months, days, micros))) > 1):
        raise refuse(f"generate_series() by {step.sql}")
    series = "generate_series({0}, {1}, {2})"
    if start.kind == Kind.INSTANT and not micros:  # in a repeated hour, PostgreSQL's step lands on the second pass
        settled = "CASE WHEN _place = 1 THEN _step ELSE _step::TIMESTAMP::TIMESTAMPTZ END"
        series = f"list_transform({series}, lambda _step, _place: {settled})"
    return fill(series, start.type.array, start, stop, step)


_NO_LOGARITHM = "cannot take logarithm of zero or a negative number"
_LENGTH = "length({0})::INTEGER"
_HAS_ALL = "list_has_all({0}, {1}) AND list_count({1}) = length({1})"

SCALARS: dict[str, Rule] = {
    **{f"{symbol}(number, number)": lambda a, b, symbol=symbol: numbers.arithmetic(a, symbol, b) for symbol in "+-*/%"},
    "mod(number, number)": lambda a, b: numbers.arithmetic(a, "%", b),
    "div(number, number)": numbers.quotient,
    "^ power pow(number, number)": numbers.power,
    "-(number|interval)": partial(numbers.signed, "-"),
    "+(number)": partial(numbers.signed, "+"),
    **{f"{symbol}(whole, whole)": lambda a, b, symbol=symbol: fill(
        f"{{0}} {symbol} {{1}}", common([a, b], symbol), *casts.blend([a, b], symbol)[0]) for symbol in "&|"},
    **{f"{name}(number, int?)": partial(numbers.rounded, name) for name in ("round", "trunc", "floor", "ceil")},
    "ceiling(number)": partial(numbers.rounded, "ceil"),
    "abs @(number)": (same, "abs({0})"),
    "sign(number)": _sign,
    "sqrt |/(real)": (inexact, unless("{0} < 0", "cannot take square root of a negative number", "sqrt({0})")),
    "exp(real)": (inexact, unless("{0} > 709.782712893384 AND isfinite({0})", "value out of range", "exp({0})")),
    "ln(real)": (inexact, unless("{0} <= 0", _NO_LOGARITHM, "ln({0})")),
    "log log10(real)": (inexact, unless("{0} <= 0", _NO_LOGARITHM, "log10({0})")),
    "log(numeric, numeric)": (t.NUMERIC, unless("{0} <= 0 OR {1} <= 0", _NO_LOGARITHM, "ln({1}) // ln({0})")),
    **{f"{name}(float)": (t.DOUBLE, f"{name}({{0}})")
       for name in ("sin", "cos", "tan", "atan", "cbrt", "degrees", "radians", "tanh")},
    **{f"{name}(float)": (t.DOUBLE, unless("abs({0}) > 1 AND NOT isnan({0})", "input out of range", f"{name}({{0}})"))
       for name in ("asin", "acos")},
    "atan2(float, float)": (t.DOUBLE, "atan2({0}, {1})"),
    "pi()": (t.DOUBLE, "pi()"),
    "random()": (t.DOUBLE, "random()"),
    "gen_random_uuid()": (t.NAMED["uuid"], "gen_random_uuid()"),
    "width_bucket(number, number, number, int)": _bucket,

    **{f"{name}(any...)": partial(_variadic, name) for name in ("coalesce", "greatest", "least")},
    "nullif(any, any)": _nullif,
    "grouping(any...)": lambda *args: Term(f"grouping({', '.join(arg.sql for arg in args)})::INTEGER", t.INTEGER),

    "||(any, any)": _concatenated,
    "concat(any...)": lambda *args: Term(f"concat({', '.join(_printed(arg).sql for arg in args)})", t.TEXT),
    "concat_ws(text, any...)": lambda *args: Term(f"concat_ws({', '.join(_printed(arg).sql for arg in args)})", t.TEXT),
    "length char_length character_length(text)": (t.INTEGER, _LENGTH),
    "octet_length(text)": (t.INTEGER, "strlen({0})::INTEGER"),
    "lower(text)": (t.TEXT, "lower({0})"),
    "upper(text)": (t.TEXT, "replace(upper({0}), 'ẞ', 'ß')"),
    "initcap(text)": (t.TEXT, r"array_to_string(list_transform(regexp_extract_all({0}, '[\pL\p{Nd}]+|[^\pL\p{Nd}]+'), "
                              "lambda _word: upper(_word[1]) || lower(_word[2:])), '')"),
    "md5(text)": (t.TEXT, "md5({0})"),
    "reverse(text)": (t.TEXT, "array_to_string(list_reverse(string_split({0}, '')), '')"),
    "ascii(text)": (t.INTEGER, "ascii({0})"),
    "chr(int)": (t.TEXT, unless("{0} = 0", "null character not permitted", "chr({0})")),
    # With no second argument, DuckDB also trims spaces beyond ASCII.
    **{f"{name}(text)": (t.TEXT, f"{name.removeprefix('b')}({{0}}, ' ')") for name in ("btrim", "ltrim", "rtrim")},
    **{f"{name}(text, text)": (t.TEXT, f"{name.removeprefix('b')}({{0}}, {{1}})")
       for name in ("btrim", "ltrim", "rtrim")},
    **{f"{name}(text, int)": (t.TEXT, f"{name}({{0}}, {{1}})") for name in ("left", "right", "repeat")},
    **{f"{name}(text, int)": (t.TEXT, f"{name}({{0}}, {{1}}, ' ')") for name in ("lpad", "rpad")},
    **{f"{name}(text, int, text)": (t.TEXT, f"{name}({{0}}, {{1}}, {{2}})") for name in ("lpad", "rpad")},
    **{f"{name}(text, text, text)": (t.TEXT, f"{name}({{0}}, {{1}}, {{2}})") for name in ("replace", "translate")},
    "strpos(text, text)": (t.INTEGER, "strpos({0}, {1})::INTEGER"),
    "position(text, text)": (t.INTEGER, "strpos({1}, {0})::INTEGER"),
    "starts_with(text, text)": (t.BOOLEAN, "starts_with({0}, {1})"),
    "substring(text, text)": partial(patterns.found, "group"),
    "substring substr(text, int, int?)": _substring,
    "split_part(text, text, int)": _split_part,
    "string_to_array(text, text)": (t.TEXT.array, "CASE WHEN {0} = '' THEN [] WHEN {1} = '' AND {0} <> '' THEN [{0}] "
                                                  "ELSE string_split({0}, coalesce({1}, '')) END"),
    **{f"{name}(text, text, text?)": lambda text, *rest, name=name: patterns.like(text, name.replace("_", " "), *rest)
       for name in ("like", "ilike", "not_like", "not_ilike")},
    "similar_to(text, text, text?)": patterns.similar,
    "~ regexp_like(text, text, text?)": patterns.matches,
    "~*(text, text)": lambda text, pattern: patterns.matches(text, pattern, string("i")),
    "regexp_replace(text, text, text, text?)": patterns.replaced,
    "regexp_match(text, text, text?)": partial(patterns.found, "groups"),
    "regexp_substr(text, text)": partial(patterns.found, "whole"),
    "regexp_split_to_array(text, text, text?)": patterns.split,

    "now current_timestamp transaction_timestamp()": (t.INSTANT, "now()"),
    "current_date()": (t.DATE, "now()::DATE"),
    "localtimestamp()": (t.TIMESTAMP, "now()::TIMESTAMP"),
    "date(date|timestamp|instant|text)": lambda value: casts.cast(value, t.DATE),
    "isfinite(date|timestamp|instant)": (t.BOOLEAN, "isfinite({0})"),
    **{f"{symbol}(date, int)": _operator(symbol, t.DATE) for symbol in "+-"},
    **{f"{symbol}({kind}, interval)": _operator(symbol, result) for symbol in "+-"
       for kind, result in (("timestamp", t.TIMESTAMP), ("time", t.TIME), ("interval", t.INTERVAL))},
    **{f"{symbol}(instant, interval)": lambda a, b, symbol=symbol: times.shifted(a, symbol, b) for symbol in "+-"},
    "+(date, time)": _operator("+", t.TIMESTAMP),
    "-(date, date)": (t.INTEGER, unless("isinf({0}) OR isinf({1})", "cannot subtract infinite dates",
                                        "({0} - {1})::INTEGER")),
    "-(timestamp, timestamp)": _operator("-", t.INTERVAL),
    "-(instant, instant)": (t.INTERVAL, "({0} AT TIME ZONE 'UTC') - ({1} AT TIME ZONE 'UTC')"),
    "-(time, time)": (t.INTERVAL, "to_microseconds(epoch_us({0}) - epoch_us({1}))"),
    **{f"{symbol}(interval, float)": lambda a, b, symbol=symbol: infix(a, symbol, b, t.INTERVAL, Rank.PRODUCT)
       for symbol in "*/"},
    "age(instant, instant)": (t.INTERVAL, "age({0}::TIMESTAMP, {1}::TIMESTAMP)"),
    "age(timestamp, timestamp)": (t.INTERVAL, "age({0}, {1})"),
    "timezone(text, instant|timestamp)": times.at_zone,
    "date_trunc(text, instant|timestamp)": times.truncated,
    "date_trunc(text, instant, text)": times.truncated,
    "date_bin(interval, instant, instant)": times.binned,
    "date_bin(interval, timestamp, timestamp)": times.binned,
    "extract(text, date|timestamp|instant|time|interval)": partial(times.extracted, exact=True),
    "date_part(text, date|timestamp|instant|time|interval)": partial(times.extracted, exact=False),
    "to_char(instant|timestamp, text)": times.formatted,
    "to_timestamp(float)": (t.INSTANT, "to_timestamp({0})"),
    "to_timestamp(text, text)": partial(times.parsed, t.INSTANT),
    "to_date(text, text)": partial(times.parsed, t.DATE),
    "make_date(int, int, int)": (t.DATE, unless("{0} < 1", "DuckDB counts years before 1 differently",
                                                "make_date({0}, {1}, {2})")),

    "->(json, text|int)": documents.member,
    "->>(json, text|int)": partial(documents.member, text=True),
    "#>(json, text)": documents.along,
    "#>>(json, text)": partial(documents.along, text=True),
    "json_extract_path jsonb_extract_path(json, text...)": documents.below,
    "json_extract_path_text jsonb_extract_path_text(json, text...)": partial(documents.below, text=True),
    "?(json, text)": documents.has,
    "json_typeof jsonb_typeof(json)": (t.TEXT, documents.TYPEOF),
    "json_array_length jsonb_array_length(json)": (t.INTEGER, f"length({documents.ELEMENTS})::INTEGER"),

    "cardinality(array)": (t.INTEGER, _LENGTH),
    "array_length array_upper(array, int)": (t.INTEGER, "CASE WHEN {1} = 1 THEN nullif(length({0}), 0)::INTEGER END"),
    "array_to_string(array, text)": _array_text,
    "array_cat(array, array)": _joined,
    "array_append(array, any)": _appended,
    "array_position(array, any)": _with_item("list_position({0}, {1})", t.INTEGER),
    "array_remove(array, any)": _with_item("list_filter({0}, lambda _item: _item IS DISTINCT FROM {1})"),
    "@>(array, array)": _arrays(f"CASE WHEN {{0}} IS NOT NULL THEN {_HAS_ALL} END"),
    "<@(array, array)": lambda a, b: _arrays(f"CASE WHEN {{0}} IS NOT NULL THEN {_HAS_ALL} END")(b, a),
    "&&(array, array)": _arrays("list_has_any({0}, {1})"),
}  # fmt: skip

# Each gives its rows as one array.
SETS: dict[str, Rule] = {
    "unnest(array)": lambda items: items,
    "generate_series(whole, whole, whole?)": _series,
    "generate_series(instant, instant, interval)": _stepped,
    "generate_series(timestamp, timestamp, interval)": _stepped,
    "regexp_split_to_table(text, text, text?)": patterns.split,
    "json_array_elements jsonb_array_elements(json)": (t.JSON.array, documents.ELEMENTS),
}

# `@name[...]` is a call that takes the DISTINCT, ORDER BY, FILTER and OVER of the original.
AGGREGATES: dict[str, Rule] = {
    "count*()": (t.BIGINT, "@count[*]"),
    "count(any)": (t.BIGINT, "@count[{0}]"),
    "sum(number)": _sum,
    "sum(interval)": (t.INTERVAL, times.INTERVAL_SUM),
    "avg(number)": (_mean, "@avg[{0}]"),
    "avg(interval)": (t.INTERVAL, f"({times.INTERVAL_SUM}) / @count[{{0}}]"),
    **{f"{name}(sortable)": (same, f"@{name}[{{0}}]") for name in ("min", "max")},
    "bool_and every(boolean)": (t.BOOLEAN, "@bool_and[{0}]"),
    "bool_or(boolean)": (t.BOOLEAN, "@bool_or[{0}]"),
    "array_agg(any)": (lambda given: given.array, "@array_agg[{0}]"),
    "string_agg(text, text)": (t.TEXT, "@string_agg[{0}, {1}]"),
    **{f"{name}(number)": (lambda a: t.DOUBLE if a.kind == Kind.FLOAT else t.NUMERIC, f"@{name}[{{0}}]")
       for name in ("stddev", "stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop")},
    **{f"{name}(float, float)": (t.DOUBLE, f"@{name}[{{0}}, {{1}}]") for name in ("covar_pop", "covar_samp")},
    **{f"{name}(float, float)": (t.DOUBLE, f"nullif(@{name}[{{0}}, {{1}}], 'NaN')")
       for name in ("corr", "regr_slope", "regr_intercept", "regr_r2")},
}  # fmt: skip

WINDOWS: dict[str, Rule] = {
    **{f"{name}()": (t.BIGINT, f"@{name}[]") for name in ("row_number", "rank", "dense_rank")},
    **{f"{name}()": (t.DOUBLE, f"@{name}[]") for name in ("percent_rank", "cume_dist")},
    **{f"{name}(any)": (same, f"@{name}[{{0}}]") for name in ("lag", "lead", "first_value", "last_value")},
    **{f"{name}(any, int)": (same, f"@{name}[{{0}}, {{1}}]") for name in ("lag", "lead", "nth_value")},
    **{f"{name}(any, int, any)": (same, f"@{name}[{{0}}, {{1}}, {{2}}]") for name in ("lag", "lead")},
    "ntile(int)": (t.INTEGER, "@ntile[{0}]::INTEGER"),
}
