"""The loss's Hessian as the sweeps over groups apply it: through the rows, or through their Gram matrix."""

import numpy as np

from ...arrays import Floats, Singles
from ..kernels.block_steps import compare


class Curvature:
    """Of least squares. `exact_gram` is there if it will pay."""

    def __init__(self, rows: Floats, spread: Floats, weights: Floats, narrow: bool) -> None:
        self.singles, self.exact_gram = singles(rows), None
        self._operands = self.singles, False, weights, spread, 1.0, spread.copy()
        if narrow:
            weighted = rows * np.sqrt(weights)
            self.exact_gram = weighted @ weighted.T
            self._operands = singles(self.exact_gram), True, np.ones(len(rows)), *self._operands[3:]

    def operands(self, curvature: Floats, rounds: int) -> tuple:
        """The first arguments of `blocks.descend`, after this many rounds at one alpha."""
        return self._operands

    def charge(self, sweeps: int, width: int, rounds: int) -> None:
        """Count the work of a round."""


class ChangingCurvature(Curvature):
    """Of a likelihood. On many rows a Gram matrix is formed whenever the lack of one has cost as much."""

    def __init__(self, rows: Floats, spread: Floats, weights: Floats) -> None:
        self.singles, self.exact_gram, self._spread, self._weights = singles(rows), None, spread, weights
        width, n = rows.shape
        self._gram: Singles | None = None
        self._bound, self._known, self._cap = np.zeros(width), weights, 1.0  # the bounds hold for `_known`
        self._debt, self._price = 0, width * (3 + width / 25) if n >= 4 * width else np.inf

    def operands(self, curvature: Floats, rounds: int) -> tuple:
        cap, rise, growth, change = compare(curvature, self._known, self._weights)
        if self._debt > self._price:
            self._gram, self._debt, self._cap, growth = self._form_gram(curvature), 0, cap, 1.0
            self._bound[:], self._known = 0, curvature
        elif self._gram is not None and (change > 0.1 or not 0.8 < growth < 1.25):
            self._gram, rise = None, np.inf
        if self._gram is not None:
            return self._gram, True, np.full(len(self._gram), growth), self._spread, self._cap, self._bound
        # Descent survives steps up to twice too long, so the bounds need not follow every change.
        if rise > 1.5 or growth < 0.8 or rounds > 5:
            self._bound[:], self._known = 0, curvature
        return self.singles, False, curvature, self._spread, cap, self._bound

    def charge(self, sweeps: int, width: int, rounds: int) -> None:
        # In sweeps of one row. A stale matrix costs further rounds, each with an exact gradient.
        self._debt += width * (sweeps if self._gram is None else 4 * (rounds > 1))

    def _form_gram(self, curvature: Floats) -> Singles:
        width, root = len(self.singles), np.sqrt(curvature).astype(np.float32)
        gram, step = np.zeros((width, width), dtype=np.float32), max(1024, 2**21 // width)
        for left in range(0, len(root), step):
            part = root[left : left + step]
            block = self.singles[:, left : left + len(part)] * part
            gram += block @ block.T
        return singles(gram)


def singles(rows: Floats) -> Singles:
    """In single precision, each row aligned and padded to whole passes of the vector units."""
    count, length = len(rows), -(-rows.shape[1] // 32) * 32
    buffer = np.zeros(count * length + 16, dtype=np.float32)
    padded = buffer[-buffer.ctypes.data % 64 // 4 :][: count * length].reshape(count, length)
    padded[:, : rows.shape[1]] = rows
    return padded
