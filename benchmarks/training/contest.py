"""A fit on a matrix in memory, judged by its cost."""

import statistics
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.contest import LONGEST_FIT, Contest, Run, Setting
from benchmarks.training.trainers import TRAINERS, peers_for, variations
from benchmarks.training.workloads import Dataset, Workload
from benchmarks.workers import timed

ALLOWED_GAP = 1e-6
# A fit quicker than this is repeated to fill it, and its median time is taken.
LEAST_SECONDS = 0.15
WARM_UP_ROWS = 1000


class Fitted(NamedTuple):
    seconds: float
    coefficients: np.ndarray
    l2: float
    added_bytes: int  # true of a process's first fit only: the peak never falls


class FitContest(Contest):
    def __init__(self, workload, workers):
        super().__init__(workload.folder / f"{workload.name}.json", workers)
        self.workload, self.dataset = workload, workload.load()

    def entrants(self):
        return {name: variations(self.workload, name) for name in peers_for(self.workload)}

    def attempt(self, setting, cap):
        fitted = self.workers.call(setting.library, _timed_fit, self.workload, setting, cap)
        if fitted is None:
            return None
        cost = self.workload.cost(self.dataset, fitted.coefficients, fitted.l2)
        gap = cost / self._best_cost(fitted.l2, cost) - 1
        return Run(setting, fitted.seconds, gap, gap <= ALLOWED_GAP, fitted.added_bytes)

    def _best_cost(self, l2, seen):
        """The lowest cost that anyone has reached, a peer at full precision among them."""
        costs, key = self.known.get("best_costs", {}), repr(float(l2))
        if key not in costs:
            exact = Setting(self.workload.reference, 1e-9)
            job = replace(self.workload, l2=l2), exact, 10 * LONGEST_FIT
            fitted = self.workers.call(exact.library, _timed_fit, *job)
            costs[key] = self.workload.cost(self.dataset, fitted.coefficients, l2)
        costs[key] = min(costs[key], seen)
        self.remember(best_costs=costs)
        return costs[key]


_load = lru_cache(maxsize=1)(Workload.load)


def _timed_fit(workload, setting, cap):
    trainer, dataset = TRAINERS[setting.library], _load(workload)
    warm_up, _ = trainer(workload, _head(dataset), setting._replace(tolerance=0.01))
    warm_up()
    fit, read = trainer(workload, dataset, setting)
    times = []
    with threadpool_limits(1 if setting.outer_threads else None, "blas"):
        before = _memory("VmRSS")
        while sum(times) < LEAST_SECONDS:
            seconds, result = timed(fit, cap)
            times.append(seconds)
    added = _memory("VmHWM") - before
    return Fitted(statistics.median(times), *read(result), added)


def _head(dataset):
    rows = slice(WARM_UP_ROWS * (25 if dataset.crossed else 1))  # some rows for each pair
    codes = None if dataset.codes is None else dataset.codes[:, rows]
    return Dataset(dataset.numbers[rows], dataset.labels[rows], codes, dataset.crossed)


def _memory(field):
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) * 1024
