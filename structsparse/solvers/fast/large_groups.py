"""The group solver for designs past the cache, where the time goes into reading the rows."""

from math import prod

import numpy as np

from ...arrays import Floats
from ...kernels.linear import accumulate, correlate
from .groups import GroupSolver

LARGE_DESIGN = 2**21  # entries
_POINTS = 4


class LargeGroupSolver(GroupSolver):
    """Only a point that may be the last at its alpha is evaluated in double precision."""

    _steady: tuple[tuple[float, Floats, Floats, Floats], ...] = ()  # alpha, coef, predictor and gradient
    _steady_terms = np.empty(0, dtype=np.int64)
    _foreseen: Floats | None = None  # the gradient, when extrapolation has just given it

    def _predictor(self, rough: bool) -> Floats:
        self._rough = rough
        if not rough:
            self._base = self.coef.copy(), super()._predictor(rough)
            return self._base[1]
        eta = self._base[1].copy()  # so that rounding scales with the step
        accumulate(self._hessian.singles, self.coef - self._base[0], eta)
        return eta

    def _correlate(self) -> None:
        if self._foreseen is None:
            rows = self._hessian.singles if self._rough else self.rows
            correlate(rows, self.start, self.members, self._residual, self.gradient)
        else:
            self.gradient, self._foreseen = self._foreseen, None

    def _extrapolate(self) -> None:
        """While the same groups are selected, predictor and gradient extrapolate like the coefficients."""
        terms = self._last.point.terms
        same = len(self._trail) > 1 and np.array_equal(terms, self._steady_terms)
        state = self._last.alpha, self.coef.copy(), self._eta, self.gradient.copy()
        self._steady, self._steady_terms = (*self._steady[1 - _POINTS :], state) if same else (state,), terms
        if len(self._steady) < _POINTS or len(self.members) > len(terms) + self.start[1]:
            return super()._extrapolate()
        alphas, coefs, etas, gradients = zip(*self._steady)
        shares = np.array([prod((self._alpha - b) / (a - b) for b in alphas if b != a) for a in alphas])
        if self._try(shares @ coefs, estimate=shares @ etas):
            self._foreseen = shares @ gradients
