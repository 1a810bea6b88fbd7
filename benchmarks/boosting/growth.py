"""How a flexible fit's time and memory grow with its rows."""

import io

import numpy as np
import polars as pl

from benchmarks import data, servers
from benchmarks.tables import duration, megabytes, print_table

COLUMNS = 30


def run(arguments):
    sizes = (1_000, 10_000) if arguments.quick else (10_000, 100_000, 1_000_000)
    random = np.random.default_rng(0)
    numbers = data.correlated(sizes[-1], COLUMNS, random)
    frame = pl.DataFrame(numbers).with_columns(label=data.curved_labels_for(numbers, random))
    rows, before = [], None
    for size in sizes:
        with servers.logitd("memory") as server:
            _train(server, frame[:200])
            seconds, added = _train(server, frame[:size])
        growth = f"{seconds / before:.1f}x" if before else ""
        rows.append([f"{size:,}", duration(seconds), growth, megabytes(added)])
        before = seconds
    title = f"Growth, on {COLUMNS} numbers as Parquet"
    print_table(title, ["rows", "request", "growth", "memory added"], rows)


def _train(server, frame):
    """The request's time, and the most that the service's processes grew by meanwhile."""
    frame.write_parquet(file := io.BytesIO())
    request = {
        "params": {"target": "label", "flexible": True},
        "files": {"file": ("rows.parquet", file.getvalue())},
    }
    seconds, reply, added = server.watch(lambda: server.client.post("/train", **request))
    reply.raise_for_status()
    return seconds, added
