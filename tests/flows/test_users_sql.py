"""Users' SQL: the names by which it reads its inputs, and that it can only read."""

import pytest

import cteflow_nb as cf
from cteflow_nb.sql.names import quote
from tests.support.postgres import execute
from tests.support.rows import refusal, rows, values

SOURCE = "SELECT * FROM (VALUES (1, 10), (2, 20)) AS v (k, src)"

# Each must mean the same as it does under a CTE that is really named src.
QUERIES = [
    "SELECT src.k FROM src",
    "SELECT SRC.k, src FROM Src",
    'SELECT "src".k FROM "src"',
    "SELECT to_json(src.*)::text, 'src' AS src FROM src /* FROM src */",
    "SELECT s.k FROM src s, src AS t WHERE s.k < t.k",
    "SELECT src.k FROM (SELECT 5 AS k) src",
    "SELECT src.k, x.k AS j FROM (SELECT k + 1 AS k FROM src) AS src JOIN src x ON src.k = x.k",
    "WITH src AS (SELECT k * 3 AS k FROM src) SELECT src.k FROM src",
    "WITH a AS (SELECT k FROM src), src AS (SELECT 9 AS k) SELECT * FROM a UNION ALL SELECT * FROM src",
    "WITH RECURSIVE src (k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM src WHERE k < 4) SELECT * FROM src",
    "WITH RECURSIVE r (k) AS (SELECT k FROM src UNION ALL SELECT k FROM r) CYCLE k SET c USING p, "
    "x AS NOT MATERIALIZED (TABLE src) SELECT r.k FROM r, x",
    "WITH a_src AS (SELECT 7 AS k) SELECT a_src.k, src.k AS j FROM a_src, src",
    "SELECT a_src.k, src.k AS j FROM src, (SELECT 7 AS k) a_src",
    "SELECT (SELECT max(k) FROM src WHERE src.k < o.k) FROM src o",
    "SELECT k FROM src WHERE EXISTS (SELECT FROM (VALUES (2)) src (k) WHERE src.k = 2)",
    "SELECT * FROM src, LATERAL (SELECT src.k + 1 AS n) l",
    "SELECT * FROM src CROSS JOIN generate_series(1, src.k) WITH ORDINALITY AS g (n, o)",
    "SELECT src.k FROM (src JOIN src AS b USING (k)) LEFT JOIN src c ON c.k = ANY (ARRAY[src.k, 5])",
    "(SELECT k FROM src) EXCEPT ALL (SELECT src.k FROM src WHERE k > 1) ORDER BY 1",
    "TABLE src",
    "SELECT k IS DISTINCT FROM src, extract(day FROM now() - now()), substring('abc' FROM k) FROM src",
    "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY src.k) AS from FROM ONLY src",
    "SELECT $x$ FROM src; $x$ || E'\\' src.k' || U&'\\0041', src.k OPERATOR(pg_catalog.+) 1 FROM src",
    "SELECT 'line one\n  line two' AS t, 'a'\n'b' AS u FROM src",
    "SELECT * FROM ROWS FROM (unnest(ARRAY[1]), unnest(ARRAY[2])) AS z (a, b), src",
    "SELECT /* a /* nested ; */ ) */ src.k FROM src;; -- done",
    "SELECT row(src.k, 2) AS r FROM src",
]


@pytest.mark.parametrize("sql", QUERIES)
def test_names_resolve_by_postgresqls_own_scope_rules(postgres, postgres_url, sql):
    flow = cf.Flow(db=postgres)
    ours = flow.custom(SOURCE, id="src").custom(sql).custom("SELECT t::text FROM custom_1 t")
    theirs = execute(postgres_url, f"WITH src AS ({SOURCE}) SELECT t::text FROM ({sql.replace(';;', '')}\n) t")
    assert values(ours) == values(theirs) != []


def test_a_whole_row_keeps_its_name(postgres):
    source = cf.Flow(db=postgres).custom("SELECT 1 AS k", id="one")
    assert values(source.custom("SELECT row_to_json(one)::text FROM one")) == ['{"k":1}']


