"""Anderson's (1965) extrapolation of a slowly converging iteration.

Given the last few steps s_i, it minimises ||sum c_i s_i|| over weights c that sum to 1.
"""

from ..arrays import Floats
from .jit import helper


@helper
def mixing_weights(gram: Floats, count: int, work: Floats, mix: Floats) -> bool:
    """Write the weights to `mix`, from the leading `count` square of the steps' Gram matrix.

    By Gauss-Jordan elimination in `work`. Returns whether they are of use.
    """
    for i in range(count):
        for j in range(count):
            work[i, j] = gram[i, j]
        work[i, i] *= 1 + 1e-10
        mix[i] = 1.0
    for i in range(count):
        if not work[i, i] > 0:
            return False
        for j in range(count):
            if j != i:
                factor = work[j, i] / work[i, i]
                mix[j] -= factor * mix[i]
                for k in range(i, count):
                    work[j, k] -= factor * work[i, k]
    total = 0.0
    for i in range(count):
        mix[i] /= work[i, i]
        total += mix[i]
    for i in range(count):
        mix[i] /= total
    return count > 1
