import pandas as pd
import pytest

from tests.steps.frames import agree, measured, sample
from tests.support.rows import rows

# The interval, pandas' name for it, and the minutes between the times of the rows.
INTERVALS = [
    ("90sec", "90s", 1), ("7min", "7min", 5), ("20min", "20min", 15),
    ("1hour", "1h", 45), ("2hour", "2h", 45), ("6hour", "6h", 200),
    ("1day", "1D", 700), ("3day", "3D", 2000), ("1week", "W", 5000), ("2week", "2W", 9000), ("1month", "M", 20_000),
    ("1quarter", "Q", 60_000), ("1year", "Y", 200_000),
]  # fmt: skip


def starts(times, frequency, zone):
    """The start of each time's bucket."""
    if frequency.endswith(("s", "min")):
        return times.dt.floor(frequency)
    wall = times.dt.tz_convert(zone).dt.tz_localize(None)
    if frequency == "2W":
        floor = (wall - pd.Timedelta(days=4)).dt.floor("336h") + pd.Timedelta(days=4)
    else:
        floor = wall.dt.floor(frequency) if frequency[0].isdigit() else wall.dt.to_period(frequency).dt.start_time
    early, late = (
        floor.dt.tz_localize(zone, ambiguous=[summer] * len(floor), nonexistent="shift_forward").dt.tz_convert("UTC")
        for summer in (True, False)
    )
    return late.where(late <= times, early).astype(times.dtype)


def resampled(frame, frequency, minutes, zone, fill):
    parts = []
    for g, group in frame.groupby("g", dropna=False):
        found = {
            start: [
                measured(part, *measure) for measure in (("x", "median"), ("n", "count_distinct"), ("word", "last"))
            ]
            for start, part in group.groupby(starts(group["device_time"], frequency, zone), dropna=False)
        }
        table = pd.DataFrame(
            found.values(), pd.DatetimeIndex(found, tz="UTC"), ["x_median", "n_count_distinct", "word_last"]
        )
        table = table.astype({"x_median": float})
        timed, timeless = table[table.index.notna()], table[table.index.isna()]
        if fill != "off":
            moments = pd.Series(pd.date_range(timed.index.min(), timed.index.max(), freq=f"{minutes * 6}s"))
            timed = timed.reindex(timed.index.union(starts(moments, frequency, zone).unique())).fillna(
                {"n_count_distinct": 0}
            )
        if fill == "previous":
            timed = timed.ffill()
        if fill == "linear":
            timed["x_median"] = timed["x_median"].interpolate("time", limit_area="inside")
        table = pd.concat([timed, timeless]).fillna({"x_median": 0} if fill == "zero" else {})
        parts.append(table.rename_axis("device_time").reset_index().assign(g=g))
    columns = ["device_time", "g", "x_median", "n_count_distinct", "word_last"]
    return pd.concat(parts).astype({"g": "Int64"}).sort_values(columns[:2])[columns]


CASES = [(at + turn, *case) for at, case in enumerate(INTERVALS) for turn in range(2 if "hour" in case[0] else 1)]


@pytest.mark.parametrize(("seed", "interval", "frequency", "minutes"), CASES)
def test_resample_agrees_with_pandas(flow, seed, interval, frequency, minutes):
    source, frame = sample(flow, seed, minutes=minutes, size=30)
    for fill in ("off", ["linear", "previous", "zero", "empty", "linear"][seed % 5]):
        node = source.resample(interval, group_by="g", x="median", n="nunique", word="last", fill=fill)
        agree(node, resampled(frame, frequency, minutes, flow.timezone, fill), in_order=True)


@pytest.mark.not_on_spark("infinite times")
def test_gaps_keep_the_repeated_hour_and_pass_over_infinity(flow):
    flow.timezone = "Europe/Berlin"
    listed = "(TIMESTAMPTZ '2024-10-26 23:10:00+00', 0), ('2024-10-27 02:10:00+00', 3), ('infinity', 9)"
    source = flow.custom(f"SELECT CAST(t AS timestamptz) AS device_time, n FROM (VALUES {listed}) AS v (t, n)")
    assert rows(source.resample("1hour", n="sum", fill="linear").select("n_sum")) == [(0,), (1,), (2,), (3,), (9,)]
    assert rows(source.resample("2hour", n="count", fill="null").select("n_count")) == [(1,), (0,), (1,), (1,)]


def test_a_day_whose_midnight_is_skipped_is_filled_once(flow):
    flow.timezone = "America/Santiago"
    source = flow.custom(
        "SELECT * FROM (VALUES (DATE '2024-09-07'), (DATE '2024-09-08'), (DATE '2024-09-10')) AS v (device_time)"
    )
    assert rows(source.resample("1day", n=("*", "count"), fill="zero")) == [
        ("2024-09-07T04:00:00Z", 1), ("2024-09-08T04:00:00Z", 1), ("2024-09-09T03:00:00Z", 0), ("2024-09-10T03:00:00Z", 1)
    ]  # fmt: skip


@pytest.mark.not_on_spark("infinite times")
def test_parts_of_an_hour_start_on_the_zones_own_hour(flow):
    flow.timezone = "Asia/Kathmandu"  # 5 hours and 45 minutes ahead
    listed = "('2024-01-01 10:19:00+05:45'), ('2024-01-01 11:00:00+05:45'), ('infinity')"
    source = flow.custom(f"SELECT CAST(t AS timestamptz) AS device_time FROM (VALUES {listed}) AS v (t)")
    *filled, _ = rows(source.resample("20min", n=("*", "count"), fill="zero"))
    assert filled == [
        (f"2024-01-01T{time}:00Z", n) for time, n in (("04:15", 1), ("04:35", 0), ("04:55", 0), ("05:15", 1))
    ]


def test_an_interval_may_be_less_than_a_second(flow):
    source = flow.custom(
        "SELECT CAST('2024-01-01 00:00:0' || s || '+00' AS timestamptz) AS device_time "
        "FROM (VALUES ('0.1'), ('0.2'), ('0.8')) AS v (s)"
    )
    frame = source.resample("250ms", n=("*", "count"), fill="zero").to_pandas()
    assert list(frame["device_time"].dt.microsecond) == [0, 250_000, 500_000, 750_000]
    assert list(frame["n"]) == [2, 0, 0, 1]
