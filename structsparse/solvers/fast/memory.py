"""Bounds on the scores of all groups, from those at a few earlier residuals."""

from collections import deque

import numpy as np

from ... import tuning
from ...arrays import Floats


class ScoreMemory:
    """Scores are linear in the residual, which along a path stays close to a combination of earlier ones.

    What is left moves a group's score by at most its length times the group's spectral norm.
    """

    def __init__(self, weights: Floats, error: float) -> None:
        self._scale, self._error = (
            1 / np.sqrt(weights),
            error,
        )  # of a remembered score, over the residual's length
        self._known: deque[tuple[Floats, Floats]] = deque(maxlen=tuning.REMEMBERED_SCORES)

    def remember(self, residual: Floats, scores: Floats) -> None:
        self._known.append((residual * self._scale, scores))
        self._residuals, self._scores = map(np.array, zip(*self._known))
        gram = self._residuals @ self._residuals.T
        self._lengths, self._inverse = np.sqrt(gram.diagonal()), np.linalg.pinv(gram, 1e-7, hermitian=True)

    def recall(self, residual: Floats) -> tuple[Floats, float, float]:
        """An estimate of all the scores, the length of the residual's rest, and a score's rounding."""
        scaled = residual * self._scale
        shares = self._inverse @ (self._residuals @ scaled)
        rest = float(np.linalg.norm(scaled - shares @ self._residuals))
        return shares @ self._scores, rest, self._error * float(np.abs(shares) @ self._lengths)
