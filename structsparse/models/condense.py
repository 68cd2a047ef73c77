"""Folds of least squares on many rows, from the cross products of all rows less those left out."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpotrf

from .. import tuning
from ..arrays import Floats, Ints
from ..designs.columns import DenseColumns
from ..solvers.fast.compress import cross_products, square_root
from ..solvers.protocol import Solver
from .sample import Sample
from .standardised import Standardised

_MOST_LEFT_OUT = 0.6  # of the rows. Past it, subtraction is slower and less exact than starting afresh
_LEAST_SHARE = 1e-3  # of a term's variance in each direction that a fold must keep


@dataclass(frozen=True, eq=False)
class Condenser:
    sample: Sample
    prepared: Standardised
    products: Floats  # of the standardised columns and the response

    @classmethod
    def of(cls, sample: Sample, prepared: Standardised, solver: Solver) -> Self | None:
        """None unless rows are many, the solver has their cross products, and folds keep the columns."""
        design = prepared.problem.design
        tall = design.n_rows >= max(
            tuning.CONDENSED_ROWS_PER_COLUMN * len(design.columns), tuning.CONDENSED_ROWS
        )
        fixed = (
            design.has_intercept
            and design.outputs == 1
            and not (design.is_sparse or sample.terms.learns_from_rows)
        )
        return (
            cls(sample, prepared, solver.cross_products)
            if tall and fixed and solver.cross_products is not None
            else None
        )

    def training(self, rows: Ints) -> Sample | None:
        """A few made-up rows with the means and covariances of these, or None if that would lose digits."""
        sample, prepared, (design, loss, *_) = self.sample, self.prepared, self.prepared.problem
        counts = np.bincount(rows, minlength=len(sample.y))[sample.rows]
        left_out = np.flatnonzero(counts == 0)
        if counts.max() > 1 or not 0 < len(left_out) <= _MOST_LEFT_OUT * len(counts):
            return None
        products = self.products - cross_products(
            DenseColumns(design.columns.take(left_out, axis=1)),
            loss.y[None, left_out],
            loss.weights[left_out],
        )
        share = products[0, 0]  # of the weight
        if not share > _LEAST_SHARE:
            return None
        means = products[0, 1:] / share
        covariance = products[1:, 1:] / share - np.outer(means, means)
        if not self._keeps_every_direction(covariance, share):
            return None
        made_up = _centred_columns(square_root(covariance))
        made_up += means[:, None]
        n = made_up.shape[1]
        matrix, y = prepared.scaling.restore(made_up[:-1]), made_up[-1] + prepared.shift
        return replace(
            sample,
            table=matrix,
            matrix=matrix,
            y=y,
            weights=np.ones(n),
            offset=np.zeros(n),
            rows=np.arange(n),
        )

    def _keeps_every_direction(self, covariance: Floats, share: float) -> bool:
        """Whether each term, and the response, still varies. A rare level may be in the test rows alone."""
        sizes, squares = np.r_[self.prepared.problem.design.sizes, 1], self.products.diagonal()[1:]
        if not squares.all():
            return False
        term = np.repeat(np.arange(len(sizes)), sizes)
        within = covariance * (term == term[:, None])
        within.flat[:: len(term) + 1] -= _LEAST_SHARE * squares / share
        return not dpotrf(within.T, overwrite_a=True, clean=False)[1]


def _centred_columns(root: Floats) -> Floats:
    """One column more, by a Householder reflection, with a mean of zero and root @ root.T as covariance."""
    n, total = root.shape[1] + 1, root.sum(axis=1, keepdims=True)
    return np.hstack([np.sqrt(n) * root - total / (np.sqrt(n) - 1), total])
