"""Objective and stationarity of a grouped path, from its coefficients alone. Shares no code with a solver."""

import numpy as np

from .adapters import Answer, Array

SCAD_A = 3.0


class Design:
    """Groups of equal size, adjacent and of full rank, with the factors that orthonormalise them."""

    def __init__(self, X: Array, groups: Array) -> None:
        self.size = len(groups) // int(groups[-1] + 1)
        if not np.array_equal(groups, np.arange(len(groups)) // self.size):
            raise ValueError("The benchmark needs adjacent groups of equal size.")
        self.X, self.mean = X, X.mean(0)
        self.blocks = (X - self.mean).T.reshape(-1, self.size, len(X))
        self.factor = np.linalg.cholesky(self.blocks @ self.blocks.transpose(0, 2, 1) / len(X))
        self.inverse = np.linalg.inv(self.factor)

    def orthonormal(self) -> Array:
        return (self.inverse @ self.blocks).reshape(-1, len(self.X)).T

    def restore(self, coefs: Array, intercepts: Array) -> Answer:
        """Take a path on the orthonormal columns back to the units of X."""
        coefs = (self.inverse.transpose(0, 2, 1) @ self._split(coefs.T)).reshape(-1, len(coefs)).T
        return {"coefs": coefs, "intercepts": intercepts - coefs @ self.mean}

    def alpha_max(self, y: Array) -> float:
        return np.linalg.norm(self._gradient(y[:, None] - y.mean()), axis=1).max() / np.sqrt(self.size)

    def score(self, y: Array, answer: Answer, penalty: str, family: str) -> tuple[Array, Array]:
        """Per alpha: the objective, and the largest stationarity residual over alpha_max."""
        loss, slope = _loss(family, y[:, None], self.X @ answer["coefs"].T + answer["intercepts"])
        theta = self.factor.transpose(0, 2, 1) @ self._split(answer["coefs"].T)
        norms, weight = np.linalg.norm(theta, axis=1), np.sqrt(self.size)
        value, pull = _penalty(penalty, norms, weight * answer["alphas"])
        direction = theta / np.where(norms > 0, norms, 1)[:, None]
        excess = np.linalg.norm(self._gradient(slope) + pull[:, None] * direction, axis=1) - pull * (
            norms == 0
        )
        # Over the group's weight, the residual is in the units of alpha.
        residual = np.maximum(excess.max(0) / weight, abs(slope.mean(0)))
        return loss.mean(0) + value.sum(0), residual / self.alpha_max(y)

    def _split(self, columns: Array) -> Array:
        return columns.reshape(-1, self.size, columns.shape[1])

    def _gradient(self, slope: Array) -> Array:
        return self.inverse @ self._split(self.X.T @ (slope - slope.mean(0))) / len(slope)


def _loss(family: str, y: Array, eta: Array) -> tuple[Array, Array]:
    """Half the deviance, which is never negative and so suits relative differences, and its slope."""
    if family == "binomial":
        return np.logaddexp(0, eta) - y * eta, (1 + np.tanh(eta / 2)) / 2 - y
    if family == "poisson":
        return np.exp(eta) - y + y * (np.log(np.maximum(y, 1)) - eta), np.exp(eta) - y
    return (eta - y) ** 2 / 2, eta - y


def _penalty(penalty: str, t: Array, level: Array) -> tuple[Array, Array]:
    """The penalty on a norm t, and its slope."""
    if penalty == "lasso":
        return level * t, np.broadcast_to(level, t.shape)
    bend = np.clip(t, level, SCAD_A * level) - level
    return level * np.minimum(t, SCAD_A * level) - bend**2 / (2 * (SCAD_A - 1)), level - bend / (SCAD_A - 1)
