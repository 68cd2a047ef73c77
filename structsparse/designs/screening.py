"""Screens: finding the terms whose score may exceed a threshold, without forming their columns.

A term's score is the norm of its columns @ residual, which is minus the loss's gradient in its coefficients.
A screen takes several fits at once, with `residuals` of shape (fits, outputs, n).
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from .. import tuning
from ..arrays import Floats, Ints, starts_of
from ..errors import TooLargeError
from ..kernels.products import find_large, pair_scores
from ..penalties.layout import Layout, product_keys

MAX_CANDIDATES = 20_000_000

Found = tuple[Ints, Ints, Floats]  # pairs of variables, and their scores: (pairs, fits)


def check_candidates(count: int) -> None:
    if count > MAX_CANDIDATES:
        raise TooLargeError(
            f"More than {MAX_CANDIDATES:,} products compete at this alpha, which is the limit. "
            "Use a larger alpha, or name the products in pairs=."
        )


class Screen:
    """Of main effects alone, which are few enough to be scored exactly. `columns` is (width, n)."""

    def __init__(self, columns: Floats, sizes: Ints, main_scale: Floats) -> None:
        self._columns, self._sizes, self._main_scale = columns, sizes, main_scale
        self._variables, self._start = np.flatnonzero(sizes), starts_of(sizes)
        self.known = np.array([-1])  # the keys of products that need never be listed again, in order

    def main_scores(self, residuals: Floats) -> Floats:
        """(fits, variables)"""
        scores = (self._columns @ residuals.reshape(-1, residuals.shape[2]).T).T
        squares = np.square(scores).reshape(*residuals.shape[:2], -1).sum(axis=1)
        return np.sqrt(self._by_variable(squares)) * self._main_scale

    def candidates(
        self, residuals: Floats, main_scores: Floats, thresholds: Floats, certain: bool
    ) -> tuple[Ints, Floats]:
        """All main effects and the products that may enter: their keys, and their scores in each fit.

        A product must exceed the sum of its variables' `thresholds`, which are (fits, variables). Unless
        `certain`, a quick look is enough, which may miss some. Later fits with very many candidates are left
        out.
        """
        keys, scores = [self._variables], [main_scores[:, self._variables].T]
        for first, second, found in self._products(residuals, thresholds, certain):
            keys.append(product_keys(len(self._sizes), first, second))
            scores.append(found)
        fits = min(each.shape[1] for each in scores)
        return np.concatenate(keys), np.concatenate([each[:, :fits] for each in scores]).T

    def _products(self, residuals: Floats, thresholds: Floats, certain: bool) -> list[Found]:
        return []

    def _by_variable(self, values: Floats) -> Floats:
        """Sums over each variable's columns, along the last axis."""
        sums = np.zeros((*values.shape[:-1], len(self._sizes)))
        sums[..., self._variables] = np.add.reduceat(values, self._start[self._variables], axis=-1)
        return sums


class _Memory(NamedTuple):
    """At these residuals, no product but the listed ones is above the thresholds."""

    residuals: Floats
    thresholds: Floats
    first: Ints
    second: Ints
    scores: Floats


