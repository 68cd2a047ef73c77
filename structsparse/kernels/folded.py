"""The lasso, SCAD and MCP functions of a norm t at level lam, in the form of `penalties.group.Fold`."""

from ..arrays import Floats
from .jit import helper, kernel


@helper
def slope(t: float, lam: float, knee: float, concavity: float) -> float:
    return max(0.0, lam - concavity * max(0.0, t - knee * lam))


@helper
def height(t: float, lam: float, knee: float, concavity: float) -> float:
    beyond = t - knee * lam
    if concavity == 0 or beyond <= 0:
        return lam * t
    beyond = min(beyond, lam / concavity)
    return lam * (knee * lam + beyond) - 0.5 * concavity * beyond * beyond


@kernel
def to_slopes(norms: Floats, levels: Floats, knee: float, concavity: float) -> None:
    """Replace each level by the slope at its norm."""
    for i in range(len(levels)):
        levels[i] = slope(norms[i], levels[i], knee, concavity)
