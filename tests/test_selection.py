"""Paths, and the choice of alpha on them."""

from threading import Event

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import GroupKFold, KFold, cross_val_score

from structsparse import GroupClassifier, GroupRegressor, InteractionRegressor
from structsparse.models.paths import Trace

ALPHAS = [0.3, 0.1, 0.03]


@pytest.mark.parametrize(
    ("model", "scoring", "judge", "factor"),
    [
        (GroupRegressor("lasso"), None, "neg_mean_squared_error", 1),
        (GroupRegressor("lasso", refit=True), None, "neg_mean_squared_error", 1),
        (InteractionRegressor(refit=True), None, "neg_mean_squared_error", 1),
        (InteractionRegressor(), "neg_mean_absolute_error", "neg_mean_absolute_error", 1),
        (GroupClassifier("lasso"), None, "neg_log_loss", 2),
        (GroupClassifier("lasso"), "roc_auc", "roc_auc", 1),
    ],
    ids=str,
)
def test_the_curve_is_that_of_separate_fits(model, scoring, judge, factor, products):
    X, y = products
    y, folds = np.where(y > 0, "up", "down") if isinstance(model, GroupClassifier) else y, GroupKFold(4)
    subjects = np.arange(120) // 3
    path = model.set_params(alphas=ALPHAS, cv=folds, scoring=scoring).fit(X, y, cv_groups=subjects).path_
    scores = [
        cross_val_score(model.set_params(alpha=a), X, y, groups=subjects, cv=folds, scoring=judge)
        for a in ALPHAS
    ]
    np.testing.assert_allclose(path.errors, -factor * np.mean(scores, axis=1), rtol=1e-5)
    np.testing.assert_allclose(path.standard_errors, factor * np.std(scores, axis=1, ddof=1) / 2, rtol=1e-4)


@pytest.mark.parametrize("scoring", [None, "neg_mean_poisson_deviance"])
def test_offsets_and_weights_reach_the_folds(scoring, products):
    X, rng = products[0], np.random.default_rng(0)
    offset, weights = rng.normal(0, 0.5, 120), rng.uniform(0.5, 2, 120)
    y, train, test = rng.poisson(np.exp(offset + 0.2 * X[:, 0])), slice(90), slice(90, None)
    model = GroupRegressor("lasso", family="poisson", alphas=[0.05], cv=[(train, test)], scoring=scoring)
    error = model.fit(X, y, weights, offset).path_.errors[0]
    model.set_params(alpha=0.05).fit(X[train], y[train], weights[train], offset[train])
    assert error == pytest.approx(
        mean_poisson_deviance(y[test], model.predict(X[test], offset[test]), sample_weight=weights[test])
    )


def test_one_standard_error_picks_a_larger_alpha(grouped):
    X, y, groups = grouped
    least, simple = (
        GroupRegressor("lasso", groups=groups, alpha=rule).fit(X, y) for rule in ("cv", "cv-1se")
    )
    path, best = least.path_, least.path_.errors.argmin()
    assert least.alpha_ == path.alphas[best]
    assert simple.alpha_ == path.alphas[path.errors <= path.errors[best] + path.standard_errors[best]].max()
    assert simple.alpha_ > least.alpha_


@pytest.mark.parametrize(("rule", "cost"), [("aic", 2), ("bic", np.log(80))])
def test_information_criteria_follow_their_formula(rule, cost, grouped):
    X, y, groups = grouped
    model = GroupRegressor(groups=groups, alpha=rule, alphas=30).fit(X, y)
    path = model.path_
    df, squares = 1 + (path.coefs != 0).sum(axis=1), (y - path.intercepts[:, None] - path.coefs @ X.T) ** 2
    np.testing.assert_allclose(path.errors, 80 * np.log(squares.mean(axis=1)) + cost * df * 80 / (79 - df))
    assert set(model.selected_) == {0, 1, 2}


@pytest.mark.parametrize("rule", ["bic", "ebic", "aic"])
def test_a_saturated_fit_does_not_win(rule):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((50, 200))
    y = X[:, :3] @ [3, -3, 3] + rng.standard_normal(50)
    model = GroupRegressor(alpha=rule, alpha_min_ratio=1e-4).fit(X, y)
    assert {0, 1, 2} <= set(model.selected_)
    assert model.path_.n_selected.max() >= 40
    assert len(model.selected_) <= (3 if rule == "ebic" else model.path_.n_selected.max() - 5)


