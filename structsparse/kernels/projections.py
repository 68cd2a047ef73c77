"""The proximal step of one norm in a diagonal metric.

Each routine takes magnitudes y >= 0 and step sizes s, and concerns the z >= 0 that minimises
sum (z - y)^2 / (2 s) + radius * norm(z). Then (y - z) / s is the projection of y / s on the dual ball.
`hint` is the previous value of the routine's one unknown scalar.
"""

import numpy as np

from ..arrays import Floats, Mask
from .jit import helper

_MAX_STEPS = 100


@helper
def l2_shift(y: Floats, s: Floats, size: int, radius: float, hint: float) -> float:
    """The shift for which z = y * shift / (s + shift): Newton's method on the secular equation."""
    length, least, most = 0.0, np.inf, 0.0
    for i in range(size):
        length += y[i] * y[i]
        least, most = min(least, s[i]), max(most, s[i])
    lowest = max(0.0, np.sqrt(length) / radius - most)
    if least == most:
        return lowest
    shift = max(lowest, hint)
    for _ in range(_MAX_STEPS):
        value, fall = 0.0, 0.0
        for i in range(size):
            inverse = 1 / (s[i] + shift)
            square = (y[i] * inverse) ** 2
            value += square
            fall += square * inverse
        if value == 0:
            return 0.0
        old, shift = shift, max(lowest, shift + (np.sqrt(value) / radius - 1) * value / fall)
        if abs(shift - old) <= 1e-8 * (shift + least):
            break
    return shift


@helper
def shrink_l2(y: Floats, s: Floats, size: int, radius: float, hint: float, z: Floats) -> float:
    shift = l2_shift(y, s, size, radius, hint)
    for i in range(size):
        z[i] = y[i] * shift / (s[i] + shift)
    return shift


@helper
def shrink_max(y: Floats, s: Floats, size: int, radius: float, hint: float, z: Floats) -> float:
    """Clip at the level where the dual has l1 norm `radius`."""
    level, before = hint, -1
    for _ in range(size + 3):
        above, total, rate = 0, -radius, 0.0
        for i in range(size):
            if y[i] > level:
                above += 1
                total += y[i] / s[i]
                rate += 1 / s[i]
        if above == before:
            break
        before, level = above, max(0.0, total / rate) if above else 0.0
    for i in range(size):
        z[i] = min(y[i], level)
    return level


@helper
def shrink_main_or_sum(
    y: Floats, s: Floats, is_main: Mask, size: int, radius: float, hint: float, z: Floats
) -> float:
    """Soft-threshold the products by a share of the radius, and the main effect by the rest."""
    share, before = min(hint, radius), -1
    main, main_step = 0.0, 1.0
    for i in range(size):
        if is_main[i]:
            main, main_step = y[i], s[i]
    for _ in range(size + 3):
        above, total, rate = 0, main_step * radius - main, main_step
        for i in range(size):
            if not is_main[i] and y[i] > s[i] * share:
                above += 1
                total += y[i]
                rate += s[i]
        if above == before:
            break
        before, share = above, min(radius, max(0.0, total / rate))
    for i in range(size):
        z[i] = max(0.0, y[i] - s[i] * (radius - share if is_main[i] else share))
    return share


@helper
def power(base: float, exponent: float) -> float:
    if exponent == 1:
        return base
    if exponent == 2:
        return base * base
    if exponent == 3:
        return base * base * base
    if exponent == 0.5:
        return np.sqrt(base)
    if exponent == 1.5:
        return base * np.sqrt(base)
    return base**exponent


@helper
def power_root(linear: float, curved: float, y: float, exponent: float, root: float) -> tuple[float, float]:
    """The root of linear * root + curved * root^exponent = y, and root^(exponent - 1), from a guess or 0."""
    if exponent == 1:
        return y / (linear + curved), 1.0
    if exponent == 2:
        root = 2 * y / (linear + np.sqrt(linear * linear + 4 * curved * y))
        return root, root
    lower = 0.0
    for _ in range(_MAX_STEPS):
        lower = power(root, exponent - 1)
        if root == 0 or curved * lower * root > 2 * y:  # too far out for Newton to be quick
            root = min(y / linear, (y / curved) ** (1 / exponent))
            lower = power(root, exponent - 1)
        step = (y - root * (linear + curved * lower)) / (linear + exponent * curved * lower)
        lower *= 1 + (exponent - 1) * step / root
        root += step
        if abs(step) * exponent <= 1e-7 * root:
            break
    return root, lower


@helper
def within_ball(y: Floats, s: Floats, size: int, radius: float, dual_q: float) -> bool:
    """Whether z is zero for the norm whose dual has this exponent."""
    total = 0.0
    for i in range(size):
        if y[i] > s[i] * radius:
            return False
        total += y[i] / s[i]
    if total <= radius:
        return True
    total = 0.0
    for i in range(size):
        if y[i] > 0:
            total += power(y[i] / (s[i] * radius), dual_q)
    return total <= 1


@helper
def shrink_power(
    y: Floats, s: Floats, size: int, radius: float, q: float, hint: float, roots: Floats, z: Floats
) -> float:
    """Any other exponent. With z = level * w and ||w||_q = 1, level * w + s * radius * w^(q-1) = y.

    That is convex in root = w (q > 2) or w^(q-1) (q < 2), so Newton's method is safe; `roots` warm-starts it.
    """
    exponent = max(q - 1, 1 / (q - 1))
    low, high = 0.0, 0.0
    for i in range(size):
        high += y[i]
        z[i] = 0.0
    level = hint if 0 < hint < high else high
    tested = not hint > 0
    if high == 0 or (tested and within_ball(y, s, size, radius, q / (q - 1))):
        return 0.0
    for _ in range(_MAX_STEPS):
        total, fall = 0.0, 0.0
        for i in range(size):
            if y[i] > 0:
                linear, curved = (level, s[i] * radius) if q > 2 else (s[i] * radius, level)
                root, lower = power_root(linear, curved, y[i], exponent, roots[i])
                roots[i] = root
                w = root if q > 2 else root * lower
                rate = w / (linear + exponent * curved * lower)
                total += root * root * lower
                fall += (exponent + 1) * root * lower * rate
                z[i] = level * w
                # How z moves with the level, which spares a last pass.
                z[size + i] = w - level * rate * (1.0 if q > 2 else exponent * lower)
        if total > 1:
            low = level
        else:
            high = level
        step = q * total * (total ** (1 / q) - 1) / fall
        if abs(step) * max(q, exponent) <= 1e-7 * level or high - low <= 1e-15 * high:
            for i in range(size):
                if y[i] > 0 and abs(step) <= 1e-7 * level:
                    z[i] = max(0.0, z[i] + step * z[size + i])
            return level
        level += step
        if not low < level < high:
            if not tested and within_ball(y, s, size, radius, q / (q - 1)):
                for i in range(size):
                    z[i] = 0.0
                return 0.0
            tested, level = True, 0.5 * (low + high) if low > 0 else 0.1 * high
    return level
