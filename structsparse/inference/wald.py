"""Wald's tests of an unpenalised fit, on rows that played no part in choosing its terms."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from ..arrays import Floats, Ints, starts_of
from ..designs import Design
from ..losses import Loss
from ..solvers.problem import Problem
from ..solvers.unpenalised import null_fit
from . import noise

# Shares of a typical column's information: what makes the matrix invertible, and what counts as none.
_RIDGE, _UNINFORMED = 1e-11, 1e-7
_LARGEST_DECREMENT = 1e-3  # in squared standard errors, from the minimiser


class Test(NamedTuple):
    """Of one term. Only a term of one coefficient has an estimate, which is on the design's scale."""

    p_value: float = 1.0
    estimate: float = np.nan
    standard_error: float = np.inf
    df: float = np.inf


class _Spread(NamedTuple):
    """What the coefficients' covariance is made of."""

    inverse: Floats  # of the mean information
    factor: float  # that takes it to the covariance
    df: float  # with which that was estimated
    effects: Floats | None  # (coefficients, rows): how far leaving out each row would move each


def wald_tests(whole: Problem, loss: Loss, terms: Ints, rows: Ints) -> list[Test]:
    """Each term given the others, with `loss` bound to these rows.

    A direction that the rows do not determine, through collinearity or separation, is left out of the test.
    """
    if loss.outputs > 1 and not loss.couples_outputs:
        # Bonferroni's bound holds however the responses are correlated.
        by_response = [wald_tests(whole, own, terms, rows) for own in loss.by_output()]
        return [Test(min(1, loss.outputs * min(test.p_value for test in own))) for own in zip(*by_response)]
    if not (loss.informative_share > 0 and np.isfinite(loss.rough_intercepts()).all()):
        return [Test()] * len(terms)
    problem, scales = _unpenalised(whole, loss, terms, rows)
    design, point = problem.design, null_fit(problem)[0]
    columns, eta = design.for_each_output(design.columns), problem.predictor(point)
    coef = np.zeros((len(design.columns), loss.outputs))
    coef[design.factors(point.terms)[0]] = point.coef.reshape(-1, loss.outputs)
    spread = (
        _from_likelihood(problem, columns, eta)
        if noise.has_known_dispersion(loss)
        else _from_residuals(problem, eta)
    )
    gradient = columns @ loss.gradient(eta)
    if not (spread.df >= 1 and gradient @ spread.inverse @ gradient <= _LARGEST_DECREMENT * spread.factor):
        return [Test()] * len(terms)
    starts, largest = design.start[1:] * loss.outputs, 1 / (_UNINFORMED * loss.null_curvature())
    tests = [_test(coef.ravel(), own, spread, largest) for own in map(slice, starts, starts[1:])]
    return [
        test._replace(estimate=test.estimate / scale, standard_error=test.standard_error / scale)
        for test, scale in zip(tests, scales[design.start[1:-1]])
    ]


def _unpenalised(whole: Problem, loss: Loss, terms: Ints, rows: Ints) -> tuple[Problem, Floats]:
    """The problem of these terms on these rows, and what each column was divided by."""
    design = whole.design
    columns = design.take(terms)
    columns = columns - design.has_intercept * columns.mean(axis=1, keepdims=True)
    columns = np.vstack([np.ones((int(design.has_intercept), design.n_rows)), columns])
    scales = np.sqrt((columns**2).mean(axis=1))
    scales[scales < 1e-12 * scales.max()] = 1  # a product of two levels that never meet
    start = starts_of(np.r_[int(design.has_intercept), design.term_widths(terms)])
    free = np.ones(len(terms), bool)
    chosen = Design(
        columns[:, rows] / scales[:, None], start, np.ones(len(columns)), free, outputs=loss.outputs
    )
    return whole._replace(design=chosen, loss=loss), scales


def _inverse(information: Floats, loss: Loss) -> Floats:
    return np.linalg.inv(information + _RIDGE * loss.null_curvature() * np.eye(len(information)))


def _from_likelihood(problem: Problem, columns: Floats, eta: Floats) -> _Spread:
    root = problem.loss.least_squares(eta, columns, 1e-300)[0]
    return _Spread(_inverse(root @ root.T, problem.loss), 1 / problem.design.n_rows, np.inf, None)


def _from_residuals(problem: Problem, eta: Floats) -> _Spread:
    loss, columns, n = problem.loss, problem.design.columns, len(eta)
    variances = noise.variances(loss, eta)
    inverse = _inverse((columns * variances) @ columns.T / n, loss)
    influence = inverse @ columns / n
    leverages = variances * np.einsum("ji,ji->i", columns, influence)
    dispersion = noise.covariance(loss, eta, leverages.sum(), problem.unit).item() / variances.mean()
    # Huber's correction, for curvatures that are not their expectations. Otherwise it is 1.
    ratios = np.divide(loss.curvature(eta), variances, out=np.ones(n), where=variances > 0)
    correction = (1 + leverages.mean() * ratios.var() / ratios.mean() ** 2) / ratios.mean()
    effects = correction * influence * loss.derivative(eta) / np.maximum(1 - leverages, 1e-6)
    return _Spread(inverse, correction**2 * dispersion / n, n - leverages.sum(), effects)


def _test(coef: Floats, own: slice, spread: _Spread, largest: float) -> Test:
    sizes, directions = np.linalg.eigh(spread.inverse[own, own])
    sizes, directions = sizes[sizes < largest], directions[:, sizes < largest]
    if len(sizes) == 0:
        return Test()
    covariances, estimates = [np.diag(sizes) * spread.factor], coef[own] @ directions
    if spread.effects is not None:
        # The variance may differ between rows in ways that one dispersion misses. The sandwich (HC3) allows
        # for that, but is too small for a rare level, so the less favourable of the two counts.
        effects = directions.T @ spread.effects[own]
        covariances.append(effects @ effects.T + 1e-9 * covariances[0])
    statistic, rank = min(estimates @ np.linalg.solve(each, estimates) for each in covariances), len(sizes)
    p_value = fdtrc(rank, spread.df, statistic / rank) if spread.df < np.inf else chdtrc(rank, statistic)
    if len(directions) > 1:
        return Test(p_value)
    return Test(p_value, coef[own].item(), np.sqrt(max(each.item() for each in covariances)), spread.df)
