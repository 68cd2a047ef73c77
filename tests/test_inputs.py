"""Offsets, weights, row labels, other libraries' frames and scorers, on inputs with known answers."""

import threading

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import make_scorer, max_error
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneOut
from sklearn.pipeline import make_pipeline

from structsparse import GroupClassifier, GroupRegressor, InteractionRegressor, verify
from structsparse.models.terms import Terms, as_table


@pytest.fixture
def counts():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"u": rng.normal(size=60), "f": list("abc") * 20, "days": rng.integers(1, 30, 60)})
    return X, pd.Series(rng.poisson(X.days * np.exp(0.5 * X.u + 0.4 * (X.f == "b"))))


def poisson(formula, **options):
    return GroupRegressor("lasso", family="poisson", formula=formula, **{"alpha": 0.1} | options)


@pytest.mark.parametrize("formula", [None, "f", "C(f, Treatment('b'))"])
def test_a_factor_without_intercept_keeps_every_level(formula):
    X = pd.DataFrame({"f": list("aabbcc")})
    model = GroupRegressor(alpha=0, fit_intercept=False, formula=formula).fit(X, [0, 2, 3, 5, 8, 10])
    assert_allclose(model.predict(X), [1, 1, 4, 4, 9, 9])


@pytest.mark.parametrize("formula", [None, "f + g"])
def test_no_reference_matters_without_intercept(counts, formula):
    X, y = counts[0][["f"]].assign(g=list("pq") * 30), counts[1]
    other = X.astype({"f": pd.CategoricalDtype(list("cab")), "g": pd.CategoricalDtype(list("qp"))})
    model = GroupRegressor("lasso", alpha=0.5, fit_intercept=False, formula=formula)
    assert_allclose(model.fit(X, y).predict(X), model.fit(other, y).predict(other), atol=1e-6)


def test_knots_follow_the_weights():
    X, weights = pd.DataFrame({"x": np.arange(10)}), [5, 5, 5, 1, 1, 1, 1, 1, 1, 1]
    model = GroupRegressor(alpha=0, formula="bs(x, df=2, degree=1)").fit(X, abs(X.x - 2), weights)
    assert_allclose(model.predict(X), abs(X.x - 2), atol=1e-9)


@pytest.mark.parametrize(
    "term",
    [
        "bs(u, df=7)",
        "bs(days, 6, degree=2, lower_bound=3)",
        "cr(u, df=4)",
        "cr(u, df=4, constraints='center')",
        "cc(u, df=4, constraints='center')",
        "poly(u, 3)",
        "scale(u)",
        "center(u)",
        "standardize(u)",
        "bs(scale(u), df=5)",
    ],
)
def test_learnt_transforms_read_weights_as_repeated_rows(counts, term):
    X, weights = counts[0], np.arange(60.0) % 5
    repeated, _ = Terms.learn(X.iloc[np.arange(60).repeat(weights.astype(int))], term)
    assert_allclose(Terms.learn(X, term, weights=weights)[1], repeated.matrix(X), atol=1e-12)
    assert_allclose(Terms.learn(X, term, weights=np.full(60, 1 / 60))[1], Terms.learn(X, term)[1], atol=1e-12)


def test_polynomials_are_held_at_the_ends():
    X, new = pd.DataFrame({"x": np.arange(6.0)}), pd.DataFrame({"x": [-9, 2.5, 10]})
    held, raw = (GroupRegressor(alpha=0, formula=term) for term in ("poly(x, 3)", "poly(x, 3, raw=True)"))
    assert_allclose(held.fit(X, X.x**3).predict(new), [0, 2.5**3, 125], atol=1e-8)
    assert_allclose(raw.fit(X, X.x**3).predict(new), new.x**3)


def test_formulas_keep_formulaics_meaning(counts):
    X = counts[0]
    assert Terms.learn(X, "C(f, contr.SAS())")[0].levels == {"f": ["c", "a", "b"]}
    assert Terms.learn(X, "C(f, contr.SAS('b'))")[0].levels == {"f": ["b", "a", "c"]}
    scaled = (X.u - X.u.mean()) / X.u.std()
    assert_allclose(Terms.learn(X, "I(scale(u) + scale(u)**2)")[1][:, 0], scaled + scaled**2)
    assert_array_equal(Terms.learn(X, "u %in% f")[1], Terms.learn(X, "f + f:u")[1])
    with pytest.raises(ValueError, match=r"between `u` and `log\(days\)`"):
        Terms.learn(X, "u log(days)")


