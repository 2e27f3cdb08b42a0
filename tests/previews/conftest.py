import math

import pytest

import cteflow_nb as cf
from cteflow_nb.engines import slices
from tests.support.postgres import execute

# Keys are skewed and sometimes NULL, and the times run through the night in which Berlin's clocks go back.
# `wall` has times that Berlin's clocks skip. Texts sort differently in each table.
TABLES = """
CREATE TABLE one AS
SELECT n AS id,
  CASE WHEN n % 13 <> 5 THEN CASE WHEN n % 3 = 0 THEN 4 ELSE n * 7 % 11 END END AS k,
  CASE WHEN n % 17 <> 3 THEN (ARRAY['a', 'B', 'b', 'é', 'Z', 'it''s', ''])[1 + n % 7] END AS name,
  CASE WHEN n % 19 <> 7 THEN timestamptz '2024-10-26 20:00Z' + n * 37 % 90 * interval '11 min' END AS device_time,
  timestamp '2024-03-31 01:00' + n * 41 % 90 * interval '2 min' AS wall,
  CASE WHEN n % 5 <> 3 THEN n * 37 % 41 - 20 END AS x
FROM generate_series(1, 90) n;
CREATE TABLE two AS
SELECT id + 100 AS id, (k + id % 2 * 3)::bigint AS k, name COLLATE "und-x-icu" AS name,
  device_time + id % 2 * interval '5 min' AS device_time, wall, -x AS x
FROM one WHERE id % 4 = 1;
CREATE INDEX ON one (k);
ANALYZE;
"""


@pytest.fixture(scope="module")
def url(server):
    with server.database() as made:
        execute(made, TABLES)
        yield made


@pytest.fixture(scope="module")
def db(url):
    with cf.connect(url) as connected:
        yield connected


@pytest.fixture
def eager(monkeypatch):
    """Slice whatever may be sliced, a few rows at a time, though it cannot pay on tables this small."""
    monkeypatch.setattr(slices, "LEAST_COST", 0)
    monkeypatch.setattr(slices, "FIRST_ROWS", 2)
    monkeypatch.setattr(slices, "LIGHT_COST", 0)
    monkeypatch.setattr(slices, "MOST_SHARE", math.inf)
    growth = slices._Widening._growth
    monkeypatch.setattr(slices._Widening, "_growth", lambda *arguments: min(2, growth(*arguments)))
