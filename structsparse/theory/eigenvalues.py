"""How near a design comes to singular on the cone ||a outside J||_1 <= k0 ||a in J||_1."""

from itertools import product
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from ..arrays import Floats
from ..errors import TooLargeError
from ..solvers.conic.clarabel import solve
from .wide import check_cone, restricted_eigenvalue_floor

MAX_SUPPORT = 12  # 2,048 convex problems
MAX_COLUMNS = 1_000
MAX_COLUMNS_FOR_SINGLES = 150  # one convex problem per column
_MAX_DESCENT_STEPS = 20


class EigenvalueBounds(NamedTuple):
    """lower <= M(k0, s) <= upper. `witness` lies in the cone of its s largest entries and attains upper."""

    lower: float
    upper: float
    lower_method: str  # "inverse Gram matrix", "single columns", "projections" or "trivial"
    upper_method: str  # "local search"
    witness: Floats


def compatibility_constant(Z: ArrayLike, support: ArrayLike, k0: float) -> float:
    """The least sqrt(s) ||Z a||_2 / (sqrt(n) ||a_S||_1) on the cone of the support S, which has s columns.

    It is exact, to about 1e-5 of the longest column near zero and far better elsewhere. It is at least
    M(k0, s), and can stand for it in `error_bound`. `support` is a mask or a list of column numbers.
    """
    cone = _Cone(Z)
    chosen = np.zeros(cone.width, dtype=bool)
    chosen[np.asarray(support).tolist()] = True
    columns = np.flatnonzero(chosen)
    if len(columns) == 0:
        raise ValueError("The support is empty.")
    check_cone(cone.width, len(columns), k0)
    if len(columns) > MAX_SUPPORT:
        raise TooLargeError(
            f"A support of {len(columns)} columns takes 2^{len(columns) - 1} convex problems. The limit is "
            f"{MAX_SUPPORT} columns; restricted_eigenvalue gives a lower bound for any size."
        )
    signs, least = np.zeros(cone.width), np.inf
    for pattern in product([1, -1], repeat=len(columns) - 1):  # a and -a are alike
        signs[columns] = 1, *pattern
        point = cone.minimiser(signs, k0)
        least = min(least, cone.length(point) / np.abs(point[columns]).sum())
    return float(np.sqrt(len(columns)) * least)


def restricted_eigenvalue(Z: ArrayLike, s: int, k0: float, starts: int = 10) -> EigenvalueBounds:
    """Proved bounds on M(k0, s): the least ||Z a||_2 / (sqrt(n) ||a_J||_2) over the cones with |J| <= s.

    The upper bound is the best of `starts` local searches.
    """
    cone = _Cone(Z)
    check_cone(cone.width, s, k0)
    if starts < 1:
        raise ValueError(f"starts must be at least 1, not {starts!r}.")
    spectrum, vectors = np.linalg.eigh(cone.root.T @ cone.root)
    floor = 1e-10 * spectrum[-1] or 1.0
    inverse = vectors / np.maximum(spectrum, floor) @ vectors.T
    lower = {"trivial": 0.0}
    if spectrum[0] > floor:
        # Without the cone, M^2 is 1 over the top eigenvalue of an s x s block of the inverse (Gershgorin).
        off_diagonal = np.sort(np.abs(inverse - np.diag(np.diag(inverse))))[:, cone.width - s + 1 :]
        largest = (np.diag(inverse) + off_diagonal.sum(axis=1)).max()
        lower["inverse Gram matrix"] = float(np.sqrt(max(spectrum[0], 1 / largest)))
    weakness = np.diag(inverse)
    if cone.width <= MAX_COLUMNS_FOR_SINGLES:
        # The largest entry of a_J is at least 1/sqrt(s) of ||a_J||_2 and 1/((1 + k0) s) of ||a||_1.
        singles = np.array([cone.dual_bound(j, (1 + k0) * s - 1) for j in range(cone.width)])
        lower["single columns"], weakness = float(singles.min() / np.sqrt(s)), -singles
    else:
        lower["projections"] = restricted_eigenvalue_floor(Z, s, k0)
    seeds = np.argsort(-weakness)[:starts]
    upper, witness = min((_descend(cone, j, s, k0) for j in seeds), key=lambda found: found[0])
    method = max(lower, key=lower.__getitem__)
    return EigenvalueBounds(min(lower[method], upper), upper, method, "local search", witness)


class _Cone:
    """Minimises ||Z a|| over a convex slice of a cone."""

    def __init__(self, Z: ArrayLike) -> None:
        matrix = check_array(Z, dtype=float)
        self.width = matrix.shape[1]
        if self.width > MAX_COLUMNS:
            raise TooLargeError(f"Z has {self.width:,} columns. The limit is {MAX_COLUMNS:,}.")
        self.root = np.asarray(np.linalg.qr(matrix / np.sqrt(len(matrix)), mode="r"))
        self._a = a = cp.Variable(self.width)
        self._direction, self._budget = cp.Parameter(self.width), cp.Parameter(self.width)
        self._outside = cp.Parameter(self.width, nonneg=True)
        unit = np.linalg.norm(self.root, axis=0).max() or 1  # Clarabel's tolerances are absolute
        self._problem = cp.Problem(
            cp.Minimize(cp.sum_squares(self.root / unit @ a)),
            [self._direction @ a == 1, self._outside @ cp.abs(a) <= self._budget @ a],
        )

    def length(self, a: Floats) -> float:
        return float(np.linalg.norm(self.root @ a))

    def minimiser(self, direction: Floats, k0: float) -> Floats:
        """Among the a with direction @ a = 1, in the cone of the direction's support and signs."""
        outside = direction == 0
        self._direction.value, self._budget.value = direction, k0 * np.sign(direction)
        self._outside.value = 1.0 * outside
        solve(self._problem, refined=False)
        a = self._a.value.copy()
        spent, allowed = np.abs(a[outside]).sum(), k0 * np.abs(a[~outside]).sum()
        a[outside] *= allowed / spent if spent > allowed else 1  # the solver is feasible only to rounding
        return a

    def axis(self, j: int) -> Floats:
        return 1.0 * (np.arange(self.width) == j)

    def dual_bound(self, j: int, k0: float) -> float:
        """A lower bound on the length with a_j = 1, by Cauchy-Schwarz: it holds however the solver did."""
        image = self.root @ self.minimiser(self.axis(j), k0)
        slopes = image @ self.root / (np.linalg.norm(image) or 1)
        return float(slopes[j] - k0 * np.abs(np.delete(slopes, j)).max(initial=0))


def _descend(cone: _Cone, j: int, s: int, k0: float) -> tuple[float, Floats]:
    """Alternate between the best a for a direction, and the direction of a's s largest entries."""
    direction, best = cone.axis(j), (np.inf, cone.axis(j))
    for _ in range(_MAX_DESCENT_STEPS):
        a = cone.minimiser(direction, k0)
        direction = a.copy()
        direction[np.argsort(-np.abs(a))[s:]] = 0
        size = np.linalg.norm(direction)
        ratio, direction = float(cone.length(a) / size), direction / size
        if ratio >= (1 - 1e-6) * best[0]:
            break
        best = ratio, a / size
    return best
