from playwright.sync_api import expect

from tests.browser.flows import IN_MEMORY, NUMBERS
from tests.support.designer import eventually, middle


def active(d):
    return d.palette.locator(".cf-tree").evaluate(
        "tree => document.getElementById(tree.getAttribute('aria-activedescendant'))?.ariaLabel"
    )


def test_the_tree_is_worked_by_the_keys_of_the_manual(notebook):
    d = notebook.open("import cteflow_nb as cf\nflow = cf.Flow()\ncf.Designer(flow)")
    folders, search = d.palette.get_by_role("tree").get_by_role("treeitem"), d.palette.get_by_role("searchbox")
    expect(folders).to_have_text(["Sources", "Transform", "Rows", "Columns", "Outputs"])
    expect(d.shelf("Sources")).to_have_attribute("aria-expanded", "false")
    search.click()
    for key, lands_on in (
        ("Tab", "Sources"),
        ("ArrowDown", "Transform"),
        ("ArrowUp", "Sources"),
        ("ArrowRight", "Sources"),
        ("ArrowRight", "Telematics"),
        ("ArrowRight", "Business"),
        ("Enter", "Business"),
        ("ArrowLeft", "Sources"),
        ("ArrowLeft", "Sources"),
        ("ArrowDown", "Transform"),
        ("Space", "Transform"),
        ("ArrowDown", "Join"),
    ):
        d.keys.press(key)
        assert active(d) == lands_on
    expect(d.shelf("Join")).to_have_attribute("aria-level", "2")
    expect(d.inspector.locator("header code")).to_have_text("business_1")
    d.keys.press("Space")
    eventually(notebook.sources, {"business_1": [], "join_1": ["business_1"]})
    d.keys.press("Tab")
    expect(d.stage).to_be_focused()
    d.keys.press("Shift+Tab")
    d.keys.press("Escape")
    expect(search).to_be_focused()

    d.keys.type("[te")
    expect(d.palette).to_contain_text("No matching steps")
    search.fill("TE")
    found = d.palette.get_by_role("listbox")
    expect(found.get_by_role("group", name="Sources").get_by_role("option")).to_have_text(["Telematics"])
    expect(found.get_by_role("group", name="Transform").get_by_role("option")).to_have_text(["Filter"])
    found.get_by_role("option", name="Filter").click()
    eventually(lambda: notebook.sources().get("filter_1"), ["join_1"])
    search.fill("")

    d.shelf("Resample").hover()
    d.shelf("Resample").get_by_title("Add to favourites").click()
    d.menu(middle(d.shelf("Join")), "Add to favourites")
    notebook.command("notebook:run-all-cells")
    d = notebook.designer()
    expect(d.root).to_contain_text("Start with a table")
    favourites = d.palette.get_by_role("group", name="Favourites").get_by_role("treeitem")
    expect(favourites).to_have_text(["Join", "Resample"])
    expect(d.shelf("Transform")).to_have_attribute("aria-expanded", "true")
    d.palette.get_by_title("Collapse this folder").click()
    expect(d.shelf("Transform")).to_have_attribute("aria-expanded", "false")
    d.menu(middle(favourites.first), "Remove from favourites")
    expect(favourites).to_have_text(["Resample"])
    assert notebook.python("len(flow)") == 0


def test_a_step_is_dropped_on_an_edge_and_the_chain_heals_when_it_goes(notebook):
    d = notebook.open(NUMBERS)
    d.open_palette()
    d.button("Fit").click()
    d.drag(middle(d.shelf("Filter")), d.on_edge("numbers", "few"))
    expect(d.inspector.locator("header code")).to_have_text("filter_1")
    d.button("Add condition").click()
    d.keys.type("n % 2 = 0")
    notebook.expect("flow.to_pandas()['n'].tolist()", [8, 10])
    assert len({x for x, _ in notebook.places().values()}) == 4

    d.button("Fit").click()
    d.select("filter_1")
    d.keys.press("Delete")
    notebook.expect("flow.to_pandas()['n'].tolist()", [8, 9, 10])
    assert notebook.python("flow['few'].custom_sql") == "SELECT n FROM numbers WHERE n <= 10"

    d.drag(middle(d.shelf("Arithmetic")), d.centre("few", 0, 130))
    eventually(lambda: notebook.sources().get("arithmetic_1"), [])
    d.drag(d.centre("arithmetic_1"), d.on_edge("few", "big"))
    eventually(notebook.sources, {"numbers": [], "few": ["numbers"], "arithmetic_1": ["few"], "big": ["arithmetic_1"]})


def test_steps_come_from_a_port_and_from_the_catalog(notebook):
    d = notebook.open(IN_MEMORY)
    drop = d.centre("src", 110, 130)
    d.drag(d.centre("src", 90), drop)
    expect(d.root.get_by_role("option", name="Telematics")).to_have_count(0)
    d.answer("Add a step", "joi\n")
    eventually(lambda: notebook.sources().get("join_1"), ["src"])
    assert notebook.places()["join_1"] == (200, 130)

    d.open_palette()
    d.button("Fit").click()
    d.drag(middle(d.shelf("objects")), d.centre("join_1"))
    eventually(lambda: len(notebook.sources()["join_1"]), 2)
    assert notebook.python(f"len(flow.to_pandas({notebook.sources()['join_1'][1]!r}))") == 8

    before = notebook.sources()
    d.drag(middle(d.shelf("vehicles")), middle(d.inspector))
    d.drag(d.centre("last", 90), d.centre("last", 60, 90))
    d.answer("Add a step", "")
    d.keys.press("Escape")
    expect(d.stage).to_be_focused()
    assert notebook.sources() == before
