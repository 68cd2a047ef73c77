"""The error rates and power of the inference methods, by simulation, and what stability selection costs.

python -m benchmarks.error_rates [--replications 200] [--seed 0] [--scenarios NAME ...] [--methods NAME ...]
"""

from argparse import ArgumentParser
from collections.abc import Callable
from itertools import pairwise
from time import process_time
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from structsparse import GroupClassifier, GroupCox, GroupRegressor, InteractionRegressor
from structsparse.inference import marginal_fdr, split_inference, stability_selection

ROWS, TERMS = 200, 30
# Fewer than the defaults, so that the whole study takes minutes. No guarantee depends on their being many.
SUBSAMPLES, SPLITS, ALPHAS = 20, 5, 30
FDR = 0.1


class Case(NamedTuple):
    model: Any
    X: np.ndarray
    y: np.ndarray
    true: set[str]
    coefs: dict[str, float]  # of the true terms of one column


def grouped(rng, effect, correlation=0.0, apart=False, outcome="gaussian", rows=ROWS) -> Case:
    """Terms of one and three columns in turn, of which 0, 7, 14 and 21 matter equally.

    Each column is correlated with the one before. With `apart`, true and false terms form separate chains.
    """
    groups = np.repeat(np.arange(TERMS), np.resize([1, 3], TERMS))
    X = rng.standard_normal((rows, len(groups)))
    true = [0, 7, 14, 21] if effect else []
    chains = np.isin(groups, true) & apart
    for chain in (False, True):
        for before, j in pairwise(np.flatnonzero(chains == chain)):
            X[:, j] = correlation * X[:, before] + np.sqrt(1 - correlation**2) * X[:, j]
    eta = X @ (effect * np.isin(groups, true) / np.sqrt(np.bincount(groups))[groups])
    rule = "cv" if outcome in ("gaussian", "uneven") else "bic"  # which is quicker
    options = {"groups": groups, "alphas": ALPHAS, "alpha": rule}
    model, y = OUTCOMES[outcome](rng, eta, X, options)
    return Case(model, X, y, set(map(str, true)), {"0": effect, "14": effect})


OUTCOMES: dict[str, Callable] = {
    "gaussian": lambda rng, eta, X, options: (GroupRegressor(**options), rng.normal(eta)),
    # The noise grows with a column that has no effect on the mean.
    "uneven": lambda rng, eta, X, options: (GroupRegressor(**options), rng.normal(eta, np.abs(X[:, 4]))),
    "classes": lambda rng, eta, X, options: (GroupClassifier(**options), rng.random(len(eta)) < expit(eta)),
    "survival": lambda rng, eta, X, options: (
        GroupCox(**options),
        np.c_[rng.exponential(np.exp(-eta)), rng.random(len(eta)) < 0.7],
    ),
    # Fitted as Poisson, with three times its variance at the typical mean.
    "counts": lambda rng, eta, X, options: (
        GroupRegressor(family="poisson", **options),
        rng.poisson(rng.gamma(2, 2 * np.exp(eta))),
    ),
}


def products(rng) -> Case:
    X = rng.standard_normal((ROWS, 12))
    y = rng.normal(0.5 * (X[:, 0] + X[:, 1] + X[:, 2] + X[:, 0] * X[:, 1]))
    # A main effect is the slope at the sample's means.
    coefs = {"0": 0.5 + 0.5 * X[:, 1].mean(), "1": 0.5 + 0.5 * X[:, 0].mean(), "2": 0.5, "0:1": 0.5}
    return Case(InteractionRegressor(alpha="bic", alphas=ALPHAS), X, y, set(coefs), coefs)


SCENARIOS: dict[str, Callable] = {
    "null": lambda rng: grouped(rng, 0.0),
    "independent": lambda rng: grouped(rng, 0.4),
    "correlated": lambda rng: grouped(rng, 0.4, correlation=0.8, apart=True),
    "proxies": lambda rng: grouped(rng, 0.4, correlation=0.8),
    "wide": lambda rng: grouped(rng, 0.9, rows=50),
    "wide null": lambda rng: grouped(rng, 0.0, rows=50),
    "uneven": lambda rng: grouped(rng, 0.4, outcome="uneven"),
    "classes": lambda rng: grouped(rng, 1.2, outcome="classes"),
    "counts": lambda rng: grouped(rng, 0.35, outcome="counts"),
    "survival": lambda rng: grouped(rng, 0.6, outcome="survival"),
    "products": products,
}


