"""Converting a step to another type, and reverting it to an earlier configuration."""

import pytest

import cteflow_nb as cf
from tests.canvas.flows import speeds
from tests.canvas.page import Refused, ids
from tests.support.rows import refusal, rows, values


def test_every_type_converts_to_custom_sql_with_the_same_rows(flow, show):
    kept = flow.telematics("readings", filter_condition="speed > 10").filter("speed < 70", end="2024-01-31")
    joined = kept.arithmetic(speed="speed / 4").join(flow.business("labels"), on="device_id")
    joined.resample("1day", group_by=["name", "device_id_2"], speed="sum").output("t")
    page = show(flow)
    for node in list(flow):
        assert page.convert(node=node.id, type="custom") == []
    assert {node.type for node in flow} == {"custom"}
    assert rows(flow) == [("2024-01-31T00:00:00Z", "Caminhão", 1, 7 + 12)]


def test_another_type_keeps_the_settings_that_it_shares_and_names_the_rest(flow, show):
    source, fast = speeds(flow)
    source.filter_condition = "speed > 60"
    joined = fast.join(flow.business("labels"), on="device_id")
    page = show(flow)
    assert page.convert(node="src", type="table") == ["Condition"]
    assert page.convert(node=joined.id, type="filter") == ["Join type", "Join condition", "the input labels"]
    assert sorted(rows(joined)) == [(1, 30), (1, 50), (2, 70)]


def test_a_step_converts_whatever_is_disabled_before_it(flow, show):
    source, fast = speeds(flow)
    end = fast.arithmetic(extra="1", id="extra").arithmetic(speed="speed + 1", id="end")
    page = show(flow)
    page.switch(ids=ids("src", "end", containers=[page.group(ids=ids("extra"), merge="g")]), disabled=True)
    page.convert(node="end", type="custom")
    source.disabled = end.disabled = False
    assert sorted(rows(end)) == [(1, 31), (1, 51), (2, 71)]


def test_a_step_whose_sql_is_not_known_is_not_converted(show):
    flow = cf.Flow()
    flow.table("t").arithmetic(speed="0", id="replacing").filter("(", id="broken")
    page = show(flow)
    for node, words in (("replacing", "columns"), ("broken", "problems")):
        with pytest.raises(Refused, match=words):
            page.convert(node=node, type="custom")


def test_reverting_one_step_leaves_later_edits_to_others(flow, show):
    source, fast = speeds(flow)
    page = show(flow)
    page.set(node="fast", field="dynamic_conditions", value=["speed > 40"])
    page.convert(node="fast", type="custom")
    source.filter_condition, fast.label = "device_id = 1", "Quick"
    versions = page.versions(node="fast")
    assert [version["summary"] for version in versions] == ["speed > 40", "speed > 20"]
    page.revert(node="fast", number=versions[1]["number"])
    assert (sorted(rows(fast)), fast.type, page.status["undo"]) == ([(1, 30), (1, 50)], "filter", "Revert Quick")
    with pytest.raises(Refused, match="no longer"):
        page.revert(node="fast", number=0)


def test_an_earlier_configuration_reads_what_took_each_inputs_place(flow, show):
    source, fast = speeds(flow)
    joined = source.join(fast, on="src.speed < fast.speed", columns=["src.speed"], id="j")
    joined.join_condition = "true"
    page = show(flow)
    for side in ("src", "fast"):
        page.add(type="filter", at=[0, 0], after=side, before="j")
    page.swap(node="j")
    (version,) = page.versions(node="j")
    page.revert(node="j", number=version["number"])
    assert values(joined) == [10, 10, 10, 30, 30, 50]


def test_an_earlier_configuration_still_misses_an_input_that_is_gone(scratch, show):
    scratch.run("CREATE TABLE trips AS SELECT 1 AS n")
    flow = cf.Flow(db=scratch.db)
    end = flow.custom("SELECT 2 AS n", id="trips").custom("SELECT n FROM trips", id="end")
    page = show(flow)
    page.convert(node="end", type="table")
    page.revert(node="end", number=page.versions(node="end")[0]["number"])
    assert "trips is not an input" in str(refusal(end.to_pandas))
    flow.connect("trips", end)
    assert values(end) == [2]
