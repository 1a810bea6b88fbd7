"""What a fit reports about itself, in plain values that serialise as they stand."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from core.options import Errors

Rows: TypeAlias = list[list[float | None]]
Stage = Literal["reading", "encoding", "tuning", "fitting", "assessing"]


@dataclass(frozen=True)
class FitSummary:
    """How the solver fared, and the penalty that it really used."""

    solver: str
    converged: bool
    iterations: int
    cost: float
    cost_history: list[float]
    l2: float
    l1: float
    standardize: bool
    rows: int
    seconds: float


@dataclass(frozen=True)
class TermTest:
    """Whether all the coefficients of a column or an interaction could be zero."""

    term: str
    df: int
    p_value: float | None


@dataclass(frozen=True)
class Inference:
    """Tables are shaped as the coefficients. Null marks a figure that does not exist.

    `groups` is how many the errors are clustered by. `method` is where the intervals and p-values
    come from: the standard errors, or the profile of Firth's likelihood.
    """

    std_errors: Rows
    z_values: Rows
    p_values: Rows
    ci_lower: Rows
    ci_upper: Rows
    odds_ratios: Rows
    odds_ratio_ci_lower: Rows
    odds_ratio_ci_upper: Rows
    log_likelihood: float
    aic: float
    errors: Errors = "model"
    groups: int | None = None
    method: Literal["wald", "profile"] = "wald"
    term_tests: list[TermTest] = field(default_factory=list)


@dataclass(frozen=True)
class Progress:
    """Where a running fit stands. `fraction` is an estimate, from 0 to 1, that never falls."""

    stage: Stage
    fraction: float
    iteration: int = 0
    cost: float | None = None


# Called at every iteration. Whatever it raises ends the fit, which is how one is cancelled.
Watcher: TypeAlias = Callable[[Progress], None]
