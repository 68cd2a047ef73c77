"""From a specification and a sample to a standardised problem."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, Mask
from ..designs import Design, ProductDesign
from ..designs.scaling import RawColumns, standardise
from ..designs.sparse_scaling import standardise_sparse
from ..losses import Loss
from ..penalties.inputs import Inputs
from ..penalties.interaction import as_penalty
from ..penalties.structure import Structure
from ..solvers.problem import Problem
from .bounds import bounds_of
from .pairs import candidate_pairs
from .sample import Sample
from .separation import stabilised
from .spec import Spec
from .standardised import Standardised

_LEAST_RESOLUTION = 2 * np.finfo(float).eps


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
