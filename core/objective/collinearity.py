"""Finding the columns that are combinations of earlier ones."""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from core.arrays import Floats, Mask

# Rounding leaves an exact combination with about this share of its square, for each unit of the
# squared coefficients that make it.
_ROUNDING = 2e-14
_CLEARLY_INDEPENDENT = 1e-7
_PANEL = 64


def all_independent(gram: Floats) -> bool:
    """Whether the n columns of a Gram matrix (n × n) are far from any dependence."""
    factor, failed = lapack.dpotrf(gram)
    return not failed and bool(
        (factor.diagonal() ** 2 > _CLEARLY_INDEPENDENT * gram.diagonal()).all()
    )


def independent(gram: Floats) -> Mask:
    """Which columns (n,) of a Gram matrix (n × n) are no combination of earlier ones.

    A Cholesky factorisation, a panel at a time, that skips each column with nothing left.
    """
    size = len(gram)
    norms = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    gram = gram / norms / norms[:, None]
    lower = np.zeros((size, size))
    kept = np.ones(size, bool)
    for start in range(0, size, _PANEL):
        stop = min(start + _PANEL, size)
        panel = gram[start:, start:stop] - lower[start:, :start] @ lower[start:stop, :start].T
        for j in range(start, stop):
            column = panel[j - start :, j - start] - lower[j:, start:j] @ lower[j, start:j]
            left = column[0]
            if _ROUNDING < left < _CLEARLY_INDEPENDENT:
                rows = np.flatnonzero(kept[:j])
                recipe = solve_triangular(
                    lower[np.ix_(rows, rows)], lower[j, rows], trans="T", lower=True
                )
                left -= _ROUNDING * (1 + np.abs(recipe).sum()) ** 2
            if left > _ROUNDING:
                lower[j:, j] = column / np.sqrt(column[0])
            else:
                kept[j] = False
                lower[j, :j], lower[j, j] = 0, 1
    return kept
