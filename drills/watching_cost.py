"""The server's CPU time for a one-row prediction, with and without ranges and drift counts."""

import argparse
import socket
from contextlib import ExitStack
from statistics import median

import orjson
import psutil

from drills.workloads import conclude, examples, question
from tests.project.manual import ROOT
from tests.running import Service, running

TARGET = 1.10
IN_FLIGHT = 8
RECORD = {"age": 34, "plan": "plus", "region": "east", "monthly_fee": 41.5, "tenure_months": 12}
RECORD |= {"signed_up": "2024-03-05", "support_calls": 1}


def microseconds(service: Service, body: bytes, requests: int) -> float:
    head = b"POST /predict HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\n\r\n" % len(body)
    process, address = psutil.Process(service.process.pid), service.client.base_url
    with ExitStack() as stack:
        lines = [socket.create_connection((address.host, address.port)) for _ in range(IN_FLIGHT)]
        for line in lines:
            stack.enter_context(line)
        before = sum(process.cpu_times()[:2])
        for _ in range(requests // IN_FLIGHT):
            for line in lines:
                line.sendall(head + body)
            for line in lines:
                if not line.recv(4096).startswith(b"HTTP/1.1 200"):
                    raise RuntimeError("a prediction failed")
        return 1e6 * (sum(process.cpu_times()[:2]) - before) / requests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--requests", type=int, default=8000)
    arguments = parser.parse_args()
    ratios = []
    with running() as on, running(drift_hours=0) as off:
        churn = {"file": (ROOT / "examples/churn.csv").read_bytes()}
        on.client.post("/train?name=record&target=churned", files=churn).raise_for_status()
        on.client.post("/train?name=vector", json=examples(1, 2000, 30)).raise_for_status()
        for asked in ({"model_id": "record", "features": [RECORD]}, question("vector", 30)):
            name, body = asked["model_id"], orjson.dumps(asked)
            document = on.client.get(f"/models/{name}/export").json() | {"reference": None}
            off.client.post(f"/models?name={name}", json=document).raise_for_status()
            rounds = [
                [microseconds(service, body, arguments.requests) for service in (on, off)]
                for _ in range(arguments.rounds)
            ]
            watched, plain = map(median, zip(*rounds, strict=True))
            ratios.append(median(a / b for a, b in rounds))
            print(f"{name}: {watched:.1f} µs against {plain:.1f} µs, {ratios[-1]:.3f} times")
    conclude(max(ratios) <= TARGET)


if __name__ == "__main__":
    main()
