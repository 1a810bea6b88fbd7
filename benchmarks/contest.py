"""One workload: find each peer's best settings, then run the fastest in turn with logitd."""

import json
import math
import time
from abc import ABC, abstractmethod
from typing import NamedTuple

from benchmarks.environments import Unavailable
from benchmarks.tables import duration, progress
from benchmarks.workers import OURS

# Tolerances are powers of ten. Libraries scale theirs differently, so the range is wide.
TIGHTEST_POWER, FIRST_POWER, LOOSEST_POWER = -12, -3, 4
LONGEST_FIT = 60
# No variation makes up for taking this many times as long as the best so far.
HOPELESS = 2
# Peers this close to the best in one round go on to the next.
CLOSE = 1.25
ROUNDS = 3


class Setting(NamedTuple):
    trainer: str
    tolerance: float | None = None
    by_column: bool = False
    # One BLAS thread, with classes or folds side by side instead.
    outer_threads: bool = False

    @property
    def library(self):
        return self.trainer.split()[0]

    @property
    def solver(self):
        return self.trainer.split()[1]

    def __str__(self):
        details = [f"tol {self.tolerance:.0e}"] if self.tolerance else []
        details += ["by column"] * self.by_column + ["1 BLAS thread"] * self.outer_threads
        return self.trainer + (f" ({', '.join(details)})" if details else "")


class Run(NamedTuple):
    setting: Setting
    seconds: float
    gap: float
    qualifies: bool
    added_bytes: int = 0


class Contest(ABC):
    """What the search finds is kept in the file at `path`."""

    def __init__(self, path, workers):
        self._path, self.workers = path, workers
        self.known = json.loads(path.read_text()) if path.exists() else {"peers": [], "failed": []}

    @abstractmethod
    def entrants(self):
        """Each peer's name, the likely winners first, with changes to its Setting worth trying."""

    @abstractmethod
    def attempt(self, setting, cap):
        """One Run, or None if it was cut off after `cap` seconds."""

    @property
    def peers(self):
        """Each qualifying peer's best run in the last search, fastest first."""
        return [Run(Setting(*setting), *rest) for setting, *rest in self.known["peers"]]

    @property
    def failed(self):
        return self.known["failed"]

    def search(self):
        found, failed = [], []
        for trainer, changes in self.entrants().items():
            patience = HOPELESS if changes else CLOSE
            cap = min([LONGEST_FIT] + [patience * run.seconds for run in found])
            try:
                if (run := self._loosest(trainer, cap)) and run.seconds <= cap:
                    found.append(self._best_variation(run, changes))
            except Unavailable:
                failed.append(trainer)
        self.remember(peers=sorted(found, key=lambda run: run.seconds), failed=failed)

    def race(self, *, ours_only):
        """Our best run, and the best qualifying peer's if there is one."""
        peers = self.peers
        rivals = [] if ours_only else _within(HOPELESS, peers)
        ours, theirs = [], []
        self.workers.stop(OURS)  # peak memory is only true of a new process
        for _ in range(ROUNDS):
            ours.append(self._run(Setting(OURS), LONGEST_FIT))
            runs = [self._run(rival.setting, LONGEST_FIT) for rival in rivals]
            theirs, rivals = theirs + runs, _within(CLOSE, runs)
        best = min(ours, key=lambda run: run.seconds)._replace(
            gap=max(run.gap for run in ours),
            qualifies=all(run.qualifies for run in ours),
            added_bytes=ours[0].added_bytes,
        )
        qualified = peers if ours_only else [run for run in theirs if run.qualifies]
        return best, min(qualified, key=lambda run: run.seconds, default=None)

    def _loosest(self, trainer, cap):
        """The run at the loosest tolerance that qualifies, to the nearest half decade."""

        def attempt(power):
            # Rival thread pools slow some peers several times over, so one BLAS thread comes first.
            return self._run(Setting(trainer, 10.0**power, outer_threads=True), cap)

        power, run = FIRST_POWER, attempt(FIRST_POWER)
        while run.qualifies and power < LOOSEST_POWER and (looser := attempt(power + 1)).qualifies:
            power, run = power + 1, looser
        while not run.qualifies and run.seconds <= cap and power > TIGHTEST_POWER:
            power -= 1
            run = attempt(power)
        if run.seconds == math.inf:
            return None
        return next((each for each in (attempt(power + 0.5), run) if each.qualifies), None)

    def _best_variation(self, best, changes):
        for change in changes:
            run = self._run(best.setting._replace(**change), HOPELESS * best.seconds)
            if run.qualifies and run.seconds < best.seconds:
                best = run
        return best

    def _run(self, setting, cap):
        time.sleep(0.1)  # the last library's idle threads spin for about this long
        # Starting a process anew takes a second or two, so a shorter cap would save nothing.
        if (run := self.attempt(setting, max(cap, 1))) is None:
            progress(f"  {setting}: cut off")
            return Run(setting, math.inf, math.inf, False)
        progress(f"  {setting}: {duration(run.seconds)}, gap {run.gap:.1e}")
        return run

    def remember(self, **news):
        self.known |= news
        self._path.write_text(json.dumps(self.known))


def _within(factor, runs):
    right = [run for run in runs if run.qualifies]
    return [run for run in right if run.seconds <= factor * min(each.seconds for each in right)]
