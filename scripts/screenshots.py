"""Retake the pictures in docs/ from the notebooks, in real JupyterLab."""

import shutil
import tempfile
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

from tests.support.designer import DesignerPage
from tests.support.lab import Lab, Notebook, launch_chromium, open_tab

ROOT = Path(__file__).parents[1]
LONG = """
last = d.flow["objects"]
for label in ("Active", "With a driver", "Trucks", "In the region", "Insured", "Serviced this year", "With a tracker",
              "Not on loan", "Over 3.5 t", "Refrigerated", "On contract", "Due for a check"):
    last = last.filter("device_id > 0", label=label)
"""


def annotate(designer: DesignerPage) -> None:
    designer.select_all("points", "fast")
    designer.keys.press("Control+g")
    designer.answer("Name of the container", "Readings\n")
    designer.select("speeding")
    designer.keys.press("Shift+N")
    designer.answer("Label of the highlight", "For the report\n")
    designer.menu(designer.centre("points", -90, 80), "Add a note")
    designer.answer("Text of the note", "Speed is stored in km/h times 100")
    designer.keys.press("Tab")
    designer.button("Fit").click()
    designer.menu(designer.centre("named", -40, 35))
    designer.entry("Convert type…").hover()
    expect(designer.results.get_by_role("status")).to_contain_text("ms · Add names")


def explorer(notebook: Notebook) -> None:
    cells = nbformat.read(ROOT / "notebooks" / "entities.ipynb", 4).cells
    code = [cell.source for cell in cells if cell.cell_type == "code"]
    notebook.run("\n".join(code[: next(at for at, source in enumerate(code) if ".explore(" in source) + 1]))
    root = notebook.page.locator(".cteflow-explorer")
    expect(root.get_by_role("status")).to_contain_text("edges")
    root.scroll_into_view_if_needed()
    notebook.page.wait_for_timeout(1000)
    root.screenshot(path=ROOT / "docs" / "explorer.png")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        lab = Lab(Path(folder))
        try:
            tab = open_tab(launch_chromium(playwright), {"width": 1520, "height": 1000}, scale=1.5)
            notebook = Notebook(lab, tab)
            shutil.copy(ROOT / "notebooks" / "speeding.yaml", notebook.folder)
            designer = notebook.open("import cteflow_nb as cf\nd = cf.Designer('speeding.yaml', cf.demo())\nd")
            for name in ("Sources", "Transform", "Outputs", "Tables"):
                designer.shelf(name).click()
            designer.select("hourly")
            expect(designer.results.get_by_role("status")).to_contain_text("ms · Per hour")
            designer.root.screenshot(path=ROOT / "docs" / "designer.png")

            notebook.theme("Dark")
            annotate(designer)
            designer.root.screenshot(path=ROOT / "docs" / "designer-dark.png")

            notebook.theme("Light")
            designer.keys.press("Escape")
            notebook.python(run=LONG)
            designer.stage.press("t")
            expect(designer.root).to_contain_text("Layout updated")
            designer.button("Fit").click()
            expect(designer.root).not_to_contain_text("Layout updated", timeout=10_000)
            designer.stage.screenshot(path=ROOT / "docs" / "designer-overview.png")

            explorer(Notebook(lab, open_tab(tab.context.browser, {"width": 1150, "height": 1000}, scale=1.5)))
        finally:
            lab.close()


if __name__ == "__main__":
    main()
