"""Spark as a connection: its catalog, frames, cancelling, runs and entities."""

import datetime as dt
import os
import signal
import subprocess
import sys
import threading
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

import cteflow_nb as cf
from tests.canvas.page import Page
from tests.ontology.helpers import ids, node, plain, resolved
from tests.support.designer import eventually
from tests.support.postgres import free_port
from tests.support.rows import refusal, rows

SLOW = "SELECT sum(length(md5(n::text))) FROM generate_series(1, 2000000000) AS g (n)"


def test_the_catalog_has_schemas_tables_and_columns(spark):
    assert spark.tables()["raw_business_data"] == ["labels", "order"]
    assert spark.columns("Readings", "raw_telematics_data") == {"device_id": "integer", "device_time": "timestamptz", "speed": "integer", "note": "text"}  # fmt: skip
    assert 'Did you mean "readings"' in str(refusal(spark.columns, "reading", "raw_telematics_data"))


def test_to_spark_is_lazy_and_is_of_the_users_session(flow, spark_session):
    failing = flow.telematics("readings").arithmetic(bad="1 / (speed - 10)").to_spark()
    assert failing.columns == ["device_id", "device_time", "speed", "note", "bad"]
    halves = flow.telematics("readings").arithmetic(speed="speed / 20").aggregate("device_id", speed="sum").to_spark()
    assert sorted(map(tuple, halves.join(spark_session.range(2).toDF("device_id"), "device_id").collect())) == [(1, 3)]
    assert sorted(map(tuple, spark_session.sql(flow.compile().sql).collect())) == [(1, 3), (2, 3)]
    assert "-- Aggregate\na_aggregate_1 AS (" in flow.compile().sql
    assert "speed / 20" in flow.compile(dialect="postgres").sql
    assert "needs a connection to Spark" in str(refusal(cf.Flow(db=cf.connect()).custom("SELECT 1").to_spark))


def test_a_refusal_names_the_node_and_the_construct(flow):
    error = refusal(flow.telematics("readings").filter("age(device_time, now()) > '1 day'", id="old").preview)
    assert (error.problems[0].node, error.problems[0].item) == ("old", 0)
    assert "age() cannot be translated for Spark" in str(error)
    assert "cannot be translated for Spark" in str(refusal(cf.Flow(db=flow.db, dialect="duckdb").custom("FROM range(1)").preview))  # fmt: skip


def test_frames_keep_their_values_and_leave_no_view_behind(spark_session):
    values = {
        "Big": pa.array([2**63 + 1, None], pa.uint64()),
        "a b": pa.array(["x", "x"]).dictionary_encode(),
        "wall": [dt.datetime(2024, 3, 10, 0, 30), None],  # the session's clocks skip it
        "span": [-dt.timedelta(days=1, seconds=1.5), None],
        "raw": [b"\0\xff", None],
        "nested": [{"k": [1, None]}, None],
        "price": [Decimal("0.00000010"), None],
    }
    before = spark_session.catalog.listTables()
    with cf.connect(spark_session) as db:
        db.register("Mine", pa.table(values))
        db.register("theirs", spark_session.range(1).selectExpr("tinyint(127) AS small"))
        flow = cf.Flow(db=db)
        found = flow.custom("SELECT mine.*, small + small AS twice FROM mine, theirs").filter('"Big" > 0').to_pandas(decimals=True)  # fmt: skip
        assert plain(found) == [(2**63 + 1, "x", values["wall"][0], values["span"][0], b"\0\xff", {"k": [1, None]}, values["price"][0], 254)]  # fmt: skip
    assert spark_session.catalog.listTables() == before


