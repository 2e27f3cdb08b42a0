"""Each step in YAML, in a portable file and in its form."""

import pytest
import yaml

import cteflow_nb as cf
from cteflow_nb.steps import STEPS
from tests.steps.frames import sample
from tests.support.rows import refusal, rows

CALLS = {
    "select": lambda a: a.select(rename={"n": "The n"}, drop=["x"]),
    "aggregate": lambda a: a.aggregate("g", x=["median", "last"], word="min", order_by="device_time"),
    "union": lambda a: a.select("g").union(a, duplicates="drop"),
    "sort": lambda a: a.sort("word", "x", descending=[True, False], limit=7),
    "deduplicate": lambda a: a.deduplicate("g", keep="last", order_by=["n"]),
    "window": lambda a: a.window("device_time", group_by=["g"], was=("n", "lag"), sum=("x", "rolling_sum", "1h")),
    "pivot": lambda a: a.pivot("word", "x", "sum", group_by=["g"]),
    "unpivot": lambda a: a.unpivot("n", "x"),
    "asof_join": lambda a: a.asof_join(a.filter("n > 1", id="runs"), by="g", direction="nearest", tolerance="1h"),
    "check": lambda a: a.check("x < 1", unique=["n"], between={"n": (0, None)}, keep="failing"),
    "resample interval": lambda a: a.resample("20min", x="avg"),
    "resample method": lambda a: a.resample("1hour", x="median", n="count_distinct"),
    "resample fill": lambda a: a.resample("15min", x="avg", group_by=["g"], fill="linear"),
}
each_call = pytest.mark.parametrize("name", CALLS)


def types(text):
    return {node["id"]: node["type"] for node in yaml.safe_load(text)["cte_nodes"]}


def listed(result):
    frame = result.to_pandas()
    return list(frame.columns), sorted(rows(frame), key=repr)


@each_call
def test_yaml_keeps_the_type_and_a_portable_file_gives_the_same_rows(db, name):
    flow = cf.Flow(db=db)
    node = CALLS[name](sample(flow, 0)[0])
    expected, text = listed(node), flow.to_yaml()
    with pytest.warns(cf.FlowWarning, match="time zone"):
        portable = flow.to_yaml(portable=True)
    assert expected[1]
    assert (types(text)[node.id], types(portable)[node.id]) == (name.split()[0], "custom")
    assert set(types(portable).values()) <= {"custom", "filter"}
    assert listed(cf.Flow.from_yaml(portable, db=db)) == expected
    opened = cf.Flow.from_yaml(text, db=db)
    assert opened.to_yaml() == text
    assert opened.compile().sql == node.sql


@each_call
def test_a_form_shows_and_stores_every_parameter(duck, name):
    node = CALLS[name](sample(cf.Flow(db=duck), 0)[0])
    before, fields = node.sql, STEPS[node.type].fields
    node.set(**{key: field.stored(field.shown(node.params.get(key))) for key, field in fields.items()})
    assert node.sql == before


def test_a_resample_that_navixy_has_stays_a_resample():
    flow = cf.Flow()
    flow.telematics("readings").resample("5min", speed=["avg", "last"], id="r")
    assert types(flow.to_yaml(portable=True))["r"] == "resample"


@pytest.mark.parametrize("name", ["select", "union", "unpivot", "asof_join"])
def test_a_step_that_lists_its_inputs_columns_is_not_lowered_without_them(duck, name):
    flow = cf.Flow()
    CALLS[name](flow.telematics("nowhere"))
    assert "needs the columns of" in str(refusal(flow.to_yaml, portable=True))
    flow.db = duck
    assert "nowhere" in str(refusal(flow.to_yaml, portable=True))
