"""Block descent for disjoint groups whose columns also have l1 weights (Simon et al. 2013).

The penalty is alpha * (sum over g of w_g ||b_g|| + l1 @ |b|). A block is a run of terms of one column. What
the l1 weights leave of a score is judged as for the group lasso.
"""

from itertools import pairwise

import numpy as np
from scipy.optimize import brentq

from ...arrays import Floats, Ints, block_norms, spans, starts_of
from ..problem import Problem
from ..records import Point
from .block_descent import BlockDescent
from .method import Goal, Gradient


class SparseBlockDescent(BlockDescent):
    def __init__(self, problem: Problem, n_fits: int) -> None:
        design, runs = problem.design, problem.structure.runs
        assert runs is not None
        self._l1 = np.r_[[0.0] * design.has_intercept, runs.l1.repeat(design.sizes)]
        self._term = np.arange(design.n_variables).repeat(design.sizes)  # of each column after the intercept
        super().__init__(problem, n_fits)

    @staticmethod
    def accepts(problem: Problem) -> bool:
        design = problem.design
        plain = problem.convex and problem.bounds is None and not design.has_products
        return plain and design.sizes.max() <= 1 and problem.structure.runs is not None

    @staticmethod
    def blocks(problem: Problem) -> tuple[Ints, Floats, Floats]:
        """These columns are not orthogonal, so a block's largest eigenvalue stands for their mean squares."""
        design, runs = problem.design, problem.structure.runs
        assert runs is not None
        start, mean_squares = np.r_[0, design.start[1:][starts_of(runs.sizes)]], design.mean_squares.copy()
        for first, last in pairwise(start.tolist()):
            if last - first > 1:
                root = design.columns[first:last] * np.sqrt(problem.loss.weights)
                gram = root @ root.T if len(root) <= design.n_rows else root.T @ root
                mean_squares[first:last] = np.linalg.eigvalsh(gram)[-1]
        return start, np.r_[0.0, runs.weights], mean_squares

    def lay_out(self, point: Point) -> Floats:
        coef = np.zeros(self.width)
        coef[: self._first], coef[self._problem.design.start[point.terms + 1]] = point.intercept, point.coef
        self._is_working |= block_norms(coef, self._sizes) > 0
        self._admit(self._weights, np.inf)
        return coef

    def point(self, coef: Floats) -> Point:
        values = coef[self._first :]
        selected = values.nonzero()[0]
        return Point(
            self._term[selected], np.ones_like(selected), values[selected], coef.item(0) * self._first
        )

    def penalty(self, coef: Floats, goal: Goal) -> float:
        return super().penalty(coef, goal) + goal.alpha * float(self._l1 @ np.abs(coef))

    def unshrunk(self, coef: Floats, goal: Goal) -> Ints:
        return self._term[(self._is_working & (goal.levels == 0)).repeat(self._sizes)[self._first :]]

    def unbalanced(self, coef: Floats, score: Floats, goal: Goal, groups: Ints) -> Floats:
        at, score = spans(self._start[groups], self._sizes[groups])[1], score.copy()
        l1 = goal.alpha * self._l1[at]
        score[at] -= np.where(coef[at] == 0, np.clip(score[at], -l1, l1), l1 * np.sign(coef[at]))
        return score

    def l1_levels(self, alpha: float) -> Floats:
        return alpha * self._l1

    def dual_norm(self, coef: Floats, gradient: Gradient, rounding: float) -> tuple[float, float]:
        scores, penalised = np.abs(self._columns @ gradient.residual), self._weights > 0

        def norms(alpha: float) -> Floats:
            return block_norms(np.maximum(scores - alpha * self._l1, 0), self._sizes)

        def excess(alpha: float) -> float:
            return float((norms(alpha)[penalised] / self._weights[penalised]).max(initial=0)) - alpha

        most = excess(0.0)
        top = brentq(excess, 0, 2 * most, xtol=1e-300) if most > 0 else 0.0
        self._score_norms, self._screened, self._screened_alpha = norms(top), gradient.residual, top
        return top, top

    def smooth_entries(self, coef: Floats, active: Ints) -> tuple[Ints, Ints]:
        owner, entries = spans(self._start[active], self._sizes[active])
        selected = coef[entries] != 0
        return entries[selected], np.bincount(owner[selected], minlength=len(active))

    def within_orthant(self, trial: Floats, coef: Floats) -> list[Floats]:
        """Each entry that would change sign stops at zero. Failing that, the step stops at the first."""
        crossing = np.flatnonzero((trial * coef < 0) & (self._l1 > 0))
        if not len(crossing):
            return [trial]
        shares = coef[crossing] / (coef - trial)[crossing]
        short = coef + shares.min() * (trial - coef)
        trial[crossing] = short[crossing[shares.argmin()]] = 0
        return [trial, short]
