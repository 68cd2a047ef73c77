"""The top of a path, for a problem that is known only by solving it."""

from collections.abc import Callable

from .parametric import UnboundedError

_STEP, _MOST_STEPS = 30.0, 12
_SETTLED = 1e-6  # the share of the path's whole rise in loss that may remain beyond the last fit
_NEARLY_ALL = 1e-3  # and beyond the top of a path that never stops changing, such as a ridge's
_MOST_REFINEMENTS = 30


def top_of_path(solve: Callable[[float], tuple[float, float]], guess: float, size: float) -> float:
    """The least alpha past which the loss no longer rises; 0 if it never does.

    `solve` gives the loss and the penalty at an alpha. `guess` is of alpha, and `size` of the loss.
    """
    known: dict[float, tuple[float, float]] = {}

    def loss(alpha: float) -> float:
        if alpha not in known:
            known[alpha] = solve(alpha)
        return known[alpha][0]

    try:
        least = loss(0.0)
    except UnboundedError:
        least = loss(guess)
    alphas = [guess]
    for _ in range(_MOST_STEPS):
        alphas.append(_STEP * alphas[-1])
        rise = loss(alphas[-1]) - least
        # A penalty that cannot fall to zero, such as an l1 norm on the simplex, in the end drowns the loss.
        noise = 1e-9 * (size + 10 * alphas[-1] * abs(known[alphas[-1]][1]))
        if noise > 1e-4 * size or (rise > noise and loss(alphas[-1]) - loss(alphas[-2]) <= _SETTLED * rise):
            break
    if not rise > noise:
        return 0.0
    last_loss, last_penalty = known[alphas[-1]]
    high = low = alphas[-1]
    while last_loss - loss(low) <= _NEARLY_ALL * rise and low > 1e-30 * guess:
        high, low = low, alphas.pop(-2) if len(alphas) > 1 else low / _STEP
    # Where the lines loss + alpha * penalty of a fit and of the last one cross, alpha_max is still ahead
    # (Dinkelbach 1967). For a smooth loss it is about twice as far, and for a piecewise linear one no
    # further.
    estimate = 0.0
    for _ in range(_MOST_REFINEMENTS):
        saving = known[low][1] - last_penalty
        crossing = (last_loss - loss(low)) / saving if saving > 0 else low
        if not low * (1 + 1e-9) < crossing < high:
            return low if crossing < high else high
        before, estimate = estimate, 2 * crossing - low
        if abs(estimate - before) <= 1e-7 * estimate:
            return min(high, estimate)
        if last_loss - loss(crossing) <= 1e-8 * rise:
            return crossing
        if last_loss - loss(crossing) <= _NEARLY_ALL * rise and estimate > 1.2 * crossing:
            return crossing
        low = crossing
    return min(high, estimate)
