"""A random rename in a random flow leaves every node its rows, and one undo takes it back."""

import re
from collections import Counter
from random import Random

import pytest

import cteflow_nb as cf
from tests.support.rows import rows

SEEDS = range(8)
NEW_NAMES = ["v", "Km/h", "order", 'a "b"', "größe", "x, y", "_time", "n1", "k", "Speed", "value", "p.q", "n2"]
REASONS = r"already|is a value in its rows|\(Union\)|two columns would|other names once"


def grown(random, flow, nodes, number):
    """One more node. Each has a time `device_time`, a key `k` and a number `speed`, so any can follow any."""
    one, other = random.choice(nodes[-2:]), random.choice(nodes)
    other = flow["base"] if other.id == one.id else other
    a, b, made, fixed = one.id, other.id, f"n{number}", "device_time, k, speed"
    same = {"id": made}
    return random.choice(
        [
            lambda: one.filter(f"{a}.speed > {{least}} OR SPEED IS NULL", end="2024-02-01", **same),
            lambda: one.arithmetic({"speed": "speed + k", made: '"speed" * 2'}, **same),
            lambda: one.join(other, on="k", how="left", **same),
            lambda: one.join(other, on=f"{a}.speed >= {b}.speed", columns=[f"{a}.device_time", f"{b}.k", f"{a}.speed", f"{b}.speed"], **same),
            lambda: one.resample("5min", group_by=["k"], fill="linear", speed=("speed", "last"), k="count", **same),
            lambda: one.select("speed", "k", "device_time", **same),
            lambda: one.select(rename={"speed": "k", "k": "speed"}, **same),
            lambda: one.aggregate("device_time", "k", speed=("speed", "max"), k=["min", "count"], **same),
            lambda: one.union(other, **same),
            lambda: one.sort("speed", descending=True, limit=4, **same),
            lambda: one.deduplicate("k", order_by="device_time", keep="last", **same),
            lambda: one.window("device_time", group_by="k", **{made: ("speed", "rolling_sum", "10min")}, **same),
            lambda: one.pivot("k", "speed", "sum", values=[1, 2], group_by=["device_time", "k", "speed"], **same),
            lambda: one.arithmetic({made: "k + 1"}).unpivot(made, name_column=f"{made}_is", value_column=f"{made}_of", **same),
            lambda: one.asof_join(other, by="k", direction="nearest", **same),
            lambda: one.check("speed < 60", not_null="speed", unique="device_time", between={"k": (0, 1)}, **same),
            lambda: flow.custom(f"SELECT * FROM {a} WHERE speed >= (SELECT min(speed) FROM {b} WHERE {b}.k = {a}.k)", one, other, **same),
            lambda: flow.custom(f"WITH c AS (SELECT {fixed} FROM a_{a}) SELECT device_time, k, sum(speed) OVER (ORDER BY speed)::int AS speed FROM c", one, **same),
            lambda: flow.custom(f"SELECT x.device_time, k, y.speed FROM {a} x JOIN {b} y USING (k)", one, other, **same),
            lambda: flow.custom(f"SELECT {fixed} FROM {a} UNION SELECT {fixed} FROM {b} ORDER BY speed", one, other, **same),
        ]
    )()  # fmt: skip


def random_flow(random, db):
    flow = cf.Flow(db=db)
    flow.variable("least", 10)
    flow.custom("SELECT device_time, device_id AS k, speed FROM raw_telematics_data.readings", id="base")
    nodes = [flow.telematics("readings", id="table").select(rename={"device_id": "k"}, id="keyed")]
    for number in range(random.randint(3, 5)):
        nodes.append(grown(random, flow, nodes, number))
    if len((middle := random.choice(nodes[1:])).inputs) == 1 and random.random() < 0.3:
        middle.disabled = True
    flow.result = nodes[-1]
    return flow


def check_a_rename(random, flow, frames):
    """Returns whether it was made."""
    before, node_id, new = flow.to_yaml(), random.choice(list(frames)), random.choice(NEW_NAMES)
    old, ids = random.choice(list(frames[node_id])), {}
    try:
        if random.random() < 0.2:
            old, ids = None, {node_id: new}
            giver = flow.rename_node(node_id, new)
        else:
            giver = flow.rename_column(node_id, old, new)
    except cf.FlowError as error:
        refused = str(error)
    else:
        refused = ""
    if refused or new == (old or node_id):
        assert flow.to_yaml() == before
        assert not refused or re.search(REASONS, refused), (refused, before)
        return False
    assert not old or list(giver.preview()).index(new) == list(frames[node_id]).index(old)
    for other, frame in frames.items():
        now = flow[ids.get(other, other)].to_pandas()
        assert Counter(rows(now)) == Counter(rows(frame))
        assert all(name == was or (old and name.startswith(new)) for was, name in zip(frame, now, strict=True))
    assert flow.undo()
    assert flow.to_yaml() == before
    return True


@pytest.mark.parametrize("seed", SEEDS)
def test_every_node_keeps_its_rows_and_one_undo_restores_the_flow(postgres, duck, seed):
    random = Random(seed)
    flow = random_flow(random, duck if seed % 2 else postgres)
    frames = {node.id: node.to_pandas() for node in flow}
    made = 0
    for _ in range(20):
        made += made < 2 and check_a_rename(random, flow, frames)
    assert made == 2
