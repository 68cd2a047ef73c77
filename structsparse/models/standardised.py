"""From a specification and a sample to a standardised problem, and back to the data's units."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .. import tuning
from ..arrays import Floats, Ints, Mask, spans
from ..designs import Design, ProductDesign
from ..designs.scaling import RawColumns, standardise
from ..designs.sparse_scaling import standardise_sparse
from ..kernels.gather import mix_rows
from ..losses import Loss
from ..penalties.inputs import Inputs, Partition
from ..penalties.interaction import as_penalty
from ..penalties.layout import MAIN, Layout
from ..penalties.structure import Structure
from ..solvers.problem import Problem
from ..solvers.records import Point
from ..solvers.stretches import Points
from .bounds import bounds_of
from .coefficients import Coefficients, CoefficientStack
from .pairs import candidate_pairs
from .sample import Sample
from .separation import stabilised
from .spec import Spec

_LEAST_RESOLUTION = 2 * np.finfo(float).eps
_ABSENT_INTERCEPT = -700.0  # of a class that a fold lacks. Its exponential is all but zero


@dataclass(frozen=True, eq=False)
class Standardised:
    problem: Problem
    penalty: Any  # the object that states the problem's penalty
    inputs: Inputs
    partition: Partition
    scaling: Any  # whatever the function that standardised the columns returned
    shift: float | Floats  # that was taken out of y
    total_weight: float
    classes_present: Mask | None = None  # if the rows lack some, for which the problem has no outputs

    @cached_property
    def membership(self) -> sparse.csr_array | None:
        """(variables, the user's terms): which share a column. None if they are the same."""
        variable, term = self.partition.variable, self.inputs.term
        if self.partition.columns is None and np.array_equal(variable, term):
            return None
        term = term if self.partition.columns is None else term[self.partition.columns]
        return sparse.csr_array((np.ones(len(term)), (variable, term)))

    def named_terms(self, terms: Ints) -> Layout:
        """The user's terms that these of the design make up, as positions among their labels."""
        if (members := self.membership) is not None:
            terms = np.unique(
                members.indices[spans(members.indptr[terms], np.diff(members.indptr)[terms])[1]]
            )
        return Layout.from_keys(len(self.inputs.labels), terms.astype(np.int64))

    def names(self, terms: Ints) -> list:
        return term_names(self.inputs.labels, *self.named_terms(terms)[1:])

    def counts(self, points: Points) -> Ints:
        """Of the user's terms that each selects."""
        members = self.membership
        return np.count_nonzero(
            points.selected if members is None else points.selected @ members[points.terms], axis=1
        )

    def coefficients(self, points: Points) -> CoefficientStack:
        design, back, center = self.problem.design, self.scaling.to_original, self.scaling.center
        (intercepts, values), (left, right) = self._by_output(points), design.factors(points.terms)
        main, shape = right == MAIN, (len(points.coefs), -1)[: 1 + (design.outputs > 1)]
        mains = np.ascontiguousarray(
            (values * design.column_scales(points.terms))[:, main] if design.has_products else values
        )
        coefs, ends, columns = (
            np.zeros((len(values), len(center))),
            *(np.asarray(each, np.int64) for each in (back.indptr, back.indices)),
        )
        mix_rows(mains, left[main], ends, columns, back.data, coefs)
        coefs = self._on_bounds(self.scaling.settled(coefs))
        intercepts = intercepts.reshape(shape)
        coefs = coefs.reshape(*intercepts.shape, -1)
        if not design.has_products:
            return CoefficientStack((intercepts - coefs @ center) * self.problem.loss.has_level + 0.0, coefs)
        products = self._products(values[:, ~main], left[~main], right[~main])
        return CoefficientStack(intercepts, coefs, products, center)

    def coefficients_of(self, point: Point) -> Coefficients:
        return self.coefficients(Points.of(point)).split()[0]

    def predictors(self, points: Points, matrix: Floats) -> Floats:
        """(points, outputs * the matrix's rows), as a loss takes them."""
        design, count = self.problem.design, len(points.coefs)
        if not design.has_products:
            intercepts, coefs, _, _ = self.coefficients(points)
            return (coefs.reshape(intercepts.size, -1) @ matrix.T + intercepts.reshape(-1, 1)).reshape(
                count, -1
            )
        # Standardising the rows is far quicker than taking every product back to the data's units.
        (intercepts, values), (left, right) = self._by_output(points), design.factors(points.terms)
        values = values * design.column_scales(points.terms)
        columns = self.scaling.to_original @ (matrix - self.scaling.center).T
        columns, step = np.vstack([columns, np.ones(len(matrix))]), 16 + tuning.CACHED_ENTRIES // len(matrix)
        etas = intercepts[:, None].repeat(len(matrix), axis=1)
        for top in range(0, len(left), step):
            part = slice(top, top + step)
            etas += values[:, part] @ (columns[left[part]] * columns[right[part]])  # MAIN picks the ones
        return etas.reshape(count, -1)

    def _by_output(self, points: Points) -> tuple[Floats, Floats]:
        """The intercepts and coefficients, in a row for each output of each point."""
        count, outputs, present = len(points.coefs), self.problem.design.outputs, self.classes_present
        intercepts = (points.intercepts + self.shift) * np.full(outputs, self.problem.loss.has_level) + 0.0
        values = points.coefs.reshape(count, points.coefs.shape[1] // outputs, outputs).mT
        if present is not None:
            places = np.flatnonzero(~present) - np.arange(len(present) - outputs)
            intercepts, values = (
                np.insert(intercepts, places, _ABSENT_INTERCEPT, 1),
                np.insert(values, places, 0, 1),
            )
        return intercepts.ravel(), values.reshape(intercepts.size, values.shape[2])

    def _products(self, values: Floats, left: Ints, right: Ints) -> sparse.csr_array:
        """Each standardised column is a mix of original ones: multiply out one factor, then the other."""
        back, count, (fit, column) = self.scaling.to_original, len(values), values.nonzero()
        left, right, values, width = left[column], right[column], values[fit, column], back.shape[1]
        for size in back.shape:
            form = (
                sparse.csr_array((values, (fit * size + left, right)), shape=(count * size, back.shape[0]))
                @ back
            )
            fit, right = np.divmod(np.arange(count * size).repeat(np.diff(form.indptr)), size)
            left, values = form.indices, form.data
        place = fit * width + np.minimum(left, right), np.maximum(left, right)
        products = sparse.csr_array((values, place), shape=(count * width, width))
        products.eliminate_zeros()
        return products

    def _on_bounds(self, coefs: Floats) -> Floats:
        """A coefficient that is within rounding of a bound is put on it."""
        if bounds := self.problem.bounds:
            coefs = np.clip(coefs, bounds.lower, bounds.upper)
            lengths = np.sqrt(self.problem.design.mean_squares)
            near = (
                1e-11
                * self.problem.unit
                * (abs(bounds.matrix) @ (1 / np.where(lengths > 0, lengths, np.inf)))
            )
            for limit in bounds.lower, bounds.upper:
                coefs = np.where(np.abs(coefs - limit) <= near, limit, coefs)
        return coefs


def term_names(labels: list, first: Ints, second: Ints) -> list:
    return [
        labels[j] if k == MAIN else (labels[j], labels[k]) for j, k in zip(first.tolist(), second.tolist())
    ]


def standardised(
    spec: Spec, sample: Sample, scale: Callable[..., tuple[Any, Floats, Any]] | None = None
) -> Standardised:
    """`verify` passes a function of its own, so that it shares no scaling with a fit."""
    penalty, terms = as_penalty(spec.penalty), sample.terms
    intercept = spec.encoding.intercept and spec.loss.has_level
    if spec.settings.solver == "conic" or not spec.loss.is_smooth:
        penalty = penalty.as_written()
    loss, classes_present = _bound_loss(spec, sample, intercept)
    loss, shift = loss.centred(intercept)
    total_weight, row_weights = float(sample.weights[sample.rows].sum()), loss.weights[: len(sample.rows)]
    inputs = Inputs(
        terms.term_of_column,
        terms.labels,
        terms.source_of_column,
        terms.sources,
        spec.standardize,
        spec.group_weights,
    )
    partition, is_sparse = penalty.partition(inputs), sparse.issparse(sample.matrix)
    if is_sparse and (penalty.has_products or spec.bounds is not None) and not sparse.issparse(sample.table):
        widest = terms.labels[np.bincount(inputs.term).argmax()]
        raise ValueError(
            f"{widest!r} has too many levels for products or bounds. Merge its rare levels, or leave it out."
        )
    if is_sparse and penalty.has_products:
        raise TypeError("Sparse X is for the group estimators. For products, pass X.toarray().")
    scale = scale or (standardise_sparse if is_sparse else standardise)
    raw = RawColumns(
        sample.matrix, sample.rows, row_weights, partition, np.maximum(terms.precision, _LEAST_RESOLUTION)
    )
    # Centring changes the products, so there it is part of standardising, with or without an intercept.
    columns, mean_squares, scaling = scale(
        raw, bool(spec.standardize) if penalty.has_products else spec.encoding.intercept, intercept
    )
    ranks = np.diff(scaling.start[1:])
    structure = penalty.structure(inputs, ranks)
    free = np.zeros(len(ranks), dtype=bool) if structure.free is None else structure.free
    design = Design(columns, scaling.start, mean_squares, free, outputs=loss.outputs)
    if penalty.has_products:
        if partition.excluded.any():
            raise ValueError(
                "An interaction model takes no infinite group_weights. Leave the variable out of X."
            )
        main_weights = inputs.weights(np.ones(len(ranks)))
        squared = _squared(spec, structure, design, np.bincount(inputs.term))
        pairs = None if spec.pairs is None else candidate_pairs(spec.pairs, terms.labels)
        design = ProductDesign(
            columns,
            scaling.start,
            mean_squares,
            free | (main_weights == 0),
            main_weights,
            pairs,
            squared,
            outputs=loss.outputs,
        )
    stated = stabilised(spec, loss, design, total_weight)
    bounds = bounds_of(spec.bounds, structure, design, scaling, terms)
    if spec.settings.refit and (bounds or not loss.is_smooth):
        raise ValueError("refit=True cannot go with bounds, constraints, Quantile or a written loss.")
    if bounds and loss.couples_outputs:
        raise ValueError(
            "bounds cannot go with more than two classes: only their coefficients' differences count."
        )
    if loss.outputs > 1 and structure.scaled_bounds:
        raise ValueError("A written penalty that has bounds cannot go with several responses.")
    problem = Problem(
        design,
        loss,
        structure,
        penalty.shape if stated is spec.penalty else stated.shape,
        as_penalty(stated).ridge,
        bounds,
    )
    prepared = Standardised(problem, stated, inputs, partition, scaling, shift, total_weight, classes_present)
    if sample.strata is not None:
        _refuse_absorbed_terms(prepared)
    return prepared


def _refuse_absorbed_terms(prepared: Standardised) -> None:
    """A penalty holds such a term at zero, but without one any coefficient would fit as well."""
    design, loss = prepared.problem.design, prepared.problem.loss
    for term in np.flatnonzero(design.free & (design.sizes > 0))[:, None]:
        columns = design.take(term)
        if np.abs(loss.identified(columns)).max() <= 1e-12 * np.abs(columns).max() > 0:
            raise ValueError(
                f"The baseline hazards absorb the unpenalised term {prepared.names(term)[0]!r}, which is "
                "constant within each stratum. Leave it out."
            )


def _bound_loss(spec: Spec, sample: Sample, intercept: bool) -> tuple[Loss, Mask | None]:
    """The loss on the sample's rows, and `classes_present`."""
    y, weights, offset = (values[sample.rows] for values in (sample.y, sample.weights, sample.offset))
    present = None
    if spec.classifies and y.ndim == 2 and intercept and not y.any(axis=0).all():
        present = y.sum(axis=0) > 0
        y, offset = y[:, present], offset[:, present] if offset.ndim == 2 else offset
    loss = spec.loss.bind_rows(y, weights, offset)
    if not loss.informative_share:
        raise ValueError(
            "The training rows have no events. Use fewer folds, or ones that share the events out."
        )
    if intercept and not (finite := np.isfinite(loss.rough_intercepts())).all():
        column = f"column {finite.argmin()} of " * bool(sample.responses)
        value = loss.y[finite.argmin() * len(y)]
        always = f": {column}y is always {value:g}" if present is None else ""
        raise ValueError(f"The training rows have 1 class only{always}, so the intercept is infinite.")
    return loss, present


def _squared(spec: Spec, structure: Structure, design: Design, widths: Ints) -> Mask:
    """A factor or spline is not multiplied with itself, and two values have no curve."""
    squared = np.zeros(design.n_variables, dtype=bool)
    if not spec.squares:
        return squared
    if not structure.ties_squares:
        raise ValueError(
            f"squares=True cannot go with {spec.penalty!r}: that penalty cannot tie a square to its variable."
        )
    for j in np.flatnonzero((widths == 1) & (design.sizes == 1)):
        values = design.columns[design.start[j + 1]]
        squared[j] = ((values > values.min()) & (values < values.max())).any()
    return squared
