"""Each kind of write beside hand-written SQL that gives the same table, at a million rows.

The two take turns, from the same starting table, and the best time of each counts. Processor time, of this process
and the server's together, is given too: other work on the machine disturbs it less.
"""

import argparse
import contextlib
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import duckdb
import psutil

import cteflow_nb as cf
from tests.support.postgres import Server, execute, load_fleet

SOURCE, T = "raw_telematics_data.tracking_data_core", "processed_custom_data.t"
KEY = ["device_id", "device_time"]
VALUES = [
    *("platform_time", "record_added_at", "latitude", "longitude", "speed"),
    *("altitude", "satellites", "event_id", "gps_fix_type", "hdop"),
]
ROWS = f"SELECT * FROM {SOURCE}"
EMPTY = f"CREATE TABLE {T} AS {ROWS} LIMIT 0"
INDEX = f"CREATE INDEX by_time ON {T} (device_time)"
INDEXES = f"ALTER TABLE {T} ADD PRIMARY KEY (device_id, device_time); {INDEX}"
INSERT = f"INSERT INTO {T} {ROWS}"
HALF = f"CREATE TABLE {T} AS {ROWS} WHERE device_id % 2 = 0; UPDATE {T} SET speed = -1 WHERE device_id % 4 = 0"
CONFLICT = "ON CONFLICT (device_id, device_time) DO"
# With DO NOTHING, or with a condition on DO UPDATE, or on DuckDB, a repeated key would pass unseen.
REPEATS = f"SELECT 1 FROM {SOURCE} GROUP BY device_id + 0, device_time HAVING count(*) > 1 LIMIT 1"
PARTITIONS = f"""
CREATE TABLE {T} (LIKE {SOURCE}) PARTITION BY RANGE (device_time);
DO $$ DECLARE day date; BEGIN
  FOR day IN SELECT DISTINCT date(device_time) FROM {SOURCE} LOOP
    EXECUTE format('CREATE TABLE processed_custom_data.%I PARTITION OF {T} FOR VALUES FROM (%L) TO (%L)',
      day, day, day + 1);
  END LOOP;
END $$"""
FINGERPRINT = f"SELECT count(*), sum(speed), sum(latitude) FROM {T}"


class Case(NamedTuple):
    options: dict
    before: str
    by_hand: str
    first_on_duckdb: str = ""


CASES = {
    "new table": Case({}, "", f"CREATE TABLE {T} AS {ROWS}; {INDEXES}"),
    "new table, by day": Case({"partition_by": "DATE(device_time)"}, "", f"{PARTITIONS}; {INSERT}; {INDEXES}"),
    "append": Case({}, f"{EMPTY}; {INDEXES}", INSERT),
    "append, no key": Case({"primary_key": None}, f"{EMPTY}; {INDEX}", INSERT),
    "append, skipping half": Case(
        {"skip_existing": True}, f"{HALF}; {INDEXES}", f"{REPEATS}; {INSERT} {CONFLICT} NOTHING"
    ),
    "overwrite": Case({"mode": "overwrite"}, f"CREATE TABLE {T} AS {ROWS}; {INDEXES}", f"DELETE FROM {T}; {INSERT}"),
    "upsert, half new": Case(
        {"mode": "upsert"},
        f"{HALF}; {INDEXES}",
        f"{INSERT} {CONFLICT} UPDATE SET " + ", ".join(f"{name} = excluded.{name}" for name in VALUES),
        f"{REPEATS};",
    ),
    "incremental, all but an hour new": Case(
        {"mode": "incremental", "lookback": "30min"},
        f"CREATE TABLE {T} AS {ROWS} WHERE device_time < (SELECT min(device_time) + INTERVAL '1 hour' FROM {SOURCE});"
        + INDEXES,
        f"CREATE TEMP TABLE since AS SELECT max(device_time) - INTERVAL '30 min' AS moment FROM {T};"
        f"DELETE FROM {T} WHERE device_time >= (SELECT moment FROM since);"
        f"{INSERT} WHERE device_time >= (SELECT moment FROM since); DROP TABLE since",
    ),
}


def processor_time(postmaster):
    """A backend's share passes to the postmaster once it has ended."""
    used = time.process_time()
    if postmaster:
        time.sleep(0.2)
        for process in (postmaster, *postmaster.children()):
            with contextlib.suppress(psutil.NoSuchProcess):
                used += sum(process.cpu_times()[:4])
    return used


def measure(db, run, case, turns, postmaster):
    flow = cf.Flow(db=db)
    flow.telematics("tracking_data_core").output("t", **{"primary_key": KEY, **case.options})
    by_hand = case.by_hand if postmaster else case.first_on_duckdb + case.by_hand
    ways = {"flow": flow.write, "hand": lambda: run(f"BEGIN; {by_hand}; COMMIT")}
    elapsed, used, tables = {name: [] for name in ways}, {name: [] for name in ways}, set()
    for _ in range(turns):
        for name, way in ways.items():
            run("DROP SCHEMA IF EXISTS processed_custom_data CASCADE; CREATE SCHEMA processed_custom_data")
            run(f"{case.before}; ANALYZE {T}; CHECKPOINT" if case.before else "CHECKPOINT")
            before, started = processor_time(postmaster), time.perf_counter()
            way()
            elapsed[name].append(time.perf_counter() - started)
            used[name].append(processor_time(postmaster) - before)
            tables.add(run(FINGERPRINT)[0])
    assert len(tables) == 1, tables
    return min(elapsed["flow"]), min(elapsed["hand"]), min(used["flow"]) / min(used["hand"])


def report(title, db, run, names, turns, postmaster=None):
    print(f"\n{title}, {run(f'SELECT count(*) FROM {SOURCE}')[0][0]:,} rows")
    print(f"{'':34}{'flow.write()':>13}{'by hand':>10}{'ratio':>7}{'processor':>11}")
    for name in names:
        ours, theirs, processor = measure(db, run, CASES[name], turns, postmaster)
        print(f"{name:34}{ours:11.2f} s{theirs:8.2f} s{ours / theirs:7.2f}{processor:11.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=84, help="of 200 devices, at a point a minute")
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--only", default="", help="the cases whose names hold this")
    asked = parser.parse_args()
    names = [name for name in CASES if asked.only in name]
    server = Server("autovacuum = off")
    postmaster = psutil.Process(int((server.folder / "data" / "postmaster.pid").read_text().split()[0]))
    try:
        with server.database() as url, cf.connect(url, timeout=None) as db, tempfile.TemporaryDirectory() as folder:
            load_fleet(url, devices=200, hours=asked.hours)
            execute(url, "VACUUM ANALYZE")
            report("PostgreSQL", db, lambda sql: execute(url, sql), names, asked.turns, postmaster)
            points = Path(folder) / "points.parquet"
            cf.Flow(db=db).telematics("tracking_data_core").flow.to_parquet(points)
            with duckdb.connect(Path(folder) / "fleet.duckdb") as duck:
                duck.execute("CREATE SCHEMA raw_telematics_data")
                duck.read_parquet(str(points)).create(SOURCE)
                plain = [name for name in names if "partition_by" not in CASES[name].options]
                report(
                    "DuckDB",
                    cf.connect(duck, timeout=None),
                    lambda sql: duck.execute(sql).fetchall(),
                    plain,
                    asked.turns,
                )
    finally:
        server.close()


if __name__ == "__main__":
    main()
