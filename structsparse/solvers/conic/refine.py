"""Newton's method on the optimality conditions of a cone program.

An interior-point method that closes the gap to 1e-10 can still be 1e-5 from the solution along a curved
cone. From there, a few Newton steps on "s and z are complementary" reach rounding error. They see only
the cone program that CVXPY built, so they owe nothing to the fast solvers.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ...arrays import Floats, spans

_MAX_STEPS = 8
_MANY_ENTRIES = 100_000
_DENSE_ROW = 100  # entries
_DAMPING = 1e-13  # duals of overlapping groups are not unique


class _Cones:
    """The zero, non-negative, second-order, exponential and power cones, in CVXPY's order."""

    def __init__(self, dims: Any) -> None:
        self.n_zero = dims.zero
        sizes = np.array([1] * dims.nonneg + list(dims.soc), dtype=np.int64)
        self.heads = dims.zero + np.cumsum(sizes) - sizes
        self.cone, self.tails = spans(self.heads + 1, sizes - 1)
        self.exponents = np.array(dims.p3d, dtype=float)
        first = dims.zero + sizes.sum()
        self.exponentials = first + 3 * np.arange(dims.exp)
        self.powers = first + 3 * (dims.exp + np.arange(len(self.exponents)))
        self.size = first + 3 * (dims.exp + len(self.exponents))

    def partial(self, s: Floats, z: Floats, dual: bool) -> sparse.csc_array:
        """The derivative of the complementarity equations in s, or with `dual` in z."""
        other = s if dual else z
        heads, tails, owner = self.heads, self.tails, self.heads[self.cone]
        zero = np.arange(self.n_zero)
        entries = [
            (zero, zero, np.full(self.n_zero, 1.0 - dual)),
            (heads, heads, other[heads]),
            (owner, tails, other[tails]),
            (tails, owner, other[tails]),
            (tails, tails, other[owner]),
        ]
        x, y, w, a = self.powers, self.powers + 1, self.powers + 2, self.exponents
        own = z if dual else s
        mean = self.geometric_mean(own, dual) * other[w]
        entries += [
            (x, x, other[x]),
            (x, w, a * other[w]),
            (y, y, other[y]),
            (y, w, (1 - a) * other[w]),
            (w, x, a * mean / own[x]),
            (w, y, (1 - a) * mean / own[y]),
            (w, w, self.geometric_mean(other, not dual)),
        ]
        entries += self._exponential_partial(s, z, dual)
        rows, columns, values = (np.concatenate(part) for part in zip(*entries))
        return sparse.csc_array((values, (rows, columns)), shape=(self.size, self.size))

    def _exponential_partial(self, s: Floats, z: Floats, dual: bool) -> list[tuple]:
        """Either z is 0, or s = (x, y, w) is on the surface w = y * exp(x / y) and z is normal to it."""
        x, y, w = self.exponentials, self.exponentials + 1, self.exponentials + 2
        ratio, growth = self._exponential(s)
        if dual:
            return [
                (x, w, s[w] - s[y] * growth),
                (y, x, s[x] - s[y]),
                (y, y, s[y]),
                (w, x, s[y]),
                (w, w, s[w]),
            ]
        surface = [(x, x, -z[w] * growth), (x, y, z[w] * growth * (ratio - 1)), (x, w, z[w])]
        return [*surface, (y, x, z[x]), (y, y, z[y] - z[x]), (w, y, z[x]), (w, w, z[w])]

    def _exponential(self, s: Floats) -> tuple[Floats, Floats]:
        ratio = np.clip(s[self.exponentials] / np.maximum(s[self.exponentials + 1], 1e-200), -300, 300)
        return ratio, np.exp(ratio)

    def geometric_mean(self, v: Floats, dual: bool) -> Floats:
        """The bound on the third coordinate of each power cone."""
        a = self.exponents
        mean = v[self.powers] ** a * v[self.powers + 1] ** (1 - a)
        return mean / (a**a * (1 - a) ** (1 - a)) if dual else mean

    def violation(self, v: Floats, dual: bool) -> float:
        lengths = np.sqrt(np.bincount(self.cone, v[self.tails] ** 2, len(self.heads)))
        # A point beyond a power cone can get back by raising either base, or by lowering its third entry.
        x, y, w, a = v[self.powers], v[self.powers + 1], np.abs(v[self.powers + 2]), self.exponents
        mean = self.geometric_mean(v, dual)
        with np.errstate(over="ignore"):
            ratio = np.maximum(w / mean, 1)
            beyond = np.minimum.reduce(
                [w - mean, x * (ratio ** (1 / a) - 1), y * (ratio ** (1 / (1 - a)) - 1)]
            )
        x, y, w = v[self.exponentials], v[self.exponentials + 1], v[self.exponentials + 2]
        below = np.maximum(x, -w) if dual else np.maximum(y * self._exponential(v)[1] - w, -y)
        return max((lengths - v[self.heads]).max(initial=0), beyond.max(initial=0), below.max(initial=0))

    def advance(self, v: Floats, step: Floats) -> Floats:
        """v + step, except that the bases of a power stay positive."""
        new, bases = v + step, np.r_[self.powers, self.powers + 1]
        new[bases] = np.maximum(new[bases], 1e-3 * v[bases])
        return new


