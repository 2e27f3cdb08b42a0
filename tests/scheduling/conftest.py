import contextlib
import uuid
from types import SimpleNamespace

import psycopg
import pytest

import cteflow_nb as cf
from tests.support.postgres import execute

IN_DATABASE = "cron.schedule_in_database(text, text, text, text, text, boolean)"


def _run(url, sql):
    """The rows of the last statement, as a job's command has several."""
    with psycopg.connect(url, autocommit=True, options="-c timezone=UTC") as connection:
        cursor = connection.execute(sql)
        while cursor.nextset():
            pass
        return cursor.fetchall() if cursor.description else None


@contextlib.contextmanager
def _site(server, *, granted=True, role=None, **options):
    """An ordinary role with a database of its own, which is not pg_cron's."""
    role = role or f"role_{uuid.uuid4().hex[:8]}"
    home, spelled = server.url(), '"' + role.replace('"', '""') + '"'
    execute(home, f"CREATE EXTENSION IF NOT EXISTS pg_cron; CREATE ROLE {spelled} LOGIN PASSWORD 'p@ss'")
    if granted:
        execute(home, f"GRANT USAGE ON SCHEMA cron TO {spelled}; GRANT EXECUTE ON FUNCTION {IN_DATABASE} TO {spelled}")
    with server.database() as admin:
        name = admin.rpartition("/")[2]
        execute(admin, f"GRANT CREATE ON DATABASE {name} TO {spelled}; GRANT CREATE ON SCHEMA public TO {spelled}")
        url = server.url(name, "".join(f"%{byte:02X}" for byte in role.encode()) + ":p%40ss")
        with cf.connect(url, **options) as db:
            yield SimpleNamespace(
                db=db,
                url=url,
                admin=admin,
                home=home,
                role=role,
                name=name,
                run=lambda sql: _run(url, sql),
                jobs=lambda what: execute(
                    home, f"SELECT {what} FROM cron.job WHERE database = '{name}' ORDER BY jobid"
                ),
            )
        execute(home, f"DELETE FROM cron.job WHERE database = '{name}'")


@pytest.fixture
def new_site():
    with contextlib.ExitStack() as stack:
        yield lambda server, **options: stack.enter_context(_site(server, **options))


@pytest.fixture
def site(server, new_site):
    return new_site(server)
