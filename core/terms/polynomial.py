"""Products of numeric columns. A monomial is a sorted tuple of factors: x1²·x2 is (0, 0, 1)."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from core.arrays import Floats

Monomial = tuple[int, ...]


def count_products(columns: int, degree: int) -> int:
    """How many `products` there are, without listing them."""
    return comb(columns + degree, degree) - 1 - columns


def products(columns: int, degree: int) -> list[Monomial]:
    """Every monomial of degree 2 and up, each after all of its divisors."""
    return [
        monomial
        for power in range(2, degree + 1 if columns else 0)
        for monomial in combinations_with_replacement(range(columns), power)
    ]


def product_name(monomial: Monomial, names: Sequence[str]) -> str:
    """As x1^2*x2."""
    powers = Counter(monomial).items()
    return "*".join(names[factor] + f"^{power}" * (power > 1) for factor, power in powers)


def expand(values: Floats, degree: int) -> list[Floats]:
    """The columns of `products`, in runs: each column times the previous degree's tail."""
    columns = values.shape[1]
    runs = [values[:, column : column + 1] for column in range(columns)]
    expanded: list[Floats] = []
    for _ in range(degree - 1 if columns else 0):
        previous = np.hstack(runs)
        starts = np.cumsum([0] + [run.shape[1] for run in runs])
        runs = [values[:, [column]] * previous[:, starts[column] :] for column in range(columns)]
        expanded += runs
    return expanded


def substitute(weights: Floats, slope: Floats, offset: Floats, degree: int) -> Floats:
    """Polynomials in u = slope·x + offset, as polynomials in x.

    Each row of `weights` holds a constant, the linear terms, and then the `products`.
    """
    columns = len(slope)
    if degree == 1:
        linear = weights[:, 1:]
        return np.column_stack([weights[:, 0] + linear @ offset, linear * slope])
    monomials = [(), *((column,) for column in range(columns)), *products(columns, degree)]
    place = {monomial: index for index, monomial in enumerate(monomials)}
    # For each factor and power: the monomials that have it, and those with one factor fewer.
    steps: dict[int, dict[int, list[tuple[int, int]]]] = {}
    for index, monomial in enumerate(monomials):
        for factor, power in Counter(monomial).items():
            at = monomial.index(factor)
            divisor = place[monomial[:at] + monomial[at + 1 :]]
            steps.setdefault(factor, {}).setdefault(power, []).append((index, divisor))
    result = weights.copy()
    for factor, by_power in steps.items():
        pairs = {power: np.array(found).T for power, found in by_power.items()}
        # Horner's rule shifts one variable in every monomial at once.
        for lowest in range(1, degree + 1):
            for power in range(degree, lowest - 1, -1):
                result[:, pairs[power][1]] += offset[factor] * result[:, pairs[power][0]]
        for power, (sources, _) in pairs.items():
            result[:, sources] *= slope[factor] ** power
    return result
