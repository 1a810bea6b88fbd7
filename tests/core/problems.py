"""Generated problems, and the contract's objective written out plainly to check answers by."""

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from core.data.table import Categories, Examples, Numbers, Table, categorise
from core.fit import fit
from core.options import Options

SOLVERS = ["auto", "gd", "cg", "bfgs", "lbfgs", "newton"]


def generate(rows, columns, classes=2, seed=0, signal=1.0, correlation=0.6):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)) + correlation * rng.normal(size=(rows, 1))
    scores = x @ rng.normal(size=(columns, classes)) * signal / np.sqrt(columns)
    return x, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def examples(x, y, weights=None):
    return Examples(Table.from_matrix(x), categorise(Numbers(np.asarray(y, float))), weights)


def fit_arrays(x, y, weights=None, **options):
    return fit(examples(x, y, weights), Options(**options))


def probabilities(fitted, x):
    return fitted.model.predict(Table.from_matrix(x)).probabilities


def table(frame):
    columns = {}
    for name, column in pd.DataFrame(frame).items():
        if column.dtype.kind in "if":
            columns[name] = Numbers(column.to_numpy(float))
        else:
            codes, levels = pd.factorize(column)
            columns[name] = Categories(codes, list(levels))
    return Table.from_columns(columns, len(column))


def fit_frame(frame, **options):
    return fit(Examples(table(frame)), Options(target="y", **options))


def mixed_frame(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.normal(45, 12, rows),
            "plan": rng.choice(["basic", "pro", "team"], rows),
            "income": rng.lognormal(10, 0.5, rows),
            "region": rng.choice(list("enws"), rows, p=[0.5, 0.3, 0.15, 0.05]),
        }
    )
    score = (frame.age - 45) / 15 + (frame.plan == "pro") - (frame.region == "w") / 2
    return frame.assign(y=(score + rng.logistic(size=rows) > 0).astype(int))


def cost(coefficients, x, y, l2=0.0, l1=0.0, multiclass="ovr"):
    scores = x @ coefficients[:, 1:].T + coefficients[:, 0]
    truth = y[:, None] == (np.arange(len(coefficients)) if len(coefficients) > 1 else 1)
    if multiclass == "softmax":
        loss = (logsumexp(scores, axis=1) - scores[truth]).sum()
    else:
        loss = (np.logaddexp(0, scores) - truth * scores).sum()
    slopes = coefficients[:, 1:]
    return (loss + l2 / 2 * np.square(slopes).sum() + l1 * np.abs(slopes).sum()) / len(y)


def gradient(coefficients, x, y, l2=0.0, multiclass="ovr", weights=1.0):
    """Of m·J without its l1 term."""
    scores = x @ coefficients[:, 1:].T + coefficients[:, 0]
    truth = y[:, None] == (np.arange(len(coefficients)) if len(coefficients) > 1 else 1)
    fitted = softmax(scores, axis=1) if multiclass == "softmax" else 0.5 + np.tanh(scores / 2) / 2
    errors = (fitted - truth) * np.c_[weights]
    return np.column_stack([errors.sum(axis=0), (x.T @ errors).T + l2 * coefficients[:, 1:]])


def codes(fitted):
    return [notice.code for notice in fitted.notices]
