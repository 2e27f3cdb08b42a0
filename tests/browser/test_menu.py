"""The context menu, the clipboard, the history and the lock."""

from playwright.sync_api import expect

from tests.browser.flows import NUMBERS
from tests.support.designer import eventually, middle

ROWS = "flow.to_pandas('big')['n'].tolist()"


def test_every_entry_of_a_steps_menu(notebook):
    d = notebook.open(NUMBERS)
    d.results.get_by_label("Auto").uncheck()
    d.menu("big", "Details")
    expect(d.inspector.get_by_label("Description")).to_be_focused()
    d.keys.type("Two\nlines")
    notebook.expect("flow['big'].description", "Two\nlines")
    d.menu("few", "Configure")
    expect(d.inspector.get_by_role("textbox", name="SQL")).to_be_focused()
    d.menu("few", "Inputs")
    expect(d.button("Preview numbers")).to_be_focused()
    expect(d.inspector.get_by_role("region", name="Inputs")).to_contain_text("numbers12,345 rows · 1 colninteger")
    d.menu("few", "Outputs")
    d.keys.press("Enter")
    eventually(lambda: len(d.rows()), 10)
    expect(d.inspector.get_by_role("region", name="Output")).to_contain_text("10 rows · 1 col")
    d.menu("big", "Preview")
    eventually(d.rows, [["8"], ["9"], ["10"]])

    d.menu("big", "Colour", "Green")
    notebook.expect("flow['big'].colour", "green")
    d.menu("big", "Convert type…")
    d.answer("Convert to", "custom\n")
    notebook.expect("flow['big'].type", "custom")
    assert notebook.python(ROWS) == [8, 9, 10]

    d.menu("few", "Disable")
    notebook.expect(f"len({ROWS})", 12_338)
    d.menu("few", "Enable")
    d.menu("numbers", "Disable")
    d.select("big")
    expect(d.results).to_contain_text("No rows, since numbers is disabled.")
    assert "Depends on a disabled step" in d.tip("big")
    d.keys.press("Control+z")
    notebook.expect("flow['numbers'].disabled", False)

    d.mouse.dblclick(*d.centre("few"))
    d.answer("Name of the step", "Only <b>ten</b>\n")
    notebook.expect("flow['few'].label", "Only <b>ten</b>")
    d.keys.press("F2")
    d.answer("Name of the step", "Never")
    d.keys.press("Escape")
    d.menu("few", "Duplicate")
    eventually(lambda: len(d.cards()), 4)
    (copy,) = set(d.cards()) - {"numbers", "few", "big"}
    assert notebook.python(f"len(flow.to_pandas({copy!r}))") == 10
    d.menu("few", "Delete")
    eventually(notebook.sources, {"numbers": [], copy: ["numbers"], "big": ["numbers"]})
    assert "Never" not in notebook.python("flow.to_yaml()")


def test_steps_are_copied_to_another_flow(notebook):
    d = notebook.open(
        NUMBERS, "other = cf.Flow(db=flow.db)\nother.custom('SELECT 99 AS n', id='numbers')\ncf.Designer(other)"
    )
    d.select_all("numbers", "few")
    d.keys.press("Control+c")
    expect(d.root).to_contain_text("Copied 2 items")
    e = notebook.designer(1)
    e.mouse.click(*e.centre("numbers", -60, 90))
    e.keys.press("Control+v")
    notebook.expect("len(other)", 3)
    assert notebook.python("other.to_pandas('few')['n'].tolist()") == list(range(1, 11))
    assert notebook.page.locator(".jp-Cell").count() == 2

    d.select("big")
    d.keys.press("Control+x")
    notebook.expect("len(flow)", 2)
    e.root.scroll_into_view_if_needed()
    e.menu(e.on_screen({"x": 30, "y": 20}), "Paste")
    notebook.expect("len(other)", 4)
    assert notebook.python("other['big'].dynamic_conditions") == ["n > 7"]


def test_the_history_a_revert_and_the_lock(notebook):
    d = notebook.open(NUMBERS)
    d.select("big")
    d.type("Condition", "n > 8")
    d.type("Label", "Renamed")
    d.select("few")
    d.type("SQL", "SELECT n FROM numbers WHERE n <= 11")
    notebook.expect(ROWS, [9, 10, 11])

    d.menu("big", "Details")
    expect(d.inspector).to_contain_text("n > 7")
    d.button("Revert").click()
    notebook.expect(ROWS, [8, 9, 10, 11])
    assert notebook.python("flow['big'].label") == "Renamed"

    d.button("History").click()
    history = d.root.get_by_role("dialog", name="History").get_by_role("button")
    expect(history).to_contain_text(["Revert Renamed", "Configure few", "Rename Renamed", "Configure Big ones"])
    history.nth(3).click()
    notebook.expect(ROWS, [9, 10])
    expect(history.first).to_contain_text("undone")
    history.nth(1).click()
    notebook.expect(ROWS, [9, 10, 11])
    d.keys.press("Escape")

    d.open_palette()
    d.button("Fit").click()
    d.button("Lock").click()
    notebook.expect("flow.locked", True)
    before = notebook.saved()["cte_nodes"]
    d.drag(d.centre("few"), d.centre("few", 0, 80))
    d.drag(middle(d.shelf("Filter")), d.centre("few", 0, 80))
    d.select("big")
    for key in ("Delete", "e", "t", "Control+z", "Control+d"):
        d.keys.press(key)
    expect(d.inspector.get_by_label("Label")).to_be_disabled()
    d.menu("big")
    expect(d.entry("Delete")).to_be_disabled()
    d.entry("Preview").click()
    eventually(d.rows, [["9"], ["10"], ["11"]])
    assert notebook.saved()["cte_nodes"] == before
    d.button("Lock").click()
    d.type("Label", "Free again")
    notebook.expect("flow['big'].label", "Free again")
