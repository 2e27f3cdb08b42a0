"""Writing and scheduling from the designer."""

import pytest
from playwright.sync_api import expect

from tests.support.designer import eventually
from tests.support.postgres import execute

ROWS = "SELECT n FROM processed_custom_data.few ORDER BY 1"


@pytest.fixture
def url(server):
    with server.database() as made:
        yield made


def opened(notebook, url):
    d = notebook.open(f"""import cteflow_nb as cf
flow = cf.Flow('<b>few</b>', cf.connect({url!r}))
flow.custom('SELECT n FROM generate_series(1, 3) AS g (n)', id='numbers').output('few', 'overwrite', primary_key='n')
cf.Designer(flow)""")
    d.button("Write").click()
    return d, d.root.get_by_role("dialog", name="Write")


def test_a_write_is_shown_first_and_can_be_tried_refused_and_cancelled(notebook, url):
    d, panel = opened(notebook, url)
    for words in ("processed_custom_data.few · overwrite", "Replaces all of its rows.", "generate_series(1, 3)"):
        expect(panel).to_contain_text(words)
    expect(panel).to_contain_text(", in one transaction:")
    panel.get_by_text("All the SQL that will run").click()
    expect(d.button("Write now")).to_be_in_viewport(ratio=1)
    d.button("Dry run").click()
    expect(panel).to_contain_text("3 rows would be written")
    assert execute(url, "SELECT to_regclass('processed_custom_data.few')") == [(None,)]
    d.button("Write now").click()
    expect(panel).to_contain_text("Wrote 3 rows")
    assert execute(url, ROWS) == [(1,), (2,), (3,)]

    notebook.python(run="flow['numbers'].custom_sql = 'SELECT 77 AS n UNION ALL SELECT 77'")
    expect(panel).to_contain_text("UNION ALL SELECT 77")
    d.button("Write now").click()
    expect(panel.get_by_role("status")).to_contain_text("77")

    notebook.python(run="flow['numbers'].custom_sql = 'SELECT 9 AS n FROM pg_sleep(200)'")
    expect(panel).to_contain_text("pg_sleep")
    d.button("Write now").click()
    eventually(
        lambda: execute(url, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND query ~ '^DO'"),
        [(1,)],
    )
    panel.get_by_role("button", name="Cancel").click()
    expect(panel).to_contain_text("Cancelled.")
    assert execute(url, ROWS) == [(1,), (2,), (3,)]


def test_a_schedule_is_edited_told_in_words_installed_and_removed(notebook, url, server):
    execute(server.url(), "CREATE EXTENSION IF NOT EXISTS pg_cron")
    d, panel = opened(notebook, url)
    panel.get_by_role("tab", name="On a schedule").click()
    for label, text in (("Cron", "61 2 * * *\n"), ("Time zone of the schedule", "Europe/Berlin\n")):
        panel.get_by_role("combobox", name=label).click()
        d.keys.type(text)
    expect(panel.locator("[data-field=cron]")).to_contain_text("61")
    d.button("Schedule").click()
    expect(panel).to_contain_text("Nothing was scheduled")
    assert notebook.python("flow.schedule_status()") is None
    panel.get_by_role("combobox", name="Cron").click()
    d.keys.press("Control+a")
    d.keys.type("30 4 1 7 *\n")
    runs = panel.get_by_role("status", name="Next runs")
    expect(runs.get_by_role("listitem")).to_contain_text([", 04:30 CEST"] * 3)
    assert notebook.saved()["schedule"] == {"cron": "30 4 1 7 *", "timezone": "Europe/Berlin"}

    d.button("Schedule").click()
    expect(panel).to_contain_text("It has not run yet.")
    assert notebook.python("flow.schedule_status().cron") == "30 4 1 7 *"
    notebook.python(run="flow['numbers'].custom_sql = 'SELECT 5 AS n'")
    d.button("Update the job").click()
    notebook.expect("flow.schedule_status().outdated", False)
    d.button("Unschedule").click()
    expect(panel).to_contain_text("It is not scheduled.")
    assert notebook.python("flow.schedule_status()") is None

    notebook.python(run="flow.schedule('0 5 29 2 *', 'UTC'); flow.unschedule()")
    expect(runs).to_contain_text("05:00 UTC")
    panel.get_by_role("combobox", name="Time zone of the schedule").click()
    d.keys.type("Asia/Kolkata\n")
    expect(runs).to_contain_text("05:00 IST")
