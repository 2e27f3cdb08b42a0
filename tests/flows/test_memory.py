"""An edit costs what it changed, and what was remembered is never a wrong answer."""

import gc
import random
import weakref

import pandas as pd
import pytest

import cteflow_nb as cf
from cteflow_nb.compiler import memory
from cteflow_nb.compiler.analysis import Analysis
from cteflow_nb.engines import duckdb, postgres_session, revisions
from cteflow_nb.steps import STEPS, Step, step
from tests.support.postgres import execute


@pytest.fixture(autouse=True)
def small_flows_too(monkeypatch):
    memory.STORE.clear()
    monkeypatch.setattr(revisions, "LEAST_DUCKDB_NODES", 0)


def noting(monkeypatch, owner, method, notes, note):
    original = getattr(owner, method)
    monkeypatch.setattr(owner, method, lambda self, given: notes.append(note(given)) or original(self, given))


@pytest.fixture
def described(monkeypatch):
    queries = []
    for session in (postgres_session.PostgresSession, duckdb._Session):
        noting(monkeypatch, session, "describe", queries, str)
    return queries


@pytest.fixture
def compiled(monkeypatch):
    node_ids = []
    noting(monkeypatch, Analysis, "_compile_anew", node_ids, lambda node: node.id)
    return node_ids


def columns(flow):
    return {column.name: column.kind for column in flow._analysis()[0].nodes[flow.result.id].columns}


def messages(flow):
    return " ".join(problem.message for problem in flow.validate())


def test_an_edit_compiles_and_describes_only_the_nodes_whose_sql_or_inputs_it_changed(flow, compiled, described):
    flow.variable("least", 0)
    node = flow.custom("SELECT 1 AS n", id="n0")
    for at in range(1, 8):
        node = node.filter("n > {least}" if at == 3 else f"abs(n) > -{at}", id=f"n{at}")

    def cost(edit):
        flow.validate()
        compiled.clear()
        described.clear()
        edit()
        assert flow.validate() == []
        assert len(described) == len(compiled)
        return compiled

    assert cost(lambda: None) == []
    assert cost(lambda: flow["n7"].set(dynamic_conditions=["n > -70"])) == ["n7"]
    assert cost(flow.undo) == []
    assert cost(lambda: flow["n1"].set(dynamic_conditions=["n > -10"])) == ["n1"]
    assert cost(lambda: flow["n2"].set(label="Second")) == []
    assert cost(lambda: flow.variable("least", -3)) == ["n3"]
    assert cost(lambda: flow["n0"].set(custom_sql="SELECT 1 AS n, 2 AS m")) == [f"n{at}" for at in range(8)]
    assert "-- Second" in flow.compile().sql
    assert flow.preview().to_dict("list") == {"n": [1], "m": [2]}


@pytest.mark.parametrize("source", ["table", "sql", "view"])
def test_a_column_that_is_added_retyped_or_dropped_is_noticed_by_the_next_call(scratch, source):
    scratch.run("CREATE TABLE t (a int, b int); CREATE VIEW v AS SELECT 1 AS a, 2 AS b")
    flow = cf.Flow(db=scratch.db)
    table = "v" if source == "view" else "t"
    first = flow.table("t") if source == "table" else flow.custom(f"SELECT * FROM (SELECT * FROM {table}) AS inside")
    first.filter("a > 0").filter("b IS NULL")

    def change(alteration, view):
        scratch.run(
            f"DROP VIEW v; CREATE VIEW v AS SELECT {view}" if source == "view" else f"ALTER TABLE t {alteration}"
        )

    assert columns(flow) == {"a": "integer", "b": "integer"}
    change("ADD COLUMN c date", "1 AS a, 2 AS b, current_date AS c")
    assert columns(flow) == {"a": "integer", "b": "integer", "c": "date"}
    change("ALTER COLUMN b TYPE text", "1 AS a, 'x'::text AS b, current_date AS c")
    assert columns(flow) == {"a": "integer", "b": "text", "c": "date"}
    change("DROP COLUMN b", "1 AS a")
    assert 'there is no column "b"' in messages(flow)
    change("ADD COLUMN b int", "1 AS a, 2 AS b")
    assert messages(flow) == ""


