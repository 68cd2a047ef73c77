"""Penalties that users write in CVXPY. Where `translation` can read one, the fast solver runs it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints
from ..dcp import convex_constraints, convex_scalar
from .atoms import Part
from .base import Penalty
from .inputs import Inputs, Partition
from .layout import Layout
from .set_norms import SetNorms, incidence
from .structure import Separable, Structure
from .translation import NormSumForm, translate


@dataclass(eq=False)
class _AsWritten(Structure):
    """A function of all the terms, of which nothing is known but that it is convex."""

    function: Callable[[cp.Expression], cp.Expression]
    keys: Ints
    declared_hierarchy: str = "none"
    is_norm = False

    def parts(self, theta: cp.Expression, layout: Layout) -> list[Part]:
        if (listed := len(layout.first)) < len(self.keys):
            place = self.keys.searchsorted(layout.keys), np.arange(listed)
            theta = sparse.csr_array((np.ones(listed), place), shape=(len(self.keys), listed)) @ theta
        return [Part(np.ones(1), cp.reshape(self.function(theta), (1,), order="C"))]


class WrittenPenalty(Penalty):
    """`function(coef)` and `constraints(coef)`, for `ConvexRegressor` and `ConvexClassifier`."""

    weight_rule = None

    def __init__(
        self, function: Callable, constraints: Callable | None = None, translated: bool = True
    ) -> None:
        self.function = function
        self.constraints = constraints
        self.translated = translated
        self._forms: dict[int, tuple[NormSumForm, NormSumForm] | None] = {}  # by width, for the folds

    def __call__(self, coef: cp.Expression) -> cp.Expression:
        return convex_scalar(self.function(coef), "The penalty")

    def __repr__(self) -> str:
        return f"WrittenPenalty({getattr(self.function, '__name__', type(self.function).__name__)})"

    def as_written(self) -> Penalty:
        return WrittenPenalty(self.function, self.constraints, translated=False)

    def partition(self, inputs: Inputs) -> Partition:
        width, forms = len(inputs.term), self._read(inputs)
        blocks = _blocks(forms[0]) if forms else None
        variable = np.arange(width) if blocks is None else blocks
        return Partition(
            variable, inputs.standardize and "column", np.zeros(width, dtype=bool), keeps_constants=not forms
        )

    def structure(self, inputs: Inputs, ranks: Ints) -> Structure:
        structure: Structure
        if not (forms := self._read(inputs)):
            structure = _AsWritten(self, np.arange(len(ranks)))
            structure.constraints = self._constraints if self.constraints else None
            return structure
        form, limits = forms
        if (blocks := _blocks(form)) is None:
            structure = _set_norms(form)
        else:
            weights, squares = np.zeros((2, len(ranks)))
            weights[blocks], squares[blocks] = form.l1, form.squares
            for members, scales in form.sets:
                weights[blocks[members[0]]] = scales[0]
            structure = Separable(weights, squares if squares.any() else None)
        structure.scaled_bounds, structure.bounds = _bounds(form), _bounds(limits)
        return structure

    def _constraints(self, coef: cp.Expression) -> list:
        return convex_constraints(self.constraints(coef), "constraints") if self.constraints else []

    def _read(self, inputs: Inputs) -> tuple[NormSumForm, NormSumForm] | None:
        """The forms of the penalty and of the constraints."""
        if self.translated and (width := len(inputs.term)) not in self._forms:
            coef = cp.Variable(width)
            form, limits = translate(coef, self(coef), []), translate(coef, None, self._constraints(coef))
            # The fast solver fits unpenalised coefficients first, and without bounds.
            usable = form and limits and not (form.is_free & (form.is_bounded | limits.is_bounded)).any()
            self._forms[width] = (form, limits) if form and limits and usable else None
        return self._forms.get(len(inputs.term))


class WrittenProducts(Penalty):
    """Any object's `expression(main, interactions)`, for the interaction estimators."""

    has_products = True

    def __init__(self, written: Any, translated: bool = True) -> None:
        self.written = written
        self.translated = translated

    def as_written(self) -> Penalty:
        return WrittenProducts(self.written, translated=False)

    def structure(self, inputs: Inputs, ranks: Ints) -> Structure:
        p, hierarchy = len(ranks), getattr(self.written, "hierarchy", "none")
        function, keys = partial(self._expression, p), Layout.complete(p).keys
        form = translate(theta := cp.Variable(len(keys)), function(theta), []) if self.translated else None
        if form and not (form.is_free | form.is_bounded)[p:].any():
            # A bound on a block would be one on its norm, and the fast solver fits free terms without bounds.
            awkward = form.is_free[:p] | (np.bincount(inputs.term) > 1) | (inputs.weights(np.ones(p)) == 0)
            if not (form.is_bounded[:p] & awkward).any():
                structure = replace(_set_norms(form), keys=keys)
                structure.declared_hierarchy, structure.free = hierarchy, form.is_free[:p]
                if form.is_bounded.any():
                    structure.scaled_bounds = form.lower[inputs.term], form.upper[inputs.term]
                return structure
        return _AsWritten(function, keys, hierarchy)

    def _expression(self, p: int, theta: cp.Expression) -> cp.Expression:
        return convex_scalar(
            self.written.expression(theta[:p], theta[p:]), f"{type(self.written).__name__}.expression"
        )


def _blocks(form: NormSumForm) -> Ints | None:
    """Each coefficient's block, if the penalty sums over disjoint blocks that it sees by their l2 norms."""
    blocks = np.arange(len(form.l1))
    for members, scales in form.sets:
        disjoint = (blocks[members] == members).all()
        if (
            form.q != 2
            or not disjoint
            or form.l1[members].any()
            or np.ptp(scales)
            or np.ptp(form.squares[members])
        ):
            return None
        blocks[members] = -1 - members[0]
    return np.unique(blocks, return_inverse=True)[1]


def _set_norms(form: NormSumForm) -> SetNorms:
    members, scales = (np.concatenate([[], *(each[part] for each in form.sets)]) for part in (0, 1))
    owner = np.arange(len(form.sets)).repeat([len(each) for each, _ in form.sets])
    weights = np.array([own.max() for _, own in form.sets])  # which leaves the usual scales at 1
    matrix = incidence(owner, members.astype(np.int64), (len(weights), len(form.l1)), scales / weights[owner])
    return SetNorms(matrix, weights, form.q, form.l1, form.squares if form.squares.any() else None)


def _bounds(form: NormSumForm) -> tuple[Floats, Floats] | None:
    return (form.lower, form.upper) if form.is_bounded.any() else None
