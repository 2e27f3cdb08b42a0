import pytest
from playwright.sync_api import expect

from tests.support.designer import eventually
from tests.support.postgres import execute

HOSTILE = "<img src=x onerror=alert(1)>"
SLEEPING = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"


@pytest.fixture
def designer(notebook, fleet_url):
    def opened(*lines):
        first = f"import cteflow_nb as cf\nflow = cf.Flow(db=cf.connect({fleet_url!r}))"
        return notebook.open("\n".join([first, *lines, "d = cf.Designer(flow)\nd"]))

    return opened


def test_the_grid_shows_values_truly_and_text_as_text(notebook, designer):
    sql = (
        f"SELECT 9007199254740993 AS big, 'NaN'::float8 AS nan, NULL::text AS nothing, '' AS blank, "
        f"'infinity'::timestamptz AS never, 0.10 AS exact, '{HOSTILE}' AS \"{HOSTILE}\", '=1+1' AS big"
    )
    d = designer(
        f"node = flow.custom({sql!r}, id={HOSTILE!r}, label={HOSTILE!r})",
        f"node.custom(\"SELECT (CASE WHEN random() < 2 THEN '{HOSTILE}' END)::int\", id='broken')",
    )
    d.select(HOSTILE)
    d.button("Preview").click()
    eventually(d.rows, [["9007199254740993", "NaN", "NULL", "", "infinity", "0.10", HOSTILE, "=1+1"]])
    expect(d.results.locator(".cf-null")).to_have_count(1)
    assert d.download("CSV").path().read_text("utf-8-sig").splitlines() == [
        f"big,nan,nothing,blank,never,exact,{HOSTILE},big_2",
        f'9007199254740993,NaN,,"",infinity,0.10,{HOSTILE},\'=1+1',
    ]

    d.select("broken")
    d.button("Preview").click()
    expect(d.results).to_contain_text(f'broken (Custom SQL), SQL: invalid input syntax for type integer: "{HOSTILE}"')
    expect(d.results).to_contain_text("The database said22P02")
    expect(d.results).to_contain_text("a_broken AS (")
    assert notebook.page.locator(".jp-OutputArea img").count() == 0


def test_a_slow_preview_freezes_nothing_and_is_cancelled_or_superseded(notebook, designer, fleet_url):
    d = designer("flow.custom('SELECT pg_sleep(200)', id='slow')", "flow.custom('SELECT 7 AS n', id='quick')")
    d.select("slow")
    d.button("Preview").click()
    eventually(lambda: execute(fleet_url, SLEEPING), [(1,)])
    d.type("Label", "Edited meanwhile")
    notebook.expect("flow['slow'].label", "Edited meanwhile")
    d.button("Cancel").click()
    expect(d.results).to_contain_text("The query was cancelled")
    eventually(lambda: execute(fleet_url, SLEEPING), [(0,)])

    d.button("Preview").click()
    eventually(lambda: execute(fleet_url, SLEEPING), [(1,)])
    d.select("quick")
    d.button("Preview").click()
    eventually(lambda: execute(fleet_url, SLEEPING), [(0,)])
    eventually(d.rows, [["7"]])
    assert notebook.python("d.result['n'].tolist()") == [7]

    d.type("SQL", "SELECT 8 AS n")
    expect(d.results.get_by_role("status")).to_contain_text("Out of date")
    d.results.get_by_label("Auto").check()
    eventually(d.rows, [["8"]])

    notebook.client.execute("flow.preview('slow')")
    eventually(lambda: execute(fleet_url, SLEEPING), [(1,)])
    notebook.command("notebook:interrupt-kernel")
    eventually(lambda: execute(fleet_url, SLEEPING), [(0,)])


def test_with_no_connection_there_is_sql_and_the_demo_is_a_click_away(notebook, designer):
    d = designer("flow.business('objects')")
    d.button("Connection").click()
    d.button("Disconnect").click()
    expect(d.button("Preview")).to_be_disabled()
    assert notebook.python("flow.db") is None
    d.tab("SQL")
    expect(d.results).to_contain_text("FROM raw_business_data.objects")
    d.button("Connection").click()
    d.button("Use the demo").click()
    expect(d.results.get_by_role("status")).to_contain_text("8 rows · 5 columns")


def test_the_sql_tab_tells_the_slices_that_ran_from_the_compiled_query(notebook, designer):
    d = designer(
        "from cteflow_nb.engines import slices",
        "slices.LEAST_COST, slices.FIRST_ROWS, slices.MOST_SHARE = 0, 2, float('inf')",
        "flow.telematics('tracking_data_core').aggregate('device_id', speed='max', id='fastest')",
    )
    d.select("fastest")
    d.button("Preview").click()
    d.tab("SQL")
    compiled, ran = (d.results.locator("details", has_text=title) for title in ("The compiled query", "The slices"))
    expect(ran.locator("pre")).to_contain_text("-- Slice 2, ")
    compiled.locator("summary").click()
    assert compiled.locator("pre").inner_text() == notebook.python("flow.compile('fastest').sql")
