"""Problems written in CVXPY, against plain CVXPY and closed forms."""

import cvxpy as cp
import numpy as np
import pytest
from sklearn.isotonic import isotonic_regression
from sklearn.linear_model import QuantileRegressor, Ridge
from sklearn.model_selection import KFold

from structsparse import ConvexClassifier, ConvexRegressor, GroupRegressor, verify

# Plain CVXPY often stops just short of the tolerance that `plain` asks for.
pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate:UserWarning:test_convex")


def squares(y, eta):
    return cp.sum_squares(y - eta) / (2 * len(y))


def logistic(y, eta):
    return cp.mean(cp.logistic(eta) - cp.multiply(y, eta))


def pinball(y, eta):
    return cp.mean(cp.maximum(0.3 * (y - eta), 0.7 * (eta - y)))


def fused(b):
    return cp.norm1(b) + cp.norm1(cp.diff(b))


def latent(b):
    left, right = cp.Variable(b.size), cp.Variable(b.size)
    return cp.norm(left) + cp.norm(right), [left + right == b, left[4:] == 0, right[:2] == 0]


def plain(X, y, alpha, penalty, loss=squares, constraints=lambda b: []):
    b, intercept = cp.Variable(X.shape[1]), cp.Variable()
    value = penalty(b)
    value, own = value if isinstance(value, tuple) else (value, [])
    problem = cp.Problem(cp.Minimize(loss(y, intercept + X @ b) + alpha * value), constraints(b) + own)
    problem.solve(solver=cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
    return b.value


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 8)) + 0.5 * rng.standard_normal((60, 1)) + 1
    return X, X[:, :3] @ [1, 1, -0.7] + rng.standard_normal(60)


def random_term(rng, q):
    """A function of b, and whether it is a plain norm or ridge."""
    at, w = rng.choice(8, 3, replace=False), rng.uniform(0.5, 2, 3)
    i, j, k = at.tolist()
    exact = [
        lambda b: cp.norm(b[at], q),
        lambda b: cp.norm(cp.multiply(w, b[at]), q),
        lambda b: cp.norm(np.diag(w) @ -b[at], q) / 2,
        lambda b: cp.norm(cp.hstack([b[i], 2 * b[j]]), q) + 3,
        lambda b: w @ cp.abs(b[at]),
        lambda b: cp.norm1(b[[i, i, j]]),
        lambda b: cp.sum(cp.norm(cp.reshape(b, (2, 4), order="F"), q, axis=0)),
        lambda b: w[:2] @ cp.norm(cp.reshape(b, (2, 4), order="C"), q, axis=1),
        lambda b: cp.norm(b[i::-2], q),
        lambda b: cp.sum_squares(b[at] / w),
        lambda b: w @ cp.square(b[at]),
    ]
    near_misses = [
        lambda b: cp.norm(b[at] - 0.3),
        lambda b: cp.norm(b[[i, i, j]]),
        lambda b: cp.norm(b[[i, j]] + b[[j, k]]),
        lambda b: cp.norm(cp.hstack([b[at], 0.5])),
        lambda b: cp.abs(cp.sum(b[at])),
        lambda b: cp.square(cp.norm1(b[at])),
        lambda b: cp.sum(cp.power(cp.abs(b[at]), 3)),
        lambda b: cp.max(b[at]) + cp.norm1(b),
        lambda b: cp.sum(cp.pos(b[at])),
        lambda b: cp.norm(b[at]) + 0.3 * b[i],
        lambda b: cp.sum_squares(b[at] - 1),
    ]
    pool = exact if rng.random() < 0.75 else near_misses
    return pool[rng.integers(len(pool))], pool is exact


