"""Reading a CVXPY expression as a weighted sum of norms, which the fast solver can run.

Only a short list of atoms is followed, each by its exact class. Anything else, or anything odd, is `Doubt`,
and leaves the problem to the conic solver.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression, MulExpression
from cvxpy.atoms.affine.hstack import Hstack
from cvxpy.atoms.affine.index import index, special_index
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.sum import Sum
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.affine.vstack import Vstack
from cvxpy.constraints import Inequality
from cvxpy.transforms import indicator
from scipy import sparse

from ..arrays import Floats, Ints

# These only move entries about.
_REARRANGING = (
    index,
    special_index,
    cp.reshape,
    cp.transpose,
    Hstack,
    Vstack,
    Promote,
    type(cp.concatenate([cp.Variable(1)] * 2)),
)
# An exponent may be exact, or rounded to a fraction; then the atom holds the rounded one.
_PNORMS = {type(cp.pnorm(cp.Variable(2), 3, approx=approx)) for approx in (False, True)}
_POWERS = {type(cp.power(cp.Variable(), 2, approx=approx)) for approx in (False, True)}
_NOTHING = -1  # in place of a coefficient's position, for an entry that is 0


class Doubt(Exception):
    """The expression is not plainly a sum of norms."""


@dataclass
class NormSumForm:
    """l1 @ |b| + squares @ b^2 / 2 + sum over sets of ||scales * b[members]||_q, for lower <= b <= upper."""

    l1: Floats
    squares: Floats
    lower: Floats
    upper: Floats
    sets: list[tuple[Ints, Floats]] = field(default_factory=list)  # members and scales; two or more each
    q: float = 2.0

    @property
    def is_free(self) -> Any:
        cost = self.l1 + self.squares
        for members, scales in self.sets:
            cost[members] += scales
        return cost == 0

    @property
    def is_bounded(self) -> Any:
        return np.isfinite(self.lower) | np.isfinite(self.upper)


def translate(coef: cp.Variable, penalty: cp.Expression | None, constraints: list) -> NormSumForm | None:
    """None unless it is that form for certain, up to a constant, and the bounds allow zero."""
    size = coef.size
    reader = _Reader(
        coef, NormSumForm(np.zeros(size), np.zeros(size), np.full(size, -np.inf), np.full(size, np.inf))
    )
    try:
        if penalty is not None:
            reader.add(penalty, np.ones(penalty.shape))
        for constraint in constraints:
            reader.constrain(constraint)
    except Doubt:
        return None
    return reader.form if (reader.form.lower <= 0).all() and (reader.form.upper >= 0).all() else None


@dataclass
class _Reader:
    coef: cp.Variable
    form: NormSumForm

    def add(self, node: Any, weights: Floats) -> None:
        """The sum of weights * node, where the weights have the node's shape."""
        kind, first = type(node), node.args[0] if node.args else None
        if kind is indicator:
            _require((weights > 0).all())
            for constraint in node.args:
                self.constrain(constraint)
        elif not node.variables():
            _constant(node)
        elif kind is AddExpression:
            for term in node.args:
                _require(term.shape == node.shape or not term.variables())
                self.add(term, weights)
        elif kind is Sum:
            self.add(first, _spread(node, weights))
        elif kind in (cp.multiply, DivExpression, NegExpression):
            inner, factor = _scaled(node)
            self.add(inner, weights * factor)
        elif kind is MulExpression:
            inner, matrix = _mapped(node)
            self.add(inner, np.reshape(matrix.T @ weights.ravel(), inner.shape))
        elif kind in _REARRANGING:
            labels = _labels(node.args)
            totals = np.bincount(
                _rearranged(node, labels).ravel(), weights.ravel(), sum(each.size for each in labels)
            )
            for argument, own in zip(node.args, labels):
                self.add(argument, totals[own])
        else:
            _require(first is not None and (weights >= 0).all())
            self._add_atom(node, weights)

    def _add_atom(self, node: Any, weights: Floats) -> None:
        kind, (positions, scales) = type(node), self._entries(node.args[0])
        if kind is cp.abs:
            _accumulate(self.form.l1, positions, weights * np.abs(scales))
        elif kind is cp.norm1:
            _accumulate(self.form.l1, positions, _spread(node, weights) * np.abs(scales))
        elif kind in _POWERS and _constant(node.p) == 2:
            _accumulate(self.form.squares, positions, 2 * weights * scales**2)
        elif kind is cp.quad_over_lin and (divisor := _constant(node.args[1])) > 0:
            _accumulate(self.form.squares, positions, 2 * _spread(node, weights) * scales**2 / divisor)
        else:
            _require(kind is cp.norm_inf or (kind in _PNORMS and node.p > 1))
            q = np.inf if kind is cp.norm_inf else float(node.p)
            for members, own in _slices(node, positions, _spread(node, weights) * np.abs(scales)):
                _require(len(set(members.tolist())) == len(members))
                if len(members) > 1:
                    _require(not self.form.sets or q == self.form.q)
                    self.form.sets.append((members, own))
                    self.form.q = q
                else:
                    self.form.l1[members] += own

    def _entries(self, node: Any) -> tuple[Ints, Floats]:
        """Each entry of the node as a multiple of one coefficient: its position, and the multiple."""
        kind = type(node)
        if node is self.coef:
            return np.arange(node.size), np.ones(node.size)
        if kind in _REARRANGING:
            parts = [self._entries(argument) for argument in node.args]
            chosen = _rearranged(node, _labels(node.args))
            positions, scales = (
                parts[0]
                if len(parts) == 1
                else (np.concatenate([each.ravel() for each in part]) for part in zip(*parts))
            )
            return positions.ravel()[chosen], scales.ravel()[chosen]
        if not node.variables():
            _require(not _constant(node).any())
            return np.full(node.shape, _NOTHING), np.zeros(node.shape)
        if kind is MulExpression:
            inner, matrix = _mapped(node)
            (positions, scales), matrix = self._entries(inner), sparse.csr_array(matrix)
            _require((np.diff(matrix.indptr) == 1).all())
            return positions[matrix.indices].reshape(node.shape), (
                scales[matrix.indices] * matrix.data
            ).reshape(node.shape)
        _require(kind in (cp.multiply, DivExpression, NegExpression))
        inner, factor = _scaled(node)
        positions, scales = self._entries(inner)
        return positions, scales * factor

    def constrain(self, constraint: Any) -> None:
        _require(type(constraint) is Inequality)
        less, more = constraint.args
        inner, limit, sign = (less, more, 1) if less.variables() else (more, less, -1)
        limit = sign * _constant(limit)
        for side in (1, -1) if type(inner) is cp.abs and sign == 1 else (0,):
            positions, scales = self._entries(inner.args[0] if side else inner)
            positions, scales, limits = (
                each.ravel() for each in np.broadcast_arrays(positions, scales * (side or sign), limit)
            )
            _require(scales.all())
            np.minimum.at(self.form.upper, positions[scales > 0], (limits / scales)[scales > 0])
            np.maximum.at(self.form.lower, positions[scales < 0], (limits / scales)[scales < 0])


