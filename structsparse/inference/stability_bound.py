"""Shah & Samworth's (2013) bounds on the false terms of complementary pairs stability selection."""

from bisect import bisect_right
from math import ceil
from typing import NamedTuple


class Bound(NamedTuple):
    threshold: float
    pairs: int
    unimodal: bool

    @property
    def least_count(self) -> int:
        """Of the subsamples in which a term must appear."""
        return ceil(2 * self.pairs * self.threshold - 1e-9)

    def false_terms(self, taken: int, candidates: int) -> float:
        """Their expected number, if each subsample takes at most so many of the candidates."""
        share, step = min(taken / candidates, 1), 1 / (2 * self.pairs)
        tau = self.least_count / (2 * self.pairs)
        factor = 1 / (2 * tau - 1)
        least = 0.5 + min(share**2, step + 0.75 * share**2)
        if self.unimodal and share**2 <= 1 / 3 and tau > least and self.least_count >= self.pairs + 2:
            sharper = 0.5 / (2 * tau - 1 - step) if tau <= 0.75 else 4 * (1 - tau + step) / (1 + 2 * step)
            factor = min(factor, sharper)
        return min(factor * taken**2 / candidates, candidates)

    def most_taken(self, false_terms: float, candidates: int, limit: int) -> int:
        """The most for which the bound is within `false_terms`, but at least 1."""
        counts = range(1, min(limit, candidates - 1) + 1)
        return max(1, bisect_right(counts, false_terms, key=lambda q: self.false_terms(q, candidates)))
