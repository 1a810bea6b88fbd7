"""Per-row losses and their derivatives in the scores, stable at any score.

Scores are (K × rows): one row for a binary model, else one a class. So are `moves`, which are
changes in the scores, and each result unless it says otherwise. `labels` (rows,) index the classes,
and `shares` (classes,) are their parts of the total weight. Both losses have the same methods.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Integers
from core.options import Multiclass

# Below this, exp is finite; far above 37, log(1 + exp(t)) is t to the last bit.
# Both are arrays, which NumPy would otherwise make of them at every call.
_LARGEST_EXPONENT = np.array(700.0)
_ONE = np.array(1.0)


def sigmoid(scores: Floats) -> Floats:
    """h = 1 / (1 + exp(-score))."""
    odds = np.exp(np.minimum(scores, _LARGEST_EXPONENT))
    return odds / (_ONE + odds)  # type: ignore[no-any-return]


def log_sigmoid(scores: Floats) -> Floats:
    """log h."""
    return np.minimum(scores, 0.0) - np.log1p(np.exp(-np.abs(scores)))


def log_softmax(scores: Floats) -> Floats:
    """The scores less the log of each row's sum of their exponentials."""
    shifted = scores - scores.max(axis=0)
    # Summed along contiguous rows, so that rounding is the same for one row as for many.
    return shifted - np.log(np.exp(shifted.T, order="C").sum(axis=1))  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Logistic:
    """Independent yes-or-no classifiers: one for two classes, else one a class (one-vs-all)."""

    classes: int
    coupled = False

    @property
    def outputs(self) -> int:
        return 1 if self.classes == 2 else self.classes

    def targets(self, labels: Integers) -> NDArray[Any]:
        """1 - 2y for each classifier, so that the loss is log(1 + exp(target × score))."""
        if self.classes == 2:
            return 1.0 - 2.0 * labels[None]
        return np.where(labels == np.arange(self.classes)[:, None], np.int8(-1), np.int8(1))

    def losses(self, scores: Floats, targets: NDArray[Any]) -> tuple[Floats, Floats]:
        """The losses and their slopes, h - y. Overwrites `scores`."""
        scores *= targets
        if np.maximum.reduce(scores, axis=None) > _LARGEST_EXPONENT:
            return -log_sigmoid(-scores), sigmoid(scores) * targets
        odds = np.exp(scores, out=scores)
        losses = np.log1p(odds)
        odds /= odds + _ONE
        odds *= targets
        return losses, odds

    def curvatures(self, scores: Floats) -> Floats:
        """The second derivatives, h(1 - h)."""
        odds = np.exp(-np.abs(scores))
        odds /= np.square(odds + _ONE)
        return odds

    def hessian_times(self, scores: Floats, moves: Floats) -> Floats:
        """How the slopes change as the scores move."""
        return self.curvatures(scores) * moves

    def changes(self, scores: Floats, moves: Floats) -> Floats:
        """How far the log-odds move, where the loss has any curvature left."""
        return np.abs(moves) * (np.abs(scores) < _LARGEST_EXPONENT)

    def null_intercepts(self, shares: Floats) -> Floats:
        """The best intercepts when there are no features, (K,)."""
        if self.classes == 2:
            return np.log(shares[1:] / shares[0])  # type: ignore[no-any-return]
        return np.log(shares / np.maximum(1 - shares, 1e-300))

    def null_cost(self, shares: Floats) -> float:
        """The mean loss at those intercepts."""
        others = np.maximum(1 - shares, 1e-300)
        return -float(
            shares @ np.log(shares) + (others @ np.log(others) if self.outputs > 1 else 0)
        )

    def zero_cost(self) -> float:
        """The mean loss at θ = 0."""
        return self.outputs * float(np.log(2))

    def log_probabilities(self, scores: Floats) -> Floats:
        """(classes × rows), normalised over the classes."""
        if self.classes == 2:
            return log_sigmoid(np.concatenate([-scores, scores]))
        return log_softmax(log_sigmoid(scores))


@dataclass(frozen=True)
class Softmax:
    """One multinomial classifier. Adding the same to every class's score changes nothing."""

    classes: int
    coupled = True

    @property
    def outputs(self) -> int:
        return self.classes

    def targets(self, labels: Integers) -> NDArray[Any]:
        """Where each row's own class stands in the flattened scores."""
        return labels.astype(np.intp) * len(labels) + np.arange(len(labels))

    def losses(self, scores: Floats, targets: NDArray[Any]) -> tuple[Floats, Floats]:
        """The losses (1 × rows) and their slopes, p - y. Overwrites `scores`."""
        scores -= scores.max(axis=0)
        own = scores.take(targets)
        slopes = np.exp(scores, out=scores)
        total = slopes.sum(axis=0)
        slopes *= 1 / total
        slopes.put(targets, slopes.take(targets) - 1)
        return (np.log(total) - own)[None], slopes

    def curvatures(self, scores: Floats) -> Floats:
        """The second derivatives within each class, p(1 - p)."""
        probabilities = self._probabilities(scores)
        return probabilities * (1 - probabilities)

    def couplings(self, scores: Floats) -> Iterator[Floats]:
        """For each class k, p_k·p_l for the later classes l: minus the mixed derivatives."""
        probabilities = self._probabilities(scores)
        return (probabilities[k] * probabilities[k + 1 :] for k in range(self.classes - 1))

    def hessian_times(self, scores: Floats, moves: Floats) -> Floats:
        probabilities = self._probabilities(scores)
        return probabilities * (moves - np.einsum("kn,kn->n", probabilities, moves))  # type: ignore[no-any-return]

    def changes(self, scores: Floats, moves: Floats) -> Floats:
        alive = scores > scores.max(axis=0) - _LARGEST_EXPONENT
        highest = np.where(alive, moves, -np.inf).max(axis=0, keepdims=True)
        return highest - np.where(alive, moves, np.inf).min(axis=0)  # type: ignore[no-any-return]

    def null_intercepts(self, shares: Floats) -> Floats:
        return np.log(shares) - np.log(shares).mean()  # type: ignore[no-any-return]

    def null_cost(self, shares: Floats) -> float:
        return -float(shares @ np.log(shares))

    def zero_cost(self) -> float:
        return float(np.log(self.classes))

    def log_probabilities(self, scores: Floats) -> Floats:
        return log_softmax(scores)

    def _probabilities(self, scores: Floats) -> Floats:
        odds: Floats = np.exp(scores - scores.max(axis=0))
        odds *= 1 / odds.sum(axis=0)
        return odds


Loss = Logistic | Softmax


def loss_for(classes: int, multiclass: Multiclass) -> Loss:
    """With two classes, `multiclass` makes no difference."""
    return Softmax(classes) if multiclass == "softmax" and classes > 2 else Logistic(classes)
