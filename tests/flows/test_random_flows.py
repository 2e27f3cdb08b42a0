"""Random flows must give the same rows on every engine, after a trip through YAML too, as pandas does."""

from collections import Counter

import duckdb
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cteflow_nb as cf
from tests.support.postgres import execute
from tests.support.rows import rows

ZONES = ["UTC", "Europe/Berlin", "Asia/Kathmandu", "America/Sao_Paulo"]
START = pd.Timestamp("2024-10-26 20:00", tz="UTC")  # Berlin's clocks go back five hours later


def table(size, step):
    """NULLs, negatives and ties in time, with no randomness of its own."""
    column = lambda values: pd.array(list(values), dtype="Int64")  # noqa: E731
    return pd.DataFrame(
        {
            "device_time": [START + pd.Timedelta(minutes=n // 2 * step % 1900) for n in range(size)],
            "k": column(None if n % 11 == 5 else n % 4 for n in range(size)),
            "x": column(None if n % 5 == 3 else n * 37 % 41 - 20 for n in range(size)),
        }
    )


TABLES = {"one": table(40, 23), "two": table(14, 311)}


@pytest.fixture(scope="module")
def engines(server):
    script = ""
    for name, frame in TABLES.items():
        listed = ", ".join(f"('{t}', {k}, {x})".replace("<NA>", "NULL") for t, k, x in frame.itertuples(index=False))
        script += f"CREATE TABLE {name} (device_time timestamptz, k int, x bigint); INSERT INTO {name} VALUES {listed};"
    with server.database() as url, cf.connect(url) as postgres, duckdb.connect() as connection:
        execute(url, script)
        connection.execute(script)
        yield postgres, cf.connect(connection)


@pytest.fixture(scope="module")
def on_spark(spark_session):
    with cf.connect(spark_session) as db:
        for name, frame in TABLES.items():
            db.register(name, frame)
        yield db


def numbers(frame):
    return st.sampled_from([name for name in frame if frame[name].dtype == "Int64"])


def source(draw, flow):
    name = draw(st.sampled_from(list(TABLES)))
    return flow.table(name), TABLES[name]


def filtered(draw, node, frame, _):
    name, bound = draw(numbers(frame)), draw(st.integers(-10, 10))
    sql, mask = draw(
        st.sampled_from(
            [
                (f"{name} > {bound}", frame[name] > bound),
                (f"{name} <> {bound}", frame[name] != bound),
                (f"{name} IS NULL OR {name} <= {bound}", frame[name].isna() | (frame[name] <= bound)),
            ]
        )
    )
    end = draw(st.sampled_from([None, "2024-10-26", "2024-10-27", "2024-10-27 05:00"]))
    if end:
        local = frame["device_time"].dt.tz_convert(node.flow.timezone).dt.tz_localize(None)
        mask &= (local if ":" in end else local.dt.normalize()) <= pd.Timestamp(end)
    return node.filter(sql, end=end), frame[mask.fillna(False)]


def computed(draw, node, frame, _):
    a, b, by = draw(numbers(frame)), draw(numbers(frame)), draw(st.integers(2, 5))
    towards_zero = (frame[a].abs() // by) * (1 - 2 * (frame[a] < 0).astype("Int64"))
    options = [
        (f"{a} - {b}", frame[a] - frame[b]),
        (f"{a} / {by}", towards_zero),
        (f"{a} % {by}", frame[a] - towards_zero * by),
        (f"coalesce({a}, {b}, 0)", frame[a].fillna(frame[b]).fillna(0)),
    ]
    aliases = draw(st.lists(st.sampled_from([a, b, "y"]), min_size=1, max_size=2, unique=True))
    chosen = {alias: options[draw(st.integers(0, 3))] for alias in aliases}
    # PostgreSQL's sum of bigints is a numeric, whose division keeps its fraction; the cast keeps every column whole.
    whole = {alias: sql.replace(a, f"{a}::bigint", 1) if " / " in sql else sql for alias, (sql, _) in chosen.items()}
    return node.arithmetic(whole), frame.assign(**{alias: series for alias, (_, series) in chosen.items()})


def joined(draw, node, frame, earlier):
    other, right = draw(st.sampled_from([*earlier, source(draw, node.flow)]))
    if other == node or len(frame) * len(right) > 3000:
        return node, frame
    ours, theirs, how = (
        draw(numbers(frame)),
        draw(numbers(right)),
        draw(st.sampled_from(["inner", "left", "right", "full"])),
    )
    new = next(name for name in (theirs, *(f"{theirs}_{n}" for n in range(2, 20))) if name not in frame)
    # NULL matches nothing in SQL, and itself in pandas.
    left_side = frame.assign(key=frame[ours].fillna(10**9))
    right_side = pd.DataFrame({"key": right[theirs].fillna(-(10**9)), new: right[theirs]})
    merged = left_side.merge(right_side, on="key", how="outer" if how == "full" else how).drop(columns="key")
    return node.join(other, on={ours: theirs}, how=how, columns=[f"{node}.*", f"{other}.{theirs}"]), merged


def bucket(time, interval, zone):
    if pd.isna(time):
        return pd.NaT
    local = time.tz_convert(zone)
    if interval == "1day":
        return local.normalize().tz_convert("UTC")
    return time - pd.Timedelta(minutes=local.minute % {"5min": 5, "15min": 15, "1hour": 60}[interval])


def resampled(draw, node, frame, _):
    interval, zone = draw(st.sampled_from(["5min", "15min", "1hour", "1day"])), draw(st.sampled_from([None, *ZONES]))
    name, groups = draw(numbers(frame)), draw(st.lists(numbers(frame), max_size=1))
    methods = draw(st.lists(st.sampled_from(["avg", "sum", "min", "max", "first", "last"]), max_size=3, unique=True))
    methods = [method for method in ["count", *methods] if f"{name}_{method}" not in groups]
    ordered = frame.sort_values(["device_time", name])
    starts = [bucket(time, interval, zone or node.flow.timezone) for time in ordered["device_time"]]
    keyed = ordered.assign(device_time=pd.to_datetime(starts, utc=True), value=ordered[name])
    grouped = keyed.groupby(["device_time", *groups], dropna=False)["value"]
    results = {
        "avg": grouped.mean,
        "sum": lambda: grouped.sum(min_count=1),
        "count": lambda: grouped.count().astype("Int64"),
    }
    result = pd.DataFrame(
        {f"{name}_{method}": (results.get(method) or getattr(grouped, method))() for method in methods}
    )
    return node.resample(interval, group_by=groups, timezone=zone, **{name: methods}), result.reset_index()


def custom(draw, node, frame, _):
    if draw(st.booleans()):
        return node.custom(f"SELECT DISTINCT * FROM {node.id}"), frame.drop_duplicates()
    return node.custom(f"SELECT * FROM {node} UNION ALL TABLE {node.id}"), pd.concat([frame, frame], ignore_index=True)


@settings(max_examples=150)
@given(st.data())
def test_random_flows_agree_with_pandas_on_postgresql_and_duckdb(engines, data):
    agree(engines, data)


@settings(max_examples=30)
@given(st.data())
def test_random_flows_agree_with_pandas_on_spark(on_spark, data):
    agree([on_spark], data)


def agree(engines, data):
    flow = cf.Flow(timezone=data.draw(st.sampled_from(ZONES)))
    built = [source(data.draw, flow)]
    for step in data.draw(
        st.lists(st.sampled_from([filtered, computed, joined, resampled, custom]), min_size=2, max_size=6)
    ):
        built.append(step(data.draw, *built[-1], built))
    node, expected = built[-1]
    text = node.output("result").flow.to_yaml()
    for db in engines:
        frame = cf.Flow.from_yaml(text, db).to_pandas()
        assert list(frame.columns) == list(expected.columns)
        assert Counter(rows(frame)) == Counter(rows(expected))
