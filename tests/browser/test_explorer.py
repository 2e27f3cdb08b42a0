"""An ontology's model, and its entities, in a notebook."""

from playwright.sync_api import expect

from tests.ontology.helpers import DEALER, DEALER_ROWS
from tests.support.designer import eventually

HOSTILE = "<img src=x onerror=alert(1)>"
FLEET = f"""
UPDATE clean.loans SET name = '{HOSTILE}' WHERE external_id = 'L7';
INSERT INTO clean.registry SELECT n, 'FLEET' || n, 'V' || n, 'Van', '52998224725' FROM range(10, 22) AS r (n);
"""
SETUP = f"""
import cteflow_nb as cf, duckdb
connection = duckdb.connect()
connection.execute({DEALER_ROWS + FLEET!r})
ontology = cf.Ontology.from_yaml({DEALER!r}, cf.connect(connection))
ontology
"""


def captions(canvas, selector="node"):
    script = "(canvas, selector) => canvas._cyreg?.cy.$(selector).map(one => one.data('label').split('\\n')[0])"
    return sorted(canvas.evaluate(script, selector) or ())


def click(canvas, caption):
    """The view is fitted a moment after its cards appear, so aim again until the card itself is hit."""
    aim = """(canvas, caption) => {
        const card = canvas._cyreg.cy.nodes(`[label ^= '${caption}']`).first();
        canvas.hit = false;
        card.one("tap", () => (canvas.hit = true));
        return card.renderedPosition();
    }"""

    def is_hit():
        box, spot = canvas.bounding_box(), canvas.evaluate(aim, caption)
        if 0 < spot["x"] < box["width"] and 0 < spot["y"] < box["height"]:
            canvas.click(position=spot)
        return canvas.evaluate("canvas => canvas.hit")

    eventually(is_hit)


def test_the_model_is_drawn_and_an_entity_is_found_expanded_and_read(notebook):
    notebook.run(SETUP, "explorer = ontology.resolve().explore()\nexplorer")
    page = notebook.page
    model = page.locator(".cteflow-network").first
    eventually(lambda: captions(model, "node[kind = 'label'], edge[label]"), ["Car", "Customer", "OWNS"])
    assert len(captions(model, "node[kind = 'source']")) == 4

    root = page.locator(".cteflow-explorer")
    canvas, panel, search = root.locator(".cteflow-network").last, root.get_by_role("region"), root.get_by_label("Find")
    expect(panel.get_by_role("heading")).to_have_text("First Buyer")
    search.fill("nobody")
    search.press("Enter")
    expect(root.get_by_role("status")).to_have_text('Nothing matches "nobody".')
    search.fill(" abc1d23")
    search.press("Enter")
    eventually(lambda: captions(canvas), ["ABC1D23", "First Buyer"])
    expect(panel).to_contain_text("coloursilverclean/insurer")

    click(canvas, "First Buyer")
    expect(root.get_by_role("status")).to_contain_text("has 13 edges, and 10 are shown")
    expect(panel).to_contain_text(f"{HOSTILE}clean/loans, in conflict")
    eventually(lambda: len(captions(canvas)) >= 11)
    click(canvas, "First Buyer")
    eventually(lambda: (len(captions(canvas)), captions(canvas, "edge")), (14, ["OWNS"] * 13))
    assert captions(canvas, ".current") == ["First Buyer"]
    assert notebook.python("list(ontology.graph().find(explorer.selected)['name'])") == ["First Buyer"]

    search.fill("buyer")
    search.press("Enter")
    root.get_by_role("listbox").select_option(label="Other Buyer · Customer")
    eventually(lambda: captions(canvas), ["Other Buyer"])
    root.get_by_role("button", name="Zoom by wheel").click()
    eventually(lambda: canvas.evaluate("canvas => canvas._cyreg.cy.userZoomingEnabled()"))
    canvas.hover()
    page.mouse.wheel(0, 600)
    eventually(lambda: canvas.evaluate("canvas => canvas._cyreg.cy.zoom() < 1"))
    root.get_by_role("button", name="Fit").click()
    eventually(lambda: canvas.evaluate("canvas => canvas._cyreg.cy.zoom() > 1"))
