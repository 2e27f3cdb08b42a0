"""What a database expects of a query, without running it."""

import json
from typing import NamedTuple

from cteflow_nb.engines.base import Session
from cteflow_nb.engines.rows import Rows
from cteflow_nb.sql.dialects import POSTGRES


class Estimate(NamedTuple):
    rows: int
    cost: float


def estimate(session: Session, select: str) -> Estimate | None:
    if session.dialect is not POSTGRES:
        return None
    plan = json.loads(Rows.joined(session.fetch(f"EXPLAIN (FORMAT JSON) {select}")).cells()[0][0] or "")[0]["Plan"]
    return Estimate(int(plan["Plan Rows"]), plan["Total Cost"])
