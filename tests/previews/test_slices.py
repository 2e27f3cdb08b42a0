import threading
import time
from itertools import pairwise

import pandas as pd
import pytest

import cteflow_nb as cf
from cteflow_nb.engines import slices
from tests.previews.helpers import check, previewed
from tests.support.postgres import PASSWORD, execute, load_fleet
from tests.support.rows import refusal

APART = {
    "a group": "SELECT k, sum(x) FROM one GROUP BY k",
    "a key that is not shown": "SELECT sum(x) FROM one GROUP BY k",
    "a text key": "SELECT name, count(*) FROM one GROUP BY name",
    "a named window": "SELECT id, sum(x) OVER (w ORDER BY id) FROM one WINDOW v AS (PARTITION BY k), w AS (v)",
    "a subquery": "SELECT * FROM (SELECT k AS n, rank() OVER (PARTITION BY k ORDER BY id) r FROM one) s WHERE r < 3",
    "a window by the other side's key": "SELECT a.id, count(*) OVER (PARTITION BY b.k) FROM one a JOIN two b USING (k)",
    "a left join of groups": "SELECT a.id, b.n FROM one a LEFT JOIN (SELECT k, count(*) n FROM two GROUP BY k) b "
    "ON a.k = b.k",
    "a full join": "SELECT coalesce(a.k, b.k), count(*) FROM one a FULL JOIN two b ON a.k = b.k GROUP BY 1",
    "a CTE read twice": "WITH t AS (SELECT k, x, lag(x) OVER (PARTITION BY k ORDER BY id) FROM one) "
    "SELECT a.k, sum(a.x * b.lag) FROM t a JOIN t b ON a.k = b.k GROUP BY a.k",
    "a union": "SELECT k, max(x) FROM (SELECT k, x FROM one UNION ALL SELECT k, x FROM two) u GROUP BY k",
    "a lookup": "SELECT k, count(*) FROM one WHERE EXISTS (SELECT 1 FROM two WHERE two.x = one.x) GROUP BY k",
    "the last hours": "SELECT k, count(*) FROM one WHERE device_time > (SELECT max(device_time) FROM one) - "
    "interval '9 hours' GROUP BY k",
    "whole hours": "SELECT date_trunc('hour', device_time), count(*) FROM one GROUP BY 1",
    "hours of minutes": "SELECT date_trunc('hour', t), max(n) FROM (SELECT date_bin('25 min', device_time, "
    "'2000-01-01') t, count(*) n FROM one GROUP BY 1) m GROUP BY 1",
    "aliased columns": 'SELECT "K k", count(*) FROM one AS o (n, "K k") WHERE n > 3 GROUP BY 1',
}
TOGETHER = {
    "a grand total": "SELECT k, sum(x) / (SELECT sum(x) FROM one) FROM one GROUP BY k",
    "a total that sqlglot does not know": "SELECT bit_or(k), json_agg(k ORDER BY k)::text FROM (SELECT k FROM one "
    "GROUP BY k) s",
    "the greatest of the groups": "SELECT max(n) FROM (SELECT k, count(*) n FROM one GROUP BY k) s",
    "a window over all": "SELECT k, sum(sum(x)) OVER () FROM one GROUP BY k",
    "windows by two keys": "SELECT id, count(*) OVER (PARTITION BY k), count(*) OVER (PARTITION BY x) FROM one",
    "a rollup": "SELECT k, count(*) FROM one GROUP BY ROLLUP (k)",
    "an inner limit": "SELECT k, count(*) FROM (SELECT * FROM one ORDER BY id LIMIT 50) s GROUP BY k",
    "another order": "SELECT k, count(*) FROM one GROUP BY k ORDER BY 2, 1",
    "a volatile function": "SELECT k, count(*) FROM one WHERE random() < 2 GROUP BY k",
    "a sample": "SELECT k, count(*) FROM one TABLESAMPLE bernoulli (100) GROUP BY k",
    "unparsed SQL": "SELECT k, count(*) FROM one GROUP BY k ORDER BY k USING >",
    "the side that a join fills with NULL": "SELECT b.k, count(*) FROM one a LEFT JOIN two b ON a.x = b.x GROUP BY b.k",
    "a reader that wants every key": "WITH t AS (SELECT * FROM one) SELECT k, count(*) FROM t WHERE x IN "
    "(SELECT -x FROM t) GROUP BY k",
    "a key that is changed": "SELECT n, count(*) FROM (SELECT k % 3 AS n FROM one) s GROUP BY n",
    "texts that sort two ways": "SELECT a.name, count(*) FROM one a JOIN two b ON a.name = b.name GROUP BY a.name",
    "a recursive query": "WITH RECURSIVE r AS (SELECT k FROM one UNION SELECT k + 1 FROM r WHERE k < 20) TABLE r",
    "a full join's match with a default": "SELECT coalesce(k, 0), count(*) FROM one FULL JOIN two USING (k) GROUP BY 1",
    "a total written as a column": "SELECT a.count FROM one a JOIN two b USING (k)",
    "a total written as a field": "SELECT (a.x).sum FROM one a JOIN two b USING (k)",
    "a keyword that is a column's name too": 'SELECT count(*) FROM one AS o (id, "user") GROUP BY user',
    "an order by a name that a cast gives": "SELECT (-id)::text FROM one AS o (id, text) ORDER BY text",
    "a natural join by such a name": "SELECT * FROM (SELECT (-id)::int4 FROM two) a NATURAL JOIN "
    "(SELECT -id - 100 AS int4, k, x FROM one) b ORDER BY 3",
    "a match that is rounded": "WITH a AS (SELECT 1::real AS k) SELECT count(*) FROM one LEFT JOIN a USING (k) GROUP BY k",
    "window names in two cases": "SELECT id, count(*) OVER Ä FROM one WINDOW Ä AS (), ä AS (PARTITION BY k)",
    "a window after brackets": "(SELECT k, x FROM one) ORDER BY k, sum(x) OVER (PARTITION BY name), x",
    "an alias like a kind of join": "SELECT * FROM (TABLE one) anti JOIN (SELECT k, x z FROM two) b USING (k) ORDER BY 7",
    "more columns than aliases": "SELECT * FROM unnest('a b'::tsvector) r (a), one ORDER BY 4",
    "the type of a row": "SELECT pg_typeof(a)::text FROM one a ORDER BY k",
    "a name that a slice would hide": "SELECT public.one.k, count(*) FROM public.one GROUP BY 1",
}


