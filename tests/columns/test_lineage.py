"""Where a column comes from. The expected origins are worked out by hand."""

import pytest

from tests.support.rows import refusal

READINGS = "raw_telematics_data.readings."


def origins(flow, column, node=None):
    lineage = flow.lineage(column, node)
    assert lineage.unknown == {}
    return sorted(origin.removeprefix(READINGS) for origin in lineage.origins)


@pytest.mark.parametrize(
    ("add", "column", "expected"),
    [
        (lambda p: p.filter("speed > 0"), "note", ["note"]),
        (lambda p: p.arithmetic(speed="speed * device_id"), "speed", ["device_id", "speed"]),
        (lambda p: p.select(rename={"speed": "note", "note": "speed"}), "note", ["speed"]),
        (lambda p: p.aggregate("note", speed="first", order_by="device_time"), "speed_first", ["speed"]),
        (lambda p: p.aggregate("note", speed="median"), "speed_median", ["speed"]),
        (lambda p: p.aggregate("note", n=("*", "count")), "n", []),
        (lambda p: p.resample("1min", speed="max"), "speed_max", ["speed"]),
        (lambda p: p.resample("1min", speed="max", fill="linear"), "speed_max", ["device_time", "speed"]),
        (lambda p: p.sort("note").deduplicate("note").check(not_null="note"), "speed", ["speed"]),
        (lambda p: p.window("device_time", was=("speed", "lag")), "was", ["speed"]),
        (lambda p: p.window("speed", group_by="note", place="rank"), "place", ["note", "speed"]),
        (lambda p: p.pivot("note", "speed", "max"), "a", ["speed"]),
        (lambda p: p.unpivot("speed", "device_id"), "value", ["device_id", "speed"]),
        (lambda p: p.union(p.arithmetic(speed="device_id")), "speed", ["device_id", "speed"]),
        (lambda p: p.asof_join(p.arithmetic(speed="device_id")), "speed_2", ["device_id"]),
        (lambda p: p.join(p.flow.business("labels"), on="device_id"), "device_id_2", ["raw_business_data.labels.device_id"]),
    ],
)  # fmt: skip
def test_each_step_is_followed(flow, add, column, expected):
    add(flow.telematics("readings"))
    assert origins(flow, column) == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("WITH c (x) AS (SELECT speed + 1 FROM p) SELECT * FROM c", ["speed"]),
        ("SELECT CASE WHEN note = 'a' THEN speed END AS x FROM p WHERE device_id > 0", ["note", "speed"]),
        ("SELECT (SELECT max(name) FROM raw_business_data.labels) AS x FROM p", ["raw_business_data.labels.name"]),
        ("SELECT speed AS x FROM p EXCEPT SELECT device_id FROM p", ["speed"]),
        ("SELECT x FROM p, LATERAL (SELECT speed * {factor} AS x) s", ["speed"]),
        ("WITH RECURSIVE r (x, y) AS (SELECT speed, device_id FROM p UNION SELECT y, x FROM r) SELECT x FROM r", ["device_id", "speed"]),
    ],
)  # fmt: skip
def test_users_sql_is_followed(flow, sql, expected):
    flow.variable("factor", 2)
    flow.custom(sql, flow.telematics("readings", id="p"))
    assert origins(flow, "x") == expected


def test_the_way_is_given_by_node_and_by_edge(flow):
    points, labels = flow.telematics("readings", id="p"), flow.business("labels", id="l")
    off = points.arithmetic(speed="device_id", id="off")
    off.join(labels, on="device_id", id="both").arithmetic(v="speed / 100", id="last")
    off.disabled = True
    lineage = flow.lineage("V")
    assert lineage.columns == {"p": ["speed"], "off": ["speed"], "both": ["speed"], "last": ["v"]}
    assert lineage.edges == [("p", "off"), ("off", "both"), ("both", "last")]
    assert lineage.links[-1] == (("both", "speed"), ("last", "v"))
    assert repr(lineage).startswith(f"v of last comes from {READINGS}speed\n  last.v ← both.speed\n")
    assert 'Did you mean "speed"' in str(refusal(flow.lineage, "sped", "p"))


def test_sql_that_cannot_be_parsed_is_said_to_be_unknown(postgres, flow):
    flow.db = postgres
    flow.custom("SELECT speed FROM p ORDER BY speed USING <", flow.telematics("readings", id="p"), id="q")
    lineage = flow.lineage("speed")
    assert (lineage.origins, list(lineage.unknown)) == ([], ["q"])


def test_the_view_is_a_graph_with_a_fallback_in_which_names_stay_text(flow, monkeypatch):
    name = "<img src=x onerror=f()>"
    flow.telematics("readings", id="p").filter("speed > 0").arithmetic({name: "speed + device_id"}, id="q")
    lineage = flow.lineage(name)
    outputs = []
    monkeypatch.setattr("IPython.display.display", lambda bundle, raw: outputs.append(bundle))
    lineage._ipython_display_()
    text, graph = outputs
    assert "<img" not in text["text/html"]
    assert "&lt;img src=x onerror=f()&gt; of q comes from" in text["text/html"]
    assert "application/vnd.jupyter.widget-view+json" in graph
    cards = sorted(node.data["label"] for node in lineage.widget.graph.nodes)
    assert (cards, len(lineage.widget.graph.edges)) == ([f"{name}\nq", "device_id\nreadings", "speed\nreadings"], 2)
