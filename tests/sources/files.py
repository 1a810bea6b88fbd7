"""Made-up rows, files that hold them, and fits of those files."""

import numpy as np
import polars as pl

from app.formats.payload import Payload
from app.schemas.train import TrainOptions
from app.settings import Settings
from app.sources.training import train_from_source
from app.tables.training import read_training
from core.options import Limits
from core.train import train


def customers(rows=3000):
    """Numbers with gaps, categories, weights, a binary label `left` and a three-way `tier`."""
    random = np.random.default_rng(6)
    age, fee = random.normal(40, 12, rows).round(1), random.gamma(4, 10, rows).round(2)
    plan = random.choice(["basic", "plus", "pro"], rows)
    score = (age - 40) / 15 - (fee - 40) / 30 + (plan == "pro")
    frame = pl.DataFrame(
        {
            "age": np.where(random.random(rows) < 0.1, np.nan, age),
            "fee": fee,
            "plan": np.where(np.arange(rows) < 40, "trial", plan),
            "count": random.integers(1, 4, rows),
            "left": np.where(score > random.logistic(size=rows), "yes", "no"),
            "tier": np.digitize(score + random.logistic(size=rows), [-0.5, 1]),
        }
    )
    return frame.fill_nan(None)


def write_parts(folder, frames, ending):
    folder.mkdir(parents=True)
    for index, frame in enumerate(frames):
        getattr(frame, f"write_{ending}")(folder / f"part-{index:02}.{ending}")


def from_source(root, source, scheduler=None, watch=lambda _: None, **options):
    settings = Settings(data_root=str(root), dask_scheduler=scheduler)
    return train_from_source(TrainOptions(source=source, **options), settings, watch)


def from_upload(content, format="csv", **options):
    """The fit of the same rows sent as one body, which shares no code with `app.sources`."""
    query = [
        (name, str(item))
        for name, value in options.items()
        for item in (value if isinstance(value, list) else [value])
    ]
    payload = Payload(format, content, len(content))
    examples, chosen, findings = read_training(payload, query, Limits())
    return train(examples, findings.options(chosen), notices=findings.notices)


def assert_same_fit(found, expected):
    assert found.model.classes == expected.model.classes
    assert found.model.encoding.kinds == expected.model.encoding.kinds
    assert found.terms == expected.terms
    assert found.fit.rows == expected.fit.rows
    assert found.fit.converged == expected.fit.converged
    assert abs(found.fit.cost - expected.fit.cost) <= 1e-7 * expected.fit.cost
    np.testing.assert_allclose(found.coefficients, expected.coefficients, rtol=1e-4, atol=1e-7)
    assert found.notices == expected.notices
