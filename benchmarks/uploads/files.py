"""The real tables, as CSV files."""

from typing import NamedTuple

import numpy as np

from benchmarks.public_data import load


class Real(NamedTuple):
    source: str
    target: str
    traits: str
    rows: int | None = None  # resampled to this many, each with an ID of its own
    columns: str = ""  # by default, all
    over: float | None = None  # the label is whether the target exceeds this


FLIGHTS = "month day sched_dep_time carrier origin dest air_time distance time_hour arr_delay"
TABLES = {
    "churn": Real("Telco-Customer-Churn.csv", "Churn", "15 categories, blanks", 1_000_000),
    "income": Real("adult.csv.gz", "income", "rare levels", 200_000),
    "marketing": Real("bank.csv", "y", "9 categories", 100_000),
    "loans": Real("hmeq.csv.gz", "BAD", "numbers, blanks", 2_000_000),
    "flights": Real("nycflights13/flights", "arr_delay", "dates, rare levels", None, FLIGHTS, 15),
    "aircraft": Real(
        "nycflights13/flights", "arr_delay", "4,000 levels", None, f"{FLIGHTS} tailnum", 15
    ),
    "diamonds": Real("ggplot2/diamonds", "cut", "5 classes"),
    "stops": Real("carData/MplsStops", "problem", "IDs, dates, blanks"),
    # These two played no part in tuning.
    "military": Real("openintro/military", "gender", "5 short columns"),
    "voters": Real("stevedata/TV16", "votetrump", "IDs, blanks in 14 columns"),
}


def write(table, data, path, most_rows):
    """This runs in the peers' environment."""
    import polars as pl

    frame = load(table.source, data).dropna(subset=table.target).convert_dtypes()
    frame = pl.from_pandas(frame[table.columns.split() or frame.columns])
    if table.over is not None:
        frame = frame.with_columns(pl.col(table.target) > table.over)
    if table.rows:
        numbers = pl.Series(np.random.default_rng(0).permutation(table.rows)).cast(pl.String)
        frame = frame.sample(table.rows, with_replacement=True, seed=0)
        frame = frame.with_columns(customerID="C-" + numbers.str.zfill(8))
    if most_rows and len(frame) > most_rows:
        frame = frame.sample(most_rows, seed=0)
    frame.write_csv(path.with_suffix(".part"))
    path.with_suffix(".part").rename(path)
