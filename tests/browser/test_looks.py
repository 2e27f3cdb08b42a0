from pathlib import Path

import pytest
from playwright.sync_api import expect

import cteflow_nb as cf
from tests.browser.flows import IN_FILE
from tests.support.designer import eventually

ROOT = Path(__file__).parents[2]
AXE = ROOT / "js/node_modules/axe-core/axe.min.js"
AUDIT = """async root => {
    const { violations } = await axe.run(root, { runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"] });
    return violations.flatMap(({ id, nodes }) => nodes.map(node => `${id}: ${node.html} ${node.failureSummary}`));
}"""
CUT_OFF = """root => [...root.querySelectorAll("button, input, select, [role=tab]")].filter(control => {
    const box = control.getBoundingClientRect();
    const frame = (control.closest(".cf-dock, .cf-tools, .cf-toolbar") ?? root).getBoundingClientRect();
    const below = box.bottom > frame.bottom + 1 && !control.closest(".cf-scroll");
    return box.width && (box.left < frame.left - 1 || box.right > frame.right + 1 || below);
}).map(control => control.outerHTML)"""


def contrast(one, other):
    def luminance(colour):
        shares = [part / 255 / 12.92 if part < 11 else ((part / 255 + 0.055) / 1.055) ** 2.4 for part in colour]
        return 0.2126 * shares[0] + 0.7152 * shares[1] + 0.0722 * shares[2]

    low, high = sorted(map(luminance, (one, other)))
    return (high + 0.05) / (low + 0.05)


def colour(d, name):
    return d.root.evaluate(
        """(root, name) => {
            const pen = document.createElement("canvas").getContext("2d");
            pen.fillStyle = getComputedStyle(root).getPropertyValue(`--cf-${name}`);
            pen.fillRect(0, 0, 1, 1);
            return [...pen.getImageData(0, 0, 1, 1).data].slice(0, 3);
        }""",
        name,
    )


def test_a_canvas_that_is_hidden_for_part_of_a_frame_is_painted_again(notebook):
    """As JupyterLab does when it changes the theme."""
    d = notebook.open(IN_FILE)
    eventually(d.cards, ["kept", "last", "src"])
    d.stage.evaluate(
        """async stage => {
            stage.closest(".cf-designer").style.display = "none";
            stage._cyreg.cy.resize();
            await new Promise(requestAnimationFrame);
            stage.closest(".cf-designer").style.display = "";
        }"""
    )
    eventually(lambda: d.look("[cy.width(), stage.nextSibling.width].every(width => width === stage.clientWidth)"))


@pytest.mark.parametrize("theme", ["Light", "Dark"])
def test_both_themes_meet_wcag_aa(notebook, theme):
    d = notebook.open(IN_FILE)
    notebook.page.add_script_tag(path=AXE)
    notebook.theme(theme)
    try:
        spot = "cy.nodes().first().renderedPosition()"
        pixel = f"[...stage.nextSibling.getContext('2d').getImageData({spot}.x + 70, {spot}.y, 1, 1).data].slice(0, 3)"
        eventually(lambda: d.look(pixel), colour(d, "surface"))
        assert (colour(d, "surface")[0] > 128) == (theme == "Light")
        for ground in ("surface", "canvas"):
            for ink, least in {"muted": 4.5, "error": 4.5, "warning": 4.5, "good": 3, "accent": 3, "edge": 3}.items():
                assert contrast(colour(d, ink), colour(d, ground)) >= least, (ink, ground)

        d.open_palette()
        d.button("Fit").click()
        d.select("kept")
        expect(d.results.get_by_role("status")).to_contain_text("rows")
        assert d.root.evaluate(AUDIT) == []
        d.type("Condition", "nope > 1 AND 'a' = 'b' -- why")
        expect(d.inspector).to_contain_text("no column")
        d.tab("SQL")
        d.menu("kept")
        assert d.root.evaluate(AUDIT) == []
        d.keys.press("Escape")
        for key in ("l", "/", "Escape", "?", "Escape", "Shift+H"):
            d.keys.press(key)
            assert d.root.evaluate(AUDIT) == []

        states = d.list.get_by_role("img")
        expect(states.nth(1)).to_have_accessible_name("Has a problem")
        assert len(set(states.locator("path").evaluate_all("paths => paths.map(p => p.getAttribute('d'))"))) == 3
    finally:
        notebook.theme("Light")


@pytest.mark.parametrize("width", [900, 1500])
def test_no_control_is_cut_off(notebook, fleet_url, width):
    flow = cf.load(ROOT / "notebooks/speeding.yaml")
    flow["named"].label = "A label that goes on " * 9
    (notebook.folder / "long.yaml").write_text(flow.to_yaml().replace("name: speeding", "name: " + "Long " * 40, 1))
    notebook.page.set_viewport_size({"width": width + 180, "height": 1000})
    d = notebook.open(f"import cteflow_nb as cf\ncf.Designer(cf.load('long.yaml', cf.connect({fleet_url!r})))")
    assert d.root.bounding_box()["width"] == width
    d.open_palette()
    d.button("Fit").click()
    assert d.in_view() == d.cards()
    for card in d.cards():
        d.select(card)
        assert d.root.evaluate(CUT_OFF) == []
    frame = d.root.bounding_box()
    for name in ("Save as", "History", "Import", "Write", "Connection", "Keys"):
        d.root.locator(".cf-toolbar").get_by_role("button", name=name, exact=True).click()
        if name == "Import":
            d.entry("Steps from a query…").click()
        box = d.root.get_by_role("dialog").bounding_box()
        assert frame["x"] <= box["x"] <= frame["x"] + frame["width"] - box["width"], name
        d.keys.press("Escape")


@pytest.mark.own_tab
def test_notebook_7_from_an_empty_canvas_until_the_kernel_is_gone(notebook):
    d = notebook.open("import cteflow_nb as cf\nd = cf.Designer('f.yaml', cf.demo(hours=1))\nd", app="notebook")
    expect(d.root).to_contain_text("Start with a table")
    expect(d.shelf("Tables")).to_be_visible()
    d.button("Add the first step").click()
    d.answer("Add a step", "objects\n")
    notebook.expect("len(d.flow)", 1)
    expect(d.root.get_by_text("Start with a table")).to_be_hidden()
    eventually(lambda: len(d.rows()), 8)
    d.keys.type("dd")
    d.keys.press("Control+s")
    eventually(lambda: "widget-view" in (notebook.folder / "test.ipynb").read_text())

    notebook.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.session.kernel.restart()")
    expect(d.notices).to_contain_text("The kernel is gone")
    expect(d.notices).to_contain_text("Its edits are in f.yaml")
    expect(d.inspector.get_by_label("Label")).to_be_disabled()


@pytest.mark.own_tab
def test_a_kernel_that_dies_is_noticed(notebook):
    d = notebook.open(IN_FILE)
    d.select("kept")
    notebook.client.execute("import os, time\nwhile not os.path.exists('go'): time.sleep(0.05)\nos._exit(1)")
    d.type("Label", "Too late")
    expect(d.root).to_contain_text("Last edits not saved")
    (notebook.folder / "go").touch()
    expect(d.notices).to_contain_text("The kernel is gone")
    expect(d.notices).to_contain_text("but for those that it had not answered")
    expect(d.button("Preview")).to_be_disabled()
