"""A flow for a reader with no kernel."""

from html.parser import HTMLParser

import nbformat
import pytest
from nbconvert import HTMLExporter
from nbconvert.preprocessors import ExecutePreprocessor

import cteflow_nb as cf
from tests.support.postgres import PASSWORD
from tests.support.rows import DATA

HOSTILE = "</title><img src=x onerror=alert(1)>"


class Parsed(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= dict(attributes).keys()

    def handle_data(self, data):
        self.texts.append(data)


def test_a_page_holds_the_diagram_rows_and_sql_and_nothing_that_runs(flow, tmp_path):
    flow.name = flow.description = HOSTILE
    flow.custom(f"SELECT '{HOSTILE}' AS \"{HOSTILE}\", n FROM generate_series(101, 130) AS g (n)", label=HOSTILE)
    text = flow.to_html(tmp_path / "flow.html")
    page = Parsed(text)
    assert (tmp_path / "flow.html").read_text(encoding="utf-8") == text
    assert {"svg", "table", "pre"} <= page.tags
    assert page.tags.isdisjoint({"img", "script", "link"})
    assert page.attributes.isdisjoint({"src", "href", "onerror"})
    assert ("120" in page.texts, "121" in page.texts, page.texts.count(HOSTILE) > 20) == (True, False, True)
    assert PASSWORD not in text


def test_a_page_needs_no_connection_and_no_finished_flow():
    assert "<h1>flow</h1>" in cf.Flow().to_html()
    flow = cf.load(DATA / "canvas.yaml")
    flow.locked = False
    flow.custom("")
    page = Parsed(flow.to_html())
    assert {node.id for node in flow} <= set(page.texts)
    assert any("this is required" in text for text in page.texts)


def test_nbconvert_shows_a_designers_steps_sql_and_rows():
    source = "import cteflow_nb as cf\nflow = cf.Flow(db=cf.connect())\nflow.custom('SELECT 6 * 707 AS n')\ncf.Designer(flow)"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    ExecutePreprocessor(kernel_name="python3").preprocess(notebook)
    texts = Parsed(HTMLExporter(exclude_input=True).from_notebook_node(notebook)[0]).texts
    assert {"custom_1", "4242"} <= set(texts)
    assert any("a_custom_1 AS (" in text for text in texts)


@pytest.mark.parametrize(
    ("last", "words"), [(0, "No rows"), (1, "The one row"), (20, "All 20 rows"), (21, "The first 20 rows")]
)
def test_a_page_says_how_many_rows_it_shows(flow, last, words):
    flow.custom(f"SELECT n FROM generate_series(1, {last}) AS g (n)", id="q")
    assert f"{words} of q" in Parsed(flow.to_html()).texts


def test_a_pages_diagram_shrinks_to_fit_and_is_never_cut_in_height():
    flow = cf.Flow()
    flow.table("t")
    text = flow.to_html()
    assert ('style="max-width:100%;min-width:' in text, "max-height" in text) == (True, False)
