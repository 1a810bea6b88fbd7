"""Made-up columns of many shapes, and what a model makes of more rows like them."""

import numpy as np

from core.data.table import Categories, Examples, Numbers, Table, categorise
from core.drift.comparison import compare
from core.drift.counting import RowCounter
from core.options import Options
from core.train import train


def levels(codes):
    return Categories(codes, [f"level {code}" for code in range(codes.max() + 1)])


def with_blanks(rng, values, share):
    return Numbers(np.where(rng.random(len(values)) < share, np.nan, values))


NUMBERS = {
    "normal": lambda rng, n: Numbers(rng.normal(50, 10, n)),
    "uniform": lambda rng, n: Numbers(rng.uniform(18, 120, n).round(2)),
    "income": lambda rng, n: Numbers(rng.lognormal(10, 0.8, n)),
    "claim": lambda rng, n: Numbers(rng.lognormal(5, 1.5, n)),
    "loss": lambda rng, n: Numbers(-rng.exponential(3, n)),
    "calls": lambda rng, n: Numbers(rng.poisson(1.5, n).astype(float)),
    "gain": lambda rng, n: Numbers(rng.lognormal(7, 1, n) * (rng.random(n) < 0.1)),
    "flag": lambda rng, n: Numbers((rng.random(n) < 0.9).astype(float)),
    "patchy": lambda rng, n: with_blanks(rng, rng.gamma(2, size=n), 0.2),
}
SHAPES = NUMBERS | {
    "plan": lambda rng, n: levels(rng.choice(4, n, p=[0.6, 0.3, 0.09, 0.01])),
    "region": lambda rng, n: levels(rng.integers(-1, 30, n)),
    "shop": lambda rng, n: levels(rng.integers(0, 150, n)),
    "city": lambda rng, n: levels(rng.zipf(1.3, n) % 2000),
}


def draw(rng, rows, shapes=SHAPES, copies=1):
    return {
        f"{k}{copy or ''}": make(rng, rows) for k, make in shapes.items() for copy in range(copies)
    }


def table(columns):
    return Table.from_columns(columns, len(next(iter(columns.values()))[0]))


def model_of(rows):
    rows = table(rows) if isinstance(rows, dict) else rows
    labels = categorise(Numbers(np.arange(rows.rows) % 2.0))
    return train(Examples(rows, labels), Options(l2=100.0)).model


def counts(model, *tables):
    counter = RowCounter(model)
    for each in tables:
        counter.add(model.predict(each))
    return counter.total()


def drift(model, columns):
    return compare(model, counts(model, table(columns)).histograms)
