"""The partial likelihood as it is defined, one risk set at a time. It shares no arithmetic with `Cox`."""

from collections.abc import Iterator
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from ..arrays import Floats, Ints, Mask
from ..errors import TooLargeError

_MOST_CONES = 50_000  # Clarabel needs half a minute for so many


class CoxStatement(NamedTuple):
    y: Floats  # start, stop, event, stratum
    weights: Floats
    efron: bool

    def expression(self, eta: cp.Expression) -> cp.Expression:
        terms, cones = [], 0
        for rows, tied, counts in self._risk_sets():
            if (cones := cones + len(rows) * tied.sum()) > _MOST_CONES:
                raise TooLargeError(
                    f"The risk sets hold more than {_MOST_CONES:,} rows in all, which is too many for a Cox "
                    "model with a written penalty or with bounds that only the conic solver takes."
                )
            weight = self.weights[rows[tied]].mean()
            terms += [
                weight * cp.log_sum_exp(eta[rows] + np.log(counts * (1 - share * tied)))
                for share in self._shares(tied)
            ]
        return cp.sum(cp.hstack(terms)) - (self.weights * self.y[:, 2]) @ eta

    def value_and_gradient(self, eta: Floats) -> tuple[float, Floats]:
        """In plain NumPy, as the expression has a cone for each row of each risk set."""
        value, gradient = 0.0, -self.weights * self.y[:, 2]
        for rows, tied, counts in self._risk_sets():
            below, weights = eta[rows] - eta[rows].max(), self.weights[rows[tied]]
            risks, kept = counts * np.exp(below), 1 - self._shares(tied)
            sums = risks[~tied].sum() + kept * risks[tied].sum()
            value += weights.mean() * np.log(sums).sum() - weights @ below[tied]
            gradient[rows] += weights.mean() * risks * np.where(tied, (kept / sums).sum(), (1 / sums).sum())
        return float(value), gradient

    def _risk_sets(self) -> Iterator[tuple[Ints, Mask, Floats]]:
        """The rows of each, which have their event then, and their weights over the lightest event's."""
        start, stop, event, stratum = np.ascontiguousarray(self.y.T)
        counts, order = self.weights / self.weights[event > 0].min(), np.argsort(stratum, kind="stable")
        for own in np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1):
            starts, stops = start[own], stop[own]
            for time in np.unique(stops[event[own] > 0]):
                rows = own[(starts < time) & (time <= stops)]
                yield rows, (stop[rows] == time) & (event[rows] > 0), counts[rows]

    def _shares(self, tied: Mask) -> Floats:
        """Of the tied events' risk, what each of their terms leaves out."""
        return np.arange(tied.sum()) / tied.sum() * self.efron
