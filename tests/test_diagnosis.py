"""What `verify` and `check_solver` say of another solver's mistakes."""

import numpy as np
import pytest
from sklearn.linear_model import Lasso

from structsparse import GroupRegressor, InteractionRegressor, verify
from structsparse.harness import check_solver


@pytest.mark.parametrize(
    "mistake",
    [
        {"alpha": 0.05},
        {"alpha": 0.1 * np.sqrt(80 / 79)},
        {"alpha": 0.137},
        {"group_weights": 1},
        {"standardize": "column"},
        {"standardize": False, "alpha": 0.2},
        {"fit_intercept": False},
    ],
    ids=str,
)
def test_the_convention_of_a_failed_answer(mistake, grouped):
    X, y, groups = grouped
    model = GroupRegressor("lasso", groups=groups, alpha=0.1)
    theirs = GroupRegressor("lasso", groups=groups, alpha=0.1).set_params(**mistake).fit(X, y)
    report = verify(model, X, y, coef=theirs.coef_, intercept=theirs.intercept_)
    assert not report.passed and report.optimal_for == pytest.approx(mistake)
    assert next(iter(mistake)) in str(report)
    np.testing.assert_allclose(report.reference.coef_, model.fit(X, y).coef_, atol=1e-7)
    assert report.reference.intercept_ == pytest.approx(model.intercept_)


def test_a_plain_error_names_its_term(grouped):
    X, y, groups = grouped
    model = GroupRegressor("lasso", groups=groups, alpha=0.1).fit(X, y)
    report = verify(model, X, y, coef=model.coef_ * (groups != 2))
    assert report.optimal_for is None and report.terms["term"][0] == 2
    assert report.terms["residual"].is_monotonic_decreasing and len(report.terms) == 8


def test_a_whole_path(grouped, products):
    X, y, groups = grouped
    model = GroupRegressor("lasso", groups=groups, alphas=5)
    path = model.path(X, y)
    assert verify(model, X, y, path=path).passed
    coefs = path.coefs * [[1], [1], [1], [1.01], [1]]
    report = verify(model, X, y, coef=coefs, alphas=path.alphas)
    assert not report.passed and [each.passed for each in report] == [True, True, True, False, True]
    model = InteractionRegressor(alphas=4)
    assert verify(model, *products, path=model.path(*products)).passed


def test_check_solver():
    def lasso(X, y, alpha, groups):
        fit = Lasso(alpha, tol=1e-12, max_iter=10**6).fit(X, y)
        return fit.coef_, fit.intercept_

    def doubled(X, y, alpha, groups):
        return lasso(X, y, 2 * alpha, groups)

    def rounded(X, y, alpha, groups):
        coef, intercept = lasso(X, y, alpha, groups)
        return coef.round(7), intercept

    model = GroupRegressor("lasso", groups=np.arange(8), standardize=False)
    assert check_solver(lasso, model, problems=12).passed
    table = check_solver(rounded, model, problems=12).table
    assert table.loc[~table["passed"], "kind"].tolist() == ["small y"]
    failure = check_solver(doubled, model, problems=2).smallest_failure
    assert failure.report.optimal_for == {"alpha": 2 * failure.alpha}
    assert "ZeroDivisionError" in repr(check_solver(lambda *_: 1 / 0, model, problems=1))
