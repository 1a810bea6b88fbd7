"""The script that an engineer would write instead. This runs in the peers' environment.

It is told what logitd has to work out: which columns to use, their types, and the penalty.
"""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse, special
from threadpoolctl import threadpool_limits

from benchmarks.workers import timed

DTYPES = {"number": pl.Float64, "boolean": pl.Boolean, "date": pl.Datetime}
WARM_UP_ROWS = 5000
LEAST_L2 = 1e-4  # Without any, collinear columns stop the Newton methods.


class Plan(NamedTuple):
    path: Path
    target: str
    types: dict[str, str]
    l2: float


class Pipeline:
    """Means and indicators for blanks, scaling, one-hot categories, and one-vs-all."""

    def __init__(self, plan, setting):
        self.plan, self.setting = plan, setting
        # Each column gets codes of its own, which stay the same from training to scoring.
        self.schema = {
            name: DTYPES.get(kind) or pl.Categorical(pl.Categories.random())
            for name, kind in (plan.types | {plan.target: "category"}).items()
        }

    def fit(self, rows=None):
        frame = self.read(self.plan.target)
        frame = frame.sample(rows, seed=0) if rows else frame
        self._in_use = frame.clear()  # Polars forgets the codes once no frame has them.
        labels = frame.drop_in_place(self.plan.target)
        self.classes = labels.unique().cast(pl.String).sort()
        numbers = frame.select(pl.exclude(pl.Categorical))
        self.means, self.deviations = numbers.mean(), numbers.std()
        self.incomplete = [column.name for column in numbers if column.has_nulls()]
        self.level_counts = {
            column.name: column.to_physical().max() + 1 + column.has_nulls()
            for column in frame.select(pl.col(pl.Categorical))
        }
        matrix = self._encode(frame)
        targets = self._targets(labels)
        threads = os.cpu_count() if self.setting.outer_threads else 1
        with ThreadPoolExecutor(threads) as pool:
            self.models = list(pool.map(lambda y: self._estimator(len(y)).fit(matrix, y), targets))
        return self

    def predict(self):
        """A column of probabilities for each classifier."""
        chances = special.expit(self._scores(self.read()))
        return chances if len(self.models) == 1 else chances / chances.sum(axis=1, keepdims=True)

    def cost(self):
        """J on the training rows, as logitd's card has it."""
        frame = self.read(self.plan.target)
        chosen = np.column_stack(self._targets(frame[self.plan.target]))
        scores = self._scores(frame)
        penalty = self.plan.l2 / 2 * sum(np.sum(model.coef_**2) for model in self.models)
        return (np.logaddexp(0, np.where(chosen, -scores, scores)).sum() + penalty) / len(frame)

    def read(self, *labels):
        frame = pl.scan_csv(self.plan.path, schema_overrides=self.schema)
        as_numbers = pl.col(pl.Boolean, pl.Datetime).to_physical().cast(pl.Float64)
        return frame.select(*self.plan.types, *labels).with_columns(as_numbers).collect()

    def _targets(self, labels):
        positives = self.classes[1:] if len(self.classes) == 2 else self.classes
        return [labels.is_in([label]).to_numpy() for label in positives]

    def _scores(self, frame):
        matrix = self._encode(frame)
        return np.column_stack([matrix @ m.coef_.ravel() + m.intercept_ for m in self.models])

    def _encode(self, frame):
        scaled = [
            ((pl.col(mean.name) - mean[0]) / (deviation[0] or 1)).fill_null(0)
            for mean, deviation in zip(self.means, self.deviations, strict=True)
        ]
        blanks = pl.col(self.incomplete).is_null().cast(pl.Float64).name.suffix(" is missing")
        numbers = frame.select(*scaled, blanks).to_numpy()
        counts = list(self.level_counts.values())
        codes = [
            frame[name].to_physical().fill_null(count - 1).to_numpy().view(np.int32)
            for name, count in self.level_counts.items()
        ]
        return LAYOUTS[self.setting.trainer.split()[-1]](numbers, codes, counts, not self.plan.l2)

    def _estimator(self, rows):
        l2, tolerance = max(self.plan.l2, LEAST_L2), self.setting.tolerance
        if self.setting.library == "glum":
            from glum import GeneralizedLinearRegressor

            return GeneralizedLinearRegressor(
                family="binomial", alpha=l2 / rows, gradient_tol=tolerance
            )
        if self.setting.library == "scikit-learn":
            from sklearn.linear_model import LogisticRegression
        else:
            from sklearnex.linear_model import LogisticRegression
        return LogisticRegression(
            C=1 / l2, solver=self.setting.solver, tol=tolerance, max_iter=10_000
        )


def _tabmat(numbers, codes, counts, drop_first):
    import tabmat

    levels = [
        tabmat.CategoricalMatrix(column, categories=np.arange(count), drop_first=drop_first)
        for column, count in zip(codes, counts, strict=True)
    ]
    return tabmat.SplitMatrix([tabmat.DenseMatrix(numbers), *levels])


def _dense(numbers, codes, counts, drop_first):
    width = numbers.shape[1]
    matrix = np.empty((len(numbers), width + sum(counts) - drop_first * len(counts)), order="F")
    matrix[:, :width] = numbers
    for column, count in zip(codes, counts, strict=True):
        for level in range(drop_first, count):
            np.equal(column, level, out=matrix[:, width])
            width += 1
    return matrix


def _sparse(numbers, codes, counts, drop_first):
    rows, width = numbers.shape
    starts = width + np.cumsum([0, *(count - drop_first for count in counts)])
    values = np.ones((rows, width + len(codes)))
    indices = np.empty(values.shape, np.int32)
    values[:, :width], indices[:, :width] = numbers, np.arange(width)
    slots = np.transpose(codes)
    if drop_first:
        values[:, width:], slots = slots > 0, np.maximum(slots - 1, 0)
    indices[:, width:] = slots + starts[:-1]
    ends = np.arange(rows + 1, dtype=np.int32) * values.shape[1]
    return sparse.csr_array((values.ravel(), indices.ravel(), ends), shape=(rows, starts[-1]))


LAYOUTS = {"glum": _tabmat, "dense": _dense, "sparse": _sparse}
_latest = {}


def train(plan, setting, cap):
    """The seconds from the file to a saved model, and its cost."""
    if _latest.get("warm") != (plan.path, setting.trainer):
        Pipeline(plan._replace(l2=1), setting._replace(tolerance=0.1)).fit(WARM_UP_ROWS)
        _latest["warm"] = plan.path, setting.trainer
    pipeline = Pipeline(plan, setting)
    saved = plan.path.with_suffix(".pickle")
    with threadpool_limits(1 if setting.outer_threads else None, "blas"):
        seconds, _ = timed(lambda: saved.write_bytes(pickle.dumps(pipeline.fit())), cap)
    _latest["pipeline"] = pipeline
    return seconds, float(pipeline.cost())


def score(output):
    """The seconds from the file to a scored CSV, with the model that was trained last."""
    pipeline = _latest["pipeline"]

    def run():
        chances = pipeline.predict()
        chosen = chances.argmax(axis=1) if chances.shape[1] > 1 else (chances[:, 0] >= 0.5) * 1
        pl.DataFrame(chances).with_columns(prediction=pipeline.classes[chosen]).write_csv(output)

    return timed(run)[0]