def test_the_fields_of_an_anonymous_record_can_be_read_downstream(postgres):
    source = cf.Flow(db=postgres).custom("SELECT row(1, 2) AS r", id="one")
    assert values(source.custom("SELECT (r).f2 FROM one")) == [2]


def test_a_schema_qualified_table_is_left_alone(flow):
    source = flow.custom("SELECT 1 AS device_id", id="labels")
    assert values(source.custom("SELECT labels.name FROM raw_business_data.labels")) == ["Caminhão", "Van"]


def test_either_name_may_qualify_the_other(flow):
    source = flow.custom(SOURCE, id="My-Node")
    assert values(source.custom("SELECT A_MY_NODE.k FROM my_node WHERE my_node.k = 2")) == [2]
    assert rows(source.filter("my_node.k = 1 AND a_my_node.k IN (SELECT min(k) FROM my_node)")) == [(1, 10)]


def test_nothing_changes_but_the_names_and_the_closing_semicolon(postgres):
    flow = cf.Flow(db=postgres)
    flow.custom(SOURCE, id="t").custom("select  t.k::text ,/* t.k */ now\nFROM t, (select now()) n ;")
    assert "    select  a_t.k::text ,/* t.k */ now\n    FROM a_t, (select now()) n\n" in flow.compile().sql


@pytest.mark.parametrize("ids", [("n-1", "n_1"), ("n 1", "n-1"), ("Ab", "aB"), ("x" * 70 + "1", "x" * 70 + "2"), ("é" * 40, "é" * 41), ("x", "a_x")])  # fmt: skip
def test_ids_that_collide_or_are_too_long_stay_apart(flow, ids):
    one, two = (flow.custom(f"SELECT {at} AS n", id=name) for at, name in enumerate(ids))
    assert rows(one.join(two, on=f"{one}.n < {two}.n")) == [(0, 1)]
    for at, (node, name) in enumerate(zip((one, two), ids, strict=True)):
        assert values(node.custom(f"SELECT n FROM {quote('a_' + name.lower())}")) == [at]


def test_a_name_that_could_be_either_input_is_refused(flow):
    one, two = flow.custom("SELECT 1 AS n", id="n 1"), flow.custom("SELECT 2 AS n", id="n-1")
    assert "could be any of" in str(refusal(flow.custom("SELECT * FROM a_n_1", one, two).preview))


def test_an_ancestor_that_is_no_input_runs_with_a_warning(flow):
    node = flow.custom(SOURCE, id="first").filter("k = 1").custom("SELECT count(*) FROM first")
    with pytest.warns(cf.FlowWarning, match="first, which is not an input"):
        assert values(node) == [2]


@pytest.mark.parametrize("name", ["other", "a_other"])
def test_a_node_that_is_not_upstream_is_refused(flow, name):
    flow.custom(SOURCE, id="other")
    assert "onnect it" in str(refusal(flow.custom(f"SELECT * FROM {name}").preview))


def test_a_new_input_takes_the_old_ones_name_in_one_undo_step(flow):
    source = flow.custom(SOURCE, id="src")
    typed = "SELECT src.k AS n, 'src.k' AS s FROM a_src -- src"
    reader, slow = source.custom(typed), source.filter("src.k > 1", id="fast")
    flow.disconnect(source, reader)
    assert "not an input" in str(refusal(reader.preview))
    flow.connect(slow, reader)
    assert reader.custom_sql == "SELECT a_fast.k AS n, 'src.k' AS s FROM a_fast -- src"
    assert rows(reader) == [(2, "src.k")]
    flow.undo()
    assert (reader.custom_sql, reader.inputs) == (typed, [])


def test_a_joins_new_input_takes_the_side_that_was_left_empty(flow):
    left, right = flow.custom(SOURCE, id="l"), flow.custom("SELECT 1 AS k", id="r")
    joined = left.join(right, on="l.k = r.k", how="left", columns=["l.*"])
    other = flow.custom("SELECT 5 AS k", id="other")
    flow.remove(left)
    flow.connect(other, joined)
    assert joined.inputs == [other, right]
    assert (joined.join_condition, joined.select_columns) == ("other.k = r.k", ["other.*"])
    assert rows(joined) == [(5,)]


