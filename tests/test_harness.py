"""The harness passes right answers, and catches wrong ones."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import hadamard
from sklearn.linear_model import Lasso

from structsparse import GroupClassifier, GroupRegressor, InteractionRegressor, verify
from structsparse.harness.sweep import SUITES, sweep
from structsparse.penalties import CAP, GroupSCAD, HierarchicalSCAD
from structsparse.penalties.group import Fold


@pytest.mark.parametrize("suite", SUITES)
def test_both_solvers_agree(suite):
    results = sweep([suite], 2 * max(len(SUITES[suite]), 9), seed=1)
    assert results["agreed"].all(), results[~results["agreed"]].T
    assert (results["selected"] > 0).all()
    assert results["objective_gap"].abs().max() < 1e-8
    assert results["fitted_gap"].max() < 1e-6


@pytest.mark.parametrize("penalty", ["lasso", "scad"])
@pytest.mark.parametrize("fault", ["none", "group weight", "factor of 2", "dropped group", "early stop"])
def test_planted_faults(penalty, fault, grouped):
    X, y, groups = grouped
    changes = {
        "group weight": {"group_weights": {3: 0.1}},
        "factor of 2": {"alpha": 0.3},
        "early stop": {"tol": 0.1},
    }
    theirs = GroupRegressor(penalty, alpha=0.15, groups=groups).set_params(**changes.get(fault, {}))
    coef = theirs.fit(X * (groups != 1) if fault == "dropped group" else X, y).coef_
    report = verify(
        GroupRegressor(penalty, alpha=0.15, groups=groups), X, y, coef=coef, intercept=theirs.intercept_
    )
    assert report.passed == (fault == "none"), report
    assert report.passed or (report.verdict == "not optimal" and "FAILED" in str(report))


class WrongTable(CAP):
    def table(self, layout):
        return super().table(layout)._replace(weight=1.01)


class WrongFold(GroupSCAD):
    fold = Fold(1.0, 1 / 3)


@pytest.mark.parametrize(
    "model", [InteractionRegressor(WrongTable(), alpha=0.1), GroupRegressor(WrongFold(), alpha=0.35)]
)
def test_a_slip_that_the_certificate_shares_is_caught(model, products):
    assert model.fit(*products).certificate_.converged
    assert not verify(model, *products).passed


def test_a_changed_model_fails(products):
    model = InteractionRegressor(alpha=0.1).fit(*products)
    model.intercept_ += 1e-4
    assert not verify(model, *products).passed


def test_another_programs_answer(grouped):
    X, y, _ = grouped
    model = GroupRegressor("lasso", alpha=0.2, standardize=False)
    exact, rough = (Lasso(alpha=0.2, tol=tol).fit(X, y) for tol in (1e-13, 1e-2))
    assert verify(model, X, y, coef=exact.coef_, intercept=exact.intercept_, tolerance=1e-6).same_support
    assert verify(model, X, y, coef=exact.coef_ + 1e-10).passed
    assert verify(model, X, y, coef=pd.Series(exact.coef_).add_prefix("x")[::-1]).passed
    assert not verify(model, X, y, coef=rough.coef_).passed
    with pytest.raises(ValueError, match="18 columns"):
        verify(model, X, y, coef=exact.coef_[1:])


def test_products_in_the_papers_order(products):
    X, y = products
    model = InteractionRegressor(alpha=0.1, groups=[0, 1, 0, 2, 3, 2]).fit(X, y)
    matrix = model.interaction_coef_.toarray()
    assert verify(model, X, y, coef=model.coef_, interaction_coef=matrix[np.triu_indices(6, 1)]).passed
    assert verify(model, X, y, coef=np.r_[model.coef_, matrix[np.triu_indices(6, 1)]]).passed
    with pytest.raises(ValueError, match="upper-triangular"):
        verify(model, X, y, coef=model.coef_, interaction_coef=matrix + matrix.T)
    matrix[0, 2] = 1
    assert "excludes" in verify(model, X, y, coef=model.coef_, interaction_coef=matrix).reason


def test_a_product_without_its_parent_is_counted(products):
    model = InteractionRegressor(alpha=0.1).fit(*products)
    coef = model.coef_ * (np.arange(6) != 1)
    report = verify(model, *products, coef=coef, interaction_coef=model.interaction_coef_)
    assert report.hierarchy_violations == sum(isinstance(t, tuple) and 1 in t for t in model.selected_) > 0


def test_local_minima_and_saddles():
    # Either of two near twins can carry the signal alone. Sharing it in SCAD's concave range is a saddle.
    h = hadamard(8)[:, 1:3]
    X, y = h @ [[0.99**0.5, 0.99**0.5], [0.1, -0.1]], h @ [4, 0.01]
    model = GroupRegressor(alpha=0.9).fit(X, y)
    own = verify(model, X, y)
    assert (own.verdict, own.strict_local_minimum, model.selected_) == ("local minimum", True, [0])
    other = verify(model, X, y, coef=[0, X[:, 1] @ y / 8])
    assert (other.passed, other.verdict) == (True, "another local minimum")
    shared = np.linalg.solve(X.T @ X / 8 - np.eye(2) / 2, X.T @ y / 8 - 3 * 0.9 / 2)
    assert verify(model, X, y, coef=shared).verdict == "saddle point"


def test_duplicates_are_reported_as_not_unique(grouped):
    X, y = np.c_[grouped[0], grouped[0]], grouped[1]
    report = verify(GroupRegressor("lasso", alpha=0.2), X, y)
    assert report.passed and report.same_support is None


@pytest.mark.parametrize(
    "model",
    [
        InteractionRegressor(alpha=0.4),
        InteractionRegressor(HierarchicalSCAD(CAP()), alpha=0.4),
        GroupRegressor(alpha=0.3, lla_steps=2),
    ],
    ids=repr,
)
def test_past_the_conic_limit(model):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 7000 if isinstance(model, GroupRegressor) else 150))
    y = 2 * X[:, 0] + 2 * X[:, 1] + X[:, 0] * X[:, 1] + 0.5 * rng.standard_normal(200)
    report = verify(model.fit(X, y), X, y)
    assert report.passed and "dual bound" in report.scope
    products = getattr(model, "interaction_coef_", None)
    lacking = model.coef_ * (np.arange(X.shape[1]) != 1)
    assert verify(model, X, y, coef=lacking, interaction_coef=products).objective_gap > 0.1
    with pytest.raises(ValueError, match="limits are 6,000 columns"):
        model.set_params(solver="conic").fit(X, y)


def test_weights_must_be_passed_again(products):
    X, y, weights = products[0], products[1] > 0, np.linspace(1, 3, 120)
    model = GroupClassifier("lasso", alpha=0.05).fit(X, y, weights)
    with pytest.raises(ValueError, match="sample_weight"):
        verify(model, X, y)
    assert verify(model, X, y, sample_weight=weights).passed
