import os
import signal
import threading
import traceback
from urllib.parse import quote

import duckdb
import pandas as pd
import pytest
import sqlalchemy

import cteflow_nb as cf
from tests.support.lab import eventually
from tests.support.postgres import PASSWORD, Server, execute, free_port
from tests.support.rows import refusal, rows

ENDLESS = "SELECT count(*) FROM generate_series(1, 999999) a (x), generate_series(1, 999999) b (y) WHERE x + y < 0"


def busy(url):
    sql = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'cteflow-nb' AND state <> 'idle'"
    return execute(url, sql)[0][0]


def test_a_query_stops_at_the_timeout_and_the_next_one_works(db, monkeypatch, postgres_url):
    flow = cf.Flow(db=db)
    monkeypatch.setattr(db, "timeout", 0.3)
    error = refusal(flow.custom(ENDLESS, id="slow").preview)
    assert "slow" in str(error)
    assert "timeout of 0.3 s" in str(error)
    monkeypatch.undo()
    assert rows(flow.custom("SELECT 1")) == [(1,)]
    assert busy(postgres_url) == 0


def test_an_interrupt_cancels_the_query_and_the_next_one_works(flow, postgres_url):
    threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        flow.custom(ENDLESS).to_pandas()
    eventually(lambda: [thread for thread in threading.enumerate() if thread.name.startswith("cteflow")], [])
    assert busy(postgres_url) == 0
    assert rows(flow.custom("SELECT 1")) == [(1,)]


def test_failed_queries_leave_no_transaction_open(postgres, postgres_url):
    flow = cf.Flow(db=postgres)
    for sql in ("SELECT nothing", "SELECT 1 / (random() * 0)::int", "SELECT pg_terminate_backend(pg_backend_pid())"):
        refusal(flow.custom(sql).preview)
        assert rows(flow.custom("SELECT 1")) == [(1,)]
    assert busy(postgres_url) == 0


def test_a_connection_outlives_a_restart_of_the_server():
    server = Server()
    try:
        flow = cf.Flow(db=cf.connect(server.url()))
        assert rows(flow.custom("SELECT 1")) == [(1,)]
        server.control("restart")
        assert rows(flow) == [(1,)]
        server.control("stop")
        assert "could not connect" in str(refusal(flow.preview))
        assert "could not connect" in str(flow.validate()[0])
        server.control("start")
        assert rows(flow) == [(1,)]
    finally:
        server.close()


@pytest.mark.parametrize("password", ["p@ss", "a/b", "100%", "a@b/c:d?e#f%zz", "12/x", "s p ä"])
def test_a_reader_connects_with_an_odd_password_escaped_or_not(server, postgres_url, password):
    execute(postgres_url, f"CREATE ROLE reader LOGIN PASSWORD '{password}' IN ROLE pg_read_all_data")
    try:
        for typed in (password, quote(password, safe="")):
            url = postgres_url.replace(f"postgresql://postgres:{PASSWORD}", f"postgres://reader:{typed}")
            with cf.connect(url) as db:
                flow = cf.Flow(db=db)
                assert len(flow.business("labels").to_pandas()) == 2
                assert password not in repr(db) + repr(flow) + flow.to_yaml() + flow._repr_html_()
    finally:
        execute(postgres_url, "DROP ROLE reader")


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("postgresql://postgres:wr0ng@pw@127.0.0.1:{port}/postgres", "password authentication failed"),
        ("postgresql://postgres:wr0ng@127.0.0.1:{closed}/postgres", "refused"),
        ("postgresql://postgres:wr0ng@127.0.0.1:port/postgres", "cannot be read"),
        ("mysql://postgres:wr0ng@127.0.0.1:{port}/postgres", "must be PostgreSQL's"),
        ("host=127.0.0.1 password=wr0ng", "connect to a URL"),
    ],
)
def test_a_failed_connection_names_the_cause_and_never_the_password(server, url, words):
    error = refusal(cf.connect, url.format(port=server.port, closed=free_port()))
    assert words in str(error)
    assert "wr0ng" not in "".join(traceback.format_exception(error)) + str(error.details)
    assert error.__context__ is None


def test_a_table_that_the_role_may_not_read_is_refused_in_the_servers_words(server, postgres_url):
    execute(postgres_url, "CREATE ROLE stranger LOGIN PASSWORD 'x'")
    try:
        with cf.connect(postgres_url.replace(f"postgres:{PASSWORD}", "stranger:x")) as db:
            assert "permission denied" in str(refusal(cf.Flow(db=db).business("labels").preview))
    finally:
        execute(postgres_url, "DROP ROLE stranger")


