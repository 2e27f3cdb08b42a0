"""What a user can get wrong in a step is said at its field."""

import datetime as dt

import pytest

import cteflow_nb as cf
from cteflow_nb.sql.spans import Span, written
from cteflow_nb.steps import STEPS
from tests.steps.frames import sample
from tests.support.rows import refusal

MISTAKES = [
    (lambda a: a.select("wrd"), "columns", 'Did you mean "word"?'),
    (lambda a: a.select(rename={"n": "x"}), "renames", 'two columns would be named "x"'),
    (lambda a: a.select("n", drop="n"), "drop", "no column is left"),
    (lambda a: a.aggregate(word="sum"), "aggregations", "holds text"),
    (lambda a: a.aggregate(n="first"), "aggregations", "needs an order"),
    (lambda a: a.aggregate(device_time="sum"), "aggregations", "holds times, which have no sum"),
    (lambda a: a.union(a.select(rename={"word": "n", "n": "word"})), None, "Convert one"),
    (lambda a: a.sort("n", limit=-1), "limit", "whole number"),
    (lambda a: a.deduplicate("n", keep="any"), "keep", "first, last"),
    (lambda a: a.window("n", m=("x", "rolling_avg")), "calculations", "this is required"),
    (lambda a: a.window("n", m=("x", "rolling_avg", "5min")), "calculations", "needs a date or timestamp"),
    (lambda a: a.window("device_time", m=("x", "rolling_avg", "1month")), "calculations", "differ in length"),
    (lambda a: a.window("n", x=("x", "lag")), "calculations", 'two columns would be named "x"'),
    (lambda a: a.pivot("n", values=["one"]), "values", "one"),
    (lambda a: a.unpivot("n", "word"), "columns", "cannot share a column"),
    (lambda a: a.asof_join(a.filter("true"), by={"n": "word"}), "keys", "Convert one"),
    (lambda a: a.asof_join(a.filter("true"), on=("device_time", "word")), "right_time", "date or timestamp"),
    (lambda a: a.check(between={"n": (None, None)}), "ranges", "at least one end"),
    (lambda a: a.resample("5m", n="sum"), "interval", "15min"),
]


@pytest.mark.parametrize(("call", "field", "words"), MISTAKES)
def test_a_mistake_is_laid_at_its_field(db, call, field, words):
    node = call(sample(cf.Flow(db=db), 0, size=3)[0])
    problem = refusal(node.preview).problems[0]
    assert (problem.node, problem.field) == (node.id, field)
    assert words in problem.message


@pytest.mark.parametrize("stored", [None, "?", 7, [None, {"column": []}], {"a": 1}], ids=repr)
def test_any_value_in_any_parameter_gives_problems_and_no_crash(duck, stored):
    for db in (None, duck):
        flow = cf.Flow(db=db)
        source = flow.telematics("readings")
        inputs = [source, source.filter("true")]
        for kind in STEPS.values():
            flow.add(kind.type, inputs[: kind.inputs], dict.fromkeys(kind.fields, stored))
        assert {"window", "pivot", "unpivot"} <= {flow[problem.node].type for problem in flow.validate()}
        assert cf.Flow.from_yaml(flow.to_yaml()).to_yaml() == flow.to_yaml()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("5 Minutes", "5min"), ("60min", "1hour"), ("1h30min", "90min"), ("1.5 h", "90min"), ("0.25s", "250ms"),
        ("500ms", "500ms"), ("MS", "1month"), ("week", "1week"), ("2q", "6month"), ("24 months", "2year"),
        (dt.timedelta(hours=36), "36hour"), (dt.timedelta(days=2), "2day"),
    ],
)  # fmt: skip
def test_a_length_of_time_has_many_spellings(typed, meant):
    assert str(Span.read(written(typed))) == meant


@pytest.mark.parametrize("typed", ["", "5", "0min", "-1h", "1M", "1.5day", "1day 1h", "h h", "0.1ms", "1h'", "9999y"])
def test_what_is_no_length_of_time_is_refused(typed):
    assert f'"{typed}" is ' in str(refusal(Span.read, typed))
