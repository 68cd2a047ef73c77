"""The set to which the coefficients are confined."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, starts_of
from ..designs import Design
from ..kernels.polyhedra import Faces


@dataclass(frozen=True, eq=False)
class Bounds:
    """lower <= b <= upper and function(b), where b = matrix @ (the main effects' coefficients) is in the
    data's units.
    """

    design: Design
    matrix: sparse.csr_array  # (the data's columns, the design's stored ones)
    lower: Floats
    upper: Floats
    function: Callable[[cp.Expression], list] | None

    def constraints(self, coef: cp.Expression) -> list:
        """`coef` begins with all the main effects."""
        first = int(self.design.has_intercept)
        outputs = self.design.outputs
        mains = coef[: (self.matrix.shape[1] - first) * outputs]
        return [each for k in range(outputs) for each in self._on(self.matrix[:, first:] @ mains[k::outputs])]

    def _on(self, values: cp.Expression) -> list:
        below, above = (
            np.flatnonzero(np.isfinite(limit) & self._varies) for limit in (self.lower, self.upper)
        )
        stated = [values[below] >= self.lower[below]] if len(below) else []
        stated += [values[above] <= self.upper[above]] if len(above) else []
        return stated + (self.function(values) if self.function else [])

    @cached_property
    def _varies(self) -> Ints:
        return abs(self.matrix).sum(axis=1) > 0

    @cached_property
    def faces(self) -> Faces | None:
        """As the fast solver reads them: None unless each bounds one penalised variable of one output, and
        zero is feasible.
        """
        design = self.design
        if design.outputs > 1:
            return None
        bounded = np.flatnonzero((np.isfinite(self.lower) | np.isfinite(self.upper)) & self._varies)
        rows = sparse.coo_array(self.matrix[bounded])
        block = design.start.searchsorted(rows.col, side="right") - 1
        owner = np.zeros(len(bounded), dtype=np.int64)
        owner[rows.row] = block
        normals = np.zeros((len(bounded), design.sizes.max()))
        normals[rows.row, rows.col - design.start[block]] = rows.data
        lengths, order = np.linalg.norm(normals, axis=1), np.argsort(owner, kind="stable")
        lower, upper = self.lower[bounded] / lengths, self.upper[bounded] / lengths
        counts = np.bincount(owner, minlength=design.n_variables + 1)
        simple = (owner[rows.row] == block).all() and (counts[1:] <= design.sizes * ~design.free).all()
        if self.function or not simple or (lower > 0).any() or (upper < 0).any():
            return None
        sides = np.zeros((2, len(bounded)), dtype=np.int64)
        return Faces(
            starts_of(counts), (normals / lengths[:, None])[order], lower[order], upper[order], sides
        )

    @cached_property
    def intervals(self) -> Floats | None:
        """(2, variables): the limits on each main effect, if only variables of one column have faces."""
        faces, design = self.faces, self.design
        if faces is None or (design.sizes[bounded := np.flatnonzero(np.diff(faces.first)[1:])] > 1).any():
            return None
        limits = np.full((2, design.n_variables), [[-np.inf], [np.inf]])
        limits[:, bounded] = np.sort(faces.normals[:, 0] * [faces.lower, faces.upper], axis=0)
        return limits
