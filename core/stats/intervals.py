"""95% intervals for predicted probabilities: the delta method, on each class's log-odds."""

import numpy as np

from core.arrays import Floats
from core.objective.loss import Loss, sigmoid

Z = 1.959963984540054  # The normal distribution's 97.5th percentile.
# A model keeps its covariance up to this many weights: about 3 MB of its document.
MAX_WEIGHTS = 500


def intervals(loss: Loss, scores: Floats, errors: Floats) -> Floats:
    """(rows × 2) for two classes; else (rows × classes × 2).

    `scores` is (K × rows), and `errors` (sources × K × rows) is how far each independent source of
    error moves them.
    """
    if loss.outputs == 1:
        log_odds, errors = scores[0], errors[:, 0]
    else:
        logs = loss.log_probabilities(scores)
        if not loss.coupled:
            errors = errors * sigmoid(-scores)
        log_odds, by_class = np.empty(scores.T.shape), np.empty((len(errors), *scores.T.shape))
        for code in range(loss.outputs):
            # Against the other classes alone, which stays exact where this one is all but certain.
            others = np.where(np.arange(loss.outputs)[:, None] == code, -np.inf, logs)
            rest = np.logaddexp.reduce(others, axis=0)
            log_odds[:, code] = logs[code] - rest
            shares = np.exp(others - rest)
            by_class[:, :, code] = errors[:, code] - np.einsum("skn,kn->sn", errors, shares)
        errors = by_class
    margin = Z * np.sqrt(np.square(errors).sum(axis=0))
    return sigmoid(np.stack([log_odds - margin, log_odds + margin], axis=-1))
