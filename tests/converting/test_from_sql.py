"""A query read as a flow gives what PostgreSQL gives for the query itself."""

import re
from functools import partial
from pathlib import Path

import duckdb
import psycopg
import pytest

import cteflow_nb as cf
from cteflow_nb.compiler import copies
from cteflow_nb.engines.jobs import interruptibly
from cteflow_nb.flow.converting import read_sql
from tests.support.postgres import execute
from tests.support.rows import refusal, rows

TABLES = """
CREATE TABLE people (id int, name text, boss int);
INSERT INTO people VALUES (1, 'Ana', NULL), (2, 'Bo', 1), (3, 'Cy', 1), (4, 'Di', 2);
CREATE TABLE orders (id int, person int, amount int, note text);
INSERT INTO orders VALUES (1, 2, 30, 'x'), (2, 1, 5, '7'), (3, 2, 12, '3'), (4, 3, NULL, NULL), (5, NULL, 21, 'y');
CREATE TABLE a_thing (id int);
INSERT INTO a_thing VALUES (77);
"""
CASES = re.findall(r"--- (.*) \| (.*)\n((?:(?!--- ).*\n)+)", (Path(__file__).parent / "queries.sql").read_text("utf-8"))


@pytest.fixture(scope="module")
def url(server):
    with server.database() as url:
        execute(url, TABLES)
        yield url


@pytest.fixture(scope="module")
def shop(url):
    with cf.connect(url) as db:
        yield db


@pytest.fixture(scope="module")
def duck_shop():
    with duckdb.connect() as connection:
        connection.execute("CREATE SCHEMA public; SET search_path = public;" + TABLES)
        yield cf.connect(connection)


def direct(url, sql):
    """The names, with a number after each repeat, and the rows."""
    with psycopg.connect(url) as connection:
        cursor = connection.execute(sql)
        names = [column.name for column in cursor.description]
        numbered = [f"{name}_{n + 1}" if (n := names[:at].count(name)) else name for at, name in enumerate(names)]
        return numbered, rows(cursor.fetchall())


def result(flow):
    frame = flow.to_pandas()
    return list(frame.columns), rows(frame)


def shape(flow):
    return {node.id: (node.type, [source.id for source in node.inputs], dict(node.params)) for node in flow}


@pytest.mark.parametrize(("title", "ids", "sql"), CASES, ids=[case[0] for case in CASES])
def test_a_query_keeps_its_columns_rows_and_order(url, shop, duck_shop, title, ids, sql):
    expected = direct(url, sql)
    flow = cf.Flow.from_sql(sql, shop)
    assert [node.id for node in flow] == ids.split()
    assert result(flow) == expected
    assert result(cf.Flow.from_yaml(flow.to_yaml(), shop)) == expected
    assert result(cf.Flow.from_sql(flow.compile().sql, shop)) == expected
    blind = cf.Flow.from_sql("\ufeff" + sql)
    blind.db = shop
    assert rows(blind) == expected[1]
    if not title.endswith("on PostgreSQL"):
        assert result(cf.Flow.from_sql(sql, duck_shop)) == expected


def test_each_cte_has_its_edges_and_can_be_previewed(shop):
    flow = cf.Flow.from_sql(
        """WITH Big AS (SELECT * FROM orders WHERE amount > 20), p AS (SELECT id, name FROM public.people),
        j AS (SELECT b.id, p.Name AS who FROM big AS b LEFT JOIN p ON p.id = b.person),
        f AS (SELECT * FROM j WHERE (j.id > 0) AND who IS NOT NULL), a AS (SELECT *, id * 2 AS twice FROM f x)
        SELECT who FROM a""",
        shop,
    )
    assert shape(flow) == {
        "big": ("custom", [], {"custom_sql": "SELECT * FROM orders WHERE amount > 20"}),
        "p": ("table", [], {"schema": "public", "table_name": "people", "columns": ["id", "name"]}),
        "j": ("sql", ["big", "p"], {"join_type": "LEFT", "join_condition": "p.id = big.person", "select_columns": ["big.id", "p.name AS who"]}),
        "f": ("filter", ["j"], {"dynamic_conditions": ["j.id > 0", "who IS NOT NULL"]}),
        "a": ("arithmetic", ["f"], {"expressions": [{"expression": "id * 2", "expression_alias": "twice"}]}),
        "result": ("select", ["a"], {"columns": ["who"]}),
    }  # fmt: skip
    assert flow["big"].label == "Big"
    assert set(rows(flow["j"])) == {(1, "Bo"), (5, None)}


