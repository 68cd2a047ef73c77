"""The transforms that learn from the training rows: splines, polynomials, centres and scales.

Each `learn_*` takes the training values, how many rows each stands for, and the formula's own arguments. It
returns plain data that can be called on any rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from formulaic.transforms import TRANSFORMS

from ...arrays import Floats


def row_counts(weights: Floats) -> Floats:
    """Whole weights count repeated rows. The scale of others means nothing, so they get a mean of 1."""
    return weights if (weights == np.round(weights)).all() else weights / weights.mean()


def as_array(values: Any) -> Any:
    """formulaic wraps its results, and gives a spline as a dict of columns."""
    values = getattr(values, "__wrapped__", values)
    return np.array(list(values.values())).T if isinstance(values, dict) else values


@dataclass(frozen=True)
class Spline:
    """One of formulaic's splines, which keeps its knots in `state` at the first call."""

    name: str
    options: dict
    state: dict = field(default_factory=dict)

    def __call__(self, x: Any) -> Any:
        return TRANSFORMS[self.name](x, **self.options, _state=self.state)


def learn_b_spline(
    x: Any,
    counts: Floats,
    df: int | None = None,
    knots: Any = None,
    degree: int = 3,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    extrapolation: str = "clip",
) -> Spline:
    bounds = _bounds(x, knots, lower_bound, upper_bound)
    n_knots = (df or 0) - degree - include_intercept
    if knots is None and n_knots > 0 and (counts != 1).any():
        x = np.asarray(x, dtype=float)
        inside = (x >= bounds["lower_bound"]) & (x <= bounds["upper_bound"]) | (extrapolation == "extend")
        df, knots = None, _quantiles(x[inside], counts[inside], np.linspace(0, 1, n_knots + 2)[1:-1])
    shape = {"df": df, "knots": knots, "degree": degree, "include_intercept": include_intercept}
    return Spline("bs", shape | bounds | {"extrapolation": extrapolation})


def learn_cubic_spline(
    name: str,
    x: Any,
    counts: Floats,
    df: int | None = None,
    knots: Any = None,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    constraints: Any = None,
    extrapolation: str | None = None,
) -> Spline:
    """The knots are quantiles of the distinct values, so only a centring constraint needs the counts."""
    cyclic = name == "cc"  # its range is its period, which must be neither widened nor held
    options = _bounds(x, None if cyclic else knots, lower_bound, upper_bound)
    options |= {"knots": knots, "extrapolation": extrapolation or ("extend" if cyclic else "clip")}
    if isinstance(constraints, str) and constraints == "center":
        free = Spline(name, options | {"df": df and df + 1})
        constraints = np.average(as_array(free(x)), axis=0, weights=counts)
    return Spline(name, options | {"df": df, "constraints": constraints})


def _bounds(x: Any, knots: Sequence[float] | None, lower: float | None, upper: float | None) -> dict:
    """The range of x, widened where it does not enclose the user's knots, as may happen in a fold."""
    low, high = float(np.min(x)), float(np.max(x))
    if knots is not None:
        margin = (np.ptp([low, high, *knots]) or 1) / 10
        low = min([low, *(knot - margin for knot in knots if knot <= low)])
        high = max([high, *(knot + margin for knot in knots if knot >= high)])
    return {"lower_bound": low if lower is None else lower, "upper_bound": high if upper is None else upper}


def _quantiles(x: Floats, counts: Floats, shares: Floats) -> list[float]:
    """NumPy's default quantiles of the repeated rows: each is the mean of a window that is one row wide."""
    order = x.argsort()
    x, ends = x[order], counts[order].cumsum()
    quantiles = []
    for left in shares * max(ends[-1] - 1, 0):
        first = x[ends.searchsorted(left, side="right")]  # measured from it, ties come out exactly
        overlaps = np.diff(np.clip(ends - left, 0, 1), prepend=0)
        quantiles.append(float(first + overlaps @ (x - first)))
    return quantiles


@dataclass(frozen=True)
class Polynomial:
    """Orthonormal polynomials by the three-term recurrence, held at the ends of the training range."""

    degree: int
    bounds: tuple[float, float]
    shifts: list[float]
    norms: list[float]  # of the constant, and then of each degree before it is normalised

    def __call__(self, x: Any) -> Floats:
        x = np.clip(np.asarray(x, dtype=float), *self.bounds)
        basis = np.zeros((len(x), self.degree), order="F")
        previous, current = np.zeros(len(x)), np.full(len(x), 1 / self.norms[0])
        for k, shift in enumerate(self.shifts):
            previous, current = (
                current,
                ((x - shift) * current - self.norms[k] * previous) / self.norms[k + 1],
            )
            basis[:, k] = current
        return basis


@dataclass(frozen=True)
class Powers:
    degree: int

    def __call__(self, x: Any) -> Floats:
        return np.vander(np.asarray(x, dtype=float), self.degree + 1, increasing=True)[:, 1:]


def learn_polynomial(x: Any, counts: Floats, degree: int = 1, raw: bool = False) -> Polynomial | Powers:
    """Degrees that the distinct values cannot support are columns of zeros, not amplified rounding error."""
    if degree < 1:
        raise ValueError("the degree must be at least 1")
    if raw:
        return Powers(degree)
    x = np.asarray(x, dtype=float)
    shifts, norms = [], [float(np.sqrt(counts.sum()))]
    previous, current = np.zeros(len(x)), np.full(len(x), 1 / norms[0])
    for _ in range(min(degree, len(np.unique(x)) - 1)):
        shifts.append(float(counts @ (x * current**2)))
        following = (x - shifts[-1]) * current - norms[-1] * previous
        norms.append(float(np.sqrt(counts @ following**2)))
        previous, current = current, following / norms[-1]
    return Polynomial(degree, (x.min(), x.max()), shifts, norms)


@dataclass(frozen=True)
class Rescaling:
    center: Any
    scale: Any

    def __call__(self, x: Any) -> Floats:
        return (np.asarray(as_array(x), dtype=float) - self.center) / self.scale


def learn_scale(x: Any, counts: Floats, center: Any = True, scale: Any = True, ddof: float = 1) -> Rescaling:
    """`center` and `scale` are each a number, or whether to learn one."""
    x = np.asarray(as_array(x), dtype=float)
    if isinstance(center, bool):
        # Measured from one of its values, a constant has an exact mean and no scale.
        center = x[0] + np.average(x - x[0], axis=0, weights=counts) if center else 0.0
    if isinstance(scale, bool):
        scale = np.sqrt(counts @ (x - center) ** 2 / (counts.sum() - ddof)) if scale else 1.0
    return Rescaling(center, scale)


def learn_standardize(
    x: Any, counts: Floats, center: Any = True, rescale: Any = True, ddof: float = 0
) -> Rescaling:
    return learn_scale(x, counts, center, rescale, ddof)


LEARNERS: dict[str, Callable] = {
    "bs": learn_b_spline,
    **{name: partial(learn_cubic_spline, name) for name in ("cr", "cs", "cc")},
    "poly": learn_polynomial,
    "center": partial(learn_scale, scale=False),
    "scale": learn_scale,
    "standardize": learn_standardize,
}
