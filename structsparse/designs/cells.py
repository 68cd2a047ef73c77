"""Products of categorical variables, which take one value in each cell of their table."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints


class Levels(NamedTuple):
    """Columns that are values[:, code]."""

    code: Ints  # (n,)
    values: Floats  # (columns, levels)


def levels_of(block: Floats) -> Levels | None:
    """If the rows take hardly more distinct values than there are columns."""
    probe = np.cos(np.arange(1, len(block) + 1)) @ block
    order = probe.argsort()
    begins = np.diff(probe[order], prepend=-np.inf) > 1e-11 * np.abs(probe).max()
    if begins.sum() > len(block) + 2:
        return None
    code = np.empty(len(probe), dtype=np.int64)
    code[order] = begins.cumsum() - 1
    values = block[:, order[begins]]
    return (
        Levels(code, values)
        if np.abs(values[:, code] - block).max() <= 1e-14 * np.abs(values).max()
        else None
    )


def crossed(first: Levels, second: Levels) -> tuple[Levels, Floats | None]:
    """Each column of one times each of the other, and the orthonormal `basis` on which they are, if any.

    Where most cells are empty, so few combinations of the columns are not zero that only those are kept. The
    penalty cannot tell, since it sees only the norm of the coefficients.
    """
    cells, code = np.unique(first.code * second.values.shape[1] + second.code, return_inverse=True)
    down, across = np.divmod(cells, second.values.shape[1])
    values = (first.values[:, None, down] * second.values[:, across]).reshape(-1, len(cells))
    if len(values) <= len(cells):
        return Levels(code, values), None
    basis, values = np.linalg.qr(values)
    return Levels(code, values), basis
