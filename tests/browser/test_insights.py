"""Mistakes seen while editing, columns and variables."""

import re

from playwright.sync_api import expect

from tests.browser.flows import HEAD, NUMBERS
from tests.support.designer import eventually


def on_the_fleet(url, *lines):
    return "\n".join([f"import cteflow_nb as cf\nflow = cf.Flow(db=cf.connect({url!r}))", *lines, "cf.Designer(flow)"])


def test_a_join_suggests_its_key_and_says_that_it_nearly_doubles_the_rows(notebook, fleet_url):
    sources = "flow.telematics('inputs'), flow.business('sensor_description')"
    d = notebook.open(on_the_fleet(fleet_url, f"flow.add('sql', [{sources}], {{'join_type': 'INNER'}}, id='joined')"))
    d.select("joined")
    d.field("join_condition").get_by_role("button", name="device_id").click()
    findings = d.inspector.get_by_role("status", name="Findings")
    # Each of 8 devices has 2,880 readings; 7 devices have two sensors, and one has none.
    expect(findings).to_contain_text("40,320")
    expect(findings).to_contain_text(re.compile(r"2,880.*device_id: 8"))
    eventually(lambda: {"×2 rows", "23K", "14", "40,320 rows · 11 cols"} <= d.words())  # noqa: RUF001

    notebook.python(run="flow['joined'].join_condition += ' AND sensor_name = input_label'")
    eventually(lambda: {"20,160 rows · 11 cols", "unmatched"} <= d.words())


def test_a_profile_says_which_rows_it_is_of_and_a_chart_has_a_line_a_group(notebook, fleet_url):
    d = notebook.open(on_the_fleet(fleet_url, "flow.telematics('tracking_data_core').filter('device_id <= 3')"))
    d.tab("Profile")
    expect(d.results).to_contain_text("Of the preview: the first 100 rows")
    d.results.get_by_label("Profile all rows").check()
    expect(d.results).to_contain_text("Of all 4,320 rows")
    assert d.rows()[0] == ["device_id", "0", "3", "", "1", "3"]
    expect(d.results.get_by_role("img", name="Histogram of speed")).to_be_visible()

    d.tab("Chart")
    d.results.get_by_label("Value", exact=True).select_option("speed")
    expect(d.results.locator(".cf-summary-body svg")).to_have_attribute("aria-label", re.compile("^speed"))
    expect(d.results.locator(".cf-summary-body svg polyline")).to_have_count(3)
    d.results.get_by_label("Group", exact=True).select_option("")
    expect(d.results.locator(".cf-summary-body svg polyline")).to_have_count(1)


def test_new_steps_are_set_in_their_forms_and_a_check_shows_its_failing_rows(notebook):
    values = "('a', 'x', 1), ('a', 'y', 2), ('b', 'x', 3), ('b', 'x', 4)"
    d = notebook.open(f'{HEAD}flow.custom("SELECT * FROM (VALUES {values}) t (k, c, n)", id="rows")\ncf.Designer(flow)')
    d.select("rows")
    d.add("Pivot", "pivot_1")
    d.pick("A row for each", "k")
    d.pick("A column for each", "c")
    d.button("Fill from the data").click()
    d.field("value_column").get_by_role("combobox").click()
    d.inspector.get_by_role("option", name="n", exact=True).click()
    d.field("aggregation").locator("select").select_option("sum")
    eventually(d.rows, [["a", "1", "2"], ["b", "7", "NULL"]])

    d.add("Check", "check_1")
    d.pick("Not null", "y")
    eventually(lambda: "1 fail" in d.words())
    d.button("Show the failing rows").click()
    eventually(d.rows, [["b", "7", "NULL", "y is null"]])


def test_a_column_is_traced_and_renamed_and_so_is_a_node(notebook):
    d = notebook.open(NUMBERS)
    d.select("big")
    d.results.get_by_role("button", name="n", exact=True).click()
    d.entry("Show where it comes from").click()
    expect(d.notices).to_contain_text("n comes from")
    eventually(lambda: "n" in d.words())
    d.stage.press("Escape")

    d.select("numbers")
    expect(d.results.get_by_role("status")).to_contain_text("numbers")
    d.results.get_by_role("button", name="n", exact=True).click()
    d.entry("Rename").click()
    d.answer("Name of the column", "Size\n")
    notebook.expect("flow['big'].to_pandas().to_dict('list')", {"Size": [8, 9, 10]})
    d.stage.press("Control+z")
    notebook.expect("flow['big'].to_pandas().to_dict('list')", {"n": [8, 9, 10]})

    d.inspector.get_by_role("tab", name="Details").click()
    d.type("Id", "all_numbers\n")
    expect(d.inspector.locator("header code")).to_have_text("all_numbers")
    assert notebook.python("flow['few'].custom_sql") == "SELECT n FROM all_numbers WHERE n <= 10"


def test_a_variable_is_declared_and_set_on_the_canvas_and_by_its_control(notebook):
    d = notebook.open(NUMBERS)
    d.deselect()
    d.button("Add variable").click()
    d.answer("Name of the variable", "least")
    d.choose("Type", "integer")
    d.type("Default", "nine\n")
    expect(d.inspector).to_contain_text('"nine"')
    d.type("Default", "8\n")
    notebook.expect("dict(flow.variables)", {"least": 8})
    notebook.python(run="flow['big'].dynamic_conditions = ['n > {least}']")
    eventually(d.rows, [["9"], ["10"]])
    d.type("least", "9\n")
    eventually(d.rows, [["10"]])
    eventually(lambda: "1 row · 1 col" in d.words())

    notebook.append("flow.controls()")
    controls = notebook.page.locator(".jp-Cell").last
    expect(controls.locator("tbody td")).to_have_text(["10"])
    controls.locator(".widget-text input").fill("7")
    d.keys.press("Enter")
    expect(controls.locator("tbody td")).to_have_text(["8", "9", "10"])
    eventually(d.rows, [["8"], ["9"], ["10"]])
