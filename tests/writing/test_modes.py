import pandas as pd
import pytest

import cteflow_nb as cf
from tests.writing.helpers import MODES, T, create, flow_of, refusal, table, values, write

TIMED = "k, device_time"


@pytest.mark.parametrize("mode", MODES)
def test_a_first_write_makes_the_schema_the_table_its_key_and_a_time_index(store, mode):
    rows = "(1, TIMESTAMP '2024-01-01'), (2, TIMESTAMP '2024-01-02')"
    written = write(store, rows, mode, TIMED, primary_key=["K"])
    assert (written.rows, written.tables[0].created, written.tables[0].table) == (2, True, T)
    assert [row[0] for row in table(store)] == [1, 2]
    with pytest.raises(Exception, match=r"(?i)duplicate key"):
        store.run(f"INSERT INTO {T} VALUES (1, NULL)")
    indexes = "SELECT indexdef FROM pg_indexes" if store.is_postgres else "SELECT sql FROM duckdb_indexes()"
    assert sum("(device_time)" in text for (text,) in store.run(indexes)) == 1


def test_append_matches_columns_by_name(store):
    write(store, "(1, 10)")
    write(store, "(20, 2)", names="v, k")
    assert table(store) == [(1, 10), (2, 20)]


@pytest.mark.parametrize("key", ["", ", PRIMARY KEY (k)", ", UNIQUE (k)"])
def test_append_refuses_or_skips_keys_that_exist(store, key):
    create(store, f"k int, v int{key}")
    write(store, "(1, 10), (2, 20)", primary_key="k")
    assert "already has these values of the key (k): (2)." in refusal(write, store, "(2, 0), (3, 30)", primary_key="k")
    assert write(store, "(2, 0), (3, 30)", primary_key="k", skip_existing=True).rows == 1
    assert table(store) == [(1, 10), (2, 20), (3, 30)]


@pytest.mark.parametrize("key", ["", ", PRIMARY KEY (k)"])
def test_upsert_changes_only_what_differs(store, key):
    create(store, f"k int, v int{key}")
    write(store, "(1, 10), (2, NULL), (3, 30)", "upsert", primary_key="k")
    changes = [write(store, "(1, 10), (2, 21), (4, NULL)", "upsert", primary_key="k").tables[0] for _ in range(2)]
    assert [(change.inserted, change.updated) for change in changes] == [(1, 1), (0, 0)]
    assert table(store) == [(1, 10), (2, 21), (3, 30), (4, None)]


def test_upsert_takes_rows_of_only_a_key_and_values_with_no_equality(pg):
    for _ in range(2):
        write(pg, "(1, 2)", "upsert", primary_key=["k", "v"])
    assert table(pg) == [(1, 2)]
    pg.run(f"DROP TABLE {T}")
    counts = [write(pg, f"(1, '[{n}]'::json)", "upsert", primary_key="k").rows for n in (1, 1, 2)]
    assert (counts, pg.run(f"TABLE {T}")) == ([1, 0, 1], [(1, [2])])


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize(("mode", "skip"), [*((mode, False) for mode in MODES), ("append", True)])
def test_repeated_and_null_keys_are_refused_with_samples(store, mode, skip, exists):
    day = "DATE '2024-01-01'"
    options = {"mode": mode, "names": TIMED, "primary_key": "k", "skip_existing": skip}
    if exists:
        write(store, f"(7, {day})", **options)
    assert "is repeated in the result: (7) 2 times." in refusal(write, store, f"(7, {day}), (7, {day})", **options)
    with pytest.raises(cf.FlowError, match=r"is NULL in some rows: \(NULL\)") as caught:
        write(store, f"(1, {day}), (NULL, {day})", **options)
    assert [(problem.node, problem.field) for problem in caught.value.problems] == [("out", "primary_key")]
    assert store.db.tables().get("processed_custom_data") == (["t"] if exists else None)


def test_overwrite_may_read_its_own_table(store):
    write(store, "(1, 10), (2, 20)", primary_key="k")
    store.run(f"CREATE VIEW seen AS SELECT * FROM {T}")
    for source in (T, "seen"):
        written = flow_of(store, f"SELECT k, v + 1 AS v FROM {source}", "overwrite", primary_key="k").write()
    assert (table(store), written.tables[0].deleted) == ([(1, 12), (2, 22)], 2)


