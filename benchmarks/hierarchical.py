"""Objective and stationarity of an interaction path, from its coefficients alone.

A model is a symmetric matrix with the main effects on its diagonal. A penalty is a norm of each row plus a
weighted l1 norm of the products: "cap" is hierScale's, "hiernet" is hierNet's.
"""

import numpy as np

from .adapters import Answer, Array

L1_WEIGHT = {"cap": 2, "hiernet": 1}


def alpha_max(X: Array, y: Array, penalty: str) -> float:
    """The least alpha whose proximal step from zero stays at zero, by bisection."""
    gradient = _gradient(X, y - y.mean())
    low, high = abs(gradient.diagonal()).max(), abs(gradient).max()
    while high - low > 1e-6 * high:
        middle = (low + high) / 2
        stays = abs(_prox(gradient, middle, penalty)).max() < 1e-9 * high
        low, high = (low, middle) if stays else (middle, high)
    return high


def score(X: Array, y: Array, answer: Answer, penalty: str) -> tuple[Array, Array]:
    """Per alpha: the objective, and the largest move of a unit proximal gradient step over alpha_max."""
    objectives, residuals = [], []
    for step, (alpha, intercept) in enumerate(zip(answer["alphas"], answer["intercepts"])):
        terms = answer["terms"][answer["terms"][:, 0] == step]
        j, k = terms[:, 1:3].T.astype(int)
        slope = intercept + np.where(j == k, X[:, j], X[:, j] * X[:, k]) @ terms[:, 3] - y
        B = np.zeros((X.shape[1],) * 2)
        B[j, k] = B[k, j] = terms[:, 3]
        main, products = abs(B.diagonal()), abs(B - np.diag(B.diagonal()))
        rows = np.maximum(main, products.max(1) if penalty == "cap" else products.sum(1))
        objectives.append(
            np.mean(slope**2) / 2 + alpha * (rows.sum() + L1_WEIGHT[penalty] * products.sum() / 2)
        )
        move = B - _prox(B - _gradient(X, slope), alpha, penalty)
        residuals.append(max(abs(move).max(), abs(slope.mean())))
    return np.array(objectives), np.array(residuals) / alpha_max(X, y, penalty)


def _gradient(X: Array, slope: Array) -> Array:
    gradient = (X.T * slope) @ X
    np.fill_diagonal(gradient, slope @ X)
    return gradient / len(X)


def _prox(point: Array, alpha: float, penalty: str) -> Array:
    """Soft-threshold the products, then run block ascent on the duals of the row norms."""
    B = point - np.clip(point, -L1_WEIGHT[penalty] * alpha, L1_WEIGHT[penalty] * alpha)
    np.fill_diagonal(B, 0)
    rows = {
        j: np.r_[j, np.flatnonzero(B[j])] for j in np.flatnonzero(B.any(1) | (abs(point.diagonal()) > alpha))
    }
    duals = {j: np.zeros(len(columns)) for j, columns in rows.items()}
    for j in rows:
        B[j, j] = point[j, j]
    for _ in range(10_000):
        change = 0.0
        for j, columns in rows.items():
            row = B[j, columns] + duals[j]
            dual = np.sign(row) * _project(abs(row), alpha, penalty)
            change = max(change, abs(dual - duals[j]).max())
            duals[j] = dual
            B[j, columns] = B[columns, j] = row - dual
        if change < 1e-11 * alpha:
            break
    return B


def _project(row: Array, radius: float, penalty: str) -> Array:
    """Project a non-negative row, main effect first, onto the ball of the row norm's dual."""
    counts = np.arange(1, len(row) + 1)
    if penalty == "cap":  # the l1 ball
        shift = ((np.sort(row)[::-1].cumsum() - radius) / counts).max()
        return np.maximum(row - max(shift, 0), 0)
    # The ball main + max(products) <= radius: find the products' share of it.
    share = np.clip((np.r_[radius - row[0], np.sort(row[1:])[::-1]].cumsum() / counts).max(), 0, radius)
    return np.r_[min(row[0], radius - share), np.minimum(row[1:], share)]
