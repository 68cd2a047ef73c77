"""The optimality of every term at a point, from the CVXPY statements and plain float64 NumPy.

For disjoint groups, a term's residual is the distance from its score to the subdifferential. Otherwise it is
the length of one proximal gradient step over the step size, and Clarabel computes the prox.
"""

from typing import NamedTuple

import cvxpy as cp
import numpy as np

from ...arrays import Floats, Ints, Mask, block_norms, positions
from ...designs.screening import check_candidates
from ...errors import TooLargeError
from ...kernels.holding import find_strengths
from ...penalties.atoms import total
from ...penalties.shape import slope_at_zero
from ...penalties.table import NormTable
from ..problem import Problem
from ..records import Point
from .clarabel import solve
from .penalty import ConicPenalty

FEW_TERMS = 1_000  # all of so many go into the prox
_MOST_IN_PROX = 500_000
_BOX = 1e3  # keeps the dual norm finite along directions that the penalty leaves free


class Examination(NamedTuple):
    """Terms that are not listed are at zero, and were shown to be optimal there by a bound."""

    terms: Ints
    residuals: Floats
    score_norms: Floats
    worst: float  # the largest residual, the intercept's included
    eta: Floats
    residual: Floats  # of each row: minus the gradient in eta, centred if there is an intercept

    def nearest_to_entering(self, point: Point, count: int) -> Ints:
        """The terms at zero with the largest residuals, and after those the largest scores."""
        terms = self.terms[np.lexsort((-self.score_norms, -self.residuals))]
        return terms[~np.isin(terms, point.terms)][:count]


