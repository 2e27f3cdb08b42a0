from playwright.sync_api import expect

from tests.browser.flows import placed
from tests.support.designer import eventually

START = {"a": (4, 0), "b": (246, 110), "c": (604, 300)}


def test_each_action_is_one_undo_step(notebook):
    d = notebook.open(placed(**START))
    d.button("Tidy").click()
    for name in ("Tidy selection", "Align left", "Distribute vertically"):
        expect(d.entry(name)).to_be_disabled()
    d.entry("Remove overlaps").click()
    d.select_all("a", "b")
    d.button("Tidy").click()
    expect(d.entry("Align left")).to_be_enabled()
    expect(d.entry("Distribute vertically")).to_be_disabled()
    d.keys.press("Escape")
    expect(d.button("Undo")).to_be_disabled()
    d.keys.press("Control+a")

    for name, xs, ys in (
        ("Align left", (4, 4, 4), (0, 110, 300)),
        ("Align centre", (304, 304, 304), (0, 110, 300)),
        ("Align right", (604, 604, 604), (0, 110, 300)),
        ("Align top", (4, 246, 604), (0, 0, 0)),
        ("Align middle", (4, 246, 604), (150, 150, 150)),
        ("Align bottom", (4, 246, 604), (300, 300, 300)),
        ("Distribute horizontally", (4, 304, 604), (0, 110, 300)),
        ("Distribute vertically", (4, 246, 604), (0, 150, 300)),
        ("Snap all to grid", (0, 240, 600), (0, 120, 300)),
        ("Tidy selection", (4, 4, 4), (0, 120, 240)),
        ("Tidy all", (4, 4, 4), (0, 120, 240)),
    ):
        d.button("Tidy").click()
        d.entry(name).click()
        eventually(notebook.places, dict(zip(START, zip(xs, ys, strict=True), strict=True)))
        toast = d.root.get_by_role("status").filter(has_text="Layout updated")
        toast.get_by_role("button", name="Undo").click()
        eventually(notebook.places, START)
        expect(toast).to_have_count(0)
        expect(d.button("Undo")).to_be_disabled()


def test_a_container_moves_as_one_and_a_note_follows_its_step(notebook):
    d = notebook.open(placed(a=(0, 0), b=(230, 10), c=(40, 60)))
    d.button("Tidy").click()
    d.entry("Remove overlaps").click()
    eventually(lambda: notebook.places()["c"][1] >= 88)
    d.drag(d.centre("c"), d.centre("c", 0, 70))
    d.select_all("a", "b")
    d.keys.press("Control+g")
    d.answer("Name of the container", "Pair\n")
    d.select("c")
    d.keys.press("n")
    d.answer("Text of the note", "On c")
    d.keys.press("Control+Enter")
    d.drag(d.centre("note_1"), d.centre("c", 130, 20))
    eventually(lambda: notebook.layout()["notes"][0]["x"], 170)

    d.mouse.click(*d.centre("container_1"))
    with d.holding("Shift"):
        d.mouse.click(*d.centre("c", -50, -20))
    d.menu(d.centre("c", -50, -20), "Tidy", "Align right")
    eventually(lambda: notebook.places()["c"][0], 246)
    assert (notebook.places()["a"], notebook.places()["b"]) == ((0, 0), (230, 10))
    assert notebook.layout()["notes"][0]["x"] == 376
