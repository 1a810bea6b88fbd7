"""The training table."""

from contextlib import closing
from statistics import geometric_mean

from scipy import sparse

from benchmarks.environments import Unavailable
from benchmarks.tables import against, duration, megabytes, print_table, progress
from benchmarks.training.contest import FitContest
from benchmarks.training.workloads import WORKLOADS
from benchmarks.workers import Workers

ROWS = [workload.name for workload in WORKLOADS]
MEAN_TARGET = 4


def run(arguments):
    rows, ratios, notes = [], [], []
    with closing(Workers()) as workers:
        for workload in WORKLOADS:
            if arguments.only and workload.name not in arguments.only:
                continue
            workload = workload.quick() if arguments.quick else workload
            progress(workload.title)
            contest = FitContest(workload, workers)
            if not arguments.ours_only and (arguments.search or not contest.peers):
                contest.search()
            try:
                ours, peer = contest.race(ours_only=arguments.ours_only)
            except Unavailable as error:
                notes.append(f"{workload.title}: {error}.")
                continue
            comparison = ["", "", "", f"{workload.target:g}x"]
            if peer and ours.qualifies:
                ratios.append(peer.seconds / ours.seconds)
                ratio = against(ratios[-1], workload.target)
                comparison = [peer.setting, duration(peer.seconds), *ratio]
            gap = f"{ours.gap:.0e}" + ("" if ours.qualifies else " (wrong)")
            memory = _memory(ours.added_bytes, contest.dataset)
            rows.append([workload.title, duration(ours.seconds), *comparison, gap, memory])
            notes += [f"{workload.title}: {name} could not be run." for name in contest.failed]
    if len(ratios) > 1:
        mean = against(geometric_mean(ratios), MEAN_TARGET)
        rows.append([f"geometric mean of {len(ratios)}", "", "", "", *mean, "", ""])
    if arguments.ours_only:
        notes.append("Peers' times are from an earlier search, not from this run.")
    header = ["workload", "logitd", "fastest peer", "its time", "ratio", "target", "cost gap"]
    print_table("Training", [*header, "memory added (allowed)"], rows)
    print("", *notes, sep="\n")


def _memory(added, dataset):
    numbers = dataset.numbers
    arrays = [numbers.data, numbers.indices] if sparse.issparse(numbers) else [numbers]
    size = sum(array.nbytes for array in (*arrays, dataset.codes) if array is not None)
    allowed = 3 * size + 100e6
    return f"{megabytes(added)} ({megabytes(allowed)})" + ("" if added <= allowed else " (over)")
