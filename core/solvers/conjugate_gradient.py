"""Nonlinear conjugate gradients (Polak-Ribière, restarted whenever its β turns negative)."""

import numpy as np

from core.arrays import Floats
from core.objective.objective import Point
from core.solvers.curvature import Curvature


class ConjugateGradient:
    wolfe_curvature = 0.1
    _last: tuple[Floats, float, Floats] | None
    _rate: float

    def __init__(self) -> None:
        self.reset()

    def direction(self, gradient: Floats, scaling: Curvature) -> Floats:
        scaled = scaling.solve(gradient)
        direction = -scaled
        if self._last is not None and self._last[1] > 0:
            last_gradient, last_size, last_direction = self._last
            beta = max(float(np.vdot(scaled, gradient - last_gradient)) / last_size, 0)
            if np.vdot(gradient, turned := direction + beta * last_direction) < 0:
                direction = turned
        self._pending = (gradient, float(np.vdot(gradient, scaled)), direction)
        return self._rate * direction

    def update(self, before: Point, after: Point, length: float) -> None:
        self._last = self._pending
        self._rate *= length

    def reset(self) -> None:
        self._last = None
        self._rate = 1.0
