"""From a specification and a sample to a standardised problem, and back to the data's units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, Mask, spans, starts_of
from ..designs import Design, ProductDesign
from ..designs.scaling import RawColumns, standardise
from ..penalties.inputs import Inputs, Partition
from ..penalties.interaction import as_penalty
from ..penalties.layout import MAIN, Layout
from ..penalties.structure import Structure
from ..solvers.problem import Problem
from ..solvers.records import Point
from .bounds import bounds_of
from .coefficients import CoefficientStack
from .pairs import candidate_pairs
from .sample import Sample
from .separation import stabilised
from .spec import Spec

_LEAST_RESOLUTION = 2 * np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class Standardised:
    problem: Problem
    penalty: Any  # the object that states the problem's penalty
    inputs: Inputs
    partition: Partition
    scaling: Any  # whatever the function that standardised the columns returned
    shift: float | Floats  # that was taken out of y
    total_weight: float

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

    def count(self, point: Point) -> int:
        """Of the user's terms that are selected."""
        return len(point.terms if self.membership is None else self.named_terms(point.terms).first)

    def coefficients(self, points: Sequence[Point]) -> CoefficientStack:
        design, back, center = self.problem.design, self.scaling.to_original, self.scaling.center
        terms, values = (
            np.concatenate(part) for part in zip(*((point.terms, point.coef) for point in points))
        )
        (left, right), count = design.factors(terms), len(points)
        ends = starts_of(np.array([len(point.coef) for point in points]))
        intercepts = np.array([point.intercept for point in points]) + self.shift
        if not design.has_products:
            coefs = self._on_bounds(
                (sparse.csr_array((values, left, ends), shape=(count, back.shape[0])) @ back).toarray()
            )
            return CoefficientStack(intercepts - coefs @ center, coefs)
        fit, main, mains = (
            np.arange(count).repeat(np.diff(ends)),
            right == MAIN,
            np.zeros((back.shape[0], count)),
        )
        mains[left[main], fit[main]] = (values * design.column_scales(terms))[main]
        # Each standardised column is a mix of original ones: multiply out one factor, then the other.
        fit, left, right, values, width = fit[~main], left[~main], right[~main], values[~main], len(center)
        for size in (back.shape[0], width):
            form = (
                sparse.csr_array((values, (fit * size + left, right)), shape=(count * size, back.shape[0]))
                @ back
            )
            fit, right = np.divmod(np.arange(count * size).repeat(np.diff(form.indptr)), size)
            left, values = form.indices, form.data
        place = fit * width + np.minimum(left, right), np.maximum(left, right)
        products = sparse.csr_array((values, place), shape=(count * width, width))
        products.eliminate_zeros()
        return CoefficientStack(
            intercepts, self._on_bounds(np.ascontiguousarray((back.T @ mains).T)), products, center
        )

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
    spec: Spec, sample: Sample, standardise: Callable[..., tuple[Floats, Floats, Any]] = standardise
) -> Standardised:
    """`verify` passes a function of its own, so that it shares no scaling with a fit."""
    penalty, terms, intercept = as_penalty(spec.penalty), sample.terms, spec.encoding.intercept
    if spec.settings.solver == "conic" or not spec.loss.is_smooth:
        penalty = penalty.as_written()
    y, weights, offset = (values[sample.rows] for values in (sample.y, sample.weights, sample.offset))
    total_weight = float(weights.sum())
    loss, shift = spec.loss.bind(y, weights / total_weight, offset).centred(intercept)
    if intercept and not np.isfinite(loss.rough_intercept()):
        raise ValueError(
            f"The training rows have 1 class only: y is always {y[0]:g}, so the intercept is infinite."
        )
    inputs = Inputs(
        terms.term_of_column,
        terms.labels,
        terms.source_of_column,
        terms.sources,
        spec.standardize,
        spec.group_weights,
    )
    partition = penalty.partition(inputs)
    raw = RawColumns(
        sample.matrix, sample.rows, loss.weights, partition, np.maximum(terms.precision, _LEAST_RESOLUTION)
    )
    # Centring changes the products, so there it is part of standardising, with or without an intercept.
    columns, mean_squares, scaling = standardise(
        raw, bool(spec.standardize) if penalty.has_products else intercept, intercept
    )
    ranks = np.diff(scaling.start[1:])
    structure = penalty.structure(inputs, ranks)
    free = np.zeros(len(ranks), dtype=bool) if structure.free is None else structure.free
    design = Design(columns, scaling.start, mean_squares, free)
    if penalty.has_products:
        if partition.excluded.any():
            raise ValueError(
                "An interaction model takes no infinite group_weights. Leave the variable out of X."
            )
        main_weights, squared = (
            inputs.weights(np.ones(len(ranks))),
            _squared(spec, structure, design, np.bincount(inputs.term)),
        )
        pairs = None if spec.pairs is None else candidate_pairs(spec.pairs, terms.labels)
        design = ProductDesign(
            columns, scaling.start, mean_squares, free | (main_weights == 0), main_weights, pairs, squared
        )
    stated, bounds = (
        stabilised(spec, loss, design, total_weight),
        bounds_of(spec.bounds, structure, design, scaling, terms),
    )
    if spec.settings.refit and (bounds or not loss.is_smooth):
        raise ValueError("refit=True cannot go with bounds, constraints or a written loss.")
    problem = Problem(
        design,
        loss,
        structure,
        penalty.shape if stated is spec.penalty else stated.shape,
        as_penalty(stated).ridge,
        bounds,
    )
    return Standardised(problem, stated, inputs, partition, scaling, shift, total_weight)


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
