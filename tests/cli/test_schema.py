"""The JSON Schema takes what the reader takes, and marks what people get wrong."""

import json
import warnings

import jsonschema
import pytest
import yaml

import cteflow_nb as cf
from cteflow_nb.formats import json_schema
from cteflow_nb.steps import STEPS
from tests.flows.test_cases import CASES, opened
from tests.steps.frames import sample
from tests.steps.test_exports import CALLS
from tests.support.rows import DATA
from tests.support.shell import ROOT

SPEEDING = (ROOT / "notebooks" / "speeding.yaml").read_text(encoding="utf-8")
OWN = "output_node_id: speeding"


@pytest.fixture(scope="module")
def faults():
    schema = json.loads(json_schema.text(STEPS))
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    return lambda text: [error.json_path for error in validator.iter_errors(yaml.safe_load(text))]


def changed(old, new):
    assert old in SPEEDING
    return SPEEDING.replace(old, new, 1)


def test_files_fit_as_they_are_and_as_they_are_exported(faults):
    for path in (ROOT / "notebooks" / "speeding.yaml", DATA / "canvas.yaml", DATA / "zone_visits.yaml"):
        assert faults(path.read_text(encoding="utf-8")) + faults(cf.load(path).to_yaml()) == [], path
    for case in (case for case in CASES if "rows" in case):
        assert faults(opened(case, None).to_yaml()) == [], case["name"]
        assert "text" not in case or faults(case["text"]) == [], case["name"]


def test_an_export_with_every_type_of_node_fits(faults, duck):
    flow = cf.Flow(db=duck)
    rows = sample(flow, 0)[0]
    for call in CALLS.values():
        call(rows)
    flow.variable("least", 5, min=0, max=9)
    points = flow.telematics("readings", time_window_minutes="{least}").arithmetic(twice="speed * 2")
    flow.table("labels", schema="raw_business_data")
    named = points.join(flow.business("labels"), on="device_id", how="left")
    with warnings.catch_warnings(action="ignore", category=cf.FlowWarning):
        assert faults(flow.to_yaml(portable=True)) == []
    named.output("t", "incremental", lookback="1day", partition_by="DATE(device_time)")
    flow.subflow("other.yaml", {"least": 3})
    assert {node["type"] for node in yaml.safe_load(flow.to_yaml())["cte_nodes"]} == set(STEPS)
    assert faults(flow.to_yaml()) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("type: filter", "Type: FILTER"),
        ("write_mode: overwrite", "write_mode: Overwrite"),
        ("[device_id, object_label]", "device_id, object_label"),
        ("dynamic_conditions:\n        - speed", "dynamic_conditions: speed"),
        ("table_name: tracking_data_core", "table_name: tracking_data_core\n      time_window_minutes: '60'"),
        ("interval: 1hour", "interval: 5 min\n      fill: off"),
        ("label: Vehicles", "label: 2024-01-01\n    owner: ann"),
        ("    params:\n      table_name: objects", "    config:\n      table_name: objects"),
        (OWN, f"{OWN}\nworkflow_id: 7\nschedule: {{cron: '@daily'}}"),
    ],
)
def test_what_the_reader_forgives_fits(faults, old, new):
    assert (faults(changed(old, new)), cf.Flow.from_yaml(changed(old, new)).validate()) == ([], [])


@pytest.mark.parametrize(
    ("old", "new", "place"),
    [
        ("version: 2", "version: 3", "$.version"),
        ("cte_nodes:", "steps:", "$"),
        ("type: filter", "type: fliter", "$.cte_nodes[2].type"),
        ("  - id: fast\n    type", "  - type", "$.cte_nodes[2]"),
        ("sources: [points]", "source: [points]", "$.cte_nodes[2]"),
        ("sources: [points]", "sources: [points, objects]", "$.cte_nodes[2].sources"),
        ("dynamic_conditions:", "dynamic_condition:", "$.cte_nodes[2].params"),
        ("      dynamic_conditions:\n        -", "    dynamic_conditions:\n        -", "$.cte_nodes[2]"),
        ("- speed > 8000", "- speed: 8000", "$.cte_nodes[2].params"),
        ("      table_name: objects\n", "", "$.cte_nodes[1].params"),
        ("table_name: objects", "table_name: ''", "$.cte_nodes[1].params.table_name"),
        ("table_name: objects", "table_name: {name}", "$.cte_nodes[1].params.table_name"),
        ("join_type: LEFT", "join_type: SIDEWAYS", "$.cte_nodes[3].params"),
        ("method: max", "method: biggest", "$.cte_nodes[4].params.aggregations"),
        ("write_mode: overwrite", "write_mode: replace_all", "$.cte_nodes[5].params.write_mode"),
        ("write_mode:", "wirte_mode:", "$.cte_nodes[5].params"),
        ("{x: 0, y: 0}", "{x: left, y: 0}", "$.cte_nodes[0].position"),
        ("{source: points, target: fast}", "{from: points, to: fast}", "$.edges[0]"),
        (OWN, f"{OWN}\nschedule: '0 0 * * *'", "$.schedule"),
        (OWN, f"{OWN}\nschedule: {{cron: '0 0 * *'}}", "$.schedule"),
        (OWN, f"{OWN}\nshedule: {{cron: '0 0 * * *'}}", "$"),
        (OWN, f"{OWN}\nx-cteflow: {{dialect: mysql}}", "$['x-cteflow']"),
    ],
)
def test_a_mistake_is_marked_where_it_is(faults, old, new, place):
    found = faults(changed(old, new))
    assert found
    assert [path for path in found if not path.startswith(place)] == []


def test_the_command_gives_the_schema_with_types_of_ones_own(cteflow, own_step):
    def fits(*words):
        flow = {"cte_nodes": [{"id": "a", "type": "seven"}]}
        return jsonschema.Draft7Validator(cteflow("schema", *words).json).is_valid(flow)

    assert (fits(), fits("--steps", own_step)) == (False, True)
