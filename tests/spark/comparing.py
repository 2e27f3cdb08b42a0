"""One query on PostgreSQL and on Spark."""

import datetime as dt
import math
import re
from decimal import Decimal

import pandas as pd

import cteflow_nb as cf
from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.rows import Rows
from tests.translate.conftest import TABLES as EVERY_TYPE

# Spark has no JSON, no infinite times, and no interval of months and days.
TABLES = f"""{EVERY_TYPE};
ALTER TABLE t DROP j;
UPDATE t SET span = justify_hours(extract(epoch FROM span) * INTERVAL '1 second');
DELETE FROM side.moments WHERE NOT isfinite(tz) OR extract(epoch FROM tz)::bigint % 3 = 0;
"""


def items(line):
    """A select list's items, and the clauses after it."""
    parts, depth = [""], 0
    for piece in re.findall(r"E'(?:\\.|[^'])*'|'[^']*'|\$\w*\$.*?[^$]\$\w*\$(?=,|$)| FROM t W.*|.", line):
        depth += (piece in "([") - (piece in ")]")
        if piece.startswith(" FROM t W") and not depth:
            return parts, piece
        parts += [""] * (piece == "," and not depth)
        parts[-1] += "" if piece == "," and not depth else piece
    return parts, " FROM t"


def is_translated(db, sql, zone="Europe/Berlin"):
    try:
        with db._session(zone, Job()) as session:
            return bool(session.translated(sql, lenient=False))
    except cf.FlowError as error:
        assert re.search('cannot be translated for Spark|no column "j"', str(error)), (sql, error)  # noqa: PT017
        return False


def _plain(value):
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if value is None or value is pd.NA or value is pd.NaT else value


def _alike(one, other, tolerance):
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(_alike(a, b, tolerance) for a, b in zip(one, other, strict=True))
    if isinstance(one, float | Decimal) and isinstance(other, int | float | Decimal):
        return math.isclose(one, other, rel_tol=tolerance, abs_tol=1e-300) or (math.isnan(one) and math.isnan(other))
    if isinstance(one, pd.Timedelta) and isinstance(other, pd.Timedelta):  # a quotient is rounded in another way
        return abs(one - other) <= pd.Timedelta(microseconds=1)
    return one == other or (isinstance(one, dt.date) and str(one) == other)


def _fetched(db, sql, zone):
    with db._session(zone, Job()) as session:
        rows = Rows.joined(session.fetch(sql))
    columns = [
        [None if text is None else _plain(value) for text, value in zip(texts.to_pylist(), Rows((column,), [array], rows.count, {0: rows.decoders[at]} if at in rows.decoders else {}).frame(zone, decimals=True).iloc[:, 0], strict=True)]
        for at, (column, array, texts) in enumerate(zip(rows.columns, rows.arrays, rows.texts, strict=True))
    ]  # fmt: skip
    found = list(zip(*columns, strict=True))
    if "ORDER BY" not in sql.rpartition(")")[2]:
        found.sort(key=lambda row: [f"{float(one) + 0:.5e}" if isinstance(one, float | Decimal) else str(one) for one in row])  # fmt: skip
    return rows.columns, found


def differences(postgres, spark, sql, zone="Europe/Berlin"):
    """Each name, type and value that is not PostgreSQL's, by its column's number."""
    (ours, expected), (theirs, found) = (_fetched(db, sql, zone) for db in (postgres, spark))

    def told(column):
        return column.name, column.kind if column.kind in ("numeric", "text", "array") else column.type.replace(" with time zone", "tz").removesuffix(" without time zone").removesuffix(" minute")  # fmt: skip

    wrong = [(at, told(a), told(b)) for at, (a, b) in enumerate(zip(ours, theirs, strict=True)) if told(a) != told(b)]
    if len(found) != len(expected):
        return [*wrong, ("rows", expected, found)]
    tolerance = 1e-6 if any(column.type == "real" for column in ours) else 1e-12
    cells = (cell for pair in zip(expected, found, strict=True) for cell in enumerate(zip(*pair, strict=True)))
    return wrong + [(at, *pair) for at, pair in cells if not _alike(*pair, tolerance)][:6]