@pytest.mark.parametrize(
    ("made", "sql", "change", "before", "after"),
    [
        ("CREATE FUNCTION f(int) RETURNS int LANGUAGE sql AS 'SELECT 1'", "SELECT f(1) AS x", "DROP FUNCTION f; CREATE FUNCTION f(int) RETURNS text LANGUAGE sql AS 'SELECT 1::text'", {"x": "integer"}, {"x": "text"}),
        ("CREATE TABLE t (a int); CREATE FUNCTION f() RETURNS SETOF t LANGUAGE sql AS 'TABLE t'", "SELECT * FROM f()", "ALTER TABLE t RENAME a TO b", {"a": "integer"}, {"b": "integer"}),
        ("CREATE TYPE pair AS (a int)", "SELECT (NULL::pair).*", "ALTER TYPE pair ALTER ATTRIBUTE a TYPE date", {"a": "integer"}, {"a": "date"}),
        ("CREATE OPERATOR ### (LEFTARG = int, RIGHTARG = int, FUNCTION = int4pl)", "SELECT 1 ### 2 AS x", "DROP OPERATOR ### (int, int); CREATE OPERATOR ### (LEFTARG = int, RIGHTARG = int, FUNCTION = int4eq)", {"x": "integer"}, {"x": "boolean"}),
        ("CREATE TYPE mood AS ENUM ('sad')", "SELECT 'sad'::mood::text AS x", "ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'", {"x": "text"}, "invalid input value"),
        ("CREATE TABLE t (a int PRIMARY KEY, b int)", "SELECT b FROM t GROUP BY a", "ALTER TABLE t DROP CONSTRAINT t_pkey", {"b": "integer"}, "GROUP BY"),
        ("CREATE SCHEMA s; CREATE TABLE s.t (a int)", "SELECT * FROM s.t", "ALTER SCHEMA s RENAME TO z", {"a": "integer"}, "there is no table"),
    ],
    ids=["function", "row type", "composite", "operator", "enum", "key", "schema"],
)  # fmt: skip
def test_a_change_to_anything_that_sql_names_on_postgres_is_noticed(
    server, described, made, sql, change, before, after
):
    with server.database() as url, cf.connect(url) as db:
        execute(url, made)
        flow = cf.Flow(db=db)
        flow.custom(sql).filter("true")
        assert columns(flow) == before
        described.clear()
        execute(url, "CREATE TEMP TABLE staging (a int PRIMARY KEY)")  # another session's business
        assert (columns(flow), described) == (before, [])
        execute(url, change)
        assert after in messages(flow) if isinstance(after, str) else columns(flow) == after


