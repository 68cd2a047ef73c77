"""Another program's answer, as a point of our problem."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from ..arrays import Floats, block_norms
from ..models.bases import Basis, InteractionBasis
from ..models.coefficients import Coefficients
from ..solvers.records import Point


def foreign_point(
    basis: Basis, coef: Any, intercept: float | None, interaction_coef: Any, dust: float
) -> Point:
    """Terms below `dust` count as zero, as some solvers return no exact zero. No intercept means the best."""
    width, design = len(basis.scaling.center), basis.problem.design
    coef = np.asarray(coef, dtype=float).squeeze() if np.size(coef) > 1 else np.ravel(coef).astype(float)
    whole = coef.shape == (width * (width + 1) // 2,)
    if whole and interaction_coef is None and isinstance(basis, InteractionBasis):
        coef, interaction_coef = coef[:width], coef[width:]
    if coef.shape != (width,):
        raise ValueError(f"coef has shape {coef.shape}, but the model has {width} columns.")
    products = None
    if isinstance(basis, InteractionBasis):
        products = _upper_triangle(interaction_coef, width)
    elif interaction_coef is not None:
        raise ValueError("interaction_coef was given, but this is a group model.")
    level = float(np.squeeze(0 if intercept is None else intercept))
    if not np.isfinite(np.r_[coef, level, [] if products is None else products.data]).all():
        raise ValueError("The coefficients to verify contain NaN or inf.")
    if level and not design.has_intercept:
        raise ValueError("An intercept was given, but the model has fit_intercept=False.")
    point = basis.point(Coefficients(level, coef, products))
    lengths = np.sqrt(design.columns(point.terms) ** 2 @ basis.loss.weights)
    kept = block_norms(point.coef * lengths, point.sizes) > dust
    point = Point(
        point.terms[kept], point.sizes[kept], point.coef[np.repeat(kept, point.sizes)], point.intercept
    )
    if intercept is None and design.has_intercept:
        point = replace(point, intercept=0.0)
        return replace(point, intercept=_best_intercept(basis, basis.loss.offset + design.predictor(point)))
    return point


def _upper_triangle(values: Any, width: int) -> sparse.csr_array:
    if values is None:
        raise ValueError("An interaction model needs interaction_coef beside coef.")
    if not sparse.issparse(values) and np.shape(values) == (width * (width - 1) // 2,):
        return sparse.csr_array(
            (np.asarray(values, dtype=float), np.triu_indices(width, 1)), shape=(width, width)
        )
    if np.shape(values) != (width, width) or sparse.tril(sparse.csr_array(values), -1).count_nonzero():
        raise ValueError(
            f"interaction_coef must be an upper-triangular {width} x {width} matrix, or a vector in the "
            "order 12, 13, ..., 23, ..."
        )
    return sparse.csr_array(values, dtype=float)


def _best_intercept(basis: Basis, eta: Floats) -> float:
    loss = basis.loss
    centre = replace(loss, offset=eta).first_intercept()
    reach = np.ptp(eta) + 1e-9 * (1 + abs(centre))
    return brentq(
        lambda b: loss.weights @ (loss.y - loss.mean(eta + b)),
        centre - reach,
        centre + reach,
        xtol=1e-15 * reach,
    )
