"""dask-ml's LogisticRegression on a folder of Parquet files. It runs in the peer's environment.

Each solver gets the fewest iterations that come within `gap` of the best cost, and the fastest is
printed as JSON. The search for those is not timed.
"""

import json
import sys
import time
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import dask_glm.algorithms
import numpy as np
import scipy.optimize
from dask_ml.linear_model import LogisticRegression
from distributed import Client, wait

ITERATIONS = {"newton": range(2, 9), "lbfgs": (8, 11, 14, 18, 24, 32)}
RUNS = 2


def lbfgs(*arguments, iprint=None, **options):
    """dask-glm passes `iprint`, which newer SciPy refuses."""
    return scipy.optimize.fmin_l_bfgs_b(*arguments, **options)


def run(folder, solver, iterations):
    start = time.perf_counter()
    frame = dd.read_parquet(sorted(map(str, Path(folder).iterdir())))
    features, labels = dask.persist(
        frame.drop(columns="y").to_dask_array(), frame["y"].to_dask_array()
    )
    wait([features, labels])
    features.compute_chunk_sizes()
    labels.compute_chunk_sizes()
    read = time.perf_counter()
    model = LogisticRegression(solver=solver, C=1e12, tol=1e-12, max_iter=iterations)
    model.fit(features, labels)
    end = time.perf_counter()
    scores = features @ model.coef_ + model.intercept_
    cost = float((da.logaddexp(0, scores) - labels * scores).mean().compute())
    settings = f"{solver}, max_iter={iterations}"
    return {"settings": settings, "seconds": end - start, "fit": end - read, "cost": cost}


def main(address, folder, best, gap):
    dask_glm.algorithms.fmin_l_bfgs_b = lbfgs
    fastest = {"seconds": np.inf}
    with Client(address):
        for solver, ladder in ITERATIONS.items():
            for iterations in ladder:
                result = run(folder, solver, iterations)
                if result["cost"] <= float(best) * (1 + float(gap)):
                    again = [run(folder, solver, iterations) for _ in range(RUNS - 1)]
                    fastest = min(fastest, result, *again, key=lambda r: r["seconds"])
                    break
                if result["seconds"] > fastest["seconds"]:
                    break
    print(json.dumps(fastest))


if __name__ == "__main__":
    main(*sys.argv[1:])
