"""A renamed column in users' SQL. Each case gives the SQL as it must be afterwards, and the rows must stay."""

from collections import Counter

import pytest

import cteflow_nb as cf
from tests.support.rows import refusal, rows


def over(db, sql, **settings):
    """`p` makes `speed`, and `l` has a column of that name too."""
    flow = cf.Flow(db=db, **settings)
    p = flow.custom("SELECT device_id AS device_id, speed AS speed, note FROM raw_telematics_data.readings", id="p")
    labels = flow.custom("SELECT device_id, name, 10 AS speed FROM raw_business_data.labels", id="l")
    flow.custom(sql, p, labels, id="q")
    return flow


SPEED_TO_V = [
    ("SELECT speed, 'speed' AS s /* speed */ FROM p -- speed", "SELECT v, 'speed' AS s /* speed */ FROM p -- speed"),
    ('select SPEED+1 as a, "speed" b, A_P.Speed c from p;', "select v+1 as a, v b, A_P.v c from p;"),
    ("SELECT p.speed, l.speed AS top FROM p, l", "SELECT p.v, l.speed AS top FROM p, l"),
    ("SELECT p.speed FROM l p, p l WHERE l.speed > 0", "SELECT p.speed FROM l p, p l WHERE l.v > 0"),
    ("SELECT speed FROM raw_telematics_data.readings", None),
    ("WITH p AS (SELECT 1 AS speed) SELECT speed FROM p", None),
    ("WITH c AS (SELECT * FROM p) SELECT speed FROM c", "WITH c AS (SELECT * FROM p) SELECT v FROM c"),
    ("WITH c (speed) AS (SELECT speed FROM p) SELECT speed FROM c", "WITH c (speed) AS (SELECT v FROM p) SELECT speed FROM c"),
    ("SELECT speed FROM (SELECT speed * 2 AS speed FROM p) s", "SELECT speed FROM (SELECT v * 2 AS speed FROM p) s"),
    ("SELECT s.speed FROM (SELECT speed::text FROM p) s", "SELECT s.v FROM (SELECT v::text FROM p) s"),
    ("SELECT speed FROM p AS x (a, speed)", None),
    ("SELECT -speed AS speed FROM p ORDER BY speed LIMIT 2", "SELECT -v AS speed FROM p ORDER BY speed LIMIT 2"),
    ("SELECT -speed AS speed FROM p ORDER BY speed + 0 LIMIT 2", "SELECT -v AS speed FROM p ORDER BY v + 0 LIMIT 2"),
    ("SELECT speed FROM p ORDER BY speed LIMIT 2", "SELECT v FROM p ORDER BY v LIMIT 2"),
    ("SELECT speed / 40 AS speed FROM p GROUP BY speed", "SELECT v / 40 AS speed FROM p GROUP BY v"),
    ("SELECT speed FROM p UNION SELECT speed FROM l ORDER BY speed", "SELECT v FROM p UNION SELECT speed FROM l ORDER BY v"),
    ("SELECT speed FROM l UNION SELECT speed FROM p ORDER BY speed", "SELECT speed FROM l UNION SELECT v FROM p ORDER BY speed"),
    ("SELECT note FROM p WHERE speed IN (SELECT speed FROM l)", "SELECT note FROM p WHERE v IN (SELECT speed FROM l)"),
    ("SELECT sum(speed) OVER w AS s FROM p WINDOW w AS (ORDER BY speed)", "SELECT sum(v) OVER w AS s FROM p WINDOW w AS (ORDER BY v)"),
    ("SELECT count(p.*) AS n, count(*) FILTER (WHERE speed > 10) AS m FROM p", "SELECT count(p.*) AS n, count(*) FILTER (WHERE v > 10) AS m FROM p"),
    ("SELECT speed FROM p a JOIN p b USING (speed)", "SELECT v FROM p a JOIN p b USING (v)"),
    ("SELECT speed FROM p a FULL JOIN p b USING (speed)", "SELECT v FROM p a FULL JOIN p b USING (v)"),
    ("SELECT * FROM p a NATURAL JOIN p b", None),
    ("SELECT speed, name FROM p LEFT JOIN l USING (device_id, speed)", "SELECT v, name FROM p LEFT JOIN l ON p.device_id = l.device_id AND p.v = l.speed"),
    ("SELECT x FROM p, LATERAL (SELECT speed + 1 AS x) s", "SELECT x FROM p, LATERAL (SELECT v + 1 AS x) s"),
    ("SELECT g FROM p, generate_series(1, speed / 30) g", "SELECT g FROM p, generate_series(1, v / 30) g"),
    ("SELECT speed FROM (p JOIN (SELECT 1 AS one) o ON speed > one) j", "SELECT v FROM (p JOIN (SELECT 1 AS one) o ON v > one) j"),
    ("WITH RECURSIVE r AS (SELECT speed FROM p UNION SELECT speed + 20 FROM r WHERE speed < 50) TABLE r", "WITH RECURSIVE r AS (SELECT v FROM p UNION SELECT v + 20 FROM r WHERE v < 50) TABLE r"),
    ("SELECT coalesce(json_build_object('speed', speed) -> 'speed', '0')::text AS j FROM p", "SELECT coalesce(json_build_object('speed', v) -> 'speed', '0')::text AS j FROM p"),
    # The new name is in reach already.
    ("SELECT speed FROM p, (SELECT 1 AS v) o WHERE v = 1", "SELECT p.v FROM p, (SELECT 1 AS v) o WHERE o.v = 1"),
    ("SELECT note FROM p WHERE EXISTS (SELECT FROM (VALUES (30)) o (v) WHERE v = speed)", "SELECT note FROM p WHERE EXISTS (SELECT FROM (VALUES (30)) o (v) WHERE v = p.v)"),
    ("SELECT (SELECT max(speed) FROM p WHERE speed < v) AS m FROM (VALUES (40)) o (v)", "SELECT (SELECT max(v) FROM p WHERE v < o.v) AS m FROM (VALUES (40)) o (v)"),
    ("SELECT -speed AS v FROM p ORDER BY speed LIMIT 2", "SELECT -v AS v FROM p ORDER BY p.v LIMIT 2"),
    ("SELECT speed / 40 AS v, count(*) AS n FROM p GROUP BY v", "SELECT v / 40 AS v, count(*) AS n FROM p GROUP BY 1"),
]  # fmt: skip


