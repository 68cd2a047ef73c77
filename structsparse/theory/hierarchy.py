"""The search for data on which a penalty selects a product without its parents."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats
from .penalty_function import PenaltyFunction, declared
from .products import describe, orphans, with_products

_MAX_VARIABLES = 12  # the design has 2^p rows
_ZERO, _CLEARLY_SELECTED, _LEAST_KINK = 1e-6, 0.05, 0.01


class HierarchyCounterexample(NamedTuple):
    """At alpha = 1 the fit to (X, y) is `coef`, which has the product `pair` without its parents."""

    pair: tuple[int, int]
    coef: Floats
    X: Floats
    y: Floats

    def __str__(self) -> str:
        return f"x{self.pair[0]}:x{self.pair[1]} lacks a parent in the fit {describe(self.coef)}"


def hierarchy_counterexample(
    penalty: Any, hierarchy: str | None = None, p: int = 5, trials: int = 100, seed: int = 0
) -> HierarchyCounterexample | None:
    """Data on which the fit breaks "strong" or "weak" hierarchy, by default the one that is declared.

    `penalty` needs only `expression`. None is evidence, not proof. The fits are on a two-level factorial
    design, whose columns and products are orthonormal, with a random response.
    """
    if p > _MAX_VARIABLES:
        raise ValueError(f"p must be at most {_MAX_VARIABLES}, not {p}.")
    cost, rng = PenaltyFunction(penalty, p), np.random.default_rng(seed)
    hierarchy, axes = hierarchy or declared(penalty, "hierarchy"), np.eye(cost.size)
    prices = np.array([cost(axis) for axis in axes])
    prices[prices < _ZERO] = 1
    for trial in range(trials):
        # One product that must enter, among terms from faint to strong.
        strength = 10 ** rng.uniform(-2, rng.uniform(-1.5, 0.5), cost.size)
        strength[p + trial % (cost.size - p)] = rng.uniform(1.5, 3)
        target = prices * strength * rng.choice([-1, 1], cost.size)
        coef = cost.prox(target)
        coef[np.abs(coef) < _ZERO] = 0
        clear = np.r_[coef[:p], np.abs(coef[p:]) > _CLEARLY_SELECTED]
        for pair in orphans(clear, hierarchy):
            held = [_kink(cost, coef, axes[j]) > _LEAST_KINK * prices[j] for j in pair if coef[j] == 0]
            if any(held) if hierarchy == "strong" else all(held):
                X = np.array(list(product([-1.0, 1.0], repeat=p)))
                return HierarchyCounterexample(pair, coef, X, with_products(X) @ target)
    return None


def _kink(cost: PenaltyFunction, theta: Floats, axis: Floats) -> float:
    """The jump in the penalty's slope along an axis. Without one, a parent that looks zero is only tiny."""
    centre = cost(theta)
    far, middle, near = (
        (cost(theta + step * axis) + cost(theta - step * axis) - 2 * centre) / step
        for step in (1e-4, 1e-5, 1e-6)
    )
    # An lq norm's slope dies away like step^(q - 1), slowly for q near 1: extrapolate to step 0 (Aitken).
    if far - middle > middle - near > 0:
        return near - (middle - near) ** 2 / (far - 2 * middle + near)
    return near
