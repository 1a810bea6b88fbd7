"""Fit the peers to one table's splits, and save their losses and times beside the splits.

Their times are those of the fit alone, in a warm process, with the table already read.
"""

import json
import os
import sys
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier
from joblib import parallel_config
from sklearn.metrics import log_loss

from benchmarks.boosting.public import TABLES, splits, write_splits

CORES = len(os.sched_getaffinity(0))
LEAVES = (4, 16, 64)


def tuned_lightgbm(features, labels):
    """The leaves and rounds with the least loss in 3 folds, stopped after 50 idle rounds."""
    classes = labels.max() + 1
    settings = {"objective": "binary", "learning_rate": 0.05, "num_threads": CORES, "verbose": -1}
    if classes > 2:
        settings |= {"objective": "multiclass", "num_class": classes}
    rows = lightgbm.Dataset(features, labels, free_raw_data=False)
    trials = []
    for leaves in LEAVES:
        stop = [lightgbm.early_stopping(50, verbose=False)]
        found = lightgbm.cv(settings | {"num_leaves": leaves}, rows, 2000, nfold=3, callbacks=stop)
        losses = next(values for name, values in found.items() if name.endswith("-mean"))
        trials.append((losses[-1], leaves, len(losses)))
    _, leaves, rounds = min(trials)
    return lightgbm.train(settings | {"num_leaves": leaves}, rows, rounds).predict


def ebm(features, labels):
    """At its defaults, but for 2 bags in place of 14."""
    with parallel_config("threading"):
        model = ExplainableBoostingClassifier(outer_bags=2, n_jobs=CORES).fit(features, labels)
    return model.predict_proba


def measure(fit, target, training, held_out):
    frames = [pd.read_csv(path) for path in (training, held_out)]
    whole = pd.concat(frames, ignore_index=True)
    labels = pd.factorize(whole.pop(target), sort=True)[0]
    whole = whole.astype(dict.fromkeys(whole.select_dtypes(exclude="number"), "category"))
    cut = len(frames[0])
    wall, cpu = time.perf_counter(), time.process_time()
    predict = fit(whole[:cut], labels[:cut])
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return log_loss(labels[cut:], predict(whole[cut:]), labels=np.unique(labels)), wall, cpu


def main(data, cache, *names):
    warming = np.random.default_rng(0).random((60, 2)), np.arange(60) % 2
    tuned_lightgbm(*warming), ebm(*warming)
    for name in names:
        table, folder = TABLES[name], Path(cache) / name
        write_splits(table, Path(data), folder)
        results = {}
        for peer, fit in {"LightGBM": tuned_lightgbm, "EBM": ebm}.items():
            runs = [measure(fit, table.target, *split) for split in splits(folder)]
            results[peer] = dict(zip(("loss", "seconds", "cpu"), np.mean(runs, 0), strict=True))
        (folder / "peers.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
