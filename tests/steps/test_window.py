import pandas as pd

from tests.steps.frames import METHODS, agree, ordered, sample, seeds
from tests.support.rows import rows

ROLLED = ["avg", "sum", "min", "max", "count", "stddev"]


@seeds
def test_windows_by_rows_agree_with_pandas(flow, seed):
    source, frame = sample(flow, seed, steps=4)
    group, down = ["g", "word"][seed % 2], seed > 1
    expected = ordered(frame, [group, "device_time"], [True, not down])
    series = expected.groupby(group, dropna=False)
    ranks = {"ascending": not down, "na_option": "bottom"}
    times = series["device_time"]
    made = {
        "before": (("word", "lag"), series["word"].shift()),
        "after": (("n", "lead", 2), series["n"].shift(-2)),
        "number": ("row_number", series.cumcount() + 1),
        "place": ("rank", times.rank("min", **ranks)),
        "dense": ("dense_rank", times.rank("dense", **ranks)),
        "share": ("percent_rank", (times.rank("min", **ranks) - 1) / (times.transform("size") - 1).clip(lower=1)),
        "cume": ("cume_dist", times.rank("max", **ranks) / times.transform("size")),
    }
    for method in ROLLED:
        least = 0 if method == "count" else 1
        rolling, running = series["x"].rolling(3, min_periods=least), series["x"].expanding(least)
        made[f"rolling_{method}"] = ("x", f"rolling_{method}", 3), rolling.agg(METHODS[method]).droplevel(0)
        made[f"running_{method}"] = ("x", f"running_{method}"), running.agg(METHODS[method]).droplevel(0)
    node = source.window("device_time", descending=down, group_by=group, **{k: call for k, (call, _) in made.items()})
    agree(node, expected.assign(**{name: values for name, (_, values) in made.items()}), in_order=True)


@seeds
def test_windows_by_time_agree_with_pandas(flow, seed):
    size, minutes = [("1h", 15), ("45min", 15), ("24h", 240), ("24h", 240)][seed]
    source, frame = sample(flow, seed, minutes=minutes, size=60)
    expected = ordered(frame, ["g", "device_time"])
    expected["total"] = float("nan")
    for _, part in expected.dropna(subset="device_time").groupby("g", dropna=False):
        totals = part.rolling(size, on="device_time")["x"].sum()
        # Rows of one time all see each other, as pandas' last of them does.
        expected.loc[part.index, "total"] = totals.groupby(part["device_time"]).transform("last", skipna=False)
    node = source.window("device_time", group_by="g", total=("x", "rolling_sum", pd.Timedelta(size)))
    agree(node, expected, in_order=True)


def test_a_week_of_dates_is_seven_of_them_when_the_clocks_change(flow):
    flow.timezone = "Europe/Berlin"
    days = flow.custom("SELECT DATE '2024-03-25' + CAST(n AS integer) AS day FROM generate_series(0, 9) AS s (n)")
    assert [n for _, n in rows(days.window("day", n=("*", "rolling_count", "1week")))] == [1, 2, 3, 4, 5, 6, 7, 7, 7, 7]
