"""Block descent for disjoint groups whose columns also have l1 weights (Simon et al. 2013).

The penalty is alpha * (sum over g of w_g ||b_g|| + l1 @ |b|). A block is a run of terms of one coefficient.
"""

from itertools import pairwise

import numpy as np
from scipy.optimize import brentq

from ...arrays import Floats, Ints, block_norms, starts_of
from ...designs.columns import as_columns
from ...kernels.norms import Norms
from ...penalties.shape import LINEAR
from ...penalties.table import NormTable
from ..problem import Problem
from ..stretches import Points
from .block_descent import BlockDescent
from .records import Goal, points_of


class SparseBlockDescent(BlockDescent):
    def __init__(self, problem: Problem, n_fits: int) -> None:
        design, runs = problem.design, problem.structure.runs
        assert runs is not None
        self._runs, self.l1 = runs, np.r_[[0.0] * design.has_intercept, runs.l1.repeat(design.sizes)]
        self._term = np.flatnonzero(design.sizes)  # of each column after the intercept
        super().__init__(problem, n_fits)

    @staticmethod
    def accepts(problem: Problem) -> bool:
        design = problem.design
        plain = problem.convex and problem.bounds is None and not design.has_products
        return plain and design.sizes.max() * design.outputs <= 1 and problem.structure.runs is not None

    def blocks(self) -> tuple[Ints, Floats, Floats]:
        """These columns are not orthogonal, so a block's largest eigenvalue stands for their mean squares."""
        design, root_weights = self.problem.design, np.sqrt(self.loss.weights)
        start = np.r_[0, design.start[1:][starts_of(self._runs.sizes)]]
        mean_squares = design.mean_squares.copy()
        for first, last in pairwise(start.tolist()):
            if last - first > 1:
                if last - first <= design.n_rows or design.is_sparse:
                    gram = as_columns(design.columns[first:last]).gram(self.loss.weights, 0, single=False)
                else:
                    root = design.columns[first:last] * root_weights
                    gram = root.T @ root
                mean_squares[first:last] = np.linalg.eigvalsh(gram)[-1]
        return start, np.r_[0.0, self._runs.weights], mean_squares

    def stated(self) -> Norms:
        width, ones = self.width, np.ones(self.width)
        table = NormTable(
            self.start, np.arange(width), ones, ones < 0, 2.0, np.ones(len(self.weights)), self.l1
        )
        return Norms(
            np.arange(width + 1), table, self.weights, ones, *LINEAR, np.empty((2, 0)), np.empty(width)
        )

    def top(self, score: Floats) -> tuple[float, float]:
        sizes, penalised = np.abs(score[0]), self.weights > 0

        def norms(alpha: float) -> Floats:
            return block_norms(np.maximum(sizes - alpha * self.l1, 0), self.sizes)

        def excess(alpha: float) -> float:
            return float((norms(alpha)[penalised] / self.weights[penalised]).max(initial=0)) - alpha

        most = excess(0.0)
        top = brentq(excess, 0, 2 * most, xtol=1e-300) if most > 0 else 0.0
        self.score_norms = norms(top)
        return top, top

    def points(self, coefs: Floats) -> Points:
        values = coefs[:, self.first :]
        return points_of(self._term, np.ones_like(self._term), values, self.intercepts(coefs))

    def unshrunk(self, coef: Floats, goal: Goal) -> Ints:
        flat = self.is_working & (goal.alphas[0] * self.weights == 0)
        return self._term[flat.repeat(self.sizes)[self.first :]]
