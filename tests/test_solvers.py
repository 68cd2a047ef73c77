"""The fast solvers against closed forms and problems stated directly in CVXPY."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.linalg import hadamard
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression

from structsparse import (
    GroupClassifier,
    GroupRegressor,
    InteractionClassifier,
    InteractionRegressor,
    tuning,
    verify,
)
from structsparse.designs import screening
from structsparse.penalties import CAP, Contiguous, HierarchicalSCAD, HierNet, Nested, Pairwise

PENALTIES = [
    CAP(),
    CAP(1.1),
    CAP(np.pi),
    CAP(20),
    HierNet(),
    HierNet(False),
    Pairwise(1.5),
    Contiguous(3),
    Nested(np.inf),
]


def solved(objective, constraints=(), tol=1e-9):
    problem = cp.Problem(cp.Minimize(objective), constraints)
    problem.solve(solver=cp.CLARABEL, tol_gap_abs=tol, tol_gap_rel=tol, tol_feas=tol, max_step_fraction=0.8)
    assert problem.status == cp.OPTIMAL
    return problem.value


@pytest.mark.parametrize(
    ("penalty", "expected"),
    [("lasso", [0, 0.5, 1.5, 3]), ("scad", [0, 0.5, 2, 4]), ("mcp", [0, 0.75, 2.25, 4])],
)
def test_thresholding_rules_on_an_orthonormal_design(penalty, expected):
    X = hadamard(8)[:, 1:5]
    y = X @ [0.5, 1.5, 2.5, 4]
    np.testing.assert_allclose(GroupRegressor(penalty, alpha=1).fit(X, y).coef_, expected, atol=1e-7)
    np.testing.assert_allclose(
        GroupRegressor(penalty, alphas=[3, 1]).path(X, y).coefs[1], expected, atol=1e-7
    )


@pytest.mark.parametrize("steps", [0, 1, 2])
def test_lla_takes_exactly_the_steps_asked(steps, grouped):
    X, y, groups = grouped
    coef, weights = cp.Variable(18), np.full(8, 0.4)
    norms = cp.hstack([cp.norm(coef[groups == g]) for g in range(8)])
    for _ in range(steps + 1):
        solved(cp.sum_squares(y - X @ coef - cp.Variable()) / 160 + weights @ norms)
        weights = np.clip((1.2 - norms.value) / 2, 0, 0.4)
    model = GroupRegressor(
        groups=groups, standardize=False, group_weights=1, lla_steps=steps, alpha=0.4, alphas=[1, 0.4]
    )
    np.testing.assert_allclose(model.fit(X, y).coef_, coef.value, atol=5e-5)
    np.testing.assert_allclose(model.path(X, y).coefs[1], model.coef_, atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        GroupRegressor("lasso"),
        GroupClassifier("lasso"),
        GroupRegressor("lasso", family="poisson"),
        *map(InteractionRegressor, PENALTIES[:6]),
    ],
    ids=repr,
)
def test_the_duality_gap_bounds_the_excess_objective(model, products):
    X, y = products[0], products[1] if isinstance(model, InteractionRegressor) else (products[1] > 0) * 1
    with pytest.warns(ConvergenceWarning):
        model.set_params(alpha=0.03, max_iter=2).fit(X, y)
    excess = verify(model, X, y).objective_gap
    assert 1e-12 < excess / (1 + excess) <= model.certificate_.gap
    assert model.set_params(max_iter=100_000).fit(X, y).certificate_.gap < 1e-8


@pytest.mark.parametrize("penalty", PENALTIES, ids=repr)
def test_alpha_max_is_the_dual_norm(penalty, products):
    X, y = products[0], (products[0][:, 0] - 1) * (products[0][:, 1] - 1)
    Z, (first, second) = (X - X.mean(axis=0)) / X.std(axis=0), np.triu_indices(6, 1)
    gradient, theta = np.c_[Z, Z[:, first] * Z[:, second]].T @ (y - y.mean()) / 120, cp.Variable(21)
    dual_norm = -solved(-gradient @ theta, [penalty.expression(theta[:6], theta[6:]) <= 1])
    path = InteractionRegressor(penalty, alphas=2, alpha_min_ratio=0.9999).path(X, y)
    assert path.alphas[0] == pytest.approx(dual_norm, rel=1e-7)
    assert path.n_selected[0] == 0 < path.n_selected[1]


@pytest.mark.parametrize(
    "penalty", [*PENALTIES, HierarchicalSCAD(CAP()), HierarchicalSCAD(HierNet())], ids=repr
)
def test_paths_keep_the_declared_hierarchy(penalty):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 25))
    y = X[:, 0] + 2 * X[:, 0] * X[:, 1] + 2 * X[:, 2] * X[:, 3] + rng.standard_normal(60)
    path = InteractionRegressor(penalty, alphas=25, alpha_min_ratio=0.15).path(X, y)
    for coef, products in zip(path.coefs, path.interaction_coefs):
        parents = (coef != 0)[np.array(products.nonzero())].sum(axis=0)
        assert (parents >= ["none", "weak", "strong"].index(penalty.hierarchy)).all()
    assert products.nnz >= 2


@pytest.mark.parametrize(
    ("model", "loss"),
    [
        (InteractionClassifier(), lambda y, eta: cp.sum(cp.logistic(eta)) - y @ eta),
        (InteractionRegressor(family="poisson"), lambda y, eta: cp.sum(cp.exp(eta)) - y @ eta),
    ],
    ids=["logistic", "poisson"],
)
def test_other_losses(model, loss, products, direct):
    X, y = products[0], (products[1] > 0) * 1.0
    model.set_params(alpha=0.03).fit(X, y)
    D = X - model.center_
    eta = (
        model.intercept_ + D @ model.coef_ + np.einsum("ij,jk,ik->i", D, model.interaction_coef_.toarray(), D)
    )
    assert model.interaction_coef_.nnz
    np.testing.assert_allclose(eta, direct(X, y, CAP().expression, 0.03, loss), atol=1e-4)


def test_tiles_do_not_change_the_answer(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((80, 24))
    y, groups = X[:, 1] * X[:, 20] + X[:, 1] + rng.standard_normal(80), np.arange(24) * 2 // 3
    monkeypatch.setattr(tuning, "TILE_COLUMNS", (3, 5))
    model = InteractionRegressor(alpha=0.12, groups=groups).fit(X, y)
    assert (0, 13) in model.selected_
    assert verify(model, X, y).same_support


def test_past_the_candidate_limit(monkeypatch, products):
    monkeypatch.setattr(screening, "MAX_CANDIDATES", 3)
    monkeypatch.setattr(tuning, "all_terms_pay", lambda *_: False)  # so few products are not screened at all
    with pytest.warns(UserWarning, match="size limit"):
        assert InteractionRegressor().path(*products).end == "size limit"
    with pytest.raises(ValueError, match="More than 3 products"):
        InteractionRegressor(alpha=1e-3).fit(*products)


def test_weak_hierarchy_is_the_constrained_lasso_of_bien_et_al(products):
    X, y = (products[0] - products[0].mean(axis=0)) / products[0].std(axis=0), products[1]
    plus, minus, theta = cp.Variable(6, nonneg=True), cp.Variable(6, nonneg=True), cp.Variable((6, 6))
    eta = cp.Variable() + X @ (plus - minus) + cp.sum(cp.multiply(X @ theta, X), axis=1) / 2
    constraints = [cp.diag(theta) == 0, cp.sum(cp.abs(theta), axis=1) <= plus + minus]
    solved(
        cp.sum_squares(y - eta) / 240 + 0.05 * (cp.sum(plus + minus) + cp.sum(cp.abs(theta)) / 2),
        constraints,
        tol=1e-11,
    )
    np.testing.assert_allclose(
        InteractionRegressor(HierNet(strong=False), alpha=0.05).fit(X, y).predict(X), eta.value, atol=1e-6
    )


def test_squares_pairs_and_a_free_covariate(products):
    X, y = np.c_[products[0][:, :3], np.arange(120) % 2], products[1] + products[0][:, 2] ** 2 / 4
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    main, pairs, squares = (
        cp.Variable(4),
        cp.Variable(3),
        cp.Variable(3),
    )  # pairs 01, 02, 03; no square of 0/1
    eta = cp.Variable() + Z @ main + (Z[:, :1] * Z[:, 1:]) @ pairs + Z[:, :3] ** 2 @ squares
    groups = [
        [pairs, squares[0]],
        [main[1], pairs[0], squares[1]],
        [main[2], pairs[1], squares[2]],
        [main[3], pairs[2]],
    ]
    penalty = sum(cp.norm(cp.hstack(group)) for group in groups) + cp.norm1(pairs) + cp.norm1(squares)
    solved(cp.sum_squares(y - eta) / 240 + 0.05 * penalty)
    model = InteractionRegressor(alpha=0.05, squares=True, pairs=[0], group_weights={0: 0}).fit(X, y)
    assert (2, 2) in model.selected_
    np.testing.assert_allclose(model.predict(X), eta.value, atol=1e-4)


def test_hierarchical_scad_and_refit_leave_no_shrinkage(products):
    X, y = products
    D = X - X.mean(axis=0)
    for model in (
        InteractionRegressor(HierarchicalSCAD(CAP()), alpha=0.12),
        InteractionRegressor(alpha=0.2, refit=True),
    ):
        assert model.fit(X, y).selected_ == [0, 1, 2, (0, 1), (0, 2)]
        columns = np.c_[D[:, :3], D[:, :1] * D[:, 1:3]]
        np.testing.assert_allclose(
            model.predict(X), LinearRegression().fit(columns, y).predict(columns), atol=1e-7
        )


def test_logistic_refit(products):
    X, y = products[0], products[1] > 0
    model = GroupClassifier("lasso", alpha=0.08, refit=True).fit(X, y)
    plain = LogisticRegression(C=1e300, solver="newton-cholesky", tol=1e-12).fit(X[:, model.selected_], y)
    np.testing.assert_allclose(model.coef_[model.selected_], plain.coef_[0], atol=1e-7)
