import contextlib

import pytest

import cteflow_nb as cf


@pytest.fixture
def flow(spark):
    """After each test, no setting of the session has changed, and its written tables are dropped."""
    session, made = spark._spark, cf.Flow("test", spark)
    before = session.conf.getAll
    yield made
    if made.last_run:
        made.last_run.close()
    assert session.conf.getAll == before
    session.sql("DROP SCHEMA IF EXISTS processed_custom_data CASCADE")


@pytest.fixture
def setting(spark_session):
    @contextlib.contextmanager
    def changed(name, value):
        before = spark_session.conf.getAll.get(name)
        spark_session.conf.set(name, value)
        try:
            yield
        finally:
            spark_session.conf.unset(name) if before is None else spark_session.conf.set(name, before)

    return changed
