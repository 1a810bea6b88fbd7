"""Finding a lower point along a direction."""

from math import inf

import numpy as np

from core.arrays import Floats
from core.objective.objective import Objective, Point
from core.solvers.convergence import TOLERANCE, by_newton_step

# Costs closer than this, relatively, differ by rounding, and only slopes can rank them.
ROUNDING = 1e-14


def search(
    objective: Objective, start: Point, direction: Floats, wolfe_curvature: float = 0.9
) -> tuple[Point, float] | None:
    """A point along `direction` (classifiers × terms) that meets the strong Wolfe conditions.

    Gives it with its step length; failing that, the lowest point found; None if none is lower.
    """
    descent = float(np.vdot(start.gradient, direction))
    if not -inf < descent < 0:
        return None
    short, short_slope, long, long_slope = 0.0, descent, inf, inf
    longest = objective.longest_step(start.theta, direction)
    step, best = min(1.0, longest), None
    for _ in range(60):
        trial = objective.evaluate(start.theta + step * direction)
        slope = float(np.vdot(trial.gradient, direction))
        lower = trial.cost <= start.cost * (1 + ROUNDING) + 1e-4 * step * descent
        if lower and (abs(slope) <= -wolfe_curvature * descent or step == longest):
            return trial, step
        if lower and trial.cost < (best[0] if best else start).cost:
            best = trial, step
        if lower and slope < 0:
            short, short_slope = step, slope
        else:
            long, long_slope = step, slope
        if long == inf:
            root = step * descent / (descent - slope) if slope > descent else inf
            step = min(max(root, 1.1 * step), 10 * step, longest)
        elif long - short < 1e-3 * long:
            break
        elif not trial.cost < 100 * start.cost and not short:
            step = long * (1e-2 if trial.cost < 1e6 * start.cost else 1e-5)
        else:
            share = short_slope / (short_slope - long_slope) if 0 < long_slope < inf else 0.5
            step = short + (long - short) * min(max(share, 0.05), 0.9)
    return best


def extrapolate(objective: Objective, point: Point, escape: Floats) -> Point | None:
    """A clearly lower point far along a direction that seemed to gain nothing more, if any.

    One enormous cell looks just like separation until its row has no curvature left at all.
    """
    far = objective.evaluate(point.theta + 1000 * escape)
    if not far.cost <= point.cost * (1 + TOLERANCE):
        return None
    check = by_newton_step(objective, far, TOLERANCE)
    found = search(objective, far, check.step) if check.gap > TOLERANCE * far.cost else None
    return found[0] if found and found[0].cost < point.cost * (1 - TOLERANCE) else None
