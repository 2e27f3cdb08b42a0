import random
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

import cteflow_nb as cf
from tests.writing.helpers import T, refusal


def points(store, kind="timestamptz", timezone="UTC"):
    store.run(f"CREATE TABLE points (k int, device_time {kind}, v int)")
    return cf.Flow(db=store.db, timezone=timezone).table("points")


def add(store, *rows):
    store.run("INSERT INTO points VALUES " + ", ".join(f"({k}, '{time}', {v})" for k, time, v in rows))


def test_rows_are_replaced_from_the_latest_time_less_the_look_back_in_whole_buckets(store):
    flow = points(store).resample("1hour", v="sum").output("t", "incremental", lookback=timedelta(minutes=90)).flow
    add(store, *((1, f"2024-01-01 {hour}:10Z", 1) for hour in (10, 11, 12, 13)))
    assert flow.write().tables[0].start is None
    add(store, (1, "2024-01-01 10:59Z", 10), (1, "2024-01-01 11:00Z", 10), (1, "2024-01-01 14:00Z", 10))
    store.run("DELETE FROM points WHERE device_time = '2024-01-01 12:10Z'")
    (written,) = flow.write().tables
    assert (written.start, written.deleted, written.inserted) == (datetime(2024, 1, 1, 11, tzinfo=UTC), 3, 3)
    assert store.run(f"SELECT hour, v_sum FROM (SELECT date_part('hour', device_time) AS hour, * FROM {T}) s ORDER BY 1") == [
        (10, 1), (11, 11), (13, 1), (14, 10)
    ]  # fmt: skip


SHAPES = {
    "rows": lambda source: source,
    "hours": lambda source: source.resample("1hour", group_by=["k"], v="sum").filter("v_sum > 0"),
    "6 hours": lambda source: source.resample("6hour", v="sum").arithmetic(twice="2 * v_sum"),
    "days": lambda source: source.resample("15min", v="sum").resample("1day", v_sum="sum"),
    "lag": lambda source: source.resample("1hour", v="sum").window("device_time", before=("v_sum", "lag")),
    "own days": lambda source: source.custom(
        "SELECT CAST(device_time AS date) AS device_time, sum(v) AS v FROM points GROUP BY 1"
    ),
    "own hours": lambda source: source.custom(
        "SELECT date_trunc('hour', device_time) AS device_time, sum(v) AS v FROM points GROUP BY 1"
    ),
}


@pytest.mark.parametrize(("shape", "kind"), [*((shape, "timestamptz") for shape in SHAPES), ("hours", "timestamp")])
def test_increments_equal_a_full_rebuild_across_a_clock_change(store, shape, kind):
    result = SHAPES[shape](points(store, kind, "Europe/Berlin"))
    flow = result.output("t", "incremental", lookback="100min", id="out").flow
    assert flow.validate() == []
    store.run("INSERT INTO points VALUES (1, NULL, 1)")
    chance, now = random.Random(shape), datetime(2024, 10, 26, 19, tzinfo=UTC)
    for _ in range(4):
        late = now - timedelta(minutes=chance.randrange(40, 100))
        now += timedelta(minutes=chance.randrange(100, 240))
        add(store, (1, late, chance.randrange(1, 9)), (2, now, chance.randrange(1, 9)))
        flow.write("out")
    flow.write(result.output("whole", "overwrite"))
    kept, whole = (
        store.run(f"SELECT CAST(r AS text) FROM processed_custom_data.{name} AS r ORDER BY 1")
        for name in ("t", "whole")
    )
    assert kept == whole
    assert len(kept) >= 3


def test_an_increment_reads_only_recent_rows_through_the_index(pg):
    flow = points(pg).resample("1hour", v="sum").filter("v_sum > 0").output("t", "incremental").flow
    pg.run(
        "INSERT INTO points SELECT 1, timestamptz '2024-01-01' + n * interval '1 min', 1 FROM generate_series(0, 29999) n;"
        "CREATE INDEX ON points (device_time); ANALYZE points"
    )
    flow.write()
    read = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'points'"
    with psycopg.connect(pg.url) as connection:
        connection.execute(flow.write(dry_run=True).sql.encode())
        assert 60 <= connection.execute(read).fetchone()[0] < 200


def test_a_row_from_a_clock_that_is_ahead_does_not_stop_later_writes(store):
    flow = points(store).output("t", "incremental").flow
    add(store, (1, "2999-01-01 00:00Z", 1))
    flow.write()
    assert flow.write().tables[0].start == datetime(2999, 1, 1, tzinfo=UTC)
    store.run(f"INSERT INTO {T} VALUES (2, '2024-01-01 00:00Z', 1)")
    add(store, (2, "2024-01-01 00:00Z", 1), (3, "2024-01-02 00:00Z", 1))
    assert flow.write().tables[0].start == datetime(2024, 1, 1, tzinfo=UTC)
    assert store.run(f"SELECT k FROM {T} ORDER BY 1") == [(1,), (2,), (3,)]


