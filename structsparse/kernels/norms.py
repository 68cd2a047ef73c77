"""A penalty as the kernels read it, and its value."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..penalties.table import MAIN_OR_SUM, NormTable
from .jit import helper, kernel, routine
from .linear import block_lengths, clear
from .projections import power
from .spline import spline_value


class Norms(NamedTuple):
    """sum over groups of weight * p(norm; alpha * group_level) + l1 @ p(magnitudes; alpha * term_level)

    p is the spline of `knee` and `concavity`. Terms of the table past those of `start` are zero.
    """

    start: Ints  # (terms + 1,): where each term's coefficients begin
    table: NormTable
    group_level: Floats
    term_level: Floats
    knee: float
    concavity: float
    limits: Floats  # (2, terms), or empty: the lower and upper bounds on terms of one coefficient
    scratch: Floats  # an entry for each term of the table


@helper
def group_norm(table: NormTable, g: int, magnitudes: Floats) -> float:
    main, rest, most = 0.0, 0.0, 0.0
    if table.q == 2:
        for slot in range(np.uint64(table.start[g]), np.uint64(table.start[g + 1])):
            rest += (table.scale[slot] * magnitudes[np.uint64(table.member[slot])]) ** 2
        return np.sqrt(rest)
    for slot in range(table.start[g], table.start[g + 1]):
        entry = table.scale[slot] * magnitudes[table.member[slot]]
        most = max(most, entry)
        if table.is_main[slot]:
            main += entry
        else:
            rest += entry
    if table.q == MAIN_OR_SUM:
        return max(main, rest)
    if table.q == np.inf or most == 0:
        return most
    total = 0.0
    for slot in range(table.start[g], table.start[g + 1]):
        if magnitudes[table.member[slot]] > 0:
            total += power(table.scale[slot] * magnitudes[table.member[slot]] / most, table.q)
    return most * power(total, 1 / table.q)


@routine
def penalty_value(norms: Norms, alpha: float, coef: Floats) -> float:
    """Infinite outside the limits."""
    table, magnitudes, total = norms.table, norms.scratch, 0.0
    clear(magnitudes)
    block_lengths(coef, norms.start, magnitudes)
    for g in range(len(table.weight)):
        level = alpha * norms.group_level[g]
        total += table.weight[g] * spline_value(
            group_norm(table, g, magnitudes), level, norms.knee, norms.concavity
        )
    for t in range(len(magnitudes)):
        if magnitudes[t] != 0:
            total += table.l1[t] * spline_value(
                magnitudes[t], alpha * norms.term_level[t], norms.knee, norms.concavity
            )
    for t in range(norms.limits.shape[1]):
        if (
            magnitudes[t] > 0
            and not norms.limits[0, t] <= coef[norms.start[t]] * (1 - 1e-14) <= norms.limits[1, t]
        ):
            return np.inf
    return total


@kernel
def penalty_values(norms: Norms, alphas: Floats, coefs: Floats, out: Floats) -> None:
    """A single row of `coefs` serves all alphas."""
    for row in range(len(alphas)):
        out[row] = penalty_value(norms, alphas[row], coefs[min(row, len(coefs) - 1)])
