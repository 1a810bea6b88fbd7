"""Training on Dask: on more data than the workers' memory, and beside dask-ml."""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import psutil

from benchmarks import data, servers
from benchmarks.environments import Unavailable, peer_python
from benchmarks.servers import LOOPBACK, free_port
from benchmarks.tables import against, duration, megabytes, print_table, progress

ROWS = ["beyond-memory", "dask-ml"]
COLUMNS = 20
FILE_ROWS = 400_000
LARGE_ROWS, SHARED_ROWS = 20_000_000, 8_000_000
WORKER_BYTES, ROOMY_WORKER_BYTES = 1_200_000_000, 6_000_000_000
SERVICE_BYTES = 500_000_000
GAP = 1e-6


class Run(NamedTuple):
    seconds: float
    cost: float
    service_bytes: int
    traffic: dict


def run(arguments):
    shrink = 10 if arguments.quick else 1
    chosen = arguments.only or ROWS
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        if "beyond-memory" in chosen:
            _beyond_memory(root, LARGE_ROWS // shrink)
        if "dask-ml" in chosen:
            _beside_dask_ml(root, SHARED_ROWS // shrink, arguments.ours_only)


def _beyond_memory(root, rows):
    source = _write(root, rows)
    table = []
    for workers in (1, 2):
        progress(f"{rows:,} rows on {workers} of Dask's workers")
        with _service(root, workers, WORKER_BYTES) as train:
            found = train(source)
        traffic, over = found.traffic, " (over)" * (found.service_bytes > SERVICE_BYTES)
        table.append(
            [
                workers,
                megabytes(workers * WORKER_BYTES),
                duration(found.seconds),
                f"{found.cost:.12f}",
                megabytes(found.service_bytes) + over,
                traffic["rounds"],
                f"{traffic['tasks']:,}",
                *(f"{traffic[f'median_{way}_bytes']:,.0f} B" for way in ("sent", "received")),
                f"{(traffic['sent_bytes'] + traffic['received_bytes']) / 1e3:,.0f} kB",
            ]
        )
    header = ["workers", "their memory limits", "time", "cost", "the service's peak", "rounds"]
    header += ["tasks", "out, median round", "back, median round", "all traffic"]
    title = f"{rows:,} x {COLUMNS} on Dask, {megabytes(8 * rows * COLUMNS)} of features"
    print_table(title, header, table)


def _beside_dask_ml(root, rows, ours_only):
    source = _write(root, rows)
    progress(f"{rows:,} rows, logitd")
    with _service(root, 2, ROOMY_WORKER_BYTES) as train:
        ours = min(train(source) for _ in range(3))
    table = [["logitd, over HTTP", duration(ours.seconds), "", f"{ours.cost:.12f}", "", ""]]
    if not ours_only:
        progress(f"{rows:,} rows, dask-ml")
        try:
            peer = _dask_ml(root, source, ours.cost)
            times = duration(peer["seconds"]), duration(peer["fit"])
            ratio = against(peer["seconds"] / ours.seconds, 2)
            table.append([f"dask-ml ({peer['settings']})", *times, f"{peer['cost']:.12f}", *ratio])
        except Unavailable as error:
            table.append([f"dask-ml {error}", *[""] * 5])
    header = ["trainer", "files to model", "of which after reading", "cost", "ratio", "target"]
    print_table(f"{rows:,} x {COLUMNS} on two Dask workers, in memory", header, table)


def _dask_ml(root, source, best):
    python = peer_python("daskml")
    with _cluster(python, root, 2, ROOMY_WORKER_BYTES) as address:
        script = Path(__file__).with_name("cluster_peer.py")
        command = [python, "-P", script, address, root / source, repr(best), repr(GAP)]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        progress(done.stderr[-2000:])
        raise Unavailable("failed")
    result = json.loads(done.stdout.splitlines()[-1])
    if "cost" not in result:
        raise Unavailable(f"did not come within {GAP:g} of the best cost")
    return result


def _write(root, rows):
    """A folder of Parquet files, all drawn from one model."""
    folder = root / str(rows)
    folder.mkdir(exist_ok=True)
    weights = np.random.default_rng(0).standard_normal(COLUMNS) / 2
    height = min(FILE_ROWS, rows // 4)

    def write(index):
        random = np.random.default_rng([1, index])
        matrix = data.correlated(height, COLUMNS, random)
        labels = pl.Series("y", matrix @ weights - 0.5 > random.logistic(size=height), pl.Int8)
        frame = pl.DataFrame(matrix, [f"x{n}" for n in range(COLUMNS)], orient="row")
        frame.with_columns(labels).write_parquet(
            folder / f"{index:03}.parquet", compression="snappy", row_group_size=height
        )

    progress(f"Writing {rows:,} rows")
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(write, range(rows // height)))
    return folder.name


@contextmanager
def _cluster(python, root, workers, memory):
    """The address of a scheduler with single-threaded workers, from `python`'s environment."""

    def start(*arguments):
        health = free_port()
        command = [Path(python).with_name("dask"), *arguments, "--host", LOOPBACK]
        command += ["--no-dashboard", "--dashboard-address", f"{LOOPBACK}:{health}"]
        variables = {"DASK_TEMPORARY_DIRECTORY": root, "POLARS_MAX_THREADS": 1}
        stack.enter_context(servers.launch(command, health, "/health", **variables))

    port = free_port()
    address = f"tcp://{LOOPBACK}:{port}"
    with ExitStack() as stack:
        start("scheduler", "--port", port)
        for _ in range(workers):
            start("worker", address, "--nthreads", 1, "--memory-limit", memory)
        yield address


@contextmanager
def _service(root, workers, memory):
    """A function that trains on a source, through a service whose libraries are loaded."""
    from distributed import Client

    warm_up = _write(root, 4000)
    with (
        _cluster(sys.executable, root, workers, memory) as address,
        Client(address, set_as_default=False) as observer,
        servers.logitd("memory", data_root=root, dask_scheduler=address) as server,
        ThreadPoolExecutor(1) as caller,
    ):

        def train(source):
            body = {"source": source, "target": "y"}
            start, peak = time.perf_counter(), 0
            request = caller.submit(server.client.post, "/train", json=body)
            while not wait([request], 0.25).done or not peak:
                with suppress(psutil.Error):
                    peak = max(peak, server.resident_bytes())
            seconds, reply = time.perf_counter() - start, request.result()
            if reply.is_error or not reply.json()["fit"]["converged"]:
                raise RuntimeError(reply.text)
            traffic = observer.get_events("logitd")[-1][1]
            return Run(seconds, reply.json()["fit"]["cost"], peak, traffic)

        observer.wait_for_workers(workers)
        train(warm_up)
        yield train
