import warnings
from collections import Counter

import pytest
import yaml

import cteflow_nb as cf
from tests.support.rows import DATA, refusal, rows

CASES = yaml.safe_load((DATA / "cases.yaml").read_text(encoding="utf-8"))["cases"]


def opened(case, db):
    with warnings.catch_warnings(action="ignore", category=cf.FlowWarning):
        return cf.Flow.from_yaml(case.get("text") or yaml.safe_dump({"version": 2, "cte_nodes": case["nodes"]}), db)


@pytest.mark.parametrize("case", [case for case in CASES if "rows" in case], ids=lambda case: case["name"])
def test_a_flow_gives_its_rows_before_and_after_export(case, db):
    flow = opened(case, db)
    for frame in (flow.preview(), flow.to_pandas(), cf.Flow.from_yaml(flow.to_yaml(), db).preview()):
        assert list(frame.columns) == case["columns"]
        assert Counter(rows(frame)) == Counter(map(tuple, case["rows"]))


@pytest.mark.parametrize("case", [case for case in CASES if "error" in case], ids=lambda case: case["name"])
def test_a_faulty_flow_is_refused_and_changes_nothing(case, db):
    message = str(refusal(opened(case, db).preview)).lower()
    assert [word for word in case["error"] if word not in message] == []
    assert len(cf.Flow(db=db).business("labels").to_pandas()) == 2