@pytest.mark.parametrize(
    ("body", "connected", "blind"),
    [
        ("SELECT o.amount AS id, id AS amount FROM o", "select", "select"),
        ("SELECT id, id AS again FROM o", "custom", "custom"),
        ("SELECT DISTINCT * FROM o", "deduplicate", "deduplicate"),
        ("SELECT DISTINCT * FROM o ORDER BY id DESC", "custom", "custom"),
        ("SELECT count(*) AS n, sum(amount) AS total, count(DISTINCT person) AS who FROM o", "aggregate", "custom"),
        ("SELECT person, max(amount) AS top FROM o GROUP BY person ORDER BY person", "aggregate", "custom"),
        ("SELECT person, max(amount) AS top FROM o GROUP BY person ORDER BY person DESC", "custom", "custom"),
        ("SELECT count(*) AS n FROM o WHERE id > 2", "custom", "custom"),
        ("SELECT max(note) AS last FROM o", "custom", "custom"),
        ("SELECT * FROM ab UNION ALL TABLE same", "union", "custom"),
        ("TABLE ab UNION TABLE same", "union", "custom"),
        ("TABLE ab UNION ALL TABLE ba", "custom", "custom"),
        ("TABLE ab UNION ALL TABLE ab", "custom", "custom"),
        ("TABLE ab UNION TABLE same UNION ALL TABLE third", "custom", "custom"),
        ("TABLE ab UNION ALL TABLE same UNION TABLE third", "custom", "custom"),
        ("SELECT *, 1 AS id FROM o", "custom", "custom"),
    ],
)
def test_a_cte_is_typed_only_where_that_is_the_same(url, shop, body, connected, blind):
    sql = f"""WITH o AS (TABLE orders), ab AS (SELECT 1 AS a, 2 AS b), same AS (TABLE ab), third AS (TABLE ab),
        ba AS (SELECT 3 AS b, 4 AS a), it AS ({body}) TABLE it"""
    assert cf.Flow.from_sql(sql)["it"].type == blind
    flow = cf.Flow.from_sql(sql, shop)
    assert (flow["it"].type, result(flow)) == (connected, direct(url, sql))


def test_the_two_schemas_give_their_own_node_types(db):
    sql = """WITH r AS (SELECT r.speed FROM raw_telematics_data.readings r WHERE r.speed > 60),
        l AS (SELECT * FROM raw_business_data.labels) SELECT speed, name FROM r, l ORDER BY name"""
    flow = cf.Flow.from_sql(sql, db)
    assert [node.type for node in flow] == ["telematics", "business", "custom"]
    assert rows(flow) == [(70, "Caminhão"), (70, "Van")]


def test_comments_go_to_what_they_stand_by():
    flow = cf.Flow.from_sql(
        """-- Monthly report
        WITH
        -- ==========
        -- First of all
        a AS (
            SELECT 1 AS n -- stays
        ), -- still about a
        /* About b,
         * at length */
        b AS (
            -- leads
            SELECT * FROM a WHERE n > 0
        )
        -- the answer
        SELECT n
        FROM b; -- done"""
    )
    assert flow.description == "Monthly report"
    assert [node.description for node in flow] == ["First of all\nstill about a", "About b,\nat length\nleads", "the answer"]  # fmt: skip
    assert (flow["a"].custom_sql, flow["result"].custom_sql) == ("SELECT 1 AS n -- stays", "SELECT n\nFROM b -- done")


def test_compiled_sql_comes_back_with_its_ids_labels_and_time_zone(postgres):
    flow = cf.Flow(db=postgres, timezone="Asia/Kathmandu")
    fast = flow.telematics("readings", label="All points").filter("speed > 20", id="fast", description="Above 20")
    fast.filter("false", id="off").set(disabled=True).resample("1day", speed="max", id="daily", label="A day */")
    again = cf.Flow.from_sql(flow.compile().sql, postgres)
    facts = lambda flow: [(node.id, node.label, node.description, node.disabled) for node in flow]  # noqa: E731
    assert (facts(again), again.timezone, again.description) == (facts(flow), "Asia/Kathmandu", "")
    assert rows(again) == [("2024-01-30T18:15:00Z", 50), ("2024-01-31T18:15:00Z", 70)]


@pytest.mark.parametrize(
    ("sql", "connected", "reason"),
    [
        ("WITH x AS (SELECT 1 AS a, 2 AS a) SELECT row_to_json(x)::text FROM x", True, "x repeats a column name"),
        ("WITH x AS (SELECT *, 2 AS id FROM a_thing), y AS (TABLE x) SELECT to_json(y.*)::text FROM y", False, "x may repeat"),
        ("WITH x AS (SELECT 1 AS a, 2 AS a) SELECT (SELECT a_2 FROM x) FROM (SELECT 5 AS a_2) q", True, "x repeats"),
        ('WITH U&"\\0078" AS (SELECT 1 AS a) SELECT a FROM x', False, "U&"),
    ],
)  # fmt: skip
def test_a_query_whose_ctes_could_differ_apart_stays_whole_and_says_why(url, shop, sql, connected, reason):
    with pytest.warns(cf.FlowWarning, match=f"kept as one node, as .*{reason}"):
        flow = cf.Flow.from_sql(sql, shop if connected else None)
    flow.db = shop
    assert (len(flow), result(flow)) == (1, direct(url, sql))


