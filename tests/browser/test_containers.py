"""Containers, notes and highlights."""

import pytest
from playwright.sync_api import expect

import cteflow_nb as cf
from tests.browser.flows import IN_FILE, NUMBERS
from tests.support.designer import eventually


def test_a_container_is_made_changed_and_undone(notebook):
    d = notebook.open(NUMBERS)

    def containers():
        return notebook.layout().get("containers", [])

    d.select_all("few", "big")
    d.menu("few", "Group in a container")
    d.answer("Name of the container", "Narrowing\n")
    whole = {"id": "container_1", "label": "Narrowing", "members": ["few", "big"]}
    eventually(containers, [whole])
    d.menu("container_1", "Disable")
    notebook.expect("len(flow.to_pandas())", 12_345)
    d.menu("container_1", "Enable")
    d.mouse.dblclick(*d.centre("container_1"))
    d.answer("Name of the container", "Fewer\n")
    whole["label"] = "Fewer"
    eventually(containers, [whole])

    d.drag(d.centre("big"), d.centre("big", 0, 20))
    eventually(lambda: notebook.places()["big"], (440, 20))
    d.mouse.click(*d.centre("container_1"))
    d.drag(d.centre("big"), d.centre("big", 0, 120), holding="Control")
    eventually(containers, [whole | {"members": ["few"]}])
    assert notebook.places() == {"numbers": (0, 0), "few": (220, 0), "big": (440, 140)}

    d.menu("container_1", "Collapse")
    eventually(d.items, ["c:container_1", "n:big", "n:numbers"])
    assert d.edges() == [("container_1", "big"), ("numbers", "container_1")]
    d.drag(d.centre("big"), d.centre("container_1"), holding="Control")
    eventually(containers, [whole | {"collapsed": True}])
    d.keys.press("/")
    d.answer("Find", "big\n")
    eventually(lambda: "Big ones, few" in d.words())
    d.mouse.click(*d.centre("container_1", -75, -29))
    eventually(d.cards, ["big", "few", "numbers"])
    assert len(set(notebook.places().values())) == 3

    d.button("Fit").click()
    before = notebook.places()
    d.drag(d.centre("container_1"), d.centre("container_1", 30, 0))
    eventually(lambda: notebook.places()["few"], (before["few"][0] + 30, before["few"][1]))
    d.keys.press("Control+Shift+g")
    eventually(containers, [])
    assert notebook.python("flow.to_pandas()['n'].tolist()") == [8, 9, 10]


def test_notes_and_highlights_are_saved_and_a_broken_one_is_reported(notebook):
    d, path = notebook.open(IN_FILE), notebook.folder / "flow.yaml"
    d.menu(d.centre("src", -90, 76), "Add a note")
    d.answer("Text of the note", "Ask about\n<gaps>")
    d.deselect()
    x, y = (pytest.approx(at, abs=1) for at in (0, 120))  # a browser gives a right click's place in whole pixels
    note = {"id": "note_1", "text": "Ask about\n<gaps>", "x": x, "y": y, "width": 180, "height": 100}
    eventually(lambda: notebook.layout()["notes"], [note])
    d.menu("note_1", "Colour", "Red")
    d.drag(d.centre("note_1", 88, 48), d.centre("note_1", 128, 28))
    eventually(lambda: notebook.layout()["notes"], [note | {"width": 220, "height": 80, "colour": "red"}])

    d.deselect()
    d.button("Add a highlight").click()
    d.drag(d.centre("kept", -100, -84), d.centre("last", 100, 56))
    d.answer("Label of the highlight", "Cleaning\n")
    highlight = {"id": "highlight_1", "label": "Cleaning", "x": 210, "y": -40, "width": 420, "height": 140}
    eventually(lambda: notebook.layout().get("highlights"), [highlight])
    assert {"Cleaning", "Ask about", "<gaps>"} <= d.words()
    d.select("kept")
    d.keys.press("Control+z")
    eventually(lambda: notebook.layout().get("highlights"), None)
    d.keys.press("Control+y")
    eventually(lambda: "Cleaning" in cf.load(path).to_yaml())

    broken = path.read_text().replace("width: 420", "width: wide")
    (notebook.folder / "broken.yaml").write_text(broken)
    with notebook.page.expect_file_chooser() as chooser:
        d.button("Import").click()
        d.entry("Replace the flow from YAML…").click()
    chooser.value.set_files(notebook.folder / "broken.yaml")
    expect(d.notices).to_contain_text("highlight")
    assert d.cards() == ["kept", "last", "src"]
    d.menu("note_1", "Delete")
    eventually(lambda: notebook.layout().get("notes"), None)
