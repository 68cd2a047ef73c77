"""Overlapping sets, ridges, bounds and infinite weights."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import hadamard
from scipy.optimize import lsq_linear
from sklearn.linear_model import ElasticNet, Lasso

from structsparse import GroupRegressor, verify
from structsparse.penalties import GroupLasso, OverlappingGroupLasso, SparseGroupLasso

H = hadamard(8)[:, 1:].astype(float)
both_solvers = pytest.mark.parametrize("solver", ["fast", "conic"])


@both_solvers
@pytest.mark.parametrize(("latent", "right"), [(True, [2.4, 3.2, 0]), (False, [3 - 0.5**0.5] * 2 + [0])])
def test_two_meanings_of_overlap(solver, latent, right):
    X, y = pd.DataFrame(H[:, :3], columns=list("abc")), H[:, :2] @ [3, 4]
    penalty = OverlappingGroupLasso({"first": ["a", "b"], "second": ["b", "c"]}, latent)
    model = GroupRegressor(penalty, alpha=1, group_weights=1, solver=solver).fit(X, y)
    np.testing.assert_allclose(model.coef_, right, atol=1e-7)
    assert model.selected_ == ["a", "b"] and model.selected_sets_ == ["first", "second"][: 2 - latent]
    assert verify(model, X, y).passed and verify(model, X, y, coef=right).passed
    assert not verify(model, X, y, coef=[2.35, 2.8, 0]).passed


@pytest.mark.parametrize(
    "penalty",
    [OverlappingGroupLasso([["f", "x"], ["x", "z"]], latent) for latent in (False, True)]
    + [SparseGroupLasso(0.9)],
    ids=repr,
)
def test_a_factor_stays_whole(penalty):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"f": rng.choice(list("pqrs"), 90), "x": rng.random(90), "z": rng.random(90)})
    y = (X["f"] == "q") + X["x"] + 0.3 * rng.standard_normal(90)
    model = GroupRegressor(penalty).fit(X, y)
    assert set(np.count_nonzero(model.path(X, y).coefs[:, :3], axis=1)) == {0, 3}
    assert verify(model, X, y).passed and "f" in str(model.summary())


@both_solvers
@pytest.mark.parametrize(("share", "right"), [(1, 1.5), (0.5, 5 / 3)])
def test_ridge_by_hand(solver, share, right):
    model = GroupRegressor(GroupLasso(ridge_ratio=share), alpha=1, alphas=5, solver=solver)
    assert model.fit(H[:, :1], 3 * H[:, 0]).coef_ == pytest.approx([right])
    assert np.isfinite(model.path(H[:, :1], 3 * H[:, 0]).alphas).all()


@both_solvers
def test_scikit_learns_special_cases(solver, grouped):
    X, y, _ = grouped
    options = {"alpha": 0.1, "standardize": False, "solver": solver}
    for ours, theirs in [
        (GroupRegressor(GroupLasso(ridge_ratio=0.3), **options), ElasticNet(0.1, l1_ratio=0.7)),
        (GroupRegressor("lasso", bounds=(0, None), **options), Lasso(0.1, positive=True)),
    ]:
        right = theirs.set_params(tol=1e-14, max_iter=10**5).fit(X, y).coef_
        np.testing.assert_allclose(ours.fit(X, y).coef_, right, atol=1e-7)
        np.testing.assert_array_equal(ours.coef_ == 0, right == 0)


@pytest.mark.parametrize("limits", [(-0.05, 0.3), (0.1, 0.4)])
def test_bounds_alone_are_bounded_least_squares(limits, grouped):
    X, y, groups = grouped
    model = GroupRegressor("lasso", groups=groups, alpha=0, bounds=limits).fit(X, y)
    right = lsq_linear(X - X.mean(axis=0), y - y.mean(), limits, method="bvls", tol=1e-14).x
    np.testing.assert_allclose(model.coef_, right, atol=1e-6)
    assert limits[0] <= model.coef_.min() and model.coef_.max() <= limits[1]


@pytest.mark.parametrize("penalty", ["scad", "lasso", SparseGroupLasso(0.5)], ids=repr)
def test_an_infinite_weight_is_leaving_the_group_out(penalty, grouped):
    X, y, groups = grouped
    model = GroupRegressor(penalty, groups=groups, alpha=0.1, group_weights={1: np.inf}).fit(X, y)
    without = GroupRegressor(penalty, groups=groups[groups != 1], alpha=0.1).fit(X[:, groups != 1], y)
    np.testing.assert_allclose(model.predict(X), without.predict(X[:, groups != 1]), atol=1e-6)
    assert not model.coef_[groups == 1].any() and verify(model, X, y).passed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bounds": (1, 0)}, "in that order"),
        ({"bounds": {"age": (0, 1)}}, "age"),
        ({"penalty": OverlappingGroupLasso([[0, 99]])}, "99"),
        ({"penalty": OverlappingGroupLasso([[0, 0]])}, "twice"),
        ({"penalty": OverlappingGroupLasso([[0, 1]]), "groups": np.arange(18) // 2}, "leave out groups"),
    ],
)
def test_bad_options_are_named(options, cause, grouped):
    with pytest.raises(ValueError, match=cause):
        GroupRegressor(**options).fit(*grouped[:2])
