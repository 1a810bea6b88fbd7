"""An encoding and the objective over it, for one choice of penalty."""

from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np

from core.arrays import Floats, Integers, Mask
from core.data.labels import Labelled
from core.errors import some
from core.matrix import batching
from core.notices import Notice, notice
from core.objective import collinearity, kernels
from core.objective.cost_model import MAX_DENSE_TERMS
from core.objective.loss import Loss
from core.objective.objective import Objective
from core.terms.encoding import Encoding


@dataclass(frozen=True)
class Problem:
    """`objective` has no penalty yet; `units` scales one for each of its terms."""

    encoding: Encoding
    objective: Objective
    units: Floats
    notices: list[Notice]

    @property
    def free(self) -> Integers:
        """The design columns that have a coefficient."""
        free = self.objective.free
        return np.arange(self.encoding.width) if free is None else free

    def penalise(self, objective: Objective, l2: float, l1: float) -> Objective:
        """An objective over this problem's terms, with the caller's strengths as its penalties."""
        if not (l2 or l1):
            return objective
        weight = objective.total_weight
        ridge = np.minimum(np.square(self.units) * l2 / weight, 1e200)
        lasso = np.minimum(self.units * l1 / weight, 1e200) if l1 else None
        return replace(objective, l2=ridge, l1=lasso)


def pose(
    data: Labelled, encoding: Encoding, loss: Loss, *, standardize: bool, penalised: bool
) -> Problem:
    """The rows encoded for fitting. Unless `penalised`, baselines and collinear terms are held."""
    encoding, units = encoding.rebased(data, standardize=standardize, penalised=penalised)
    objective = objective_of(data, encoding, loss)
    free = np.ones(encoding.width, bool)
    free[encoding.held(penalised)] = False
    notices = []
    if not penalised and (dependent := _dependent(objective, encoding, free)):
        free[dependent] = False
        notices.append(_dropped(encoding, dependent))
    if not free.all():
        objective, units = objective.restrict(np.flatnonzero(free)), units[free]
    return Problem(encoding, objective, units, notices)


def in_raw_units(problem: Problem, data: Labelled, encoding: Encoding) -> Problem:
    """The same terms and penalty, on the columns just as the caller sent them."""
    objective = objective_of(data, encoding, problem.objective.loss)
    if problem.objective.free is not None:
        objective = objective.restrict(problem.free)
    scale = problem.encoding.from_caller_units(np.ones((1, problem.encoding.width)))[0]
    scale[0] = 1
    units = np.minimum(problem.units * scale[problem.free], 1e100)
    return Problem(encoding, objective, units, problem.notices)


def objective_of(data: Labelled, encoding: Encoding, loss: Loss) -> Objective:
    """Over all of the encoding's terms as they stand, with no penalty."""
    shape = batching.shape_of(data, encoding)
    total = float(data.weights.sum())
    null = np.zeros((loss.outputs, shape.width))
    null[:, 0] = loss.null_intercepts(data.weights / total)
    return Objective(
        pieces=data.pieces.map(partial(batching.encode, encoding, loss, shape)),
        shape=shape,
        loss=loss,
        total_weight=total,
        lightest=data.lightest,
        l2=np.zeros(shape.width),
        l1=None,
        free=None,
        null=null,
        null_cost=loss.null_cost(data.weights / total),
        sample=batching.draw_sample(data, encoding, loss, shape),
    )


def _dependent(objective: Objective, encoding: Encoding, free: Mask) -> list[int]:
    """The design columns that are combinations of earlier terms."""
    # A centred product has its factors in it, so no factor may give way to a level or a flag.
    terms = np.flatnonzero(free) if encoding.degree > 1 else encoding.order[free[encoding.order]]
    if len(terms) > MAX_DENSE_TERMS:
        return []
    # Columns that are independent in a sample are independent.
    for source, damped in ((objective.estimate or objective, False), (objective, True)):
        gram = source.pieces.reduce(partial(kernels.gram, encoding.width, damped), add)
        gram = gram.take(terms, axis=0).take(terms, axis=1)
        if collinearity.all_independent(gram):
            return []
    return terms[~collinearity.independent(gram)].tolist()  # type: ignore[no-any-return]


def _dropped(encoding: Encoding, dependent: list[int]) -> Notice:
    terms = (encoding.terms[column] for column in dependent)
    reason = "it is" if len(dependent) == 1 else "each is"
    return notice(
        "dropped_column",
        f"Left out {some(terms, len(dependent), 20)}: {reason} a combination of earlier terms.",
        (encoding.names[source] for column in dependent for source in encoding.sources(column)),
    )
