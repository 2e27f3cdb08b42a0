"""The main job, with the mouse and the keyboard alone."""

import pandas as pd
from playwright.sync_api import expect

import cteflow_nb as cf
from tests.support.designer import eventually
from tests.support.postgres import PASSWORD, execute
from tests.support.rows import rows

BY_HAND = """
SELECT object_label, date_trunc('hour', device_time), max(speed) / 100.0
FROM raw_telematics_data.tracking_data_core JOIN raw_business_data.objects USING (device_id)
WHERE speed > 8000 AND object_label <> 'Caminhão 2' GROUP BY 1, 2 ORDER BY 1, 2
"""


def test_build_preview_download_export_and_import(notebook, fleet_url):
    page, keys = notebook.page, notebook.page.keyboard
    d = notebook.open("import cteflow_nb as cf\nd = cf.Designer('built.yaml')\nd", "other = cf.Designer()\nother")

    d.button("Connection").click()
    url = d.root.get_by_label("Connection URL")
    expect(url).to_have_attribute("type", "password")
    keys.type(fleet_url.replace(PASSWORD, "wrong") + "\n")
    expect(d.root.get_by_role("dialog")).to_contain_text("password authentication failed")
    url.click()
    keys.press("Control+a")
    keys.type(fleet_url + "\n")
    expect(d.root.get_by_role("dialog")).to_contain_text("raw_business_data4 tables")
    keys.press("Escape")

    d.add("Telematics", becomes="telematics_1")
    d.pick("Table", "tracking_data_core")
    expect(d.field("table_name").locator(".cf-problem")).to_have_count(0)
    d.pick("Columns", "device_id", "device_time", "speed")
    d.add("Business", becomes="business_1")
    d.inspector.get_by_role("combobox", name="Table").click()
    keys.type("obj\n")

    d.deselect()
    d.add("Join", becomes="join_1")
    x, y = d.centre("join_1")
    d.drag((x, y), (x + 260, y - 130))
    d.connect("telematics_1", "join_1")
    d.connect("business_1", "join_1")
    eventually(d.edges, [("business_1", "join_1"), ("telematics_1", "join_1")])
    d.pick("Left column", "device_id")
    d.button("Match").click()
    d.pick("Columns", "telematics_1.*", "business_1.object_label")

    d.add("Filter", becomes="filter_1")
    d.type("Condition", "spe")
    page.get_by_role("option", name="speed").click()
    keys.type(" > 8000")
    d.pick("Column to test", "object_label")
    d.choose("Test", "is n")
    d.type("Value", "Caminhão 2\n")
    expect(d.field("dynamic_conditions")).to_contain_text("object_label IS DISTINCT FROM 'Caminhão 2'")

    d.add("Resample", becomes="resample_1")
    d.choose("Interval", "1h")
    d.pick("Column", "speed")
    d.choose("Method", "max")
    d.pick("Group by", "object_label")

    d.add("Arithmetic", becomes="arithmetic_1")
    d.type("Alias", "kmh")
    d.type("Expression", "speed_max / 100.0")

    d.add("Custom SQL", becomes="custom_1")
    d.type("SQL", "SELECT object_label, device_time, kmh FROM arith")
    page.get_by_role("option", name="arithmetic_1").click()
    keys.type(" ORDER BY 1, 2")

    d.add("Output", becomes="output_1")
    d.type("Table", "speeding")
    keys.press("Control+Enter")

    expected = rows(execute(fleet_url, BY_HAND))
    expect(d.results.get_by_role("status")).to_contain_text(f"{len(expected)} rows · 3 columns")
    assert 20 < len(expected) < 100
    assert d.results.locator("th small").all_inner_texts() == ["character varying(100)", "timestamptz", "numeric"]
    assert rows([(label, pd.Timestamp(time), float(kmh)) for label, time, kmh in d.rows()]) == expected
    assert notebook.python("d.result['kmh'].tolist()") == [kmh for _, _, kmh in expected]
    d.tab("SQL")
    expect(d.results).to_contain_text("FROM a_arithmetic_1 ORDER BY 1, 2")

    assert rows(pd.read_csv(d.download("CSV").path(), parse_dates=["device_time"])) == expected
    export = d.download("Export", "Flow as YAML")
    assert export.suggested_filename == "built.yaml"
    export.save_as(notebook.folder / "export.yaml")
    with cf.connect(fleet_url) as db:
        assert rows(cf.load(notebook.folder / "built.yaml", db)) == expected

    other = notebook.designer(1)
    with page.expect_file_chooser() as chooser:
        other.button("Import").click()
        other.entry("Replace the flow from YAML…").click()
    chooser.value.set_files(notebook.folder / "export.yaml")
    eventually(other.edges, d.edges())
    notebook.python(run="other.flow.db = d.flow.db")
    other.button("Preview").click()
    eventually(lambda: rows([(label, pd.Timestamp(time), float(kmh)) for label, time, kmh in other.rows()]), expected)

    notebook.command("docmanager:save")
    saved = [(notebook.folder / name).read_text() for name in ("test.ipynb", "built.yaml", "export.yaml")]
    assert "text/html" in saved[0]
    assert PASSWORD not in "".join(saved) + page.content() + notebook.python("str(d.get_state())")
