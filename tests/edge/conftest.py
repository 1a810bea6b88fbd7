import pytest

from tests.edge import models
from tests.running import running


@pytest.fixture(scope="session")
def numeric(service):
    return models.numeric(service.client, name="edge-numeric")


@pytest.fixture(scope="session")
def three_classes(service):
    return models.numeric(service.client, ("a", "b", "c"), multiclass="softmax")


@pytest.fixture(scope="session")
def mixed(service):
    return models.mixed(service.client)


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    """Two workers, with keys and tight limits."""
    limits = {"max_predict_bytes": 3_000_000, "max_train_bytes": 100_000, "max_stall_seconds": 1}
    keys = {"api_keys": "first-secret, second-secret", "predict_keys": "reader-secret"}
    with running(workers=2, **keys, **limits) as service:
        service.client.headers["authorization"] = "Bearer first-secret"
        service.known = models.numeric(service.client, name="guarded")
        yield service
