"""Groups that can together hold all their terms at zero, where none could alone.

A term's `excess` is what its own l1 norm leaves of its score. The term stays at zero if that can be shared
out among its groups so that each group's shares have a dual norm within its radius. Here a term's shares are
in proportion to one `strength` for each group, and the strengths are rescaled until the loads are even.
"""

import numpy as np

from ..arrays import Floats
from ..penalties.table import MAIN_OR_SUM, NormTable
from ..tuning import HOLDING_ROUNDS
from .jit import kernel
from .linear import assign, clear
from .projections import power


@kernel
def find_strengths(table: NormTable, radius: Floats, excess: Floats, strength: Floats) -> None:
    """Write the strengths. Those are 0 for the groups that are not shown to hold, or have no radius."""
    total, following = np.zeros(len(excess)), np.zeros(len(radius))
    for g in range(len(radius)):
        strength[g] = 1.0 if radius[g] > 0 and table.q != MAIN_OR_SUM else 0.0
    exponent, before = 1 / (1 - 1 / table.q), np.inf
    for done in range(HOLDING_ROUNDS[1]):
        clear(total)
        for g in range(len(radius)):
            for slot in range(table.start[g], table.start[g + 1] if strength[g] else 0):
                total[np.uint64(table.member[slot])] += strength[g]
        overloaded = 0
        for g in range(len(radius)):
            alone, shared = 0.0, 0.0
            for slot in range(table.start[g], table.start[g + 1] if strength[g] else 0):
                t = np.uint64(table.member[slot])
                load = power(excess[t] * strength[g] / (total[t] * table.scale[slot] * radius[g]), exponent)
                alone, shared = (alone + load, shared) if total[t] == strength[g] else (alone, shared + load)
            factor = min(max(((1 - alone) / shared) ** (1 / exponent), 0.1), 10.0) if shared else 1.0
            following[g] = strength[g] * factor if alone < 1 else 0.0
            if not alone + shared < 1 - 1e-12:
                overloaded, following[g] = overloaded + 1, -following[g]
        if overloaded == 0:
            return
        # Once rescaling has stopped helping, the overloaded groups leave their terms to the others.
        stuck, before = done >= HOLDING_ROUNDS[0] and overloaded > 0.9 * before, overloaded
        for g in range(len(radius)):
            following[g] = max(following[g], 0.0) if stuck else abs(following[g])
        assign(strength, following)
    clear(strength)
