"""When a fit counts as certified."""

from ..arrays import Floats
from ..losses import Loss
from .records import Certificate

LARGEST_GAP = 1e-4


def certify(kkt: float, gap: float, tol: float, finite: bool = True) -> Certificate:
    """kkt is relative to alpha_max, and so alone says little where one column or weight dwarfs the others."""
    return Certificate(finite and kkt <= tol and not is_large(gap, tol), kkt, gap)


def is_large(gap: float, tol: float) -> bool:
    return gap > LARGEST_GAP and gap > tol


def resolved_top(alpha_max: float, unit: float, rounding: float) -> tuple[float, float]:
    """alpha_max and what the residuals are divided by, unless the null fit's scores are only rounding."""
    return (alpha_max, unit) if unit > 1e4 * rounding else (0.0, 1e15 * rounding or 1.0)


def duality_gap(
    loss: Loss, eta: Floats, infeasibility: float, penalty: float, ridge: float, alignment: float, size: float
) -> float:
    """For a penalty that is a norm, at the dual point that is the residual shrunk until it is feasible.

    `infeasibility` is the dual norm of the score over alpha, and `alignment` is score @ coef. `penalty` and
    `ridge` are the values of those terms. The gap is relative to `size`.
    """
    if infeasibility <= 1:
        gap = abs(penalty - alignment)
    else:
        shrinkage = 1 / infeasibility
        gap = loss.weights.dot(loss.fenchel_gap(eta, shrinkage)) + (1 - shrinkage) ** 2 * ridge
        gap += abs(penalty - shrinkage * alignment)
    return float(gap and gap / size)


def objective_size(objective: float, unit: float) -> float:
    """What a gap is relative to. After an exact fit, the objective itself is only rounding."""
    return max(objective, 1e-8 * unit**2)
