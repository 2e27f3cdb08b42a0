from playwright.sync_api import expect

from tests.browser.flows import NUMBERS
from tests.support.designer import eventually


def test_a_card_shows_its_step_and_previews_its_input_and_output(notebook):
    d = notebook.open(NUMBERS)
    d.results.get_by_label("Auto").uncheck()
    eventually(lambda: {"Filter", "Big ones", "n > 7", "Custom SQL", "numbers"} <= d.words())
    eventually(lambda: {"12,345 rows · 1 col", "12.3K"} <= d.words())

    d.mouse.click(*d.centre("few", -74, 31))
    expect(d.results.get_by_role("status")).to_contain_text("First 100 of 12,345 rows")
    expect(d.inspector.locator("header code")).to_have_text("few")
    assert notebook.python("len(d.result)") == 100

    d.mouse.click(*d.centre("big", 50, 31))
    eventually(d.rows, [["8"], ["9"], ["10"]])
    d.mouse.click(*d.centre("big", -90))
    notebook.expect("len(d.result)", 10)
    assert {"3 rows · 1 col", "10 rows · 1 col"} <= d.words()

    notebook.python(run="flow['few'].custom_sql = 'SELECT m FROM numbers'")
    eventually(
        lambda: {words for words in d.words() if "rows" in words}, {"12,345 rows · 1 col", "was 10 rows", "was 3 rows"}
    )
    eventually(lambda: "Has a problem" in d.tip("few"))
    assert "Waits for a step before it" in d.tip("big")
    assert "Ready" in d.tip("numbers")

    d.stage.press("-")
    d.stage.press("-")
    eventually(d.words, {"numbers", "12.3K", "few", "Big ones"})
