"""`flow.controls()`, driven as the page drives it: by setting the widgets' values."""

import gc
import weakref
from datetime import date

import pytest
from ipywidgets.widgets.widget import _instances

import cteflow_nb as cf
from cteflow_nb.flow import variables


@pytest.fixture
def controls(flow):
    flow.variable("n", 3, min=0, max=50)
    flow.variable("word", "a")
    flow.custom("SELECT x, {word} AS word, 6 / {n} AS share FROM generate_series(1, {n}) AS t(x)", id="q")
    made = flow.controls()
    yield made
    made.close()


def page(controls):
    controls.result  # noqa: B018
    return "".join(child.value for child in controls.children[1:])


def test_moving_a_control_refreshes_the_preview_even_when_locked(flow, controls):
    assert controls.result.x.tolist() == [1, 2, 3]
    flow.locked = True
    for value in (40, 1, 2):
        controls.widgets["n"].value = value
    controls.widgets["word"].value = "<img src=x>"
    assert controls.result.to_dict("list") == {"x": [1, 2], "word": ["<img src=x>"] * 2, "share": [3, 3]}
    assert flow.variables == {"n": 2, "word": "<img src=x>"}
    assert "&lt;img src=x&gt;" in page(controls)
    assert "<img" not in controls._repr_mimebundle_()["text/html"]


def test_controls_follow_python_and_the_designer(flow, controls):
    flow.variables["n"] = 30
    assert (controls.widgets["n"].value, len(controls.result)) == (30, 20)
    assert "the first 20 rows" in page(controls)
    variables.declare(flow._state, "label", "text", "b", ["b", "c"], replacing="word")
    assert (list(controls.widgets), controls.widgets["label"].options) == (["n", "label"], ("b", "c"))
    flow["q"].filter("x = 2")
    assert controls.result.to_dict("list") == {"x": [2], "word": ["b"], "share": [0]}


def test_errors_are_shown_in_place_and_go_away(flow, controls):
    flow["q"].custom_sql = "SELECT 6 / x AS share FROM generate_series({n}, 3) AS t(x)"
    controls.widgets["n"].value = 0
    assert controls.result is None
    assert "division by zero" in page(controls).lower()
    flow.variable("n", 2)
    controls.widgets["n"].value = "2.5"
    assert (controls.widgets["n"].value, flow.variables["n"]) == ("2", 2)
    assert "not a whole number" in page(controls)
    controls.widgets["n"].value = "3"
    assert controls.result.share.tolist() == [2]
    assert "alert" not in page(controls)


def test_each_type_has_a_widget_that_sets_it():
    flow = cf.Flow()
    for name, default in {"big": 2**60, "yes": True, "day": date(2024, 1, 1)}.items():
        flow.variable(name, default)
    flow.variable("share", 0.5, min=0, max=1)
    flow.variable("size", 1.5, choices=[1.5, 2])
    controls = flow.controls()
    moves = {"big": str(2**60 + 1), "yes": False, "day": date(2025, 2, 3), "share": 0.25, "size": "2.0"}
    for name, value in moves.items():
        controls.widgets[name].value = value
    controls.widgets["day"].value = None
    assert flow.variables == {**moves, "big": 2**60 + 1, "size": 2.0}
    controls.close()


def test_closing_leaves_no_widget_and_lets_go_of_the_flow(duck):
    before, flow = set(_instances), cf.Flow(db=duck)
    flow.variable("n", 1)
    flow.custom("SELECT {n} AS n")
    controls = flow.controls()
    assert flow.controls() is controls
    flow.variable("n", 2, choices=[1, 2])
    assert controls.result.n.tolist() == [2]
    controls.close()
    controls.close()
    assert (set(_instances), flow._state.observers) == (before, [])
    state = weakref.ref(flow._state)
    del flow
    gc.collect()
    assert state() is None


def test_a_long_name_takes_no_room_from_its_slider(flow, controls):
    flow.variable("n" * 40, 3, min=0, max=50)
    assert controls.widgets["n" * 40].layout.width == "calc(40ch + 260px)"
