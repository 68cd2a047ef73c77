"""The method for disjoint groups: block coordinate descent, with Newton steps where that is slow.

The penalty is the sum over g of p(||b_g||; alpha * w_g). The coefficients are laid out like the design's
columns, so block 0 is the intercept, which has the weight 0. A tangent is another set of weights.
"""

import numpy as np

from ... import tuning
from ...arrays import Floats, Ints, block_norms, spans
from ...designs.columns import as_columns
from ...kernels import group_checks
from ...kernels.blocks import Blocks
from ...kernels.linear import norms_by_block
from ...kernels.norms import Norms
from ...kernels.polyhedra import is_feasible
from ...penalties.shape import LINEAR
from ...penalties.table import NormTable
from ..problem import Problem
from ..records import Point
from ..stretches import Points
from .memory import ScoreMemory
from .method import Method
from .records import Check, Goal, Iterate, points_of

_NOTHING, _NO_INTS = np.empty(0), np.empty(0, dtype=np.int64)


class BlockDescent(Method):
    """A narrow or small design is all in the working set, and its alphas are fitted in long stretches. For a
    wide one, the strong rule picks the working set of each alpha.
    """

    keeps_symmetry = False  # one group moves before the other
    l1 = _NOTHING  # of each coefficient, for each unit of alpha

    def __init__(self, problem: Problem, n_fits: int) -> None:
        super().__init__(problem, n_fits)
        design, outputs = problem.design, self.outputs
        self.columns, self.spline = as_columns(design.columns), problem.shape.spline or LINEAR
        start, self.weights, mean_squares = self.blocks()
        self.start, self._mean_squares = start * outputs, mean_squares.repeat(outputs)
        self.sizes, self.first = np.diff(self.start), outputs * design.has_intercept
        self.ridges = np.zeros((2, self.width * problem.has_ridge))
        self.original = np.arange(self.ridges.shape[1])
        if problem.has_ridge:
            self.ridges[:, self.first :] = problem.ridge_weights(design.all_terms())
        self._faces = problem.bounds.faces if problem.bounds else None
        self._uses_gram = tuning.gram_pays(self.width, design.n_rows, n_fits, self.loss.quadratic, 0)
        small = self.width * design.n_rows <= tuning.COMPLETE_ENTRIES and not design.is_sparse
        self.is_complete = self._uses_gram or small
        self._spectral_norms = np.sqrt(np.maximum.reduceat(np.append(mean_squares, 0), start[:-1])) * (
            self.sizes > 0
        )
        self._always = (self.weights == 0) | self.is_complete
        self.is_working = self._always.copy()
        self.score_norms, self._memory = (
            np.zeros(len(self.sizes)),
            ScoreMemory(self.loss.weights, self.columns.error),
        )
        self._everything, self._roots = np.arange(len(self.sizes)), np.sqrt(self.sizes)
        self.admit(self.weights, np.inf)
        columns_length = self.columns.length
        self._prepare_curvature()
        self.cross_products, self._norms = self._products, self.stated()
        self._bound = np.zeros(self.width)
        self._bounded = np.zeros(outputs * columns_length, dtype=np.float32)

    @staticmethod
    def accepts(problem: Problem) -> bool:
        separable = problem.structure.separable_weights is not None and not problem.design.has_products
        return separable and (problem.bounds is None or problem.bounds.faces is not None)

    @property
    def uses_gram(self) -> bool:
        return self._uses_gram

    @property
    def longest_stretch(self) -> int:
        if not self.is_complete:
            return 1
        return tuning.LONGEST_STRETCH if self.uses_gram or self.is_exact else tuning.STRETCH_WITHOUT_GRAM

    # What differs where a block is not one term

    def blocks(self) -> tuple[Ints, Floats, Floats]:
        """Their first columns and weights, and a diagonal that is above each one's Gram matrix."""
        design = self.problem.design
        return design.start, np.r_[0.0, self.problem.structure.separable_weights], design.mean_squares

    def stated(self) -> Norms:
        table = NormTable(
            np.zeros(1, dtype=np.int64),
            _NO_INTS,
            _NOTHING,
            _NO_INTS > 0,
            2.0,
            _NOTHING,
            np.ones(len(self.sizes)),
        )
        return Norms(
            self.start,
            table,
            _NOTHING,
            self.weights,
            *self.spline,
            np.empty((2, 0)),
            np.empty(len(self.sizes)),
        )

    def top(self, score: Floats) -> tuple[float, float]:
        """As `dual_norm`, from the null fit's score. It also sets `score_norms`."""
        figures = np.empty((3, 1))
        group_checks.stationarity(
            self.start, self._everything, self.weights, self.l1, self._faces, *LINEAR, np.zeros(1),
            np.zeros_like(score), score, 0.0, self.score_norms, figures,
        )  # fmt: skip
        return self.problem.separable_top(self.score_norms[1:])

    def lay_out(self, point: Point) -> Floats:
        coef = np.zeros(self.width)
        coef[: self.first] = np.ravel(point.intercept)[: self.first]
        if len(point.terms):
            coef[spans(self.problem.design.start[point.terms + 1] * self.outputs, point.sizes)[1]] = (
                point.coef
            )
            self.is_working |= block_norms(coef, self.sizes) > 0
            self.admit(self.weights, np.inf)
        return coef

    def points(self, coefs: Floats) -> Points:
        blocks = self.members[1:]
        entries = (
            slice(self.first, None) if self.is_complete else spans(self.start[blocks], self.sizes[blocks])[1]
        )
        return points_of(blocks - 1, self.sizes[blocks], coefs[:, entries], self.intercepts(coefs))

    def unshrunk(self, coef: Floats, goal: Goal) -> Ints:
        slopes = goal.spline.derivative(block_norms(coef, self.sizes), goal.alphas[0] * self.levels(goal))
        return np.flatnonzero((self.is_working & (slopes == 0) & (self.sizes > 0))[1:])

    # The method

    def intercepts(self, coefs: Floats) -> Floats:
        return coefs[:, : self.first].copy() if self.first else np.zeros((len(coefs), self.outputs))

    def admit(self, levels: Floats, share: float) -> None:
        """The groups whose score is above this share of their level."""
        listed = np.empty(len(levels), dtype=np.int64)
        self.members = listed[: group_checks.admit(self.score_norms, levels, share, self.is_working, listed)]

    def goal(self, alphas: Floats, anchor: Point | None) -> Goal:
        if anchor is None:
            return Goal(alphas, self.spline)
        shape, levels, norms = self.problem.shape, alphas[0] * self.weights, np.zeros(len(self.weights))
        norms[anchor.terms + 1], penalised = block_norms(anchor.coef, anchor.sizes), levels > 0
        levels[penalised] = (shape.spline or shape).derivative(norms[penalised], levels[penalised]) / alphas[
            0
        ]
        self.is_working[anchor.terms + 1] = True
        self.admit(levels, np.inf)
        return Goal(alphas, LINEAR, levels)

    def levels(self, goal: Goal) -> Floats:
        """Of the blocks, for each unit of alpha."""
        return self.weights if goal.tangent is None else goal.tangent

    def norms(self, goal: Goal) -> Norms:
        return (
            self._norms
            if goal.tangent is None
            else self._norms._replace(term_level=goal.tangent, knee=0.0, concavity=0.0)
        )

    def penalties(self, coefs: Floats, goal: Goal) -> Floats:
        values = super().penalties(coefs, goal)
        if self._faces:
            values += [
                0 if is_feasible(self._faces, self.start, self.members, coef) else np.inf for coef in coefs
            ]
        return values

    def check(self, at: Iterate, goal: Goal, targets: Floats) -> Check:
        figures = np.empty((3, len(targets)))
        group_checks.stationarity(
            self.start, self.members, self.levels(goal), self.l1, self._faces, *goal.spline, goal.alphas,
            at.coefs, at.scores, self.rounding, self.score_norms, figures,
        )  # fmt: skip
        return Check(*figures)

    def expand(
        self, at: Iterate, goal: Goal, targets: Floats, inside: Check, certain: bool
    ) -> tuple[Check, bool]:
        alpha, size, residual = goal.alphas.item(), len(self.members), at.residuals[0]
        levels, outside = alpha * self.levels(goal), ~self.is_working
        for afresh in False, True:
            scores, rest, error = self._memory.recall(residual)
            norms = self._excess_norms(scores, alpha)
            suspects = np.flatnonzero(
                outside & (norms + (rest + error * self._roots) * self._spectral_norms > levels)
            )
            if afresh or len(suspects) <= tuning.MOST_SUSPECTS * len(levels):
                break
            self._memory.remember(residual, self.scores(at.residuals, self._everything, rough=True)[0])
        worst, infeasibility = inside.worst, inside.infeasibility
        if len(suspects):  # the others are surely below their levels
            found = norms[suspects] = self._excess_norms(self.scores(at.residuals, suspects)[0], alpha)[
                suspects
            ]
            worst, penalised = np.maximum(worst, (found - levels[suspects]).max()), levels[suspects] > 0
            ratios = (found[penalised] - self.rounding) / levels[suspects[penalised]]
            infeasibility = np.maximum(infeasibility, ratios.max(initial=0))
        np.copyto(self.score_norms, norms, where=outside)
        if worst[0] > targets[0]:
            self.admit(levels, 1.0)
        return Check(worst, infeasibility, inside.blocked), len(self.members) > size

    def _excess_norms(self, scores: Floats, alpha: float) -> Floats:
        """Of each block's score, less what its l1 levels balance."""
        excess = np.maximum(np.abs(scores) - alpha * self.l1, 0) if len(self.l1) else scores
        norms = np.empty((1, len(self.sizes)))
        norms_by_block(excess[None], self.start, norms)
        return norms[0]

    def dual_norm(self, at: Iterate) -> tuple[float, float]:
        scores = self.scores(at.residuals, self._everything)
        if not self.is_complete:
            self._memory.remember(at.residuals[0], scores[0])
        return self.top(scores)

    def strong_rule(self, at: Iterate, last_alpha: float, goal: Goal) -> bool:
        """That of Tibshirani et al. (2012): a score's norm seldom rises faster than alpha falls."""
        if self.is_complete:
            return False
        alpha, before = goal.alphas.item(), self.is_working.copy()
        fall = max(tuning.STRONG_RULE_FLOOR, alpha / last_alpha) if alpha else 1.0
        share = max(tuning.STRONG_RULE_FLOOR, 2 - 1 / fall)
        group_checks.retire(self.start, self.members, at.coefs[0], self._always, self.is_working)
        working = int(self.sizes[self.members].sum())
        if tuning.gram_pays(self.width, self.columns.n, self.n_fits, self.loss.quadratic, working):
            self.is_working[:] = self._uses_gram = self.is_complete = True
        self.admit(alpha * self.weights, share)
        if len(entering := np.flatnonzero(self.is_working & ~before)):
            entries = spans(self.start[entering], self.sizes[entering])[1]
            at.scores[0, entries] = self.scores(at.residuals, entering)[0, entries]
        return False

    def first_order(self, at: Iterate, goal: Goal, attempt: int, budget: int) -> tuple[tuple, int]:
        is_constant = self.loss.quadratic and not self.curvature.damping
        if is_constant:
            bound, bounded = self._mean_squares, self._bounded[:0]
        else:
            bound, bounded = self._bound, self._bounded
            bounded *= attempt <= tuning.BOUND_ROUNDS
        return (
            Blocks(self.levels(goal), self.l1, self._mean_squares, bound, bounded),
            self._faces,
            None,
        ), budget
