from playwright.sync_api import expect

from tests.browser.flows import NUMBERS
from tests.support.designer import DesignerPage, eventually
from tests.support.lab import open_tab

VISIT = """
for n in range(4):
    person = {"id": f"p{n}", "name": f"Visitor {n}", "initials": f"V{n}"}
    d._receive(None, {"request": "r", "view": f"v{n}", "command": "join", "arguments": {"person": person}}, [])
"""


def test_browsers_stay_in_step_and_show_each_person_once(notebook, browser):
    d = notebook.open(NUMBERS, "cf.Designer(flow)")
    notebook.designer(1)
    people = d.root.get_by_role("group", name="Who is here").get_by_role("img")
    expect(people).to_have_count(0)
    notebook.command("docmanager:save")

    with open_tab(browser) as page:
        notebook.visit(page)
        theirs = DesignerPage(page, 0)
        name, initials = page.evaluate(
            "(({display_name, initials}) => [display_name, initials])(jupyterapp.serviceManager.user.identity)"
        )
        expect(people).to_have_count(2)
        expect(people.last).to_have_text(initials)
        expect(people.last).to_have_attribute("title", name)

        theirs.select("few")
        theirs.keys.press("Delete")
        eventually(d.edges, [("numbers", "big")])
        d.select("big")
        d.keys.press("Control+z")
        eventually(theirs.cards, ["big", "few", "numbers"])
        assert notebook.python("len(flow)") == 3
        page.evaluate("dispatchEvent(new Event('pagehide'))")  # a page that really closes may not get its message out
        expect(people).to_have_count(0)

    notebook.python(run=VISIT)
    expect(people).to_contain_text(["", "V0", "V1", "+2"])
    expect(people.last).to_have_attribute("title", "Visitor 2, Visitor 3")
