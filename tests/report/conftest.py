from functools import cache

import pytest

from tests.report.samples import SAMPLES


@pytest.fixture(scope="session")
def trained(service):
    """The card of a sample's model, which is trained once."""

    @cache
    def card(sample):
        reply = service.client.post("/train", json=SAMPLES[sample]())
        assert reply.status_code == 201, reply.text
        return reply.json()

    return card
