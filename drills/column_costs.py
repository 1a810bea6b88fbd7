"""IDs, currency and dates cost at most three times what plain numbers do, to train and to score.

Each table has a label, one plain number and the columns under test. Requests take turns, and each
figure is the best of its rounds.
"""

import argparse
import time
from collections import defaultdict

import numpy as np
import polars as pl

from drills.workloads import conclude
from tests.running import running

MOST = 3
CSV = {"content-type": "text/csv", "accept": "text/csv"}
DATES = [
    *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S%.6fZ", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M:%S"),
    *("%-m/%-d/%y", "%d%b%Y:%H:%M:%S", "%A, %B %-d, %Y %-H:%M"),
]


def spellings(random: np.random.Generator, rows: int) -> dict[str, pl.Series]:
    amounts = random.lognormal(7, 2, rows).round(2)
    times = pl.Series(random.integers(10**15, 17 * 10**14, rows)).cast(pl.Datetime("us"))
    return {
        "plain": pl.Series(amounts),
        "ID": pl.Series([f"{key:016x}" for key in random.integers(0, 2**62, rows)]),
        "currency": pl.Series([f"${amount:,.2f}" for amount in amounts]),
        **{pattern: times.dt.strftime(pattern) for pattern in DATES},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--columns", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    random, rows = np.random.default_rng(0), arguments.rows
    columns = [spellings(random, rows) for _ in range(arguments.columns)]
    base = pl.DataFrame({"x": random.normal(size=rows).round(3), "y": random.integers(0, 2, rows)})
    bodies = {
        name: base.with_columns(each[name].alias(f"c{at}") for at, each in enumerate(columns))
        .write_csv()
        .encode()
        for name in columns[0]
    }
    seconds = defaultdict(list)
    with running() as service:

        def timed(name: str, path: str, **query: str):
            started = time.perf_counter()
            reply = service.client.post(path, params=query, content=bodies[name], headers=CSV)
            seconds[name, path].append(time.perf_counter() - started)
            return reply.raise_for_status()

        for name in [*bodies] * arguments.rounds:
            timed(name, "/predict", model_id=timed(name, "/train", target="y").json()["model_id"])
    ratios = {key: min(taken) / min(seconds["plain", key[1]]) for key, taken in seconds.items()}
    for (name, path), ratio in ratios.items():
        print(f"{name:26} {path:9} {min(seconds[name, path]):6.3f} s {ratio:4.1f}x")
    conclude(max(ratios.values()) <= MOST)


if __name__ == "__main__":
    main()
