"""Aggregates and window functions on Spark. In a template, `DISTINCT` and `OVER` stand for those of the original."""

from collections.abc import Sequence
from functools import partial

from cteflow_nb.sql.columns import Kind
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.functions import same
from cteflow_nb.sql.translate.overloads import Rule
from cteflow_nb.sql.translate.spark import moments
from cteflow_nb.sql.translate.spark.casts import SparkCasts
from cteflow_nb.sql.translate.terms import Term, Type, plainly, refuse

DISTINCT, OVER = "\0distinct\0", "\0over\0"
UNFRAMED = ("row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile", "lag", "lead")
SortKey = tuple[Term, str]
"""A value and its way, such as DESC NULLS FIRST."""


def call(name: str, arguments: str = "{0}") -> str:
    return f"{name}({DISTINCT}{arguments}){OVER}"


def _sum(value: Term) -> Term:
    if value.type in (t.SMALLINT, t.INTEGER):
        return plainly(call("sum"), t.BIGINT, value)
    if size := value.type.digits:  # Spark gives a sum ten more digits, and of a bigint none
        total = t.decimal(size[0] + 10, size[1], faithful=value.type.faithful)
        return plainly(call("sum"), total, value.to(t.decimal(*size)))
    return plainly(call("sum"), t.DOUBLE, value).to(t.NUMERIC if value.kind == Kind.NUMERIC else value.type)


def _mean(value: Term) -> Term:
    if value.type in (t.SMALLINT, t.INTEGER) or not value.type.digits:
        result = t.DOUBLE if value.kind == Kind.FLOAT else t.NEAREST if value.kind == Kind.INTEGER else t.NUMERIC
        return plainly(call("avg"), result, value)
    return plainly(f"{{1}}::DOUBLE / nullif({call('count')}, 0)", t.NUMERIC, value, _sum(value))


def _of_spans(name: str, value: Term) -> Term:
    total = f"{call('sum')}" if name == "sum" else f"rint({call('avg')})::BIGINT"
    return moments.made(moments.COMPUTED, plainly(total, t.BIGINT, moments.micros(value)))


def _spread(given: Type) -> Type:
    return t.DOUBLE if given.kind == Kind.FLOAT else t.NUMERIC


def aggregates(c: SparkCasts) -> dict[str, Rule]:
    pair = "{0}, {1}"
    squares = f"nullif(sqrt({call('regr_sxx', pair)} * {call('regr_syy', pair)}), 0)"
    return {
        "count count*(any)": (t.BIGINT, call("count")),
        "sum(number)": _sum,
        "avg(number)": _mean,
        **{f"{name}(interval)": partial(_of_spans, name) for name in ("sum", "avg")},
        **{f"{name}(sortable)": (same, call(name)) for name in ("min", "max")},
        "bool_and every(boolean)": (t.BOOLEAN, call("bool_and")),
        "bool_or(boolean)": (t.BOOLEAN, call("bool_or")),
        "array_agg(any)": (lambda given: given.array, ""),  # these two are written by `listed`
        "string_agg(text, text)": (t.TEXT, ""),
        **{f"{name}(number)": (_spread, call(name)) for name in ("stddev", "stddev_samp", "stddev_pop")},
        **{f"{name}(number)": (_spread, call(name)) for name in ("variance", "var_samp", "var_pop")},
        **{f"{name}(float, float)": (t.DOUBLE, call(name, pair)) for name in ("covar_pop", "covar_samp")},
        **{f"{name}(float, float)": (t.DOUBLE, call(name, pair)) for name in ("regr_slope", "regr_intercept")},
        "corr(float, float)": (t.DOUBLE, f"{call('regr_sxy', pair)} / {squares}"),
    }


def _offset(name: str, value: Term, rows: Term, *default: Term) -> Term:
    count = int(rows.constant(f"a number of rows in {name}()"))
    return plainly(f"{name}({{0}}, {count}{', {1}' * len(default)}){OVER}", value.type, value, *default)


