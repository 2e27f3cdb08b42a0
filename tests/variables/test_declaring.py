"""Declaring, setting, saving and editing variables."""

from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cteflow_nb as cf
from cteflow_nb.compiler import copies, retype
from cteflow_nb.compiler.catalog import Schemas
from cteflow_nb.flow import homes, variables
from cteflow_nb.formats import yaml_read, yaml_write
from cteflow_nb.graph.document import Picked

NUMBERS = "SELECT x FROM generate_series(1, 5) AS t(x)"


def declared(flow):
    return flow._state.document.variables


def paste(source, target):
    text = yaml_write.write(copies.extract(source._state.document, Picked(tuple(node.id for node in source))))
    document, pasted = copies.paste(target._state.document, yaml_read.read(text).document)
    target._state.edit(lambda _: document)
    return target[pasted.nodes[-1]]


def to_custom(node):
    flow = node.flow
    compiled = flow._analysis(node.id)[0].nodes[node.id]
    flow._state.edit(lambda old: retype.convert(old, compiled, "custom", Schemas())[0])


@pytest.mark.parametrize(
    ("default", "more", "kind", "value"),
    [
        ("007", {}, "text", "007"),
        (np.int64(3), {}, "integer", 3),
        (1, {"choices": [1, 2.5]}, "number", 1.0),
        (Decimal("0.1"), {}, "number", 0.1),
        (np.True_, {}, "boolean", True),
        (np.datetime64("2024-01-31"), {}, "date", date(2024, 1, 31)),
        ("2024-01-31", {"type": "Timestamp"}, "timestamp", datetime(2024, 1, 31)),
        (pd.Timestamp("2024-01-31 12:00", tz="Europe/Berlin"), {}, "timestamp", datetime(2024, 1, 31, 11, tzinfo=UTC)),
    ],
)
def test_the_type_is_that_of_the_default_unless_given(default, more, kind, value):
    flow = cf.Flow()
    flow.variable("v", default, **more)
    assert (declared(flow)["v"].type, flow.variables["v"], type(flow.variables["v"])) == (kind, value, type(value))


@pytest.mark.parametrize(
    ("name", "default", "more", "words"),
    [
        ("my var", 1, {}, "cannot name a variable"),
        ("v", None, {}, "not None"),
        ("v", [1], {}, "not a list"),
        ("v", pd.NaT, {}, "not a date"),
        ("v", float("nan"), {}, "not a number"),
        ("v", 2.5, {"type": "integer"}, "not a whole number"),
        ("v", True, {"type": "integer"}, "not a whole number"),
        ("v", 2**63, {}, "bigint"),
        ("v", "0.12345678901234567890", {"type": "number"}, "more digits"),
        ("v", "2024-01-31 10:00", {"type": "date"}, "time of day"),
        ("v", 1, {"type": "intger"}, 'Did you mean "integer"'),
        ("v", "lft", {"choices": ["left", "right"]}, 'Did you mean "left"'),
        ("v", "a", {"choices": "abc"}, "must be a list"),
        ("v", 5, {"max": 4}, "above its max"),
        ("v", "a", {"min": 0}, "min and max are for"),
        ("v", "a\0", {}, "NUL"),
    ],
)
def test_a_bad_declaration_names_its_cause(name, default, more, words):
    with pytest.raises(cf.FlowError, match=words):
        cf.Flow().variable(name, default, **more)


def test_setting_a_value_is_no_edit(tmp_path):
    flow = homes.open_home(path := tmp_path / "f.yaml")
    flow.variable("n", 1)
    flow.name = "renamed"
    flow.locked = True
    saved, heard = path.read_text(), []
    flow._state.observers.append(lambda: heard.append(flow.variables["n"]))
    flow.variables["n"] = "7"
    flow.variable("n", 1)
    assert (heard, path.read_text(), flow.to_yaml()) == ([7], saved, saved)
    flow.locked = False
    flow.undo()
    assert (flow.name, flow.variables) == ("f", {"n": 7})
    flow.variables["n"] = 8
    flow.redo()
    assert (flow.name, flow.variables) == ("renamed", {"n": 8})
    flow.variable("n", 2)
    assert flow.variables == {"n": 2}


def test_the_values_are_a_mapping_that_refuses_unknown_names():
    flow = cf.Flow()
    flow.variable("limit", 1, min=0)
    assert ("limt" in flow.variables, flow.variables.get("limt")) == (False, None)
    with pytest.raises(cf.FlowError, match=r'^there is no variable "limt". Did you mean "limit"'):
        flow.variables["limt"] = 2
    with pytest.raises(cf.FlowError, match="below its min"):
        flow.variables["limit"] = -1
    node = flow.custom("SELECT '{limit}'", id="q")
    with pytest.raises(cf.FlowError, match="used by q"):
        del flow.variables["limit"]
    node.custom_sql = "SELECT 1 -- {limit}"
    del flow.variables["limit"]
    assert flow.variables == {}


