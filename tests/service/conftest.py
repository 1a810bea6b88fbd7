import pytest

from tests.running import running
from tests.service.postgres import cluster


@pytest.fixture(scope="session")
def database():
    with cluster() as database:
        yield database


@pytest.fixture(scope="session")
def on_postgres(database):
    with running(store=database.url) as service:
        yield service
