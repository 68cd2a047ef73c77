"""The marginal false discovery rate along a path (Breheny 2019; Miller & Breheny 2019 for likelihoods)."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ..arrays import Floats, block_norms
from ..models.base import SparseModel
from ..models.criteria import Saturation
from ..models.paths import Trace
from ..solvers.path import StopRule
from ..solvers.problem import Problem
from ..solvers.records import Solution
from .finding import Finding
from .noise import covariance, require_known_noise
from .study import Study

_STATEMENT = (
    "expected_false estimates how many of the selected terms are noise: independent of the response and of "
    "the terms that matter. mfdr is their share. A term that is correlated with a true one does not count as "
    "noise, even if it adds nothing to that term. It assumes independent rows."
)


def marginal_fdr(
    model: SparseModel, X: Any, y: Any, *, sample_weight: Any = None, offset: Any = None, strata: Any = None
) -> Finding:
    """For each alpha, how many of the selected terms chance alone would give.

    The columns are `alpha`, `selected` (the number of penalised terms), `expected_false` and `mfdr`. The
    alphas are those of a fitted model's `path_`, or else of its options; its own alpha is among them.
    `attrs["penalty"]` is the penalty that was fitted, as an estimator's `penalty_`.

    It takes penalties on disjoint groups, without bounds.
    """
    study = Study.of("marginal_fdr", model, X, y, sample_weight, offset=offset, strata=strata)
    require_known_noise(study)
    spec = study.spec
    trace = Trace(replace(spec, settings=spec.settings._replace(refit=False)), study.sample, 100)
    prepared, problem = trace.warm().standardised, trace.warm().standardised.problem
    if problem.structure.separable_weights is None or prepared.membership is not None:
        raise study.refusal(
            f"the penalty {spec.penalty!r}", "a term's entry there depends on more than its own score"
        )
    if problem.bounds or problem.structure.constraints:
        raise study.refusal("bounds or constraints", "they change the score at which a term enters")

    is_saturated: StopRule = Saturation(problem) if isinstance(model.alphas, Integral) else lambda _: {}
    fits = [fit for part in trace.advance(_alphas(model, trace), is_saturated) for fit in part.penalised]
    selected = np.array([np.count_nonzero(~problem.design.free[fit.point.terms]) for fit in fits], dtype=int)
    # An overfitted model leaves too little noise, which must not make a smaller alpha look safer.
    expected = np.minimum(np.maximum.accumulate([_by_chance(problem, fit) for fit in fits]), selected)
    table = pd.DataFrame(
        {
            "alpha": [fit.alpha for fit in fits],
            "selected": selected,
            "expected_false": expected,
            "mfdr": expected / np.maximum(selected, 1),
        }
    )
    return study.finding(
        table, _STATEMENT, [fit.certificate.converged for fit in fits], penalty=prepared.penalty
    )


def _alphas(model: SparseModel, trace: Trace) -> Floats:
    if hasattr(model, "path_"):
        return model.path_.alphas
    grid = trace.grid(model.search())
    return grid if isinstance(model.alpha, str) else np.union1d(grid, [model.alpha])[::-1]


def _by_chance(problem: Problem, fit: Solution) -> float:
    """The expected number of groups whose score would pass its threshold, if all were noise."""
    design, eta, weights = problem.design, problem.predictor(fit.point), problem.structure.separable_weights
    assert weights is not None
    spread = (
        covariance(problem.loss, eta, _degrees_of_freedom(problem, fit, eta), problem.unit) / design.n_rows
    )
    # A score's squared norm is a weighted sum of squared normals, which is taken for the multiple of a
    # chi-square that has its mean and variance. That is exact for an orthonormal group and one output.
    squares, penalised = design.mean_squares[design.start[1] :], ~design.free & (design.sizes > 0)
    mean = np.trace(spread) * block_norms(np.sqrt(squares), design.sizes)[penalised] ** 2
    scale = (spread**2).sum() * block_norms(squares, design.sizes)[penalised] ** 2 / mean
    thresholds = problem.shape.derivative(np.zeros(len(mean)), fit.alpha * weights[penalised])
    return float(chdtrc(mean / scale, thresholds**2 / scale).sum())


def _degrees_of_freedom(problem: Problem, fit: Solution, eta: Floats) -> float:
    """Each group's rank times its norm over its norm after an unpenalised step (Breheny & Huang 2015)."""
    design, loss, point = problem.design, problem.loss, fit.point
    columns = design.take(point.terms)
    curvatures = design.scores(columns**2, loss.weights * loss.curvature(eta))
    stepped = point.coef - design.scores(columns, loss.gradient(eta)) / np.maximum(curvatures, 1e-100)
    shares = block_norms(point.coef, point.sizes) / block_norms(stepped, point.sizes)
    return design.has_intercept + float(design.term_widths(point.terms) @ np.minimum(shares, 1))