@pytest.mark.parametrize("where", ["false", "k > 5"])
def test_overwrite_with_no_rows_empties_the_table(store, where):
    write(store, "(1, 10), (2, 20)")
    written = flow_of(store, f"{values('(1, 1)')} WHERE {where}", "overwrite").write()
    assert (table(store), written.rows, written.tables[0].deleted) == ([], 0, 2)


def test_overwrite_keeps_views_grants_and_indexes(pg):
    write(pg, "(1, 10)")
    pg.run(f"CREATE VIEW seen AS TABLE {T}; GRANT SELECT ON {T} TO pg_monitor; CREATE INDEX mine ON {T} (v)")
    write(pg, "(2, 20)", "overwrite")
    kept = f"has_table_privilege('pg_monitor', '{T}', 'SELECT'), to_regclass('processed_custom_data.mine') IS NOT NULL"
    assert pg.run(f"SELECT *, {kept} FROM seen") == [(2, 20, True, True)]


def test_overwrite_does_not_cascade_into_other_tables(pg):
    write(pg, "(1, 10)", primary_key="k")
    pg.run(f"CREATE TABLE notes (k int REFERENCES {T} ON DELETE CASCADE); INSERT INTO notes VALUES (1)")
    assert "rows of notes, through a foreign key" in refusal(write, pg, "(1, 11)", "overwrite")
    assert pg.run("TABLE notes") == [(1,)]


@pytest.mark.parametrize("mode", MODES[:3])
def test_other_columns_are_refused_or_added(store, mode):
    write(store, "(1, 10)", primary_key="k")
    message = refusal(write, store, "(2, 'x')", mode, "k, w", primary_key="k")
    assert "The table lacks w (" in message
    assert "The result lacks v:" in message
    written = write(store, "(2, 20, 'x')", mode, "k, v, w", primary_key="k", add_columns=True)
    assert written.tables[0].added_columns == ("w",)
    assert table(store) == [(1, 10, None), (2, 20, "x")][mode == "overwrite" :]


def test_a_column_with_a_default_may_be_left_out(store):
    create(store, "k int, v int, source text DEFAULT 'flow'")
    write(store, "(1, 10)")
    assert table(store) == [(1, 10, "flow")]


@pytest.mark.parametrize(
    ("kind", "fits", "kept", "unfit"),
    [
        ("int", "2.0", "2", "2.5"),
        ("smallint", "3::bigint", "3", "70000::bigint"),
        ("numeric(4, 1)", "1.50", "1.5", "1.55"),
        ("real", "0.5::float8", "0.5", "0.1::float8"),
        ("date", "TIMESTAMP '2024-01-02'", "2024-01-02", "TIMESTAMP '2024-01-02 03:00'"),
    ],
)
def test_a_value_goes_into_another_type_only_if_it_stays_the_same(store, kind, fits, kept, unfit):
    create(store, f"k int, v {kind}")
    write(store, f"(1, {fits})", "upsert", primary_key="k")
    assert "cannot hold these values exactly" in refusal(write, store, f"(2, {unfit})")
    assert "cast it in the flow" in refusal(write, store, "(2, 'text')")
    assert table(store, "k, CAST(v AS text)") == [(1, kept)]


def test_text_is_not_cut_short(pg):
    create(pg, "k int, v varchar(3)")
    write(pg, "(1, 'abc'::char(5))")
    assert "exactly: abc  ." in refusal(write, pg, "(2, 'abc  ')")
    assert table(pg) == [(1, "abc")]


def test_a_view_is_not_written(store):
    store.run(f"CREATE SCHEMA processed_custom_data; CREATE VIEW {T} AS SELECT 1 AS k, 2 AS v")
    assert f"{T} is a view" in refusal(write, store, "(1, 2)")


def test_a_table_is_found_in_any_letter_case(store):
    write(store, "(1, 10)")
    flow = flow_of(store, values("(2, 20)"))
    flow["out"].set(table_name="T")
    flow.write()
    assert table(store) == [(1, 10), (2, 20)]


