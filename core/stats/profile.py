"""Intervals and tests from the profile of Firth's penalised likelihood, as in R's logistf.

The search is over u, where θ = θ̂ + uᵀR and RᵀR is the inverse information. There the fall in
log-likelihood is about ½|u|², and any coefficient is its estimate plus u · its column of a root.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import minimize
from scipy.special import chdtrc

from core.arrays import Floats
from core.objective.firth import FirthObjective


class Profile:
    """`theta` (1 × terms) minimises `objective`; `root` is R."""

    def __init__(
        self, objective: FirthObjective, theta: Floats, root: Floats, heartbeat: Callable[[], None]
    ) -> None:
        self._objective, self._theta, self._root = objective, theta, root
        self._heartbeat = heartbeat
        self._least = objective.evaluate(theta).cost

    def reach(self, direction: Floats, z: float) -> float:
        """How far u · `direction` (terms,) rises before the profile falls by ½z²; NaN if not found.

        This is Newton's method on the root of twice the fall, which is all but linear.
        """
        unit = direction / (length := np.hypot.reduce(direction))
        across = null_space(unit[None])
        inside, outside, u = 0.0, np.inf, z * unit
        for _ in range(50):
            u, fall, gradient = self._least_fall(u, across)
            at, root = unit @ u, np.sqrt(2 * fall)
            inside, outside = (at, outside) if root < z else (inside, at)
            following = at + (z - root) * root / (unit @ gradient)
            if abs(z - root) < 1e-3:
                return float(length * following)
            if not inside < following < min(outside, 4 * at):
                following = min((inside + outside) / 2, 4 * at)
            u = u * following / at
        return np.nan

    def p_value(self, directions: Floats, estimates: Floats) -> float:
        """The likelihood-ratio test that coefficients are all zero; (terms × df) and (df,)."""
        lengths = np.hypot.reduce(directions, axis=0)
        rows, wanted = (directions / lengths).T, -estimates / lengths
        # Wald's guess may be so far out that the information is lost in rounding.
        null = np.linalg.solve(self._root.T, (self._objective.null - self._theta)[0])
        starts = (u + np.linalg.lstsq(rows, wanted - rows @ u)[0] for u in (0 * null, null))
        fall = self._least_fall(min(starts, key=lambda u: self._fall(u)[0]), null_space(rows))[1]
        return float(chdtrc(len(estimates), 2 * fall))

    def _least_fall(self, start: Floats, across: Floats) -> tuple[Floats, float, Floats]:
        """The best u from `start` along the orthonormal columns `across`, and its `_fall`."""
        best = start, np.inf, start

        def fall_across(step: Floats) -> tuple[float, Floats]:
            nonlocal best
            u = start + across @ step
            fall, gradient = self._fall(u)
            if fall < best[1]:
                best = u, fall, gradient
            return min(fall, 1e30), gradient @ across

        if across.size:
            options = {"gtol": 3e-4, "maxiter": 100}
            minimize(
                fall_across, np.zeros(across.shape[1]), jac=True, method="BFGS", options=options
            )
        else:
            fall_across(np.zeros(0))
        return best

    def _fall(self, u: Floats) -> tuple[float, Floats]:
        """How far the log-likelihood is below its peak, and the gradient of that."""
        self._heartbeat()
        _, cost, gradient = self._objective.evaluate(self._theta + u @ self._root)
        weight = self._objective.total_weight
        return max(weight * (cost - self._least), 0), weight * (self._root @ gradient[0])