@pytest.mark.parametrize("sql", APART.values(), ids=APART)
def test_rows_that_stay_apart_are_sliced(db, url, eager, sql):
    assert len(check(cf.Flow(db=db).custom(sql), url, 40)) > 1


@pytest.mark.parametrize("sql", TOGETHER.values(), ids=TOGETHER)
def test_anything_else_runs_plain(db, url, eager, sql):
    assert check(cf.Flow(db=db).custom(sql), url, 40) == []


def test_slices_meet_end_to_end_and_null_keys_stand_where_the_order_puts_them(db, url, eager):
    ran = check(cf.Flow(db=db).custom("SELECT k, count(*) FROM one GROUP BY k ORDER BY k DESC"), url, 40, ["k"])
    assert ran[0] == "k >= 10 OR k IS NULL"
    for before, after in pairwise(ran):
        assert after.split(" AND ")[-1] == f"k < {before.split()[2]}"


@pytest.fixture
def own(server):
    with server.database() as url, cf.connect(url) as db:
        execute(url, "CREATE TABLE t AS SELECT n % 20 AS k, 1 AS x FROM generate_series(1, 100) n")
        yield url, cf.Flow(db=db)


@pytest.mark.parametrize(
    ("definition", "is_sliced"),
    [("SELECT * FROM t WHERE x > 0", True), ("SELECT * FROM t LIMIT 1000", False), ("SELECT k, f(x) x FROM t", False)],
)
def test_what_a_view_hides_counts(own, eager, definition, is_sliced):
    url, flow = own
    execute(url, "CREATE FUNCTION f(int) RETURNS int LANGUAGE sql VOLATILE AS 'SELECT $1'")
    execute(url, f"CREATE VIEW under AS {definition}; CREATE VIEW v AS SELECT * FROM under")
    assert bool(check(flow.table("v").aggregate("k", x="sum"), url, 20, ["k"])) == is_sliced


def test_a_total_of_a_name_that_sqlglot_takes_for_syntax_is_a_total(own, eager):
    url, flow = own
    execute(url, "CREATE AGGREGATE nvl(int) (sfunc = int4pl, stype = int)")
    assert previewed(flow.custom("SELECT nvl(a.x) FROM t a JOIN t b USING (k)"), 9) == ([(500,)], [])


def test_odd_keys_stay_values(own, eager):
    url, flow = own
    texts = r"ARRAY[E'a\n; DROP TABLE t', E'b\\', 'c''', '*/', '%s', '$1', '', NULL]"
    times = "ARRAY['-infinity', '0044-03-15 BC', '2024-01-01', '200000-01-01', 'infinity', NULL]::timestamptz[]"
    execute(url, f"CREATE TABLE odd AS SELECT * FROM unnest({texts}) s, unnest({times}) device_time")
    for node in (flow.table("odd").aggregate("s", device_time="count"), flow.table("odd").resample("1day", s="count")):
        assert len(previewed(node, 20)[1]) > 1
        assert node.preview(20).equals(node.to_pandas())