def test_a_timeout_and_an_interrupt_cancel_the_job(flow, spark_session, monkeypatch):
    monkeypatch.setattr(flow.db, "timeout", 1)
    assert "timeout of 1 s" in str(refusal(flow.custom(SLOW).preview))
    monkeypatch.undo()
    threading.Timer(1.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        flow.to_pandas()
    eventually(lambda: list(spark_session.sparkContext.statusTracker().getActiveJobsIds()), [])
    assert rows(flow.custom("SELECT 1")) == [(1,)]


def test_a_setting_under_which_rows_would_differ_is_refused(spark_session, setting):
    with setting("spark.sql.parser.escapedStringLiterals", "true"):
        assert "escapedStringLiterals" in str(refusal(cf.connect, spark_session))


def test_a_server_that_is_not_there_is_given_up_on_and_its_token_is_not_shown():
    error = refusal(cf.connect, f"sc://127.0.0.1:{free_port()}/;token=hush")
    assert "could not connect to Spark" in str(error)
    assert not any(word in str(error) for word in ("hush", "RpcError"))


def test_without_pyspark_nothing_imports_it_and_asking_says_what_to_install():
    script = "import sys; sys.modules['pyspark'] = None; import cteflow_nb as cf; cf.Flow(db=cf.demo(hours=1)).telematics('states').preview(); cf.Ontology; cf.connect('sc://127.0.0.1')"  # fmt: skip
    assert "pip install 'cteflow-nb[spark]'" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr  # fmt: skip


def test_a_run_pauses_loops_resumes_and_keeps_order_and_types(flow, spark_session):
    flow.variable("by", 1)
    before = spark_session.catalog.listTables()
    mean = flow.telematics("readings").aggregate("device_id", speed="avg").sort("device_id", descending=True)
    each = mean.arithmetic(share="round(speed_avg / 4 / {by})", id="each")
    flow.container("loop", [each], loop={"by": [1, 3]}, combine=True)
    last = each.arithmetic(bad="1 / (device_id - 1)", id="last")
    last.output("shares", mode="overwrite")
    last.breakpoint = True
    run = flow.run()
    assert (run.status, list(run.to_pandas("each")["share"])) == ("paused", [18, 8, 6, 3])
    assert (run.resume().status, run.error.problems[0].node) == ("failed", "last")
    each.arithmetic(bad="device_id", id="last")
    assert (run.resume().status, run.written[0].rows) == ("done", 4), run.error
    run.close()
    assert spark_session.catalog.listTables() == before


def test_the_designer_checks_counts_and_previews(flow):
    flow.telematics("readings", id="points").filter("speed > 20", id="fast")
    page = Page(flow)
    try:
        eventually(lambda: page.status["checks"] > 0)
        assert len(page.preview(node="fast")["rows"]) == 3
        eventually(lambda: page.sizes.get("fast", {}).get("rows"), 3)
        assert "raw_business_data" in str(page.catalog())
    finally:
        page.designer.close()


def test_entities_and_their_ids_are_those_of_duckdb(spark_session):
    size = 24
    people = pd.DataFrame({"id": [*range(size), 3], "cpf": [f"{n // 2:011}" for n in range(size)] + [" "], "email": [f"M{(n + 1) // 2 % 9}+x@example.com" if n < 14 else None for n in range(size + 1)]})  # fmt: skip
    calls = pd.DataFrame({"id": ["a", "b"], "cpf": ["000.000.000-11", None], "phone": ["(11) 98765-4321", "+5511987654321"], "boss": [0, 99]})  # fmt: skip
    edge = {"type": "E", "source": "clean/calls", "from": {"label": "P", "match_field": "phone"}, "to": {"label": "P", "join_key": "boss", "connector_instance": "hr"}}  # fmt: skip
    nodes, found = [node("people", "cpf", "email", connector_instance="hr"), node("calls", "cpf", "phone")], []
    for db in (cf.connect(spark_session), cf.connect()):
        db.register("people", spark_session.createDataFrame(pa.table(people)).repartition(3) if not found else people)
        db.register("calls", calls)
        first = resolved(db, *nodes, edges=[edge])
        db.register("calls", calls.assign(cpf=["00000000011", "00000000010"]))
        graph = resolved(db, *nodes)
        entity = graph.find("11 98765 4321")["entity_id"][0]
        told = (
            graph.conflicts("P", entity),
            graph.merges().drop(columns="merged_at"),
            first.edges("E"),
            first.unresolved("E"),
        )
        flow = cf.Flow(db=db).table("p", schema="ontology", columns=["id", "cpf"])
        found.append((ids(first), ids(graph), sorted(rows(flow)), *map(plain, told), len(graph.explain(("people", 20), ("people", 23)))))  # fmt: skip
        db.close()
    spark_session.sql("DROP SCHEMA ontology CASCADE")
    assert found[0] == found[1]
    assert all(found[0])


def test_no_name_of_a_table_clashes_with_those_in_a_summary(spark_session):
    rows = pd.DataFrame({"at": pd.to_datetime(["2026-01-01", "2026-01-02"]), "k": ["x", "y"], "n": [1, 2]})
    with cf.connect(spark_session) as db:
        for name in (names := ("A", "T", "Points")):
            db.register(name, rows)
        node = cf.Flow("named", db).custom(" UNION ALL ".join(f'SELECT * FROM "{name}"' for name in names))
        assert node.profile()["distinct"].tolist() == [2, 2, 2]
        assert node.chart(value="n")._repr_html_().count("<svg") == 1
        assert node.pivot("k", "n", "max", group_by=["at"]).preview().columns.tolist() == ["at", "x", "y"]
