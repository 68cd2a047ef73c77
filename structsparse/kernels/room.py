"""Arrays to work in, which are made once: allocating them would outweigh a pass on a small problem."""

from typing import NamedTuple

from ..arrays import Floats, Ints, Singles


class Room(NamedTuple):
    coefs: Floats  # (4, coefficients)
    listed: Ints  # (blocks,)
    # For the first-order passes:
    vectors: Floats  # (2 * ANDERSON_MEMORY + 1, the working set's coefficients)
    magnitudes: Floats  # (2, blocks)
    images: Singles  # (ANDERSON_MEMORY + 3, the Hessian's `image_size`), zero at first
    small: Floats  # (2 * ANDERSON_MEMORY + 1, ANDERSON_MEMORY)
    block: Floats  # (2, twice the widest block)
    # For following a likelihood on n rows:
    slopes: Floats  # (2, n)
    rows: Singles  # (3, padded n), zero at first
