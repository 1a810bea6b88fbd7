"""From a CSV file to a stored model, on every core."""

import json
from contextlib import ExitStack
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from benchmarks import servers
from benchmarks.environments import Unavailable
from benchmarks.serving.contestants import OURS, h2o, run_peer
from benchmarks.serving.results import Comparison
from benchmarks.tables import duration, progress
from benchmarks.training.contest import ALLOWED_GAP
from benchmarks.training.workloads import Workload
from benchmarks.workers import timed

DECIMALS = 5
TARGETS = {"H2O": 5, "pandas + scikit-learn, in process": 1}


def measure(folder, arguments):
    workload = Workload("csv", "500,000 × 50", 5, 500_000, 50)
    workload = workload.quick() if arguments.quick else workload
    title = f"{workload.rows:,} × {workload.columns} CSV to a stored model"
    progress(title)
    dataset = workload.load()
    dataset = replace(dataset, numbers=dataset.numbers.round(DECIMALS))
    csv = folder / "upload.csv"
    pl.DataFrame(dataset.numbers).with_columns(label=dataset.labels).write_csv(csv)

    runs, problems = {}, {}
    with ExitStack() as stack:
        ours = stack.enter_context(servers.logitd(folder / "uploads"))
        h2o_url = cache(lambda: stack.enter_context(h2o(folder)).url)
        trainers = {OURS: lambda: [_upload(csv, ours)]}
        if not arguments.ours_only:
            programs = (
                lambda: _printed(run_peer("h2o", "h2o_train", csv, h2o_url(), workload.rows)),
                lambda: _printed(run_peer("trainers", "pandas_train", csv)),
            )
            trainers |= zip(TARGETS, programs, strict=True)
        for name in list(trainers) * (2 if arguments.quick else 3):
            try:
                for seconds, coefficients in [] if name in problems else trainers[name]():
                    progress(f"  {name}: {duration(seconds)}")
                    cost = workload.cost(dataset, np.array([coefficients]), 1)
                    runs.setdefault(name, []).append((seconds, cost))
            except Unavailable as error:
                problems[name] = str(error)

    figures = _fastest_right(runs) | problems
    for peer, target in TARGETS.items():
        theirs = {peer: figures[peer]} if peer in figures else {}
        yield Comparison(title, target, figures[OURS], theirs, duration)


def _upload(csv, server):
    words = "-X", "POST", "-T", csv, "-H", "Content-Type: text/csv"
    seconds, card = timed(lambda: server.curl("/train?target=label&l2=1", *words))
    return seconds, json.loads(card)["coefficients"][0]


def _printed(output):
    return next(json.loads(line) for line in output.splitlines() if line.startswith("[["))


def _fastest_right(runs):
    highest = min(cost for each in runs.values() for _, cost in each) * (1 + ALLOWED_GAP)
    return {
        name: min((seconds for seconds, cost in each if cost <= highest), default="missed the cost")
        for name, each in runs.items()
    }