def test_a_dry_run_counts_and_changes_nothing(store):
    flow = flow_of(store, values("(1, 11), (2, 20)"), "upsert", primary_key="k")
    assert flow.write(dry_run=True).tables[0].created
    flow.preview()
    assert "processed_custom_data" not in store.db.tables()
    write(store, "(1, 10)", primary_key="k")
    told = flow.write(dry_run=True)
    assert (
        repr(told) == f"Dry run: 2 rows would be written. Nothing was changed.\n  {T} (upsert): 1 inserted, 1 updated"
    )
    assert table(store) == [(1, 10)]


def test_registered_frames_are_written(store):
    store.db.register("one", pd.DataFrame({"k": [1, 2], "v": ["it's $1", None]}))
    store.db.register("two", pd.DataFrame({"k": [3], "v": ["\\"]}))
    flow = cf.Flow(db=store.db)
    flow.table("one").output("t")
    flow.table("two").output("u")
    assert flow.write().rows == 3
    assert table(store) + store.run("TABLE processed_custom_data.u") == [(1, "it's $1"), (2, None), (3, "\\")]
    assert 'the registered frame "one"' in refusal(flow.to_script)


def test_outputs_are_written_together_or_not_at_all(store):
    flow = flow_of(store, values("(1, 10)"))
    bad = flow.custom(values("(1, 1), (1, 2)")).output("u", primary_key="k")
    assert "is repeated" in refusal(flow.write)
    assert "processed_custom_data" not in store.db.tables()
    bad.disabled = True
    assert [entry.node for entry in flow.write().tables] == ["out"]
    assert "disabled" in refusal(flow.write, bad)


def test_an_output_that_reads_another_s_table_goes_after_it(store):
    flow = cf.Flow(db=store.db)
    flow.custom(f"SELECT count(*) AS n FROM {T}").output("u", "overwrite", id="reader")
    flow.custom(values("(1, 10)")).output("t", id="maker")
    assert 'write it first: flow.write("maker")' in refusal(flow.write)
    flow.write("maker")
    assert [entry.node for entry in flow.write().tables] == ["maker", "reader"]
    assert store.run("TABLE processed_custom_data.u") == [(2,)]


def test_what_cannot_be_written_says_why(store):
    assert "must exist before the first write" in refusal(flow_of(store, f"SELECT * FROM {T}").write)
    flow = cf.Flow(db=store.db)
    source = flow.custom("SELECT 1 AS k")
    assert "has no Output" in refusal(flow.write)
    source.output("t", id="out")
    assert "The Outputs are: out." in refusal(flow.write, source)
    flow.db = None
    assert "no connection" in refusal(flow.write)


@pytest.mark.parametrize("mode", MODES[:3])
def test_a_failed_check_stops_the_write(store, mode):
    write(store, "(9, 9)", primary_key="k")
    flow = cf.Flow(db=store.db)
    check = flow.custom(values("(1, 10), (2, -1), (3, -2)")).check("v > 0", id="positive")
    check.filter("k = 1").output("t", mode, primary_key="k")
    flow.locked = True
    with pytest.raises(
        cf.FlowError, match=r'(?s)2 of the rows failed.*"k":2,"v":-1,"failed_rules":"not v > 0"'
    ) as caught:
        flow.write()
    assert (caught.value.problems[0].node, table(store)) == ("positive", [(9, 9)])
    flow.locked = False
    check.set(conditions=["v > -5"])
    assert flow.write().rows == 1


def test_a_check_that_gives_its_failing_rows_has_them_written(store):
    flow = cf.Flow(db=store.db)
    flow.custom(values("(1, 10), (2, -1)")).check("v > 0", keep="failing").output("t")
    flow.write()
    assert table(store) == [(2, -1, "not v > 0")]


def test_a_check_sees_the_very_rows_that_are_written(pg):
    flow = cf.Flow(db=pg.db)
    flow.custom("SELECT 1 AS k, random() AS v").check("v < 0.5").output("t")
    create(pg, "k int, v float8")
    passed = 0
    for _ in range(30):
        try:
            passed += flow.write().rows
        except cf.FlowError as error:
            assert "1 of the rows failed" in str(error)  # noqa: PT017
    assert pg.run(f"SELECT count(*), count(*) FILTER (WHERE v < 0.5) FROM {T}") == [(passed, passed)]
