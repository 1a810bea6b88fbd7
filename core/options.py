"""What a caller may ask of a fit, and what an operator allows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Label = bool | int | float | str
Solver = Literal["auto", "gd", "cg", "bfgs", "lbfgs", "newton"]
Multiclass = Literal["ovr", "softmax"]
Strength = float | Literal["cv"]


@dataclass(frozen=True)
class Options:
    """The training options that bear on the maths. None leaves the choice to `fit`."""

    target: str | None = None
    weight: str | None = None
    class_weight: Literal["balanced"] | None = None
    positive: Label | None = None
    threshold: float = 0.5
    multiclass: Multiclass = "ovr"

    exclude: Sequence[str] = ()
    include: Sequence[str] = ()
    categorical: Sequence[str] = ()
    degree: int = 1

    l2: Strength | None = None
    l1: Strength | None = None
    standardize: bool | None = None
    firth: bool = False

    solver: Solver = "auto"
    learning_rate: float | None = None
    max_iter: int | None = None
    tol: float | None = None
    initial_coefficients: Sequence[float] | Sequence[Sequence[float]] | None = None

    folds: int | None = None
    inference: bool = False


@dataclass(frozen=True)
class Limits:
    """Sizes past which a fit is refused before it starts. Refusals name LOGITD_<FIELD>."""

    max_terms: int = 5_000_000
    max_classes: int = 1_000
    max_cells: int = 2_000_000_000
