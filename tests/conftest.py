from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and other programs' answers, which lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the folder ../shared, which holds public data and other programs' answers")
    return folder


@pytest.fixture
def grouped():
    """X, y and interleaved labels of uneven groups, with correlated columns in unlike units."""
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(8), [1, 2, 3, 4, 1, 2, 3, 2]))
    X = rng.standard_normal((80, 18)) + 0.6 * rng.standard_normal((80, 1))
    y = X[:, groups < 3] @ rng.uniform(0.3, 1.5, 6) + rng.standard_normal(80)
    return X * rng.uniform(0.5, 3, 18) + 2, y, groups


@pytest.fixture
def products():
    """X and y for three main effects and two of their products."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((120, 6)) + 0.4 * rng.standard_normal((120, 1))
    y = (
        X[:, 0]
        - X[:, 1]
        + 0.5 * X[:, 2]
        + X[:, 0] * (X[:, 1] - 0.7 * X[:, 2])
        + 0.5 * rng.standard_normal(120)
    )
    return X * rng.uniform(0.5, 3, 6) + 1, y


@pytest.fixture
def direct():
    """The linear predictor of an interaction model, stated in plain CVXPY."""

    def predictor(X, y, expression, alpha, loss=lambda y, eta: cp.sum_squares(y - eta) / 2):
        Z = (X - X.mean(axis=0)) / X.std(axis=0)
        first, second = np.triu_indices(X.shape[1], 1)
        main, pairs = cp.Variable(X.shape[1]), cp.Variable(len(first))
        eta = cp.Variable() + Z @ main + (Z[:, first] * Z[:, second]) @ pairs
        problem = cp.Problem(cp.Minimize(loss(y, eta) / len(y) + alpha * expression(main, pairs)))
        problem.solve(solver=cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
        assert problem.status == cp.OPTIMAL
        return eta.value

    return predictor
