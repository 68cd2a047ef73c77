"""Why another program's answer fails: the conventions under which it would be optimal."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np
from scipy.optimize import brentq

from ..models.standardised import Standardised
from ..penalties import Stabilised
from ..solvers.conic.penalty import ConicPenalty
from ..solvers.records import ORIGIN, Point


def other_conventions(
    options: dict[str, Any], prepared: Standardised, has_intercept: bool
) -> Iterator[dict[str, Any]]:
    """Changes of the estimator's options other than alpha, the fewest first. The first is none."""
    problem, inputs, n = prepared.problem, prepared.inputs, prepared.problem.design.n_rows
    alternatives: list[list[dict]] = [[{}], [{}], [{}]]
    scalings = ("group", "column", False) if "bounds" in options else (True, False)
    alternatives[0] += [{"standardize": each} for each in scalings if each != options["standardize"]]
    if problem.design.has_products:
        # Divisor n - 1 rescales products twice as much as main effects, and alpha does the rest.
        alternatives[1] += [{"group_weights": float(np.sqrt(1 - 1 / n))}] * bool(inputs.standardize)
    elif "bounds" in options:
        sizes = dict(zip(inputs.labels, np.bincount(inputs.term).tolist()))
        by_size = [sizes] * (len(set(sizes.values())) > 1 and prepared.partition.columns is None)
        alternatives[1] += [
            {"group_weights": each} for each in (1, None, *by_size) if each is not options["group_weights"]
        ]
    if problem.design.has_intercept and not has_intercept:
        alternatives[2].append({"fit_intercept": False})
    if "ties" in options:
        alternatives[2].append({"ties": "breslow" if options["ties"] == "efron" else "efron"})
    if not problem.convex:  # a factor on the loss, or divisor n - 1, then also moves the bends
        factors = 0.5, 2.0, n / (n - 1)
        alternatives[2] += [{"penalty": Stabilised(prepared.penalty, curvature=each)} for each in factors]
    yield from sorted((first | second | third for first, second, third in product(*alternatives)), key=len)


def implied_alpha(prepared: Standardised, point: Point, alpha: float, tolerance: float) -> float | None:
    """The alpha at which scaling all coefficients together gains nothing, as at any optimum without bounds.

    One that is a usual multiple of `alpha`, to within the tolerance, is made exactly that.
    """
    problem = prepared.problem
    if not len(point.terms):  # any large alpha would do, so only the commonest slip is tried
        return 2 * alpha
    if not problem.loss.is_smooth:
        return None
    eta = problem.predictor(point)
    gain = float(
        -problem.loss.gradient(eta) @ (eta - problem.predictor(ORIGIN._replace(intercept=point.intercept)))
    )
    penalty = ConicPenalty(problem, point.terms if problem.structure.is_norm else problem.design.all_terms())
    coef, step = penalty.vector(point), 1e-4

    def excess(trial: float) -> float:
        values = [
            penalty.value(size * coef, trial) + penalty.ridge_value(size * coef, trial)
            for size in (1 - step, 1 + step)
        ]
        return (values[1] - values[0]) / (2 * step) - gain

    found = _root(excess, alpha or 1.0, convex=problem.convex)
    if found is None:
        return None
    n = prepared.total_weight
    outputs = problem.design.outputs  # by which some programs divide the loss
    usual = (
        np.outer(
            [1, 2, 0.5, n, 1 / n, 2 * n, 0.5 / n, outputs, 1 / outputs],
            [1, np.sqrt(n / (n - 1)), n / (n - 1)],
        ).ravel()
        * alpha
        if n > 1
        else np.array([alpha])
    )
    nearest = float(usual[np.abs(usual - found).argmin()])
    return nearest if abs(nearest - found) <= tolerance * found else found


def _root(excess: Callable[[float], float], guess: float, convex: bool) -> float | None:
    """Of a rising function of alpha, which for a convex penalty is a line."""
    low, high = excess(0.0), excess(guess)
    if not (np.isfinite([low, high]).all() and low < 0):
        return None
    if convex:
        return guess * low / (low - high) if high > low else None
    return brentq(excess, 0, 1e8 * guess, xtol=1e-12 * guess) if excess(1e8 * guess) > 0 else None
