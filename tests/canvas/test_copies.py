import pytest

import cteflow_nb as cf
from tests.canvas.flows import EVERY_SPEED, drawn, note, speeds
from tests.canvas.page import Refused, ids
from tests.support.rows import refusal, values


def paste(page, picked, into=None):
    return (into or page).paste(at=[0, 0], content=page.copy(ids=picked))


@pytest.mark.filterwarnings("ignore:.*passes over")
@pytest.mark.parametrize("name", ["fast", "a_fast", "src"])
def test_pasted_sql_reads_the_copies(flow, show, name):
    end = speeds(flow)[1].custom(f"SELECT {name}.speed FROM {name} WHERE speed > 20", id="end")
    page = show(flow)
    assert paste(page, ids("src", "fast", "end"))["nodes"] == ["src_2", "fast_2", "end_2"]
    flow["src_2"].filter_condition = "device_id = 2"
    assert (values(end), values(flow["end_2"])) == ([30, 50, 70], [70])


def test_a_duplicate_keeps_the_inputs_that_were_not_selected_on_their_sides(flow, show):
    _, fast = speeds(flow)
    fast.join(flow.business("labels"), on="device_id", how="left", columns=["fast.speed"], id="j", label="Named")
    page = show(flow)
    page.duplicate(ids=ids("labels", "j"))
    assert (page.cards["j_2"]["sources"], flow["j_2"].label) == (["fast", "labels_2"], "Named copy")
    assert values(flow["j_2"]) == [30, 50, 70]
    assert page.titles()[-1] == "Duplicate"


def test_a_step_pasted_alone_into_another_flow_waits_for_an_input_and_then_reads_it(flow, show):
    speeds(flow)[1].custom("SELECT fast.speed FROM fast", id="end")
    other = cf.Flow(db=flow.db)
    source, _ = speeds(other)
    paste(show(flow), ids("end"), show(other))
    assert "fast is not an input" in str(refusal(other.to_pandas, "end"))
    other.connect(source, "end")
    assert values(other["end"]) == EVERY_SPEED


def test_a_copy_reads_no_table_in_place_of_an_input_nor_an_input_in_place_of_a_table(scratch, show):
    scratch.run("CREATE TABLE trips AS SELECT 1 AS n; CREATE TABLE trips_2 AS SELECT 20 AS n")
    flow = cf.Flow(db=scratch.db)
    flow.custom("SELECT 2 AS n", id="trips").custom("SELECT n FROM trips UNION ALL SELECT n FROM trips_2", id="end")
    page = show(flow)
    assert values(flow[paste(page, ids("trips", "end"))["nodes"][1]]) == [2, 20]
    flow.disconnect("trips", "end")
    source, end = paste(page, ids("trips", "end"))["nodes"]
    assert "is not an input" in str(refusal(flow.to_pandas, end))
    flow.connect(source, end)
    assert values(flow[end]) == [2, 20]


def test_a_step_copied_out_of_a_disabled_container_stays_disabled(flow, show):
    speeds(flow)[1].custom("SELECT speed FROM fast", id="end")
    page = show(flow)
    page.switch(ids=ids(containers=[page.group(ids=ids("fast"), merge="g")]), disabled=True)
    page.duplicate(ids=ids("fast", "end"))
    assert values(flow["end_2"]) == values(flow["end"]) == EVERY_SPEED


def test_containers_and_notes_are_pasted_below_what_is_there(show):
    box = {"id": "g", "label": "Both", "members": ["a", "b"]}
    page = show(drawn({"a": (16, 44), "b": (236, 44)}, containers=[box], notes=[note("n", 500, 0)]))
    pasted = paste(page, ids(containers=["g"], annotations=["n"]))
    assert pasted == ids("a_2", "b_2", containers=["g_2"], annotations=["n_2"])
    assert [page.places()[key] for key in ("a_2", "b_2", "n_2")] == [(16, 224), (236, 224), (500, 180)]
    assert (page.cards["b_2"]["container"], page.containers["g_2"]["label"]) == ("g_2", "Both")


def test_pasting_into_another_time_zone_is_reported(show):
    flow, other = cf.Flow(timezone="Asia/Tokyo"), show(cf.Flow())
    speeds(flow)
    paste(show(flow), ids("src"), other)
    assert "Asia/Tokyo" in other.status["notices"][0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("SELECT 1", "not a flow"),
        ("cte_nodes: []", "nothing to paste"),
        ("cte_nodes: [{id: a, type: custom}]\nx-cteflow: {dialect: duckdb}", "duckdb dialect"),
    ],
)
def test_what_cannot_be_pasted_is_refused(show, text, words):
    with pytest.raises(Refused, match=words):
        show(cf.Flow()).paste(at=[0, 0], content=text)


def test_a_copy_or_a_loose_step_leaves_the_result_and_a_next_step_takes_it(show):
    page = show(cf.Flow())
    speeds(page.flow)
    page.duplicate(ids=ids("fast"))
    page.paste(at=[0, 400], content=page.copy(ids=ids("src")))
    page.add(at=[0, 800], table=["public", "trips"])
    assert (len(page.flow), page.flow.result.id) == (5, "fast")
    assert cf.Flow.from_yaml(page.flow.to_yaml()).result.id == "fast"
    assert page.add(at=[0, 0], type="sort", after="fast") == page.flow.result.id


def test_steps_stay_disabled_when_their_container_is_undone_or_made_anew(show):
    page = show(cf.Flow())
    speeds(page.flow)
    group = page.group(ids=ids("fast"), merge="g")
    page.switch(ids=ids(containers=[group]), disabled=True)
    page.ungroup(ids=ids(containers=[group]))
    assert [node.disabled for node in page.flow] == [False, True]
    page.travel(steps=-1)
    page.group(ids=ids("src", "fast"), merge="h")
    assert [node.disabled for node in page.flow] == [False, True]
