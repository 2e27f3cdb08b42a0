import _thread
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import cteflow_nb as cf
from tests.writing.helpers import MODES, T, create, flow_of, psql, refusal, table, values, write

ROWS = "SELECT k, timestamptz '2024-01-01' + k * interval '1 s' AS device_time FROM generate_series({}, {}) AS g (k)"
WAITING = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"
CLIENT = "import sys, cteflow_nb as cf; cf.Flow.from_yaml(sys.argv[1], db=cf.connect(sys.argv[2])).write()"


def until(ask):
    deadline = time.monotonic() + 120
    while not (answer := ask()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return answer


@pytest.fixture
def held(pg):
    """A table of two rows, and a connection that holds up any write to it at the row 90, until it is closed."""
    flow_of(pg, ROWS.format(1, 2), primary_key="k").write()
    pg.run(
        "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS"
        " 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END';"
        f"CREATE TRIGGER hold BEFORE INSERT ON {T} FOR EACH ROW WHEN (NEW.k = 90) EXECUTE FUNCTION hold()"
    )
    with ThreadPoolExecutor() as pg.pool, psycopg.connect(pg.url, autocommit=True) as connection:
        connection.execute("SELECT pg_advisory_lock(1)")
        yield connection


def slow(pg, mode):
    return flow_of(pg, ROWS.format(3, 100), mode, primary_key="k")


def keys(store):
    return [row[0] for row in table(store)]


@pytest.mark.parametrize("mode", MODES)
def test_a_killed_backend_leaves_the_table_as_it_was(pg, held, mode):
    writing = pg.pool.submit(slow(pg, mode).write)
    ((pid,),) = until(lambda: pg.run(WAITING))
    assert keys(pg) == [1, 2]  # a reader neither waits nor sees a part
    pg.run(f"SELECT pg_terminate_backend({pid})")
    assert "Nothing was written" in refusal(writing.result)
    assert keys(pg) == [1, 2]
    held.close()
    assert slow(pg, mode).write().rows == 98


def test_a_killed_client_leaves_the_table_as_it_was_in_every_mode(pg, held):
    for mode in MODES:
        with subprocess.Popen([sys.executable, "-c", CLIENT, slow(pg, mode).to_yaml(), pg.url]) as client:
            try:
                ((pid,),) = until(lambda: pg.run(WAITING))
            finally:
                client.kill()
        held.execute("SELECT pg_advisory_unlock(1)")
        until(lambda pid=pid: not pg.run(f"SELECT 1 FROM pg_stat_activity WHERE pid = {pid}"))
        assert keys(pg) == [1, 2]
        held.execute("SELECT pg_advisory_lock(1)")


def test_an_interrupt_and_the_timeout_roll_back(pg, held):
    pg.pool.submit(lambda: until(lambda: pg.run(WAITING)) and _thread.interrupt_main())
    with pytest.raises(KeyboardInterrupt):
        slow(pg, "overwrite").write()
    until(lambda: not pg.run(WAITING))
    pg.db.timeout = 1
    assert "timeout of 1 s" in refusal(slow(pg, "overwrite").write)
    held.close()
    assert keys(pg) == [1, 2]


def test_the_timeout_rolls_back_on_duckdb():
    with cf.connect(timeout=1) as db:
        flow = cf.Flow(db=db, dialect="duckdb")
        flow.custom("SELECT 1 AS k").output("t")
        flow.custom("SELECT max(hash(range)) AS k FROM range(1_000_000_000_000)").output("u")
        assert "timeout of 1 s" in refusal(flow.write)
        assert "processed_custom_data" not in db.tables()


@pytest.mark.parametrize("mode", MODES)
def test_an_error_late_in_the_rows_leaves_the_table_as_it_was(store, mode):
    flow_of(store, ROWS.format(1, 2), primary_key="k").write()
    late = f"SELECT * FROM ({ROWS.format(3, 5000)}) AS s WHERE CAST(CASE WHEN k = 5000 THEN 'x' ELSE '1' END || k AS int) > 0"
    assert refusal(flow_of(store, late, mode, primary_key="k").write).startswith("out (Output): ")
    assert keys(store) == [1, 2]


@pytest.mark.parametrize("mode", MODES)
def test_a_second_writer_waits_and_sees_the_first_one_s_rows(pg, held, mode):
    pg.run(f"ALTER ROLE postgres IN DATABASE {held.info.dbname} SET default_transaction_isolation = 'repeatable read'")
    pg.db.close()
    first = pg.pool.submit(slow(pg, "append").write)
    until(lambda: pg.run(WAITING))
    moved = f"SELECT k + 100 AS k, device_time + interval '1 day' AS device_time FROM {T}"
    second = pg.pool.submit(flow_of(pg, moved, mode, primary_key="k").write)
    until(lambda: len(pg.run(WAITING)) == 2)
    held.execute(f"ALTER ROLE postgres IN DATABASE {held.info.dbname} RESET ALL; SELECT pg_advisory_unlock(1)")
    assert (first.result().rows, second.result().rows) == (98, 100)
    assert keys(pg)[-100:] == list(range(101, 201))


def test_writers_that_all_find_no_table_lose_nothing(store):
    flows = [flow_of(store, values(f"({k}, 0), (99, 0)"), "upsert", primary_key="k") for k in range(4)]
    flows[0]["out"].set(table_name="other")
    with ThreadPoolExecutor() as pool:
        assert sum(written.rows for written in pool.map(cf.Flow.write, flows)) == 6
    assert keys(store) == [1, 2, 3, 99]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


ODD = ["a$$b $cteflow$ $query$ $text$ $sql$", 'it\'s "x"; -- \\ %s %1$I {} :v é\n*/', "target"]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("shift", range(3))
def test_odd_names_stay_names(store, mode, shift, tmp_path):
    key, moment, value = ODD[shift:] + ODD[:shift]
    flow = cf.Flow(moment, db=store.db)
    text = "'" + value.replace("'", "''") + "'"
    sql = f"SELECT 1 AS {quoted(key)}, date '2024-01-01' AS {quoted(moment)}, {text} AS {quoted(value)}"
    daily = {"partition_by": f"DATE({quoted(moment)})"} if store.is_postgres and shift else {}
    checked = flow.custom(sql, label=moment).check(not_null=[key], id=value)
    checked.output(
        key, mode, primary_key=[key, moment], time_column=moment, skip_existing=mode == "append", id=moment, **daily
    )
    flow.write()
    if store.is_postgres:
        flow.to_script(tmp_path / "odd.sql")
        assert psql(store.url, tmp_path / "odd.sql").stderr == ""
    else:
        flow.write()
    assert store.run(f"SELECT {quoted(key)}, {quoted(value)} FROM processed_custom_data.{quoted(key)}") == [(1, value)]


def test_names_that_the_write_uses_are_not_taken_from_users(store):
    names = "kept, new_rows, gone, k, n, f, query, samples"
    store.run(f"CREATE TABLE new_rows AS {values('(1, 2, 3, 4, 5, 6, 7, 8)', names)}")
    store.run("CREATE VIEW gone AS SELECT * FROM new_rows")
    for mode in ("upsert", "upsert", "overwrite"):
        flow_of(store, f"SELECT {names} FROM gone NATURAL JOIN new_rows", mode, primary_key=["kept", "k", "n"]).write()
    assert table(store) == [(1, 2, 3, 4, 5, 6, 7, 8)]


def test_the_flow_s_own_sql_cannot_write(pg):
    pg.run(
        "CREATE TABLE u AS SELECT 1 AS k; CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM u RETURNING k'"
    )
    assert "may only read" in refusal(flow_of(pg, "SELECT wipe() AS k").write)
    assert "second statement" in refusal(flow_of(pg, "SELECT 1 AS k; DELETE FROM u").write)
    assert "only reads" in refusal(flow_of(pg, "WITH d AS (DELETE FROM u RETURNING k) SELECT * FROM d").write)
    assert pg.run("TABLE u") == [(1,)]


def test_a_role_with_no_temp_right_writes_and_one_that_only_reads_is_told(pg, server):
    create(pg, "k int, v int")
    database = pg.url.rpartition("/")[2]
    role = f"writer_{database}"
    pg.run(
        f"CREATE ROLE {role} LOGIN PASSWORD 'x'; REVOKE TEMP ON DATABASE {database} FROM PUBLIC;"
        f"GRANT USAGE ON SCHEMA processed_custom_data TO {role}"
    )
    flow = flow_of(pg, values("(1, 10)"), "upsert", primary_key="k")
    with cf.connect(server.url(database, f"{role}:x")) as flow.db:
        assert "TEMP on the database, or CREATE on the schema" in refusal(flow.write)
        pg.run(f"GRANT CREATE ON SCHEMA processed_custom_data TO {role}")
        assert "permission denied for table t" in refusal(flow.write)
        pg.run(f"GRANT SELECT, INSERT, UPDATE ON {T} TO {role}")
        flow.write()
    assert (table(pg), pg.db.tables()["processed_custom_data"]) == ([(1, 10)], ["t"])


def test_a_script_made_with_no_connection_decides_when_it_runs(pg, tmp_path):
    flow = cf.Flow("daily", timezone="Asia/Tokyo")
    flow.custom("SELECT *, device_time::date::text AS day FROM u").output(
        "t", "incremental", primary_key=["k", "device_time"], partition_by="DATE(device_time)", add_columns=True
    )
    assert flow.to_script(tmp_path / "daily.sql") == (tmp_path / "daily.sql").read_text()
    pg.run("CREATE TABLE u AS SELECT 1 AS k, timestamptz '2024-01-01 20:00Z' AS device_time")
    assert psql(pg.url, tmp_path / "daily.sql").returncode == 0
    pg.run("ALTER TABLE u ADD v int DEFAULT 7; INSERT INTO u VALUES (2, '2024-01-02 20:00Z')")
    assert f"{T} | incremental |        2 |       0 |       1" in psql(pg.url, tmp_path / "daily.sql").stdout
    pg.run("INSERT INTO u TABLE u")
    failed = psql(pg.url, tmp_path / "daily.sql")
    assert (failed.returncode, "is repeated" in failed.stderr) == (3, True)
    assert table(pg, "k, day, v") == [(1, "2024-01-02", 7), (2, "2024-01-03", 7)]


def test_a_failed_check_stops_a_write_of_no_rows(pg):
    write(pg, "(1, 1), (2, -1)")
    flow = cf.Flow(db=pg.db)
    flow.table("t", "processed_custom_data").check("v > 0").filter("k > 5").output("t", "overwrite")
    assert "1 of the rows failed" in refusal(flow.write)
    assert keys(pg) == [1, 2]


def test_the_result_shows_names_as_text():
    with cf.connect() as db:
        page = cf.Flow(db=db).custom("SELECT '<b>' AS k").output("<img src=x>").flow.write()._repr_html_()
    assert ("&lt;img src=x&gt;" in page, "<img" in page, "<b>" in page) == (True, False, False)
