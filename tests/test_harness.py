"""The harness passes right answers, and catches wrong ones."""

import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from numba.extending import is_jitted
from scipy.linalg import hadamard
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso

from structsparse import GroupClassifier, GroupRegressor, InteractionRegressor, verify
from structsparse.designs import scaling
from structsparse.designs.screening import ProductScreen
from structsparse.harness.problems import SUITES
from structsparse.harness.sweep import _row, sweep
from structsparse.kernels import storage, stretch
from structsparse.losses import Poisson
from structsparse.penalties import CAP, GroupSCAD, HierarchicalSCAD, HierNet, SparseGroupLasso
from structsparse.penalties.shape import Spline
from structsparse.solvers.fast.memory import ScoreMemory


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
        "early stop": {"max_iter": 1},
    }
    theirs = GroupRegressor(penalty, alpha=0.15, groups=groups).set_params(**changes.get(fault, {}))
    with warnings.catch_warnings(action="ignore"):
        coef = theirs.fit(X * (groups != 1) if fault == "dropped group" else X, y).coef_
    report = verify(
        GroupRegressor(penalty, alpha=0.15, groups=groups), X, y, coef=coef, intercept=theirs.intercept_
    )
    assert report.passed == (fault == "none"), report
    assert report.passed or (report.verdict == "not optimal" and "FAILED" in str(report))


class WrongTable(CAP):
    def table(self, layout):
        table = super().table(layout)
        return table._replace(weight=1.01 * table.weight)


class WrongSpline(GroupSCAD):
    spline = Spline(1.0, 1 / 3)


@pytest.mark.parametrize(
    "model", [InteractionRegressor(WrongTable(), alpha=0.1), GroupRegressor(WrongSpline(), alpha=0.35)]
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


def test_a_fault_in_the_screen_is_caught(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 60))
    y = X[:, 0] + X[:, 1] + X[:, 40] * X[:, 50] + 0.3 * rng.standard_normal(200)
    model = InteractionRegressor(alpha=0.15)
    assert (40, 50) in model.fit(X, y).selected_ and verify(model, X, y).passed
    monkeypatch.setattr(ProductScreen, "_products", lambda *_: [])
    assert model.fit(X, y).certificate_.converged
    report = verify(model, X, y)
    assert report.verdict == "not optimal" and report.kkt > 0.1 and report.objective_gap > 0.1


@pytest.mark.parametrize("estimator", [GroupRegressor, InteractionRegressor])
@pytest.mark.parametrize("fault", ["order", "centre", "divisor"])
def test_a_fault_in_the_scaling_is_caught(estimator, fault, products, monkeypatch):
    gather, centre, whiten = scaling.gather, scaling.centre, scaling.whiten
    name, faulty = {
        "order": ("gather", lambda X, *rest: gather(X.T.reshape(X.shape), *rest)),
        "centre": ("centre", lambda *arguments: 1.01 * centre(*arguments)),
        "divisor": ("whiten", lambda columns, weights, *rest: whiten(columns, weights * 120 / 119, *rest)),
    }[fault]
    monkeypatch.setattr(scaling, name, faulty)
    model = estimator(alpha=0.2).fit(*products)
    assert model.certificate_.converged
    assert verify(model, *products).verdict == "not optimal"


@pytest.mark.parametrize("fault", ["scores", "screen"])
def test_a_fault_in_a_kernel_is_caught(fault, monkeypatch):
    def project_rows(*arguments):
        storage.project_rows(*arguments)
        arguments[-1][:] *= 1.02

    if fault == "scores":
        monkeypatch.setattr("structsparse.designs.columns.project_rows", project_rows)
    else:
        monkeypatch.setattr(ScoreMemory, "recall", lambda memory, _: (0 * memory._scores[0], 0.0, 0.0))
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 5000))
    y = X[:, :3].sum(axis=1) + rng.standard_normal(100)
    with warnings.catch_warnings(action="ignore"):
        model = GroupRegressor("lasso", alpha=0.25).fit(X, y)
    assert verify(model, X, y).verdict == "not optimal"


def test_a_slip_in_a_losss_derivative_is_caught(products):
    class Slipped(Poisson):
        def derivative(self, eta):
            return self.mean(eta) - 1.001 * self.y

        def pointwise(self, eta):
            return self.mean(eta) - 1.001 * self.y * eta + 10

    X, y = products[0], np.abs(products[1]).round()
    model = GroupRegressor("lasso", family=Slipped(), alpha=0.05).fit(X, y)
    assert model.certificate_.converged and not verify(model, X, y).passed


