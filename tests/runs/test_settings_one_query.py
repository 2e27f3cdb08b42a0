"""One query never silently gives other rows than a run would."""

import pytest

import cteflow_nb as cf
from cteflow_nb.compiler import needs_run
from cteflow_nb.graph import order

FILE = {"file": "ready.txt"}


@pytest.fixture
def flow(duck):
    """a feeds b, which feeds out. x is ordered after a, and y after x. z stands alone."""
    flow = cf.Flow(db=duck)
    flow.variable("n", 1)
    flow.custom("SELECT {n} AS n", id="a").filter("n > 0", id="b").output("kept", id="out")
    for name in "xyz":
        flow.custom(f"SELECT '{name}' AS name", id=name)
    flow.order("a", "x")
    flow.order("x", "y")
    return flow


@pytest.mark.parametrize(
    ("setting", "needing"),
    [
        (lambda flow: flow["a"].set(breakpoint=True, retries=2, on_error="continue"), ""),
        (lambda flow: flow.container("box", "a", execution=True), ""),
        (lambda flow: flow["a"].set(conditions=FILE), "a b out"),
        (lambda flow: flow["a"].set(conditions=FILE, go_to="y"), "a b out x"),
        (lambda flow: flow["b"].set(conditions=FILE, disabled=True), ""),
        (lambda flow: flow.container("box", "a", loop={"n": [1, 2]}), "a b out"),
        (lambda flow: flow.container("box", "a", conditions=FILE), "a b out x y"),
        (lambda flow: flow.container("box", "a", conditions=FILE, execution=False), ""),
        (lambda flow: flow.container("box", "a", conditions=FILE, disabled=True), ""),
        (lambda flow: flow.order(flow.subflow("other.yaml", id="sub"), "x"), "sub x y"),
        (lambda flow: flow.order(flow.subflow("other.yaml").set(disabled=True), "x"), ""),
    ],
)
def test_which_steps_need_a_run(flow, setting, needing):
    setting(flow)
    assert sorted(needs_run.reasons(flow._state.document)) == needing.split()


@pytest.mark.parametrize(
    "ask",
    [
        lambda flow, _: flow.compile(),
        lambda flow, _: flow.to_pandas(),
        lambda flow, _: flow.to_arrow(),
        lambda flow, _: flow.count(),
        lambda flow, _: flow.profile(limit=5),
        lambda flow, _: flow.write(),
        lambda flow, _: flow.schedule(),
        lambda flow, _: flow.to_yaml(portable=True),
        lambda flow, folder: flow.to_csv(folder / "rows.csv"),
        lambda flow, folder: flow.to_dbt(folder),
    ],
)
def test_what_is_one_query_names_the_loop_and_points_to_a_run(flow, ask, tmp_path):
    flow.container("box", "a", loop={"n": [1, 2]})
    with pytest.raises(cf.FlowError, match=r'in the container "box", which loops.* Use flow\.run\(\)'):
        ask(flow, tmp_path)


@pytest.mark.parametrize("ask", ["write", "schedule", "to_dbt", "to_yaml"])
def test_the_whole_flow_is_not_written_or_exported_without_its_sub_flow(flow, ask, tmp_path):
    flow.subflow("other.yaml")
    with pytest.raises(cf.FlowError, match=r"other \(Sub-flow\).* would leave it out"):
        getattr(flow, ask)(*{"to_dbt": [tmp_path], "to_yaml": [None, True]}.get(ask, []))


def test_a_preview_shows_one_pass_and_says_so(flow):
    flow.container("box", "a", loop={"n": [5, 6]})
    with pytest.warns(cf.FlowWarning, match="fed by a, which is in .* shows one pass"):
        assert flow.preview("b").n.tolist() == [1]
    assert flow.to_pandas("z").name.tolist() == ["z"]


def test_what_needs_no_rows_goes_on(flow):
    flow.container("box", "a", loop={"n": [5, 6]})
    assert flow.validate() == []
    flow.rename_column("b", "n", "m")
    flow.lineage("m")
    assert "[in a loop]" in repr(flow)
    assert "This is one pass" in flow._repr_html_()
    assert "<h2>Rows</h2>" not in flow.to_html()


def test_a_disabled_execution_container_passes_nothing_on(flow):
    flow.order("b", "x")
    box = flow.container("box", "b", disabled=True)
    assert flow.to_pandas("out").n.tolist() == [1]
    box.execution = True
    assert sorted(order.idle(flow._state.document)) == ["b", "out", "x", "y"]
    with pytest.raises(cf.FlowError, match='container "box" is disabled, so y, which comes after that, has no rows'):
        flow.compile("y")
    with pytest.raises(cf.FlowError, match="every Output is disabled, or depends on"):
        flow.write()
    flow.result = "z"
    assert sorted(step.id for step in cf.Flow.from_yaml(flow.to_yaml(portable=True))) == ["a", "z"]
