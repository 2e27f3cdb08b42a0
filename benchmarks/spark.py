"""A flow on Spark beside the same job written by hand in PySpark, on ten million rows of Parquet.

The two take turns, after a turn that warms the JVM up, and the median time of each counts. The ratio is the median of
the turns' own ratios, which a machine that slows down for a while does not move.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from pyspark.sql import functions as F

import cteflow_nb as cf
from tests.support.spark import session

POINTS, OBJECTS, TARGET = "raw_telematics_data.points", "raw_business_data.objects", "processed_custom_data.target"


def load(spark, rows: int) -> None:
    for table in (POINTS, OBJECTS, TARGET):
        spark.sql(f"CREATE SCHEMA {table.partition('.')[0]}")
    time = "timestamp_seconds(1704067200 + id DIV 1000 * 30) AS device_time"
    others = "pmod(hash(id), 12000) AS speed", "pmod(hash(id, 1), 900000000) AS latitude"
    spark.range(rows).selectExpr("int(id % 1000) AS device_id", time, *others).write.saveAsTable(POINTS)
    spark.range(1000).selectExpr("int(id) AS device_id", "'Vehicle ' || id AS object_label").write.saveAsTable(OBJECTS)


def jobs(spark):
    """Each as ours, by hand, and what makes the table ready."""
    flow = cf.Flow("bench", cf.connect(spark))
    fast, objects = flow.telematics("points").filter("speed > 2000"), flow.business("objects")
    named = fast.join(objects, on="device_id", how="left", columns=[f"{fast}.*", "object_label"])
    hourly = named.resample("1hour", group_by=["object_label"], speed=["max", "avg"])
    wide = named.arithmetic(kmh="speed / 100").output("target", mode="overwrite")

    def joined():
        return spark.table(POINTS).filter(F.col("speed") > 2000).join(spark.table(OBJECTS), "device_id", "left")

    def summed():
        keys = F.date_trunc("hour", "device_time").alias("device_time"), "object_label"
        return joined().groupBy(*keys).agg(F.max("speed"), F.avg("speed")).orderBy("device_time", "object_label")

    def written(mode: str):
        joined().withColumn("kmh", F.expr("int(speed DIV 100)")).write.mode(mode).saveAsTable(TARGET)

    def drop():
        spark.sql(f"DROP TABLE IF EXISTS {TARGET}")

    assert hourly.to_pandas().to_numpy().tolist() == summed().toArrow().to_pandas().to_numpy().tolist()
    return {
        "Filter, join and resample, into pandas": (hourly.to_pandas, lambda: summed().toArrow().to_pandas(), drop),
        "The same, by to_spark()": (
            lambda: hourly.to_spark().toArrow(),
            lambda: summed().toArrow(),
            drop,
        ),
        "Filter, join and compute, into a new table": (wide.write, lambda: written("error"), drop),
        "The same, over the old table": (wide.write, lambda: written("overwrite"), lambda: None),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--turns", type=int, default=31)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        spark = session(Path(folder), settings={"spark.sql.session.timeZone": "UTC", "spark.driver.memory": "4g"})
        load(spark, given.rows)
        for name, (*ways, prepare) in jobs(spark).items():
            times = [[], []]
            for _ in range(given.turns + 1):
                for way, taken in zip(ways, times, strict=True):
                    prepare()
                    started = time.perf_counter()
                    way()
                    taken.append(time.perf_counter() - started)
            ours, theirs = (statistics.median(taken[1:]) for taken in times)
            ratio = statistics.median(one / other for one, other in list(zip(*times, strict=True))[1:])
            print(f"| {name} | {ours:.2f} s | {theirs:.2f} s | {ratio:.2f} |", flush=True)
        spark.stop()


if __name__ == "__main__":
    main()
