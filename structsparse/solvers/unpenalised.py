"""Unpenalised fits on a few columns: refitting, and the test for separation."""

from dataclasses import replace

import numpy as np
from scipy.linalg import lstsq
from scipy.linalg.lapack import dposv

from ..arrays import Floats
from .designs import Design
from .losses import Loss
from .records import Solution

_MAX_STEPS = 50


def newton_step(rows: Floats, loss: Loss, eta: Floats) -> Floats:
    """The least-norm Newton step for the coefficients of these rows."""
    mean = loss.mean(eta)
    root = np.sqrt(loss.weights * np.maximum(loss.variance(mean), 1e-15))
    weighted = rows * root
    scale = np.linalg.norm(weighted, axis=1)
    scale[scale == 0] = 1
    weighted /= scale[:, None]
    response = loss.weights * (loss.y - mean) / root
    if 0 < len(rows) < len(root):  # the normal equations are far quicker, where they lose few digits
        factor, step, failed = dposv(weighted @ weighted.T, weighted @ response)
        if not failed and factor.diagonal().min() > 1e-2:
            return step / scale
    return lstsq(weighted.T, response, cond=1e-11, lapack_driver="gelsy", check_finite=False)[0] / scale


def diverges(rows: Floats, loss: Loss, eta: Floats) -> bool:
    """Whether a nearly stationary logistic or Poisson fit has no finite minimiser over these rows.

    If the Newton step moves every predictor by less than 1, it turns the residual into an interior dual
    point, which proves that a minimiser exists. Separated rows move by about 1 at every step, for ever.
    """
    for _ in range(3):
        move = newton_step(rows, loss, eta) @ rows
        # Past this variance the floor in `newton_step` hides a row's steps.
        hidden = loss.variance(loss.mean(eta)) < 1e-14
        if np.abs(move).max() < 0.5:
            return bool(hidden.any() and _rank(rows[:, ~hidden]) < _rank(rows))
        eta = eta + move / max(1, np.abs(move).max() / 2)
    return True


def _rank(rows: Floats) -> int:
    return int(np.linalg.matrix_rank(rows)) if rows.size else 0


def refit(design: Design, loss: Loss, solution: Solution, tol: float) -> Solution:
    """Drop the penalty on the selected terms. The certificate is the worse of the two fits'."""
    point = solution.point
    rows = np.vstack([design.rows[: design.start[1]], design.columns(point.terms)])
    if len(point.terms) == 0:
        return solution
    coef = np.r_[[point.intercept] * design.has_intercept, point.coef]
    eta = loss.offset + coef @ rows
    for _ in range(_MAX_STEPS):
        step = newton_step(rows, loss, eta)
        move, value = step @ rows, loss.value(eta)
        while loss.value(eta + move) > value * (1 + 1e-13) and np.abs(move).max() > 1e-12:
            step, move = step / 2, move / 2
        coef, eta = coef + step, eta + move
        settled = loss.quadratic or np.abs(move).max() <= min(tol, 1e-7)
        if settled:
            break
    unbounded = not loss.quadratic and diverges(rows, loss, eta)
    converged = solution.certificate.converged and bool(settled) and not unbounded
    return replace(
        solution,
        point=replace(point, coef=coef[design.start[1] :], intercept=float(coef[: design.start[1]].sum())),
        certificate=solution.certificate._replace(converged=converged),
        loss=loss.value(eta),
        unbounded=unbounded,
    )
