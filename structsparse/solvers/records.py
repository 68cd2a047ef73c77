"""What the solvers return."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, block_norms, positions


class Certificate(NamedTuple):
    """How near to optimal a fit is, computed from the fit itself."""

    converged: bool  # kkt <= tol, at a finite minimiser, and the gap is not above the larger of tol and 1e-4
    kkt: float  # the largest stationarity residual over all terms, divided by alpha_max
    gap: float  # the relative duality gap; NaN where the problem is not convex

    def _repr_html_(self) -> str:
        verdict = "Certified" if self.converged else "NOT certified"
        gap = "" if np.isnan(self.gap) else f", duality gap {self.gap:.1e}"
        return f"<p><b>{verdict}:</b> stationarity residual {self.kkt:.1e}{gap}</p>"


class Point(NamedTuple):
    """Coefficients on the standardised scale: one block for each term that is not zero."""

    terms: Ints  # increasing `Layout.keys`
    sizes: Ints
    coef: Floats
    intercept: float | Floats  # with several outputs, one for each

    def magnitudes(self, terms: Ints) -> Floats:
        """The l2 norm of each of these terms, whether selected or not."""
        if len(self.terms) == 0:
            return np.zeros(len(terms))
        return np.append(block_norms(self.coef, self.sizes), 0.0)[positions(self.terms, terms)]


ORIGIN = Point(np.empty(0, dtype=np.int64), np.empty(0, dtype=np.int64), np.empty(0), 0.0)


class Solution(NamedTuple):
    point: Point
    alpha: float
    certificate: Certificate
    loss: float
    n_iter: int
    separating: Ints | None = None  # the terms along which the loss falls for ever, at no cost in penalty

    @property
    def unbounded(self) -> bool:
        return self.separating is not None