@pytest.mark.parametrize("source", ["'{}'", '"{}"', "read_csv('{}')", "over_file", "from_file()", "trips.csv"])
def test_a_file_that_duckdb_reads_is_looked_at_again(tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    file, db = tmp_path / "trips.csv", cf.connect()
    file.write_text("a\n1\n")
    db._connection.execute(f"CREATE VIEW over_file AS FROM '{file}'; CREATE MACRO from_file() AS TABLE FROM '{file}'")
    flow = cf.Flow(db=db, dialect="duckdb")
    flow.custom(f"SELECT * FROM (FROM {source.format(file)})").filter("true")
    assert columns(flow) == {"a": "integer"}
    file.write_text("a,b\nx,2020-01-01\n")
    assert columns(flow) == {"a": "text", "b": "date"}


def test_a_function_or_a_setting_that_is_changed_on_duckdb_is_noticed():
    db = cf.connect()
    db._connection.create_function("mine", lambda n: n, ["INTEGER"], "INTEGER")
    flow = cf.Flow(db=db, dialect="duckdb")
    flow.custom("SELECT mine(1) AS a, abs(1) AS b, 1 / 2 AS c")
    assert columns(flow) == {"a": "integer", "b": "integer", "c": "float"}
    db._connection.remove_function("mine")
    db._connection.create_function("mine", lambda n: str(n), ["INTEGER"], "VARCHAR")
    assert columns(flow)["a"] == "text"
    db._connection.execute("SET GLOBAL integer_division = true")
    assert columns(flow)["c"] == "integer"
    db._connection.execute("CREATE MACRO abs(n) AS n > 0")
    assert columns(flow)["b"] == "boolean"


def test_a_frame_that_is_registered_again_is_noticed(scratch):
    flow = cf.Flow(db=scratch.db)
    flow.custom("SELECT * FROM mine").filter("true")
    for value, kind in ((1, "integer"), ("x", "text")):
        scratch.db.register("mine", pd.DataFrame({"a": [value]}))
        assert columns(flow) == {"a": kind}


def test_an_own_step_is_asked_for_its_sql_each_time_but_the_database_is_not(flow, described):
    settings = {"sql": "SELECT 1 AS a"}

    @step("from_settings", inputs=0)
    class FromSettings(Step):
        def select(self, build):
            return settings["sql"]

    try:
        flow.from_settings().filter("true")
        assert columns(flow) == columns(flow) == {"a": "integer"}
        assert len(described) == 2
        settings["sql"] = "SELECT true AS b"
        assert columns(flow) == {"b": "boolean"}
    finally:
        del STEPS["from_settings"]


def test_a_name_of_a_table_passes_to_a_node_that_is_added_upstream(scratch):
    scratch.run("CREATE TABLE trips AS SELECT 1 AS n")
    flow = cf.Flow(db=scratch.db)
    middle = flow.custom("SELECT 2 AS n", id="middle")
    last = middle.custom("SELECT n FROM trips", id="last")
    assert last.preview()["n"].tolist() == [1]
    flow.connect(flow.custom("SELECT 3 AS n", id="trips"), middle)
    with pytest.warns(cf.FlowWarning, match="not an input"):
        assert last.preview()["n"].tolist() == [3]


def test_after_any_edits_a_flow_compiles_as_it_does_with_nothing_remembered(flow, monkeypatch):
    monkeypatch.setattr("cteflow_nb.compiler.fences.MOST_FOLDED", 3)
    chance = random.Random(6)
    flow.variable("least", 0)
    node = flow.custom("SELECT 1 AS n, now() AS device_time", id="n0")
    for at in range(1, 7):
        node = node.filter("n > 0", id=f"n{at}")

    def some():
        return chance.choice(list(flow)[1:])

    edits = [
        lambda: some().set(dynamic_conditions=[chance.choice(["n > 0", "m > 0", "n > {least}", "n > {nope}"])]),
        lambda: some().set(time_range_start=chance.choice(["2024-01-01", None])),
        lambda: some().set(disabled=chance.random() < 0.5, label=chance.choice("AB")),
        lambda: flow["n0"].set(custom_sql=f"SELECT {chance.choice(['1 AS n', '1 AS m', 'x'])}, now() AS device_time"),
        lambda: some().filter(f"n < {len(flow)}"),
        lambda: flow.variable("least", chance.randrange(3)),
        lambda: setattr(flow, "timezone", chance.choice(["UTC", "Asia/Tokyo"])),
        flow.undo,
    ]
    for _ in range(30):
        chance.choice(edits)()
        warm = flow._analysis()[0].nodes
        with monkeypatch.context() as patch:
            patch.setattr(memory, "STORE", memory.Store(0))
            cold = flow._analysis()[0].nodes
        assert warm == cold
        assert [one.template() for one in warm.values()] == [one.template() for one in cold.values()]


def test_what_is_remembered_is_bounded_and_holds_no_connection(monkeypatch, compiled):
    monkeypatch.setattr(memory, "STORE", memory.Store(100_000))
    flow = cf.Flow()
    flow.variable("least", 0)
    node = flow.custom("SELECT 1 AS n", id="first").filter("n > {least}", id="last")
    for at in (*range(1, 30), 29, 1):
        compiled.clear()
        node.dynamic_conditions = [f"n > {{least}} + {at}"]
        flow.validate()
        if at == 29:
            recent = list(compiled)
    assert (recent, compiled) == ([], ["last"])
    db = flow.db = cf.connect()
    flow.validate()
    held = [weakref.ref(db), weakref.ref(flow._state.document)]
    del flow, node, db
    gc.collect()
    assert [one() for one in held] == [None, None]


def test_the_catalog_is_not_read_where_it_costs_more_than_it_saves(flow, described, monkeypatch):
    monkeypatch.setattr(revisions, "LEAST_DUCKDB_NODES", 3)
    monkeypatch.setattr(revisions, "COLUMNS_FOR_FREE", -2_000_002)
    monkeypatch.setattr(revisions, "COLUMNS_A_NODE", 1_000_000)
    node = flow.custom("SELECT 1 AS n").filter("n > 0")
    assert flow.validate() == flow.validate() == []
    assert len(described) == 2 + 2
    node.filter("n > 1")
    assert flow.validate() == flow.validate() == []
    assert len(described) == 2 + 2 + 3
