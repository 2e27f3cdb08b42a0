from playwright.sync_api import expect

import cteflow_nb as cf
from tests.browser.flows import CHAIN, IN_FILE, IN_MEMORY
from tests.support.designer import eventually, middle


def test_deleting_undoing_and_moving_reach_the_flow_and_not_the_notebook(notebook):
    d, keys = notebook.open(IN_MEMORY), notebook.page.keyboard
    d.select("kept")
    keys.type("ddbx")
    keys.press("Shift+Delete")
    eventually(d.cards, ["last", "src"])
    assert d.edges() == []
    keys.press("Control+z")
    eventually(d.edges, CHAIN)
    assert notebook.python("flow['kept'].dynamic_conditions") == ["device_id > 1"]
    keys.press("Control+Shift+z")
    notebook.expect("len(flow)", 2)
    d.button("Undo").click()
    eventually(d.edges, CHAIN)

    d.select("last")
    d.button("Actions").click()
    d.entry("Delete").click()
    eventually(d.cards, ["kept", "src"])
    keys.type("dd")
    keys.press("Control+z")
    eventually(d.edges, CHAIN)
    assert notebook.page.locator(".jp-Cell").count() == 1

    x, y = d.centre("kept")
    d.drag((x, y), d.centre("kept", 20, 90))
    eventually(lambda: notebook.places()["kept"], (240, 90))
    assert d.centre("last")[1] == y
    keys.press("Control+z")
    eventually(lambda: d.centre("kept"), (x, y))


def test_edges_are_cut_and_drawn_and_a_cycle_is_marked(notebook):
    d = notebook.open(IN_MEMORY)
    d.mouse.click(*d.on_edge("kept", "last"))
    d.stage.locator("..").get_by_role("button", name="Disconnect").click()
    eventually(d.edges, [("src", "kept")])
    d.connect("src", "last")
    notebook.expect("flow['last'].custom_sql", "SELECT * FROM src")

    d.connect("last", "src")
    expect(d.notices).to_contain_text("takes no input")
    d.button("Dismiss").click()
    d.connect("kept", "last")
    d.connect("last", "kept")
    eventually(d.edges, [("kept", "last"), ("last", "kept"), ("src", "last")])
    eventually(d.dashes, ["#c62828"] * 4)  # two edges and two cards
    d.tab("Problems")
    expect(d.results).to_contain_text("cycle through kept, last")

    d.open_palette()
    drop = d.on_screen({"x": 300, "y": 60})
    d.drag(middle(d.shelf("Table")), drop)
    eventually(lambda: "table_1" in d.cards())
    assert max(abs(a - b) for a, b in zip(d.centre("table_1"), drop, strict=True)) < 2


def test_the_wheel_scrolls_the_notebook_and_zooms_only_with_control(notebook):
    d, page = notebook.open(IN_MEMORY, "print('\\n' * 99)"), notebook.page
    page.mouse.move(*d.centre("kept"))
    top, zoom = d.root.bounding_box()["y"], d.look("cy.zoom()")
    page.mouse.wheel(0, 60)
    eventually(lambda: d.root.bounding_box()["y"] < top)
    assert d.look("cy.zoom()") == zoom
    d.select("kept")
    page.keyboard.down("Control")
    page.mouse.wheel(0, 60)
    page.keyboard.up("Control")
    eventually(lambda: d.look("cy.zoom()") < zoom)
    d.button("Zoom to 100%").click()
    d.button("Zoom in").click()
    expect(d.root.get_by_title("Zoom to 100%")).to_have_text("125%")
    notebook.expect("'zoom: 1.25' in flow.to_yaml()", True)


def test_typed_text_stays_with_its_node_and_problems_stand_beside_their_fields(notebook):
    d = notebook.open(IN_MEMORY)
    d.select("kept")
    d.button("Add condition").click()
    notebook.page.keyboard.type("valeu = '1'")
    d.select("src")
    d.inspector.get_by_role("combobox", name="Time column").click()
    notebook.page.keyboard.type("seen")
    d.select("last")
    notebook.expect("flow['kept'].dynamic_conditions", ["device_id > 1", "valeu = '1'"])
    notebook.expect("flow['src'].time_column", "seen")
    assert notebook.python("dict(flow['last'].params)") == {"custom_sql": "SELECT * FROM kept"}

    d.select("kept")
    first, second = d.field("dynamic_conditions").locator(".cf-row").all()
    expect(second).to_contain_text('Did you mean "value"?')
    expect(first.locator(".cf-problem")).to_have_count(0)
    second.get_by_role("button", name="Remove condition").click()
    expect(d.results.get_by_role("status")).to_contain_text("First 100 of")
    d.button("Undo").click()
    expect(d.field("dynamic_conditions")).to_contain_text("valeu")


def test_python_and_two_views_stay_in_step_through_a_reload(notebook):
    d, page = notebook.open(IN_MEMORY, "cf.Designer(flow)"), notebook.page
    expect(d.root).to_contain_text("Not saved")
    notebook.python(run="flow['last'].output('t', id='out')")
    eventually(d.cards, ["kept", "last", "out", "src"])
    d.select("kept")
    d.type("Label", "Most devices")
    other = notebook.designer(1)
    other.button("List view").click()
    expect(other.list).to_contain_text("Most devices")
    notebook.python(run="flow['kept'].label = 'From Python'")
    expect(d.inspector.get_by_label("Label")).to_have_value("From Python")

    other.button("Save as").click()
    page.keyboard.press("Control+a")
    page.keyboard.type("kept.yml\n")
    expect(d.root).to_contain_text("Saved to kept.yml")
    assert cf.load(notebook.folder / "kept.yml")["kept"].label == "From Python"

    notebook.command("docmanager:save")
    notebook.reload()
    d = notebook.designer()
    d.button("List view").click()
    expect(d.list).to_contain_text("From Python")


def test_a_file_outlives_its_cell_and_an_outside_edit_is_not_overwritten(notebook):
    d, path = notebook.open(IN_FILE), notebook.folder / "flow.yaml"
    d.select("kept")
    d.type("Label", "Typed last")
    notebook.command("notebook:run-all-cells")
    d = notebook.designer()
    d.select("kept")
    expect(d.inspector.get_by_label("Label")).to_have_value("Typed last")
    assert cf.load(path)["kept"].label == "Typed last"

    theirs = path.read_text().replace("name: flow", "name: theirs")
    path.write_text(theirs)
    d.add("Table", becomes="table_1")
    expect(d.notices).to_contain_text("changed elsewhere")
    assert path.read_text() == theirs
    d.button("Overwrite it, keeping a copy").click()
    expect(d.notices).to_contain_text("flow.yaml.bak is a copy")
    assert (notebook.folder / "flow.yaml.bak").read_text() == theirs

    path.write_text(theirs)
    d.add("Table", becomes="table_2")
    d.button("Load the file").click()
    eventually(d.cards, ["kept", "last", "src"])
    expect(d.root).to_contain_text("theirsSaved to flow.yaml")


def test_a_bad_import_is_refused_and_the_flow_stays(notebook):
    d = notebook.open(IN_MEMORY)
    for content, words in ((b"a: 1\na: 2", "line 2"), (b"#" * 13_000_000, "10 MB"), (b"", "empty")):
        with notebook.page.expect_file_chooser() as chooser:
            d.button("Import").click()
            d.entry("Replace the flow from YAML…").click()
        chooser.value.set_files({"name": "bad.yml", "mimeType": "text/yaml", "buffer": content})
        expect(d.notices).to_contain_text(words)
    assert notebook.python("len(flow)") == 3