def _require(condition: Any) -> None:
    if not condition:
        raise Doubt


def _constant(node: Any) -> Floats:
    _require(not node.variables() and node.value is not None and not np.iscomplexobj(node.value))
    value = np.asarray(node.value.toarray() if sparse.issparse(node.value) else node.value, dtype=float)
    _require(np.isfinite(value).all())
    return value


def _scaled(node: Any) -> tuple[Any, Floats | float]:
    """An entrywise multiple of an expression, as that expression and the factor."""
    if type(node) is NegExpression:
        return node.args[0], -1.0
    inner, other = node.args if node.args[0].variables() or type(node) is DivExpression else node.args[::-1]
    factor = _constant(other)
    _require(inner.shape == node.shape and (type(node) is not DivExpression or factor.all()))
    return inner, 1 / factor if type(node) is DivExpression else factor


def _mapped(node: Any) -> tuple[Any, Floats]:
    """A product of a vector expression and a constant, as that vector and the matrix that multiplies it."""
    left, right = node.args
    inner, matrix = (left, _constant(right).T) if left.variables() else (right, _constant(left))
    _require(inner.ndim == 1 and matrix.ndim <= 2 and matrix.shape[-1:] == inner.shape)
    return inner, np.atleast_2d(matrix)


def _labels(arguments: list) -> list[Ints]:
    """A different number for each entry of each argument."""
    ends = np.cumsum([argument.size for argument in arguments])
    return [np.arange(end - each.size, end).reshape(each.shape) for each, end in zip(arguments, ends)]


def _rearranged(node: Any, labels: list[Ints]) -> Ints:
    return np.asarray(node.numeric(labels)).astype(np.int64).reshape(node.shape)


def _spread(node: Any, weights: Floats) -> Floats:
    """From the entries of an atom that reduces along an axis, to those of its argument."""
    axis, shape = getattr(node, "axis", None), node.args[0].shape
    _require(axis is None or (isinstance(axis, int) and len(shape) <= 2))
    kept = [1 if axis is None or at == axis % len(shape) else length for at, length in enumerate(shape)]
    return np.broadcast_to(np.reshape(weights, kept), shape)


def _slices(node: Any, positions: Ints, scales: Floats) -> Iterator[tuple[Ints, Floats]]:
    """The entries of each of a norm's values, less those that are 0."""
    flat = node.axis is None or positions.ndim < 2
    for members, own in zip(
        *(each.reshape(1, -1) if flat else np.moveaxis(each, node.axis, 1) for each in (positions, scales))
    ):
        yield members[own > 0], own[own > 0]


def _accumulate(totals: Floats, positions: Ints, values: Floats) -> None:
    np.add.at(
        totals,
        positions[positions != _NOTHING],
        np.broadcast_to(values, positions.shape)[positions != _NOTHING],
    )
