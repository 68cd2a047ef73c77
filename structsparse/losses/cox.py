"""Cox's (1972) partial likelihood."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple, Self

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..arrays import Floats, starts_of
from .base import Loss
from .cox_statement import CoxStatement
from .risk_sets import EVENT, STRATUM, RiskSets

_BAND = 600.0  # the range of eta whose exponentials fit in floats at one scale
_ROUNDING = 1e-13  # of the Hessian, which is a difference, beside its first part
_WIDE_RANGE = 4.0  # of eta. Within it, no row has left a risk set for all practical purposes


class _Band(NamedTuple):
    """The terms whose largest eta is near `top`, for each of several fits."""

    top: Floats  # (fits,)
    risks: Floats  # (rows, fits): the weights times exp(eta - top)
    sums: Floats  # (terms, fits): of the risks. Infinite for the terms of other bands


class Cox(Loss):
    """Minus the log partial likelihood, over the sum of the weights.

    y has the columns start, stop, event and the stratum's number. Each event has a term: the mean weight of
    the d events at its time, times the logarithm of the risk at that time. With `ties="efron"`, the l-th of
    them leaves out l / d of those events' own risk; with "breslow", none.
    """

    has_level = False
    has_few_cones = False
    can_separate = True
    saturation = 0.05
    error_name = "partial likelihood deviance"

    def __init__(self, ties: str = "efron") -> None:
        self.ties = ties
        self.check()

    def check(self) -> None:
        if not (isinstance(self.ties, str) and self.ties in ("efron", "breslow")):
            raise ValueError(f"ties must be 'efron' or 'breslow', not {self.ties!r}.")

    def for_response(self, y: Floats) -> Loss:
        return self

    def bind_rows(self, y: Floats, weights: Floats, offset: Floats) -> Loss:
        return self.bind(y, weights / weights.sum(), offset)

    def bind(self, y: Floats, weights: Floats, offset: Floats) -> Self:
        bound = super().bind(y, weights, offset)
        bound._prepare()
        return bound

    def _prepare(self) -> None:
        self.risk_sets = sets = RiskSets(self.y)
        time, counts = sets.event_time, np.bincount(sets.event_time)
        tied_weights = np.bincount(time, self.weights[sets.events])
        self._event_weights = self.weights * self.y[:, EVENT]
        self._term_weights = (tied_weights / counts)[time]
        left_out = (np.arange(len(time)) - starts_of(counts)[time]) / counts[time] * (self.ties == "efron")
        # Within the logarithms the lightest event weighs 1, which keeps the loss above zero.
        self._lightest = self.weights[sets.events].min(initial=1)
        self._floor = float(self._term_weights @ np.log((1 - left_out) * tied_weights[time] / self._lightest))
        self._left_out = left_out[:, None] if left_out.any() else None
        self._by_time = sparse.csr_array(
            (np.ones(len(time)), np.arange(len(time)), starts_of(counts)), shape=(len(counts), len(time))
        )

    def mean(self, eta: Floats) -> Floats:
        return eta

    def value(self, eta: Floats) -> float:
        return float(self.values(eta[None])[0])

    def values(self, etas: Floats) -> Floats:
        below = etas - etas.max(axis=1, keepdims=True)
        return (
            self._term_weights @ (self._log_sums(below) - np.log(self._lightest))
            - below @ self._event_weights
        )

    def gradient(self, eta: Floats) -> Floats:
        return self._expected_events(eta) - self._event_weights

    def derivative(self, eta: Floats) -> Floats:
        """Minus the martingale residuals."""
        return self.gradient(eta) / self.weights

    def curvature(self, eta: Floats) -> Floats:
        """Each row's relative risk times its cumulative hazard, which is above the Hessian."""
        return np.maximum(self._expected_events(eta) / self.weights, 1e-300)

    def coupling(self, eta: Floats, rank: int) -> Floats:
        # The Hessian subtracts p p' for each term, where p holds the rows' shares of its risk. By Jensen's
        # inequality, that of the mean p of adjacent terms is less.
        count = len(self._term_weights)
        bins = min(rank, count)
        weights = np.zeros((count, bins))
        weights[np.arange(count), np.arange(count) * bins // count] = self._term_weights
        weights /= np.sqrt(weights.sum(axis=0))
        return np.ascontiguousarray(self._shared_out(eta[None], weights).T)

    def least_squares(self, eta: Floats, columns: Floats, least_curvature: float) -> tuple[Floats, Floats]:
        centred, expected = self.identified(columns), self._expected_events(eta)
        means = reduce(
            np.add, (self._term_sums(risks * centred.T) / sums for _, risks, sums in self._bands(eta[None]))
        )
        hessian = (centred * expected) @ centred.T - (means.T * self._term_weights) @ means
        # Rounding must not pass for curvature, as in a column that is constant within each risk set.
        squares = centred**2 @ expected
        varies = hessian.diagonal() > _ROUNDING * (squares + _ROUNDING * (columns**2 @ expected))
        lengths = np.sqrt(squares) * varies
        inverse = varies / np.where(varies, lengths, 1)
        values, vectors = np.linalg.eigh(hessian * inverse * inverse[:, None])
        roots = np.sqrt(np.where(values > _ROUNDING, values, 0))
        score = (centred @ (self._event_weights - expected) * inverse) @ vectors
        return lengths[:, None] * vectors * roots, score / np.where(roots > 0, roots, np.inf)

    def identified(self, eta: Floats) -> Floats:
        """Centred within each stratum, and zero in the rows that are in no risk set."""
        rows = np.flatnonzero(self.risk_sets.first < self.risk_sets.last)
        stratum = np.unique(self.y[rows, STRATUM], return_inverse=True)[1]
        averaging = sparse.csr_array((1 / np.bincount(stratum)[stratum], (np.arange(len(rows)), stratum)))
        seen = np.zeros_like(eta)
        seen[..., rows] = eta[..., rows] - (eta[..., rows] @ averaging)[..., stratum]
        return seen

    def has_perfect_rows(self, eta: Floats) -> bool:
        return bool(np.ptp(eta) > _WIDE_RANGE)

    def fenchel_gaps(self, etas: Floats, shrinkages: Floats) -> Floats:
        """A bound, since the conjugate is convex, and at zero is minus the floor."""
        return (1 - shrinkages) * (self.values(etas) - self.floor)

    def fenchel_gap(self, eta: Floats, shrinkage: Floats | float) -> Floats:
        """The same bound, spread evenly over the rows."""
        return self.fenchel_gaps(eta[None], np.ravel(shrinkage)).repeat(len(eta))

    def log_hazards(self, eta: Floats) -> Floats:
        """Of a row whose eta is 0, at each of the risk sets' times."""
        terms = np.log(self._term_weights) - self._log_sums(eta[None])[:, 0]
        return np.logaddexp.reduceat(terms, self._by_time.indptr[:-1])

    def expression(self, eta: cp.Expression) -> cp.Expression:
        return self._statement().expression(eta)

    def stated_value(self, eta: Floats) -> float:
        return self._statement().value_and_gradient(eta)[0]

    def stated_gradient(self, eta: Floats) -> Floats:
        return self._statement().value_and_gradient(eta)[1]

    def rough_intercept(self) -> float:
        return 0.0

    @property
    def floor(self) -> float:
        return self._floor

    @property
    def informative_share(self) -> float:
        return float(self._event_weights.sum())

    def _statement(self) -> CoxStatement:
        return CoxStatement(self.y, self.weights, self.ties == "efron")

    def _bands(self, etas: Floats) -> Iterator[_Band]:
        """There is one, unless an outlier or a nearly perfect order spreads eta very wide."""
        top = etas.max(axis=1)
        if not (top - etas.min(axis=1)).max() >= _BAND:
            yield self._band(etas, top)
            return
        left, pending = etas.copy(), np.ones((len(self._term_weights), len(etas)), dtype=bool)
        while pending.any() and np.isfinite(left).any():
            top = np.nan_to_num(left.max(axis=1), neginf=0)
            near, band = left >= top[:, None] - _BAND, self._band(left, top)
            own = pending & (self._term_sums(1.0 * near.T) > 0)
            yield band._replace(sums=np.where(own, band.sums, np.inf))
            left[near] = -np.inf
            pending &= ~own

    def _band(self, etas: Floats, top: Floats) -> _Band:
        risks = np.exp(etas - top[:, None])
        risks *= self.weights
        risks = np.ascontiguousarray(risks.T)
        return _Band(top, risks, self._term_sums(risks))

    def _log_sums(self, etas: Floats) -> Floats:
        """(terms, fits): the logarithm of each term's risk."""
        return reduce(np.minimum, (np.log(sums) + top for top, _, sums in self._bands(etas)))

    def _shared_out(self, etas: Floats, amounts: Floats) -> Floats:
        """What each row gets if each term's amounts go to its rows in proportion to their risks."""
        return reduce(
            np.add, (risks * self._row_sums(amounts / sums) for _, risks, sums in self._bands(etas))
        )

    def _term_sums(self, values: Floats) -> Floats:
        """From (rows, m) values, the sum over each term's rows: (terms, m)."""
        sets = self.risk_sets
        sums = sets.totals(values).take(sets.event_time, axis=0)
        if self._left_out is not None:
            tied = self._by_time @ values.take(sets.events, axis=0)
            sums -= self._left_out * tied.take(sets.event_time, axis=0)
        return sums

    def _row_sums(self, values: Floats) -> Floats:
        """The transpose of that map."""
        sets = self.risk_sets
        sums = sets.while_at_risk(self._by_time @ values)
        if self._left_out is not None:
            sums[sets.events] -= (self._by_time @ (self._left_out * values)).take(sets.event_time, axis=0)
        return sums

    def _expected_events(self, eta: Floats) -> Floats:
        """Of each row, times its weight."""
        expected = self._shared_out(np.atleast_2d(eta), self._term_weights[:, None])
        return np.ascontiguousarray(expected.T).reshape(eta.shape)