@pytest.mark.parametrize("seed", range(60))
def test_random_expressions_fit_as_in_plain_cvxpy(seed, data):
    rng = np.random.default_rng(seed)
    q = [2, 2, np.inf][seed % 3]
    terms, exact = zip(*(random_term(rng, q) for _ in range(rng.integers(1, 4))))
    limits = [lambda b: [], lambda b: [b >= 0], lambda b: [cp.abs(b[:4]) <= 0.5, -2 * b[2] <= 0.3]][
        seed // 3 % 3
    ]

    def penalty(b):
        return sum(term(b) for term in terms) + 0.2 * cp.norm1(b) * (seed % 2 or seed // 3 % 3)

    (X, y), binary = data, seed % 5 == 0
    y, alpha = (1.0 * (y > np.median(y)), 0.02) if binary else (y, 0.15)
    model = (ConvexClassifier if binary else ConvexRegressor)(penalty, constraints=limits, alpha=alpha).fit(
        X, y
    )
    right = plain(X, y, alpha, penalty, logistic if binary else squares, limits)
    np.testing.assert_allclose(model.coef_.ravel(), right, atol=2e-5)
    assert not model.coef_.ravel()[np.abs(right) < 1e-9].any()
    assert model.solver_ == ("fast" if all(exact) else "conic")
    assert model.certificate_.converged and verify(model, X, y).passed


@pytest.mark.parametrize(
    "options",
    [
        {"penalty": fused},
        {"penalty": latent},
        {"penalty": cp.norm1, "loss": pinball},
        {"penalty": lambda b: cp.sum_squares(cp.diff(b))},
        {"penalty": lambda b: cp.sum(cp.huber(b, 0.2))},
        {"penalty": cp.norm1, "constraints": lambda b: [cp.sum(b) == 0]},
        {"penalty": cp.sum_squares, "constraints": lambda b: [b >= 0, cp.sum(b) == 1]},
        {"penalty": lambda b: -cp.sum(cp.entr(b)), "constraints": lambda b: [cp.sum(b) == 1]},
    ],
    ids=["fused", "latent", "quantile", "smooth", "huber", "contrast", "simplex", "entropy"],
)
def test_each_gets_a_path_cv_and_a_verdict(options, data):
    X, y = data
    model = ConvexRegressor(**options, alphas=8, cv=3).fit(X, y)
    assert model.solver_ == "conic" and model.certificate_.converged and verify(model, X, y).passed
    np.testing.assert_allclose(model.coef_, plain(X, y, model.alpha_, **options), atol=5e-5)
    assert not verify(model, X, y, coef=model.coef_ + 0.01, intercept=model.intercept_).passed
    path = model.path(X, y)
    beyond = plain(X, y, 100 * path.alphas[0], **options)
    assert np.abs(path.coefs[0] - beyond).max() < 0.02 * np.abs(path.coefs[-1] - beyond).max()
    assert np.abs(path.coefs[1] - path.coefs[0]).max() > 1e-4


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
def test_any_scale_of_y(scale, data):
    X, y = data
    for options, alpha in ({"penalty": fused}, 0.2 * scale), ({"loss": pinball}, 0.1):
        model = ConvexRegressor(**options, alpha=alpha).fit(X, scale * y)
        right = plain(X, y, 0.1 if "loss" in options else 0.2, **{"penalty": cp.norm1} | options)
        np.testing.assert_allclose(model.coef_ / scale, right, atol=1e-6)
        np.testing.assert_array_equal(model.coef_ == 0, np.abs(right) < 1e-7)
        assert model.certificate_.converged and verify(model, X, scale * y).passed


def test_a_penalty_that_is_constant_where_it_is_feasible(data):
    options = {"penalty": cp.norm1, "constraints": lambda b: [b >= 0, cp.sum(b) == 1]}
    model = ConvexRegressor(**options, alphas=4).fit(*data)
    np.testing.assert_allclose(model.coef_, plain(*data, 0, **options), atol=1e-6)
    assert verify(model, *data).passed


@pytest.mark.parametrize(
    "options",
    [
        {"penalty": lambda b: cp.dotsort(cp.abs(b), np.linspace(2, 1, 8))},
        {"loss": lambda y, eta: cp.mean(cp.huber(y - eta))},
    ],
)
def test_more_columns_than_rows(options, data):
    X, y = (each[:6] for each in data)
    assert verify(ConvexRegressor(**options, alphas=6, cv=3).fit(X, y), X, y).passed


def test_known_problems(data):
    X, y = data
    ridge = ConvexRegressor(cp.sum_squares, alpha=0.5).fit(X, y)
    np.testing.assert_allclose(ridge.coef_, Ridge(len(y)).fit(X, y).coef_, atol=1e-8)
    quantile = ConvexRegressor(loss=pinball, alpha=0.05).fit(X, y)
    np.testing.assert_allclose(
        quantile.coef_, QuantileRegressor(quantile=0.3, alpha=0.05).fit(X, y).coef_, atol=1e-7
    )
    rising = ConvexRegressor(None, constraints=lambda b: [cp.diff(b) >= 0], fit_intercept=False)
    np.testing.assert_allclose(
        rising.set_params(alpha=0).fit(np.eye(20), y[:20]).coef_, isotonic_regression(y[:20]), atol=1e-8
    )


def test_cross_validation_does_not_depend_on_the_solver(data):
    fast, conic = (
        ConvexRegressor(penalty, alphas=6, cv=KFold(3)).fit(*data)
        for penalty in (cp.norm1, lambda b: cp.sum(cp.pos(b) + cp.neg(b)))
    )
    lasso = GroupRegressor("lasso", standardize=False, alphas=6, cv=KFold(3)).fit(*data)
    assert (fast.solver_, conic.solver_) == ("fast", "conic")
    for model in fast, conic:
        assert model.alpha_ == pytest.approx(lasso.alpha_, rel=1e-4)
        np.testing.assert_allclose(model.coef_, lasso.coef_, atol=1e-4)


@pytest.mark.filterwarnings("error")
def test_a_parameter_of_the_users_and_parallel_folds(data):
    weight = cp.Parameter(nonneg=True, value=2.0)
    serial = ConvexRegressor(lambda b: 2 * fused(b), alphas=8, cv=2).fit(*data)
    parallel = ConvexRegressor(lambda b: weight * fused(b), alphas=8, cv=2, n_jobs=2).fit(*data)
    np.testing.assert_allclose(parallel.path_.errors, serial.path_.errors, rtol=1e-5)


def test_verify_catches_a_wrong_translation(data, monkeypatch):
    from structsparse.penalties import translation

    monkeypatch.setattr(translation, "_scaled", lambda node: (node.args[1], 1.0))
    model = ConvexRegressor(lambda b: 2 * cp.norm1(b), alpha=0.1).fit(*data)
    assert model.solver_ == "fast" and not verify(model, *data).passed


def test_a_weighted_loss_is_repeated_rows(data):
    X, y = data
    counts = np.arange(60) % 3
    model = ConvexRegressor(loss=lambda y, eta, w: w @ cp.huber(y - eta), alpha=0.1)
    weighted = model.fit(X, y, sample_weight=counts).coef_
    np.testing.assert_allclose(weighted, model.fit(X.repeat(counts, 0), y.repeat(counts)).coef_, atol=1e-7)
    with pytest.raises(ValueError, match=r"loss\(y, eta, weights\)"):
        model.set_params(loss=pinball).fit(X, y, sample_weight=counts)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"penalty": lambda b: cp.sum(cp.sqrt(cp.abs(b)))}, "not convex"),
        ({"loss": lambda y, eta: -cp.norm(y - eta)}, "not convex"),
        ({"constraints": lambda b: [cp.norm(b) == 1]}, "not convex"),
        ({"constraints": lambda b: [b >= 1, cp.sum(b) <= 1]}, "infeasible"),
        ({"constraints": lambda b: [b >= 1, b <= 0]}, "infeasible"),
        ({"loss": lambda y, eta: cp.mean(y - eta)}, "unbounded"),
        ({"penalty": cp.abs}, "scalar"),
        ({"penalty": 3}, "must be a function"),
        ({"loss": pinball, "alpha": "bic"}, "needs a likelihood"),
        ({"penalty": fused, "solver": "fast"}, "no fast solver"),
    ],
)
def test_a_bad_problem_is_named(options, cause, data):
    with pytest.raises(ValueError, match=cause):
        ConvexRegressor(**{"alphas": 4} | options).fit(*data)
