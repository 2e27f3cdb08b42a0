"""A first preview beside its plain SQL, and a whole query beside SQL written by hand."""

import json
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import pandas as pd
import psycopg

import cteflow_nb as cf
from benchmarks.scaling import forget

ROUNDS = 7
PATIENCE = 20  # seconds; what takes longer is run once
NOTEBOOK = Path(__file__).parents[1] / "notebooks" / "trips_and_stops.ipynb"
BY_HAND = """
SELECT date_trunc('hour', p.device_time) AS device_time, o.object_label, max(p.speed) AS speed_max
FROM raw_telematics_data.tracking_data_core p
LEFT JOIN raw_business_data.objects o ON o.device_id = p.device_id
WHERE p.speed > 8000
GROUP BY 1, 2
ORDER BY 1, 2
"""


def made(build: Callable[[cf.Handle], cf.Handle]) -> str:
    flow = cf.Flow()
    flow.result = build(flow.telematics("tracking_data_core"))
    return flow.to_yaml()


def trips(node: str) -> str:
    """The flow of the notebook, up to one of its nodes."""
    cells = [
        "".join(cell["source"]) for cell in json.loads(NOTEBOOK.read_text())["cells"] if cell["cell_type"] == "code"
    ]
    names: dict = {}
    exec("\n".join(cells[:5]), names)
    names["flow"].result = names[node]
    return names["flow"].to_yaml()


def compared(url: str, text: str, *, whole: str = "", stored: bool = False) -> tuple[float, float]:
    """The median times of ours, from the YAML to the frame, and of the driver alone. Each has a new connection."""
    with cf.connect(url) as db:
        sql = whole or f"{cf.Flow.from_yaml(text, db).compile().sql}\nLIMIT 100"
    sql = sql.replace("NOT MATERIALIZED ", "") if stored else sql
    ours: list[float] = []
    plain: list[float] = []
    for _ in range(ROUNDS):
        forget()
        with cf.connect(url, timeout=None) as db:
            start = time.perf_counter()
            flow = cf.Flow.from_yaml(text, db)
            frame = flow.to_pandas() if whole else flow.preview()
            ours.append(time.perf_counter() - start)
        if sum(plain) < PATIENCE:
            with psycopg.connect(url, options="-c timezone=UTC") as connection:
                start = time.perf_counter()
                expected = pd.DataFrame(connection.execute(sql.encode()).fetchall())
                plain.append(time.perf_counter() - start)
        assert len(frame) == len(expected), sql
    return statistics.median(ours), statistics.median(plain)


def shown(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.3g} s"


def rows(urls: Mapping[str, str], tracks: Path | None = None) -> Iterator[tuple[str, str, str, str, str]]:
    resample = made(lambda points: points.resample("5min", group_by=["device_id"], speed="avg"))
    diamond = made(lambda p: p.filter("speed > 0").join(p.filter("satellites > 3"), on=["device_id", "device_time"]))
    nothing = made(lambda p: p.resample("5min", group_by=["device_id"], speed="avg").filter("speed_avg < 0"))
    for work, size, text, target in (
        *([(tracks.name, "1M", tracks.read_text(encoding="utf-8"), "20 times faster")] if tracks else []),
        ("the trips and stops", "1M", trips("segments"), "20 times faster"),
        ("their totals, a row a device", "1M", trips("totals"), ""),
        ("a 5 min resample by device", "1M", resample, "5 times faster"),
        ("the same", "10M", resample, "30 times faster"),
        ("a resample filtered to no rows", "1M", nothing, ""),
        ("a maximum for each device", "1M", made(lambda points: points.aggregate("device_id", speed="max")), ""),
        ("a diamond, beside its stored CTE", "1M", diamond, ""),
    ):
        ours, plain = compared(urls[size], text, stored=text is diamond)
        ratio = f"{plain / ours:.1f} times faster" if ours < plain else f"{ours / plain:.2f}"
        yield f"Preview of {work}, {size}", shown(ours), f"plain SQL {shown(plain)}", ratio, target
    for work, text in (
        ("a grand total", made(lambda points: points.aggregate(speed="avg"))),
        (
            "the fastest devices",
            made(lambda p: p.aggregate("device_id", speed="avg").sort("speed_avg", descending=True)),
        ),
    ):
        ours, plain = compared(urls["1M"], text)
        ratio = f"{ours / plain:.2f}, {(ours - plain) * 1000:+.0f} ms"
        yield f"Preview with no slice: {work}, 1M", shown(ours), f"plain SQL {shown(plain)}", ratio, "1.1, plus 30 ms"

    def speeding(points: cf.Handle) -> cf.Handle:
        named = points.filter("speed > 8000").join(points.flow.business("objects"), on="device_id", how="left")
        return named.resample("1hour", group_by=["object_label"], speed="max")

    for size in urls:
        ours, plain = compared(urls[size], made(speeding), whole=BY_HAND)
        yield (
            f"Whole result of a filter, join and resample, {size}",
            shown(ours),
            f"by hand {shown(plain)}",
            f"{ours / plain:.2f}",
            "1.05",
        )
