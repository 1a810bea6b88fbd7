"""CSV to a saved model in one process. Prints the seconds and coefficients of each way tried."""

import json
import sys
import time
from pathlib import Path

import joblib
import pandas as pd
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits


def train(path, solver, blas_threads, rows=None):
    start = time.perf_counter()
    # PyArrow's reader uses every core, but cannot stop early.
    frame = pd.read_csv(path, nrows=rows, engine="c" if rows else "pyarrow")
    labels = frame.pop("label")
    with threadpool_limits(blas_threads, "blas"):
        model = LogisticRegression(solver=solver, tol=5e-5).fit(frame, labels)
    joblib.dump(model, path.with_suffix(".joblib"))
    return time.perf_counter() - start, [*model.intercept_, *model.coef_[0]]


csv = Path(sys.argv[1])
train(csv, "newton-cholesky", None, rows=1000)
print(json.dumps([train(csv, "newton-cholesky", None), train(csv, "lbfgs", 1)]))
