"""How the sweep draws each further outcome from a signal of unit variance."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats
from ..losses import Gamma, NegativeBinomial, Quantile


class Drawn(NamedTuple):
    y: Floats
    kind: str  # of the estimator: "Regressor", "Classifier" or "Cox"
    options: dict[str, Any]
    outputs: int = 1
    strata: Floats | None = None


def _quantile(rng: np.random.Generator, signal: Floats, scale: float) -> Drawn:
    y = scale * (1 + signal + 0.5 * rng.standard_t(3, len(signal)))
    # At a tau of no simple ratio, one intercept is best whatever the number of rows.
    return Drawn(y, "Regressor", {"family": Quantile(rng.uniform(0.1, 0.9)), "refit": False})


def _negative_binomial(rng: np.random.Generator, signal: Floats, scale: float) -> Drawn:
    theta, mean = rng.choice([0.5, 2.0, 50.0]), np.exp(1 + np.tanh(signal))
    return Drawn(
        rng.poisson(rng.gamma(theta, mean / theta)), "Regressor", {"family": NegativeBinomial(theta)}
    )


def _gamma(rng: np.random.Generator, signal: Floats, scale: float) -> Drawn:
    return Drawn(rng.gamma(rng.choice([1, 5]), np.exp(np.tanh(signal))), "Regressor", {"family": Gamma()})


def _multinomial(rng: np.random.Generator, signal: Floats, scale: float) -> Drawn:
    outputs = rng.choice([3, 3, 4])
    scores = np.outer(np.tanh(signal), np.linspace(-1, 1, outputs)) + rng.gumbel(size=(len(signal), outputs))
    return Drawn(scores.argmax(axis=1), "Classifier", {}, outputs)


def _responses(rng: np.random.Generator, signal: Floats, scale: float) -> Drawn:
    outputs = rng.choice([2, 3])
    shares = np.outer(signal, rng.normal(0, 1, outputs)) + 0.5 * rng.standard_normal((len(signal), outputs))
    return Drawn(scale * (np.arange(outputs) + shares), "Regressor", {}, outputs)


def _survival(rng: np.random.Generator, signal: Floats, scale: float) -> Drawn:
    n, ticks = len(signal), rng.choice([3, 20, 1e6])  # for each unit of time: the fewer, the more ties
    start = np.floor(ticks * rng.uniform(0, 1, n)) * rng.integers(2)
    death, censoring = rng.exponential(np.exp(-np.tanh(signal))), rng.exponential(2, n)
    y = np.c_[start, start + np.ceil(ticks * np.minimum(death, censoring)), death <= censoring]
    strata = rng.integers(0, 3, n) if rng.random() < 0.5 else None
    return Drawn(
        y if start.any() else y[:, 1:], "Cox", {"ties": str(rng.choice(["efron", "breslow"]))}, 1, strata
    )


OUTCOMES: dict[str, Callable[[np.random.Generator, Floats, float], Drawn]] = {
    "quantile": _quantile,
    "negative-binomial": _negative_binomial,
    "gamma": _gamma,
    "multinomial": _multinomial,
    "responses": _responses,
    "cox": _survival,
}