@pytest.mark.parametrize("rule", ["cv", "bic"])
@pytest.mark.parametrize("estimator", [GroupRegressor, InteractionRegressor])
def test_the_grid_is_extended_past_a_best_last_alpha(estimator, rule, products):
    model = estimator(alpha=rule, alphas=10, alpha_min_ratio=0.7).fit(*products)
    assert model.path_.alphas[-1] < model.alpha_ < 0.7 * model.path_.alphas[0]
    assert len(estimator(alpha=rule, alphas=model.path_.alphas[:10]).fit(*products).path_.alphas) == 10


def test_an_early_end_does_not_miss_the_best_alpha():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 15))
    y = X[:, 0] + X[:, 1] + X[:, 0] * X[:, 1] + rng.standard_normal(100)
    short = InteractionRegressor("hiernet").fit(X, y)
    whole = InteractionRegressor("hiernet", alphas=short.path_.alphas[0] * np.geomspace(1, 0.01, 100)).fit(
        X, y
    )
    assert (short.path_.end, whole.path_.end) == ("validation error rose", "last alpha")
    assert short.alpha_ == pytest.approx(whole.alpha_)
    assert InteractionRegressor().path(X[:30], y[:30]).end == "saturation"


def test_max_terms_ends_the_path(products):
    path = InteractionRegressor(max_terms=8).path(*products)
    assert path.end == "max_terms"
    assert path.n_selected[-1] >= 8 > path.n_selected[:-1].max()


def test_a_level_absent_from_a_fold(products):
    X = pd.DataFrame({"x": products[0][:, 0], "f": ["a"] + ["b", "c"] * 59 + ["z"]})
    for model in GroupRegressor(alphas=10), InteractionRegressor(alphas=10, formula="bs(x, df=4) + f"):
        assert np.isfinite(model.fit(X, products[1]).path_.errors).all()


@pytest.mark.parametrize("backend", ["threading", "loky", "dask"])
def test_parallel_folds_give_the_same_curve(backend, products, request):
    if backend == "dask":
        distributed = pytest.importorskip("distributed")
        cluster = distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        )
        request.addfinalizer(cluster.close)
        request.addfinalizer(distributed.Client(cluster).close)
    for estimator in GroupRegressor, InteractionRegressor:
        alone = estimator(alphas=12, cv=KFold(3).split(products[0])).fit(*products)
        with joblib.parallel_config(backend):
            together = estimator(alphas=12, cv=KFold(3), n_jobs=2).fit(*products)
        np.testing.assert_allclose(together.path_.errors, alone.path_.errors, rtol=1e-10)


def test_progress_is_shown_only_on_request_or_on_a_terminal(products, capsys):
    GroupRegressor(alphas=5).fit(*products)
    assert capsys.readouterr().err == ""
    GroupRegressor(alphas=5, verbose=1).fit(*products)
    assert "0/30" in capsys.readouterr().err


def test_information_criteria_refuse_weights_that_cannot_be_counts(products):
    with pytest.raises(ValueError, match="120 weights sum to 1"):
        GroupRegressor(alpha="bic").fit(*products, np.full(120, 1 / 120))


def test_a_path_names_its_columns(products):
    X = pd.DataFrame({"x": products[0][:, 0], "f": list("abc") * 40})
    names = GroupRegressor(alphas=3).path(X, products[1]).terms.column_names
    assert names == GroupRegressor(alpha=0.1).fit(X, products[1]).terms_.column_names
    assert len(names) == 3 and names[0] == "x"


def test_a_failed_fold_stops_the_other_threads(products, monkeypatch):
    second_started, failed, finished, seen = Event(), Event(), Event(), []
    advance = Trace.advance

    def staged(run, alphas, rule):
        first_row = run.sample.rows[0]
        if len(run.sample.rows) == 120:
            return advance(run, alphas, rule)
        if first_row:
            second_started.wait(60)
            raise ArithmeticError
        second_started.set()
        failed.wait(60)
        advance(run, alphas, rule)
        seen.append(len(run.state.alphas))
        finished.set()

    monkeypatch.setattr(Trace, "advance", staged)
    with pytest.raises(ArithmeticError):
        GroupRegressor(cv=KFold(2), n_jobs=2).fit(*products)
    failed.set()
    assert finished.wait(60) and seen == [1]
