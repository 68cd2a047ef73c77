"""Reported coefficients, ours or another program's, as a point of the standardised problem."""

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from ..arrays import Floats, block_norms
from ..losses import Loss
from ..models.coefficients import Coefficients
from ..models.standardised import Standardised
from ..models.terms.table import in_order_of
from ..penalties.layout import MAIN, product_keys
from ..solvers.conic.parametric import ParametricProgram
from ..solvers.problem import Problem
from ..solvers.records import Point
from ..solvers.unpenalised import best_intercepts
from .latent import cheapest_split


class Answer(NamedTuple):
    """As another program gave it."""

    coef: Any
    intercept: Any
    interaction_coef: Any


def as_point(prepared: Standardised, coefficients: Coefficients) -> Point:
    design, (center, _, places, *_) = prepared.problem.design, prepared.scaling
    outputs = coefficients.by_output()
    if coefficients.center is not None and _is_elsewhere(coefficients.center, prepared):
        outputs = [own.about(center) for own in outputs]
    coef = np.array([own.coef for own in outputs])
    splits = coef[:, places] if prepared.partition.columns is None else cheapest_split(prepared, coef)
    points = [_of_one_output(prepared, *each) for each in zip(outputs, splits)]
    terms = np.unique(np.concatenate([point.terms for point in points]))
    widths = design.term_widths(terms)
    coef = np.zeros((widths.sum(), len(points)))
    for k, point in enumerate(points):
        coef[np.isin(terms, point.terms).repeat(widths), k] = point.coef
    levels = (
        np.array([point.intercept for point in points]) - prepared.shift
    ) * prepared.problem.loss.has_level
    return Point(terms, design.term_sizes(terms), coef.ravel(), design.as_intercept(levels))


def _of_one_output(prepared: Standardised, coefficients: Coefficients, split: Floats) -> Point:
    design, (center, _, places, to_standard, _) = prepared.problem.design, prepared.scaling
    mains = to_standard @ split
    variable = np.arange(-1, design.n_variables).repeat(np.diff(design.start))
    terms, intercept = np.unique(variable[mains != 0]), coefficients.intercept
    if coefficients.interactions is None:
        coef = mains[design.factors(terms)[0]]
        return Point(terms, design.term_widths(terms), coef, intercept + float(coefficients.coef @ center))
    form = to_standard @ coefficients.interactions[places][:, places] @ to_standard.T
    form = sparse.coo_array(sparse.triu(form) + sparse.triu(form.T, 1))
    form.eliminate_zeros()
    terms = np.union1d(terms, product_keys(design.n_variables, variable[form.row], variable[form.col]))
    left, right = design.factors(terms)
    coef, paired = mains[left] / design.column_scales(terms), right != MAIN
    if paired.any():
        coef[paired] = form.tocsr()[left[paired], right[paired]]
    return Point(terms, design.term_widths(terms), coef, intercept)


def _is_elsewhere(center: Floats, prepared: Standardised) -> bool:
    """Whether a centre differs from ours by more than rounding, which would only add tiny main effects."""
    ours, _, places, to_standard, _ = prepared.scaling
    spreads = np.bincount(places, np.sqrt(prepared.problem.design.mean_squares) @ abs(to_standard))
    return bool((np.abs(center - ours) > 1e-14 * np.abs(ours) + 1e-10 * spreads).any())


def foreign_coefficients(prepared: Standardised, names: list[str], answer: Answer) -> Coefficients:
    outputs = prepared.problem.design.outputs
    answers = [answer] if outputs == 1 else split_answer(answer, outputs, "outputs")
    return Coefficients.joined([_checked(prepared, names, own) for own in answers])


def split_answer(answer: Answer, count: int, noun: str) -> list[Answer]:
    """Each part has a leading axis of so many alphas or outputs."""
    coef, intercept, products = answer
    if hasattr(coef, "iterrows"):
        coef = [row for _, row in coef.iterrows()]
    elif sparse.issparse(coef):
        coef = coef.toarray()
    columns = [[None] * count if each is None else each for each in (coef, intercept, products)]
    for name, each in zip(answer._asdict(), columns):
        if np.isscalar(each) or sparse.issparse(each) or len(each) != count:
            raise ValueError(f"{name} must have one row for each of the {count} {noun}.")
    return [Answer(*row) for row in zip(*columns)]


def _checked(prepared: Standardised, names: list[str], answer: Answer) -> Coefficients:
    coef, intercept, interaction_coef = answer
    coef, width, design = in_order_of(coef, names), len(names), prepared.problem.design
    coef = np.asarray(coef, dtype=float).squeeze() if np.size(coef) > 1 else np.ravel(coef).astype(float)
    if design.has_products and interaction_coef is None and coef.shape == (width * (width + 1) // 2,):
        coef, interaction_coef = coef[:width], coef[width:]
    if coef.shape != (width,):
        raise ValueError(f"coef has shape {coef.shape}, but the model has {width} columns.")
    if interaction_coef is not None and not design.has_products:
        raise ValueError("interaction_coef was given, but this is a group model.")
    products = _upper_triangle(interaction_coef, width) if design.has_products else None
    level = float(np.squeeze(0 if intercept is None else intercept))
    if not np.isfinite(np.r_[coef, level, [] if products is None else products.data]).all():
        raise ValueError("The coefficients to verify contain NaN or inf.")
    if level and not design.has_intercept:
        reason = (
            "the model has fit_intercept=False" if prepared.problem.loss.has_level else "a Cox model has none"
        )
        raise ValueError(f"An intercept was given, but {reason}.")
    return Coefficients(level, coef, products)


def foreign_point(
    prepared: Standardised, coefficients: Coefficients, best_intercept: bool, tolerance: float
) -> Point:
    """Terms below a thousandth of the tolerance count as zero, as some solvers return no exact zero."""
    problem, design, point = prepared.problem, prepared.problem.design, as_point(prepared, coefficients)
    squares = design.typical_mean_squares(design.layout(point.terms))
    kept = (
        block_norms(point.coef, point.sizes) * np.sqrt(np.where(squares > 0, squares, 1))
        > 1e-3 * tolerance * problem.unit
    )
    point = Point(point.terms[kept], point.sizes[kept], point.coef[kept.repeat(point.sizes)], point.intercept)
    if best_intercept and design.has_intercept:
        return point._replace(
            intercept=_best_intercepts(problem, problem.predictor(point._replace(intercept=0.0)))
        )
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


def _best_intercepts(problem: Problem, eta: Floats) -> float | Floats:
    if problem.loss.couples_outputs:
        return best_intercepts(problem, eta)
    outputs = zip(problem.loss.by_output(), np.split(eta, problem.design.outputs))
    return problem.design.as_intercept(np.array([_best_intercept(*each, problem.unit) for each in outputs]))


def _best_intercept(loss: Loss, eta: Floats, reach: float) -> float:
    middle = loss.bind(loss.y, loss.weights, eta).rough_intercept()
    if not loss.is_smooth:
        shift = cp.Variable()
        ParametricProgram(
            loss.expression(eta + middle + shift),
            cp.Constant(0.0),
            [],
            shift,
            reach,
            loss.null_curvature() * reach**2,
        ).solve(0.0, 1e-9, refined=True)
        return middle + float(shift.value)

    def slope(intercept: float) -> float:
        return float(loss.gradient(eta + intercept).sum())

    while slope(middle - reach) > 0 or slope(middle + reach) < 0:
        reach *= 2
    return brentq(slope, middle - reach, middle + reach, xtol=1e-15 * reach)