def _thinned(A: sparse.csc_array, x: Floats, n_equalities: int) -> sparse.csc_array:
    """Without the data's entries for variables that their cones hold at zero: those cause most fill-in."""
    in_a_cone = abs(A[n_equalities:]).sum(axis=0) > 0
    thin, idle = A.copy(), in_a_cone & (np.abs(x) < 1e-8 * np.abs(x).max())
    dense = np.bincount(A.indices, minlength=A.shape[0]) > _DENSE_ROW
    thin.data[idle.repeat(np.diff(A.indptr)) & dense[A.indices] & (A.indices < n_equalities)] = 0
    thin.eliminate_zeros()
    return thin


def _solve(matrix: sparse.csr_array, thin: sparse.csr_array, right: Floats) -> Floats:
    """By refinement on the factors of a thinner matrix, if that converges. NaN if the matrix is singular."""
    scale = 1 / np.maximum(abs(matrix).max(axis=1).toarray().ravel(), 1e-300)
    with suppress(RuntimeError):
        factor = splu(sparse.csc_array(sparse.diags_array(scale) @ thin), permc_spec="MMD_AT_PLUS_A")
        step = factor.solve(scale * right)
        if thin is matrix:
            return step
        for _ in range(_MAX_STEPS):
            miss = scale * (right - matrix @ step)
            if np.abs(miss).max() <= 1e-6 * np.abs(scale * right).max():
                return step
            step += factor.solve(miss)
    return np.full(len(right), np.nan) if thin is matrix else _solve(matrix, matrix, right)


def refine(data: dict[str, Any], x: Floats, s: Floats, z: Floats) -> tuple[Floats, Floats, Floats]:
    """Improve a solution of: minimise x'Px / 2 + c'x subject to Ax + s = b, s in the cones."""
    cones, A, b, c = _Cones(data["dims"]), sparse.csc_array(data["A"]), data["b"], data["c"]
    if cones.size != len(b) or len(b) == 0:  # other cones stay as Clarabel left them
        return x, s, z
    P = sparse.csc_array(data["P"]) if "P" in data else sparse.csc_array((len(x), len(x)))
    damped = P + _DAMPING * sparse.eye_array(len(x))
    best, least, moved = (x, s, z), np.inf, np.inf
    for _ in range(_MAX_STEPS):
        by_s, by_z = cones.partial(s, z, dual=False), cones.partial(s, z, dual=True)
        stationarity, feasibility, complementarity = P @ x + c + A.T @ z, A @ x + s - b, by_s @ s
        residuals = np.abs(np.concatenate([stationarity, feasibility, complementarity]))
        error = max(residuals.max(), cones.violation(s, False), cones.violation(z, True))
        if error < least:
            best, least = (x, s, z), error
        if not 1e-15 < error < 1e-2 or moved < 1e-12:
            break
        jacobians = [
            sparse.block_array([[damped, B.T], [-by_s @ B, by_z + _DAMPING * by_s]], format="csr")
            for B in ([A] if A.nnz < _MANY_ENTRIES else [A, _thinned(A, x, cones.n_zero)])
        ]
        step = _solve(jacobians[0], jacobians[-1], np.r_[-stationarity, by_s @ feasibility - complementarity])
        if not np.isfinite(step).all():
            break
        dx, dz = step[: len(x)], step[len(x) :]
        moved = np.abs(P @ dx).max() if P.nnz else np.abs(dx).max()  # auxiliary variables may drift for ever
        x, s, z = x + dx, cones.advance(s, _DAMPING * dz - feasibility - A @ dx), cones.advance(z, dz)
    return best
