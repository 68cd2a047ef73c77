"""The loss's Hessian as the sweeps over groups apply it: through the columns, or their Gram matrix."""

from typing import NamedTuple

import numpy as np

from ... import tuning
from ...arrays import Floats, Singles
from ...kernels.block_steps import compare_curvatures
from ...losses import Loss
from .compress import weighted_gram
from .method import row_curvature


class Hessian(NamedTuple):
    """columns @ diag(weights) @ columns.T, or with `is_gram`, columns * weights."""

    columns: Singles  # (width, n), or (width, width); padded
    is_gram: bool
    weights: Floats  # (n,), or (width,)
    mean_squares: Floats  # (width,): a diagonal above each group's Gram matrix
    cap: float  # no row's curvature is above this times its weight
    bound: Floats  # (width,): a diagonal above each group's block. A 0 is filled in on first use


class ConstantHessian:
    """Of least squares. Damping only scales it."""

    def __init__(self, columns: Floats, mean_squares: Floats, loss: Loss, gram: Floats | None) -> None:
        self.singles = _singles(columns)
        self._plain = Hessian(self.singles, False, loss.weights, mean_squares, 1.0, mean_squares)
        if gram is not None:
            self._plain = self._plain._replace(
                columns=_singles(gram), is_gram=True, weights=np.ones(len(gram))
            )
        self.length = len(self._plain.weights)  # of each of the vectors that a sweep reads

    def at(self, eta: Floats, damping: float, attempt: int) -> Hessian:
        plain, scale = self._plain, 1 + damping
        return (
            plain._replace(weights=scale * plain.weights, cap=scale, bound=scale * plain.bound)
            if damping
            else plain
        )

    def charge(self, sweeps: int, width: int, attempt: int) -> None:
        """Count the work of a round."""


class VaryingHessian:
    """Of any other loss. On many rows, a Gram matrix is formed once the lack of one has cost as much."""

    def __init__(self, columns: Floats, mean_squares: Floats, loss: Loss) -> None:
        width, self.length = columns.shape
        self.singles, self._loss = _singles(columns), loss
        self._last = Hessian(self.singles, False, loss.weights, mean_squares, 1.0, np.zeros(width))
        self._known = loss.weights  # the curvature for which the bounds, and any Gram matrix, were computed
        tall = self.length >= tuning.STALE_GRAM_ROWS_PER_COLUMN * width
        self._wasted, self._gram_cost = (
            0,
            width * tuning.sweeps_per_gram(width) if tall else np.inf,
        )  # in column reads

    def at(self, eta: Floats, damping: float, attempt: int) -> Hessian:
        curvature = row_curvature(self._loss, eta, damping)
        cap, rise, growth, change = compare_curvatures(curvature, self._known, self._loss.weights)
        _, is_gram, _, mean_squares, _, bound = self._last
        if self._wasted > self._gram_cost:
            self._wasted, self._known, bound[:] = 0, curvature, 0
            gram = _singles(weighted_gram(self.singles[:, : self.length], curvature))
            self._last = Hessian(gram, True, np.ones(len(bound)), mean_squares, cap, bound)
        elif (
            is_gram
            and change < tuning.STALE_GRAM_CHANGE
            and tuning.BOUND_FALL < growth < 1 / tuning.BOUND_FALL
        ):
            self._last.weights[:] = growth
        else:
            # Descent survives steps up to twice too long, so the bounds need not follow every change.
            if (
                is_gram
                or rise > tuning.BOUND_RISE
                or growth < tuning.BOUND_FALL
                or attempt > tuning.BOUND_ROUNDS
            ):
                self._known, bound[:] = curvature, 0
            self._last = Hessian(self.singles, False, curvature, mean_squares, cap, bound)
        return self._last

    def charge(self, sweeps: int, width: int, attempt: int) -> None:
        # A stale matrix shows in rounds past the usual two, each of which needs a score.
        self._wasted += width * (tuning.STALE_GRAM_ROUND * (attempt > 1) if self._last.is_gram else sweeps)


def _singles(columns: Floats) -> Singles:
    """In single precision, each column aligned and padded to whole passes of the vector units."""
    count, length = len(columns), -(-columns.shape[1] // 32) * 32
    buffer = np.zeros(count * length + 16, dtype=np.float32)
    singles = buffer[-buffer.ctypes.data % 64 // 4 :][: count * length].reshape(count, length)
    singles[:, : columns.shape[1]] = columns
    return singles
