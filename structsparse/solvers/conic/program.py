"""A model's objective in CVXPY, on explicit columns. It reads no group table."""

from functools import cached_property

import cvxpy as cp
import numpy as np
from scipy import sparse

from ...arrays import Floats, Ints, spans, starts_of
from ...penalties import GroupLasso, GroupPenalty, HierarchicalSCAD
from ...penalties.atoms import Part, group_norms
from ...penalties.base import NormSum, Penalty
from ...penalties.layout import Layout
from ..designs import Design, InteractionDesign, centre
from ..losses import Loss
from ..records import Point, TooLargeError
from .clarabel import solve

MAX_COLUMNS = 6_000
MAX_ENTRIES = 3_000_000


def check_size(n: int, columns: int) -> None:
    if columns > MAX_COLUMNS or min(n, columns) * columns > MAX_ENTRIES or n * columns > 50 * MAX_ENTRIES:
        raise TooLargeError(
            f"{n:,} rows and {columns:,} columns are too many for the conic solver. Its limits are "
            f"{MAX_COLUMNS:,} columns, {MAX_ENTRIES:,} for min(rows, columns) * columns, and "
            f"{50 * MAX_ENTRIES:,} entries. The built-in penalties have solver='fast'."
        )


class ConicProgram:
    """The objective over the given terms (default: all), the others being held at zero."""

    def __init__(self, design: Design, loss: Loss, penalty: Penalty, terms: Ints | None = None) -> None:
        check_size(len(loss.y), design.n_columns if terms is None else int(design.term_sizes(terms).sum()))
        self.design, self.loss, self.penalty = design, loss, penalty
        self.terms = design.all_terms() if terms is None else terms
        self.sizes = design.term_sizes(self.terms)
        self.columns = design.columns(self.terms)
        self.means = centre(self.columns, loss.weights, design.has_intercept)
        self.lengths = np.sqrt(self.columns**2 @ loss.weights)
        self.lengths[self.lengths == 0] = 1
        self.scalar = penalty.scad if isinstance(penalty, HierarchicalSCAD) else GroupLasso()
        if isinstance(penalty, GroupPenalty):
            self.scalar = penalty
        self._coef = cp.Variable(max(len(self.columns), 1))
        self._parts = self.parts(self._coef)
        self.first_intercept = loss.first_intercept() if design.has_intercept else 0.0
        # Clarabel calls wrong answers optimal when y is tiny, so it gets unit y and unit columns.
        response = loss.y - loss.offset - self.first_intercept
        self.unit = float(np.sqrt(loss.weights @ response**2) or 1) if loss.quadratic else 1.0

    def parts(self, coef: cp.Expression) -> list[Part]:
        design, penalty, start = self.design, self.penalty, starts_of(self.sizes)
        if isinstance(design, InteractionDesign):
            penalised = np.flatnonzero(~design.is_free(design.layout(self.terms)))
        else:
            penalised = np.flatnonzero(design.weights[self.terms])
        if len(penalised) == 0:
            return []
        blocks = [range(start[term], start[term + 1]) for term in penalised]
        if not isinstance(design, InteractionDesign):
            return [Part(design.weights[self.terms[penalised]], group_norms(coef, blocks, 2))]
        theta = coef[start[penalised]] if self.sizes[penalised].max() == 1 else group_norms(coef, blocks, 2)
        layout = design.layout(self.terms[penalised])
        penalty = penalty.base if isinstance(penalty, HierarchicalSCAD) else penalty
        if isinstance(penalty, NormSum):
            return penalty.parts(theta, layout)
        complete = Layout.complete(design.n_variables).keys
        if len(complete) > len(penalised):
            place = np.searchsorted(complete, layout.keys), np.arange(len(penalised))
            theta = (
                sparse.csr_array((np.ones(len(penalised)), place), shape=(len(complete), len(penalised)))
                @ theta
            )
        p = design.n_variables
        value = penalty.expression(theta[:p], theta[p:])
        if not (isinstance(value, cp.Expression) and value.is_scalar() and value.is_convex()):
            raise ValueError(
                f"{type(penalty).__name__}.expression must return a convex scalar CVXPY expression."
            )
        return [Part(np.ones(1), cp.reshape(value, (1,), order="C"))]

    def vector(self, point: Point) -> Floats:
        coef = np.zeros(len(self.columns))
        coef[spans(starts_of(self.sizes)[np.searchsorted(self.terms, point.terms)], point.sizes)[1]] = (
            point.coef
        )
        return coef

    def norms(self, coef: Floats) -> list[Floats]:
        """The value of each part's norms."""
        has_own_variables = any(len(part.norms.variables()) > 1 for part in self._parts)
        if has_own_variables:
            size = np.abs(coef).max() if self.homogeneous else 1
            parts = self.parts(cp.Constant(coef / (size or 1)))
            solve(cp.Problem(cp.Minimize(sum(part.weights @ part.norms for part in parts))))
            return [size * part.norms.value for part in parts]
        if self._parts:
            self._coef.value = coef
        return [part.norms.value for part in self._parts]

    @cached_property
    def homogeneous(self) -> bool:
        if isinstance(self.penalty, GroupPenalty | NormSum | HierarchicalSCAD) or not self._parts:
            return True
        probe = np.cos(np.arange(len(self.columns)))
        values = [
            solve(cp.Problem(cp.Minimize(self.parts(cp.Constant(size * probe))[0].norms[0]))) / size
            for size in (0.01, 100)
        ]
        return bool(np.isclose(values[0], values[1], rtol=1e-6))

    def slopes(self, alpha: float, anchor: Point) -> list[Floats]:
        """The weight of each norm in the tangent penalty at the anchor."""
        if isinstance(self.scalar, GroupLasso):
            return [alpha * part.weights for part in self._parts]
        norms = self.norms(self.vector(anchor))
        if isinstance(self.penalty, GroupPenalty):
            return [self.scalar.derivative(t, alpha * part.weights) for part, t in zip(self._parts, norms)]
        return [part.weights * self.scalar.derivative(t, alpha) for part, t in zip(self._parts, norms)]

    def objective(self, point: Point, alpha: float, anchor: Point | None = None) -> float:
        """With the penalty itself, or with its tangent at the anchor."""
        coef = self.vector(point)
        eta = self.loss.offset + point.intercept + coef @ self.means + coef @ self.columns
        if anchor is not None:
            return self.tangent_objective(coef, eta, self.slopes(alpha, anchor))
        pairs = zip(self._parts, self.norms(coef))
        if isinstance(self.penalty, GroupPenalty):
            penalty = sum(self.scalar.value(t, alpha * part.weights).sum() for part, t in pairs)
        else:
            penalty = sum(part.weights @ self.scalar.value(t, alpha) for part, t in pairs)
        return float(self.loss.expression(cp.Constant(eta)).value + penalty)

    def tangent_objective(self, coef: Floats, eta: Floats, slopes: list[Floats]) -> float:
        with np.errstate(over="ignore"):
            loss = self.loss.expression(cp.Constant(eta)).value
        return float(loss + sum(slope @ t for slope, t in zip(slopes, self.norms(coef))))

    def scaled_penalty(self, z: cp.Expression, slopes: list[Floats]) -> cp.Expression:
        """The tangent penalty over unit^2, in the scaled coefficients z = coef * lengths / unit."""
        ratio = self.unit / self.lengths
        typical = float(np.median(ratio)) if self.homogeneous else 1.0
        parts = self.parts(cp.multiply(ratio / typical, z))
        weighted = ((typical / self.unit**2 * slope) @ part.norms for slope, part in zip(slopes, parts))
        return sum(weighted, cp.Constant(0.0))
