import pytest

import cteflow_nb as cf


@pytest.fixture(
    params=[("postgres", "postgres"), ("duck", "postgres"), ("duck", "duckdb"), ("spark", "postgres")], ids="-".join
)
def flow(request):
    """A flow on each engine, in each dialect that the engine runs."""
    engine, dialect = request.param
    return cf.Flow("test", db=request.getfixturevalue(engine), dialect=dialect)
