"""The growth table."""

import tempfile
import time
from pathlib import Path

from benchmarks import servers
from benchmarks.environments import Unavailable
from benchmarks.tables import duration, print_table, progress
from benchmarks.wide.bench import Bench
from benchmarks.wide.features import FEATURES

ROWS = list(dict.fromkeys(feature.group for feature in FEATURES))
# Larger data leaves the caches, so time may fairly grow this much faster than the job.
SLACK = 2


def run(arguments):
    features = [feature for feature in FEATURES if feature.group in (arguments.only or ROWS)]
    shrink = 10 if arguments.quick else 1
    with tempfile.TemporaryDirectory() as name, servers.logitd(Path(name, "store")) as server:
        bench = Bench(server, Path(name))
        # All the small sizes go first, since a store that has been filled stays full.
        small = [_seconds(bench, each, each.size // shrink) for each in features]
        large = [_seconds(bench, each, 10 * each.size // shrink) for each in features]
    rows = [
        [feature.title, f"{feature.size // shrink:,}", *_cells(feature, *times)]
        for feature, *times in zip(features, small, large, strict=True)
    ]
    print_table("Growth", ["feature", "size", "time", "at 10x", "growth", "the job's"], rows)


def _seconds(bench, feature, size):
    """The better of two runs, or why there is none."""
    progress(f"{feature.title}, {size:,}")
    try:
        action, times = feature.prepare(bench, size), []
        for _ in range(2):
            start = time.perf_counter()
            action()
            times.append(time.perf_counter() - start)
    except Unavailable as error:
        return str(error)
    return min(times)


def _cells(feature, small, large):
    times = [value if isinstance(value, str) else duration(value) for value in (small, large)]
    growth = ""
    if isinstance(small, float) and isinstance(large, float):
        too_steep = large / small > SLACK * feature.job_growth
        growth = f"{large / small:.1f}x" + (" (steep)" if too_steep else "")
    return [*times, growth, f"{feature.job_growth}x"]