VALUES = st.one_of(
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")),
    st.sampled_from(["NO", "007", "1e3", "null", "true", "2024-01-31", "{a}", "a\nb"]),
    st.integers(-(2**63), 2**63 - 1),
    st.floats(allow_nan=False, allow_infinity=False),
    st.booleans(),
    st.dates(),
    st.datetimes(timezones=st.sampled_from([None, UTC])),
)


@settings(max_examples=150)
@given(st.sampled_from(["v", "on", "null", "größe", "_"]), VALUES, st.booleans())
def test_a_variable_comes_back_from_yaml_and_from_its_form(name, default, has_choices):
    flow = cf.Flow()
    flow.variable(name, default, choices=[default] * has_choices)
    again = cf.Flow.from_yaml(flow.to_yaml())
    assert (again.variables, declared(again), again.to_yaml()) == ({name: default}, declared(flow), flow.to_yaml())
    shown = declared(flow)[name].shown()
    variables.declare(flow._state, name, shown["type"], shown["default"], shown["choices"])
    assert declared(flow) == declared(again)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[a]", "must be a mapping"),
        ("{a: {type: integer, default: many}}", "not a whole number"),
        ("{a: {type: colour, default: red}}", "not a type"),
        ("{a: {defualt: 1}}", "has no default"),
        ("{a: 2024-01-31}", "Give its type"),
        ("{a: {default: 3, choices: [1, 2]}}", "not one of its choices"),
        ("{a b: 1}", "cannot name"),
    ],
)
def test_a_variable_that_cannot_be_read_is_an_error_with_its_line(text, words):
    with pytest.raises(cf.FlowError, match=f"^line 4: .*{words}"):
        cf.Flow.from_yaml(f"version: 2\ncte_nodes: []\nx-cteflow:\n  variables: {text}\n")


def test_a_misspelled_key_is_kept_with_a_warning():
    with pytest.warns(cf.FlowWarning, match='"tpye" of variable a.*"type"'):
        flow = cf.Flow.from_yaml("cte_nodes: []\nx-cteflow: {variables: {a: {Default: 1, tpye: text}, b: x}}")
    assert flow.variables == {"a": 1, "b": "x"}
    assert "tpye: text" in flow.to_yaml()


def test_renaming_carries_into_parameters_as_one_step(flow):
    flow.variable("n", 2, min=0, max=9)
    flow.variable("other", 0)
    node = flow.custom(NUMBERS).filter("x > {n}", "'{n}' <> '{nine}'").arithmetic({"c{n}": "x"})
    flow.variables["n"] = 4
    with pytest.raises(cf.FlowError, match="already"):
        variables.declare(flow._state, "other", "integer", "2", [], replacing="n")
    variables.declare(flow._state, "least", "integer", "2", [], replacing="n")
    assert (list(flow.variables.items()), declared(flow)["least"].max) == ([("least", 4), ("other", 0)], 9)
    assert node.to_pandas().to_dict("list") == {"x": [5], "c4": [5]}
    assert "{n}" not in flow.to_yaml()
    flow.undo()
    assert node.inputs[0].dynamic_conditions[0] == "x > {n}"


@pytest.mark.parametrize(
    ("own", "names", "expected"),
    [({}, ["n"], "3"), ({"n": 9}, ["n"], "9"), ({"n": "nine"}, ["n", "n_2"], "3"), (None, ["n_2"], "3")],
)
def test_a_paste_carries_the_variables_used_and_changes_no_other_rows(duck, own, names, expected):
    source, target = cf.Flow(), cf.Flow(db=duck)
    source.variable("n", 3)
    source.variable("unused", 0)
    source.custom("SELECT '{n}' AS x")
    for name, default in (own or {}).items():
        target.variable(name, default)
    there = target.custom("SELECT 'a' AS x" if own == {} else "SELECT '{n}' AS x")
    before = there.preview().x[0] if own is not None else "{n}"
    assert paste(source, target).preview().x[0] == expected
    assert (list(target.variables), there.preview().x[0]) == (names, before)


def test_pasted_text_is_not_taken_for_a_variable():
    source, target = cf.Flow(), cf.Flow()
    source.custom("SELECT '{a}'::text[]")
    target.variable("a", 1)
    with pytest.raises(cf.FlowError, match="as plain text"):
        paste(source, target)


def test_converting_to_sql_keeps_placeholders_or_refuses(flow):
    flow.variable("n", -2)
    flow.variable("name", "y")
    kept = flow.custom(NUMBERS).filter("x > -{n}").arithmetic(y="'<{n}>'")
    to_custom(kept.inputs[0])
    to_custom(kept)
    flow.variables["n"] = -4
    assert (kept.type, kept.to_pandas().to_dict("list")) == ("custom", {"x": [5], "y": ["<-4>"]})
    with pytest.raises(cf.FlowError, match=r"cannot keep \{name\}"):
        to_custom(kept.arithmetic({"{name}": "1"}))
