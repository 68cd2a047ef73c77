"""When first-order passes should end, or give way to a Newton step."""

import numpy as np

from ..tuning import PASSES_PER_NEWTON_STEP
from .jit import helper

# A tolerance, a share of the first residual that is enough too, and the passes that a Newton step is worth.
Aim = tuple[float, float, float]


@helper
def tolerance_of(aim: Aim, first: float) -> float:
    return max(aim[0], aim[1] * first)


@helper
def has_arrived(aim: Aim, first: float, latest: float) -> bool:
    return latest <= tolerance_of(aim, first)


@helper
def is_slow(aim: Aim, passes: int, first: float, latest: float) -> bool:
    """Whether the residual falls too slowly to be done in the passes that a Newton step costs."""
    (least, most), newton_cost = PASSES_PER_NEWTON_STEP, aim[2]
    if passes < max(2, least * newton_cost):
        return False
    needed = (passes - 1) * np.log(latest / tolerance_of(aim, first))
    return passes >= most * newton_cost or needed > newton_cost * np.log(first / latest)
