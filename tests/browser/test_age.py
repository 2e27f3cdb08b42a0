import pytest
from playwright.sync_api import expect

from tests.support.designer import eventually
from tests.support.postgres import execute


@pytest.mark.own_tab
def test_kept_rows_come_back_with_their_age_and_refresh_reads_them_again(notebook, server):
    with server.database() as url:
        execute(url, "CREATE TABLE t AS SELECT 1 AS n")
        d = notebook.open(
            f"import cteflow_nb as cf\nflow = cf.Flow(db=cf.connect({url!r}))\n"
            "flow.custom('SELECT * FROM t', id='all_of_t')\nd = cf.Designer(flow)\nd"
        )
        age = d.results.locator("time")
        expect(age).to_be_hidden()
        d.button("Preview").click()
        eventually(d.rows, [["1"]])
        execute(url, "UPDATE t SET n = 2; ALTER TABLE t ADD COLUMN m int DEFAULT 5")
        notebook.python(run="flow['all_of_t'].custom_sql = 'SELECT n * 10 FROM t'")
        d.button("Preview").click()
        eventually(d.rows, [["20"]])

        notebook.python(run="flow.undo()")
        eventually(d.rows, [["1"]])
        expect(d.results.get_by_role("status")).not_to_contain_text("Out of date")
        notebook.page.clock.set_fixed_time(notebook.page.evaluate("Date.now()") / 1000 + 7300)
        expect(age).to_have_text("2 h ago")

        d.button("Refresh the rows").click()
        eventually(d.rows, [["2", "5"]])
        expect(age).to_contain_text("s ago")
        d.tab("SQL")
        expect(d.results).to_contain_text("LIMIT 100")
        notebook.python(run="d.close(); flow.db.close()")