def power(found: set[str], case: Case) -> float:
    return len(found & case.true) / len(case.true) if case.true else np.nan


def stability(case: Case) -> dict[str, float]:
    table = stability_selection(case.model, case.X, case.y, n_subsamples=SUBSAMPLES)
    found = set(table.term[table.selected])
    return {"stated": table.attrs["bound"], "error": len(found - case.true), "power": power(found, case)}


def mfdr(case: Case) -> dict[str, float]:
    """At the least alpha whose estimate is within the limit."""
    if isinstance(case.model, InteractionRegressor):
        return {}
    model = clone(case.model).set_params(alphas=100)
    table = marginal_fdr(model, case.X, case.y)
    alphas = table.alpha[table.mfdr[::-1].cummin()[::-1] <= FDR]
    path = model.set_params(penalty=table.attrs["penalty"], alphas=alphas).path(case.X, case.y)
    found = set(map(str, path.terms.term_of_column[path.coefs[-1] != 0]))
    return {"stated": FDR, "error": len(found - case.true) / max(len(found), 1), "power": power(found, case)}


def splitting(case: Case) -> dict[str, float]:
    table = split_inference(case.model, case.X, case.y, n_splits=SPLITS)
    found, coefs = set(table.term[table.p_value <= 0.05]), table.term.map(case.coefs).fillna(0)
    missed = ((coefs < table.lower) | (coefs > table.upper)).any()
    return {"stated": 0.05, "error": bool(found - case.true), "missed": missed, "power": power(found, case)}


METHODS = {"stability": stability, "mfdr": mfdr, "split": splitting}


def simulate(scenario: str, method: str, seeds: range) -> dict[str, str]:
    cases = (SCENARIOS[scenario](np.random.default_rng(seed)) for seed in seeds)
    results = pd.DataFrame(map(METHODS[method], cases), dtype=float).dropna(axis=1)
    return {
        name: f"{values.mean():.2f}" if name == "stated" else f"{values.mean():.3f} ({values.sem():.3f})"
        for name, values in results.items()
    }


def cost(model: Any, X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """CPU seconds for 100 subsamples, and for 100 plain paths on halves."""
    halves = [np.random.default_rng(seed).permutation(len(y))[: len(y) // 2] for seed in range(100)]
    model.path(X[halves[0]], y[halves[0]])  # loads the compiled code
    start = process_time()
    stability_selection(model, X, y)
    middle = process_time()
    for rows in halves:
        model.path(X[rows], y[rows])
    seconds = {"stability": middle - start, "paths": process_time() - middle}
    return seconds | {"ratio": seconds["stability"] / seconds["paths"]}


def costs() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    cases = {name: SCENARIOS[name](rng) for name in ("independent", "classes", "products")}
    cases["classes"].model.set_params(penalty="lasso")  # a plain SCAD path would end early, at separation
    X = rng.standard_normal((400, 2000))
    cases["400 x 2,000"] = Case(GroupRegressor("lasso"), X, rng.normal(X[:, :5].sum(axis=1)), set(), {})
    rows = {name: cost(case.model.set_params(alphas=100), case.X, case.y) for name, case in cases.items()}
    return pd.DataFrame(rows).T


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="of the first replication")
    parser.add_argument("--scenarios", nargs="*", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--methods", nargs="*", choices=[*METHODS, "cost"], default=[*METHODS, "cost"])
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.replications)
    for method in options.methods:
        start = process_time()
        if method == "cost":
            table = costs().round(2)
        else:
            rows = {name: simulate(name, method, seeds) for name in options.scenarios}
            table = pd.DataFrame(rows).T.fillna("")
        print(f"{method} ({process_time() - start:.0f} CPU seconds)\n{table.to_string()}\n", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