def test_connecting_to_a_full_step_replaces_its_input(flow):
    step = flow.custom(SOURCE, id="old").arithmetic(twice="a_old.k * 2")
    flow.connect(flow.custom("SELECT 4 AS k", id="new"), step)
    assert rows(step) == [(4, 8)]


WRITE = "DELETE FROM raw_business_data.labels"


@pytest.mark.parametrize(
    "build",
    [
        lambda node: node.custom(WRITE),
        lambda node: node.custom(f"SELECT 1; COMMIT; {WRITE}"),
        lambda node: node.custom(f"SELECT 1) SELECT 1; COMMIT; {WRITE}; WITH x AS (SELECT 1"),
        lambda node: node.custom(f"WITH x AS (SELECT 1) {WRITE}"),
        lambda node: node.custom("SELECT * INTO copied FROM labels"),
        lambda node: node.custom("SELECT * FROM raw_business_data.labels FOR UPDATE"),
        lambda node: node.custom("SELECT 1), other AS (SELECT 2"),
        lambda node: node.custom("SELECT 'open"),
        lambda node: node.custom("SELECT 1 /* open"),
        lambda node: node.custom("-- nothing"),
        lambda node: node.custom("SELECT '\0'"),
        lambda node: node.filter("true) OR (true"),
        lambda node: node.filter(f"true; {WRITE}"),
        lambda node: node.filter("true UNION SELECT 1, 'x'"),
        lambda node: node.filter("WHERE true"),
        lambda node: node.arithmetic(x="1, 2"),
        lambda node: node.arithmetic(x="1 FROM labels --"),
        lambda node: node.join(node.filter("true"), on="device_id", columns=["1 AS x FROM labels UNION SELECT 2"]),
    ],
)
def test_sql_cannot_leave_its_place_with_or_without_a_database(flow, build):
    labels = flow.business("labels")
    node = build(labels)
    assert refusal(node.preview).problems[0].node == node.id
    assert len(labels.to_pandas()) == 2
    flow.db = None
    assert refusal(node.compile).problems[0].node == node.id


def test_a_function_cannot_write(server):
    with server.database() as url, cf.connect(url) as db:
        execute(
            url, "CREATE TABLE t AS SELECT 1; CREATE FUNCTION f() RETURNS int AS 'DELETE FROM t; SELECT 1' LANGUAGE sql"
        )
        flow = cf.Flow(db=db)
        assert "read-only" in str(refusal(flow.custom("SELECT f()").preview))
        refusal(flow.custom("SELECT set_config('transaction_read_only', 'off', true), f()").preview)
        assert execute(url, "SELECT count(*) FROM t") == [(1,)]


def test_a_label_stays_inside_its_comment(flow):
    text = "x */ SELECT\n1; --\r DROP \u2028 /*"
    assert rows(flow.custom("SELECT 1 AS n", label=text, description=text)) == [(1,)]


def test_every_keyword_is_quoted_where_an_engine_needs_it(postgres_url, duck):
    keywords = execute(postgres_url, "SELECT word FROM pg_get_keywords() WHERE catcode <> 'U'")
    sql = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'"
    keywords += rows(cf.Flow(db=duck, dialect="duckdb").custom(sql))
    assert len(keywords) > 200
    assert [word for (word,) in keywords if quote(word) == word] == []


def test_a_flow_in_duckdbs_dialect_runs_as_typed_and_only_there(duck, postgres):
    flow = cf.Flow(db=duck, dialect="duckdb")
    flow.custom(SOURCE, id="t").custom("FROM t SELECT * EXCLUDE (src), k / 2 AS half")
    flow = cf.Flow.from_yaml(flow.to_yaml(), db=duck)
    assert rows(flow) == [(1, 0.5), (2, 1)]
    flow.db = postgres
    assert "DuckDB's dialect" in str(refusal(flow.preview))
