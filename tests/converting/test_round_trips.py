"""Random flows come back equal from Python and YAML, and with their rows from SQL."""

import datetime as dt
from contextlib import suppress

import pytest
import yaml
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import cteflow_nb as cf
from cteflow_nb.graph import order
from cteflow_nb.steps import STEPS
from tests.converting.test_from_sql import direct, result
from tests.converting.test_to_python import run

AWKWARD = ["flow", "cf", "class", "id", "label", "007", "NO", "a_x", "x", "X", "ﬁ", "filter_1", "*", "a, b", "{v}"]
PIECES = ['"""', '"', "'", "\\", "\n", "\r", " \n", "\t", "\0", "\u2028", "\u202e", "#", "*/", "é", "word " * 12, ");"]
TEXT = (st.sampled_from(AWKWARD) | st.lists(st.sampled_from(PIECES + AWKWARD), max_size=6).map("".join)).filter(
    str.strip
)
TEXTS = st.lists(TEXT, min_size=1, max_size=3, unique=True)
STORED = st.recursive(
    TEXT | st.integers(-9, 2**60) | st.booleans() | st.sampled_from([0.5, -2.0]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["column", "alias", "x"]), inner),
    max_leaves=4,
)
DEFAULTS = TEXT.filter(lambda text: "\0" not in text) | st.integers(-9, 2**60) | st.booleans() | st.dates()
DEFAULTS |= st.floats(-1e9, 1e9) | st.datetimes(dt.datetime(1990, 1, 1), timezones=st.sampled_from([None, dt.UTC]))

CALLS = {
    "table": lambda node, other, a, b, names: node.flow.table(a, schema=b, columns=names),
    "telematics": lambda node, other, a, b, names: node.flow.telematics(a, filter_condition=b, time_window_minutes=5),
    "business": lambda node, other, a, b, names: node.flow.business(a, key_column=b),
    "custom": lambda node, other, a, b, names: node.custom(other, a),
    "sql": lambda node, other, a, b, names: node.join(other, on={a: b}, how="left", columns=names),
    "filter": lambda node, other, a, b, names: node.filter(*names, end="2024-01-31"),
    "arithmetic": lambda node, other, a, b, names: node.arithmetic(dict.fromkeys(names, a)),
    "resample": lambda node, other, a, b, names: node.resample("2 weeks", group_by=names, fill="zero", x="median"),
    "output": lambda node, other, a, b, names: node.output(a, mode="upsert", primary_key=names),
    "select": lambda node, other, a, b, names: node.select(*names, rename={a: b}),
    "aggregate": lambda node, other, a, b, names: node.aggregate(
        *names, aggregations=[{"column": a, "method": "max", "alias": b}, {"column": b, "method": "sum"}]
    ),
    "union": lambda node, other, a, b, names: node.union(other, duplicates="drop"),
    "sort": lambda node, other, a, b, names: node.sort(a, b, descending=[False, True], limit=3),
    "deduplicate": lambda node, other, a, b, names: node.deduplicate(*names, keep="last", order_by=a),
    "window": lambda node, other, a, b, names: node.window(names, descending=True, y=(a, "lag", 2), n="rank"),
    "pivot": lambda node, other, a, b, names: node.pivot(a, b, "sum", values=names),
    "unpivot": lambda node, other, a, b, names: node.unpivot(*names, name_column=a),
    "asof_join": lambda node, other, a, b, names: node.asof_join(other, on=(a, b), by=names),
    "check": lambda node, other, a, b, names: node.check(a, between={b: (0, None)}, unique=names),
    "subflow": lambda node, other, a, b, names: node.flow.subflow(a, dict.fromkeys(names, b)),
}


