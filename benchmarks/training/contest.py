"""One workload: find each peer's best settings, then run the fastest in turn with logitd."""

import json
import math
import time
from dataclasses import replace
from typing import NamedTuple

from benchmarks.environments import Unavailable
from benchmarks.tables import duration, progress
from benchmarks.training.trainers import OURS, Setting, peers_for, variations

ALLOWED_GAP = 1e-6
# Tolerances are powers of ten. Libraries scale theirs differently, so the range is wide.
TIGHTEST_POWER, FIRST_POWER, LOOSEST_POWER = -12, -3, 4
LONGEST_FIT = 60
# No variation makes up for taking this many times as long as the best so far.
HOPELESS = 2
# Peers this close to the best in the search go on to the timed rounds.
CLOSE = 1.25
ROUNDS = 3


class Run(NamedTuple):
    setting: Setting
    seconds: float
    gap: float
    added_bytes: int = 0

    @property
    def qualifies(self):
        return self.gap <= ALLOWED_GAP


class Contest:
    def __init__(self, workload, workers):
        self.workload, self.workers = workload, workers
        self.dataset = workload.load()
        self._path = workload.folder / f"{workload.name}.json"
        self._known = {"best_costs": {}, "peers": [], "failed": []}
        if self._path.exists():
            self._known = json.loads(self._path.read_text())

    @property
    def peers(self):
        """Each qualifying peer's best run in the last search, fastest first."""
        return [Run(Setting(*setting), *rest) for setting, *rest in self._known["peers"]]

    @property
    def failed(self):
        return self._known["failed"]

    def search(self):
        found, failed = [], []
        for trainer in peers_for(self.workload):
            changes = variations(self.workload, trainer)
            patience = HOPELESS if changes else CLOSE
            cap = min([LONGEST_FIT] + [patience * run.seconds for run in found])
            try:
                if (run := self._loosest(trainer, cap)) and run.seconds <= cap:
                    found.append(self._best_variation(run, changes))
            except Unavailable:
                failed.append(trainer)
        self._remember(peers=sorted(found, key=lambda run: run.seconds), failed=failed)

    def race(self, *, ours_only):
        """Our best run, and the best qualifying peer's if there is one."""
        peers = self.peers
        rivals = [] if ours_only else [r for r in peers if r.seconds <= CLOSE * peers[0].seconds]
        ours, theirs = [], []
        self.workers.stop(OURS)  # peak memory is only true of a new process
        for _ in range(ROUNDS):
            ours.append(self._run(Setting(OURS), LONGEST_FIT))
            theirs += [self._run(rival.setting, LONGEST_FIT) for rival in rivals]
        best = min(ours, key=lambda run: run.seconds)._replace(
            gap=max(run.gap for run in ours), added_bytes=ours[0].added_bytes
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
        fitted = self.workers.fit(self.workload, setting, max(cap, 1))
        if fitted is None:
            progress(f"  {setting}: cut off")
            return Run(setting, math.inf, math.inf)
        cost = self.workload.cost(self.dataset, fitted.coefficients, fitted.l2)
        gap = cost / self._best_cost(fitted.l2, cost) - 1
        progress(f"  {setting}: {duration(fitted.seconds)}, gap {gap:.1e}")
        return Run(setting, fitted.seconds, gap, fitted.added_bytes)

    def _best_cost(self, l2, seen):
        """The lowest cost that anyone has reached, a peer at full precision among them."""
        costs, key = self._known["best_costs"], repr(float(l2))
        if key not in costs:
            exact = Setting(self.workload.reference, 1e-9)
            fitted = self.workers.fit(replace(self.workload, l2=l2), exact, 10 * LONGEST_FIT)
            costs[key] = self.workload.cost(self.dataset, fitted.coefficients, l2)
        costs[key] = min(costs[key], seen)
        self._remember()
        return costs[key]

    def _remember(self, **news):
        self._known |= news
        self._path.write_text(json.dumps(self._known))
