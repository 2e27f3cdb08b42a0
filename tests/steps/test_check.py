import math
from decimal import Decimal

import pandas as pd

import cteflow_nb as cf
from tests.steps.frames import agree, sample, seeds
from tests.support.rows import places, refusal, rows


@seeds
def test_a_check_passes_every_row_and_names_the_rules_that_each_fails(flow, seed):
    source, frame = sample(flow, seed, minutes=180)
    day = str(frame["device_time"].median().date())
    between = {"n": (-1, 4), "device_time": (None, day), "word": ("a", None)}
    checked = source.check("x < 1 -- small", not_null=["g"], unique=["g", "n"], between=between)
    agree(checked, frame)
    rules = {
        "g is null": frame["g"].isna(),
        "g, n is not unique": frame.duplicated(["g", "n"], keep=False) & frame[["g", "n"]].notna().all(axis=1),
        "n is below -1": frame["n"] < -1,
        "n is above 4": frame["n"] > 4,
        f"device_time is above {day}": frame["device_time"] >= pd.Timestamp(day, tz=flow.timezone) + pd.DateOffset(1),
        "word is below a": frame["word"] < "a",
        "not x < 1 -- small": frame["x"] >= 1,
    }
    broken = pd.DataFrame(rules).fillna(False)
    frame["failed_rules"] = ["; ".join(broken.columns[list(row)]) for row in broken.itertuples(index=False)]
    agree(checked.set(**checked._node.step.failures()), frame[frame["failed_rules"] != ""])


def test_the_column_of_failed_rules_takes_no_others_place(flow):
    source = flow.custom("SELECT 1 AS failed_rules")
    assert source.check("false", keep="failing").to_pandas().to_dict("records") == [
        {"failed_rules": 1, "failed_rules_2": "not false"}
    ]


def test_a_rule_that_cannot_be_tested_is_reported_while_rows_pass(db):
    flow = cf.Flow(db=db)
    flow.telematics("readings").check("sped > 1", unique=["nope"], between={"speed": ("low", None)}, id="c")
    assert sorted(places(flow)) == [("c", "conditions", 0), ("c", "ranges", 0), ("c", "unique", 0)]


def test_a_range_compiles_with_no_connection(postgres):
    flow = cf.Flow()
    flow.telematics("readings").check(
        between={"speed": (10.5, None), "device_time": (None, "2024-01-31")}, keep="failing"
    )
    found = rows(cf.Flow(db=postgres).custom(flow.compile().sql))
    assert sorted(row[2] for row in found) == [10, 70]


def test_only_a_check_has_failures(flow):
    source = flow.custom("SELECT CAST(v AS real) AS v FROM (VALUES (0.1), (0.5)) AS t (v)")
    assert rows(source.check(between={"v": (0.1, 0.1)}).failures()) == [(0.5, "v is above 0.1")]
    assert "checks nothing" in str(refusal(source.sort("v").failures))


def test_a_range_may_end_in_a_decimal_or_at_infinity(flow):
    source = flow.custom("SELECT * FROM (VALUES (1.10), (1.09), (900)) AS t (v)")
    assert rows(source.check(between={"v": (Decimal("1.10"), math.inf)}).failures()) == [(1.09, "v is below 1.10")]
