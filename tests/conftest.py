import pytest
from hypothesis import settings

from tests.running import running

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def service():
    """One service at default settings, shared by every test that needs nothing special."""
    with running() as service:
        yield service


@pytest.fixture
def client(service):
    return service.client
