"""A unit for each variable and cone of a program, so that none is lost beside a larger one."""

from typing import Any

import numpy as np
from scipy import sparse

from ...arrays import Floats, Ints


def natural_units(data: dict, unknowns: slice, size: float) -> tuple[Floats, Floats]:
    """Of the rows and the columns of A x + s = b, if the unknowns are of this size.

    A cone is as large as its largest known term. A variable that CVXPY or the user added is then large enough
    to balance the cones in which it stands, which makes more terms known.
    """
    A, cone = sparse.coo_array(abs(data["A"])), _cone_of_row(data["dims"])
    A.eliminate_zeros()
    columns = np.zeros(A.shape[1])
    columns[unknowns] = size
    while True:
        cones, found = np.zeros(len(cone)), np.zeros(len(columns))
        np.maximum.at(cones, cone[A.row], A.data * columns[A.col])
        np.maximum.at(cones, cone, np.abs(data["b"]) * (cones[cone] > 0))
        np.maximum.at(found, A.col, cones[cone[A.row]] / A.data)
        if not found[columns == 0].any():
            return np.where(cones > 0, cones, size)[cone], np.where(columns > 0, columns, size)
        columns = np.where(columns > 0, columns, found)


def _cone_of_row(dims: Any) -> Ints:
    """In Clarabel's order."""
    sizes = [1] * (dims.zero + dims.nonneg) + list(dims.soc) + [k * (k + 1) // 2 for k in dims.psd]
    sizes += [3] * (dims.exp + len(dims.p3d)) + [len(powers) + 1 for powers in dims.pnd]
    return np.arange(len(sizes)).repeat(np.array(sizes, dtype=np.int64))
