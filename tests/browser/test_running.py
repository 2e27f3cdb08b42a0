"""Running a flow on the canvas."""

import re

from playwright.sync_api import expect

from tests.browser.flows import HEAD
from tests.browser.test_looks import AUDIT, AXE, CUT_OFF
from tests.support.designer import eventually

NUMBERS = 'flow.custom("SELECT n FROM generate_series(1, 5) AS g (n) ORDER BY n", id="numbers")\n'
BROKEN = f"""{HEAD}{NUMBERS}
flow["numbers"].custom("SELECT CAST('<b>' || n AS integer) AS n FROM numbers", id="twice")
flow["twice"].output("doubled", mode="overwrite", id="out")
cf.Designer(flow)
"""
CHAIN = f"""{HEAD}{NUMBERS}
flow["numbers"].custom("SELECT n FROM numbers", id="some").filter("n > 0", id="last")
flow.custom("SELECT 1 AS n", id="apart")
cf.Designer(flow)
"""
WRITTEN = "cf.Flow(db=flow.db).table('doubled', schema='processed_custom_data').preview()['n'].sort_values().tolist()"


def test_a_breakpoint_is_set_and_a_failing_step_is_mended_and_resumed(notebook):
    notebook.page.set_viewport_size({"width": 1080, "height": 1000})
    d = notebook.open(BROKEN)
    notebook.page.add_script_tag(path=AXE)
    d.menu("twice", "Set breakpoint")
    notebook.expect("flow['twice'].breakpoint", True)
    d.button("Run").click()
    question = d.root.get_by_role("dialog", name="This run writes")
    expect(question).to_contain_text("processed_custom_data.doubled · overwrite")
    expect(question.get_by_role("button", name="Run without writing")).to_be_visible()
    assert notebook.python("flow.last_run") is None
    d.button("Run and write").click()

    expect(d.run_bar).to_contain_text("Pausedbefore twice · 1 of 3 steps done")
    assert "Paused at its breakpoint" in d.tip("twice")
    expect(d.button("Input: numbers")).to_have_attribute("aria-pressed", "true")
    eventually(d.rows, [[str(n)] for n in range(1, 6)])
    expect(d.results.get_by_role("status")).to_contain_text("5 rows kept by the run")
    assert d.root.evaluate(CUT_OFF) == []
    d.keys.press("p")
    expect(d.run_bar).to_contain_text("Failedat twice")
    expect(d.inspector.get_by_role("status", name="In the run")).to_contain_text("<b>1")

    d.type("SQL", "SELECT 2 * n AS n FROM numbers")
    expect(d.inspector).to_contain_text("It failed before it was edited")
    d.button("Resume").click()
    expect(d.run_bar).to_contain_text("Done3 of 3 steps done")
    eventually(d.rows, [[str(n)] for n in (2, 4, 6, 8, 10)])
    assert notebook.python(WRITTEN) == [2, 4, 6, 8, 10]
    assert notebook.python("flow.last_run.log('numbers')['status'].tolist()") == ["running", "done"]
    d.inspector.get_by_role("tab", name="Run").click()
    expect(d.inspector.get_by_role("region", name="Statistics")).to_contain_text("Last error")
    assert d.root.evaluate(CUT_OFF) == d.root.evaluate(AUDIT) == []
    d.button("Close the run and drop its rows").click()
    expect(d.run_bar).to_be_hidden()


def test_a_container_loops_after_an_ordering_edge_and_the_history_tells_of_it(notebook):
    d = notebook.open(CHAIN)
    notebook.page.add_script_tag(path=AXE)
    d.select("some")
    d.keys.press("Control+g")
    d.answer("Name of the container", "Each\n")
    d.menu("container_1", "Execution")
    d.button("Add loop variable").click()
    d.answer("Variable", "least")
    for text in ("i", "3", "4"):
        d.keys.press("Tab")
        d.keys.type(text)
    d.keys.press("Enter")
    expect(d.inspector).to_contain_text("{least} from 3 to 4")
    d.inspector.get_by_label("Combine the rows of all passes").check()
    d.select("some")
    d.type("SQL", "SELECT n FROM numbers WHERE n > {least} ")
    eventually(d.rows, [["4"], ["5"]])
    expect(d.results).to_contain_text("This is one pass")

    d.drag(d.centre("apart", 90, 32), d.centre("container_1", -106))
    eventually(lambda: ("apart", "container_1") in d.edges())
    d.mouse.move(*d.centre("container_1", -106))
    expect(d.stage).to_have_attribute("title", re.compile("Entry port\nRows of numbers\nAfter apart"))
    d.select("last")
    d.keys.press("r")
    expect(d.run_bar).to_contain_text("Done4 of 4 steps done")
    eventually(d.rows, [["4"], ["5"], ["5"]])
    assert "Done · 1 of 1 · pass 2/2" in d.tip("container_1")

    d.tab("Runs")
    history = d.results.get_by_role("table", name="Run history")
    expect(history.get_by_role("img", name="done")).to_have_count(5)
    assert d.root.evaluate(AUDIT) == []
    history.get_by_role("row", name="some").get_by_role("button").click()
    eventually(lambda: [row[1:3] for row in d.rows()], [["some", "Running"], ["some", "Done"]] * 2)

    d.mouse.click(*d.on_edge("apart", "container_1"))
    expect(d.button("Disconnect")).to_be_visible()
    d.keys.press("Delete")
    eventually(d.edges, [("numbers", "some"), ("some", "last")])


def test_the_inspectors_boxes_change_the_flow_and_follow_an_undo(notebook):
    d = notebook.open(CHAIN)
    d.select("some")
    for tab, label, probe in (
        ("Run", "Pause before this step", "flow['some'].breakpoint"),
        ("Details", "Enabled", "not flow['some'].disabled"),
    ):
        d.inspector.get_by_role("tab", name=tab).click()
        box, before = d.inspector.get_by_label(label), notebook.python(probe)
        expect(box).to_be_checked(checked=before)
        box.set_checked(not before)
        notebook.expect(probe, not before)
        d.button("Undo").click()
        notebook.expect(probe, before)
        expect(box).to_be_checked(checked=before)
