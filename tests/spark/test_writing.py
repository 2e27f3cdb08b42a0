"""Writes to Spark's catalog tables."""

import datetime as dt
import signal
import threading

import pytest

import cteflow_nb as cf
from tests.canvas.page import Page
from tests.support.designer import eventually
from tests.support.rows import refusal

TABLE = "processed_custom_data.t"


def output(flow, values, names="id, v", **options):
    return flow.custom(f"SELECT * FROM (VALUES {values}) AS given ({names})", id="given").output(
        "t", id="out", **options
    )


def stored(flow, columns="id, v", table=TABLE):
    return sorted(map(tuple, flow.db._spark.sql(f"SELECT {columns} FROM {table}").collect()), key=str)


def counts(node, **options):
    (table,) = node.write(**options).tables
    return table.inserted, table.updated, table.deleted


def test_append_goes_by_name_and_overwrite_loses_nothing_when_it_fails(flow):
    assert counts(output(flow, "(1, 'a')"), dry_run=True) == (1, 0, 0)
    assert "processed_custom_data" not in flow.db.tables()
    assert counts(flow["out"]) == (1, 0, 0)
    assert counts(output(flow, "('b', 2::bigint), ('c', 3)", "v, id")) == (2, 0, 0)
    assert "cannot hold these values exactly: 4.5" in str(refusal(output(flow, "(4.5, 'd')").write))
    assert "The table lacks extra" in str(refusal(output(flow, "(4, 'd', 1)", "id, v, extra").write))
    flow.custom(f"SELECT 6 / (id - 3) AS id, v FROM {TABLE}", id="given")
    assert "zero" in str(refusal(flow["given"].output("t", mode="overwrite", id="out").write))
    assert stored(flow) == [(1, "a"), (2, "b"), (3, "c")]
    flow.db._spark.sql(f"ALTER TABLE {TABLE} SET TBLPROPERTIES ('team' = 'it\\'s ours', 'comment' = 'Kept')")
    own = flow.custom(f"SELECT id * 10 AS id, v, true AS more FROM {TABLE} WHERE id < 3", id="given")
    assert counts(own.output("t", mode="overwrite", add_columns=True, id="out")) == (2, 0, 3)
    assert stored(flow, "*") == [(10, "a", True), (20, "b", True)]
    assert flow.db.tables()["processed_custom_data"] == ["t"]
    assert flow.db._spark.sql(f"SHOW TBLPROPERTIES {TABLE} ('team')").first().value == "it's ours"
    assert flow.db._spark.catalog.getTable(TABLE).description == "Kept"


def test_an_external_table_stays_in_its_folder(flow, tmp_path):
    flow.db._spark.sql("CREATE SCHEMA processed_custom_data")
    flow.db._spark.sql(f"CREATE TABLE {TABLE} USING json LOCATION '{tmp_path / 't'}' AS SELECT 1 AS id, 'old' AS v")
    assert counts(output(flow, "(2, 'new')", mode="overwrite")) == (1, 0, 1)
    assert "".join(file.read_text() for file in tmp_path.glob("t/*.json")) == '{"id":2,"v":"new"}\n'
    assert flow.db.tables()["processed_custom_data"] == ["t"]


def made(flow, definition, rows="(1, 'old')"):
    spark = flow.db._spark
    spark.sql("CREATE SCHEMA IF NOT EXISTS processed_custom_data")
    spark.sql(f"CREATE TABLE {TABLE} {definition}")
    spark.sql(f"INSERT INTO {TABLE} VALUES {rows}")
    return spark


def test_an_overwrite_keeps_a_cache_and_the_properties_that_spark_hides(flow, setting):
    spark = made(flow, "(id int, v string) USING parquet")
    spark.sql(f"CACHE LAZY TABLE {TABLE}")
    output(flow, "(2, 'new')", mode="overwrite").write()
    assert spark.catalog.isCached(TABLE)
    spark.sql(f"UNCACHE TABLE {TABLE}")
    spark.sql(f"ALTER TABLE {TABLE} SET TBLPROPERTIES ('source.url' = 'on paper')")
    output(flow, "(3, 'newer')", mode="overwrite").write()
    with setting("spark.sql.redaction.options.regex", "nothing"):
        assert spark.sql(f"SHOW TBLPROPERTIES {TABLE} ('source.url')").first().value == "on paper"
    assert stored(flow) == [(3, "newer")]


