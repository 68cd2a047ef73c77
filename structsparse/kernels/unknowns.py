"""The unknowns of a Newton step's linear system.

A term of several coefficients is *stiff* where its norm resists turning more than the loss does. Only its
length is then hard to find, and it needs a single unknown in place of all its coefficients.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from .jit import allocator, helper
from .manifold import Manifold


class Unknowns(NamedTuple):
    """Unknown a moves the coefficients first[a] .. last[a], each by its `share`."""

    place: Ints  # (terms + 1,): where each term's unknowns begin. A term at zero has none
    direction: Floats  # of each unknown: along these a term lengthens, at unit speed
    first: Ints
    last: Ints
    share: Floats
    is_stiff: Mask


@allocator
def unknowns_at(start: Ints, coef: Floats, magnitudes: Floats, m: Manifold, stiffness: float) -> Unknowns:
    """A term is stiff if its norm bends by more than `stiffness`."""
    terms, size = len(magnitudes), 0
    place, is_stiff = np.zeros(terms + 1, np.int64), np.zeros(terms, np.bool_)
    first, last = np.zeros(len(coef), np.int64), np.zeros(len(coef), np.int64)
    direction, share = np.zeros(len(coef)), np.zeros(len(coef))
    for t in range(terms):
        if magnitudes[t] > 0:
            is_stiff[t] = start[t + 1] - start[t] > 1 and m.slope[t] > stiffness * magnitudes[t]
            for i in range(start[t], start[t + 1]):
                share[i] = coef[i] / magnitudes[t] if is_stiff[t] else 1.0
                if i == start[t] or not is_stiff[t]:
                    first[size], direction[size] = i, 1.0 if is_stiff[t] else coef[i] / magnitudes[t]
                    size += 1
                last[size - 1] = i + 1
        place[t + 1] = size
    return Unknowns(place, direction[:size], first[:size], last[:size], share, is_stiff)


@helper
def along(u: Unknowns, a: int, vector: Floats) -> float:
    """The component along unknown a of a vector over the coefficients."""
    total = 0.0
    for i in range(u.first[a], u.last[a]):
        total += u.share[i] * vector[i]
    return total
