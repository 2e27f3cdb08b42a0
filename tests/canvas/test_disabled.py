import pytest
import yaml

import cteflow_nb as cf
from tests.canvas.flows import EVERY_SPEED, speeds
from tests.canvas.page import Refused, ids
from tests.support.rows import refusal, rows, values


def portable(flow):
    text = flow.to_yaml(portable=True)
    assert "disabled" not in text
    return cf.Flow.from_yaml(text, flow.db)


def test_a_disabled_step_with_one_input_passes_its_rows_through(flow):
    _, fast = speeds(flow)
    doubled = fast.arithmetic(speed="fast.speed * 2")
    end = doubled.custom(f"SELECT speed FROM {doubled}")
    fast.disabled = True
    assert values(end) == values(portable(flow)) == [None, 20, 60, 100, 140]
    doubled.disabled = True
    assert values(end) == values(portable(flow)) == EVERY_SPEED
    fast.disabled = False
    assert values(end) == values(portable(flow)) == [30, 50, 70]


def test_the_faults_of_a_disabled_step_stop_nothing(flow):
    broken = speeds(flow)[1].filter("no such (")
    broken.disabled = True
    assert (flow.validate(), len(flow.to_pandas())) == ([], 3)


@pytest.mark.parametrize("cause", ["src", "both"])
def test_any_other_disabled_step_disables_what_depends_on_it(flow, cause):
    _, fast = speeds(flow)
    labels = flow.business("labels")
    end = fast.join(labels, on="device_id", id="both").filter("true", id="end")
    flow[cause].disabled = True
    for action in (end.to_pandas, end.compile, lambda: flow.to_yaml(portable=True)):
        assert cause in str(refusal(action))
    assert [problem.node for problem in flow.validate()] == [cause]
    flow.result = labels
    assert flow.validate() == []
    assert sorted(rows(portable(flow))) == [(1, "Caminhão"), (3, "Van")]
    assert "end" not in portable(flow)


def test_a_disabled_source_is_not_replaced_by_the_table_of_its_name(scratch):
    scratch.run("CREATE TABLE trips AS SELECT 1 AS n")
    flow = cf.Flow(db=scratch.db)
    trips = flow.custom("SELECT 2 AS n", id="trips")
    end = trips.custom("SELECT n FROM trips")
    trips.disabled = True
    assert "disabled" in str(refusal(end.to_pandas))


def test_a_container_disables_its_members_and_enabling_it_restores_each(flow, show):
    _, fast = speeds(flow)
    slow = fast.filter("speed < 60", id="slow")
    end = slow.custom("SELECT speed FROM slow")
    page = show(flow)
    box = page.group(ids=ids("fast", "slow"), merge="g")
    slow.disabled = True
    page.switch(ids=ids(containers=[box]), disabled=True)
    assert fast.disabled
    assert values(end) == values(portable(flow)) == EVERY_SPEED
    with pytest.raises(Refused, match="disabled container"):
        page.switch(ids=ids("fast"), disabled=False)
    page.switch(ids=ids(containers=[box]), disabled=False)
    assert values(end) == [30, 50, 70]


def test_a_disabled_output_is_still_the_result_and_claims_no_table(flow):
    source, fast = speeds(flow)
    source.output("t")
    fast.output("t").disabled = True
    assert flow.validate() == []
    assert len(flow.to_pandas()) == len(portable(flow).to_pandas()) == 3
    assert [node["type"] for node in yaml.safe_load(flow.to_yaml(portable=True))["cte_nodes"]].count("output") == 1


def test_a_disabled_side_of_a_self_join_keeps_its_name_in_a_portable_file(flow):
    source, fast = speeds(flow)
    source.join(fast, on="src.speed = fast.speed + 20", columns=["src.speed"])
    assert values(flow) == [50, 70]
    fast.disabled = True
    assert values(flow) == values(portable(flow)) == [30, 50, 70]


@pytest.mark.filterwarnings("ignore:.*passes over")
@pytest.mark.parametrize("inner", ["src", "a_src"])
def test_a_portable_file_keeps_a_subquery_apart_from_the_row_around_it(flow, inner):
    _, fast = speeds(flow)
    fast.filter(f"fast.speed = (SELECT min(speed) FROM {inner} WHERE {inner}.device_id = fast.device_id)")
    fast.disabled = True
    assert sorted(rows(flow)) == sorted(rows(portable(flow))) == [(1, 10), (2, 70)]


def test_a_count_is_dropped_when_a_step_before_it_is_disabled(duck, show):
    flow = cf.Flow(db=duck)
    speeds(flow)[1].filter("true", id="end")
    page = show(flow)
    page.until(lambda: page.sizes.get("end", {}).get("rows") == 3)
    page.switch(ids=ids("fast"), disabled=True)
    assert show(flow).sizes.get("end", {}).get("rows") != 3
    assert len(page.preview(node="end")["rows"]) == page.sizes["end"]["rows"] == 5
