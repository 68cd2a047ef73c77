"""From a specification and a sample to a standardised problem, and back to the data's units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, Mask, starts_of
from ..designs import Design, ProductDesign
from ..designs.scaling import RawColumns, standardise
from ..penalties.interaction import as_penalty
from ..penalties.layout import MAIN, Layout
from ..penalties.structure import Grouping, Structure
from ..penalties.weights import weights_by_label
from ..solvers.problem import Problem
from ..solvers.records import Point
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
    scaling: Any  # whatever the function that standardised the columns returned
    shift: float  # that was taken out of y
    total_weight: float
    labels: list  # of the user's terms
    label_of_variable: Ints  # a penalty may split a term into several variables

    def named_terms(self, terms: Ints) -> Layout:
        """The design's terms as the user's, in positions among `labels`. Several may be the same one."""
        _, first, second = self.problem.design.layout(terms)
        return Layout(
            len(self.labels),
            self.label_of_variable[first],
            np.where(second == MAIN, MAIN, self.label_of_variable[second]),
        )

    def names(self, terms: Ints) -> list:
        _, first, second = self.named_terms(terms)
        labels = self.labels
        return [
            labels[j] if k == MAIN else (labels[j], labels[k])
            for j, k in dict.fromkeys(zip(first.tolist(), second.tolist()))
        ]

    def count(self, point: Point) -> int:
        """Of the user's terms that are selected."""
        whole = len(self.labels) == len(self.label_of_variable)
        return len(point.terms) if whole else len(self.names(point.terms))

    def coefficients(self, points: Sequence[Point]) -> CoefficientStack:
        design, back, center = self.problem.design, self.scaling.to_original, self.scaling.center
        terms, values = (
            np.concatenate(part) for part in zip(*((point.terms, point.coef) for point in points))
        )
        (left, right), count = design.factors(terms), len(points)
        ends = starts_of(np.array([len(point.coef) for point in points]))
        intercepts = np.array([point.intercept for point in points]) + self.shift
        if not design.has_products:
            coefs = sparse.csr_array((values, left, ends), shape=(count, back.shape[0])) @ back
            return CoefficientStack(intercepts - coefs @ center, coefs.toarray())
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
        return CoefficientStack(intercepts, np.ascontiguousarray((back.T @ mains).T), products, center)


def standardised(
    spec: Spec, sample: Sample, standardise: Callable[..., tuple[Floats, Floats, Any]] = standardise
) -> Standardised:
    """`verify` passes a function of its own, so that it shares no scaling with a fit."""
    penalty, terms, intercept, mode = (
        as_penalty(spec.penalty),
        sample.terms,
        spec.encoding.intercept,
        spec.standardize,
    )
    y, weights, offset = (values[sample.rows] for values in (sample.y, sample.weights, sample.offset))
    total_weight = float(weights.sum())
    loss, shift = spec.loss.bind(y, weights / total_weight, offset).centred(intercept)
    if intercept and not np.isfinite(loss.rough_intercept()):
        raise ValueError(
            f"The training rows have 1 class only: y is always {y[0]:g}, so the intercept is infinite."
        )
    variable_of_column, label_of_variable = terms.term_of_column, np.arange(len(terms.labels))
    if penalty.splits_groups:  # a group cannot then be orthonormalised, which would mix its variables
        variable_of_column, label_of_variable, mode = (
            np.arange(len(terms.term_of_source)).repeat(terms.encoder.widths),
            terms.term_of_source,
            mode and "column",
        )
    raw = RawColumns(
        sample.matrix,
        sample.rows,
        loss.weights,
        variable_of_column,
        np.maximum(terms.precision, _LEAST_RESOLUTION),
    )
    # Centring changes the products, so there it is part of standardising, with or without an intercept.
    columns, mean_squares, scaling = standardise(
        raw, mode, bool(mode) if penalty.has_products else intercept, intercept
    )
    widths, ranks = np.bincount(variable_of_column), np.diff(scaling.start[1:])
    sizes = np.bincount(label_of_variable, ranks if mode == "group" else widths)
    default = np.ones(len(sizes)) if penalty.has_products else np.sqrt(np.maximum(sizes, 1))
    group_weights = weights_by_label(spec.group_weights, terms.labels, default)
    structure = penalty.structure(Grouping(label_of_variable, widths, group_weights))
    design = Design(columns, scaling.start, mean_squares, group_weights[label_of_variable] == 0)
    if penalty.has_products:
        pairs = None if spec.pairs is None else candidate_pairs(spec.pairs, terms.labels)
        squared = _squared(spec, structure, design, widths)
        design = ProductDesign(
            columns, scaling.start, mean_squares, design.free, group_weights, pairs, squared
        )
    stated = stabilised(spec, loss, design, total_weight)
    problem = Problem(design, loss, structure, as_penalty(stated).shape, as_penalty(stated).ridge)
    return Standardised(problem, stated, scaling, shift, total_weight, terms.labels, label_of_variable)


def _squared(spec: Spec, structure: Structure, design: Design, widths: Ints) -> Mask:
    """A factor or spline is not multiplied with itself, and two values have no curve."""
    squared = np.zeros(design.n_variables, dtype=bool)
    if not spec.squares:
        return squared
    if not structure.has_table or structure.hierarchy == "none":
        raise ValueError(
            f"squares=True cannot go with {spec.penalty!r}: that penalty cannot tie a square to its variable."
        )
    for j in np.flatnonzero((widths == 1) & (design.sizes == 1)):
        values = design.columns[design.start[j + 1]]
        squared[j] = ((values > values.min()) & (values < values.max())).any()
    return squared
