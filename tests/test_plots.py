import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.linear_model import lasso_path
from sklearn.pipeline import make_pipeline

from structsparse import GroupRegressor, InteractionRegressor
from structsparse.plots import plot_cv, plot_effect, plot_interactions, plot_path


@pytest.fixture
def ax():
    figure = Figure(layout="constrained")
    yield figure.subplots()
    figure.draw_without_rendering()


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.uniform(0, 4, 90), "b": rng.normal(size=90), "g": np.tile(list("uvw"), 30)})
    return X, X.a * X.b + 2 * X.a + 3 * (X.g == "w") + rng.normal(0, 0.3, 90)


@pytest.fixture(scope="module")
def model(data):
    return InteractionRegressor(alphas=20, alpha_min_ratio=0.01).fit(*data)


def curves(ax):
    """The lines drawn in the data's coordinates."""
    return [line for line in ax.lines if line.get_transform() is ax.transData]


def texts(ax):
    return [text.get_text() for text in ax.texts]


def test_importing_the_package_leaves_matplotlib_alone():
    code = "import sys, structsparse.cli.fit; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_bare_path_shows_the_lasso_coefficients(data, ax):
    X, y = data[0][["a", "b"]].to_numpy(), data[1]
    path = GroupRegressor("lasso", alphas=[2, 1, 0.1], standardize=False, fit_intercept=False).path(X, y)
    expected = dict(zip("ab", lasso_path(X, y, alphas=path.alphas, tol=1e-12)[1]))
    assert plot_path(path, ax=ax, names=["a", "b"]) is ax
    drawn = {line.get_color(): line.get_ydata() for line in curves(ax)}
    assert sorted(texts(ax)) == ["a", "b"]
    for text in ax.texts:
        assert_allclose(drawn[text.get_color()], expected[text.get_text()], atol=1e-5)


def test_effects_on_the_path_meet_the_summary_at_the_marked_alpha(data, model, ax):
    plot_path(model, data[0], ax)
    assert [line.get_xdata()[0] for line in ax.lines if line.get_linestyle() == "--"] == [model.alpha_]
    chosen = list(model.path_.alphas).index(model.alpha_)
    heights = {line.get_color(): line.get_ydata()[chosen] for line in curves(ax)}
    shown = {text.get_text(): heights[text.get_color()] for text in ax.texts}
    summary = model.summary()
    assert_allclose([shown[term] for term in summary.term], summary.effect, atol=1e-5)


def test_cv_curve_and_band(model, ax):
    path = model.path_
    assert_allclose(curves(plot_cv(model, ax))[0].get_xydata(), np.c_[path.alphas, path.errors])
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert_allclose(band.max(), (path.errors + path.standard_errors).max())


def test_criterion_curve(data, ax):
    assert plot_cv(GroupRegressor(alpha="bic").fit(*data), ax).get_ylabel() == "BIC"


def test_heat_map_puts_a_product_at_its_variables(data, model, ax):
    plot_interactions(model, ax)
    rows, columns = ([label.get_text() for label in axis.get_ticklabels()] for axis in (ax.yaxis, ax.xaxis))
    cells = pd.DataFrame(ax.collections[0].get_array().filled(0), rows, columns)
    a, b = (data[0][name] - data[0][name].mean() for name in "ab")
    assert_allclose(cells.loc["b", "a"], np.std(model.interaction_coef_[0, 1] * a * b))
    assert_allclose(cells.loc["a", "main effect"], np.std(model.coef_[0] * a))


def test_heat_map_tells_a_product_from_a_column_of_its_name(data, ax):
    X = data[0][["a", "b"]].assign(**{"a:b": np.tile([-1.0, 1.0], 45)})
    product = (X.a - X.a.mean()) * (X.b - X.b.mean())
    plot_interactions(InteractionRegressor(alpha=1e-7).fit(X, X.a + X.b + product + 5 * X["a:b"]), ax)
    cells = np.sort(ax.collections[0].get_array().compressed())
    assert_allclose(cells[-4:], sorted([*X[["a", "b"]].std(ddof=0), np.std(product), 5]), atol=1e-4)


@pytest.mark.parametrize("name", ["bs(a, df=5)", "a"])
def test_effect_of_a_spline_is_the_true_curve(data, name, ax):
    X = data[0]
    fit = GroupRegressor(alpha=1e-4, formula="bs(a, df=5) + b").fit(X, X.a**3 + X.b)
    x, height = curves(plot_effect(fit, name, X, ax))[0].get_data()
    assert_allclose(height, x**3 - np.mean(X.a**3), atol=1e-5)


def test_effect_beside_a_term_that_is_not_defined_everywhere(data, ax):
    X = data[0].assign(c=data[0].a + np.exp(data[0].b))
    fit = GroupRegressor(alpha=1e-4, formula="a + log(c - a)").fit(X, 2 * X.a + X.b)
    x, height = curves(plot_effect(fit, "a", X, ax))[0].get_data()
    assert_allclose(height, 2 * (x - X.a.mean()), atol=1e-5)
    with pytest.raises(ValueError, match="not defined all over the range"):
        plot_effect(fit, "log(c - a)", X, ax)


