"""The lasso, SCAD and MCP functions of a norm t at level lam, in the form of `penalties.shape.Spline`."""

from .jit import helper


@helper
def spline_slope(t: float, lam: float, knee: float, concavity: float) -> float:
    return max(0.0, lam - concavity * max(0.0, t - knee * lam))


@helper
def spline_value(t: float, lam: float, knee: float, concavity: float) -> float:
    beyond = t - knee * lam
    if concavity == 0 or beyond <= 0:
        return lam * t
    beyond = min(beyond, lam / concavity)
    return lam * (knee * lam + beyond) - 0.5 * concavity * beyond * beyond


@helper
def spline_bend(t: float, lam: float, knee: float, concavity: float) -> float:
    """The second derivative."""
    return -concavity if 0 < spline_slope(t, lam, knee, concavity) < lam else 0.0
