"""Writes into tables that someone else made, with their constraints, policies and readers."""

import psycopg
import pytest

import cteflow_nb as cf
from tests.support.postgres import execute, load_fleet
from tests.writing.helpers import MODES, T, create, flow_of, psql, refusal, table, values, write


def test_a_generated_column_is_left_to_the_table(store):
    create(store, f"k int, v int, twice int GENERATED ALWAYS AS (2 * v) {'STORED' * store.is_postgres}")
    write(store, "(1, 10)")
    write(store, "(1, 11)", "upsert", primary_key="k")
    assert "always generates twice: leave that out" in refusal(flow_of(store, f"SELECT * FROM {T}", "overwrite").write)
    assert table(store) == [(1, 11, 22)]


def test_identities_and_a_domain_s_default_fill_columns_that_are_left_out(pg):
    pg.run("CREATE DOMAIN grade AS int DEFAULT 3")
    create(pg, "id int GENERATED ALWAYS AS IDENTITY, k int, v int, g grade")
    write(pg, "(7, 10)")
    write(pg, "(7, 11)", "upsert", primary_key="k")
    assert "always generates id" in refusal(write, pg, "(5, 5, 5)", names="id, k, v")
    assert table(pg) == [(1, 7, 11, 3)]


@pytest.mark.parametrize("action", ["CASCADE", "SET NULL"])
def test_a_key_of_the_table_to_itself_does_not_act_on_the_new_rows(pg, action):
    create(pg, f"k int PRIMARY KEY, v int REFERENCES {T} ON DELETE {action}")
    write(pg, "(1, NULL), (2, 1)")
    assert "through a foreign key" in refusal(write, pg, "(1, NULL), (2, 1)", "overwrite")
    assert table(pg) == [(1, None), (2, 1)]


def test_overwrite_does_not_cascade_from_a_partition(pg):
    write(pg, "(1, 10)", primary_key="k", partition_by="k")
    pg.run(f"CREATE TABLE notes (k int REFERENCES {T}_1 ON DELETE CASCADE); INSERT INTO notes VALUES (1)")
    assert "rows of notes, through a foreign key" in refusal(write, pg, "(1, 11)", "overwrite")


@pytest.mark.parametrize("when", ["", "DEFERRABLE INITIALLY DEFERRED"])
def test_overwrite_keeps_a_foreign_key_or_shows_the_value_that_breaks_it(pg, when):
    write(pg, "(1, 10), (2, 20)", primary_key="k")
    pg.run(f"CREATE TABLE notes (k int REFERENCES {T} {when}); INSERT INTO notes VALUES (1)")
    write(pg, "(1, 11)", "overwrite")
    message = refusal(flow_of(pg, values("(2, 20)"), "overwrite").write, dry_run=True)
    assert message.startswith("out (Output): ")
    assert 'Key (k)=(1) is still referenced from table "notes".' in message
    assert table(pg) == [(1, 11)]


def test_rows_that_a_policy_hides_are_neither_left_behind_nor_repeated(pg, server):
    create(pg, "k int, v int")
    database = pg.url.rpartition("/")[2]
    role = f"tenant_{database}"
    pg.run(
        f"INSERT INTO {T} VALUES (1, -1); ALTER TABLE {T} ENABLE ROW LEVEL SECURITY;"
        f"CREATE POLICY own ON {T} USING (v > 0); CREATE ROLE {role} LOGIN PASSWORD 'x';"
        f"GRANT USAGE ON SCHEMA processed_custom_data TO {role}; GRANT ALL ON {T} TO {role}"
    )
    with cf.connect(server.url(database, f"{role}:x")) as pg.db:
        for mode in MODES[:3]:
            assert "row-level security could hide rows" in refusal(write, pg, "(1, 1)", mode, primary_key="k")
        write(pg, "(2, 20)")
    assert table(pg) == [(1, -1), (2, 20)]


