import re
from collections import Counter

import psycopg

from cteflow_nb.engines.jobs import Job
from cteflow_nb.engines.rows import Rows
from cteflow_nb.flow import execution
from tests.support.rows import rows


def previewed(node, limit):
    """The rows of a preview, and the heading of each slice that ran."""
    flow = node.flow
    outcome = execution.run(flow._state.document, flow.db, Job(), node.id, Rows.joined, limit)
    return rows(outcome.value.frame(flow.timezone)), re.findall(r"^-- Slice \d+, .*?: (.*)", outcome.sql, re.MULTILINE)


def whole(node, url):
    """The names and rows of the plain query, with none of the product in between."""
    with psycopg.connect(url, options=f"-c timezone={node.flow.timezone}") as connection:
        cursor = connection.execute(node.flow.compile(node).sql)
        return [column.name for column in cursor.description], rows(cursor.fetchall())


def check(node, url, limit, order=()):
    """Hold a preview to the whole result, which is sorted by the columns of `order`. Returns the slices."""
    names, every = whole(node, url)
    shown, slices = previewed(node, limit)
    said = f"{slices}\n{node.flow.compile(node).sql}"
    assert len(shown) == min(limit, len(every)), said
    assert not Counter(shown) - Counter(every), said
    keys = [names.index(name) for name in order]
    assert [[row[at] for at in keys] for row in shown] == [[row[at] for at in keys] for row in every[:limit]], said
    return slices