@st.composite
def flows(draw):
    """Of any text, finished or not."""
    zone, dialect = draw(st.sampled_from(["UTC", "Asia/Kathmandu"])), draw(st.sampled_from(["postgres", "duckdb"]))
    flow = cf.Flow(draw(TEXT), description=draw(st.just("") | TEXT), timezone=zone, dialect=dialect)
    for name in draw(st.lists(st.sampled_from(["v", "type", "x"]), unique=True)):
        default = draw(DEFAULTS)
        flow.variable(name, default, choices=draw(st.sampled_from([None, [default]])))
    flow.table("t")
    for kind in draw(st.lists(st.sampled_from(list(CALLS)), min_size=2, max_size=7)):
        last, other = list(flow)[-1], draw(st.sampled_from(list(flow)))
        if draw(st.integers(0, 3)):
            inputs = draw(st.permutations([last, other]))
            if inputs[0] == inputs[1]:
                inputs[1] = flow.table("other")
            node = CALLS[kind](*inputs, draw(TEXT), draw(TEXT), draw(TEXTS))
        else:
            params = draw(st.dictionaries(st.sampled_from([*STEPS[kind].fields, "unknown"]), STORED, max_size=3))
            node_id = draw(TEXT.filter(lambda text: text not in flow))
            node = flow.add(kind, draw(st.sampled_from([[], [last], list({last: 0, other: 0})])), params, id=node_id)
        looks = {"label": TEXT, "description": TEXT, "disabled": st.booleans(), "colour": st.just("red")}
        node.set(**draw(st.fixed_dictionaries({}, optional=looks)))
    nodes = st.sampled_from(list(flow))
    with suppress(cf.FlowError):  # an edge that may run against the order in which the nodes were added
        flow.connect(draw(nodes), draw(nodes))
    with suppress(cf.FlowError):
        loop = {draw(st.sampled_from(["v", "table", "combine", "variables"])): draw(TEXTS)}
        box = flow.container(draw(TEXT), [draw(nodes)], loop=loop, conditions={"file": draw(TEXT)})
        flow.order(draw(nodes), box)
    with suppress(cf.FlowError):
        step = draw(nodes).set_handling(conditions={"variable": draw(TEXT), "test": ">", "value": draw(TEXT)})
        flow.order(step, later := draw(nodes))
        step.go_to = later
    if draw(st.booleans()):
        flow.result = draw(nodes)
    flow.locked = draw(st.booleans())
    return flow


def facts(flow):
    nodes = {
        node.id: (node.type, [source.id for source in node.inputs], dict(node.params), node.label, node.description)
        for node in flow
    }
    looks = {node.id: (node.disabled, node.colour, dict(node.handling)) for node in flow}
    looks["a run follows"] = flow._state.document.containers, flow._state.document.orderings
    return flow.name, flow.description, flow.timezone, flow.locked, flow.result.id, dict(flow.variables), nodes, looks


def test_every_node_type_is_drawn():
    assert CALLS.keys() == {name for name, step in STEPS.items() if step.__module__.startswith("cteflow_nb")}


@settings(max_examples=100, phases=[Phase.generate])
@given(flows())
def test_python_rebuilds_an_equal_flow(flow):
    again = run(flow.to_python())
    assert facts(again) == facts(flow)
    assert again._state.document.variables == flow._state.document.variables
    if not order.cycles(flow._state.document):  # whose nodes have no order to keep
        assert yaml.safe_load(again.to_yaml()) == yaml.safe_load(flow.to_yaml())


@settings(max_examples=60, phases=[Phase.generate])
@given(flows())
@pytest.mark.filterwarnings("ignore::cteflow_nb.FlowWarning")
def test_yaml_rebuilds_an_equal_flow(flow):
    text = flow.to_yaml()
    again = cf.Flow.from_yaml(text)
    assert facts(again) == facts(flow)
    assert again.to_yaml() == text


KEPT = ("device_id", "device_time", "speed")
# Each gives those three columns, so that any can follow any other.
STAGES = [
    lambda node, other: node.filter("speed > {least} OR speed IS NULL", end="2024-02-01"),
    lambda node, other: node.arithmetic(speed="speed / 3", twice="speed * 2").select(*KEPT),
    lambda node, other: node.join(other, on="device_id", how="left", columns=[f"{node}.*"]),
    lambda node, other: node.asof_join(other, on="device_time", by="device_id").select(*KEPT),
    lambda node, other: node.union(other),
    lambda node, other: node.custom(other, f"TABLE {node} EXCEPT ALL (TABLE {other} ORDER BY 1, 2, 3 LIMIT 1)"),
    lambda node, other: node.sort("speed", descending=True, limit=4),
    lambda node, other: node.deduplicate("device_id", "speed", keep="last", order_by="device_time"),
    lambda node, other: node.deduplicate(),
    lambda node, other: node.check("speed > 0"),
    lambda node, other: node.filter("false").set(disabled=True),
    lambda node, other: node.aggregate("device_id", "device_time", speed=("speed", "max")),
    lambda node, other: node.window("device_time", lag=("speed", "lag")).select(*KEPT[:2], rename={"lag": "speed"}),
    lambda node, other: node.resample("1day", group_by="device_id", speed=("speed", "min"), fill="previous").select(
        *KEPT
    ),
    lambda node, other: node.unpivot("speed").pivot("variable", "value", "max", values=["speed"], group_by=KEPT[:2]),
]