@pytest.mark.parametrize("scoring", [None, "neg_mean_poisson_deviance"])
@pytest.mark.parametrize("share", [0, 0.3])
def test_an_offset_in_the_formula_travels_with_the_frame(counts, scoring, share):
    X, y = counts
    options = {"alpha": "cv", "alphas": 6, "scoring": scoring}
    passed = poisson("u + f", **options).fit(X, y, offset=np.log(X.days))
    rest = {"offset": share * np.log(X.days)} if share else {}
    model = poisson(f"u + offset({1 - share} * log(days)) + f", **options).fit(X, y, **rest)
    assert model.terms_.labels == ["u", "f"]
    assert_allclose(model.path_.errors, passed.path_.errors)
    assert_allclose(model.predict(X, **rest), passed.predict(X, np.log(X.days)))
    assert verify(model, X, y, **rest).passed


def test_an_offset_in_a_search_over_a_pipeline(counts):
    X, y = counts
    pipeline = make_pipeline(poisson(". - days + offset(log(days))"))
    search = GridSearchCV(pipeline, {"groupregressor__alpha": [0.1, 100]}, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.8
    assert_allclose(search.predict(X.assign(days=2 * X.days)), 2 * search.predict(X))
    with pytest.raises(ValueError, match="no column 'days'"):
        search.predict(X[["u", "f"]])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("u:offset(days)", "term of its own"),
        ("u * offset(days)", "term of its own"),
        ("u - offset(days)", "term of its own"),
        ("u + log(offset(days))", "term of its own"),
        ("offset(days)", "needs terms"),
        ("u + offset(f)", "one number for each row"),
        ("u + offset(scale(days))", "that row alone"),
        ("u + offset(log(days - days))", "infinite"),
        ("u + offset(gappy)", "'gappy' has a missing value.*never imputed"),
    ],
)
def test_bad_offsets(counts, formula, message):
    X, y = counts
    with pytest.raises(ValueError, match=message):
        poisson(formula, on_missing="impute").fit(X.assign(gappy=X.u.where(X.u > 0)), y)


def test_a_forgotten_offset_is_an_error(counts):
    X, y = counts
    model = poisson("u").fit(X, y, offset=np.log(X.days))
    classifier = GroupClassifier("lasso", alpha=0.1).fit(X, y > 15, offset=X.u)
    for method in model.predict, lambda X: model.score(X, y), classifier.predict_proba:
        with pytest.raises(ValueError, match=r"offset=0.*offset\(log"):
            method(X)
    assert_allclose(model.predict(X, offset=0) * X.days, model.predict(X, np.log(X.days)))


@pytest.mark.parametrize("name", ["y", "sample_weight", "offset", "cv_groups"])
def test_rows_in_another_order(counts, name):
    X, y = counts
    ordered = X.sort_values("u")
    given = {"y": y, "sample_weight": X.days, "offset": X.u, "cv_groups": X.f}
    arguments = {key: values.loc[ordered.index] for key, values in given.items()}
    model = GroupRegressor(alphas=3, cv=GroupKFold(3))
    with pytest.raises(ValueError, match=rf"{name}.loc\[X.index\].*{name}.to_numpy\(\)"):
        model.fit(ordered, **arguments | {name: given[name]})
    expected = model.fit(ordered, **arguments).coef_
    assert_array_equal(model.fit(ordered.set_axis(range(100, 160)), **arguments).coef_, expected)
    if name != "cv_groups":
        del arguments["cv_groups"]
        with pytest.raises(ValueError, match="another order"):
            model.score(ordered, **arguments | {name: given[name]})


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["U", "f", "days"], "no column 'U'; the nearest is 'u'"),
        (["U", "F", "DAYS"], "no column 'U'"),
        (["u", "u", "days"], "'u' twice"),
        (["u", "days"], "lacks 'f'"),
    ],
)
def test_a_misspelt_name_in_groups(counts, names, message):
    with pytest.raises(ValueError, match=f"groups.*{message}"):
        GroupRegressor(groups=pd.Series(range(len(names)), names)).fit(*counts)


@pytest.mark.parametrize("name", ["y", "sample_weight", "offset"])
@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.ma.masked_equal([1, 2, 3], 2), "NaN"),
        (np.arange(3).astype("datetime64[D]"), "dates"),
        (pd.Series(pd.date_range("2020", periods=3, tz="UTC")), "dates"),
        (pd.to_timedelta([1, 2, 3], "D"), "durations"),
    ],
)
def test_masks_and_dates_are_refused(name, values, message):
    with pytest.raises(ValueError, match=rf"{name}\b.*{message}"):
        GroupRegressor(alpha=0.1).fit(np.eye(3), **{"y": [1, 2, 4], name: values})


def test_masked_classes_and_an_array_of_dates_are_refused():
    with pytest.raises(ValueError, match=r"y has a missing value.*row 2"):
        GroupClassifier(alpha=0.1).fit(np.eye(3), np.ma.array(list("aba"), mask=[0, 0, 1]))
    with pytest.raises(ValueError, match="X holds dates"):
        GroupRegressor(alpha=0.1).fit(np.arange(3).astype("datetime64[D]")[:, None], [1, 2, 4])


