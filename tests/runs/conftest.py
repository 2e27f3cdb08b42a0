from types import SimpleNamespace

import pytest

import cteflow_nb as cf
from tests.support.postgres import execute


@pytest.fixture(scope="package")
def shared_url(server):
    with server.database() as url:
        yield url


@pytest.fixture
def pg(shared_url):
    """An emptied PostgreSQL database, which is quicker to come by than a new one."""
    schemas = "public, processed_custom_data, cteflow_scratch"
    execute(shared_url, f"DROP SCHEMA IF EXISTS {schemas} CASCADE; CREATE SCHEMA public")
    with cf.connect(shared_url) as db:
        flow = cf.Flow("test", db)
        yield SimpleNamespace(url=shared_url, db=db, flow=flow, run=lambda sql: execute(shared_url, sql))
        if flow.last_run:
            flow.last_run.close()


@pytest.fixture
def duck_alone():
    with cf.connect() as db:
        run = lambda sql: db._connection.execute(sql).fetchall()  # noqa: E731
        yield SimpleNamespace(db=db, flow=cf.Flow("test", db), run=run)


@pytest.fixture(params=["pg", "duck_alone"])
def on(request):
    """An empty flow on an empty database of each engine."""
    return request.getfixturevalue(request.param)