def test_an_increment_needs_a_time_and_new_keys(store):
    source = points(store)
    assert "Choose a date or timestamp" in refusal(
        source.output("t", "incremental", time_column="k", id="out").flow.write
    )
    flow = source.output("t", "incremental", primary_key="k", id="out").flow
    add(store, (1, "2024-01-01", 1), (2, "2024-01-02", 1))
    flow.write()
    store.run("UPDATE points SET device_time = '2024-01-03' WHERE k = 1")
    assert "already has these values of the key (k): (1)." in refusal(flow.write)


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT *, sum(v) OVER (PARTITION BY k ORDER BY device_time) AS s FROM points", "a running total"),
        ("SELECT *, v / sum(v) OVER () AS s FROM points", "a grand total"),
        ("SELECT *, (SELECT max(v) FROM points) AS s FROM points", "a grand total"),
        ("SELECT *, rank() OVER (ORDER BY v) AS s FROM points", "a rank"),
        ("SELECT *, lead(v) OVER w AS s FROM points WINDOW w AS (ORDER BY device_time)", "a window that looks ahead"),
        ("SELECT *, lag(v) OVER (ORDER BY v) AS s FROM points", "a window that does not go forward"),
        ("SELECT k, max(device_time) AS device_time FROM points GROUP BY k", "an aggregate that is not grouped"),
        ("SELECT min(device_time) AS device_time FROM points GROUP BY extract(dow FROM device_time)", "an aggregate"),
        ("SELECT *, sum(v) OVER (PARTITION BY device_time::date) AS s FROM points", "a total over a longer period"),
        ("SELECT *, rank() OVER (PARTITION BY date_trunc('day', device_time) ORDER BY v) AS s FROM points", "a rank"),
        ("SELECT k, min(device_time) AS device_time FROM points GROUP BY k, device_time::date", "an aggregate"),
        ("SELECT DISTINCT ON (device_time::date) * FROM points", "a choice of one row"),
        ("SELECT p.seen::date AS device_time, sum(v) OVER (PARTITION BY (seen::date)) AS s FROM points p", None),
        ("SELECT * FROM points WHERE device_time > now() - interval '1 hour'", "a condition that counts back"),
        ("SELECT * FROM points WHERE now() - device_time < interval '1 hour'", "a condition that counts back"),
        ("SELECT * FROM points WHERE device_time::date = current_date", "a condition that counts back"),
        ("SELECT * FROM points WHERE device_time BETWEEN localtimestamp - interval '1 day' AND now()", "a condition"),
        ("SELECT *, now() AS loaded FROM points WHERE device_time < date_trunc('hour', now())", None),
        ("SELECT DISTINCT ON (k) * FROM points", "a choice of one row"),
        ("SELECT * FROM points LIMIT 5", "a limit"),
        (
            "SELECT date_trunc('day', seen) AS device_time, sum(v) AS v FROM points GROUP BY date_trunc('day', seen)",
            None,
        ),
        ("SELECT *, v / sum(v) FILTER (WHERE k > 0) OVER (PARTITION BY device_time) AS s FROM points", None),
        ("SELECT *, avg(v) OVER (ORDER BY device_time ROWS 3 PRECEDING) AS s FROM points", None),
    ],
)
def test_sql_that_could_change_older_rows_is_warned_of(sql, cause):
    flow = cf.Flow().custom(sql, id="own").output("t", "incremental", id="out").flow
    found = [(p.node, p.severity, p.message.startswith(f"own has {cause}")) for p in flow.validate()]
    assert found == ([("out", "warning", True)] if cause else [])
    flow["out"].set(write_mode="overwrite")
    assert flow.validate() == []


@pytest.mark.parametrize(
    ("build", "warns"),
    [
        (lambda source: source.window("device_time", total=("v", "running_sum")), True),
        (lambda source: source.window("device_time", mean=("v", "rolling_avg", "1hour")), False),
        (lambda source: source.resample("1hour", v="sum", fill="zero"), True),
        (lambda source: source.resample("1hour", v=["first", "last"]), False),
        (lambda source: source.sort("v", limit=3), True),
        (lambda source: source.deduplicate("k"), True),
        (lambda source: source.deduplicate("k", "device_time").check(unique=["k"]), False),
        (lambda source: source.aggregate("device_time", v="sum"), False),
        (lambda source: source.asof_join(source.filter("v > 0"), by="k"), False),
        (lambda source: source.asof_join(source.filter("v > 0"), by="k", direction="forward"), True),
    ],
)
def test_steps_that_could_change_older_rows_are_warned_of(build, warns):
    with cf.connect() as db:
        source = cf.Flow(db=db).custom("SELECT 1 AS k, now() AS device_time, 2 AS v")
        problems = build(source).output("t", "incremental").flow.validate()
    assert ["could change rows" in problem.message for problem in problems] == [True] * warns


def test_a_time_window_is_warned_of():
    (problem,) = cf.Flow().telematics("points", time_window_minutes=60).output("t", "incremental").flow.validate()
    assert "reads only the last 60 minutes" in problem.message


@pytest.mark.parametrize("options", [{"mode": "incremental"}, {"skip_existing": True}, {"add_columns": True}])
def test_options_travel_in_yaml_and_python_but_not_in_a_portable_file(options):
    flow = cf.Flow().custom("SELECT 1 AS k, now() AS device_time").output("t", primary_key="k", **options).flow
    scope = {}
    exec(flow.to_python(), scope)
    assert cf.Flow.from_yaml(flow.to_yaml()).to_script() == flow.to_script() == scope["flow"].to_script()
    assert "which a portable file cannot hold" in refusal(flow.to_yaml, portable=True)
