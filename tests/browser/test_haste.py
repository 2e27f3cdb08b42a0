"""Quick hands and a slow kernel change nothing that was not meant."""

import pytest
from playwright.sync_api import expect

from tests.browser.flows import NUMBERS
from tests.support.designer import eventually, middle

ROWS = "flow['big'].to_pandas()['n'].tolist()"


def test_keys_typed_while_the_kernel_is_busy_reach_what_is_being_made(notebook):
    d = notebook.open(NUMBERS)

    def while_busy(text):
        notebook.client.execute("import time; time.sleep(1.5)")
        d.keys.type(text)

    d.select("few")
    while_busy("ndelete\nlatexr")
    for key in ("ArrowLeft", "ArrowLeft", "Delete"):
        d.keys.press(key)
    expect(d.root.get_by_label("Text of the note")).to_have_value("delete\nlater")
    d.keys.press("Control+s")
    eventually(lambda: notebook.layout()["notes"][0]["text"], "delete\nlater")
    assert notebook.python(ROWS) == [8, 9, 10]

    d.select("big")
    while_busy("adedup\ne")
    notebook.expect("[node.id for node in flow if node.disabled]", ["deduplicate_1"])

    d.open_palette()
    d.palette.get_by_role("searchbox").click()
    while_busy("sort\n")
    for key in ("Tab", "Tab"):
        d.keys.press(key)
    expect(d.stage).to_be_focused()


def test_a_form_that_is_opened_again_shows_what_still_waits_for_the_kernel(notebook):
    d = notebook.open(NUMBERS)
    notebook.client.execute("import os, time\nwhile not os.path.exists('go'): time.sleep(0.05)")
    for more in (" AND n <> 9", " AND n <> 10"):
        d.select("big")
        d.inspector.get_by_label("Condition", exact=True).click()
        d.keys.press("End")
        d.keys.type(more)
        d.select("few")
    expect(d.notices).to_contain_text("The kernel has not answered")
    (notebook.folder / "go").touch()
    notebook.expect("flow['big'].dynamic_conditions[0]", "n > 7 AND n <> 9 AND n <> 10")
    expect(d.notices).not_to_contain_text("The kernel has not answered")


def test_an_edit_that_is_refused_after_its_form_has_closed_says_so(notebook):
    d = notebook.open(NUMBERS)
    d.select("big")
    notebook.client.execute("import os, time\nwhile not os.path.exists('go'): time.sleep(0.05)\nflow.locked = True")
    d.type("Label", "Too late")
    d.select("few")
    (notebook.folder / "go").touch()
    expect(d.notices).to_contain_text("Label was not changed: the flow is locked")
    assert notebook.python("flow['big'].label") == "Big ones"


def test_a_note_is_kept_as_it_is_typed_and_escape_takes_that_back(notebook):
    d = notebook.open(NUMBERS)
    d.select("few")
    d.keys.press("n")
    d.answer("Text of the note", "So far")
    eventually(lambda: notebook.layout()["notes"][0]["text"], "So far")
    d.keys.press("Control+s")
    eventually(lambda: "widget-view" in (notebook.folder / "test.ipynb").read_text())
    expect(d.stage).to_be_focused()
    d.keys.press("F2")
    d.answer("Text of the note", "A slip")
    eventually(lambda: notebook.layout()["notes"][0]["text"], "A slip")
    d.keys.press("Escape")
    eventually(lambda: notebook.layout()["notes"][0]["text"], "So far")

    d.select("big")
    d.inspector.get_by_label("Condition", exact=True).click()
    d.keys.type(" AND z")
    d.keys.press("Escape")
    expect(d.stage).to_be_focused()


@pytest.mark.own_tab
def test_the_designer_opens_in_a_page_too_busy_for_anywidget(notebook):
    notebook.page.add_init_script(
        "AbortSignal.timeout = (real => ms => real(ms === 2000 ? 0 : ms))(AbortSignal.timeout)"
    )
    with notebook.page.expect_event("pageerror", lambda error: "Failed to initialize model" in error.message):
        d = notebook.open(NUMBERS)
    d.select("few")
    d.keys.press("Delete")
    eventually(d.edges, [("numbers", "big")])


def test_a_slip_of_the_hand_cuts_no_edge_and_adds_no_step(notebook):
    d = notebook.open(NUMBERS)
    edges = d.edges()
    d.mouse.dblclick(*d.on_edge("few", "big"), delay=60)
    d.answer("Insert a step", "")
    d.keys.press("Escape")
    d.mouse.click(*d.on_edge("numbers", "few"))
    expect(d.button("Disconnect")).to_be_visible()
    for key in ("Escape", "Delete"):
        d.keys.press(key)

    d.select("few")
    d.shelf("Rows").click()
    d.keys.type("sort")
    expect(d.palette.get_by_label("Filter steps")).to_have_value("sort")
    d.mouse.move(*middle(d.palette.get_by_role("option", name="Sort")))
    d.mouse.down()
    d.mouse.move(*d.centre("few", 0, 120), steps=5)
    d.keys.press("Escape")
    d.mouse.up()

    d.button("Zoom out").click()
    zoom, (x, y) = d.look("cy.zoom()"), d.centre("few")
    d.drag((x, y + 90), (x + 40, y + 90), holding=" ")
    eventually(lambda: (d.look("cy.zoom()"), round(d.centre("few")[0] - x)), (zoom, 40))
    assert (notebook.python(f"len(flow), {ROWS}"), d.edges()) == ((3, [8, 9, 10]), edges)


def test_a_half_built_condition_waits_and_a_new_note_covers_no_card(notebook):
    d = notebook.open(NUMBERS)
    d.select("big")
    d.pick("Column to test", "n")
    d.type("Value", "9")
    d.deselect()
    d.keys.type("nSeen")
    d.select("big")
    expect(d.inspector.get_by_label("Value", exact=True)).to_have_value("9")
    d.inspector.get_by_role("button", name="Add", exact=True).click()
    notebook.expect(ROWS, [9])
    (note,) = notebook.layout()["notes"]
    assert note["y"] + note["height"] <= min(y for _, y in notebook.places().values())
