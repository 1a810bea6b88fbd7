"""Training requests that stretch the report in different ways."""

import numpy as np

HOSTILE = "<script>alert(1)</script>'\"$(touch x)`id`"


def _points(rows, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, 2))


def _drawn(scores):
    return (np.random.default_rng(1).logistic(size=len(scores)) < scores).astype(int).tolist()


def straight():
    points = _points(300)
    return {
        "features": (points * [150, 0.8] + [500, 3]).tolist(),
        "labels": _drawn(points @ [2, 1.5]),
        "feature_names": ["exam", "grade"],
        "inference": True,
    }


def curved():
    points = _points(400) / 2
    labels = _drawn(5 - 14 * (points**2).sum(axis=1))
    return {"features": points.tolist(), "labels": labels, "degree": 6, "l2": 0.1, "folds": 3}


def clusters(classes):
    codes = np.arange(40 * classes) % classes
    angles = 2 * np.pi * codes / classes
    points = _points(len(codes)) + classes * 0.6 * np.column_stack((np.cos(angles), np.sin(angles)))
    labels = [f"unpronounceable_variety_{code}" for code in codes]
    return {"features": points.tolist(), "labels": labels, "multiclass": "softmax", "l2": 1}


def hostile():
    levels = [HOSTILE, "w" * 300, "plain"]
    noise = _points(90)[:, 0]
    labels = _drawn(noise)
    return {
        "target": f"{HOSTILE} y",
        "features": [
            {HOSTILE: x, "kind": levels[n % 3], "<b>same": 1, f"{HOSTILE} y": f"</b>{labels[n]}"}
            for n, x in enumerate(noise.tolist())
        ],
    }


def wide():
    rows, columns, each = 1000, 50_000, 50
    indices = np.random.default_rng(0).permutation(columns).tolist()
    sparse = {
        "shape": [rows, columns],
        "indptr": list(range(0, columns + 1, each)),
        "indices": indices,
        "data": np.random.default_rng(1).uniform(size=columns).tolist(),
    }
    return {"sparse": sparse, "labels": [n % 2 for n in range(rows)], "l2": 1}


def flexible():
    """A bend in `dose`, a line in skewed `cost`, and a `site` that reverses the effect of `age`."""
    dose, age = _points(1500).T
    cost, site = np.exp(12 + _points(1500, 2)[:, 0]), np.arange(1500) % 2
    labels = _drawn(1.5 - 2 * dose**2 + 1.5 * age * (1 - 2 * site) + cost / 4e5)
    columns = (dose.tolist(), age.tolist(), cost.tolist(), [HOSTILE, "south"] * 750, labels)
    names = ("dose", "age", "cost", "site", "y")
    rows = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    return {"features": rows, "target": "y", "flexible": True}


SAMPLES = {
    "straight": straight,
    "curved": curved,
    "three classes": lambda: clusters(3),
    "ten classes": lambda: clusters(10),
    "hostile": hostile,
    "wide": wide,
    "flexible": flexible,
}
