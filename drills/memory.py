"""A million predictions with flat memory. Needs wrk."""

import argparse
import json
import re
import subprocess
import tempfile

import psutil

from drills.workloads import conclude, examples, question
from tests.running import running

COLUMNS = 30
ALLOWED_GROWTH_MB = 2


def load(url: str, script: str, seconds: int) -> int:
    command = ["wrk", "-t1", "-c16", f"-d{seconds}s", "-s", script, f"{url}/predict"]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    if "Non-2xx" in output or "Socket errors" in output:
        raise RuntimeError(output)
    return int(re.search(r"(\d+) requests in", output)[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--predictions", type=int, default=1_000_000)
    wanted = parser.parse_args().predictions
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script, running() as service:
        body = json.dumps(question("drill", COLUMNS))
        print(f"wrk.method = 'POST'\nwrk.body = '{body}'", file=script, flush=True)
        service.client.post("/train?name=drill", json=examples(0, 1000, COLUMNS)).raise_for_status()
        process, sizes = psutil.Process(service.process.pid), []
        load(service.url, script.name, 2)
        done = 0
        while True:
            sizes.append(process.memory_info().rss / 1e6)
            print(f"{done:>10,} predictions: {sizes[-1]:.1f} MB")
            if done >= wanted:
                break
            done += load(service.url, script.name, 10)
    print(f"growth: {max(sizes) - sizes[0]:.1f} MB")
    conclude(max(sizes) - sizes[0] < ALLOWED_GROWTH_MB)


if __name__ == "__main__":
    main()
