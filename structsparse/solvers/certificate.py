"""When a fit counts as certified."""

from typing import Any

import numpy as np

from ..arrays import Floats
from ..losses import Loss
from .records import Certificate

LARGEST_GAP = 1e-4


def is_certified(kkt: Any, gap: Any, tol: float, largest_gap: float = LARGEST_GAP) -> Any:
    """kkt is relative to alpha_max, and so alone says little where one column or weight dwarfs the others."""
    return (kkt <= tol) & ~np.greater(gap, max(tol, largest_gap))


def certify(kkt: float, gap: float, tol: float, finite: bool) -> Certificate:
    return Certificate(finite and bool(is_certified(kkt, gap, tol)), kkt, gap)


def resolved_top(alpha_max: float, unit: float, rounding: float) -> tuple[float, float]:
    """alpha_max and what the residuals are divided by, unless the null fit's scores are only rounding."""
    return (alpha_max, unit) if unit > 1e4 * rounding else (0.0, 1e15 * rounding or 1.0)


def duality_gap(
    loss: Loss, eta: Floats, infeasibility: Any, penalty: Any, ridge: Any, alignment: Any, size: Any
) -> Any:
    """For a penalty that is a norm, at the dual point that is the residual shrunk until it is feasible.

    `infeasibility` is the dual norm of the score over alpha, and `alignment` is score @ coef. `penalty` and
    `ridge` are the values of those terms. The gap is relative to `size`. For several fits, all are arrays.
    """
    shrinkage = 1 / np.maximum(np.atleast_1d(infeasibility), 1)
    gaps = np.abs(penalty - shrinkage * alignment) + (1 - shrinkage) ** 2 * ridge
    if (shrunk := shrinkage < 1).any():
        gaps[shrunk] += loss.fenchel_gaps(np.atleast_2d(eta)[shrunk], shrinkage[shrunk])
    return gaps / size if eta.ndim == 2 else float(gaps[0] / size)


def rough_gap(infeasibility: Floats, penalty: Floats, alignment: Floats, size: Floats) -> Floats:
    """An upper bound on `duality_gap` that needs no pass over the rows.

    By convexity, shrinking the dual point by some share adds at most that share of the loss and the ridge.
    """
    return (
        np.abs(penalty - alignment) + np.maximum(infeasibility - 1, 0) * (size + np.abs(alignment))
    ) / size


def objective_size(objective: Any, unit: float) -> Any:
    """What a gap is relative to. After an exact fit, the objective itself is only rounding."""
    return np.maximum(objective, 1e-8 * unit**2)
