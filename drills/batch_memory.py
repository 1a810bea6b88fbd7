"""Large files and large replies are scored in bounded memory. Needs curl."""

import argparse
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from drills.workloads import conclude
from tests.running import running

COLUMNS = 20
ALLOWED_MB = 500


def table(rows: int, classes: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    numbers = random.normal(size=(rows, COLUMNS)).round(5)
    frame = pl.DataFrame(numbers, [f"c{at}" for at in range(COLUMNS)])
    return frame.with_columns(y=np.arange(rows) % classes)


def write_repeated(path: Path, rows: int = 0, megabytes: int = 0) -> None:
    """At least so many rows or megabytes."""
    count = min(rows or 50_000, 50_000)
    header, _, body = table(count, 2).write_csv().encode().partition(b"\n")
    with path.open("wb") as file:
        file.write(header + b"\n")
        file.writelines([body] * max(rows // count, -(-megabytes * 1_000_000 // len(body))))


def peak_while_scoring(pid: int, url: str, path: Path, accept: str) -> tuple[float, str]:
    """The most megabytes in any one of the service's processes, and what curl reports."""
    command = ["curl", "-s", "-X", "POST", "-T", path, url, "-o", "/dev/null"]
    command += ["-H", "content-type: text/csv", "-H", f"accept: {accept}"]
    command += ["-w", "%{http_code}, %{size_download} bytes, %{time_total} s"]
    service, peak = psutil.Process(pid), 0
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as curl:
        while curl.poll() is None:
            for process in (service, *service.children(recursive=True)):
                with suppress(psutil.Error):
                    peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        return peak / 1e6, curl.stdout.read()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=2_000, help="the largest file's size")
    large = {"megabytes": parser.parse_args().megabytes}
    cases = [
        ("5,000 rows, 500 classes, explain", 500, {"rows": 5_000}, "application/json", True),
        ("1,000,000 rows, explain", 2, {"rows": 1_000_000}, "application/json", True),
        ("the large file, as CSV", 2, large, "text/csv", False),
        ("the large file, as JSON", 2, large, "application/json", False),
        ("the large file, explain", 2, large, "application/json", True),
    ]
    passed = True
    for title, classes, size, accept, explain in cases:
        with tempfile.TemporaryDirectory() as folder, running() as service:
            upload = {"file": ("rows.csv", table(2_000, classes).write_csv())}
            trained = service.client.post(
                "/train?name=drill&target=y&l2=1", files=upload, timeout=600
            )
            trained.raise_for_status()
            write_repeated(path := Path(folder, "rows.csv"), **size)
            url = f"{service.url}/predict?model_id=drill&explain={explain}"
            peak, report = peak_while_scoring(service.process.pid, url, path, accept)
        print(f"{title}: {peak:,.0f} MB ({report})", flush=True)
        passed &= peak < ALLOWED_MB and report.startswith("200")
    conclude(passed)


if __name__ == "__main__":
    main()
