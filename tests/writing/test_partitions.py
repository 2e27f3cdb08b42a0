import pytest

import cteflow_nb as cf
from tests.writing.helpers import MODES, T, create, flow_of, refusal, values, write

KEY = ["k", "device_time"]
SERIES = "SELECT 1 AS k, device_time FROM generate_series(timestamptz '{}', '{}', '{}') AS device_time"


def sizes(pg):
    return pg.run(f"SELECT relname, count(*) FROM {T} JOIN pg_class c ON c.oid = t.tableoid GROUP BY 1 ORDER BY 1")


@pytest.mark.parametrize(
    ("zone", "first", "last", "expected"),
    [
        ("Europe/Berlin", "2024-03-29 23:00Z", "2024-03-31 22:00Z", {"20240330": 24, "20240331": 23, "20240401": 1}),
        ("Europe/Berlin", "2024-10-26 22:00Z", "2024-10-27 23:00Z", {"20241027": 25, "20241028": 1}),
        ("America/Sao_Paulo", "2018-11-03 03:00Z", "2018-11-05 01:00Z", {"20181103": 24, "20181104": 23}),
        ("America/Havana", "2023-11-04 04:00Z", "2023-11-06 04:00Z", {"20231104": 24, "20231105": 25}),
    ],
)
def test_a_day_s_partition_follows_the_flow_s_clocks(pg, zone, first, last, expected):
    hours = SERIES.format(first, last, "1 hour")
    written = flow_of(pg, hours, timezone=zone, primary_key=KEY, partition_by="DATE(device_time)").write()
    assert sizes(pg) == [(f"t_{day}", rows) for day, rows in expected.items()]
    assert written.tables[0].partitions == len(expected)


@pytest.mark.parametrize(
    ("expression", "kind", "expected"),
    [
        ("date_trunc('hour', device_time)", "timestamptz", ["20231231_12", "20240101_00", "20240101_12"]),
        ("DATE_TRUNC('Week', device_time)", "timestamp", ["20231225", "20240101"]),
        ("date_trunc('month', device_time)", "date", ["202312", "202401"]),
        ("date_trunc('quarter', device_time)", "timestamptz", ["202310", "202401"]),
        ("date_trunc('year', \"device_time\")", "timestamptz", ["2023", "2024"]),
        ("(device_time::date)", "timestamp", ["20231231", "20240101"]),
        ("CAST(device_time AS DATE) -- daily", "timestamptz", ["20231231", "20240101"]),
        ("device_time", "date", ["2023_12_31", "2024_01_01"]),
    ],
)
def test_the_forms_of_partition_by(pg, expression, kind, expected):
    series = SERIES.format("2023-12-31 12:00", "2024-01-01 12:00", "12 hours")
    flow = flow_of(pg, f"SELECT k, device_time::{kind} FROM ({series}) s", partition_by=expression)
    assert [flow.write().tables[0].partitions for _ in range(2)] == [len(expected), 0]
    assert [name for name, _ in sizes(pg)] == [f"t_{label}" for label in expected]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Australia/Lord_Howe"])
@pytest.mark.parametrize("day", ["2024-03-31", "2024-10-27", "2024-04-06 14:00", "2024-10-05 14:00"])
def test_hours_leave_no_gap_at_a_clock_change(pg, zone, day):
    quarters = (
        f"SELECT 1 AS k, timestamptz '{day}Z' + n * interval '15 min' AS device_time FROM generate_series(0, 11) n"
    )
    assert flow_of(pg, quarters, timezone=zone, partition_by="date_trunc('hour', device_time)").write().rows == 12


@pytest.mark.parametrize("mode", MODES)
def test_partitions_come_as_rows_need_them_and_keep_the_key(pg, mode):
    for day in ("01", "03"):
        rows = f"(1, timestamptz '2024-01-{day}')"
        write(pg, rows, mode, "k, device_time", primary_key=KEY, partition_by="DATE(device_time)")
    assert sizes(pg) == [("t_20240101", 1), ("t_20240103", 1)][mode in ("overwrite", "incremental") :]
    with pytest.raises(Exception, match="duplicate key"):
        pg.run(f"INSERT INTO {T} VALUES (1, '2024-01-03')")


def test_each_value_of_a_column_gets_a_partition(pg):
    rows = "(1, 'a b'), (2, 'a-b'), (3, NULL), (4, 'it''s %s $$'), (5, 'a b')"
    assert [write(pg, rows, "overwrite", partition_by="v").tables[0].partitions for _ in range(2)] == [4, 0]
    assert sorted(count for _, count in sizes(pg)) == [1, 1, 1, 2]


def test_partitions_that_are_there_are_used(pg):
    pg.run(
        f"CREATE SCHEMA processed_custom_data; CREATE TABLE {T} (k int, device_time date) PARTITION BY RANGE (device_time);"
        f"CREATE TABLE january PARTITION OF {T} FOR VALUES FROM ('2024-01-01') TO ('2024-02-01')"
    )
    write(
        pg, "(1, date '2024-01-31'), (1, date '2024-02-01')", names="k, device_time", partition_by="DATE(device_time)"
    )
    assert sizes(pg) == [("january", 1), ("t_20240201", 1)]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"partition_by": "k % 4"}, "compute it as a column first"),
        ({"partition_by": "date_trunc('minute', device_time)"}, 'cannot go by "minute"'),
        ({"partition_by": "device_time"}, "a partition for every moment"),
        ({"partition_by": "DATE(k)"}, "k is no date or timestamp"),
        ({"partition_by": "DATE(seen)"}, 'there is no column "seen"'),
        ({"partition_by": "DATE(device_time)", "primary_key": "k"}, "the primary key must hold device_time"),
    ],
)
def test_what_cannot_be_partitioned_is_refused_with_the_reason(store, options, reason):
    flow = flow_of(store, values("(1, timestamptz '2024-01-01')", "k, device_time"), **options)
    assert any(reason in problem.message for problem in flow.validate())
    assert reason in refusal(flow.write)


def test_rows_and_tables_that_fit_no_partitioning_are_refused(pg):
    daily = {"names": "k, device_time", "partition_by": "DATE(device_time)"}
    assert "device_time is NULL in some rows" in refusal(write, pg, "(1, NULL::date)", **daily)
    assert "device_time is infinity in some rows" in refusal(write, pg, "(1, 'infinity'::date)", **daily)
    many = flow_of(pg, "SELECT generate_series(1, 2001) AS k", partition_by="k")
    assert "need 2001 new partitions" in refusal(many.write)
    create(pg, "k int, device_time date")
    assert f"{T} is not partitioned" in refusal(write, pg, "(1, current_date)", **daily)


def test_partitions_that_are_missing_or_in_the_way_are_explained(pg):
    rows, names = "(1, timestamptz '2024-01-0{} 01:00Z')", "k, device_time"
    daily = {"names": names, "partition_by": "DATE(device_time)"}
    write(pg, rows.format(1), **daily)
    assert "Set partition_by" in refusal(write, pg, rows.format(2), names=names)
    assert "the time zone of the table's" in refusal(write, pg, rows.format(2), timezone="Europe/Berlin", **daily)


def test_duckdb_writes_one_plain_table_and_says_so():
    with cf.connect() as db:
        flow = cf.Flow(db=db)
        flow.custom(values("(1, 2)")).output("t", partition_by="k")
        with pytest.warns(cf.FlowWarning, match="DuckDB has no partitions"):
            assert flow.write().rows == 1
