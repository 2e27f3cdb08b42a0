"""What the tests of runs share."""

import contextlib

import psycopg

from tests.support.designer import eventually
from tests.support.postgres import execute

TEN = "SELECT n FROM generate_series(1, 10) AS g (n)"
HELD = "SELECT 1 AS n FROM (SELECT pg_advisory_xact_lock_shared(7)) AS waited"
SCRATCH = "SELECT table_name FROM information_schema.tables WHERE table_name LIKE 'cteflow1%'"
WAITING = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()"


def statuses(run):
    return {node_id: step.status for node_id, step in run.steps.items()}


def started(run, after=0):
    """The steps that really ran, in order, from a line of the log on."""
    return [event.node for event in run._events()[after:] if event.node and event.status == "running"]


def column(run, node=None):
    return run.to_pandas(node).iloc[:, 0].tolist()


@contextlib.contextmanager
def holding(url):
    """A step of HELD waits until the end of this. It gives a function that waits for so many to be waiting."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("SELECT pg_advisory_lock(7)")
        yield lambda count: eventually(lambda: execute(url, WAITING), [(count,)])
