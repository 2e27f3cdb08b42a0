"""Import and export. What was exported is read back with PyYAML's own loader, as other tools would read it."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import cteflow_nb as cf
from tests.support.rows import DATA, refusal, rows

CLEAN = """\
version: 2
name: clean
cte_nodes:
  - id: src
    type: telematics
    params:
      table_name: readings
      columns: [device_time, speed]
      time_window_minutes: 60
  - id: fast
    type: filter
    sources: [src]
    params:
      dynamic_conditions: [speed > 1]
  - id: bins
    type: resample
    sources: [fast]
    params:
      interval: 5min
      aggregations: [{column: speed, method: avg}]
"""


def exported(text):
    return yaml.safe_load(cf.Flow.from_yaml(text).to_yaml())


def test_a_real_export_loses_nothing_and_gains_nothing():
    text = (DATA / "zone_visits.yaml").read_text()
    assert exported(text) == yaml.safe_load(text)
    once = cf.Flow.from_yaml(text).to_yaml()
    assert cf.Flow.from_yaml(once).to_yaml() == once
    assert "custom_sql: |-\n        SELECT z.zone_label" in once


def test_an_export_has_the_keys_of_version_2_in_topological_order():
    flow = cf.Flow("f")
    joined = flow.table("a").filter("true").join(flow.table("b"), on="k", how="left")
    joined.output("t")
    joined.filter("false")
    data = yaml.safe_load(flow.to_yaml())
    assert list(data) == ["version", "name", "description", "cte_nodes", "edges", "output_node_id"]
    assert [node["id"] for node in data["cte_nodes"]] == ["a", "b", "filter_1", "join_1", "filter_2", "output_1"]
    join = data["cte_nodes"][3]
    assert list(join) == ["id", "type", "label", "description", "position", "sources", "params", "join_spec"]
    assert (join["label"], join["sources"]) == ("join_1", ["filter_1", "b"])
    assert join["join_spec"] == [{"type": "left", "on_condition": "a_filter_1.k = a_b.k"}]
    assert {"source": "b", "target": "join_1"} in data["edges"]
    assert len({tuple(node["position"].values()) for node in data["cte_nodes"]}) == 6


def test_a_cycle_exports_in_the_listed_order():
    text = "cte_nodes: [{id: b, type: filter, sources: [a]}, {id: a, type: filter, sources: [b]}, {id: t, type: table}]"
    assert [node["id"] for node in exported(text)["cte_nodes"]] == ["b", "a", "t"]


def test_unknown_keys_are_kept_and_discovered_lists_are_dropped():
    text = """
        owner: {on_call: yes, since: 2024-01-01, code: 0x1F}
        x-cteflow: {version: 1, timezone: Asia/Tokyo, later: [{text: hi}]}
        cte_nodes:
          - {id: a, type: table, colour: red, params: {table_name: t, zzz: 1.50, available_tables: [t], available_columns: []}}
          - {id: b, type: filter}
        edges: [{id: e1, source: a, target: b, animated: true}]
    """
    before, after = yaml.safe_load(text), exported(text)
    assert (after["owner"], after["x-cteflow"]) == (before["owner"], before["x-cteflow"])
    assert after["cte_nodes"][0]["colour"] == "red"
    assert after["cte_nodes"][0]["params"] == {"table_name": "t", "zzz": 1.5}
    assert after["edges"] == [{"source": "a", "target": "b", "animated": True}]


def test_words_and_numbers_stay_as_typed():
    data = exported(
        "name: NO\ncte_nodes: [{id: 007, type: table, label: 1e3, params: {columns: [on, 0123, 1:30, 1.10]}}]"
    )
    (node,) = data["cte_nodes"]
    assert (data["name"], node["id"], node["label"]) == ("NO", "007", "1e3")
    assert node["params"]["columns"] == ["on", "0123", "1:30", "1.10"]


@given(st.text(st.characters(codec="utf-8") | st.sampled_from("\n\t #:'\"-\r"), min_size=1).filter(str.strip))
def test_any_text_survives_export(text):
    flow = cf.Flow(text)
    flow.custom(text, id=text, description=text)
    again = cf.Flow.from_yaml(flow.to_yaml())
    assert (again.name, again[text].description, again[text].custom_sql) == (text, text, text)
    assert yaml.safe_load(flow.to_yaml())["cte_nodes"][0]["params"] == {"custom_sql": text}


def test_sql_with_tabs_and_trailing_spaces_is_still_a_block():
    flow = cf.Flow()
    flow.custom("SELECT 1, \n\t2")
    assert "custom_sql: |-" in flow.to_yaml()


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("\n", "\r\n"),
        ("version", "\ufeffversion"),
        ("version: 2", "---\nVersion: '2'"),
        ("type: filter", "Type: FILTER"),
        ("5min", "5 Min"),
        ("60", '"60"'),
        ("[speed > 1]", "speed > 1"),
        ("[device_time, speed]", "device_time, speed"),
        ("[src]", "src"),
        ("params", "config"),
        ("table_name", "Table_Name"),
        ("[{column: speed, method: avg}]", "[{Column: speed, method: AVG}]"),
        ("[{column: speed, method: avg}]", "{column: speed, method: mean}"),
        ("      interval: 5min", "      <<: {interval: 5min}"),
    ],
)
def test_a_file_as_people_type_it_is_the_same_flow(tmp_path, clean, typed):
    path = tmp_path / "flow.yml"
    path.write_bytes(CLEAN.replace(clean, typed).encode())
    assert cf.load(path).compile() == cf.Flow.from_yaml(CLEAN).compile()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "empty"),
        ("just text", "not a mapping"),
        ("name: x", "cte_nodes"),
        ("version: 3\ncte_nodes: []", "version 3"),
        ("x-cteflow: {version: 2}\ncte_nodes: []", "Upgrade"),
        ("cte_nodes:\n\t- id: a", "line 2, column 1: this is not YAML"),
        (CLEAN + "name: again", 'line 21: the key "name" is repeated: it is also on line 2'),
        (CLEAN.replace("id: bins", "id: src"), 'line 15: the id "src" is repeated: it is also on line 4'),
        (CLEAN.replace("      dynamic_c", "    dynamic_c"), "Indent it"),
        (CLEAN.replace("    type: filter\n", ""), "line 10: this node has no type"),
        (CLEAN + "---\n" + CLEAN, "several YAML documents"),
        (CLEAN + "edges: [src]", "a source and a target"),
        ("cte_nodes: !!python/object/apply:os.getpid []", "!!python/object/apply:os.getpid is refused"),
        ("cte_nodes: &loop [*loop]", "names no anchor"),
        ("a: " + "[" * 100_000, "100 levels"),
        ("#" * 10_000_001, "10 MB"),
        ("cte_nodes:\n" + "- {}\n" * 10_001, "10,000 nodes"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), "1,000,000 values"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_file_that_is_no_flow_is_refused_with_the_cause(text, words):
    assert words in str(refusal(cf.Flow.from_yaml, text))


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "latin.yaml").write_bytes("cte_nodes: []\nname: Caminhão".encode("latin-1"))
    assert "latin.yaml: line 2 is not UTF-8" in str(refusal(cf.load, tmp_path / "latin.yaml"))
    assert "No such file" in str(refusal(cf.load, tmp_path / "missing.yaml"))


def test_a_misspelled_parameter_warns():
    flow = cf.Flow.from_yaml(CLEAN.replace("dynamic_conditions", "dynamic_condition"))
    with pytest.warns(cf.FlowWarning, match='Did you mean "dynamic_conditions"'):
        flow.compile()


@pytest.mark.parametrize(
    ("clean", "typed", "meant"),
    [
        ("params:\n      dynamic", "param:\n      dynamic", "params"),
        ("params:\n      dynamic", "parameters:\n      dynamic", "params"),
        ("sources: [src]", "source: [src]", "sources"),
        ("name: clean", "output_node: fast", "output_node_id"),
        ("name: clean", "x-cteflow: {time_zone: Asia/Tokyo}", "timezone"),
    ],
)
def test_a_misspelled_key_warns_and_is_kept(tmp_path, clean, typed, meant):
    path = tmp_path / "flow.yaml"
    path.write_text(CLEAN.replace(clean, typed))
    for _ in range(2):
        with pytest.warns(cf.FlowWarning, match=f'has no effect. Did you mean "{meant}"'):
            flow = cf.load(path)
        flow.to_yaml(path)  # nothing is lost, so there is no warning of a copy


def test_a_result_that_is_a_python_node_is_skipped_with_it():
    with pytest.warns(cf.FlowWarning) as caught:
        flow = cf.Flow.from_yaml(CLEAN + "  - {id: py, type: python, sources: [bins]}\noutput_node_id: py")
    assert "output_node_id names py" in str(caught[-1].message)
    assert (flow.result.id, flow.validate()) == ("bins", [])


def test_python_nodes_and_edges_to_nowhere_are_skipped_with_warnings():
    text = CLEAN + "  - {id: py, type: Python}\nedges: [{source: py, target: fast}, {source: bins, target: gone}]"
    with pytest.warns(cf.FlowWarning) as caught:
        flow = cf.Flow.from_yaml(text)
    assert len(caught) == 3
    assert flow.compile() == cf.Flow.from_yaml(CLEAN).compile()


def test_a_result_that_is_no_node_is_a_problem_and_is_kept():
    flow = cf.Flow.from_yaml(CLEAN + "output_node_id: bin")
    assert 'Did you mean "bins"?' in str(refusal(flow.compile))
    assert yaml.safe_load(flow.to_yaml())["output_node_id"] == "bin"


def test_an_edited_join_keeps_both_of_its_specs_in_step():
    flow = cf.load(DATA / "zone_visits.yaml")
    flow["sql_1"].set(join_type="LEFT", join_condition="true")
    join = yaml.safe_load(flow.to_yaml())["cte_nodes"][2]
    assert join["join_spec"] == join["params"]["join_spec"] == [{"type": "left", "on_condition": "true"}]


@pytest.mark.parametrize("params", [{}, {"join_condition": "true"}])
def test_a_join_gains_no_default_type_from_the_spec_that_export_wrote(params):
    join = {"id": "j", "type": "sql", "sources": ["a", "b"], "params": params}
    text = yaml.safe_dump({"cte_nodes": [{"id": "a", "type": "table"}, {"id": "b", "type": "table"}, join]})
    assert exported(cf.Flow.from_yaml(text).to_yaml())["cte_nodes"][2]["params"] == params


def test_a_join_spec_that_disagrees_with_the_parameters_warns():
    text = (DATA / "zone_visits.yaml").read_text().replace("join_type: INNER", "join_type: LEFT")
    with pytest.warns(cf.FlowWarning, match='"inner" in join_spec is skipped'):
        assert "LEFT JOIN a_moving" in cf.Flow.from_yaml(text).compile().sql


def test_version_1_ports_are_normalised_and_order_the_inputs():
    text = """
        nodes:
          - {id: a, type: table, outputs: [rows]}
          - {id: b, type: table}
          - {id: j, type: sql, inputs: [left, {name: right, type: rows}]}
        edges:
          - {source: b, target: j, sourceHandle: out, targetHandle: right}
          - {source: a, target: j, targetHandle: left}
    """
    data = exported(text)
    a, b, join = data["cte_nodes"]
    assert (data["version"], join["sources"]) == (2, ["a", "b"])
    assert (a["outputs"], b["outputs"]) == ([{"name": "rows", "type": "table"}], [{"name": "out", "type": "table"}])
    assert join["inputs"] == [{"name": "left", "type": "table"}, {"name": "right", "type": "rows"}]


def test_a_portable_export_has_only_navixys_types_and_the_same_rows(flow, db):
    flow.table("order", "raw_business_data", columns=["USERID"]).filter('"userId" > 0')
    text = flow.to_yaml(portable=True)
    assert [node["type"] for node in yaml.safe_load(text)["cte_nodes"]] == ["custom", "filter"]
    assert rows(cf.Flow.from_yaml(text, db)) == [(9007199254740993,)]