def test_a_query_that_the_database_refuses_is_split_so_that_the_fault_has_a_place(shop):
    flow = cf.Flow.from_sql("WITH a AS (TABLE people), b AS (SELECT nme FROM a) SELECT count(*) FROM b", shop)
    assert [(problem.node, 'mean "name"' in problem.message) for problem in flow.validate()] == [("b", True)]
    assert len(rows(flow["a"])) == 4


def test_duckdbs_own_dialect(duck_shop):
    sql = 'WITH "O" AS (SELECT * EXCLUDE (note) FROM orders) SELECT o.id / 2 AS half FROM o QUALIFY row_number() OVER (ORDER BY id) = 1'
    for flow in (
        cf.Flow.from_sql(sql, duck_shop, dialect="duckdb"),
        cf.Flow.from_sql(f"-- In DuckDB's dialect.\n{sql}", duck_shop),
    ):
        assert (len(flow), rows(flow)) == (2, [(0.5,)])
    with pytest.warns(cf.FlowWarning, match="its FROM may read a CTE"):
        flow = cf.Flow.from_sql("WITH orders AS (SELECT 1) SELECT count(*) FROM (FROM orders)", dialect="duckdb")
    flow.db = duck_shop
    assert rows(flow) == [(1,)]
    sql = "WITH p AS (TABLE people), o AS (SELECT person FROM orders) SELECT * FROM p ANTI JOIN o ON id = person"
    with pytest.warns(cf.FlowWarning, match="its ANTI JOIN"):
        flow = cf.Flow.from_sql(sql, dialect="duckdb")
    flow.db = duck_shop
    assert rows(flow) == [(4, "Di", 2)]


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("DELETE FROM orders", 'only reads, so this must be one query that starts with SELECT or WITH, not with "DELETE"'),
        ("WITH d AS (DELETE FROM orders RETURNING *) SELECT * FROM d", "holds DELETE"),
        ("WITH a AS (SELECT 1) INSERT INTO orders SELECT * FROM a", "holds INSERT"),
        ("WITH a AS (SELECT 1) SELECT * INTO copy FROM a", "SELECT INTO makes a table"),
        ("SELECT * FROM orders FOR UPDATE", "locks rows"),
        ("SELECT 1; SELECT 2", "starts a second statement"),
        (" -- nothing\n;", "there is no SQL here"),
        ("\n\n  SELECT (1", "at line 3, character 10 is never closed"),
        ("SELECT '\0'", "NUL"),
        ("WITH a AS (SELECT 1), A AS (SELECT 2) TABLE a", 'two CTEs are named "a"'),
        ("WITH RECURSIVE a AS (TABLE b), b AS (TABLE a) TABLE a", "a, b read one another"),
        ("WITH a AS (SELECT 1)", "after the CTE a"),
        ("WITH a AS (SELECT 1), SELECT * FROM a", "after the CTE a"),
        ("WITH a AS (SELECT 1) b AS (SELECT 2) TABLE b", "after the CTE a"),
        ("WITH a AS (SELECT 1) SELCT 2", 'after the CTE a, at "SELCT 2"'),
        ("WITH a AS (SELECT 1)\nSELECT\xa0* FROM a", "Line 2 has a no-break space (U+00A0)"),
        ("WITH a (SELECT 1) TABLE a", "after WITH"),
        ("WITH a AS () TABLE a", "the CTE a: there is no SQL here"),
        (b"SELECT 1", "must be text"),
    ],
)  # fmt: skip
def test_what_is_not_one_select_is_refused(sql, words):
    assert words in str(refusal(cf.Flow.from_sql, sql))


def test_a_no_break_space_is_named_where_sql_takes_it_for_a_letter(shop):
    with pytest.warns(cf.FlowWarning, match="Line 1 has a no-break space"):
        flow = cf.Flow.from_sql("SELECT 1 AS a\xa0b", shop)
    assert result(flow) == (["a\xa0b"], [(1,)])
    assert rows(cf.Flow.from_sql("SELECT '\xa0' AS \"\xa0x\" -- \xa0", shop)) == [("\xa0",)]


def test_a_query_pasted_twice_into_a_flow_reads_its_own_nodes(shop):
    flow = cf.Flow(db=shop)
    flow.custom("SELECT 0 AS id", id="orders")
    for least, expected in ((20, 2), (10, 3)):
        sql = f"WITH big AS (SELECT * FROM orders WHERE amount > {least}) SELECT count(big.id) FROM big"
        piece = interruptibly(partial(read_sql, sql, shop)).document
        flow._state.edit(lambda document, piece=piece: copies.paste(document, piece)[0])
        assert rows(flow) == [(expected,)]


def test_a_wrong_connection_or_dialect_is_named():
    assert "cf.connect" in str(refusal(cf.Flow.from_sql, "SELECT 1", "postgresql://"))
    assert "not a dialect" in str(refusal(cf.Flow.from_sql, "SELECT 1", dialect="oracle"))
