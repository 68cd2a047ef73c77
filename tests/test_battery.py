"""What every loss and every penalty must pass. A new one joins with a line in LOSSES or PENALTIES."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit

from structsparse import GroupRegressor, InteractionRegressor, verify
from structsparse.losses import Gamma, Gaussian, Huber, Logistic, NegativeBinomial, Poisson
from structsparse.penalties import (
    CAP,
    Contiguous,
    GroupLasso,
    GroupLog,
    GroupMCP,
    GroupSCAD,
    HierarchicalSCAD,
    HierNet,
    Nested,
    Pairwise,
    SparseGroupLasso,
)

# Each with a way to draw y, given eta.
LOSSES = [
    (Gaussian(), lambda rng, eta: rng.normal(eta)),
    (Logistic(), lambda rng, eta: rng.binomial(1, expit(eta))),
    (Poisson(), lambda rng, eta: rng.poisson(np.exp(eta))),
    (Huber(0.7), lambda rng, eta: eta + rng.standard_t(2, len(eta))),
    (NegativeBinomial(3), lambda rng, eta: rng.poisson(rng.gamma(3, np.exp(eta) / 3))),
    (Gamma(), lambda rng, eta: rng.gamma(3, np.exp(eta) / 3)),
]
PENALTIES = [
    GroupLasso(),
    GroupSCAD(),
    GroupMCP(),
    GroupLog(),
    SparseGroupLasso(0.4),
    CAP(),
    HierNet(),
    HierNet(strong=False),
    Pairwise(),
    Contiguous(2),
    Nested(np.inf),
    HierarchicalSCAD(CAP()),
]
every_loss = pytest.mark.parametrize(("loss", "draw"), LOSSES, ids=[repr(loss) for loss, _ in LOSSES])


def bound(loss, draw):
    rng = np.random.default_rng(0)
    eta, weights = rng.standard_normal(30), rng.uniform(0.5, 2, 30)
    return loss.bind(draw(rng, eta).astype(float), weights / weights.sum(), np.zeros(30)), eta


@every_loss
def test_a_losss_statements_agree(loss, draw):
    (loss, eta), step = bound(loss, draw), 1e-6
    assert loss.value(eta) == pytest.approx(loss.expression(cp.Constant(eta)).value, rel=1e-12)
    assert (
        loss.value(eta) == pytest.approx(loss.weights @ loss.pointwise(eta)) and loss.value(eta) > loss.floor
    )
    slopes = (loss.pointwise(eta + step) - loss.pointwise(eta - step)) / (2 * step)
    np.testing.assert_allclose(loss.derivative(eta), slopes, atol=1e-7)
    np.testing.assert_allclose(loss.gradient(eta), loss.weights * slopes, atol=1e-7)
    second = (loss.derivative(eta + step) - loss.derivative(eta - step)) / (2 * step)
    np.testing.assert_allclose(loss.curvature(eta)[second > 0], second[second > 0], rtol=1e-6)
    assert (loss.curvature(eta) > 0).all()
    if form := loss.rational():
        rational = (form.rising * np.exp(eta) - form.falling) / (form.base + form.growth * np.exp(eta))
        np.testing.assert_allclose(rational, slopes, atol=1e-7)


@every_loss
def test_the_fenchel_gap_is_that_of_the_conjugate(loss, draw):
    loss, eta = bound(loss, draw)
    dual, gaps = 0.8 * loss.derivative(eta), loss.fenchel_gap(eta, 0.8)
    for i in range(10):
        conjugate = -minimize_scalar(lambda t, i=i: loss.pointwise(np.full(30, t))[i] - dual[i] * t).fun
        assert gaps[i] == pytest.approx(loss.pointwise(eta)[i] + conjugate - dual[i] * eta[i], abs=1e-9)


@every_loss
@pytest.mark.parametrize("penalty", PENALTIES, ids=repr)
def test_every_pair_runs_on_the_fast_solver_and_agrees_with_the_conic(penalty, loss, draw):
    rng = np.random.default_rng(1)
    X, weights, offset = rng.standard_normal((300, 7)) + 1, rng.integers(0, 3, 300), rng.normal(0, 0.2, 300)
    y = draw(rng, 0.7 * (X[:, 0] - X[:, 2]) + 0.4 * (X[:, 0] - 1) * (X[:, 2] - 1) + offset)
    estimator = InteractionRegressor if penalty.has_products else GroupRegressor
    model = estimator(
        penalty, family=loss, groups=[0, 0, 1, 2, 3, 3, 3], alphas=8, alpha_min_ratio=0.05, cv=3
    )
    model.fit(X, y, weights, offset)
    assert model.solver_ == "fast" and {0, 1} <= set(model.selected_)
    assert model.path_.n_selected[0] == 0 < model.path_.n_selected[1]
    assert len(model.summary()) == len(model.selected_)
    report = verify(model, X, y, sample_weight=weights, offset=offset)
    assert report.passed and report.same_support, report
