import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from structsparse import GroupClassifier, GroupCox, GroupRegressor, InteractionRegressor
from structsparse.models.terms.naming import TermNames
from structsparse.plots import plot_effect


@pytest.fixture
def data():
    X = pd.DataFrame({"ward": np.repeat(list("abc"), 4), "dose": [0, 1] * 6})
    return X, X.ward.map({"a": 0, "b": 3, "c": -6}) + 0.25 * X.dose


def test_each_coefficient_prints_on_its_own_line(data):
    summary = GroupRegressor(alpha=1e-3).fit(*data).summary()
    assert [line.split() for line in str(summary).splitlines()] == [
        ["term", "df", "effect", "coef"],
        ["ward", "2", f"{np.std([0, 3, -6]):.4g}"],
        ["ward[a]", "reference"],
        ["ward[b]", "3"],
        ["ward[c]", "-6"],
        ["dose", "1", "0.125", "0.25"],
    ]
    assert summary.coef[0] == pytest.approx({"ward[b]": 3, "ward[c]": -6})


def test_a_changed_or_empty_summary_still_prints(data):
    summary = GroupRegressor(alpha=1e-3).fit(*data).summary()
    summary["effect"] = ["large", "small"]
    assert "large" in str(summary)
    del summary["coef"]
    assert str(summary) == str(pd.DataFrame(summary))
    assert str(GroupRegressor(alpha=100).fit(*data).summary()) == "No term is selected."


@pytest.fixture
def two_by_two():
    """Ill and well: 30 and 10 among smokers, 10 and 20 among the others."""
    counts = [30, 10, 10, 20]
    X = pd.DataFrame({"smoker": np.repeat(["yes", "yes", "no", "no"], counts)})
    return X, np.repeat([1, 0, 1, 0], counts)


def test_a_two_level_factor_names_its_level_and_reference_beside_the_odds_ratio(two_by_two):
    summary = GroupClassifier(alpha=0).fit(*two_by_two).summary()
    assert summary.loc[0, ["term", "level", "reference"]].tolist() == ["smoker", "smoker[yes]", "smoker[no]"]
    assert summary.odds_ratio[0] == pytest.approx((30 / 10) / (10 / 20))
    assert [line.split() for line in str(summary).splitlines()[2:]] == [
        ["smoker[no]", "reference"],
        ["smoker[yes]", f"{np.log(6):.6g}", "6"],
    ]


def test_counts_get_a_rate_ratio_and_the_formulas_reference(two_by_two):
    model = GroupRegressor(alpha=0, family="poisson", formula="C(smoker, Treatment('yes'))").fit(*two_by_two)
    table = model.summary().by_coefficient()
    assert table.columns.tolist() == ["term", "column", "reference", "coef", "rate_ratio"]
    assert table.column[0].endswith("[no]") and table.reference[0].endswith("[yes]")
    assert table.rate_ratio[0] == pytest.approx((10 / 30) / (30 / 40))


def test_no_ratio_is_given_for_a_spline_or_a_level_without_a_reference(two_by_two):
    X, y = two_by_two
    X["age"] = np.random.default_rng(0).normal(size=len(X))
    table = GroupClassifier(alpha=0, formula="poly(age, 2) + smoker").fit(X, y).summary().by_coefficient()
    assert table.dropna(subset="odds_ratio").column.tolist() == ["smoker[yes]"]
    table = GroupClassifier(alpha=0, fit_intercept=False).fit(X, y).summary().by_coefficient()
    assert table.dropna(subset="odds_ratio").column.tolist() == ["age"]


def test_no_two_terms_share_a_name():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["a", "b", "a:b"])
    y = X.sum(axis=1) + X.a * X.b
    model = InteractionRegressor(alpha=1e-4, pairs=[("a", "b")]).fit(X, y)
    assert sorted(model.summary().term) == ["(a):(b)", "a", "a:b", "b"]
    assert [plot_effect(model, term, X, Figure().subplots()).get_xlabel() for term in ("a:b", "(a):(b)")] == [
        "a:b",
        "a",
    ]
    model = GroupRegressor(alpha=1e-4, formula="a*b + `a:b`").fit(X, y)
    assert sorted(model.selected_) == sorted(model.summary().term) == ["`a:b`", "a", "a:b", "b"]


def test_each_name_leads_back_to_its_term():
    labels = ["a", "b", "a:b", "b:c", "c", "(a)", "(b)", 1, "1", "1 (2)"]
    names = TermNames(labels)
    terms = [(j,) for j in range(10)] + [(j, k) for j in range(10) for k in range(j, 10)]
    assert len({names.of(*term) for term in terms}) == len(terms)
    assert [names.find(names.of(*term)) for term in terms] == terms


def test_a_notebook_gets_a_table_in_which_names_stay_text(data):
    X = data[0].rename(columns={"dose": "<script>"}).replace({"a": "<b>"})
    page = GroupRegressor(alpha=1e-3).fit(X, data[1]).summary()._repr_html_()
    assert "&lt;script&gt;" in page and "ward[&lt;b&gt;]" in page
    assert "<script>" not in page and "<b>" not in page and page.count("<tr>") == 6


def test_the_odds_of_several_classes_are_against_the_first():
    counts = [10, 20, 5, 10, 10, 15]
    X, y = pd.DataFrame({"smoker": np.repeat([0, 0, 0, 1, 1, 1], counts)}), np.repeat(list("abcabc"), counts)
    summary = GroupClassifier(alpha=0).fit(X, y).summary()
    table = summary.by_coefficient()
    assert table.output.tolist() == ["a", "b", "c"] and table.odds_ratio.tolist() == pytest.approx(
        [1, 0.5, 3]
    )
    assert summary.effect[0] == pytest.approx(np.linalg.norm(table.coef) * X.smoker.std(ddof=0))
    assert "smoker for c" in str(summary)


def test_survival_gets_a_hazard_ratio_and_costs_a_ratio_of_means():
    X = np.array([[1.0], [0], [0]])
    summary = GroupCox(alpha=0, ties="breslow").fit(X, [[1, 1], [1, 1], [2, 0]]).summary()
    assert summary.hazard_ratio[0] == pytest.approx(2)
    assert GroupRegressor(alpha=0, family="gamma").fit(X, [12, 2, 4]).summary().mean_ratio[
        0
    ] == pytest.approx(4)