@settings(max_examples=15, phases=[Phase.generate])
@given(st.lists(st.sampled_from(STAGES), min_size=2, max_size=5), st.data())
def test_compiled_sql_comes_back_with_its_graph_and_its_rows_in_order(postgres, duck, stages, data):
    flow = cf.Flow(db=postgres, timezone=data.draw(st.sampled_from(["UTC", "Asia/Kathmandu"])))
    flow.variable("least", 20)
    built = [flow.telematics("readings", columns=KEPT, id=name) for name in ("one", "two")]
    for stage in stages:
        node = stage(built[-1], data.draw(st.sampled_from([other for other in built if other != built[-1]])))
        built.append(node)
    flow.result = node.sort(*KEPT)
    sql = flow.compile().sql
    for db in (postgres, None, duck):
        again = cf.Flow.from_sql(sql, db)
        assert all({*(s.id for s in node.inputs)} == {*(s.id for s in flow[node.id].inputs)} for node in again)
        assert (again.result.id, again.timezone) == (flow.result.id, flow.timezone)
        again.db = db or postgres
        assert result(again) == result(flow)


NAMES = ["x", '"X"', "a_x", "a_a_x", '"a-x"', '"a x"', "result", "pg_am", "n", '"select"', "é", '"É"', '"\'"', "_"]
BODIES = [
    "SELECT {k} AS n, 1 AS m",
    "SELECT * FROM {a} WHERE {a}.n <> {k} AND m > 0",
    "SELECT {a}.m AS n, {a}.n AS m FROM {a}",
    "SELECT {b}.n + {k} AS n, m FROM {a} {b}",
    "SELECT {a}.n, q.m FROM {a} LEFT JOIN {b} q ON {a}.n < q.n",
    "TABLE {a} UNION ALL SELECT * FROM {b}",
    "SELECT sum({a}.n) AS n, count(*) AS m FROM {a}",
    "WITH {b} AS (SELECT q.n * 3 AS n, m FROM {a} q) TABLE {b}",
    "SELECT (SELECT max({b}.n) FROM {b}) AS n, {a}.m FROM {a} -- FROM {b}\n",
    "SELECT count(*)::int AS n, {k} AS m FROM pg_am",
]


@st.composite
def queries(draw):
    """CTEs whose names hide one another, a table, a column, and the names that the compiler gives."""
    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=6, unique=True))
    ctes = []
    for at, name in enumerate(names):
        a, b = (draw(st.sampled_from(names[: at or 1])) for _ in "ab")
        body = draw(st.sampled_from(BODIES if at else BODIES[:1])).format(a=a, b=b, k=at + 2)
        ctes.append(f"{name} {draw(st.sampled_from(['AS', 'AS', 'AS MATERIALIZED', '(m, n) AS']))} ({body})")
    return f"WITH {', '.join(ctes)} SELECT * FROM {names[-1]} UNION ALL TABLE {names[-2]} ORDER BY 1, 2", len(names)


@settings(max_examples=40, phases=[Phase.generate])
@given(queries())
def test_random_queries_agree_with_postgresql_through_python_and_yaml(postgres, postgres_url, query):
    sql, ctes = query
    expected = direct(postgres_url, sql)
    for db in (postgres, None):
        flow = cf.Flow.from_sql(sql, db)
        again = cf.Flow.from_yaml(run(flow.to_python()).to_yaml(), postgres)
        assert (len(again), result(again)) == (ctes + 1, expected)
