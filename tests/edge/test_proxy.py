"""Behind a real nginx, on loopback."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

import httpx
import pytest

from tests.running import LOGITD, free_port, running
from tests.service.fits import ASYNC, eventually, refusal, shares

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
pytestmark = pytest.mark.skipif(not NGINX, reason="nginx is not installed")


@contextmanager
def proxied(folder, location):
    port = free_port()
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{kind}_temp_path {folder};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}} "
        f"http {{ access_log off; {temporary} server {{ listen 127.0.0.1:{port}; {location} }} }}"
    )
    command = [NGINX, "-e", "stderr", "-c", folder / "nginx.conf"]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120)

    def listening():
        with suppress(httpx.TransportError):
            return client.get("/healthz")

    with client, subprocess.Popen(command) as process:
        try:
            eventually(listening)
            yield client
        finally:
            process.terminate()


def test_without_keys_a_plain_proxy_reaches_only_the_health_checks(service, tmp_path):
    with proxied(tmp_path, f"location / {{ proxy_pass {service.url}; }}") as client:
        assert client.get("/readyz").status_code == 200
        for reply in client.delete("/names/any"), client.post("/train", json=shares()):
            assert refusal(reply) == (403, "keys_required")
            assert "LOGITD_ALLOW_NO_KEYS" in reply.text


def test_every_path_in_a_reply_leads_back_through_the_prefix(tmp_path):
    with (
        running(root_path="ml/", allow_no_keys=True) as service,
        proxied(tmp_path, f"location /ml/ {{ proxy_pass {service.url}/; }}") as client,
    ):
        trained = client.post("/ml/train", json=shares(name="a"))
        document = client.get(trained.json()["links"]["export"]).json()
        imported = client.post("/ml/models?name=b", json=document)
        job = client.post("/ml/train", json=shares(), headers=ASYNC)
        paths = [reply.headers["location"] for reply in (trained, imported, job)]
        paths += [client.get(f"/ml/{all}?limit=1").json()["next"] for all in ("models", "names")]
        paths += [imported.json()["links"]["report"], client.get("/ml/").json()["docs"]]
        assert [client.get(path).status_code for path in paths] == [200] * 7
        scored = client.post(
            client.get("/ml/models/a").json()["links"]["predict"], json={"features": [1]}
        )
        assert scored.json()["probabilities"] == [pytest.approx(0.75)]
        assert "/ml/predict" in client.get("/ml/models/a/report").text
        assert "'/ml/openapi.json'" in client.get("/ml/docs").text
        assert client.get("/ml/openapi.json").json()["servers"] == [{"url": "/ml"}]
        listing = [LOGITD, "models", "--all", "--json", "--url", f"{client.base_url}/ml"]
        assert trained.json()["model_id"] in subprocess.check_output(listing, text=True)
