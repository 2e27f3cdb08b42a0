"""Runs, as the page starts, steers and sees them."""

import json

import pytest

import cteflow_nb as cf
from tests.canvas.page import Refused, ids

BROKEN = "SELECT CAST('x' || n AS integer) AS n FROM numbers"
SAVED = {"node": "out", "table": "processed_custom_data.saved", "mode": "overwrite"}
EXISTS = "SELECT count(*) AS n FROM information_schema.tables WHERE table_name = 'saved'"


@pytest.fixture
def page(show):
    """numbers (1 to 5) → big (4 and 5) → last."""
    flow = cf.Flow(db=cf.connect())
    numbers = flow.custom("SELECT n FROM generate_series(1, 5) AS g (n) ORDER BY n", id="numbers")
    numbers.custom("SELECT n FROM numbers WHERE n > 3", id="big").filter("n > 0", id="last")
    return show(flow)


def run(page, scope=None, **options):
    return page.run(
        **{"scope": scope or {}, "simulate": False, "serial": False, "allowed": [], "write": True} | options
    )


def rests(page, status):
    page.until(lambda: page.status["run"] and page.status["run"]["status"] == status)
    return {key: step["status"] for key, step in page.steps.items()}


def kept(page, node):
    return [row[0] for row in page.kept_rows(node=node)["rows"]]


def is_written(page):
    return bool(cf.Flow(db=page.flow.db).custom(EXISTS).preview()["n"][0])


def grouped(page, *nodes):
    key = page.group(ids=ids(*nodes), merge="m")
    page.set_execution(id=key, changes={"execution": True})
    return key


def test_a_breakpoint_pauses_with_its_inputs_kept(page):
    page.toggle_breakpoints(nodes=["big"])
    assert [card["handling"] and card["handling"]["breakpoint"] for card in page.cards.values()] == [None, True, None]
    run(page)
    assert rests(page, "paused") == {"numbers": "done", "big": "paused", "last": "waiting"}
    assert kept(page, "numbers") == ["1", "2", "3", "4", "5"]
    with pytest.raises(Refused, match="no rows"):
        kept(page, "big")
    page.resume_run(allowed=[], write=True)
    assert set(rests(page, "done").values()) == {"done"}
    assert kept(page, "last") == ["4", "5"]
    page.steer_run(action="close")
    assert (page.status["run"], page.steps) == (None, {})


def test_nothing_is_written_that_the_page_has_not_allowed(page):
    page.flow["last"].output("saved", mode="overwrite", id="out")
    assert run(page) == run(page, allowed=[SAVED | {"mode": "append"}]) == [SAVED]
    assert page.flow.last_run is None
    assert run(page, write=False) is None
    rests(page, "done")
    assert not is_written(page)
    page.toggle_breakpoints(nodes=["out"])
    assert run(page, allowed=[SAVED]) is None
    rests(page, "paused")
    assert page.resume_run(allowed=[], write=True) == [SAVED]
    assert not is_written(page)
    page.resume_run(allowed=[SAVED], write=True)
    rests(page, "done")
    assert is_written(page)


def test_a_run_from_python_is_seen_and_a_later_view_knows_what_was_edited(page, show):
    page.set(node="big", field="custom_sql", value=BROKEN)
    page.flow.run()
    assert rests(page, "failed")["big"] == "failed"
    assert "x1" in page.steps["big"]["error"]["message"]
    page.until(lambda: "big" in page.statistics)
    assert (page.statistics["big"]["failures"], page.statistics["numbers"]["rows"]) == (1, 5)
    page.leave()
    page.flow["big"].custom_sql = "SELECT n FROM numbers"
    later = show(page.flow)
    assert [later.steps[key]["stamp"] == later.cards[key]["stamp"] for key in ("numbers", "big")] == [True, False]


def test_the_history_and_a_steps_log(page):
    first = page.flow.run()
    run(page, {"only": ["numbers"]}, simulate=True)
    page.until(lambda: page.status["run"]["simulated"])
    assert rests(page, "done") == {"numbers": "done"}
    (past,) = page.runs()
    assert (past["id"], past["status"], past["steps"]["big"][0]) == (first.id, "done", "done")
    lines = page.run_log(run=first.id, node="big", most=9)
    assert [(line["node"], line["status"], line["rows"]) for line in lines] == [
        ("big", "running", None),
        ("big", "done", 2),
    ]
    assert [line["node"] for line in page.run_log(run=page.status["run"]["id"], most=2)] == ["numbers", None]


