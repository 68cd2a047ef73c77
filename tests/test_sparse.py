"""Sparse X and factors of very many levels, against the same data written out and the conic solver."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from structsparse import GroupClassifier, GroupCox, GroupRegressor, InteractionRegressor, load, tuning, verify
from structsparse.designs import sparse_scaling
from structsparse.harness import scaling
from structsparse.models.terms import table
from structsparse.penalties import OverlappingGroupLasso, SparseGroupLasso

GROUPS = np.arange(24) // 3


def sample(seed=0, n=150):
    """With a full column far from zero, an empty one, a constant one and a repeated one."""
    rng = np.random.default_rng(seed)
    X = rng.exponential(size=(n, 24)) * (rng.random((n, 24)) < 0.2)
    X[:, 4], X[:, 7], X[:, 10], X[:, 13] = 1e4 + rng.standard_normal(n), 0, 3, X[:, 12]
    return rng, X, X[:, 0] - X[:, 1] + 0.5 * (X[:, 4] - 1e4) + X[:, 12] + rng.standard_normal(n)


OUTCOMES = {
    "gaussian": (GroupRegressor, lambda z: z),
    "responses": (GroupRegressor, lambda z: np.c_[z, np.sin(z)]),
    "logistic": (GroupClassifier, lambda z: z > 0),
    "multinomial": (GroupClassifier, lambda z: np.digitize(z, [-0.5, 1])),
    "cox": (GroupCox, lambda z: np.c_[np.exp(-z).round(1) + 1, np.arange(len(z)) % 4 > 0]),
}


@pytest.mark.parametrize("gram", [True, False], ids=["gram", "columns"])
@pytest.mark.parametrize("standardize", ["group", "column", False])
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_cross_validation_is_that_of_dense_x(outcome, standardize, gram, monkeypatch):
    if not gram:
        monkeypatch.setattr(tuning, "GRAM_COLUMNS", (0, 0))
    (rng, X, z), (kind, response) = sample(), OUTCOMES[outcome]
    options = {"groups": GROUPS, "standardize": standardize, "alphas": 6, "alpha_min_ratio": 0.1, "cv": 3}
    weights = rng.integers(0, 3, len(X))
    dense, ours = (
        kind("lasso", tol=1e-9, **options).fit(each, response(z), weights)
        for each in (X, sparse.csr_matrix(X))
    )
    np.testing.assert_allclose(ours.path_.alphas, dense.path_.alphas, rtol=1e-9)
    np.testing.assert_allclose(ours.path_.errors, dense.path_.errors, rtol=1e-5)
    np.testing.assert_allclose(ours.coef_, dense.coef_, atol=1e-6)
    np.testing.assert_allclose(ours.summary()["effect"], dense.summary()["effect"], atol=1e-6)
    assert ours.selected_ and ours.score(sparse.coo_array(X), response(z)) == pytest.approx(
        dense.score(X, response(z))
    )


@pytest.mark.parametrize("written_out", [True, False])
@pytest.mark.parametrize(
    "options",
    [
        {"penalty": "scad", "groups": GROUPS},
        {"penalty": "lasso", "groups": GROUPS, "fit_intercept": False, "group_weights": {0: 0, 1: np.inf}},
        {"penalty": "lasso", "bounds": (0, None)},
        {"penalty": "mcp", "refit": True},
        {"penalty": "lasso", "groups": GROUPS, "solver": "conic"},
        {"penalty": SparseGroupLasso(0.5), "groups": GROUPS},
        {"penalty": OverlappingGroupLasso([[0, 1, 2], [2, 3, 4], [4, 12]])},
        {"penalty": OverlappingGroupLasso([[0, 1, 2], [2, 3, 4], [4, 12]], latent=True)},
    ],
    ids=str,
)
def test_every_penalty_passes_verify(options, written_out, monkeypatch):
    monkeypatch.setattr(scaling, "_MOST_ENTRIES", 10**6 if written_out else 1000)
    _, X, y = sample(1)
    X[:, 13] = 0
    X = sparse.csc_array(X)
    model = GroupRegressor(alpha=0.08, **options).fit(X, y)
    assert len(model.selected_) > 1 and verify(model, X, y).passed
    if "refit" not in options:
        assert not verify(model, X, y, coef=1.01 * model.coef_).passed


def test_known_answer():
    X = sparse.csr_array(np.array([[0], [0], [1], [1]]))
    model = GroupRegressor("lasso", alpha=0.25, standardize=False).fit(X, [10, 10, 14, 14])
    assert (model.coef_[0], model.intercept_) == pytest.approx((3, 10.5))


def test_repeated_entries_are_summed_in_a_copy():
    X = sparse.csc_array((np.ones(4), [0, 0, 1, 2], [0, 4]), shape=(4, 1))
    assert GroupRegressor("lasso", alpha=0).fit(X, [4, 2, 2, 0]).coef_ == pytest.approx([2])
    assert X.nnz == 4


def test_products_are_refused():
    with pytest.raises(TypeError, match="Sparse X is for the group estimators"):
        InteractionRegressor().fit(sparse.csr_array(sample()[1]), sample()[2])


@pytest.mark.parametrize("dropped", [0, 1])
def test_many_dummies_in_closed_form(dropped, monkeypatch):
    monkeypatch.setattr(sparse_scaling, "MANY_DUMMIES", 5)
    rng = np.random.default_rng(0)
    level, x = rng.integers(12, size=200), rng.standard_normal(200)
    X, y = np.c_[x, np.eye(13)[level, dropped:]], x + np.sin(level) + rng.standard_normal(200)
    model = GroupRegressor("lasso", alpha=0.05, groups=[0] + [1] * (13 - dropped))
    right = model.fit(X, y).predict(X)
    np.testing.assert_allclose(model.fit(sparse.csr_array(X), y).predict(X), right, atol=1e-8)
    assert model.selected_ == [0, 1]


def test_a_wide_factor_fits_as_a_narrow_one(monkeypatch, tmp_path):
    rng = np.random.default_rng(0)
    level, x = rng.integers(60, size=200), rng.standard_normal(200)
    y = x + 3 * np.sin(level) + rng.standard_normal(200)
    X = pd.DataFrame(
        {"x": np.where(x > 1.5, np.nan, x), "f": pd.Categorical(level), "g": ["a", *"bc" * 99, "b"]}
    )
    new = X.assign(f=np.where(level % 2, level, 99))
    narrow = GroupRegressor("lasso", on_missing="impute", alphas=10, tol=1e-9).fit(X, y)
    for module, name, value in (
        (table, "_FEW_COLUMNS", 10),
        (table, "_MOST_ENTRIES", 0),
        (sparse_scaling, "MANY_DUMMIES", 10),
    ):
        monkeypatch.setattr(module, name, value)
    wide = GroupRegressor("lasso", on_missing="impute", alphas=10, tol=1e-9).fit(X, y)
    assert "f" in wide.selected_ and len(wide.coef_) == len(narrow.coef_) + 1
    np.testing.assert_allclose(wide.path_.errors, narrow.path_.errors, rtol=1e-6)
    np.testing.assert_allclose(wide.predict(new), narrow.predict(new), atol=1e-7)
    wide.save(tmp_path / "model.json")
    np.testing.assert_array_equal(load(tmp_path / "model.json").predict(new), wide.predict(new))


def test_fifty_thousand_levels_need_little_memory():
    rng = np.random.default_rng(0)
    level = rng.integers(50_000, size=100_000)
    X, y = pd.DataFrame({"f": pd.Categorical(level)}), rng.standard_normal(50_000)[level]
    model = GroupRegressor("lasso", alpha=1e-6)
    model.fit(sparse.eye_array(500, format="csr")[:, :499], y[:500])  # compiles
    tracemalloc.start()
    try:
        model.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    # One orthonormal group is shrunk as a whole.
    shrinkage = 1 - 1e-6 * np.sqrt(len(np.unique(level)) - 1) / y.std()
    np.testing.assert_allclose(model.predict(X), y.mean() + shrinkage * (y - y.mean()), atol=1e-8)
    assert peak < 200e6
    assert GroupRegressor(alphas=5, cv=2).fit(X, y).certificate_.converged
    with pytest.raises(ValueError, match="'f' has too many levels"):
        InteractionRegressor().fit(X, y)
