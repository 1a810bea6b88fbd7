"""Small models whose answers are known from scikit-learn."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression


@dataclass
class Known:
    model_id: str
    rows: list
    labels: list
    reference: LogisticRegression
    matrix: np.ndarray

    @property
    def probabilities(self):
        return self.reference.predict_proba(self.matrix)

    @property
    def predictions(self):
        return self.reference.predict(self.matrix).tolist()


def train(client, **body):
    reply = client.post("/train", json=body)
    assert reply.status_code == 201, reply.text
    return reply.json()["model_id"]


def _known(client, rows, matrix, classes, **options):
    random = np.random.default_rng(1)
    scores = matrix @ random.normal(size=(matrix.shape[1], len(classes)))
    labels = [classes[i] for i in (scores + 2 * random.gumbel(size=scores.shape)).argmax(axis=1)]
    reference = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    model_id = train(client, features=rows, labels=labels, **options)
    return Known(model_id, rows, labels, reference.fit(matrix, labels), matrix)


def numeric(client, classes=(0, 1), **options):
    """Three columns, in values that a 16-bit float holds exactly."""
    matrix = np.random.default_rng(0).integers(-16, 17, size=(150, 3)) / 8
    return _known(client, matrix.tolist(), matrix, classes, **options)


def mixed(client, **options):
    random = np.random.default_rng(0)
    age, pro, member = random.integers(0, 5, 150), *random.integers(0, 2, (2, 150))
    rows = [
        {"age": int(a), "plan": ["básico", "pro"][p], "member": bool(m)}
        for a, p, m in zip(age, pro, member, strict=True)
    ]
    return _known(client, rows, np.column_stack([age, pro, member]), ("no", "yes"), **options)


def error_of(reply, status):
    assert reply.status_code == status, reply.text
    assert len(reply.content) < 4096
    return reply.json()["error"]
