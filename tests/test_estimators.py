"""The estimators as scikit-learn and its users meet them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from structsparse import (
    ConvexClassifier,
    ConvexRegressor,
    GroupClassifier,
    GroupRegressor,
    InteractionClassifier,
    InteractionRegressor,
    verify,
)
from structsparse.penalties import CAP, GroupSCAD, Pairwise

ESTIMATORS = [GroupRegressor, GroupClassifier, InteractionRegressor, InteractionClassifier]
regressors = pytest.mark.parametrize("estimator", [GroupRegressor, InteractionRegressor])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [*ESTIMATORS, ConvexRegressor, ConvexClassifier])
def test_scikit_learn_checks(estimator):
    check_estimator(estimator(alphas=8))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [GroupRegressor, InteractionClassifier])
def test_scikit_learn_checks_under_imputation(estimator):
    check_estimator(estimator(alphas=8, on_missing="impute"))


@regressors
def test_column_names_are_recorded(estimator, products):
    X = pd.DataFrame(products[0], columns=list("abcdef"))
    model = estimator(alpha=0.1).fit(X, products[1])
    assert model.feature_names_in_.tolist() == list("abcdef")
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        np.testing.assert_array_equal(model.predict(products[0]), model.predict(X.iloc[:, ::-1]))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_pipeline_grid_search_and_pickle(estimator, products):
    X, y = products
    y = np.where(y + np.cos(np.arange(120)) > 0, "up", "down") if is_classifier(estimator()) else y
    penalty, option = (GroupSCAD(), "a") if "Group" in estimator.__name__ else (CAP(), "q")
    name = estimator.__name__.lower()
    grid = {f"{name}__penalty__{option}": [2.5, 4], f"{name}__alpha": [0.05, 50]}
    search = GridSearchCV(make_pipeline(StandardScaler(), estimator(penalty)), grid, cv=3).fit(X, y)
    best = search.best_estimator_[-1]
    assert best.alpha_ == 0.05
    assert getattr(best.penalty, option) in (2.5, 4)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


@regressors
@pytest.mark.parametrize("solver", ["fast", "conic"])
@pytest.mark.parametrize(
    ("x_scale", "x_shift", "y_scale", "y_shift"),
    [(1e8, 0, 1, 0), (1e-8, 0, 1, 0), (1, 1e9, 1, 0), (1, 0, 1e8, 0), (1, 0, 1e-8, 0), (1, 0, 1, 1e9)],
)
def test_units_do_not_matter(estimator, solver, x_scale, x_shift, y_scale, y_shift, products):
    X, y = products
    plain = estimator(alpha=0.1, groups=[0, 1, 0, 2, 3, 4]).fit(X, y)
    moved = X.copy()
    moved[:, 0] = x_scale * X[:, 0] + x_shift
    model = estimator(alpha=0.1 * y_scale, groups=plain.groups, solver=solver).fit(
        moved, y_scale * y + y_shift
    )
    np.testing.assert_allclose((model.predict(moved) - y_shift) / y_scale, plain.predict(X), atol=1e-6)
    assert model.selected_ == plain.selected_


@pytest.mark.parametrize("scale", [1e8, 1e-8])
@pytest.mark.parametrize("groups", [None, [0, 0, 1, 1, 2, 2]])
def test_an_unstandardised_column_of_another_size_leaves_the_rest_exact(scale, groups, products):
    X, y = products[0] * [scale, 1, 1, 1, 1, 1], products[1]
    fast, conic = (
        GroupRegressor("lasso", alpha=0.1, groups=groups, standardize=False, solver=solver).fit(X, y)
        for solver in ("fast", "conic")
    )
    assert fast.coef_[1] < -0.1
    np.testing.assert_allclose(fast.predict(X), conic.predict(X), atol=1e-6)


@regressors
@pytest.mark.parametrize("dtype", [int, bool, np.float32, "Int64", "Float64", "boolean"])
def test_dtypes(estimator, dtype, products):
    X, y = (products[0] > 1).astype(float), products[1]
    frame = pd.DataFrame(X).astype(dtype)
    np.testing.assert_allclose(
        estimator(alpha=0.05).fit(frame, y).coef_, estimator(alpha=0.05).fit(X, y).coef_
    )


@pytest.mark.parametrize(
    "model", [GroupRegressor("lasso"), GroupRegressor(), InteractionRegressor()], ids=repr
)
def test_duplicated_columns_and_groups(model, products):
    X, y = np.c_[products[0], products[0][:, :2]], products[1]
    report = verify(model.set_params(alpha=0.1, groups=[0, 0, 1, 2, 3, 3, 4, 4]).fit(X, y), X, y)
    assert report.passed, report


@regressors
@pytest.mark.parametrize("alpha", [0.1, "cv", "bic"])
def test_two_rows(estimator, alpha):
    X, y = [[0.0, 1], [1, 3]], [1.0, 2]
    model = estimator(alpha=alpha).fit(X, y)
    assert model.certificate_.converged
    assert model.predict(X).mean() == pytest.approx(1.5)


@regressors
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_that_are_not_finite(estimator, bad, products):
    X, y = products
    spoilt = np.where(np.arange(120) == 7, bad, 1)
    for name, arguments in {
        "Column 0": (X * spoilt[:, None], y),
        "y": (X, y * spoilt),
        "sample_weight": (X, y, spoilt),
        "offset": (X, y, None, spoilt),
    }.items():
        with pytest.raises(ValueError, match=rf"{name}\b.*(NaN|inf)"):
            estimator().fit(*arguments)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (GroupRegressor("SCAD "), "Did you mean 'scad'"),
        (GroupRegressor(CAP()), "cannot take"),
        (InteractionRegressor(GroupSCAD()), "cannot take"),
        (InteractionRegressor(CAP().set_params(q=0.5)), "q must"),
        (GroupRegressor(alpha="cv1se"), "cv-1se"),
        (GroupRegressor(alpha=-1), "alpha"),
        (GroupRegressor(alphas=[1, np.nan]), "alphas"),
        (GroupRegressor(alpha_min_ratio=2), "alpha_min_ratio"),
        (GroupRegressor(solver="conc"), "conic"),
        (GroupRegressor(standardize="groups"), "standardize"),
        (GroupRegressor(family="binomial"), "family"),
        (GroupRegressor(family="poisson"), "negative"),
        (GroupRegressor(groups=[0, 1]), "2 labels"),
        (GroupRegressor(group_weights={"q": 1}), "'q'"),
        (GroupRegressor(group_weights=-1), "group_weights"),
        (GroupRegressor(lla_steps=1.5), "lla_steps"),
        (GroupRegressor(cv=1), "cv"),
        (InteractionRegressor(pairs=[(0, 9)]), "9"),
        (InteractionRegressor(pairs=[(1, 1)]), "squares=True"),
        (InteractionRegressor(Pairwise(), squares=True), "Pairwise"),
    ],
)
def test_bad_options_are_named(model, cause, products):
    with pytest.raises(ValueError, match=cause):
        model.fit(*products)


def test_wrong_lengths(products):
    X, y = products
    with pytest.raises(ValueError, match="120 rows, but y has 119"):
        GroupRegressor().fit(X, y[1:])
    with pytest.raises(ValueError, match="sample_weight"):
        GroupRegressor().fit(X, y, np.ones(3))


@regressors
def test_the_iteration_limit_is_reported(estimator, products):
    with pytest.warns(ConvergenceWarning, match=r"tol=1e-07 with max_iter=1: .*kkt \d"):
        model = estimator(alpha=0.01, max_iter=1).fit(*products)
    assert not model.certificate_.converged
    assert model.certificate_.kkt > 1e-7


def test_inputs_and_estimator_are_left_alone(grouped):
    X, y, groups = grouped
    for array in (X, y):
        array.flags.writeable = False
    model = GroupRegressor(groups=groups, alphas=5)
    model.path(X, y)
    assert not hasattr(model, "n_features_in_")
    assert hasattr(model.fit(X, y), "path_")
    assert not hasattr(model.set_params(alpha=0.1).fit(X, y), "path_")


@regressors
def test_the_reference_level_does_not_matter(estimator, products):
    X = pd.DataFrame({"x": products[0][:, 0], "f": pd.cut(products[0][:, 1], 3, labels=list("abc"))})
    other = X.assign(f=X["f"].cat.reorder_categories(list("cab")))
    first, second = (estimator(alpha=0.03).fit(frame, products[1]) for frame in (X, other))
    assert "f" in first.selected_
    np.testing.assert_allclose(first.predict(X), second.predict(other), atol=1e-7)


def test_summary_names_terms_and_measures_their_effects(products):
    X, y = pd.DataFrame(products[0], columns=list("abcdef")), products[1]
    model = InteractionRegressor(alpha=0.15, formula="poly(a, 2) + b + c").fit(X, y)
    table = model.summary().set_index("term")
    assert ("poly(a, 2)", "b") in model.selected_
    assert table.loc["poly(a, 2):b", "df"] == 2
    assert (
        list(table.loc["poly(a, 2):b", "coef"].values()) == model.interaction_coef_.toarray()[:2, 2].tolist()
    )
    assert table.loc["b", "effect"] == pytest.approx(abs(model.coef_[2]) * X["b"].std(ddof=0))
    assert table["effect"].is_monotonic_decreasing


def test_a_classifier_scores_with_an_offset(products):
    X, y = products[0], products[1] > 0
    assert GroupClassifier(alpha=1.0).fit(X, y).score(X, y, offset=np.where(y, 9, -9)) == 1
