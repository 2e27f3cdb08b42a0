"""Runs step by step: branches side by side, the cost of a step, and a resume. Each figure is a median over turns.

The things that are compared take turns, and every run keeps its history, in a temporary file.
"""

import argparse
import contextlib
import os
import statistics
import tempfile
import time
from pathlib import Path

import duckdb
import psycopg

import cteflow_nb as cf
from tests.support.postgres import Server

# Each keeps one core busy: neither engine shares a series out among threads.
SLOW = "SELECT max(md5(CAST(n + {seed} AS text))) AS top FROM generate_series(1, {rows}) AS g (n)"
# DuckDB shares a table's rows out, so one such branch takes every core by itself.
SLOW_SCAN = "SELECT max(md5(CAST(n + {seed} AS text))) AS top FROM numbers"


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def medians(turns, once):
    return [statistics.median(figures) for figures in zip(*(once() for _ in range(turns)), strict=True)]


def whole_run(flow, **options):
    """Its time, without the dropping of its tables."""
    seconds, run = timed(lambda: flow.run(**options))
    with run:
        assert run.status == "done", run
    return seconds


def branches(db, sql, rows, turns):
    flow = cf.Flow("branches", db)
    for seed in (1, 2):
        flow.custom(sql.format(seed=seed, rows=rows))
    return medians(turns, lambda: (whole_run(flow), whole_run(flow, workers=1)))


def chain(db, execute, creating, steps, turns):
    flow = cf.Flow("chain", db)
    node = flow.custom("SELECT 1 AS n")
    for number in range(1, steps):
        node = node.filter(f"n > -{number}")

    def by_hand():
        execute(f"{creating} by_hand.t0 AS SELECT 1 AS n")
        for number in range(1, steps):
            execute(f"{creating} by_hand.t{number} AS SELECT n FROM by_hand.t{number - 1} WHERE n > -{number}")

    def once():
        execute("DROP SCHEMA IF EXISTS by_hand CASCADE; CREATE SCHEMA by_hand")
        return whole_run(flow) / steps, timed(by_hand)[0] / steps

    return medians(turns, once)


def resume(db, rows, turns):
    """Five slow steps in a row, of which the last fails, is mended, and is also timed in a run that never failed."""
    flow = cf.Flow("resume", db)
    node = flow.custom(SLOW.format(seed=0, rows=rows), id="s0")
    for seed in range(1, 5):
        sql = f"{SLOW.format(seed=seed, rows=rows)} UNION ALL SELECT top FROM {node}"
        node = flow.add("custom", [node], {"custom_sql": sql}, id=f"s{seed}")

    def once():
        node.custom_sql = f"{sql} WHERE nope"
        with flow.run() as run:
            assert run.status == "failed", run
            node.custom_sql = sql
            resumed, _ = timed(run.resume)
            assert len(run.to_pandas(node)) == 5
        whole, run = timed(flow.run)
        with run:
            return resumed, run.steps[node.id].seconds, whole

    return medians(turns, once)


def report(title, db, execute, creating, rows, asked):
    def line(name, ours, theirs, last):
        print(f"{name:58}{ours:>10}{theirs:>10}  {last}", flush=True)

    print(f"\n{title}")
    execute(f"CREATE TABLE numbers AS SELECT n FROM generate_series(1, {rows}) AS g (n)")
    for name, sql in (("series", SLOW), ("table", SLOW_SCAN)):
        beside, serial = branches(db, sql, rows, asked.turns)
        name = f"Two slow branches over a {name}, against workers=1"
        line(name, f"{beside:.2f} s", f"{serial:.2f} s", f"ratio {beside / serial:.2f}")
    step, hand = (1000 * seconds for seconds in chain(db, execute, creating, asked.steps, asked.turns))
    name = f"A step of {asked.steps}, against its CREATE TABLE by hand"
    line(name, f"{step:.1f} ms", f"{hand:.1f} ms", f"{step - hand:.1f} ms more")
    resumed, last, whole = resume(db, rows // 2, asked.turns)
    ratios = f"ratio {resumed / last:.2f}; the whole run takes {whole:.2f} s"
    line("A resume, against the step that had failed", f"{resumed:.2f} s", f"{last:.2f} s", ratios)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000, help="of a slow branch; DuckDB gets twice as many")
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--turns", type=int, default=3)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CTEFLOW_HISTORY"] = str(Path(folder, "history.sqlite"))
        with (
            contextlib.closing(Server("autovacuum = off")) as server,
            server.database() as url,
            cf.connect(url) as db,
            psycopg.connect(url, autocommit=True) as connection,
        ):
            connection.execute("SET synchronous_commit = off")
            report("PostgreSQL", db, connection.execute, "CREATE UNLOGGED TABLE", asked.rows, asked)
        with duckdb.connect() as duck:
            report("DuckDB, in memory", cf.connect(duck), duck.execute, "CREATE TABLE", 2 * asked.rows, asked)


if __name__ == "__main__":
    main()
