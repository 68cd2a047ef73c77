"""The loss's Hessian as the sweeps over groups apply it: through the rows, or through their Gram matrix."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Singles
from ...kernels.block_steps import compare


class Operands(NamedTuple):
    """The first arguments of `blocks.descend`."""

    rows: Singles
    is_gram: bool
    weights: Floats
    spread: Floats
    cap: float
    bound: Floats


class Curvature:
    """Of least squares, which only damping changes."""

    def __init__(self, rows: Floats, spread: Floats, weights: Floats, gram: Floats | None = None) -> None:
        self.singles, self._weights = _singles(rows), weights
        self._now = Operands(self.singles, False, weights, spread, 1.0, spread)
        if gram is not None:
            self._now = Operands(_singles(gram), True, np.ones(len(rows)), spread, 1.0, spread)

    @property
    def row_length(self) -> int:
        return len(self._now.weights)

    def operands(self, curvature: Floats, rounds: int) -> Operands:
        """For this curvature at each observation, after this many rounds at one alpha."""
        if curvature is self._weights:
            return self._now
        rows, is_gram, weights, spread, _, bound = self._now
        damped = curvature.sum()
        return Operands(rows, is_gram, damped * weights, spread, damped, damped * bound)

    def charge(self, sweeps: int, width: int, rounds: int) -> None:
        """Count the work of a round."""


class ChangingCurvature(Curvature):
    """Of a likelihood. On many rows, a Gram matrix is formed whenever the lack of one has cost as much."""

    def __init__(self, rows: Floats, spread: Floats, weights: Floats) -> None:
        super().__init__(rows, spread, weights)
        self._now = self._now._replace(bound=np.zeros(len(rows)))
        self._known = weights  # the bounds, and any Gram matrix, are those of `_known`
        width, n = rows.shape
        self._debt, self._price = 0, width * (3 + width / 25) if n >= 4 * width else np.inf  # in row sweeps

    @property
    def row_length(self) -> int:
        return len(self._weights)  # the Gram matrix may be dropped at any round

    def operands(self, curvature: Floats, rounds: int) -> Operands:
        cap, rise, growth, change = compare(curvature, self._known, self._weights)
        _, is_gram, _, spread, _, bound = self._now
        if self._debt > self._price:
            self._debt, self._known, bound[:] = 0, curvature, 0
            self._now = Operands(self._gram(curvature), True, np.ones(len(bound)), spread, cap, bound)
        elif is_gram and change < 0.1 and 0.8 < growth < 1.25:
            self._now.weights[:] = growth
        else:
            # Descent survives steps up to twice too long, so the bounds need not follow every change.
            if is_gram or rise > 1.5 or growth < 0.8 or rounds > 5:
                self._known, bound[:] = curvature, 0
            self._now = Operands(self.singles, False, curvature, spread, cap, bound)
        return self._now

    def charge(self, sweeps: int, width: int, rounds: int) -> None:
        # A stale matrix shows in rounds past the usual two, each of which needs a gradient.
        self._debt += width * (4 * (rounds > 1) if self._now.is_gram else sweeps)

    def _gram(self, curvature: Floats) -> Singles:
        width, root = len(self.singles), np.sqrt(curvature).astype(np.float32)
        gram, step = np.zeros((width, width), dtype=np.float32), max(1024, 2**21 // width)
        for left in range(0, len(root), step):
            part = root[left : left + step]
            block = self.singles[:, left : left + len(part)] * part
            gram += block @ block.T
        return _singles(gram)


def _singles(rows: Floats) -> Singles:
    """In single precision, each row aligned and padded to whole passes of the vector units."""
    count, length = len(rows), -(-rows.shape[1] // 32) * 32
    buffer = np.zeros(count * length + 16, dtype=np.float32)
    singles = buffer[-buffer.ctypes.data % 64 // 4 :][: count * length].reshape(count, length)
    singles[:, : rows.shape[1]] = rows
    return singles
