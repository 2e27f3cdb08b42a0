from playwright.sync_api import expect

from tests.browser.flows import NUMBERS
from tests.support.designer import eventually, middle


def test_panels_fold_resize_and_are_remembered(notebook):
    d = notebook.open(NUMBERS)

    def size(part, side="width"):
        return round(part.bounding_box()[side])

    def splitter(name):
        return d.root.get_by_role("separator", name=f"Resize the {name}")

    def pull(name, dx, dy):
        x, y = middle(splitter(name))
        d.drag((x, y), (x + dx, y + dy))

    d.select("big")
    d.keys.type("[]\\")
    expect(d.palette).to_be_hidden()
    expect(d.button("Expand the inspector")).to_have_text("Big ones")
    expect(d.results.get_by_role("tabpanel")).to_be_hidden()
    assert size(d.stage) > size(d.root) - 60
    d.button("Expand the inspector").click(position={"x": 10, "y": 300})
    splitter("palette").dblclick()
    d.tab("Rows")
    d.type("Label", "[a]")
    notebook.expect("flow['big'].label", "[a]")

    before = size(d.palette), size(d.inspector), size(d.results, "height")
    pull("palette", 30, 0)
    pull("inspector", -50, 0)
    pull("result drawer", 0, -40)
    after = before[0] + 30, before[1] + 50, before[2] + 40
    assert (size(d.palette), size(d.inspector), size(d.results, "height")) == after
    pull("palette", -200, 0)
    assert size(d.palette) == 149
    pull("designer", 0, 60)
    notebook.command("notebook:run-all-cells")
    d = notebook.designer()
    assert (size(d.palette), size(d.inspector), size(d.root, "height")) == (149, after[1], 740)

    d.button("Full screen").click()
    eventually(lambda: (size(d.root), size(d.root, "height")), (1280, 1000))
    d.menu("few", "Disable")
    notebook.expect("flow['few'].disabled", True)
    d.button("Full screen").click()
    eventually(lambda: size(d.root, "height"), 740)
    d.keys.press("?")
    expect(d.root.get_by_role("dialog", name="Keys")).to_contain_text("DuplicateCtrl+D")
    d.keys.press("Escape")
    expect(d.root.get_by_role("dialog")).to_have_count(0)


def test_a_whole_flow_is_built_in_the_list_without_a_mouse(notebook):
    d = notebook.open("import cteflow_nb as cf\nflow = cf.Flow(db=cf.demo(hours=1))\ncf.Designer(flow)")
    rows, keys = d.list.get_by_role("option").locator("b"), d.keys

    def add(key, question, typed, becomes):
        keys.press(key)
        d.answer(question, typed + "\n")
        expect(d.inspector.locator("header code")).to_have_text(becomes)

    expect(d.shelf("Tables")).to_be_visible()
    d.stage.focus()
    keys.press("l")
    add("a", "Add a step", "objects", becomes="objects")
    add("a", "Add a step", "custom", becomes="custom_1")
    keys.press("Enter")
    keys.press("Control+a")
    keys.type("SELECT count(*) AS n FROM objects WHERE device_id > 5 ")
    notebook.expect("len(flow.to_pandas())", 1)
    keys.press("Escape")
    expect(d.list).to_be_focused()
    add("i", "Insert a step", "filter", becomes="filter_1")
    keys.press("F2")
    d.answer("Name of the step", "Middle\n")
    expect(rows).to_have_text(["objects", "Middle", "custom_1"])
    assert notebook.python("flow['custom_1'].custom_sql").startswith("SELECT count(*) AS n FROM filter_1")

    keys.press("Shift+Delete")
    expect(rows).to_have_count(2)
    keys.press("Home")
    keys.press("c")
    d.answer("Connect to", "\n")
    notebook.expect("flow['custom_1'].custom_sql.split()[5]", "objects")
    keys.press("Shift+ArrowDown")
    keys.press("Control+g")
    d.answer("Name of the container", "All\n")
    expect(rows).to_have_text(["objects", "custom_1", "All"])
    keys.press("ArrowUp")
    keys.press("Shift+F10")
    keys.type("c" * 3 + "\nr\n")
    notebook.expect("flow['custom_1'].colour", "red")
    keys.press("Control+Enter")
    eventually(d.rows, [["3"]])
    assert notebook.layout()["containers"][0]["members"] == ["objects", "custom_1"]
