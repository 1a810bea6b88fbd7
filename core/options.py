"""What a caller may ask of a fit, and what an operator allows."""

# `option` makes a dataclass field.
# ruff: noqa: RUF009

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

Label = bool | int | float | str
Solver = Literal["auto", "gd", "cg", "bfgs", "lbfgs", "newton"]
Multiclass = Literal["ovr", "softmax"]
Errors = Literal["model", "robust"]
Strength = float | Literal["cv"]
T = TypeVar("T")

MAX_DEGREE = 100


def option(default: T, description: str, **bounds: float) -> T:
    """A field that is also a request's option and a flag of the command line.

    `bounds` (ge, gt, le, max_length) hold for the numbers or the text in its type.
    """
    return field(default=default, metadata={"description": description, "bounds": bounds})


@dataclass(frozen=True)
class Labelling:
    """Where a table keeps what is not a feature, in training and in evaluation."""

    target: str | None = option(None, "The column that holds the labels.")
    weight: str | None = option(None, "The column that holds each row's weight.")


@dataclass(frozen=True)
class Options(Labelling):
    """The training options that bear on the maths. None leaves the choice to `fit`."""

    group: str | None = option(
        None,
        "A column whose rows belong together: errors are clustered by it, and folds keep it whole.",
    )
    class_weight: Literal["balanced"] | None = option(
        None, "Give every class the same total weight."
    )
    positive: Label | None = option(
        None, "The label that is y = 1; by default the later in sorted order."
    )
    threshold: float = option(0.5, "Predict y = 1 from this probability up.", ge=0, le=1)
    multiclass: Multiclass | None = option(
        None,
        "One-vs-all or softmax, past two classes; by default `ovr`, unless `flexible` or "
        "there is prose.",
    )

    formula: str | None = option(
        None, "The label and the terms in R's notation, such as `y ~ log(income) + age * plan`."
    )
    drop_missing: bool = option(False, "Leave out rows that have a missing feature, as R does.")
    exclude: Sequence[str] = option((), "Columns to leave out.")
    include: Sequence[str] = option((), "Columns to keep as they stand, even IDs and sentinels.")
    categorical: Sequence[str] = option((), "Columns to take as categories, spelt exactly.")
    text: Sequence[str] = option((), "Columns to read as prose; sentences are found without it.")
    degree: int = option(
        1, "Add all products of the numeric columns up to this total degree.", ge=1, le=MAX_DEGREE
    )
    flexible: bool = option(
        False, "Learn a curve for each number, the pairs of columns that help, and the penalty."
    )
    max_interactions: int = option(
        40, "With `flexible`, the most pairs; 0 gives an additive model.", ge=0, le=500
    )

    l2: Strength | None = option(None, "Ridge strength, or `cv` to cross-validate it.", ge=0)
    l1: Strength | None = option(None, "Lasso strength, or `cv` to cross-validate it.", ge=0)
    standardize: bool | None = option(
        None, "Penalise as if numeric columns were centred and scaled."
    )
    firth: bool = option(False, "Use Firth's bias-reduced fit; two classes only.")

    solver: Solver = option("auto", "The optimiser.")
    learning_rate: float | None = option(
        None, "The fixed step of `gd`, on the raw columns; by default a line search.", gt=0
    )
    max_iter: int | None = option(
        None, "Stop after this many iterations; by default, enough to converge.", ge=0, le=10**9
    )
    tol: float | None = option(None, "The solver's stopping tolerance.", gt=0)
    initial_coefficients: Sequence[float] | Sequence[Sequence[float]] | None = option(
        None, "Where to start, intercept first; by default zero."
    )

    folds: int | None = option(
        None, "Also report metrics from this many stratified folds.", ge=2, le=1000
    )
    inference: bool = option(
        False, "Add standard errors, p-values, intervals, odds ratios and AIC."
    )
    errors: Errors | None = option(
        None,
        "The kind of standard error; implies `inference`. By default robust with fractional "
        "weights, `class_weight` or `group`.",
    )

    def __post_init__(self) -> None:
        if self.errors:
            object.__setattr__(self, "inference", True)

    @property
    def scheme(self) -> Multiclass:
        """`multiclass`, or its default."""
        return self.multiclass or ("softmax" if self.flexible else "ovr")

    @property
    def bars_text(self) -> list[str]:
        """The options given that need few terms or no penalty, which prose cannot do with."""
        given = {
            "inference": self.inference,
            "firth": self.firth,
            "a penalty of 0": 0 in (self.l2, self.l1) and not (self.l2 or self.l1),
            "learning_rate": self.learning_rate is not None,
            "initial_coefficients": self.initial_coefficients is not None,
            f"solver={self.solver}": self.solver in ("bfgs", "newton"),
        }
        return [name for name, found in given.items() if found]

    @property
    def steering(self) -> list[str]:
        """The options given that say what the penalty is, or how to reach the minimum."""
        named = ("l2", "l1", "learning_rate", "max_iter", "tol", "initial_coefficients")
        given = {name: getattr(self, name) is not None for name in named}
        given |= {"firth": self.firth, "inference": self.inference, "solver": self.solver != "auto"}
        return [name for name, found in given.items() if found]


@dataclass(frozen=True)
class Limits:
    """Sizes past which a fit is refused before it starts. Refusals name LOGITD_<FIELD>."""

    max_terms: int = 5_000_000
    max_classes: int = 1_000
    max_cells: int = 2_000_000_000
