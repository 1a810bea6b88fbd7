import pytest

from tests.running import running
from tests.service.postgres import cluster
from tests.service.releases import KINDS, empty_store


@pytest.fixture(params=KINDS)
def new_store(request):
    return empty_store(request)


@pytest.fixture(scope="session")
def database():
    with cluster() as database:
        yield database


@pytest.fixture(scope="session")
def on_postgres(database):
    with running(store=database.url) as service:
        yield service
