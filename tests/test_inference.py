import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from structsparse import ConvexRegressor, GroupClassifier, GroupCox, GroupRegressor, InteractionRegressor
from structsparse.inference import held_out_error, marginal_fdr, split_inference, stability_selection
from structsparse.inference.stability_bound import Bound
from structsparse.inference.study import Study
from structsparse.losses import Gamma, Huber, NegativeBinomial, Quantile
from structsparse.penalties import OverlappingGroupLasso, SparseGroupLasso
from structsparse.plots import plot_intervals, plot_stability


@pytest.fixture
def table():
    """Twenty columns in unlike units and a factor, of which a, b and the factor matter."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 20)), columns=list("abcdefghijklmnopqrst"))
    X["ward"] = rng.choice(["east", "north", "west"], 300)
    eta = X.a - 0.8 * X.b + 1.6 * (X.ward == "west")
    return X.assign(b=100 + 10 * X.b), eta, rng


def halves_of(model, X, y, count):
    return Study.of("test", model, X, y, None).halves(count)


def outcome(kind, eta, rng):
    """A model, and a response for it."""
    return {
        "gaussian": lambda: (GroupRegressor(), rng.normal(eta)),
        "huber": lambda: (GroupRegressor(family=Huber(1.0)), eta + rng.standard_t(2, len(eta))),
        "classes": lambda: (GroupClassifier(), np.where(rng.logistic(2.5 * eta - 1) > 0, "yes", "no")),
        "poisson": lambda: (GroupRegressor(family="poisson"), rng.poisson(np.exp(eta))),
        "overdispersed": lambda: (
            GroupRegressor(family=NegativeBinomial(5)),
            rng.poisson(rng.gamma(5, np.exp(eta))),
        ),
        "three classes": lambda: (GroupClassifier(), np.digitize(rng.logistic(3 * eta), [-1, 3])),
        "responses": lambda: (GroupRegressor(), rng.normal(np.c_[eta, -eta / 2]) + rng.normal(size=(300, 1))),
        "cox": lambda: (GroupCox(), np.c_[rng.exponential(np.exp(-1.5 * eta)), rng.random(300) < 0.8]),
        "gamma": lambda: (GroupRegressor(family=Gamma()), rng.gamma(3, np.exp(eta))),
    }[kind]()


@pytest.mark.parametrize(
    "kind",
    [
        "gaussian",
        "huber",
        "classes",
        "poisson",
        "overdispersed",
        "gamma",
        "three classes",
        "responses",
        "cox",
    ],
)
def test_each_method_finds_the_true_terms_under_each_loss(table, kind):
    X, eta, rng = table
    model, y = outcome(kind, eta, rng)
    model.set_params(alphas=30, alpha="bic")
    stable = stability_selection(model, X, y, n_subsamples=20)
    assert set(stable.term[stable.selected]) == {"a", "b", "ward"}
    tests = split_inference(model, X, y, n_splits=5)
    assert set(tests.term[tests.p_value < 0.05]) == {"a", "b", "ward"}
    rates = marginal_fdr(model, X, y)
    assert rates.mfdr[rates.selected == 3].min() < 0.01 and rates.mfdr.iloc[-1] > 0.7
    fitted, empty = held_out_error(model, X, y, cv=3).error
    assert fitted < 0.95 * empty and not hasattr(model, "coef_")


# Stability selection


def test_frequencies_are_those_of_the_first_terms_on_each_halfs_path(table):
    X, eta, rng = table
    X, y, model = X.drop(columns="ward"), rng.normal(eta), GroupRegressor("lasso", alphas=1000, max_terms=4)
    counts = pd.Series(0, X.columns)
    for rows in (half for pair in halves_of(model, X, y, 3) for half in pair):
        entered = model.path(X.iloc[rows], y[rows]).coefs.any(axis=0)
        assert entered.sum() == 4
        counts += entered
    found = stability_selection(model, X, y, n_subsamples=6).set_index("term").frequency
    assert_allclose(found[X.columns], counts / 6)


def test_tied_terms_share_one_place():
    X = np.random.default_rng(0).normal(size=(40, 4))
    X[:, 1] = X[:, 0]
    found = stability_selection(GroupRegressor("lasso", max_terms=1, alphas=3), X, X[:, 0] + X[:, 2])
    assert found.frequency.sum() == pytest.approx(1)


def test_the_bounds_are_shah_and_samworths():
    assert Bound(0.75, 50, False).false_terms(10, 100) == pytest.approx(10**2 / 100 / (2 * 0.75 - 1))
    assert Bound(0.7, 50, True).false_terms(10, 100) == pytest.approx(1 / (2 * (0.4 - 0.01)))
    assert Bound(0.9, 50, True).false_terms(10, 100) == pytest.approx(4 * 0.11 / 1.02)
    assert Bound(0.9, 50, True).false_terms(6, 10) == pytest.approx(3.6 / 0.8)  # too many for the sharper one
    assert Bound(0.75, 50, False).most_taken(2, 100, 50) == 10


def test_halves_are_complementary_and_keep_classes_even_or_groups_whole(table):
    X, eta, _ = table
    y, subjects = (eta > 2.5).to_numpy(), np.arange(300) // 3
    for first, second in halves_of(GroupClassifier(), X, y, 5):
        assert sorted([*first, *second]) == list(range(300)) and abs(y[first].sum() - y[second].sum()) <= 1
    for first, second in Study.of("test", GroupClassifier(), X, y, None).halves(5, subjects):
        assert len(first) == len(second) == 150 and not set(subjects[first]) & set(subjects[second])


def test_products_have_a_quota_of_their_own(table):
    X, eta, rng = table
    found = stability_selection(InteractionRegressor(), X, rng.normal(eta + X.a * X.c), n_subsamples=10)
    is_product = found.term.str.contains(":")
    assert_allclose(
        [found.frequency[~is_product].sum(), found.frequency[is_product].sum()], found.attrs["quotas"]
    )
    assert found.term[is_product].iloc[0] == "a:c" and found.attrs["bound"] <= 1
    assert "main effects" in str(found)


def test_unpenalised_terms_use_none_of_the_quota(table):
    X, eta, rng = table
    model = GroupRegressor(group_weights={"t": 0}, max_terms=1)
    found = stability_selection(model, X, rng.normal(eta), n_subsamples=10).set_index("term").frequency
    assert found["t"] == 1 and found.sum() == pytest.approx(2)


@pytest.mark.parametrize(
    "model",
    [
        GroupRegressor(OverlappingGroupLasso([["a", "b"], ["b", "c"]], latent=True)),
        GroupRegressor("lasso", family=Quantile(), alphas=8, alpha_min_ratio=0.1),
        ConvexRegressor(standardize=True),
    ],
)
def test_stability_selection_takes_any_model(table, model):
    X, eta, rng = table
    found = stability_selection(model, X, rng.normal(eta), n_subsamples=4, threshold=1)
    assert {"a", "b"} <= set(found.term[found.selected]) and found.frequency.sum() <= found.attrs["quotas"][0]


def test_results_do_not_depend_on_the_jobs(table):
    X, eta, rng = table
    y = rng.normal(eta)
    for method, options in (stability_selection, {"n_subsamples": 6}), (split_inference, {"n_splits": 3}):
        one, two = (method(GroupRegressor(alphas=20, n_jobs=jobs), X, y, **options) for jobs in (1, 2))
        pd.testing.assert_frame_equal(one, two)


def test_uncertified_fits_are_reported(table):
    X, eta, rng = table
    X = X.drop(columns="ward").cumsum(axis=1)
    with pytest.warns(ConvergenceWarning, match="fits in stability_selection"):
        found = stability_selection(
            GroupClassifier(max_iter=1, tol=1e-15), X, rng.normal(eta) > 0, n_subsamples=4
        )
    assert "Not certified" in str(found)


# The marginal false discovery rate


def test_expected_false_terms_match_grpregs_formula_over_all_groups(shared):
    known = json.loads((shared / "expected/models/mfdr.json").read_text())
    data = pd.read_csv(shared / "data" / known["data"])
    groups = [g for g, columns in enumerate(known["groups"]) for _ in columns]
    model = GroupRegressor("lasso", groups=groups, alphas=known["alphas"])
    rates = marginal_fdr(model, data[known["columns"]], data.log_rate)
    assert rates.selected.tolist() == known["mfdr"]["selected"]
    assert_allclose(rates.expected_false, known["mfdr"]["expected_false_all_groups"], rtol=1e-6)


@pytest.mark.parametrize("standardize", ["group", "column"])
def test_expected_false_terms_are_as_many_as_noise_gives(standardize):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(1000, 1500, 1)) + rng.normal(size=(1000, 1500, 2))).reshape(1000, -1)
    model = GroupRegressor("lasso", groups=np.arange(3000) // 2, standardize=standardize, alphas=[0.06])
    rates = marginal_fdr(model, X, rng.normal(size=1000))
    assert rates.selected[0] > 25 and rates.mfdr[0] > 0.75


def test_a_fitted_models_own_alpha_is_a_row(table):
    X, eta, rng = table
    y = rng.logistic(eta) > 0
    for model in GroupClassifier(alphas=20).fit(X, y), GroupClassifier("lasso", alpha=0.05).fit(X, y):
        assert marginal_fdr(model, X, y).set_index("alpha").selected[model.alpha_] == len(model.selected_)


# Splitting


def test_one_split_is_least_squares_on_the_other_half_with_bonferronis_factor(table):
    X, eta, rng = table
    model, y = GroupRegressor(alpha=0.3), rng.normal(eta)
    ((train, test),) = halves_of(model, X, y, 1)
    assert clone(model).fit(X.iloc[train], y[train]).selected_ == ["a", "b", "ward"]
    D = np.c_[np.ones(300), X.a, X.b, X.ward == "north", X.ward == "west"][test]
    inverse = np.linalg.inv(D.T @ D)
    coef = inverse @ D.T @ y[test]
    residual = y[test] - D @ coef
    left_out = inverse @ D.T * residual / (1 - np.diag(D @ inverse @ D.T))
    covariances = inverse * (residual @ residual) / 145, left_out @ left_out.T
    error = np.sqrt(max(each[2, 2] for each in covariances))
    statistic = min(coef[3:] @ np.linalg.solve(each[3:, 3:], coef[3:]) for each in covariances)

    found = split_inference(model, X, y, n_splits=1, level=0.9).set_index("term")
    margin = stats.t.isf(0.05 / 3, 145) * error
    expected = [3 * 2 * stats.t.sf(abs(coef[2]) / error, 145), coef[2] - margin, coef[2] + margin, coef[2]]
    assert_allclose(found.loc["b"], expected, rtol=1e-6)
    assert_allclose(found.loc["ward"], [3 * stats.f.sf(statistic / 2, 2, 145), *[np.nan] * 3], rtol=1e-6)
    assert_allclose(found.loc["c"], [1, -np.inf, np.inf, np.nan])


def test_one_split_of_two_classes_is_walds_interval(table):
    X, eta, rng = table
    model, X, y = GroupClassifier(alpha=0.01), X[["a"]], rng.logistic(eta) > 0
    ((_, test),) = halves_of(model, X, y, 1)
    peer = LogisticRegression(C=np.inf, tol=1e-10).fit(X.iloc[test], y[test])
    D, variances = np.c_[np.ones(150), X.a[test]], peer.predict_proba(X.iloc[test]).prod(axis=1)
    margin = stats.norm.isf(0.025) * np.sqrt(np.linalg.inv(D.T * variances @ D)[1, 1])
    found = split_inference(model, X, y, n_splits=1)
    assert_allclose(
        found.loc[0, ["lower", "upper"]].tolist(), peer.coef_[0, 0] + [-margin, margin], rtol=1e-5
    )


def test_one_split_of_survival_is_walds_interval_from_the_partial_likelihood(table):
    X, eta, rng = table
    X, y, strata = X[["a"]], np.c_[rng.exponential(np.exp(-eta)), rng.random(300) < 0.7], X.ward.to_numpy()
    ((_, test),) = Study.of("test", GroupCox(), X, y, None, strata=strata).halves(1)
    x, (time, event), own = X.a.to_numpy()[test], y[test].T, strata[test]
    coef = GroupCox(alpha=0).fit(x[:, None], y[test], strata=own).coef_[0]
    risks = ((time >= time[:, None]) & (own == own[:, None]))[event > 0] * np.exp(coef * x)
    shares = risks / risks.sum(axis=1, keepdims=True)
    margin = stats.norm.isf(0.025) / np.sqrt((shares @ x**2 - (shares @ x) ** 2).sum())
    found = split_inference(GroupCox(alpha=0.01), X, y, n_splits=1, strata=strata)
    assert_allclose(found.loc[0, ["lower", "upper"]].tolist(), [coef - margin, coef + margin], rtol=1e-5)
    with pytest.raises(ValueError, match=r"cannot take \(start, stop\] rows"):
        split_inference(GroupCox(), X, np.c_[y[:, 0] / 2, y])


def test_one_split_of_three_classes_is_walds_test_of_a_table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"exposed": rng.integers(0, 2, 400)})
    y = np.digitize(rng.normal(X.exposed), [0, 1])
    ((_, test),) = halves_of(GroupClassifier(), X, y, 1)
    counts = pd.crosstab(X.exposed[test], y[test]).to_numpy()
    shifts, variances = np.log(counts[1] / counts[0]), (1 / counts).sum(axis=0)
    logs, covariance = shifts[1:] - shifts[0], np.diag(variances[1:]) + variances[0]
    found = split_inference(GroupClassifier(alpha=0.01), X, y, n_splits=1)
    assert_allclose(found.p_value, stats.chi2.sf(logs @ np.linalg.solve(covariance, logs), 2), rtol=1e-3)


@pytest.mark.parametrize("standardize", [True, False])
def test_a_products_interval_is_in_the_datas_units(table, standardize):
    X, eta, rng = table
    y = rng.normal(eta + 0.07 * X.a * (X.b - 100))
    model = InteractionRegressor(alpha=0.2, standardize=standardize, formula="a + I(b - 100) + c + ward")
    found = split_inference(model, X, y, n_splits=5).set_index("term")
    assert 0.03 < found.lower["a:I(b - 100)"] < 0.07 < found.upper["a:I(b - 100)"] < 0.11


def test_an_interval_excludes_zero_where_the_p_value_is_small(table):
    X, eta, rng = table
    y, verdicts = rng.normal(eta / 3), set()
    for level in (0.5, 0.9, 0.999):
        found = split_inference(GroupRegressor(alpha=0.03), X, y, n_splits=6, level=level).dropna(
            subset="lower"
        )
        assert ((found.lower > 0) | (found.upper < 0)).tolist() == (found.p_value < 1 - level).tolist()
        verdicts.add((found.p_value < 1 - level).sum())
    assert len(verdicts) > 1


def test_a_close_rival_that_the_penalty_drops_does_not_lend_its_effect(table):
    X, _, rng = table
    X = X.assign(c=0.9 * X.a + 0.44 * X.c)
    model, y = GroupRegressor(alpha=0.3), rng.normal(X.a + 0.6 * X.c, 0.5)
    assert clone(model).fit(X, y).selected_ == ["a"]
    found = split_inference(model, X, y, n_splits=5).set_index("term")
    assert found.lower["a"] < 1 < found.upper["a"] < 1.4 and found.p_value["c"] == 1


def test_what_the_test_half_cannot_tell_apart_is_not_significant(table):
    X, eta, rng = table
    model = GroupRegressor(alpha=0.1, group_weights={"a": 0, "copy": 0})
    found = split_inference(model, X.assign(copy=X.a), rng.normal(eta), n_splits=3).set_index("term")
    assert found.p_value["a"] == found.p_value["copy"] == 1 and found.p_value["b"] < 1e-6
    separated = split_inference(GroupClassifier("lasso", alpha=0.1), X, X.a > 0, n_splits=3)
    assert (separated.p_value > 0.5).all()
    exact = split_inference(GroupRegressor(alpha=0), X, X.a, n_splits=3)
    assert exact.term[exact.p_value < 0.5].tolist() == ["a"]


# The held-out error


def test_the_held_out_error_is_nested_cross_validation(table):
    X, eta, rng = table
    model, y, folds = GroupRegressor(alphas=20), rng.normal(eta), KFold(3)
    peer = -cross_val_score(model, X, y, cv=folds, scoring="neg_mean_squared_error")
    empty = np.mean([np.mean((y[test] - y[train].mean()) ** 2) for train, test in folds.split(X)])
    found = held_out_error(model, X, y, cv=folds)
    assert_allclose([*found.error, found.standard_error[0]], [peer.mean(), empty, stats.sem(peer)], rtol=1e-6)


def test_groups_reach_the_inner_folds_too(table):
    X, _, rng = table
    subjects = np.arange(300) // 10
    X, y = X.assign(subject=pd.Categorical(subjects)), rng.normal(size=30)[subjects]
    options = {"cv": GroupKFold(3), "cv_groups": subjects}
    fitted, empty = held_out_error(GroupRegressor(alphas=10, cv=GroupKFold(3)), X, y, **options).error
    assert fitted > 0.95 * empty


# Refusals and displays


@pytest.mark.parametrize(
    ("method", "model", "options", "message"),
    [
        (marginal_fdr, InteractionRegressor(), {}, r"marginal_fdr cannot take the penalty CAP"),
        (marginal_fdr, GroupRegressor(SparseGroupLasso()), {}, "the penalty SparseGroupLasso"),
        (marginal_fdr, GroupRegressor("lasso", bounds={"a": (0, None)}), {}, "bounds"),
        (marginal_fdr, GroupRegressor(family=Quantile()), {}, "the loss Quantile"),
        (
            split_inference,
            GroupRegressor(family=Quantile()),
            {},
            "split_inference cannot take the loss Quantile",
        ),
        (split_inference, GroupRegressor(), {"sample_weight": np.arange(300)}, "unequal sample weights"),
        (split_inference, GroupRegressor(), {"level": 95}, "level must lie"),
        (split_inference, GroupRegressor(), {"sample_weight": np.arange(300) < 5}, "at least 8 rows"),
        (split_inference, make_pipeline(GroupRegressor()), {}, "not a Pipeline"),
        (stability_selection, GroupRegressor(), {"threshold": 0.5}, "threshold must lie"),
        (stability_selection, GroupRegressor(), {"n_subsamples": 7}, "must be even"),
        (stability_selection, GroupRegressor(), {"cv_groups": [1, 2]}, "one label for each"),
        (stability_selection, GroupRegressor(group_weights=0), {}, "no term to select"),
    ],
)
def test_refusals_name_their_cause(table, method, model, options, message):
    with pytest.raises(ValueError, match=message):
        method(model, *table[:2], **options)


def test_a_fitted_models_offset_is_not_forgotten(table):
    X, eta, _ = table
    with pytest.raises(ValueError, match="fitted with offset"):
        stability_selection(GroupRegressor(alpha=1).fit(X, eta, offset=X.a), X, eta)


def test_plots_and_pages_show_the_tables_with_names_as_text(table):
    X, eta, rng = table
    X, y, (left, right) = X.rename(columns={"a": "<i>$a$"}), rng.normal(eta), plt.Figure().subplots(1, 2)
    stable = stability_selection(GroupRegressor(), X, y, n_subsamples=10)
    plot_stability(stable, left, max_terms=5)
    assert [bar.get_width() for bar in left.patches] == stable.frequency[:5].tolist()
    assert r"<i>\$a\$" in [label.get_text() for label in left.get_yticklabels()]
    assert "<i>" not in stable._repr_html_() and "at most" in stable._repr_html_()
    tests = split_inference(GroupRegressor(alpha=0.3), X, y, n_splits=3)
    plot_intervals(tests, right)
    b = tests.set_index("term").loc["b", ["lower", "estimate", "upper"]] * X.b.std(ddof=0)
    assert any(np.allclose(line.get_xdata(), b) for line in right.lines[:-1])
    with pytest.raises(ValueError, match="split_inference"):
        plot_intervals(stable)
