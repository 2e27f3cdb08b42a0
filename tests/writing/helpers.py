import subprocess

import pytest

import cteflow_nb as cf
from tests.support.postgres import programs

T = "processed_custom_data.t"
MODES = ("append", "overwrite", "upsert", "incremental")


def flow_of(store, sql, mode="append", timezone="UTC", **options):
    flow = cf.Flow("test", db=store.db, timezone=timezone)
    flow.custom(sql).output("t", mode, id="out", **options)
    return flow


def values(rows, names="k, v"):
    return f"SELECT * FROM (VALUES {rows}) AS given ({names})"


def write(store, rows, mode="append", names="k, v", **options):
    return flow_of(store, values(rows, names), mode, **options).write()


def table(store, columns="*"):
    return store.run(f"SELECT {columns} FROM {T} ORDER BY 1, 2")


def create(store, columns):
    store.run(f"CREATE SCHEMA processed_custom_data; CREATE TABLE {T} ({columns})")


def refusal(call, *args, **kwargs):
    with pytest.raises(cf.FlowError) as caught:
        call(*args, **kwargs)
    return str(caught.value)


def psql(url, path):
    return subprocess.run([programs() / "psql", "-X", "-f", path, url], capture_output=True, text=True)
