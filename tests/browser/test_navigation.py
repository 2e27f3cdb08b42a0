import pytest
from playwright.sync_api import expect

from tests.browser.flows import placed
from tests.support.designer import eventually


def test_the_view_pans_zooms_and_finds(notebook):
    d = notebook.open(placed(a=(0, 0), b=(220, 0), far_away=(4000, 1500)))
    before, minimap = notebook.places(), d.root.get_by_role("img", name="Minimap")
    frame = minimap.locator("div")
    d.select("a")
    d.type("Label", "Text to be selected")
    d.keys.press("Control+a")
    d.select("a")
    d.keys.press("0")
    assert d.look("cy.zoom()") == 1

    def pans(**how):
        (x, y), framed = d.centre("a"), frame.bounding_box()
        d.drag((x, y), (x - 40, y - 20), **how)
        assert d.centre("a") == pytest.approx((x - 40, y - 20), abs=1)
        eventually(lambda: frame.bounding_box()["x"] > framed["x"])

    pans(button="middle")
    pans(holding="Space")
    d.button("Pan tool").click()
    pans()
    d.keys.press("Escape")
    expect(d.button("Pan tool")).to_have_attribute("aria-pressed", "false")
    assert notebook.places() == before

    box = minimap.bounding_box()
    d.mouse.click(box["x"] + box["width"] - 9, box["y"] + box["height"] - 7)
    assert d.in_view() == ["far_away"]
    d.button("Minimap").click()
    expect(minimap).to_be_hidden()
    d.button("Fit").click()
    assert d.in_view() == ["a", "b", "far_away"]

    d.keys.press("Control+f")
    d.answer("Find", "AWAY\n")
    expect(d.inspector.locator("header code")).to_have_text("far_away")
    assert (d.in_view(), d.look("cy.zoom()")) == (["far_away"], 1)
    notebook.expect("'zoom: 1}' in flow.to_yaml()", True)


def test_a_box_selects_and_a_drop_snaps(notebook):
    d = notebook.open(placed(a=(0, 0), b=(220, 0), c=(220, 120)))
    d.drag(d.centre("a", -105, -60), d.centre("b", 20, 0))
    eventually(lambda: d.items(":selected"), ["n:a", "n:b"])
    d.drag(d.centre("a"), d.centre("a", 13, -27))
    eventually(notebook.places, {"a": (13, -27), "b": (233, -27), "c": (220, 120)})

    d.button("Snap to grid").click()
    d.drag(d.centre("c"), d.centre("c", -33, 14))
    eventually(notebook.places, {"a": (13, -27), "b": (233, -27), "c": (180, 140)})
    d.keys.press("Shift+ArrowRight")
    d.keys.press("Shift+ArrowRight")
    eventually(lambda: notebook.places()["c"], (220, 140))
    d.keys.press("Control+z")
    eventually(lambda: notebook.places()["c"], (180, 140))

    start = d.centre("c")
    d.mouse.move(*start)
    d.mouse.down()
    d.mouse.move(start[0] + 80, start[1], steps=4)
    d.keys.press("Escape")
    d.mouse.up()
    eventually(lambda: d.centre("c"), start)
    d.keys.press("ArrowUp")
    expect(d.inspector.locator("header code")).to_have_text("b")
    assert notebook.places()["c"] == (180, 140)
