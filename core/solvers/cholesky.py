"""Factors of one Hessian. `solve` takes a right-hand side (n,) and gives the solution (n,).

`pivots` (n,) is the curvature that each term has left, once the earlier ones are eliminated.
"""

import numpy as np
from scipy.linalg import blas, lapack

from core.arrays import Floats

# Where all curvature has underflowed, this keeps a step finite for the line search to cut back.
FLAT = 1e-100


class Cholesky:
    """Of an (n × n) matrix. `jittered` if its diagonal had to be raised to get a factor."""

    def __init__(self, matrix: Floats) -> None:
        self._upper, failed = lapack.dpotrf(matrix.T)
        self.jittered = bool(failed)
        if failed:
            scale = np.abs(matrix.diagonal())
            for jitter in (1e-14, 1e-11, 1e-8, 1e-5, 1e-2):
                self._upper, failed = lapack.dpotrf(matrix + np.diag(jitter * scale + FLAT))
                if not failed:
                    return
            self._upper = np.diag(np.sqrt(scale + FLAT))

    @property
    def pivots(self) -> Floats:
        return np.square(self._upper.diagonal())  # type: ignore[no-any-return]

    def solve(self, side: Floats) -> Floats:
        # For one right-hand side, BLAS is over twice as quick as LAPACK's own routine.
        return blas.dtrsv(self._upper, blas.dtrsv(self._upper, side, trans=1))  # type: ignore[no-any-return]

    def least_eigenvalue(self) -> float:
        """A low estimate, for the matrix scaled to a unit diagonal."""
        norms = np.sqrt(np.vecdot(self._upper.T, self._upper.T))
        return float(lapack.dpocon(self._upper / norms, 1.0)[0])


class Bordered:
    """Of a matrix whose m terms `own` have a `diagonal` (m,) block, and are eliminated first.

    `border` (m × r) is their rows in the other terms, and `rest` (r × r) the block of those. Only
    that block's Schur complement is factored, so the cost is linear in m.
    """

    def __init__(self, own: slice, diagonal: Floats, border: Floats, rest: Floats) -> None:
        self._own, self._root = own, np.sqrt(np.maximum(diagonal, FLAT))
        self._border = border / self._root[:, None]
        self._schur = Cholesky(rest - self._border.T @ self._border)
        self.jittered = self._schur.jittered
        self.diagonal = self._joined(rest.diagonal(), diagonal)
        self.pivots = self._joined(self._schur.pivots, diagonal)

    def solve(self, side: Floats) -> Floats:
        scaled = side[self._own] / self._root
        rest = self._schur.solve(np.delete(side, self._own) - scaled @ self._border)
        return self._joined(rest, (scaled - self._border @ rest) / self._root)

    def _joined(self, rest: Floats, own: Floats) -> Floats:
        return np.concatenate([rest[: self._own.start], own, rest[self._own.start :]])
