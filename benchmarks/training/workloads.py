"""The problems to fit, and their cost, computed here from the coefficients alone."""

import pickle
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import sparse, special

from benchmarks import data
from benchmarks.environments import CACHE

LEVEL_COUNTS = (3, 7, 15, 25, 50, 100, 300, 1000)
CROSSED_LEVELS = 30
FORMULA = "x1 + x2 + x3 + x4 + x5 + a * b"


@dataclass(frozen=True)
class Dataset:
    numbers: np.ndarray | sparse.csr_array
    labels: np.ndarray
    codes: np.ndarray | None = None
    crossed: bool = False

    @cached_property
    def matrix(self):
        """The numbers, then one column a level; if `crossed`, the terms of `FORMULA`."""
        if self.codes is None:
            return self.numbers
        if self.crossed:
            a, b = self.codes
            contrasts = sparse.eye_array(CROSSED_LEVELS, format="csr")[:, 1:]
            pairs = sparse.kron(contrasts, contrasts, format="csr")
            levels = [contrasts[a], contrasts[b], pairs[CROSSED_LEVELS * a + b]]
        else:
            levels = [
                sparse.eye_array(count, format="csr")[codes]
                for count, codes in zip(LEVEL_COUNTS, self.codes, strict=True)
            ]
        return sparse.hstack([sparse.csr_array(self.numbers), *levels], format="csr")


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    target: float
    rows: int
    columns: int
    shape: str = "dense"
    classes: int = 2
    softmax: bool = False
    l2: float | str | None = 1.0  # None: logitd's default options, which peers match unpenalised
    l1: float = 0.0
    reference: str = "scikit-learn newton-cholesky"  # run to full precision for the best cost

    def quick(self):
        """A twentieth of the size: enough to try the harness, not to judge speed."""
        columns = self.columns // 5 if self.columns > 100 else self.columns
        title = f"{self.name}, {self.rows // 20:,} × {columns:,}"
        return replace(self, title=title, rows=self.rows // 20, columns=columns, l1=self.l1 / 20)

    @property
    def folder(self):
        """Named after the generators' source too, so that changing them outdates the cache."""
        source = zlib.crc32(Path(data.__file__).read_bytes())
        return CACHE / f"{self.shape}-{self.rows}x{self.columns}-{self.classes}-{source:08x}"

    def load(self):
        path = self.folder / "data.pickle"
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            with path.with_suffix(".part").open("wb") as file:
                pickle.dump(self.generate(), file, protocol=5)
            path.with_suffix(".part").rename(path)
        with path.open("rb") as file:
            return pickle.load(file)

    def generate(self):
        random = np.random.default_rng(7)
        if self.shape == "sparse":
            numbers = data.word_presence(self.rows, self.columns, random)
        else:
            numbers = data.correlated(self.rows, self.columns, random)
        codes = None
        if self.shape == "categories":
            codes = data.category_codes(self.rows, LEVEL_COUNTS, random)
        if crossed := self.shape == "formula":
            codes = random.integers(0, CROSSED_LEVELS, (2, self.rows), np.int32)
        active = 0.1 if self.shape == "few-active" else 1.0
        labels = data.labels_for(
            Dataset(numbers, None, codes, crossed).matrix, random, self.classes, active
        )
        if self.shape == "units":
            offsets = random.uniform(-10, 10, self.columns)
            numbers = (numbers + offsets) * 10 ** random.uniform(-2, 4, self.columns)
        return Dataset(numbers, labels, codes, crossed)

    def cost(self, dataset, coefficients, l2):
        """J for coefficients with a row a classifier and the intercept first."""
        slopes = coefficients[:, 1:]
        scores = dataset.matrix @ slopes.T + coefficients[:, 0]
        chosen = dataset.labels[:, None] == (np.arange(self.classes) if self.classes > 2 else 1)
        if self.softmax:
            loss = np.sum(special.logsumexp(scores, axis=1) - scores[chosen])
        else:
            loss = np.logaddexp(0, np.where(chosen, -scores, scores)).sum()
        return float(loss + l2 / 2 * np.sum(slopes**2) + self.l1 * np.abs(slopes).sum()) / self.rows


NEWTON_CG = "scikit-learn newton-cg"
WORKLOADS = (
    Workload("tall", "1,000,000 × 50", 4, 1_000_000, 50),
    Workload("default", "1,000,000 × 50, default options", 4, 1_000_000, 50, l2=None),
    Workload("units", "300,000 × 50, mixed units", 5, 300_000, 50, "units", reference="glum"),
    Workload("broad", "20,000 × 1,000", 2, 20_000, 1000),
    Workload(
        "sparse", "200,000 × 50,000, sparse", 10, 200_000, 50_000, "sparse", reference=NEWTON_CG
    ),
    Workload(
        "levels", "500,000 rows, 1,500 levels", 3, 500_000, 10, "categories", reference="glum"
    ),
    Workload(
        "formula",
        "500,000 rows, a formula of 905 terms",
        3,
        500_000,
        5,
        "formula",
        l2=None,
        reference="glum",
    ),
    Workload("ovr", "100,000 × 100, 10 classes, one-vs-all", 5, 100_000, 100, classes=10),
    Workload(
        "softmax",
        "100,000 × 100, 10 classes, softmax",
        4,
        100_000,
        100,
        classes=10,
        softmax=True,
        reference=NEWTON_CG,
    ),
    Workload(
        "lasso", "50,000 × 500, lasso", 3, 50_000, 500, "few-active", l2=0, l1=50, reference="glum"
    ),
    Workload("cv", '50,000 × 50, l2 = "cv"', 4, 50_000, 50, l2="cv"),
)
