"""Survival, many classes, many responses and sparse X, against adelie and glmnet."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

from .. import workloads
from ..adapters import Answer, Array, matrix
from ..grouped import Design
from ..problems import Data
from ..report import Table
from ..runner import Runner

NOTE = """\
Group lasso paths of 100 alphas, with Breslow's ties. Every program gets the same scaled columns; ours scales
them again, on the clock. The peers run at their defaults, and adelie at `tol=1e-13` too. grpsurv has
its own rule for ties, so only its time is compared."""
FAMILIES = {"cox_wide": "cox", "cox_tall": "cox", "multinomial": "multinomial", "responses": "mgaussian"}


def run(runner: Runner) -> Table:
    table = Table("Other outcomes, and sparse X", NOTE)
    for name in runner.names("OUTCOMES"):
        with table.attempt(name):
            _compare(table, runner, name)
    loose = [row for row in table.rows if "defaults" in row.peer]
    table.target("Against the fastest peer at its defaults", loose, each=2, mean=4)
    dense = [row for row in table.against("adelie, tol") if "sparse" not in row.workload]
    table.target("Against adelie near our accuracy, on dense X", dense, each=10)
    return table


def _compare(table: Table, runner: Runner, name: str) -> None:
    (make, ratio), family = workloads.OUTCOMES[name], FAMILIES.get(name, "gaussian")
    X, y, groups = make(runner.seed)
    data = _scaled(X, groups, family) | {"y": y, "groups": groups}
    size = np.count_nonzero(groups == 0)
    null = np.log(np.bincount(y)) if family == "multinomial" else y.mean(axis=0) * (family != "cox")
    null = np.zeros((1, len(y))) + np.reshape(null, (-1, 1))[: 1 if family == "cox" else None]
    top = _norms(_loss(family, y, null)[1] @ matrix(data), size).max() / np.sqrt(size)
    data["alphas"] = top * np.geomspace(1, ratio, 100)
    ours, score = runner.ours("outcome", data, family=family), partial(_score, data, family, size)
    for peer, tol in ("adelie, defaults", 1e-7), ("adelie, tol 1e-13", 1e-13):
        table.add(name, peer, runner.peer("adelie.outcome", data, family=family, tol=tol), ours, score)
    if family == "cox":
        table.add(
            name, "grpsurv, defaults", runner.peer("grpreg.survival", data), ours, score, same_problem=False
        )
    if size == 1:
        table.add(name, "glmnet, defaults", runner.peer("glmnet.path", data, family=family), ours, score)
    if name == "sparse":
        table.verdict("sparse, within 1.5 GB", f"{ours['peak']:.2f} GB", ours["peak"] <= 1.5)


def _scaled(X: Array, groups: Array, family: str) -> Data:
    if not sparse.issparse(X):
        return {"X": np.asfortranarray(Design(X, groups).orthonormal())}
    X.sum_duplicates()
    sd = np.sqrt(X.power(2).mean(axis=0) - X.mean(axis=0) ** 2)
    return {"entries": X.data / sd.repeat(np.diff(X.indptr)), "indices": X.indices, "indptr": X.indptr}


def _score(data: Data, family: str, size: int, answer: Answer) -> tuple[Array, Array]:
    """Per alpha: the objective, and the largest stationarity residual over alpha_max."""
    X, objectives, residuals = matrix(data), [], []
    for alpha, coef, intercept in zip(answer["alphas"], answer["coefs"], answer["intercepts"]):
        coef, level = np.atleast_2d(coef), alpha * np.sqrt(size)
        loss, slope = _loss(family, data["y"], coef @ X.T + np.reshape(intercept, (-1, 1)))
        norms = _norms(coef, size)
        pull = level * coef / np.where(norms > 0, norms, 1).repeat(size)
        objectives.append(loss + level * norms.sum())
        residuals.append((_norms(slope @ X + pull, size) - level * (norms == 0)).max() / np.sqrt(size))
    return np.array(objectives), np.array(residuals) / data["alphas"][0]


def _norms(rows: Array, size: int) -> Array:
    return np.sqrt((rows**2).sum(axis=0).reshape(-1, size).sum(axis=1))


def _loss(family: str, y: Array, eta: Array) -> tuple[float, Array]:
    """And its gradient in eta, which is (outputs, n)."""
    n = len(y)
    if family == "multinomial":
        chosen = np.arange(len(eta))[:, None] == y
        return (logsumexp(eta, axis=0).sum() - eta[chosen].sum()) / n, (softmax(eta, axis=0) - chosen) / n
    if family == "cox":
        (time, event), risk = y.T, np.exp(eta[0])
        day = np.unique(time, return_inverse=True)[1]
        at_risk, deaths = np.bincount(day, risk)[::-1].cumsum()[::-1], np.bincount(day, event)
        return (deaths @ np.log(at_risk) - event @ eta[0]) / n, (
            risk * (deaths / at_risk).cumsum()[day] - event
        )[None] / n
    miss = eta - np.atleast_2d(y.T)
    return (miss**2).sum() / (2 * n), miss / n
