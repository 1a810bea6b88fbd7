"""BFGS and L-BFGS. Both hold the inverse Hessian as a list of updates; BFGS keeps them all."""

from collections import deque

import numpy as np

from core.arrays import Floats
from core.objective.objective import Point
from core.solvers.curvature import Curvature


class QuasiNewton:
    wolfe_curvature = 0.9

    def __init__(self, memory: int | None) -> None:
        self._updates: deque[tuple[Floats, Floats, float]] = deque(maxlen=memory)

    def direction(self, gradient: Floats, scaling: Curvature) -> Floats:
        if not self._updates:
            return -scaling.solve(gradient)
        direction = -gradient
        shares = []
        for step, change, curvature in reversed(self._updates):
            shares.append(np.vdot(step, direction) / curvature)
            direction -= shares[-1] * change
        # L-BFGS sizes its first guess anew from the latest update, and BFGS once, from the first.
        _, change, curvature = self._updates[-1 if self._updates.maxlen else 0]
        size = float(np.vdot(change, scaling.solve(change)))
        direction = scaling.solve(direction) * (curvature / size if size > 0 else 1)
        for (step, change, curvature), share in zip(self._updates, reversed(shares), strict=True):
            direction += (share - np.vdot(change, direction) / curvature) * step
        return direction

    def update(self, before: Point, after: Point, length: float) -> None:
        self.remember(after.theta - before.theta, after.gradient - before.gradient)

    def remember(self, step: Floats, change: Floats) -> None:
        """Keep a step and the gradient's `change` over it, both (classifiers × terms)."""
        if (curvature := float(np.vdot(step, change))) > 0:
            self._updates.append((step, change, curvature))

    def reset(self) -> None:
        self._updates.clear()
