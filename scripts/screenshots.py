"""Retake the pictures in docs/ from the first notebook's flow, in real JupyterLab."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.support.lab import Lab, Notebook, launch_chromium

ROOT = Path(__file__).parents[1]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        lab = Lab(Path(folder))
        try:
            notebook = Notebook(lab, launch_chromium(playwright), size=(1520, 1000), scale=1.5)
            shutil.copy(ROOT / "notebooks" / "speeding.yaml", notebook.folder)
            designer = notebook.open("import cteflow_nb as cf\ncf.Designer('speeding.yaml', cf.demo())")
            designer.select("hourly")
            expect(designer.results.get_by_role("status")).to_contain_text("ms · Per hour")
            designer.root.screenshot(path=ROOT / "docs" / "designer.png")

            notebook.theme("Dark")
            designer.select("fast")
            designer.type("Condition", "sped > 8000")
            expect(designer.inspector).to_contain_text("Did you mean")
            designer.tab("SQL")
            expect(designer.results).to_contain_text("a_points AS")
            designer.root.screenshot(path=ROOT / "docs" / "designer-dark.png")
        finally:
            lab.close()


if __name__ == "__main__":
    main()
