"""What the group solver and the folds do only on large problems, against direct computations."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.model_selection import KFold, ShuffleSplit

from structsparse import GroupClassifier, GroupRegressor, tuning
from structsparse.models import condense
from structsparse.penalties import GroupLasso, GroupSCAD

FAMILIES = {
    "gaussian": (GroupRegressor(), lambda eta: eta, lambda rng, mean: rng.normal(mean)),
    "logistic": (GroupClassifier(), expit, lambda rng, mean: rng.binomial(1, mean)),
    "poisson": (GroupRegressor(family="poisson"), np.exp, lambda rng, mean: rng.poisson(mean)),
}


@pytest.mark.parametrize("large", [False, True], ids=["whole", "screened"])
@pytest.mark.parametrize(("n", "width"), [(100, 300), (70, 36), (1500, 36)], ids=["wide", "narrow", "tall"])
@pytest.mark.parametrize("penalty", [GroupLasso(), GroupSCAD()], ids=repr)
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("weighted", [False, True], ids=["plain", "weighted"])
def test_certificates_along_a_path_are_true(family, penalty, n, width, large, weighted, monkeypatch):
    if large:
        monkeypatch.setattr(tuning, "COMPLETE_ENTRIES", 0)
        monkeypatch.setattr(tuning, "GRAM_COLUMNS", (0, 0))
    (model, link, draw), rng = FAMILIES[family], np.random.default_rng(n)
    X = rng.standard_normal((n, width)) + 0.7 * rng.standard_normal((n, 1))
    X, weights, offset = X - X.mean(axis=0), rng.uniform(0.5, 2, n) ** weighted, rng.normal(0, 0.2, n)
    y = draw(rng, link(0.2 * X[:, :6].sum(axis=1) + offset))
    ratio = 0.4 if n < 4 * width and family != "gaussian" else None  # short of separation
    options = {"penalty": penalty, "groups": np.arange(width) // 3, "alpha_min_ratio": ratio, "alphas": 60}
    path = clone(model).set_params(standardize=False, **options).path(X, y, weights, offset)
    centred = X - np.average(X, axis=0, weights=weights)
    for alpha, coef, intercept, certificate in zip(
        path.alphas, path.coefs, path.intercepts, path.certificates
    ):
        residual = weights * (y - link(intercept + X @ coef + offset)) / weights.sum()
        blocks, gradient = coef.reshape(-1, 3), (residual @ centred).reshape(-1, 3)
        norms = np.linalg.norm(blocks, axis=1)
        pull = penalty.derivative(norms, alpha * 3**0.5)
        miss = np.linalg.norm(gradient - (pull / np.maximum(norms, 1e-300))[:, None] * blocks, axis=1)
        worst = max((miss - pull * (norms == 0)).max(), abs(residual.sum())) / path.alphas[0]
        assert worst - 1e-13 <= certificate.kkt <= 1e-7
    assert path.n_selected[0] == 0 < path.n_selected[1]


@pytest.fixture
def condensed(monkeypatch):
    """Records, for each fold, whether it was condensed."""
    record, training = [], condense.Condenser.training

    def watched(self, rows):
        sample = training(self, rows)
        record.append(sample is not None)
        return sample

    monkeypatch.setattr(tuning, "CONDENSED_ROWS", 0)
    monkeypatch.setattr(condense.Condenser, "training", watched)
    return record


def refitted_errors(model, X, y, weights, offset):
    total = 0.0
    for train, test in model.cv:
        path = model.path(X[train], y[train], weights[train], offset[train])
        misses = y[test] - offset[test] - path.intercepts[:, None] - path.coefs @ X[test].T
        total += misses**2 @ weights[test]
    return total / sum(weights[test].sum() for _, test in model.cv)


@pytest.mark.parametrize(
    "splitter", [KFold(4), ShuffleSplit(4, train_size=0.6, test_size=0.2, random_state=0)]
)
@pytest.mark.parametrize("standardize", ["group", "column", False])
def test_condensed_folds_give_the_errors_of_separate_fits(standardize, splitter, condensed):
    rng = np.random.default_rng(0)
    u, Z = rng.uniform(20, 30, 300), rng.standard_normal((300, 5))
    # Raw powers, a group that repeats a column, a constant, and a column in two groups.
    X = np.c_[u, u**2 / 50, u**3 / 2000, Z[:, :2], 2 * Z[:, 1], np.full(300, 0.1), Z[:, 2:], Z[:, 4]]
    y = 1e4 + np.sin(u) + Z[:, 0] + 0.3 * Z[:, 2] + rng.standard_normal(300)
    weights, offset = rng.integers(0, 3, 300).astype(float), rng.standard_normal(300)
    options = {"groups": [0, 0, 0, 1, 1, 1, 2, 3, 3, 4, 5], "cv": list(splitter.split(X)), "tol": 1e-10}
    model = GroupRegressor("lasso", standardize=standardize, alphas=np.geomspace(1, 0.01, 8), **options)
    errors = model.fit(X, y, weights, offset).path_.errors
    assert condensed == [True] * 4
    np.testing.assert_allclose(errors, refitted_errors(model, X, y, weights, offset), rtol=1e-8)


def test_folds_that_subtraction_would_spoil_are_fitted_on_their_rows(condensed):
    rng = np.random.default_rng(0)
    X = np.c_[pd.get_dummies(np.r_[3, rng.integers(3, size=199)]).to_numpy()[:, 1:], rng.normal(size=200)]
    y = X @ [1, -1, 5, 0.5] + rng.standard_normal(200)
    X[60, 3], folds = 1e9, list(KFold(4).split(X))  # the first fold loses a level, the second an outlier
    folds[2] = np.r_[folds[2][0], folds[2][0][:30]], folds[2][1]
    model = GroupRegressor("lasso", groups=[0, 0, 0, 1], alphas=[0.3, 0.1], cv=folds, tol=1e-10).fit(X, y)
    assert condensed == [False, False, False, True]
    expected = refitted_errors(model, X, y, np.ones(200), np.zeros(200))
    np.testing.assert_allclose(model.path_.errors, expected, rtol=1e-8)
