"""How fast all the rows of a table reach pandas, and how much memory a CSV file of them takes."""

import gc
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping

import adbc_driver_postgresql.dbapi as adbc
import connectorx
import pandas as pd
import sqlalchemy

import cteflow_nb as cf

SQL = "SELECT * FROM raw_telematics_data.tracking_data_core"
ROUNDS = 9
# The peak is read from /proc, since getrusage would count the memory of the process that started this one.
TO_CSV = """
import re, sys, tempfile
from pathlib import Path
import cteflow_nb as cf

with cf.connect(sys.stdin.read(), timeout=None) as db, tempfile.TemporaryDirectory() as folder:
    cf.Flow(db=db).telematics("tracking_data_core").to_csv(Path(folder, "points.csv"))
print(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""


def ours(url: str) -> pd.DataFrame:
    with cf.connect(url) as db:
        return cf.Flow(db=db).telematics("tracking_data_core").to_pandas()


def by_read_sql(url: str) -> pd.DataFrame:
    engine = sqlalchemy.create_engine(url.replace("postgresql:", "postgresql+psycopg:", 1))
    try:
        return pd.read_sql(SQL, engine)
    finally:
        engine.dispose()


def by_adbc(url: str) -> pd.DataFrame:
    with adbc.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute(SQL)
        return cursor.fetch_arrow_table().to_pandas()


def by_connectorx(url: str) -> pd.DataFrame:
    return connectorx.read_sql(url, SQL)


def medians(ways: Mapping[str, Callable[[str], pd.DataFrame]], url: str) -> dict[str, float]:
    """The ways take turns, and each connects anew every time. `read_sql` is slow, and takes every third turn."""
    times: dict[str, list[float]] = {name: [] for name in ways}
    results = set()
    for turn in range(ROUNDS):
        for name, way in ways.items():
            if way is by_read_sql and turn % 3:
                continue
            gc.collect()
            start = time.perf_counter()
            frame = way(url)
            times[name].append(time.perf_counter() - start)
            results.add((frame.shape, int(frame["speed"].sum())))
            del frame
    assert len(results) == 1, f"the frames differ: {results}"
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def peak_megabytes(url: str) -> float:
    done = subprocess.run([sys.executable, "-c", TO_CSV], input=url, stdout=subprocess.PIPE, text=True, check=True)
    return int(done.stdout) * 1024 / 10**6


def rows(urls: Mapping[str, str]) -> Iterator[tuple[str, str, str, str, str]]:
    took = medians({"ours": ours, "read_sql": by_read_sql, "ADBC": by_adbc, "ConnectorX": by_connectorx}, urls["1M"])
    work, own = "`to_pandas`, 1M by 12", f"{took['ours']:.2f} s"
    ratio = took["read_sql"] / took["ours"]
    yield work, own, f"`read_sql`: {took['read_sql']:.2f} s", f"{ratio:.1f} times faster", "5 times faster"
    rivals = f"ADBC: {took['ADBC']:.2f} s; ConnectorX: {took['ConnectorX']:.2f} s"
    ratio = took["ours"] / min(took["ADBC"], took["ConnectorX"])
    yield work, own, rivals, f"{ratio:.2f} times", "at most 1.15 times"
    small, large = peak_megabytes(urls["1M"]), peak_megabytes(urls["10M"])
    work, ratio = "`to_csv` at 10M, peak memory", large / small
    yield work, f"{large:.0f} MB", f"itself at 1M: {small:.0f} MB", f"{ratio:.2f} times", "at most 1.2 times"