def test_texts_that_are_one_key_in_the_table_count_as_repeated(pg):
    pg.run("CREATE EXTENSION citext")
    create(pg, "k citext PRIMARY KEY, v int")
    write(pg, "('a', 0)")
    assert "is repeated in the result" in refusal(write, pg, "('a', 1), ('A', 2)", "upsert", primary_key="k")


def test_upsert_changes_a_value_that_is_equal_but_not_the_same(store):
    if store.is_postgres:
        store.run("CREATE EXTENSION citext")
    create(store, f"k int, v {'citext' if store.is_postgres else 'text COLLATE nocase'}")
    assert [write(store, f"(1, '{v}')", "upsert", primary_key="k").rows for v in "aAA"] == [1, 1, 0]
    assert table(store) == [(1, "A")]


def test_a_timestamp_does_not_go_into_a_time_of_day(store):
    create(store, "k int, v time")
    assert "cast it in the flow" in refusal(write, store, "(1, timestamp '2024-01-01 03:00')")


def test_an_output_that_reads_another_s_table_through_views_goes_after_it(store):
    write(store, "(1, 10)")
    store.run(
        f"CREATE VIEW near AS WITH c AS (SELECT * FROM {T}) SELECT * FROM c; CREATE VIEW far AS SELECT * FROM near"
    )
    flow = cf.Flow(db=store.db)
    flow.custom("SELECT count(*) AS n FROM (SELECT 1 AS one) AS s, far").output("u", "overwrite")
    flow.custom(f"WITH u AS ({values('(2, 20)')}) SELECT * FROM u").output("t")
    flow.write()
    assert store.run("TABLE processed_custom_data.u") == [(2,)]


def test_a_schema_in_the_table_s_name_is_warned_of():
    (problem,) = cf.Flow().custom("SELECT 1 AS k").output("reports.trips").flow.validate()
    assert (problem.field, problem.severity, "output_schema" in problem.message) == ("table_name", "warning", True)


@pytest.mark.parametrize("options", [{}, {"partition_by": "k"}])
def test_a_reader_with_an_older_snapshot_sees_the_old_rows(pg, options):
    write(pg, "(1, 10)", **options)
    with psycopg.connect(pg.url) as early, psycopg.connect(pg.url) as reading:
        for reader, first in ((early, "SELECT 1"), (reading, f"TABLE {T}")):
            reader.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            reader.execute(first)
        write(pg, "(2, 20)", "overwrite", **options)
        assert [reader.execute(f"TABLE {T}").fetchall() for reader in (early, reading)] == [[(1, 10)]] * 2
    assert table(pg) == [(2, 20)]


def test_psql_and_write_give_the_table_of_plain_sql_in_every_mode(server, tmp_path):
    expected = """SELECT date_trunc('day', device_time, 'America/Sao_Paulo'), device_id, max(speed)
        FROM raw_telematics_data.tracking_data_core GROUP BY 1, 2 ORDER BY 1, 2"""
    with server.database() as url, cf.connect(url) as db:
        load_fleet(url, devices=2, hours=30)
        flow = cf.Flow(db=db, timezone="America/Sao_Paulo")
        days = flow.telematics("tracking_data_core").resample("1day", group_by=["device_id"], speed="max")
        options = {"primary_key": ["device_id", "device_time"], "partition_by": "DATE(device_time)"}
        for mode in MODES:
            days.output(mode, mode, skip_existing=mode == "append", **options)
        flow.to_script(tmp_path / "days.sql")
        for way in (lambda: psql(url, tmp_path / "days.sql").check_returncode(), flow.write):
            execute(url, "DROP SCHEMA IF EXISTS processed_custom_data CASCADE")
            for _ in range(2):
                way()
            for mode in MODES:
                assert execute(url, f"TABLE processed_custom_data.{mode} ORDER BY 1, 2") == execute(url, expected)


def test_a_time_column_that_the_result_lacks_is_warned_of(store):
    flow = cf.Flow(db=store.db).custom("SELECT now() AS seen").output("t", time_column="sean").flow
    with pytest.warns(cf.FlowWarning, match='no index is made. Did you mean "seen"'):
        assert flow.write().rows == 1