class Checker:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._unit, self._curvature = problem, problem.unit, problem.loss.null_curvature()
        self._penalty: ConicPenalty | None = None

    def examine(self, point: Point, alpha: float, anchor: Point) -> Examination:
        """With the penalty's tangent at the anchor. The point itself as anchor tests the concave problem."""
        problem = self._problem
        eta = problem.predictor(point)
        residual, intercept_residual = self.residual(eta)
        terms, score_norms = self._contenders(residual, alpha, np.union1d(point.terms, anchor.terms))
        if problem.structure.separable_weights is None:
            residuals = self._prox_residuals(terms, point, residual, alpha, anchor)
        else:
            residuals = self._group_residuals(terms, score_norms, point, residual, alpha, anchor)
        worst = float(np.max(residuals, initial=intercept_residual))
        return Examination(terms, residuals, score_norms, worst if worst == worst else np.inf, eta, residual)

    def residual(self, eta: Floats) -> tuple[Floats, float]:
        """By the loss's own statement. Returns the centred part, and the size of the intercepts' score."""
        design, loss = self._problem.design, self._problem.loss
        with np.errstate(over="ignore", invalid="ignore"):
            residual = -loss.stated_gradient(eta)
            sums = residual.reshape(design.outputs, -1).sum(axis=1) * design.has_intercept
            return residual - loss.weights * sums.repeat(design.n_rows), float(np.linalg.norm(sums))

    def scores(self, terms: Ints, residual: Floats) -> Floats:
        design = self._problem.design
        if design.is_sparse:
            return design.scores(design.columns.part(design.factors(terms)[0]), residual)
        batches = np.array_split(terms, 1 + design.term_sizes(terms).sum() * design.n_rows // 10**7)
        return np.concatenate([design.scores(design.take(batch), residual) for batch in batches])

    def penalty_on(self, terms: Ints) -> ConicPenalty:
        if self._penalty is None or not np.array_equal(self._penalty.terms, terms):
            self._penalty = ConicPenalty(self._problem, terms)
        return self._penalty

    def strongest(self, residual: Floats, count: int) -> Ints:
        """The terms with the largest scores."""
        terms, norms = np.empty(0, dtype=np.int64), np.empty(0)
        for keys, found in self._problem.design.exact_scores(residual):
            above = found >= (norms.min() if len(norms) == count else 0)
            terms, norms = np.r_[terms, keys[above]], np.r_[norms, found[above]]
            best = np.argsort(-norms)[:count]
            terms, norms = terms[best], norms[best]
        return np.sort(terms)

    def dual_norm(self, terms: Ints, scores: Floats) -> float:
        """The largest scores @ coef for each unit of the norm. Terms on which that is zero do not count."""
        design, weights = self._problem.design, self._problem.structure.separable_weights
        sizes, penalised = design.term_sizes(terms), ~design.is_free(design.layout(terms))
        if weights is not None:
            penalised &= weights[terms] > 0
            return float((block_norms(scores, sizes)[penalised] / weights[terms[penalised]]).max(initial=0))
        scores = scores * penalised.repeat(sizes)
        if not scores.any():
            return 0.0
        penalty, size, direction = self.penalty_on(terms), np.abs(scores).max(), cp.Variable(len(scores))
        constraints = [cp.abs(direction) <= _BOX, total(penalty.parts(direction)) <= 1]
        return float(-size * solve(cp.Problem(cp.Minimize(-scores / size @ direction), constraints)))

    def unshrunk(self, point: Point, alpha: float, anchor: Point) -> Ints:
        """The selected terms that the tangent penalty does not charge."""
        penalty = ConicPenalty(self._problem, np.union1d(point.terms, anchor.terms))
        slopes, owner = penalty.slopes(alpha, anchor), penalty.terms.repeat(penalty.sizes)
        return point.terms[[not penalty.tangent_value(1.0 * (owner == term), slopes) for term in point.terms]]

    def _contenders(self, residual: Floats, alpha: float, kept: Ints) -> tuple[Ints, Floats]:
        """All terms and their scores' norms; if there are many, less those that a bound holds at zero."""
        design, structure = self._problem.design, self._problem.structure
        many = design.n_terms > FEW_TERMS and structure.has_table
        level, batches, count = alpha * slope_at_zero(self._problem.shape), [], 0
        for keys, norms in design.exact_scores(residual):
            if (
                many
            ):  # a product whose score is within its own l1 weight stays at zero, whatever the others do
                needed = (norms > level * structure.product_weight) | (keys < design.n_variables)
                needed[np.isin(keys, kept)] = True
                keys, norms = keys[needed], norms[needed]
            batches.append((keys, norms))
            check_candidates(count := count + len(keys))
        terms, norms = map(np.concatenate, zip(*batches))
        order = np.argsort(terms)
        if many:
            order = order[self._may_move(terms, norms, level, kept)[order]]
        return terms[order], norms[order]

    def _may_move(self, terms: Ints, norms: Floats, level: float, kept: Ints) -> Mask:
        """A group at zero stays there if what its members' l1 weights leave has a small dual norm."""
        design, structure = self._problem.design, self._problem.structure
        layout, source = structure.copies(design.layout(terms))
        free = design.is_free(layout)
        table, fixed = structure.table(layout).without(free), np.isin(terms, kept)[source] | free
        excess = np.maximum(norms[source] - level * table.l1, 0)
        open_groups = ~np.logical_or.reduceat(fixed[table.member], table.start[:-1])
        while (holding := open_groups & (table.dual_norms(excess) <= level * table.weight)).any():
            excess[table.member[holding.repeat(np.diff(table.start))]] = 0
            open_groups &= ~holding
        if np.count_nonzero(excess) > FEW_TERMS:
            excess[_held_together(table, level * table.weight * open_groups, excess)] = 0
        return np.bincount(source, fixed | (excess > 0), len(terms)) > 0

    def _group_residuals(
        self, terms: Ints, score_norms: Floats, point: Point, residual: Floats, alpha: float, anchor: Point
    ) -> Floats:
        problem, slopes = self._problem, np.zeros(len(terms))
        assert problem.structure.separable_weights is not None
        levels = alpha * problem.structure.separable_weights[terms]
        slopes[levels > 0] = problem.shape.derivative(
            anchor.magnitudes(terms)[levels > 0], levels[levels > 0]
        )
        residuals = np.maximum(score_norms - slopes, 0)
        selected = positions(terms, point.terms) if len(terms) else terms
        per_unit = (slopes[selected] / block_norms(point.coef, point.sizes)).repeat(point.sizes)
        fixed, growing = problem.ridge_weights(point.terms)
        per_unit += fixed + alpha * growing
        residuals[selected] = block_norms(
            self.scores(point.terms, residual) - per_unit * point.coef, point.sizes
        )
        return residuals

    def _prox_residuals(
        self, terms: Ints, point: Point, residual: Floats, alpha: float, anchor: Point
    ) -> Floats:
        design = self._problem.design
        if len(terms) == 0 or not np.isfinite(residual).all():
            return np.full(len(terms), np.inf)
        if (width := design.term_sizes(terms).sum()) > _MOST_IN_PROX:
            raise TooLargeError(
                f"{width:,} columns compete at this alpha; the check's limit is {_MOST_IN_PROX:,}."
            )
        penalty, squares = self.penalty_on(terms), design.typical_mean_squares(design.layout(terms))
        # In z = coef / ratio, the columns and the loss's curvature are of unit size, and so is the step.
        ratio = (self._unit / np.sqrt(np.where(squares > 0, squares, 1))).repeat(penalty.sizes)
        size, coef = self._unit**2 * self._curvature, penalty.vector(point)
        score = (self.scores(terms, residual) - penalty.ridge(alpha) * coef) * ratio / size
        slopes, z = [slope / size for slope in penalty.slopes(alpha, anchor)], cp.Variable(len(coef))
        solve(
            cp.Problem(
                cp.Minimize(cp.sum_squares(z - coef / ratio - score) / 2 + penalty.scaled(z, ratio, slopes))
            )
        )
        move = z.value - coef / ratio
        if move.any():
            # The true prox is better than the point by at least |move|^2 / 2. A move that gains less is, to
            # that extent, Clarabel's own error.
            before, after = (penalty.tangent_value(at, slopes) for at in (coef, z.value * ratio))
            gain = score @ move - move @ move / 2 + before - after + np.spacing(abs(before))
            move *= min(1, np.sqrt(max(2 * gain, 0) / (move @ move))) if np.isfinite(gain) else 1
        return block_norms(move * size / ratio, penalty.sizes)


def _held_together(table: NormTable, radius: Floats, excess: Floats) -> Ints:
    """The terms whose excess can be shared out among groups at zero. A kernel only proposes the shares."""
    strength = np.empty(len(radius))
    find_strengths(table, radius, excess, strength)
    slots = np.maximum(strength, 0).repeat(np.diff(table.start))
    totals = np.bincount(table.member, slots, len(excess))[table.member]
    shares = excess[table.member] * slots / np.where(slots > 0, totals, 1)
    holds = (table._replace(member=np.arange(len(slots))).dual_norms(shares) <= radius).all()
    return table.member[holds & (slots > 0)]
