from xml.etree import ElementTree

import pandas as pd
import pytest

import cteflow_nb as cf

MIXED = """
SELECT n, x::float8 AS x, t, '2026-01-01'::timestamptz + n * interval '1 hour' AS at, n > 11 AS big
FROM (VALUES (0, 'NaN', 'a'), (1, 'Infinity', 'b'), (1, '2.5', 'b'), (12, NULL, NULL), (NULL, '2.5', '')) AS v (n, x, t)
"""
SERIES = """
SELECT n % 10 AS device_id, '2026-03-29'::timestamptz + n * interval '10 seconds' AS seen, n AS speed, '<b>' AS tag
FROM generate_series(0, {last}) AS g (n)
"""


def test_a_profile_counts_each_column(flow):
    node = flow.custom(MIXED)
    profile = node.profile()
    assert profile.columns.name == "Of all 5 rows"
    assert profile["nulls"].to_dict() == {"n": 1, "x": 1, "t": 1, "at": 1, "big": 1}
    assert profile["distinct"].to_dict() == {"n": 3, "x": 3, "t": 3, "at": 3, "big": 2}
    assert profile.loc["n", ["min", "max", "histogram"]].tolist() == ["0", "12", "▄█_________▄"]
    assert profile.loc["at", ["max", "histogram"]].tolist() == ["2026-01-01 12:00:00+00", "▄█_________▄"]
    assert profile.loc["x", "histogram"] == "█"
    assert profile.loc["t", "commonest"] == [("b", 2), ("", 1), ("a", 1)]
    assert node.profile(limit=2).columns.name == "Of the first 2 rows"
    assert node.profile(limit=9).columns.name == "Of all 5 rows"
    assert node.filter("false").profile()["distinct"].tolist() == [0] * 5


@pytest.mark.not_on_spark("JSON")
def test_a_profile_counts_values_that_have_no_equality(flow):
    profile = flow.custom("SELECT j::json FROM (VALUES ('{}'), ('{}'), (NULL)) AS v (j)").profile()
    assert profile.loc["j", ["nulls", "distinct"]].tolist() == [1, 1]


def test_a_chart_of_few_rows_has_each_of_them(flow):
    chart = flow.custom(SERIES.format(last=24)).chart(by="device_id")
    assert repr(chart) == "speed by seen and device_id, the 8 largest of 10"
    start = pd.Timestamp("2026-03-29", tz="UTC").timestamp()
    assert [(point.seconds - start, point.mean) for point in chart.lines["3"]] == [(30, 3), (130, 13), (230, 23)]


def test_a_chart_of_many_rows_keeps_their_range(flow):
    flow.timezone = "Europe/Lisbon"
    chart = flow.custom(SERIES.format(last=2999)).chart(by="tag", value="SPEED")
    (line,) = chart.lines.values()
    assert (len(line), sum(point.rows for point in line), line[0].least, line[-1].greatest) == (300, 3000, 0, 2999)
    texts = [text.text for text in ElementTree.fromstring(chart._repr_html_()).findall(".//{*}text")]
    assert {"<b>", "29 Mar 00:00", "29 Mar 06:00", "3000"} <= set(texts)


def test_a_charts_axis_has_room_for_long_numbers_and_tells_close_ones_apart(flow):
    chart = flow.custom(SERIES.format(last=1)).arithmetic(speed="speed * 1000 - 234981000").chart()
    texts = ElementTree.fromstring(chart._repr_html_()).findall(".//{*}text[@text-anchor='end']")
    assert [text.text for text in texts] == [str(value) for value in range(-234981000, -234979999, 200)]
    assert all(float(text.get("x")) >= 70 for text in texts)  # ten digits of 11 pixels


def test_a_chart_names_what_it_lacks(flow):
    with pytest.raises(cf.FlowError, match=r"time: there is no column of times\. Choose a step that has one"):
        flow.custom("SELECT 1 AS n").chart()
    with pytest.raises(cf.FlowError, match='Did you mean "speed"'):
        flow.custom(SERIES.format(last=1)).chart(value="sped")
    assert "No row has both" in flow.custom(SERIES.format(last=-1)).chart()._repr_html_()
