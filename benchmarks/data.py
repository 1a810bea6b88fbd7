"""Seeded, made-up data with correlated features."""

import numpy as np
from scipy import sparse, special


def correlated(rows, columns, random):
    """Unit variance. Neighbours correlate at 0.76, falling to 0.2 between distant columns."""
    lags = np.abs(np.subtract.outer(np.arange(columns), np.arange(columns)))
    return random.standard_normal((rows, columns)) @ np.linalg.cholesky(0.2 + 0.8 * 0.7**lags).T


def word_presence(rows, columns, random, words=50, topics=20):
    """Like documents: a few common words, a long tail, and words that go together by topic."""
    ranks = (columns ** random.random((rows, words))).astype(np.int32) - 1
    topical = random.random((rows, words)) < 0.5
    shift = random.integers(topics, size=(rows, 1)) * (columns // topics)
    indices = ((ranks + topical * shift) % columns).astype(np.int32).ravel()
    starts = np.arange(rows + 1, dtype=np.int32) * words
    matrix = sparse.csr_array((np.ones(indices.size), indices, starts), shape=(rows, columns))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def category_codes(rows, level_counts, random):
    """Columns × rows. Levels are of uneven size, and the columns share a hidden factor."""
    shared = random.standard_normal(rows)
    codes = np.empty((len(level_counts), rows), np.int32)
    for column, count in zip(codes, level_counts, strict=True):
        place = special.ndtr(0.6 * shared + 0.8 * random.standard_normal(rows))
        column[:] = np.minimum(place**2 * count, count - 1)
        # logitd pools levels on under 5 rows, and would then solve another problem than its peers.
        column[random.choice(rows, 5 * count, replace=False)] = np.arange(5 * count) % count
    return codes


def labels_for(matrix, random, classes=2, active=1.0):
    """Labels drawn from a logistic model in which a share `active` of the columns matter."""
    shape = (matrix.shape[1], 1 if classes == 2 else classes)
    scores = matrix @ (random.standard_normal(shape) * (random.random(shape) < active))
    scores = 2 * (scores - scores.mean(axis=0)) / scores.std(axis=0)
    if classes == 2:
        return (scores[:, 0] - 0.5 > random.logistic(size=len(scores))).astype(np.int32)
    return (scores + random.gumbel(size=scores.shape)).argmax(axis=1).astype(np.int32)


def curved_labels_for(matrix, random, pairs=20):
    """Labels from a wave in each column, and a product of each of some pairs of them."""
    scores = np.sin(matrix * random.uniform(1, 3, matrix.shape[1])).sum(axis=1)
    for first, second in (random.choice(matrix.shape[1], 2, replace=False) for _ in range(pairs)):
        scores += random.choice([-2, 2]) * np.tanh(matrix[:, first]) * np.tanh(matrix[:, second])
    scores = 4 * (scores - scores.mean()) / scores.std()
    return (scores > random.logistic(size=len(scores))).astype(np.int32)


def messages(count, random):
    """Texts of 15 made-up words. A long tail of words is too rare for a model to know."""
    letters = np.array(list("etaoinshrdlucmfwy"))
    words = ["".join(random.choice(letters, random.integers(2, 9))) for _ in range(20_000)]
    chances = np.arange(1, len(words) + 1) ** -1.15
    return list(map(" ".join, random.choice(words, (count, 15), p=chances / chances.sum())))
