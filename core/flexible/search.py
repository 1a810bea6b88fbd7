"""A flexible fit: from a plain model, add in rounds the curves and pairs that the data asks for."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from core.arrays import Floats
from core.attempt import Attempt
from core.data import folds
from core.data.labels import Labelled
from core.flexible import screening
from core.flexible.candidates import find_candidates, room_for_pairs, settle
from core.flexible.prior import HELD, Evidence, Kind, Prior, effective_rows
from core.flexible.smooths import Grid, Smooths
from core.notices import Notice
from core.objective.loss import Loss
from core.objective.problem import Problem, objective_of, pose
from core.options import Limits
from core.policy import Penalty, leaks
from core.progress import Reporter
from core.solvers import auto
from core.solvers.run import Run
from core.solvers.tuning import LEAST_CLASS_ROWS, tune
from core.terms.encoding import Encoding

# Terms are chosen on about this many rows, and then fitted to all of them.
_SEARCH_ROWS = 100_000
_ROUNDS = 3
_SOLVES_A_ROUND = 2
# Pairs are sought among this many axes, or fewer if there are many classes.
_MOST_SIDES = 64
_AIM, _MOST_ITERATIONS = 1e-5, 1_000

_TREND, _BLANK = Kind("trend", 0.3, pooling=10), Kind("blank", 0.25)
_PAIR, _ROUGH_PAIR = Kind("pair", 0.01), Kind("rough pair", 0.01)
_OTHER = Kind("other", 0.3, pooling=10)
# In a wider table than this, each column is expected to matter less.
_USUAL_COLUMNS = 20


@np.errstate(over="ignore", invalid="ignore")  # Solvers step back from what is not finite.
def fit_flexible(
    data: Labelled, plain: Encoding, loss: Loss, most_pairs: int, limits: Limits, reporter: Reporter
) -> Attempt:
    """A fit whose encoding has `Splines` in place of the `plain` terms of numbers."""
    most_pairs = min(most_pairs, room_for_pairs(data, plain, loss.outputs, limits))
    counts = data.counts.sum(axis=0)
    share = _SEARCH_ROWS / data.rows
    sample = folds.thin(data, np.maximum(_SEARCH_ROWS / (2 * len(counts) * counts), share))
    search = _Search(data, sample, plain, loss, reporter)
    search.refit()
    search.add_curves()
    for done in range(_ROUNDS + 1):
        reporter.report("tuning", (done + 1) / (_ROUNDS + 2))
        search.refit()
        room = min(-(-most_pairs // _ROUNDS), most_pairs - len(search.pairs))
        if done == _ROUNDS or not search.add_curves() + search.add_pairs(room):
            break
    if sample is not data:
        search.move_to(data)
        search.refit(solves=1)
    return search.finish(leaks(data, plain))


def _ngram_strength(data: Labelled, plain: Encoding, loss: Loss, reporter: Reporter) -> float:
    """Their entry in `Objective.l2`. N-grams overlap too much for `Prior`, so folds choose it."""
    l2 = data.row_weight
    if folds.most(data) >= LEAST_CLASS_ROWS:
        problem = pose(data, plain, loss, standardize=True, penalised=True)
        l2 = tune(data, problem, "cv", 0.0, Reporter(reporter.heartbeat)).l2
    return l2 / float(data.weights.sum())


class _Search:
    """The model so far. Its design is the other groups, all the curves, and the chosen pairs.

    The wiggles of a curve that is still `straight` are in the design, but held at zero.
    """

    def __init__(
        self, data: Labelled, sample: Labelled, plain: Encoding, loss: Loss, reporter: Reporter
    ) -> None:
        self.data, self.loss, self.reporter = sample, loss, reporter
        self.rows = effective_rows(sample)
        self.candidates = find_candidates(data, plain)
        self.pairs: list[tuple[Grid, Grid]] = []
        others = replace(plain, groups=self.candidates.others)
        self.others, units = others.rebased(data, standardize=True, penalised=True)
        self._pose()
        self.theta = self.objective.null

        self.prior = Prior(np.append(0, np.full(self.encoding.width - 1, HELD)))
        share = min(1.0, _USUAL_COLUMNS / max(len(plain.required), 1))
        texts = np.isin(self.others.owners, [c for c, k in enumerate(plain.kinds) if k == "text"])
        self.ngrams = np.flatnonzero(texts)
        if plain.has_text:
            self.prior.fixed[self.ngrams] = _ngram_strength(sample, plain, loss, reporter)
        for group, span in zip(self.others.groups, self.others.spans, strict=True):
            if texts[span.start]:
                continue
            labels = np.unique(group.labels(), return_inverse=True)[1]
            for label in range(labels.max() + 1):
                terms = span.start + np.flatnonzero(labels == label)
                kind = _OTHER._replace(name=group.kind)
                self.prior.add(kind, terms, units[terms] ** -2.0, kind.scale * share)
        self.straight: dict[Grid, slice] = {}
        for grid, span in zip(self.candidates.curves, self._spans(), strict=True):
            axis, _, variances, plain_terms = grid.basis
            kinds = [_BLANK] * (plain_terms - (len(axis.knots) > 1)) + [_TREND]
            for term, kind in zip(range(plain_terms), kinds, strict=False):
                self.prior.add(kind, np.array([span.start + term]), np.ones(1), kind.scale * share)
            if plain_terms < len(variances):
                self.straight[grid] = slice(span.start + plain_terms, span.stop)
        self.bendable = len(self.straight)

    def refit(self, solves: int = _SOLVES_A_ROUND) -> None:
        self.evidence: Evidence
        self.theta, self.evidence = self.prior.learn(
            self.objective, self.rows, self.theta, solves, self.reporter.heartbeat
        )

    def add_curves(self) -> int:
        """Let the best of the straight curves bend, and say how many."""
        waiting = [
            (grid, np.r_[span], grid.basis.variances[grid.basis.plain :])
            for grid, span in self.straight.items()
        ]
        gains = [screening.curve_gain(self.evidence, *w[1:], self.prior.overlap) for w in waiting]
        bent = self.bendable - len(waiting)
        chosen = screening.admit(np.array(gains), bent, len(waiting))
        for grid, terms, variances in (waiting[place] for place in chosen):
            self.prior.add_wiggles(terms, variances)
            del self.straight[grid]
        return len(chosen)

    def add_pairs(self, most: int) -> int:
        """Add the best pairs, and say how many."""
        if not most or len(sides := self._strongest_sides()) < 2:
            return 0
        gains, scales = screening.pair_gains(
            self.data, self.rows, self.encoding, self.loss, self.theta, sides
        )
        waiting = [
            (i, j)
            for i, j in combinations(range(len(sides)), 2)
            if (sides[i], sides[j]) not in self.pairs
        ]
        own = np.array([gains[pair] for pair in waiting])
        chosen = [waiting[at] for at in screening.admit(own, len(self.pairs), most)]
        if not chosen:
            return 0
        self.pairs += [(sides[i], sides[j]) for i, j in chosen]
        self._pose()
        for (i, j), span in zip(chosen, self._spans()[-len(chosen) :], strict=True):
            shape = np.outer(sides[i].basis.variances, sides[j].basis.variances).ravel()
            self.prior.add(_PAIR, np.r_[span], shape, scales[i, j] / 2)
            self.prior.add(_ROUGH_PAIR, np.r_[span], np.sqrt(shape), scales[i, j] / 2)
        self.theta = np.pad(self.theta, [(0, 0), (0, self.encoding.width - self.theta.shape[1])])
        return len(chosen)

    def move_to(self, data: Labelled) -> None:
        """Go on with other rows, whose classes may be in other proportions."""
        before = self.objective.null
        self.prior.fixed[self.ngrams] *= self.data.weights.sum() / data.weights.sum()
        self.data, self.rows = data, effective_rows(data)
        self._pose()
        self.theta = self.theta + self.objective.null - before

    def finish(self, notices: tuple[Notice, ...]) -> Attempt:
        """θ comes back as the weights of the terms to store, and `l2` as a typical strength."""
        run = Run(_MOST_ITERATIONS, _AIM, self.reporter.iteration, certify=False)
        solution = auto.solve(self.prior.penalise(self.objective, self.rows), self.theta, run)
        encoding, theta = self.others, solution.theta
        if self.smooths.smooths:
            weights, own = np.hsplit(theta, [self.others.width])
            splines, values = settle(self.smooths, own, set(self.straight))
            encoding = replace(encoding, groups=(*encoding.groups, splines))
            theta = np.hstack([weights, values])
        problem = Problem(encoding, self.objective, np.ones(encoding.width), [])
        l2 = self.objective.total_weight / self.rows / self.prior.typical_scale
        if len(self.ngrams):
            l2 = self.objective.total_weight * self.prior.fixed[self.ngrams[0]]
        solution = replace(solution, theta=theta, converged=not run.spent)
        return Attempt(problem, Penalty(float(f"{l2:.3g}"), 0.0, True, notices), solution, None)

    def _pose(self) -> None:
        smooths = (*((curve,) for curve in self.candidates.curves), *self.pairs)
        columns = np.unique([grid.basis.axis.column for smooth in smooths for grid in smooth])
        self.smooths = Smooths(self.others.inputs, columns, smooths)
        groups = self.others.groups + (self.smooths,) * bool(smooths)
        self.encoding = replace(self.others, groups=groups)
        self.objective = objective_of(self.data, self.encoding, self.loss)

    def _spans(self) -> list[slice]:
        """Each smooth's columns of the design."""
        first = self.others.width
        return [slice(first + span.start, first + span.stop) for span in self.smooths.spans]

    def _strongest_sides(self) -> list[Grid]:
        """In a wide table, those of the columns that matter most on their own."""
        sides = self.candidates.sides
        most = int(min(_MOST_SIDES, 2 * _MOST_SIDES / self.loss.outputs**0.5))
        if len(sides) <= most:
            return sides
        owners = [self.others.owners]
        for smooth, span in zip(self.smooths.smooths, self.smooths.spans, strict=True):
            owner = smooth[0].basis.axis.column if len(smooth) == 1 else -1
            owners.append(np.full(span.stop - span.start, owner))
        effects: Floats = (np.square(self.theta) * self.evidence.curvature).sum(axis=0)
        strength = np.bincount(np.concatenate(owners) + 1, effects, len(self.others.names) + 1)
        order = np.argsort([-strength[side.basis.axis.column + 1] for side in sides], kind="stable")
        return [sides[place] for place in np.sort(order[:most]).tolist()]
