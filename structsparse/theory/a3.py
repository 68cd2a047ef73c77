"""The search for counter-examples to assumption (A3) of Zhao & Leng (2016)."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats
from .penalty_function import PenaltyFunction, declared
from .products import describe, with_parents

_ROUNDING = 1e-7  # relative to the penalty's value; well above Clarabel's error on latent variables
_SCALES = (1, 0.01, 100)  # they matter only to a penalty that is not homogeneous


class A3Counterexample(NamedTuple):
    """A point at which one clause of (A3) fails. Its vectors hold main effects, then products.

        clause      claim                                        found
        "zero"      P(0) = 0                                     |P(0)|
        "triangle"  P(theta + step) <= P(theta) + P(step)        the left side over the right
        "L1"        P(theta + step) >= P(theta) + L1 ||step||_1  the L1 that would give equality
        "L2"        P(theta) <= L2 ||theta||_1                   the L2 that would give equality

    For "L1", theta lies in a strongly hierarchical support and step outside it.
    """

    clause: str
    claimed: float
    found: float
    theta: Floats
    step: Floats

    def __str__(self) -> str:
        step = f" with the step {describe(self.step)}" if self.step.any() else ""
        return (
            f"{self.clause}: claimed {self.claimed:.4g}, found {self.found:.4g} "
            f"at {describe(self.theta)}{step}"
        )


def a3_counterexamples(
    penalty: Any, l1_bounds: tuple[float, float] | None = None, p: int = 5, trials: int = 200, seed: int = 0
) -> list[A3Counterexample]:
    """The worst point found for each clause of (A3) that fails. An empty list is evidence, not proof.

    `penalty` needs only `expression`. `l1_bounds` is the claimed (L1, L2), by default the penalty's own.
    The search tests these two numbers; that L1 exceeds 1/2 is left to `error_bound`.
    """
    cost = PenaltyFunction(penalty, p)
    lower, upper = declared(penalty, "l1_bounds")(p) if l1_bounds is None else l1_bounds
    rng, origin = np.random.default_rng(seed), np.zeros(cost.size)
    chances = np.where(np.arange(cost.size) < p, (p - 1) / 2, 1)  # main effects as often as products
    at_origin = abs(cost(origin))
    failures = [
        [A3Counterexample("zero", 0, at_origin, origin, origin)] * (at_origin > _ROUNDING),
        _triangle_failures(cost, chances, trials // 4, rng),
        _lower_failures(cost, lower, chances, trials, rng),
        _upper_failures(cost, upper),
    ]
    worst = (max(points, key=lambda at: abs(at.found - at.claimed), default=None) for points in failures)
    return [point for point in worst if point]


def _exceeds(left: float, right: float) -> bool:
    return left - right > _ROUNDING * max(1, abs(left), abs(right))


def _sparse_vector(chances: Floats, rng: np.random.Generator) -> Floats:
    vector, count = np.zeros(len(chances)), min(int(np.count_nonzero(chances)), rng.geometric(0.4))
    entries = rng.choice(len(chances), count, replace=False, p=chances / chances.sum())
    vector[entries] = rng.choice([-1, 1], count) * rng.uniform(0.1, 1, count)
    return vector


def _triangle_failures(
    cost: PenaltyFunction, chances: Floats, trials: int, rng: np.random.Generator
) -> Iterator[A3Counterexample]:
    for trial in range(trials):
        scale = rng.choice(_SCALES)
        theta = scale * _sparse_vector(chances, rng)
        step = theta if trial % 2 else scale * _sparse_vector(chances, rng)
        whole, parts = cost(theta + step), cost(theta) + cost(step)
        if _exceeds(whole, parts):
            yield A3Counterexample("triangle", 1, whole / parts if parts else np.inf, theta, step)


def _lower_failures(
    cost: PenaltyFunction, claimed: float, chances: Floats, trials: int, rng: np.random.Generator
) -> Iterator[A3Counterexample]:
    for trial in range(trials):
        scale = rng.choice(_SCALES)
        theta = scale * _sparse_vector(chances, rng) * (trial % 10 > 0)
        outside = ~with_parents(theta != 0)
        if not outside.any():
            continue
        # By convexity a short step is the cheapest per unit of length.
        step = 1e-3 * scale * _sparse_vector(chances * outside, rng)
        before, after, length = cost(theta), cost(theta + step), np.abs(step).sum()
        if _exceeds(before + claimed * length, after):
            yield A3Counterexample("L1", claimed, (after - before) / length, theta, step)


def _upper_failures(cost: PenaltyFunction, claimed: float) -> Iterator[A3Counterexample]:
    """A convex function peaks at a corner of the l1 ball, so single terms are all there is to try."""
    for scale in _SCALES:
        for theta in scale * np.vstack([np.eye(cost.size), -np.eye(cost.size)]):
            if _exceeds(value := cost(theta), claimed * scale):
                yield A3Counterexample("L2", claimed, value / scale, theta, 0 * theta)
