"""A preview of any flow is rows of its whole result, in that result's order, and as many as were asked for."""

import random

import pytest

import cteflow_nb as cf
from cteflow_nb.sql.slicing import keys, reach, selects
from cteflow_nb.sql.slicing.cuts import Order
from tests.previews.helpers import check

ZONES = ["UTC", "UTC", "Europe/Berlin", "Australia/Lord_Howe"]
COLUMNS = ["k", "name", "device_time", "wall", "x"]
KEYS = ["k"] * 5 + ["device_time"] * 2 + ["name", "wall", "x"]
SIDES = ["INNER", "LEFT", "LEFT", "RIGHT", "FULL"]


class Maker:
    """Each step takes a node with COLUMNS, and gives another with the columns by which that is sorted."""

    def __init__(self, db, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.flow = cf.Flow(db=db, timezone=self.pick(ZONES))
        self.usual = self.pick(KEYS)
        self.built = [self.source()]

    def key(self):
        return self.usual if self.random.random() < 0.8 else self.pick(KEYS)

    def source(self):
        return self.flow.table(self.pick(["one", "one", "two"]), columns=COLUMNS)

    def other(self, node):
        return self.pick([other for other in (*self.built, self.source()) if other != node] or [node.filter("true")])

    def listed(self, table="", **changed):
        return ", ".join(f"{changed.get(name, table + name)} AS {name}" for name in COLUMNS)

    def totals(self, *groups, **changed):
        kept = {name: name if name in groups else f"max({name})" for name in COLUMNS}
        return self.listed(**(kept | {"x": "x" if "x" in groups else "count(*) + sum(x)"} | changed))

    def filtered(self, node, order):
        return node.filter(self.pick(["x > 0", "k IS NULL OR k % 2 = 0", "x < 15", "k > 6"])), order

    def computed(self, node, order):
        name, sql = self.pick([("x", "x + k"), ("x", "x * 2"), ("k", "k % 3"), ("k", "coalesce(k, 2)"), ("k", "x")])
        return node.arithmetic({name: sql}), () if name in order else order

    def joined(self, node, _):
        other, key, side = self.other(node), self.key(), self.pick(SIDES)
        values = self.listed(self.pick(["a.", "a.", "b."]), x="coalesce(a.x, 0) + coalesce(b.x, 1)")
        merged = self.listed("a.", **{"x": "b.x", key: key})
        sql = self.pick(
            [
                f"SELECT {values} FROM {node} a {side} JOIN {other} b ON a.{key} = b.{key}",
                f"SELECT {values} FROM {node} a {side} JOIN {other} b ON b.{key} = a.{key} AND a.x < b.x",
                f"SELECT {values} FROM {node} a {side} JOIN {other} b ON a.k = b.x",
                f"SELECT {merged} FROM {node} a {side} JOIN {other} b USING ({key})",
                f"SELECT {values} FROM {node} a, {other} b WHERE a.{key} = b.{key} AND (a.x = b.x OR a.k = b.k)",
                f"SELECT {values} FROM {node} a {side} JOIN {other} b ON a.x = b.x "
                f"{self.pick(SIDES)} JOIN public.two c ON c.{key} = a.{key} AND c.{key} = b.{key}",
                f"SELECT * FROM {node} a WHERE NOT EXISTS (SELECT 1 FROM {other} b WHERE b.x = a.x + 1 AND b.k < a.k)",
            ]
        )
        return self.flow.custom(sql, node, other), ()

    def windowed(self, node, _):
        by = self.pick([f"PARTITION BY {self.key()}"] * 3 + [f"PARTITION BY x > 0, {self.key()}", ""])
        sql = self.pick(
            [
                f"SELECT {self.listed(x=f'sum(x) OVER ({by} ORDER BY wall)')} FROM {node}",
                f"SELECT {self.listed(x='count(*) OVER (w ORDER BY x)')} FROM {node} WINDOW w AS ({by})",
                f"SELECT {self.listed()} FROM (SELECT *, rank() OVER ({by} ORDER BY x) r FROM {node}) s WHERE r < 4",
            ]
        )
        return node.custom(sql), ()

    def grouped(self, node, _):
        key, more = self.key(), self.pick(COLUMNS)
        by = self.pick([key, key, f"{key}, {more}", f"{COLUMNS.index(key) + 1}", f"ROLLUP ({key})"])
        values = self.totals(key, more) if "," in by else self.totals(key)
        if self.random.random() < 0.2:
            values = self.totals()  # the key is not in the result
            by = key
        return node.custom(f"WITH inside AS (SELECT {values} FROM {node} GROUP BY {by}) TABLE inside"), ()

    def bucketed(self, node, _):
        time = self.pick(["device_time", "wall"])
        bucket = self.pick(
            [
                f"date_trunc('hour', {time})",
                f"date_trunc('day', {time})",
                f"date_bin('25 minutes', {time}, '2000-01-01')",
                f"{time}::date",
            ]
        )
        way = self.pick(["", "DESC", "DESC NULLS LAST"])
        values, at = self.totals("k", **{time: bucket}), COLUMNS.index(time) + 1
        sql = f"SELECT {values} FROM {node} WHERE x IS DISTINCT FROM 3 GROUP BY k, {bucket} ORDER BY {at} {way}, k"
        return node.custom(sql), (time, "k")

    def resampled(self, node, _):
        time, rest = self.pick([("device_time", "wall"), ("device_time", "wall"), ("wall", "device_time")])
        interval = self.pick(["5min", "20min", "45min", "1hour", "2hour", "1day", "2month"])
        measures = [{"column": name, "method": "max", "alias": name} for name in ("name", rest)]
        measures.append({"column": "x", "method": "sum", "alias": "x"})
        zone = self.pick([None, *ZONES])
        made = node.resample(interval, time_column=time, group_by=["k"], timezone=zone, aggregations=measures)
        return made.select(*COLUMNS), (time, "k")

    def ordered(self, node, _):
        key, way = self.key(), self.pick(["", "DESC", "NULLS FIRST", "DESC NULLS LAST"])
        if self.random.random() < 0.5:
            return node.custom(f"SELECT * FROM {node} ORDER BY {key} {way}, x"), (key, "x")
        return node.sort(key, descending="DESC" in way, limit=self.pick([None, None, 30])), (key,)

    def distinct(self, node, _):
        if self.random.random() < 0.5:
            return node.deduplicate(key := self.key(), order_by=["x"]), (key,)
        return node.custom(f"SELECT DISTINCT {self.listed(x='x % 2', wall='wall::date::timestamp')} FROM {node}"), ()

    def stacked(self, node, _):
        other, how = self.other(node), self.pick(["UNION ALL", "UNION", "EXCEPT", "INTERSECT ALL"])
        key = self.pick([None, self.key()])
        sql = f"SELECT * FROM {node} {how} SELECT * FROM {other} {f'ORDER BY {key} DESC' if key else ''}"
        return self.flow.custom(sql, node, other), (key,) if key else ()

    def compared(self, node, _):
        return node.custom(f"SELECT * FROM {node} WHERE x > (SELECT avg(x) FROM {node})"), ()

    def made(self):
        steps = [self.filtered, self.joined, self.windowed, self.grouped] * 2
        steps += [self.computed, self.bucketed, self.resampled, self.ordered, self.distinct, self.stacked]
        order = ()
        for _ in range(self.random.randint(1, 4)):
            node, order = self.pick([*steps, *steps, self.compared])(self.built[-1], order)
            self.built.append(node)
        if self.random.random() < 0.2:
            return node.select("x", "wall"), ()
        return node, order


def run(db, url, seeds):
    """The number of slices in each preview."""
    counts = []
    for seed in seeds:
        maker = Maker(db, seed)
        node, order = maker.made()
        if not any(problem.severity == "error" for problem in maker.flow.validate()):  # as where collations clash
            counts.append(len(check(node, url, maker.pick([1, 7, 25, 100, 100]), order)))
    return counts


def test_every_preview_is_the_start_of_the_whole_result(db, url, eager):
    counts = run(db, url, range(300))
    assert sum(count > 1 for count in counts) > 60
    assert counts.count(0) > 60


@pytest.mark.parametrize(
    ("owner", "name", "broken"),
    [
        (selects.Select, "keeps_apart", lambda select, key: selects.is_followed(select.tree)),
        (selects.Select, "preserved", property(lambda select: list(range(len(select.items))))),
        (keys, "Order", lambda *_: Order()),
        (reach.Reach, "of", lambda span, steady: reach.Reach(1)),
    ],
    ids=["groups", "outer joins", "order", "whole buckets"],
)
def test_a_broken_check_is_caught(db, url, eager, monkeypatch, owner, name, broken):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(AssertionError):
        run(db, url, range(300))
