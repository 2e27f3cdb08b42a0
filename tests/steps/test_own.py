"""Node types that users write."""

import pandas as pd
import pytest

import cteflow_nb as cf
from cteflow_nb.steps import STEPS, Choice, ColumnName, Expression, Number, Step, Text, literal, quote, step
from cteflow_nb.views import cards
from tests.steps.frames import agree, sample
from tests.support.rows import places, refusal, rows
from tests.test_docs import blocks


@pytest.fixture(autouse=True)
def _only_built_in_types():
    before = dict(STEPS)
    yield
    STEPS.clear()
    STEPS.update(before)


@pytest.fixture
def numbers(duck):
    return cf.Flow(db=duck).custom("SELECT 5 AS n", id="numbers")


def define(sign="*"):
    @step("scale")
    class Scale(Step):
        column = ColumnName("Column", required=True)
        by = Number("By", default=2)

        def select(self, build):
            (source,) = build.inputs
            return f"SELECT {quote(build.column(source, self.column).name)}{sign}{self.by} AS n FROM {source.sql}"

        def summary(self):
            return f"{self.column} {sign} {self.by}"


def test_the_manuals_example_agrees_with_pandas(flow):
    exec(blocks("docs/own-steps.md", "python")[0].partition("\nmarked = ")[0], {})
    source, frame = sample(flow, 0)
    x = frame.groupby("g", dropna=False)["x"]
    far = ((frame["x"] - x.transform("mean")).abs() > 1.1 * x.transform("std")).astype("boolean")
    agree(source.outliers("X", 1.1, group_by="g"), frame.assign(is_outlier=far.mask(frame["x"].isna(), pd.NA)))


def test_defining_a_type_again_changes_the_nodes_that_exist(numbers):
    define()
    node = numbers.scale("n", -3)
    before = cards.stamps(node.flow._state.document, None)
    assert (rows(node), repr(node)) == ([(-15,)], "<scale_1 (Scale): n * (-3)>")
    define("-")
    assert (rows(node), repr(node)) == ([(8,)], "<scale_1 (Scale): n - (-3)>")
    assert numbers.scale("n", by=-3) == node
    after = cards.stamps(node.flow._state.document, None)
    assert [name for name in before if before[name] != after[name]] == ["scale_1"]


def test_a_file_of_an_unknown_type_loses_nothing_and_runs_once_it_is_defined(numbers, duck):
    define()
    numbers.scale("n", by=3, label="Thrice").filter("n > 0")
    text, portable = numbers.flow.to_yaml(), numbers.flow.to_yaml(portable=True)
    del STEPS["scale"]
    opened = cf.Flow.from_yaml(text, db=duck)
    assert opened.to_yaml() == text
    assert places(opened) == [("scale_1", "type", None)]
    assert rows(opened["numbers"]) == [(5,)]
    assert 'no node type "scale"' in str(refusal(opened.to_yaml, portable=True))
    assert rows(cf.Flow.from_yaml(portable, db=duck)) == [(15,)]
    define()
    assert rows(opened) == [(15,)]


def test_a_type_has_a_form_and_a_place_in_the_palette():
    define()
    entry = cards.fixed()["palette"][-1]
    assert (entry["title"], entry["folder"]) == ("Scale", "Own steps")
    assert [(field["control"], field["default"]) for field in entry["fields"]] == [("column", ""), ("number", "2")]


def test_wrong_parameters_are_problems_of_their_fields(numbers):
    define()
    numbers.scale("m", id="a"), numbers.scale("n", "1; DROP TABLE t", id="b"), numbers.scale(id="c")
    assert places(numbers.flow) == [("a", "column", None), ("b", "by", None), ("c", "column", None)]
    assert 'Did you mean "column"?' in str(refusal(numbers.scale, colum="n"))


def test_a_type_may_take_no_input_or_several(numbers):
    @step("word", inputs=0)
    class Word(Step):
        text = Text("Text")

        def select(self, build):
            return f"SELECT {literal(self.text)} AS word"

    @step("pair", inputs=2)
    class Pair(Step):
        where = Expression("Where", default="true")
        most = Choice("Most", [0, 1], default=1)

        def select(self, build):
            both = " CROSS JOIN ".join(source.sql for source in build.inputs)
            return f"SELECT * FROM {both} WHERE {build.condition(self.where, both)} LIMIT {self.most}"

    word = numbers.flow.word("it's")
    assert rows(numbers.pair(word, "n = 5")) == [(5, "it's")]
    assert rows(numbers.pair(word, most=0)) == []
    assert "another node" in str(refusal(numbers.pair, "n = 5"))


@pytest.mark.parametrize(
    ("made", "words"),
    [
        (lambda: 1 / 0, "Broken.select raised ZeroDivisionError at line"),
        (lambda: None, "must return its SQL as text"),
        (lambda: "DELETE FROM readings", "SELECT"),
        (lambda: "SELECT nope", 'no column "nope"'),
    ],
)
def test_what_goes_wrong_in_select_is_a_problem_of_the_node(numbers, made, words):
    @step("broken")
    class Broken(Step):
        def select(self, build):
            return made()

    (problem,) = refusal(numbers.broken().preview).problems
    assert problem.node == "broken_1"
    assert words in problem.message


@pytest.mark.parametrize("name", ["filter", "sql", "join", "count", "preview", "validate", "python", "My step", "if"])
def test_a_name_that_is_taken_or_cannot_be_called_is_refused(name):
    before = dict(STEPS)
    assert repr(name) in str(refusal(step(name), type("Mine", (Step,), {"select": lambda self, build: ""})))
    assert before == STEPS
