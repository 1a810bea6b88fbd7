"""The serving table."""

import tempfile
from pathlib import Path

from benchmarks.serving import startup, throughput, upload
from benchmarks.serving.contestants import Contestants
from benchmarks.serving.results import HEADER
from benchmarks.tables import print_table

ROWS = [*throughput.ROWS, "csv", "launch"]


def run(arguments):
    rows = set(ROWS) & set(arguments.only or ROWS)
    comparisons = []
    with tempfile.TemporaryDirectory(prefix="bench") as name:
        folder = Path(name)
        if "csv" in rows:
            comparisons += upload.measure(folder, arguments)
        if rows - {"csv"}:
            contestants = Contestants(folder)
            comparisons += throughput.measure(contestants, rows, arguments)
        if "launch" in rows:
            comparisons += startup.measure(contestants, arguments)
    print_table("Serving", HEADER, [comparison.cells() for comparison in comparisons])
