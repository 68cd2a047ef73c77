"""Vectorised CVXPY building blocks of the penalties."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from ..arrays import Floats, Ints


class Part(NamedTuple):
    """weights @ p(norms; alpha * levels), where norms is a vector of convex expressions.

    Under the linear shape only the product of weights and levels counts.
    """

    weights: Floats
    norms: cp.Expression
    levels: Floats | float = 1.0


def group_norms(theta: cp.Expression, groups: Sequence[Sequence[int] | Ints], q: float) -> cp.Expression:
    """The vector of ||theta[g]||_q. Groups of one size share one atom wherever CVXPY allows."""
    by_size = defaultdict(list)
    for position, group in enumerate(groups):
        by_size[len(group)].append(position)
    atoms = []
    for size, positions in by_size.items():
        index = np.array([groups[position] for position in positions])
        if size == 1:
            atoms.append(cp.abs(theta[index[:, 0]]))
        elif q in (2, np.inf):
            atoms.append(cp.norm(cp.reshape(theta[index.ravel()], index.shape, order="C"), q, axis=1))
        else:  # pnorm has no axis for other q, and by default it would round q to a fraction
            atoms.append(cp.hstack([cp.pnorm(theta[row], float(q), approx=False) for row in index]))
    if len(atoms) == 1:
        return atoms[0]
    return cp.hstack(atoms)[np.argsort(np.concatenate(list(by_size.values())))]


def norm_parts(theta: cp.Expression, groups: Sequence[Sequence[int]], q: float, weight: float) -> list[Part]:
    """weight * sum of ||theta[g]||_q."""
    return [Part(np.full(len(groups), weight), group_norms(theta, groups, q))] if groups else []


def l1_parts(theta: cp.Expression, entries: Ints, weights: float | Floats) -> list[Part]:
    """sum of weights * |theta[entries]|."""
    weights = np.broadcast_to(weights, entries.shape).astype(float)
    used = weights > 0
    return [Part(weights[used], cp.abs(theta[entries[used]]))] if used.any() else []


def total(parts: Sequence[Part]) -> cp.Expression:
    return sum(((part.weights * part.levels) @ part.norms for part in parts), cp.Constant(0.0))