def test_an_overwrite_leaves_no_old_partition_whatever_the_tables_own_mode(flow, tmp_path):
    options = f"OPTIONS (partitionOverwriteMode 'dynamic') LOCATION '{tmp_path / 't'}'"
    made(flow, f"(id int, v string) USING parquet PARTITIONED BY (v) {options}", "(1, 'it\\'s'), (2, NULL), (3, 'c')")
    assert counts(output(flow, "(4, 'c')", mode="overwrite")) == (1, 0, 3)
    assert stored(flow) == [(4, "c")]
    output(flow, "(5, 'it''s'), (6, NULL)").write()
    assert stored(flow) == [(4, "c"), (5, "it's"), (6, None)]


def test_a_write_sees_what_another_session_wrote_to_its_table(flow):
    spark = made(flow, "(ID int, V string) USING parquet")
    reader, other = cf.Flow("reader", flow.db).table("t", schema="processed_custom_data"), spark.newSession()
    assert len(reader.to_pandas()) == 1
    other.sql(f"INSERT INTO {TABLE} VALUES (2, 'theirs')")
    assert counts(output(flow, "(2, 'ours'), (3, 'ours')", primary_key="id", skip_existing=True)) == (1, 0, 0)
    assert reader.to_pandas()["V"].sort_values().tolist() == ["old", "ours", "theirs"]
    other.sql(f"INSERT OVERWRITE {TABLE} VALUES (4, 'theirs')")
    assert "Call spark.catalog.refreshTable" in str(refusal(reader.to_pandas))


def test_a_refused_write_leaves_the_table_as_it_was(flow):
    made(flow, "(id int, v varchar(4)) USING csv OPTIONS (nullValue 'NA')")
    lossy = output(flow, "(2, ' a'), (3, E'a\\nb'), (4, 'NA'), (5, 'fine')")
    message = str(refusal(lossy.write))
    assert [row in message for row in ("('2', ' a')", "('3', 'a\\nb')", "('4', 'NA')", "fine")] == [True] * 3 + [False]
    assert "v holds 4 characters" in str(refusal(lambda: output(flow, "(2, 'longer')").write(dry_run=True)))
    assert "id is integer in" in str(refusal(output(flow, "(3000000000, 'a')").write))
    assert "not partitioned in this way" in str(refusal(output(flow, "(2, 'a')", partition_by="v").write))
    assert flow.db.tables()["processed_custom_data"] == ["t"]
    failing = flow.custom(f"SELECT 1 / (id - 1) AS id, v, 1 AS more FROM {TABLE}")
    assert "zero" in str(refusal(failing.output("t", add_columns=True, id="out").write))
    assert "Use the letters a to z" in str(refusal(failing.output("a b").write))
    output(flow, "(2, 'a, b')").write()
    assert stored(flow, "*") == [(1, "old"), (2, "a, b")]


@pytest.mark.parametrize("folder", ["plain", "My Données 100%"])
def test_an_overwrite_brings_cached_queries_of_the_table_up_to_date(flow, tmp_path, folder):
    flow.db._spark.sql(f"CREATE SCHEMA processed_custom_data LOCATION '{tmp_path / folder}'")
    spark = made(flow, "(id int, v string) USING parquet")
    cached = spark.sql(f"SELECT count(*) FROM {TABLE}").cache()
    assert cached.first()[0] == 1
    assert counts(output(flow, "(2, 'a'), (3, 'b')", mode="overwrite")) == (2, 0, 1)
    assert flow.custom(f"SELECT count(*) AS n FROM {TABLE}").preview()["n"].tolist() == [2]
    assert spark.sql(f"SELECT count(*) FROM {TABLE}").first()[0] == 2
    cached.unpersist()


@pytest.mark.parametrize("provider", ["org.apache.spark.sql.parquet", "jdbc"])
def test_no_format_loses_its_rows_to_a_query_that_reads_them_or_fails(flow, provider):
    spark, url = flow.db._spark, "jdbc:derby:memory:written;create=true"
    spark.sql("CREATE SCHEMA processed_custom_data")
    rows = spark.sql("SELECT explode(array(1, 2)) AS N")
    if provider == "jdbc":
        rows.write.jdbc(url, "T")
        spark.sql(f"CREATE TABLE {TABLE} USING jdbc OPTIONS (url '{url}', dbtable 'T')")
    else:
        rows.write.format(provider).saveAsTable(TABLE)

    def overwritten(value):
        return flow.custom(f'SELECT {value} AS "N" FROM {TABLE}', id="given").output("t", mode="overwrite", id="out")

    assert counts(overwritten('"N" + 10')) == (2, 0, 2)
    assert "zero" in str(refusal(overwritten('1 / ("N" - 12)').write))
    assert stored(flow, "N") == [(11,), (12,)]


