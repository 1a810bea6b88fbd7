"""One library in a process of its own, timing fits on request."""

import os
import pickle
import signal
import statistics
import subprocess
import sys
import time
import warnings
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.environments import ROOT, Unavailable, peer_python
from benchmarks.training.trainers import OURS, TRAINERS
from benchmarks.training.workloads import Dataset, Workload

# A fit quicker than this is repeated to fill it, and its median time is taken.
LEAST_SECONDS = 0.15
WARM_UP_ROWS = 1000


class Fitted(NamedTuple):
    seconds: float
    coefficients: np.ndarray
    l2: float
    added_bytes: int  # true of a process's first fit only: the peak never falls


class Workers:
    """A process for each library, kept between fits so that it stays warm."""

    def __init__(self):
        self._processes = {}

    def fit(self, workload, setting, cap):
        """None if the fit was cut off after `cap` seconds."""
        library = setting.library
        if library not in self._processes:
            python = sys.executable if library == OURS else peer_python("trainers")
            self._processes[library] = subprocess.Popen(
                [python, "-c", f"from {__name__} import serve; serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=ROOT,
            )
        process = self._processes[library]
        pickle.dump((workload, setting, cap), process.stdin)
        process.stdin.flush()
        try:
            return pickle.load(process.stdout)
        except EOFError:
            self.stop(library)
            if process.returncode == -signal.SIGALRM:
                return None
            raise Unavailable(f"{setting.trainer} failed") from None

    def stop(self, library):
        if process := self._processes.pop(library, None):
            process.communicate()

    def close(self):
        for library in list(self._processes):
            self.stop(library)


def serve():
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # libraries print
    warnings.simplefilter("ignore")
    while sys.stdin.buffer.peek(1):
        pickle.dump(_timed_fit(*pickle.load(sys.stdin.buffer)), replies)
        replies.flush()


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
            # Compiled solvers never look for Python's signals, so the alarm ends the process.
            signal.setitimer(signal.ITIMER_REAL, cap)
            start = time.perf_counter()
            result = fit()
            times.append(time.perf_counter() - start)
            signal.setitimer(signal.ITIMER_REAL, 0)
    added = _memory("VmHWM") - before
    return Fitted(statistics.median(times), *read(result), added)


def _head(dataset):
    rows = slice(WARM_UP_ROWS * (25 if dataset.crossed else 1))  # some rows for each pair
    codes = None if dataset.codes is None else dataset.codes[:, rows]
    return Dataset(dataset.numbers[rows], dataset.labels[rows], codes, dataset.crossed)


def _memory(field):
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) * 1024
