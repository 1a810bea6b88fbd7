"""One-row latency at 200 requests a second while a large JSON training request runs."""

import argparse
import http.client
import subprocess
import tempfile
import time
from contextlib import closing

import numpy as np
import orjson

from drills.workloads import conclude, examples, question
from tests.running import running

RATE = 200
COLUMNS = 50
TARGET_MS = 10


def predict_while(port: int, going) -> list[float]:
    """Milliseconds from when each request was due, so that a stall counts for all it delays."""
    body, delays = orjson.dumps(question("drill", COLUMNS)), []
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        start = time.perf_counter()
        while going():
            due = start + len(delays) / RATE
            time.sleep(max(0, due - time.perf_counter()))
            connection.request("POST", "/predict", body)
            reply = connection.getresponse()
            reply.read()
            if reply.status != 200:
                raise RuntimeError(f"a prediction was answered with {reply.status}")
            delays.append(1000 * (time.perf_counter() - due))
    return delays


def show(title: str, delays: list[float]) -> float:
    median, p99, worst = np.percentile(delays, [50, 99, 100])
    print(f"{title}: {len(delays):,} requests, p50 {median:.2f}, p99 {p99:.2f}, max {worst:.2f} ms")
    return p99


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--fits", type=int, default=5, help="training requests, one after another")
    arguments = parser.parse_args()
    with tempfile.NamedTemporaryFile() as body, running() as service:
        body.write(orjson.dumps(examples(0, arguments.rows, COLUMNS)))
        body.flush()
        port = service.client.base_url.port
        service.client.post("/train?name=drill", json=examples(1, 2000, COLUMNS)).raise_for_status()
        service.client.post("/predict", json=question("drill", COLUMNS)).raise_for_status()
        end = time.monotonic() + 2
        show("idle", predict_while(port, lambda: time.monotonic() < end))

        upload = ["curl", "-fsS", "--noproxy", "*", "-X", "POST", "-T", body.name]
        upload += ["-H", "content-type: application/json", f"{service.url}/train"]
        delays, start = [], time.monotonic()
        for _ in range(arguments.fits):
            with subprocess.Popen(upload, stdout=subprocess.DEVNULL) as curl:
                delays += predict_while(port, lambda: curl.poll() is None)
            if curl.returncode:
                raise RuntimeError("the training request failed")
        seconds = (time.monotonic() - start) / arguments.fits
        size = f"{arguments.rows:,} × {COLUMNS} ({body.tell() / 1e6:.0f} MB, {seconds:.1f} s a fit)"
    conclude(show(f"training {size}", delays) < TARGET_MS)


if __name__ == "__main__":
    main()
