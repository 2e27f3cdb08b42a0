"""Sub-flows, and steps that share a table."""

import pytest

import cteflow_nb as cf
from tests.runs.running import TEN, column, started


@pytest.fixture(autouse=True)
def child(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flow = cf.Flow("child")
    flow.variable("most", 1)
    flow.custom(TEN, id="a").filter("n <= {most}", id="b").output("upto_{most}", id="out")
    flow.to_yaml("child.yaml")
    return flow


def test_each_call_has_its_own_variables_and_rows(on):
    for most in (2, 3):
        on.flow.subflow("child.yaml", {"most": most}, id=f"call_{most}")
    on.flow.subflow("child.yaml", {"most": "{i}"}, id="looped")
    on.flow.container("box", ["looped"], loop={"i": [4, 5]}, combine=True)
    run = on.flow.run()
    assert [on.run(f"SELECT count(*) FROM processed_custom_data.upto_{n}")[0][0] for n in (2, 3, 4, 5)] == [2, 3, 4, 5]
    assert run.to_pandas("looped")["written"].tolist() == [4, 5]


def test_a_call_on_a_condition_or_without_writing_writes_nothing(duck_alone):
    call = duck_alone.flow.subflow("child.yaml")
    assert duck_alone.flow.run(write=False).status == "done"
    call.conditions = {"file": "go", "test": "exists"}
    assert duck_alone.flow.run().steps[call.id].status == "skipped"
    assert "processed_custom_data" not in duck_alone.db.tables()


def test_a_resumed_call_repeats_only_what_its_flow_had_not_done(on, child):
    child.order("out", child.table("late", id="last"))
    child.to_yaml("child.yaml")
    on.flow.subflow("child.yaml", id="call")
    run = on.flow.run()
    assert str(run.error).startswith("call (Sub-flow): in child.yaml, last (Table)")
    on.run("CREATE TABLE late (n int)")
    assert (run.resume().status, on.run("SELECT n FROM processed_custom_data.upto_1")) == ("done", [(1,)])


def test_recursion_is_refused_before_anything_is_written(duck_alone, child):
    flow = duck_alone.flow
    flow.subflow("child.yaml")
    flow.to_yaml("parent.yaml")
    child.subflow("parent.yaml")
    child.to_yaml("child.yaml")
    with pytest.raises(cf.FlowError, match=r"parent\.yaml calls child\.yaml calls parent\.yaml"):
        flow.run()
    assert "cannot call itself" in str(flow.validate()[0])


def test_a_missing_file_or_variable_is_named(duck_alone):
    call = duck_alone.flow.subflow("child.yaml", {"mots": 2})
    assert 'Did you mean "most"' in str(duck_alone.flow.run().error)
    call.path = "gone.yaml"
    assert "gone.yaml could not be read" in str(duck_alone.flow.validate()[0])


def test_unordered_calls_that_write_one_table_get_a_warning(duck_alone):
    flow = duck_alone.flow
    one, other = (flow.subflow("child.yaml", id=name) for name in ("one", "other"))
    with pytest.warns(cf.FlowWarning, match='this and one both write "upto_1"'):
        flow.run()
    flow.order(one, other)
    assert flow.validate() == []


def test_sync_orders_a_reader_after_the_step_that_writes_its_table(on):
    flow = on.flow
    flow.table("upto_1", "processed_custom_data", id="reader").output("copy", id="out")
    flow.custom("SELECT n FROM processed_custom_data.COPY", id="last")
    flow.custom("WITH copy AS (SELECT 1) TABLE copy", id="unrelated")
    flow.subflow("child.yaml", id="call")
    with pytest.warns(cf.FlowWarning, match="sync the dependencies"):
        flow.run(simulate=True)
    assert [(one.first, one.then) for one in flow.sync_dependencies(apply=True)] == [
        ("call", "reader"),
        ("out", "last"),
    ]
    assert flow.sync_dependencies() == []
    run = flow.run(workers=1)
    assert (started(run), column(run, "last")) == (["unrelated", "call", "reader", "out", "last"], [1])
