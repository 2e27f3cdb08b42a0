"""A query and a file go in; code, a page and rows come out."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from tests.browser.flows import NUMBERS
from tests.support.designer import eventually

QUERY = """WITH
-- One to ten
numbers AS (SELECT n FROM generate_series(1, 10) AS g (n)),
odd AS (SELECT * FROM numbers WHERE n % 2 = 1)
SELECT n * n AS square FROM odd ORDER BY 1 DESC;"""


def test_a_pasted_query_becomes_steps_in_one_undo_step(notebook):
    d = notebook.open("import cteflow_nb as cf\nflow = cf.Flow(db=cf.connect())\ncf.Designer(flow)")
    d.button("Import").click()
    d.entry("Steps from a query…").click()
    d.answer("Query", "DELETE FROM numbers")
    d.button("Make steps").click()
    expect(d.root.get_by_role("dialog", name="Paste a query")).to_contain_text("SELECT")
    assert notebook.python("len(flow)") == 0

    d.root.get_by_label("Query", exact=True).click()
    d.keys.press("Control+a")
    d.keys.insert_text(QUERY)
    d.keys.press("Control+Enter")
    eventually(d.rows, [["81"], ["49"], ["25"], ["9"], ["1"]])
    assert ("numbers", "odd") in d.edges()
    assert notebook.python("flow['odd'].type, len(flow)") == ("filter", 3)
    d.select("odd")
    eventually(d.rows, [["1"], ["3"], ["5"], ["7"], ["9"]])
    d.stage.press("Control+z")
    notebook.expect("len(flow)", 0)


def test_a_file_becomes_a_table_with_no_connection_made_first(notebook):
    (notebook.folder / "cards.csv").write_bytes("Fuel cards\ncard;litres;städte\n007;12,5;Köln\n".encode("latin-1"))
    d = notebook.open("import cteflow_nb as cf\nflow = cf.Flow()\ncf.Designer(flow)")
    d.button("Import").click()
    d.entry("Table from CSV or Parquet…").click()
    d.answer("Path of the file", "card.csv\n")
    expect(d.root.get_by_role("dialog", name="Read a file")).to_contain_text("card.csv")
    for label, text in (("Path of the file", "cards.csv"), ("Encoding", "latin-1"), ("Rows to skip", "1")):
        d.root.get_by_label(label, exact=True).click()
        d.keys.press("Control+a")
        d.keys.type(text)
    d.root.get_by_label("Decimal mark").fill(",")
    d.keys.press("Enter")
    eventually(d.rows, [["007", "12.5", "Köln"]])
    assert notebook.python("flow.db.registered(), dict(flow.result.params)") == (["cards"], {"table_name": "cards"})
    d.open_palette()
    expect(d.shelf("Your data")).to_be_visible()


def test_the_flow_leaves_as_python_and_as_a_page_and_its_rows_as_parquet_and_arrow(notebook):
    notebook.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    d = notebook.open(NUMBERS)
    d.button("Export").click()
    d.entry("Flow as Python…").click()
    d.button("Copy").click()
    expect(d.root).to_contain_text("Copied.")
    code = notebook.page.evaluate("navigator.clipboard.readText()")
    notebook.python(run=f"names = {{}}\nexec({code!r}, names)")
    assert notebook.python("names['flow'].compile().sql == flow.compile(dialect='postgres').sql")
    d.keys.press("Escape")

    assert "Big ones" in d.download("Export", "Flow as a web page").path().read_text("utf-8")
    assert pq.read_table(d.download("Export", "Rows as Parquet").path()).to_pydict() == {"n": [8, 9, 10]}
    assert pa.ipc.open_file(d.download("Export", "Rows as Arrow").path()).read_all().to_pydict() == {"n": [8, 9, 10]}


@pytest.mark.own_tab
def test_a_saved_notebook_shows_the_steps_and_rows_with_no_kernel(notebook):
    d = notebook.open(NUMBERS)
    d.select("big")
    d.type("Label", "Edited on the canvas")
    eventually(d.rows, [["8"], ["9"], ["10"]])
    still = notebook.page.locator("[class^=cf-still-]")
    expect(still).to_contain_text("Edited on the canvas")
    expect(still).to_be_hidden()
    notebook.command("docmanager:save")
    notebook.restart()
    notebook.visit(notebook.page)
    expect(still).to_be_visible()
    expect(still).to_contain_text("a_few AS (")
    expect(still.locator("table").last.locator("td")).to_have_text(["8", "9", "10"])
