"""`source` over HTTP: on a folder, on a cluster, and on an S3-compatible store."""

import subprocess
import sys
from contextlib import suppress

import httpx
import pytest
import s3fs

from tests.running import running
from tests.sources.clusters import until

OPTIONS = {"target": "left", "exclude": ["tier"]}
RECORD = {"age": None, "fee": 30, "plan": "trial", "count": 2}


@pytest.fixture(scope="module")
def bucket(root, s3_port):
    url = f"http://127.0.0.1:{s3_port}"
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(s3_port)]

    def answers():
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/moto-api/data.json", trust_env=False)

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            until(answers)
            store = s3fs.S3FileSystem(key="dummy-id", secret="dummy-secret", endpoint_url=url)
            store.mkdir("bucket")
            files = {path.relative_to(root): path.read_bytes() for path in root.rglob("*.*")}
            store.pipe({f"bucket/data/{name}": content for name, content in files.items()})
            store.pipe("bucket/data-private/whole.csv", files[next(iter(files))])
            yield "s3://bucket/data"
        finally:
            server.kill()


@pytest.fixture(scope="module")
def remote(bucket, cluster):
    with running(data_root=bucket, dask_scheduler=cluster.address) as service:
        yield service.client


def assert_matches_upload(client, root, source):
    reply = client.post("/train", json={"source": source, **OPTIONS})
    assert reply.status_code == 201, reply.text
    upload = {"file": ("whole.csv", (root / "whole.csv").read_bytes())}
    cards = [reply.json(), client.post("/train", params=OPTIONS, files=upload).json()]
    assert cards[0]["fit"]["cost"] == pytest.approx(cards[1]["fit"]["cost"], rel=1e-7)
    found, expected = (
        client.post("/predict", json={"model_id": card["model_id"], "features": RECORD}).json()
        for card in cards
    )
    assert found["probabilities"] == pytest.approx(expected["probabilities"], rel=1e-6)


def test_off_by_default(client):
    reply = client.post("/train", json={"source": "whole.csv", **OPTIONS})
    assert (reply.status_code, reply.json()["error"]["code"]) == (403, "source_disabled")


def test_a_folder_with_no_scheduler(root):
    with running(data_root=root) as service:
        assert_matches_upload(service.client, root, "csv/*.csv")
        reply = service.client.post("/train?source=whole.csv")
        assert (reply.status_code, reply.json()["error"]["code"]) == (422, "no_labels")


@pytest.mark.parametrize("source", ["parquet/*.parquet", "csv"])
def test_workers_read_from_s3(remote, root, source):
    assert_matches_upload(remote, root, source)


@pytest.mark.parametrize(
    ("source", "status"),
    [("../data-private/*", 403), ("s3://bucket/data-private/*", 403), ("absent/*", 422)],
)
def test_the_rest_of_the_bucket_is_out_of_reach(remote, source, status):
    reply = remote.post("/train", json={"source": source, **OPTIONS})
    assert reply.status_code == status
    assert "bucket" not in reply.text


def test_a_job_shows_progress_and_a_cancel_frees_the_workers(remote, cluster):
    endless = {"solver": "gd", "learning_rate": 1e-9, "max_iter": 10**9}
    request = {"source": "parquet", **OPTIONS, **endless}
    reply = remote.post("/train", json=request, headers={"Prefer": "respond-async"})
    path = f"/jobs/{reply.json()['job_id']}"
    until(lambda: (remote.get(path).json()["progress"] or {}).get("iteration", 0) > 2)
    assert not cluster.is_empty()
    assert remote.delete(path).json()["status"] == "cancelled"
    until(cluster.is_empty)