def test_effect_of_a_factor_is_its_group_means(data, ax):
    X, y = data[0][["g"]], data[1]
    plot_effect(GroupRegressor(alpha=1e-4).fit(X, y), "g", X, ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["u", "v", "w"]
    assert_allclose(curves(ax)[0].get_ydata(), y.groupby(X.g).mean() - y.mean(), atol=1e-6)


def test_effect_of_a_pair_has_a_slope_for_each_level(data, ax):
    X = data[0][["a", "g"]]
    fit = InteractionRegressor(alpha=1e-7).fit(X, X.a * X.g.map({"u": 1, "v": -2, "w": 5}))
    slopes = [np.polyfit(*line.get_data(), 1)[0] for line in curves(plot_effect(fit, ("g", "a"), X, ax))]
    assert_allclose(slopes, [1, -2, 5], atol=1e-4)


@pytest.mark.parametrize("shown", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize(("fitted", "pair"), [(np.asarray, (0, 1)), (pd.DataFrame, ("a", "b"))])
def test_surface_from_arrays_and_frames(data, fitted, pair, shown, ax):
    X = data[0][["a", "b"]]
    plot_effect(InteractionRegressor(alpha=0.1).fit(fitted(X), data[1]), pair, shown(X), ax)
    assert ax.collections
    assert_allclose(ax.get_xlim(), [X.a.min(), X.a.max()])


PLOTS = {
    "path": lambda fit, X, ax: plot_path(fit, X, ax),
    "cv": lambda fit, X, ax: plot_cv(fit, ax),
    "interactions": lambda fit, X, ax: plot_interactions(fit, ax),
    "effect": lambda fit, X, ax: plot_effect(fit, X.columns[0], X, ax),
    "pair": lambda fit, X, ax: plot_effect(fit, tuple(X.columns[:2]), X, ax),
}


@pytest.fixture(scope="module", params=[[100, 50], [1, 0.02]], ids=["no terms", "hundreds"])
def awkward(request):
    rng = np.random.default_rng(1)
    names = [r"$\bad{$", "_hidden", "long " * 40, *(f"v{j}" for j in range(27))]
    X = pd.DataFrame(rng.normal(size=(500, 30)), columns=names)
    y = X @ np.linspace(3, 1, 30) + 0.2 * X.sum(axis=1) ** 2
    fit = InteractionRegressor(alphas=request.param, cv=2).fit(X, y)
    assert len(fit.selected_) not in range(1, 200)
    return fit, X


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("plot", PLOTS)
def test_awkward_names_and_counts_leave_room_for_the_plot(awkward, plot, ax):
    PLOTS[plot](*awkward, ax).figure.draw_without_rendering()
    assert min(ax.get_position().size) > 0.4
    if plot == "path" and awkward[0].selected_:
        assert len(ax.texts) == 10
        assert {"_hidden", r"\$\bad{\$"} <= set(texts(ax))


def test_a_new_figure_is_made_without_axes(model):
    matplotlib.use("agg")
    from matplotlib import pyplot

    assert plot_cv(model).figure is pyplot.gcf()
    pyplot.close()
    with pytest.raises(TypeError, match="not a Figure"):
        plot_cv(model, Figure())


def test_errors_say_what_to_do(data, ax):
    X, y = data
    fit = GroupRegressor(alpha=0.1, groups=["all"] * 3).fit(X, y)
    for call, message in [
        (lambda: plot_path(fit, ax=ax), "one alpha"),
        (lambda: plot_cv(fit.path(X, y), ax), "No alpha was chosen"),
        (lambda: plot_interactions(fit, ax), "no interactions"),
        (lambda: plot_effect(fit, "all", X, ax), "3 columns"),
        (lambda: plot_effect(fit, "a", X, ax), "no term 'a'"),
        (lambda: plot_path(make_pipeline(fit)), "not a Pipeline"),
        (lambda: plot_interactions(make_pipeline(fit)), "not a Pipeline"),
        (lambda: plot_effect(make_pipeline(fit), "a", X), "not a Pipeline"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("formula", [None, "bs(a, df=4) + b + g + flag"])
def test_effects_show_the_gaps(data, ax, formula):
    X, y = data[0].assign(flag=np.tile([0, 1, 1, 0, np.nan], 18)), data[1]
    X.loc[::6, "a"], X.loc[::7, "g"] = np.nan, None
    model = InteractionRegressor(alphas=[0.1, 0.05], on_missing="impute", formula=formula).fit(X, y)
    for term, ticks in {"g": ["u", "v", "w", "missing"], "flag": ["0", "1", "missing"]}.items():
        drawn = plot_effect(model, term, X[[term]], Figure().subplots())
        assert [label.get_text() for label in drawn.get_xticklabels()] == ticks
    for pair in ("a", "b"), ("a", "g"), ("g", "flag"):
        assert plot_effect(model, pair, X, Figure().subplots()).has_data()
    assert plot_path(model, X, Figure().subplots()).has_data()
    own = model.terms_.term_of_column == 0
    shares = model.terms_.matrix(X)[:, own] @ model.coef_[own]
    (line,) = [line for line in plot_effect(model, "a", X, ax).lines if line.get_label() == "missing"]
    assert line.get_ydata()[0] == pytest.approx(shares[0] - shares.mean())