class ProductScreen(Screen):
    """The scores of all products are the entries of X' diag(residual) X, which is computed in tiles.

    That is linear in the residual, and the residuals of neighbouring fits lie close to a few dimensions. So
    the tiles of a few vectors rule out most products for all the fits, and only the others are scored. No
    tile is kept: only the products that came near their thresholds, which serve for any residuals close to
    these.

    The `listed` products are scored one by one. `unit` is the root mean square of the largest column.
    """

    def __init__(
        self, columns: Floats, sizes: Ints, main_scale: Floats, listed: Layout, all_pairs: bool, unit: float
    ) -> None:
        super().__init__(columns, sizes, main_scale)
        self._listed, self._unit = listed, unit
        self._has_pairs = all_pairs and len(self._variables) > 1
        self._memory: _Memory | None = None
        self._is_dear = self._has_pairs and len(columns) * columns.size > tuning.DEAR_SCREEN
        if self._has_pairs:
            count = min(3 + len(self._variables) ** 2 // tuning.PAIRS_PER_SAMPLE, tuning.SAMPLED_PAIRS)
            self._sampled = np.random.default_rng(0).choice(self._variables, (2, count))
            # Of unit size, so that single precision neither overflows nor underflows.
            self._singles = np.empty(columns.shape, dtype=np.float32)
            np.divide(columns, unit, out=self._singles, casting="same_kind")

    def _products(self, residuals: Floats, thresholds: Floats, certain: bool) -> list[Found]:
        # By half the thresholds, since a square has no second variable to add its own.
        found = [self._above(self._listed.first, self._listed.second, residuals, thresholds / 2)]
        if self._has_pairs and residuals.any():
            found.append(self._unlisted(residuals, thresholds, certain))
        return found

    def _unlisted(self, residuals: Floats, thresholds: Floats, certain: bool) -> Found:
        if not self._is_dear:
            return self._afresh(residuals, thresholds, residuals.reshape(-1, residuals.shape[2]), None)
        memory, sample = self._memory, self._sample(residuals)
        shares = (sample > 2 * thresholds.mean(axis=1)).mean(axis=0)
        many = shares > max(
            tuning.CANDIDATE_GROWTH * shares[0], 2 * tuning.CANDIDATES_PER_VARIABLE / len(self._variables)
        )
        if many.any():
            residuals = residuals[: many.argmax()]
            thresholds = thresholds[: many.argmax()]
            sample = sample[:, : many.argmax()]
        if memory and (recalled := self._recall(memory, residuals, thresholds, certain)):
            return recalled
        noise = np.sort(sample, axis=0)[-tuning.REMEMBERED_SAMPLES, :, None] / 2
        lower = np.minimum(tuning.REMEMBERED_SHARE * thresholds, noise)
        first, second, scores = self._afresh(residuals, lower, *self._basis(residuals, lower, sample))
        self._memory = _Memory(residuals, lower, first, second, scores)
        above = _exceeds(first, second, scores, thresholds)
        return first[above], second[above], scores[above]

    def _scores(self, first: Ints, second: Ints, residuals: Floats) -> Floats:
        scores = np.empty((len(first), len(residuals)))
        batch = int(tuning.WORK_PER_CALL / 4 / residuals.size) + 1
        for at in range(0, len(first), batch):
            part = slice(at, at + batch)
            pair_scores(self._columns, self._start, first[part], second[part], residuals, scores[part])
        for at in np.flatnonzero(self._sizes[first] * self._sizes[second] >= tuning.WIDE_PRODUCT).tolist():
            narrow, wide = sorted(
                (self._columns[self._start[j] : self._start[j + 1]] for j in (first[at], second[at])), key=len
            )
            entries = (narrow * residuals[:, :, None]).reshape(-1, wide.shape[1]) @ wide.T
            scores[at] = np.linalg.norm(entries.reshape(len(residuals), -1), axis=1)
        return scores

    def _above(self, first: Ints, second: Ints, residuals: Floats, thresholds: Floats) -> Found:
        keys = product_keys(len(self._sizes), first, second)
        new = self.known.take(self.known.searchsorted(keys), mode="clip") != keys
        first, second = first[new], second[new]
        scores = self._scores(first, second, residuals)
        above = _exceeds(first, second, scores, thresholds)
        return first[above], second[above], scores[above]

    def _slack(self, rests: Floats) -> Floats:
        """By Cauchy-Schwarz, a product's score at these residuals is at most sqrt(slack[j] * slack[k])."""
        sizes, n = np.abs(rests).reshape(-1, rests.shape[2]), rests.shape[2]
        scale, step = sizes.max() or 1.0, tuning.CACHED_ENTRIES // n + 1
        singles = (sizes / scale + 1e-30).astype(np.float32)
        parts = [
            singles @ np.square(self._singles[top : top + step]).T
            for top in range(0, len(self._singles), step)
        ]
        lengths = self._by_variable(np.hstack(parts).astype(float)).reshape(*rests.shape[:2], -1)
        return np.linalg.norm(lengths, axis=1) * (scale * self._unit**2 * (1 + _rounding(n)))

    def _recall(self, memory: _Memory, residuals: Floats, thresholds: Floats, certain: bool) -> Found | None:
        """If `certain`, each residual must be near enough to a mixture of the remembered ones."""
        known, wanted = (
            each.reshape(len(each), -1) / np.abs(residuals).max() for each in (memory.residuals, residuals)
        )
        basis, triangle = np.linalg.qr(known.T)
        shares = np.array([nnls(triangle, each, maxiter=1000)[0] for each in wanted @ basis])
        lowered = thresholds
        if certain:
            lowered = thresholds - self._slack(residuals - np.tensordot(shares, memory.residuals, 1)) / 2
            if (shares @ memory.thresholds > lowered).any():
                return None
        near = _exceeds(memory.first, memory.second, memory.scores @ shares.T, lowered)
        first, second = memory.first[near], memory.second[near]
        watched = self.known[(self.known >= 0) & (self.known < len(self._sizes))]
        if (
            not certain and len(watched) <= tuning.WATCHED_VARIABLES
        ):  # their products enter at the lowest scores
            others = ~(np.isin(first, watched) & np.isin(second, watched))
            j, k = np.triu_indices(len(watched), 1)
            first, second = np.r_[first[others], watched[j]], np.r_[second[others], watched[k]]
        return self._above(first, second, residuals, thresholds)

    def _sample(self, residuals: Floats) -> Floats:
        """The scores of some products that are drawn at random."""
        first, second = self._sampled
        return self._scores(first, second, residuals) * (first != second)[:, None]

    def _basis(self, residuals: Floats, thresholds: Floats, sample: Floats) -> tuple[Floats, Floats]:
        """A few vectors, and each residual's shares of them: as many as make the screen cheapest."""
        fits, outputs, n = residuals.shape
        typical = np.maximum(2 * thresholds.mean(axis=1), 1e-300)
        scaled = (residuals / np.where(typical > 1e-300, typical, 1)[:, None, None]).reshape(-1, n)
        basis = np.linalg.svd(scaled, full_matrices=False)[2]
        shares, costs = residuals @ basis.T, []
        size = (
            float(np.vdot(self._singles[:64], self._singles[:64]))
            / self._singles[:64].size
            * self._sizes.mean()
        )
        for rank in range(1, len(basis) + 1):
            rests = np.abs(residuals - shares[..., :rank] @ basis[:rank]).sum(axis=2)
            left = (
                (sample + np.linalg.norm(rests, axis=1) * size * self._unit**2 > typical).any(axis=1).mean()
            )
            costs.append(rank + left * (tuning.PAIR_COST[0] + tuning.PAIR_COST[1] * fits * outputs))
        rank = 1 + int(np.argmin(costs))
        return basis[:rank], shares[..., :rank]

    def _afresh(self, residuals: Floats, thresholds: Floats, basis: Floats, shares: Floats | None) -> Found:
        """The residuals are near shares @ basis. Without shares, they are the basis."""
        (fits, outputs, n), variables = residuals.shape, self._variables
        shares = np.eye(len(basis)).reshape(fits, outputs, -1) if shares is None else shares
        slack = self._slack(
            np.abs(residuals - shares @ basis) + _rounding(n) * (np.abs(shares) @ np.abs(basis))
        )
        size, unit = np.abs(basis).max(), np.abs(residuals).max() * self._unit**2
        vectors, shares, roots, limits = (
            np.ascontiguousarray(each, dtype=np.float32)
            for each in (
                basis[:, None] / size,
                shares * (size * self._unit**2 / unit),
                np.sqrt(slack[:, variables] / unit),
                np.minimum(thresholds[:, variables] * (1 - 1e-6) / unit, 1e15),
            )
        )
        edges, found, count = self._start[np.r_[variables, len(self._sizes)]], [], 0
        for top, bottom in _spans(edges, 0, tuning.TILE_COLUMNS[0]):
            scaled = (self._singles[edges[top] : edges[bottom]] * vectors).reshape(-1, n)
            for left, right in _spans(edges, top, tuning.TILE_COLUMNS[1]):
                tiles = scaled @ self._singles[edges[left] : edges[right]].T
                down, across = edges[top : bottom + 1] - edges[top], edges[left : right + 1] - edges[left]
                marks = np.zeros((bottom - top, right - left), dtype=bool)
                find_large(
                    tiles.reshape(len(basis), down[-1], -1),
                    shares,
                    down,
                    across,
                    roots,
                    limits,
                    top,
                    left,
                    marks,
                )
                j, k = np.divmod(np.flatnonzero(marks), right - left)
                upper = j + top < k + left
                found.append(
                    self._above(variables[j[upper] + top], variables[k[upper] + left], residuals, thresholds)
                )
                check_candidates(count := count + len(found[-1][0]))
        first, second, scores = map(np.concatenate, zip(*found))
        return first, second, scores


def _exceeds(first: Ints, second: Ints, scores: Floats, thresholds: Floats) -> np.ndarray:
    above = np.zeros(len(first), dtype=bool)
    for own, limits in zip(scores.T, thresholds):
        above |= own > limits[first] + limits[second]
    return above


def _rounding(n: int) -> float:
    """Of a sum of n products in single precision, relative to the sum of their sizes."""
    return (n + 100) * 2.0**-24


def _spans(edges: Ints, first: int, columns: int) -> list[tuple[int, int]]:
    """Runs of variables from the first on, each of about so many columns."""
    cuts = sorted({*edges.searchsorted(np.arange(edges[first], edges[-1], columns)).tolist(), len(edges) - 1})
    return list(pairwise(cuts))
