import itertools
import signal
from types import SimpleNamespace

import duckdb
import pytest
from hypothesis import HealthCheck, settings

import cteflow_nb as cf
from tests.support.postgres import Server, execute, load_fleet
from tests.support.rows import DATA

pytest.register_assert_rewrite("tests.steps.frames")

TABLES = (DATA / "tables.sql").read_text(encoding="utf-8")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell starts a background job with SIGINT ignored, and the tests of cancelling would wait for their timeouts.
signal.signal(signal.SIGINT, signal.default_int_handler)


# The tests of rows, which run on Spark too. The others are of what no engine has a part in.
ON_SPARK = (
    "steps/",
    "insights/",
    "flows/test_cases",
    "flows/test_steps",
    "flows/test_users_sql",
    "flows/test_validation",
)
ON_SPARK += ("engines/test_arrow", "engines/test_values", "variables/test_filling")


def takes_spark(item):
    """As one of several engines."""
    given = getattr(getattr(item, "callspec", None), "params", {})
    return given.get("db") == "spark" or given.get("flow") == ("spark", "postgres")


def is_kept(item):
    is_of_rows = item.nodeid.removeprefix("tests/").startswith(ON_SPARK)
    return not takes_spark(item) or (is_of_rows and not item.get_closest_marker("not_on_spark"))


def group(item):
    """A group runs in one worker, so only one starts Spark, and one the browser."""
    if takes_spark(item) or "spark_session" in item.fixturenames:
        return "spark"
    return "browser" if item.path.parent.name == "browser" else item.nodeid.partition("::")[0]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items[:] = filter(is_kept, items)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))
    items.sort(key=lambda item: group(item) not in ("browser", "spark"))  # the longest go first


@pytest.fixture(scope="session", autouse=True)
def histories(tmp_path_factory):
    """Keeps the runs of shared fixtures, and of the kernels that they start, out of the user's history."""
    folder = tmp_path_factory.mktemp("histories")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CTEFLOW_HISTORY", str(folder / "shared.sqlite"))
        yield (folder / f"{number}.sqlite" for number in itertools.count())


@pytest.fixture(autouse=True)
def history_path(histories):
    """Each test, with the processes that it starts, has a history of its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CTEFLOW_HISTORY", str(path := next(histories)))
        yield path


@pytest.fixture(scope="session")
def server():
    running = Server()
    yield running
    running.close()


@pytest.fixture(scope="session")
def postgres_url(server):
    """A database with the tables of data/tables.sql, which no test changes."""
    with server.database() as url:
        execute(url, TABLES)
        yield url


@pytest.fixture(scope="session")
def postgres(postgres_url):
    with cf.connect(postgres_url) as db:
        yield db


@pytest.fixture(scope="session")
def duck():
    with duckdb.connect() as connection:
        connection.execute(TABLES)
        yield cf.connect(connection)


@pytest.fixture(scope="session")
def spark_session(tmp_path_factory):
    from tests.support.spark import session, with_memory_catalog

    running = session(folder := tmp_path_factory.mktemp("spark"), settings=with_memory_catalog(folder))
    yield running
    running.stop()


@pytest.fixture(scope="session")
def spark(spark_session, postgres_url):
    from tests.support.spark import mirror

    mirror(spark_session, postgres_url)
    with cf.connect(spark_session) as db:
        yield db


@pytest.fixture(params=["postgres", "duck", "spark"])
def db(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def flow(db):
    return cf.Flow("test", db=db)


@pytest.fixture(params=["postgres", "duck"])
def scratch(request, server):
    """An empty database of each engine, for a test to fill and change with `run`."""
    if request.param == "postgres":
        with server.database() as url, cf.connect(url) as db:
            yield SimpleNamespace(db=db, run=lambda sql: execute(url, sql))
    else:
        with duckdb.connect() as connection:
            yield SimpleNamespace(db=cf.connect(connection), run=lambda sql: connection.execute(sql).fetchall())


@pytest.fixture(scope="session")
def fleet_url(server):
    with server.database() as url:
        load_fleet(url)
        yield url