def test_an_interrupt_names_the_tables_that_stay(flow):
    flow.custom("SELECT 1 AS id").output("first")
    flow.custom("SELECT max(md5(n::text)) AS v FROM generate_series(1, 2000000000) AS g (n)").output("t")

    def interrupt():
        eventually(lambda: flow.db._spark.catalog.tableExists("processed_custom_data.first"))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt, match=r"written before, and stay: .*first"):
        flow.write()


def test_the_designer_promises_no_transaction_and_names_the_tables_that_a_cancel_leaves(flow):
    flow.custom("SELECT 1 AS id").output("first")
    flow.custom("SELECT max(md5(n::text)) AS v FROM generate_series(1, 2000000000) AS g (n)").output("t")
    page = Page(flow)
    try:
        plan = page.plan(node=None)
        assert plan["atomic"] is False
        request = page.start("write", node=None, dry_run=False, seen=plan["seen"])
        eventually(lambda: flow.db._spark.catalog.tableExists("processed_custom_data.first"))
        page.cancel(commands=["write"])
        assert (
            page.answer(request)["error"]["remains"]
            == "These were written before, and stay: processed_custom_data.first."
        )
    finally:
        page.designer.close()


def test_keys_and_checks_are_tested_before_the_table_changes(flow):
    assert "repeated in the result: (1) 2 times" in str(
        refusal(output(flow, "(1, 'a'), (1, 'b')", primary_key="id").write)
    )
    output(flow, "(1, 'a')", primary_key="id").write()
    assert "already has these values" in str(refusal(output(flow, "(1, 'x'), (2, 'b')", primary_key="id").write))
    assert counts(output(flow, "(1, 'x'), (2, 'b')", primary_key="id", skip_existing=True)) == (1, 0, 0)
    assert "1 of the rows failed" in str(refusal(flow["given"].check("id > 1").output("t", id="out").write))
    assert stored(flow) == [(1, "a"), (2, "b")]


def test_partitions_go_by_the_flows_days_and_an_overwrite_replaces_them_all(flow, setting):
    flow.timezone, options = "Asia/Tokyo", {"partition_by": "DATE(v)", "mode": "overwrite"}
    output(flow, "(1, TIMESTAMPTZ '2024-01-01 14:59+00'), (2, '2024-01-01 15:00+00')", **options).write()
    assert flow.db._spark.sql(f"SHOW PARTITIONS {TABLE}").count() == 2
    assert stored(flow, "id, v_day") == [(1, dt.date(2024, 1, 1)), (2, dt.date(2024, 1, 2))]
    with setting("spark.sql.sources.partitionOverwriteMode", "dynamic"):
        output(flow, "(3, TIMESTAMPTZ '2024-01-02 00:00+00')", **options).write()
    assert stored(flow, "id, v_day") == [(3, dt.date(2024, 1, 2))]
    flow["given"].output("flat", id="out").write()
    assert "not partitioned in this way" in str(refusal(flow["given"].output("flat", id="out", **options).write))
    blank = flow.custom("SELECT 1 AS id, '' AS v").output("by_text", partition_by="v")
    assert 'read the partition "" back as NULL' in str(refusal(blank.write))


@pytest.mark.parametrize(("mode", "words"), [("upsert", "needs MERGE, which a table of parquet files lacks"), ("incremental", "cannot replace part")])  # fmt: skip
def test_what_plain_tables_cannot_do_is_refused_before_one_is_made(flow, mode, words):
    assert words in str(refusal(output(flow, "(1, now())", "id, device_time", mode=mode, primary_key="id").write))
    assert "processed_custom_data" not in flow.db.tables()


def test_no_table_is_written_if_a_later_one_does_not_fit(flow):
    flow.custom("SELECT 1 AS id").output("first")
    output(flow, "(1, 'a')", mode="upsert", primary_key="id")
    assert "an upsert needs MERGE" in str(refusal(flow.write))
    assert "processed_custom_data" not in flow.db.tables()


def test_an_upsert_merges_where_the_format_can(flow, spark_session):
    spark_session.catalog.setCurrentCatalog("memory")
    try:
        options = {"mode": "upsert", "primary_key": "id"}
        output(flow, "(1, 'a'), (2, NULL), (3, 'c')", **options).write()
        assert counts(output(flow, "(1, 'a'), (2, 'b'), (4, 'd')", **options)) == (1, 1, 0)
        assert counts(flow["out"]) == (0, 0, 0)
        assert stored(flow) == [(1, "a"), (2, "b"), (3, "c"), (4, "d")]
        flow["given"].output("plain", id="out", **options).write()
        assert "needs MERGE, which this table's format lacks" in str(refusal(flow["out"].write))
    finally:
        spark_session.catalog.setCurrentCatalog("spark_catalog")
