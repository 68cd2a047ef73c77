"""The sparse group lasso against skein-glm, and latent overlapping groups against adelie."""

from functools import partial

import numpy as np
from scipy.optimize import brentq

from .. import workloads
from ..adapters import Answer, Array
from ..problems import Data
from ..report import Table
from ..runner import Runner

NOTE = """\
100 alphas down to 0.05 alpha_max; the targets are for the peers' defaults. Half of bilevel's penalty is l1.
adelie is handed a copy of each pathway's columns, orthonormalised off the clock. Summed coefficients do not
show the latent penalty, so pathways' objective is the dual one, at the residual shrunk to be feasible."""
L1_RATIO = 0.5
_GRID = np.geomspace(1, 0.05, 100)


def run(runner: Runner) -> Table:
    # skein-glm's defaults stop short on half of the path, so the rest must show that it has our objective.
    table = Table("Structured penalties", NOTE, checked_quantile=0.25)
    for name in runner.names("STRUCTURED"):
        with table.attempt(name):
            {"bilevel": _bilevel, "pathways": _pathways}[name](table, runner)
    table.target("Against skein-glm", table.against("skein"), each=20)
    table.target("Against adelie", table.against("adelie"), each=2)
    return table


def _bilevel(table: Table, runner: Runner) -> None:
    X, y, groups = workloads.bilevel(runner.seed)
    X, size = (X - X.mean(0)) / X.std(0), np.count_nonzero(groups == 0)
    level, scores = (1 - L1_RATIO) * np.sqrt(size), (X.T @ y / len(y)).reshape(-1, size)
    top = brentq(lambda alpha: _norms(_soft(scores, alpha * L1_RATIO)).max() - alpha * level, 0, 1e3)
    data = {"X": X, "y": y, "groups": groups, "alphas": top * _GRID}

    def score(answer: Answer) -> tuple[Array, Array]:
        alphas, residuals = answer["alphas"], _residuals(data, answer)
        coefs, scores = (
            each.reshape(-1, size, len(alphas)) for each in (answer["coefs"].T, X.T @ residuals / len(y))
        )
        norms, l1 = _norms(coefs), alphas * L1_RATIO
        pull = l1 * np.sign(coefs) + alphas * level * coefs / np.where(norms > 0, norms, 1)[:, None]
        excess = _norms(np.where(coefs == 0, _soft(scores, l1), scores - pull)) - alphas * level * (
            norms == 0
        )
        penalty = alphas * level * norms.sum(0) + l1 * np.abs(coefs).sum((0, 1))
        return (residuals**2).mean(0) / 2 + penalty, excess.max(0) / np.sqrt(size) / top

    both = (
        run(call, data, l1_ratio=L1_RATIO)
        for run, call in ((runner.peer, "skein.sparse_group"), (runner.ours, "sparse_group"))
    )
    table.add("bilevel", "skein-glm", *both, score)


def _pathways(table: Table, runner: Runner) -> None:
    X, y, sets = workloads.pathways(runner.seed)
    bases = [np.linalg.qr(X[:, each] - X[:, each].mean(0))[0] / np.sqrt(len(y) * len(each)) for each in sets]

    def dual_norm(residuals: Array) -> Array:
        return np.max([np.linalg.norm(basis.T @ residuals, axis=0) for basis in bases], axis=0)

    top, members = dual_norm(y), np.full((len(sets), max(map(len, sets))), -1)
    for row, each in zip(members, sets):
        row[: len(each)] = each
    data = {"X": X, "y": y, "members": members, "alphas": top * _GRID}

    def score(answer: Answer) -> tuple[Array, Array]:
        norms = dual_norm(residuals := _residuals(data, answer))
        feasible = residuals * np.minimum(1, answer["alphas"] / norms)
        return y.var() + ((y[:, None] - y.mean() - feasible) ** 2).mean(0), np.abs(
            norms - answer["alphas"]
        ) / top

    ours = runner.ours("latent", data)
    for peer, options in ("adelie, defaults", {}), ("adelie, tol 1e-14", {"tol": 1e-14}):
        table.add("pathways", peer, runner.peer("adelie.latent", data, **options), ours, score)


def _residuals(data: Data, answer: Answer) -> Array:
    return data["y"][:, None] - data["X"] @ answer["coefs"].T - answer["intercepts"]


def _soft(values: Array, level: Array | float) -> Array:
    return np.maximum(np.abs(values) - level, 0)


_norms = partial(np.linalg.norm, axis=1)
