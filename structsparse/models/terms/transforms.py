"""The functions that a formula may call: formulaic's, made safe for new rows and small folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic import transforms
from formulaic.transforms.contrasts import UNSET, TreatmentContrasts
from formulaic.utils.stateful_transforms import stateful_transform

from .factors import observed_levels


@dataclass
class DeclaredFactor:
    """What `C(values)` gives in a formula."""

    values: Any
    contrasts: Any = None
    levels: Sequence | None = None

    def ordered_levels(self, column: pd.Series) -> list:
        levels = observed_levels(column)
        if self.levels is not None:
            observed = set(levels)
            levels = [level for level in self.levels if level in observed]
        if self.contrasts is None or self.contrasts is TreatmentContrasts:
            return levels
        if not isinstance(self.contrasts, TreatmentContrasts):
            raise ValueError(
                f"{column.name}: only reference coding is supported, as in C(x, Treatment('a'))."
            )
        reference = self.contrasts.base
        if reference is not UNSET and reference not in levels:
            raise ValueError(f"{column.name}: the reference level {reference!r} does not occur.")
        return sorted(levels, key=lambda level: level != reference)


def _bounds_around(x: Any, knots: Sequence[float]) -> dict[str, float]:
    """The range of x, widened where it does not enclose the user's knots, as may happen in a fold."""
    low, high = x.min(), x.max()
    margin = (np.ptp([low, high, *knots]) or 1) / 10
    return {
        "lower_bound": min([low, *(knot - margin for knot in knots if knot <= low)]),
        "upper_bound": max([high, *(knot + margin for knot in knots if knot >= high)]),
    }


def _held_at_bounds(spline: Any) -> Callable:
    def held(x: Any, df: Any = None, knots: Any = None, *args: Any, _state: dict, **options: Any) -> Any:
        if knots is not None and not _state:
            options = _bounds_around(x, knots) | options
        return spline(x, df, knots, *args, _state=_state, **{"extrapolation": "clip"} | options)

    return stateful_transform(held)


def _poly(x: Any, degree: int = 1, raw: bool = False, *, _state: dict) -> np.ndarray:
    """Degrees that the distinct values cannot support are columns of zeros, not amplified rounding error."""
    if degree < 1:
        raise ValueError("the degree must be at least 1")
    if raw:
        return transforms.poly(x, degree, raw=True)
    if "degree" not in _state:
        _state["degree"] = min(degree, len(np.unique(x)) - 1)
    basis = np.zeros((len(x), degree), order="F")
    basis[:, : _state["degree"]] = transforms.poly(x, _state["degree"], _state=_state)
    return basis


FUNCTIONS: dict[str, Any] = {
    **{name: function for name, function in transforms.TRANSFORMS.items() if name not in ("hashed", "Q")},
    **{name: _held_at_bounds(transforms.TRANSFORMS[name]) for name in ("bs", "cr", "cs")},
    "C": DeclaredFactor,
    "poly": stateful_transform(_poly),
    "sqrt": np.sqrt,
    "exp10": lambda x: 10.0**x,  # formulaic's computes x ** 10
}
