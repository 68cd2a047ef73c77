"""When first-order passes should give way to a Newton step."""

import numpy as np

from ..tuning import PASSES_PER_NEWTON_STEP
from .jit import helper


@helper
def is_slow(passes: int, first: float, latest: float, tolerance: float, newton_cost: float) -> bool:
    """Whether the residual falls too slowly to be done in the passes that a Newton step costs."""
    least, most = PASSES_PER_NEWTON_STEP
    if passes < max(2, least * newton_cost):
        return False
    needed = (passes - 1) * np.log(latest / tolerance)
    return passes >= most * newton_cost or needed > newton_cost * np.log(first / latest)
