"""A cluster of separate executor processes, through a classic session and through Spark Connect."""

import subprocess
import sys
from pathlib import Path

from tests.support.postgres import free_port

SCRIPT = """
import pathlib, sys, pandas as pd, psutil, cteflow_nb as cf
from tests.support import spark as support
from tests.support.rows import refusal

folder, port = pathlib.Path(sys.argv[1]), sys.argv[2]
more = {
    "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.connect.grpc.binding.port": port,
    "spark.executor.memory": "512m",
    "spark.executor.extraJavaOptions": support.QUICK["spark.driver.extraJavaOptions"],
    "spark.driver.maxResultSize": "1m",  # far less than the rows of a step
}
session = support.session(folder, "local-cluster[2,1,512]", support.QUICK | more)
for target in (session, f"sc://127.0.0.1:{port}"):
    db = cf.connect(target)
    db.register("names", pd.DataFrame({"k": [0, 1], "name": ["even", "odd"]}))
    flow = cf.Flow("cluster", db, timezone="Europe/Berlin")
    points = flow.custom('''SELECT n % 2 AS k, md5(n::text) AS filler, TIMESTAMPTZ '2024-10-26 22:00+00' + n * INTERVAL '1 second' AS device_time
                            FROM generate_series(0, 99999) AS g (n)''')
    days = points.join(flow.table("names"), on="k").resample("1day", group_by="name", filler="count", id="days")
    days.output("days", mode="overwrite", partition_by="name")
    with flow.run() as run:
        assert run.status == "done", run.error
        assert list(run.to_pandas("days")["filler_count"]) == [45000, 45000, 5000, 5000]  # that day has 25 hours
    assert flow.table("days", schema="processed_custom_data").to_spark().count() == 4
    assert "zero" in str(refusal(points.arithmetic(x="1 / k").preview))
    db.timeout = 1
    assert "timeout" in str(refusal(flow.custom("SELECT max(md5(n::text)) FROM generate_series(1, 2000000000) AS g (n)").preview))
    db.close()
commands = [" ".join(child.cmdline()) for child in psutil.Process().children(recursive=True)]
print(sum("CoarseGrainedExecutorBackend" in command for command in commands), "executors")
session.stop()
"""


def test_a_flow_runs_and_writes_on_a_cluster(tmp_path):
    command = [sys.executable, "-c", SCRIPT, tmp_path, str(free_port())]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=400)
    assert done.stdout.strip() == "2 executors", done.stderr[-3000:]
