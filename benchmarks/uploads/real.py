"""Real tables through `curl -F`, beside a pipeline in a warm process."""

import json
from contextlib import closing
from statistics import geometric_mean

from benchmarks.contest import LONGEST_FIT, ROUNDS, Contest, Run
from benchmarks.environments import CACHE
from benchmarks.tables import against, duration, megabytes, print_table, progress
from benchmarks.uploads import files, pipeline
from benchmarks.workers import OURS, Workers, timed

# The peer's cost may exceed ours by this share. It is not logitd's very model: it has no
# pooled levels, for one.
ALLOWED_GAP = 1e-4
MOST_DENSE_TERMS = 300
TRAINING_TARGET, MEAN_TARGET, SCORING_TARGET = 2, 3, 2


class UploadContest(Contest):
    def __init__(self, path, target, server, workers):
        super().__init__(path.with_suffix(".json"), workers)
        self.server, self.file = server, ("-F", f"file=@{path}")
        self.form = (*self.file, "-F", f"target={target}")
        self.card = card = json.loads(server.curl("/train", *self.form))
        types = {each["name"]: each["type"] for each in card["features"] if each.get("used", True)}
        self.plan = pipeline.Plan(path, target, types, card["fit"]["l2"])

    def entrants(self):
        names = ["glum", "scikit-learn lbfgs sparse"]
        if len(self.card["terms"]) <= MOST_DENSE_TERMS:
            names += ["scikit-learn-intelex lbfgs dense", "scikit-learn newton-cholesky dense"]
            names += ["scikit-learn lbfgs dense", "scikit-learn newton-cholesky sparse"]
        else:
            names += ["scikit-learn newton-cg sparse"]
        return {name: [{"outer_threads": False}] * ("dense" in name) for name in names}

    def attempt(self, setting, cap):
        if setting.library == OURS:
            return Run(setting, timed(lambda: self.server.curl("/train", *self.form))[0], 0, True)
        found = self.workers.call(setting.library, pipeline.train, self.plan, setting, cap)
        if found is None:
            return None
        gap = found[1] / self.card["fit"]["cost"] - 1
        return Run(setting, found[0], gap, gap <= ALLOWED_GAP)

    def score(self, peer):
        """Our best time to a scored file, and the peer's if there is one."""
        output = self.plan.path.with_name("scored.csv")
        request = self.card["links"]["predict"], *self.file, "-H", "Accept: text/csv", "-o", output
        ours, theirs = [], []
        if peer:
            self.attempt(peer.setting, LONGEST_FIT)
        for _ in range(ROUNDS):
            ours.append(timed(lambda: self.server.curl(*request))[0])
            output.unlink()
            if peer:
                theirs.append(self.workers.call(peer.setting.library, pipeline.score, output))
                output.unlink()
        return min(ours), min(theirs, default=None)


def run(names, server, arguments):
    training, scoring, notes = {}, {}, []
    with closing(Workers()) as workers:
        for name in names:
            progress(name)
            table = files.TABLES[name]
            path = CACHE / ("uploads-quick" if arguments.quick else "uploads") / f"{name}.csv"
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                most_rows = 20_000 if arguments.quick else None
                workers.call("glum", files.write, table, arguments.data, path, most_rows)
            contest = UploadContest(path, table.target, server, workers)
            if not arguments.ours_only and (arguments.search or not contest.peers):
                contest.search()
            ours, peer = contest.race(ours_only=arguments.ours_only)
            size = f"{contest.card['fit']['rows']:,} rows, {megabytes(path.stat().st_size)}"
            title = f"{name}: {size}; {table.traits}"
            training[title] = ours.seconds, peer and peer.seconds, peer and peer.setting
            scoring[name] = *contest.score(not arguments.ours_only and peer), peer and peer.setting
            notes += [f"{name}: {failed} could not be run." for failed in contest.failed]
    _print("A real CSV to a stored model", training, TRAINING_TARGET, MEAN_TARGET)
    _print("The same files to a scored CSV", scoring, SCORING_TARGET, SCORING_TARGET)
    print("", *notes, sep="\n")


def _print(title, results, target, mean_target):
    rows, ratios = [], []
    for name, (ours, theirs, peer) in results.items():
        comparison = [""] * 4
        if theirs:
            ratios.append(theirs / ours)
            comparison = [peer, duration(theirs), *against(ratios[-1], target)]
        rows.append([name, duration(ours), *comparison])
    if len(ratios) > 1:
        mean = against(geometric_mean(ratios), mean_target)
        rows.append([f"geometric mean of {len(ratios)}", "", "", "", *mean])
    print_table(title, ["table", "logitd", "Polars and", "their time", "ratio", "target"], rows)
