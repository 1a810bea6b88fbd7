"""Counts of scored rows add up over workers, outlast a restart, and expire."""

import httpx

from tests.edge.watching import samples
from tests.running import running
from tests.service.fits import ask, eventually, shares, train
from tests.service.releases import execute

KEYS = {"api_keys": "full-key", "predict_keys": "predict-key"}


def rows(client, hours=24):
    return client.get(f"/models/watched/drift?hours={hours}").json()["rows"]


def test_counts_add_up_survive_and_expire(tmp_path):
    with running(store=tmp_path, workers=2) as first:
        train(first.client, shares(name="watched"))
        with httpx.Client(
            base_url=first.url, headers={"connection": "close"}, trust_env=False
        ) as c:
            for _ in range(20):
                ask(c, "watched")
    execute(tmp_path, "UPDATE logitd_histograms SET hour = hour - 30;")

    with running(store=tmp_path, drift_hours=48, **KEYS) as second:
        client = second.client
        client.headers["authorization"] = "Bearer predict-key"
        ask(client, "watched")
        assert samples(client)["logitd_name_rows_total", "watched"] == 1
        assert client.get("/models/watched/drift").status_code == 403
        client.headers["authorization"] = "Bearer full-key"
        assert (rows(client), rows(client, 48)) == (1, 21)
    execute(tmp_path, "UPDATE logitd_histograms SET hour = hour - 30;")

    with running(store=tmp_path, drift_hours=48, port=first.client.base_url.port) as again:
        assert samples(again.client)["logitd_name_rows_total", "watched"] == 20
        assert rows(again.client, 1000) == 1
        eventually(lambda: len(execute(tmp_path, "SELECT hour FROM logitd_histograms")) == 1)
