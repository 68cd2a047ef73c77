"""Small inputs whose answers can be worked by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import hadamard
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso

from structsparse import GroupClassifier, GroupRegressor, InteractionClassifier, InteractionRegressor, verify
from structsparse.models.criteria import best_index
from structsparse.penalties import (
    CAP,
    Contiguous,
    HierNet,
    Nested,
    Pairwise,
    SparseGroupLasso,
)

H = hadamard(8)[:, 1:].astype(float)
both_solvers = pytest.mark.parametrize("solver", ["fast", "conic"])


def lasso(**options):
    return GroupRegressor("lasso", **options)


def close(actual, expected, atol=1e-9):
    np.testing.assert_allclose(actual, expected, atol=atol, rtol=0)


@both_solvers
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_interleaved_labels(solver, scale):
    model = lasso(alpha=scale, groups=[1, 2, 1, 2], solver=solver).fit(
        H[:, :4], scale * H[:, :4] @ [3, 0, 4, 0]
    )
    close(model.coef_ / scale, np.array([3, 0, 4, 0]) * (1 - np.sqrt(2) / 5))
    assert model.selected_ == [1]
    assert not model.coef_[[1, 3]].any()


@both_solvers
def test_weights_by_label(solver):
    X, y = H[:, :4], H[:, :4] @ [3, 4, 0.6, 0.8]
    model = lasso(alpha=6, groups=list("zzaa"), group_weights={"z": 1, "a": 0.1}, solver=solver)
    close(model.fit(X, y).coef_, [0, 0, 0.24, 0.32])
    assert model.set_params(alphas=2).path(X, y).alphas[0] == pytest.approx(10)


@both_solvers
def test_zero_weight(solver):
    X, y = H[:, :4], H[:, :4] @ [3, 4, 0.6, 0.8]
    path = lasso(groups=list("zzaa"), group_weights={"z": 0, "a": 1}, alphas=4, solver=solver).path(X, y)
    close(path.coefs[:, :2], np.tile([3, 4], (4, 1)))
    assert path.alphas[0] == pytest.approx(1)
    free = lasso(alpha=5, groups=list("zzaa"), group_weights=0, solver=solver).fit(X, y)
    close(free.coef_, [3, 4, 0.6, 0.8])
    assert free.certificate_.converged


@both_solvers
@pytest.mark.parametrize("standardize", ["group", "column", False])
def test_rank_deficient_group(solver, standardize):
    model = lasso(alpha=1e-9, groups=[0, 0, 0], solver=solver, standardize=standardize)
    close(model.fit(H[:, [0, 0, 1]], 2 * H[:, 0] + H[:, 1]).coef_, [1, 1, 1], 1e-7)


@pytest.mark.parametrize("estimator", [GroupRegressor, InteractionRegressor])
def test_constant_columns(estimator, products):
    X, y = products
    padded = np.c_[np.full((120, 2), 0.1), X, np.zeros(120)]
    model = estimator(groups=["c", "c", *range(7)], alphas=20).fit(padded, y)
    assert not model.coef_[[0, 1, -1]].any()
    close(model.predict(padded), estimator(alphas=model.path_.alphas).fit(X, y).predict(X), 1e-7)
    rare = estimator(alphas=20).fit(np.c_[X, np.arange(120) == 5], y)
    assert np.isfinite(rare.path_.errors).all()


@both_solvers
@pytest.mark.parametrize("estimator", [GroupRegressor, InteractionRegressor])
@pytest.mark.parametrize("alpha", [0.1, "cv", "bic"])
def test_constant_response(estimator, alpha, solver):
    model = estimator(alpha=alpha, alphas=3, cv=2, solver=solver).fit(H[:, :3], np.full(8, 5.0))
    assert (model.selected_, model.intercept_, model.certificate_.converged) == ([], 5, True)
    assert model.summary().empty


def test_sizes_of_one():
    X, y = pd.DataFrame({"a": H[:, 0]}), 3 * H[:, 0]
    assert lasso(alphas=[1]).path(X, y).coefs.shape == (1, 1)
    path = lasso(alphas=[1, 2]).path(X, y)
    assert path.alphas.tolist() == [2, 1]
    close(path.coefs, [[1], [2]])
    for model in (
        lasso(alpha=1),
        InteractionRegressor(alpha=1),
        InteractionRegressor(Pairwise(), alpha=1, solver="conic"),
    ):
        assert model.fit(X, y).selected_ == ["a"]
        close(model.coef_, [2])
        assert model.summary()["term"].tolist() == ["a"]


@both_solvers
def test_singleton_groups(solver):
    X, y = H[:, :2], H[:, :2] @ [3, 1]
    close(lasso(alpha=2, solver=solver).fit(X, y).coef_, Lasso(alpha=2).fit(X, y).coef_)


@pytest.mark.parametrize(
    ("penalty", "top"),
    [
        (CAP(), 1 / 3),
        (CAP(np.inf), 1 / 3),
        (HierNet(), 1 / 3),
        (Pairwise(), 1 / 3),
        (Nested(), 1 / 2),
        (Contiguous(2), 1 / (1 + np.sqrt(2))),
    ],
    ids=repr,
)
def test_pure_interaction(penalty, top):
    X, y = H[:, :2], H[:, 0] * H[:, 1]
    assert InteractionRegressor(penalty, alphas=1).path(X, y).alphas[0] == pytest.approx(top, rel=1e-12)
    assert InteractionRegressor(penalty, alpha=top).fit(X, y).selected_ == []
    below = InteractionRegressor(penalty, alpha=0.999 * top).fit(X, y)
    assert below.interaction_coef_[0, 1] == pytest.approx(0.001)
    assert verify(below, X, y).passed


@pytest.mark.parametrize("standardize", ["group", "column", False])
def test_group_wider_than_n(standardize):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((5, 8)), rng.standard_normal(5)
    fast, conic = (
        lasso(alpha=0.05, groups=[0] * 8, solver=s, standardize=standardize).fit(X, y)
        for s in ("fast", "conic")
    )
    assert fast.coef_.all()
    close(fast.coef_, conic.coef_)


@pytest.mark.parametrize(
    "estimator", [GroupRegressor, InteractionRegressor, GroupClassifier, InteractionClassifier]
)
def test_row_weights(estimator, products):
    X, y = products
    y = y > 0 if "Classifier" in estimator.__name__ else y
    weights, model = (
        np.arange(120) % 4,
        estimator(alphas=8, alpha_min_ratio=0.1, groups=[0, 1, 2, 2, 3, 4], tol=1e-10),
    )
    weighted, repeated = model.path(X, y, weights), model.path(X.repeat(weights, axis=0), y.repeat(weights))
    close(weighted.alphas, repeated.alphas)
    close(weighted.coefs, repeated.coefs, 1e-7)


def test_one_standard_error_rule():
    errors = np.array([3, 1.05, 1, 1.1])
    assert [4, 2, 1, 0.5][best_index(errors, np.full(4, 0.1))] == 2
    assert best_index(errors) == 2


@pytest.mark.parametrize("estimator", [GroupRegressor, InteractionRegressor])
def test_no_leak_across_folds(estimator, products):
    X, y = pd.DataFrame(products[0], columns=list("abcdef")), products[1]
    spoilt, seen = X.copy(), []
    spoilt.loc[110, ["a", "b"]] *= 1000

    def spy(model, X_test, y_test):
        seen.append(model.predict(X[:100]))
        return 0.0

    model = estimator(
        formula="bs(a, df=5) + poly(b, 2) + c", alphas=[0.1], cv=[(range(100), range(100, 120))], scoring=spy
    )
    model.fit(X, y)
    model.fit(spoilt, y)
    assert seen[0].std() > 0.5
    np.testing.assert_array_equal(*seen)


def test_failure_inside_a_fold(grouped):
    X, y, groups = grouped
    with pytest.warns(ConvergenceWarning, match=r"fold 0 at \d+ alphas from .* fold 4") as caught:
        model = lasso(groups=groups, max_iter=1).fit(X, y)
    assert len(caught) == 1
    assert len(model.path_.errors) == 100
    assert np.isfinite(model.path_.errors).all()


def test_levels_and_columns_at_predict():
    X = pd.DataFrame({"f": list("abc") * 4, "x": np.arange(12.0)})
    model = lasso(alpha=0.01).fit(X, (X["f"] == "c") + 0.1 * X["x"])
    whole = model.predict(X)
    close(model.predict(X[X["f"] != "b"]), whole[X["f"] != "b"])
    close(model.predict(X[2:3]), whole[2:3])
    with pytest.raises(ValueError, match=r"'f'.*'d'|'d'.*'f'"):
        model.predict(X.replace("a", "d"))
    close(model.predict(X[["x", "f"]]), whole)


@pytest.mark.parametrize("estimator", [GroupRegressor, InteractionRegressor])
def test_rounding_is_not_fitted_as_signal(estimator):
    X, y = np.array([[1], [1], [1], [1 - 6e-8]], dtype=np.float32), [0, 0, 0, 4]
    for table in X, pd.DataFrame(X):
        model = estimator(alpha=0.1).fit(table, y)
        assert (model.coef_.tolist(), model.intercept_) == ([0], 1)
        assert verify(model, table, y).passed
    assert estimator(alpha=0.1).fit(X.astype(float), y).coef_[0] < -1e7  # as doubles, the values do differ


@pytest.mark.parametrize("standardize", ["group", "column", False])
def test_a_groups_rounding_is_no_direction_of_it(standardize):
    rng = np.random.default_rng(0)
    inches = rng.standard_normal(50)
    X, y = np.c_[inches, 2.54 * inches].astype(np.float32), inches + rng.standard_normal(50)
    model = lasso(alpha=1e-3, groups=[0, 0], standardize=standardize).fit(X, y)
    assert np.abs(model.coef_).max() < 2 and model.summary()["df"].tolist() == [1]
    assert verify(model, X, y).passed


def test_sparse_group_lasso_threshold():
    # Half of each norm, so alpha is twice that of l2 + l1.
    model = GroupRegressor(
        SparseGroupLasso(0.5), groups=[0, 0], group_weights=1, alphas=[4.001, 3], tol=1e-11
    )
    X, y = H[:, :2], H[:, :2] @ [4, 1]
    close(model.path(X, y).coefs, [[0, 0], [1, 0]])
    assert model.set_params(alphas=1).path(X, y).alphas[0] == pytest.approx(4)
