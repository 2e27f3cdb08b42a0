import pytest

import cteflow_nb as cf
from tests.support.postgres import execute


def diamond(source):
    return source.filter("x > 0").join(source.filter("x < 9"), on="id")


def test_a_cheap_node_that_is_read_twice_is_not_stored(db, url):
    flow = cf.Flow(db=db)
    shared = flow.table("one").filter("k IN (1, 4)").arithmetic(y="round(x / 2.0)", id="shared")
    sql = flow.compile(joined := diamond(shared)).sql
    assert sql.count("MATERIALIZED") == sql.count("a_shared AS NOT MATERIALIZED") == 1
    assert not any("CTE Scan" in line for (line,) in execute(url, f"EXPLAIN {sql}"))
    expected = execute(url, "SELECT id FROM one WHERE k IN (1, 4) AND x BETWEEN 1 AND 8 ORDER BY id")
    assert sorted(joined.to_pandas()["id"]) == [id for (id,) in expected] != []
    assert "MATERIALIZED" not in flow.compile(shared).sql


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT *, random() AS luck FROM {}",
        "SELECT *, md5(name) AS hash FROM {}",
        "SELECT * FROM {} LIMIT 5",
        "SELECT DISTINCT * FROM {}",
        "SELECT max(id) AS id, max(x) AS x FROM {}",
        "SELECT a.* FROM {} a, two b",
        "SELECT * FROM {} WHERE x IN (SELECT x FROM two)",
    ],
)
def test_what_is_costly_or_could_differ_is_worked_out_once(db, sql):
    source = cf.Flow(db=db).table("one")
    assert "NOT MATERIALIZED" not in diamond(source.custom(sql.format(source)).filter("id > 0")).sql


def test_a_view_is_worked_out_once(db, url):
    execute(url, "CREATE VIEW some_rows AS SELECT * FROM one LIMIT 5")
    assert "NOT MATERIALIZED" not in diamond(cf.Flow(db=db).table("some_rows")).sql
