"""The code of a flow reads as a person would write it."""

import pytest

import cteflow_nb as cf

OPENING = 'import cteflow_nb as cf\n\nflow = cf.Flow("flow")\n\n'


def run(code):
    names = {}
    exec(code, names)
    return names["flow"]


def test_a_script_comes_back_as_it_was_written():
    code = '''\
import cteflow_nb as cf

flow = cf.Flow("speeding", timezone="Europe/Berlin")
flow.variable("fast", 8000, min=0, max=20000)
flow.variable("day", "2024-01-31", type="date")

objects = flow.business("objects")

named = (
    flow.telematics("readings", label="All points")
    .filter("speed > {fast}", start="{day}")
    .set(disabled=True)
    .join(objects, on="device_id", how="left", id="named")
)

named.resample("1hour", speed="max", group_by=["object_label"]).output("hourly", mode="overwrite")

named.custom(
    """\\
SELECT count(*)
FROM named""",
)

flow.result = named
'''
    assert run(code).to_python() == code


@pytest.mark.parametrize(
    "schedule",
    ["{cron: 30 2 * * *, timezone: Europe/Berlin}", "{cron: '@daily'}", "{cron: 61 * * * *, tries: 2, to: [a, 'b\"']}"],
)
def test_a_schedule_comes_back_even_a_bad_one(schedule):
    flow = cf.Flow.from_yaml(f"version: 2\ncte_nodes: []\nschedule: {schedule}\n")
    again = run(flow.to_python())
    assert "cron:" in again.to_yaml()
    assert (again.to_yaml(), again.validate()) == (flow.to_yaml(), flow.validate())


def test_a_join_that_never_chose_its_type_is_one_plain_call():
    flow = cf.Flow()
    flow.add("sql", [flow.table("a"), flow.table("b")], {"join_condition": "a_a.k = a_b.k"}, id="join_1")
    assert flow.to_python().endswith('a.join(b, on="k")\n')
    assert run(flow.to_python()).compile().sql == flow.compile().sql


def test_a_schedule_that_is_no_mapping_is_refused():
    with pytest.raises(cf.FlowError, match="schedule must be a mapping"):
        cf.Flow(schedule="30 2 * * *")


@pytest.mark.parametrize(
    "call",
    [
        'select("a", "b", rename={"b": "c"})',
        'arithmetic(kmh="speed / 100")',
        'arithmetic({"class": "1", "km h": "2"})',
        'aggregate("k", n=("*", "count"), top=("x", "max"), y=["min", "avg"])',
        'sort("a", "b", descending=[True, False], limit=5)',
        'sort("a", descending=True)',
        'deduplicate("k", keep="last", order_by="at")',
        'window(order_by="at", before=("x", "lag"), y=("x", "rolling_avg", 5), n="rank")',
        'pivot("k", value_column="x", aggregation="max", values=[1, 2])',
        'unpivot("a", "b", name_column="which")',
        'check("x > 0", between={"y": (0, None)}, not_null=["k"])',
        'resample("2 weeks", x=["median", "count_distinct"], fill="linear")',
        'union(u, duplicates="drop")',
        'join(u, on={"a": "b"})',
        'asof_join(u, on=("at", "since"), by="k", tolerance="5min")',
    ],
)
def test_each_step_is_written_as_its_own_short_call(call):
    code = OPENING + ('u = flow.table("u")\n' if "(u," in call else "") + f'flow.table("t").{call}\n'
    assert run(code).to_python() == code


def test_a_node_that_no_call_can_state_is_added_as_yaml_states_it():
    code = OPENING + 'flow.add("sql", params={"join_type": "LEFT"})\nflow.add("martian", params={"legs": 3})\n'
    assert run(code).to_python() == code


def test_the_code_holds_no_connection(postgres):
    flow = cf.Flow(db=postgres)
    flow.business("labels")
    assert flow.to_python() == OPENING + 'flow.business("labels")\n'


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((" ",), "type cannot be empty"),
        (("filter", "t"), "inputs must be a list"),
        (("filter", ["nowhere"]), 'no node "nowhere"'),
        (("filter", [], ["x > 1"]), "params must be a dict"),
    ],
)
def test_add_refuses_what_is_no_node(arguments, words):
    flow = cf.Flow()
    with pytest.raises(cf.FlowError, match=words):
        flow.add(*arguments)
    assert len(flow) == 0