def test_polars_frames_read_as_pandas_frames():
    pl = pytest.importorskip("polars")
    columns = {
        "e": ["a", "b", "c", None],
        "k": ["3", "1", "2", "1"],
        "s": ["u", None, "v", "u"],
        "n": [1, None, 3, 4],
        "b": [True, False, None, True],
    }
    frame = pl.DataFrame(columns, schema_overrides={"e": pl.Enum(["c", "b", "z", "a"]), "k": pl.Categorical})
    pandas = pd.DataFrame(columns).astype({"e": pd.CategoricalDtype(list("cbza")), "k": "category"})
    terms, matrix = Terms.learn(as_table(frame), impute=True)
    assert terms.levels == {"e": ["c", "b", "a", None], "k": ["1", "2", "3"], "s": ["u", "v", None]}
    assert_array_equal(matrix, Terms.learn(pandas, impute=True)[1])
    model = GroupRegressor(alpha=0.1, on_missing="impute").fit(frame, pl.Series([1.0, 2, 5, 3]))
    shuffled = frame.select(reversed(frame.columns)).with_columns(extra=pl.Series([[1, 2]] * 4))
    assert_array_equal(model.predict(shuffled), model.predict(pandas))
    with pytest.raises(ValueError, match="Collect it"):
        model.predict(frame.lazy())


def test_precision_is_that_of_the_users_types():
    half, single, double = (np.finfo(kind).eps for kind in (np.float16, np.float32, np.float64))
    X = pd.DataFrame({"h": np.float16([1, 2, 4]), "s": pd.array([1, None, 3], "Float32"), "f": list("aab")})
    assert Terms.learn(X, impute=True)[0].precision.tolist() == [half, single, double, double]
    terms, _ = Terms.learn(X, "log(s) + I(h + s) + h:f + C(h)", impute=True)
    assert terms.precision.tolist() == [single, double, half, double, half, half, double, double]
    for dtype, expected in (np.float16, half), (np.float32, single), (np.int8, double):
        terms, matrix = Terms.learn(as_table(np.eye(2, dtype=dtype)))
        assert (terms.precision.tolist(), matrix.dtype) == ([expected] * 2, np.float64)


def test_too_many_levels_for_a_formula_are_refused_by_name():
    X = pd.DataFrame({"code": pd.Categorical(np.arange(100_000) // 2)})
    with pytest.raises(ValueError, match=r"code.*too many levels.*49,999 columns"):
        GroupRegressor(formula="C(code)").fit(X, np.arange(100_000))


@pytest.mark.parametrize("labels", [(0, 1), ("no", "yes")])
def test_the_log_loss_of_one_held_out_row(labels):
    X, y = np.arange(8.0)[:, None], np.take(labels, [0, 0, 1, 0, 1, 0, 1, 1])
    model = GroupClassifier("lasso", alphas=[0.2, 0.05], cv=LeaveOneOut(), scoring="neg_log_loss")
    assert_allclose(model.fit(X, y).path_.errors, [0.8837, 0.8631], atol=5e-5)


@pytest.mark.parametrize(
    "scoring",
    [make_scorer(max_error, greater_is_better=False), lambda model, X, y: -max_error(y, model.predict(X))],
)
def test_a_scorer_that_takes_no_weights(products, scoring):
    (X, y), weights = products, 1 + np.arange(120) // 30
    options = {"cv": KFold(3), "scoring": scoring}
    with pytest.warns(UserWarning, match="scorer takes no sample_weight") as caught:
        model = GroupRegressor("lasso", alphas=[0.3, 0.1], **options).fit(X, y, weights)
    assert len(caught) == 1
    with pytest.warns(UserWarning, match="sample_weight"):
        search = GridSearchCV(GroupRegressor("lasso"), {"alpha": [0.3, 0.1]}, **options)
        search.fit(X, y, sample_weight=weights)
    assert_allclose(model.path_.errors, -search.cv_results_["mean_test_score"], rtol=1e-6)


def test_joblibs_configuration_sets_the_jobs(products):
    both = threading.Barrier(2, timeout=60)

    def scorer(model, X, y):
        both.wait()  # only folds that run at once get past this
        return model.score(X, y)

    with joblib.parallel_config(n_jobs=2):
        model = GroupRegressor(alphas=[0.1], cv=2, scoring=scorer).fit(*products)
    assert_allclose(model.path_.errors, model.set_params(scoring="r2").fit(*products).path_.errors)


@pytest.mark.parametrize("estimator", [GroupRegressor, InteractionRegressor])
def test_the_multiprocessing_backend(products, estimator):
    alone = estimator(alphas=4).fit(*products)
    with joblib.parallel_config("multiprocessing", n_jobs=2):
        assert_allclose(estimator(alphas=4).fit(*products).path_.errors, alone.path_.errors, rtol=1e-10)