def test_a_slow_step_is_cancelled(page):
    page.set(
        node="big",
        field="custom_sql",
        value="SELECT sum(a % b) AS n FROM generate_series(1, 999999) a (a), generate_series(1, 999999) b (b)",
    )
    run(page)
    page.until(lambda: page.steps.get("big", {}).get("status") == "running")
    page.steer_run(action="pause")
    page.until(lambda: page.status["run"]["stopping"] == "paused")
    page.steer_run(action="cancel")
    assert rests(page, "stopped") == {"numbers": "done", "big": "cancelled", "last": "cancelled"}


def test_an_edit_after_a_run_sends_no_report_again(page):
    page.flow.run()
    page.until(lambda: len(page.statistics) == 3)
    seen = len(page.checked().messages)
    page.set(node="numbers", field="custom_sql", value="SELECT 1 AS n")
    updates = [update for text in page.messages[seen:] if (update := json.loads(text).get("update"))]
    assert updates
    assert not any(update[kind]["changed"] for update in updates for kind in ("steps", "statistics"))


def test_a_loop_is_set_from_the_forms_rows_and_run_as_a_group(page):
    key = grouped(page, "big")
    variable = {"name": "least", "kind": "list", "values": "3\n 4\n"}
    loop = {"variables": [variable], "table": "", "schema": "", "where": "", "combine": True}
    page.set_execution(id=key, changes={"loop": loop})
    assert page.status["variables"][0]["type"] == "integer"
    page.set(node="big", field="custom_sql", value="SELECT n FROM numbers WHERE n > {least}")
    steps = len(page.titles())
    page.set_execution(id=key, changes={"loop": page.containers[key]["loop"]})
    assert len(page.titles()) == steps
    assert "loops" in page.caveat(node="last")
    assert (page.status["needsRun"], page.caveat(node="numbers")) == (True, None)
    page.preview(node="big")
    assert "big" not in page.designer._queries._mirror.counting.sizes()
    run(page, {"container": key, "which": "onward"})
    rests(page, "done")
    assert kept(page, "last") == ["4", "5", "5"]
    assert [page.groups[key][part] for part in ("status", "done", "total", "pass", "passes")] == ["done", 1, 1, 2, 2]
    for rows, why in (([variable] * 2, "already"), ([variable | {"values": " "}], "some values")):
        with pytest.raises(Refused, match=why):
            page.set_execution(id=key, changes={"loop": loop | {"variables": rows}})


def test_a_condition_sends_the_run_to_a_later_step(page):
    assert page.later_steps(node="numbers") == ["big", "last"]
    condition = {"on": "table", "schema": "", "name": "absent", "test": "exists"}
    page.set_handling(node="big", changes={"conditions": [condition], "retries": 2})
    assert page.cards["big"]["handling"]["conditions"] == [condition | {"value": ""}]
    for changes, why in (({"go_to": "numbers"}, "later"), ({"conditions": [condition | {"name": ""}]}, "needs a name")):
        with pytest.raises(Refused, match=why):
            page.set_handling(node="big", changes=changes)
    run(page)
    assert rests(page, "done") == {"numbers": "done", "big": "skipped", "last": "skipped"}


def test_ordering_edges_and_the_moves_that_are_refused(page):
    page.flow.custom("SELECT 1 AS n", id="apart")
    key = grouped(page, "big")
    page.run_after(first="n:apart", later=f"c:{key}")
    assert [(edge["first"], edge["later"]) for edge in page.orderings.values()] == [("n:apart", f"c:{key}")]
    with pytest.raises(Refused, match="cycle"):
        page.run_after(first="n:last", later="n:apart")
    with pytest.raises(Refused, match="port"):
        page.move(nodes={"apart": [0, 0]}, notes={}, into=[key])
    with pytest.raises(Refused, match="Ungroup"):
        page.assign(nodes=["big"], container=None)
    page.disconnect(edges=[], orderings=[["n:apart", f"c:{key}"]])
    assert page.orderings == {}


def test_only_the_accepted_proposals_become_edges(page):
    page.flow["last"].output("saved", mode="overwrite", id="out")
    for reader in ("one", "two"):
        page.flow.table("saved", schema="processed_custom_data", id=reader)
    proposals = page.proposals()
    assert [(one["first"], one["later"]) for one in proposals] == [("n:out", "n:one"), ("n:out", "n:two")]
    page.sync(accepted=proposals[1:])
    assert [edge["later"] for edge in page.orderings.values()] == ["n:two"]
