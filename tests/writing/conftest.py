from types import SimpleNamespace

import duckdb
import pytest

import cteflow_nb as cf
from tests.support.postgres import execute


@pytest.fixture(scope="module")
def module_url(server):
    with server.database() as url:
        yield url


@pytest.fixture
def pg(module_url):
    """An empty PostgreSQL database. Emptying one is far quicker than making one."""
    with cf.connect(module_url) as db:
        yield SimpleNamespace(db=db, url=module_url, run=lambda sql: execute(module_url, sql), is_postgres=True)
    execute(module_url, "DROP SCHEMA IF EXISTS public, processed_custom_data CASCADE; CREATE SCHEMA public")


@pytest.fixture(params=["postgres", "duck"])
def store(request):
    if request.param == "postgres":
        yield request.getfixturevalue("pg")
        return
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'UTC'")
        yield SimpleNamespace(
            db=cf.connect(connection), run=lambda sql: connection.execute(sql).fetchall(), is_postgres=False
        )