def test_texts_that_are_equal_in_another_case_are_not_parted(own, eager):
    url, flow = own
    execute(url, "CREATE COLLATION ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
    execute(url, "CREATE TABLE names AS SELECT s COLLATE ci FROM unnest('{a,B,c,A,b,C}'::text[]) s")
    shown, _ = previewed(flow.custom('SELECT count(*) FROM names GROUP BY s ORDER BY s COLLATE "C"'), 9)
    assert shown == [(2,)] * 3


def test_all_slices_see_one_moment(own, eager, monkeypatch):
    url, flow = own
    run = slices._Widening._run

    def then_change(self, keys):
        found = run(self, keys)
        execute(url, "UPDATE t SET x = x + 1")
        return found

    monkeypatch.setattr(slices._Widening, "_run", then_change)
    shown, ran = previewed(flow.table("t").aggregate("k", x="sum"), 20)
    assert len(ran) > 2
    assert shown == [(k, 5) for k in range(20)]


def test_a_table_that_is_truncated_and_filled_again_is_never_seen_empty(own, eager, monkeypatch):
    url, flow = own
    node, lockable = flow.table("t").aggregate("k", x="sum"), slices._lockable
    reload = "TRUNCATE t; INSERT INTO t SELECT n % 20, 2 FROM generate_series(1, 100) n; SELECT pg_sleep(0.3)"
    writer = threading.Thread(target=execute, args=(url, reload))

    def then_reload(session, reading):
        writer.start()  # it waits for the locks of the checks, and so comes just before the snapshot
        while writer.is_alive() and not execute(url, "SELECT 1 FROM pg_locks WHERE NOT granted"):
            time.sleep(0.01)
        assert writer.is_alive()
        return lockable(session, reading)

    monkeypatch.setattr(slices, "_lockable", then_reload)
    assert previewed(node, 20)[0] == [(k, 10) for k in range(20)]
    writer.join()


def test_the_timeout_is_for_all_slices_together(own, eager):
    url, _ = own
    execute(url, "CREATE FUNCTION slow(int) RETURNS int LANGUAGE sql STABLE AS 'SELECT $1 FROM pg_sleep(0.01)'")
    with cf.connect(url, timeout=0.7) as db:
        node = cf.Flow(db=db).custom("SELECT k, sum(slow(x)) FROM t GROUP BY k")
        assert "timeout of 0.7 s" in str(refusal(node.preview, 20))
        assert len(node.preview(1)) == 1


def test_a_fault_in_a_slice_names_its_node(own, eager):
    node = own[1].table("t").aggregate("k", x="sum").arithmetic(y="1 / (k - 3)", id="ratio").filter("k >= 0")
    error = refusal(node.preview, 20)
    assert (error.problems[0].node, "division by zero" in str(error)) == ("ratio", True)


def test_a_role_that_may_read_only_some_columns_gets_its_rows(server, own, eager):
    url, _ = own
    execute(url, f"CREATE ROLE narrow LOGIN PASSWORD '{PASSWORD}'; GRANT SELECT (k) ON t TO narrow")
    with cf.connect(url.replace("postgres:", "narrow:")) as db:
        shown, _ = previewed(cf.Flow(db=db).custom("SELECT k, count(*) FROM t GROUP BY k ORDER BY k"), 3)
    assert shown == [(0, 5), (1, 5), (2, 5)]


def test_a_registered_frame_is_joined_to_each_slice(own, eager):
    flow = own[1]
    flow.db.register("labels", pd.DataFrame({"k": [3, 19], "label": ["three", "last"]}))
    shown, ran = previewed(flow.table("t").join(flow.table("labels"), on="k").aggregate("k", name=("label", "max")), 5)
    assert (shown, len(ran) > 1) == ([(3, "three"), (19, "last")], True)


def test_slices_are_taken_where_they_pay_and_the_compiled_query_stays_plain(server):
    with server.database() as url, cf.connect(url) as db:
        load_fleet(url, devices=40, hours=24)
        flow = cf.Flow(db=db)
        points = flow.telematics("tracking_data_core")
        buckets = points.resample("5min", group_by=["device_id"], speed="avg")
        assert len(check(buckets, url, 100, ["device_time", "device_id"])) == 1
        hourly = check(points.resample("30min", speed="avg"), url, 100, ["device_time"])
        assert [" IS NULL" in keys for keys in hourly] == [False, True]  # it needs them all, so the second is the rest
        assert "<=" not in buckets.sql + flow.to_yaml()
        assert previewed(points.filter("speed > 0"), 100)[1] == []
        assert previewed(flow.business("objects").aggregate("group_id", object_id="max"), 100)[1] == []
