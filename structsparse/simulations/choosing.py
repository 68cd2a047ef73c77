"""Hierarchical SCAD against its convex base and the lasso on all products."""

from functools import partial
from time import process_time

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from ..arrays import Floats, Mask
from ..models.estimators import GroupRegressor, InteractionRegressor
from ..penalties import CAP, HierarchicalSCAD, HierNet
from ..theory import gaussian_covariance, with_products
from ..theory.products import stacked_coef
from .generators import autoregressive, autoregressive_covariance, hierarchical_truth
from .replication import Row, averages, grid, replicate

_ROWS, _TEST_ROWS, _RHO, _MAINS, _PRODUCTS = 200, 5000, 0.3, 5, 4
_BASE, _LASSO = "CAP", "lasso"
_MODELS: dict[str, Row] = {
    "SCAD(CAP)": {"penalty": HierarchicalSCAD(CAP())},
    _BASE: {"penalty": CAP()},
    "CAP, refit": {"penalty": CAP(), "refit": True},
}
_WITH_WEAK = _MODELS | {"weak HierNet": {"penalty": HierNet(strong=False)}}


def penalty_comparison(quick: bool = False, jobs: int = 1, seed: int = 0) -> pd.DataFrame:
    """Model error, false and missed terms and CPU seconds on simulated truths: 50 replications.

    There are 200 rows, 20 variables, 5 main effects and 4 products or none. `snr` is the variance of the
    signal over that of the noise, and `error` is in units of the noise variance. `excess` is over CAP's.
    """
    settings = grid(snr=[4] if quick else [4, 0.5], truth=["strong"] if quick else ["strong", "weak", "main"])
    experiment = partial(_simulate, p=8 if quick else 20, alphas=20 if quick else 100)
    rows = replicate(experiment, settings, 2 if quick else 50, jobs, seed)
    return averages(rows, ["snr", "truth", "method"], ["error", "excess", "false", "missed"])


def diabetes_comparison(quick: bool = False, jobs: int = 1, seed: int = 0) -> pd.DataFrame:
    """Nested CV on the diabetes data, with 10 outer folds: test MSE over var(y), and the terms selected.

    `decoys` shuffled copies of the variables are added. A term that holds one is known to be false.
    """
    settings = grid(decoys=[1] if quick else [0, 10], fold=range(2 if quick else 10))
    rows = replicate(partial(_validate, seed=seed, alphas=20 if quick else 100), settings, 1, jobs, seed)
    return averages(rows.drop(columns="fold"), ["decoys", "method"], ["error", "excess", "false"])


def _simulate(rng: np.random.Generator, snr: float, truth: str, p: int, alphas: int) -> list[Row]:
    products, hierarchy = (0, "strong") if truth == "main" else (_PRODUCTS, truth)
    coef = hierarchical_truth(p, _MAINS, products, hierarchy, rng)
    coef *= np.sqrt(snr / (coef @ gaussian_covariance(autoregressive_covariance(p, _RHO)) @ coef))
    X, test = (autoregressive(rows, p, _RHO, rng) for rows in (_ROWS, _TEST_ROWS))
    y = with_products(X) @ coef + rng.standard_normal(_ROWS)
    methods = _WITH_WEAK if truth == "weak" else _MODELS
    return [
        row | {"false": np.sum(chosen & (coef == 0)), "missed": np.sum(~chosen & (coef != 0))}
        for row, chosen in _compete(methods, X, y, test, with_products(test) @ coef, alphas)
    ]


def _validate(_: np.random.Generator, decoys: int, fold: int, seed: int, alphas: int) -> list[Row]:
    real, y = load_diabetes(return_X_y=True)
    X, y = np.hstack([real, np.random.default_rng(seed).permutation(real)[:, :decoys]]), y / y.std()
    holds_decoy = with_products([np.arange(X.shape[1]) < real.shape[1]])[0] == 0
    train, test = list(KFold(10, shuffle=True, random_state=seed).split(X))[fold]
    return [
        row | {"terms": chosen.sum(), "false": chosen[holds_decoy].sum()}
        for row, chosen in _compete(_WITH_WEAK, X[train], y[train], X[test], y[test], alphas)
    ]


def _compete(
    methods: dict[str, Row], X: Floats, y: Floats, test: Floats, target: Floats, alphas: int
) -> list[tuple[Row, Mask]]:
    """Each method's scores and selected terms. All choose alpha by CV on the same five folds."""
    models = {
        name: InteractionRegressor(**given, alphas=alphas, verbose=False) for name, given in methods.items()
    }
    lasso = GroupRegressor("lasso", alphas=alphas, verbose=False)
    on_products = make_pipeline(StandardScaler(), FunctionTransformer(with_products), lasso)
    errors, seconds = {}, {}
    for name, model in (models | {_LASSO: on_products}).items():
        start = process_time()
        model.fit(X, y)
        seconds[name], errors[name] = process_time() - start, np.mean((model.predict(test) - target) ** 2)
    coefs = {name: stacked_coef(model) for name, model in models.items()} | {_LASSO: lasso.coef_}
    return [
        (
            {"method": name, "error": error, "excess": error - errors[_BASE], "seconds": seconds[name]},
            coefs[name] != 0,
        )
        for name, error in errors.items()
    ]
