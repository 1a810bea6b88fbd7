"""What every solver shares: when to stop, the history, and the result."""

from collections.abc import Callable
from dataclasses import dataclass, field

from core.arrays import Floats
from core.objective.objective import Objective, Point
from core.solvers.convergence import (
    NEGLIGIBLE,
    TOLERANCE,
    Check,
    check_convergence,
    classifies_perfectly,
    margin,
)

OnIteration = Callable[[int, float], None]

_LONGEST_HISTORY = 10_001
_PATIENCE = 15


@dataclass(frozen=True)
class Solution:
    """`theta` is (classifiers × terms); `history` has J at the start and after each iteration.

    `escape`, of the same shape, is the way that θ was still heading, if no finite optimum was
    proved.
    """

    theta: Floats
    converged: bool
    iterations: int
    history: list[float]
    escape: Floats | None = None


@dataclass
class Run:
    """A solver stops at a relative gap of `aim`, or after `max_iter` iterations.

    A run that need not `certify` takes the solver's word for the gap, and claims nothing.
    """

    max_iter: int
    aim: float
    on_iteration: OnIteration | None = None
    certify: bool = True
    history: list[float] = field(default_factory=list)

    def record(self, cost: float) -> None:
        """The cost at the start, and then after each iteration."""
        self.history.append(cost)
        if self.on_iteration:
            self.on_iteration(len(self.history) - 1, cost)

    @property
    def spent(self) -> bool:
        return len(self.history) > self.max_iter

    def threshold(self, objective: Objective) -> float:
        """The relative gap, by a solver's own estimate, at which to ask for a check."""
        return self.aim / margin(objective) if self.certify and self.aim > NEGLIGIBLE else self.aim

    def over(self, objective: Objective, point: Point) -> bool:
        """Whether a solver that always descends should stop, whatever its gap."""
        stalled = len(self.history) > _PATIENCE and point.cost >= self.history[-_PATIENCE]
        return self.spent or stalled or classifies_perfectly(objective, point)

    def finish(self, objective: Objective, point: Point, check: Check | None = None) -> Solution:
        """The result at `point`, which is checked here unless its `check` is given."""
        theta, converged, escape = point.theta, False, None
        if classifies_perfectly(objective, point):
            escape = theta
        elif self.certify:
            check = check or check_convergence(objective, point)
            converged = check.within(TOLERANCE, point)
            escape = None if converged or objective.bounded else check.step
        iterations = len(self.history) - 1
        stride = -(-iterations // (_LONGEST_HISTORY - 1)) or 1
        history = [*self.history[:-1:stride], self.history[-1]]
        return Solution(theta, converged, iterations, history, escape)

    def polish(self, objective: Objective, point: Point, check: Check) -> Solution:
        """Finish with the check's Newton step, which J cannot feel but the last digits can."""
        if check.exact and check.within(NEGLIGIBLE, point):
            point = point._replace(theta=point.theta + check.step)
        return self.finish(objective, point, check)