@pytest.mark.parametrize("options", [{}, {"isolation_level": "AUTOCOMMIT"}])
def test_a_users_engine_keeps_its_search_path_and_its_settings(postgres_url, options):
    settings = "-c search_path=raw_business_data -c DateStyle=German -c standard_conforming_strings=off"
    url = postgres_url.replace("postgresql:", "postgresql+psycopg:")
    engine = sqlalchemy.create_engine(url, connect_args={"options": settings}, pool_size=1, **options)
    with cf.connect(engine) as db:
        sql = "SELECT name, '\\', date '2024-01-31', current_setting('transaction_read_only') FROM labels LIMIT 1"
        assert rows(cf.Flow(db=db).custom(sql)) == [("Caminhão", "\\", pd.Timestamp("2024-01-31").date(), "on")]
    with engine.connect() as connection:
        shown = [connection.exec_driver_sql(f"SHOW {name}").scalar() for name in ("timezone", "transaction_read_only")]
        assert connection.connection.driver_connection.autocommit == bool(options)
    engine.dispose()
    assert shown == ["Asia/Kathmandu", "off"]


def test_every_kind_of_table_is_offered_among_thousands(server):
    with server.database() as url, cf.connect(url) as db:
        execute(url, "".join(f"CREATE VIEW t{n} AS SELECT 1;" for n in range(2000)))
        execute(
            url,
            "CREATE SCHEMA s; CREATE MATERIALIZED VIEW s.m AS SELECT 1.5::numeric(3, 1) AS x; CREATE SCHEMA empty;"
            "CREATE TABLE s.p (a int) PARTITION BY RANGE (a); CREATE SEQUENCE s.counter",
        )
        tables = db.tables()
        assert (len(tables.pop("public")), tables) == (2000, {"empty": [], "s": ["m", "p"]})
        assert db.columns("M", "s") == {"x": "numeric(3,1)"}


def test_a_duckdb_file_is_read_and_cannot_be_written_by_a_flow(tmp_path):
    path = tmp_path / "x.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute("CREATE TABLE t AS SELECT 1 AS a; CREATE VIEW v AS FROM t; CREATE SEQUENCE s")
    with cf.connect(path) as db:
        assert db.tables() == {"main": ["t", "v"]}
        flow = cf.Flow(db=db, dialect="duckdb")
        assert rows(flow.table("v")) == [(1,)]
        assert "read-only" in str(refusal(flow.custom("SELECT nextval('s')").preview))
    assert "closed" in str(refusal(flow.preview))


def test_a_registered_frame_is_read_as_it_was():
    db, frame = cf.connect(), pd.DataFrame({"k": ["a", "b"], "n": [1, 2]}).set_index("k")
    db.register("Trips", frame)
    frame.loc["a", "n"] = 99
    flow = cf.Flow(db=db)
    assert rows(flow.table("trips").arithmetic(n="n / 2")) == [("a", 0), ("b", 1)]
    assert "registered frame" in str(refusal(flow.to_yaml, portable=True))


def test_a_registered_frame_keeps_its_times():
    db, times = cf.connect(), pd.to_datetime(["2024-01-31 23:30", "2024-02-01 00:30"], utc=True).as_unit("ns")
    db.register("t", pd.DataFrame({"month": pd.period_range("2024-01", periods=2, freq="M")}, index=times))
    source = cf.Flow(db=db).table("t")
    assert rows(source.filter(end="2024-01-31", time_column="index")) == [
        ("2024-01-31T23:30:00Z", pd.Timestamp("2024-01-01"))
    ]
    days = source.resample("1day", time_column="index", month="count")
    assert rows(days) == [("2024-01-31T00:00:00Z", 1), ("2024-02-01T00:00:00Z", 1)]


@pytest.mark.parametrize(
    ("name", "frame"),
    [
        (5, pd.DataFrame({"n": [1]})),
        ("t", pd.DataFrame()),
        ("t", pd.DataFrame({"n": [1], "N": [2]})),
        ("t", pd.DataFrame({"n": [1j, 2j]})),
    ],
)
def test_a_frame_that_cannot_be_read_is_refused_and_spoils_nothing(name, frame):
    db = cf.connect()
    refusal(db.register, name, frame)
    assert rows(cf.Flow(db=db).custom("SELECT 1")) == [(1,)]


@pytest.mark.parametrize(("choice", "expected"), [("USE s", 2), ("SET search_path = 's,main'", 2), ("USE other", 3)])
def test_a_duckdb_connection_keeps_its_search_path(choice, expected):
    with duckdb.connect() as connection:
        connection.execute("CREATE SCHEMA s; ATTACH ':memory:' AS other")
        for n, table in enumerate(("main.t", "s.t", "other.t"), 1):
            connection.execute(f"CREATE TABLE {table} AS SELECT {n} AS n")
        connection.execute(choice)
        assert rows(cf.Flow(db=cf.connect(connection)).table("t")) == [(expected,)]
