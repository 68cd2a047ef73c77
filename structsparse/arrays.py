"""Array types, and index arithmetic on blocks of consecutive entries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]  # of floats; NumPy's stubs lose the precision in mixed arithmetic
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def starts_of(sizes: Ints) -> Ints:
    """Where each block begins, followed by the total length."""
    start = np.zeros(len(sizes) + 1, dtype=np.int64)
    np.add.accumulate(sizes, out=start[1:])
    return start


def spans(first: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """The ranges first[i] .. first[i] + sizes[i], concatenated: the i of each entry, and the entry."""
    block = np.arange(len(sizes)).repeat(sizes)
    return block, np.arange(len(block)) + (first - starts_of(sizes)[:-1])[block]


def block_norms(values: Floats, sizes: Ints) -> Floats:
    """The l2 norm of each block; 0 for an empty one."""
    block = np.arange(len(sizes)).repeat(sizes)
    return np.sqrt(np.bincount(block, values**2, len(sizes)))


def first_row(marked: Mask) -> int:
    """The first with a marked entry."""
    return int(marked.nonzero()[0][0])


def positions(among: Ints, keys: Ints) -> Ints:
    """Where each key stands among the others, or -1."""
    order = among.argsort()
    found = order.take(among[order].searchsorted(keys), mode="clip")
    return np.where(among[found] == keys, found, -1)