@pytest.mark.parametrize(
    ("model", "p"),
    [
        (GroupRegressor(alpha=0.3), 1200),
        (GroupClassifier(alphas=5, refit=True), 8),
        (GroupRegressor(SparseGroupLasso(0.5), alpha=0.2, groups=np.arange(1200) // 4), 1200),
        (InteractionRegressor(HierarchicalSCAD(CAP()), alpha=0.2), 6),
        (InteractionRegressor(HierNet(strong=False), alpha=0.2), 60),
    ],
    ids=["scad", "refit", "sparse groups", "hierarchical scad", "weak"],
)
def test_verify_and_the_conic_solver_run_no_kernel(model, p, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((150, p))
    y = X[:, 0] + X[:, 1] + X[:, 0] * X[:, 1] + rng.standard_normal(150)
    y = y > 0 if isinstance(model, GroupClassifier) else y
    model.fit(X, y)
    for name, module in list(sys.modules.items()):
        # A conic fit shares the scaling of the estimators.
        if name.startswith("structsparse.") and module is not scaling:
            for attribute in [attribute for attribute, value in vars(module).items() if is_jitted(value)]:
                monkeypatch.setattr(module, attribute, None)
    assert stretch.descend is None
    if p < 10:
        assert clone(model).set_params(solver="conic").fit(X, y).selected_ == model.selected_
    for attribute in ("gather", "mix_rows", "subtract_means", "whiten"):
        monkeypatch.setattr(scaling, attribute, None)
    assert verify(model, X, y).passed


def test_the_alpha_that_is_judged(grouped):
    X, y, _ = grouped
    model, theirs = (GroupRegressor("lasso", alpha=alpha).fit(X, y) for alpha in (0.5, 0.1))
    model.set_params(alpha=0.1)
    report = verify(model, X, y, coef=theirs.coef_)
    assert (report.passed, report.alpha) == (True, 0.1)
    assert not verify(model, X, y, coef=model.coef_).passed
    own = verify(model.set_params(penalty="mcp", standardize=False), X, y)
    assert (own.verdict, own.alpha) == ("optimal", 0.5)
    assert all(words in str(own) for words in ("0.5", "GroupLasso()", "orthonormalised", "all 18 terms"))


def test_a_coefficient_that_changes_no_prediction_still_pays_its_penalty(grouped):
    X, y = np.c_[grouped[0], np.ones(80)], grouped[1]
    model = GroupRegressor("lasso", alpha=0.2, standardize=False).fit(X, y)
    assert verify(model, X, y, coef=model.coef_).passed
    assert not verify(model, X, y, coef=model.coef_ + (np.arange(19) == 18)).passed


@pytest.mark.parametrize("solver", ["fast", "conic"])
@pytest.mark.parametrize("seed", range(4))
def test_one_column_in_two_units_leads_to_no_saddle(seed, solver):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((100, 4))
    X, y = np.c_[X, 2.54 * X[:, 0]], X[:, 0] + X[:, 1] + X[:, 0] * X[:, 1] + 0.5 * rng.standard_normal(100)
    for model in InteractionRegressor(HierarchicalSCAD(CAP()), alpha=0.2), GroupRegressor(alpha=0.25):
        report = verify(model.set_params(solver=solver).fit(X, y), X, y)
        assert report.passed, report
        assert (0 in model.selected_) != (4 in model.selected_)
    model = InteractionRegressor(HierarchicalSCAD(CAP()), alphas=np.geomspace(1, 0.2, 12))
    path = model.path(X, y)
    answer = {"coef": path.coefs[-1], "interaction_coef": path.interaction_coefs[-1]}
    assert verify(model.set_params(alpha=0.2), X, y, **answer).passed


def test_no_fit_is_certified_beside_a_large_gap(products):
    # The tiny weight makes alpha_max so large that any residual is small beside it.
    model = GroupRegressor("lasso", alpha=0.05, group_weights={0: 1e-9}, max_iter=2)
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        model.fit(*products)
    assert not model.certificate_.converged and model.certificate_.kkt < 1e-7 < 1e-4 < model.certificate_.gap
    path = model.set_params(alphas=[0.1, 0.05], max_iter=100_000).path(*products)
    assert all(certificate.converged and certificate.gap <= 1e-4 for certificate in path.certificates)


@pytest.mark.parametrize(
    ("suite", "number"), [("responses", 116), ("multinomial", 63)], ids=["tied latent sets", "a square"]
)
def test_hard_problems_of_the_sweep(suite, number):
    assert _row(suite, 0, number)["agreed"]
