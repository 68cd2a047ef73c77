"""Folds of least squares on many rows, from the cross products of all rows less those left out."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpotrf

from ..arrays import Floats, Ints
from ..solvers.fast import GroupSolver
from ..solvers.fast.compress import cross_products, square_root
from .bases import Basis
from .paths import Run
from .sample import Sample

_ROWS_PER_COLUMN = 4
_FEWEST_ROWS = 2000
_LEAST_SHARE = 1e-3  # of a term's variance in each direction that a fold must keep


@dataclass(frozen=True, eq=False)
class Condenser:
    sample: Sample
    basis: Basis
    products: Floats  # of the standardised rows and the response

    @classmethod
    def of(cls, run: Run) -> Self | None:
        """None unless it applies and pays."""
        (design, loss, _), solver = run.basis.problem, run.solver
        tall = len(loss.y) >= max(_ROWS_PER_COLUMN * len(design.rows), _FEWEST_ROWS)
        fixed = design.has_intercept and not run.sample.terms.learns_from_rows
        if not (isinstance(solver, GroupSolver) and loss.quadratic and tall and fixed):
            return None
        # The solver has already restated the problem on few rows, if that paid.
        return cls(run.sample, run.basis, cross_products(solver.rows, solver.loss.y, solver.loss.weights))

    def training(self, rows: Ints) -> Sample | None:
        """A few made-up rows with the means and covariances of these, or None if that would lose digits."""
        sample, basis, (design, loss, _) = self.sample, self.basis, self.basis.problem
        counts = np.bincount(rows, minlength=len(sample.y))[sample.rows]
        left_out = np.flatnonzero(counts == 0)
        if counts.max() > 1 or not 0 < len(left_out) <= 0.6 * len(counts):
            return None
        products = self.products - cross_products(
            design.rows.take(left_out, axis=1), loss.y[left_out], loss.weights[left_out]
        )
        if not self._keeps_every_direction(products):
            return None
        means = products[0, 1:] / products[0, 0]
        made_up = _centred_columns(square_root(products[1:, 1:] / products[0, 0] - np.outer(means, means)))
        made_up += means[:, None]
        n = made_up.shape[1]
        matrix, y = basis.scaling.restore(made_up[:-1]), made_up[-1] + basis.shift
        return replace(
            sample,
            table=matrix,
            matrix=matrix,
            y=y,
            weights=np.ones(n),
            offset=np.zeros(n),
            rows=np.arange(n),
        )

    def _keeps_every_direction(self, products: Floats) -> bool:
        """Whether each term, and the response, still varies. A rare level may be in the test rows alone."""
        sizes, scale = np.r_[self.basis.problem.design.sizes, 1], np.sqrt(self.products.diagonal()[1:])
        if not (products[0, 0] > _LEAST_SHARE and scale.all()):
            return False
        term, sums = np.repeat(np.arange(len(sizes)), sizes), products[0, 1:]
        within = (products[1:, 1:] - np.outer(sums, sums / products[0, 0])) * (term == term[:, None])
        within.flat[:: len(term) + 1] -= _LEAST_SHARE * scale**2
        return not dpotrf(within.T, overwrite_a=True, clean=False)[1]


def _centred_columns(root: Floats) -> Floats:
    """One column more, by a Householder reflection, with a mean of zero and root @ root.T as covariance."""
    n, total = root.shape[1] + 1, root.sum(axis=1, keepdims=True)
    return np.hstack([np.sqrt(n) * root - total / (np.sqrt(n) - 1), total])
