import pytest
from hypothesis import HealthCheck, settings

from tests.support.postgres import Server

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server():
    running = Server()
    yield running
    running.close()