WINDOWS: dict[str, Rule] = {
    **{f"{name}()": (t.BIGINT, f"({name}(){OVER})::BIGINT") for name in ("row_number", "rank", "dense_rank")},
    **{f"{name}()": (t.DOUBLE, f"{name}(){OVER}") for name in ("percent_rank", "cume_dist")},
    **{f"{name}(any)": (same, f"{name}({{0}}){OVER}") for name in ("lag", "lead", "first_value", "last_value")},
    **{f"{name}(any, int)": partial(_offset, name) for name in ("lag", "lead", "nth_value")},
    **{f"{name}(any, int, any)": partial(_offset, name) for name in ("lag", "lead")},
    "ntile(int)": lambda count: Term(f"ntile({int(count.constant('a count in ntile()'))}){OVER}", t.INTEGER),
}


def _fields(keys: Sequence[SortKey]) -> str:
    """Of a struct that sorts as the keys do, if each that descends is read from the other end."""
    flags = [f"{key.at(t.Rank.ATOM)} IS {'NOT ' * (('DESC' in way) == ('LAST' in way))}NULL" for key, way in keys]
    return ", ".join(
        f"'n{at}', {flag}, 'k{at}', {key.sql}" for at, (flag, (key, _)) in enumerate(zip(flags, keys, strict=True))
    )


def _kept(test: Term | None, sql: str) -> str:
    return f"CASE WHEN {test.sql} THEN {sql} END" if test else sql


def listed(value: Term, keys: Sequence[SortKey], test: Term | None) -> Term:
    """array_agg. Spark's own leaves out NULL, keeps no order, and gives an empty array for no rows."""
    entry = f"named_struct({_fields(keys)}{', ' * bool(keys)}'v', {value.sql})"
    items = f"collect_list({DISTINCT}{_kept(test, entry)}){OVER}"
    if keys:
        arms = " ".join(
            f"WHEN _a.{field}{at} {sign} _b.{field}{at} THEN {result * (-1 if 'DESC' in way else 1)}"
            for at, (_, way) in enumerate(keys)
            for field in "nk"
            for sign, result in (("<", -1), (">", 1))
        )
        items = f"array_sort({items}, (_a, _b) -> CASE {arms} ELSE 0 END)"
    some = f"count({_kept(test, '1')}){OVER} > 0"
    return Term(f"CASE WHEN {some} THEN transform({items}, _item -> _item.v) END", value.type.array)


def first(value: Term, keys: Sequence[SortKey], test: Term | None) -> Term | None:
    """The first of an array_agg, without holding the others. None where the keys go both ways."""
    if len(ways := {"DESC" in way for _, way in keys}) != 1:
        return None
    order = _kept(test, f"named_struct({_fields(keys)})")
    return Term(f"{'max' if ways.pop() else 'min'}_by({value.sql}, {order})", value.type)


def ordered_set(c: SparkCasts, name: str, value: Term, fractions: Sequence[Term]) -> Term:
    if name == "mode" and not fractions:  # of values that tie, PostgreSQL takes the least
        return Term(f"mode() WITHIN GROUP (ORDER BY {value.sql})", value.type)
    if (
        name == "percentile_cont"
        and len(fractions) == 1
        and (value.type.digits or value.type.carrier in ("DOUBLE", "FLOAT"))
    ):
        several = fractions[0].kind == Kind.ARRAY
        result = t.DOUBLE.array if several else t.DOUBLE
        return plainly("percentile({0}, {1})", result, value.to(t.DOUBLE), fractions[0].to(result))
    if name == "percentile_disc" and len(fractions) == 1 and 0 <= float(fractions[0].value or -1) <= 1:
        place = "greatest(ceil({1} * count({0})), 1)::INTEGER"
        return plainly(
            f"try_element_at(sort_array(collect_list({{0}})), {place})",
            value.type,
            value,
            c.cast(fractions[0], t.DOUBLE),
        )
    raise refuse(f"this {name}() WITHIN GROUP (ORDER BY {value.type})")