@pytest.mark.parametrize(("sql", "expected"), SPEED_TO_V)
def test_only_the_names_of_that_column_are_spliced(postgres, sql, expected):
    flow = over(postgres, sql)
    before = Counter(rows(flow))
    flow.rename_column("p", "speed", "v")
    assert flow["q"].custom_sql == (expected or sql)
    assert Counter(rows(flow)) == before


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT to_jsonb(p) AS j FROM p", "whole row"),
        ("SELECT row_to_json(s.*) AS j FROM (SELECT speed FROM p) s", "whole row"),
        ("SELECT note FROM p NATURAL JOIN l", "NATURAL"),
        ("SELECT note FROM p NATURAL JOIN (SELECT 10 AS v) o", "NATURAL"),
        ("SELECT * FROM p JOIN l USING (speed)", "USING"),
        ("SELECT speed, 1 AS v FROM p", 'a column "v" already'),
        ("SELECT 1 AS v, * FROM p", 'a column "v" already'),
        ("SELECT note FROM p WHERE EXISTS (SELECT FROM json_each('{}') WHERE speed > 0)", "either of two"),
        ("SELECT speed FROM p ORDER BY speed USING <", "cannot parse"),
    ],
)
def test_what_cannot_be_carried_is_refused_at_its_node_and_changes_nothing(postgres, sql, reason):
    flow = over(postgres, sql)
    before = flow.to_yaml()
    error = refusal(flow.rename_column, "p", "speed", "v")
    assert (error.problems[0].node, flow.to_yaml()) == ("q", before)
    assert reason in str(error)


@pytest.mark.parametrize(
    ("sql", "old", "expected"),
    [
        ("SELECT speed FROM p ORDER BY speed", "speed", 'SELECT speed AS "Km/h" FROM p ORDER BY "Km/h"'),
        ("SELECT speed + 1 s FROM p GROUP BY s", "s", 'SELECT speed + 1 "Km/h" FROM p GROUP BY "Km/h"'),
        ("SELECT max(speed + (1)), 2 AS b FROM p", "max", 'SELECT max(speed + (1)) AS "Km/h", 2 AS b FROM p'),
        ("SELECT * FROM (SELECT speed AS s FROM p) x WHERE s > 0", "s", 'SELECT * FROM (SELECT speed AS "Km/h" FROM p) x WHERE "Km/h" > 0'),
        ("SELECT * FROM (VALUES (1)) x (s)", "s", 'SELECT * FROM (VALUES (1)) x ("Km/h")'),
        ("SELECT p.speed, l.speed FROM p, l", "speed_2", 'SELECT p.speed, l.speed AS "Km/h" FROM p, l'),
        ("SELECT speed FROM p UNION SELECT speed FROM l", "speed", 'SELECT speed AS "Km/h" FROM p UNION SELECT speed FROM l'),
    ],
)  # fmt: skip
def test_a_query_that_makes_the_column_gets_an_alias(db, sql, old, expected):
    flow = over(db, sql)
    before = flow.to_pandas()
    flow.rename_column("q", old, "Km/h")
    assert (flow["q"].custom_sql, len(flow)) == (expected, 3)
    assert list(flow.preview()) == ["Km/h" if name == old else name for name in before]
    assert Counter(rows(flow)) == Counter(rows(before))


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ('FROM p SELECT "SPEED" + 1 AS a, a * 2 AS b', "FROM p SELECT v + 1 AS a, a * 2 AS b"),
        ("SELECT * EXCLUDE (speed) FROM p QUALIFY rank() OVER (ORDER BY speed) = 1", "SELECT * EXCLUDE (v) FROM p QUALIFY rank() OVER (ORDER BY v) = 1"),
        ("SELECT -speed AS v FROM p WHERE v < -20", None),
        ("SELECT COLUMNS('sp.*|note') FROM p", None),
        ("SELECT speed FROM p UNION BY NAME SELECT speed FROM l", None),
    ],
)  # fmt: skip
def test_duckdbs_own_dialect_is_carried_or_refused(duck, sql, expected):
    flow = over(duck, sql, dialect="duckdb")
    before = Counter(rows(flow))
    if expected:
        flow.rename_column("p", "speed", "v")
    else:
        assert refusal(flow.rename_column, "p", "speed", "v").problems[0].node == "q"
    assert (flow["q"].custom_sql, Counter(rows(flow))) == (expected or sql, before)


def test_variables_stay_in_the_sql(db):
    flow = over(db, "SELECT speed, '{speed}' AS s FROM p WHERE speed > {speed} LIMIT {speed}")
    flow.variable("speed", 50)
    flow.rename_column("p", "speed", "v")
    assert flow["q"].custom_sql == "SELECT v, '{speed}' AS s FROM p WHERE v > {speed} LIMIT {speed}"
    assert rows(flow) == [(70, "50")]
