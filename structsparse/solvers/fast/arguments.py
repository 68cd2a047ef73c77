"""The arguments of the kernel's loop over alphas that are the same for every method."""

import numpy as np

from ... import tuning
from ...arrays import Floats
from ...designs.columns import Columns, aligned_zeros, padded_length
from ...kernels import stretch
from ...kernels.hessian import Hessian
from ...kernels.likelihood import Likelihood
from ...kernels.room import Room
from ...losses import Loss
from .hessian import Curvature
from .records import Trail

_NO_ROWS = np.empty(0)
_NO_LIKELIHOOD = Likelihood(_NO_ROWS, _NO_ROWS, _NO_ROWS, 0.0, 0.0, np.empty((0, 0)), _NO_ROWS, 0.0)


class Arguments:
    def __init__(self, columns: Columns, loss: Loss, curvature: Curvature) -> None:
        self._columns, self._curvature, self._likelihood = columns, curvature, _NO_LIKELIHOOD
        form = loss.rational() if loss.outputs == 1 and not len(columns.shift) else None
        self.can_follow, self._wasted, self._rooms = form is not None, np.zeros(1), dict[tuple, Room]()
        if form:
            weights, (rising, falling, base, growth) = loss.weights, form
            self._likelihood = Likelihood(
                weights, weights * rising, weights * falling, base, growth, *_NO_LIKELIHOOD[5:]
            )

    def starts(self, coefs: Floats, scores: Floats, trail: Trail | None, follows: bool) -> stretch.Starts:
        if trail or follows:  # the kernel then moves them
            coefs, scores = coefs.copy(), scores.copy()
        nodes = np.empty(3 * bool(trail))
        solutions = np.zeros((len(nodes), coefs.shape[1]))
        if trail:
            nodes[:], nodes[-len(trail.alphas) :] = trail.alphas[0], trail.alphas
            for row, coef in zip(solutions[::-1], trail.coefs[::-1]):
                row[: len(coef)] = coef
        return stretch.Starts(coefs, scores, solutions, nodes, self._wasted)

    def renew(self, eta: Floats) -> None:
        """Take the curvature of a likelihood that is followed."""
        self._curvature.renew(eta.copy())
        self._wasted[0] = -tuning.gram_work(self._columns.width, self._columns.n)

    def likelihood(self, etas: Floats | None) -> Likelihood:
        """To be followed from these predictors, if any."""
        if etas is None:
            return _NO_LIKELIHOOD
        return Likelihood(*self._likelihood[:5], etas, self._curvature.weights, 1e-12 * self._curvature.mean)

    def room(self, h: Hessian) -> Room:
        """It serves for as long as the sizes stay."""
        width, blocks, image = sizes = len(h.scratch.coefs), len(h.start) - 1, len(h.scratch.image)
        if sizes not in self._rooms:
            n, memory, widest = len(self._likelihood.weights), tuning.ANDERSON_MEMORY, np.diff(h.start).max()
            room = Room(
                np.empty((4, width)), np.empty(blocks, dtype=np.int64), np.empty((2 * memory + 1, width)),
                np.empty((2, blocks)), aligned_zeros(memory + 3, image), np.empty((2 * memory + 1, memory)),
                np.zeros((2, 2 * widest)), np.empty((2, n)), aligned_zeros(3, padded_length(n)),
            )  # fmt: skip
            self._rooms = {sizes: room}
        return self._rooms[sizes]
